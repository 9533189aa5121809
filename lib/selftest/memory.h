/*
 * The memory under test: a pool of addresses for each NUMA node, and in it a region for each worker. A worker takes
 * and gives back its region's pages block by block. So all that it holds has a pattern, which it checks at the last.
 */
#pragma once

#include <hwloc.h>

#include "selftest/pattern.h"

struct hwf_memory_pool {
    int node;
    int64_t free_bytes; /* what was safely free there at the start */
    char *data;
    size_t blocks;
    void *mapping;
    _Atomic int64_t held_bytes;
    _Atomic int64_t allowed_bytes; /* any thread may change it; workers give back what lies above, unchecked */
};

/* Maps up to BYTES for the pool's node, or less where the address space is limited. It touches no page. */
void hwf_memory_pool_map(struct hwf_memory_pool *pool, int64_t bytes, bool huge_pages);
void hwf_memory_pool_unmap(struct hwf_memory_pool *pool);

struct hwf_memory_block {
    uint32_t pattern;
    uint32_t period; /* in which it was written */
    bool covered;
};

/* Another thread may take a region's pages away at any time, between saying the last two. */
enum hwf_region_state {
    HWF_REGION_IN_USE,
    HWF_REGION_DROPPING,
    HWF_REGION_DROPPED,
};

/* For its worker alone, but for the state, the counts and what they vouch for. */
struct hwf_memory_region {
    struct hwf_memory_pool *pool;
    uint64_t seed;
    size_t first; /* of the pool's blocks */
    size_t capacity;
    struct hwf_memory_block *blocks;
    size_t held;
    size_t next;
    atomic_int state; /* an enum hwf_region_state */

    _Atomic int64_t checked_bytes;
    _Atomic int64_t covered_bytes;
    struct hwf_pattern_errors errors;
    struct hwf_wrong_values uncorrectable; /* of which only the address is known */
    /* Where the first wrong word lay, once LOCATED. Only root is told the physical address; else it is 0. */
    atomic_bool located;
    int wrong_node;
    uint64_t wrong_physical_address;
};

/* Starts afresh where its pages were dropped, and returns whether they were. */
bool hwf_memory_region_recover(struct hwf_memory_region *region);
/* Takes one more block and writes it. Returns false where it may not. */
bool hwf_memory_region_grow(struct hwf_memory_region *region, uint32_t period);
/* Checks the next block. A pattern lies until PERIOD changes, but in a few blocks, which are rewritten each time. */
void hwf_memory_region_check(struct hwf_memory_region *region, uint32_t period);
/* Gives the last block back. */
void hwf_memory_region_shrink(struct hwf_memory_region *region, bool check);
