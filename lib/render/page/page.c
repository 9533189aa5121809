/* The frame of the page. It holds no time but those of the facts: page.js adds the age. */
#include "render/page/page.h"

#include "base/build.h"
#include "render/page/parts.h"
#include "render/sections.h"

extern const char hwf_page_style[], hwf_page_script[];

/*
 * Labels come from firmware and users. Should one ever slip past the escaping, it still cannot run, style or fetch.
 * CMake gives the digests of the script and of the styles.
 */
const char hwf_page_policy[] = "default-src 'none'; script-src " SCRIPT_DIGESTS "; style-src " STYLE_DIGESTS
                               "; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'";

static void write_count(struct hwf_buffer *out, struct hwf_integer count, const char *noun)
{
    if (count.known && count.value > 0)
        hwf_html(out, "<li>%lld %s%s</li>", (long long)count.value, noun, hwf_page_plural(count.value));
}

static void write_memory(struct hwf_buffer *out, const struct hwf_topology *topology)
{
    const struct hwf_memory *memory = &topology->memory;

    if (topology->installed_memory_bytes.known)
        hwf_html(out, "<li>%s of memory installed</li>", hwf_format_bytes(topology->installed_memory_bytes.value).text);
    else if (topology->memory_bytes.known)
        hwf_html(out, "<li>%s of usable memory</li>", hwf_format_bytes(topology->memory_bytes.value).text);
    if (memory->channels.known && memory->filled_channels.known)
        hwf_html(out, "<li>%d of %d channels filled</li>", (int)memory->filled_channels.value,
                 (int)memory->channels.value);
}

static void write_header(struct hwf_buffer *out, const struct hwf_facts *facts, const char *name)
{
    const struct hwf_topology *topology = &facts->topology;
    HWF_AUTO_BUFFER struct hwf_buffer cpu = {0};

    hwf_html(out, "<header><h1>%s ", name);
    hwf_html_badge(out, hwf_status_names[facts->health.status]);
    hwf_html(out, "</h1>\n<ul class='inline'>");
    hwf_describe_cpu(topology, &cpu);
    if (cpu.length > 0)
        hwf_html(out, "<li>%s</li>", cpu.data);
    write_count(out, topology->counts.packages, "package");
    write_count(out, topology->counts.cores, "core");
    write_count(out, topology->counts.threads, "thread");
    write_memory(out, topology);
    write_count(out, hwf_integer((int64_t)facts->gpus.gpus.count), "GPU");
    hwf_html(out, "</ul>");
    if (facts->health.class)
        hwf_html(out, "<p class='faint'>class <code>%s</code></p>", facts->health.class);
    if (facts->health.booting)
        hwf_html(out, "<p class='faint'>It has just booted, and drivers and links still have time to come up.</p>");
    hwf_html(out, "</header>\n");
}

/* The links are relative, so that they hold behind a proxy too. */
static void write_footer(struct hwf_buffer *out)
{
    hwf_html(out, "<footer><ul class='inline'><li>hwfacts " HWF_VERSION "</li><li><a href='metrics'>metrics</a></li>");
    for (const struct hwf_section *section = hwf_sections; section->name; section++)
        hwf_html(out, "<li><a href='%s'>%s</a></li>", section->name, section->name);
    hwf_html(out, "<li><a href='events'>events</a></li><li><a href='openapi.json'>API</a></li></ul></footer>\n");
}

void hwf_render_page(const struct hwf_page_input *input, struct hwf_buffer *out)
{
    static hwf_page_part *const parts[] = {
        hwf_page_findings,     hwf_page_advice,   hwf_page_summary, hwf_page_map,    hwf_page_test,    hwf_page_events,
        hwf_page_accelerators, hwf_page_roofline, hwf_page_numa,    hwf_page_caches, hwf_page_history,
    };
    const struct hwf_facts *facts = input->facts;
    const char *name = facts->topology.hostname ? facts->topology.hostname : "A machine without a name";
    HWF_AUTO_BUFFER struct hwf_buffer title = {0};

    if (facts->health.status != HWF_STATUS_OK)
        hwf_buffer_printf(&title, "%s · ", hwf_status_names[facts->health.status]);
    hwf_buffer_printf(&title, "%s · hwfacts", name);
    hwf_html_open(out, &(struct hwf_html_head){
                           .title = hwf_buffer_text(&title), .style = hwf_page_style, .policy = hwf_page_policy});
    hwf_html(out, "<aside id='live'><b id='outage' role='alert'></b> <span id='age'></span>"
                  "<noscript>Without scripts, this page does not keep itself current.</noscript></aside>\n");
    write_header(out, facts, name);
    hwf_html(out, "<main>\n");
    for (size_t i = 0; i < HWF_COUNT(parts); i++)
        parts[i](out, input);
    hwf_html(out, "</main>\n");
    write_footer(out);
    hwf_buffer_printf(out, "<script>%s</script>\n", hwf_page_script);
    hwf_html_close(out);
}
