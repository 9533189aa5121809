/* How long each CPU has worked, by /proc/stat: in hundredths of a second, without interrupts and stolen time. */
#pragma once

#include "base/root.h"

/* A zeroed one is unknown. */
struct hwf_cpu_times {
    struct hwf_integer total_usec;
    HWF_LIST(int64_t) usec; /* by the kernel's number; 0 for a CPU that is offline */
};

/* Replaces the content of TIMES. */
void hwf_cpu_times_read(const struct hwf_root *root, struct hwf_cpu_times *times);
void hwf_cpu_times_clear(struct hwf_cpu_times *times);

/* Of CPUS, which may be NULL for none. */
int64_t hwf_cpu_times_sum(const struct hwf_cpu_times *times, hwloc_const_bitmap_t cpus);

/* What CPU has worked between two readings; 0 where either lacks it. */
int64_t hwf_cpu_times_between(const struct hwf_cpu_times *before, const struct hwf_cpu_times *after, size_t cpu);
