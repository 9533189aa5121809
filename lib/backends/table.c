/*
 * One descriptor for each back end. This file is compiled twice. For the daemon and the command, what would load a
 * vendor's library is left out.
 */
#include "base/text.h"
#include "probe/backends.h"

#ifdef HWF_IN_PROBE
#include "backends/describe.h"
#include "backends/device.h"
#include "backends/gpu_bench/measure.h"
#include "backends/gpu_test/test.h"
#include "backends/reduce/reduce.h"
#define IN_PROBE(member, value) .member = (value)
#else
#define IN_PROBE(member, value) .member = NULL
#endif

#define DESCRIBED_BY(function) .described = true, IN_PROBE(describe, function)
#define CHECKED_BY(function) .checked = true, IN_PROBE(check, function)
#define RUNS_OUR_KERNELS(opener) \
    .tested = true, IN_PROBE(open, opener), IN_PROBE(measure, hwf_accel_measure), IN_PROBE(test, hwf_accel_test), \
    IN_PROBE(reduce, &hwf_reduce_on_device)

const struct hwf_backend_kind hwf_backend_kinds[] = {
    [HWF_NVML] = {"nvml", "nvidia", .live = true, DESCRIBED_BY(hwf_describe_nvml)},
    [HWF_CUDA] = {"cuda", "nvidia", .list = hwf_list_cuda, DESCRIBED_BY(hwf_describe_cuda), CHECKED_BY(hwf_check_cuda),
                  RUNS_OUR_KERNELS(hwf_accel_open_cuda)},
    [HWF_HIP] = {"hip", "amd", DESCRIBED_BY(hwf_describe_hip)},
    [HWF_OPENCL] = {"opencl", .list = hwf_list_opencl, DESCRIBED_BY(hwf_describe_opencl),
                    RUNS_OUR_KERNELS(hwf_accel_open_opencl)},
    [HWF_UPMEM] = {"upmem", .list = hwf_list_upmem, IN_PROBE(measure, hwf_accel_measure_dpus),
                   IN_PROBE(reduce, &hwf_reduce_on_dpus)},
    [HWF_HOST] = {"host", IN_PROBE(reduce, &hwf_reduce_on_node)},
};

_Static_assert(HWF_COUNT(hwf_backend_kinds) == HWF_BACKEND_COUNT, "each back end needs a row");

const struct hwf_backend_kind *hwf_backend_find(const char *name)
{
    for (size_t i = 0; i < HWF_BACKEND_COUNT; i++)
        if (hwf_text_equal(hwf_backend_kinds[i].name, name))
            return &hwf_backend_kinds[i];
    return NULL;
}
