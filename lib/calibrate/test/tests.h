/* The scheduler's two queues of tests, with the history that they share. */
#pragma once

#include "calibrate/test/queue_screening.h"
#include "calibrate/test/queue_test.h"

/* It must not move. */
struct hwf_tests {
    struct hwf_test_history history;
    struct hwf_test_queue queue;
    struct hwf_screening_queue screening;
    struct hwf_error wait_reason; /* of screening, as last told */
};

/*
 * Whether the queues would describe themselves differently than at the last call. CHOSEN is the queue that has work,
 * or NULL, and GATE_REASON says what that waits for.
 */
bool hwf_tests_take_news(struct hwf_tests *tests, const struct hwf_queue *chosen, const char *gate_reason);

/* Fills zeroed RET: the run that is under way, or else the last one that tested anything. */
int hwf_tests_describe(const struct hwf_tests *tests, struct hwf_now now, struct hwf_test *ret);

/* Notes what was covered, after the last report. */
void hwf_tests_stop(struct hwf_tests *tests, struct hwf_now now);
void hwf_tests_clear(struct hwf_tests *tests);
