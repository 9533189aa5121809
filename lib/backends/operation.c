#include "backends/operation.h"

#include "backends/describe.h"
#include "backends/gpu_bench/measure.h"
#include "backends/reduce/reduce.h"
#include "base/text.h"
#include "probe/protocol.h"

static const struct hwf_accel_operation operations[] = {
    {"nvml", HWF_PROBE_DESCRIBE, hwf_describe_nvml},
    {"cuda", HWF_PROBE_DESCRIBE, hwf_describe_cuda},
    {"cuda", "measure", hwf_accel_measure},
    {"cuda", "reduce", hwf_accel_reduce},
    {"hip", HWF_PROBE_DESCRIBE, hwf_describe_hip},
    {"opencl", HWF_PROBE_DESCRIBE, hwf_describe_opencl},
    {"opencl", "measure", hwf_accel_measure},
    {"opencl", "reduce", hwf_accel_reduce},
    {"upmem", "measure", hwf_accel_measure_dpus},
    {"upmem", "reduce", hwf_accel_reduce},
    {"host", "reduce", hwf_accel_reduce},
};

const struct hwf_accel_operation *hwf_accel_find_operation(const char *backend, const char *name)
{
    for (size_t i = 0; i < HWF_COUNT(operations); i++)
        if (hwf_text_equal(operations[i].backend, backend) && hwf_text_equal(operations[i].name, name))
            return &operations[i];
    return NULL;
}
