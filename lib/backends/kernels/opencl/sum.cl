/* Adds up COUNT elements into one partial sum for each group. A thread has four loads under way at once. */
#define ADD_FOUR(apart) \
    (first += vectors[item], second += vectors[item + (apart)], third += vectors[item + 2 * (apart)], \
     fourth += vectors[item + 3 * (apart)])

KERNEL sum(__global TYPE *partials, __global const TYPE *restrict data, ulong count)
{
    __global const VECTOR *vectors = (__global const VECTOR *)data;
    ulong whole_vectors = count / WIDTH, item = FIRST_ITEM(whole_vectors), end = END_ITEM(whole_vectors);
    VECTOR first = 0, second = 0, third = 0, fourth = 0;

#if ON_CPU
    /* A prefetcher stops at the end of each small page. With four stretches, the others go on meanwhile. */
    ulong quarter = (end - item) / 4;
    for (ulong left = quarter; left > 0; left--, item++)
        ADD_FOUR(quarter);
    item += 3 * quarter;
#else
    for (; item + 3 * ITEM_STRIDE < end; item += 4 * ITEM_STRIDE)
        ADD_FOUR(ITEM_STRIDE);
#endif
    for (; item < end; item += ITEM_STRIDE)
        first += vectors[item];

    TYPE lanes[WIDTH], total = 0;
    JOIN(vstore, WIDTH)(first + second + third + fourth, 0, lanes);
    for (int lane = 0; lane < WIDTH; lane++)
        total += lanes[lane];
    for (item = whole_vectors * WIDTH + get_global_id(0); item < count; item += get_global_size(0))
        total += data[item];
    STORE_GROUP_SUM(TYPE, partials, total);
}
