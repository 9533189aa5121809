#include "calibrate/plan.h"

#include "base/text.h"
#include "calibrate/cpu/method.h"
#include "probe/backends.h"

/* Most of it is the start of the vendor's library. */
#define ACCELERATOR_ESTIMATE_USEC (5 * HWF_SECOND)

#define MAX_CORE_PAIRS 16
/* Beyond so many with cores or memory, the matrices have their diagonal and their first row alone. */
#define MAX_NODES_IN_FULL 16

struct planner {
    struct hwf_plan *plan;
    const struct hwf_topology *topology;
    const struct hwf_limits *limits;
    unsigned features;
    int error;

    /* The buffer that the steps so far leave behind. */
    int memory_node;
    int64_t buffer_bytes;
};

/* The cores of a kind, of a NUMA node, or the one with an id. What is unknown does not narrow the choice. */
struct choice {
    struct hwf_integer kind;
    struct hwf_integer numa_node;
    struct hwf_integer id;
};

static bool fits(struct hwf_integer wanted, struct hwf_integer actual)
{
    return !wanted.known || wanted.value == actual.value;
}

/* The core's first CPU that is usable, or -1. */
static int worker_cpu(const struct planner *planner, const struct hwf_core *core)
{
    for (int cpu = core->cpus ? hwloc_bitmap_first(core->cpus) : -1; cpu >= 0; cpu = hwloc_bitmap_next(core->cpus, cpu))
        if (!planner->limits->cpus || hwloc_bitmap_isset(planner->limits->cpus, cpu))
            return cpu;
    return -1;
}

/* Such a core is left out on purpose, so the rest count as the whole. */
static bool is_for_housekeeping(const struct planner *planner, const struct hwf_core *core)
{
    hwloc_const_bitmap_t cpus = planner->limits->housekeeping_cores;

    return cpus && core->cpus && hwloc_bitmap_intersects(core->cpus, cpus);
}

static void choose_cpus(struct planner *planner, struct hwf_step *step, struct choice choice)
{
    size_t kinds = HWF_MAX(planner->topology->core_kinds.count, 1);
    unsigned most = step->benchmark->max_workers, count = 0;

    if (!step->cpus && !(step->cpus = hwloc_bitmap_alloc())) {
        planner->error = -ENOMEM;
        return;
    }
    for (size_t kind = 0; kind < kinds; kind++)
        HWF_EACH(core, planner->topology->cores) {
            if (core->kind.value != (int64_t)kind || !fits(choice.kind, core->kind) ||
                !fits(choice.numa_node, core->numa_node) || !fits(choice.id, hwf_integer(core->id)) ||
                is_for_housekeeping(planner, core))
                continue;
            int cpu = worker_cpu(planner, core);
            step->partial |= cpu < 0;
            if (cpu >= 0 && (most == 0 || count++ < most) && hwloc_bitmap_set(step->cpus, cpu) < 0)
                planner->error = -ENOMEM;
        }
}

static void bound_buffer(struct hwf_step *step, struct hwf_integer bytes, const char *bound)
{
    if (bytes.known && bytes.value < step->buffer_bytes) {
        step->buffer_bytes = bytes.value;
        step->buffer_bound = bound;
    }
}

static struct hwf_integer half_of_memory(const struct hwf_topology *topology, int memory_node)
{
    struct hwf_integer bytes = topology->memory_bytes;

    HWF_EACH(node, topology->numa_nodes)
        if (node->id == memory_node)
            bytes = node->memory_bytes;
    bytes.value /= 2;
    return bytes;
}

/* Pages on a named node are faulted in once for all the steps that follow each other on them. */
static int64_t estimate_usec(struct planner *planner, const struct hwf_step *step)
{
    unsigned workers = hwloc_bitmap_weight(step->cpus);
    int64_t usec = hwf_benchmark_estimate_usec(step->benchmark, workers, step->buffer_bytes);

    if (step->buffer_bytes == 0)
        return usec;
    if (step->memory_node != HWF_LOCAL_MEMORY && step->memory_node == planner->memory_node &&
        step->buffer_bytes <= planner->buffer_bytes)
        return usec - hwf_fault_estimate_usec(workers, step->buffer_bytes);
    planner->memory_node = step->memory_node;
    planner->buffer_bytes = step->buffer_bytes;
    return usec;
}

/* Takes STEP, and keeps it if it has CPUs and they have what it measures. */
static void add_step(struct planner *planner, struct hwf_step step, struct choice choice)
{
    struct hwf_working_set set = {0};
    struct hwf_step *added = NULL;

    choose_cpus(planner, &step, choice);
    if (planner->error == 0 && !hwloc_bitmap_iszero(step.cpus))
        set = hwf_benchmark_working_set(step.benchmark, planner->topology, step.cpus);
    if (set.possible && !(added = HWF_LIST_ADD(planner->plan->steps)))
        planner->error = -ENOMEM;
    if (!added) {
        hwf_step_clear(&step);
        return;
    }
    step.buffer_bytes = set.wanted_bytes;
    step.min_bytes = set.min_bytes;
    step.throttled = hwf_limits_throttle(planner->limits, hwloc_bitmap_weight(step.cpus));
    bound_buffer(&step, half_of_memory(planner->topology, step.memory_node), "half of the memory");
    bound_buffer(&step, planner->limits->buffer_bytes, planner->limits->buffer_bound);
    step.estimate_usec = estimate_usec(planner, &step);
    *added = step;
}

static bool has_cores(const struct hwf_topology *topology, const struct hwf_numa_node *node)
{
    HWF_EACH(core, topology->cores)
        if (core->numa_node.value == node->id)
            return true;
    return false;
}

/* NULL where the cores are spread over several. */
static const struct hwf_numa_node *only_node_with_cores(const struct hwf_topology *topology)
{
    const struct hwf_numa_node *only = NULL;

    HWF_EACH(node, topology->numa_nodes) {
        if (!has_cores(topology, node))
            continue;
        if (only)
            return NULL;
        only = node;
    }
    return only;
}

/* Adds a step like MODEL for each benchmark that has its scope. */
static void add_steps(struct planner *planner, struct hwf_step model, struct choice choice)
{
    HWF_EACH_BENCHMARK(benchmark) {
        model.benchmark = benchmark;
        if ((benchmark->scopes & model.scope) && hwf_benchmark_available(benchmark, planner->features))
            add_step(planner, model, choice);
    }
}

static struct hwf_step step_on(enum hwf_scope scope, struct hwf_part_text device)
{
    return (struct hwf_step){.scope = scope, .device = device, .memory_node = HWF_LOCAL_MEMORY};
}

static void plan_node(struct planner *planner)
{
    const struct hwf_numa_node *only = only_node_with_cores(planner->topology);
    struct hwf_step model = step_on(HWF_SCOPE_NODE, hwf_part_named(HWF_PART_NODE, NULL));
    size_t first = planner->plan->steps.count;

    add_steps(planner, model, (struct choice){0});
    for (size_t i = first; only && i < planner->plan->steps.count; i++)
        if (planner->plan->steps.items[i].benchmark->scopes & HWF_SCOPE_NUMA)
            planner->plan->steps.items[i].alias = hwf_part_numbered(HWF_PART_NUMA, only->id);

    model.scope = HWF_SCOPE_KIND;
    for (size_t kind = 0; planner->topology->core_kinds.count > 1 && kind < planner->topology->core_kinds.count;
         kind++) {
        model.kind = hwf_integer(kind);
        add_steps(planner, model, (struct choice){.kind = model.kind});
    }
}

static bool is_first_of_kind(const struct planner *planner, const struct hwf_core *core)
{
    HWF_EACH(other, planner->topology->cores)
        if (other->kind.value == core->kind.value && worker_cpu(planner, other) >= 0)
            return other == core;
    return false;
}

static void plan_lone_cores(struct planner *planner, hwloc_const_bitmap_t ids)
{
    HWF_EACH(core, planner->topology->cores)
        if (ids ? hwloc_bitmap_isset(ids, core->id) : is_first_of_kind(planner, core))
            add_steps(planner, step_on(HWF_SCOPE_LONE_CORE, hwf_part_numbered(HWF_PART_CORE, core->id)),
                      (struct choice){.id = hwf_integer(core->id)});
}

/* A GPU's memory is its jobs', even where the kernel shows it as a node. */
static bool has_memory(const struct planner *planner, const struct hwf_numa_node *node)
{
    hwloc_const_bitmap_t allowed = planner->limits->memory_nodes;

    return (!node->memory_bytes.known || node->memory_bytes.value > 0) && !hwf_text_equal(node->memory_kind, "gpu") &&
           (!allowed || hwloc_bitmap_isset(allowed, node->id));
}

/* Firmware sets many nodes aside that stay empty: for GPUs' partitions, or for memory that may be plugged in. */
static size_t count_nodes_in_use(const struct planner *planner)
{
    size_t count = 0;

    HWF_EACH(node, planner->topology->numa_nodes)
        count += has_memory(planner, node) || has_cores(planner->topology, node);
    return count;
}

/* That of the first usable core. */
static int64_t first_node(const struct planner *planner)
{
    HWF_EACH(core, planner->topology->cores)
        if (worker_cpu(planner, core) >= 0)
            return core->numa_node.value;
    return 0;
}

/* All steps on one node's memory stand side by side, so that its pages are faulted in once. */
static void plan_memory_of(struct planner *planner, const struct hwf_numa_node *memory)
{
    const struct hwf_topology *topology = planner->topology;
    struct hwf_step model = step_on(HWF_SCOPE_NUMA, hwf_part_numbered(HWF_PART_NUMA, memory->id));
    bool in_full = count_nodes_in_use(planner) <= MAX_NODES_IN_FULL;
    int64_t first = first_node(planner);

    model.memory_node = memory->id;
    if (!only_node_with_cores(topology))
        add_steps(planner, model, (struct choice){.numa_node = hwf_integer(memory->id)});

    model.scope = HWF_SCOPE_NUMA_PAIR;
    model.peer = model.device;
    HWF_EACH(node, topology->numa_nodes) {
        model.device = hwf_part_numbered(HWF_PART_NUMA, node->id);
        if (in_full || node == memory || node->id == first)
            add_steps(planner, model, (struct choice){.numa_node = hwf_integer(node->id)});
    }
}

/* Whether CORE stands in another place than the one before it: by package, node, kind or a cache that cores share. */
static bool starts_group(const struct hwf_topology *topology, const struct hwf_core *core,
                         const struct hwf_core *before)
{
    if (core->package.value != before->package.value || core->numa_node.value != before->numa_node.value ||
        core->kind.value != before->kind.value)
        return true;
    HWF_EACH(cache, topology->caches)
        if (cache->level >= 2 && cache->cpus && hwloc_bitmap_isincluded(core->cpus, cache->cpus) &&
            !hwloc_bitmap_isequal(core->cpus, cache->cpus) && !hwloc_bitmap_isincluded(before->cpus, cache->cpus))
            return true;
    return false;
}

static void plan_core_pair(struct planner *planner, const struct hwf_core *from, const struct hwf_core *to)
{
    struct hwf_step model = step_on(HWF_SCOPE_CORE_PAIR, hwf_part_numbered(HWF_PART_CORE, from->id));

    model.peer = hwf_part_numbered(HWF_PART_CORE, to->id);
    HWF_EACH_BENCHMARK(benchmark) {
        if (!(benchmark->scopes & HWF_SCOPE_CORE_PAIR) || !hwf_benchmark_available(benchmark, planner->features))
            continue;
        struct hwf_step step = model;
        step.benchmark = benchmark;
        choose_cpus(planner, &step, (struct choice){.id = hwf_integer(from->id)});
        add_step(planner, step, (struct choice){.id = hwf_integer(to->id)});
    }
}

/* From the first core to its neighbour, and to the first core of other groups, spread evenly over the machine. */
static void plan_core_pairs(struct planner *planner)
{
    const struct hwf_topology *topology = planner->topology;
    HWF_AUTO_FREE const struct hwf_core **peers = calloc(topology->cores.count + 1, sizeof *peers);
    const struct hwf_core *first = NULL, *before = NULL;
    size_t count = 0;

    if (!peers) {
        planner->error = -ENOMEM;
        return;
    }
    HWF_EACH(core, topology->cores) {
        if (worker_cpu(planner, core) < 0)
            continue;
        if (!first)
            first = core;
        else if (count == 0 || starts_group(topology, core, before))
            peers[count++] = core;
        before = core;
    }
    size_t pairs = HWF_MIN(count, MAX_CORE_PAIRS);
    for (size_t i = 0; i < pairs; i++)
        plan_core_pair(planner, first, peers[i * count / pairs]);
}

int hwf_plan_cpus(struct hwf_plan *plan, const struct hwf_plan_input *input)
{
    struct planner planner = {plan, input->topology, input->limits, input->features};

    plan_node(&planner);
    plan_lone_cores(&planner, input->lone_cores);
    HWF_EACH(node, input->topology->numa_nodes)
        if (has_memory(&planner, node))
            plan_memory_of(&planner, node);
    plan_core_pairs(&planner);
    return planner.error;
}

int hwf_plan_accelerator(struct hwf_plan *plan, const struct hwf_accelerator *accelerator)
{
    struct hwf_step *step = HWF_LIST_ADD(plan->steps);

    if (!step)
        return -ENOMEM;
    *step = (struct hwf_step){
        .executor = HWF_ON_ACCELERATOR, .scope = HWF_SCOPE_DEVICE, .estimate_usec = ACCELERATOR_ESTIMATE_USEC};
    snprintf(step->device.text, sizeof step->device.text, "%s", accelerator->device);
    return hwf_record_fill(&hwf_accelerator_record, &step->accelerator, accelerator);
}

int hwf_plan_accelerators(struct hwf_plan *plan, const struct hwf_facts *facts)
{
    HWF_CLEANUP(hwf_accelerators_clear) struct hwf_accelerators accelerators = {0};
    int r = hwf_accelerators_list(facts, &accelerators);

    /* A device on the host is the CPUs again. */
    HWF_EACH(accelerator, accelerators.devices)
        if (r >= 0 && !accelerator->on_host && !accelerator->by_name_only)
            r = hwf_plan_accelerator(plan, accelerator);
    return r;
}

void hwf_plan_clear(struct hwf_plan *plan)
{
    HWF_EACH(step, plan->steps)
        hwf_step_clear(step);
    free(plan->steps.items);
    *plan = (struct hwf_plan){0};
}
