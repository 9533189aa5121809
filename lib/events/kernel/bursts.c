#include "events/kernel/bursts.h"

#include <stdlib.h>

#include "base/text.h"
#include "events/kernel/scan.h"
#include "model/part.h"

/* How the parts of a cause and its effect must be related. */
typedef bool relation(const char *cause, const char *effect);

static bool scan_addresses(const char *cause, const char *effect, struct hwf_pci_address ret[2])
{
    return hwf_scan_pci_address(hwf_part_of(cause).name, &ret[0]) &&
           hwf_scan_pci_address(hwf_part_of(effect).name, &ret[1]) && ret[0].domain == ret[1].domain;
}

static bool is_other_part(const char *cause, const char *effect)
{
    return !hwf_text_equal(cause, effect);
}

static bool is_same_card(const char *cause, const char *effect)
{
    struct hwf_pci_address at[2];

    return scan_addresses(cause, effect, at) && at[0].bus == at[1].bus && at[0].device == at[1].device;
}

static bool is_later_function(const char *cause, const char *effect)
{
    return is_same_card(cause, effect) && strcmp(cause, effect) < 0;
}

/* A port has a lower bus than all that is behind it. */
static bool may_be_port_above(const char *cause, const char *effect)
{
    struct hwf_pci_address at[2];

    return scan_addresses(cause, effect, at) && at[1].bus < at[0].bus;
}

/* From the module, through its controller and memory as a whole, to a CPU that met the error, and the node. */
static int vagueness(const char *subject)
{
    enum hwf_part_type type = hwf_part_of(subject).type;

    if (type == HWF_PART_DIMM || type == HWF_PART_PCI)
        return 0;
    if (type == HWF_PART_MEMORY_CONTROLLER)
        return 1;
    return hwf_text_equal(subject, "memory") ? 2 : type == HWF_PART_CPU ? 3 : 4;
}

static bool is_vaguer(const char *cause, const char *effect)
{
    return vagueness(effect) > vagueness(cause);
}

/* Firmware and EDAC have their own names for one module. */
static bool is_same_or_vaguer(const char *cause, const char *effect)
{
    return vagueness(effect) >= vagueness(cause) && vagueness(cause) < 2 && hwf_part_of(effect).type != HWF_PART_PCI;
}

static bool is_whole_node(HWF_UNUSED const char *cause, const char *effect)
{
    return hwf_part_of(effect).type == HWF_PART_NODE;
}

static const struct rule {
    const char *cause_source, *cause_code; /* codes are separated by spaces; NULL is any */
    const char *effect_source, *effect_code;
    int64_t max_usec;
    relation *holds;
} rules[] = {
    /* A lost GPU takes its links down, and the driver then asks for a reboot on every GPU. */
    {"xid", "79", "sxid", "20034", HWF_BURST_MAX_USEC, is_other_part},
    {"xid", "79", "xid", "74 144 145 146 147 148 149 150 154", HWF_BURST_MAX_USEC, is_other_part},
    {"xid", NULL, "xid", "154", 30 * HWF_SECOND, is_other_part},
    {"xid", "74", "sxid", "20034", 30 * HWF_SECOND, is_other_part},
    {"xid", "79", "aer", "containment", 5 * HWF_SECOND, may_be_port_above},

    /* One card has several names. */
    {"xid", NULL, "aer", NULL, 30 * HWF_SECOND, is_same_card},
    {"amdgpu", NULL, "aer", NULL, 30 * HWF_SECOND, is_same_card},
    {"aer", NULL, "aer", NULL, 5 * HWF_SECOND, is_later_function},
    {"mlx5", NULL, "mlx5", NULL, 30 * HWF_SECOND, is_later_function},

    /* One error in memory is reported by the CPU, firmware, the controller's driver and the kernel. */
    {"edac", NULL, "apei", NULL, 5 * HWF_SECOND, is_same_or_vaguer},
    {"edac", NULL, "mce", NULL, 5 * HWF_SECOND, is_vaguer},
    {"edac", NULL, "memory_failure", NULL, 30 * HWF_SECOND, is_vaguer},
    {"apei", NULL, "edac", NULL, 5 * HWF_SECOND, is_vaguer},
    {"apei", NULL, "mce", NULL, 5 * HWF_SECOND, is_vaguer},
    {"apei", NULL, "memory_failure", NULL, 30 * HWF_SECOND, is_vaguer},

    /* A report that was read before its last line had come, and a reset that a machine check explains. */
    {"apei", NULL, "apei", NULL, 5 * HWF_SECOND, is_vaguer},
    {"aer", NULL, "apei", NULL, 5 * HWF_SECOND, is_whole_node},
    {"mce", NULL, "mce", NULL, 5 * HWF_SECOND, is_vaguer},
};

static bool lists(const char *codes, const char *code)
{
    for (; code && *codes; codes += strcspn(codes, " "), codes += strspn(codes, " "))
        if (hwf_text_after(codes, code) && strcspn(codes, " ") == strlen(code))
            return true;
    return false;
}

static bool matches(const struct hwf_event *event, const char *source, const char *codes)
{
    return hwf_text_equal(event->source, source) && (!codes || lists(codes, event->code));
}

bool hwf_kernel_event_explains(const struct hwf_event *cause, const struct hwf_event *effect, int64_t distance_usec)
{
    /* Xid 154 only says what another error calls for. */
    if (cause->severity < effect->severity || llabs(distance_usec) > HWF_BURST_MAX_USEC || matches(cause, "xid", "154"))
        return false;
    for (const struct rule *rule = rules; rule < rules + HWF_COUNT(rules); rule++)
        if (llabs(distance_usec) <= rule->max_usec && matches(cause, rule->cause_source, rule->cause_code) &&
            matches(effect, rule->effect_source, rule->effect_code) && rule->holds(cause->subject, effect->subject))
            return true;
    return false;
}
