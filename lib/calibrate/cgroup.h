/* What this process's control groups allow it, in version 1, version 2 or a mixture. The tightest ancestor counts. */
#pragma once

#include "base/root.h"

/* In cores. Unknown where there is no quota. */
struct hwf_number hwf_cgroup_cpu_quota(const struct hwf_root *root);

/* Both are unknown where there is no limit. */
struct hwf_cgroup_memory {
    struct hwf_integer limit_bytes;
    struct hwf_integer room_bytes; /* the limit less what is in use and cannot simply be dropped */
};

struct hwf_cgroup_memory hwf_cgroup_memory(const struct hwf_root *root);

/* The page cache that memory.min keeps from being dropped, which MemAvailable counts as free all the same. */
int64_t hwf_cgroup_protected_cache_bytes(const struct hwf_root *root);

/* The number after KEY at the start of a line of TEXT, as in memory.stat and meminfo. TEXT may be NULL. */
struct hwf_integer hwf_keyed_integer(const char *text, const char *key);
