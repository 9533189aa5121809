#include "backends/gpu_bench/measure.h"

#include <sched.h>

#include "backends/gpu_bench/benchmark.h"
#include "base/clock.h"
#include "base/cpus.h"
#include "base/text.h"

static const struct hwf_gpu_benchmark *const tables[] = {hwf_arithmetic_benchmarks, hwf_memory_benchmarks,
                                                         hwf_transfer_benchmarks};

struct measurement {
    struct hwf_operation *call;
    const struct hwf_accelerator *accelerator;
    struct hwf_gpu_interference *interference;
    struct hwf_accel_device *device;
};

/* Pinned memory comes from the node on which we run, and a copy across sockets is slower. */
static void move_near(hwloc_const_bitmap_t cpus)
{
    cpu_set_t allowed, near;

    CPU_ZERO(&near);
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    HWF_EACH_CPU(cpu, cpus)
        if (cpu < CPU_SETSIZE && CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &near);
    if (CPU_COUNT(&near) > 0)
        sched_setaffinity(0, sizeof near, &near);
}

static int take_context(struct hwf_gpu_interference *interference, struct hwf_watched_gpu *gpu,
                        struct hwf_accel_device *device, struct hwf_error *error)
{
    /* Stopping would come too late there: the job fails at once, rather than waiting for us. */
    if (interference->yielding && device->exclusive)
        return HWF_FAIL(error, -EBUSY, "%s admits one process at a time, so it is measured only on request",
                        gpu->pci_address);
    int r = hwf_gpu_interference_check(interference, error);
    if (r >= 0)
        r = device->driver->attach(device, error);
    gpu->holding_context = r >= 0;
    return r;
}

int hwf_accel_deliver(struct hwf_operation *call, const struct hwf_accelerator *accelerator, const char *technique,
                      struct hwf_result *result, struct hwf_error *error)
{
    result->device = strdup(accelerator->device);
    result->method = hwf_text_format("%s-%s/%d", accelerator->backend, technique, HWF_ACCELERATOR_METHOD_VERSION);
    result->measured_at = hwf_time_now();

    HWF_AUTO_JSON json_t *answer = hwf_record_to_json(&hwf_result_record, result);
    int r = call->send(call, answer);
    return r < 0 ? HWF_FAIL(error, r, "cannot deliver a result: %s", strerror(-r)) : 0;
}

static int measure(struct measurement *measurement, const struct hwf_gpu_benchmark *benchmark,
                   struct hwf_accel_device *peer, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_result_clear) struct hwf_result result = {0};

    int r = hwf_gpu_benchmark_measure(benchmark, measurement->device, peer, measurement->interference, &result, error);
    if (r < 0)
        return r == -EOPNOTSUPP ? 0 : r;

    const char *instruction = measurement->device->programs[benchmark->program].instruction;
    result.name = strdup(benchmark->name);
    result.peer = peer ? hwf_text_format("gpu:%s", measurement->interference->peer.pci_address) : NULL;
    result.unit = strdup(benchmark->unit);
    return hwf_accel_deliver(measurement->call, measurement->accelerator,
                             instruction ? instruction : benchmark->technique, &result, error);
}

static int measure_with_peer(struct measurement *measurement, const struct hwf_gpu_benchmark *benchmark,
                             const char *address, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_accel_freep) struct hwf_accel_device *peer = NULL;

    measurement->interference->peer = (struct hwf_watched_gpu){address};
    int r = hwf_accel_open_cuda(address, &peer, error);
    if (r >= 0)
        r = take_context(measurement->interference, &measurement->interference->peer, peer, error);
    if (r >= 0)
        r = measure(measurement, benchmark, peer, error);
    measurement->interference->peer = (struct hwf_watched_gpu){0};
    return r;
}

static int run_benchmark(struct measurement *measurement, const struct hwf_gpu_benchmark *benchmark,
                         struct hwf_error *error)
{
    int r = 0;

    if (!benchmark->needs_peer)
        r = measure(measurement, benchmark, NULL, error);
    else if (hwf_text_equal(measurement->accelerator->backend, "cuda"))
        for (size_t i = 0; i < measurement->accelerator->peers.count && r >= 0; i++)
            r = measure_with_peer(measurement, benchmark, measurement->accelerator->peers.items[i], error);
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

int hwf_accel_measure(struct hwf_operation *call, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_accelerator_clear) struct hwf_accelerator accelerator = {0};

    int r = hwf_accel_read_accelerator(call, &accelerator, error);
    if (r < 0)
        return r;
    move_near(accelerator.cpus);

    bool yielding = json_is_true(json_object_get(call->arguments, "yielding"));
    HWF_CLEANUP(hwf_gpu_interference_end)
    struct hwf_gpu_interference interference = hwf_gpu_interference_start(call, &accelerator, yielding);
    HWF_CLEANUP(hwf_accel_freep) struct hwf_accel_device *device = NULL;
    r = hwf_gpu_interference_check(&interference, error);
    if (r >= 0)
        r = hwf_accel_open(&accelerator, &device, error);
    if (r >= 0)
        r = take_context(&interference, &interference.own, device, error);

    struct measurement measurement = {call, &accelerator, &interference, device};
    for (size_t i = 0; i < HWF_COUNT(tables); i++)
        for (const struct hwf_gpu_benchmark *benchmark = tables[i]; benchmark->name && r >= 0; benchmark++)
            if (hwf_strings_contain(&accelerator.benchmarks, benchmark->name))
                r = run_benchmark(&measurement, benchmark, error);
    return r;
}
