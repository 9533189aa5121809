/* What a check is given, and how it reports. It reads no file and no clock. A new check is one function, and one row in
 * table.c. */
#pragma once

#include "assess/baseline.h"
#include "assess/parts.h"
#include "assess/settings.h"
#include "base/json.h"
#include "model/events.h"
#include "model/part.h"

/* Findings of one severity are listed in this order: a missing GPU before the links that its peers lost with it. */
enum hwf_code {
    HWF_CPUS_MISSING,
    HWF_MEMORY_SHRUNK,
    HWF_GPU_MISSING,
    HWF_GPU_UNUSABLE,
    HWF_DEVICE_MISSING,
    HWF_DEVICE_UNUSABLE,
    HWF_LIBRARY_FAILED,
    HWF_HARDWARE_ERROR,
    HWF_PCIE_LINK_DEGRADED,
    HWF_INFINIBAND_PORT_DEGRADED,
    HWF_NETWORK_PORT_DEGRADED,
    HWF_GPU_LINK_DEGRADED,
    HWF_ECC_UNCORRECTED,
    HWF_ECC_DISABLED,
    HWF_ROW_REMAP_FAILED,
    HWF_GPU_WORN_OUT,
    HWF_GPU_RESET_NEEDED,
    HWF_LINK_FLAPPING,
    HWF_ERROR_RATE,
    HWF_THROTTLED,
    HWF_TEST_FAILED,
    HWF_WRONG_RESULT,
    HWF_PEER_COPY_FAILED,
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

/* In place of the test's name, in the benchmark of a test_failed that only an operator's burn-in ends. */
#define HWF_NEEDS_BURN_IN "burn_in"

#define HWF_BASIS_BASELINE "baseline"
#define HWF_BASIS_REFERENCE "reference"

/* A GPU, a card or a switch that is there now. It borrows from the facts and the baseline. */
struct hwf_present_part {
    struct hwf_part_text subject;
    const char *id; /* NULL where it has none, or shares it */
    const char *baseline_address;
};

struct hwf_present_parts {
    HWF_LIST(struct hwf_present_part) list;
    struct hwf_index index;
};

/* The caller sets the members down to NOW, and zeroes the rest. */
struct hwf_assessment {
    const struct hwf_health_settings *settings;
    const struct hwf_facts *facts;
    const struct hwf_readings *readings;
    const struct hwf_baseline *baseline;  /* may be NULL */
    const struct hwf_baseline *reference; /* NULL unless it is of this model of machine */
    bool reference_is_away;               /* one is configured, and cannot be read */
    const struct hwf_findings *earlier;
    const struct hwf_events *events; /* the log, oldest first; may be NULL */
    const struct hwf_events *alarms; /* counters that stand above their limits; may be NULL */
    json_t *error_counts;            /* owned, and brought up to date: each GPU's lifetime errors by its UUID */
    struct hwf_time now;

    bool booting; /* drivers, libraries and links still have time to come up */
    struct hwf_pairs baseline_pairs, reference_pairs;
    struct hwf_present_parts present;
    struct hwf_findings followed;        /* the earlier findings, under the present names of their parts */
    struct hwf_findings of_absent_parts; /* those that wait for their part to come back */

    /* While a comparing check runs: the baseline or the reference, its parts' partners, and its name in words. */
    const struct hwf_baseline *expected;
    const struct hwf_pairs *pairs;
    const char *origin;

    struct hwf_findings found;
    struct hwf_index found_index, earlier_index, kept; /* by code and subject */
    struct hwf_index judged;                           /* the speeds that were compared, by part and benchmark */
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
 * finding stays as it was, unless one that is as severe was reported.
 */
void hwf_keep(struct hwf_assessment *assessment, enum hwf_code code, const char *subject);
/* The same for the findings of every code about one part, and about every part of one type. */
void hwf_keep_part(struct hwf_assessment *assessment, const char *subject);
void hwf_keep_parts(struct hwf_assessment *assessment, enum hwf_part_type type);
/* Keeps it, and says so, where it is as it was and the files that could explain it cannot be read. */
bool hwf_keep_if_unexplainable(struct hwf_assessment *assessment, enum hwf_code code, const char *subject,
                               int64_t actual);
/* Keeps the critical findings of one code. */
void hwf_keep_critical(struct hwf_assessment *assessment, enum hwf_code code);
/* NULL where there was none, and where no check has reported one so far. */
const struct hwf_finding *hwf_earlier(struct hwf_assessment *assessment, enum hwf_code code, const char *subject);
struct hwf_finding *hwf_found(struct hwf_assessment *assessment, enum hwf_code code, const char *subject);

/* Whether the boot may yet bring what is expected. It will not where the baseline saw it earlier in this boot. */
bool hwf_may_still_come(const struct hwf_assessment *assessment);
/* A warning for as long as that is so, unless the finding was critical before. */
enum hwf_status hwf_critical_after_boot(struct hwf_assessment *assessment, enum hwf_code code, const char *subject);

/* NULL unless SUBJECT is a GPU, a card or a switch that is there. */
const struct hwf_present_part *hwf_present_part(struct hwf_assessment *assessment, const char *subject);
/* Notes whose finding it is. Reports about a present part do that by themselves. FINDING may be NULL. */
void hwf_name_part(struct hwf_finding *finding, const char *id, const char *baseline_address);

/* Finds a finding's position by its code and subject. The caller releases it. */
struct hwf_index hwf_findings_index(const struct hwf_findings *findings);
/* Adds a copy. */
int hwf_findings_add(struct hwf_findings *findings, const struct hwf_finding *finding);
/* The worst first. */
void hwf_findings_sort(struct hwf_findings *findings);
void hwf_findings_clear(struct hwf_findings *findings);
/* Critical, then unknown, then warning: while something cannot be judged, a warning may not be the worst. */
enum hwf_status hwf_status_worse(enum hwf_status a, enum hwf_status b);

/* A pattern is CODE or CODE:SUBJECT, where the subject may hold * and ?. */
int hwf_pattern_check(const char *pattern, struct hwf_error *error);
bool hwf_pattern_matches(const char *pattern, const struct hwf_finding *finding);
struct hwf_short_text hwf_pattern_code(const char *pattern);
bool hwf_is_silenced(const struct hwf_strings *silence, const struct hwf_finding *finding);
/* The severity that the settings give it. */
enum hwf_status hwf_configured_severity(const struct hwf_health_settings *settings, const struct hwf_finding *finding);

/* What a finding about a GPU or a card stays with when the buses are numbered anew. */
enum hwf_belonging {
    HWF_TO_SUBJECT, /* its check works that out anew each time */
    HWF_TO_PART,    /* and it ends with the part's replacement */
    HWF_TO_SLOT,    /* a new part in the same place inherits it */
};

struct hwf_code_row {
    const char *name;
    enum hwf_remedy remedy;
    const char *action;
    enum hwf_belonging belongs;
    bool may_be_meant; /* accepting a baseline ends it */
};
extern const struct hwf_code_row hwf_codes[HWF_CODES];
/* HWF_CODES for a name that is no code. */
enum hwf_code hwf_code_of(const char *name);

/* Whether REFERENCE comes from a machine with the same CPU model and board. */
bool hwf_reference_fits(const struct hwf_baseline *reference, const struct hwf_facts *facts);
/* Reports why it does not, where that is so. */
void hwf_report_misfit(struct hwf_assessment *assessment, const struct hwf_baseline *reference);

typedef void hwf_check(struct hwf_assessment *assessment);

/* These compare with EXPECTED. */
hwf_check hwf_compare_cpus, hwf_compare_memory, hwf_compare_gpus, hwf_compare_gpu_links, hwf_compare_cards,
    hwf_compare_pim, hwf_compare_speed;
/* These need nothing but the facts. */
hwf_check hwf_check_cpu_heat, hwf_check_host_ecc, hwf_check_gpus, hwf_check_gpu_links, hwf_check_gpu_errors,
    hwf_check_link_ends, hwf_check_like_ports, hwf_check_like_parts, hwf_check_answers, hwf_check_tests, hwf_check_age,
    hwf_check_libraries, hwf_check_events, hwf_keep_unjudged;
/* Runs them all. Before that, the other fills PRESENT, FOLLOWED and OF_ABSENT_PARTS. */
hwf_check hwf_run_checks, hwf_follow_parts;

/* What the checks share. */
void hwf_compare_gpu_link(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is);
void hwf_compare_card_link(struct hwf_assessment *assessment, const struct hwf_device *was,
                           const struct hwf_device *is);
void hwf_compare_ports(struct hwf_assessment *assessment, const struct hwf_device *was, const struct hwf_device *is);
/* Keeps the findings about all ports of a card. */
void hwf_keep_ports(struct hwf_assessment *assessment, const char *baseline_address);
size_t hwf_gpus_missing_from_baseline(const struct hwf_assessment *assessment);
/* Whether a guest has the part, or is about to get it. DRIVER may be NULL. */
bool hwf_is_for_guest(const struct hwf_assessment *assessment, const char *address, const char *driver);
/* Lost, without its driver or its library, or given to a guest. */
bool hwf_gpu_is_out_of_use(const struct hwf_gpu *gpu);
/* A GPU of the facts as it was when an operator accepted it; NULL where none has. */
const struct hwf_gpu *hwf_accepted_gpu(const struct hwf_assessment *assessment, const struct hwf_gpu *gpu);
/* The newest result on DEVICE whose answer was checked and right; or NULL. */
const struct hwf_result *hwf_last_right_answer(const struct hwf_calibration *calibration, const char *device);
