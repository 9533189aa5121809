/*
 * For bench_plan.py: runs memory_read as the daemon does in the background, again and again, but on a buffer of a size
 * that this machine's caches would never call for.
 *
 * usage: hold_buffer BYTES huge|small
 */
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/text.h"
#include "calibrate/cpu/coordinator.h"
#include "calibrate/cpu/kernels/kernel.h"
#include "calibrate/limits.h"

static int run_steps(struct hwf_coordinator *coordinator, const struct hwf_step *step)
{
    struct hwf_error error;

    while (hwf_coordinator_submit(coordinator, step, &error) >= 0) {
        HWF_CLEANUP(hwf_step_report_clear) struct hwf_step_report report = {0};

        while (hwf_coordinator_collect(coordinator, &report) < 0)
            poll(&(struct pollfd){.fd = hwf_coordinator_fd(coordinator), .events = POLLIN}, 1, -1);
        error = report.reason;
        if (report.status != HWF_STEP_DONE && report.status != HWF_STEP_YIELDED)
            break;
    }
    fprintf(stderr, "%s\n", error.message);
    return 1;
}

int main(int argc, char **argv)
{
    HWF_CLEANUP(hwf_limits_clear) struct hwf_limits limits = {0};
    struct hwf_step step = {.benchmark = hwf_benchmark_find("memory_read"),
                            .memory_node = HWF_LOCAL_MEMORY,
                            .duration_usec = HWF_STEP_LIMIT_USEC,
                            .yield = true,
                            .device = {"node"}};
    struct hwf_coordinator *coordinator;
    struct hwf_root *root;

    if (argc != 3 || hwf_text_to_integer(argv[1], 10, &step.buffer_bytes) < 0) {
        fputs("usage: hold_buffer BYTES huge|small\n", stderr);
        return 2;
    }
    if (hwf_text_equal(argv[2], "small"))
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (hwf_root_open(NULL, &root) < 0 || hwf_limits_read(root, &(struct hwf_calibration_settings){0}, &limits) < 0 ||
        hwf_coordinator_new(root, NULL, hwf_cpu_features(), &coordinator) < 0)
        return 1;
    step.cpus = limits.cpus;
    step.min_bytes = step.buffer_bytes;
    return run_steps(coordinator, &step);
}
