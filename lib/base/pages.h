/* Large buffers beside jobs: getting their pages onto a NUMA node, and giving them back in time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Frees the pages of private anonymous memory, and returns when all are free. The addresses stay, and read as zeros.
 * DATA is aligned to a huge page. One thread frees a gigabyte in 10 ms, or in 130 ms without huge pages, so a large
 * range is shared among short-lived threads on the process's CPUs. They have the caller's scheduling policy, which
 * should therefore not be SCHED_IDLE. Any thread may call.
 */
void hwf_pages_release(void *data, size_t bytes);
/* About how long that takes. */
int64_t hwf_pages_release_usec(size_t bytes, bool small_pages);

/* The most that hwf_pages_move() takes, since a call cannot be cut short. */
#define HWF_PAGES_MOVE_BYTES ((size_t)8 << 20)

/*
 * Moves pages that have been written to NODE, unless a sample shows them there. Returns 1 where it moved any, and 0
 * where they lay right. Else -ENOMEM where the node has no room, -ENODEV or -EACCES where it has no memory that we may
 * use, and -EPERM or -ENOSYS where the call is not to be had. It neither locks nor allocates.
 *
 * A node that is full of page cache leaves preferred memory to other nodes. Bound memory makes the kernel drop that
 * cache, and kill some job if that is not enough. A move drops the cache too, and at worst fails.
 */
int hwf_pages_move(void *data, size_t bytes, int node);
