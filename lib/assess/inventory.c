#include "assess/inventory.h"

#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/parts.h"
#include "base/json.h"
#include "base/text.h"
#include "model/part.h"

#define PART "part"
#define MEMORY_TOLERANCE 0.005
#define FIGURE_TOLERANCE 0.05

static struct hwf_property *add_text(struct hwf_inventory *inventory, const char *subject, const char *name,
                                     const char *text)
{
    struct hwf_property *property = text ? HWF_LIST_ADD(*inventory) : NULL;

    if (property)
        *property = (struct hwf_property){.subject = strdup(subject), .name = strdup(name), .text = strdup(text)};
    inventory->failed |= text && (!property || !property->subject || !property->name || !property->text);
    return property;
}

static void add_count(struct hwf_inventory *inventory, const char *subject, const char *name, struct hwf_integer count)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRId64, count.value);
    add_text(inventory, subject, name, count.known ? text : NULL);
}

static void add_memory(struct hwf_inventory *inventory, const char *subject, const char *name, struct hwf_integer bytes)
{
    struct hwf_property *property =
        bytes.known ? add_text(inventory, subject, name, hwf_format_bytes(bytes.value).text) : NULL;

    if (property) {
        property->value = hwf_number(bytes.value);
        property->tolerance = MEMORY_TOLERANCE;
    }
}

static void add_link(struct hwf_inventory *inventory, const char *subject, const struct hwf_pcie_link *link)
{
    add_count(inventory, subject, "PCIe lanes", link->width);
    add_count(inventory, subject, "PCIe generation", link->generation);
    for (size_t i = 0; i < link->upstream_hops.count; i++) {
        char name[48];

        snprintf(name, sizeof name, "lanes of hop %zu", i + 1);
        add_count(inventory, subject, name, link->upstream_hops.items[i].width);
        snprintf(name, sizeof name, "generation of hop %zu", i + 1);
        add_count(inventory, subject, name, link->upstream_hops.items[i].generation);
    }
}

static void add_host(struct hwf_inventory *inventory, const struct hwf_baseline *baseline)
{
    const struct hwf_topology *topology = &baseline->topology;

    add_text(inventory, "cpus", "model", topology->cpu.model);
    add_count(inventory, "cpus", "packages", topology->counts.packages);
    add_count(inventory, "cpus", "cores", topology->counts.cores);
    add_count(inventory, "cpus", "threads", topology->counts.threads);
    add_memory(inventory, "memory", "usable", hwf_host_memory(topology));
    add_memory(inventory, "memory", "installed", topology->installed_memory_bytes);
    add_count(inventory, "memory", "NUMA nodes", topology->counts.numa_nodes);
    HWF_EACH(node, topology->numa_nodes)
        if (topology->numa_nodes.count > 1)
            add_memory(inventory, hwf_part_numbered(HWF_PART_NUMA, node->id).text, "memory", node->memory_bytes);
    HWF_EACH(module, baseline->devices.dimms)
        add_text(inventory, hwf_part_named(HWF_PART_DIMM, module->locator).text, PART,
                 module->size_bytes.known ? hwf_format_bytes(module->size_bytes.value).text : "memory module");
    add_text(inventory, "system", "BIOS", baseline->devices.system.bios_version);
    add_text(inventory, "system", "microcode", baseline->devices.system.microcode);
    add_text(inventory, "system", "kernel", baseline->devices.system.kernel);
    if (baseline->pim.counts.ranks.value > 0) {
        add_text(inventory, "pim", PART, "UPMEM modules");
        add_count(inventory, "pim", "ranks", baseline->pim.counts.ranks);
        add_count(inventory, "pim", "working DPUs", baseline->pim.counts.working_dpus);
    }
}

static void add_gpu(struct hwf_inventory *inventory, const struct hwf_gpu *gpu)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address);

    add_text(inventory, subject.text, PART, gpu->model ? gpu->model : "GPU");
    add_memory(inventory, subject.text, "memory", gpu->memory_bytes);
    add_link(inventory, subject.text, &gpu->pcie);
    add_count(inventory, subject.text, "links to peers", gpu->active_links);
    add_text(inventory, subject.text, "ECC", !gpu->ecc.enabled.known ? NULL : gpu->ecc.enabled.value ? "on" : "off");
    add_text(inventory, subject.text, "driver", gpu->driver_version);
    add_text(inventory, subject.text, "firmware", gpu->firmware_version);
}

static void add_port(struct hwf_inventory *inventory, const char *subject, const char *name, const char *state,
                     struct hwf_integer rate)
{
    HWF_AUTO_FREE char *text = hwf_text_format("%s%s%s", state ? state : "", rate.known ? " at " : "",
                                               rate.known ? hwf_format_si(rate.value, "bit/s").text : "");

    add_text(inventory, subject, name ? name : "port", state ? text : NULL);
}

static void add_card(struct hwf_inventory *inventory, const struct hwf_device *card)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_PCI, card->pci_address);

    add_text(inventory, subject.text, PART, card->model ? card->model : card->kind ? card->kind : "card");
    add_link(inventory, subject.text, &card->pcie);
    add_text(inventory, subject.text, "firmware", card->firmware_version);
    HWF_EACH(port, card->infiniband_ports) {
        HWF_AUTO_FREE char *name = hwf_text_format("%s/%" PRId64, port->device ? port->device : "", port->port);

        add_port(inventory, subject.text, name, port->state, port->rate_bits_per_second);
    }
    HWF_EACH(interface, card->interfaces)
        add_port(inventory, subject.text, interface->name, interface->state, interface->speed_bits_per_second);
}

static void add_figure(struct hwf_inventory *inventory, const struct hwf_figure *figure)
{
    HWF_AUTO_BUFFER struct hwf_buffer name = {0};

    hwf_buffer_add(&name, figure->name);
    if (figure->kind.known)
        hwf_buffer_printf(&name, " of core kind %" PRId64, figure->kind.value);
    if (figure->peer)
        hwf_buffer_printf(&name, " with %s", figure->peer);
    if (figure->method)
        hwf_buffer_printf(&name, " (%s)", figure->method);

    struct hwf_property *property = add_text(inventory, figure->device, hwf_buffer_text(&name),
                                             hwf_format_figure(figure->value, figure->unit).text);
    if (property) {
        property->value = figure->value;
        property->tolerance = FIGURE_TOLERANCE;
        property->is_measured = true;
    }
}

int hwf_inventory_of(const struct hwf_baseline *baseline, struct hwf_inventory *ret)
{
    add_host(ret, baseline);
    HWF_EACH(gpu, baseline->gpus.gpus)
        add_gpu(ret, gpu);
    HWF_EACH(card, baseline->devices.devices)
        if (card->pci_address)
            add_card(ret, card);
    HWF_EACH(figure, baseline->figures)
        if (figure->name && figure->device && figure->value.known)
            add_figure(ret, figure);
    return ret->failed ? -ENOMEM : 0;
}

void hwf_inventory_clear(struct hwf_inventory *inventory)
{
    HWF_EACH(property, *inventory) {
        free(property->subject);
        free(property->name);
        free(property->text);
    }
    free(inventory->items);
    *inventory = (struct hwf_inventory){0};
}

/* Of equal keys, the first counts. */
static struct hwf_index index_of(const struct hwf_inventory *inventory)
{
    struct hwf_index index = {0};

    for (size_t i = inventory->count; i-- > 0;)
        hwf_index_set(&index, inventory->items[i].subject, inventory->items[i].name, i);
    return index;
}

static bool differ(const struct hwf_property *was, const struct hwf_property *is)
{
    if (!was || !is)
        return strcmp((was ? was : is)->name, PART) == 0;
    if (was->value.known && is->value.known)
        return fabs(is->value.value - was->value.value) > was->tolerance * was->value.value;
    return strcmp(was->text, is->text) != 0;
}

static int add_if_different(json_t *differences, const struct hwf_property *was, const struct hwf_property *is)
{
    const struct hwf_property *either = was ? was : is;

    if (!differ(was, is))
        return 0;
    return json_array_append_new(
        differences, json_pack("{s:o, s:o, s:o, s:o}", "subject", hwf_json_text(either->subject), "property",
                               hwf_json_text(either->name), "expected", hwf_json_text(was ? was->text : NULL), "actual",
                               hwf_json_text(is ? is->text : NULL)));
}

json_t *hwf_inventory_compare(const struct hwf_inventory *was, const struct hwf_inventory *is)
{
    HWF_AUTO_INDEX struct hwf_index was_index = index_of(was), is_index = index_of(is);
    HWF_AUTO_JSON json_t *differences = json_array();

    HWF_EACH(property, *was) {
        ssize_t now = hwf_index_find(&is_index, property->subject, property->name);
        if (add_if_different(differences, property, now < 0 ? NULL : &is->items[now]) < 0)
            return NULL;
    }
    HWF_EACH(property, *is)
        if (hwf_index_find(&was_index, property->subject, property->name) < 0 &&
            add_if_different(differences, NULL, property) < 0)
            return NULL;
    return was_index.failed || is_index.failed ? NULL : HWF_TAKE(differences);
}
