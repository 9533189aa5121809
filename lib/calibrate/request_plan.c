#include "calibrate/request_plan.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "probe/backends.h"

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

/* A core's peak rates are measured with all cores at work, as always, so that they compare with the others'. */
static bool measures_device(const struct hwf_topology *topology, const struct hwf_step *step, const char *device)
{
    const struct hwf_core *core = hwf_part_core(hwf_part_of(device), topology);

    return hwf_text_equal(step->device.text, device) || hwf_text_equal(step->alias.text, device) ||
           (core && hwf_step_has_cores(step) && hwloc_bitmap_intersects(core->cpus, step->cpus));
}

static bool wants_step(const struct hwf_calibration_request *request, const struct hwf_topology *topology,
                       const struct hwf_step *step)
{
    bool node_alone = request->quick || request->sustained_usec > 0;

    if (node_alone && step->scope == HWF_SCOPE_KIND)
        return false;
    HWF_EACH(device, request->devices)
        if (measures_device(topology, step, *device))
            return true;
    if (request->devices.count > 0)
        return false;
    return !node_alone || step->scope == HWF_SCOPE_NODE || !(step->benchmark->scopes & HWF_SCOPE_NODE);
}

static bool is_wanted(const struct hwf_step *step, const char *benchmark, const void *request)
{
    return wants_benchmark(request, benchmark, step->executor == HWF_ON_CPUS);
}

static int take_steps(const struct hwf_calibration_request *request, const struct hwf_background_queue *background,
                      struct hwf_now now, struct hwf_plan *offered, struct hwf_plan *plan)
{
    int wanted = 0;

    HWF_EACH(step, offered->steps) {
        if (!hwf_step_narrow(step, is_wanted, request) ||
            (step->executor == HWF_ON_CPUS && !wants_step(request, &background->results->facts.topology, step)))
            continue;
        wanted++;
        if (request->within_usec > 0 && !hwf_background_queue_narrow(background, step, now))
            continue;

        struct hwf_step *taken = HWF_LIST_ADD(plan->steps);
        if (!taken)
            return -ENOMEM;
        HWF_SWAP(*taken, *step);
    }
    return wanted;
}

int hwf_request_plan_cpus(const struct hwf_calibration_request *request, const struct hwf_background_queue *background,
                          struct hwf_now now, struct hwf_plan *plan, struct hwf_error *error)
{
    const struct hwf_topology *topology = &background->results->facts.topology;
    HWF_CLEANUP(hwf_plan_clear) struct hwf_plan offered = {0};
    HWF_AUTO_BITMAP hwloc_bitmap_t cores = hwloc_bitmap_alloc();

    if (!cores)
        return HWF_NO_MEMORY(error);
    HWF_EACH(device, request->devices) {
        const struct hwf_core *core = hwf_part_core(hwf_part_of(*device), topology);
        int r = hwf_part_check_on_host(*device, topology, error);
        if (r < 0)
            return r;
        if (core && hwloc_bitmap_set(cores, core->id) < 0)
            return HWF_NO_MEMORY(error);
    }
    struct hwf_plan_input input = {topology, &background->limits, background->results->features,
                                   hwloc_bitmap_iszero(cores) ? NULL : cores};
    int r = hwf_plan_cpus(&offered, &input);
    if (r >= 0)
        r = take_steps(request, background, now, &offered, plan);
    return r < 0 ? HWF_NO_MEMORY(error) : r;
}

bool hwf_request_wants_accelerators(const struct hwf_calibration_request *request,
                                    const struct hwf_background_queue *background)
{
    if (request->devices.count > 0)
        return hwf_parts_name_accelerator(&request->devices);
    return !request->quick && request->sustained_usec == 0 && background->results->settings->accelerators &&
           background->has_probes;
}

int hwf_request_plan_accelerators(const struct hwf_calibration_request *request,
                                  const struct hwf_background_queue *background, struct hwf_now now,
                                  struct hwf_plan *plan, struct hwf_error *error)
{
    const struct hwf_facts *facts = &background->results->facts;
    HWF_CLEANUP(hwf_plan_clear) struct hwf_plan offered = {0};

    HWF_EACH(device, request->devices) {
        HWF_CLEANUP(hwf_accelerator_clear) struct hwf_accelerator accelerator = {0};
        if (hwf_part_of(*device).class->on_host)
            continue;
        if (hwf_accelerator_find(facts, *device, &accelerator, error) < 0)
            return -EINVAL;
        if (hwf_plan_accelerator(&offered, &accelerator) < 0)
            return HWF_NO_MEMORY(error);
    }

    int r = request->devices.count == 0 && hwf_request_wants_accelerators(request, background)
                ? hwf_plan_accelerators(&offered, facts)
                : 0;
    if (r >= 0)
        r = take_steps(request, background, now, &offered, plan);
    return r < 0 ? HWF_NO_MEMORY(error) : r;
}

int hwf_request_refuse(const struct hwf_calibration_request *request, const struct hwf_background_queue *background,
                       struct hwf_error *error)
{
    if (!hwf_parts_name_accelerator(&request->devices) && !hwf_background_queue_has_cpus(background, error))
        return -EBUSY;
    return HWF_FAIL(error, -EINVAL, "%s cannot be measured on %s; 'hwfacts calibrate --list' says what runs where",
                    request->only.count > 0 ? request->only.items[0] : "what was asked for",
                    request->devices.count > 0 ? request->devices.items[0] : "this machine");
}
