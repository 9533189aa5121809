/* Keeps the baseline, the reference and the findings, and judges each new set of facts. For the loop's thread alone. */
#pragma once

#include "assess/baseline.h"
#include "assess/settings.h"
#include "base/source.h"
#include "store/store.h"

/* All that it points to outlives the checker. The settings may change in place, before a refresh. */
struct hwf_health_checker_setup {
    struct hwf_sources *sources;
    const struct hwf_health_settings *settings;
    const struct hwf_log *log;
    struct hwf_store *store; /* may be NULL */

    /* Asks for a result to be measured again. */
    void (*recheck)(void *userdata, const struct hwf_result *result);
    /* A file has been read, so the facts are to be judged again. */
    void (*changed)(void *userdata);
    void *userdata;

    const struct hwf_events *events, *alarms; /* as in an assessment */
};

struct hwf_health_checker;

int hwf_health_checker_new(const struct hwf_health_checker_setup *setup, struct hwf_health_checker **ret);
void hwf_health_checker_free(struct hwf_health_checker *checker);

/* Has the state files and the reference read where they have changed, and failed writes repeated. */
void hwf_health_checker_refresh(struct hwf_health_checker *checker);

/*
 * Fills the zeroed health of FACTS from their other sections. It is called at every change, so it writes state only
 * where that differs. SETTLED says that the probes have answered.
 */
int hwf_health_checker_judge(struct hwf_health_checker *checker, struct hwf_facts *facts,
                             const struct hwf_readings *readings, bool settled, struct hwf_time now);

/*
 * Clears the findings that match PATTERN, written as for the setting "silence", and returns how many. The facts are to
 * be judged again afterwards.
 */
int hwf_health_checker_clear(struct hwf_health_checker *checker, const char *pattern, struct hwf_time now,
                             struct hwf_error *error);

/* Has FACTS made the baseline. Where that cannot be written, the old one stays. */
void hwf_health_checker_accept(struct hwf_health_checker *checker, const struct hwf_facts *facts,
                               const struct hwf_readings *readings, struct hwf_time now);

/* How the last acceptance went, once the sources are no longer busy. */
int hwf_health_checker_accepted(const struct hwf_health_checker *checker, struct hwf_error *error);

/* The reference in force, where it is of this model of machine; else NULL. */
const struct hwf_baseline *hwf_health_checker_reference(const struct hwf_health_checker *checker,
                                                        const struct hwf_facts *facts);

/* NULL where there is none yet. */
const struct hwf_baseline *hwf_health_checker_baseline(const struct hwf_health_checker *checker);
