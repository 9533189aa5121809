/* The drivers whose errors are one line each: nvme, mlx5 and amdgpu. */
#include "events/kernel/report.h"

#define NOTE HWF_EVENT_INFO, HWF_REMEDY_NONE
#define JOB HWF_EVENT_INFO, HWF_REMEDY_RESTART_JOB
#define WARN HWF_EVENT_WARNING, HWF_REMEDY_INSPECT
#define RESET HWF_EVENT_CRITICAL, HWF_REMEDY_RESET
#define REBOOT HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT
#define INSPECT HWF_EVENT_CRITICAL, HWF_REMEDY_INSPECT
#define REPLACE HWF_EVENT_CRITICAL, HWF_REMEDY_REPLACE

static void give(struct hwf_kernel_reader *reader, const char *source, const struct hwf_kernel_meaning *meaning,
                 struct hwf_part_text subject, const char *text)
{
    struct hwf_kernel_report report = {.source = source, .meaning = *meaning, .subject = subject};

    hwf_kernel_set_detail(&report, text);
    hwf_kernel_give(reader, &report);
}

static const struct hwf_kernel_rule nvme_rules[] = {
    {"I/O *timeout, reset controller", {"timeout", WARN, "the drive did not answer, and is reset"}},
    {"I/O *timeout, disable controller", {"timeout", WARN, "the drive did not answer, and is switched off"}},
    {"I/O *timeout, aborting", {"slow_command", NOTE, "a command took too long, and is aborted"}},
    {"controller is down; will reset", {"controller_down", WARN, "the drive has failed, and is reset"}},
    {"resetting controller due to persistent", {"controller_down", WARN, "the drive has failed, and is reset"}},
    {"Device not ready; aborting shutdown"},
    {"Device not ready; aborting", {"not_ready", REBOOT, "the drive does not start"}},
    {"Removing after probe failure", {"removed", REBOOT, "the kernel has given the drive up"}},
    {"Disabling device after reset failure", {"removed", REBOOT, "the kernel has given the drive up"}},
    {0},
};

static struct hwf_part_text nvme_part(int64_t controller)
{
    return hwf_part_named(HWF_PART_NVME, hwf_format_short("nvme%lld", (long long)controller).text);
}

void hwf_read_nvme(struct hwf_kernel_reader *reader, const char *text)
{
    int64_t controller;

    text = hwf_scan_text(hwf_scan_decimal(text, &controller), ": ");
    const struct hwf_kernel_meaning *meaning = hwf_kernel_rules_find(nvme_rules, text);
    if (meaning)
        give(reader, "nvme", meaning, nvme_part(controller), text);
}

static const struct hwf_kernel_rule block_rules[] = {
    {"critical medium error, dev nvme", {"medium_error", WARN, "the drive could not read or write a block"}},
    /* Healthy drives refuse what they do not support. */
    {"I/O error, dev nvme*:(DISCARD)"},
    {"I/O error, dev nvme*:(WRITE_ZEROES)"},
    {"I/O error, dev nvme", {"io_error", WARN, "a request to the drive failed"}},
    {0},
};

void hwf_read_block(struct hwf_kernel_reader *reader, const char *text)
{
    int64_t controller;

    text = hwf_scan_optional(hwf_scan_optional(text, "blk_update_request: "), "print_req_error: ");
    const struct hwf_kernel_meaning *meaning = hwf_kernel_rules_find(block_rules, text);
    const char *rest = meaning ? hwf_scan_decimal(hwf_scan_pattern(text, "*dev nvme"), &controller) : NULL;
    /* One path of several is named nvme0c1n1, with its controller after the "c". */
    if (rest && (*rest != 'c' || hwf_scan_decimal(rest + 1, &controller)))
        give(reader, "nvme", meaning, nvme_part(controller), text);
}

static const struct hwf_kernel_rule mlx5_rules[] = {
    {"Fatal error # detected", {"fatal", REBOOT, "the adapter has failed"}},
    {"device's health compromised", {"unresponsive", REBOOT, "the adapter's firmware does not answer"}},
    {"health recovery failed", {"recovery_failed", REBOOT, "the adapter did not recover"}},
    {"health recovery flow aborted", {"recovery_failed", REBOOT, "the adapter did not recover"}},
    {"Health issue observed", {"firmware_error", WARN, "the adapter's firmware reports an error"}},
    {"High temperature on sensors", {"hot", WARN, "the adapter is too hot"}},
    {"Port module event[error]", {"module_error", WARN, "a cable or transceiver has a fault"}},
    /* Many slots that give enough do not say so. */
    {"Detected insufficient power on the PCIe slot", {"slot_power", NOTE, "the slot promises too little power"}},
    {0},
};

bool hwf_read_mlx5(struct hwf_kernel_reader *reader, struct hwf_pci_address address, const char *text)
{
    const char *after_function = hwf_scan_pattern(text, "*:#:(pid #): ");

    text = after_function ? after_function : text;
    const struct hwf_kernel_meaning *meaning = hwf_kernel_rules_find(mlx5_rules, text);
    if (meaning)
        give(reader, "mlx5", meaning, hwf_kernel_pci_part(HWF_PART_PCI, address), text);
    return meaning;
}

#define RING_TIMEOUT \
    { \
        "ring_timeout", JOB, "a job's work timed out" \
    }
#define PAGE_FAULT \
    { \
        "page_fault", JOB, "a job used an invalid address" \
    }
#define CORRECTED \
    { \
        "corrected", NOTE, "corrected errors in the GPU" \
    }
#define DEFERRED \
    { \
        "deferred", WARN, "corrupt data was found in the GPU before anything used it" \
    }
#define UNCORRECTED \
    { \
        "uncorrected", RESET, "an uncorrectable error in the GPU" \
    }
#define BAD_PAGES \
    { \
        "bad_pages", REPLACE, "the GPU's memory has too many bad pages" \
    }

static const struct hwf_kernel_rule amdgpu_rules[] = {
    /* Sums, which follow the line with the new errors. */
    {"0 "},
    {"# @ hardware errors detected in total"},
    {"# correctable hardware errors", CORRECTED},
    {"# new correctable hardware errors", CORRECTED},
    {"# deferred hardware errors", DEFERRED},
    {"# new deferred hardware errors", DEFERRED},
    {"# uncorrectable hardware errors", UNCORRECTED},
    {"# new uncorrectable hardware errors", UNCORRECTED},
    {"uncorrectable hardware error", UNCORRECTED},
    {"GPU reset for @ RAS poison consumption", UNCORRECTED},
    {"Saved bad pages # reaches threshold", BAD_PAGES},
    {"RAS records:# exceed threshold", BAD_PAGES},
    {"RAS records:# exceeds 90%", {"many_bad_pages", WARN, "the GPU's memory is near its limit of bad pages"}},
    {"GPU reset(#) failed", {"reset_failed", REBOOT, "the GPU did not recover from a reset"}},
    {"GPU Recovery Failed", {"reset_failed", REBOOT, "the GPU did not recover from a reset"}},
    {"ASIC reset failed", {"reset_failed", REBOOT, "the GPU did not recover from a reset"}},
    {"device lost from bus", {"lost", REBOOT, "the GPU has fallen off the bus"}},
    {"ERROR: GPU over temperature range", {"hot", INSPECT, "the GPU is too hot"}},
    {"ring @ timeout", RING_TIMEOUT},
    {"[@ page fault", PAGE_FAULT},
    {"[@ retry page fault", PAGE_FAULT},
    {"[@ no-retry page fault", PAGE_FAULT},
    {0},
};

bool hwf_read_amdgpu(struct hwf_kernel_reader *reader, struct hwf_pci_address address, const char *text)
{
    static const char *const prefixes[] = {"amdgpu: ", "[drm] ", "{#}", "socket: #, die: #", ","};
    const struct hwf_kernel_report *timeout = hwf_kernel_find_open(reader, "amdgpu");

    for (size_t i = 0; i < HWF_COUNT(prefixes); i++) {
        const char *rest = hwf_scan_spaces(hwf_scan_pattern(text, prefixes[i]));
        text = rest ? rest : text;
    }
    text = hwf_scan_optional(text, "*ERROR* ");
    if (timeout && hwf_scan_text(text, "GPU reset begin")) {
        struct hwf_kernel_report report = *timeout;
        report.subject = hwf_kernel_pci_part(HWF_PART_GPU, address);
        hwf_kernel_improve(reader, &report);
        hwf_kernel_close(reader);
        return true;
    }

    const struct hwf_kernel_meaning *meaning = hwf_kernel_rules_find(amdgpu_rules, text);
    if (!meaning)
        return false;

    struct hwf_kernel_report report = {
        .source = "amdgpu", .meaning = *meaning, .subject = hwf_kernel_pci_part(HWF_PART_GPU, address)};
    int64_t count;
    if (hwf_scan_decimal(text, &count))
        report.count = HWF_MIN(count, INT32_MAX);
    /* The rest of a page fault's line names the process. */
    hwf_kernel_set_detail(&report, *text == '[' ? NULL : text);
    hwf_kernel_give(reader, &report);
    return true;
}

/* Older kernels name the GPU only in the reset that follows a timeout. */
void hwf_read_drm(struct hwf_kernel_reader *reader, const char *text)
{
    struct hwf_kernel_report report = {
        .source = "amdgpu", .meaning = RING_TIMEOUT, .subject = hwf_part_named(HWF_PART_GPU, NULL)};

    text = hwf_scan_text(hwf_scan_optional(hwf_scan_optional(text, ".cold"), " [amdgpu]"), "] *ERROR* ");
    if (!hwf_scan_pattern(text, "ring @ timeout"))
        return;
    hwf_kernel_set_detail(&report, text);
    hwf_kernel_open(reader, &report);
}
