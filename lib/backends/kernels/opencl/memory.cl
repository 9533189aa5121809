/* Kernels on arrays of FP32. */

/* An ordinary store makes a CPU read the line first, which is traffic that the triad does not count. */
#define STORE(value, pointer) (*(pointer) = (value))
#if ON_CPU && defined(__has_builtin)
#if __has_builtin(__builtin_nontemporal_store)
#undef STORE
#define STORE __builtin_nontemporal_store
#endif
#endif

KERNEL fill(__global float *out, ulong count, ulong shift)
{
    EACH_ITEM(i, count)
        out[i] = (uint)(i + shift) % HWF_PATTERN_PERIOD;
}

/* COUNT elements, which fill the vectors exactly. */
KERNEL triad(__global VECTOR *restrict a, __global const VECTOR *restrict b, __global const VECTOR *restrict c,
             ulong count, ulong factor)
{
    float scale = (uint)factor;

    EACH_ITEM(i, count / WIDTH)
        STORE(b[i] + scale * c[i], &a[i]);
}

/* The least that a launch can do and still prove that it ran. */
KERNEL count_launch(__global uint *counter)
{
    if (get_global_id(0) == 0)
        *counter += 1;
}
