#include "calibrate/cpu/method.h"
#include "base/text.h"
#include "calibrate/cpu/kernels/task.h"
#include "calibrate/cpu/timeline.h"

#define MAX_CACHE_LEVEL 5
/* Each worker's share is cut to whole huge pages, which must not take it below the size that was asked for. */
#define SHARE_STEP_BYTES (2 * HWF_MIB)
/* Many Arm chips have a system cache that the firmware does not mention. */
#define MIN_LAST_LEVEL_BYTES (8 * HWF_MIB)
#define GUESSED_LAST_LEVEL_BYTES (32 * HWF_MIB)
#define GUESSED_BYTES_PER_CORE (2 * HWF_MIB)
/* Four times the caches gives figures within 5% of those of eight times, and is freed in half the time. */
#define LARGE_BUFFER_BYTES (2 * HWF_GIB)
/* A chain that starts outside the caches need only be so long that no step comes round it, nor covers much of it. */
#define MAX_CHAIN_BYTES HWF_GIB

/* What one core does with small pages, and what the memory of a modest server takes. */
#define CORE_FAULT_BYTES_PER_USEC 4000
#define CORE_FILL_BYTES_PER_USEC 5000
#define NODE_BYTES_PER_USEC 64000

/* All caches of LEVEL that hold data for any of CPUS. */
static int64_t cache_bytes(const struct hwf_topology *topology, int64_t level, hwloc_const_bitmap_t cpus)
{
    int64_t bytes = 0;

    HWF_EACH(cache, topology->caches)
        if (cache->level == level && !hwf_text_equal(cache->type, "instruction") && cache->size_bytes.known &&
            cache->cpus && hwloc_bitmap_intersects(cache->cpus, cpus))
            bytes += cache->size_bytes.value;
    return bytes;
}

bool hwf_cache_holds_buffer(const struct hwf_numa_node *node)
{
    return node->memory_side_cache_bytes.value > LARGE_BUFFER_BYTES / 2;
}

/* Of those that a buffer can outgrow. */
static int64_t memory_side_cache_bytes(const struct hwf_topology *topology, hwloc_const_bitmap_t cpus)
{
    int64_t bytes = 0;

    HWF_EACH(node, topology->numa_nodes)
        if (node->cpus && hwloc_bitmap_intersects(node->cpus, cpus) && !hwf_cache_holds_buffer(node))
            bytes += node->memory_side_cache_bytes.value;
    return bytes;
}

static int64_t round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

static struct hwf_working_set in_memory(const struct hwf_benchmark *benchmark, const struct hwf_topology *topology,
                                        hwloc_const_bitmap_t cpus, int workers)
{
    int64_t largest = 0, at_memory = memory_side_cache_bytes(topology, cpus);

    /* Not simply the last level: on some Xeons the cores' L2 caches together outweigh the L3. */
    for (int level = 2; level <= MAX_CACHE_LEVEL; level++) {
        int64_t bytes = cache_bytes(topology, level, cpus);
        largest = HWF_MAX(largest, bytes);
    }
    if (largest == 0)
        largest = HWF_MAX(GUESSED_LAST_LEVEL_BYTES, workers * GUESSED_BYTES_PER_CORE);
    largest = HWF_MAX(largest, MIN_LAST_LEVEL_BYTES);
    if (benchmark->work == HWF_WORK_CHASE && HWF_CHAIN_BYPASSES_CACHES)
        largest = HWF_MIN(largest, MAX_CHAIN_BYTES / 8);
    largest = HWF_MAX(largest, at_memory);

    int64_t wanted = HWF_MAX(HWF_MIN(8 * largest, LARGE_BUFFER_BYTES), 4 * largest);
    return (struct hwf_working_set){
        .possible = true,
        .wanted_bytes = round_up(wanted, workers * SHARE_STEP_BYTES),
        .min_bytes = round_up(4 * largest, workers * SHARE_STEP_BYTES),
    };
}

/* Half of the cache, but no more than it takes to overflow the nearer one: a shared cache may have other tenants. */
static struct hwf_working_set in_cache(const struct hwf_topology *topology, hwloc_const_bitmap_t cpus, int level)
{
    int64_t bytes = cache_bytes(topology, level, cpus) / 2;
    int64_t nearer = cache_bytes(topology, level - 1, cpus);

    if (nearer > 0)
        bytes = HWF_MIN(bytes, (level == 2 ? 8 : 4) * nearer);
    if (bytes < HWF_TASK_MIN_BYTES || bytes < 2 * nearer)
        return (struct hwf_working_set){0};
    return (struct hwf_working_set){true, bytes, bytes};
}

struct hwf_working_set hwf_benchmark_working_set(const struct hwf_benchmark *benchmark,
                                                 const struct hwf_topology *topology, hwloc_const_bitmap_t cpus)
{
    int workers = cpus ? hwloc_bitmap_weight(cpus) : 0;

    if (workers <= 0)
        return (struct hwf_working_set){0};
    if (benchmark->level == HWF_LEVEL_REGISTERS)
        return (struct hwf_working_set){.possible = true};
    if (benchmark->level == HWF_LEVEL_MEMORY)
        return in_memory(benchmark, topology, cpus, workers);
    return in_cache(topology, cpus, 1 + (int)(benchmark->level - HWF_LEVEL_L1));
}

bool hwf_benchmark_available(const struct hwf_benchmark *benchmark, unsigned features)
{
    return hwf_task_kernel(benchmark->work, features);
}

struct hwf_short_text hwf_benchmark_method(const struct hwf_benchmark *benchmark, unsigned features)
{
    const struct hwf_kernel *kernel = hwf_task_kernel(benchmark->work, features);
    struct hwf_short_text method = {""};

    if (kernel || benchmark->numerator)
        snprintf(method.text, sizeof method.text, "%s/%u", kernel ? kernel->method : "quotient", benchmark->version);
    return method;
}

struct hwf_short_text hwf_benchmark_small_page_method(const struct hwf_benchmark *benchmark, unsigned features)
{
    struct hwf_short_text method = hwf_benchmark_method(benchmark, features);

    if (benchmark->work == HWF_WORK_CHASE && benchmark->level == HWF_LEVEL_MEMORY)
        snprintf(method.text, sizeof method.text, "%s-small-pages/%u",
                 hwf_task_kernel(benchmark->work, features)->method, benchmark->version);
    return method;
}

bool hwf_benchmark_has_method(const struct hwf_benchmark *benchmark, unsigned features, const char *method)
{
    return hwf_text_equal(method, hwf_benchmark_method(benchmark, features).text) ||
           hwf_text_equal(method, hwf_benchmark_small_page_method(benchmark, features).text);
}

int64_t hwf_fault_estimate_usec(unsigned workers, int64_t buffer_bytes)
{
    return buffer_bytes / HWF_MIN((int64_t)HWF_MAX(workers, 1) * CORE_FAULT_BYTES_PER_USEC, NODE_BYTES_PER_USEC);
}

int64_t hwf_benchmark_estimate_usec(const struct hwf_benchmark *benchmark, unsigned workers, int64_t buffer_bytes)
{
    const int64_t step_usec = 5 * HWF_MSEC, thread_usec = 100;

    if (benchmark->work == HWF_WORK_NONE)
        return 0;
    int64_t fill_usec =
        buffer_bytes / HWF_MIN((int64_t)HWF_MAX(workers, 1) * CORE_FILL_BYTES_PER_USEC, NODE_BYTES_PER_USEC);
    return step_usec + workers * thread_usec + hwf_fault_estimate_usec(workers, buffer_bytes) + fill_usec +
           HWF_WARM_UP_USEC + benchmark->duration_usec;
}
