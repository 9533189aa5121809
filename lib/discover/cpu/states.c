/* Which CPUs are online, offline and isolated. */
#include "discover/scan.h"

static void add_by_folders(const struct hwf_root *root, hwloc_bitmap_t cpus)
{
    unsigned before = hwf_root_failures().count;
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, SYS_CPU);

    HWF_EACH(name, names) {
        int cpu = hwf_numbered(*name, "cpu");
        if (cpu < 0)
            continue;
        /* A CPU that cannot go offline has no such file. */
        struct hwf_integer online = hwf_root_integer(root, SYS_CPU "/%s/online", *name);
        if (online.known ? online.value == 1 : hwf_root_exists(root, SYS_CPU "/%s/topology", *name))
            hwloc_bitmap_set(cpus, cpu);
    }
    if (hwf_failed_since(before))
        hwloc_bitmap_zero(cpus);
}

static void add_by_cpuinfo(const struct hwf_root *root, hwloc_bitmap_t cpus)
{
    HWF_AUTO_FREE char *content = hwf_root_text(root, "proc/cpuinfo");
    char *key, *value;

    for (char *rest = content; hwf_next_pair(&rest, ':', &key, &value);) {
        int cpu = strcmp(key, "processor") == 0 ? hwf_numbered(value, "") : hwf_numbered(key, "processor ");
        if (cpu >= 0)
            hwloc_bitmap_set(cpus, cpu);
    }
}

/* A new set, which is empty where no file says. */
static hwloc_bitmap_t read_online(const struct hwf_root *root)
{
    hwloc_bitmap_t cpus = hwf_root_cpus(root, SYS_CPU "/online");

    if (!cpus)
        cpus = hwloc_bitmap_alloc();
    if (cpus && hwloc_bitmap_iszero(cpus))
        add_by_folders(root, cpus);
    if (cpus && hwloc_bitmap_iszero(cpus))
        add_by_cpuinfo(root, cpus);
    return cpus;
}

/* Old kernels have no list, but a folder for each CPU. A recording that lacks an online CPU's may lack others too. */
static hwloc_bitmap_t read_present(const struct hwf_root *root, hwloc_const_bitmap_t online)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwf_root_cpus(root, SYS_CPU "/present");
    if (cpus)
        return HWF_TAKE(cpus);

    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, SYS_CPU);
    cpus = hwloc_bitmap_alloc();
    HWF_EACH(name, names)
        if (cpus && hwf_numbered(*name, "cpu") >= 0 && hwloc_bitmap_set(cpus, hwf_numbered(*name, "cpu")) < 0)
            return NULL;
    return cpus && hwloc_bitmap_isincluded(online, cpus) ? HWF_TAKE(cpus) : NULL;
}

int hwf_scan_cpu_states(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;

    scan->online =
        scan->root ? read_online(scan->root) : hwloc_bitmap_dup(hwloc_topology_get_topology_cpuset(scan->hwloc));
    if (!scan->online || hwloc_bitmap_weight(scan->online) <= 0) {
        hwloc_bitmap_free(HWF_TAKE(scan->online));
        return 0;
    }
    scan->thread_limit = hwloc_bitmap_last(scan->online) + 1;
    if (scan->thread_limit > HWF_MAX_CPUS)
        return HWF_TOO_MANY(scan, HWF_MAX_CPUS, "CPUs");
    scan->threads = calloc(scan->thread_limit, sizeof *scan->threads);
    if (!scan->threads)
        return -ENOMEM;
    topology->counts.threads = hwf_integer(hwloc_bitmap_weight(scan->online));

    /* The kernel's own list of offline CPUs also has the empty sockets that hotplug might fill. */
    topology->offline_cpus = scan->root ? read_present(scan->root, scan->online)
                                        : hwloc_bitmap_dup(hwloc_topology_get_complete_cpuset(scan->hwloc));
    int last = topology->offline_cpus ? hwloc_bitmap_last(topology->offline_cpus) : -1;
    if (last < 0 || last >= HWF_CPU_LIMIT)
        hwloc_bitmap_free(HWF_TAKE(topology->offline_cpus));
    if (topology->offline_cpus && hwloc_bitmap_andnot(topology->offline_cpus, topology->offline_cpus, scan->online) < 0)
        return -ENOMEM;

    topology->isolated_cpus = hwf_root_cpus(scan->root, SYS_CPU "/isolated");
    if (topology->isolated_cpus && hwloc_bitmap_and(topology->isolated_cpus, topology->isolated_cpus, scan->online) < 0)
        return -ENOMEM;
    return 0;
}
