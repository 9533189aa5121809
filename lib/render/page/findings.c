/* What is wrong, and what could be better. */
#include "render/page/parts.h"

/* The map must stay within reach where a hundred cores are slow. */
#define MAX_UNFOLDED 12

static void write_subject(struct hwf_buffer *out, const struct hwf_facts *facts, const char *subject)
{
    const struct hwf_core *core = hwf_part_core(hwf_part_of(subject), &facts->topology);

    hwf_html(out, "%s", subject);
    hwf_page_cpus(out, ", CPUs ", core ? core->cpus : NULL);
}

static void write_finding(struct hwf_buffer *out, const struct hwf_facts *facts, const struct hwf_finding *finding,
                          const char *severity)
{
    hwf_html(out, "<li id='finding-%s:%s'>", finding->code, finding->subject);
    hwf_html_badge(out, severity);
    hwf_html(out, "<div><a href='#mark-%s:%s' title='Show it on the map'><b>", finding->code, finding->subject);
    write_subject(out, facts, finding->subject);
    hwf_html(out, "</b></a> %s<p class='faint'>%s</p><small><code>%s</code> · remedy: %s%s", finding->message,
             finding->action, finding->code, hwf_remedy_names[finding->remedy],
             finding->since.known ? " · since " : "");
    hwf_html_time(out, finding->since);
    hwf_html(out, "</small></div></li>\n");
}

static void write_counts(struct hwf_buffer *out, const struct hwf_health *health)
{
    static const enum hwf_status order[] = {HWF_STATUS_CRITICAL, HWF_STATUS_UNKNOWN, HWF_STATUS_WARNING};
    HWF_AUTO_BUFFER struct hwf_buffer counts = {0};

    for (size_t i = 0; i < HWF_COUNT(order); i++) {
        size_t count = 0;

        HWF_EACH(finding, health->findings)
            count += finding->severity == order[i];
        if (count > 0)
            hwf_buffer_joinf(&counts, ", ", "%zu %s%s", count, hwf_status_names[order[i]],
                             order[i] == HWF_STATUS_WARNING ? hwf_page_plural((int64_t)count) : "");
    }
    if (health->silenced.count > 0)
        hwf_buffer_joinf(&counts, ", ", "%zu silenced", health->silenced.count);
    hwf_html(out, "<span class='faint'>%s</span>", hwf_buffer_text(&counts));
}

void hwf_page_findings(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    const struct hwf_health *health = &input->facts->health;
    size_t count = health->findings.count + health->silenced.count;
    size_t unfolded = HWF_MIN(health->findings.count, MAX_UNFOLDED);

    if (count == 0)
        return;
    hwf_html(out, "<section id='findings' class='wide'><h2>Findings ");
    write_counts(out, health);
    hwf_html(out, "</h2><ul class='entries'>\n");
    for (size_t i = 0; i < count; i++) {
        bool is_silenced = i >= health->findings.count;
        const struct hwf_finding *finding =
            is_silenced ? &health->silenced.items[i - health->findings.count] : &health->findings.items[i];

        if (i == unfolded)
            hwf_html(out, "</ul><details id='more-findings'><summary>%zu %s</summary><ul class='entries'>\n", count - i,
                     is_silenced ? "silenced" : "more");
        write_finding(out, input->facts, finding, is_silenced ? "silenced" : hwf_status_names[finding->severity]);
    }
    hwf_buffer_add(out, count > unfolded ? "</ul></details></section>\n" : "</ul></section>\n");
}

void hwf_page_advice(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    const struct hwf_health *health = &input->facts->health;

    if (health->advice.count == 0)
        return;
    hwf_html(out,
             "<section id='advice' class='wide'><h2>Advice <span class='faint'>the node works as it was built, but "
             "could do better</span></h2><ul class='entries'>\n");
    HWF_EACH(advice, health->advice) {
        double gain = advice->gain_ratio.value - 1;

        hwf_html(out, "<li><span class='gain' title='The likely gain'>%s</span><div><b>",
                 gain >= 0.005 ? hwf_format_short("+%.0f%%", 100 * gain).text : "advice");
        write_subject(out, input->facts, advice->subject);
        hwf_html(out, "</b> %s<small><code>%s</code></small></div></li>\n", advice->message, advice->code);
    }
    hwf_html(out, "</ul></section>\n");
}
