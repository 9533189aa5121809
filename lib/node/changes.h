/* Logs how the machine and its findings differ from what the log last saw, also across a time without a daemon. */
#pragma once

#include "assess/baseline.h"
#include "events/log.h"

/* FACTS have their verdict, and the probes have answered. */
int hwf_log_changes(struct hwf_event_log *log, const struct hwf_facts *facts, const struct hwf_readings *readings);

/* Marks the errors behind FINDING as cleared by an operator. Returns whether there were any. */
bool hwf_log_clear_errors(struct hwf_event_log *log, const struct hwf_finding *finding);

/* Findings that were raised or have ended. Returns 1 where one was cleared by another process, and so errors too. */
int hwf_log_findings(struct hwf_event_log *log, const struct hwf_facts *facts);

/* The last test of FACTS, once it has ended, whichever process ran it. */
int hwf_log_test(struct hwf_event_log *log, const struct hwf_facts *facts);

/* Where an operator has accepted BASELINE, which may be NULL, since the last call, that clears all errors. */
int hwf_log_acceptance(struct hwf_event_log *log, const struct hwf_baseline *baseline);

/* A GPU that has shown a need for a reset, and no longer does, has had it. Call it before hwf_log_changes(). */
int hwf_log_resets(struct hwf_event_log *log, const struct hwf_gpus *gpus);

/* So has one of which the driver has logged that it needs no recovery any more. */
int hwf_log_withdrawn_resets(struct hwf_event_log *log);
