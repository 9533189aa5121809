#include "render/page/fleet_report.h"

#include "base/build.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "fleet/summary.h"
#include "render/page/html.h"

#define MAX_COLUMNS 16

static const char style[] = "table.rows { overflow-wrap: normal; }\n"
                            ".hosts { overflow-wrap: anywhere; min-width: 6rem; }\n"
                            ".low { color: var(--critical); font-weight: 600; }\n"
                            ".tests { font-size: .85rem; }\n"
                            ".rows tr.more { border-top: none; }\n"
                            "td ul { list-style: none; }\n"
                            "h3 { margin: .9rem 0 .2rem; }\n";

static void open_section(struct hwf_buffer *out, const char *id, const char *title)
{
    hwf_html(out, "<section id='%s' class='wide'><h2>%s</h2>\n", id, title);
}

/* A heading that starts with ">" is aligned to the right. */
static void open_table(struct hwf_buffer *out, const char *const *headings)
{
    hwf_html(out, "<div class='scroll'><table class='rows'><thead><tr>");
    for (; *headings; headings++)
        hwf_html(out, "<th class='%s'>%s</th>", **headings == '>' ? "number" : "", *headings + (**headings == '>'));
    hwf_html(out, "</tr></thead><tbody>\n");
}
#define OPEN_TABLE(out, ...) open_table(out, (const char *const[]){__VA_ARGS__, NULL})

static void close_table(struct hwf_buffer *out)
{
    hwf_html(out, "</tbody></table></div>\n");
}

static void write_badge(struct hwf_buffer *out, const char *severity, const char *words)
{
    hwf_html(out, "<span class='badge %s'>%s</span>", hwf_text_equal(words, "unreachable") ? words : severity, words);
}

static void write_header(struct hwf_buffer *out, const struct hwf_fleet *fleet, struct hwf_time now)
{
    size_t well = 0, passed = 0, tested = 0;

    HWF_EACH(node, fleet->nodes) {
        well += hwf_standing_of(node)->severity == HWF_STATUS_OK;
        tested += node->tests.count > 0;
        passed += node->test_verdict == HWF_VERDICT_PASS;
    }
    hwf_html(out, "<header><h1>Report on %zu node%s ", fleet->nodes.count, fleet->nodes.count == 1 ? "" : "s");
    if (well == fleet->nodes.count)
        write_badge(out, "ok", "no problem");
    else
        write_badge(out, hwf_fleet_status(fleet) == HWF_STATUS_WARNING ? "warning" : "critical",
                    hwf_format_short("%zu with a problem", fleet->nodes.count - well).text);
    hwf_html(out, "</h1>\n<ul class='inline'><li>%zu without a problem</li>", well);
    hwf_html(out, "<li>%zu did not answer</li><li>%zu never measured</li><li>%zu tested, of which %zu passed</li><li>",
             fleet->unreachable.count, fleet->unmeasured.count, tested, passed);
    hwf_html_time(out, now);
    hwf_html(out, "</li></ul></header>\n");
}

static void write_summary(struct hwf_buffer *out, const struct hwf_fleet *fleet)
{
    hwf_html(out, "<section id='summary'><h2>Status</h2>\n");
    OPEN_TABLE(out, "status", ">nodes", "hosts");
    HWF_EACH(group, fleet->summary) {
        hwf_html(out, "<tr><td>");
        write_badge(out, group->severity, group->message);
        hwf_html(out, "</td><td class='number'>%zu</td><td class='hosts'>%s</td></tr>\n", (size_t)group->nodes,
                 group->hosts);
    }
    close_table(out);
    hwf_html(out, "<p class='faint'>A suspect node finds nothing wrong with itself, but falls short of its class, "
                  "counts many errors, or failed a test.</p></section>\n");
}

static void write_classes(struct hwf_buffer *out, const struct hwf_fleet *fleet)
{
    hwf_html(out, "<section id='classes'><h2>Classes</h2>\n");
    OPEN_TABLE(out, "class", ">nodes", "hosts");
    HWF_EACH(class, fleet->classes) {
        hwf_html(out, "<tr><td><code>%s</code>", class->class);
        if (class->compared_with)
            hwf_html(out, "<small>compared with %s</small>", class->compared_with);
        else if (class->uncompared)
            hwf_html(out, "<small>too few to compare</small>");
        hwf_html(out, "</td><td class='number'>%zu</td><td class='hosts'>%s</td></tr>\n", (size_t) class->nodes.value,
                 class->hosts);
    }
    close_table(out);
    hwf_html(out, "</section>\n");
}

static void write_groups(struct hwf_buffer *out, const char *id, const char *title,
                         const struct hwf_fleet_groups *groups)
{
    open_section(out, id, title);
    if (groups->count == 0) {
        hwf_html(out, "<p>None.</p></section>\n");
        return;
    }
    OPEN_TABLE(out, "hosts", "kind", "part", "what");
    HWF_EACH(group, *groups) {
        hwf_html(out, "<tr><th class='hosts'>%s</th><td>", group->hosts);
        write_badge(out, group->severity ? group->severity : "info",
                    hwf_text_equal(group->code, "unreachable") ? group->code
                    : group->severity                          ? group->severity
                                                               : "advice");
        hwf_html(out, "</td><td>%s</td><td>%s</td></tr>\n", group->subjects, group->message);
    }
    close_table(out);
    hwf_html(out, "</section>\n");
}

static void write_difference(struct hwf_buffer *out, const struct hwf_difference *difference)
{
    HWF_AUTO_FREE char *subjects = hwf_subjects_text(&difference->subjects);

    HWF_EACH(value, difference->values) {
        if (value == difference->values.items)
            hwf_html(out, "<tr><td>%s</td><th>%s</th><td>%s</td>", difference->topic, difference->name, subjects);
        else
            hwf_html(out, "<tr class='more'><td colspan='3'></td>");
        hwf_html(out, "<td>%s</td><td class='number'>%zu</td><td class='hosts'>%s</td></tr>\n", value->value,
                 (size_t)value->nodes, value->hosts);
    }
}

static void write_differences(struct hwf_buffer *out, const struct hwf_fleet *fleet)
{
    const struct hwf_difference *all = fleet->differences.items;

    open_section(out, "differences", "Differences within a class");
    for (size_t i = 0; i < fleet->differences.count;) {
        const char *class = all[i].class;

        hwf_html(out, "<h3>%s</h3>\n", class);
        OPEN_TABLE(out, "topic", "what", "part", "value", ">nodes", "hosts");
        for (; i < fleet->differences.count && strcmp(all[i].class, class) == 0; i++)
            write_difference(out, &all[i]);
        close_table(out);
    }
    hwf_html(out, "%s</section>\n", fleet->differences.count == 0 ? "None." : "");
}

/* The figures that any node has, each by the first that was seen of it. */
struct columns {
    const struct hwf_fleet_figure *items[MAX_COLUMNS];
    size_t count;
};

static bool is_of_node(const struct hwf_fleet_figure *figure)
{
    return strcmp(figure->device, "node") == 0;
}

static bool is_same_column(const struct hwf_fleet_figure *a, const struct hwf_fleet_figure *b)
{
    return strcmp(a->name, b->name) == 0 && is_of_node(a) == is_of_node(b);
}

static struct columns columns_of(const struct hwf_fleet *fleet)
{
    struct columns columns = {0};

    HWF_EACH(node, fleet->nodes)
        HWF_EACH(figure, node->figures) {
            size_t i = 0;

            while (i < columns.count && !is_same_column(columns.items[i], figure))
                i++;
            if (i == columns.count && i < MAX_COLUMNS)
                columns.items[columns.count++] = figure;
        }
    return columns;
}

static void write_figure(struct hwf_buffer *out, const struct hwf_fleet_figure *figure)
{
    /* The limit of the most even class. */
    bool is_low = figure->class_ratio.known && figure->class_ratio.value < 0.88;

    hwf_html(out, "%s", hwf_format_figure(figure->value, figure->unit).text);
    if (figure->peak.known && figure->peak.value > 0) {
        hwf_html_bar(out, figure->value.value / figure->peak.value);
        hwf_html(out, "<small>%.0f%% of %s</small>", 100 * figure->value.value / figure->peak.value,
                 hwf_format_figure(figure->peak, figure->unit).text);
    }
    if (figure->class_ratio.known)
        hwf_html(out, "<small class='%s'>%.0f%% of class</small>", is_low ? "low" : "",
                 100 * figure->class_ratio.value);
}

static void write_figure_row(struct hwf_buffer *out, const struct columns *columns, const struct hwf_fleet_member *node)
{
    hwf_html(out, "<tr><th>%s</th>", node->instance);
    for (size_t i = 0; i < columns->count; i++) {
        hwf_html(out, "<td class='number'>");
        HWF_EACH(figure, node->figures)
            if (is_same_column(figure, columns->items[i]))
                write_figure(out, figure);
        hwf_html(out, "</td>");
    }
    hwf_html(out, "</tr>\n");
}

static void write_figures(struct hwf_buffer *out, const struct hwf_fleet *fleet)
{
    struct columns columns = columns_of(fleet);
    struct hwf_short_text labels[MAX_COLUMNS];
    const char *headings[MAX_COLUMNS + 2] = {"node"};

    if (columns.count == 0)
        return;
    for (size_t i = 0; i < columns.count; i++) {
        const char *name = columns.items[i]->name;

        labels[i] = is_of_node(columns.items[i]) ? hwf_format_short(">%s", hwf_summary_figure_of(name)->label)
                                                 : hwf_format_short(">GPU %s", name);
        headings[i + 1] = labels[i].text;
    }
    open_section(out, "figures", "Figures, beside their peaks in theory and the medians of their classes");
    open_table(out, headings);
    HWF_EACH(node, fleet->nodes)
        if (node->figures.count > 0)
            write_figure_row(out, &columns, node);
    close_table(out);
    hwf_html(out, "<p class='faint'>Of several GPUs, the lowest is shown.</p></section>\n");
}

static void write_tests(struct hwf_buffer *out, const struct hwf_fleet_member *node)
{
    HWF_AUTO_BUFFER struct hwf_buffer passed = {0};

    if (node->tests.count == 0) {
        hwf_html(out, "<span class='faint'>%s</span>", node->tests.known ? "never tested" : "");
        return;
    }
    hwf_html_badge(out, hwf_verdict_names[node->test_verdict]);
    hwf_html(out, " ");
    hwf_html_time(out, node->tested_at);
    if (node->test_seconds.known)
        hwf_html(out, ", for %s",
                 hwf_format_duration(llround(fmin(fmax(node->test_seconds.value, 1), 1e9)) * HWF_SECOND).text);
    hwf_html(out, "<ul class='tests'>");
    HWF_EACH(test, node->tests)
        if (test->verdict == HWF_VERDICT_PASS)
            hwf_buffer_join(&passed, ", ", test->name);
        else
            hwf_html(out, "<li class='%s'>%s on %s: %s%s%s</li>", test->verdict == HWF_VERDICT_FAIL ? "low" : "",
                     test->name, test->subject, hwf_verdict_names[test->verdict], test->message ? ", " : "",
                     test->message);
    if (passed.length > 0)
        hwf_html(out, "<li>passed: %s</li>", passed.data);
    hwf_html(out, "</ul>");
}

static void write_node(struct hwf_buffer *out, const struct hwf_fleet_member *node)
{
    const struct hwf_standing *standing = hwf_standing_of(node);

    hwf_html(out, "<tr data-node='%s'><th>%s<small>%s</small></th><td>", node->name, node->name,
             strcmp(node->name, node->address) == 0 ? "" : node->address);
    write_badge(out, hwf_status_names[standing->severity], standing->words);
    hwf_html(out, "</td><td><ul>");
    HWF_EACH(problem, node->problems)
        hwf_html(out, "<li><b>%s</b> %s</li>", hwf_text_equal(problem->subject, "node") ? "" : problem->subject,
                 problem->message);
    hwf_html(out, "</ul><small>%s%s%s</small></td><td>", node->description,
             node->serial_number ? ", serial number " : "", node->serial_number);
    write_tests(out, node);
    hwf_html(out, "</td></tr>\n");
}

static void write_nodes(struct hwf_buffer *out, const struct hwf_fleet *fleet)
{
    open_section(out, "nodes", "Each node, and its last test");
    OPEN_TABLE(out, "node", "status", "problems and hardware", "test");
    HWF_EACH(node, fleet->nodes)
        write_node(out, node);
    close_table(out);
    hwf_html(out, "</section>\n");
}

void hwf_write_fleet_report(const struct hwf_fleet *fleet, struct hwf_time now, struct hwf_buffer *out)
{
    struct hwf_short_text title = hwf_format_short("Report on %zu nodes · hwfacts", fleet->nodes.count);

    hwf_html_open(out, &(struct hwf_html_head){.title = title.text, .style = style});
    write_header(out, fleet, now);
    hwf_html(out, "<main>\n");
    write_summary(out, fleet);
    write_classes(out, fleet);
    write_groups(out, "problems", "Problems", &fleet->problems);
    write_groups(out, "advice", "Advice", &fleet->advice);
    write_differences(out, fleet);
    write_nodes(out, fleet);
    write_figures(out, fleet);
    hwf_html(out, "</main>\n<footer>Written by hwfacts " HWF_VERSION ".</footer>\n");
    hwf_html_close(out);
}
