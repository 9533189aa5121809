/* PCI Express links. */
#include <fcntl.h>

#include "discover/pci/pci.h"

#define MAX_LANES 32
/* The six bits of the register, and the byte that the kernel keeps them in, all set. */
#define ALL_LANE_BITS 63
#define NO_LANES 255

/* By generation: how sysfs starts the speed. */
static const double speeds[HWF_PCIE_GENERATIONS + 1] = {0, 2.5, 5, 8, 16, 32, 64, 128};

struct link_end {
    struct hwf_integer generation;
    struct hwf_integer width;
    struct hwf_integer max_generation;
    struct hwf_integer max_width;
    bool awake;
    bool all_ones;
};

static struct hwf_integer read_generation(const struct hwf_root *root, const char *address, const char *name)
{
    HWF_AUTO_FREE char *text = hwf_root_text(root, SYS_PCI "/%s/%s", address, name);
    double gigatransfers = 0;

    if (text && hwf_text_after(hwf_parse_decimal(text, &gigatransfers), " GT/s"))
        for (size_t i = 1; i < HWF_COUNT(speeds); i++)
            if (speeds[i] == gigatransfers)
                return hwf_integer((int64_t)i);
    return (struct hwf_integer){0};
}

/* A function without a link of its own has 0 lanes of at most 255. */
static struct hwf_integer as_width(struct hwf_integer width)
{
    return width.value > 0 && width.value <= MAX_LANES ? width : (struct hwf_integer){0};
}

bool hwf_pci_is_asleep(const struct hwf_root *root, const char *address)
{
    HWF_AUTO_FREE char *status = hwf_root_text(root, SYS_PCI "/%s/power/runtime_status", address);
    return hwf_text_after(status, "suspend") != NULL;
}

static struct link_end read_end(const struct hwf_root *root, const char *address)
{
    if (!hwf_is_pci_address(address) || hwf_pci_is_asleep(root, address))
        return (struct link_end){0};

    struct hwf_integer generation = read_generation(root, address, "current_link_speed");
    struct hwf_integer width = hwf_root_integer(root, SYS_PCI "/%s/current_link_width", address);
    return (struct link_end){
        .generation = generation,
        .width = as_width(width),
        .max_generation = read_generation(root, address, "max_link_speed"),
        .max_width = as_width(hwf_root_integer(root, SYS_PCI "/%s/max_link_width", address)),
        .awake = true,
        .all_ones = width.value == ALL_LANE_BITS || (width.value == NO_LANES && !generation.known),
    };
}

/* The ids of a virtual function are all ones by design, so the command and status registers are read too. */
static struct hwf_flag read_responds(const struct hwf_root *root, const char *address, struct link_end own)
{
    uint64_t registers;

    if (!own.awake || own.all_ones)
        return own.awake ? hwf_flag(false) : (struct hwf_flag){0};

    HWF_AUTO_CLOSE int fd = hwf_root_open_file(root, O_NONBLOCK | O_NOCTTY, SYS_PCI "/%s/config", address);
    if (fd >= 0 && pread(fd, &registers, sizeof registers, 0) == sizeof registers)
        return hwf_flag(registers != UINT64_MAX);
    return own.width.known ? hwf_flag(true) : (struct hwf_flag){0};
}

static struct hwf_integer lesser(struct hwf_integer a, struct hwf_integer b)
{
    return a.known && b.known ? hwf_integer(HWF_MIN(a.value, b.value)) : (struct hwf_integer){0};
}

static int add_hop(const struct hwf_root *root, const char *upstream, const char *downstream,
                   struct hwf_pcie_link *link)
{
    struct link_end above = read_end(root, upstream), below = read_end(root, downstream);
    struct hwf_pcie_hop *hop = HWF_LIST_ADD(link->upstream_hops);

    if (!hop)
        return -ENOMEM;
    *hop = (struct hwf_pcie_hop){
        .upstream = strdup(upstream),
        .downstream = strdup(downstream),
        .generation = below.generation,
        .width = below.width,
        .max_generation = lesser(above.max_generation, below.max_generation),
        .max_width = lesser(above.max_width, below.max_width),
    };
    return 0;
}

/* A card with a switch of its own always has a full link to that, whatever its slot gives. */
static void find_slowest(struct hwf_pcie_link *link)
{
    struct hwf_pcie_hop slowest = {.generation = link->generation, .width = link->width};

    HWF_EACH(hop, link->upstream_hops) {
        if (isnan(hwf_pcie_bytes_per_second(hop->generation, hop->width)))
            return;
        if (hwf_pcie_bytes_per_second(hop->generation, hop->width) <
            hwf_pcie_bytes_per_second(slowest.generation, slowest.width))
            slowest = *hop;
    }
    if (slowest.generation.known && slowest.width.known) {
        link->path_generation = slowest.generation;
        link->path_width = slowest.width;
    }
}

int hwf_pcie_read(const struct hwf_root *root, const struct hwf_strings *path, struct hwf_pcie_link *link)
{
    size_t at = path->count - 1;
    struct link_end own = read_end(root, path->items[at]);
    struct link_end port = read_end(root, at > 0 ? path->items[at - 1] : NULL);

    *link = (struct hwf_pcie_link){
        .generation = own.generation,
        .width = own.width,
        .max_generation = own.max_generation,
        .max_width = own.max_width,
        .slot_max_generation = port.max_generation,
        .slot_max_width = port.max_width,
        .responds = read_responds(root, path->items[at], own),
        .upstream_hops.known = at > 0,
    };
    if (own.generation.known && own.width.known)
        link->bytes_per_second =
            hwf_integer(llround(hwf_pcie_bytes_per_second(own.generation, own.width) / 1e6) * 1000000);

    /* A switch is two bridges with no link between them, so the links join every other pair. */
    for (; at >= 3 && hwf_is_pci_address(path->items[at - 3]); at -= 2)
        if (add_hop(root, path->items[at - 3], path->items[at - 2], link) < 0)
            return -ENOMEM;
    find_slowest(link);
    return 0;
}
