#include "backends/reduce/thread_pool.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "backends/elements.h"
#include "base/clock.h"
#include "base/cpus.h"

#define HUGE_PAGE_BYTES (2 * HWF_MIB)
/* Shares start at a multiple of this many elements, so that no vector straddles two cache lines. */
#define SHARE_STEP 16

struct member {
    struct hwf_thread_pool *pool;
    pthread_t thread;
    sem_t wake;
    double start_seconds;
    double end_seconds;
    int64_t sum;
};

struct hwf_thread_pool {
    size_t size; /* of the threads that run */
    sem_t done;
    atomic_size_t awake;
    hwf_thread_pool_work *work; /* NULL tells the threads to end */
    const struct hwf_array *array;
    const void *userdata;
    struct member members[];
};

static void wait_for(sem_t *semaphore)
{
    TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static size_t share_start(const struct hwf_thread_pool *pool, size_t index)
{
    if (index == pool->size)
        return pool->array->count;
    return (uint64_t)pool->array->count * index / pool->size / SHARE_STEP * SHARE_STEP;
}

static void *serve(void *userdata)
{
    struct member *member = userdata;
    struct hwf_thread_pool *pool = member->pool;
    size_t index = member - pool->members;

    for (wait_for(&member->wake); pool->work; wait_for(&member->wake)) {
        size_t first = share_start(pool, index), end = share_start(pool, index + 1);

        /* Waking hundreds of threads takes as long as the sum, and a program that sums often keeps them awake. */
        pool->awake++;
        while (pool->awake < pool->size)
            sched_yield();
        member->start_seconds = hwf_monotonic_seconds();
        member->sum = pool->work(pool->array, first, end - first, pool->userdata);
        member->end_seconds = hwf_monotonic_seconds();
        sem_post(&pool->done);
    }
    return NULL;
}

static int start_on(struct member *member, int cpu)
{
    size_t set_bytes = CPU_ALLOC_SIZE(cpu + 1);
    HWF_AUTO_FREE cpu_set_t *set = calloc(1, set_bytes);
    pthread_attr_t attributes;

    if (!set || pthread_attr_init(&attributes) != 0)
        return -ENOMEM;
    CPU_SET_S(cpu, set_bytes, set);
    pthread_attr_setaffinity_np(&attributes, set_bytes, set);
    sem_init(&member->wake, 0, 0);
    int r = -pthread_create(&member->thread, &attributes, serve, member);
    pthread_attr_destroy(&attributes);
    return r;
}

static int nth_cpu(hwloc_const_bitmap_t cpus, size_t index)
{
    HWF_EACH_CPU(cpu, cpus)
        if (index-- == 0)
            return cpu;
    return 0;
}

int hwf_thread_pool_new(hwloc_const_bitmap_t cpus, size_t size, struct hwf_thread_pool **ret, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_thread_pool_freep)
    struct hwf_thread_pool *pool = calloc(1, sizeof *pool + size * sizeof *pool->members);

    if (!pool)
        return HWF_NO_MEMORY(error);
    sem_init(&pool->done, 0, 0);
    for (; pool->size < size; pool->size++) {
        int cpu = nth_cpu(cpus, pool->size * hwloc_bitmap_weight(cpus) / size);

        pool->members[pool->size].pool = pool;
        int r = start_on(&pool->members[pool->size], cpu);
        if (r < 0)
            return HWF_FAIL(error, r, "cannot start thread %zu of %zu on CPU %d: %s", pool->size + 1, size, cpu,
                            strerror(-r));
    }
    *ret = HWF_TAKE(pool);
    return 0;
}

void hwf_thread_pool_free(struct hwf_thread_pool *pool)
{
    pool->work = NULL;
    for (size_t i = 0; i < pool->size; i++)
        sem_post(&pool->members[i].wake);
    for (size_t i = 0; i < pool->size; i++)
        pthread_join(pool->members[i].thread, NULL);
    free(pool);
}

double hwf_thread_pool_run(struct hwf_thread_pool *pool, hwf_thread_pool_work *work, const struct hwf_array *array,
                           const void *userdata)
{
    double start_seconds = INFINITY, end_seconds = 0;

    pool->work = work;
    pool->array = array;
    pool->userdata = userdata;
    pool->awake = 0;
    for (size_t i = 0; i < pool->size; i++)
        sem_post(&pool->members[i].wake);
    for (size_t i = 0; i < pool->size; i++)
        wait_for(&pool->done);
    for (size_t i = 0; i < pool->size; i++) {
        start_seconds = fmin(start_seconds, pool->members[i].start_seconds);
        end_seconds = fmax(end_seconds, pool->members[i].end_seconds);
    }
    return end_seconds - start_seconds;
}

int64_t hwf_thread_pool_sum_share(const struct hwf_array *array, size_t first, size_t count,
                                  HWF_UNUSED const void *userdata)
{
    return hwf_elements_sum(array->type, array->data + first * hwf_element_bytes(array->type), count);
}

int64_t hwf_thread_pool_total(const struct hwf_thread_pool *pool)
{
    int64_t total = 0;

    for (size_t i = 0; i < pool->size; i++)
        total = hwf_elements_add(pool->array->type, total, pool->members[i].sum);
    return total;
}

int hwf_array_map(enum hwf_element_type type, size_t count, struct hwf_array *ret, struct hwf_error *error)
{
    size_t bytes = count * hwf_element_bytes(type), mapping_bytes = bytes + HUGE_PAGE_BYTES + HWF_ARRAY_SLACK_BYTES;

    char *mapping = mmap(NULL, mapping_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return HWF_FAIL(error, -errno, "cannot map %s for the array: %m", hwf_format_bytes(bytes).text);
    madvise(mapping, mapping_bytes, MADV_HUGEPAGE);
    *ret = (struct hwf_array){type, count, mapping + -(uintptr_t)mapping % HUGE_PAGE_BYTES, mapping, mapping_bytes};
    return 0;
}

void hwf_array_clear(struct hwf_array *array)
{
    if (array->mapping)
        munmap(array->mapping, array->mapping_bytes);
    *array = (struct hwf_array){0};
}
