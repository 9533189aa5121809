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

/*
 * The factors of the tensor kernels are FP16 matrices X = 1 + R with random whole R, and their twins X' = 1 - R. Since
 * X + X' is 2 everywhere, the four products XY + X'Y + XY' + X'Y' of depth 16 add exactly 64 to each element, whichever
 * thread holds which of them. They lie in planes of 16 bytes for each thread: two of X, two of Y, then their twins.
 */
#define HWF_FACTOR_PLANES 8

/* The tests' random numbers come from repeating x *= HWF_MIXER, x ^= x >> 32, which loses no bit. */
#define HWF_MIXER 0x9E3779B97F4A7C15

/*
 * The matrix test multiplies 64 x HWF_MATRIX_DEPTH by HWF_MATRIX_DEPTH x 64, in 256 tiles of 4 x 4. For each step of
 * the depth, shared memory has a column of the first factor and then a row of the second.
 */
#define HWF_MATRIX_DEPTH 24
#define HWF_MATRIX_SIDE 64
#define HWF_MATRIX_TILES 256
/* An operand keeps these random bits and has these set: either sign, any mantissa, and a size from 1/8 to 2. */
#define HWF_RANDOM_BITS_32 0x81FFFFFF
#define HWF_FIXED_BITS_32 0x3E000000
#define HWF_RANDOM_BITS_64 0x803FFFFFFFFFFFFF
#define HWF_FIXED_BITS_64 0x3FC0000000000000

#endif
