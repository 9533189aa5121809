/* Packages hold NUMA nodes and memory modules. The nodes hold their cores, and the devices that are nearest to them. */
#include "render/page/map.h"

#include "base/cleanup.h"
#include "base/text.h"

#define KIND_COLORS 4

static const struct hwf_integer nowhere;

static bool same(struct hwf_integer a, struct hwf_integer b)
{
    return a.known == b.known && (!a.known || a.value == b.value);
}

static bool is_core_of(const struct hwf_tile *tile, struct hwf_integer package)
{
    return tile->type == HWF_PART_CORE && same(tile->package, package);
}

static bool is_device_of(const struct hwf_tile *tile, struct hwf_integer node)
{
    return (tile->type == HWF_PART_GPU || tile->type == HWF_PART_PCI) && same(tile->numa_node, node);
}

/* NULL where the node has no core. */
static const struct hwf_tile *first_core_of(const struct hwf_map *map, int64_t node)
{
    HWF_EACH(tile, map->tiles)
        if (tile->type == HWF_PART_CORE && same(tile->numa_node, hwf_integer(node)))
            return tile;
    return NULL;
}

static bool has_cores(const struct hwf_map *map, struct hwf_integer package, const struct hwf_integer *node)
{
    HWF_EACH(tile, map->tiles)
        if (is_core_of(tile, package) && (!node || same(tile->numa_node, *node)))
            return true;
    return false;
}

static void write_kind(const struct hwf_map *map, const struct hwf_core_kind *kind)
{
    hwf_html(map->out, "%s", kind->microarchitecture ? kind->microarchitecture : "unnamed core");
    if (kind->core_type)
        hwf_html(map->out, " (%s)", kind->core_type);
    if (kind->max_frequency_hz.known)
        hwf_html(map->out, ", up to %s", hwf_format_si(kind->max_frequency_hz.value, "Hz").text);
}

/* Each kind has a row with its name, so that colour alone does not tell them apart. */
static void open_kind(const struct hwf_map *map, struct hwf_integer kind)
{
    const struct hwf_topology *topology = &map->facts->topology;

    hwf_html(map->out, "<div class='cores kind%d'>", (int)((uint64_t)kind.value % KIND_COLORS));
    if (topology->core_kinds.count > 1 && kind.known && (uint64_t)kind.value < topology->core_kinds.count) {
        hwf_html(map->out, "<small class='kind'>");
        write_kind(map, &topology->core_kinds.items[kind.value]);
        hwf_html(map->out, "</small>");
    }
}

static void draw_cores(const struct hwf_map *map, struct hwf_integer package, struct hwf_integer node)
{
    const struct hwf_core *last = NULL;

    HWF_EACH(tile, map->tiles) {
        const struct hwf_core *core = tile->entry;

        if (!is_core_of(tile, package) || !same(tile->numa_node, node))
            continue;
        if (!last || last->kind.value != core->kind.value) {
            hwf_buffer_add(map->out, last ? "</div>" : "");
            open_kind(map, core->kind);
        }
        hwf_map_draw_tile(map, tile);
        last = core;
    }
    hwf_buffer_add(map->out, last ? "</div>\n" : "");
}

static void draw_devices(const struct hwf_map *map, struct hwf_integer node)
{
    hwf_html(map->out, "<div class='devices'>");
    HWF_EACH(tile, map->tiles)
        if (is_device_of(tile, node))
            hwf_map_draw_tile(map, tile);
    hwf_html(map->out, "</div>");
}

/* A node that spans packages has a box in each, and its memory, marks and devices in that of its first core. */
static void draw_node(const struct hwf_map *map, struct hwf_integer package, const struct hwf_numa_node *node)
{
    const struct hwf_tile *first = first_core_of(map, node->id);
    bool is_home = !first || same(first->package, package);
    struct hwf_part_text part = hwf_part_numbered(HWF_PART_NUMA, node->id);

    hwf_map_open(map, "numa", part.text, is_home ? node : NULL);
    hwf_html(map->out, "><h4>NUMA %s <span class='faint'>%s %s</span>", hwf_part_of(part.text).name,
             is_home && node->memory_bytes.known ? hwf_format_bytes(node->memory_bytes.value).text : "",
             is_home && !hwf_text_equal(node->memory_kind, "dram") ? node->memory_kind : "");
    hwf_map_codes(map, is_home ? node : NULL);
    hwf_html(map->out, "</h4>");
    draw_cores(map, package, hwf_integer(node->id));
    if (is_home)
        draw_devices(map, hwf_integer(node->id));
    hwf_html(map->out, "</div>\n");
}

/* An unknown PACKAGE stands for all that have no box. */
static bool is_module_of(const struct hwf_map *map, const struct hwf_tile *tile, struct hwf_integer package)
{
    if (tile->type != HWF_PART_DIMM)
        return false;
    return package.known ? same(tile->package, package) : !tile->package.known || !has_cores(map, tile->package, NULL);
}

static void draw_modules(const struct hwf_map *map, struct hwf_integer package)
{
    bool any = false;

    HWF_EACH(tile, map->tiles) {
        if (!is_module_of(map, tile, package))
            continue;
        hwf_buffer_add(map->out, any ? "" : "<div class='modules'>");
        hwf_map_draw_tile(map, tile);
        any = true;
    }
    hwf_buffer_add(map->out, any ? "</div>\n" : "");
}

static void draw_package(const struct hwf_map *map, struct hwf_integer id)
{
    const struct hwf_cpu_group *package = NULL;

    HWF_EACH(other, map->facts->topology.packages)
        package = same(id, hwf_integer(other->id)) ? other : package;
    hwf_map_open(map, "package", id.known ? hwf_part_numbered(HWF_PART_PACKAGE, id.value).text : "cpus", package);
    hwf_html(map->out, "><h3>%s", id.known ? hwf_format_short("Package %lld", (long long)id.value).text : "CPUs");
    hwf_map_codes(map, package);
    hwf_html(map->out, "</h3>\n");
    HWF_EACH(node, map->facts->topology.numa_nodes)
        if (has_cores(map, id, &(struct hwf_integer){true, node->id}))
            draw_node(map, id, node);
    draw_cores(map, id, nowhere);
    if (id.known)
        draw_modules(map, id);
    hwf_html(map->out, "</div>\n");
}

static int64_t place_of(struct hwf_integer package)
{
    return package.known ? package.value : INT64_MAX;
}

/* By their cores, since the facts do not list a package that has lost them all. */
static void draw_packages(const struct hwf_map *map)
{
    const struct hwf_tile *last = NULL, *next;

    do {
        next = NULL;
        HWF_EACH(tile, map->tiles)
            if (tile->type == HWF_PART_CORE && (!last || place_of(tile->package) > place_of(last->package)) &&
                (!next || place_of(tile->package) < place_of(next->package)))
                next = tile;
        if (next)
            draw_package(map, next->package);
    } while ((last = next));
}

static void draw_whole_node(const struct hwf_map *map)
{
    hwf_map_draw_inside(map, &map->facts->health, "device");
}

static void draw_other_nodes(const struct hwf_map *map)
{
    HWF_EACH(node, map->facts->topology.numa_nodes)
        if (!first_core_of(map, node->id))
            draw_node(map, nowhere, node);
}

static void draw_other_memory(const struct hwf_map *map)
{
    const struct hwf_pim *pim = &map->facts->pim;

    hwf_map_draw_inside(map, &map->facts->devices.dimms, "device");
    draw_modules(map, nowhere);
    if (pim->ranks.count == 0)
        return;
    hwf_map_open(map, "device", "pim", pim);
    hwf_html(map->out, "><b>UPMEM</b> %zu rank%s", pim->ranks.count, hwf_page_plural((int64_t)pim->ranks.count));
    hwf_map_codes(map, pim);
    hwf_html(map->out, "</div>\n");
}

static void draw_other_devices(const struct hwf_map *map)
{
    HWF_EACH(tile, map->tiles)
        if (is_device_of(tile, nowhere))
            hwf_map_draw_tile(map, tile);
}

/* Draws no box where DRAW has nothing for it. */
static void draw_box(const struct hwf_map *map, const char *id, const char *title,
                     void (*draw)(const struct hwf_map *map))
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    struct hwf_map inner = *map;

    inner.out = &content;
    draw(&inner);
    if (content.length == 0 && !content.failed)
        return;
    hwf_html(map->out, "<div class='rest' id='%s'><h3>%s</h3>", id, title);
    hwf_html_append(map->out, &content);
    hwf_html(map->out, "</div>\n");
}

static void write_legend(const struct hwf_map *map)
{
    const struct hwf_topology *topology = &map->facts->topology;

    hwf_html(map->out, "<p class='faint'>Each tile is a core, with the numbers of its CPUs");
    if (topology->core_kinds.count == 1 && topology->core_kinds.items[0].microarchitecture) {
        hwf_html(map->out, ": ");
        write_kind(map, topology->core_kinds.items);
    }
    hwf_page_cpus(map->out, ". Offline CPUs: ", topology->offline_cpus);
    hwf_page_cpus(map->out, ". Isolated CPUs: ", topology->isolated_cpus);
    hwf_html(map->out, ".</p>");
}

void hwf_page_map(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    struct hwf_map map = {.out = out, .facts = input->facts};

    out->failed |= hwf_marks_make(input, &map.marks) < 0 || hwf_map_list_tiles(&map, input) < 0;
    hwf_html(out, "<section id='map' class='wide'><h2>Map</h2>\n");
    draw_box(&map, "whole-node", "The node as a whole", draw_whole_node);
    hwf_html(out, "<div class='packages' id='packages'>\n");
    draw_packages(&map);
    hwf_html(out, "</div>\n");
    draw_box(&map, "other-nodes", "Memory without CPUs", draw_other_nodes);
    draw_box(&map, "other-memory", "Memory modules", draw_other_memory);
    draw_box(&map, "other-devices", "On no NUMA node", draw_other_devices);
    write_legend(&map);
    hwf_html(out, "</section>\n");
    hwf_marks_clear(&map.marks);
    free(map.tiles.items);
}
