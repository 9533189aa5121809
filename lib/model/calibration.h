/* What was measured. What each field means stands in its row in calibration.c. */
#pragma once

#include "base/units.h"
#include "model/record.h"

enum hwf_calibration_state {
    HWF_CALIBRATION_OFF,
    HWF_CALIBRATION_WAITING,
    HWF_CALIBRATION_RUNNING,
    HWF_CALIBRATION_BLOCKED,
    HWF_CALIBRATION_DONE,
};
extern const char *const hwf_calibration_state_names[];

enum hwf_quality {
    HWF_QUALITY_GOOD,
    HWF_QUALITY_STALE,
    HWF_QUALITY_DISTURBED,
    HWF_QUALITY_LIMITED,
};
extern const char *const hwf_quality_names[];

struct hwf_summary {
    struct hwf_number fp64_scalar_flops_per_second;
    struct hwf_number fp64_simd_flops_per_second;
    struct hwf_number fp32_simd_flops_per_second;
    struct hwf_number memory_read_bytes_per_second;
    struct hwf_number memory_triad_bytes_per_second;
    struct hwf_number memory_latency_seconds;
};
HWF_DECLARE_RECORD(hwf_summary);

struct hwf_result {
    char *name;
    char *device;
    char *peer;
    struct hwf_integer kind;
    hwloc_bitmap_t cpus;
    struct hwf_number value;
    char *unit;
    struct hwf_number peak;
    struct hwf_number spread;
    struct hwf_integer samples;
    enum hwf_quality quality;
    bool partial;
    char *method;
    struct hwf_flag verified;
    struct hwf_time measured_at;
    struct hwf_time first_window_at;
    struct hwf_integer windows;
    struct hwf_number uncertainty;
    bool sure;
};
HWF_DECLARE_RECORD(hwf_result);

/* Whether it may be published and compared: it has a value, covers its whole device, and is good or stale. */
bool hwf_result_is_usable(const struct hwf_result *result);
bool hwf_result_is_wrong(const struct hwf_result *result);

/* Whether both are of one benchmark on one device, peer and kind. */
bool hwf_result_same_figure(const struct hwf_result *a, const struct hwf_result *b);

/* Like "229 Gflop/s", for a value in one of the units of results. */
struct hwf_short_text hwf_format_figure(struct hwf_number value, const char *unit);

/* A member of the summary, and the benchmark whose result for the device "node" fills it. */
struct hwf_summary_figure {
    const char *benchmark;
    const char *key;
    const char *label; /* for people */
    size_t offset;
};
extern const struct hwf_summary_figure hwf_summary_figures[]; /* ended by a zeroed row */

/* NULL where the benchmark has no place in the summary. */
const struct hwf_summary_figure *hwf_summary_figure_of(const char *benchmark);

struct hwf_sample {
    struct hwf_number value;
    struct hwf_time measured_at;
    struct hwf_number uncertainty;
};
HWF_DECLARE_RECORD(hwf_sample);

struct hwf_sample hwf_result_sample(const struct hwf_result *result);

struct hwf_series {
    char *name;
    char *device;
    char *peer;
    struct hwf_integer kind;
    char *unit;
    char *method;
    HWF_LIST(struct hwf_sample) samples;
};
HWF_DECLARE_RECORD(hwf_series);

struct hwf_measured_device {
    char *device;
    char *model;
    json_t *description;
};
HWF_DECLARE_RECORD(hwf_measured_device);

struct hwf_trace_point {
    char *name;
    char *device;
    struct hwf_number elapsed_seconds;
    struct hwf_number value;
    char *unit;
    enum hwf_quality quality;
};
HWF_DECLARE_RECORD(hwf_trace_point);

enum hwf_run_outcome {
    HWF_RUN_NONE,
    HWF_RUN_RUNNING,
    HWF_RUN_COMPLETE,
    HWF_RUN_OUT_OF_TIME,
    HWF_RUN_STOPPED,
};
extern const char *const hwf_run_outcome_names[];

struct hwf_run {
    enum hwf_run_outcome outcome;
    struct hwf_time started_at;
    struct hwf_time finished_at;
    struct hwf_strings problems;
    HWF_LIST(struct hwf_result) discarded;
    HWF_LIST(struct hwf_trace_point) trace;
};
HWF_DECLARE_RECORD(hwf_run);

struct hwf_progress {
    struct hwf_integer steps;
    struct hwf_integer steps_done;
    char *step;
    struct hwf_number seconds_left;
};
HWF_DECLARE_RECORD(hwf_progress);

struct hwf_calibration {
    enum hwf_calibration_state state;
    char *reason;
    struct hwf_strings limits;
    char *fingerprint;
    struct hwf_progress progress;
    struct hwf_run run;
    struct hwf_summary summary;
    HWF_LIST(struct hwf_result) results;
    HWF_LIST(struct hwf_series) history;
    HWF_LIST(struct hwf_measured_device) devices;
};
HWF_DECLARE_RECORD(hwf_calibration);

/* The result of a benchmark on a device, with neither peer nor kind; or NULL. */
const struct hwf_result *hwf_calibration_find(const struct hwf_calibration *calibration, const char *name,
                                              const char *device);
