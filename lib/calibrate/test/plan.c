#include "calibrate/test/plan.h"

#include "base/cpus.h"
#include "base/text.h"
#include "probe/backends.h"

#define HOST_TARGETS (HWF_TESTS_CORES | HWF_TESTS_NUMA_NODES)

unsigned hwf_test_request_tests(const struct hwf_test_request *request)
{
    unsigned tests = request->only.count > 0 ? 0 : hwf_tests_of(HOST_TARGETS | HWF_TESTS_GPUS);

    HWF_EACH(name, request->only)
        tests |= hwf_test_named(*name);
    return tests;
}

bool hwf_test_request_wants_accelerators(const struct hwf_test_request *request,
                                         const struct hwf_background_queue *background)
{
    if (!(hwf_test_request_tests(request) & hwf_tests_of(HWF_TESTS_GPUS)))
        return false;
    if (hwf_parts_name_accelerator(&request->devices))
        return true;
    return request->devices.count == 0 && background->has_probes &&
           (background->results->settings->accelerators || request->only.count > 0);
}

static bool wants(const struct hwf_test_request *request, enum hwf_part_type type, int64_t id)
{
    return request->devices.count == 0 || hwf_strings_contain(&request->devices, "node") ||
           hwf_strings_contain(&request->devices, hwf_part_numbered(type, id).text);
}

static void choose_cores(const struct hwf_test_request *request, const struct hwf_topology *topology,
                         struct hwf_step *step)
{
    unsigned tests = hwf_test_request_tests(request) & hwf_tests_of(HWF_TESTS_CORES);

    HWF_EACH(core, topology->cores)
        if (tests && core->cpus && wants(request, HWF_PART_CORE, core->id)) {
            hwloc_bitmap_or(step->cpus, step->cpus, core->cpus);
            step->tests |= tests;
        }
}

static void choose_memory(const struct hwf_test_request *request, const struct hwf_topology *topology,
                          struct hwf_step *step)
{
    unsigned tests = hwf_test_request_tests(request) & hwf_tests_of(HWF_TESTS_NUMA_NODES);

    HWF_EACH(node, topology->numa_nodes) {
        hwloc_const_bitmap_t cpus = node->cpus && !hwloc_bitmap_iszero(node->cpus) ? node->cpus : node->nearest_cpus;
        if (!tests || !hwf_numa_node_has_host_memory(node) || !wants(request, HWF_PART_NUMA, node->id))
            continue;
        hwloc_bitmap_set(step->memory_nodes, node->id);
        step->tests |= tests;
        HWF_EACH(core, topology->cores)
            if (core->cpus && (!cpus || hwloc_bitmap_intersects(cpus, core->cpus)))
                hwloc_bitmap_or(step->cpus, step->cpus, core->cpus);
    }
}

/* Cuts SET down to ALLOWED, which may be NULL for all, and says what that leaves out. */
static void restrict_to(hwloc_bitmap_t set, hwloc_const_bitmap_t allowed, const char *what, const char *why,
                        struct hwf_strings *problems)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t lost = hwloc_bitmap_alloc();

    if (!allowed || !lost)
        return;
    hwloc_bitmap_andnot(lost, set, allowed);
    hwloc_bitmap_and(set, set, allowed);

    HWF_AUTO_FREE char *list = hwf_cpus_format(lost);
    HWF_AUTO_FREE char *problem = list ? hwf_text_format("not tested: %s %s, %s", what, list, why) : NULL;
    if (problem && !hwloc_bitmap_iszero(lost))
        hwf_strings_add(problems, problem);
}

int hwf_test_plan_host(const struct hwf_test_request *request, const struct hwf_background_queue *background,
                       struct hwf_plan *plan, struct hwf_strings *problems, struct hwf_error *error)
{
    const struct hwf_topology *topology = &background->results->facts.topology;
    HWF_CLEANUP(hwf_step_clear)
    struct hwf_step step = {.cpus = hwloc_bitmap_alloc(),
                            .memory_nodes = hwloc_bitmap_alloc(),
                            .memory_node = HWF_LOCAL_MEMORY,
                            .buffer_bytes = request->max_memory_bytes,
                            .device = hwf_part_named(HWF_PART_NODE, NULL)};

    if (!step.cpus || !step.memory_nodes)
        return HWF_NO_MEMORY(error);
    HWF_EACH(device, request->devices)
        if (hwf_part_check_on_host(*device, topology, error) < 0)
            return -EINVAL;
    choose_cores(request, topology, &step);
    choose_memory(request, topology, &step);
    if (!step.tests)
        return 0;

    restrict_to(step.cpus, background->limits.cpus, "CPUs",
                "which the affinity, the cpuset or the configuration keeps from hwfacts", problems);
    restrict_to(step.memory_nodes, background->limits.memory_nodes, "the memory of NUMA nodes",
                "which the cpuset keeps from hwfacts", problems);
    if (hwloc_bitmap_iszero(step.memory_nodes))
        step.tests &= ~hwf_tests_of(HWF_TESTS_NUMA_NODES);
    if (!step.tests || hwloc_bitmap_iszero(step.cpus))
        return HWF_FAIL(error, -EBUSY, "%s", problems->count > 0 ? problems->items[0] : "no usable CPU");
    if (HWF_LIST_APPEND(plan->steps, step) < 0)
        return HWF_NO_MEMORY(error);
    step = (struct hwf_step){0};
    return 0;
}

static bool has_step_for(const struct hwf_plan *plan, const char *device)
{
    HWF_EACH(step, plan->steps)
        if (strcmp(step->device.text, device) == 0)
            return true;
    return false;
}

static int add_accelerator(struct hwf_plan *plan, const struct hwf_accelerator *accelerator, unsigned tests)
{
    if (has_step_for(plan, accelerator->device))
        return 0;
    int r = hwf_plan_accelerator(plan, accelerator);
    if (r >= 0)
        plan->steps.items[plan->steps.count - 1].tests = tests;
    return r;
}

/* An NVIDIA GPU always has a library with its driver, so one that cannot be tested keeps the node from passing. */
static int list_untested(const struct hwf_facts *facts, const struct hwf_plan *plan, unsigned tests,
                         struct hwf_strings *problems, struct hwf_test_results *untested)
{
    int r = 0;

    HWF_EACH(gpu, facts->gpus.gpus) {
        struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address);
        bool should_work = hwf_text_equal(gpu->vendor, "nvidia") &&
                           (!gpu->driver || strcmp(gpu->driver, "nvidia") == 0) &&
                           !hwf_text_equal(gpu->partition_mode, "mig");
        if (r < 0 || has_step_for(plan, subject.text))
            continue;

        HWF_AUTO_FREE char *message =
            hwf_text_format("not tested: %s %s", subject.text, hwf_why_gpu_is_unlisted(facts, gpu->pci_address));
        const struct hwf_test_result result = {
            .name = (char *)hwf_test_types[__builtin_ctz(tests)].name, .subject = subject.text, .message = message};
        r = !message      ? -ENOMEM
            : should_work ? hwf_test_results_add(untested, &result)
                          : hwf_strings_add(problems, message);
    }
    return r;
}

int hwf_test_plan_accelerators(const struct hwf_test_request *request, const struct hwf_background_queue *background,
                               struct hwf_plan *plan, struct hwf_strings *problems, struct hwf_test_results *untested,
                               struct hwf_error *error)
{
    const struct hwf_facts *facts = &background->results->facts;
    unsigned tests = hwf_test_request_tests(request) & hwf_tests_of(HWF_TESTS_GPUS);
    HWF_CLEANUP(hwf_accelerators_clear) struct hwf_accelerators all = {0};

    if (!hwf_test_request_wants_accelerators(request, background))
        return 0;
    HWF_EACH(device, request->devices) {
        HWF_CLEANUP(hwf_accelerator_clear) struct hwf_accelerator accelerator = {0};
        if (hwf_part_of(*device).class->on_host)
            continue;
        if (hwf_accelerator_find(facts, *device, &accelerator, error) < 0)
            return -EINVAL;
        if (!hwf_accelerator_can_test(&accelerator))
            return HWF_FAIL(error, -EINVAL, "there is no test for %.80s", *device);
        if (add_accelerator(plan, &accelerator, tests) < 0)
            return HWF_NO_MEMORY(error);
    }
    if (request->devices.count > 0)
        return 0;

    int r = hwf_accelerators_list(facts, &all);
    HWF_EACH(accelerator, all.devices)
        if (r >= 0 && !accelerator->on_host && !accelerator->by_name_only && hwf_accelerator_can_test(accelerator))
            r = add_accelerator(plan, accelerator, tests);
    return r < 0 || list_untested(facts, plan, tests, problems, untested) < 0 ? HWF_NO_MEMORY(error) : 0;
}

/* The heaviest arithmetic, which heat and power limits slow first, and the bandwidth of memory. */
static bool is_figure(const struct hwf_step *step, const char *benchmark, HWF_UNUSED const void *userdata)
{
    return strcmp(benchmark, step->executor == HWF_ON_CPUS ? "fp64_simd" : "fp32_simd") == 0 ||
           strcmp(benchmark, "memory_triad") == 0;
}

static int add_figures(const struct hwf_step *from, struct hwf_plan *plan)
{
    HWF_CLEANUP(hwf_step_clear) struct hwf_step step = {0};

    int r = hwf_step_copy(&step, from);
    step.tests = 0;
    if (r < 0 || !hwf_step_narrow(&step, is_figure, NULL))
        return r;
    r = HWF_LIST_APPEND(plan->steps, step);
    if (r >= 0)
        step = (struct hwf_step){0};
    return r;
}

int hwf_test_plan_figures(const struct hwf_step *step, const struct hwf_background_queue *background,
                          struct hwf_plan *plan)
{
    int r = 0;

    if (step->executor != HWF_ON_CPUS)
        return add_figures(step, plan);
    HWF_EACH(planned, background->plan.steps)
        if (r >= 0 && planned->executor == HWF_ON_CPUS && planned->scope == HWF_SCOPE_NODE &&
            hwloc_bitmap_isincluded(planned->cpus, step->cpus))
            r = add_figures(planned, plan);
    return r;
}

/* Nine digits, which people can type. The uptime in microseconds tells nodes apart that start together. */
int64_t hwf_test_fresh_seed(struct hwf_now now)
{
    uint64_t mixed = ((uint64_t)now.time.usec * UINT64_C(0x9e3779b97f4a7c15)) ^ (uint64_t)now.usec;

    return (int64_t)((mixed * UINT64_C(0xbf58476d1ce4e5b9)) >> 32) % 900000000 + 100000000;
}
