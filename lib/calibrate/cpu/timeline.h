/*
 * What the workers did when, and the statistics over it. Time is cut into cells that are common to all workers, so
 * that no figure adds up moments in which one worker ran fast because another stood still.
 */
#pragma once

#include "calibrate/step.h"

#define HWF_WARM_UP_USEC (10 * HWF_MSEC)
#define HWF_NSEC_PER_USEC 1000
#define HWF_ALL_WORKERS (-1)

/* From the best to the worst. */
enum hwf_grade {
    HWF_GRADE_CLEAN,
    HWF_GRADE_CROWDED, /* something else ran on a CPU that shares the measured part */
    HWF_GRADE_STOLEN,  /* something else ran in the workers' place */
    HWF_GRADE_COUNT,
};

/* Times count from the end of the warm-up. What falls outside the timeline is dropped. */
struct hwf_slice {
    int64_t start_nsec;
    int64_t end_nsec;
    int64_t lost_nsec; /* for how long the worker was off its CPU */
    double work;
};

struct hwf_cell {
    float work;
    float lost_nsec;
};

struct hwf_timeline {
    unsigned workers;
    int64_t cell_nsec;
    size_t planned;         /* cells in the step's duration */
    size_t capacity;        /* and with those that may replace disturbed ones */
    struct hwf_cell *cells; /* a row for each worker, which only that worker writes */
    bool *crowded;
    double *samples; /* room for sorting */
};

int hwf_timeline_init(struct hwf_timeline *timeline, unsigned workers, int64_t duration_usec);
void hwf_timeline_clear(struct hwf_timeline *timeline);

/* Shares the slice out among the cells that it touches. */
void hwf_timeline_record(struct hwf_timeline *timeline, unsigned worker, struct hwf_slice slice);
void hwf_timeline_mark_crowded(struct hwf_timeline *timeline, int64_t start_nsec, int64_t end_nsec);

/* For a cell that all workers have left behind. */
enum hwf_grade hwf_timeline_grade(const struct hwf_timeline *timeline, size_t cell);
/* The share of the cells before END for which the workers were off their CPUs. */
double hwf_timeline_lost_share(const struct hwf_timeline *timeline, size_t end);

/* With fewer usable cells than this, a figure is disturbed. */
size_t hwf_timeline_min_cells(const struct hwf_timeline *timeline, const struct hwf_benchmark *benchmark);

/* The cells before END whose grade is WORST or better. */
struct hwf_selection {
    size_t end;
    enum hwf_grade worst;
    bool sustained; /* all count alike: a chip that throttles in bursts would pass by its best cells */
};

struct hwf_rate {
    double value;  /* in the benchmark's unit; NaN where other work left a disturbed step no turn at all */
    double spread; /* the interquartile range over the median */
    unsigned samples;
};

/* The figure of one worker or of all. */
struct hwf_rate hwf_timeline_figure(struct hwf_timeline *timeline, const struct hwf_benchmark *benchmark,
                                    struct hwf_selection selection, int worker);
