/* What a check is given, and how it reports. It reads no file and no clock. A new check is one function, and one row in
 * table.c. */
#pragma once

#include "assess/baseline.h"
#include "assess/settings.h"
#include "model/part.h"

/* Findings of one severity are listed in this order: a missing GPU before the links that its peers lost with it. */
enum hwf_code {
    HWF_CPUS_MISSING,
    HWF_MEMORY_SHRUNK,
    HWF_GPU_MISSING,
    HWF_DEVICE_MISSING,
    HWF_PCIE_LINK_DEGRADED,
    HWF_INFINIBAND_PORT_DEGRADED,
    HWF_NETWORK_PORT_DEGRADED,
    HWF_GPU_LINK_DEGRADED,
    HWF_ECC_UNCORRECTED,
    HWF_ECC_DISABLED,
    HWF_ROW_REMAP_FAILED,
    HWF_GPU_RESET_NEEDED,
    HWF_THROTTLED,
    HWF_WRONG_RESULT,
    HWF_SLOW,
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
    struct hwf_time now;

    /* While a comparing check runs: the baseline or the reference, and which of them it is, in words. */
    const struct hwf_baseline *expected;
    const char *origin;

    struct hwf_findings found;
    struct hwf_findings kept;
    struct hwf_strings unconfirmed;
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

struct hwf_report {
    enum hwf_code code;
    enum hwf_status severity;
    const char *subject;
    json_t *expected; /* handed over, like ACTUAL */
    json_t *actual;
    const char *benchmark; /* may be NULL */
};

/* Of several reports with one code and subject, the first of the worst severity stands. */
HWF_PRINTF(3, 4) void hwf_report(struct hwf_assessment *assessment, struct hwf_report report, const char *format, ...);
/*
 * A finding that no check reports again is mended. This is the third answer, "cannot tell": earlier findings of CODE
 * stay as they were. SUBJECT may end in "*".
 */
void hwf_keep(struct hwf_assessment *assessment, enum hwf_code code, const char *subject);
/* NULL where there was none. */
const struct hwf_finding *hwf_earlier(const struct hwf_assessment *assessment, enum hwf_code code, const char *subject);

/* Whether the finding came from the same benchmark on the same part. */
bool hwf_finding_is_about(const struct hwf_finding *finding, const struct hwf_result *result);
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
void hwf_run_checks(struct hwf_assessment *assessment);

/* Whether REFERENCE comes from a machine with the same CPU model. */
bool hwf_reference_fits(const struct hwf_baseline *reference, const struct hwf_facts *facts);

/* These compare with EXPECTED. */
void hwf_compare_cpus(struct hwf_assessment *assessment);
void hwf_compare_memory(struct hwf_assessment *assessment);
void hwf_compare_gpus(struct hwf_assessment *assessment);
void hwf_compare_cards(struct hwf_assessment *assessment);
void hwf_compare_pim(struct hwf_assessment *assessment);
void hwf_compare_speed(struct hwf_assessment *assessment);

/* These need nothing but the facts. */
void hwf_check_cpu_heat(struct hwf_assessment *assessment);
void hwf_check_host_ecc(struct hwf_assessment *assessment);
void hwf_check_gpus(struct hwf_assessment *assessment);
void hwf_check_link_ends(struct hwf_assessment *assessment);
void hwf_check_like_parts(struct hwf_assessment *assessment);
void hwf_check_answers(struct hwf_assessment *assessment);
void hwf_check_age(struct hwf_assessment *assessment);
void hwf_check_probes(struct hwf_assessment *assessment);
void hwf_check_reference(struct hwf_assessment *assessment);

/* For the checks that pair parts. */
void hwf_compare_gpu_link(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is);
void hwf_compare_card_link(struct hwf_assessment *assessment, const struct hwf_device *was,
                           const struct hwf_device *is);
void hwf_compare_ports(struct hwf_assessment *assessment, const struct hwf_device *was, const struct hwf_device *is);
/* Whether an expected GPU may be absent from the facts only because no probe has described it. */
bool hwf_gpu_may_be_hidden(const struct hwf_assessment *assessment, const struct hwf_gpu *gpu);
