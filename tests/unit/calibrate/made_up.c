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

struct hwf_now later(int64_t usec)
{
    return (struct hwf_now){hwf_monotonic_usec() + usec, {true, hwf_time_now().usec + usec}};
}

static void on_loaded(void *fixture)
{
    ((struct fixture *)fixture)->loads++;
}

struct fixture *fixture_new(struct shape shape, const char *state_directory)
{
    struct fixture *fixture = calloc(1, sizeof *fixture);

    fixture->folder = scratch_new();
    fixture->store = hwf_store_new(state_directory ? state_directory : fixture->folder);
    assert_int_equal(hwf_root_open(fixture->folder, &fixture->root), 0);
    assert_int_equal(hwf_settings_init(hwf_calibration_settings_table, &fixture->settings), 0);
    loop_open(&fixture->loop, NULL, NULL);
    fixture->log = (struct hwf_log){write_log, &fixture->logged};
    fixture->facts = made_up_machine(shape);
    fixture->results =
        (struct hwf_results){&fixture->settings, hwf_cpu_features(), .loaded = on_loaded, .userdata = fixture};
    assert_int_equal(hwf_results_open(&fixture->results, fixture->loop.sources, fixture->store, &fixture->log), 0);
    hwf_background_queue_init(&fixture->queue, &fixture->results, later(0));
    fixture_update(fixture);
    return fixture;
}

void fixture_free(struct fixture **fixture)
{
    loop_wait(&(*fixture)->loop);
    loop_close(&(*fixture)->loop);
    hwf_background_queue_clear(&(*fixture)->queue);
    hwf_results_clear(&(*fixture)->results);
    hwf_facts_clear(&(*fixture)->facts);
    hwf_store_free((*fixture)->store);
    hwf_root_free((*fixture)->root);
    hwf_buffer_clear(&(*fixture)->logged);
    hwf_settings_clear(hwf_calibration_settings_table, &(*fixture)->settings);
    scratch_remove(&(*fixture)->folder);
    free(*fixture);
}

void fixture_update(struct fixture *fixture)
{
    assert_true(hwf_results_set_facts(&fixture->results, &fixture->facts, true) >= 0);
    hwf_state_sync(&fixture->results.file);
    loop_wait(&fixture->loop);
    hwf_limits_clear(&fixture->queue.limits);
    assert_int_equal(hwf_limits_read(fixture->root, &fixture->settings, &fixture->queue.limits), 0);
    assert_int_equal(hwf_background_queue_plan(&fixture->queue), 0);
}

void fixture_save(struct fixture *fixture)
{
    hwf_results_save(&fixture->results);
    hwf_state_sync(&fixture->results.file);
    loop_wait(&fixture->loop);
}

void fixture_set(struct fixture *fixture, const char *key, const char *value)
{
    assert_int_equal(hwf_settings_set(hwf_calibration_settings_table, &fixture->settings, key, value, NULL), 0);
    fixture_update(fixture);
}

int fixture_put(struct fixture *fixture, const char *format, ...)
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
    return hwf_results_put(&fixture->results, &result);
}

void fixture_complete(struct fixture *fixture, size_t count)
{
    for (size_t i = 0; i < HWF_MIN(count, fixture->queue.plan.steps.count); i++) {
        const struct hwf_step *step = &fixture->queue.plan.steps.items[i];
        struct hwf_result result = hwf_step_key(step);

        result.cpus = step->cpus;
        result.partial = step->partial;
        result.value = hwf_number(100);
        result.verified = hwf_flag(true);
        result.measured_at = hwf_time_now();
        assert_int_equal(hwf_results_put(&fixture->results, &result), 1);
    }
}

struct hwf_calibration fixture_describe(const struct fixture *fixture, struct hwf_time now)
{
    struct hwf_calibration calibration = {0};

    assert_int_equal(hwf_results_describe(&fixture->results, now, &calibration), 0);
    return calibration;
}
