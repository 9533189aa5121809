/*
 * The run of tests that was last started, by a request or after a reboot. Each device goes through its own steps: one
 * of tests, or in a burn-in several, with benchmarks before and after each. When the steps have ended, the run waits
 * for the node to look for errors, and is then concluded.
 */
#pragma once

#include "calibrate/queue_background.h"
#include "calibrate/test/history.h"
#include "calibrate/test/settings.h"

struct hwf_tested_device {
    struct hwf_plan plan; /* its benchmarks, and last the step of tests */
    size_t position;
    int64_t rounds;       /* of tests */
    int64_t started_usec; /* of the step that runs */
    int64_t tested_usec;
    bool running;
    bool tests_are_done;
    bool finished;
    struct hwf_test_results latest; /* of the step that runs */
};

struct hwf_test_queue {
    struct hwf_queue base;
    const struct hwf_background_queue *background; /* for the facts and the limits */
    struct hwf_test_history *history;

    struct hwf_test_request request;
    struct hwf_test run; /* without tests and parts until it is concluded */
    HWF_LIST(struct hwf_tested_device) devices;
    struct hwf_test_tally tally;    /* of the steps that have ended */
    struct hwf_test_tally failures; /* as first reported */
    struct hwf_calibration figures; /* the undisturbed results of a burn-in's benchmarks, oldest first */
    enum hwf_run_outcome ending;    /* HWF_RUN_NONE while steps may start */
    int64_t asked_usec;
    int64_t load_started_usec; /* 0 before the first step */
    int64_t load_ended_usec;
    int64_t kept_usec; /* when the history last got a copy */
    bool awaits_probes;
    bool has_news;
};

void hwf_test_queue_init(struct hwf_test_queue *queue, const struct hwf_background_queue *background,
                         struct hwf_test_history *history);
void hwf_test_queue_clear(struct hwf_test_queue *queue);

/*
 * Replaces the last run, of which no step runs, by a new one. BLOCKERS has a bit for each enum hwf_blocker that is
 * present. An AUTOMATIC run waits for an idle node, and yields. -EINVAL or -EBUSY, with a message, change nothing.
 */
int hwf_test_queue_start(struct hwf_test_queue *queue, const struct hwf_test_request *request, unsigned blockers,
                         bool automatic, struct hwf_now now, struct hwf_error *error);

/* Lets no further step start. WHY may be NULL. */
void hwf_test_queue_end(struct hwf_test_queue *queue, const char *why, struct hwf_now now);

bool hwf_test_queue_is_running(const struct hwf_test_queue *queue);
/* Whether all steps have ended, and the run is yet to be concluded. */
bool hwf_test_queue_awaits_conclusion(const struct hwf_test_queue *queue);

/* Adds JUDGED, which is what the node saw meanwhile and may be NULL, gives the verdict and tells the history. */
void hwf_test_queue_conclude(struct hwf_test_queue *queue, const struct hwf_test_results *judged, struct hwf_now now);

/* Fills zeroed RET with the run as it stands. With BRIEF it has the failures alone for its tests, and is cheap. */
int hwf_test_queue_describe(const struct hwf_test_queue *queue, struct hwf_now now, bool brief, struct hwf_test *ret);
