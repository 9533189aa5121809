#pragma once

#include <string.h>

#define HWF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HWF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HWF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define HWF_SWAP(a, b) \
    do { \
        __typeof__(a) swapped_ = (a); \
        (a) = (b); \
        (b) = swapped_; \
    } while (0)

#define HWF_PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define HWF_UNUSED __attribute__((unused))
