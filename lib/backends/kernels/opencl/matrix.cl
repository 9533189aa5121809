/*
 * Each group makes the same row of random matrices from SEED, multiplies them, and gives a hash of every bit of the
 * products. fma() rounds alike everywhere, so the host gets that hash too: see gpu_test/reference.c.
 */
#if TYPE_BYTES == 4
#define OPERAND(state) as_float((uint)(state) & HWF_RANDOM_BITS_32 | HWF_FIXED_BITS_32)
#define BITS(value) as_uint(value)
#else
#define OPERAND(state) as_double((state) & HWF_RANDOM_BITS_64 | HWF_FIXED_BITS_64)
#define BITS(value) as_ulong(value)
#endif

#define FOUR JOIN(TYPE, 4)
#define STEP_LENGTH (2 * HWF_MATRIX_SIDE)
#define ELEMENTS (HWF_MATRIX_DEPTH * STEP_LENGTH)
#define TILES_IN_ROW (HWF_MATRIX_SIDE / 4)
#define EACH_TILE(tile) for (uint tile = get_local_id(0); tile < HWF_MATRIX_TILES; tile += GROUP_SIZE)
#define FOLD_ONE(value) (hash += BITS(value), MIX(hash))
#define FOLD(row) (FOLD_ONE(row.s0), FOLD_ONE(row.s1), FOLD_ONE(row.s2), FOLD_ONE(row.s3))

KERNEL multiply(__global ulong *partials, ulong products, ulong seed)
{
    __local TYPE operands[ELEMENTS] __attribute__((aligned(32)));
    ulong total = 0;

    for (; products > 0; products--, seed += HWF_MATRIX_TILES) {
        EACH_TILE(tile) {
            ulong state = seed + tile;

            MIX(state);
#pragma unroll
            for (uint element = 0; element < ELEMENTS; element += HWF_MATRIX_TILES) {
                MIX(state);
                operands[element + tile] = OPERAND(state);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        EACH_TILE(tile) {
            FOUR a = 0, b = 0, c = 0, d = 0;
            ulong hash = seed + tile;

#pragma unroll 4
            for (uint step = 0; step < HWF_MATRIX_DEPTH; step++) {
                __local const FOUR *both = (__local const FOUR *)&operands[step * STEP_LENGTH];
                FOUR left = both[tile / TILES_IN_ROW], right = both[TILES_IN_ROW + tile % TILES_IN_ROW];

                a = fma((FOUR)left.s0, right, a);
                b = fma((FOUR)left.s1, right, b);
                c = fma((FOUR)left.s2, right, c);
                d = fma((FOUR)left.s3, right, d);
            }
            FOLD(a), FOLD(b), FOLD(c), FOLD(d);
            total += hash;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    STORE_GROUP_SUM(ulong, partials, total);
}
