/* The ports of cards. Only those of the fabric can drain a node. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/links.h"
#include "base/text.h"

/* Names can change between boots, so a port whose name is gone goes by its position on the card. */
struct port {
    enum hwf_code code;
    bool is_fabric;
    char name[80];
    const struct hwf_device *card;
};

static struct hwf_part_text subject_of(const struct port *port)
{
    return hwf_part_named(HWF_PART_PORT, port->name);
}

static const char *card_in_baseline(struct hwf_assessment *assessment, const struct hwf_device *card)
{
    const struct hwf_present_part *part =
        hwf_present_part(assessment, hwf_part_named(HWF_PART_PCI, card->pci_address).text);

    return part ? part->baseline_address : NULL;
}

void hwf_keep_ports(struct hwf_assessment *assessment, const char *baseline_address)
{
    HWF_EACH(finding, *assessment->earlier)
        if (baseline_address && hwf_part_of(finding->subject).type == HWF_PART_PORT &&
            hwf_text_equal(finding->baseline_address, baseline_address))
            hwf_keep(assessment, hwf_code_of(finding->code), finding->subject);
}

/* The port may have had another name when it was last seen, and its name may have been another card's. */
static void keep(struct hwf_assessment *assessment, const struct port *port)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, port->code, subject_of(port).text);

    if (earlier && !earlier->baseline_address)
        hwf_keep(assessment, port->code, earlier->subject);
    hwf_keep_ports(assessment, card_in_baseline(assessment, port->card));
}

static bool card_has_name(const struct hwf_device *card, const char *port)
{
    struct hwf_short_text name = hwf_format_short("%.*s", (int)strcspn(port, "/"), port);

    HWF_EACH(other, card->infiniband_ports)
        if (hwf_text_equal(other->device, name.text))
            return true;
    HWF_EACH(other, card->interfaces)
        if (hwf_text_equal(other->name, name.text))
            return true;
    return false;
}

/* Under its name, or under one that its card has no more. */
static bool was_critical(struct hwf_assessment *assessment, const struct port *port)
{
    const char *card = card_in_baseline(assessment, port->card);
    struct hwf_part_text subject = subject_of(port);

    HWF_EACH(finding, *assessment->earlier) {
        if (finding->severity != HWF_STATUS_CRITICAL || !hwf_text_equal(finding->code, hwf_codes[port->code].name) ||
            (finding->baseline_address && !hwf_text_equal(finding->baseline_address, card)))
            continue;
        if (hwf_text_equal(finding->subject, subject.text) ||
            (finding->baseline_address && !card_has_name(port->card, hwf_part_of(finding->subject).name)))
            return true;
    }
    return false;
}

/* HWF_STATUS_OK where it is too early to say anything. */
static enum hwf_status severity_of(struct hwf_assessment *assessment, const struct port *port)
{
    if (!hwf_may_still_come(assessment))
        return port->is_fabric ? HWF_STATUS_CRITICAL : HWF_STATUS_WARNING;
    if (port->is_fabric && was_critical(assessment, port))
        return HWF_STATUS_CRITICAL;
    keep(assessment, port);
    return !port->is_fabric && hwf_network_is_starting(assessment->readings) ? HWF_STATUS_OK : HWF_STATUS_WARNING;
}

static void report_state(struct hwf_assessment *assessment, const struct port *port, const char *was, const char *is)
{
    enum hwf_status severity = severity_of(assessment, port);

    if (severity != HWF_STATUS_OK)
        hwf_name_part(hwf_report(assessment, port->code, severity, subject_of(port).text, hwf_json_text(was),
                                 hwf_json_text(is), "port %s of %s is %s, and in %s it is %s", port->name,
                                 hwf_describe_card(port->card).text, is, assessment->origin, was),
                      port->card->fingerprint, card_in_baseline(assessment, port->card));
}

static void compare_rate(struct hwf_assessment *assessment, const struct port *port, struct hwf_integer was,
                         struct hwf_integer is)
{
    enum hwf_status severity = is.known && is.value < was.value ? severity_of(assessment, port) : HWF_STATUS_OK;

    if (was.known && !is.known)
        keep(assessment, port);
    else if (severity != HWF_STATUS_OK)
        hwf_name_part(hwf_report(assessment, port->code, severity, subject_of(port).text, json_integer(was.value),
                                 json_integer(is.value), "port %s of %s runs at %s, and in %s at %s", port->name,
                                 hwf_describe_card(port->card).text, hwf_format_si(is.value, "bit/s").text,
                                 assessment->origin, hwf_format_si(was.value, "bit/s").text),
                      port->card->fingerprint, card_in_baseline(assessment, port->card));
}

static const struct hwf_infiniband_port *find_port(const struct hwf_device *card, const struct hwf_infiniband_port *was)
{
    const struct hwf_infiniband_port *is = NULL;

    HWF_EACH(other, card->infiniband_ports)
        if (other->port == was->port && (!is || hwf_text_equal(other->device, was->device)))
            is = other;
    return is;
}

static struct port infiniband_port(const struct hwf_device *card, const struct hwf_infiniband_port *named,
                                   bool is_fabric)
{
    struct port port = {.code = HWF_INFINIBAND_PORT_DEGRADED, .is_fabric = is_fabric, .card = card};

    snprintf(port.name, sizeof port.name, "%.50s/%" PRId64, named->device ? named->device : "", named->port);
    return port;
}

static void compare_infiniband(struct hwf_assessment *assessment, const struct hwf_infiniband_port *was,
                               const struct hwf_device *card, bool is_fabric)
{
    const struct hwf_infiniband_port *is = find_port(card, was);
    struct port port = infiniband_port(card, is ? is : was, is_fabric);

    if (is ? !is->state : !card->infiniband_ports.known) {
        keep(assessment, &port);
    } else if (is && is->link_layer && was->link_layer && strcmp(is->link_layer, was->link_layer) != 0) {
        /* Only the firmware's configuration does that. */
        port.is_fabric = false;
        report_state(assessment, &port, was->link_layer, is->link_layer);
    } else if (!is || !hwf_infiniband_port_has_link(is)) {
        report_state(assessment, &port, was->state, is ? is->state : "missing");
    } else {
        compare_rate(assessment, &port, was->rate_bits_per_second, is->rate_bits_per_second);
        /* The link is sound. A subnet manager that restarts must not drain the whole cluster. */
        port.is_fabric = false;
        if (!hwf_infiniband_port_is_active(was) || hwf_infiniband_port_is_active(is))
            return;
        report_state(assessment, &port, was->state, is->state);
        /* Nor is a port that was broken shown to work before it carries traffic. */
        if (was_critical(assessment, &port))
            keep(assessment, &port);
    }
}

/* Returns whether the interface is up. */
static bool compare_interface(struct hwf_assessment *assessment, const struct hwf_device *old_card, size_t position,
                              const struct hwf_device *card)
{
    const struct hwf_strings *fabric = &assessment->settings->fabric;
    ssize_t index = hwf_find_interface(card, old_card, position);
    const struct hwf_network_interface *was = &old_card->interfaces.items[position];
    const struct hwf_network_interface *is = index < 0 ? NULL : &card->interfaces.items[index];
    const char *name = is ? is->name : was->name;
    struct port port = {
        .code = HWF_NETWORK_PORT_DEGRADED,
        .is_fabric =
            hwf_interface_is_fabric(old_card, was, fabric) || (is && hwf_interface_is_fabric(card, is, fabric)),
        .card = card,
    };

    snprintf(port.name, sizeof port.name, "%s", name ? name : "");
    if (is ? !is->state || strcmp(is->state, "unknown") == 0 : !card->interfaces.known)
        keep(assessment, &port);
    else if (!is || !hwf_interface_is_up(is))
        report_state(assessment, &port, was->state, is ? is->state : "missing");
    else
        compare_rate(assessment, &port, was->speed_bits_per_second, is->speed_bits_per_second);
    return is && hwf_interface_is_up(is) && is->speed_bits_per_second.value >= was->speed_bits_per_second.value;
}

/* In a bond, one RDMA device on the card's first function serves the ports of all. */
static bool a_function_has_rdma(const struct hwf_devices *devices, const struct hwf_device *card)
{
    size_t length = card->pci_address ? strcspn(card->pci_address, ".") : 0;

    HWF_EACH(other, devices->devices)
        if (length > 0 && other->pci_address && strncmp(other->pci_address, card->pci_address, length) == 0 &&
            other->infiniband_ports.count > 0)
            return true;
    return false;
}

/* The RDMA device of an Ethernet port comes and goes with a module or a bond, and repeats its interface's state. */
static void compare_rdma_over_ethernet(struct hwf_assessment *assessment, const struct hwf_device *old_card,
                                       const struct hwf_infiniband_port *was, const struct hwf_device *card)
{
    const struct hwf_strings *fabric = &assessment->settings->fabric;
    const struct hwf_infiniband_port *is = find_port(card, was);
    bool is_fabric = hwf_card_is_named(old_card, fabric) || hwf_card_is_named(card, fabric);

    if (is ? !hwf_text_equal(is->device, was->device) && hwf_infiniband_port_has_link(is)
           : !is_fabric || a_function_has_rdma(&assessment->facts->devices, card))
        return;
    compare_infiniband(assessment, was, card, is_fabric);
}

static size_t count_ports_as_fast(const struct hwf_devices *devices, const struct hwf_infiniband_port *like)
{
    size_t count = 0;

    HWF_EACH(card, devices->devices)
        HWF_EACH(port, card->infiniband_ports)
            count += !hwf_port_is_ethernet(port) && hwf_infiniband_port_has_link(port) &&
                     port->rate_bits_per_second.value >= like->rate_bits_per_second.value;
    return count;
}

/* The reference's machine may have its cables in other ports, or its cards may have been paired wrongly. */
static bool is_only_cabled_otherwise(const struct hwf_assessment *assessment, const struct hwf_infiniband_port *was)
{
    return assessment->expected == assessment->reference &&
           count_ports_as_fast(&assessment->facts->devices, was) >=
               count_ports_as_fast(&assessment->expected->devices, was);
}

void hwf_compare_ports(struct hwf_assessment *assessment, const struct hwf_device *was, const struct hwf_device *is)
{
    bool has_fabric_port = false, interfaces_are_well = true;
    /* A card whose firmware is set to Ethernet gives another PCI class. */
    bool is_reconfigured =
        hwf_text_equal(was->kind, "infiniband") && hwf_text_equal(is->kind, "network") && is->interfaces.count > 0;

    HWF_EACH(port, was->infiniband_ports)
        has_fabric_port |= !hwf_port_is_ethernet(port);

    /* The interfaces of an InfiniBand card are the same ports over again. */
    for (size_t i = 0; !has_fabric_port && i < was->interfaces.count; i++)
        if (hwf_interface_is_up(&was->interfaces.items[i]))
            interfaces_are_well &= compare_interface(assessment, was, i, is);

    HWF_EACH(port, was->infiniband_ports) {
        if (hwf_infiniband_port_has_link(port) && !hwf_port_is_ethernet(port))
            compare_infiniband(assessment, port, is, !is_reconfigured && !is_only_cabled_otherwise(assessment, port));
        else if (hwf_infiniband_port_has_link(port) && interfaces_are_well)
            compare_rdma_over_ethernet(assessment, was, port, is);
    }
}

static bool is_linked_fabric(const struct hwf_infiniband_port *port)
{
    return !hwf_port_is_ethernet(port) && hwf_infiniband_port_has_link(port) && port->rate_bits_per_second.known;
}

/* The rate of most ports on cards of this model, where that is above RATE; else 0. */
static int64_t usual_rate(const struct hwf_devices *devices, const struct hwf_device *card, int64_t rate)
{
    size_t count = 0, faster = 0;
    int64_t usual = INT64_MAX;

    HWF_EACH(other, devices->devices)
        HWF_EACH(port, other->infiniband_ports) {
            if (!hwf_text_equal(other->pci_id, card->pci_id) || !is_linked_fabric(port))
                continue;
            count++;
            if (port->rate_bits_per_second.value > rate) {
                faster++;
                usual = HWF_MIN(usual, port->rate_bits_per_second.value);
            }
        }
    return faster > 0 && 2 * faster >= count ? usual : 0;
}

/* No more than a warning: a card of the same model may serve a slower network, such as that of the storage. */
void hwf_check_like_ports(struct hwf_assessment *assessment)
{
    const struct hwf_devices *devices = &assessment->facts->devices;

    if (assessment->booting || (assessment->baseline && assessment->baseline->accepted))
        return;
    HWF_EACH(card, devices->devices)
        HWF_EACH(is, card->infiniband_ports) {
            int64_t rate = is->rate_bits_per_second.value;
            int64_t usual = card->pci_id && is_linked_fabric(is) ? usual_rate(devices, card, rate) : 0;
            struct port port = infiniband_port(card, is, false);

            if (usual > 0)
                hwf_report(assessment, port.code, HWF_STATUS_WARNING, subject_of(&port).text, json_integer(usual),
                           json_integer(rate), "port %s of %s runs at %s, and others of its model at %s", port.name,
                           hwf_describe_card(card).text, hwf_format_si(rate, "bit/s").text,
                           hwf_format_si(usual, "bit/s").text);
        }
}
