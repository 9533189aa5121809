/*
 * Peak rate of multiply-adds, on CHAINS independent vectors. Value K of a thread starts at seed + its local id + K, and
 * all stay whole numbers below 2^24, so the group's sum is known exactly. ONE is an argument so that the compiler
 * cannot turn the multiply-adds into additions. STAMPS is for PTX, since OpenCL has no cycle counter.
 */
__constant TYPE lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

#define EIGHT_CHAINS(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7)
#if CHAINS == 12
#define EACH_CHAIN(DO) EIGHT_CHAINS(DO) DO(8) DO(9) DO(10) DO(11)
#else
#define EACH_CHAIN(DO) EIGHT_CHAINS(DO)
#endif

#define START(number) VECTOR chain##number = first + (TYPE)(number * WIDTH);
#define COLLECT(number) wholes += JOIN(convert_uint, WIDTH)(chain##number);

/*
 * RDNA 3 and 4 reach their peak only with two multiply-adds in one instruction, whose registers must lie in different
 * banks. The compiler does not see to that, so chain N is given the registers 10 N and 10 N + 1.
 */
#if WAVE == 32 && TYPE_BYTES == 4 && (defined(__GFX11__) || defined(__GFX12__))
#define STEP(number) \
    __asm__("v_dual_fmac_f32 v" #number "0, v2, v2 :: v_dual_fmac_f32 v" #number "1, v3, v3" \
            : "+{v[" #number "0:" #number "1]}"(chain##number) \
            : "{v[2:3]}"(factor));
#else
#define STEP(number) chain##number = chain##number * factor + factor;
#endif

/* Unrolled further, a CPU's loop would outgrow its cache of decoded instructions. A GPU pays for each turn. */
#if ON_CPU
#define STEPS_IN_LOOP 4
#else
#define STEPS_IN_LOOP 32
#endif

KERNEL arithmetic(__global uint *partials, __global ulong *stamps, ulong iterations, ulong seed, ulong one)
{
    VECTOR factor = (TYPE)(uint)one;
    VECTOR first = JOIN(vload, WIDTH)(0, lane_numbers) + (TYPE)(uint)(seed + get_local_id(0));
    EACH_CHAIN(START)

    for (uint left = iterations * (HWF_STEPS_PER_ITERATION / STEPS_IN_LOOP); left > 0; left--) {
#pragma unroll
        for (int step = 0; step < STEPS_IN_LOOP; step++) {
            EACH_CHAIN(STEP)
        }
    }

    JOIN(uint, WIDTH) wholes = 0;
    EACH_CHAIN(COLLECT)
    uint lanes[WIDTH], total = 0;
    JOIN(vstore, WIDTH)(wholes, 0, lanes);
    for (int lane = 0; lane < WIDTH; lane++)
        total += lanes[lane];
    STORE_GROUP_SUM(uint, partials, total);
}
