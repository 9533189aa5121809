/* How one part looks on the map. */
#include "assess/links.h"
#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/text.h"
#include "render/page/map.h"

static const char *severity_of(const struct hwf_mark *mark)
{
    return !mark ? "" : mark->is_silenced ? "silenced" : hwf_status_names[mark->finding->severity];
}

static const struct hwf_mark *worst_on(const struct hwf_map *map, const void *entry)
{
    return hwf_marks_at(&map->marks, entry, false).items;
}

static void open_box(const struct hwf_map *map, const char *classes, const char *subject, const struct hwf_mark *mark)
{
    hwf_html(map->out, "<div class='%s%s%s' data-part='%s'", classes, mark ? " marked " : "", severity_of(mark),
             subject);
}

void hwf_map_open(const struct hwf_map *map, const char *classes, const char *subject, const void *entry)
{
    open_box(map, classes, subject, worst_on(map, entry));
}

static void write_code(const struct hwf_map *map, const struct hwf_mark *mark)
{
    const struct hwf_finding *finding = mark->finding;

    hwf_html(map->out, " <a class='code' href='#finding-%s:%s'", finding->code, finding->subject);
    if (mark->is_first)
        hwf_html(map->out, " id='mark-%s:%s'", finding->code, finding->subject);
    hwf_html(map->out, ">%s</a>", finding->code);
}

void hwf_map_codes(const struct hwf_map *map, const void *entry)
{
    struct hwf_marks marks = hwf_marks_at(&map->marks, entry, false);

    HWF_EACH(mark, marks)
        write_code(map, mark);
}

void hwf_map_draw_inside(const struct hwf_map *map, const void *entry, const char *classes)
{
    struct hwf_marks marks = hwf_marks_at(&map->marks, entry, true);

    HWF_EACH(mark, marks) {
        open_box(map, classes, mark->finding->subject, mark);
        hwf_html(map->out, "><b>%s</b>", mark->finding->subject);
        write_code(map, mark);
        hwf_html(map->out, "<small>%s</small></div>\n", mark->finding->message);
    }
}

/* The first CPU stands large, and its siblings below it. Those that are offline are struck out. */
static void write_threads(const struct hwf_map *map, hwloc_const_bitmap_t cpus)
{
    hwloc_const_bitmap_t offline = map->facts->topology.offline_cpus;
    int count = 0;

    HWF_EACH_CPU(cpu, cpus) {
        hwf_buffer_add(map->out, count == 0 ? "" : count == 1 ? "<small>" : " ");
        hwf_html(map->out, offline && hwloc_bitmap_isset(offline, cpu) ? "<s>%d</s>" : "%d", cpu);
        count++;
    }
    hwf_buffer_add(map->out, count > 1 ? "</small>" : "");
}

static void draw_lost_core(const struct hwf_map *map, const struct hwf_core *core)
{
    hwf_map_open(map, "core lost", "cpus", core);
    hwf_html(map->out, " title='a lost core");
    hwf_page_cpus(map->out, ", CPUs ", core->cpus);
    hwf_html(map->out, "'>%s", hwloc_bitmap_iszero(core->cpus) ? "lost" : "");
    write_threads(map, core->cpus);
    hwf_map_codes(map, core);
    hwf_html(map->out, "</div>");
}

static void draw_core(const struct hwf_map *map, const struct hwf_tile *tile)
{
    const struct hwf_core *core = tile->entry;
    const struct hwf_mark *own = worst_on(map, core), *loss = tile->was ? worst_on(map, tile->was) : NULL;
    struct hwf_part_text part = hwf_part_numbered(HWF_PART_CORE, core->id);
    struct hwf_number rate = hwf_page_value(map->facts, "fp64_simd", part.text);

    open_box(map, "core", part.text, own && (!loss || own->rank < loss->rank) ? own : loss);
    hwf_html(map->out, " title='core %s", hwf_part_of(part.text).name);
    hwf_page_cpus(map->out, ", CPUs ", core->cpus);
    hwf_html(map->out, "%s%s'>", rate.known ? ", FP64 " : "",
             rate.known ? hwf_format_si(rate.value, "flop/s").text : "");
    write_threads(map, tile->was ? tile->was->cpus : core->cpus);
    if (loss)
        hwf_map_codes(map, tile->was);
    hwf_map_codes(map, core);
    hwf_html(map->out, "</div>");
}

static void draw_module(const struct hwf_map *map, const struct hwf_tile *tile)
{
    const struct hwf_dimm *module = tile->entry;

    hwf_map_open(map, tile->is_lost ? "module lost" : "module", hwf_part_named(HWF_PART_DIMM, module->locator).text,
                 module);
    hwf_html(map->out, " title='%s %s %s'>%s<small>%s</small>", module->type, module->manufacturer, module->part_number,
             module->locator ? module->locator : "module",
             tile->is_lost              ? "lost"
             : module->size_bytes.known ? hwf_format_bytes(module->size_bytes.value).text
                                        : "");
    hwf_map_codes(map, module);
    hwf_html(map->out, "</div>");
}

static void write_lanes(const struct hwf_map *map, struct hwf_integer generation, struct hwf_integer width)
{
    if (width.known && generation.known)
        hwf_html(map->out, " · Gen%d&nbsp;x%d", (int)generation.value, (int)width.value);
    else if (width.known)
        hwf_html(map->out, " · x%d", (int)width.value);
}

/* Only those with a finding, since a large node has dozens. */
static void draw_links_above(const struct hwf_map *map, const struct hwf_pcie_link *link)
{
    if (worst_on(map, &link->port)) {
        hwf_map_open(map, "link", hwf_part_named(HWF_PART_PCI, link->port).text, &link->port);
        hwf_html(map->out, ">PCIe port %s", link->port);
        hwf_map_codes(map, &link->port);
        hwf_html(map->out, "</div>");
    }
    HWF_EACH(hop, link->upstream_hops) {
        if (!worst_on(map, hop))
            continue;
        hwf_map_open(map, "link", hwf_part_named(HWF_PART_PCI, hop->downstream).text, hop);
        hwf_html(map->out, ">link above, from %s to %s", hop->upstream, hop->downstream);
        write_lanes(map, hop->generation, hop->width);
        hwf_map_codes(map, hop);
        hwf_html(map->out, "</div>");
    }
}

static void write_location(const struct hwf_map *map, const struct hwf_tile *tile, const char *address,
                           const char *slot, const struct hwf_pcie_link *link)
{
    hwf_map_codes(map, tile->entry);
    hwf_html(map->out, "<small>%s%s%s%s", tile->is_lost ? "lost; it was at " : "", address, slot ? " · slot " : "",
             slot);
    if (!tile->is_lost)
        write_lanes(map, link->generation, link->width);
    hwf_html(map->out, "</small>");
    draw_links_above(map, link);
}

static void write_nearest(const struct hwf_map *map, const struct hwf_gpu *gpu)
{
    const char *name = gpu->nearest_network_card;

    HWF_EACH(card, map->facts->devices.devices) {
        if (!name || !hwf_text_equal(card->pci_address, gpu->nearest_network_card))
            continue;
        if (card->infiniband_ports.count > 0 && card->infiniband_ports.items[0].device)
            name = card->infiniband_ports.items[0].device;
        else if (card->names.count > 0)
            name = card->names.items[0];
    }
    hwf_html(map->out, "<small>");
    hwf_page_cpus(map->out, "nearest CPUs ", gpu->cpus);
    hwf_html(map->out, "</small>");
    if (name)
        hwf_html(map->out, "<small title='%s'>nearest card %s</small>", gpu->nearest_network_card, name);
}

static void draw_gpu(const struct hwf_map *map, const struct hwf_tile *tile)
{
    const struct hwf_gpu *gpu = tile->entry;

    hwf_map_open(map, tile->is_lost ? "device gpu lost" : "device gpu",
                 hwf_part_named(HWF_PART_GPU, gpu->pci_address).text, gpu);
    hwf_html(map->out, "><b>GPU</b> %s %s", gpu->model ? gpu->model : gpu->pci_id,
             gpu->memory_bytes.known ? hwf_format_bytes(gpu->memory_bytes.value).text : "");
    write_location(map, tile, gpu->pci_address, gpu->slot, &gpu->pcie);
    if (!tile->is_lost)
        write_nearest(map, gpu);
    hwf_html(map->out, "</div>\n");
}

static void draw_port(const struct hwf_map *map, const void *port, struct hwf_part_text subject, const char *state,
                      struct hwf_integer rate)
{
    if (!state && !rate.known && !worst_on(map, port))
        return;
    hwf_map_open(map, "port", subject.text, port);
    hwf_html(map->out, ">%s %s%s%s", hwf_part_of(subject.text).name, state, rate.known ? " · " : "",
             rate.known ? hwf_format_si(rate.value, "bit/s").text : "");
    hwf_map_codes(map, port);
    hwf_html(map->out, "</div>");
}

/* An RDMA port and its interface are one socket, so only a finding shows both. */
static void draw_ports(const struct hwf_map *map, const struct hwf_device *card)
{
    bool has_fabric_port = false;

    HWF_EACH(port, card->infiniband_ports) {
        bool repeats = hwf_port_is_ethernet(port) && card->interfaces.count > 0;

        has_fabric_port |= !repeats;
        if (!repeats || worst_on(map, port))
            draw_port(map, port, hwf_infiniband_subject(port), port->state, port->rate_bits_per_second);
    }
    HWF_EACH(interface, card->interfaces)
        if (!has_fabric_port || worst_on(map, interface))
            draw_port(map, interface, hwf_part_named(HWF_PART_PORT, interface->name), interface->state,
                      interface->speed_bits_per_second);
    hwf_map_draw_inside(map, card, "port lost");
}

static void draw_card(const struct hwf_map *map, const struct hwf_tile *tile)
{
    const struct hwf_device *card = tile->entry;

    hwf_map_open(map, tile->is_lost ? "device lost" : "device", hwf_part_named(HWF_PART_PCI, card->pci_address).text,
                 card);
    hwf_html(map->out, "><b>");
    HWF_EACH(name, card->names)
        hwf_html(map->out, "%s ", *name);
    hwf_html(map->out, "%s</b> %s", card->names.count > 0 ? "" : card->kind, card->model ? card->model : card->pci_id);
    write_location(map, tile, card->pci_address, card->slot, &card->pcie);
    if (!tile->is_lost)
        draw_ports(map, card);
    hwf_html(map->out, "</div>\n");
}

void hwf_map_draw_tile(const struct hwf_map *map, const struct hwf_tile *tile)
{
    if (tile->type == HWF_PART_CORE && tile->is_lost)
        draw_lost_core(map, tile->entry);
    else if (tile->type == HWF_PART_CORE)
        draw_core(map, tile);
    else if (tile->type == HWF_PART_DIMM)
        draw_module(map, tile);
    else if (tile->type == HWF_PART_GPU)
        draw_gpu(map, tile);
    else
        draw_card(map, tile);
}
