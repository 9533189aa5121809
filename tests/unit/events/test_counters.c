/* Error counters, from the files of a made-up machine to events and alarms. */
#include <inttypes.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "base/text.h"
#include "events/counters/judge.h"
#include "events/counters/link_watch.h"
#include "support/testing.h"

#define HOUR 3600
#define DAY (24 * HOUR)
#define PORT "sys/class/infiniband/mlx5_0/ports/1/"
#define ROOT_PORT "sys/devices/pci0000:00/0000:00:01.0/"
#define GPU ROOT_PORT "0000:01:00.0/"

#define FACTS \
    "{'gpus': {'gpus': [{'pci_address': '0000:01:00.0', 'pcie': {'max_generation': 5, 'max_width': 16}}]}," \
    " 'devices': {'ecc': [{'name': 'mc0', 'corrected': 0, 'modules': [{'name': 'A1', 'corrected': 0}]}], 'devices': [" \
    "  {'pci_address': '0000:02:00.0', 'fingerprint': 'f2', 'names': ['mlx5_0'], 'fabric': 'infiniband'}," \
    "  {'pci_address': '0000:03:00.0', 'names': ['eth0', 'roce0'], 'interfaces': [{'name': 'eth0', 'state': 'up'}]}," \
    "  {'pci_address': '0000:04:00.0', 'names': ['nvme0', 'nvme0n1']}]}}"

struct machine {
    char *folder;
    struct hwf_root *root;
    struct hwf_facts facts;
    struct hwf_strings fabric;
    struct hwf_counter_history history;
    struct hwf_events log, alarms;
    int boots, uptime;
};

static void put(struct machine *machine, const char *path, int64_t value)
{
    scratch_write(machine->folder, hwf_format_short("%" PRId64 "\n", value).text, "%s", path);
}

static void put_aer(struct machine *machine, const char *path, int value)
{
    scratch_write(machine->folder, hwf_format_short("BadTLP 1\nTOTAL_ERR_X %d\n", value).text, "%s", path);
}

static void log_event(struct machine *machine, struct hwf_event event)
{
    assert_int_equal(hwf_record_fill(&hwf_event_record, HWF_LIST_ADD(machine->log.events), &event), 0);
}

static void boot(struct machine *machine, int uptime)
{
    put(machine, "proc/sys/kernel/random/boot_id", ++machine->boots);
    machine->uptime = uptime;
    log_event(machine, (struct hwf_event){.kind = HWF_EVENT_BOOT});
}

/* The history goes through its file's form each time, as between two runs. Returns the worst alarm. */
static enum hwf_event_severity look_after(struct machine *machine, int seconds)
{
    HWF_CLEANUP(hwf_counter_look_clear) struct hwf_counter_look look = {0};
    HWF_CLEANUP(hwf_events_clear) struct hwf_events events = {0};
    enum hwf_event_severity worst = HWF_EVENT_INFO;
    struct hwf_error error;

    put(machine, "proc/uptime", machine->uptime += seconds);
    assert_int_equal(hwf_counter_look_take(machine->root, &machine->facts, &machine->fabric, &look), 0);
    look.time.usec = HWF_DAY;
    assert_true(hwf_counters_judge(&machine->history, &look, &machine->log, 300, &events) >= 0);
    HWF_EACH(event, events.events)
        log_event(machine, *event);

    HWF_AUTO_JSON json_t *saved = hwf_record_to_json(&hwf_counter_history_record, &machine->history);
    hwf_counter_history_clear(&machine->history);
    assert_int_equal(hwf_record_from_json(&hwf_counter_history_record, saved, &machine->history, &error), 0);
    hwf_events_clear(&machine->alarms);
    assert_int_equal(hwf_counter_history_alarms(&machine->history, &machine->alarms), 0);
    HWF_EACH(alarm, machine->alarms.events)
        worst = HWF_MAX(worst, alarm->severity);
    return worst;
}

static int64_t logged(const struct machine *machine, const char *code, const char *subject)
{
    int64_t sum = 0;

    HWF_EACH(event, machine->log.events)
        if (hwf_text_equal(event->code, code) && (!subject || hwf_text_equal(event->subject, subject)))
            sum += event->count;
    return sum;
}

static const struct hwf_event *only_alarm(const struct machine *machine)
{
    assert_int_equal(machine->alarms.events.count, 1);
    return machine->alarms.events.items;
}

static int set_up(void **state)
{
    struct machine *machine = *state = calloc(1, sizeof *machine);

    machine->folder = scratch_new();
    machine->facts = facts_literal(FACTS);
    scratch_write(machine->folder, "4: ACTIVE\n", PORT "state");
    scratch_link(machine->folder, "../../../devices/pci0000:00/0000:00:01.0", "sys/bus/pci/devices/0000:00:01.0");
    scratch_link(machine->folder, "../../../devices/pci0000:00/0000:00:01.0/0000:01:00.0",
                 "sys/bus/pci/devices/0000:01:00.0");
    put(machine, PORT "counters/link_downed", 0);
    put(machine, PORT "counters/symbol_error", 0);
    put(machine, "sys/class/net/eth0/carrier_changes", 2);
    boot(machine, 10 * DAY);
    return hwf_root_open(machine->folder, &machine->root);
}

static int tear_down(void **state)
{
    struct machine *machine = *state;

    hwf_root_free(machine->root);
    scratch_remove(&machine->folder);
    hwf_facts_clear(&machine->facts);
    hwf_strings_clear(&machine->fabric);
    hwf_counter_history_clear(&machine->history);
    hwf_events_clear(&machine->log);
    hwf_events_clear(&machine->alarms);
    free(machine);
    return 0;
}

static void a_flapping_fabric_port_is_critical_until_it_has_been_quiet_for_a_day(void **state)
{
    static const enum hwf_event_severity levels[] = {HWF_EVENT_INFO,    HWF_EVENT_INFO,    HWF_EVENT_INFO,
                                                     HWF_EVENT_WARNING, HWF_EVENT_WARNING, HWF_EVENT_CRITICAL};
    struct machine *machine = *state;

    for (size_t drops = 0; drops < HWF_COUNT(levels); drops++) {
        put(machine, PORT "counters/link_downed", (int64_t)drops);
        assert_int_equal(look_after(machine, 2 * HOUR), levels[drops]);
    }
    assert_string_equal(only_alarm(machine)->subject, "port:mlx5_0/1");
    assert_int_equal(hwf_counter_kind_of(only_alarm(machine)), HWF_COUNTER_FLAP);
    assert_int_equal(logged(machine, "link_downed", NULL), 5);

    boot(machine, 0);
    put(machine, PORT "counters/link_downed", 0);
    assert_int_equal(look_after(machine, 23 * HOUR), HWF_EVENT_CRITICAL);
    assert_int_equal(look_after(machine, 2 * HOUR), HWF_EVENT_INFO);
}

static void a_drop_a_day_never_adds_up(void **state)
{
    for (int drops = 0; drops < 30; drops++) {
        put(*state, PORT "counters/link_downed", drops);
        assert_int_equal(look_after(*state, DAY), HWF_EVENT_INFO);
    }
}

static void a_rise_is_judged_by_its_window_however_far_apart_the_looks_are(void **state)
{
    struct machine *machine = *state;

    look_after(machine, 0);
    put(machine, PORT "counters/symbol_error", 10);
    assert_int_equal(look_after(machine, 0), HWF_EVENT_INFO);
    put(machine, PORT "counters/symbol_error", 1010);
    assert_int_equal(look_after(machine, DAY), HWF_EVENT_INFO);
    put(machine, PORT "counters/symbol_error", 2010);
    assert_int_equal(look_after(machine, 0), HWF_EVENT_CRITICAL);
    assert_int_equal(look_after(machine, 2 * HOUR), HWF_EVENT_INFO);
}

static void links_that_train_raise_no_alarm(void **state)
{
    struct machine *machine = *state;

    boot(machine, 0);
    look_after(machine, 20);
    put(machine, PORT "counters/link_downed", 4);
    put(machine, "sys/class/net/eth0/carrier_changes", 8);
    assert_int_equal(look_after(machine, 20), HWF_EVENT_INFO);
    put(machine, PORT "counters/symbol_error", 9000);
    assert_int_equal(look_after(machine, 20), HWF_EVENT_INFO);

    /* The switch restarts: the link drops twice, and comes back with more errors. */
    look_after(machine, DAY);
    put(machine, PORT "counters/link_downed", 6);
    put(machine, PORT "counters/symbol_error", 20000);
    scratch_write(machine->folder, "1: DOWN\n", PORT "state");
    assert_int_equal(look_after(machine, 300), HWF_EVENT_INFO);
    put(machine, PORT "counters/symbol_error", 30000);
    scratch_write(machine->folder, "4: ACTIVE\n", PORT "state");
    assert_int_equal(look_after(machine, 300), HWF_EVENT_INFO);
}

static void a_link_that_flaps_from_the_boot_on_is_found(void **state)
{
    boot(*state, 0);
    look_after(*state, 20);
    put(*state, PORT "counters/link_downed", 9);
    assert_int_equal(look_after(*state, 20), HWF_EVENT_CRITICAL);
}

static void large_totals_are_warnings_at_the_first_look_and_small_ones_nothing(void **state)
{
    struct machine *machine = *state;

    put(machine, PORT "counters/link_downed", 7);
    put(machine, PORT "counters/symbol_error", 5000);
    assert_int_equal(look_after(machine, 0), HWF_EVENT_INFO);
    assert_int_equal(machine->log.events.count, 1);

    boot(machine, 100 * DAY);
    put(machine, PORT "counters/link_downed", 207);
    machine->facts.devices.ecc.items->corrected = machine->facts.devices.ecc.items->modules.items->corrected =
        hwf_integer(5000000);
    assert_int_equal(look_after(machine, 0), HWF_EVENT_WARNING);
    assert_int_equal(machine->alarms.events.count, 2);
    assert_int_equal(logged(machine, "link_downed", NULL), 200);
    assert_int_equal(logged(machine, "corrected", "dimm:A1"), 5000000);
    assert_int_equal(logged(machine, "corrected", NULL), 5000000);
}

static void a_reset_and_a_file_that_is_away_are_no_rise(void **state)
{
    struct machine *machine = *state;

    put(machine, PORT "counters/link_downed", 15);
    look_after(machine, 0);
    scratch_write(machine->folder, "N/A (no PMA)\n", PORT "counters/link_downed");
    look_after(machine, 300);
    put(machine, PORT "counters/link_downed", 15);
    assert_int_equal(look_after(machine, 300), HWF_EVENT_INFO);
    put(machine, PORT "counters/link_downed", 1);
    assert_int_equal(look_after(machine, 300), HWF_EVENT_INFO);
    assert_int_equal(logged(machine, "link_downed", NULL), 1);
}

static void a_port_keeps_its_history_under_a_new_name_and_address_but_not_in_a_new_card(void **state)
{
    struct machine *machine = *state;
    struct hwf_device *card = machine->facts.devices.devices.items;
    HWF_AUTO_FREE char *from = hwf_text_format("%s/sys/class/infiniband/mlx5_0", machine->folder);
    HWF_AUTO_FREE char *to = hwf_text_format("%s/sys/class/infiniband/ibp9s0", machine->folder);

    look_after(machine, 0);
    put(machine, PORT "counters/link_downed", 2);
    look_after(machine, 300);
    put(machine, PORT "counters/link_downed", 3);
    assert_int_equal(rename(from, to), 0);
    hwf_text_set(&card->names.items[0], "ibp9s0");
    hwf_text_set(&card->pci_address, "0000:09:00.0");
    assert_int_equal(look_after(machine, 300), HWF_EVENT_WARNING);
    assert_string_equal(only_alarm(machine)->subject, "port:ibp9s0/1");

    boot(machine, 0);
    hwf_text_set(&card->fingerprint, "another");
    assert_int_equal(look_after(machine, 60), HWF_EVENT_INFO);
}

static void a_saturated_counter_says_so_once_and_ends_no_alarm(void **state)
{
    struct machine *machine = *state;

    put(machine, PORT "counters/symbol_error", 65535);
    assert_int_equal(look_after(machine, 0), HWF_EVENT_INFO);
    assert_int_equal(look_after(machine, 300), HWF_EVENT_INFO);
    assert_int_equal(logged(machine, HWF_COUNTER_FULL_CODE, NULL), 1);

    put(machine, PORT "counters/link_downed", 255);
    assert_int_equal(look_after(machine, 300), HWF_EVENT_CRITICAL);
    assert_int_equal(look_after(machine, 3 * DAY), HWF_EVENT_WARNING);
    assert_contains(only_alarm(machine)->message, "link_downed of mlx5_0/1 is saturated");
    put(machine, PORT "counters/link_downed", 0);
    assert_int_equal(look_after(machine, 2 * HOUR), HWF_EVENT_INFO);
}

static void ethernet_is_critical_only_where_it_is_fabric_and_a_drop_counts_once(void **state)
{
    struct machine *machine = *state;

    scratch_write(machine->folder, "Ethernet\n", "sys/class/infiniband/roce0/ports/1/link_layer");
    put(machine, "sys/class/infiniband/roce0/ports/1/counters/link_downed", 0);
    look_after(machine, 0);
    put(machine, "sys/class/infiniband/roce0/ports/1/counters/link_downed", 10);
    put(machine, "sys/class/net/eth0/carrier_changes", 22);
    assert_int_equal(look_after(machine, 300), HWF_EVENT_WARNING);
    assert_string_equal(only_alarm(machine)->subject, "port:roce0/1");

    hwf_strings_add(&machine->fabric, "eth*");
    assert_int_equal(look_after(machine, 300), HWF_EVENT_CRITICAL);
}

static void the_carrier_of_ip_over_infiniband_is_not_judged(void **state)
{
    look_after(*state, 0);
    put(*state, "sys/class/net/eth0/type", 32);
    put(*state, "sys/class/net/eth0/carrier_changes", 100);
    assert_int_equal(look_after(*state, 300), HWF_EVENT_INFO);
    put(*state, "sys/class/net/eth0/type", 1);
    assert_int_equal(look_after(*state, 300), HWF_EVENT_WARNING);
}

static void a_pcie_error_counts_once_whoever_reports_it(void **state)
{
    const struct hwf_event kernel = {.source = "aer", .code = "fatal", .subject = "pci:0000:01:00.0", .count = 1};
    struct machine *machine = *state;

    put_aer(machine, GPU "aer_dev_fatal", 9);
    put(machine, ROOT_PORT "aer_rootport_total_err_fatal", 9);
    log_event(machine, kernel);
    look_after(machine, 0);
    assert_int_equal(logged(machine, "fatal", "gpu:0000:01:00.0"), 8);
    assert_int_equal(logged(machine, "fatal", NULL), 9);
    assert_int_equal(machine->log.events.items[2].severity, HWF_EVENT_CRITICAL);

    /* The device is unreachable, so only the port counts: first with the kernel's record, then without. */
    log_event(machine, kernel);
    put(machine, ROOT_PORT "aer_rootport_total_err_fatal", 10);
    look_after(machine, 300);
    assert_int_equal(logged(machine, "fatal", NULL), 10);
    put(machine, ROOT_PORT "aer_rootport_total_err_fatal", 11);
    look_after(machine, 300);
    assert_int_equal(logged(machine, "fatal", "pci:0000:00:01.0"), 1);

    /* Neither a lost history nor a log that has dropped its oldest events makes them new. */
    hwf_counter_history_clear(&machine->history);
    look_after(machine, 300);
    assert_int_equal(logged(machine, "fatal", NULL), 11);
    hwf_events_clear(&machine->log);
    look_after(machine, 300);
    assert_int_equal(logged(machine, "fatal", NULL), 0);

    boot(machine, 60);
    put_aer(machine, GPU "aer_dev_fatal", 1);
    put(machine, ROOT_PORT "aer_rootport_total_err_fatal", 1);
    look_after(machine, 0);
    assert_int_equal(logged(machine, "fatal", NULL), 1);
}

static void corrected_pcie_errors_are_held_to_the_speed_of_their_link(void **state)
{
    struct machine *machine = *state;

    look_after(machine, 0);
    put_aer(machine, GPU "aer_dev_correctable", 20);
    assert_int_equal(look_after(machine, 60), HWF_EVENT_INFO);
    put_aer(machine, GPU "aer_dev_correctable", 60);
    put(machine, ROOT_PORT "aer_rootport_total_err_cor", 40);
    log_event(machine,
              (struct hwf_event){.source = "aer", .code = "corrected", .subject = "gpu:0000:01:00.0", .count = 40});
    assert_int_equal(look_after(machine, 60), HWF_EVENT_WARNING);
    assert_string_equal(only_alarm(machine)->subject, "gpu:0000:01:00.0");
    assert_int_equal(logged(machine, "corrected", NULL), 60);
}

static void replays_are_judged_by_their_rise_alone(void **state)
{
    struct machine *machine = *state;

    machine->facts.gpus.gpus.items->pcie_replays = hwf_integer(100000);
    assert_int_equal(look_after(machine, 0), HWF_EVENT_INFO);
    /* NVML's count has grown over minutes, however close the two looks are. */
    hwf_text_set(&machine->facts.gpus.gpus.items->vendor, "nvidia");
    machine->facts.gpus.gpus.items->pcie_replays = hwf_integer(100100);
    assert_int_equal(look_after(machine, 1), HWF_EVENT_INFO);
    machine->facts.gpus.gpus.items->pcie_replays = hwf_integer(101000);
    assert_int_equal(look_after(machine, 300), HWF_EVENT_WARNING);
}

static void a_trickle_of_errors_does_not_fill_the_log_and_none_is_lost(void **state)
{
    struct machine *machine = *state;

    for (int errors = 0; errors <= 120; errors++) {
        put(machine, PORT "counters/symbol_error", errors);
        assert_int_equal(look_after(machine, 300), HWF_EVENT_INFO);
    }
    look_after(machine, HOUR);
    assert_in_range(machine->log.events.count, 10, 23);
    assert_int_equal(logged(machine, "symbol_error", NULL), 120);
}

static void poisoned_pages_are_counted(void **state)
{
    scratch_write(((struct machine *)*state)->folder, "MemTotal: 9 kB\nHardwareCorrupted:    12 kB\n", "proc/meminfo");
    look_after(*state, 0);
    look_after(*state, 300);
    assert_int_equal(logged(*state, "poisoned_page", "memory"), 3);
}

static void a_drive_is_asked_for_its_temperature_only_while_it_is_awake(void **state)
{
    struct machine *machine = *state;

    scratch_write(machine->folder, "live\n", "sys/class/nvme/nvme0/state");
    scratch_write(machine->folder, "suspended\n", "sys/bus/pci/devices/0000:04:00.0/power/runtime_status");
    put(machine, "sys/class/nvme/nvme0/hwmon3/temp1_alarm", 1);
    assert_int_equal(look_after(machine, 0), HWF_EVENT_INFO);
    scratch_write(machine->folder, "active\n", "sys/bus/pci/devices/0000:04:00.0/power/runtime_status");
    assert_int_equal(look_after(machine, 300), HWF_EVENT_WARNING);
    assert_int_equal(look_after(machine, DAY), HWF_EVENT_WARNING);
    assert_int_equal(logged(machine, "temperature", "pci:0000:04:00.0"), 1);
    put(machine, "sys/class/nvme/nvme0/hwmon3/temp1_alarm", 0);
    assert_int_equal(look_after(machine, 300), HWF_EVENT_INFO);

    scratch_write(machine->folder, "resetting\n", "sys/class/nvme/nvme0/state");
    assert_int_equal(look_after(machine, 300), HWF_EVENT_INFO);
    scratch_write(machine->folder, "dead\n", "sys/class/nvme/nvme0/state");
    look_after(machine, 300);
    look_after(machine, 300);
    assert_int_equal(logged(machine, "dead", "pci:0000:04:00.0"), 1);
}

static void very_many_errors_beside_a_drop_are_a_warning(void **state)
{
    look_after(*state, 0);
    put(*state, PORT "counters/link_downed", 1);
    put(*state, PORT "counters/symbol_error", 30000);
    assert_int_equal(look_after(*state, 300), HWF_EVENT_WARNING);
    put(*state, PORT "counters/link_downed", 2);
    put(*state, PORT "counters/symbol_error", 65535);
    look_after(*state, 300);
    assert_int_equal(look_after(*state, DAY), HWF_EVENT_WARNING);
    assert_int_equal(only_alarm(*state)->remedy, HWF_REMEDY_CONFIGURE);
}

static void a_limit_of_one_holds_over_any_time(void **state)
{
    put(*state, PORT "counters/local_link_integrity_errors", 0);
    look_after(*state, 0);
    put(*state, PORT "counters/local_link_integrity_errors", 1);
    assert_int_equal(look_after(*state, 2 * DAY), HWF_EVENT_CRITICAL);
}

static void a_new_gpu_has_none_of_the_old_ones_errors(void **state)
{
    struct machine *machine = *state;
    struct hwf_gpu *gpu = machine->facts.gpus.gpus.items;

    hwf_text_set(&gpu->uuid, "old");
    put_aer(machine, GPU "aer_dev_correctable", 50000);
    assert_int_equal(look_after(machine, 0), HWF_EVENT_WARNING);
    boot(machine, 0);
    put_aer(machine, GPU "aer_dev_correctable", 0);
    assert_int_equal(look_after(machine, 10), HWF_EVENT_WARNING);
    hwf_text_set(&gpu->uuid, "new");
    assert_int_equal(look_after(machine, 10), HWF_EVENT_INFO);
}

static void errors_of_ecc_are_logged_on_their_part(void **state)
{
    struct machine *machine = *state;
    struct hwf_gpu *gpu = machine->facts.gpus.gpus.items;
    struct hwf_memory_errors *controller = machine->facts.devices.ecc.items;

    hwf_text_set(&gpu->vendor, "amd");
    gpu->ecc.corrected = hwf_integer(100);
    look_after(machine, 0);
    gpu->ecc.corrected = hwf_integer(107);
    gpu->ecc.uncorrected = controller->modules.items->uncorrected = hwf_integer(1);
    controller->uncorrected = hwf_integer(3);
    look_after(machine, 300);
    assert_int_equal(logged(machine, "corrected", NULL), 7);
    assert_int_equal(logged(machine, "uncorrected", "gpu:0000:01:00.0"), 1);
    assert_int_equal(logged(machine, "uncorrected", "dimm:A1"), 1);
    assert_int_equal(logged(machine, "uncorrected", "memory:mc0"), 2);
}

/* The kernel runs the filter on any socket, so a pair of local ones stands in for rtnetlink. */
static bool passes_filter(unsigned char family, unsigned short attribute, unsigned short inner, const char *kind)
{
    struct {
        struct nlmsghdr header;
        struct ifinfomsg link;
        struct rtattr outer, inner;
        char kind[8];
    } message = {.link.ifi_family = family, .outer = {16, attribute}, .inner = {12, inner}};
    int pair[2];

    snprintf(message.kind, sizeof message.kind, "%s", kind);
    assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair), 0);
    assert_int_equal(hwf_link_watch_filter(pair[1]), 0);
    assert_int_equal(send(pair[0], &message, sizeof message, 0), sizeof message);
    bool passes = recv(pair[1], &message, sizeof message, 0) > 0;
    close(pair[0]);
    close(pair[1]);
    return passes;
}

static void only_changes_of_real_ports_wake_the_daemon(void **state)
{
    assert_true(passes_filter(AF_UNSPEC, IFLA_IFNAME, 0, "eth0"));
    assert_true(passes_filter(AF_UNSPEC, IFLA_LINKINFO, IFLA_INFO_SLAVE_KIND, "bond"));
    assert_true(passes_filter(AF_UNSPEC, IFLA_LINKINFO, IFLA_INFO_KIND, "ipoib"));
    assert_false(passes_filter(AF_UNSPEC, IFLA_LINKINFO, IFLA_INFO_KIND, "veth"));
    assert_false(passes_filter(AF_UNSPEC, IFLA_LINKINFO, IFLA_INFO_KIND, "tun"));
    assert_false(passes_filter(AF_UNSPEC, IFLA_WIRELESS, 0, ""));
    assert_false(passes_filter(AF_BRIDGE, IFLA_IFNAME, 0, "veth1"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_flapping_fabric_port_is_critical_until_it_has_been_quiet_for_a_day),
        TEST(a_drop_a_day_never_adds_up),
        TEST(a_rise_is_judged_by_its_window_however_far_apart_the_looks_are),
        TEST(links_that_train_raise_no_alarm),
        TEST(a_link_that_flaps_from_the_boot_on_is_found),
        TEST(large_totals_are_warnings_at_the_first_look_and_small_ones_nothing),
        TEST(a_reset_and_a_file_that_is_away_are_no_rise),
        TEST(a_port_keeps_its_history_under_a_new_name_and_address_but_not_in_a_new_card),
        TEST(a_saturated_counter_says_so_once_and_ends_no_alarm),
        TEST(ethernet_is_critical_only_where_it_is_fabric_and_a_drop_counts_once),
        TEST(the_carrier_of_ip_over_infiniband_is_not_judged),
        TEST(a_pcie_error_counts_once_whoever_reports_it),
        TEST(corrected_pcie_errors_are_held_to_the_speed_of_their_link),
        TEST(replays_are_judged_by_their_rise_alone),
        TEST(a_trickle_of_errors_does_not_fill_the_log_and_none_is_lost),
        TEST(poisoned_pages_are_counted),
        TEST(a_drive_is_asked_for_its_temperature_only_while_it_is_awake),
        TEST(very_many_errors_beside_a_drop_are_a_warning),
        TEST(a_limit_of_one_holds_over_any_time),
        TEST(a_new_gpu_has_none_of_the_old_ones_errors),
        TEST(errors_of_ecc_are_logged_on_their_part),
        cmocka_unit_test(only_changes_of_real_ports_wake_the_daemon),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
