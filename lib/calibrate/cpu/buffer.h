/* The workers' memory: one mapping, with an equal share for each worker, kept from step to step. */
#pragma once

#include "calibrate/step.h"

/* A zeroed buffer holds nothing. */
struct hwf_cpu_buffer {
    char *data;
    size_t share_bytes;  /* what each worker uses */
    size_t stride_bytes; /* from one worker's share to the next */
    int *nodes;          /* where each share belongs, as in placement.h */
    bool small_pages;    /* much of it got no huge pages, because they are off or memory is fragmented */

    void *mapping;
    size_t mapping_bytes;
    size_t data_bytes;
    int node;            /* where all pages lie, or HWF_LOCAL_MEMORY where each worker's lie on its own node */
    long faults_before;  /* the process's, when it was last prepared */
    hwloc_bitmap_t cpus; /* of the workers that it was mapped for */
};

/* Keeps the pages where they suit STEP, and maps anew otherwise. The workers' first touch brings them in. */
int hwf_cpu_buffer_prepare(struct hwf_cpu_buffer *buffer, const struct hwf_root *root, const struct hwf_step *step,
                           struct hwf_error *error);
/* Once it is filled: notes the size of its pages. -ENOMEM, with a message, where they lie on the wrong node. */
int hwf_cpu_buffer_inspect(struct hwf_cpu_buffer *buffer, const struct hwf_root *root, const struct hwf_step *step,
                           struct hwf_error *error);

/* Gives the pages back but keeps the addresses, for workers that have yet to notice that they were stopped. */
void hwf_cpu_buffer_drop(struct hwf_cpu_buffer *buffer);
void hwf_cpu_buffer_clear(struct hwf_cpu_buffer *buffer);
