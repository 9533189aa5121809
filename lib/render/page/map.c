/* Packages hold NUMA nodes, and those hold their cores and the devices that are nearest to them. */
#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/json.h"
#include "base/text.h"
#include "model/part.h"
#include "render/page/parts.h"

#define KIND_COLORS 4

struct map {
    struct hwf_buffer *out;
    const struct hwf_facts *facts;
    struct hwf_index *findings; /* by subject */
    hwloc_bitmap_t drawn;       /* indexes of the NUMA nodes that have had their box */
};

static bool same(struct hwf_integer a, struct hwf_integer b)
{
    return a.known == b.known && (!a.known || a.value == b.value);
}

/* The class of a part's box: the severity of its worst finding. */
static const char *severity_of(const struct map *map, struct hwf_part_text part)
{
    ssize_t position = hwf_index_find(map->findings, part.text, NULL);

    return position < 0 ? "" : hwf_status_names[map->facts->health.findings.items[position].severity];
}

static void draw_core(const struct map *map, const struct hwf_core *core)
{
    HWF_AUTO_FREE char *cpus = hwf_cpus_format(core->cpus), *id = hwf_text_format("%d", (int)core->id);
    struct hwf_part_text part = hwf_part_numbered(HWF_PART_CORE, core->id);
    struct hwf_number rate = hwf_page_value(map->facts, "fp64_simd", part.text);

    hwf_html(map->out, "<span class='core kind%d %s' title='core %s, CPUs %s%s%s'>%s</span>",
             (int)(core->kind.value % KIND_COLORS), severity_of(map, part), id, cpus, rate.known ? ", FP64 " : "",
             rate.known ? hwf_format_si(rate.value, "flop/s").text : "", id);
}

static void draw_location(const struct map *map, const char *address, const char *slot,
                          const struct hwf_pcie_link *link)
{
    hwf_html(map->out, "<small>%s%s%s", address, slot ? " · slot " : "", slot);
    if (link->width.known)
        hwf_html(map->out, " · x%d", (int)link->width.value);
    hwf_html(map->out, "</small></div>\n");
}

static void draw_gpu(const struct map *map, const struct hwf_gpu *gpu)
{
    hwf_html(map->out, "<div class='device gpu %s'><b>GPU</b> %s %s",
             severity_of(map, hwf_part_named(HWF_PART_GPU, gpu->pci_address)), gpu->model ? gpu->model : gpu->pci_id,
             gpu->memory_bytes.known ? hwf_format_bytes(gpu->memory_bytes.value).text : "");
    draw_location(map, gpu->pci_address, gpu->slot, &gpu->pcie);
}

static void draw_card(const struct map *map, const struct hwf_device *card)
{
    hwf_html(map->out, "<div class='device %s'><b>", severity_of(map, hwf_part_named(HWF_PART_PCI, card->pci_address)));
    HWF_EACH(name, card->names)
        hwf_html(map->out, "%s ", *name);
    hwf_html(map->out, "%s</b> %s", card->names.count > 0 ? "" : card->kind, card->model ? card->model : card->pci_id);
    draw_location(map, card->pci_address, card->slot, &card->pcie);
}

static const struct hwf_numa_node *numa_node_of(const struct map *map, struct hwf_integer id)
{
    HWF_EACH(node, map->facts->topology.numa_nodes)
        if (same(id, hwf_integer(node->id)))
            return node;
    return NULL;
}

/* NODE is NULL for the devices whose place is unknown. */
static void draw_devices(const struct map *map, const struct hwf_numa_node *node)
{
    HWF_EACH(gpu, map->facts->gpus.gpus)
        if (numa_node_of(map, gpu->numa_node) == node)
            draw_gpu(map, gpu);
    HWF_EACH(card, map->facts->devices.devices)
        if (numa_node_of(map, card->numa_node) == node)
            draw_card(map, card);
}

static bool belongs(const struct map *map, const struct hwf_core *core, struct hwf_integer package,
                    const struct hwf_numa_node *node)
{
    return same(core->package, package) && numa_node_of(map, core->numa_node) == node;
}

static size_t count_cores(const struct map *map, struct hwf_integer package, const struct hwf_numa_node *node)
{
    size_t count = 0;

    HWF_EACH(core, map->facts->topology.cores)
        count += belongs(map, core, package, node);
    return count;
}

/* A node that spans packages has a box in each, and its memory and devices in the first. */
static void draw_node(const struct map *map, struct hwf_integer package, const struct hwf_numa_node *node)
{
    unsigned index = node ? node - map->facts->topology.numa_nodes.items : 0;
    bool first = node && !hwloc_bitmap_isset(map->drawn, index);
    HWF_AUTO_FREE char *id = node ? hwf_text_format("%d", (int)node->id) : NULL;

    hwf_html(map->out, "<div class='numa %s'>", severity_of(map, hwf_part_named(HWF_PART_NUMA, id)));
    if (node)
        hwf_html(map->out, "<h4>NUMA %s <span class='faint'>%s %s</span></h4>", id,
                 first && node->memory_bytes.known ? hwf_format_bytes(node->memory_bytes.value).text : "",
                 first && !hwf_text_equal(node->memory_kind, "dram") ? node->memory_kind : "");
    hwf_html(map->out, "<div class='cores'>");
    HWF_EACH(core, map->facts->topology.cores)
        if (belongs(map, core, package, node))
            draw_core(map, core);
    hwf_html(map->out, "</div>\n");
    if (first) {
        draw_devices(map, node);
        hwloc_bitmap_set(map->drawn, index);
    }
    hwf_html(map->out, "</div>\n");
}

static void draw_package(const struct map *map, struct hwf_integer package)
{
    size_t cores = 0;

    HWF_EACH(core, map->facts->topology.cores)
        cores += same(core->package, package);
    if (cores == 0)
        return;

    hwf_html(map->out, "<div class='package'>");
    if (package.known)
        hwf_html(map->out, "<h3>Package %d</h3>\n", (int)package.value);
    HWF_EACH(node, map->facts->topology.numa_nodes)
        if (count_cores(map, package, node) > 0)
            draw_node(map, package, node);
    if (count_cores(map, package, NULL) > 0)
        draw_node(map, package, NULL);
    hwf_html(map->out, "</div>\n");
}

static void draw_the_rest(const struct map *map)
{
    const struct hwf_topology *topology = &map->facts->topology;
    HWF_AUTO_BUFFER struct hwf_buffer nodes = {0}, devices = {0};

    for (size_t i = 0; i < topology->numa_nodes.count; i++)
        if (!hwloc_bitmap_isset(map->drawn, i))
            draw_node(&(struct map){&nodes, map->facts, map->findings, map->drawn}, (struct hwf_integer){0},
                      &topology->numa_nodes.items[i]);
    draw_devices(&(struct map){&devices, map->facts, map->findings, map->drawn}, NULL);

    if (nodes.length > 0)
        hwf_buffer_printf(map->out, "<div class='package rest'><h3>Memory without CPUs</h3>%s</div>\n", nodes.data);
    if (devices.length > 0)
        hwf_buffer_printf(map->out, "<div class='package rest'><h3>On no NUMA node</h3>%s</div>\n", devices.data);
}

static void write_legend(const struct map *map)
{
    const struct hwf_topology *topology = &map->facts->topology;
    HWF_AUTO_FREE char *offline = hwf_cpus_format(topology->offline_cpus);

    hwf_html(map->out, "<ul class='inline faint'>");
    for (size_t i = 0; i < topology->core_kinds.count; i++) {
        const struct hwf_core_kind *kind = &topology->core_kinds.items[i];
        hwf_html(map->out, "<li><span class='key kind%zu'></span>%s%s%s</li>", i % KIND_COLORS,
                 kind->microarchitecture ? kind->microarchitecture : "core", kind->max_frequency_hz.known ? ", " : "",
                 kind->max_frequency_hz.known ? hwf_format_si(kind->max_frequency_hz.value, "Hz").text : "");
    }
    if (offline && *offline)
        hwf_html(map->out, "<li>offline CPUs: %s</li>", offline);
    hwf_html(map->out, "</ul>");
}

void hwf_page_map(struct hwf_buffer *out, const struct hwf_facts *facts)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t drawn = hwloc_bitmap_alloc();
    HWF_AUTO_INDEX struct hwf_index findings = {0};
    const struct map map = {.out = out, .facts = facts, .findings = &findings, .drawn = drawn};

    if (!drawn) {
        out->failed = true;
        return;
    }
    for (size_t i = facts->health.findings.count; i-- > 0;)
        hwf_index_set(&findings, facts->health.findings.items[i].subject, NULL, i);
    hwf_html(out, "<section id='map' class='wide'><h2>Map</h2><div class='packages'>\n");
    HWF_EACH(package, facts->topology.packages)
        draw_package(&map, hwf_integer(package->id));
    draw_package(&map, (struct hwf_integer){0});
    draw_the_rest(&map);
    hwf_html(out, "</div>");
    write_legend(&map);
    hwf_html(out, "</section>\n");
}
