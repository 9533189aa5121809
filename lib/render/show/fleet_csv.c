#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "fleet/summary.h"
#include "render/show/fleet.h"

/* A spreadsheet runs a cell that starts like a formula, quoted or not. An apostrophe in front makes it text. */
static void add_text(struct hwf_buffer *out, const char *raw)
{
    HWF_AUTO_FREE char *text = hwf_text_printable(raw ? raw : "");

    out->failed |= !text;
    if (!text || !*text)
        return;
    char first = text[strspn(text, " ")];
    hwf_buffer_add(out, first && strchr("=+-@", first) ? "\"'" : "\"");
    for (const char *at = text; *at; at++)
        hwf_buffer_write(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    hwf_buffer_add(out, "\"");
}

static void add_texts(struct hwf_buffer *out, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hwf_buffer_add(out, i > 0 ? "," : "");
        add_text(out, texts[i]);
    }
}

static void add_number(struct hwf_buffer *out, struct hwf_number number)
{
    hwf_buffer_add(out, ",");
    if (number.known)
        hwf_buffer_printf(out, "%.6g", number.value);
}

static void add_figures(struct hwf_buffer *out, const struct hwf_fleet_member *node)
{
    for (const struct hwf_summary_figure *column = hwf_summary_figures; column->key; column++) {
        struct hwf_fleet_figure found = {0};

        HWF_EACH(figure, node->figures)
            if (strcmp(figure->name, column->benchmark) == 0 && strcmp(figure->device, "node") == 0)
                found = *figure;
        add_number(out, found.value);
        add_number(out, found.peak);
        add_number(out, found.class_ratio);
    }
}

static void add_remark(struct hwf_buffer *remarks, const char *subject, const char *message)
{
    hwf_buffer_joinf(remarks, " | ", "%s%s%s", subject ? subject : "", subject ? ": " : "", message ? message : "");
}

static void add_row(struct hwf_buffer *out, const struct hwf_fleet_member *node)
{
    HWF_AUTO_BUFFER struct hwf_buffer problems = {0}, advice = {0};
    struct hwf_short_text tested_at = hwf_format_time(node->tested_at);

    HWF_EACH(problem, node->problems)
        add_remark(&problems, problem->subject, problem->message);
    HWF_EACH(each, node->advice)
        add_remark(&advice, each->subject, each->message);
    const char *const texts[] = {node->name,
                                 hwf_node_status_names[node->status],
                                 hwf_standing_of(node)->code,
                                 node->address,
                                 node->class,
                                 problems.data,
                                 advice.data,
                                 node->tests.count > 0 ? hwf_verdict_names[node->test_verdict] : NULL,
                                 node->tested_at.known ? tested_at.text : NULL,
                                 node->description,
                                 node->serial_number};
    add_texts(out, texts, HWF_COUNT(texts));
    add_figures(out, node);
    hwf_buffer_add(out, "\r\n");
    out->failed |= problems.failed || advice.failed;
}

void hwf_write_fleet_csv(const struct hwf_fleet *fleet, struct hwf_buffer *out)
{
    hwf_buffer_add(out, "name,status,summary,address,class,problems,advice,test,tested_at,description,serial_number");
    for (const struct hwf_summary_figure *column = hwf_summary_figures; column->key; column++)
        hwf_buffer_printf(out, ",%s,%s_peak,%s_class_ratio", column->key, column->benchmark, column->benchmark);
    hwf_buffer_add(out, "\r\n");
    HWF_EACH(node, fleet->nodes)
        add_row(out, node);
}
