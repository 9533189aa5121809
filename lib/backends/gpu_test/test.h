/* The tests of a device: whether it computes rightly, and whether its memory keeps what is written. */
#pragma once

#include "backends/device.h"
#include "model/test.h"
#include "probe/protocol.h"

/*
 * The operation "test", with the arguments {accelerator, tests, seed, duration_usec, yielding, whole_memory}. It
 * answers every second or so, at once where a test fails, and at its end. -EBUSY where it yielded.
 */
int hwf_accel_test(struct hwf_operation *call, struct hwf_error *error);

/* Enough to keep a unit busy, and so many that each unit gets some. */
#define HWF_TEST_GROUPS_PER_UNIT 8
/* How often the work that gave a wrong answer is done again. */
#define HWF_TEST_REPLAYS 3

/* One test at work on one device. */
struct hwf_gpu_test_run {
    struct hwf_accel_device *device;
    struct hwf_error *error;
    uint64_t seed;
    double duration_seconds; /* that this test can count on */
    bool yielding;
    bool whole_memory; /* even where it yields */
    size_t groups;     /* of every launch */
    struct hwf_accel_buffer partials;
    uint64_t *answers; /* room for the partials, on the host */
    void *state;       /* the test's own, zeroed at first */

    struct hwf_test_result result; /* the test counts its checks, errors and bytes here */
    double best_rate;              /* since the last answer; a busy host makes the other rates look slower */
    bool has_checked_all;          /* each kind of its work has been done once, or the device cannot do it */
    bool ended;
};

/* Each function returns a negative errno for a failure that is no wrong answer. */
struct hwf_gpu_test {
    const char *unit; /* of its rate */
    size_t state_bytes;
    /* Does the next piece of work, which is short. */
    int (*advance)(struct hwf_gpu_test_run *run);
    /* Gives its buffers back. */
    void (*release)(struct hwf_gpu_test_run *run);
};

extern const struct hwf_gpu_test hwf_gpu_matrix_test, hwf_gpu_memory_test;

/* Starts a kernel whose first buffer is the run's partials. Those are spoilt first, so that idling is noticed. */
int hwf_gpu_test_launch(struct hwf_gpu_test_run *run, const struct hwf_launch *launch);
/* Waits for it, and fills the run's answers from partials of BYTES each, which is 4 or 8. */
int hwf_gpu_test_read_answers(struct hwf_gpu_test_run *run, size_t bytes);

/* Ends the test with a verdict other than a pass. */
HWF_PRINTF(3, 4)
void hwf_gpu_test_end(struct hwf_gpu_test_run *run, enum hwf_verdict verdict, const char *format, ...);
