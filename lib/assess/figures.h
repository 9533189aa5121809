/* The measured figures that health watches, and what the baseline keeps of them. */
#pragma once

#include "model/benchmark.h"
#include "model/calibration.h"

/* So many slow samples in a row make a finding. */
#define HWF_CONFIRMING_SAMPLES 3
/* Two good chips of one model differ by this much in the clock that they reach. */
#define HWF_SILICON_VARIATION 0.05

struct hwf_figure {
    char *name;
    char *device;
    char *peer;
    struct hwf_integer kind;
    hwloc_bitmap_t cpus;
    char *method;
    char *unit;
    struct hwf_number value;
    struct hwf_number spread;
    struct hwf_time measured_at;
    struct hwf_number uncertainty;
};
HWF_DECLARE_RECORD(hwf_figure);

struct hwf_figures {
    HWF_LIST_MEMBERS(struct hwf_figure);
};

/* A result of a watched benchmark with its good samples, of which there is at least one. It borrows from the facts. */
struct hwf_measure {
    const struct hwf_benchmark *benchmark;
    const struct hwf_result *result;
    struct hwf_sample first;
    struct hwf_sample last;
    double recent[HWF_CONFIRMING_SAMPLES]; /* the newest first */
    struct hwf_time recent_at[HWF_CONFIRMING_SAMPLES];
    struct hwf_number recent_uncertainty[HWF_CONFIRMING_SAMPLES]; /* unknown for those that are not sure */
    size_t recent_count;
    const struct hwf_figure *figure; /* of the same benchmark, method and part; may be NULL */
};

struct hwf_measures {
    HWF_LIST_MEMBERS(struct hwf_measure);
};

/* Fills zeroed RET. SUBJECTS gives the name that a part has in FIGURES, where that differs. Both may be NULL. */
int hwf_measures_collect(const struct hwf_calibration *calibration, const struct hwf_figures *figures,
                         const json_t *subjects, struct hwf_measures *ret);
void hwf_measures_clear(struct hwf_measures *measures);
#define HWF_AUTO_MEASURES __attribute__((cleanup(hwf_measures_clear)))

/* The median of the recent samples; of two, the newer. */
double hwf_measure_typical(const struct hwf_measure *measure);
/* The share of EXPECTED speed that VALUE lacks: 0.2 for 80 of 100 GB/s, or for 100 ns where 80 were expected. */
double hwf_shortfall(const char *unit, double value, double expected);
/* 0 where they are unknown. */
int hwf_cpu_count(hwloc_const_bitmap_t cpus);

enum hwf_figure_choice {
    HWF_FIGURE_FIRST,
    HWF_FIGURE_RECENT,
};

/*
 * Adds the figures that are not there yet, or were measured with fewer CPUs, and has a sure result take the place of
 * the one look that it bears out. Returns 1 where anything changed.
 */
int hwf_figures_join(struct hwf_figures *figures, const json_t *subjects, const struct hwf_calibration *calibration,
                     enum hwf_figure_choice choice);
