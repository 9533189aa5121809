/* Values that may be unknown. All zero bytes mean unknown, so a zeroed struct of facts claims nothing. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

struct hwf_integer {
    bool known;
    int64_t value;
};

struct hwf_number {
    bool known;
    double value;
};

struct hwf_flag {
    bool known;
    bool value;
};

/* Wall-clock time since 1970. Its text holds milliseconds. */
struct hwf_time {
    bool known;
    int64_t usec;
};

static inline struct hwf_integer hwf_integer(int64_t value)
{
    return (struct hwf_integer){true, value};
}

/* Unknown unless VALUE is finite. */
static inline struct hwf_number hwf_number(double value)
{
    return isfinite(value) ? (struct hwf_number){true, value} : (struct hwf_number){0};
}

static inline struct hwf_flag hwf_flag(bool value)
{
    return (struct hwf_flag){true, value};
}

static inline bool hwf_is_false(struct hwf_flag flag)
{
    return flag.known && !flag.value;
}

/* VALUE times FACTOR, for a change of unit. Unknown unless VALUE is positive and the product fits. */
static inline struct hwf_integer hwf_integer_scale(struct hwf_integer value, int64_t factor)
{
    int64_t product;

    if (!value.known || value.value <= 0 || __builtin_mul_overflow(value.value, factor, &product))
        return (struct hwf_integer){0};
    return hwf_integer(product);
}
