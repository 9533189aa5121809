/* Errors that firmware reports through ACPI. A report has sections, each of which is one error on many lines. */
#include "events/kernel/aer.h"

enum section {
    OTHER,
    MEMORY,
    PROCESSOR,
    PCIE
};

/* The columns are in the order of enum hwf_aer_severity. */
static const char *const severity_words[] = {"corrected", "recoverable", "fatal"};
static const struct hwf_kernel_meaning meanings[][3] = {
    [OTHER] = {{"corrected", HWF_EVENT_INFO, HWF_REMEDY_NONE, "firmware reports a corrected error"},
               {"uncorrected", HWF_EVENT_WARNING, HWF_REMEDY_INSPECT, "firmware reports an uncorrected error"},
               {"fatal", HWF_EVENT_CRITICAL, HWF_REMEDY_INSPECT, "firmware reports a fatal error"}},
    [MEMORY] = {{"corrected", HWF_EVENT_INFO, HWF_REMEDY_NONE, "firmware reports a corrected memory error"},
                {"uncorrected", HWF_EVENT_CRITICAL, HWF_REMEDY_REPLACE, "firmware reports an uncorrected memory error"},
                {"fatal", HWF_EVENT_CRITICAL, HWF_REMEDY_REPLACE, "firmware reports a fatal memory error"}},
    [PROCESSOR] = {{"corrected", HWF_EVENT_INFO, HWF_REMEDY_NONE, "firmware reports a corrected CPU error"},
                   {"uncorrected", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT, "firmware reports an uncorrected CPU error"},
                   {"fatal", HWF_EVENT_CRITICAL, HWF_REMEDY_INSPECT, "firmware reports a fatal CPU error"}},
};

static const struct {
    const char *pattern;
    enum section section;
} sections[] = {{"memory error", MEMORY}, {"*processor error", PROCESSOR}, {"PCIe error", PCIE}};

static struct hwf_kernel_report report_of(const struct hwf_apei_context *apei)
{
    struct hwf_kernel_report report = {.source = "apei", .subject = HWF_KERNEL_NODE};

    report.meaning = apei->section == PCIE ? hwf_aer_meanings[apei->severity] : meanings[apei->section][apei->severity];
    if (apei->section == MEMORY)
        report.subject = *apei->module.text ? apei->module : HWF_KERNEL_MEMORY;

    /* The reboot is behind us, and many healthy boards bring a "fatal" record of their own to every boot. */
    if (apei->is_from_last_boot && apei->section != MEMORY && apei->severity != HWF_AER_CORRECTED) {
        report.meaning.severity = apei->section == OTHER ? HWF_EVENT_INFO : HWF_EVENT_WARNING;
        report.meaning.remedy = apei->section == OTHER ? HWF_REMEDY_NONE : HWF_REMEDY_INSPECT;
    }
    if (apei->is_from_last_boot)
        hwf_kernel_set_detail(&report, "before this boot");
    return report;
}

/* Starts a report or a section. One that is merely "info" is no error. */
static void read_severity(struct hwf_kernel_reader *reader, const char *word, bool is_section)
{
    struct hwf_apei_context *apei = &reader->context.apei;
    bool is_first_section = is_section && !apei->has_section && hwf_kernel_find_open(reader, "apei");

    *apei = (struct hwf_apei_context){.is_from_last_boot = apei->is_from_last_boot, .has_section = is_section};
    for (size_t i = 0; i < HWF_COUNT(severity_words); i++)
        if (hwf_scan_text(word, severity_words[i])) {
            apei->severity = i;
            struct hwf_kernel_report report = report_of(apei);
            (is_first_section ? hwf_kernel_improve : hwf_kernel_open)(reader, &report);
            return;
        }
    hwf_kernel_close(reader);
}

/* Firmware fills these fields with anything, such as "CorrectedErr". The name of a module has a digit. */
static void read_module(struct hwf_apei_context *apei, const char *text)
{
    struct hwf_kernel_report trimmed;

    hwf_kernel_set_detail(&trimmed, hwf_scan_spaces(text));
    if (strpbrk(trimmed.detail, "0123456789") && !hwf_scan_text(trimmed.detail, "not present"))
        apei->module = hwf_part_named(HWF_PART_DIMM, trimmed.detail);
}

static void read_device(struct hwf_kernel_reader *reader, struct hwf_pci_address address)
{
    struct hwf_kernel_report report = report_of(&reader->context.apei);

    report.source = "aer";
    report.subject = hwf_kernel_pci_part(HWF_PART_PCI, address);
    hwf_aer_remember(reader, &report);
    hwf_kernel_improve(reader, &report);
    hwf_kernel_close(reader);
}

static void read_field(struct hwf_kernel_reader *reader, const char *text)
{
    struct hwf_apei_context *apei = &reader->context.apei;
    struct hwf_pci_address address;
    const char *rest;

    if (apei->section == PCIE && hwf_scan_pci_address(hwf_scan_text(text, "device_id: "), &address)) {
        read_device(reader, address);
        return;
    }
    if ((rest = hwf_scan_text(text, "section_type: "))) {
        for (size_t i = 0; i < HWF_COUNT(sections); i++)
            if (hwf_scan_pattern(rest, sections[i].pattern))
                apei->section = sections[i].section;
    } else if ((rest = hwf_scan_text(text, "fru_text:")) || (rest = hwf_scan_text(text, "DIMM location:"))) {
        read_module(apei, rest);
    } else {
        return;
    }
    struct hwf_kernel_report report = report_of(apei);
    hwf_kernel_improve(reader, &report);
}

void hwf_read_apei_line(struct hwf_kernel_reader *reader, const char *text)
{
    const char *rest;

    if ((rest = hwf_scan_text(text, "event severity: ")))
        read_severity(reader, rest, false);
    else if ((rest = hwf_scan_pattern(text, "Error #, type: ")))
        read_severity(reader, rest, true);
    else if (hwf_kernel_find_open(reader, "apei"))
        read_field(reader, text);
}

/* "1}[Hardware Error]: TEXT". The records of the last boot have no such number. */
void hwf_read_apei(struct hwf_kernel_reader *reader, const char *text)
{
    text = hwf_scan_spaces(hwf_scan_pattern(text, "#}[Hardware Error]:"));
    if (!text)
        return;
    reader->context.apei.is_from_last_boot = false;
    hwf_read_apei_line(reader, text);
}

void hwf_read_boot_error(struct hwf_kernel_reader *reader, HWF_UNUSED const char *text)
{
    reader->context.apei.is_from_last_boot = true;
}
