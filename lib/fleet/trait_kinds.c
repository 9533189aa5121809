#include <stddef.h>

#include "fleet/traits.h"

#define PARTS(name) "parts", name
#define FIRMWARE(name) "firmware", name
#define LOWER .fault = HWF_FAULT_IF_LOWER
#define NEVER .fault = HWF_FAULT_NEVER
#define OF(cause) .explains = (cause), .follows = (cause)
#define CPUS (HWF_TROUBLE_CORES | HWF_TROUBLE_THREADS)

const struct hwf_trait_kind hwf_trait_kinds[HWF_TRAIT_COUNT] = {
    [HWF_TRAIT_PRODUCT] = {PARTS("machine"), NEVER},
    [HWF_TRAIT_BOARD] = {PARTS("main board"), NEVER},
    [HWF_TRAIT_CPU_MODEL] = {PARTS("CPU")},
    [HWF_TRAIT_PACKAGES] = {PARTS("number of CPU packages"), .explains = CPUS, .finding = "cpus_missing"},
    [HWF_TRAIT_CORES] = {PARTS("number of cores"), .explains = CPUS, .follows = HWF_TROUBLE_CORES,
                         .finding = "cpus_missing"},
    [HWF_TRAIT_MODULE] = {PARTS("memory module"), LOWER, .explains = HWF_TROUBLE_MEMORY, .finding = "memory_shrunk"},
    /* Vendors buy modules and drives from several makers. */
    [HWF_TRAIT_MODULE_MAKE] = {PARTS("make of the memory modules"), NEVER},
    [HWF_TRAIT_INSTALLED_MEMORY] = {PARTS("installed memory"), LOWER, OF(HWF_TROUBLE_MEMORY),
                                    .finding = "memory_shrunk"},
    [HWF_TRAIT_CHANNELS] = {PARTS("number of filled memory channels"), LOWER, OF(HWF_TROUBLE_MEMORY)},
    [HWF_TRAIT_USABLE_MEMORY] = {PARTS("usable memory"), LOWER, OF(HWF_TROUBLE_MEMORY), .finding = "memory_shrunk",
                                 .amount = "memory_bytes", .lack = "of usable memory"},
    [HWF_TRAIT_GPU] = {PARTS(NULL), LOWER, .explains = HWF_TROUBLE_GPUS, .finding = "gpu_missing"},
    [HWF_TRAIT_GPUS] = {PARTS("number of GPUs"), LOWER, OF(HWF_TROUBLE_GPUS), .amount = "gpus", .lack = "GPUs"},
    [HWF_TRAIT_GPU_MEMORY] = {PARTS("memory of the GPU"), LOWER},
    [HWF_TRAIT_GPU_UNITS] = {PARTS("number of compute units"), LOWER},
    [HWF_TRAIT_GPU_LINKS] = {PARTS("number of NVLink or XGMI links"), LOWER, .explains = HWF_TROUBLE_GPU_LINKS,
                             .follows = HWF_TROUBLE_GPUS, .finding = "gpu_link_degraded", .amount = "links"},
    [HWF_TRAIT_CARD] = {PARTS(NULL), LOWER, .explains = HWF_TROUBLE_CARDS, .finding = "device_missing"},
    [HWF_TRAIT_INFINIBAND_CARDS] = {NULL, "number of InfiniBand cards", .follows = HWF_TROUBLE_CARDS,
                                    .amount = "infiniband_cards"},
    [HWF_TRAIT_ADDED_PARTS] = {PARTS("further parts"), NEVER},
    [HWF_TRAIT_DRIVER] = {PARTS("kernel driver"), LOWER},
    [HWF_TRAIT_LINK] = {PARTS("PCIe link"), LOWER, .explains = HWF_TROUBLE_LINK, .finding = "pcie_link_degraded"},
    [HWF_TRAIT_LANES] = {NULL, "number of PCIe lanes", .follows = HWF_TROUBLE_LINK, .finding = "pcie_link_degraded",
                         .amount = "pcie_lanes"},
    [HWF_TRAIT_GENERATION] = {NULL, "PCIe generation", .follows = HWF_TROUBLE_LINK, .finding = "pcie_link_degraded",
                              .amount = "pcie_generation"},
    [HWF_TRAIT_PORT] = {PARTS("InfiniBand port"), LOWER, .explains = HWF_TROUBLE_PORT,
                        .finding = "infiniband_port_degraded"},
    [HWF_TRAIT_INFINIBAND_RATE] = {NULL, "rate of the active ports", .follows = HWF_TROUBLE_PORT,
                                   .amount = "infiniband_rate"},
    [HWF_TRAIT_INTERFACE] = {PARTS("network port"), LOWER, .explains = HWF_TROUBLE_PORT,
                             .finding = "network_port_degraded"},
    [HWF_TRAIT_DPUS] = {PARTS("number of UPMEM ranks"), LOWER},
    [HWF_TRAIT_BIOS] = {FIRMWARE("BIOS version"), .firmware = "bios"},
    [HWF_TRAIT_MICROCODE] = {FIRMWARE("microcode"), .firmware = "microcode"},
    [HWF_TRAIT_KERNEL] = {FIRMWARE("kernel")},
    [HWF_TRAIT_GPU_DRIVER] = {FIRMWARE("GPU driver"), .firmware = "gpu_driver"},
    [HWF_TRAIT_FIRMWARE] = {FIRMWARE(NULL)},
    [HWF_TRAIT_SMT] = {"settings", "SMT", .explains = HWF_TROUBLE_THREADS, .finding = "cpus_missing"},
    [HWF_TRAIT_THREADS] = {"settings", "number of threads", OF(HWF_TROUBLE_THREADS), .finding = "cpus_missing",
                           .amount = "threads", .lack = "threads"},
    [HWF_TRAIT_SETTING] = {"settings", NULL, .finding = "setting_changed"},
    [HWF_TRAIT_ROUTINE_SETTING] = {"settings", NULL, NEVER},
    [HWF_TRAIT_MEMORY_ERRORS] = {"errors", "number of corrected memory errors", .fault = HWF_FAULT_IF_MANY},
    [HWF_TRAIT_GPU_MEASURED] = {"figures", "GPU", LOWER},
    [HWF_TRAIT_SPEED] = {"figures", NULL, NEVER, .finding = "slow"},
};
