/* NVIDIA's driver: Xids of GPUs, and SXids of NVSwitches. */
#include <inttypes.h>

#include "events/kernel/bursts.h"
#include "events/kernel/xid_table.h"

#define XID_NVLINK 74
#define XID_LOST 79
#define XID_NVLINK5_FIRST 144
#define XID_NVLINK5_LAST 150
#define XID_RECOVERY 154
#define SXID_LINK_DOWN 20034

#define NVLINK_HARMLESS_BITS (UINT64_C(1) << 0 | UINT64_C(1) << 23 | UINT64_C(1) << 30)
#define SAME_MESSAGE_USEC (5 * HWF_SECOND)

static const struct hwf_kernel_rule nvlink5_rules[] = {
    {"@ *Nonfatal *XC1", {"", HWF_EVENT_INFO, HWF_REMEDY_RESTART_JOB, "an NVLink error that ended a job"}},
    {"@ *Nonfatal", {"", HWF_EVENT_INFO, HWF_REMEDY_NONE, "an NVLink error that is not fatal"}},
    {"@ *Fatal", {"", HWF_EVENT_CRITICAL, HWF_REMEDY_RESET, "a fatal NVLink error"}},
    {0},
};

static const struct hwf_kernel_rule recovery_rules[] = {
    {"* to 0x0 (", {"", HWF_EVENT_INFO, HWF_REMEDY_NONE, "the driver asks for no recovery any more"}},
    {"* to 0x1 (", {"", HWF_EVENT_CRITICAL, HWF_REMEDY_RESET, "the driver asks for a reset of the GPU"}},
    {"* to 0x2 (", {"", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT, "the driver asks for a reboot"}},
    {"* to 0x3 (", {"", HWF_EVENT_CRITICAL, HWF_REMEDY_RESET, "the driver asks to stop all traffic between GPUs"}},
    {"* to 0x4 (", {"", HWF_EVENT_CRITICAL, HWF_REMEDY_RESET, "the driver asks to drain and reset the GPU"}},
    {"* to 0x5 (", {"", HWF_EVENT_WARNING, HWF_REMEDY_INSPECT, "the driver asks to recover the IMEX domain"}},
    {0},
};

/* The line ends with the link's registers: "(0x1, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)". */
static bool has_only_harmless_bits(const char *text)
{
    uint64_t first, other = 0;

    const char *at = hwf_scan_hex(hwf_scan_text(strrchr(text, '('), "("), &first);
    while (at && *at == ',' && other == 0)
        at = hwf_scan_hex(hwf_scan_spaces(at + 1), &other);
    at = hwf_scan_spaces(hwf_scan_optional(hwf_scan_text(at, ")"), "."));
    return at && !*at && other == 0 && first != 0 && (first & ~NVLINK_HARMLESS_BITS) == 0;
}

/* A process may have any name, but a comma always follows it. So only the end of the line is trusted. */
static struct hwf_kernel_meaning judge_xid(int64_t number, const char *text)
{
    static const struct hwf_kernel_meaning harmless = {"", HWF_EVENT_INFO, HWF_REMEDY_NONE, "a harmless NVLink error"};
    const char *comma = strrchr(text, ','), *end = hwf_scan_spaces(comma ? comma + 1 : text);
    const struct hwf_kernel_meaning *meaning = NULL;

    if (number == XID_NVLINK && has_only_harmless_bits(text))
        meaning = &harmless;
    else if (number >= XID_NVLINK5_FIRST && number <= XID_NVLINK5_LAST)
        meaning = hwf_kernel_rules_find(nvlink5_rules, end);
    else if (number == XID_RECOVERY)
        meaning = hwf_kernel_rules_find(recovery_rules, end);
    return meaning ? *meaning : hwf_xid_meaning(number);
}

static void apply_override(struct hwf_xid_override override, struct hwf_kernel_meaning *meaning)
{
    if (!override.is_set)
        return;
    meaning->severity = override.severity;
    if (override.has_remedy)
        meaning->remedy = override.remedy;
    else if (override.severity == HWF_EVENT_CRITICAL && meaning->remedy < HWF_REMEDY_RESET)
        meaning->remedy = HWF_REMEDY_RESET;
    else if (override.severity == HWF_EVENT_INFO && meaning->remedy >= HWF_REMEDY_RESET)
        meaning->remedy = HWF_REMEDY_NONE;
}

/* Events are served to anyone who may ask, who need not learn what others run. */
static const char *skip_process(const char *text)
{
    static const char *const fields[] = {"pid=*,", "name=*,"};

    for (size_t i = 0; i < HWF_COUNT(fields); i++) {
        const char *rest = hwf_scan_spaces(hwf_scan_pattern(text, fields[i]));
        text = rest ? rest : text;
    }
    return text;
}

static void give_numbered(struct hwf_kernel_reader *reader, struct hwf_kernel_report report, const char *name,
                          int64_t number)
{
    struct hwf_short_text code = hwf_format_short("%" PRId64, number);
    char text[200];

    HWF_KERNEL_JOIN(text, name, " ", code.text, ": ", report.meaning.text);
    report.meaning.code = code.text;
    report.meaning.text = text;
    hwf_kernel_give(reader, &report);
}

static void give_xid(struct hwf_kernel_reader *reader, struct hwf_part_text gpu, int64_t number, const char *text)
{
    struct hwf_kernel_report report = {.source = "xid", .meaning = judge_xid(number, text), .subject = gpu};

    if (number <= HWF_XID_MAX)
        apply_override(reader->overrides[number], &report.meaning);
    if (number == XID_LOST) {
        reader->context.lost_gpu = hwf_kernel_mention(reader, gpu);
        reader->context.lost_gpu_is_critical = report.meaning.severity == HWF_EVENT_CRITICAL;
        reader->context.lost_gpu_has_number = *text;
    } else {
        hwf_kernel_set_detail(&report, skip_process(text));
    }
    give_numbered(reader, report, "Xid", number);
}

/* "PCI:0000:3b:00): 79, TEXT". With MIG, " GPU-I:01 GPU-CI:00" follows the address. */
static void read_xid(struct hwf_kernel_reader *reader, const char *text)
{
    struct hwf_pci_address address;
    int64_t number;

    const char *at = hwf_scan_pci_address(hwf_scan_optional(text, "PCI:"), &address);
    at = hwf_scan_decimal(hwf_scan_pattern(at, hwf_scan_text(at, " GPU-I:") ? "*): " : "): "), &number);
    if (at && (*at == ',' || *at == ' ' || !*at))
        give_xid(reader, hwf_kernel_pci_part(HWF_PART_GPU, address), number, hwf_scan_spaces(at + (*at == ',')));
}

static void read_loss(struct hwf_kernel_reader *reader, struct hwf_part_text gpu)
{
    struct hwf_kernel_context *context = &reader->context;

    if (context->lost_gpu_has_number && hwf_kernel_is_recent(reader, &context->lost_gpu, SAME_MESSAGE_USEC) &&
        strcmp(context->lost_gpu.subject.text, gpu.text) == 0)
        context->lost_gpu_has_number = false;
    else
        give_xid(reader, gpu, XID_LOST, "");
}

/* "GPU 0000:3b:00.0: TEXT", or in old drivers "GPU at 0000:3b:00.0 TEXT". */
static void read_gpu(struct hwf_kernel_reader *reader, const char *text)
{
    struct hwf_pci_address address;

    const char *at = hwf_scan_pci_address(hwf_scan_optional(hwf_scan_optional(text, "at "), "PCI:"), &address);
    at = hwf_scan_spaces(hwf_scan_optional(at, ":"));
    if (hwf_scan_text(hwf_scan_optional(at, "GPU "), "has fallen off the bus")) {
        read_loss(reader, hwf_kernel_pci_part(HWF_PART_GPU, address));
    } else if (hwf_scan_text(at, "RmInitAdapter failed")) {
        struct hwf_kernel_report report = {
            .source = "nvidia",
            .meaning = {"init_failed", HWF_EVENT_WARNING, HWF_REMEDY_REBOOT, "the driver could not start the GPU"},
            .subject = hwf_kernel_pci_part(HWF_PART_GPU, address)};
        hwf_kernel_set_detail(&report, at);
        hwf_kernel_give(reader, &report);
    }
}

void hwf_read_nvidia(struct hwf_kernel_reader *reader, const char *text)
{
    struct hwf_kernel_mention *named = &reader->context.named_gpu;
    struct hwf_pci_address address;
    const char *rest;

    if ((rest = hwf_scan_text(text, "Xid ("))) {
        read_xid(reader, rest);
    } else if ((rest = hwf_scan_text(text, "GPU "))) {
        read_gpu(reader, rest);
    } else if ((rest = hwf_scan_pci_address(hwf_scan_text(text, "The NVIDIA GPU "), &address))) {
        /* Three lines, which are one record, or three in a saved log. */
        *named = hwf_kernel_mention(reader, hwf_kernel_pci_part(HWF_PART_GPU, address));
        text = strstr(rest, "fallen off the bus");
    }
    if (hwf_scan_text(text, "fallen off the bus") && hwf_kernel_is_recent(reader, named, SAME_MESSAGE_USEC)) {
        give_xid(reader, named->subject, XID_LOST, "");
        *named = (struct hwf_kernel_mention){0};
    }
}

static const struct hwf_kernel_rule sxid_rules[] = {
    {"Fatal", {"", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT, "a fatal error in an NVSwitch"}},
    {"Non-fatal", {"", HWF_EVENT_INFO, HWF_REMEDY_NONE, "an error in an NVSwitch that is not fatal"}},
    {"Correctable", {"", HWF_EVENT_INFO, HWF_REMEDY_NONE, "a corrected error in an NVSwitch"}},
    /* Further lines of the same error. */
    {"Severity "},
    {"Data {"},
    {"", {"", HWF_EVENT_WARNING, HWF_REMEDY_INSPECT, "an NVSwitch reports trouble"}},
    {0},
};

static bool is_always_fatal(int64_t sxid)
{
    return sxid == 10003 || sxid == 12020 || sxid == 22003 || sxid == 22011 || (sxid >= 23001 && sxid <= 23017);
}

/* "0: SXid (PCI:0000:05:00.0): 20034, Fatal, TEXT" */
void hwf_read_nvswitch(struct hwf_kernel_reader *reader, const char *text)
{
    const struct hwf_kernel_context *context = &reader->context;
    struct hwf_pci_address address;
    int64_t number;

    text = hwf_scan_pci_address(hwf_scan_optional(hwf_scan_pattern(text, "#: SXid ("), "PCI:"), &address);
    text = hwf_scan_text(hwf_scan_decimal(hwf_scan_text(text, "): "), &number), ", ");
    const struct hwf_kernel_meaning *meaning = hwf_kernel_rules_find(sxid_rules, text);
    if (!meaning)
        return;

    struct hwf_kernel_report report = {.source = "sxid",
                                       .meaning = is_always_fatal(number) ? sxid_rules[0].meaning : *meaning,
                                       .subject = hwf_kernel_pci_part(HWF_PART_PCI, address)};
    if (number == SXID_LINK_DOWN && context->lost_gpu_is_critical &&
        hwf_kernel_is_recent(reader, &context->lost_gpu, HWF_BURST_MAX_USEC))
        report.meaning = (struct hwf_kernel_meaning){.text = HWF_LOST_LINK_TEXT};
    hwf_kernel_set_detail(&report, text);
    give_numbered(reader, report, "SXid", number);
}
