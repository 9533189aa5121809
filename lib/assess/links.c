#include "assess/links.h"

#include "assess/parts.h"
#include "base/text.h"

/* Idle GPUs fall back to the first or second generation. */
#define FASTEST_IDLE_GENERATION 2

enum hwf_load hwf_gpu_load(const struct hwf_gpu *gpu)
{
    return gpu->busy.known && gpu->busy.value ? HWF_LOAD_BUSY : HWF_LOAD_MAYBE_IDLE;
}

enum hwf_load hwf_card_load(const struct hwf_device *card)
{
    bool saves_power = hwf_text_equal(card->kind, "accelerator") || hwf_text_equal(card->kind, "display");

    return saves_power ? HWF_LOAD_MAYBE_IDLE : HWF_LOAD_IRRELEVANT;
}

static struct hwf_integer lesser(struct hwf_integer a, struct hwf_integer b)
{
    return a.known && b.known ? hwf_integer(HWF_MIN(a.value, b.value)) : (struct hwf_integer){0};
}

struct hwf_pcie_hop hwf_own_link(const struct hwf_pcie_link *link)
{
    return (struct hwf_pcie_hop){
        .generation = link->generation,
        .width = link->width,
        .max_generation = lesser(link->max_generation, link->slot_max_generation),
        .max_width = lesser(link->max_width, link->slot_max_width),
    };
}

bool hwf_link_is_awake(struct hwf_pcie_hop link, enum hwf_load load)
{
    if (load != HWF_LOAD_MAYBE_IDLE)
        return true;
    if (!link.generation.known)
        return false;
    if (link.max_generation.known)
        return link.generation.value >= link.max_generation.value;
    return link.generation.value > FASTEST_IDLE_GENERATION;
}

void hwf_link_forget_idle_speed(struct hwf_pcie_link *link, enum hwf_load load)
{
    if (!hwf_link_is_awake(hwf_own_link(link), load))
        link->generation = (struct hwf_integer){0};
    HWF_EACH(hop, link->upstream_hops)
        if (!hwf_link_is_awake(*hop, load))
            hop->generation = (struct hwf_integer){0};
}

bool hwf_infiniband_port_is_active(const struct hwf_infiniband_port *port)
{
    return hwf_text_after(port->state, "active") != NULL;
}

bool hwf_infiniband_port_has_link(const struct hwf_infiniband_port *port)
{
    return hwf_infiniband_port_is_active(port) || hwf_text_equal(port->state, "init") ||
           hwf_text_equal(port->state, "armed");
}

bool hwf_interface_is_up(const struct hwf_network_interface *interface)
{
    return hwf_text_equal(interface->state, "up");
}

ssize_t hwf_find_interface(const struct hwf_device *card, const struct hwf_device *other, size_t position)
{
    for (size_t i = 0; i < card->interfaces.count; i++)
        if (hwf_text_equal(card->interfaces.items[i].name, other->interfaces.items[position].name))
            return (ssize_t)i;
    return card->interfaces.count == other->interfaces.count ? (ssize_t)position : -1;
}

bool hwf_card_is_in_use(const struct hwf_device *card)
{
    HWF_EACH(port, card->infiniband_ports)
        if (hwf_infiniband_port_has_link(port) || !port->state)
            return true;
    HWF_EACH(interface, card->interfaces)
        if (hwf_interface_is_up(interface) || (card->infiniband_ports.count == 0 && !interface->state))
            return true;
    return card->infiniband_ports.count + card->interfaces.count == 0;
}

bool hwf_card_carries_job_data(const struct hwf_device *card, const struct hwf_strings *names)
{
    return hwf_card_is_fabric(card, names) && hwf_card_is_in_use(card) && !hwf_is_passthrough_driver(card->driver);
}

bool hwf_is_display_driver(const char *driver)
{
    return hwf_text_equal(driver, "nouveau") || hwf_text_after(driver, "nova") || hwf_text_after(driver, "Nova");
}

bool hwf_gpu_counts_links_otherwise(const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    if (hwf_text_equal(is->vendor, "amd"))
        return (was->partition_mode && is->partition_mode && strcmp(was->partition_mode, is->partition_mode) != 0) ||
               (was->partitions.known && is->partitions.known && was->partitions.count != is->partitions.count);
    return hwf_text_equal(is->partition_mode, "mig") || is->partitions.count > 0;
}
