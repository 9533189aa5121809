/* What the kernels of both languages and the host must agree on. Plain numbers only, since PTX includes it too. */
#ifndef HWF_KERNEL_CONSTANTS
#define HWF_KERNEL_CONSTANTS

/* Threads in a group on a GPU. PTX always has this many; OpenCL may have a smaller power of two. */
#define HWF_GROUP_SIZE 256

/* In each iteration of an arithmetic kernel, every value goes through this many multiply-adds that each add 1. */
#define HWF_STEPS_PER_ITERATION 64

/* The pattern in memory counts up to here. Being prime, it never lines up with a page or a bank. */
#define HWF_PATTERN_PERIOD 65521

/*
 * The sparse matrix is a 27-point stencil on a grid with 128 x 128 points in a plane, which wraps around at its end.
 * The entries of a row are 1 to 27, and the vector counts from 1 to HWF_VECTOR_PERIOD.
 */
#define HWF_ROW_ENTRIES 27
#define HWF_GRID_SIDE 128
#define HWF_VECTOR_PERIOD 1021
/* On a GPU so many neighbouring threads share a row, so that they read neighbouring entries. */
#define HWF_THREADS_PER_ROW 4

#endif
