/* Errors of memory modules (EDAC), and the pages that the kernel gives up after them. */
#include "events/kernel/report.h"

/* The kernel's count has 16 bits. */
#define MAX_COUNT 65535

static const struct hwf_kernel_rule edac_rules[] = {
    {" CE ", {"corrected", HWF_EVENT_INFO, HWF_REMEDY_NONE, "a corrected memory error"}},
    {" UE ", {"uncorrected", HWF_EVENT_CRITICAL, HWF_REMEDY_REPLACE, "an uncorrected memory error"}},
    {0},
};

/* Where the driver cannot tell the module, it names none, or several. */
static struct hwf_part_text module_of(const char *label, size_t length, int64_t controller)
{
    struct hwf_part_text name;

    while (length > 0 && label[length - 1] == ' ')
        length--;
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, label);
    if (length == 0 || strstr(name.text, " or ") || hwf_scan_text(name.text, "unknown ") ||
        hwf_scan_text(name.text, "any memory"))
        return hwf_part_named(HWF_PART_MEMORY_CONTROLLER, hwf_format_short("mc%lld", (long long)controller).text);
    return hwf_part_named(HWF_PART_DIMM, name.text);
}

/* A label may have parentheses of its own. People who paste the line often cut the place off. */
static const char *find_place(const char *label)
{
    const char *page = strstr(label, "page:");
    const char *place = page ? memrchr(label, '(', page - label) : NULL;

    return place ? place : label + strcspn(label, "(");
}

/* "0: 1 CE memory read error on LABEL (channel:2 slot:0 page:0x849923 offset:0x380 grain:32 ...)" */
void hwf_read_edac(struct hwf_kernel_reader *reader, const char *text)
{
    int64_t controller, count;

    text = hwf_scan_decimal(hwf_scan_text(hwf_scan_decimal(text, &controller), ": "), &count);
    const struct hwf_kernel_meaning *meaning = hwf_kernel_rules_find(edac_rules, text);
    /* "EDAC MC0: 1 UE" fits in a process's name, which the kernel follows with " (PID)" or ": ". */
    const char *label = meaning && text[4] != '(' && text[4] != ':' ? hwf_scan_pattern(text, "* on ") : NULL;
    if (!label)
        return;

    const char *place = find_place(label);
    struct hwf_kernel_report report = {.source = "edac",
                                       .meaning = *meaning,
                                       .subject = module_of(label, place - label, controller),
                                       .count = HWF_MIN(count, MAX_COUNT)};
    hwf_kernel_set_detail(&report, hwf_scan_spaces(hwf_scan_text(place, "(")));
    char *grain = strstr(report.detail, " grain:");
    *(grain ? grain : strchrnul(report.detail, ')')) = '\0';
    hwf_kernel_give(reader, &report);
}

#define POISONED \
    { \
        "poisoned_page", HWF_EVENT_WARNING, HWF_REMEDY_INSPECT, "a corrupt page of memory was taken out of use" \
    }

static const struct hwf_kernel_rule page_rules[] = {
    {"recovery action for already poisoned"},
    {"recovery action for *: Recovered", POISONED},
    {"recovery action for *: Delayed", POISONED},
    {"recovery action for ",
     {"page_not_recovered", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT, "a corrupt page of memory is still in use"}},
    {0},
};

/* "10000: recovery action for free buddy page: Recovered" */
void hwf_read_memory_failure(struct hwf_kernel_reader *reader, const char *text)
{
    uint64_t page;

    const char *action = hwf_scan_text(hwf_scan_hex(text, &page), ": ");
    const struct hwf_kernel_meaning *meaning = hwf_kernel_rules_find(page_rules, action);
    if (!meaning)
        return;

    struct hwf_kernel_report report = {.source = "memory_failure", .meaning = *meaning, .subject = HWF_KERNEL_MEMORY};
    snprintf(report.detail, sizeof report.detail, "page 0x%llx", (unsigned long long)page);
    hwf_kernel_give(reader, &report);
}
