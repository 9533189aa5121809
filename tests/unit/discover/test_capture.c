#include <sys/stat.h>

#include "discover/capture.h"
#include "trees.h"

struct copy {
    const char *folder;
    struct hwf_buffer everything; /* names, targets and contents */
};

static int unpack(void *userdata, const struct hwf_entry *entry)
{
    struct copy *copy = userdata;
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", copy->folder, entry->path);

    hwf_buffer_printf(&copy->everything, "%s %s\n", entry->path, entry->data ? entry->data : "");
    if (entry->type == HWF_ENTRY_FOLDER)
        return mkdir(path, 0755) < 0 ? -errno : 0;
    if (entry->type == HWF_ENTRY_LINK)
        return symlink(entry->data, path) < 0 ? -errno : 0;

    HWF_AUTO_FILE FILE *file = fopen(path, "wxe");
    return file && fwrite(entry->data, 1, entry->length, file) == entry->length ? 0 : -EIO;
}

/* Returns all the text of the recording, as a new string. */
static char *capture(const char *tree, const char *folder)
{
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;
    struct copy copy = {.folder = folder};

    assert_int_equal(hwf_root_open(tree, &root), 0);
    assert_int_equal(hwf_capture(root, &(struct hwf_capture_options){0}, unpack, &copy), 0);
    return hwf_buffer_take(&copy.everything);
}

static void assert_reads_back_without_secrets(const char *tree)
{
    SCRATCH char *folder = scratch_new();
    HWF_AUTO_FREE char *text = capture(tree, folder);
    HWF_AUTO_FACTS struct hwf_facts original = facts_of(tree), copied = facts_of(folder);

    HWF_EACH(card, original.devices.devices)
        free(HWF_TAKE(card->fingerprint));
    HWF_EACH(dimm, original.devices.dimms)
        free(HWF_TAKE(dimm->fingerprint));
    assert_true(hwf_record_equal(&hwf_facts_record, &original, &copied));
    assert_null(strstr(text, "SECRET"));
}

static void a_server_reads_back_without_its_secrets(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_server(tree);
    put_cards(tree);
    put(tree, "proc/driver/nvidia/gpus/0000:83:00.0/information=Model: \t A100\nDevice Minor: \t 3");
    assert_reads_back_without_secrets(tree);
}

static void a_phone_and_a_mainframe_read_back_without_their_serial_numbers(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_phone(tree, "MT6771", CLUSTERS({4, 0xd03, 2000000}, {4, 0xd09, 2000000}));
    assert_reads_back_without_secrets(tree);
    put(tree,
        "proc/cpuinfo=vendor_id : IBM/S390\nprocessor 0: version = 00,  identification = SECRET,  machine = 3931\n"
        "identification  : SECRET");
    put(tree, "proc/sysinfo=Type: 3931\nSequence Code: SECRET\nLPAR Number: 3\nLPAR UUID: SECRET");
    assert_reads_back_without_secrets(tree);
}

static void an_address_in_an_interfaces_name_is_replaced(void **state)
{
    SCRATCH char *tree = scratch_new(), *folder = scratch_new();

    put_server(tree);
    put(tree, "sys/devices/usb1/net/enx02005ec2e701/operstate=up");
    scratch_link(tree, "../../devices/usb1/net/enx02005ec2e701", "sys/class/net/enx02005ec2e701");
    HWF_AUTO_FREE char *text = capture(tree, folder);
    assert_null(strstr(text, "02005ec2e701"));
    assert_finds(folder, "{'devices': {'devices': [{'interfaces': [{'name': 'enx000000000000', 'state': 'up'}]}]}}");
}

static void an_absolute_link_stays_within_the_recording(void **state)
{
    SCRATCH char *tree = scratch_new(), *folder = scratch_new();

    put_server(tree);
    put(tree, "sys/firmware/devicetree/base/model=Board");
    scratch_link(tree, "/sys/firmware/devicetree/base", "proc/device-tree");
    HWF_AUTO_FREE char *text = capture(tree, folder);
    assert_contains(text, "proc/device-tree ../sys/firmware/devicetree/base\n");
    assert_finds(folder, "{'devices': {'system': {'product': 'Board'}}}");
}

static void files_that_would_wake_a_device_are_not_read(void **state)
{
    SCRATCH char *tree = scratch_new(), *folder = scratch_new();

    put_cards(tree);
    put(tree, SYS_PCI "/0000:83:00.0/power/runtime_status=suspended");
    put(tree, "proc/driver/nvidia/gpus/0000:83:00.0/information=Model: A100");
    put(tree, SYS_PCI "/0000:83:00.0/hwmon/hwmon1/power1_cap=1");
    put(tree, SYS_PCI "/0000:83:00.0/ras/umc_err_count=ue: 0");
    HWF_AUTO_FREE char *text = capture(tree, folder);
    assert_null(strstr(text, "power1_cap"));
    assert_null(strstr(text, "umc_err_count"));
    assert_contains(text, "0000:84:00.0/max_link_width");
    assert_null(strstr(text, "0000:83:00.0/max_link_width"));
    assert_null(strstr(text, "information"));
}

static void the_running_machine_reads_back(void **state)
{
    SCRATCH char *folder = scratch_new();
    HWF_AUTO_FREE char *text = capture(NULL, folder);
    HWF_AUTO_FACTS struct hwf_facts live = facts_of(NULL), copied = facts_of(folder);

    assert_contains(text, "proc/hwloc-nofile-info");
    /* A balloon may change the size of memory at any moment. */
    copied.topology.memory_bytes = live.topology.memory_bytes;
    for (size_t i = 0; i < HWF_MIN(live.topology.numa_nodes.count, copied.topology.numa_nodes.count); i++)
        copied.topology.numa_nodes.items[i].memory_bytes = live.topology.numa_nodes.items[i].memory_bytes;
    assert_true(hwf_record_equal(&hwf_topology_record, &live.topology, &copied.topology));
    assert_int_equal(live.devices.devices.count, copied.devices.devices.count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_reads_back_without_its_secrets),
        cmocka_unit_test(a_phone_and_a_mainframe_read_back_without_their_serial_numbers),
        cmocka_unit_test(an_address_in_an_interfaces_name_is_replaced),
        cmocka_unit_test(an_absolute_link_stays_within_the_recording),
        cmocka_unit_test(files_that_would_wake_a_device_are_not_read),
        cmocka_unit_test(the_running_machine_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
