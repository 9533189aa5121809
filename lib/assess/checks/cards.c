/* Cards and processing-in-memory modules against the baseline or the reference. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/links.h"
#include "assess/parts.h"
#include "base/text.h"

/* Drives and Ethernet cards are plugged in and out on purpose, in a cloud above all; a node's fabric is not. */
static void report_missing(struct hwf_assessment *assessment, const struct hwf_device *card)
{
    enum hwf_status severity = hwf_card_is_fabric(card) ? HWF_STATUS_CRITICAL : HWF_STATUS_WARNING;

    hwf_report(assessment,
               (struct hwf_report){HWF_DEVICE_MISSING, severity, hwf_part_named(HWF_PART_PCI, card->pci_address).text,
                                   json_string("present"), json_string("missing")},
               "%s is missing, and %s has it", hwf_describe_card(card).text, assessment->origin);
}

void hwf_compare_cards(struct hwf_assessment *assessment)
{
    const struct hwf_devices *was = &assessment->expected->devices, *is = &assessment->facts->devices;
    HWF_AUTO_FREE ssize_t *partners = hwf_pair_cards(was, is);

    if (!is->devices.known) {
        for (enum hwf_code code = 0; code < HWF_CODES; code++) {
            hwf_keep(assessment, code, "pci:*");
            hwf_keep(assessment, code, "port:*");
        }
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
        hwf_compare_ports(assessment, old, card);
    }
}

static void compare_count(struct hwf_assessment *assessment, const char *noun, enum hwf_status severity,
                          struct hwf_integer was, struct hwf_integer is)
{
    if (was.known && !is.known)
        hwf_keep(assessment, HWF_DEVICE_MISSING, "pim");
    else if (is.value < was.value)
        hwf_report(
            assessment,
            (struct hwf_report){HWF_DEVICE_MISSING, severity, "pim", json_integer(was.value), json_integer(is.value)},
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
