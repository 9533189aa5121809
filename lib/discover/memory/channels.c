/* The CPUs' memory channels, and which of them have a module. A guest's modules and sockets are made up. */
#include "discover/memory/controllers.h"

/* What is known of one socket's slots, or of all slots where their sockets are not known. */
struct tally {
    int slots;
    int modules;
    int placed_channels; /* that have a module */
    bool all_placed;
    double bytes; /* not a number where a size is unknown */
};

static struct tally tally_of(const struct hwf_scan *scan, int socket, bool counts_persistent)
{
    struct tally tally = {.all_placed = true};
    bool seen[HWF_MAX_SLOTS] = {0};

    HWF_EACH(slot, scan->slots) {
        tally.slots += slot->socket == socket;
        if (slot->socket != socket || slot->module < 0)
            continue;
        const struct hwf_dimm *module = &scan->facts->devices.dimms.items[slot->module];
        tally.modules++;
        if (counts_persistent || !module->persistent.value)
            tally.bytes += module->size_bytes.known ? (double)module->size_bytes.value : NAN;
        tally.all_placed &= slot->channel != HWF_UNPLACED;
        if (slot->channel != HWF_UNPLACED && !seen[slot->channel]) {
            seen[slot->channel] = true;
            tally.placed_channels++;
        }
    }
    return tally;
}

/* Where the names tell no channel, the count may still leave only one answer. */
static struct hwf_integer filled_of(struct tally tally, int channels, bool lists_empty_slots)
{
    if (tally.all_placed)
        return hwf_integer(tally.placed_channels);
    if (tally.modules == 1)
        return hwf_integer(1);
    if (!lists_empty_slots || tally.slots > channels * HWF_MAX_SLOTS_PER_CHANNEL)
        return (struct hwf_integer){0};
    if (tally.slots == channels || (tally.slots < channels && tally.modules == tally.slots))
        return hwf_integer(tally.modules);
    return tally.slots - tally.modules < tally.slots / channels ? hwf_integer(channels) : (struct hwf_integer){0};
}

static bool has_own_memory(const struct hwf_topology *topology, const struct hwf_cpu_group *package)
{
    HWF_EACH(node, topology->numa_nodes)
        if (node->memory_bytes.value > 0 && node->cpus && package->cpus && !hwloc_bitmap_iszero(node->cpus) &&
            hwloc_bitmap_isincluded(node->cpus, package->cpus))
            return true;
    return false;
}

/* Some firmware gives every slot the name of the first socket. */
static bool sockets_are_credible(const struct hwf_scan *scan)
{
    const struct hwf_topology *topology = &scan->facts->topology;

    HWF_EACH(package, topology->packages)
        if (tally_of(scan, (int)(package - topology->packages.items), true).modules == 0 &&
            has_own_memory(topology, package))
            return false;
    return true;
}

static bool has_sockets(const struct hwf_slots *slots)
{
    HWF_EACH(slot, *slots)
        if (slot->module >= 0)
            return slot->socket != HWF_UNPLACED;
    return false;
}

static int count_by_package(struct hwf_scan *scan, int channels)
{
    struct hwf_topology *topology = &scan->facts->topology;
    struct hwf_memory *memory = &topology->memory;
    bool counts_persistent = !hwf_devices_have_dram(&scan->facts->devices);
    struct hwf_integer total = hwf_integer(0);

    HWF_EACH(package, topology->packages) {
        struct tally tally = tally_of(scan, (int)(package - topology->packages.items), counts_persistent);
        struct hwf_package_memory share = {
            .id = package->id,
            .filled_channels = filled_of(tally, channels, scan->slots.lists_empty_ones),
            .size_bytes = tally.bytes < 0x1p62 ? hwf_integer((int64_t)tally.bytes) : (struct hwf_integer){0},
        };

        total.known &= share.filled_channels.known;
        total.value += share.filled_channels.value;
        if (HWF_LIST_APPEND(memory->packages, share) < 0)
            return -ENOMEM;
    }
    if (total.known)
        memory->filled_channels = total;
    return 0;
}

/* Empty slots may be those of an empty socket then, so they tell nothing. */
static void count_without_sockets(struct hwf_scan *scan)
{
    struct hwf_memory *memory = &scan->facts->topology.memory;
    struct tally tally = tally_of(scan, HWF_UNPLACED, true);

    memory->filled_channels =
        filled_of(tally, (int)memory->channels.value, scan->slots.lists_empty_ones && tally.modules == tally.slots);
}

static int note_places(struct hwf_scan *scan, bool by_package)
{
    struct hwf_topology *topology = &scan->facts->topology;
    struct hwf_memory *memory = &topology->memory;
    bool listed[HWF_MAX_SLOTS] = {0};

    HWF_EACH(slot, scan->slots) {
        if (slot->module < 0)
            continue;
        struct hwf_dimm *module = &scan->facts->devices.dimms.items[slot->module];
        if (by_package || topology->packages.count == 1)
            module->package = hwf_integer(topology->packages.items[by_package ? slot->socket : 0].id);
        if (slot->channel != HWF_UNPLACED) {
            module->channel = hwf_integer(slot->channel);
            listed[slot->channel] = true;
        }
    }
    /* Without sockets, they may be slots of a CPU that is not there. */
    HWF_EACH(slot, scan->slots) {
        if (!by_package || slot->channel == HWF_UNPLACED || listed[slot->channel] ||
            memory->filled_channels.value == memory->channels.value)
            continue;
        listed[slot->channel] = true;
        if (hwf_strings_add(&memory->slots_of_empty_channels, hwf_slot_name(&scan->slots, slot).text) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* All channels run at one speed, but firmware may give a persistent module's own. */
static struct hwf_integer transfers_per_second(const struct hwf_scan *scan)
{
    bool counts_persistent = !hwf_devices_have_dram(&scan->facts->devices);
    struct hwf_integer slowest = {0};

    HWF_EACH(slot, scan->slots) {
        const struct hwf_dimm *module = slot->module < 0 ? NULL : &scan->facts->devices.dimms.items[slot->module];
        if (module && hwf_dimm_gives_clock(module, scan->facts->topology.cpu.model))
            return (struct hwf_integer){0};
        if (module && module->transfers_per_second.known && (counts_persistent || !module->persistent.value) &&
            (!slowest.known || module->transfers_per_second.value < slowest.value))
            slowest = module->transfers_per_second;
    }
    return slowest;
}

/* EDAC lists only modules, and its labels are their names. */
static int list_slots_of_modules(struct hwf_scan *scan)
{
    const struct hwf_devices *devices = &scan->facts->devices;

    HWF_EACH(module, devices->dimms)
        if (hwf_slots_add(&scan->slots, module->locator, NULL, module - devices->dimms.items) < 0)
            return -ENOMEM;
    return 0;
}

int hwf_scan_memory_channels(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;
    struct hwf_memory *memory = &topology->memory;
    struct hwf_memory_controllers controllers = hwf_memory_controllers_of(scan);
    struct hwf_board board = {&scan->facts->devices.system, (int)topology->packages.count, controllers.channels};

    if (topology->hypervisor || scan->layout_unreadable || board.sockets * board.channels == 0)
        return 0;
    memory->channels = hwf_integer((int64_t)board.sockets * board.channels);
    memory->max_transfers_per_second = hwf_integer_scale(hwf_integer(controllers.megatransfers), 1000000);
    /* Where the modules do not add up to what is in use, some are not listed. */
    if (!topology->installed_memory_bytes.known)
        return 0;
    if ((scan->slots.count == 0 && list_slots_of_modules(scan) < 0) || hwf_slots_place(&scan->slots, &board) < 0)
        return -ENOMEM;
    if (scan->slots.count > HWF_MAX_SLOTS || memory->channels.value > HWF_MAX_SLOTS)
        return 0;

    bool by_package = has_sockets(&scan->slots);
    if (by_package && !sockets_are_credible(scan))
        return 0;
    if (scan->slots.lists_empty_ones)
        memory->slots = hwf_integer((int64_t)scan->slots.count);
    if (!by_package)
        count_without_sockets(scan);
    else if (count_by_package(scan, board.channels) < 0)
        return -ENOMEM;
    if (memory->filled_channels.known)
        memory->peak_bytes_per_second =
            hwf_integer_scale(transfers_per_second(scan), 8 * memory->filled_channels.value);
    return note_places(scan, by_package);
}
