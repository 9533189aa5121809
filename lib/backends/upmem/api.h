/* Our own declarations of UPMEM's libdpu. Handles are plain pointers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Each is the constant of dpu.h that has the same name without "HWF_". */
enum {
    HWF_DPU_ERR_ALLOCATION = 4,
    HWF_DPU_SYNCHRONOUS = 1,
    HWF_DPU_XFER_TO_DPU = 0,
    HWF_DPU_XFER_FROM_DPU = 1,
    HWF_DPU_XFER_DEFAULT = 0,
};

#define HWF_DPU_ALLOCATE_ALL UINT32_MAX

/* The library fills these, and we only hand them back; but they go by value, so their layout must be its own. */
struct hwf_dpu_set {
    int kind;
    void *contents[2];
};

struct hwf_dpu_rank_iterator {
    struct hwf_dpu_set *set;
    uint32_t count;
    uint32_t next_idx;
    bool has_next;
    struct hwf_dpu_set next;
};

struct hwf_dpu_iterator {
    struct hwf_dpu_rank_iterator rank_iterator;
    uint32_t count; /* of the DPUs before next */
    uint32_t next_idx;
    bool has_next;
    struct hwf_dpu_set next;
};

struct hwf_dpu {
    void *library;

    int (*dpu_alloc)(uint32_t dpus, const char *profile, struct hwf_dpu_set *set);
    int (*dpu_free)(struct hwf_dpu_set set);
    int (*dpu_get_nr_dpus)(struct hwf_dpu_set set, uint32_t *dpus);
    int (*dpu_load)(struct hwf_dpu_set set, const char *path, void **program);
    int (*dpu_prepare_xfer)(struct hwf_dpu_set dpu, void *buffer);
    int (*dpu_push_xfer)(struct hwf_dpu_set set, int direction, const char *symbol, uint32_t offset, size_t bytes,
                         int flags);
    int (*dpu_launch)(struct hwf_dpu_set set, int policy);
    struct hwf_dpu_iterator (*dpu_set_dpu_iterator_from)(struct hwf_dpu_set *set);
    void (*dpu_set_dpu_iterator_next)(struct hwf_dpu_iterator *iterator);

    /* These may be NULL. */
    const char *(*dpu_error_to_string)(int code);
    int (*dpu_log_read)(struct hwf_dpu_set dpu, FILE *stream);
    void *(*dpu_from_set)(struct hwf_dpu_set dpu);
    void *(*dpu_get_rank)(void *dpu);
    uint32_t (*dpu_get_rank_id)(void *rank);
    int (*dpu_get_rank_numa_node)(void *rank);
};
