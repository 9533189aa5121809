/* PCIe's Advanced Error Reporting and Downstream Port Containment. */
#include "events/kernel/aer.h"

/* The kernel waits up to a minute for a device to come back from a reset. */
#define RECOVERY_MAX_USEC (2 * HWF_MINUTE)

const struct hwf_kernel_meaning hwf_aer_meanings[] = {
    [HWF_AER_CORRECTED] = {"corrected", HWF_EVENT_INFO, HWF_REMEDY_NONE, "a corrected PCIe error"},
    [HWF_AER_NONFATAL] = {"nonfatal", HWF_EVENT_WARNING, HWF_REMEDY_INSPECT, "an uncorrected PCIe error, not fatal"},
    [HWF_AER_FATAL] = {"fatal", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT, "a fatal PCIe error"},
};

static const struct hwf_kernel_meaning containment = {"containment", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT,
                                                      "a PCIe port has cut its link after an error"};
static const struct hwf_kernel_meaning recovery_failed = {"recovery_failed", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT,
                                                          "the device did not recover from a PCIe error"};

static const char *scan_severity(const char *text, const struct hwf_kernel_meaning **ret)
{
    static const struct {
        const char *words;
        enum hwf_aer_severity severity;
    } wordings[] = {
        {"Corrected", HWF_AER_CORRECTED},
        {"Correctable", HWF_AER_CORRECTED},
        {"Uncorrected (Non-Fatal)", HWF_AER_NONFATAL},
        {"Uncorrectable (Non-Fatal)", HWF_AER_NONFATAL},
        {"Uncorrected (Fatal)", HWF_AER_FATAL},
        {"Uncorrectable (Fatal)", HWF_AER_FATAL},
    };

    for (size_t i = 0; i < HWF_COUNT(wordings); i++) {
        const char *rest = hwf_scan_text(text, wordings[i].words);
        if (rest) {
            *ret = &hwf_aer_meanings[wordings[i].severity];
            return rest;
        }
    }
    return NULL;
}

/* An address, or bus, device and function in 16 bits. Many ports give 0 for their own errors. */
static struct hwf_part_text sender_of(const char *text, struct hwf_pci_address port)
{
    struct hwf_pci_address sender = port;
    uint64_t id;

    if (!hwf_scan_pci_address(text, &sender) && hwf_scan_hex(hwf_scan_optional(text, "id="), &id) && id <= UINT16_MAX)
        sender = (struct hwf_pci_address){port.domain, id >> 8, id >> 3 & 0x1f, id & 7};
    return hwf_kernel_pci_part(HWF_PART_PCI, sender.bus || sender.device || sender.function ? sender : port);
}

void hwf_aer_remember(struct hwf_kernel_reader *reader, const struct hwf_kernel_report *report)
{
    if (report->meaning.severity == HWF_EVENT_INFO)
        return;
    reader->context.uncorrected_device = hwf_kernel_mention(reader, report->subject);
    reader->context.recovery_is_moot = report->meaning.severity == HWF_EVENT_CRITICAL;
}

/* The port's line comes first. The device's line follows, unless its registers say nothing by then. */
static bool read_port_line(struct hwf_kernel_reader *reader, struct hwf_pci_address port, const char *text)
{
    const struct hwf_kernel_meaning *meaning = NULL;

    text = hwf_scan_text(scan_severity(hwf_scan_optional(text, "Multiple "), &meaning), " error ");
    text = hwf_scan_text(hwf_scan_optional(text, "message "), "received");
    text = hwf_scan_spaces(hwf_scan_optional(hwf_scan_optional(text, " from"), ":"));
    if (!text || !meaning)
        return false;

    struct hwf_kernel_report report = {.source = "aer", .meaning = *meaning, .subject = sender_of(text, port)};
    hwf_aer_remember(reader, &report);
    hwf_kernel_open(reader, &report);
    return true;
}

static bool read_device_line(struct hwf_kernel_reader *reader, struct hwf_pci_address device, const char *text)
{
    const struct hwf_kernel_meaning *meaning = NULL;

    text = scan_severity(
        hwf_scan_text(hwf_scan_optional(hwf_scan_optional(text, "PCIe "), "CXL "), "Bus Error: severity="), &meaning);
    if (!text || !meaning)
        return false;

    const struct hwf_kernel_report *open = hwf_kernel_find_open(reader, "aer");
    struct hwf_kernel_report report = {
        .source = "aer", .meaning = *meaning, .subject = hwf_kernel_pci_part(HWF_PART_PCI, device)};
    hwf_kernel_set_detail(&report, hwf_scan_text(text, ", type="));
    hwf_aer_remember(reader, &report);
    if (open && open->meaning.severity == meaning->severity) {
        hwf_kernel_improve(reader, &report);
        hwf_kernel_close(reader);
    } else {
        hwf_kernel_give(reader, &report);
    }
    return true;
}

/* "status:0x1f01 source:0x0000", or "status:0x1f05, ERR_FATAL received from 0000:03:00.0". */
static bool read_containment(struct hwf_kernel_reader *reader, struct hwf_pci_address port, const char *text)
{
    uint64_t status;

    text = hwf_scan_text(hwf_scan_optional(text, "DPC "), "containment event");
    if (!text)
        return false;

    /* Only where a message from below set it off does the source mean anything. */
    const char *rest = hwf_scan_hex(hwf_scan_text(text, ", status:"), &status);
    unsigned reason = status >> 1 & 3;
    const char *sender = hwf_scan_pattern(rest, "* received from ");
    if (!sender && (reason == 1 || reason == 2))
        sender = hwf_scan_text(rest, " source:");

    struct hwf_kernel_report report = {.source = "aer", .meaning = containment, .subject = sender_of(sender, port)};
    hwf_kernel_set_detail(&report, hwf_scan_text(text, ", "));
    hwf_aer_remember(reader, &report);
    hwf_kernel_give(reader, &report);
    return true;
}

static bool read_recovery(struct hwf_kernel_reader *reader, struct hwf_pci_address port, const char *text)
{
    struct hwf_kernel_context *context = &reader->context;

    /* Recovery "fails" wherever a driver takes no part in it, though the device was never touched. */
    if (hwf_scan_text(text, "can't recover (no error_detected callback)") ||
        hwf_scan_text(text, "device has no AER-aware driver")) {
        context->recovery_is_moot = true;
        return true;
    }
    if (!hwf_scan_text(text, "device recovery failed") && !hwf_scan_text(text, "Device recovery failed"))
        return false;

    /* The port prints it, but the error was the device's. */
    bool has_error = hwf_kernel_is_recent(reader, &context->uncorrected_device, RECOVERY_MAX_USEC);
    struct hwf_kernel_report report = {.source = "aer",
                                       .meaning = recovery_failed,
                                       .subject = has_error ? context->uncorrected_device.subject
                                                            : hwf_kernel_pci_part(HWF_PART_PCI, port)};
    if (!has_error || !context->recovery_is_moot)
        hwf_kernel_give(reader, &report);
    return true;
}

bool hwf_read_aer(struct hwf_kernel_reader *reader, struct hwf_pci_address address, const char *text)
{
    text = hwf_scan_optional(hwf_scan_optional(text, "AER: "), "DPC: ");
    return read_port_line(reader, address, text) || read_device_line(reader, address, text) ||
           read_containment(reader, address, text) || read_recovery(reader, address, text);
}
