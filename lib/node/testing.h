/*
 * Joins the scheduler's tests to the rest of a node: it starts those that are due after a reboot, and has the machine
 * read again at the end of a run, so that an error which the test provoked is part of its verdict.
 */
#pragma once

#include "assess/burn_in.h"
#include "assess/tested.h"
#include "calibrate/scheduler.h"
#include "node/config.h"

/* The owner sets the members down to LOG, and zeroes the rest. All that they point to may change in place. */
struct hwf_testing {
    struct hwf_scheduler *scheduler;
    const struct hwf_config *config;
    const struct hwf_facts *facts;
    const struct hwf_readings *readings;
    const struct hwf_events *events; /* its list is unknown until the kernel's log has been read */
    const struct hwf_log *log;

    struct hwf_run_start start;
    bool is_looking;
    struct hwf_due_tests asked; /* for the reason of a drain */
    struct hwf_strings tried;   /* the devices of automatic runs that were completed or cancelled */
};

void hwf_testing_clear(struct hwf_testing *testing);

/* As hwf_scheduler_request_test(). */
int hwf_testing_request(struct hwf_testing *testing, const struct hwf_test_request *request, struct hwf_error *error);

/* After a verdict of the daemon, once the probes have answered. */
void hwf_testing_start_due(struct hwf_testing *testing);

/* Says, once for each run, that its steps have ended and the machine is to be read again. */
bool hwf_testing_wants_look(struct hwf_testing *testing);

/* When no source is busy. Returns whether it has concluded a run. */
bool hwf_testing_conclude(struct hwf_testing *testing);
