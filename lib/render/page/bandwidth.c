/* Bandwidth and latency of the caches, and between NUMA nodes. */
#include "base/cleanup.h"
#include "base/text.h"
#include "model/part.h"
#include "render/cores.h"
#include "render/page/parts.h"

#define HEAT_LEVELS 5

static const struct level {
    const char *label;
    const char *read;
    const char *latency;
} levels[] = {
    {"L1", "l1_read", "l1_latency"},
    {"L2", "l2_read", "l2_latency"},
    {"L3", "l3_read", "l3_latency"},
};

static bool is_usable(const struct hwf_result *result, const char *benchmark)
{
    return hwf_text_equal(result->name, benchmark) && hwf_result_is_usable(result);
}

static double highest(const struct hwf_facts *facts, const char *benchmark)
{
    double max = 0;

    HWF_EACH(result, facts->calibration.results)
        if (is_usable(result, benchmark))
            max = fmax(max, result->value.value);
    return max;
}

static void write_bar(struct hwf_buffer *out, struct hwf_number read, struct hwf_number latency, double max)
{
    hwf_html(out, "</th><td class='chart'>");
    hwf_html_bar(out, read.value / max);
    hwf_html(out, "</td><td class='number'>%s</td><td class='number'>%s</td></tr>\n",
             hwf_format_figure(read, "bytes_per_second").text, hwf_format_figure(latency, "seconds").text);
}

static void write_level(struct hwf_buffer *out, const struct hwf_facts *facts, const struct level *level, double max)
{
    HWF_EACH(result, facts->calibration.results) {
        if (!is_usable(result, level->read))
            continue;
        size_t kind = hwf_device_kind(&facts->topology, result->device);
        hwf_html(out, "<tr><th>%s, one core", level->label);
        if (facts->topology.core_kinds.count > 1 && kind < facts->topology.core_kinds.count)
            hwf_html(out, " <span class='faint'>%s</span>", facts->topology.core_kinds.items[kind].microarchitecture);
        write_bar(out, result->value, hwf_page_value(facts, level->latency, result->device), max);
    }
}

void hwf_page_caches(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    const struct hwf_facts *facts = input->facts;
    struct hwf_number memory = hwf_page_value(facts, "memory_read", "node");
    double max = memory.value;

    for (size_t i = 0; i < HWF_COUNT(levels); i++)
        max = fmax(max, highest(facts, levels[i].read));
    if (max <= 0)
        return;

    hwf_html(out,
             "<section id='caches'><h2>Caches and memory</h2><table>\n"
             "<tr class='faint'><td></td><td></td><td class='number'>read</td><td class='number'>latency</td></tr>\n");
    for (size_t i = 0; i < HWF_COUNT(levels); i++)
        write_level(out, facts, &levels[i], max);
    hwf_html(out, "<tr><th>Memory, all cores");
    write_bar(out, memory, hwf_page_value(facts, "memory_latency", "node"), max);
    hwf_html(out, "</table></section>\n");
}

/* A node's own memory has no pair of its own where that would repeat LOCAL. */
static struct hwf_number between(const struct hwf_facts *facts, const char *pair, const char *local, int from, int to)
{
    struct hwf_part_text device = hwf_part_numbered(HWF_PART_NUMA, from), peer = hwf_part_numbered(HWF_PART_NUMA, to);

    HWF_EACH(result, facts->calibration.results)
        if (is_usable(result, pair) && hwf_text_equal(result->device, device.text) &&
            hwf_text_equal(result->peer, peer.text))
            return result->value;
    return from == to ? hwf_page_value(facts, local, device.text) : (struct hwf_number){0};
}

static void write_cell(struct hwf_buffer *out, const struct hwf_facts *facts, int from, int to, double max)
{
    struct hwf_number read = between(facts, "numa_bandwidth", "memory_read", from, to);
    struct hwf_number latency = between(facts, "numa_latency", "memory_latency", from, to);

    hwf_html(out, "<td class='heat%.0f'>", HEAT_LEVELS * fmax(0, fmin(read.value / max, 1)));
    if (read.known)
        hwf_html(out, "%.0f", read.value / 1e9);
    if (latency.known)
        hwf_html(out, "<small>%.0f ns</small>", latency.value * 1e9);
    hwf_html(out, "</td>");
}

void hwf_page_numa(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    const struct hwf_facts *facts = input->facts;
    double max = highest(facts, "numa_bandwidth");

    if (max <= 0 || facts->topology.numa_nodes.count < 2)
        return;
    hwf_html(out,
             "<section id='numa'><h2>Between NUMA nodes</h2><div class='scroll'><table class='matrix'>\n<tr><td></td>");
    HWF_EACH(to, facts->topology.numa_nodes)
        hwf_html(out, "<th>%d</th>", (int)to->id);
    HWF_EACH(from, facts->topology.numa_nodes) {
        if (!from->cpus || hwloc_bitmap_iszero(from->cpus))
            continue;
        hwf_html(out, "</tr>\n<tr><th>%d</th>", (int)from->id);
        HWF_EACH(to, facts->topology.numa_nodes)
            write_cell(out, facts, (int)from->id, (int)to->id, max);
    }
    hwf_html(out, "</tr></table></div><p class='faint'>GB/s and latency, as the cores of a row read the memory of a "
                  "column.</p></section>\n");
}
