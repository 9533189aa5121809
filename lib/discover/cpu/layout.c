/* Packages, dies, clusters, cores and caches from sysfs. The running machine and recordings take the same path. */
#include "discover/cpu/layout.h"

#define AUTO_GROUPS HWF_CLEANUP(clear_groups)
#define MAX_CACHES_PER_CPU 10
#define MAX_CACHE_LEVEL 5
/* No phone or board is known to have a larger cluster. */
#define MAX_CPUS_PER_CLUSTER 8

int hwf_groups_add(struct hwf_cpu_groups *groups, int64_t id, hwloc_const_bitmap_t cpus, const char *source)
{
    struct hwf_cpu_group *group = HWF_LIST_ADD(*groups);

    if (!group)
        return -ENOMEM;
    *group = (struct hwf_cpu_group){.id = id, .cpus = hwloc_bitmap_dup(cpus), .source = strdup(source)};
    return group->cpus ? 0 : -ENOMEM;
}

int hwf_caches_add(struct hwf_topology *topology, struct hwf_cache numbers, const char *type, hwloc_const_bitmap_t cpus,
                   const char *source)
{
    struct hwf_cache *cache = HWF_LIST_ADD(topology->caches);

    if (!cache)
        return -ENOMEM;
    *cache = numbers;
    cache->type = hwf_text_fact(type);
    cache->cpus = hwloc_bitmap_dup(cpus);
    cache->source = strdup(source);
    return cache->cpus ? 0 : -ENOMEM;
}

int hwf_cores_add(struct hwf_topology *topology, hwloc_const_bitmap_t cpus)
{
    struct hwf_core *core = HWF_LIST_ADD(topology->cores);

    if (!core)
        return -ENOMEM;
    core->cpus = hwloc_bitmap_dup(cpus);
    return core->cpus ? 0 : -ENOMEM;
}

static void clear_groups(struct hwf_cpu_groups *groups)
{
    HWF_EACH(group, *groups)
        hwf_cpu_group_clear(group);
    free(groups->items);
    *groups = (struct hwf_cpu_groups){0};
}

/*
 * Divides the online CPUs as the file LIST_NAME or MASK_NAME in each CPU's FOLDER says, and numbers the groups from 0.
 * A CPU whose file is missing or makes no sense is left out, unless another CPU's file names it.
 */
static int read_groups(const struct hwf_scan *scan, const char *folder, const char *list_name, const char *mask_name,
                       struct hwf_cpu_groups *ret)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t placed = hwloc_bitmap_alloc();
    char path[96];

    if (!placed)
        return -ENOMEM;
    HWF_EACH_CPU(cpu, scan->online) {
        if (hwloc_bitmap_isset(placed, cpu))
            continue;
        snprintf(path, sizeof path, SYS_CPU "/cpu%d/%s", cpu, folder);
        HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwf_read_cpu_set(scan->root, path, list_name, mask_name);
        if (!cpus || !hwloc_bitmap_isset(cpus, cpu) || hwloc_bitmap_intersects(cpus, placed))
            continue;
        if (hwloc_bitmap_and(cpus, cpus, scan->online) < 0 || hwloc_bitmap_or(placed, placed, cpus) < 0 ||
            hwf_groups_add(ret, (int64_t)ret->count, cpus, "kernel") < 0)
            return -ENOMEM;
    }
    return 0;
}

/* A new set of the online CPUs that are in none of GROUPS. */
static hwloc_bitmap_t left_out(const struct hwf_scan *scan, const struct hwf_cpu_groups *groups)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_dup(scan->online);

    HWF_EACH(group, *groups)
        if (cpus)
            hwloc_bitmap_andnot(cpus, cpus, group->cpus);
    return cpus;
}

/* Linux 5.3 gave these files new names, and calls the old ones deprecated. */
static int read_siblings(const struct hwf_scan *scan, const char *old_name, const char *new_name,
                         struct hwf_cpu_groups *ret)
{
    const char *const masks[] = {old_name, new_name};
    char list[32];

    for (size_t i = 0; i < HWF_COUNT(masks) && ret->count == 0; i++) {
        snprintf(list, sizeof list, "%s_list", masks[i]);
        if (read_groups(scan, "topology", list, masks[i], ret) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Divides CPUS into cores by their ids in cpuinfo, and empties the set. A CPU without an id is a core of its own. */
static int add_cores_by_id(struct hwf_scan *scan, hwloc_bitmap_t cpus)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t siblings = hwloc_bitmap_alloc();

    if (!cpus || !siblings)
        return -ENOMEM;
    HWF_EACH_CPU(cpu, cpus) {
        const struct hwf_thread *a = &scan->threads[cpu];
        hwloc_const_bitmap_t candidates = a->core_id.known ? cpus : NULL;

        hwloc_bitmap_only(siblings, cpu);
        HWF_EACH_CPU(other, candidates) {
            const struct hwf_thread *b = &scan->threads[other];
            if (b->core_id.known && a->core_id.value == b->core_id.value && a->package_id.value == b->package_id.value)
                hwloc_bitmap_set(siblings, other);
        }
        hwloc_bitmap_andnot(cpus, cpus, siblings);
        if (hwf_cores_add(&scan->facts->topology, siblings) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int read_cores(struct hwf_scan *scan)
{
    /* On these families, some kernels list a compute unit's two cores as threads. hwloc and Slurm count cores. */
    bool has_compute_units =
        hwf_text_equal(scan->x86.vendor, "AuthenticAMD") && (scan->x86.family == 0x15 || scan->x86.family == 0x16);
    AUTO_GROUPS struct hwf_cpu_groups cores = {0};

    if (read_siblings(scan, "thread_siblings", "core_cpus", &cores) < 0)
        return -ENOMEM;
    HWF_AUTO_BITMAP hwloc_bitmap_t without_folder = left_out(scan, &cores);
    HWF_EACH(core, cores)
        if ((has_compute_units ? add_cores_by_id(scan, core->cpus)
                               : hwf_cores_add(&scan->facts->topology, core->cpus)) < 0)
            return -ENOMEM;
    return add_cores_by_id(scan, without_folder);
}

/* The id that the first of CPUS to have one gives; else -1, as the kernel writes it. */
static int64_t read_package_id(const struct hwf_scan *scan, hwloc_const_bitmap_t cpus)
{
    HWF_EACH_CPU(cpu, cpus) {
        struct hwf_integer id = hwf_root_integer(scan->root, SYS_CPU "/cpu%d/topology/physical_package_id", cpu);
        if (!id.known || id.value < 0 || id.value > INT32_MAX)
            id = scan->threads[cpu].package_id;
        if (id.known && id.value <= INT32_MAX)
            return id.value;
    }
    return -1;
}

/* Some kernels list only the siblings within a NUMA node, so one id may come several times. */
static int join_package(struct hwf_cpu_groups *packages, int64_t id, hwloc_const_bitmap_t cpus)
{
    HWF_EACH(package, *packages)
        if (id >= 0 && package->id == id)
            return hwloc_bitmap_or(package->cpus, package->cpus, cpus) < 0 ? -ENOMEM : 0;
    return hwf_groups_add(packages, id, cpus, "kernel");
}

static int read_packages(struct hwf_scan *scan)
{
    struct hwf_cpu_groups *packages = &scan->facts->topology.packages;
    AUTO_GROUPS struct hwf_cpu_groups siblings = {0};

    if (read_siblings(scan, "core_siblings", "package_cpus", &siblings) < 0)
        return -ENOMEM;
    HWF_EACH(group, siblings)
        if (join_package(packages, read_package_id(scan, group->cpus), group->cpus) < 0)
            return -ENOMEM;

    HWF_AUTO_BITMAP hwloc_bitmap_t rest = left_out(scan, packages);
    HWF_AUTO_BITMAP hwloc_bitmap_t single = hwloc_bitmap_alloc();
    if (!rest || !single)
        return -ENOMEM;
    HWF_EACH_CPU(cpu, rest) {
        hwloc_bitmap_only(single, cpu);
        int64_t id = read_package_id(scan, single);
        if (id >= 0 && join_package(packages, id, single) < 0)
            return -ENOMEM;
    }
    return 0;
}

static const char *const cache_types[] = {"data", "instruction", "unified", NULL};

static size_t read_cache_type(const struct hwf_root *root, const char *folder)
{
    HWF_AUTO_FREE char *text = hwf_root_text(root, "%s/type", folder);
    size_t type = 0;

    while (cache_types[type] && (!text || strcasecmp(text, cache_types[type]) != 0))
        type++;
    return type;
}

/* SEEN has, for each CPU, a bit for each level and type of cache that it is known to have. */
static int add_cache(struct hwf_scan *scan, const char *folder, hwloc_const_bitmap_t cpus, uint32_t *seen)
{
    struct hwf_integer level = hwf_root_integer(scan->root, "%s/level", folder);
    if (level.value < 1 || level.value > MAX_CACHE_LEVEL)
        return 0;

    size_t type = read_cache_type(scan->root, folder);
    uint32_t bit = 1U << (level.value * HWF_COUNT(cache_types) + type);
    HWF_EACH_CPU(cpu, cpus)
        if (seen[cpu] & bit)
            return 0;
    HWF_EACH_CPU(cpu, cpus)
        seen[cpu] |= bit;

    HWF_AUTO_FREE char *size = hwf_root_text(scan->root, "%s/size", folder);
    struct hwf_cache numbers = {
        .level = level.value,
        .size_bytes = hwf_kernel_size(size, HWF_KIB),
        .line_bytes = hwf_integer_scale(hwf_root_integer(scan->root, "%s/coherency_line_size", folder), 1),
    };
    return hwf_caches_add(&scan->facts->topology, numbers, cache_types[type], cpus, "kernel");
}

static int read_caches(struct hwf_scan *scan)
{
    HWF_AUTO_FREE uint32_t *seen = calloc(scan->thread_limit, sizeof *seen);
    bool found = true;
    char index_name[32], folder[96];

    if (!seen)
        return -ENOMEM;
    /* Some POWER kernels leave out an index, so one empty round does not end the search. */
    for (int index = 0; index < MAX_CACHES_PER_CPU && (found || index < 4); index++) {
        AUTO_GROUPS struct hwf_cpu_groups sharers = {0};

        snprintf(index_name, sizeof index_name, "cache/index%d", index);
        if (read_groups(scan, index_name, "shared_cpu_list", "shared_cpu_map", &sharers) < 0)
            return -ENOMEM;
        found = sharers.count > 0;
        HWF_EACH(group, sharers) {
            size_t before = scan->facts->topology.caches.count;
            HWF_EACH_CPU(cpu, group->cpus) {
                snprintf(folder, sizeof folder, SYS_CPU "/cpu%d/%s", cpu, index_name);
                if (scan->facts->topology.caches.count == before && add_cache(scan, folder, group->cpus, seen) < 0)
                    return -ENOMEM;
            }
        }
    }
    return 0;
}

static int compare_first_cpus(const void *a, const void *b)
{
    return hwloc_bitmap_compare_first(((const struct hwf_cpu_group *)a)->cpus, ((const struct hwf_cpu_group *)b)->cpus);
}

/* The kernel's ids of dies and clusters repeat in each package, or are offsets into a firmware table. */
static void renumber(struct hwf_cpu_groups *groups)
{
    HWF_LIST_SORT(*groups, compare_first_cpus);
    HWF_EACH(group, *groups)
        group->id = group - groups->items;
}

/* On a machine without dies or clusters, the kernel fills their files with the packages or the cores. */
static void drop_unless_own_level(const struct hwf_topology *topology, struct hwf_cpu_groups *groups)
{
    int threads = 0;
    bool own_level = false;

    HWF_EACH(group, *groups) {
        bool is_package = false;
        threads += hwloc_bitmap_weight(group->cpus);
        HWF_EACH(package, topology->packages)
            is_package |= hwloc_bitmap_isincluded(package->cpus, group->cpus);
        own_level |= !is_package;
    }
    /* A few damaged files must not make the rest look like a level. */
    size_t cores = topology->cores.count * (size_t)threads / (size_t)topology->counts.threads.value;
    if (!own_level || groups->count >= cores)
        clear_groups(groups);
    renumber(groups);
}

int hwf_scan_layout(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;
    unsigned before = hwf_root_failures().count;

    if (!scan->online)
        return 0;
    if (scan->root && (read_cores(scan) < 0 || read_packages(scan) < 0))
        return -ENOMEM;
    scan->layout_unreadable = hwf_failed_since(before);
    if (scan->root &&
        (read_caches(scan) < 0 || read_groups(scan, "topology", "die_cpus_list", "die_cpus", &topology->dies) < 0 ||
         read_groups(scan, "topology", "cluster_cpus_list", "cluster_cpus", &topology->clusters) < 0))
        return -ENOMEM;

    drop_unless_own_level(topology, &topology->dies);
    drop_unless_own_level(topology, &topology->clusters);
    HWF_SORT_BY_ID(topology->packages);
    return 0;
}

/* It has no link for a second socket. Its firmware has no table of processors, so each NUMA node passes for one. */
static bool is_a64fx(const struct hwf_scan *scan)
{
    const struct hwf_arm_id *id = &scan->threads[hwloc_bitmap_first(scan->online)].arm;

    return id->implementer == 0x46 && id->part == 0x001;
}

/* Until Linux 6.0, an ARM kernel without such a table gave each cluster as a package. */
static bool packages_are_clusters(const struct hwf_scan *scan)
{
    const struct hwf_topology *topology = &scan->facts->topology;
    bool all_small = true;

    if (!scan->is_arm || topology->hypervisor || topology->clusters.known)
        return false;
    HWF_EACH(package, topology->packages)
        all_small &= hwloc_bitmap_weight(package->cpus) <= MAX_CPUS_PER_CLUSTER;
    /* Memory may be interleaved over two sockets, but no ARM server does that over more. */
    return (all_small && topology->numa_nodes.count <= 1) ||
           topology->packages.count > 2 * HWF_MAX(topology->numa_nodes.count, 1U);
}

static bool is_one_chip(const struct hwf_scan *scan)
{
    const struct hwf_topology *topology = &scan->facts->topology;

    if (is_a64fx(scan))
        return !topology->hypervisor && topology->packages.count > 1;
    return topology->numa_nodes.count <= 1 && packages_are_clusters(scan);
}

static bool cover_all(const struct hwf_scan *scan, const struct hwf_cpu_groups *groups)
{
    int threads = 0;

    HWF_EACH(group, *groups)
        threads += hwloc_bitmap_weight(group->cpus);
    return threads == hwloc_bitmap_weight(scan->online);
}

hwloc_bitmap_t hwf_soc_cluster_cpus(const struct hwf_scan *scan, const struct hwf_soc_cluster *cluster)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    HWF_EACH_CPU(cpu, scan->online)
        if (cpus && hwf_soc_cluster_of(scan->soc, cpu) == cluster)
            hwloc_bitmap_set(cpus, cpu);
    return cpus;
}

static int clusters_from_table(const struct hwf_scan *scan, struct hwf_cpu_groups *clusters)
{
    for (const struct hwf_soc_cluster *row = scan->soc->clusters; row->cores > 0; row++) {
        HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwf_soc_cluster_cpus(scan, row);
        if (!cpus || (!hwloc_bitmap_iszero(cpus) && hwf_groups_add(clusters, 0, cpus, "soc_table") < 0))
            return -ENOMEM;
    }
    return 0;
}

/* The CPUs of a cluster share a clock. */
static int clusters_from_clocks(const struct hwf_scan *scan, struct hwf_cpu_groups *clusters)
{
    if (read_groups(scan, "cpufreq", "related_cpus", "related_cpus", clusters) < 0)
        return -ENOMEM;
    HWF_EACH(cluster, *clusters)
        hwf_text_set(&cluster->source, "cpufreq");
    return 0;
}

static int make_one_package(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;
    AUTO_GROUPS struct hwf_cpu_groups other = {0};
    bool complete = cover_all(scan, &topology->packages);
    bool already_one = complete && topology->packages.count == 1;

    if (already_one && topology->packages.items[0].id == 0 && !scan->soc)
        return 0;
    if (!complete || already_one) {
        int r = scan->soc ? clusters_from_table(scan, &other) : clusters_from_clocks(scan, &other);
        if (r < 0)
            return r;
    }

    struct hwf_cpu_groups *best = cover_all(scan, &other) ? &other : &topology->packages;
    clear_groups(&topology->clusters);
    topology->clusters = *best;
    *best = (struct hwf_cpu_groups){0};
    clear_groups(&topology->packages);
    renumber(&topology->clusters);
    return hwf_groups_add(&topology->packages, 0, scan->online, "inferred");
}

int hwf_scan_clusters(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;

    if (scan->online && is_one_chip(scan) && make_one_package(scan) < 0)
        return -ENOMEM;

    if (scan->layout_unreadable && !cover_all(scan, &topology->packages))
        clear_groups(&topology->packages);

    /* A partition of POWER or of a mainframe has groups of CPUs without ids, which need not be chips either. */
    if (topology->packages.count > 0 &&
        (topology->packages.items[0].id < 0 || (topology->numa_nodes.count > 1 && packages_are_clusters(scan)))) {
        if (!topology->clusters.known) {
            topology->clusters = topology->packages;
            topology->packages = (struct hwf_cpu_groups){0};
            drop_unless_own_level(topology, &topology->clusters);
        }
        clear_groups(&topology->packages);
    }
    if (topology->packages.known)
        topology->counts.packages = hwf_integer((int64_t)topology->packages.count);
    return 0;
}
