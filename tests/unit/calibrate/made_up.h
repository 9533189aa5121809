/* Machines and results for the tests of planning and keeping. */
#pragma once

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
/* A ledger and a backlog, wired as in a calibrator, on an empty root and a state directory of their own. */
struct office {
    char *folder;
    struct hwf_calibration_settings settings;
    struct hwf_scheduler_setup setup;
    struct hwf_log log;
    struct hwf_buffer logged;
    struct hwf_facts facts;
    struct hwf_results ledger;
    struct hwf_backlog backlog;
};

/* STATE_DIRECTORY is NULL for a new one. */
struct office *office_new(struct shape shape, const char *state_directory);
void office_free(struct office **office);
#define OFFICE __attribute__((cleanup(office_free)))
/* Takes up changes to the facts, the settings and the root. */
void office_update(struct office *office);
void office_set(struct office *office, const char *key, const char *value);
/* Puts a result that is given as JSON. It is verified, and was measured now, unless it says otherwise. */
HWF_PRINTF(2, 3) int office_put(struct office *office, const char *format, ...);
/* Puts a good result for each of the first COUNT steps of the plan. */
void office_complete(struct office *office, size_t count);
struct hwf_calibration office_describe(const struct office *office, struct hwf_time now);

#define CALIBRATION HWF_CLEANUP(hwf_calibration_clear)
#define TWO_CORES ((struct shape){1, 1, 2, 1, 2})
