#include "calibrate/exec/cpu_test_memory.h"

#include "calibrate/cgroup.h"

/* This stays free: it is what a job can take between two looks, and while the workers give way. */
#define RESERVE_SHARE 0.05
#define RESERVE_BYTES (64 * HWF_MIB)
#define CGROUP_RESERVE_SHARE 0.1
#define CGROUP_RESERVE_BYTES (32 * HWF_MIB)
/* Less than this going to swap is the kernel's daily business. */
#define SWAPPING_BYTES (4 * HWF_MIB)

/* What a step that yields can give back within 40 ms: in small pages, and with half of each CPU gone to a job. */
#define YIELDING_BYTES_PER_CPU (128 * HWF_MIB)
#define MAX_YIELDING_BYTES (4 * HWF_GIB)

/* One look at the whole machine. */
struct machine {
    const struct hwf_root *root;
    double cache_share;      /* of the clean page cache, which may be pushed out */
    int64_t protected_bytes; /* of the page cache, on whichever nodes */
    bool has_swap;
    double watermark_share; /* of all memory; with less free than that, the kernel reclaims */
    int64_t room_bytes;     /* negative where the reserve has been broken into */
};

static struct hwf_integer meminfo_bytes(const char *meminfo, const char *prefix, const char *name)
{
    char key[64];

    snprintf(key, sizeof key, "%s%s:", prefix, name);
    struct hwf_integer kib = hwf_keyed_integer(meminfo, key);
    kib.value *= HWF_KIB;
    return kib;
}

/* The first quarter of the reserve is left to chance, or each page that somebody takes would cost a block. */
static int64_t beyond_reserve(int64_t free_bytes, int64_t reserve_bytes)
{
    int64_t room = free_bytes - reserve_bytes;

    return room < 0 && room > -reserve_bytes / 4 ? 0 : room;
}

/* Of the machine or of one NUMA node, whose keys have a PREFIX. */
static struct hwf_integer room_in(const struct machine *machine, const char *meminfo, const char *prefix)
{
    struct hwf_integer free_bytes = meminfo_bytes(meminfo, prefix, "MemFree");
    struct hwf_integer available = meminfo_bytes(meminfo, prefix, "MemAvailable");
    double total = (double)meminfo_bytes(meminfo, prefix, "MemTotal").value;
    int64_t cache =
        meminfo_bytes(meminfo, prefix, "Inactive(file)").value - meminfo_bytes(meminfo, prefix, "Dirty").value;
    int64_t unmapped =
        meminfo_bytes(meminfo, prefix, "Active(file)").value - meminfo_bytes(meminfo, prefix, "Mapped").value;

    /* What the last job read twice is active. Before the kernel drops that, it would swap. */
    cache += machine->has_swap ? 0 : HWF_MAX(unmapped, 0);
    cache -= machine->protected_bytes;
    int64_t bytes =
        free_bytes.value + (int64_t)(machine->cache_share * HWF_MAX(cache, 0) - machine->watermark_share * total);

    if (available.known)
        bytes = free_bytes.known ? HWF_MIN(bytes, available.value) : available.value;
    if (!available.known && !free_bytes.known)
        return free_bytes;
    return hwf_integer(beyond_reserve(bytes, (int64_t)(RESERVE_SHARE * total) + RESERVE_BYTES));
}

/* While much of the cache is inactive the kernel reclaims that alone. Should it swap even so, the cache is left be. */
static double cache_share_beside_swap(const char *meminfo, struct hwf_swap_watch *swap)
{
    struct hwf_integer free_bytes = meminfo_bytes(meminfo, "", "SwapFree");

    swap->most_free_bytes = hwf_integer(HWF_MAX(swap->most_free_bytes.value, free_bytes.value));
    swap->swapping |= swap->most_free_bytes.value - free_bytes.value > SWAPPING_BYTES;
    return swap->swapping ? 0 : 0.5;
}

static struct machine look(const struct hwf_root *root, struct hwf_swap_watch *swap)
{
    HWF_AUTO_FREE char *meminfo = hwf_root_text(root, "proc/meminfo");
    struct hwf_cgroup_memory cgroup = hwf_cgroup_memory(root);
    struct machine machine = {.root = root, .has_swap = meminfo_bytes(meminfo, "", "SwapTotal").value > 0};
    double lowest = (double)hwf_root_integer(root, "proc/sys/vm/min_free_kbytes").value * HWF_KIB;
    double total = (double)meminfo_bytes(meminfo, "", "MemTotal").value;

    machine.protected_bytes = hwf_cgroup_protected_cache_bytes(root);
    machine.cache_share = machine.has_swap ? cache_share_beside_swap(meminfo, swap) : 1;
    machine.watermark_share = lowest > 0 && total > lowest ? 1.5 * lowest / total : 0;
    machine.room_bytes = room_in(&machine, meminfo, "").value;
    if (cgroup.room_bytes.known) {
        int64_t reserve = (int64_t)(CGROUP_RESERVE_SHARE * cgroup.limit_bytes.value) + CGROUP_RESERVE_BYTES;
        machine.room_bytes = HWF_MIN(machine.room_bytes, beyond_reserve(cgroup.room_bytes.value, reserve));
    }
    return machine;
}

/* A kernel without NUMA does not say, and then it is OTHERWISE. */
static int64_t room_on_node(const struct machine *machine, int node, int64_t otherwise)
{
    HWF_AUTO_FREE char *meminfo = hwf_root_text(machine->root, "sys/devices/system/node/node%d/meminfo", node);
    char prefix[32];

    snprintf(prefix, sizeof prefix, "Node %d ", node);
    struct hwf_integer room = room_in(machine, meminfo, prefix);
    return room.known ? room.value : otherwise;
}

/* Where the kernel does not overcommit, addresses count as memory, and a job's malloc would fail for ours. */
static int64_t room_to_commit(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *meminfo = hwf_root_text(root, "proc/meminfo");

    if (hwf_root_integer(root, "proc/sys/vm/overcommit_memory").value != 2)
        return INT64_MAX;
    return (meminfo_bytes(meminfo, "", "CommitLimit").value - meminfo_bytes(meminfo, "", "Committed_AS").value) / 2;
}

/* Each node gives up the same share. */
static void fit(struct hwf_selftest_plan *plan, int64_t limit_bytes)
{
    double sum = 0;

    HWF_EACH(node, plan->nodes)
        sum += (double)node->bytes;
    HWF_EACH(node, plan->nodes)
        if (sum > 0 && sum > (double)limit_bytes)
            node->bytes = (int64_t)((double)node->bytes / sum * (double)HWF_MAX(limit_bytes, 0));
}

void hwf_test_memory_plan(const struct hwf_root *root, const struct hwf_step *step, struct hwf_swap_watch *swap,
                          struct hwf_selftest_plan *plan)
{
    struct machine machine = look(root, swap);

    /* With 64 KiB pages, Arm's huge page is many blocks, which would all come and go as one. */
    plan->huge_pages =
        hwf_root_integer(root, "sys/kernel/mm/transparent_hugepage/hpage_pmd_size").value <= (int64_t)HWF_BLOCK_BYTES;
    HWF_EACH(node, plan->nodes) {
        node->bytes = room_on_node(&machine, node->node, machine.room_bytes);
        node->bytes = HWF_MAX(node->bytes, 0);
    }
    fit(plan, machine.room_bytes);
    fit(plan, room_to_commit(root));
    HWF_EACH(node, plan->nodes)
        node->free_bytes = node->bytes;

    if (step->buffer_bytes > 0)
        fit(plan, step->buffer_bytes);
    if (step->yield && !step->whole_memory)
        fit(plan, HWF_MIN((int64_t)plan->cpus.count * YIELDING_BYTES_PER_CPU, MAX_YIELDING_BYTES));
}

void hwf_test_memory_adjust(const struct hwf_root *root, struct hwf_swap_watch *swap, struct hwf_memory_pool *pools,
                            size_t count)
{
    int64_t held_before = 0, held = 0, blocks = 0;

    for (size_t i = 0; i < count; i++)
        held_before += pools[i].held_bytes;
    struct machine machine = look(root, swap);
    for (size_t i = 0; i < count; i++) {
        held += pools[i].held_bytes;
        blocks += pools[i].blocks;
    }

    /* What the workers took during the look may be missing from it. */
    int64_t room =
        machine.room_bytes > 0 ? HWF_MAX(machine.room_bytes - HWF_MAX(held - held_before, 0), 0) : machine.room_bytes;
    for (struct hwf_memory_pool *pool = pools; blocks > 0 && pool < pools + count; pool++) {
        int64_t own = pool->held_bytes, on_node = room_on_node(&machine, pool->node, INT64_MAX);
        /* Room goes by what each pool may come to hold, and a shortage by what it does hold. */
        double share = room >= 0 ? (double)pool->blocks / (double)blocks : (double)own / (double)HWF_MAX(held, 1);

        pool->allowed_bytes = own + HWF_MIN(on_node, (int64_t)(share * (double)room));
    }
}
