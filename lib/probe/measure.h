/*
 * Measures GPUs and OpenCL devices by running hwfacts-probe. For the loop's thread alone.
 *
 * The benchmarks, with their units:
 *   fp32_simd, fp64_simd, spmv, fp16_tensor (CUDA only)        flops_per_second
 *   memory_read, memory_triad, host_to_device, device_to_host  bytes_per_second
 *   peer_copy (CUDA only; one result for each peer)            bytes_per_second
 *   launch_latency                                             seconds
 *   clock (CUDA only; counted under load)                      hertz
 */
#pragma once

#include "base/root.h"
#include "probe/prober.h"

/* Part of every result's method. Raise it when a change to lib/backends makes figures incomparable. */
#define HWF_ACCELERATOR_METHOD_VERSION 1

/* A device that can be measured. What each field means stands in its row in measure_devices.c. */
struct hwf_accelerator {
    char *device;
    char *backend;
    char *pci_address;
    char *vendor;
    char *model;
    char *driver_version;
    bool on_host;
    struct hwf_flag busy;
    struct hwf_strings benchmarks;
    struct hwf_integer opencl_platform;
    struct hwf_integer opencl_device;
    hwloc_bitmap_t cpus;
    struct hwf_strings peers;
    char *visible_devices;
};
HWF_DECLARE_RECORD(hwf_accelerator);

struct hwf_accelerators {
    HWF_LIST(struct hwf_accelerator) devices;
};
HWF_DECLARE_RECORD(hwf_accelerators);

/*
 * Fills zeroed RET from facts that hwf_prober_merge() has completed. Each device is listed once: a GPU as gpu:ADDRESS,
 * through CUDA where that answers and else through OpenCL, and any other OpenCL device as opencl:P.D.
 */
int hwf_accelerators_list(const struct hwf_facts *facts, struct hwf_accelerators *ret);
/*
 * Fills zeroed RET for a name that a user gave. This also knows "pim", and a GPU by its opencl:P.D, which picks OpenCL
 * for it. Otherwise returns -ENODEV, with a message that says why, and lists the devices that there are.
 */
int hwf_accelerator_find(const struct hwf_facts *facts, const char *device, struct hwf_accelerator *ret,
                         struct hwf_error *error);

/*
 * Whether a yielding measurement is worth starting, by sysfs and the last probe's answer; else REASON says why not.
 * A device that cannot be seen into is not idle. A sleeping one is not woken. One on the host is left to the gate of
 * the CPUs. This takes microseconds, and the measurement looks again before it touches the device.
 */
bool hwf_accelerator_is_idle(const struct hwf_root *root, const struct hwf_accelerator *accelerator,
                             struct hwf_error *reason);

/*
 * Whether other processes hold memory on any AMD GPU; unknown where KFD does not say. KFD gives the host's process ids,
 * which are not ours in a container, so the caller says whether it has opened a GPU itself.
 */
struct hwf_flag hwf_kfd_has_other_users(const struct hwf_root *root, bool holding_context);

enum hwf_measure_outcome {
    HWF_MEASURE_DONE,   /* a benchmark that the device cannot do, such as FP64, has no result */
    HWF_MEASURE_BUSY,   /* it yielded to a process, or could not see whether there is one; try again later */
    HWF_MEASURE_FAILED, /* the library failed, crashed or hung: our own failure, no verdict on the device */
};

/* It lives until the callback returns. */
struct hwf_measure_report {
    enum hwf_measure_outcome outcome;
    const char *detail; /* why it is not done; else NULL */
    /*
     * Those that were completed, whatever the outcome, with every field but cpus and kind. A wrong answer is a result
     * with verified false and no value. The callback may take the fields of a result, if it leaves them zeroed.
     */
    struct hwf_result *results;
    size_t count;
};

/* Nothing that it points to need outlive hwf_measurement_start(), but for the userdata. */
struct hwf_measure_request {
    const struct hwf_accelerator *accelerator;
    const struct hwf_strings *benchmarks; /* NULL for all. One start costs a second or so: ask for many at once. */
    /* Whether to start only on an idle device, and to stop when a process appears on it. */
    bool yielding;
    /* Called once, from the loop. The measurement is released by then: forget its pointer. */
    void (*done)(void *userdata, const struct hwf_measure_report *report);
    void *userdata;
};

struct hwf_measurement;

/* Returns at once. -EBUSY, with a message, while the prober is inhibited. */
int hwf_measurement_start(struct hwf_prober *prober, const struct hwf_measure_request *request,
                          struct hwf_measurement **ret, struct hwf_error *error);
/* Asks the probe to stop, and releases the measurement, whose callback is then never called. NULL is allowed. */
void hwf_measurement_cancel(struct hwf_measurement *measurement);
