/* Turns a request into steps. */
#include "base/clock.h"
#include "base/text.h"
#include "calibrate/queue_request.h"

/* The heaviest load, and the clock that it leaves. */
static const char *const sustained_benchmarks[] = {"fp64_simd", "clock_simd"};

static bool wants_benchmark(const struct hwf_calibration_request *request, const char *name, bool on_host)
{
    HWF_EACH(wanted, request->only) {
        const struct hwf_benchmark *benchmark = hwf_benchmark_find(*wanted);
        if (benchmark && (hwf_text_equal(benchmark->name, name) || hwf_text_equal(benchmark->numerator, name) ||
                          hwf_text_equal(benchmark->denominator, name)))
            return true;
    }
    if (request->quick && hwf_summary_figure_of(name))
        return true;
    if (request->quick || request->only.count > 0)
        return false;
    if (request->sustained_usec > 0 && !on_host)
        return hwf_text_equal(name, "fp32_simd") || hwf_text_equal(name, "clock");
    for (size_t i = 0; i < HWF_COUNT(sustained_benchmarks); i++)
        if (hwf_text_equal(sustained_benchmarks[i], name))
            return true;
    return request->sustained_usec == 0;
}

static const struct hwf_core *core_named(const struct hwf_topology *topology, const char *device)
{
    HWF_EACH(core, topology->cores)
        if (hwf_text_equal(hwf_device_name("core", core->id).text, device))
            return core;
    return NULL;
}

/* A core's peak rates are measured with all cores at work, as always, so that they compare with the others'. */
static bool measures_device(const struct hwf_topology *topology, const struct hwf_planned_step *step,
                            const char *device)
{
    const struct hwf_core *core = core_named(topology, device);

    return hwf_text_equal(step->device.text, device) || hwf_text_equal(step->alias.text, device) ||
           (core && hwf_planned_step_has_cores(step) && hwloc_bitmap_intersects(core->cpus, step->cpus));
}

static bool wants_step(const struct hwf_calibration_request *request, const struct hwf_topology *topology,
                       const struct hwf_planned_step *step)
{
    bool node_alone = request->quick || request->sustained_usec > 0;

    if (!wants_benchmark(request, step->benchmark->name, true) || (node_alone && step->scope == HWF_SCOPE_KIND))
        return false;
    HWF_EACH(device, request->devices)
        if (measures_device(topology, step, *device))
            return true;
    if (request->devices.count > 0)
        return false;
    return !node_alone || step->scope == HWF_SCOPE_NODE || !(step->benchmark->scopes & HWF_SCOPE_NODE);
}

static bool narrow_accelerator(const struct hwf_calibration_request *request, struct hwf_planned_step *step)
{
    struct hwf_strings *names = &step->accelerator.benchmarks;
    size_t kept = 0;

    HWF_EACH(name, *names) {
        if (wants_benchmark(request, *name, false))
            names->items[kept++] = *name;
        else
            free(*name);
    }
    names->count = kept;
    return kept > 0;
}

/* Moves the steps that the request wants from OFFERED to the errand, and returns how many it wants. */
static int take_steps(struct hwf_errand *errand, const struct hwf_backlog *backlog, struct hwf_plan *offered)
{
    const struct hwf_calibration_request *request = &errand->request;
    int wanted = 0;

    HWF_EACH(step, offered->steps) {
        if (step->benchmark ? !wants_step(request, &backlog->ledger->facts.topology, step)
                            : !narrow_accelerator(request, step))
            continue;
        wanted++;
        if (request->within_usec > 0 && !hwf_backlog_narrow(backlog, step, hwf_time_now()))
            continue;
        struct hwf_planned_step *taken = HWF_LIST_ADD(errand->plan.steps);
        if (!taken)
            return -ENOMEM;
        *taken = *step;
        *step = (struct hwf_planned_step){0};
    }
    return wanted;
}

static int check_host_device(const struct hwf_topology *topology, const char *device, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer nodes = {0};

    if (hwf_text_after(device, "core:") && !core_named(topology, device))
        return HWF_FAIL(error, -EINVAL, "there is no %.80s; the cores are core:0 to core:%d", device,
                        (int)topology->cores.count - 1);
    if (!hwf_text_after(device, "numa:"))
        return 0;
    HWF_EACH(node, topology->numa_nodes) {
        if (hwf_text_equal(hwf_device_name("numa", node->id).text, device))
            return 0;
        hwf_buffer_separate(&nodes, ", ");
        hwf_buffer_add(&nodes, hwf_device_name("numa", node->id).text);
    }
    return HWF_FAIL(error, -EINVAL, "there is no %.80s; the NUMA nodes are %s", device, hwf_buffer_text(&nodes));
}

static int plan_cpus(struct hwf_errand *errand, const struct hwf_backlog *backlog, struct hwf_error *error)
{
    const struct hwf_topology *topology = &backlog->ledger->facts.topology;
    HWF_CLEANUP(hwf_plan_clear) struct hwf_plan offered = {0};
    HWF_AUTO_BITMAP hwloc_bitmap_t cores = hwloc_bitmap_alloc();

    if (!cores)
        return HWF_NO_MEMORY(error);
    HWF_EACH(device, errand->request.devices) {
        const struct hwf_core *core = core_named(topology, *device);
        int r = check_host_device(topology, *device, error);
        if (r < 0)
            return r;
        if (core && hwloc_bitmap_set(cores, core->id) < 0)
            return HWF_NO_MEMORY(error);
    }
    struct hwf_plan_input input = {topology, &backlog->limits, backlog->ledger->features,
                                   hwloc_bitmap_iszero(cores) ? NULL : cores};
    int r = hwf_plan_cpus(&offered, &input);
    if (r >= 0)
        r = take_steps(errand, backlog, &offered);
    return r < 0 ? HWF_NO_MEMORY(error) : r;
}

static bool names_accelerator(const struct hwf_calibration_request *request)
{
    HWF_EACH(device, request->devices)
        if (!hwf_device_is_host(*device))
            return true;
    return false;
}

static bool wants_all_accelerators(const struct hwf_calibration_request *request, const struct hwf_results *ledger)
{
    return request->devices.count == 0 && !request->quick && request->sustained_usec == 0 &&
           ledger->setup->settings->accelerators && ledger->setup->prober;
}

int hwf_errand_plan_accelerators(struct hwf_errand *errand, const struct hwf_backlog *backlog, struct hwf_error *error)
{
    const struct hwf_facts *facts = &backlog->ledger->facts;
    HWF_CLEANUP(hwf_plan_clear) struct hwf_plan offered = {0};

    errand->awaits_probes = false;
    HWF_EACH(device, errand->request.devices) {
        HWF_CLEANUP(hwf_accelerator_clear) struct hwf_accelerator accelerator = {0};

        if (hwf_device_is_host(*device))
            continue;
        if (hwf_accelerator_find(facts, *device, &accelerator, error) < 0)
            return -EINVAL;
        if (hwf_plan_accelerator(&offered, &accelerator) < 0)
            return HWF_NO_MEMORY(error);
    }
    int r = wants_all_accelerators(&errand->request, backlog->ledger) ? hwf_plan_accelerators(&offered, facts) : 0;
    if (r >= 0)
        r = take_steps(errand, backlog, &offered);
    return r < 0 ? HWF_NO_MEMORY(error) : r;
}

static int refuse_empty(const struct hwf_calibration_request *request, const struct hwf_backlog *backlog,
                        struct hwf_error *error)
{
    if (!names_accelerator(request) && !hwf_backlog_reaches_cpus(backlog, error))
        return -EBUSY;
    return HWF_FAIL(error, -EINVAL, "%s cannot be measured on %s; 'hwfacts calibrate --list' says what runs where",
                    request->only.count > 0 ? request->only.items[0] : "what was asked for",
                    request->devices.count > 0 ? request->devices.items[0] : "this machine");
}

int hwf_errand_plan(struct hwf_errand *errand, const struct hwf_calibration_request *request,
                    const struct hwf_backlog *backlog, struct hwf_error *error)
{
    const struct hwf_results *ledger = backlog->ledger;

    if (request->within_usec > 0 && request->sustained_usec > 0)
        return HWF_FAIL(error, -EINVAL, "within and sustained both say how long to run; give one of them");
    if (hwf_settings_copy(hwf_calibration_request_table, &errand->request, request) < 0)
        return HWF_NO_MEMORY(error);
    errand->started_usec = hwf_monotonic_usec();
    errand->run = (struct hwf_run){.outcome = HWF_RUN_RUNNING, .started_at = hwf_time_now()};
    errand->run.problems.known = errand->run.discarded.known = errand->run.trace.known = true;

    int on_cpus = plan_cpus(errand, backlog, error);
    if (on_cpus < 0)
        return on_cpus;
    if (!ledger->settled && ledger->setup->resident &&
        (names_accelerator(request) || wants_all_accelerators(request, ledger))) {
        errand->awaits_probes = true;
        return 0;
    }
    int on_accelerators = hwf_errand_plan_accelerators(errand, backlog, error);
    if (on_accelerators < 0)
        return on_accelerators;
    return on_cpus + on_accelerators > 0 ? 0 : refuse_empty(request, backlog, error);
}
