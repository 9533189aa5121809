#include <inttypes.h>

#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/text.h"
#include "render/cpu_text.h"
#include "render/show/show.h"

/* A wider table of distances fits no terminal. */
#define MAX_DISTANCES_SHOWN 16

/* Caches of one level, type and size. */
struct cache_group {
    const struct hwf_cache *first;
    int64_t count;
    bool sources_differ;
    hwloc_bitmap_t cpus;
};

struct cache_groups {
    HWF_LIST_MEMBERS(struct cache_group);
};

static void add_count(struct hwf_buffer *line, struct hwf_integer count, const char *noun)
{
    if (count.known)
        hwf_buffer_joinf(line, ", ", "%" PRId64 " %s%s", count.value, noun, count.value == 1 ? "" : "s");
}

static void cache_groups_clear(struct cache_groups *groups)
{
    HWF_EACH(group, *groups)
        hwloc_bitmap_free(group->cpus);
    free(groups->items);
}

static bool look_alike(const struct hwf_cache *a, const struct hwf_cache *b)
{
    return a->level == b->level && hwf_text_equal(a->type, b->type) && a->size_bytes.value == b->size_bytes.value;
}

static struct cache_groups group_caches(const struct hwf_topology *topology)
{
    struct cache_groups groups = {0};

    HWF_EACH(cache, topology->caches) {
        struct cache_group *group = NULL;
        HWF_EACH(other, groups)
            if (look_alike(other->first, cache))
                group = other;
        if (!group && (group = HWF_LIST_ADD(groups)))
            *group = (struct cache_group){.first = cache, .cpus = hwloc_bitmap_alloc()};
        if (!group)
            break;
        group->count++;
        group->sources_differ |= !hwf_text_equal(group->first->source, cache->source);
        if (group->cpus && cache->cpus)
            hwloc_bitmap_or(group->cpus, group->cpus, cache->cpus);
    }
    return groups;
}

static struct hwf_short_text cache_name(const struct hwf_cache *cache)
{
    const char *letter = hwf_text_equal(cache->type, "instruction") ? "i" : "";

    return hwf_format_short("L%" PRId64 "%s", cache->level, hwf_text_equal(cache->type, "data") ? "d" : letter);
}

static void add_cpus(struct hwf_buffer *line, const char *separator, const char *prefix, hwloc_const_bitmap_t cpus)
{
    HWF_AUTO_BUFFER struct hwf_buffer list = {0};

    hwf_describe_cpus(cpus, &list);
    if (list.data)
        hwf_buffer_joinf(line, separator, "%s%s", prefix, list.data);
}

static void show_machine(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    const struct hwf_system *system = &facts->devices.system;
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    if (!system->vendor || !hwf_text_after(system->product, system->vendor))
        hwf_buffer_join(&line, " ", system->vendor);
    hwf_buffer_join(&line, " ", system->product);
    hwf_buffer_join(&line, ", ", topology->architecture);
    if (topology->hypervisor)
        hwf_buffer_joinf(&line, ", ", "guest of %s",
                         hwf_text_equal(topology->hypervisor, "other") ? "a hypervisor" : topology->hypervisor);
    if (system->kernel)
        hwf_buffer_joinf(&line, ", ", "Linux %s", system->kernel);
    hwf_screen_flush(screen, HWF_TONE_PLAIN, "Machine", &line);
}

static void show_cpu(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    hwf_describe_cpu(topology, &line);
    hwf_buffer_join(&line, ", ", topology->cpu.x86_64_level);
    hwf_screen_flush(screen, HWF_TONE_STRONG, "CPU", &line);
}

static void show_counts(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    bool named = topology->cpu.model || topology->cpu.vendor || topology->cpu.soc;

    add_count(&line, topology->counts.packages, "package");
    if (topology->dies.known)
        add_count(&line, hwf_integer((int64_t)topology->dies.count), "die");
    add_count(&line, topology->counts.cores, "core");
    add_count(&line, topology->counts.threads, "thread");
    add_cpus(&line, "; ", "isolated: ", topology->isolated_cpus);
    hwf_screen_flush(screen, HWF_TONE_PLAIN, named ? "" : "CPU", &line);
    add_cpus(&line, "", "offline: ", topology->offline_cpus);
    hwf_screen_flush(screen, HWF_TONE_WARNING, "", &line);
}

static int64_t count_cores(const struct hwf_topology *topology, int64_t kind)
{
    int64_t count = 0;

    HWF_EACH(core, topology->cores)
        count += core->kind.known && core->kind.value == kind;
    return count;
}

static void show_kinds(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    bool several = topology->core_kinds.count > 1;

    HWF_EACH(kind, topology->core_kinds) {
        int64_t index = kind - topology->core_kinds.items;
        if (!several && !kind->microarchitecture && !kind->max_frequency_hz.known)
            return;

        hwf_buffer_joinf(&line, "", "%" PRId64 " x %s", count_cores(topology, index),
                         kind->microarchitecture ? kind->microarchitecture : "unnamed core");
        if (kind->core_type)
            hwf_buffer_joinf(&line, " ", "(%s)", kind->core_type);
        if (kind->max_frequency_hz.known)
            hwf_buffer_joinf(&line, " ", "up to %s", hwf_hertz_text(kind->max_frequency_hz).text);
        add_cpus(&line, ", ", kind->cpus && hwloc_bitmap_weight(kind->cpus) == 1 ? "on CPU " : "on CPUs ",
                 several ? kind->cpus : NULL);
        hwf_screen_flush(screen, HWF_TONE_PLAIN, index == 0 ? "Cores" : "", &line);
    }
}

static bool has_all_sizes(const struct cache_groups *groups, int64_t level)
{
    HWF_EACH(group, *groups)
        if (group->first->level == level && !group->first->size_bytes.known &&
            !hwf_text_equal(group->first->type, "instruction"))
            return false;
    return true;
}

static void show_brief_caches(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    HWF_CLEANUP(cache_groups_clear) struct cache_groups groups = group_caches(topology);
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    const struct hwf_cache *previous = NULL;

    HWF_EACH(group, groups) {
        if (hwf_text_equal(group->first->type, "instruction") || !has_all_sizes(&groups, group->first->level))
            continue;
        if (previous && previous->level == group->first->level)
            hwf_buffer_add(&line, " +");
        else
            hwf_buffer_join(&line, ", ", cache_name(group->first).text);
        if (group->count > 1)
            hwf_buffer_joinf(&line, " ", "%" PRId64 " x", group->count);
        hwf_buffer_join(&line, " ", hwf_format_bytes(group->first->size_bytes.value).text);
        previous = group->first;
    }
    hwf_screen_flush(screen, HWF_TONE_PLAIN, "Caches", &line);
}

static void show_memory(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    static const char *const kinds[][2] = {{"hbm", "HBM"}, {"gpu", "GPU memory"}, {"cxl", "CXL"}, {"nvm", "NVM"}};
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    if (topology->installed_memory_bytes.known)
        hwf_buffer_joinf(&line, ", ", "%s installed", hwf_format_bytes(topology->installed_memory_bytes.value).text);
    if (topology->memory_bytes.known)
        hwf_buffer_joinf(&line, ", ", "%s usable", hwf_format_bytes(topology->memory_bytes.value).text);
    if (line.length == 0 && topology->counts.numa_nodes.value > 1)
        hwf_buffer_add(&line, "size unknown");
    if (topology->counts.numa_nodes.value > 1)
        add_count(&line, topology->counts.numa_nodes, "NUMA node");
    for (size_t i = 0; i < HWF_COUNT(kinds); i++) {
        int64_t bytes = 0, nodes = 0;
        HWF_EACH(node, topology->numa_nodes)
            if (hwf_text_equal(node->memory_kind, kinds[i][0]))
                nodes += !__builtin_add_overflow(bytes, node->memory_bytes.value, &bytes);
        if (nodes > 0)
            hwf_buffer_joinf(&line, "; ", "%" PRId64 " of them %s (%s)", nodes, kinds[i][1],
                             hwf_format_bytes(bytes).text);
    }
    hwf_screen_flush(screen, HWF_TONE_PLAIN, "Memory", &line);
}

static void show_channels(struct hwf_screen *screen, const struct hwf_memory *memory)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    if (memory->filled_channels.known)
        hwf_buffer_printf(&line, "%" PRId64 " of %" PRId64 " channels filled", memory->filled_channels.value,
                          memory->channels.value);
    else
        add_count(&line, memory->channels, "channel");
    if (memory->peak_bytes_per_second.known)
        hwf_buffer_joinf(&line, ", ", "peak %s",
                         hwf_format_si((double)memory->peak_bytes_per_second.value, "B/s").text);
    hwf_screen_flush(screen, HWF_TONE_PLAIN, "", &line);
}

void hwf_brief_topology(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    show_machine(screen, facts);
    show_cpu(screen, &facts->topology);
    show_counts(screen, &facts->topology);
    show_kinds(screen, &facts->topology);
    show_brief_caches(screen, &facts->topology);
    show_memory(screen, &facts->topology);
    show_channels(screen, &facts->topology.memory);
}

static void add_sharers(struct hwf_buffer *cell, const struct hwf_topology *topology, const struct cache_group *group)
{
    int64_t cores = 0;

    HWF_EACH(core, topology->cores)
        cores += group->cpus && core->cpus && hwloc_bitmap_intersects(core->cpus, group->cpus);
    if (cores > 0 && cores % group->count == 0)
        add_count(cell, hwf_integer(cores / group->count), "core");
    else if (cores > 0)
        hwf_buffer_printf(cell, "%.1f cores on average", (double)cores / (double)group->count);
}

static void show_cache_table(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    HWF_CLEANUP(cache_groups_clear) struct cache_groups groups = group_caches(topology);
    struct hwf_table table = HWF_TABLE("Cache", ">Size", ">Count", ">Line", "Each serves", "Source", "CPUs");

    HWF_EACH(group, groups) {
        HWF_AUTO_BUFFER struct hwf_buffer sharers = {0}, cpus = {0};

        add_sharers(&sharers, topology, group);
        add_cpus(&cpus, "", "", group->cpus);
        HWF_CELLS(&table, cache_name(group->first).text, hwf_bytes_text(group->first->size_bytes).text,
                  hwf_integer_text(hwf_integer(group->count)).text, hwf_bytes_text(group->first->line_bytes).text,
                  sharers.data, group->sources_differ ? "several" : group->first->source, cpus.data);
    }
    hwf_screen_table(screen, "Caches", &table);
}

static void show_node_table(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    struct hwf_table table = HWF_TABLE(">Node", ">Memory", "Kind", ">Cached by", "Huge pages", "Distances", "CPUs");

    HWF_EACH(node, topology->numa_nodes) {
        HWF_AUTO_BUFFER struct hwf_buffer huge_pages = {0}, distances = {0}, cpus = {0};

        HWF_EACH(pages, node->huge_pages)
            if (pages->count.value > 0)
                hwf_buffer_joinf(&huge_pages, ", ", "%" PRId64 " x %s", pages->count.value,
                                 hwf_format_bytes(pages->size_bytes.value).text);
        if (node->distances.count > 1 && node->distances.count <= MAX_DISTANCES_SHOWN)
            HWF_EACH(distance, node->distances)
                hwf_buffer_joinf(&distances, " ", "%2" PRId64, *distance);
        add_cpus(&cpus, "", "", node->cpus);
        if (node->cpus && hwloc_bitmap_iszero(node->cpus))
            hwf_buffer_add(&cpus, "none");
        add_cpus(&cpus, "; ", "near ", node->nearest_cpus);
        HWF_CELLS(&table, hwf_integer_text(hwf_integer(node->id)).text, hwf_bytes_text(node->memory_bytes).text,
                  node->memory_kind, hwf_bytes_text(node->memory_side_cache_bytes).text, huge_pages.data,
                  distances.data, cpus.data);
    }
    hwf_screen_table(screen, "NUMA nodes", &table);
}

static void show_groups(struct hwf_screen *screen, const char *label, const struct hwf_cpu_groups *groups)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    if (groups->count > 1)
        HWF_EACH(group, *groups)
            add_cpus(&line, " | ", "", group->cpus);
    hwf_screen_flush(screen, HWF_TONE_PLAIN, label, &line);
}

static void add_word(struct hwf_buffer *line, const char *name, const char *word)
{
    if (word && *word)
        hwf_buffer_joinf(line, ", ", "%s %s", name, word);
}

static void add_switch(struct hwf_buffer *line, const char *name, struct hwf_flag flag)
{
    if (flag.known)
        add_word(line, name, flag.value ? "on" : "off");
}

static void show_settings(struct hwf_screen *screen, const struct hwf_host_settings *settings)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    struct hwf_integer megatransfers = settings->memory_transfers_per_second;

    add_switch(&line, "turbo", settings->turbo);
    add_word(&line, "cores up to", hwf_hertz_text(settings->frequency_limit_hz).text);
    add_word(&line, "uncore up to", hwf_hertz_text(settings->uncore_frequency_limit_hz).text);
    add_word(&line, "a package up to", hwf_si_text(settings->power_limit_watts, "W").text);
    add_word(&line, "energy preference", settings->energy_performance_preference);
    add_word(&line, "energy bias", hwf_integer_text(settings->energy_performance_bias).text);
    add_word(&line, "waking takes up to", hwf_si_text(settings->wake_latency_seconds, "s").text);
    hwf_screen_flush(screen, HWF_TONE_PLAIN, "Power", &line);

    add_switch(&line, "SMT", settings->smt);
    add_word(&line, "NUMA nodes a package:", hwf_integer_text(settings->numa_nodes_per_package).text);
    if (megatransfers.known)
        hwf_buffer_joinf(&line, ", ", "memory at %" PRId64 " MT/s", megatransfers.value / 1000000);
    add_word(&line, "transparent huge pages:", settings->transparent_huge_pages);
    add_switch(&line, "NUMA balancing", settings->numa_balancing);
    add_word(&line, "IOMMU", settings->iommu);
    add_switch(&line, "mitigations", settings->mitigations);
    add_word(&line, "clock source", settings->clock_source);
    hwf_screen_flush(screen, HWF_TONE_PLAIN, "Settings", &line);
}

void hwf_show_topology(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    hwf_screen_heading(screen, "Topology%s%s", topology->hostname ? " of " : "",
                       topology->hostname ? topology->hostname : "");
    hwf_brief_topology(screen, facts);
    hwf_screen_text(screen, "Governor", topology->cpu.governor);
    show_settings(screen, &topology->settings);
    show_groups(screen, "Packages", &topology->packages);
    show_groups(screen, "Dies", &topology->dies);
    show_groups(screen, "Clusters", &topology->clusters);
    HWF_EACH(feature, topology->cpu.features)
        hwf_buffer_join(&line, " ", *feature);
    hwf_screen_flush(screen, HWF_TONE_FAINT, "Features", &line);
    show_cache_table(screen, topology);
    show_node_table(screen, topology);
}
