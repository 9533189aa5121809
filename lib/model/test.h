/* Whether the machine computes rightly. What each field means stands in its row in test.c. */
#pragma once

#include "model/calibration.h"

enum hwf_verdict {
    HWF_VERDICT_UNKNOWN,
    HWF_VERDICT_PASS,
    HWF_VERDICT_FAIL,
};
extern const char *const hwf_verdict_names[];

/* Names of results that no test of the table gives. The last two are followed by a benchmark's name. */
#define HWF_TEST_RUN "run" /* the part's tests could not be carried out */
#define HWF_TEST_ERRORS "errors"
#define HWF_TEST_THROTTLING "throttling"
#define HWF_TEST_SAG "sag_"
#define HWF_TEST_PEAK "peak_"

struct hwf_test_result {
    char *name;
    char *subject;
    enum hwf_verdict verdict;
    char *message;
    hwloc_bitmap_t cpus;
    struct hwf_integer seed;
    struct hwf_number seconds;
    struct hwf_integer checks;
    struct hwf_integer errors;
    struct hwf_integer checked_bytes;
    struct hwf_integer covered_bytes;
    struct hwf_number value;
    char *unit;
};
HWF_DECLARE_RECORD(hwf_test_result);

struct hwf_test_results {
    HWF_LIST_MEMBERS(struct hwf_test_result);
};

/* Appends a copy. */
int hwf_test_results_add(struct hwf_test_results *results, const struct hwf_test_result *result);
void hwf_test_results_clear(struct hwf_test_results *results);

struct hwf_tested_part {
    char *subject;
    enum hwf_verdict verdict;
    hwloc_bitmap_t cpus;
    struct hwf_number seconds;
    struct hwf_number coverage_ratio;
};
HWF_DECLARE_RECORD(hwf_tested_part);

struct hwf_test_failure {
    char *name;
    char *subject;
    char *part_id;
    hwloc_bitmap_t cpus;
    char *message;
    struct hwf_integer seed;
    struct hwf_time failed_at;
    char *boot_id;
    int64_t count;
    struct hwf_strings needs_tests;
    struct hwf_number needs_seconds;
    struct hwf_number needs_coverage_ratio;
    bool needs_burn_in;
    struct hwf_time passed_at;
};
HWF_DECLARE_RECORD(hwf_test_failure);

struct hwf_test_pass {
    char *subject;
    char *part_id;
    hwloc_bitmap_t cpus;
    struct hwf_time started_at;
    struct hwf_number seconds;
    struct hwf_number coverage_ratio;
    bool automatic;
    char *boot_id;
};
HWF_DECLARE_RECORD(hwf_test_pass);

struct hwf_screened_part {
    char *subject;
    struct hwf_number seconds;
    struct hwf_integer checked_bytes;
    struct hwf_time tested_at;
};
HWF_DECLARE_RECORD(hwf_screened_part);

struct hwf_screening {
    enum hwf_calibration_state state;
    char *reason;
    struct hwf_number share_ratio;
    struct hwf_integer steps;
    HWF_LIST(struct hwf_screened_part) parts;
};
HWF_DECLARE_RECORD(hwf_screening);

struct hwf_test {
    enum hwf_verdict verdict;
    struct hwf_test_results tests;
    HWF_LIST(struct hwf_tested_part) parts;
    enum hwf_run_outcome outcome;
    struct hwf_strings problems;
    struct hwf_strings only;
    struct hwf_strings devices;
    bool burn_in;
    bool automatic;
    struct hwf_integer seed;
    struct hwf_number duration_seconds;
    struct hwf_number elapsed_seconds;
    struct hwf_time started_at;
    struct hwf_time finished_at;

    /* The rest outlasts a run. */
    HWF_LIST(struct hwf_test_failure) failures;
    HWF_LIST(struct hwf_test_pass) passes;
    struct hwf_screening screening;
};
HWF_DECLARE_RECORD(hwf_test);

/* Exchanges what outlasts a run. */
void hwf_test_swap_lasting(struct hwf_test *a, struct hwf_test *b);
