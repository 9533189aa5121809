/* Which card it is, what it is for, and whether it works. */
#include "discover/pci/pci.h"
#include "discover/unit_ids.h"
#include "trees.h"

#define CARD SYS_PCI "/0000:00:01.0"
#define ETH0 "sys/class/net/eth0"

static char *server_with(unsigned class, unsigned vendor, unsigned device)
{
    char *tree = scratch_new();

    put_server(tree);
    put_function(tree, "pci0000:00/0000:00:01.0", class, vendor, device, 0);
    return tree;
}

static void put_member(const char *tree, int card, const char *class, const char *name)
{
    HWF_AUTO_FREE char *target = hwf_text_format("../../devices/pci0000:00/0000:00:%02d.0/%s/%s", card, class, name);

    put(tree, SYS_PCI "/0000:00:%02d.0/%s/%s/uevent=", card, class, name);
    scratch_link(tree, target, "sys/class/%s/%s", class, name);
}

static void put_port(const char *tree, const char *guid, const char *link_layer)
{
    put(tree, "sys/class/infiniband/rdma0/node_guid=%s", guid);
    put(tree, "sys/class/infiniband/rdma0/ports/1/link_layer=%s", link_layer);
}

/* ID is NULL for none. */
static void assert_identified_by(const char *tree, const char *id)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_of(tree);
    HWF_AUTO_FREE char *expected = hwf_fingerprint_of(id);

    assert_true(!id == !expected);
    assert_true(hwf_text_equal(facts.devices.devices.items[0].fingerprint, expected));
}

static void the_digest_never_changes_and_placeholders_have_none(void **state)
{
    static const char *const placeholders[] = {
        "0000:0000:0000:0000", "ff:ff:ff:ff:ff:ff",    "0x00000000", "SerNum3",
        "DIMM_A1_SerNum",      "Not Specified",        "0123456789", "1234567890",
        "<BAD INDEX>",         "System Serial Number", "",           "....",
    };
    HWF_AUTO_FREE char *digest = hwf_fingerprint_of("FOO-BAR");

    /* FNV-1a's published value for "foobar". */
    assert_string_equal(digest, "85944171f73967e8");
    for (size_t i = 0; i < HWF_COUNT(placeholders); i++)
        assert_null(hwf_fingerprint_of(placeholders[i]));
}

static void a_card_stays_the_same_with_rdma_and_in_a_bond(void **state)
{
    SCRATCH char *tree = server_with(0x0200, 0x8086, 0x1592);

    put_member(tree, 1, "net", "eth0");
    put(tree, ETH0 "/address=b4:96:91:00:00:07");
    assert_identified_by(tree, "b4:96:91:00:00:07");
    put_member(tree, 1, "infiniband", "rdma0");
    put_port(tree, "b696:91ff:fe00:0001", "Ethernet");
    assert_identified_by(tree, "b4:96:91:00:00:07");

    put(tree, ETH0 "/address=b4:96:91:00:00:01");
    put(tree, ETH0 "/addr_assign_type=3");
    assert_identified_by(tree, NULL);
    put(tree, ETH0 "/bonding_slave/perm_hwaddr=b4:96:91:00:00:07");
    scratch_link(tree, "../../../../virtual/net/bond0", ETH0 "/master");
    put(tree, "sys/class/net/bonding_masters=bond0");
    assert_identified_by(tree, "b4:96:91:00:00:07");
    assert_finds(tree, "{'devices': {'devices': [{'fabric': null, 'interfaces': [{'bond': 'bond0'}]}]}}");
}

static void a_connectx_stays_the_same_in_either_mode(void **state)
{
    SCRATCH char *tree = server_with(0x0200, 0x15b3, 0x101b);

    put_member(tree, 1, "infiniband", "rdma0");
    put_port(tree, "0c42:a103:0012:3456", "InfiniBand");
    assert_identified_by(tree, "0c:42:a1:12:34:56");
    assert_finds(tree, "{'devices': {'devices': [{'fabric': 'infiniband'}]}}");
    put_port(tree, "0c42:a103:0012:3456", "Ethernet");
    assert_identified_by(tree, "0c:42:a1:12:34:56");
    assert_finds(tree, "{'devices': {'devices': [{'fabric': null}]}}");
}

static void an_id_that_is_random_or_shared_is_none(void **state)
{
    SCRATCH char *tree = server_with(0x0200, 0x8086, 0x1521);

    put_member(tree, 1, "net", "eth0");
    put(tree, ETH0 "/address=b4:96:91:00:00:07");
    put(tree, ETH0 "/addr_assign_type=1");
    assert_identified_by(tree, NULL);

    put(tree, ETH0 "/addr_assign_type=0");
    put_function(tree, "pci0000:00/0000:00:02.0", 0x0200, 0x8086, 0x1521, 0);
    put_member(tree, 2, "net", "eth1");
    put(tree, "sys/class/net/eth1/address=b4:96:91:00:00:07");
    assert_identified_by(tree, NULL);
}

static void a_drive_goes_by_its_serial_number_without_showing_it(void **state)
{
    SCRATCH char *tree = server_with(0x0108, 0x144d, 0xa824);

    put_member(tree, 1, "nvme", "nvme3");
    put(tree, "sys/class/nvme/nvme3/serial=S64HNE0R1     ");
    assert_identified_by(tree, "S64HNE0R1");
    assert_finds(tree, "{'devices': {'devices': [{'serial_number': null}]}}");
}

static void the_fabric_is_known_without_a_driver(void **state)
{
    static const struct {
        unsigned class, vendor, device;
        const char *fabric;
    } cards[] = {
        {0x0207, 0x15b3, 0x1021, "infiniband"}, {0x0c06, 0x1077, 0x7322, "infiniband"},
        {0x0208, 0x8086, 0x24f0, "omnipath"},   {0x0200, 0x17db, 0x0501, "slingshot"},
        {0x0200, 0x1590, 0x0371, "slingshot"},  {0x0200, 0x1d0f, 0xefa1, "efa"},
        {0x0200, 0x1d0f, 0xec20, NULL},         {0x0200, 0x14e4, 0x1750, NULL},
    };

    for (size_t i = 0; i < HWF_COUNT(cards); i++) {
        SCRATCH char *tree = server_with(cards[i].class, cards[i].vendor, cards[i].device);
        HWF_AUTO_FACTS struct hwf_facts facts = facts_of(tree);

        assert_true(hwf_text_equal(facts.devices.devices.items[0].fabric, cards[i].fabric));
    }
}

static void a_missing_driver_counts_only_where_others_show(void **state)
{
    SCRATCH char *tree = server_with(0x0302, 0x10de, 0x2330);

    assert_finds(tree, "{'gpus': {'gpus': [{'bound': null}]}}");
    put_function(tree, "pci0000:00/0000:00:02.0", 0x0604, 0x1022, 0x14ab, 0);
    scratch_link(tree, "../../../bus/pci/drivers/pcieport", SYS_PCI "/0000:00:02.0/driver");
    assert_finds(tree, "{'gpus': {'gpus': [{'bound': false}]}}");
    scratch_link(tree, "../../../bus/pci/drivers/vfio-pci", CARD "/driver");
    assert_finds(tree, "{'gpus': {'gpus': [{'bound': true, 'driver': 'vfio-pci'}]}}");
}

static void a_device_off_the_bus_stays_in_the_list(void **state)
{
    static const struct {
        const char *files[3];
        const char *responds;
    } cases[] = {
        {{NULL}, "true"},
        {{"current_link_width=63"}, "false"},
        {{"current_link_width=255", "current_link_speed=Unknown"}, "false"},
        {{"current_link_width=0", "current_link_speed=Unknown", "max_link_width=255"}, "null"},
        {{"current_link_width=63", "power/runtime_status=suspended"}, "null"},
        {{"config=\xff\xff\xff\xff\xff\xff\xff\xff"}, "false"},
        {{"config=\xff\xff\xff\xff\x06\x04\x10\x01"}, "true"},
        {{"vendor=0xffff", "device=0xffff", "class=0xffffff"}, "false"},
        {{"vendor=0xffff", "class=0xffffff", "modalias="}, "false"},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        SCRATCH char *tree = server_with(0x0380, 0x1002, 0x740f);
        HWF_AUTO_FREE char *expected =
            hwf_text_format("{'gpus': {'gpus': [{'vendor': 'amd', 'pcie': {'responds': %s}}]}}", cases[i].responds);

        scratch_link(tree, "../../../bus/pci/drivers/amdgpu", CARD "/driver");
        for (size_t k = 0; k < HWF_COUNT(cases[i].files) && cases[i].files[k]; k++)
            put(tree, CARD "/%s", cases[i].files[k]);
        assert_finds(tree, expected);
    }
}

static void the_slowest_link_above_a_card_is_told(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_server(tree);
    put_cards(tree);
    assert_finds(tree, "{'gpus': {'gpus': [{'pcie': {'port': '0000:82:00.0', 'path_width': 16}}]}}");
    put(tree, SYS_PCI "/0000:81:00.0/current_link_width=8");
    assert_finds(tree, "{'gpus': {'gpus': [{'pcie': {'width': 16, 'path_generation': 4, 'path_width': 8}}]}}");
}

static void product_data_gives_its_serial_number_unless_it_is_cut_short(void **state)
{
    static const uint8_t data[] = "\x82\x04\x00"
                                  "Card\x90\x13\x00"
                                  "PN\x04"
                                  "SN\x01ZSN\x09MT2041X01";
    HWF_AUTO_FREE char *serial = hwf_vpd_serial(data, sizeof data - 1);

    assert_string_equal(serial, "MT2041X01");
    for (size_t size = 0; size < sizeof data - 1; size++)
        assert_null(hwf_vpd_serial(data, size));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_digest_never_changes_and_placeholders_have_none),
        cmocka_unit_test(a_card_stays_the_same_with_rdma_and_in_a_bond),
        cmocka_unit_test(a_connectx_stays_the_same_in_either_mode),
        cmocka_unit_test(an_id_that_is_random_or_shared_is_none),
        cmocka_unit_test(a_drive_goes_by_its_serial_number_without_showing_it),
        cmocka_unit_test(the_fabric_is_known_without_a_driver),
        cmocka_unit_test(a_missing_driver_counts_only_where_others_show),
        cmocka_unit_test(a_device_off_the_bus_stays_in_the_list),
        cmocka_unit_test(the_slowest_link_above_a_card_is_told),
        cmocka_unit_test(product_data_gives_its_serial_number_unless_it_is_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
