/* The frame of the page, the findings and the summary. It holds no script, and no time but those of the facts. */
#include "render/page/page.h"

#include "base/build.h"
#include "model/benchmark.h"
#include "render/page/parts.h"
#include "render/sections.h"

extern const char hwf_page_style[];

static void write_count(struct hwf_buffer *out, struct hwf_integer count, const char *noun)
{
    if (count.known && count.value > 0)
        hwf_html(out, "<li>%zu %s%s</li>", (size_t)count.value, noun, count.value == 1 ? "" : "s");
}

static void write_header(struct hwf_buffer *out, const struct hwf_facts *facts, const char *name)
{
    const struct hwf_topology *topology = &facts->topology;
    const char *status = hwf_status_names[facts->health.status];
    const char *cpu = topology->cpu.model ? topology->cpu.model : topology->cpu.soc;
    struct hwf_integer memory =
        topology->installed_memory_bytes.known ? topology->installed_memory_bytes : topology->memory_bytes;

    hwf_html(out, "<header><h1>%s <span class='badge %s'>%s</span></h1>\n<ul class='inline'>", name, status, status);
    if (cpu)
        hwf_html(out, "<li>%s</li>", cpu);
    write_count(out, topology->counts.packages, "package");
    write_count(out, topology->counts.cores, "core");
    write_count(out, topology->counts.threads, "thread");
    if (memory.known)
        hwf_html(out, "<li>%s</li>", hwf_format_bytes(memory.value).text);
    write_count(out, hwf_integer(facts->gpus.gpus.count), "GPU");
    if (facts->health.class)
        hwf_html(out, "<li>class <code>%s</code></li>", facts->health.class);
    hwf_html(out, "</ul></header>\n");
}

static void write_finding(struct hwf_buffer *out, const struct hwf_finding *finding, const char *severity)
{
    hwf_html(out, "<li><span class='badge %s'>%s</span><div><b>%s</b> %s<p class='faint'>%s <code>%s</code>", severity,
             severity, finding->subject, finding->message, finding->action, finding->code);
    if (finding->since.known)
        hwf_html(out, " since %s", hwf_page_time(finding->since).text);
    hwf_html(out, "</p></div></li>\n");
}

static void write_findings(struct hwf_buffer *out, const struct hwf_facts *facts)
{
    const struct hwf_health *health = &facts->health;

    if (health->findings.count + health->silenced.count == 0)
        return;
    hwf_html(out, "<section id='findings' class='wide'><h2>Findings</h2><ul>\n");
    HWF_EACH(finding, health->findings)
        write_finding(out, finding, hwf_status_names[finding->severity]);
    HWF_EACH(finding, health->silenced)
        write_finding(out, finding, "silenced");
    hwf_html(out, "</ul></section>\n");
}

static void write_summary(struct hwf_buffer *out, const struct hwf_facts *facts)
{
    const struct hwf_calibration *calibration = &facts->calibration;
    const struct hwf_progress *progress = &calibration->progress;

    hwf_html(out, "<section id='calibration' class='wide'><h2>Measured</h2><dl class='figures'>\n");
    for (const struct hwf_summary_figure *figure = hwf_summary_figures; figure->key; figure++) {
        const struct hwf_result *result = hwf_calibration_find(calibration, figure->benchmark, "node");
        struct hwf_number value = hwf_page_value(facts, figure->benchmark, "node");

        hwf_html(out, "<div><dt>%s</dt><dd>%s</dd><dd class='faint'>%s%s</dd></div>\n", figure->label,
                 hwf_format_figure(value, hwf_benchmark_find(figure->benchmark)->unit).text,
                 value.known ? hwf_page_time(result->measured_at).text : "not measured",
                 value.known && result->quality == HWF_QUALITY_STALE ? ", stale" : "");
    }
    hwf_html(out, "</dl><p>Calibration is <b>%s</b>%s%s.", hwf_calibration_state_names[calibration->state],
             calibration->reason ? ": " : "", calibration->reason);
    if (progress->steps_done.known && progress->steps_done.value < progress->steps.value)
        hwf_html(out, " <progress max='%d' value='%d'></progress> %d of %d steps", (int)progress->steps.value,
                 (int)progress->steps_done.value, (int)progress->steps_done.value, (int)progress->steps.value);
    hwf_html(out, "</p></section>\n");
}

/* The links are relative, so that they hold behind a proxy too. */
static void write_footer(struct hwf_buffer *out)
{
    hwf_html(out, "<footer><ul class='inline'><li>hwfacts " HWF_VERSION "</li><li><a href='metrics'>metrics</a></li>");
    for (const struct hwf_section *section = hwf_sections; section->name; section++)
        hwf_html(out, "<li><a href='%s'>%s</a></li>", section->name, section->name);
    hwf_html(out, "<li><a href='openapi.json'>API</a></li></ul></footer>\n");
}

void hwf_render_page(const struct hwf_facts *facts, struct hwf_buffer *out)
{
    static hwf_page_part *const parts[] = {
        write_findings, write_summary,   hwf_page_map,     hwf_page_roofline,
        hwf_page_numa,  hwf_page_caches, hwf_page_history,
    };
    const char *name = facts->topology.hostname ? facts->topology.hostname : "A machine without a name";

    hwf_html(out,
             "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\n"
             "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
             "<title>%s · hwfacts</title><link rel='icon' href='data:,'>\n<style>\n",
             name);
    hwf_buffer_add(out, hwf_page_style);
    hwf_html(out, "</style></head><body>\n");
    write_header(out, facts, name);
    hwf_html(out, "<main>\n");
    for (size_t i = 0; i < HWF_COUNT(parts); i++)
        parts[i](out, facts);
    hwf_html(out, "</main>\n");
    write_footer(out);
    hwf_html(out, "</body></html>\n");
}

const char hwf_page_policy[] =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

void hwf_write_page(const struct hwf_page_input *input, struct hwf_buffer *out)
{
    hwf_render_page(input->facts, out);
}
