/* Cards, their ports, and processing-in-memory modules against the baseline or the reference. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/links.h"
#include "assess/parts.h"
#include "assess/readings.h"
#include "base/json.h"
#include "base/text.h"

/* Names can change between boots, so a port whose name is gone goes by its position on the card. */
struct port {
    enum hwf_code code;
    enum hwf_status severity;
    char name[80];
    const struct hwf_device *card;
};

static void report_state(struct hwf_assessment *assessment, const struct port *port, const char *was, const char *is)
{
    hwf_report(assessment, port->code, port->severity, hwf_part_named(HWF_PART_PORT, port->name).text,
               hwf_json_text(was), hwf_json_text(is), "port %s of %s is %s, and in %s it is %s", port->name,
               hwf_describe_card(port->card).text, is, assessment->origin, was);
}

static void keep(struct hwf_assessment *assessment, const struct port *port)
{
    hwf_keep(assessment, port->code, hwf_part_named(HWF_PART_PORT, port->name).text);
}

static void compare_rate(struct hwf_assessment *assessment, const struct port *port, struct hwf_integer was,
                         struct hwf_integer is)
{
    if (was.known && !is.known)
        keep(assessment, port);
    else if (is.value < was.value)
        hwf_report(assessment, port->code, port->severity, hwf_part_named(HWF_PART_PORT, port->name).text,
                   json_integer(was.value), json_integer(is.value), "port %s of %s runs at %s, and in %s at %s",
                   port->name, hwf_describe_card(port->card).text, hwf_format_si(is.value, "bit/s").text,
                   assessment->origin, hwf_format_si(was.value, "bit/s").text);
}

static void compare_infiniband(struct hwf_assessment *assessment, const struct hwf_infiniband_port *was,
                               const struct hwf_device *card)
{
    struct port port = {.code = HWF_INFINIBAND_PORT_DEGRADED, .severity = HWF_STATUS_CRITICAL, .card = card};
    const struct hwf_infiniband_port *is = NULL;

    HWF_EACH(other, card->infiniband_ports)
        if (other->port == was->port && (!is || hwf_text_equal(other->device, was->device)))
            is = other;
    const char *device = is ? is->device : was->device;
    snprintf(port.name, sizeof port.name, "%.50s/%" PRId64, device ? device : "", was->port);

    if (is ? !is->state : !card->infiniband_ports.known) {
        keep(assessment, &port);
    } else if (!is || !hwf_infiniband_port_has_link(is)) {
        report_state(assessment, &port, was->state, is ? is->state : "missing");
    } else {
        compare_rate(assessment, &port, was->rate_bits_per_second, is->rate_bits_per_second);
        /* The link is sound. A subnet manager that restarts must not drain the whole cluster. */
        port.severity = HWF_STATUS_WARNING;
        if (hwf_infiniband_port_is_active(was) && !hwf_infiniband_port_is_active(is))
            report_state(assessment, &port, was->state, is->state);
    }
}

static void compare_interface(struct hwf_assessment *assessment, const struct hwf_device *old_card, size_t position,
                              const struct hwf_device *card)
{
    const struct hwf_network_interface *was = &old_card->interfaces.items[position], *is = NULL;
    struct port port = {.code = HWF_NETWORK_PORT_DEGRADED, .severity = HWF_STATUS_WARNING, .card = card};

    if (card->interfaces.count == old_card->interfaces.count)
        is = &card->interfaces.items[position];
    HWF_EACH(other, card->interfaces)
        if (hwf_text_equal(other->name, was->name))
            is = other;
    const char *name = is ? is->name : was->name;
    snprintf(port.name, sizeof port.name, "%s", name ? name : "");

    bool unread = is ? !is->state || strcmp(is->state, "unknown") == 0 : !card->interfaces.known;
    bool down = !is || !hwf_interface_is_up(is);
    if (unread || (down && hwf_network_is_starting(assessment->readings)))
        keep(assessment, &port);
    else if (down)
        report_state(assessment, &port, was->state, is ? is->state : "missing");
    else
        compare_rate(assessment, &port, was->speed_bits_per_second, is->speed_bits_per_second);
}

static void compare_ports(struct hwf_assessment *assessment, const struct hwf_device *was, const struct hwf_device *is)
{
    HWF_EACH(port, was->infiniband_ports)
        if (hwf_infiniband_port_has_link(port))
            compare_infiniband(assessment, port, is);

    /* The interfaces of an RDMA card are the same ports over again. */
    for (size_t i = 0; was->infiniband_ports.count == 0 && i < was->interfaces.count; i++)
        if (hwf_interface_is_up(&was->interfaces.items[i]))
            compare_interface(assessment, was, i, is);
}

/* Drives and Ethernet cards are plugged in and out on purpose, in a cloud above all; a node's fabric is not. */
static void report_missing(struct hwf_assessment *assessment, const struct hwf_device *card)
{
    enum hwf_status severity = hwf_card_is_fabric(card) ? HWF_STATUS_CRITICAL : HWF_STATUS_WARNING;

    hwf_report(assessment, HWF_DEVICE_MISSING, severity, hwf_part_named(HWF_PART_PCI, card->pci_address).text,
               json_string("present"), json_string("missing"), "%s is missing, and %s has it",
               hwf_describe_card(card).text, assessment->origin);
}

void hwf_compare_cards(struct hwf_assessment *assessment)
{
    const struct hwf_devices *was = &assessment->expected->devices, *is = &assessment->facts->devices;
    HWF_AUTO_FREE ssize_t *partners = hwf_pair_cards(was, is);

    if (!is->devices.known) {
        hwf_keep_parts(assessment, HWF_PART_PCI);
        hwf_keep_parts(assessment, HWF_PART_PORT);
        return;
    }
    assessment->failed |= !partners;
    for (size_t i = 0; partners && i < was->devices.count; i++) {
        const struct hwf_device *old = &was->devices.items[i];

        /* What hangs on USB, such as a BMC's interface, comes and goes. */
        if (!old->pci_address || hwf_text_equal(old->kind, "display"))
            continue;
        if (partners[i] < 0) {
            report_missing(assessment, old);
            continue;
        }
        const struct hwf_device *card = &is->devices.items[partners[i]];
        if (hwf_text_equal(old->pci_id, card->pci_id))
            hwf_compare_card_link(assessment, old, card);
        compare_ports(assessment, old, card);
    }
}

static void compare_count(struct hwf_assessment *assessment, const char *noun, enum hwf_status severity,
                          struct hwf_integer was, struct hwf_integer is)
{
    if (was.known && !is.known)
        hwf_keep(assessment, HWF_DEVICE_MISSING, "pim");
    else if (is.value < was.value)
        hwf_report(assessment, HWF_DEVICE_MISSING, severity, "pim", json_integer(was.value), json_integer(is.value),
                   "the node has %" PRId64 " %s, and %s has %" PRId64, is.value, noun, assessment->origin, was.value);
}

void hwf_compare_pim(struct hwf_assessment *assessment)
{
    const struct hwf_pim_counts *was = &assessment->expected->pim.counts, *is = &assessment->facts->pim.counts;

    compare_count(assessment, "UPMEM ranks", HWF_STATUS_CRITICAL, was->ranks, is->ranks);
    /* Modules leave the factory with a few dead DPUs, so another node's count says nothing. */
    if (assessment->expected == assessment->baseline && is->working_dpus.known)
        compare_count(assessment, "working DPUs", HWF_STATUS_WARNING, was->working_dpus, is->working_dpus);
}
