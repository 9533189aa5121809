/* Empty and unbalanced channels, and modules below their rated speed. */
#include <inttypes.h>

#include "assess/advice/advisor.h"
#include "base/text.h"

#define SUBJECT "memory"
#define MAX_NAMED_SLOTS 8
/* One speed goes by several numbers, such as 2666 and 2667. */
#define SPEED_TOLERANCE 1.02
/* The first socket gives up some usable memory to the firmware and the crash kernel. */
#define USABLE_TOLERANCE 0.1
#define USABLE_TOLERANCE_BYTES (5.0 * HWF_GIB)

static bool is_main_memory(const struct hwf_dimm *module, bool any_dram)
{
    return (!module->persistent.value || !any_dram) && !hwf_text_after(module->type, "HBM");
}

/* Where the slots' names tell no channel, each module may have one of its own. */
static int64_t most_filled_channels(const struct hwf_facts *facts)
{
    const struct hwf_memory *memory = &facts->topology.memory;
    int64_t filled = 0;

    if (memory->filled_channels.known || !facts->topology.installed_memory_bytes.known)
        return memory->filled_channels.value;
    HWF_EACH(package, memory->packages) {
        int64_t modules = 0;
        HWF_EACH(module, facts->devices.dimms)
            modules += module->package.known && module->package.value == package->id;
        filled += HWF_MIN(modules, memory->channels.value / (int64_t)memory->packages.count);
    }
    return memory->packages.count > 0 ? filled : (int64_t)facts->devices.dimms.count;
}

static void advise_on_empty_channels(struct hwf_advisor *advisor)
{
    const struct hwf_memory *memory = &advisor->facts->topology.memory;
    const struct hwf_strings *slots = &memory->slots_of_empty_channels;
    int64_t channels = memory->channels.value, filled = most_filled_channels(advisor->facts);
    HWF_AUTO_BUFFER struct hwf_buffer details = {0};

    if (filled <= 0 || filled >= channels)
        return;
    for (size_t i = 0; i < slots->count && i < MAX_NAMED_SLOTS; i++)
        hwf_buffer_printf(&details, "%s%s", i == 0 ? " (at " : ", ", slots->items[i]);
    if (slots->count > 0)
        hwf_buffer_add(&details, slots->count > MAX_NAMED_SLOTS ? " and others)" : ")");
    if (memory->slots.known && memory->slots.value < channels)
        hwf_buffer_printf(&details, ", and the firmware lists only %" PRId64 " slots", memory->slots.value);

    double gain = (double)channels / (double)filled;
    hwf_give_advice(advisor, HWF_MEMORY_CHANNELS_EMPTY, SUBJECT, gain,
                    "%s%" PRId64 " of %" PRId64 " memory channels %s empty%s; a module on each would give up to %s "
                    "bandwidth",
                    memory->filled_channels.known ? "" : "at least ", channels - filled, channels,
                    channels - filled == 1 ? "is" : "are", hwf_buffer_text(&details), hwf_gain_text(gain).text);
}

/* The sizes of what should be equal. */
struct sizes {
    double least, most, total;
    int64_t count;
    const char *least_name, *most_name;
};

static void add_size(struct sizes *sizes, double bytes, const char *name)
{
    if (sizes->count == 0 || bytes < sizes->least) {
        sizes->least = bytes;
        sizes->least_name = name;
    }
    if (sizes->count == 0 || bytes > sizes->most) {
        sizes->most = bytes;
        sizes->most_name = name;
    }
    sizes->total += bytes;
    sizes->count++;
}

/* A job that reads all of the memory waits for the largest share. */
static double gain_of_balance(struct sizes sizes)
{
    return sizes.most * (double)sizes.count / sizes.total;
}

static struct hwf_short_text size_text(double bytes)
{
    return bytes > 0 ? hwf_format_bytes((int64_t)fmin(bytes, 0x1p62)) : (struct hwf_short_text){"none"};
}

/* For where the modules' sockets are not known. Empty unless the difference is more than what is reserved. */
static struct sizes usable_sizes(const struct hwf_topology *topology)
{
    struct sizes sizes = {0};

    /* The node of CPUs that are all offline cannot be told from one of memory alone. */
    if (topology->offline_cpus && !hwloc_bitmap_iszero(topology->offline_cpus))
        return sizes;
    HWF_EACH(package, topology->packages) {
        double bytes = 0;
        int nodes = 0;
        HWF_EACH(node, topology->numa_nodes) {
            if (!node->cpus || !package->cpus || !hwloc_bitmap_intersects(node->cpus, package->cpus))
                continue;
            if (!node->memory_bytes.known || !hwloc_bitmap_isincluded(node->cpus, package->cpus))
                return (struct sizes){0};
            bytes += (double)node->memory_bytes.value;
            nodes++;
        }
        if (nodes == 0)
            return (struct sizes){0};
        add_size(&sizes, bytes, NULL);
    }
    bool differs = sizes.most - sizes.least > fmax(USABLE_TOLERANCE * sizes.most, USABLE_TOLERANCE_BYTES);
    return differs ? sizes : (struct sizes){0};
}

static bool advise_on_sockets(struct hwf_advisor *advisor)
{
    const struct hwf_topology *topology = &advisor->facts->topology;
    struct sizes sizes = topology->memory.packages.count > 0 ? (struct sizes){0} : usable_sizes(topology);

    HWF_EACH(package, topology->memory.packages)
        if (package->size_bytes.known)
            add_size(&sizes, (double)package->size_bytes.value, NULL);
    if (sizes.least == sizes.most)
        return false;
    hwf_give_advice(advisor, HWF_MEMORY_UNBALANCED, SUBJECT, gain_of_balance(sizes),
                    "one socket has %s of memory and another %s, so jobs spill over to remote memory; equal sockets "
                    "would give up to %s bandwidth to a job that uses all of it",
                    size_text(sizes.most).text, size_text(sizes.least).text,
                    hwf_gain_text(gain_of_balance(sizes)).text);
    return true;
}

/* Each is named by its first module. Empty where a module's channel is not known. */
static struct sizes channel_sizes(const struct hwf_devices *devices, bool any_dram)
{
    struct sizes sizes = {0};

    HWF_EACH(first, devices->dimms) {
        if (!first->channel.known || !is_main_memory(first, any_dram))
            continue;
        double bytes = 0;
        HWF_EACH(module, devices->dimms)
            if (module->channel.known && module->channel.value == first->channel.value &&
                is_main_memory(module, any_dram))
                bytes += module < first ? NAN : (double)module->size_bytes.value;
        if (bytes > 0)
            add_size(&sizes, bytes, first->locator ? first->locator : "a slot");
    }
    return sizes;
}

/* Whether no arrangement of these modules could fill so many channels equally. */
static bool cannot_be_equal(const struct hwf_facts *facts, bool any_dram)
{
    int64_t filled = facts->topology.memory.filled_channels.value;
    struct sizes modules = {0};

    HWF_EACH(module, facts->devices.dimms) {
        if (module->channel.known || !is_main_memory(module, any_dram))
            return false;
        add_size(&modules, (double)module->size_bytes.value, NULL);
    }
    return filled > 0 && (modules.least == modules.most ? modules.count % filled != 0
                                                        : modules.most * (double)filled > modules.total);
}

static void advise_on_balance(struct hwf_advisor *advisor)
{
    const struct hwf_facts *facts = advisor->facts;
    bool any_dram = hwf_devices_have_dram(&facts->devices);

    if (advise_on_sockets(advisor))
        return;

    struct sizes sizes = channel_sizes(&facts->devices, any_dram);
    if (sizes.least < sizes.most)
        hwf_give_advice(advisor, HWF_MEMORY_UNBALANCED, SUBJECT, gain_of_balance(sizes),
                        "the channel of %s has %s and that of %s has %s, so a part of the memory is spread over fewer "
                        "channels; equal ones would give up to %s bandwidth to a job that uses all of it",
                        sizes.most_name, size_text(sizes.most).text, sizes.least_name, size_text(sizes.least).text,
                        hwf_gain_text(gain_of_balance(sizes)).text);
    else if (cannot_be_equal(facts, any_dram))
        hwf_give_advice(advisor, HWF_MEMORY_UNBALANCED, SUBJECT, NAN,
                        "these %zu modules cannot fill %" PRId64 " channels equally, so a part of the memory is spread "
                        "over fewer channels; equal ones would give it the full bandwidth",
                        facts->devices.dimms.count, facts->topology.memory.filled_channels.value);
}

static void advise_on_speed(struct hwf_advisor *advisor)
{
    const struct hwf_facts *facts = advisor->facts;
    const struct hwf_memory *memory = &facts->topology.memory;
    struct sizes rated = {0}, configured = {0};
    bool any_dram = hwf_devices_have_dram(&facts->devices);

    HWF_EACH(module, facts->devices.dimms)
        if (is_main_memory(module, any_dram) && module->rated_transfers_per_second.known &&
            module->transfers_per_second.known && !hwf_dimm_gives_clock(module, facts->topology.cpu.model)) {
            add_size(&rated, (double)module->rated_transfers_per_second.value / 1e6, module->locator);
            add_size(&configured, (double)module->transfers_per_second.value / 1e6, NULL);
        }
    if (rated.most <= configured.most * SPEED_TOLERANCE && rated.least <= configured.least * SPEED_TOLERANCE)
        return;

    double speed = configured.least, limit = (double)memory->max_transfers_per_second.value / 1e6;
    double possible = limit > 0 ? fmin(rated.most, limit) : rated.most;
    HWF_AUTO_BUFFER struct hwf_buffer why = {0};

    if (limit > 0 && limit <= speed * SPEED_TOLERANCE) {
        hwf_give_advice(advisor, HWF_MEMORY_BELOW_RATED_SPEED, SUBJECT, NAN,
                        "modules rated for %.0f MT/s run at %.0f, which is all that the CPU can do; "
                        "nothing is to be gained, and slower modules would do",
                        rated.most, speed);
        return;
    }
    if (rated.least <= speed * SPEED_TOLERANCE)
        hwf_buffer_printf(&why, "since the one in %s is rated for no more",
                          rated.least_name ? rated.least_name : "a slot");
    else if (memory->filled_channels.known && (int64_t)facts->devices.dimms.count > memory->filled_channels.value)
        hwf_buffer_add(&why, "probably since some channels carry more than one module");
    else
        hwf_buffer_add(&why, "by a setting of the firmware or by the limit of this model of CPU");
    hwf_give_advice(advisor, HWF_MEMORY_BELOW_RATED_SPEED, SUBJECT, possible / speed,
                    "modules rated for %.0f MT/s run at %.0f, %s; %.0f MT/s would give up to %s bandwidth", rated.most,
                    speed, hwf_buffer_text(&why), possible, hwf_gain_text(possible / speed).text);
}

void hwf_advise_on_memory(struct hwf_advisor *advisor)
{
    if (advisor->facts->topology.hypervisor)
        return;
    advise_on_empty_channels(advisor);
    advise_on_balance(advisor);
    advise_on_speed(advisor);
}
