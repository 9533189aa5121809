#include "calibrate/limits.h"

#include "base/cpus.h"
#include "base/text.h"
#include "calibrate/cgroup.h"
#include "probe/accelerators.h"

/* For the rest of the daemon, page tables, and the rounding of each worker's share to huge pages. */
#define CGROUP_RESERVE_BYTES (32 * HWF_MIB)
#define CGROUP_SHARE 0.9

static hwloc_bitmap_t allowed_set(const char *status, const char *key)
{
    const char *line = status ? strstr(status, key) : NULL;
    hwloc_bitmap_t set;

    if (!line)
        return NULL;
    line += strlen(key);
    HWF_AUTO_FREE char *list = strndup(line, strcspn(line, "\n"));
    return list && hwf_cpus_parse(hwf_text_trim(list), &set) == 0 ? set : NULL;
}

hwloc_bitmap_t hwf_limits_memory_nodes(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *status = hwf_root_text(root, "proc/self/status");

    return allowed_set(status, "\nMems_allowed_list:");
}

static int64_t usable_in_cgroup(int64_t bytes)
{
    return HWF_MAX((int64_t)(CGROUP_SHARE * bytes) - CGROUP_RESERVE_BYTES, 0);
}

static void bound_buffer(struct hwf_limits *limits, int64_t bytes, const char *bound)
{
    if (limits->buffer_bytes.known && limits->buffer_bytes.value <= bytes)
        return;
    limits->buffer_bytes = hwf_integer(bytes);
    limits->buffer_bound = bound;
}

/* A thread beside one that polls gets half of the core, and would pass for a slow one. */
static int add_siblings(const struct hwf_root *root, hwloc_const_bitmap_t cpus, hwloc_bitmap_t cores)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t online = hwf_root_cpus(root, "sys/devices/system/cpu/online");

    HWF_EACH_CPU(cpu, cpus) {
        if (online && !hwloc_bitmap_isset(online, cpu))
            continue;
        HWF_AUTO_BITMAP hwloc_bitmap_t siblings =
            hwf_root_cpus(root, "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        if (hwloc_bitmap_set(cores, cpu) < 0 || (siblings && hwloc_bitmap_or(cores, cores, siblings) < 0))
            return -ENOMEM;
    }
    return 0;
}

static int read_cpus(const struct hwf_root *root, const struct hwf_calibration_settings *settings,
                     struct hwf_limits *limits)
{
    hwloc_bitmap_t isolated = limits->isolated_cpus = hwf_root_cpus(root, "sys/devices/system/cpu/isolated");

    if (isolated && hwloc_bitmap_andnot(isolated, isolated, limits->cpus ? limits->cpus : isolated) < 0)
        return -ENOMEM;
    if (!settings->cpus && !settings->housekeeping_cpus)
        return 0;
    if (!limits->cpus && !(limits->cpus = hwloc_bitmap_alloc_full()))
        return -ENOMEM;
    if (settings->cpus && hwloc_bitmap_and(limits->cpus, limits->cpus, settings->cpus) < 0)
        return -ENOMEM;

    hwloc_bitmap_t cores = limits->housekeeping_cores = hwloc_bitmap_alloc();
    if (!cores || add_siblings(root, settings->housekeeping_cpus, cores) < 0 ||
        hwloc_bitmap_andnot(limits->cpus, limits->cpus, cores) < 0 ||
        (isolated && hwloc_bitmap_andnot(isolated, isolated, cores) < 0))
        return -ENOMEM;
    return 0;
}

int hwf_limits_read(const struct hwf_root *root, const struct hwf_calibration_settings *settings,
                    struct hwf_limits *ret)
{
    HWF_AUTO_FREE char *status = hwf_root_text(root, "proc/self/status");
    struct hwf_cgroup_memory memory = hwf_cgroup_memory(root);

    ret->cpus = allowed_set(status, "\nCpus_allowed_list:");
    ret->memory_nodes = hwf_limits_memory_nodes(root);
    ret->boot_id = hwf_root_text(root, "proc/sys/kernel/random/boot_id");
    ret->kfd_answers = hwf_kfd_has_other_users(root, false).known;
    ret->quota_cores = hwf_cgroup_cpu_quota(root);
    if (settings->max_memory_bytes > 0)
        bound_buffer(ret, settings->max_memory_bytes, "the setting max-memory");
    if (memory.limit_bytes.known)
        bound_buffer(ret, usable_in_cgroup(memory.limit_bytes.value), "the memory limit of the control group");
    return read_cpus(root, settings, ret);
}

void hwf_limits_clear(struct hwf_limits *limits)
{
    free(limits->boot_id);
    hwloc_bitmap_free(limits->cpus);
    hwloc_bitmap_free(limits->housekeeping_cores);
    hwloc_bitmap_free(limits->isolated_cpus);
    hwloc_bitmap_free(limits->memory_nodes);
    *limits = (struct hwf_limits){0};
}

/* NULL for an empty set too. */
static char *format_any(hwloc_const_bitmap_t cpus)
{
    return cpus && !hwloc_bitmap_iszero(cpus) ? hwf_cpus_format(cpus) : NULL;
}

void hwf_limits_explain_cpus(const struct hwf_limits *limits, bool partial, struct hwf_error *text)
{
    HWF_AUTO_FREE char *usable = format_any(limits->cpus), *isolated = format_any(limits->isolated_cpus);

    if (!partial || !usable)
        return;
    hwf_error_set(text, "only CPUs %.200s are usable, so the summary cannot be measured", usable);
    if (isolated)
        hwf_error_set(text,
                      "%s: isolcpus= keeps the daemon off CPUs %.200s; list them in the setting housekeeping-cpus to "
                      "measure the rest, or give the unit all CPUs with CPUAffinity=",
                      text->message, isolated);
}

void hwf_limits_explain_housekeeping(const struct hwf_limits *limits, const struct hwf_topology *topology,
                                     struct hwf_error *text)
{
    HWF_AUTO_FREE char *cpus = format_any(limits->housekeeping_cores);
    size_t covered = 0;

    HWF_EACH(core, topology->cores)
        covered += !cpus || !core->cpus || !hwloc_bitmap_intersects(core->cpus, limits->housekeeping_cores);
    if (covered < topology->cores.count)
        hwf_error_set(text, "the figures cover %zu of %zu cores, since housekeeping-cpus leaves out CPUs %.200s",
                      covered, topology->cores.count, cpus);
}

bool hwf_limits_throttle(const struct hwf_limits *limits, unsigned workers)
{
    return limits->quota_cores.known && limits->quota_cores.value < workers;
}

/* The buffer of the step before is still ours, and is about to be used again or given back. */
static int64_t own_bytes(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *status = hwf_root_text(root, "proc/self/status");

    return hwf_keyed_integer(status, "RssAnon:").value * HWF_KIB;
}

static struct hwf_integer node_kib(const char *meminfo, int node, const char *name)
{
    return hwf_keyed_integer(meminfo, hwf_format_short("Node %d %s:", node, name).text);
}

/* What a finished job read twice stays active until something needs the room. That which is mapped is in use. */
static struct hwf_integer free_on_node_kib(const struct hwf_root *root, int node)
{
    HWF_AUTO_FREE char *text = hwf_root_text(root, "sys/devices/system/node/node%d/meminfo", node);
    struct hwf_integer kib = node_kib(text, node, "MemFree");
    int64_t unused_kib = node_kib(text, node, "Active(file)").value - node_kib(text, node, "Mapped").value;

    kib.value += node_kib(text, node, "Inactive(file)").value + HWF_MAX(unused_kib, 0);
    return kib;
}

int64_t hwf_limits_free_bytes(const struct hwf_root *root, int node)
{
    HWF_AUTO_FREE char *meminfo = hwf_root_text(root, "proc/meminfo");
    struct hwf_integer free_kib[] = {hwf_keyed_integer(meminfo, "MemAvailable:"),
                                     node >= 0 ? free_on_node_kib(root, node) : (struct hwf_integer){0}};
    struct hwf_integer room = hwf_cgroup_memory(root).room_bytes;
    int64_t own = own_bytes(root);
    int64_t bytes = room.known ? usable_in_cgroup(room.value + own) : INT64_MAX;

    /* The other half is for a job that starts before we have given ours back. */
    for (size_t i = 0; i < HWF_COUNT(free_kib); i++)
        if (free_kib[i].known)
            bytes = HWF_MIN(bytes, (free_kib[i].value * HWF_KIB + own) / 2);
    return bytes;
}
