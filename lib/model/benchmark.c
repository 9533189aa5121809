#include "model/benchmark.h"

#include "base/text.h"
#include "base/units.h"

#define FLOPS "flops_per_second"
#define BYTES "bytes_per_second"

#define CORES (HWF_SCOPE_NODE | HWF_SCOPE_EACH_CORE | HWF_SCOPE_KIND)
#define MEMORIES (HWF_SCOPE_NODE | HWF_SCOPE_NUMA)

#define RUNS(kernel_work, milliseconds) .work = (kernel_work), .duration_usec = (milliseconds)*HWF_MSEC, .version = 1
#define STREAM(kernel_work, where, milliseconds) RUNS(kernel_work, milliseconds), .level = (where)
#define ON_GPUS(work) .gpu_work = (work), .backends = 1 << HWF_CUDA | 1 << HWF_OPENCL
#define DPUS (1 << HWF_UPMEM)
#define COMPARED .watched = true, .equal_in_peers = true
#define WATCHED_MEMORY .watched = true, .uses_memory = true
#define CHASE(where, milliseconds) \
    RUNS(HWF_WORK_CHASE, milliseconds), .level = (where), .combine = HWF_COMBINE_TIME, .max_workers = 1

const struct hwf_benchmark hwf_benchmarks[] = {
    {"fp64_scalar", FLOPS, "Peak double-precision arithmetic without vectors", .scopes = CORES,
     RUNS(HWF_WORK_FP64_SCALAR, 60), COMPARED},
    {"fp64_simd", FLOPS, "Peak double-precision arithmetic on the widest vectors", .scopes = CORES | HWF_SCOPE_DEVICE,
     RUNS(HWF_WORK_FP64_SIMD, 100), ON_GPUS(HWF_GPU_FP64), COMPARED},
    {"fp32_simd", FLOPS, "Peak single-precision arithmetic on the widest vectors", .scopes = CORES | HWF_SCOPE_DEVICE,
     RUNS(HWF_WORK_FP32_SIMD, 100), ON_GPUS(HWF_GPU_FP32), COMPARED},
    {"memory_read", BYTES, "Reading memory in order", .scopes = MEMORIES | HWF_SCOPE_DEVICE,
     STREAM(HWF_WORK_READ, HWF_LEVEL_MEMORY, 100), ON_GPUS(HWF_GPU_READ) | DPUS, COMPARED, .uses_memory = true},
    {"memory_triad", BYTES, "STREAM's triad, a = b + s * c, at 24 bytes an element",
     .scopes = MEMORIES | HWF_SCOPE_DEVICE, STREAM(HWF_WORK_TRIAD, HWF_LEVEL_MEMORY, 100), ON_GPUS(HWF_GPU_TRIAD),
     COMPARED, .uses_memory = true},
    {"memory_latency", "seconds", "One dependent load from local memory, on an otherwise quiet node",
     .scopes = MEMORIES, CHASE(HWF_LEVEL_MEMORY, 60), WATCHED_MEMORY},

    {"clock", "hertz", "The clock under scalar load", .scopes = CORES | HWF_SCOPE_DEVICE, RUNS(HWF_WORK_CLOCK, 80),
     .combine = HWF_COMBINE_MEAN, ON_GPUS(HWF_GPU_CLOCK), COMPARED},
    {"clock_simd", "hertz", "The clock under full vector load", .scopes = CORES, RUNS(HWF_WORK_CLOCK_SIMD, 80),
     .combine = HWF_COMBINE_MEAN},
    {"bf16_dot", FLOPS, "Peak bfloat16 dot products, summed in single precision",
     .scopes = HWF_SCOPE_NODE | HWF_SCOPE_KIND, RUNS(HWF_WORK_BF16_DOT, 80)},
    {"int8_dot", "operations_per_second", "Peak 8-bit integer dot products, summed in 32 bits",
     .scopes = HWF_SCOPE_NODE | HWF_SCOPE_KIND, RUNS(HWF_WORK_INT8_DOT, 80)},
    {"memory_write", BYTES, "Writing memory in order", .scopes = MEMORIES,
     STREAM(HWF_WORK_WRITE, HWF_LEVEL_MEMORY, 100)},
    {"memory_copy", BYTES, "Copying memory, counting the bytes read and the bytes written", .scopes = MEMORIES,
     STREAM(HWF_WORK_COPY, HWF_LEVEL_MEMORY, 100)},
    {"spmv", FLOPS, "A sparse matrix in compressed rows times a vector, out of memory",
     .scopes = HWF_SCOPE_NODE | HWF_SCOPE_DEVICE, STREAM(HWF_WORK_SPMV, HWF_LEVEL_MEMORY, 100), ON_GPUS(HWF_GPU_SPMV)},
    {"ridge_point", "flops_per_byte", "The roofline's ridge, below which code is bound by memory",
     .scopes = HWF_SCOPE_NODE, .numerator = "fp64_simd", .denominator = "memory_triad", .version = 1},

    {"l1_read", BYTES, "One core reading its level 1 cache", .scopes = HWF_SCOPE_LONE_CORE,
     STREAM(HWF_WORK_READ, HWF_LEVEL_L1, 40)},
    {"l2_read", BYTES, "One core reading its level 2 cache", .scopes = HWF_SCOPE_LONE_CORE,
     STREAM(HWF_WORK_READ, HWF_LEVEL_L2, 60)},
    {"l3_read", BYTES, "One core reading its level 3 cache", .scopes = HWF_SCOPE_LONE_CORE,
     STREAM(HWF_WORK_READ, HWF_LEVEL_L3, 60)},
    {"l1_latency", "seconds", "One dependent load from the level 1 cache", .scopes = HWF_SCOPE_LONE_CORE,
     CHASE(HWF_LEVEL_L1, 40)},
    {"l2_latency", "seconds", "One dependent load from the level 2 cache", .scopes = HWF_SCOPE_LONE_CORE,
     CHASE(HWF_LEVEL_L2, 60)},
    {"l3_latency", "seconds", "One dependent load from the level 3 cache", .scopes = HWF_SCOPE_LONE_CORE,
     CHASE(HWF_LEVEL_L3, 60)},
    {"core_latency", "seconds", "A cache line's way from one core to another", .scopes = HWF_SCOPE_CORE_PAIR,
     RUNS(HWF_WORK_HANDOFF, 40), .combine = HWF_COMBINE_TIME},
    {"numa_bandwidth", BYTES, "The cores of one NUMA node reading the memory of another", .scopes = HWF_SCOPE_NUMA_PAIR,
     STREAM(HWF_WORK_READ, HWF_LEVEL_MEMORY, 40), WATCHED_MEMORY},
    {"numa_latency", "seconds", "One dependent load from the memory of another NUMA node",
     .scopes = HWF_SCOPE_NUMA_PAIR, CHASE(HWF_LEVEL_MEMORY, 40)},

    {"fp16_tensor", FLOPS, "Half-precision matrix products on tensor cores", .scopes = HWF_SCOPE_DEVICE,
     ON_GPUS(HWF_GPU_TENSOR), .device_changes = 1, COMPARED},
    {"host_to_device", BYTES, "Copying from the host to a device", .scopes = HWF_SCOPE_DEVICE,
     ON_GPUS(HWF_GPU_UPLOAD) | DPUS, WATCHED_MEMORY},
    {"device_to_host", BYTES, "Copying from a device to the host", .scopes = HWF_SCOPE_DEVICE,
     ON_GPUS(HWF_GPU_DOWNLOAD), WATCHED_MEMORY},
    {"launch_latency", "seconds", "Starting an empty kernel and waiting for it", .scopes = HWF_SCOPE_DEVICE,
     .combine = HWF_COMBINE_TIME, ON_GPUS(HWF_GPU_LAUNCH)},
    {"peer_copy", BYTES, "Copying from one device to another", .scopes = HWF_SCOPE_DEVICE_PAIR,
     ON_GPUS(HWF_GPU_PEER_COPY), .watched = true},
    {0},
};

const struct hwf_benchmark *hwf_benchmark_find(const char *name)
{
    HWF_EACH_BENCHMARK(benchmark)
        if (hwf_text_equal(benchmark->name, name))
            return benchmark;
    return NULL;
}

int hwf_benchmark_device_version(const struct hwf_benchmark *benchmark)
{
    return 1 + (benchmark ? (int)benchmark->device_changes : 0);
}
