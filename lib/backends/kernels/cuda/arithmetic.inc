/*
 * The body of every arithmetic kernel. The including file declares the values, of the type REAL, and defines
 * EACH_VALUE(DO) and ITERATION. Value K of a thread starts at seed + %local + K, and all stay whole numbers below 2^24,
 * so the group's sum is known exactly, whatever the order of the additions.
 */
#define START(value) cvt.rn.REAL.u32 value, %start; add.u32 %start, %start, 1;
#define COLLECT(value) cvt.rzi.u32.REAL %whole, value; add.u32 %total, %total, %whole;
#define SUM_TYPE u32
#define SUM_BYTES 4

    BUFFER(partials)
    NUMBER_32(iterations)
    NUMBER_32(seed)
    .reg .u32 %start, %whole, %total;
    .reg .pred %again;

    add.u32 %start, %seed, %local;
    EACH_VALUE(START)
ITERATE:
    .pragma "nounroll";
    ITERATION
    sub.u32 %iterations, %iterations, 1;
    setp.ne.u32 %again, %iterations, 0;
    @%again bra.uni ITERATE;

    mov.u32 %total, 0;
    EACH_VALUE(COLLECT)
#include "store_group_sum.inc"
