#include "base/clock.h"
#include "render/show/show.h"

#define MAX_BRIEF_FINDINGS 3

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
    hwf_screen_line(screen, HWF_TONE_PLAIN, "%s", "");
    hwf_screen_toned_field(screen, silenced ? HWF_TONE_FAINT : tone_of(finding->severity),
                           silenced ? "silenced" : hwf_status_names[finding->severity], "%s:%s",
                           or_empty(finding->code), or_empty(finding->subject));
    hwf_screen_text(screen, "", finding->message);
    if (finding->since.known)
        hwf_screen_field(screen, "Since", "%.19sZ", hwf_format_time(finding->since).text);
    if (!silenced)
        hwf_screen_text(screen, "What to do", finding->action);
}

void hwf_show_health(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_health *health = &facts->health;

    hwf_screen_heading(screen, "Health");
    hwf_screen_toned_field(screen, tone_of(health->status), "Status", "%s", hwf_status_names[health->status]);
    hwf_screen_text(screen, "Class", health->class);
    if (health->unconfirmed.count > 0)
        hwf_screen_field(screen, "Unconfirmed", "%s%s gave a low result, and will be measured again",
                         health->unconfirmed.items[0], health->unconfirmed.count > 1 ? ", among others," : "");
    HWF_EACH(finding, health->findings)
        show_finding(screen, finding, false);
    HWF_EACH(finding, health->silenced)
        show_finding(screen, finding, true);
}

void hwf_brief_health(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_health *health = &facts->health;

    hwf_screen_text(screen, "Class", health->class);
    hwf_screen_toned_field(screen, tone_of(health->status), "Health", "%s%s", hwf_status_names[health->status],
                           health->silenced.count > 0 ? ", with silenced findings" : "");
    for (size_t i = 0; i < health->findings.count && i < MAX_BRIEF_FINDINGS; i++)
        hwf_screen_text(screen, "", health->findings.items[i].message);
    if (health->findings.count > MAX_BRIEF_FINDINGS)
        hwf_screen_field(screen, "", "and %zu more: see 'hwfacts show health'",
                         health->findings.count - MAX_BRIEF_FINDINGS);
}
