/* This machine's results: which of the cache's entries hold for it, how fresh they are, and their way to the disk. */
#pragma once

#include <sys/stat.h>

#include "calibrate/cache.h"
#include "calibrate/scheduler.h"

/* Zeroed but for SETUP and FEATURES, it is empty. */
struct hwf_results {
    const struct hwf_scheduler_setup *setup;
    unsigned features;
    struct hwf_facts facts; /* the parts that calibration reads */
    bool settled;
    struct hwf_fingerprint fingerprint;
    struct hwf_result_cache cache;
    struct hwf_cached_machine unsaved; /* laid over whatever another process writes meanwhile */
    struct stat file;                  /* as it was when it was last read or written */
    struct hwf_error read_complaint;   /* the last of each, so that the log has it once */
    struct hwf_error write_complaint;
};

void hwf_results_clear(struct hwf_results *ledger);
/* Returns 1 where FACTS are of other hardware than the ones before. */
int hwf_results_set_facts(struct hwf_results *ledger, const struct hwf_facts *facts, bool settled);

/* Reads the file if it has changed, and says whether it had. Trouble with the file is logged and stops nothing. */
bool hwf_results_load(struct hwf_results *ledger);
void hwf_results_save(struct hwf_results *ledger);
/* Returns 0 where a better result stays instead. */
int hwf_results_put(struct hwf_results *ledger, const struct hwf_result *result);

/* Never NULL. Not every entry of it holds. */
const struct hwf_cached_machine *hwf_results_machine(const struct hwf_results *ledger);
/* Whether its device is still here, and its method is still ours. */
bool hwf_results_holds(const struct hwf_results *ledger, const struct hwf_cache_entry *entry);
/* The entry for the same figure as KEY, if it holds. */
const struct hwf_cache_entry *hwf_results_find(const struct hwf_results *ledger, const struct hwf_result *key);
/* The wall-clock time from which ENTRY is stale: 0 where more than its age makes it so, and INT64_MAX for never. */
int64_t hwf_results_stale_at(const struct hwf_results *ledger, const struct hwf_cache_entry *entry,
                             struct hwf_time now);

/* Fills fingerprint, summary, results, history and devices. */
int hwf_results_describe(const struct hwf_results *ledger, struct hwf_time now, struct hwf_calibration *calibration);

/* NULL where DEVICE is none of these, or is not there. */
const struct hwf_gpu *hwf_results_gpu(const struct hwf_results *ledger, const char *device);
const struct hwf_opencl_device *hwf_results_opencl_device(const struct hwf_results *ledger, const char *device);
/* Whether DEVICE is the node, a NUMA node or a core. */
bool hwf_device_is_host(const char *device);
