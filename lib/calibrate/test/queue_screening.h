/*
 * Tests in a share of idle time: short steps on all cores with a piece of one NUMA node's memory, and on each GPU in
 * turn. It works for a while, and then has no work for as long as its share asks.
 */
#pragma once

#include "calibrate/queue_background.h"
#include "calibrate/test/history.h"
#include "calibrate/test/settings.h"

struct hwf_screening_queue {
    struct hwf_queue base;
    const struct hwf_background_queue *background; /* for the facts, the limits and the accelerators */
    struct hwf_test_history *history;              /* has its position and its coverage */
    const struct hwf_test_settings *settings;      /* NULL where it never runs */

    bool running;
    int64_t started_usec; /* of that step */
    struct hwf_time started_at;
    struct hwf_test_results latest; /* of that step */
    int64_t used_usec;              /* since the last rest */
    int64_t rested_usec;            /* when that began */
    int64_t rest_earned_usec;       /* the work that it makes up for */
    int64_t saved_usec;
    bool is_unsaved;
    struct hwf_error problem; /* of the last step */
    bool has_news;
};

void hwf_screening_queue_init(struct hwf_screening_queue *queue, const struct hwf_background_queue *background,
                              struct hwf_test_history *history, const struct hwf_test_settings *settings);
void hwf_screening_queue_clear(struct hwf_screening_queue *queue);

/* Has the coverage written, where it is newer than the file. */
void hwf_screening_queue_save(struct hwf_screening_queue *queue, struct hwf_now now);

/* Fills the state, reason and share of SCREENING. WAIT_REASON says what keeps it from the node, should it want it. */
void hwf_screening_queue_describe(const struct hwf_screening_queue *queue, const char *wait_reason, struct hwf_now now,
                                  struct hwf_screening *screening);
