/* The memory test. Word I of a pattern is (random(KEY + I) & MASK) ^ FIXED, and an item is a pair of words. */
#define MAKE_PATTERN(pair, item) \
    ulong2 pair = (ulong2)(key + 2 * (item)) + (ulong2)(0, 1); \
    MIX(pair); \
    MIX(pair); \
    pair = pair & mask ^ fixed

KERNEL write_pattern(__global ulong2 *data, ulong items, ulong key, ulong mask, ulong fixed)
{
    EACH_ITEM(item, items) {
        MAKE_PATTERN(pair, item);
        data[item] = pair;
    }
}

/* Each group counts its right words. Each thread tells the number of its last wrong word, and the bits that differ. */
KERNEL check_pattern(__global ulong *partials, __global ulong2 *faults, __global const ulong2 *restrict data,
                     ulong items, ulong key, ulong mask, ulong fixed)
{
    ulong2 fault = 0;
    ulong total = 0;

    EACH_ITEM(item, items) {
        MAKE_PATTERN(pair, item);
        pair ^= data[item];
        total += (pair.s0 == 0) + (pair.s1 == 0);
        if (pair.s0 != 0)
            fault = (ulong2)(2 * item, pair.s0);
        if (pair.s1 != 0)
            fault = (ulong2)(2 * item + 1, pair.s1);
    }
    faults[get_global_id(0)] = fault;
    STORE_GROUP_SUM(ulong, partials, total);
}
