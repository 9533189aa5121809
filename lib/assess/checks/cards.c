/* Whether cards and processing-in-memory modules are present and have their drivers. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/links.h"
#include "base/text.h"

/* Beyond any real machine. It bounds the time that a made-up reference can cost. */
#define MAX_CARDS_TO_CROSS_CHECK 1024

/* Drives and Ethernet cards are plugged in and out on purpose, in a cloud above all; a node's fabric is not. */
static enum hwf_status severity_of(struct hwf_assessment *assessment, enum hwf_code code, const struct hwf_device *was,
                                   const char *subject)
{
    return hwf_card_carries_job_data(was, &assessment->settings->fabric)
               ? hwf_critical_after_boot(assessment, code, subject)
               : HWF_STATUS_WARNING;
}

static void report_missing(struct hwf_assessment *assessment, const struct hwf_device *was, const char *address)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_PCI, address);
    struct hwf_device last_seen = *was;

    last_seen.pci_address = (char *)address;
    struct hwf_finding *finding =
        hwf_report(assessment, HWF_DEVICE_MISSING, severity_of(assessment, HWF_DEVICE_MISSING, was, subject.text),
                   subject.text, json_string("present"), json_string("missing"), "%s is missing, and %s has it",
                   hwf_describe_card(&last_seen).text, assessment->origin);
    if (assessment->expected == assessment->baseline)
        hwf_name_part(finding, was->fingerprint, was->pci_address);
}

/* Returns whether the card stands so low that its link and its ports have nothing to add. */
static bool compare_standing(struct hwf_assessment *assessment, const struct hwf_device *was,
                             const struct hwf_device *is)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_PCI, is->pci_address);
    bool had_driver = was->driver && !hwf_is_passthrough_driver(was->driver);

    if (hwf_is_for_guest(assessment, is->pci_address, is->driver))
        return true;
    if (is->pcie.responds.known && !is->pcie.responds.value) {
        hwf_report(assessment, HWF_DEVICE_UNUSABLE, severity_of(assessment, HWF_DEVICE_UNUSABLE, was, subject.text),
                   subject.text, json_string("present"), json_string("no response"), "%s has fallen off the bus",
                   hwf_describe_card(is).text);
        return true;
    }
    if (!had_driver || is->driver) {
        if (!is->pcie.responds.known && !is->pcie.width.known)
            hwf_keep(assessment, HWF_DEVICE_UNUSABLE, subject.text);
        return false;
    }
    if (!is->bound.known && !assessment->readings->no_part_has_a_driver) {
        hwf_keep(assessment, HWF_DEVICE_UNUSABLE, subject.text);
        return is->infiniband_ports.count + is->interfaces.count == 0;
    }
    hwf_report(assessment, HWF_DEVICE_UNUSABLE, severity_of(assessment, HWF_DEVICE_UNUSABLE, was, subject.text),
               subject.text, json_string("driver"), json_string("no driver"), "%s has no driver, and in %s it has %s",
               hwf_describe_card(is).text, assessment->origin, was->driver);
    return true;
}

static void compare_card(struct hwf_assessment *assessment, const struct hwf_device *was, const struct hwf_device *is)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_PCI, is->pci_address);
    const struct hwf_present_part *part = hwf_present_part(assessment, subject.text);

    hwf_compare_card_link(assessment, was, is);
    if (!compare_standing(assessment, was, is))
        hwf_compare_ports(assessment, was, is);
    else if (part && !hwf_is_for_guest(assessment, is->pci_address, is->driver))
        hwf_keep_ports(assessment, part->baseline_address);
}

/* The reference is of another machine, so the baseline knows better which one is missing, and where it was. */
static bool baseline_misses_it_too(const struct hwf_assessment *assessment, const struct hwf_device *card)
{
    const struct hwf_baseline *baseline = assessment->baseline;
    ssize_t spare = 0;
    bool misses_one = false;

    if (!baseline || assessment->expected == baseline)
        return false;
    for (size_t i = 0; i < baseline->devices.devices.count; i++) {
        const struct hwf_device *own = &baseline->devices.devices.items[i];

        spare += hwf_text_equal(own->pci_id, card->pci_id);
        misses_one |= hwf_text_equal(own->pci_id, card->pci_id) && assessment->baseline_pairs.cards[i] < 0;
    }
    HWF_EACH(other, assessment->expected->devices.devices)
        spare -= misses_one && hwf_text_equal(other->pci_id, card->pci_id);
    return misses_one && spare >= 0;
}

void hwf_compare_cards(struct hwf_assessment *assessment)
{
    const struct hwf_devices *was = &assessment->expected->devices, *is = &assessment->facts->devices;
    bool is_any_missing = false;
    bool is_small = was->devices.count <= MAX_CARDS_TO_CROSS_CHECK;

    if (!is->devices.known) {
        hwf_keep_parts(assessment, HWF_PART_PCI);
        hwf_keep_parts(assessment, HWF_PART_PORT);
        return;
    }
    for (size_t i = 0; i < was->devices.count; i++) {
        const struct hwf_device *old = &was->devices.items[i];
        ssize_t partner = assessment->pairs->cards[i];

        /* What hangs on USB, such as a BMC's interface, comes and goes. */
        if (!old->pci_address || hwf_text_equal(old->kind, "display"))
            continue;
        is_any_missing |= partner < 0;
        if (partner >= 0)
            compare_card(assessment, old, &is->devices.items[partner]);
        else if (!is_small || !baseline_misses_it_too(assessment, old))
            report_missing(assessment, old, hwf_last_card_address(assessment->expected, i));
    }
    /* Until the cards have their ids, the pairing may take another for the missing one. */
    if (is_any_missing && assessment->booting)
        hwf_keep_critical(assessment, HWF_DEVICE_MISSING);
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

    compare_count(assessment, "UPMEM ranks", hwf_critical_after_boot(assessment, HWF_DEVICE_MISSING, "pim"), was->ranks,
                  is->ranks);
    /* Modules leave the factory with a few dead DPUs, so another node's count says nothing. */
    if (assessment->expected == assessment->baseline && is->working_dpus.known)
        compare_count(assessment, "working DPUs", HWF_STATUS_WARNING, was->working_dpus, is->working_dpus);
}
