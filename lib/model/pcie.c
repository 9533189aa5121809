#include "model/pcie.h"

HWF_DEFINE_RECORD(hwf_pcie_hop, "PcieHop") = {
    HWF_FIELD(hwf_pcie_hop, upstream, "The address of the port nearer the CPU."),
    HWF_FIELD(hwf_pcie_hop, downstream, "The address of the device or switch below it."),
    HWF_FIELD(hwf_pcie_hop, generation, "The generation in use, which an idle link may lower."),
    HWF_FIELD(hwf_pcie_hop, width, "Lanes in use."),
    HWF_FIELD(hwf_pcie_hop, max_generation, "The highest generation that both ends can do."),
    HWF_FIELD(hwf_pcie_hop, max_width, "The most lanes that both ends have."),
    {0},
};

HWF_DEFINE_RECORD(hwf_pcie_link, "PcieLink") = {
    HWF_FIELD(hwf_pcie_link, generation, "The generation in use, which an idle link may lower."),
    HWF_FIELD(hwf_pcie_link, width, "Lanes in use."),
    HWF_FIELD(hwf_pcie_link, max_generation, "The device's own highest generation."),
    HWF_FIELD(hwf_pcie_link, max_width, "The device's own lanes."),
    HWF_FIELD(hwf_pcie_link, slot_max_generation, "The highest generation of the port above it."),
    HWF_FIELD(hwf_pcie_link, slot_max_width, "The lanes of the port above it."),
    HWF_FIELD(hwf_pcie_link, bytes_per_second, "What the link now carries each way, before the packets' headers."),
    HWF_FIELD(hwf_pcie_link, path_generation, "The generation of the slowest link from the device to the CPU."),
    HWF_FIELD(hwf_pcie_link, path_width, "The lanes of that link."),
    HWF_FIELD(hwf_pcie_link, responds, "False where the device's registers read as all ones, as off the bus."),
    HWF_FIELD(hwf_pcie_link, port, "The PCI address of the port above it."),
    HWF_RECORDS(hwf_pcie_link, upstream_hops, hwf_pcie_hop, "The further links on the way to the CPU, nearest first."),
    {0},
};

double hwf_pcie_bytes_per_second(struct hwf_integer generation, struct hwf_integer width)
{
    /* A lane, once the line code is taken off. */
    static const double lanes[HWF_PCIE_GENERATIONS] = {
        250e6, 500e6, 1e9 * 128 / 130, 2e9 * 128 / 130, 4e9 * 128 / 130, 8e9 * 242 / 256, 16e9 * 242 / 256,
    };

    if (generation.value < 1 || generation.value > HWF_PCIE_GENERATIONS || width.value < 1)
        return NAN;
    return lanes[generation.value - 1] * (double)width.value;
}

static struct hwf_integer at_most(struct hwf_integer value, struct hwf_integer limit)
{
    return limit.value > 0 && limit.value < value.value ? limit : value;
}

struct hwf_pcie_hop hwf_pcie_narrowest(const struct hwf_pcie_link *link)
{
    struct hwf_pcie_hop least = {.upstream = link->port,
                                 .generation = at_most(link->max_generation, link->slot_max_generation),
                                 .width = at_most(link->max_width, link->slot_max_width)};

    HWF_EACH(hop, link->upstream_hops)
        if (hwf_pcie_bytes_per_second(hop->max_generation, hop->max_width) <
            hwf_pcie_bytes_per_second(least.generation, least.width))
            least = (struct hwf_pcie_hop){.upstream = hop->upstream,
                                          .downstream = hop->downstream,
                                          .generation = hop->max_generation,
                                          .width = hop->max_width};
    return least;
}

bool hwf_pcie_is_limited_above(const struct hwf_pcie_link *link)
{
    return link->path_generation.known && link->path_width.known &&
           (link->path_generation.value != link->generation.value || link->path_width.value != link->width.value);
}
