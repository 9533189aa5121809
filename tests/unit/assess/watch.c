#include "watch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define LINK \
    "'generation': 4, 'width': 16, 'max_generation': 4, 'max_width': 16, 'slot_max_generation': 4, " \
    "'slot_max_width': 16"
#define GPU \
    "'pci_id': '10de:20b0', 'vendor': 'nvidia', 'model': 'A100', 'busy': true, 'active_links': 12, " \
    "'throttle_reasons': [], 'partitions': [], " \
    "'ecc': {'enabled': true, 'uncorrected': 0, 'remap_pending': false, 'remap_failed': false}"

static const char topology[] =
    "{'hostname': 'n1', 'architecture': 'x86_64', 'cpu': {'model': 'Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz'},"
    " 'counts': {'packages': 2, 'cores': 6, 'threads': 12}, 'memory_bytes': 540000000000, 'offline_cpus': [],"
    " 'numa_nodes': [{'id': 0, 'cpus': [0, 1, 2], 'memory_bytes': 270000000000, 'memory_kind': 'dram'},"
    "                {'id': 1, 'cpus': [3, 4, 5], 'memory_bytes': 270000000000, 'memory_kind': 'dram'}],"
    " 'cores': [{'id': 0, 'kind': 0}, {'id': 1, 'kind': 0}, {'id': 2, 'kind': 0}, {'id': 3, 'kind': 0},"
    "           {'id': 4, 'kind': 1}, {'id': 5, 'kind': 1}],"
    " 'core_kinds': [{'core_type': 'performance'}, {'core_type': 'efficiency'}]}";

static const char gpus[] =
    "{'gpus': [{'pci_address': '0000:3b:00.0', 'uuid': 'GPU-a', 'slot': '3', " GPU ", 'pcie': {" LINK ","
    "           'upstream_hops': [{'upstream': '0000:30:01.0', 'downstream': '0000:31:00.0', 'generation': 4,"
    "                              'width': 16, 'max_generation': 4, 'max_width': 16}]}},"
    "          {'pci_address': '0000:5e:00.0', 'uuid': 'GPU-b', " GPU ", 'pcie': {" LINK "}}],"
    " 'backends': [{'name': 'nvml', 'status': 'ok'}, {'name': 'hip', 'status': 'absent'}]}";

static const char devices[] =
    "{'devices': [{'kind': 'infiniband', 'pci_address': '0000:86:00.0', 'pci_id': '15b3:101b', 'pcie': {" LINK "},"
    "   'infiniband_ports': [{'device': 'mlx5_0', 'port': 1, 'state': 'active', 'rate_bits_per_second': 200000000000},"
    "                        {'device': 'mlx5_0', 'port': 2, 'state': 'down', 'rate_bits_per_second': 10000000000}]},"
    "  {'kind': 'network', 'pci_address': '0000:af:00.0', 'pci_id': '8086:1572', 'pcie': {" LINK "},"
    "   'interfaces': [{'name': 'eth0', 'state': 'up', 'speed_bits_per_second': 10000000000},"
    "                  {'name': 'eth1', 'state': 'down'}]}],"
    " 'ecc': [{'name': 'mc0', 'corrected': 0, 'uncorrected': 0}]}";

static void write_log(void *userdata, int priority, const char *message)
{
    hwf_buffer_printf(&((struct watch *)userdata)->logged, "<%d>%s\n", priority, message);
}

static void note_confirmation(void *userdata, const struct hwf_result *result)
{
    hwf_buffer_printf(&((struct watch *)userdata)->confirmations, "%s@%s ", result->name, result->device);
}

static void note_file(void *watch)
{
    ((struct watch *)watch)->read_a_file = true;
}

void restart(struct watch *watch)
{
    const struct hwf_health_checker_setup setup = {.sources = watch->loop.sources,
                                                   .settings = &watch->settings,
                                                   .log = &watch->log,
                                                   .store = watch->store,
                                                   .recheck = note_confirmation,
                                                   .changed = note_file,
                                                   .userdata = watch};

    hwf_health_checker_free(watch->checker);
    assert_int_equal(hwf_health_checker_new(&setup, &watch->checker), 0);
}

struct watch *watch_new(void)
{
    struct watch *watch = test_calloc(1, sizeof *watch);

    watch->directory = scratch_new();
    HWF_AUTO_FREE char *state = hwf_text_format("%s/state", watch->directory);
    watch->store = hwf_store_new(state);
    watch->log = (struct hwf_log){write_log, watch};
    watch->settled = true;
    loop_open(&watch->loop, NULL, NULL);
    watch->machine = json_literal("{'topology': %s, 'gpus': %s, 'devices': %s, 'pim': {'counts': {'ranks': 0}},"
                                  " 'calibration': {'state': 'done', 'results': [], 'history': []}}",
                                  topology, gpus, devices);
    assert_int_equal(hwf_parse_time("2026-01-01T00:00:00Z", &watch->now), 0);
    assert_int_equal(hwf_root_open(watch->directory, &watch->root), 0);
    assert_int_equal(hwf_settings_init(hwf_health_settings_table, &watch->settings), 0);
    restart(watch);
    return watch;
}

struct watch *watch_started(void)
{
    struct watch *watch = watch_new();

    assert_quiet(watch);
    watch->now.usec += HWF_HOUR;
    return watch;
}

void watch_free(struct watch **pointer)
{
    struct watch *watch = *pointer;

    hwf_health_checker_free(watch->checker);
    loop_close(&watch->loop);
    hwf_readings_clear(&watch->readings);
    hwf_store_free(watch->store);
    hwf_root_free(watch->root);
    hwf_settings_clear(hwf_health_settings_table, &watch->settings);
    json_decref(watch->machine);
    hwf_facts_clear(&watch->facts);
    hwf_buffer_clear(&watch->logged);
    hwf_buffer_clear(&watch->confirmations);
    hwf_buffer_clear(&watch->summary);
    scratch_remove(&watch->directory);
    test_free(watch);
}

void configure(struct watch *watch, const char *key, const char *value)
{
    struct hwf_error error;

    if (hwf_settings_set(hwf_health_settings_table, &watch->settings, key, value, &error) < 0)
        fail_msg("%s", error.message);
}

void change(struct watch *watch, const char *path, const char *value)
{
    HWF_AUTO_STRINGS struct hwf_strings steps = {0};
    HWF_AUTO_JSON json_t *wrapped = json_literal("[%s]", value ? value : "");
    json_t *parent = watch->machine, *replacement = json_array_get(wrapped, 0);

    assert_int_equal(hwf_strings_split(&steps, path, "."), 0);
    for (size_t i = 0; i + 1 < steps.count; i++)
        parent = json_is_array(parent) ? json_array_get(parent, strtoul(steps.items[i], NULL, 10))
                                       : json_object_get(parent, steps.items[i]);
    const char *last = steps.items[steps.count - 1];
    size_t index = strtoul(last, NULL, 10);

    if (!json_is_array(parent))
        assert_int_equal(value ? json_object_set(parent, last, replacement) : json_object_del(parent, last), 0);
    else if (index == json_array_size(parent))
        assert_int_equal(json_array_append(parent, replacement), 0);
    else
        assert_int_equal(value ? json_array_set(parent, index, replacement) : json_array_remove(parent, index), 0);
}

static json_t *entry_of(struct watch *watch, const char *list, const char *name, const char *device)
{
    json_t *entries = json_object_get(json_object_get(watch->machine, "calibration"), list);
    const char *unit = strstr(name, "latency") ? "seconds" : *name == 'f' ? "flops_per_second" : "bytes_per_second";

    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        if (hwf_text_equal(json_string_value(json_object_get(entry, "name")), name) &&
            hwf_text_equal(json_string_value(json_object_get(entry, "device")), device))
            return entry;
    }
    json_t *entry = json_literal("{'name': '%s', 'device': '%s', 'unit': '%s', 'method': 'v1'}", name, device, unit);
    json_array_append_new(entries, entry);
    return entry;
}

json_t *measure(struct watch *watch, const char *name, const char *device, double value)
{
    json_t *result = entry_of(watch, "results", name, device), *series = entry_of(watch, "history", name, device);

    watch->now.usec += HWF_MINUTE;
    HWF_AUTO_JSON json_t *sample =
        json_literal("{'value': %g, 'measured_at': '%s'}", value, hwf_format_time(watch->now).text);
    if (!json_object_get(series, "samples"))
        json_object_set_new(series, "samples", json_array());
    json_array_append(json_object_get(series, "samples"), sample);
    json_object_update(result, sample);
    json_object_set_new(result, "verified", json_true());
    return result;
}

void measure_thrice(struct watch *watch, const char *name, const char *device, double value)
{
    for (int i = 0; i < 3; i++)
        measure(watch, name, device, value);
}

static void read_machine(struct watch *watch)
{
    struct hwf_error error;

    hwf_facts_clear(&watch->facts);
    if (hwf_record_from_json(&hwf_facts_record, watch->machine, &watch->facts, &error) < 0)
        fail_msg("%s", error.message);
    watch->now.usec += HWF_SECOND;
    hwf_readings_clear(&watch->readings);
    assert_int_equal(hwf_readings_take(watch->root, &watch->facts, &watch->readings), 0);
    hwf_health_checker_refresh(watch->checker);
    loop_wait(&watch->loop);
}

const char *judge(struct watch *watch)
{
    read_machine(watch);
    hwf_buffer_clear(&watch->summary);
    do {
        watch->read_a_file = false;
        hwf_buffer_clear(&watch->confirmations);
        hwf_health_clear(&watch->facts.health);
        assert_int_equal(
            hwf_health_checker_judge(watch->checker, &watch->facts, &watch->readings, watch->settled, watch->now), 0);
        loop_wait(&watch->loop);
    } while (watch->read_a_file);

    const struct hwf_health *health = &watch->facts.health;
    assert_int_equal(health->status, health->findings.count > 0 ? health->findings.items[0].severity : HWF_STATUS_OK);
    HWF_EACH(finding, health->findings) {
        assert_true(finding->message && finding->action && finding->expected && finding->actual);
        hwf_buffer_separate(&watch->summary, ", ");
        hwf_buffer_printf(&watch->summary, "%s %s:%s", hwf_status_names[finding->severity], finding->code,
                          finding->subject);
    }
    return hwf_buffer_text(&watch->summary);
}

int accept_baseline(struct watch *watch, struct hwf_error *error)
{
    read_machine(watch);
    hwf_health_checker_accept(watch->checker, &watch->facts, &watch->readings, watch->now);
    loop_wait(&watch->loop);
    return hwf_health_checker_accepted(watch->checker, error);
}

char *state_file(const struct watch *watch, const char *name)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", hwf_store_directory(watch->store), name);

    return hwf_file_read(AT_FDCWD, path, HWF_STATE_FILE_LIMIT, &content) < 0 ? NULL : hwf_buffer_take(&content);
}

void use_reference(struct watch *watch, struct watch *good)
{
    HWF_AUTO_FREE char *content = state_file(good, "baseline.json");
    HWF_AUTO_FREE char *path = hwf_text_format("%s/reference.json", watch->directory);

    scratch_write(watch->directory, content, "reference.json");
    configure(watch, "reference", path);
}

void set_uptime(struct watch *watch, int seconds)
{
    HWF_AUTO_FREE char *text = hwf_text_format("%d.00 1.00\n", seconds);

    scratch_write(watch->directory, text, "proc/uptime");
}

void boot_again(struct watch *watch, int uptime_seconds)
{
    HWF_AUTO_FREE char *id = hwf_text_format("boot-%d\n", ++watch->boots);

    scratch_write(watch->directory, id, "proc/sys/kernel/random/boot_id");
    set_uptime(watch, uptime_seconds);
    restart(watch);
}

int clear_finding(struct watch *watch, const char *pattern, struct hwf_error *error)
{
    int r = hwf_health_checker_clear(watch->checker, pattern, watch->now, error);

    loop_wait(&watch->loop);
    return r;
}
