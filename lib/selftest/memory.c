#include "selftest/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/pages.h"
#include "selftest/crash.h"

/* So that the bus keeps turning between reads and writes, while most data rests. */
#define REWRITTEN_ONE_IN 8
#define MAX_NODES 1024
#define PAGEMAP_FRAME ((UINT64_C(1) << 55) - 1)

/* One block more, for the alignment to huge pages. */
static size_t mapping_bytes(const struct hwf_memory_pool *pool)
{
    return (pool->blocks + 1) * HWF_BLOCK_BYTES;
}

/* Not demanded, which on a full node would have the kernel kill some job. Where it is refused, first touch remains. */
static void prefer_node(const struct hwf_memory_pool *pool)
{
    unsigned long mask[MAX_NODES / LONG_BIT] = {0};

    if (pool->node < 0 || pool->node >= MAX_NODES)
        return;
    mask[pool->node / LONG_BIT] = 1UL << pool->node % LONG_BIT;
    syscall(SYS_mbind, pool->data, pool->blocks * HWF_BLOCK_BYTES, MPOL_PREFERRED, mask, MAX_NODES + 1UL, 0);
}

void hwf_memory_pool_map(struct hwf_memory_pool *pool, int64_t bytes, bool huge_pages)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *mapping = MAP_FAILED;

    pool->blocks = HWF_MIN((uint64_t)HWF_MAX(bytes, 0), SIZE_MAX / 2) / HWF_BLOCK_BYTES;
    while (pool->blocks > 0 &&
           (mapping = mmap(NULL, mapping_bytes(pool), PROT_READ | PROT_WRITE, flags, -1, 0)) == MAP_FAILED)
        pool->blocks /= 2;
    if (mapping == MAP_FAILED)
        return;
    pool->mapping = mapping;
    pool->data = mapping + -(uintptr_t)mapping % HWF_BLOCK_BYTES;
    pool->allowed_bytes = pool->blocks * HWF_BLOCK_BYTES;

    /* A fork, as for the probe, would make every later write a copy, and so double the memory in use. */
    madvise(mapping, mapping_bytes(pool), MADV_DONTFORK);
    madvise(mapping, mapping_bytes(pool), MADV_DONTDUMP);
    madvise(pool->data, pool->blocks * HWF_BLOCK_BYTES, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    prefer_node(pool);
}

void hwf_memory_pool_unmap(struct hwf_memory_pool *pool)
{
    if (pool->mapping)
        munmap(HWF_TAKE(pool->mapping), mapping_bytes(pool));
}

static uint64_t physical_address(const void *address)
{
    HWF_AUTO_CLOSE int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t page_bytes = sysconf(_SC_PAGESIZE), entry = 0;

    if (fd < 0 || pread(fd, &entry, sizeof entry, (uintptr_t)address / page_bytes * sizeof entry) != sizeof entry ||
        !(entry >> 63) || !(entry & PAGEMAP_FRAME))
        return 0;
    return (entry & PAGEMAP_FRAME) * page_bytes + (uintptr_t)address % page_bytes;
}

/* Now, while the page is still ours. */
static void locate(struct hwf_memory_region *region)
{
    const void *address = region->errors.in_memory.first.address;

    if (region->located || region->errors.in_memory.count == 0)
        return;
    region->wrong_node = region->pool->node;
    syscall(SYS_get_mempolicy, &region->wrong_node, NULL, 0UL, address, MPOL_F_NODE | MPOL_F_ADDR);
    region->wrong_physical_address = physical_address(address);
    region->located = true;
}

static char *block_data(const struct hwf_memory_region *region, size_t index)
{
    return region->pool->data + (region->first + index) * HWF_BLOCK_BYTES;
}

struct visit {
    struct hwf_memory_region *region;
    char *data;
    const struct hwf_pattern *checked;
    const struct hwf_pattern *written;
    bool whole;
};

static void apply(void *userdata)
{
    struct visit *visit = userdata;

    visit->whole =
        hwf_pattern_apply(visit->data, visit->checked, visit->written, &visit->region->state, &visit->region->errors);
}

static void visit_block(struct hwf_memory_region *region, size_t index, bool check, bool write)
{
    struct hwf_memory_block *block = &region->blocks[index];
    struct hwf_pattern old = {.seed = region->seed, .block = region->first + index, .number = block->pattern};
    struct hwf_pattern new = {.seed = old.seed, .block = old.block, .number = old.number + (check && write)};
    struct visit visit = {.region = region,
                          .data = block_data(region, index),
                          .checked = check ? &old : NULL,
                          .written = write ? &new : NULL};

    const void *poisoned = hwf_catch_bus_error(visit.data, HWF_BLOCK_BYTES, apply, &visit);
    locate(region);
    block->pattern = new.number;
    if (poisoned) {
        /* The kernel has retired the page. The block gets new ones, and the test goes on. */
        hwf_wrong_values_add(&region->uncorrectable, (struct hwf_wrong_value){.address = poisoned});
        madvise(visit.data, HWF_BLOCK_BYTES, MADV_DONTNEED);
        visit.checked = NULL;
        visit.written = &new;
        hwf_catch_bus_error(visit.data, HWF_BLOCK_BYTES, apply, &visit);
    }
    if (poisoned || !visit.whole || !check)
        return;
    hwf_count_up(&region->checked_bytes, HWF_BLOCK_BYTES);
    hwf_count_up(&region->covered_bytes, block->covered ? 0 : HWF_BLOCK_BYTES);
    block->covered = true;
}

bool hwf_memory_region_recover(struct hwf_memory_region *region)
{
    int dropped = HWF_REGION_DROPPED;

    if (region->state != dropped || !atomic_compare_exchange_strong(&region->state, &dropped, HWF_REGION_IN_USE))
        return false;
    /* The worker may have touched a page once more. */
    madvise(block_data(region, 0), region->held * HWF_BLOCK_BYTES, MADV_DONTNEED);
    region->pool->held_bytes -= (int64_t)(region->held * HWF_BLOCK_BYTES);
    region->held = 0;
    return true;
}

bool hwf_memory_region_grow(struct hwf_memory_region *region, uint32_t period)
{
    struct hwf_memory_pool *pool = region->pool;

    if (region->held == region->capacity || pool->held_bytes + (int64_t)HWF_BLOCK_BYTES > pool->allowed_bytes)
        return false;
    pool->held_bytes += HWF_BLOCK_BYTES;
    region->blocks[region->held].period = period;
    visit_block(region, region->held++, false, true);

    /* Pages on another node would be credited to this one. One that is full stays so, so there is no trying again. */
    int r = hwf_pages_move(block_data(region, region->held - 1), HWF_BLOCK_BYTES, pool->node);
    if ((r == -ENOMEM || r == -ENODEV || r == -EACCES) && region->state == HWF_REGION_IN_USE) {
        hwf_memory_region_shrink(region, false);
        region->capacity = region->held;
    }
    return true;
}

void hwf_memory_region_check(struct hwf_memory_region *region, uint32_t period)
{
    size_t index = region->next < region->held ? region->next : 0;
    bool rewrite = region->blocks[index].period != period || (index + period) % REWRITTEN_ONE_IN == 0;

    visit_block(region, index, true, rewrite);
    region->blocks[index].period = period;
    region->next = index + 1;
}

void hwf_memory_region_shrink(struct hwf_memory_region *region, bool check)
{
    region->held--;
    if (check)
        visit_block(region, region->held, true, false);
    madvise(block_data(region, region->held), HWF_BLOCK_BYTES, MADV_DONTNEED);
    region->pool->held_bytes -= HWF_BLOCK_BYTES;
}
