/* The last test of the node, and what screening has covered. */
#include "render/page/parts.h"

#define MAX_TESTS_SHOWN 12

static struct hwf_short_text duration_text(struct hwf_number seconds)
{
    return hwf_format_duration((int64_t)fmin(fmax(round(seconds.value), 1), 1e9) * HWF_SECOND);
}

static void write_run(struct hwf_buffer *out, const struct hwf_test *test)
{
    const char *noun = test->burn_in ? "burn-in" : "test";

    hwf_html(out, "<p>");
    if (test->outcome == HWF_RUN_RUNNING)
        hwf_html(out, "A %s of %s is <b>running</b>", noun, duration_text(test->duration_seconds).text);
    else
        hwf_html(out, "A %s %s %s", noun, test->outcome == HWF_RUN_COMPLETE ? "of" : "that was cut short after",
                 duration_text(test->elapsed_seconds).text);
    hwf_html(out, "%s.<small>", test->automatic ? ", which the daemon started to see whether a part works again" : "");
    hwf_html_time(out, test->started_at);
    hwf_html(out, "</small></p>\n");
}

static void write_passes(struct hwf_buffer *out, const struct hwf_test *test, enum hwf_part_type type, const char *noun)
{
    int tested = 0, passed = 0;

    HWF_EACH(part, test->parts)
        if (hwf_part_of(part->subject).type == type) {
            tested++;
            passed += part->verdict == HWF_VERDICT_PASS;
        }
    if (tested > 0)
        hwf_html(out, "<li>%d of %d %s%s passed</li>", passed, tested, noun, hwf_page_plural(tested));
}

static void write_failures(struct hwf_buffer *out, const struct hwf_test *test)
{
    size_t count = 0;

    hwf_html(out, "<ul class='entries'>\n");
    HWF_EACH(result, test->tests) {
        if (result->verdict == HWF_VERDICT_PASS || ++count > MAX_TESTS_SHOWN)
            continue;
        hwf_html(out, "<li>");
        hwf_html_badge(out, hwf_verdict_names[result->verdict]);
        hwf_html(out, "<div><b>%s</b> %s<small><code>%s</code></small></div></li>\n", result->subject, result->message,
                 result->name);
    }
    hwf_html(out, "</ul>");
    if (count > MAX_TESTS_SHOWN)
        hwf_html(out, "<p class='faint'><a href='test'>%zu more</a> did not pass.</p>", count - MAX_TESTS_SHOWN);
}

static void write_screening(struct hwf_buffer *out, const struct hwf_screening *screening)
{
    size_t screened = 0;

    if (screening->state == HWF_CALIBRATION_OFF)
        return;
    HWF_EACH(part, screening->parts)
        screened += part->tested_at.known;
    hwf_html(out, "<p>Screening, in %g%% of idle time, is <b>%s</b>%s%s. It has covered %zu part%s.</p>",
             100 * screening->share_ratio.value, hwf_calibration_state_names[screening->state],
             screening->reason ? ": " : "", screening->reason, screened, hwf_page_plural((int64_t)screened));
}

void hwf_page_test(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    const struct hwf_test *test = &input->facts->test;

    hwf_html(out, "<section id='test' class='wide'><h2>Last test ");
    if (test->outcome != HWF_RUN_NONE && (test->outcome != HWF_RUN_RUNNING || test->verdict == HWF_VERDICT_FAIL))
        hwf_html_badge(out, hwf_verdict_names[test->verdict]);
    hwf_html(out, "</h2>");
    if (test->outcome == HWF_RUN_NONE) {
        hwf_html(out, "<p>The node has never been tested. <code>hwfacts test</code> does that.</p>");
    } else {
        write_run(out, test);
        hwf_html(out, "<ul class='inline'>");
        write_passes(out, test, HWF_PART_CORE, "core");
        write_passes(out, test, HWF_PART_NUMA, "memory node");
        write_passes(out, test, HWF_PART_GPU, "GPU");
        hwf_html(out, "</ul>");
        write_failures(out, test);
        hwf_page_notes(out, &test->problems);
    }
    write_screening(out, &test->screening);
    hwf_html(out, "</section>\n");
}
