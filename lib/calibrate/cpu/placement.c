#include "calibrate/cpu/placement.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>

#include "base/cpus.h"
#include "base/text.h"
#include "calibrate/limits.h"

#define NODES "sys/devices/system/node"
#define SAMPLES_PER_NODE 64
/* Remote memory is about half as fast, so this much of it moves a figure by some 3%. */
#define TOLERATED_SHARE (1.0 / 32)

/* The cpuset's nodes all have memory, but a kernel may lack cpusets. NULL for any. */
static hwloc_bitmap_t usable_nodes(const struct hwf_root *root)
{
    hwloc_bitmap_t allowed = hwf_limits_memory_nodes(root);

    return allowed ? allowed : hwf_root_cpus(root, NODES "/has_memory");
}

int *hwf_placement_nodes(const struct hwf_root *root, const struct hwf_step *step)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t online = hwf_root_cpus(root, NODES "/online");
    bool has_several = online && hwloc_bitmap_weight(online) > 1;
    int count = hwloc_bitmap_weight(step->cpus), *nodes = calloc(count, sizeof *nodes);

    for (int worker = 0; nodes && worker < count; worker++)
        nodes[worker] = has_several && step->memory_node != HWF_LOCAL_MEMORY ? step->memory_node : HWF_ANY_NODE;
    if (!nodes || !has_several || step->memory_node != HWF_LOCAL_MEMORY)
        return nodes;

    HWF_AUTO_BITMAP hwloc_bitmap_t usable = usable_nodes(root);
    HWF_EACH_CPU(node, usable ? usable : online) {
        HWF_AUTO_BITMAP hwloc_bitmap_t members = hwf_root_cpus(root, NODES "/node%d/cpulist", node);
        int worker = 0;

        HWF_EACH_CPU(cpu, step->cpus) {
            if (members && hwloc_bitmap_isset(members, cpu))
                nodes[worker] = node;
            worker++;
        }
    }
    return nodes;
}

/* How many workers have the node of FIRST; 0 where an earlier one has it too, or it may be any. */
static unsigned count_on_node(const int *nodes, unsigned count, unsigned first)
{
    unsigned found = 0;

    for (unsigned worker = 0; nodes[first] != HWF_ANY_NODE && worker < count; worker++) {
        if (nodes[worker] == nodes[first] && worker < first)
            return 0;
        found += nodes[worker] == nodes[first];
    }
    return found;
}

int64_t hwf_placement_free_bytes(const struct hwf_root *root, const struct hwf_step *step)
{
    HWF_AUTO_FREE int *nodes = step->memory_node == HWF_LOCAL_MEMORY ? hwf_placement_nodes(root, step) : NULL;
    int64_t bytes = hwf_limits_free_bytes(root, step->memory_node);
    unsigned count = hwloc_bitmap_weight(step->cpus);

    for (unsigned first = 0; nodes && first < count; first++) {
        unsigned on_node = count_on_node(nodes, count, first);
        int64_t share = on_node > 0 ? hwf_limits_free_bytes(root, nodes[first]) / on_node : INT64_MAX;

        if (share < bytes / count)
            bytes = share * count;
    }
    return bytes;
}

/* The share of NODE's memory that lies elsewhere, by a sample. Unknown where the call is forbidden. */
static struct hwf_number sample_pages(struct hwf_shares shares, int node, unsigned workers)
{
    unsigned each = (SAMPLES_PER_NODE + workers - 1) / workers, elsewhere = 0;

    for (unsigned worker = 0; worker < shares.count; worker++)
        for (unsigned i = 0; shares.nodes[worker] == node && i < each; i++) {
            /* The ends of the shares are filled last and so spill first: each worker is sampled at other places. */
            double place = (i + (worker % workers + 0.5) / workers) / each;
            const char *address =
                shares.data + worker * shares.stride_bytes + (size_t)(place * (double)shares.share_bytes);
            int actual = node;

            if (syscall(SYS_get_mempolicy, &actual, NULL, 0UL, address, MPOL_F_NODE | MPOL_F_ADDR) < 0)
                return (struct hwf_number){0};
            elsewhere += actual != node;
        }
    return hwf_number((double)elsewhere / (each * workers));
}

/* A new string with the buffer's line, like "7f3a00000000 default anon=512 N0=384 N1=128"; or NULL. */
static char *read_page_counts(const struct hwf_root *root, const void *data)
{
    HWF_AUTO_FREE char *mappings = hwf_root_text(root, "proc/self/numa_maps");

    for (const char *line = mappings; line; line = strchr(line + 1, '\n'))
        if (strtoull(line, NULL, 16) == (uintptr_t)data)
            return strndup(line, 1 + strcspn(line + 1, "\n"));
    return NULL;
}

/* The same from the counts of pages on each node. They tell less, and walking small pages for them takes long. */
static struct hwf_number compare_page_counts(const char *line, int node, double share_of_workers)
{
    double all = 0, own = 0;

    for (const char *word = line; word && (word = strstr(word, " N")); word++) {
        char *rest;
        long id = strtol(word + strlen(" N"), &rest, 10);
        double pages = *rest == '=' ? strtod(rest + 1, NULL) : 0;

        all += pages;
        own += id == node ? pages : 0;
    }
    return hwf_number(1 - own / all / share_of_workers);
}

int hwf_placement_check(const struct hwf_root *root, struct hwf_shares shares)
{
    HWF_AUTO_FREE char *line = NULL;

    for (unsigned first = 0; first < shares.count; first++) {
        unsigned workers = count_on_node(shares.nodes, shares.count, first);
        int node = shares.nodes[first];

        if (workers == 0)
            continue;
        /* Containers often forbid the call. */
        struct hwf_number elsewhere =
            hwf_root_is_host(root) ? sample_pages(shares, node, workers) : (struct hwf_number){0};
        if (!elsewhere.known && (line || (line = read_page_counts(root, shares.data))))
            elsewhere = compare_page_counts(line, node, (double)workers / shares.count);
        if (elsewhere.value > TOLERATED_SHARE)
            return node;
    }
    return HWF_ANY_NODE;
}
