#include "made_up.h"

#include "base/clock.h"
#include "base/text.h"

static hwloc_bitmap_t cpus_of(struct shape shape, int first_core, int cores)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    for (int thread = 0; thread < shape.threads_per_core; thread++) {
        int first = thread * shape.cores + first_core;
        hwloc_bitmap_set_range(cpus, first, first + cores - 1);
    }
    return cpus;
}

static void add_cache(struct hwf_topology *topology, int level, int64_t bytes, hwloc_bitmap_t cpus)
{
    *HWF_LIST_ADD(topology->caches) =
        (struct hwf_cache){level, strdup(level == 1 ? "data" : "unified"), hwf_integer(bytes), .cpus = cpus};
}

struct hwf_facts made_up_machine(struct shape shape)
{
    struct hwf_facts facts = facts_literal("{'topology': {'hostname': 'n1', 'cpu': {'model': 'Made up'}},"
                                           " 'devices': {'system': {'kernel': '6.1', 'microcode': '0x1',"
                                           " 'bios_version': '1.0'}}}");
    struct hwf_topology *topology = &facts.topology;
    int per_node = shape.cores / shape.numa_nodes, per_package = shape.cores / shape.packages;
    int fast_cores = shape.cores - shape.slow_cores;

    topology->counts.threads = hwf_integer(shape.cores * shape.threads_per_core);
    topology->memory_bytes = hwf_integer(shape.numa_nodes * 96 * HWF_GIB);
    for (int id = 0; id < shape.numa_nodes; id++)
        *HWF_LIST_ADD(topology->numa_nodes) = (struct hwf_numa_node){id, cpus_of(shape, id * per_node, per_node),
                                                                     .memory_bytes = hwf_integer(96 * HWF_GIB)};
    for (int id = 0; id < shape.cores; id++) {
        *HWF_LIST_ADD(topology->cores) =
            (struct hwf_core){id, hwf_integer(id / per_package), hwf_integer(id / per_node),
                              hwf_integer(id >= fast_cores), cpus_of(shape, id, 1)};
        add_cache(topology, 1, 48 * HWF_KIB, cpus_of(shape, id, 1));
        add_cache(topology, 2, HWF_MIB, cpus_of(shape, id, 1));
        if (id % shape.cores_per_l3 == 0)
            add_cache(topology, 3, 32 * HWF_MIB, cpus_of(shape, id, shape.cores_per_l3));
    }
    HWF_LIST_ADD(topology->core_kinds)->cpus = cpus_of(shape, 0, fast_cores);
    if (shape.slow_cores > 0)
        HWF_LIST_ADD(topology->core_kinds)->cpus = cpus_of(shape, fast_cores, shape.slow_cores);
    return facts;
}

static void write_log(void *userdata, int priority, const char *message)
{
    hwf_buffer_printf(userdata, "%d %s\n", priority, message);
}

struct office *office_new(struct shape shape, const char *state_directory)
{
    struct office *office = calloc(1, sizeof *office);
    struct hwf_root *root = NULL;

    office->folder = scratch_new();
    assert_int_equal(hwf_root_open(office->folder, &root), 0);
    assert_int_equal(hwf_settings_init(hwf_calibration_settings_table, &office->settings), 0);
    office->log = (struct hwf_log){write_log, &office->logged};
    office->setup = (struct hwf_scheduler_setup){
        .settings = &office->settings,
        .log = &office->log,
        .root = root,
        .resident = true,
        .store = hwf_store_new(state_directory ? state_directory : office->folder),
    };
    office->facts = made_up_machine(shape);
    office->ledger = (struct hwf_results){&office->setup, hwf_cpu_features()};
    office->backlog = (struct hwf_backlog){&office->ledger, hwf_monotonic_usec()};
    office_update(office);
    return office;
}

void office_free(struct office **office)
{
    hwf_backlog_clear(&(*office)->backlog);
    hwf_results_clear(&(*office)->ledger);
    hwf_facts_clear(&(*office)->facts);
    hwf_store_free((*office)->setup.store);
    hwf_root_free((struct hwf_root *)(*office)->setup.root);
    hwf_buffer_clear(&(*office)->logged);
    hwf_settings_clear(hwf_calibration_settings_table, &(*office)->settings);
    scratch_remove(&(*office)->folder);
    free(*office);
}

void office_update(struct office *office)
{
    assert_true(hwf_results_set_facts(&office->ledger, &office->facts, true) >= 0);
    hwf_results_load(&office->ledger);
    assert_int_equal(hwf_backlog_plan(&office->backlog), 0);
}

void office_set(struct office *office, const char *key, const char *value)
{
    assert_int_equal(hwf_settings_set(hwf_calibration_settings_table, &office->settings, key, value, NULL), 0);
    office_update(office);
}

int office_put(struct office *office, const char *format, ...)
{
    HWF_CLEANUP(hwf_result_clear) struct hwf_result result = {0};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    hwf_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    HWF_AUTO_JSON json_t *json = json_literal("%s", hwf_buffer_text(&text));
    assert_int_equal(hwf_record_from_json(&hwf_result_record, json, &result, NULL), 0);
    struct hwf_result defaults = {.device = "node", .verified = hwf_flag(true), .measured_at = hwf_time_now()};
    assert_int_equal(hwf_record_fill(&hwf_result_record, &result, &defaults), 0);
    return hwf_results_put(&office->ledger, &result);
}

void office_complete(struct office *office, size_t count)
{
    for (size_t i = 0; i < HWF_MIN(count, office->backlog.plan.steps.count); i++) {
        const struct hwf_planned_step *step = &office->backlog.plan.steps.items[i];
        struct hwf_result result = hwf_planned_step_key(step);

        result.cpus = step->cpus;
        result.partial = step->partial;
        result.value = hwf_number(100);
        result.verified = hwf_flag(true);
        result.measured_at = hwf_time_now();
        assert_int_equal(hwf_results_put(&office->ledger, &result), 1);
    }
}

struct hwf_calibration office_describe(const struct office *office, struct hwf_time now)
{
    struct hwf_calibration calibration = {0};

    assert_int_equal(hwf_results_describe(&office->ledger, now, &calibration), 0);
    return calibration;
}
