/*
 * Peak rate of AMD's matrix cores, FP16 into FP32, on the random factors of constants.h. Each of the four sums pairs
 * them differently, so that the cores' inputs change with every product. The sums start and end as in fma.cl.
 * The host names the instruction for 16 x 16 x 16, and WIDTH is the number of elements of a sum that a thread holds.
 */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#if defined(MFMA)
#define PRODUCT(left, right, sum) \
    __builtin_amdgcn_mfma_f32_16x16x16f16(as_half4((left).s01), as_half4((right).s01), sum, 0, 0, 0)
#elif defined(WMMA_GFX11)
#define PRODUCT(left, right, sum) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as_half16(left), as_half16(right), sum)
#elif defined(WMMA_GFX12)
#define PRODUCT(left, right, sum) \
    __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as_half8((left).lo), as_half8((right).lo), sum)
#endif

/* RDNA 3 wants the same factors in both halves of a wave. */
#ifdef WMMA_GFX11
#define PLACE (get_local_id(0) & ~16)
#else
#define PLACE get_local_id(0)
#endif
#define FACTOR(plane) (uint8)(factors[(plane) * HWF_GROUP_SIZE + PLACE], factors[((plane) + 1) * HWF_GROUP_SIZE + PLACE])

#define MULTIPLY_ALL(left_x, left_y, right_x, right_y) \
    (a = PRODUCT(left_x, right_y, a), b = PRODUCT(left_y, right_x, b), c = PRODUCT(left_x, right_x, c), \
     d = PRODUCT(left_y, right_y, d))
#define WHOLE(sum) JOIN(convert_uint, WIDTH)(sum)

__constant float lane_numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};

KERNEL arithmetic(__global uint *partials, __global const uint4 *restrict factors, ulong iterations, ulong seed,
                  ulong one)
{
    uint8 x = FACTOR(0), y = FACTOR(2), x_twin = FACTOR(4), y_twin = FACTOR(6);
    VECTOR a = JOIN(vload, WIDTH)(0, lane_numbers) + (float)(uint)(seed + get_local_id(0));
    VECTOR b = a + WIDTH, c = b + WIDTH, d = c + WIDTH;

#pragma nounroll
    for (uint left = iterations; left > 0; left--) {
        MULTIPLY_ALL(x, y, x, y);
        MULTIPLY_ALL(x_twin, y_twin, x, y);
        MULTIPLY_ALL(x, y, x_twin, y_twin);
        MULTIPLY_ALL(x_twin, y_twin, x_twin, y_twin);
    }

    uint lanes[WIDTH], total = 0;
    JOIN(vstore, WIDTH)(WHOLE(a) + WHOLE(b) + WHOLE(c) + WHOLE(d), 0, lanes);
    for (int lane = 0; lane < WIDTH; lane++)
        total += lanes[lane];
    STORE_GROUP_SUM(uint, partials, total);
}
