/* The results of each machine that has used a state directory, with their history. The records are calibration.json. */
#pragma once

#include "calibrate/windows.h"
#include "model/facts.h"
#include "store/store.h"

/* What a result depends on besides the hardware. What is unknown on either side is not compared. */
struct hwf_conditions {
    char *hostname;
    char *kernel;
    char *microcode;
    char *bios_version;
    char *driver_version;
    char *identity; /* of an accelerator: another one in the same slot has not earned these results */
    char *boot_id;  /* of a wrong answer or an accelerator's result; it makes nothing stale */
};
HWF_DECLARE_RECORD(hwf_conditions);

struct hwf_cache_entry {
    struct hwf_result result;
    struct hwf_conditions conditions;
    HWF_LIST(struct hwf_sample) history;
    struct hwf_windows windows;
};
HWF_DECLARE_RECORD(hwf_cache_entry);

struct hwf_cached_machine {
    char *fingerprint;
    struct hwf_integer memory_bytes;
    HWF_LIST(struct hwf_cache_entry) entries;
};
HWF_DECLARE_RECORD(hwf_cached_machine);

struct hwf_result_cache {
    HWF_LIST(struct hwf_cached_machine) machines; /* the one last measured comes first */
};
HWF_DECLARE_RECORD(hwf_result_cache);

extern const struct hwf_state_format hwf_result_cache_format;

/* What tells one machine's results from another's. Every user who looks at a machine gets the same. */
struct hwf_fingerprint {
    struct hwf_short_text digest;
    struct hwf_integer memory_bytes; /* compared with a tolerance, since each kernel keeps back another amount */
};

struct hwf_fingerprint hwf_fingerprint(const struct hwf_facts *facts);
bool hwf_cached_machine_matches(const struct hwf_cached_machine *machine, const struct hwf_fingerprint *fingerprint);
/* NULL where it has no results. */
const struct hwf_cached_machine *hwf_cache_machine(const struct hwf_result_cache *cache,
                                                   const struct hwf_fingerprint *fingerprint);
/* The entry for the same figure as KEY, or NULL. MACHINE may be NULL. */
const struct hwf_cache_entry *hwf_cache_find(const struct hwf_cached_machine *machine, const struct hwf_result *key);

enum hwf_worth {
    HWF_WORTH_NOTHING,
    HWF_WORTH_PART,
    HWF_WORTH_WHOLE,
};

/* A result never replaces one that is worth more. */
enum hwf_worth hwf_cache_worth(const struct hwf_result *result);

/*
 * Keeps a copy of FRESH but for its history, and returns 1; or returns 0 where it holds a better one. All windows of
 * one measurement share one sample of the history.
 */
int hwf_cache_put(struct hwf_result_cache *cache, const struct hwf_fingerprint *fingerprint,
                  const struct hwf_cache_entry *fresh);

/* Adds the result of ENTRY to its history, which drops the sample most like its neighbours when it is full. */
int hwf_history_add(struct hwf_cache_entry *entry);

/* Whether both know a text, and know it differently. */
bool hwf_texts_conflict(const char *a, const char *b);
/* A hash that is the same on every machine and in every version. */
uint64_t hwf_stable_hash(const char *text);
