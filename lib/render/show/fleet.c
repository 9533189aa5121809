#include "render/show/fleet.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "fleet/summary.h"

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static enum hwf_tone tone_of(const char *severity)
{
    return hwf_text_equal(severity, "ok")        ? HWF_TONE_GOOD
           : hwf_text_equal(severity, "warning") ? HWF_TONE_PLAIN
                                                 : HWF_TONE_BAD;
}

static void show_summary(struct hwf_screen *screen, const struct hwf_fleet *fleet)
{
    struct hwf_table table = HWF_TABLE("status", ">nodes", "hosts");

    HWF_EACH(group, fleet->summary)
        HWF_CELLS(&table, group->message, hwf_integer_text(hwf_integer(group->nodes)).text, group->hosts);
    hwf_screen_heading(screen, "%zu node%s", fleet->nodes.count, plural(fleet->nodes.count));
    hwf_screen_table(screen, NULL, &table);
    HWF_EACH(warning, fleet->warnings)
        hwf_screen_line(screen, HWF_TONE_BAD, "This may be only a part of the fleet: %s", *warning);
}

static void add_firmware(struct hwf_buffer *remarks, const struct hwf_fleet *fleet, const struct hwf_fleet_class *class)
{
    HWF_EACH(mixed, fleet->mixed_firmware)
        if (hwf_text_equal(mixed->class, class->class) && mixed->firmware && mixed->version) {
            hwf_buffer_joinf(remarks, "; ", "%s %s on %lld", mixed->firmware, mixed->version,
                             (long long)mixed->nodes.value);
            if (mixed->hosts)
                hwf_buffer_printf(remarks, " (%s)", mixed->hosts);
        }
}

static void show_classes(struct hwf_screen *screen, const struct hwf_fleet *fleet, bool with_firmware)
{
    struct hwf_table table = HWF_TABLE("class", ">nodes", "remarks");

    HWF_EACH(class, fleet->classes) {
        HWF_AUTO_BUFFER struct hwf_buffer remarks = {0};

        if (class->hosts && class->compared_with)
            hwf_buffer_printf(&remarks, "compared with %s: %s", class->compared_with, class->hosts);
        else if (class->hosts && class->uncompared)
            hwf_buffer_printf(&remarks, "too few to compare: %s", class->hosts);
        if (with_firmware)
            add_firmware(&remarks, fleet, class);
        HWF_CELLS(&table, class->class, hwf_integer_text(class->nodes).text, remarks.data);
    }
    hwf_screen_table(screen, "Classes", &table);
}

static void show_group(struct hwf_screen *screen, const char *label, const struct hwf_fleet_group *group)
{
    const char *subjects = group->subjects && strcmp(group->subjects, "node") != 0 ? group->subjects : "";
    const char *grade = hwf_text_equal(group->code, "unreachable")    ? "unreachable: "
                        : hwf_text_equal(group->severity, "critical") ? "critical: "
                                                                      : "";

    hwf_screen_toned_field(screen, group->severity ? tone_of(group->severity) : HWF_TONE_PLAIN, label, "%s%s%s%s",
                           grade, subjects, *subjects ? ": " : "", group->message ? group->message : "");
}

void hwf_show_fleet(struct hwf_screen *screen, const struct hwf_fleet *fleet)
{
    show_summary(screen, fleet);
    show_classes(screen, fleet, false);
    hwf_screen_heading(screen, "Problems");
    HWF_EACH(problem, fleet->problems)
        show_group(screen, problem->hosts, problem);
    if (fleet->problems.count == 0 && fleet->uncompared.count > 0)
        hwf_screen_line(screen, HWF_TONE_GOOD,
                        "None found. Where a class is too small, 'hwfacts diff' shows what differs.");
    else if (fleet->problems.count == 0)
        hwf_screen_line(screen, HWF_TONE_GOOD, "None: every node answered, is measured, and is like its class.");

    if (fleet->advice.count > 0)
        hwf_screen_heading(screen, "Advice");
    /* What is said of most nodes is about their build, and not about any one of them. */
    HWF_EACH(advice, fleet->advice) {
        bool is_common = advice->nodes > 2 && 2 * (size_t)advice->nodes > fleet->nodes.count;
        show_group(screen, is_common ? hwf_format_short("%lld nodes", (long long)advice->nodes).text : advice->hosts,
                   advice);
    }
}

static void show_outliers(struct hwf_screen *screen, const struct hwf_fleet *fleet)
{
    struct hwf_table table = HWF_TABLE("node", "part", "what", ">of its class", "class");

    HWF_EACH(outlier, fleet->outliers) {
        HWF_AUTO_FREE char *what =
            hwf_text_format("%s %s", hwf_text_equal(outlier->kind, "speed") ? "slow" : "short of",
                            outlier->aspect ? outlier->aspect : "");

        HWF_CELLS(&table, outlier->instance, outlier->part, what,
                  hwf_format_short("%.0f%%", outlier->ratio.value * 100).text, outlier->class);
    }
    hwf_screen_heading(screen, "Outliers");
    hwf_screen_table(screen, NULL, &table);
    if (fleet->outliers.count == 0)
        hwf_screen_line(screen, HWF_TONE_GOOD, "None.");
}

static void show_findings(struct hwf_screen *screen, const struct hwf_fleet *fleet)
{
    struct hwf_table table = HWF_TABLE("node", "part", "finding", "severity");

    HWF_EACH(finding, fleet->findings)
        HWF_CELLS(&table, finding->instance, finding->subject, finding->code, finding->severity);
    hwf_screen_heading(screen, "Findings of the nodes themselves");
    hwf_screen_table(screen, NULL, &table);
    if (fleet->findings.count == 0)
        hwf_screen_line(screen, HWF_TONE_GOOD, "None.");
}

void hwf_show_recorded_fleet(struct hwf_screen *screen, const struct hwf_fleet *fleet)
{
    show_summary(screen, fleet);
    show_classes(screen, fleet, true);
    show_outliers(screen, fleet);
    show_findings(screen, fleet);
}

static void add_difference(struct hwf_table *table, const struct hwf_difference *difference, bool starts_topic)
{
    HWF_AUTO_FREE char *subjects = hwf_subjects_text(&difference->subjects);
    HWF_AUTO_FREE char *what = !subjects || strcmp(subjects, "node") == 0
                                   ? strdup(difference->name)
                                   : hwf_text_format("%s, %s", difference->name, subjects);

    HWF_EACH(value, difference->values) {
        bool is_first = value == difference->values.items;

        HWF_CELLS(table, is_first && starts_topic ? difference->topic : " ", is_first ? what : " ", value->value,
                  hwf_integer_text(hwf_integer(value->nodes)).text, value->hosts);
    }
}

/* NEXT is the first difference that has not been shown. They come class by class. */
static void show_class(struct hwf_screen *screen, const struct hwf_fleet *fleet, const struct hwf_fleet_class *class,
                       size_t *next)
{
    struct hwf_table table = HWF_TABLE("topic", "what", "value", ">nodes", "hosts");
    bool is_alone = class->nodes.value == 1;

    hwf_screen_heading(screen, "%s: %lld node%s", class->class, (long long)class->nodes.value,
                       plural(class->nodes.value));
    if (class->compared_with) {
        hwf_screen_line(screen, HWF_TONE_WARNING, "%s: nearly %s, and compared there.", class->hosts,
                        class->compared_with);
        return;
    }
    const char *topic = NULL;
    for (; *next < fleet->differences.count && strcmp(fleet->differences.items[*next].class, class->class) == 0;
         ++*next) {
        add_difference(&table, &fleet->differences.items[*next],
                       !hwf_text_equal(topic, fleet->differences.items[*next].topic));
        topic = fleet->differences.items[*next].topic;
    }
    hwf_screen_table(screen, NULL, &table);
    if (!topic)
        hwf_screen_line(screen, is_alone ? HWF_TONE_PLAIN : HWF_TONE_GOOD, "%s: %s.", class->hosts,
                        is_alone ? "no other node to compare it with" : "all alike");
}

void hwf_show_differences(struct hwf_screen *screen, const struct hwf_fleet *fleet)
{
    size_t next = 0;

    HWF_EACH(class, fleet->classes)
        show_class(screen, fleet, class, &next);
    if (fleet->unreachable.count + fleet->unmeasured.count > 0)
        hwf_screen_heading(screen, "Not compared, or without their figures");
    HWF_EACH(problem, fleet->problems)
        if (hwf_text_equal(problem->code, "unreachable") || hwf_text_equal(problem->code, "never_measured"))
            show_group(screen, problem->hosts, problem);
}
