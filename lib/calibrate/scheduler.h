/*
 * Gives the node to one queue at a time, in the order request, test, background, screening, and its steps to the
 * executors. It asks the gate for a queue that waits for idleness, and ends a turn when a blocker appears. For the
 * loop's thread alone.
 */
#pragma once

#include "base/clock.h"
#include "calibrate/exec/executor.h"
#include "calibrate/settings.h"
#include "calibrate/test/queue_test.h"
#include "store/store.h"

/* All that it points to outlives the scheduler. The settings may change in place, at a reload. */
struct hwf_scheduler_setup {
    sd_event *event;
    struct hwf_sources *sources;
    const struct hwf_calibration_settings *settings;
    const struct hwf_test_settings *test_settings; /* may be NULL, for no screening */
    const struct hwf_log *log;
    const struct hwf_root *root;            /* may be NULL for a recording */
    bool recorded;                          /* stored results are served, and nothing is measured */
    bool resident;                          /* false in a command, which measures only what it asks for */
    struct hwf_store *store;                /* may be NULL */
    const char *const *inhibit_directories; /* HWF_INHIBIT_PLACES of them */

    struct hwf_executor *executors[HWF_EXECUTORS]; /* are handed over; that of accelerators may be NULL */
    struct hwf_executor *cpu_tests;                /* the same, for steps of tests on the CPUs */
    struct hwf_now (*clock)(void *userdata);

    /* Called from the loop, never from within a call to the scheduler, when it would describe itself differently. */
    void (*changed)(void *userdata);
    void *userdata;
};

struct hwf_scheduler;

int hwf_scheduler_new(const struct hwf_scheduler_setup *setup, struct hwf_scheduler **ret);

/* Ends all work for good, promptly even where a job starves the workers, and has the results written. */
void hwf_scheduler_stop(struct hwf_scheduler *scheduler);
void hwf_scheduler_free(struct hwf_scheduler *scheduler);

/* Has the limits and the stored results read again; BEFORE_WORK, the blockers too. A request comes after the latter. */
void hwf_scheduler_refresh(struct hwf_scheduler *scheduler, bool before_work);

/* Does what is due by its clock, and returns how long it then sleeps. Its own timers call this. */
int64_t hwf_scheduler_run(struct hwf_scheduler *scheduler);

/* Has it look at everything in the loop's next turn. No step starts while a source is busy, so call it after one was.
 */
void hwf_scheduler_wake(struct hwf_scheduler *scheduler);

/*
 * Says what the machine is: at the start, and after each discovery, probe answer and reload. It copies what it needs.
 * SETTLED says that the probes have answered.
 */
int hwf_scheduler_set_facts(struct hwf_scheduler *scheduler, const struct hwf_facts *facts, bool settled);

/* Fills zeroed RET. */
int hwf_scheduler_describe(const struct hwf_scheduler *scheduler, struct hwf_calibration *ret);

/* The same without results, history and devices. It is cheap, and moves on between two calls of CHANGED. */
int hwf_scheduler_describe_progress(const struct hwf_scheduler *scheduler, struct hwf_calibration *ret);

/* Measures at once. -EINVAL for a wrong request, -EBUSY where it cannot be done now; both with a message. */
int hwf_scheduler_request(struct hwf_scheduler *scheduler, const struct hwf_calibration_request *request,
                          struct hwf_error *error);

/* Asks that a result be measured again when the node is next idle, because it looks wrong. Repeats are harmless. */
void hwf_scheduler_recheck(struct hwf_scheduler *scheduler, const struct hwf_result *result);

/*
 * Starts a run of tests, or cancels it. One that is AUTOMATIC waits for an idle node, and gives way to any request.
 * Fails as hwf_scheduler_request() does.
 */
int hwf_scheduler_request_test(struct hwf_scheduler *scheduler, const struct hwf_test_request *request, bool automatic,
                               struct hwf_error *error);

/* The run that was last started. Once it awaits its conclusion, the owner is to give that. */
const struct hwf_test_queue *hwf_scheduler_test_queue(const struct hwf_scheduler *scheduler);
void hwf_scheduler_conclude_test(struct hwf_scheduler *scheduler, const struct hwf_test_results *judged);

/* Says which boot the failures and passes from now on are of. */
void hwf_scheduler_set_boot(struct hwf_scheduler *scheduler, const char *boot_id);

/* Both fill zeroed RET: with the whole section, and with the run that was last started, in brief. */
int hwf_scheduler_describe_tests(const struct hwf_scheduler *scheduler, struct hwf_test *ret);
int hwf_scheduler_describe_test_progress(const struct hwf_scheduler *scheduler, struct hwf_test *ret);
