/* Keeps the baseline and the findings, and judges each new set of facts. For the loop's thread alone. */
#pragma once

#include "assess/baseline.h"
#include "base/root.h"
#include "base/setting.h"
#include "model/facts.h"
#include "store/store.h"

/* [health] */
struct hwf_health_settings {
    char *class;
    char *reference;
    struct hwf_strings silence;
    double memory_tolerance;
    double slow_warning;
    double slow_critical;
    int64_t stale_after_usec;
};
extern const struct hwf_setting hwf_health_settings_table[];

/* All that it points to outlives the checker. The settings may change in place, before hwf_health_checker_reload(). */
struct hwf_health_checker_setup {
    const struct hwf_health_settings *settings;
    const struct hwf_log *log;
    const struct hwf_root *root; /* may be NULL */
    struct hwf_store *store;     /* may be NULL */
    /* Asks for a result to be measured again. May be NULL. */
    void (*confirm)(void *userdata, const struct hwf_result *result);
    void *userdata;
};

struct hwf_health_checker;

int hwf_health_checker_new(const struct hwf_health_checker_setup *setup, struct hwf_health_checker **ret);
void hwf_health_checker_free(struct hwf_health_checker *checker);
/* Reads the state files and the reference again. */
void hwf_health_checker_reload(struct hwf_health_checker *checker);

/*
 * Fills the zeroed health of FACTS from their other sections. It is called at every change, so it writes state only
 * where that differs. SETTLED says that the probes have answered.
 */
int hwf_health_checker_judge(struct hwf_health_checker *checker, struct hwf_facts *facts, bool settled,
                             struct hwf_time now);

/*
 * Makes FACTS the baseline. -EBUSY where the probes have not settled. Where it cannot be written, the old one stays.
 * Judge again afterwards.
 */
int hwf_health_checker_accept(struct hwf_health_checker *checker, const struct hwf_facts *facts, bool settled,
                              struct hwf_time now, struct hwf_error *error);

/* The baseline is a record of hwf_baseline_file. NULL where there is none yet. */
const struct hwf_baseline *hwf_health_checker_baseline(const struct hwf_health_checker *checker);
