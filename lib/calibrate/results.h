/* This machine's results: which of the cache's entries hold for it, how fresh they are, and their way to the disk. */
#pragma once

#include "calibrate/cache.h"
#include "calibrate/settings.h"
#include "store/state_file.h"

/* The owner sets the members down to USERDATA, and zeroes the rest. It must not move. */
struct hwf_results {
    const struct hwf_calibration_settings *settings;
    unsigned features;
    bool recorded;
    void (*loaded)(void *userdata); /* the file has brought other results */
    void *userdata;

    struct hwf_facts facts; /* the parts that calibration reads */
    bool settled;           /* the probes have answered */
    char *boot_id;
    struct hwf_fingerprint fingerprint;
    struct hwf_result_cache cache;
    struct hwf_state_file file;
    struct hwf_cached_machine unsaved; /* laid over whatever another process writes meanwhile */
    bool put_since_save;
    bool unreadable; /* the log has been told */
};

/* STORE and LOG may be NULL. The file is read by hwf_state_sync(). */
int hwf_results_open(struct hwf_results *results, struct hwf_sources *sources, struct hwf_store *store,
                     const struct hwf_log *log);
void hwf_results_clear(struct hwf_results *results);
/* Returns 1 where FACTS are of other hardware than the ones before. */
int hwf_results_set_facts(struct hwf_results *results, const struct hwf_facts *facts, bool settled);

/* Has new results written. Trouble with the file is logged and stops nothing. */
void hwf_results_save(struct hwf_results *results);
/* Returns 0 where a better result stays instead. */
int hwf_results_put(struct hwf_results *results, const struct hwf_result *result);
/* The same for one window of several. A result that does not know its WINDOWS is a whole measurement. */
int hwf_results_put_window(struct hwf_results *results, const struct hwf_result *result, struct hwf_window_use use);

/* Never NULL. Not every entry of it holds. */
const struct hwf_cached_machine *hwf_results_machine(const struct hwf_results *results);
/* Whether its device is still here and ours to measure, and its method is still ours. */
bool hwf_results_holds(const struct hwf_results *results, const struct hwf_cache_entry *entry);
/* The entry for the same figure as KEY, if it holds. */
const struct hwf_cache_entry *hwf_results_find(const struct hwf_results *results, const struct hwf_result *key);
/* The wall-clock time from which ENTRY is stale: 0 where more than its age makes it so, and INT64_MAX for never. */
int64_t hwf_results_stale_at(const struct hwf_results *results, const struct hwf_cache_entry *entry,
                             struct hwf_time now);

/* Fills fingerprint, summary, results, history and devices. */
int hwf_results_describe(const struct hwf_results *results, struct hwf_time now, struct hwf_calibration *calibration);
