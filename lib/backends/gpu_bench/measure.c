#include "backends/gpu_bench/measure.h"

#include "backends/gpu_bench/benchmark.h"
#include "backends/gpu_bench/session.h"
#include "backends/vendor_errors.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/benchmark.h"
#include "model/part.h"

struct measurement {
    struct hwf_operation *call;
    struct hwf_gpu_session session;
    size_t results;
};

int hwf_accel_deliver(struct hwf_operation *call, const struct hwf_accelerator *accelerator, const char *technique,
                      struct hwf_result *result, struct hwf_error *error)
{
    const struct hwf_benchmark *benchmark = hwf_benchmark_find(result->name);

    result->unit = strdup(benchmark->unit);
    result->device = strdup(accelerator->device);
    result->method =
        hwf_text_format("%s-%s/%d", accelerator->backend, technique, hwf_benchmark_device_version(benchmark));
    result->measured_at = hwf_time_now();

    HWF_AUTO_JSON json_t *answer = hwf_record_to_json(&hwf_result_record, result);
    int r = call->send(call, answer);
    return r < 0 ? HWF_FAIL(error, r, "cannot deliver a result: %s", strerror(-r)) : 0;
}

/* A switch, so that the compiler finds work that the table of benchmarks names and nothing does. */
static const struct hwf_gpu_benchmark *implementation_of(enum hwf_gpu_work work, const char *backend)
{
    switch (work) {
    case HWF_GPU_FP32:
        return &hwf_gpu_fp32;
    case HWF_GPU_CLOCK:
        return hwf_text_equal(backend, "cuda") ? &hwf_gpu_clock : &hwf_gpu_clock_sensor;
    case HWF_GPU_FP64:
        return &hwf_gpu_fp64;
    case HWF_GPU_TENSOR:
        return &hwf_gpu_tensor;
    case HWF_GPU_READ:
        return &hwf_gpu_read;
    case HWF_GPU_TRIAD:
        return &hwf_gpu_triad;
    case HWF_GPU_SPMV:
        return &hwf_gpu_spmv;
    case HWF_GPU_UPLOAD:
        return &hwf_gpu_upload;
    case HWF_GPU_DOWNLOAD:
        return &hwf_gpu_download;
    case HWF_GPU_LAUNCH:
        return &hwf_gpu_launch;
    case HWF_GPU_PEER_COPY:
        return &hwf_gpu_peer_copy;
    case HWF_GPU_NONE:
    case HWF_GPU_WORK_COUNT:
        break;
    }
    return NULL;
}

static int measure(struct measurement *measurement, const struct hwf_benchmark *benchmark,
                   struct hwf_accel_device *peer, struct hwf_error *error)
{
    const struct hwf_gpu_benchmark *how =
        implementation_of(benchmark->gpu_work, measurement->session.accelerator.backend);
    HWF_CLEANUP(hwf_result_clear) struct hwf_result result = {0};

    int r = hwf_gpu_benchmark_measure(how, measurement->session.device, peer, &measurement->session.interference,
                                      &result, error);
    if (r < 0)
        return r == -EOPNOTSUPP ? 0 : r;

    const char *instruction =
        benchmark->gpu_work == HWF_GPU_CLOCK ? NULL : measurement->session.device->programs[how->program].instruction;
    result.name = strdup(benchmark->name);
    result.peer =
        peer ? strdup(hwf_part_named(HWF_PART_GPU, measurement->session.interference.peer.pci_address).text) : NULL;
    measurement->results++;
    return hwf_accel_deliver(measurement->call, &measurement->session.accelerator,
                             instruction ? instruction : how->technique, &result, error);
}

/* A fault on the way between two GPUs, each of which has just worked alone, may be the IOMMU's doing. */
static int copy_to_peer(struct measurement *measurement, const struct hwf_benchmark *benchmark,
                        struct hwf_accel_device *peer, struct hwf_error *error)
{
    int r = measure(measurement, benchmark, peer, error);
    struct hwf_library_error *told = r == -EIO ? hwf_vendor_report(measurement->call, NULL, error) : NULL;

    if (told && hwf_vendor_error_is_fault(told))
        told->cause = HWF_CAUSE_OWN;
    return r;
}

/* A peer that gives no context has the error, and not the GPU that is measured. */
static int measure_with_peer(struct measurement *measurement, const struct hwf_benchmark *benchmark, size_t index,
                             struct hwf_error *error)
{
    struct hwf_gpu_session *session = &measurement->session;
    struct hwf_accelerator other = hwf_accelerator_peer(&session->accelerator, index);
    const char *address = other.pci_address;
    HWF_CLEANUP(hwf_accel_freep) struct hwf_accel_device *peer = NULL;

    session->interference.peer = (struct hwf_watched_gpu){address};
    int r = hwf_accel_open(&other, &peer, error);
    if (r >= 0)
        r = hwf_gpu_session_attach(session, &session->interference.peer, peer, error);
    if (r == -EIO)
        hwf_vendor_report(measurement->call, address, error);
    if (r >= 0)
        r = copy_to_peer(measurement, benchmark, peer, error);
    session->interference.peer = (struct hwf_watched_gpu){0};
    return r;
}

static int run_benchmark(struct measurement *measurement, const struct hwf_benchmark *benchmark,
                         struct hwf_error *error)
{
    int r = 0;

    if (!(benchmark->scopes & HWF_SCOPE_DEVICE_PAIR))
        r = measure(measurement, benchmark, NULL, error);
    else
        for (size_t i = 0; i < measurement->session.accelerator.peers.count && r >= 0; i++)
            r = measure_with_peer(measurement, benchmark, i, error);
    if (r < 0 && r != -EBUSY && r != -ECANCELED)
        return HWF_FAIL(error, r, "%s: %s", benchmark->name, error->message);
    return r;
}

int hwf_accel_read_accelerator(const struct hwf_operation *call, struct hwf_accelerator *ret, struct hwf_error *error)
{
    int r = hwf_record_from_json(&hwf_accelerator_record, json_object_get(call->arguments, "accelerator"), ret, error);

    if (r >= 0 && (!ret->device || !ret->backend))
        return HWF_FAIL(error, -EINVAL, "the arguments need an accelerator with a device and a backend");
    return r;
}

static void measurement_end(struct measurement *measurement)
{
    hwf_gpu_session_end(&measurement->session);
}

int hwf_accel_measure(struct hwf_operation *call, struct hwf_error *error)
{
    HWF_CLEANUP(measurement_end) struct measurement measurement = {.call = call};

    int r = hwf_gpu_session_start(&measurement.session, call, error);
    int64_t end_usec = hwf_monotonic_usec() + json_integer_value(json_object_get(call->arguments, "duration_usec"));
    do {
        for (enum hwf_gpu_work work = HWF_GPU_NONE + 1; work < HWF_GPU_WORK_COUNT; work++)
            HWF_EACH_BENCHMARK(benchmark)
                if (r >= 0 && benchmark->gpu_work == work &&
                    hwf_strings_contain(&measurement.session.accelerator.benchmarks, benchmark->name))
                    r = run_benchmark(&measurement, benchmark, error);
    } while (r >= 0 && measurement.results > 0 && hwf_monotonic_usec() < end_usec);
    return r;
}
