/* The sparse matrix-vector product in FP64, on compressed rows with indices of 32 bits. */

/* Writes the matrix and the vector that constants.h describes. */
KERNEL build_matrix(__global uint *starts, __global uint *columns, __global double *values, __global double *x,
                    ulong rows)
{
    EACH_ITEM(item, rows * HWF_ROW_ENTRIES) {
        uint entry = item, row = entry / HWF_ROW_ENTRIES, place = entry % HWF_ROW_ENTRIES;
        /* The place in the row, written in base 3, is the step along each axis. */
        uint offset = (place / 9 * HWF_GRID_SIDE + place / 3 % 3) * HWF_GRID_SIDE + place % 3;

        columns[entry] = (row + offset) % (uint)rows;
        values[entry] = place + 1;
        if (entry <= rows)
            starts[entry] = entry * HWF_ROW_ENTRIES;
        if (entry < rows)
            x[entry] = entry % HWF_VECTOR_PERIOD + 1;
    }
}

/* y = A x. On a GPU the rows fill the groups exactly, with HWF_THREADS_PER_ROW threads each. */
KERNEL spmv(__global const uint *restrict starts, __global const uint *restrict columns,
            __global const double *restrict values, __global const double *restrict x, __global double *restrict y,
            ulong rows)
{
#if ON_CPU
    EACH_ITEM(row, rows) {
        double total = 0;
        for (uint entry = starts[row]; entry < starts[row + 1]; entry++)
            total += values[entry] * x[columns[entry]];
        y[row] = total;
    }
#else
    __local double parts[GROUP_SIZE];
    uint own = get_local_id(0), row = get_global_id(0) / HWF_THREADS_PER_ROW, lane = own % HWF_THREADS_PER_ROW;
    double total = 0;

    for (uint entry = starts[row] + lane; entry < starts[row + 1]; entry += HWF_THREADS_PER_ROW)
        total += values[entry] * x[columns[entry]];
    parts[own] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0) {
        for (int other = 1; other < HWF_THREADS_PER_ROW; other++)
            total += parts[own + other];
        y[row] = total;
    }
#endif
}
