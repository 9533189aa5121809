/*
 * Stands before every other file, after constants.h. The host defines ON_CPU as 0 or 1, GROUP_SIZE, which is 1 on a
 * CPU, and for the file's arrays their element TYPE, its TYPE_BYTES, and the WIDTH of their vectors, which is at least
 * 2. WAVE is the number of threads that an AMD GPU runs in step, and else 0.
 */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

/* a * b + c is then the device's fastest multiply-add, where fma() would be emulated on one that cannot fuse. */
#pragma OPENCL FP_CONTRACT ON

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define VECTOR JOIN(TYPE, WIDTH)

/* One round of the tests' random numbers. */
#define MIX(value) ((value) *= (ulong)HWF_MIXER, (value) ^= (value) >> 32)

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void

/* A thread's share of COUNT items: one stretch for a CPU's prefetcher, and on a GPU next to its neighbours' items. */
#if ON_CPU
#define FIRST_ITEM(count) ((ulong)(count) * get_global_id(0) / get_global_size(0))
#define END_ITEM(count) ((ulong)(count) * (get_global_id(0) + 1) / get_global_size(0))
#define ITEM_STRIDE 1
#else
#define FIRST_ITEM(count) get_global_id(0)
#define END_ITEM(count) (count)
#define ITEM_STRIDE get_global_size(0)
#endif
#define EACH_ITEM(item, count) \
    for (ulong item = FIRST_ITEM(count), end = END_ITEM(count); item < end; item += ITEM_STRIDE)

/* Adds up TOTAL over the group, and stores that in the group's element of PARTIALS. */
#define STORE_GROUP_SUM(type, partials, total) \
    __local type totals[GROUP_SIZE]; \
    size_t own = get_local_id(0); \
    totals[own] = total; \
    for (size_t upper = GROUP_SIZE / 2; upper > 0; upper /= 2) { \
        barrier(CLK_LOCAL_MEM_FENCE); \
        if (own < upper) \
            totals[own] += totals[own + upper]; \
    } \
    if (own == 0) \
        partials[get_group_id(0)] = totals[0]
