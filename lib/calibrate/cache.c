#include "calibrate/cache.h"

#include <inttypes.h>

#include "base/cpus.h"
#include "base/text.h"
#include "model/part.h"

/* A CPU that is offline for a while makes another machine, and the first must still be there when it is back. */
#define MAX_MACHINES 4
/* A lost module is 3% or more of any machine's memory. */
#define MEMORY_TOLERANCE 0.02

HWF_DEFINE_RECORD(hwf_conditions, "Conditions") = {
    HWF_FIELD(hwf_conditions, hostname, "The machine's name, so that a cloned image measures again."),
    HWF_FIELD(hwf_conditions, kernel, "The kernel's release."),
    HWF_FIELD(hwf_conditions, microcode, "The CPU's microcode."),
    HWF_FIELD(hwf_conditions, bios_version, "The firmware."),
    HWF_FIELD(hwf_conditions, driver_version, "An accelerator's driver."),
    HWF_FIELD(hwf_conditions, identity, "An accelerator's UUID, or the name of an OpenCL device."),
    HWF_FIELD(hwf_conditions, boot_id, "The boot, for a result that is measured again after the next."),
    {0},
};

HWF_DEFINE_RECORD(hwf_cache_entry, "CacheEntry") = {
    HWF_RECORD(hwf_cache_entry, result, hwf_result, "The current result."),
    HWF_RECORD(hwf_cache_entry, conditions, hwf_conditions, "Under which it was measured."),
    HWF_RECORDS(hwf_cache_entry, history, hwf_sample, "Good results, oldest first."),
    HWF_RECORD(hwf_cache_entry, windows, hwf_windows, "What the result is built from."),
    {0},
};

HWF_DEFINE_RECORD(hwf_cached_machine, "CachedMachine") = {
    HWF_FIELD(hwf_cached_machine, fingerprint, "As in /calibration."),
    HWF_FIELD(hwf_cached_machine, memory_bytes, "Usable memory; null stands for any amount."),
    HWF_RECORDS(hwf_cached_machine, entries, hwf_cache_entry, "One for each figure."),
    {0},
};

HWF_DEFINE_RECORD(hwf_result_cache, "ResultCache") = {
    HWF_RECORDS(hwf_result_cache, machines, hwf_cached_machine, "The one last measured comes first."),
    {0},
};

const struct hwf_state_format hwf_result_cache_format = {"calibration", 1, &hwf_result_cache_record};

/* FNV-1a */
uint64_t hwf_stable_hash(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

bool hwf_texts_conflict(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

static void add_cpus(struct hwf_buffer *out, const char *what, hwloc_const_bitmap_t cpus)
{
    HWF_AUTO_FREE char *text = hwf_cpus_format(cpus);

    hwf_buffer_printf(out, "%s %s\n", what, text ? text : "");
}

/* Features are left out, since microcode and kernels change them. So are the modules, which root alone can see. */
struct hwf_fingerprint hwf_fingerprint(const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    const struct hwf_system *system = &facts->devices.system;
    const char *names[] = {topology->architecture, topology->cpu.vendor, topology->cpu.model, system->product,
                           system->board_name};
    struct hwf_fingerprint fingerprint = {.memory_bytes = topology->memory_bytes};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    for (size_t i = 0; i < HWF_COUNT(names); i++)
        hwf_buffer_printf(&text, "%s\n", names[i] ? names[i] : "");
    HWF_EACH(package, topology->packages)
        add_cpus(&text, "package", package->cpus);
    HWF_EACH(core, topology->cores)
        add_cpus(&text, "core", core->cpus);
    /* Nodes of memory alone come and go with a GPU's driver. */
    HWF_EACH(node, topology->numa_nodes)
        if (node->cpus && !hwloc_bitmap_iszero(node->cpus))
            add_cpus(&text, "node", node->cpus);

    snprintf(fingerprint.digest.text, sizeof fingerprint.digest.text, "%016" PRIx64,
             hwf_stable_hash(hwf_buffer_text(&text)));
    return fingerprint;
}

bool hwf_cached_machine_matches(const struct hwf_cached_machine *machine, const struct hwf_fingerprint *fingerprint)
{
    double then = machine->memory_bytes.value, now = fingerprint->memory_bytes.value;
    bool comparable = machine->memory_bytes.known && fingerprint->memory_bytes.known;

    return hwf_text_equal(machine->fingerprint, fingerprint->digest.text) &&
           (!comparable || fabs(then - now) <= MEMORY_TOLERANCE * now);
}

const struct hwf_cached_machine *hwf_cache_machine(const struct hwf_result_cache *cache,
                                                   const struct hwf_fingerprint *fingerprint)
{
    HWF_EACH(machine, cache->machines)
        if (hwf_cached_machine_matches(machine, fingerprint))
            return machine;
    return NULL;
}

const struct hwf_cache_entry *hwf_cache_find(const struct hwf_cached_machine *machine, const struct hwf_result *key)
{
    if (!machine)
        return NULL;
    HWF_EACH(entry, machine->entries)
        if (hwf_result_same_figure(&entry->result, key))
            return entry;
    return NULL;
}

/* Finds or makes the machine, and moves it to the front. */
static struct hwf_cached_machine *take_machine(struct hwf_result_cache *cache,
                                               const struct hwf_fingerprint *fingerprint)
{
    struct hwf_cached_machine *machine = (struct hwf_cached_machine *)hwf_cache_machine(cache, fingerprint);

    if (!machine) {
        HWF_AUTO_FREE char *digest = strdup(fingerprint->digest.text);
        machine = digest ? HWF_LIST_ADD(cache->machines) : NULL;
        if (!machine)
            return NULL;
        machine->fingerprint = HWF_TAKE(digest);
    }
    struct hwf_cached_machine moved = *machine;
    moved.memory_bytes = fingerprint->memory_bytes;
    memmove(cache->machines.items + 1, cache->machines.items, (machine - cache->machines.items) * sizeof moved);
    cache->machines.items[0] = moved;
    while (cache->machines.count > MAX_MACHINES)
        hwf_cached_machine_clear(&cache->machines.items[--cache->machines.count]);
    return cache->machines.items;
}

#define MAX_SAMPLES 24
/* A large node has hundreds of figures for single cores and for pairs. */
#define MAX_SAMPLES_OF_PARTS 8
/* Whoever confirms a drop looks at the latest ones, so these always stay. */
#define RECENT_SAMPLES 4

static double difference(const struct hwf_sample *a, const struct hwf_sample *b)
{
    return fabs(a->value.value - b->value.value);
}

/*
 * The two samples on either side of a drop date it, and each differs much from one neighbour. The one to forget is
 * the one that is most like both of its neighbours.
 */
static void forget_one(struct hwf_cache_entry *entry)
{
    struct hwf_sample *samples = entry->history.items;
    double least = INFINITY;
    size_t dullest = 1;

    for (size_t i = 1; i + RECENT_SAMPLES < entry->history.count; i++) {
        double change = HWF_MAX(difference(&samples[i], &samples[i - 1]), difference(&samples[i], &samples[i + 1]));
        if (change < least) {
            least = change;
            dullest = i;
        }
    }
    entry->history.count--;
    memmove(samples + dullest, samples + dullest + 1, (entry->history.count - dullest) * sizeof *samples);
}

int hwf_history_add(struct hwf_cache_entry *entry)
{
    const struct hwf_result *result = &entry->result;
    size_t most =
        result->peer || hwf_part_of(result->device).type == HWF_PART_CORE ? MAX_SAMPLES_OF_PARTS : MAX_SAMPLES;

    struct hwf_sample *sample = HWF_LIST_ADD(entry->history);
    if (!sample)
        return -ENOMEM;
    *sample = hwf_result_sample(result);
    while (entry->history.count > most)
        forget_one(entry);
    return 0;
}

/* A wrong answer says as much about the machine as a good figure does, however busy the node was. */
enum hwf_worth hwf_cache_worth(const struct hwf_result *result)
{
    if (hwf_result_is_wrong(result))
        return HWF_WORTH_WHOLE;
    if (result->quality == HWF_QUALITY_DISTURBED || result->quality == HWF_QUALITY_LIMITED)
        return HWF_WORTH_NOTHING;
    return result->partial ? HWF_WORTH_PART : HWF_WORTH_WHOLE;
}

/* As after a change of housekeeping-cpus. */
static bool are_of_other_cores(const struct hwf_result *a, const struct hwf_result *b)
{
    return hwf_result_is_usable(a) && hwf_result_is_usable(b) && a->cpus && b->cpus &&
           hwloc_bitmap_weight(a->cpus) != hwloc_bitmap_weight(b->cpus);
}

static bool are_of_one_measurement(const struct hwf_result *a, const struct hwf_result *b)
{
    return a->first_window_at.known && b->first_window_at.known && a->first_window_at.usec == b->first_window_at.usec;
}

int hwf_cache_put(struct hwf_result_cache *cache, const struct hwf_fingerprint *fingerprint,
                  const struct hwf_cache_entry *fresh)
{
    HWF_CLEANUP(hwf_cache_entry_clear) struct hwf_cache_entry copy = {0};

    struct hwf_cached_machine *machine = take_machine(cache, fingerprint);
    if (!machine || hwf_record_fill(&hwf_cache_entry_record, &copy, fresh) < 0)
        return -ENOMEM;
    struct hwf_cache_entry *entry = (struct hwf_cache_entry *)hwf_cache_find(machine, &fresh->result);
    if (!entry && !(entry = HWF_LIST_ADD(machine->entries)))
        return -ENOMEM;

    bool comparable = entry->result.name && !hwf_texts_conflict(entry->result.method, fresh->result.method) &&
                      !hwf_texts_conflict(entry->conditions.identity, fresh->conditions.identity);
    if (comparable && hwf_cache_worth(&fresh->result) < hwf_cache_worth(&entry->result))
        return 0;

    struct hwf_cache_entry old = *entry;
    *entry = copy;
    copy = old;
    if (comparable && !are_of_other_cores(&old.result, &entry->result)) {
        copy.history = entry->history;
        entry->history = old.history;
        if (entry->history.count > 0 && are_of_one_measurement(&old.result, &entry->result))
            entry->history.count--;
    }
    return hwf_result_is_usable(&entry->result) && hwf_history_add(entry) < 0 ? -ENOMEM : 1;
}
