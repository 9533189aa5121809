#include <inttypes.h>

#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/text.h"
#include "render/show/phrase.h"
#include "render/show/show.h"

/* A wider table of distances fits no terminal. */
#define MAX_DISTANCES_SHOWN 16
#define MIN_CPUS_OF_A_STRIDE 5

/* Caches of one level, type and size. */
struct cache_run {
    const struct hwf_cache *first;
    int64_t count;
    bool sources_differ;
    hwloc_bitmap_t cpus;
};

struct cache_runs {
    HWF_LIST_MEMBERS(struct cache_run);
};

static void cache_runs_clear(struct cache_runs *runs)
{
    HWF_EACH(run, *runs)
        hwloc_bitmap_free(run->cpus);
    free(runs->items);
}

static bool look_alike(const struct hwf_cache *a, const struct hwf_cache *b)
{
    return a->level == b->level && hwf_text_equal(a->type, b->type) && a->size_bytes.value == b->size_bytes.value;
}

static struct cache_runs find_cache_runs(const struct hwf_topology *topology)
{
    struct cache_runs runs = {0};

    HWF_EACH(cache, topology->caches) {
        struct cache_run *run = NULL;
        HWF_EACH(other, runs)
            if (look_alike(other->first, cache))
                run = other;
        if (!run && (run = HWF_LIST_ADD(runs)))
            *run = (struct cache_run){.first = cache, .cpus = hwloc_bitmap_alloc()};
        if (!run)
            break;
        run->count++;
        run->sources_differ |= !hwf_text_equal(run->first->source, cache->source);
        if (run->cpus && cache->cpus)
            hwloc_bitmap_or(run->cpus, run->cpus, cache->cpus);
    }
    return runs;
}

static struct hwf_short_text cache_name(const struct hwf_cache *cache)
{
    struct hwf_short_text name;
    const char *letter = hwf_text_equal(cache->type, "instruction") ? "i" : "";

    snprintf(name.text, sizeof name.text, "L%" PRId64 "%s", cache->level,
             hwf_text_equal(cache->type, "data") ? "d" : letter);
    return name;
}

/* As taskset takes it. Many servers deal their CPUs out to the sockets in turn, which reads like "0-78:2". */
static void add_cpus(struct hwf_buffer *line, const char *separator, const char *prefix, hwloc_const_bitmap_t cpus)
{
    HWF_AUTO_BUFFER struct hwf_buffer list = {0};

    HWF_EACH_CPU(cpu, cpus) {
        int step = hwloc_bitmap_next(cpus, cpu) - cpu, last = cpu;
        while (step > 0 && hwloc_bitmap_next(cpus, last) == last + step)
            last += step;

        hwf_phrase_add(&list, ",", "%d", cpu);
        if (step == 1)
            hwf_buffer_printf(&list, "-%d", last);
        else if (step > 1 && (last - cpu) / step + 1 >= MIN_CPUS_OF_A_STRIDE)
            hwf_buffer_printf(&list, "-%d:%d", last, step);
        else
            last = cpu;
        cpu = last;
    }
    hwf_phrase_text(line, separator, prefix, list.data);
}

static void show_machine(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    const struct hwf_system *system = &facts->devices.system;
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    if (!system->vendor || !hwf_text_after(system->product, system->vendor))
        hwf_phrase_text(&line, " ", "", system->vendor);
    hwf_phrase_text(&line, " ", "", system->product);
    hwf_phrase_text(&line, ", ", "", topology->architecture);
    hwf_phrase_text(&line, ", ", "guest of ",
                    hwf_text_equal(topology->hypervisor, "other") ? "a hypervisor" : topology->hypervisor);
    hwf_phrase_text(&line, ", ", "Linux ", system->kernel);
    hwf_phrase_field(screen, HWF_TONE_PLAIN, "Machine", &line);
}

static void show_cpu(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    const struct hwf_cpu *cpu = &topology->cpu;
    const char *name = cpu->soc ? cpu->soc : cpu->model;
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    HWF_AUTO_STRINGS struct hwf_strings words = {0};

    /* An x86 CPU's name has its maker's in it, and so has a device tree's "amlogic,sm1". */
    bool is_x86 = hwf_text_equal(topology->architecture, "x86_64") || hwf_text_equal(topology->architecture, "i686");
    if (!name || !(is_x86 || strchr(name, ',')))
        hwf_phrase_text(&line, " ", "", hwf_text_after(cpu->vendor, "IBM") ? "IBM" : cpu->vendor);
    /* Old CPUs pad their names with runs of spaces. */
    if (name)
        hwf_strings_split(&words, name, " ");
    HWF_EACH(word, words)
        hwf_phrase_text(&line, " ", "", *word);
    hwf_phrase_text(&line, ", ", "", cpu->x86_64_level);
    hwf_phrase_field(screen, HWF_TONE_STRONG, "CPU", &line);
}

static void show_counts(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    bool named = topology->cpu.model || topology->cpu.vendor || topology->cpu.soc;

    hwf_phrase_count(&line, topology->counts.packages, "package");
    if (topology->dies.known)
        hwf_phrase_count(&line, hwf_integer((int64_t)topology->dies.count), "die");
    hwf_phrase_count(&line, topology->counts.cores, "core");
    hwf_phrase_count(&line, topology->counts.threads, "thread");
    add_cpus(&line, "; ", "isolated: ", topology->isolated_cpus);
    hwf_phrase_field(screen, HWF_TONE_PLAIN, named ? "" : "CPU", &line);
    add_cpus(&line, "", "offline: ", topology->offline_cpus);
    hwf_phrase_field(screen, HWF_TONE_WARNING, "", &line);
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

        hwf_phrase_add(&line, "", "%" PRId64 " x %s", count_cores(topology, index),
                       kind->microarchitecture ? kind->microarchitecture : "unnamed core");
        if (kind->core_type)
            hwf_phrase_add(&line, " ", "(%s)", kind->core_type);
        if (kind->max_frequency_hz.known)
            hwf_phrase_text(&line, " ", "up to ", hwf_format_si((double)kind->max_frequency_hz.value, "Hz").text);
        add_cpus(&line, ", ", kind->cpus && hwloc_bitmap_weight(kind->cpus) == 1 ? "on CPU " : "on CPUs ",
                 several ? kind->cpus : NULL);
        hwf_phrase_field(screen, HWF_TONE_PLAIN, index == 0 ? "Cores" : "", &line);
    }
}

static bool has_all_sizes(const struct cache_runs *runs, int64_t level)
{
    HWF_EACH(run, *runs)
        if (run->first->level == level && !run->first->size_bytes.known &&
            !hwf_text_equal(run->first->type, "instruction"))
            return false;
    return true;
}

static void show_brief_caches(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    HWF_CLEANUP(cache_runs_clear) struct cache_runs runs = find_cache_runs(topology);
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    const struct hwf_cache *previous = NULL;

    HWF_EACH(run, runs) {
        if (hwf_text_equal(run->first->type, "instruction") || !has_all_sizes(&runs, run->first->level))
            continue;
        if (previous && previous->level == run->first->level)
            hwf_buffer_add(&line, " +");
        else
            hwf_phrase_text(&line, ", ", "", cache_name(run->first).text);
        if (run->count > 1)
            hwf_phrase_add(&line, " ", "%" PRId64 " x", run->count);
        hwf_phrase_text(&line, " ", "", hwf_format_bytes(run->first->size_bytes.value).text);
        previous = run->first;
    }
    hwf_phrase_field(screen, HWF_TONE_PLAIN, "Caches", &line);
}

static void show_memory(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    static const char *const kinds[][2] = {{"hbm", "HBM"}, {"gpu", "GPU memory"}, {"cxl", "CXL"}, {"nvm", "NVM"}};
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    if (topology->installed_memory_bytes.known)
        hwf_phrase_add(&line, ", ", "%s installed", hwf_format_bytes(topology->installed_memory_bytes.value).text);
    if (topology->memory_bytes.known)
        hwf_phrase_add(&line, ", ", "%s usable", hwf_format_bytes(topology->memory_bytes.value).text);
    if (line.length == 0 && topology->counts.numa_nodes.value > 1)
        hwf_buffer_add(&line, "size unknown");
    if (topology->counts.numa_nodes.value > 1)
        hwf_phrase_count(&line, topology->counts.numa_nodes, "NUMA node");
    for (size_t i = 0; i < HWF_COUNT(kinds); i++) {
        int64_t bytes = 0, nodes = 0;
        HWF_EACH(node, topology->numa_nodes)
            if (hwf_text_equal(node->memory_kind, kinds[i][0]))
                nodes += !__builtin_add_overflow(bytes, node->memory_bytes.value, &bytes);
        if (nodes > 0)
            hwf_phrase_add(&line, "; ", "%" PRId64 " of them %s (%s)", nodes, kinds[i][1],
                           hwf_format_bytes(bytes).text);
    }
    hwf_phrase_field(screen, HWF_TONE_PLAIN, "Memory", &line);
}

void hwf_brief_topology(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    show_machine(screen, facts);
    show_cpu(screen, &facts->topology);
    show_counts(screen, &facts->topology);
    show_kinds(screen, &facts->topology);
    show_brief_caches(screen, &facts->topology);
    show_memory(screen, &facts->topology);
}

static void add_sharers(struct hwf_buffer *cell, const struct hwf_topology *topology, const struct cache_run *run)
{
    int64_t cores = 0;

    HWF_EACH(core, topology->cores)
        cores += run->cpus && core->cpus && hwloc_bitmap_intersects(core->cpus, run->cpus);
    if (cores > 0 && cores % run->count == 0)
        hwf_phrase_count(cell, hwf_integer(cores / run->count), "core");
    else if (cores > 0)
        hwf_buffer_printf(cell, "%.1f cores on average", (double)cores / (double)run->count);
}

static void show_cache_table(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    HWF_CLEANUP(cache_runs_clear) struct cache_runs runs = find_cache_runs(topology);
    struct hwf_table table = HWF_TABLE("Cache", ">Size", ">Count", ">Line", "Each serves", "Source", "CPUs");
    HWF_AUTO_BUFFER struct hwf_buffer cell = {0};

    if (runs.count > 0)
        hwf_screen_heading(screen, "Caches");
    HWF_EACH(run, runs) {
        hwf_table_text(&table, cache_name(run->first).text);
        hwf_table_bytes(&table, run->first->size_bytes);
        hwf_table_integer(&table, hwf_integer(run->count));
        hwf_table_bytes(&table, run->first->line_bytes);
        add_sharers(&cell, topology, run);
        hwf_phrase_cell(&table, &cell);
        hwf_table_text(&table, run->sources_differ ? "several" : run->first->source);
        add_cpus(&cell, "", "", run->cpus);
        hwf_phrase_cell(&table, &cell);
    }
    hwf_screen_table(screen, &table);
}

static void show_node_table(struct hwf_screen *screen, const struct hwf_topology *topology)
{
    struct hwf_table table = HWF_TABLE(">Node", ">Memory", "Kind", ">Cached by", "Huge pages", "Distances", "CPUs");
    HWF_AUTO_BUFFER struct hwf_buffer cell = {0};

    if (topology->numa_nodes.count > 0)
        hwf_screen_heading(screen, "NUMA nodes");
    HWF_EACH(node, topology->numa_nodes) {
        hwf_table_integer(&table, hwf_integer(node->id));
        hwf_table_bytes(&table, node->memory_bytes);
        hwf_table_text(&table, node->memory_kind);
        hwf_table_bytes(&table, node->memory_side_cache_bytes);
        HWF_EACH(pages, node->huge_pages)
            if (pages->count.value > 0)
                hwf_phrase_add(&cell, ", ", "%" PRId64 " x %s", pages->count.value,
                               hwf_format_bytes(pages->size_bytes.value).text);
        hwf_phrase_cell(&table, &cell);
        if (node->distances.count > 1 && node->distances.count <= MAX_DISTANCES_SHOWN)
            HWF_EACH(distance, node->distances)
                hwf_phrase_add(&cell, " ", "%2" PRId64, *distance);
        hwf_phrase_cell(&table, &cell);
        add_cpus(&cell, "", "", node->cpus);
        if (node->cpus && hwloc_bitmap_iszero(node->cpus))
            hwf_buffer_add(&cell, "none");
        add_cpus(&cell, "; ", "near ", node->nearest_cpus);
        hwf_phrase_cell(&table, &cell);
    }
    hwf_screen_table(screen, &table);
}

static void show_groups(struct hwf_screen *screen, const char *label, const struct hwf_cpu_groups *groups)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    if (groups->count > 1)
        HWF_EACH(group, *groups)
            add_cpus(&line, " | ", "", group->cpus);
    hwf_phrase_field(screen, HWF_TONE_PLAIN, label, &line);
}

void hwf_show_topology(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    hwf_screen_heading(screen, "Topology%s%s", topology->hostname ? " of " : "",
                       topology->hostname ? topology->hostname : "");
    hwf_brief_topology(screen, facts);
    hwf_phrase_text(&line, "", "transparent huge pages: ", topology->transparent_huge_pages);
    hwf_phrase_field(screen, HWF_TONE_PLAIN, "", &line);
    hwf_phrase_text(&line, "", "", topology->cpu.governor);
    hwf_phrase_field(screen, HWF_TONE_PLAIN, "Governor", &line);
    show_groups(screen, "Packages", &topology->packages);
    show_groups(screen, "Dies", &topology->dies);
    show_groups(screen, "Clusters", &topology->clusters);
    HWF_EACH(feature, topology->cpu.features)
        hwf_phrase_text(&line, " ", "", *feature);
    hwf_phrase_field(screen, HWF_TONE_FAINT, "Features", &line);
    show_cache_table(screen, topology);
    show_node_table(screen, topology);
}
