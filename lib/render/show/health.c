#include "base/clock.h"
#include "render/show/show.h"

#define MAX_BRIEF_FINDINGS 3
#define BOOTING "drivers, libraries and links still have time to come up after the boot"

static enum hwf_tone tone_of(enum hwf_status status)
{
    return status == HWF_STATUS_OK ? HWF_TONE_GOOD : status == HWF_STATUS_CRITICAL ? HWF_TONE_BAD : HWF_TONE_WARNING;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void show_finding(struct hwf_screen *screen, const struct hwf_finding *finding, bool silenced)
{
    const char *label = !silenced                   ? hwf_status_names[finding->severity]
                        : finding->cleared_at.known ? "cleared"
                                                    : "silenced";

    hwf_screen_line(screen, HWF_TONE_PLAIN, "%s", "");
    hwf_screen_toned_field(screen, silenced ? HWF_TONE_FAINT : tone_of(finding->severity), label, "%s:%s",
                           or_empty(finding->code), or_empty(finding->subject));
    hwf_screen_text(screen, "", finding->message);
    if (finding->since.known)
        hwf_screen_field(screen, "Since", "%.19sZ", hwf_format_time(finding->since).text);
    if (finding->cleared_at.known)
        hwf_screen_field(screen, "Cleared", "%.19sZ; it counts again if it gets worse or happens anew",
                         hwf_format_time(finding->cleared_at).text);
    if (silenced)
        return;
    if (finding->remedy != HWF_REMEDY_NONE)
        hwf_screen_text(screen, "Remedy", hwf_remedy_names[finding->remedy]);
    hwf_screen_text(screen, "What to do", finding->action);
}

static void show_advice(struct hwf_screen *screen, const struct hwf_advice *advice, bool silenced)
{
    hwf_screen_line(screen, HWF_TONE_PLAIN, "%s", "");
    hwf_screen_toned_field(screen, silenced ? HWF_TONE_FAINT : HWF_TONE_STRONG, silenced ? "silenced" : "advice",
                           "%s:%s", or_empty(advice->code), or_empty(advice->subject));
    hwf_screen_text(screen, "", advice->message);
}

static const char *describe_silenced(const struct hwf_findings *silenced)
{
    size_t cleared = 0;

    HWF_EACH(finding, *silenced)
        cleared += finding->cleared_at.known;
    if (silenced->count == 0)
        return "";
    if (cleared == silenced->count)
        return ", with cleared findings";
    return cleared > 0 ? ", with cleared and silenced findings" : ", with silenced findings";
}

void hwf_show_health(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_health *health = &facts->health;

    hwf_screen_heading(screen, "Health");
    hwf_screen_toned_field(screen, tone_of(health->status), "Status", "%s", hwf_status_names[health->status]);
    hwf_screen_text(screen, "Class", health->class);
    if (health->booting)
        hwf_screen_text(screen, "Booting", BOOTING);
    if (health->unconfirmed.count > 0)
        hwf_screen_field(screen, "Unconfirmed", "%s%s gave a low result, and will be measured again",
                         health->unconfirmed.items[0], health->unconfirmed.count > 1 ? ", among others," : "");
    HWF_EACH(finding, health->findings)
        show_finding(screen, finding, false);
    HWF_EACH(advice, health->advice)
        show_advice(screen, advice, false);
    HWF_EACH(finding, health->silenced)
        show_finding(screen, finding, true);
    HWF_EACH(advice, health->silenced_advice)
        show_advice(screen, advice, true);
}

void hwf_brief_health(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_health *health = &facts->health;

    hwf_screen_text(screen, "Class", health->class);
    hwf_screen_toned_field(screen, tone_of(health->status), "Health", "%s%s", hwf_status_names[health->status],
                           describe_silenced(&health->silenced));
    if (health->booting)
        hwf_screen_text(screen, "", BOOTING);
    for (size_t i = 0; i < health->findings.count && i < MAX_BRIEF_FINDINGS; i++)
        hwf_screen_text(screen, "", health->findings.items[i].message);
    if (health->findings.count > MAX_BRIEF_FINDINGS)
        hwf_screen_field(screen, "", "and %zu more: see 'hwfacts show health'",
                         health->findings.count - MAX_BRIEF_FINDINGS);
    for (size_t i = 0; i < health->advice.count && i < MAX_BRIEF_FINDINGS; i++)
        hwf_screen_text(screen, "Advice", health->advice.items[i].message);
    if (health->advice.count > MAX_BRIEF_FINDINGS)
        hwf_screen_field(screen, "", "and %zu more: see 'hwfacts show health'",
                         health->advice.count - MAX_BRIEF_FINDINGS);
}
