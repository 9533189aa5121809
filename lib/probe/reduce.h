/* What `hwfacts reduce` asks of the probe's operation "reduce". Its last answer is a struct hwf_reduction. */
#pragma once

#include "model/reduction.h"
#include "probe/accelerators.h"

struct hwf_reduce_settings {
    char *device;
    int64_t elements; /* 0 where it was not given, and so are the units */
    enum hwf_element_type type;
    int64_t warm_up;
    int64_t repetitions;
    enum hwf_scaling scaling;
    int64_t units;
    struct hwf_strings inside;
    int64_t tasklets;
    int64_t block_bytes;
    bool logs;
    char *program;
};
extern const struct hwf_setting hwf_reduce_settings_table[];

void hwf_reduce_settings_clear(struct hwf_reduce_settings *settings);

/* Fills zeroed RET, which is to be cleared even after a failure, from an object of strings. OPTIONS may be NULL. */
int hwf_reduce_settings_parse(const json_t *options, struct hwf_reduce_settings *ret, struct hwf_error *error);

/* The operation's arguments. What each field means stands in its row in reduce.c. */
struct hwf_reduce_order {
    struct hwf_accelerator accelerator;
    json_t *options;
    hwloc_bitmap_t cpus;
    hwloc_bitmap_t core_cpus;
    int64_t default_bytes;
    struct hwf_integer room_bytes;
};
HWF_DECLARE_RECORD(hwf_reduce_order);
