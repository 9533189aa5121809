/* A GPU's arithmetic at its highest clock, its memory, and its links. docs/peaks.md names the sources. */
#include <fnmatch.h>

#include "base/text.h"
#include "model/part.h"
#include "model/peaks/peaks.h"

#define CLOCK_TOLERANCE 0.02
/* A card of 70 W holds little more than half of its highest clock under load. */
#define MIN_ARITHMETIC_RATIO 0.45
#define MIN_MEMORY_RATIO 0.55
/* The packets' headers take a fifth. Half the lanes or half the speed is below this. */
#define MIN_LINK_RATIO 0.5

/* The first row that fits is taken. Flops are of one compute unit in a cycle, and 0 where unknown. */
static const struct design {
    const char *names; /* a pattern of compute capabilities or architectures */
    int fp64;
    int fp32;
    int tensor; /* dense FP16, summed in FP32 */
    double nvlink_bytes_per_second;
    const char *model; /* a pattern; NULL for any */
} designs[] = {
    /* Models in which units are switched off or slowed. */
    {"[6-9].?", 0, 0, 0, .model = "*CMP*"},
    {"9.0", 0, 256, 0, .model = "*H20?([!0-9]*)"},
    {"9.0", 0, 256, 4096, .model = "*H800*"},
    {"7.5", 4, 128, 0, .model = "*@(GTX|MX|T[4-6][05]0|T1[02]00|T2000)*"},
    {"7.5", 4, 128, 512, .model = "*GeForce*"},
    {"@(8.[69]|12.0)", 4, 256, 512, .model = "*@(GeForce*|L40|L20)"},

    {"@(5.[02]|6.1)", 8, 256},
    {"6.0", 64, 128, .nvlink_bytes_per_second = 20e9},
    {"7.0", 64, 128, 1024, 25e9},
    {"7.5", 4, 128, 1024},
    {"8.0", 64, 128, 2048, 25e9},
    {"@(8.[69]|12.0)", 4, 256, 1024},
    {"9.0", 128, 256, 4096, 25e9},
    {"10.0", 128, 256, 8192, 50e9},
    {"10.3", 4, 256, 8192, 50e9},

    {"gfx900", 8, 128},
    {"gfx906", 0, 128},
    {"gfx908", 64, 128, 1024},
    {"gfx90a", 128, 256, 1024},
    {"gfx94[012]", 0, 256, 0, .model = "*MI308*"},
    {"gfx94[012]", 128, 256, 2048},
    {"gfx950", 128, 256, 4096},
    {"gfx10[13]?", 8, 128},
    {"gfx11??", 0, 256, 512},
    {"gfx120?", 0, 256, 1024},
};

static bool fits(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, hwf_format_short("%s", text).text, FNM_EXTMATCH) == 0;
}

static const struct design *design_of(const struct hwf_gpu *gpu)
{
    static const struct design unknown;
    const char *name = hwf_text_equal(gpu->vendor, "nvidia") ? gpu->compute_capability : gpu->architecture;

    for (size_t i = 0; i < HWF_COUNT(designs); i++)
        if (fits(designs[i].names, name) && (!designs[i].model || fits(designs[i].model, gpu->model)))
            return &designs[i];
    return &unknown;
}

static struct hwf_peak arithmetic_peak(const struct hwf_gpu *gpu, const struct hwf_result *result, int flops,
                                       double min_ratio)
{
    double hertz = (double)gpu->max_clock_hz.value;

    return hwf_peak_make(result, (double)gpu->compute_units.value * hertz * flops, CLOCK_TOLERANCE, min_ratio,
                         "%lld compute units x %s at most x %d flops a cycle", (long long)gpu->compute_units.value,
                         hwf_format_si(hertz, "Hz").text, flops);
}

static struct hwf_peak pcie_peak(const struct hwf_result *result, struct hwf_pcie_hop link, double min_ratio)
{
    return hwf_peak_make(result, hwf_pcie_bytes_per_second(link.generation, link.width), 0, min_ratio,
                         "PCIe Gen%lld x%lld", (long long)link.generation.value, (long long)link.width.value);
}

/* A link to what is no GPU goes to a switch, which reaches them all. */
static struct hwf_peak peer_peak(const struct hwf_gpus *gpus, const struct hwf_gpu *gpu,
                                 const struct hwf_result *result)
{
    const struct hwf_gpu *other = hwf_gpus_find(gpus, hwf_part_of(result->peer).name);
    double links = 0, rate = design_of(gpu)->nvlink_bytes_per_second;

    if (!other)
        return (struct hwf_peak){0};
    HWF_EACH(peer, gpu->peers)
        if (!peer->pci_address || hwf_text_equal(peer->pci_address, other->pci_address) ||
            !hwf_gpus_find(gpus, peer->pci_address))
            links += (double)peer->links.value;
    if (links > 0)
        return hwf_peak_make(result, links * rate, 0, 0, "%.0f NVLinks x %s", links, hwf_format_si(rate, "B/s").text);
    if (!gpu->peers.known || gpu->peers.count > 0)
        return (struct hwf_peak){0};

    /* Between two root ports, a CPU passes on only a part of that. */
    struct hwf_pcie_hop own = hwf_pcie_narrowest(&gpu->pcie), far = hwf_pcie_narrowest(&other->pcie);
    bool is_far_slower =
        hwf_pcie_bytes_per_second(far.generation, far.width) < hwf_pcie_bytes_per_second(own.generation, own.width);
    return pcie_peak(result, is_far_slower ? far : own, 0);
}

/* Grace and POWER9 have a link of their own to the GPU, and lend its memory to the kernel. */
static bool copies_over_pcie(const struct hwf_topology *topology, const struct hwf_gpu *gpu)
{
    HWF_EACH(node, topology->numa_nodes)
        if (hwf_text_equal(node->memory_kind, "gpu"))
            return false;
    return !gpu->shares_host_memory.value;
}

struct hwf_peak hwf_gpu_peak(const struct hwf_facts *facts, const struct hwf_result *result)
{
    const struct hwf_gpu *gpu = hwf_gpus_find(&facts->gpus, hwf_part_of(result->device).name);
    const char *name = result->name;

    /* Only a part of such a GPU is measured. */
    if (!gpu || gpu->partitions.count > 1 || hwf_text_equal(gpu->partition_mode, "mig") ||
        hwf_text_equal(gpu->virtualization, "vgpu"))
        return (struct hwf_peak){0};

    const struct design *design = design_of(gpu);
    if (hwf_text_equal(name, "fp64_simd"))
        return arithmetic_peak(gpu, result, design->fp64, MIN_ARITHMETIC_RATIO);
    /* Where half of AMD's rate takes packed or paired instructions, the compiler decides how much is reached. */
    if (hwf_text_equal(name, "fp32_simd"))
        return arithmetic_peak(gpu, result, design->fp32,
                               MIN_ARITHMETIC_RATIO / (hwf_text_equal(gpu->vendor, "amd") ? design->fp32 / 128.0 : 1));
    /* These run at the power limit, and the newest chips have faster instructions than our kernels use. */
    if (hwf_text_equal(name, "fp16_tensor"))
        return arithmetic_peak(gpu, result, design->tensor, 0);
    if (hwf_text_equal(name, "clock"))
        return hwf_peak_make(result, (double)gpu->max_clock_hz.value, CLOCK_TOLERANCE, MIN_ARITHMETIC_RATIO,
                             "the highest clock");
    if (hwf_text_equal(name, "memory_read") || hwf_text_equal(name, "memory_triad"))
        return hwf_peak_make(result, gpu->memory_bytes_per_second.value, 0,
                             gpu->shares_host_memory.value ? 0 : MIN_MEMORY_RATIO, "the memory's clock x its width");
    if (hwf_text_equal(name, "peer_copy"))
        return peer_peak(&facts->gpus, gpu, result);
    /* A guest sees the card's own link, but the ports above it are made up. */
    if ((hwf_text_equal(name, "host_to_device") || hwf_text_equal(name, "device_to_host")) &&
        copies_over_pcie(&facts->topology, gpu)) {
        struct hwf_pcie_hop own = {.generation = gpu->pcie.max_generation, .width = gpu->pcie.max_width};
        return facts->topology.hypervisor ? pcie_peak(result, own, 0)
                                          : pcie_peak(result, hwf_pcie_narrowest(&gpu->pcie), MIN_LINK_RATIO);
    }
    return (struct hwf_peak){0};
}
