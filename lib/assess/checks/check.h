/* What a check is given, and how it reports. It reads no file and no clock. A new check is one function, and one row in
 * table.c. */
#pragma once

#include "assess/baseline.h"
#include "assess/settings.h"
#include "base/json.h"
#include "model/events.h"
#include "model/part.h"

/* Findings of one severity are listed in this order: a missing GPU before the links that its peers lost with it. */
enum hwf_code {
    HWF_CPUS_MISSING,
    HWF_MEMORY_SHRUNK,
    HWF_GPU_MISSING,
    HWF_DEVICE_MISSING,
    HWF_HARDWARE_ERROR,
    HWF_PCIE_LINK_DEGRADED,
    HWF_INFINIBAND_PORT_DEGRADED,
    HWF_NETWORK_PORT_DEGRADED,
    HWF_GPU_LINK_DEGRADED,
    HWF_ECC_UNCORRECTED,
    HWF_ECC_DISABLED,
    HWF_ROW_REMAP_FAILED,
    HWF_GPU_RESET_NEEDED,
    HWF_LINK_FLAPPING,
    HWF_ERROR_RATE,
    HWF_THROTTLED,
    HWF_WRONG_RESULT,
    HWF_SLOW,
    HWF_SETTING_CHANGED,
    HWF_MEASUREMENTS_STALE,
    HWF_REFERENCE_MISMATCH,
    HWF_PROBE_FAILED,
    HWF_PROBE_PENDING,
    HWF_BASELINE_UNREADABLE,
    HWF_BASELINE_FOREIGN,
    HWF_REFERENCE_UNREADABLE,
    HWF_SOURCE_TIMEOUT,
    HWF_CODES,
};

struct hwf_assessment {
    const struct hwf_health_settings *settings;
    const struct hwf_facts *facts;
    const struct hwf_readings *readings;
    const struct hwf_baseline *baseline;  /* may be NULL */
    const struct hwf_baseline *reference; /* may be NULL */
    const struct hwf_findings *earlier;
    const struct hwf_events *events; /* the log, oldest first; may be NULL */
    struct hwf_time now;

    /* While a comparing check runs: the baseline or the reference, and which of them it is, in words. */
    const struct hwf_baseline *expected;
    const char *origin;

    struct hwf_findings found;
    struct hwf_index found_index, earlier_index, kept; /* by code and subject */
    struct hwf_strings unconfirmed;
    struct hwf_index unconfirmed_index;
    HWF_LIST(const struct hwf_result *) rechecks; /* results that are to be measured again */
    bool failed;                                  /* for lack of memory */
};

/* Runs every check, and leaves the outcome in FOUND, the worst first. */
int hwf_assessment_run(struct hwf_assessment *assessment);
void hwf_assessment_clear(struct hwf_assessment *assessment);

/* A part for people, like "GPU 0000:3b:00.0 (NVIDIA H100, slot 3)". */
struct hwf_part_label {
    char text[256];
};
struct hwf_part_label hwf_describe_gpu(const struct hwf_gpu *gpu);
struct hwf_part_label hwf_describe_card(const struct hwf_device *card);

/*
 * Takes EXPECTED and ACTUAL over. Of several reports with one code and subject, the first of the worst severity stands.
 * Returns the new finding, which the next report may move, or NULL where another stands.
 */
HWF_PRINTF(7, 8)
struct hwf_finding *hwf_report(struct hwf_assessment *assessment, enum hwf_code code, enum hwf_status severity,
                               const char *subject, json_t *expected, json_t *actual, const char *format, ...);
/*
 * A finding that no check reports again is cleared. Where a check cannot tell, it calls this, and an earlier
 * finding stays as it was.
 */
void hwf_keep(struct hwf_assessment *assessment, enum hwf_code code, const char *subject);
/* The same for the findings of every code about one part, and about every part of one type. */
void hwf_keep_part(struct hwf_assessment *assessment, const char *subject);
void hwf_keep_parts(struct hwf_assessment *assessment, enum hwf_part_type type);
/* NULL where there was none. */
const struct hwf_finding *hwf_earlier(struct hwf_assessment *assessment, enum hwf_code code, const char *subject);

/* Finds a finding's position by its code and subject. The caller releases it. */
struct hwf_index hwf_findings_index(const struct hwf_findings *findings);
/* Adds a copy. */
int hwf_findings_add(struct hwf_findings *findings, const struct hwf_finding *finding);
void hwf_findings_clear(struct hwf_findings *findings);
/* Critical, then unknown, then warning: while something cannot be judged, a warning may not be the worst. */
enum hwf_status hwf_status_worse(enum hwf_status a, enum hwf_status b);

int hwf_silence_check(const char *text, struct hwf_error *error);
bool hwf_is_silenced(const struct hwf_strings *silence, const struct hwf_finding *finding);

struct hwf_code_row {
    const char *name;
    const char *action;
};
extern const struct hwf_code_row hwf_codes[HWF_CODES];

/* Whether REFERENCE comes from a machine with the same CPU model. */
bool hwf_reference_fits(const struct hwf_baseline *reference, const struct hwf_facts *facts);

typedef void hwf_check(struct hwf_assessment *assessment);

/* These compare with EXPECTED. */
hwf_check hwf_compare_cpus, hwf_compare_memory, hwf_compare_gpus, hwf_compare_cards, hwf_compare_pim, hwf_compare_speed;
/* These need nothing but the facts. */
hwf_check hwf_check_cpu_heat, hwf_check_host_ecc, hwf_check_gpus, hwf_check_link_ends, hwf_check_like_parts,
    hwf_check_answers, hwf_check_age, hwf_check_probes, hwf_check_reference;
/* Runs them all. */
hwf_check hwf_run_checks;

/* For the checks that pair parts. */
void hwf_compare_gpu_link(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is);
void hwf_compare_card_link(struct hwf_assessment *assessment, const struct hwf_device *was,
                           const struct hwf_device *is);
