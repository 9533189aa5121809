/* y = A x, with A in compressed sparse rows: the 27-point stencil of a grid that wraps round, as solvers have it. */
#include "calibrate/cpu/kernels/task.h"

#define POINTS 27
#define GRID_SIDE 32
#define ROW_BYTES (POINTS * (sizeof(double) + sizeof(uint32_t)) + 2 * sizeof(double) + sizeof(uint32_t))
#define MAX_ROWS (UINT32_MAX / POINTS - 1)

struct matrix {
    double *values;
    double *x;
    double *y;
    uint32_t *columns;
    uint32_t *row_starts;
};

static struct matrix lay_out(const struct hwf_task *task)
{
    struct matrix matrix = {.values = (double *)task->buffer};

    matrix.x = matrix.values + POINTS * task->length;
    matrix.y = matrix.x + task->length;
    matrix.columns = (uint32_t *)(matrix.y + task->length);
    matrix.row_starts = matrix.columns + POINTS * task->length;
    return matrix;
}

static uint32_t column_of(const struct hwf_task *task, size_t row, unsigned point)
{
    size_t column = row + point % 3 + GRID_SIDE * (point / 3 % 3 + GRID_SIDE * (point / 9));

    return column < task->length ? column : column % task->length;
}

/* Whole numbers, so that the sum is exact in any order. */
static double value_of(size_t row, unsigned point)
{
    return (int)(1 + point + row % 8);
}

bool hwf_spmv_prepare(struct hwf_task *task)
{
    task->length = HWF_MIN((task->buffer_bytes - sizeof(uint32_t)) / ROW_BYTES, MAX_ROWS);

    struct matrix matrix = lay_out(task);
    size_t end = HWF_MIN(task->filled + HWF_FILL_BYTES / ROW_BYTES, task->length);
    for (size_t row = task->filled; row < end; row++) {
#pragma GCC unroll 27
        for (unsigned point = 0; point < POINTS; point++) {
            matrix.values[row * POINTS + point] = value_of(row, point);
            matrix.columns[row * POINTS + point] = column_of(task, row, point);
        }
        matrix.x[row] = row;
        matrix.y[row] = 0;
        matrix.row_starts[row] = row * POINTS;
    }
    matrix.row_starts[end] = end * POINTS;
    task->filled = end;
    return end == task->length;
}

/* Four sums, so that a row is not one long chain of dependent additions. */
static void multiply(struct matrix matrix, size_t first, size_t end)
{
    for (size_t row = first; row < end; row++) {
        size_t entry = matrix.row_starts[row], last = matrix.row_starts[row + 1];
        double sums[4] = {0};

        for (; entry + 4 <= last; entry += 4)
#pragma GCC unroll 4
            for (unsigned i = 0; i < 4; i++)
                sums[i] += matrix.values[entry + i] * matrix.x[matrix.columns[entry + i]];
        for (; entry < last; entry++)
            sums[0] += matrix.values[entry] * matrix.x[matrix.columns[entry]];
        matrix.y[row] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
}

static double expected_row(const struct hwf_task *task, size_t row)
{
    double sum = 0;

    for (unsigned point = 0; point < POINTS; point++)
        sum += value_of(row, point) * column_of(task, row, point);
    return sum;
}

double hwf_spmv_run(struct hwf_task *task, unsigned rounds)
{
    struct matrix matrix = lay_out(task);
    size_t count = HWF_MIN(rounds, task->length - task->position);
    size_t end = task->position + count;
    size_t stride = hwf_check_stride(task, count);

    for (size_t back = 1; back <= count; back += stride)
        matrix.y[end - back] = -1;
    multiply(matrix, task->position, end);
    for (size_t back = 1; back <= count; back += stride)
        if (matrix.y[end - back] != expected_row(task, end - back))
            task->wrong = true;

    task->position = end % task->length;
    return 2.0 * POINTS * count;
}
