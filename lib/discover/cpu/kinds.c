/* Sorts the CPUs into kinds, from the fastest to the slowest. */
#include "discover/scan.h"

/*
 * Favoured cores and the spread of a server's cores stay above this share of the next faster core. Dense and low-power
 * cores of the same design, and a socket that firmware holds back, fall below it.
 */
#define MIN_SHARE_WITHIN_A_KIND 0.8
#define MAX_THREADS_OF_AN_SOC 32

struct kind {
    struct hwf_thread traits; /* with the highest frequency and capacity of its CPUs */
    int64_t lowest_speed;
    double rating;
    hwloc_bitmap_t cpus;
};

struct sorting {
    HWF_LIST(struct kind) kinds;
    bool by_frequency; /* else by capacity */
    bool is_soc;       /* where each cluster has its own table of frequencies, so any difference is by design */
};

struct candidate {
    int cpu;
    int completeness;
    int64_t speed;
    hwloc_const_bitmap_t cluster; /* on an SoC, for a CPU whose speed is unknown */
};

static void sorting_clear(struct sorting *sorting)
{
    HWF_EACH(kind, sorting->kinds)
        hwloc_bitmap_free(kind->cpus);
    free(sorting->kinds.items);
}

static bool is_identified(const struct hwf_thread *thread)
{
    return thread->design || thread->arm.implementer != 0;
}

/*
 * An unknown property matches anything, so that a damaged file creates no new kind. But on an SoC, a CPU of unknown
 * speed matches only within its cluster.
 */
static bool fits(const struct sorting *sorting, const struct kind *kind, const struct hwf_thread *thread,
                 const struct candidate *candidate)
{
    const struct hwf_thread *traits = &kind->traits;
    bool same_part = thread->arm.implementer == traits->arm.implementer && thread->arm.part == traits->arm.part;

    if (thread->core_type != traits->core_type)
        return false;
    if (is_identified(thread) && !(thread->design ? hwf_same_design(thread->design, traits->design) : same_part))
        return false;
    if (kind->lowest_speed == 0)
        return true;
    if (candidate->speed == 0)
        return !candidate->cluster || hwloc_bitmap_intersects(candidate->cluster, kind->cpus);

    double min_share = sorting->is_soc && sorting->by_frequency ? 1 : MIN_SHARE_WITHIN_A_KIND;
    int64_t highest_speed = sorting->by_frequency ? traits->max_frequency_hz : traits->capacity;
    return candidate->speed >= min_share * kind->lowest_speed && min_share * candidate->speed <= highest_speed;
}

/* The one kind that the CPU fits. Of several, the one that lacks the same properties as the CPU. */
static struct kind *find_kind(struct sorting *sorting, const struct hwf_thread *thread,
                              const struct candidate *candidate)
{
    struct kind *found = NULL;
    size_t fitting = 0;

    HWF_EACH(kind, sorting->kinds) {
        if (!fits(sorting, kind, thread, candidate))
            continue;
        if (is_identified(&kind->traits) == is_identified(thread) &&
            (kind->lowest_speed == 0) == (candidate->speed == 0))
            return kind;
        found = kind;
        fitting++;
    }
    return fitting == 1 ? found : NULL;
}

static int add_cpu(struct sorting *sorting, const struct hwf_thread *thread, const struct candidate *candidate)
{
    struct kind *kind = find_kind(sorting, thread, candidate);

    if (!kind) {
        kind = HWF_LIST_ADD(sorting->kinds);
        if (!kind)
            return -ENOMEM;
        *kind = (struct kind){.traits = *thread, .lowest_speed = candidate->speed, .cpus = hwloc_bitmap_alloc()};
    }
    if (candidate->speed > 0)
        kind->lowest_speed = HWF_MIN(kind->lowest_speed, candidate->speed);
    kind->traits.capacity = HWF_MAX(kind->traits.capacity, thread->capacity);
    kind->traits.max_frequency_hz = HWF_MAX(kind->traits.max_frequency_hz, thread->max_frequency_hz);
    kind->traits.design_from_table |= thread->design_from_table;
    return kind->cpus && hwloc_bitmap_set(kind->cpus, candidate->cpu) >= 0 ? 0 : -ENOMEM;
}

/* CPUs with the most known properties come first, since the first CPU defines a kind; then the faster. */
static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *left = a, *right = b;

    if (left->completeness != right->completeness)
        return right->completeness - left->completeness;
    if (left->speed != right->speed)
        return left->speed > right->speed ? -1 : 1;
    return left->cpu - right->cpu;
}

static hwloc_const_bitmap_t cluster_of(const struct hwf_topology *topology, int cpu)
{
    HWF_EACH(cluster, topology->clusters)
        if (hwloc_bitmap_isset(cluster->cpus, cpu))
            return cluster->cpus;
    return NULL;
}

static int sort_cpus(const struct hwf_scan *scan, struct sorting *sorting)
{
    HWF_AUTO_FREE struct candidate *candidates = calloc(scan->thread_limit, sizeof *candidates);
    size_t count = 0;

    if (!candidates)
        return -ENOMEM;
    HWF_EACH_CPU(cpu, scan->online) {
        const struct hwf_thread *thread = &scan->threads[cpu];
        int64_t speed = sorting->by_frequency ? thread->max_frequency_hz : thread->capacity;
        candidates[count++] = (struct candidate){
            .cpu = cpu,
            .completeness = 2 * is_identified(thread) + (speed > 0),
            .speed = speed,
            .cluster = sorting->is_soc && speed == 0 ? cluster_of(&scan->facts->topology, cpu) : NULL,
        };
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    for (size_t i = 0; i < count; i++)
        if (add_cpu(sorting, &scan->threads[candidates[i].cpu], &candidates[i]) < 0)
            return -ENOMEM;
    return 0;
}

static int compare_kinds(const void *a, const void *b)
{
    const struct kind *left = a, *right = b;

    if (left->traits.core_type != right->traits.core_type)
        return (int)left->traits.core_type - (int)right->traits.core_type;
    if (left->rating != right->rating)
        return left->rating > right->rating ? -1 : 1;
    return hwloc_bitmap_compare_first(left->cpus, right->cpus);
}

/* By design and frequency. Where one is lacking, by the scheduler's capacity, which vendors tune for battery life. */
static void rank(struct sorting *sorting)
{
    bool all_designs = true, all_frequencies = true, all_capacities = true, capacities_differ = false;

    HWF_EACH(kind, sorting->kinds) {
        all_designs &= kind->traits.design != NULL;
        all_frequencies &= kind->traits.max_frequency_hz > 0;
        all_capacities &= kind->traits.capacity > 0;
        capacities_differ |= kind->traits.capacity != sorting->kinds.items[0].traits.capacity;
    }
    HWF_EACH(kind, sorting->kinds) {
        const struct hwf_thread *traits = &kind->traits;
        double strength = all_designs && traits->design ? HWF_MAX(traits->design->strength, 1) : 1;

        if (!(all_designs && all_frequencies) && all_capacities && capacities_differ)
            kind->rating = (double)traits->capacity;
        else if (all_designs && !all_frequencies)
            kind->rating = strength + (double)traits->max_frequency_hz / 1e12;
        else
            kind->rating = strength * (double)traits->max_frequency_hz;
    }
    HWF_LIST_SORT(sorting->kinds, compare_kinds);
}

static int publish(struct hwf_scan *scan, struct kind *kind)
{
    static const char *const core_types[] = {NULL, "performance", "efficiency"};
    struct hwf_core_kind *entry = HWF_LIST_ADD(scan->facts->topology.core_kinds);

    if (!entry)
        return -ENOMEM;
    if (kind->traits.design) {
        hwf_text_set(&entry->microarchitecture, kind->traits.design->name);
        hwf_text_set(&entry->source, kind->traits.design_from_table ? "soc_table"
                                     : scan->root                   ? "kernel"
                                                                    : "hwloc_xml");
    }
    hwf_text_set(&entry->core_type, core_types[kind->traits.core_type]);
    entry->max_frequency_hz = hwf_integer_scale(hwf_integer(kind->traits.max_frequency_hz), 1);
    entry->cpus = HWF_TAKE(kind->cpus);
    return 0;
}

/* An ARM CPU has no name of its own for the kernel to show. */
static int name_by_designs(struct hwf_topology *topology)
{
    HWF_AUTO_STRINGS struct hwf_strings named = {0};
    HWF_AUTO_BUFFER struct hwf_buffer model = {0};

    HWF_EACH(kind, topology->core_kinds) {
        if (!kind->microarchitecture || hwf_strings_contain(&named, kind->microarchitecture))
            continue;
        if (hwf_strings_add(&named, kind->microarchitecture) < 0)
            return -ENOMEM;
        hwf_buffer_join(&model, " + ", kind->microarchitecture);
    }
    hwf_text_set(&topology->cpu.model, model.data);
    return 0;
}

int hwf_scan_kinds(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;
    HWF_CLEANUP(sorting_clear) struct sorting sorting = {0};

    if (!scan->online)
        return 0;
    HWF_EACH_CPU(cpu, scan->online)
        sorting.by_frequency |= scan->threads[cpu].max_frequency_hz > 0;

    int offline = topology->offline_cpus ? hwloc_bitmap_weight(topology->offline_cpus) : 0;
    sorting.is_soc = scan->is_arm && topology->counts.threads.value + offline <= MAX_THREADS_OF_AN_SOC;
    if (sort_cpus(scan, &sorting) < 0)
        return -ENOMEM;
    rank(&sorting);
    HWF_EACH(kind, sorting.kinds)
        if (publish(scan, kind) < 0)
            return -ENOMEM;
    return scan->is_arm ? name_by_designs(topology) : 0;
}
