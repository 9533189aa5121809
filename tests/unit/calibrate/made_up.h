/* Machines and results for the tests of planning and keeping. */
#pragma once

#include "calibrate/cpu/method.h"
#include "calibrate/queue_background.h"
#include "support/testing.h"

struct shape {
    int packages;
    int numa_nodes;
    int cores;
    int threads_per_core;
    int cores_per_l3; /* of 32 MiB */
    int slow_cores;   /* the last ones, which are of a second kind */
};

/* CPUs are numbered as Linux does: first one of each core, then their siblings. */
struct hwf_facts made_up_machine(struct shape shape);
/* Results and a background queue, wired as in a scheduler, on an empty root and a state directory of their own. */
struct fixture {
    char *folder;
    struct hwf_root *root;
    struct hwf_store *store;
    struct loop loop;
    struct hwf_calibration_settings settings;
    struct hwf_log log;
    struct hwf_buffer logged;
    struct hwf_facts facts;
    struct hwf_results results;
    unsigned loads;
    struct hwf_background_queue queue;
};

/* Both clocks, so much later than now. */
struct hwf_now later(int64_t usec);

/* STATE_DIRECTORY is NULL for a new one. */
struct fixture *fixture_new(struct shape shape, const char *state_directory);
void fixture_free(struct fixture **fixture);
#define FIXTURE __attribute__((cleanup(fixture_free)))
/* Takes up changes to the facts, the settings and the root. */
void fixture_update(struct fixture *fixture);
void fixture_save(struct fixture *fixture);
void fixture_set(struct fixture *fixture, const char *key, const char *value);
/* Puts a result that is given as JSON. It is verified, and was measured now, unless it says otherwise. */
HWF_PRINTF(2, 3) int fixture_put(struct fixture *fixture, const char *format, ...);
/* Puts a good result for each of the first COUNT steps of the plan. */
void fixture_complete(struct fixture *fixture, size_t count);
struct hwf_calibration fixture_describe(const struct fixture *fixture, struct hwf_time now);

#define CALIBRATION HWF_CLEANUP(hwf_calibration_clear)
#define TWO_CORES ((struct shape){1, 1, 2, 1, 2})
