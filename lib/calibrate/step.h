/* A step is what an executor runs in one go, and a report is what comes of it. */
#pragma once

#include "model/benchmark.h"
#include "model/part.h"
#include "model/test_table.h"
#include "probe/accelerators.h"

#define HWF_LOCAL_MEMORY (-1)

/* A longer load on the CPUs is a row of steps, between which the cores rest for some milliseconds. */
#define HWF_STEP_LIMIT_USEC (10 * INT64_C(1000000))

enum hwf_executor_id {
    HWF_ON_CPUS,
    HWF_ON_ACCELERATOR,
    HWF_EXECUTORS,
};

struct hwf_step {
    /* On the CPUs: one benchmark. */
    const struct hwf_benchmark *benchmark;
    hwloc_bitmap_t cpus;  /* one worker on each, so one CPU of each core; two for HWF_SCOPE_CORE_PAIR */
    int memory_node;      /* the kernel's number, or HWF_LOCAL_MEMORY for each worker's own node */
    int64_t buffer_bytes; /* for all workers together; below MIN_BYTES, the step can never run */

    int64_t duration_usec; /* of a sustained load, whose figure is what the part keeps up; 0 for an ordinary step */
    int64_t estimate_usec;
    enum hwf_executor_id executor;
    bool yield;        /* other work ends it; else it always finishes, a few times later beside other work */
    bool side_by_side; /* it may run beside such steps of other devices */
    size_t index;      /* for its queue */
    struct hwf_part_text device;

    enum hwf_scope scope;
    struct hwf_part_text peer;  /* empty for none */
    struct hwf_part_text alias; /* the only NUMA node, whose figure is the node's; else empty */
    struct hwf_integer kind;
    bool partial;   /* some cores of the device are not usable */
    bool throttled; /* by a CPU quota */
    int64_t min_bytes;
    const char *buffer_bound;
    hwloc_bitmap_t housekeeping_cpus; /* work there is no job; the scheduler sets it; may be NULL */

    /* In the probe: these benchmarks of this device, in one process, since starting one takes a second. */
    struct hwf_accelerator accelerator;

    /*
     * A step of tests has no benchmark, and goes to the tests' executor of its kind. It shares DURATION_USEC out among
     * its tests, and has ended by then. On the CPUs it has a worker on each of CPUS, which has every thread of its
     * cores, and the memory test takes what is safely free, up to BUFFER_BYTES unless that is 0.
     */
    unsigned tests;              /* a bit for each enum hwf_test_id; 0 in a step of benchmarks */
    int64_t seed;                /* below HWF_SEED_LIMIT */
    hwloc_bitmap_t memory_nodes; /* whose memory is tested, by the kernel's numbers */
    bool whole_memory;           /* it takes that much even where it yields, and so may be slower to give it back */
};

/* TO must be zeroed, and is to be cleared even after a failure. */
int hwf_step_copy(struct hwf_step *to, const struct hwf_step *from);
void hwf_step_clear(struct hwf_step *step);

/* The name, device, peer and kind of a CPU step's own result. It borrows from STEP, and is not to be cleared. */
struct hwf_result hwf_step_key(const struct hwf_step *step);

/* Whether the step gives a figure for each of its cores too. */
bool hwf_step_has_cores(const struct hwf_step *step);
bool hwf_step_is_summary(const struct hwf_step *step);

/* Whether the step's buffer is large enough to measure what it is meant to; else REASON says why not. */
bool hwf_step_fits(const struct hwf_step *step, struct hwf_error *reason);

/* Keeps those of the step's benchmarks that are WANTED, and says whether any is left. */
bool hwf_step_narrow(struct hwf_step *step,
                     bool (*wanted)(const struct hwf_step *step, const char *benchmark, const void *userdata),
                     const void *userdata);

/* Like "memory_read on numa:1". No two steps of a plan have the same. */
struct hwf_step_label {
    char text[256];
};
struct hwf_step_label hwf_step_label(const struct hwf_step *step);

enum hwf_step_status {
    HWF_STEP_DONE,
    HWF_STEP_RUNNING, /* some results are in, and another report follows */
    HWF_STEP_YIELDED, /* to other work on the CPUs */
    HWF_STEP_BUSY,    /* its device is in use, or its memory is not free */
    HWF_STEP_CANCELLED,
    HWF_STEP_FAILED, /* no verdict on the part, unless the report says so */
};

struct hwf_step_report {
    enum hwf_step_status status;
    struct hwf_error reason;             /* why it is not done, or what disturbed it */
    bool disturbed;                      /* never for a step that yields */
    bool tells_of_node;                  /* it failed with a vendor's error that jobs would get too */
    HWF_LIST(struct hwf_result) results; /* a wrong answer is here however the step ended */

    /*
     * Of a step of tests, however it ended: one for each test and core:N, numa:N or gpu:ADDRESS. They count all that
     * the step has done so far. A long step reports every second or so, and a failure at once.
     * A wrong answer for which no part can be blamed fails the subject "node".
     */
    struct hwf_test_results tests;
};

/* Appends a copy of RESULT. Without memory the step has failed. */
void hwf_step_report_add(struct hwf_step_report *report, const struct hwf_result *result);
void hwf_step_report_add_test(struct hwf_step_report *report, const struct hwf_test_result *result);
void hwf_step_report_clear(struct hwf_step_report *report);
