/* Machine checks of x86, as the kernel and AMD's decoder print them. */
#include <inttypes.h>

#include "events/kernel/report.h"

/* The bits of a bank's status register. */
#define VALID (UINT64_C(1) << 63)
#define UNCORRECTED (UINT64_C(1) << 61)
#define ENABLED (UINT64_C(1) << 60)
#define CONTEXT_CORRUPT (UINT64_C(1) << 57)
#define ACTION_REQUIRED (UINT64_C(3) << 55)
#define AMD_DEFERRED (UINT64_C(1) << 44)

enum verdict {
    CORRECTED,
    LEFT_OVER,
    DEFERRED,
    NOT_CORRECTED,
    FATAL
};

static const struct hwf_kernel_meaning meanings[] = {
    [CORRECTED] = {"corrected", HWF_EVENT_INFO, HWF_REMEDY_NONE, "a corrected machine check"},
    [LEFT_OVER] = {"left_over", HWF_EVENT_INFO, HWF_REMEDY_NONE, "a machine check from before the kernel started"},
    [DEFERRED] = {"deferred", HWF_EVENT_WARNING, HWF_REMEDY_INSPECT, "corrupt data was found before anything used it"},
    [NOT_CORRECTED] = {"uncorrected", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT, "an uncorrected machine check"},
    [FATAL] = {"fatal", HWF_EVENT_CRITICAL, HWF_REMEDY_INSPECT, "a fatal machine check"},
};

/* Intel's codes for a memory controller, and for a load or fetch that met poisoned memory. */
static bool is_of_memory(uint64_t status)
{
    unsigned code = status & 0xefff;

    return (code & 0xff80) == 0x80 ||
           ((status & ACTION_REQUIRED) == ACTION_REQUIRED && (code == 0x134 || code == 0x150));
}

static enum verdict judge(uint64_t status, bool is_amd)
{
    if (!(status & UNCORRECTED))
        return is_amd && (status & AMD_DEFERRED) ? DEFERRED : CORRECTED;
    if (!(status & CONTEXT_CORRUPT))
        return NOT_CORRECTED;
    /* Firmware leaves such errors on many healthy machines, from a time when reporting was still off. */
    return (status & ENABLED) || is_of_memory(status) ? FATAL : LEFT_OVER;
}

static void blame_memory(struct hwf_kernel_report *report)
{
    report->subject = HWF_KERNEL_MEMORY;
    if (report->meaning.severity == HWF_EVENT_CRITICAL)
        report->meaning.remedy = HWF_REMEDY_REPLACE;
}

static void open_check(struct hwf_kernel_reader *reader, int64_t cpu, int64_t bank, uint64_t status, bool is_amd)
{
    const struct hwf_kernel_report *open = hwf_kernel_find_open(reader, "mce");
    struct hwf_kernel_report report = {
        .source = "mce", .meaning = meanings[judge(status, is_amd)], .subject = hwf_part_numbered(HWF_PART_CPU, cpu)};

    if (!(status & VALID))
        return;
    snprintf(report.detail, sizeof report.detail, "CPU %" PRId64 ", bank %" PRId64 ", status 0x%016" PRIx64, cpu, bank,
             status);
    if (!is_amd && is_of_memory(status))
        blame_memory(&report);
    /* This line says all that the announcement before it did. */
    if (open && strcmp(open->meaning.code, "logged") == 0)
        reader->context.open_was_given = true;
    hwf_kernel_open(reader, &report);
}

/* "CPU 0: Machine Check: 0 Bank 1: 9c00000000000090", perhaps with "Exception". */
static bool read_check(struct hwf_kernel_reader *reader, const char *text)
{
    int64_t cpu, bank;
    uint64_t status;

    text = hwf_scan_pattern(hwf_scan_decimal(hwf_scan_text(text, "CPU "), &cpu), ": Machine Check* Bank ");
    if (!hwf_scan_hex(hwf_scan_text(hwf_scan_decimal(text, &bank), ": "), &status))
        return false;
    open_check(reader, cpu, bank, status, false);
    hwf_kernel_close(reader);
    return true;
}

/* "CPU:21 (19:21:0) MC5_STATUS[-|UE|...]: 0xbea0000000000108". A later line names the unit. */
static bool read_amd_check(struct hwf_kernel_reader *reader, const char *text)
{
    const struct hwf_kernel_report *open = hwf_kernel_find_open(reader, "mce");
    int64_t cpu, bank;
    uint64_t status;

    if (open && (hwf_scan_text(text, "Unified Memory Controller") || hwf_scan_pattern(text, "MC4 Error (*): DRAM"))) {
        struct hwf_kernel_report report = *open;
        blame_memory(&report);
        hwf_kernel_improve(reader, &report);
        return true;
    }
    text = hwf_scan_decimal(hwf_scan_pattern(hwf_scan_decimal(hwf_scan_text(text, "CPU:"), &cpu), "*MC"), &bank);
    if (!hwf_scan_hex(hwf_scan_pattern(text, "_STATUS[*]: "), &status))
        return false;
    open_check(reader, cpu, bank, status, true);
    return true;
}

void hwf_read_hardware_error(struct hwf_kernel_reader *reader, const char *text)
{
    static const struct hwf_kernel_report logged = {
        .source = "mce",
        .meaning = {"logged", HWF_EVENT_INFO, HWF_REMEDY_NONE, "machine checks were logged, without their details"},
        .subject = {"node"}};

    text = hwf_scan_spaces(text);
    if (hwf_scan_text(text, "Machine check events logged"))
        hwf_kernel_open(reader, &logged);
    else if (!read_check(reader, text) && !read_amd_check(reader, text))
        hwf_read_apei_line(reader, text);
}

void hwf_read_mce(struct hwf_kernel_reader *reader, const char *text)
{
    static const struct hwf_kernel_report consumed = {
        .source = "mce",
        .meaning = {"consumed", HWF_EVENT_CRITICAL, HWF_REMEDY_REPLACE, "a program read uncorrectable memory"},
        .subject = {"memory"}};
    const char *rest = hwf_scan_text(text, "[Hardware Error]:");

    if (rest)
        hwf_read_hardware_error(reader, rest);
    else if (hwf_scan_text(text, "Uncorrected hardware memory error in user-access"))
        hwf_kernel_give(reader, &consumed);
}

/* "0x08000800]: an uncorrected error caused a data fabric sync flood event" */
void hwf_read_reset_reason(struct hwf_kernel_reader *reader, const char *text)
{
    static const struct hwf_kernel_rule rules[] = {
        {"an uncorrected error", {"reset", HWF_EVENT_WARNING, HWF_REMEDY_INSPECT, "an error reset the machine"}},
        {"*thermal", {"reset", HWF_EVENT_WARNING, HWF_REMEDY_INSPECT, "heat reset the machine"}},
        {0},
    };

    text = hwf_scan_pattern(text, "*]: ");
    const struct hwf_kernel_meaning *meaning = hwf_kernel_rules_find(rules, text);
    if (!meaning)
        return;
    struct hwf_kernel_report report = {.source = "mce", .meaning = *meaning, .subject = HWF_KERNEL_NODE};
    hwf_kernel_set_detail(&report, text);
    hwf_kernel_give(reader, &report);
}
