#include "base/cleanup.h"
#include "base/text.h"
#include "render/show/show.h"

static void add_remarks(struct hwf_buffer *remarks, const struct hwf_fleet *fleet, const struct hwf_fleet_class *class)
{
    HWF_EACH(node, fleet->uncompared)
        if (hwf_text_equal(node->class, class->class) && node->instance)
            hwf_buffer_printf(remarks, "%s%s", remarks->length == 0 ? "too few to compare: " : ", ", node->instance);
    HWF_EACH(mixed, fleet->mixed_firmware)
        if (hwf_text_equal(mixed->class, class->class) && mixed->firmware && mixed->version) {
            hwf_buffer_separate(remarks, "; ");
            hwf_buffer_printf(remarks, "%s %s on %lld", mixed->firmware, mixed->version, (long long)mixed->nodes.value);
        }
}

static void show_classes(struct hwf_screen *screen, const struct hwf_fleet *fleet)
{
    struct hwf_table table = HWF_TABLE("class", ">nodes", "remarks");

    HWF_EACH(class, fleet->classes) {
        HWF_AUTO_BUFFER struct hwf_buffer remarks = {0};

        add_remarks(&remarks, fleet, class);
        HWF_CELLS(&table, class->class, hwf_integer_text(class->nodes).text, remarks.data);
    }
    hwf_screen_heading(screen, "Classes");
    hwf_screen_table(screen, NULL, &table);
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

void hwf_show_fleet(struct hwf_screen *screen, const struct hwf_fleet *fleet)
{
    show_classes(screen, fleet);
    show_outliers(screen, fleet);
    show_findings(screen, fleet);
}
