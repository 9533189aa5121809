#include "render/test.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/cpus.h"
#include "base/text.h"
#include "model/part.h"
#include "render/show/show.h"

/* A node whose every core fails must not scroll its verdict away. */
#define MAX_FAILURES 12

static enum hwf_tone tone_of(enum hwf_verdict verdict)
{
    return verdict == HWF_VERDICT_PASS ? HWF_TONE_GOOD : verdict == HWF_VERDICT_FAIL ? HWF_TONE_BAD : HWF_TONE_WARNING;
}

static void show_verdict(struct hwf_screen *screen, const char *label, const struct hwf_test *test)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    hwf_buffer_printf(&line, "%s: %s of ", hwf_verdict_names[test->verdict], hwf_test_kind(test));
    hwf_describe_coverage(test, &line);
    if (test->outcome == HWF_RUN_COMPLETE)
        hwf_buffer_printf(&line, " for %s", hwf_seconds_text(test->elapsed_seconds).text);
    else
        hwf_buffer_printf(&line, ", %s %s of %s", test->outcome == HWF_RUN_RUNNING ? "running for" : "stopped after",
                          hwf_seconds_text(test->elapsed_seconds).text, hwf_seconds_text(test->duration_seconds).text);
    hwf_screen_flush(screen, tone_of(test->verdict), label, &line);
}

static void show_results(struct hwf_screen *screen, const struct hwf_test *test)
{
    struct hwf_table table = HWF_TABLE("test", "part", "verdict", "");

    HWF_EACH(result, test->tests)
        if (result->verdict != HWF_VERDICT_FAIL)
            HWF_CELLS(&table, result->name, result->subject, hwf_verdict_names[result->verdict], result->message);
    hwf_screen_table(screen, "Tests", &table);
}

/* The cores of one verdict share a row. */
static void add_cores(struct hwf_table *table, const struct hwf_test *test, enum hwf_verdict verdict)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cores = hwloc_bitmap_alloc();
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    HWF_EACH(part, test->parts) {
        struct hwf_part core = hwf_part_of(part->subject);
        struct hwf_integer id = hwf_part_number(core);

        if (!cores || !cpus || core.type != HWF_PART_CORE || part->verdict != verdict || id.value >= HWF_CPU_LIMIT)
            continue;
        hwloc_bitmap_set(cores, id.value);
        if (part->cpus)
            hwloc_bitmap_or(cpus, cpus, part->cpus);
    }

    HWF_AUTO_FREE char *ids = hwf_cpus_format(cores), *numbers = hwf_cpus_format(cpus);
    HWF_AUTO_FREE char *subject = ids && *ids ? hwf_text_format("core:%s", ids) : NULL;
    if (subject)
        HWF_CELLS(table, subject, hwf_verdict_names[verdict], numbers, NULL);
}

static void show_parts(struct hwf_screen *screen, const struct hwf_test *test)
{
    struct hwf_table table = HWF_TABLE("part", "verdict", "CPUs", ">memory covered");

    add_cores(&table, test, HWF_VERDICT_FAIL);
    add_cores(&table, test, HWF_VERDICT_UNKNOWN);
    add_cores(&table, test, HWF_VERDICT_PASS);
    HWF_EACH(part, test->parts)
        if (hwf_part_of(part->subject).type != HWF_PART_CORE)
            HWF_CELLS(&table, part->subject, hwf_verdict_names[part->verdict], NULL,
                      hwf_coverage_text(part->coverage_ratio).text);
    hwf_screen_table(screen, "Parts", &table);
}

static void show_failures(struct hwf_screen *screen, const struct hwf_test *test)
{
    size_t count = 0;

    HWF_EACH(result, test->tests) {
        HWF_AUTO_BUFFER struct hwf_buffer replay = {0};

        if (result->verdict != HWF_VERDICT_FAIL || count++ >= MAX_FAILURES)
            continue;
        hwf_screen_toned_field(screen, HWF_TONE_BAD, "Failed", "%s on %s", result->name ? result->name : "a test",
                               result->subject ? result->subject : "a part");
        hwf_screen_text(screen, "", result->message);
        hwf_describe_replay(test, result, &replay);
        hwf_screen_flush(screen, HWF_TONE_FAINT, "", &replay);
    }
    if (count > MAX_FAILURES)
        hwf_screen_field(screen, "", "and %zu more: see --json", count - MAX_FAILURES);
}

void hwf_show_test_run(struct hwf_screen *screen, const struct hwf_test *test)
{
    show_results(screen, test);
    show_parts(screen, test);
    hwf_screen_heading(screen, "Test");
    if (test->outcome == HWF_RUN_NONE) {
        hwf_screen_text(screen, "Verdict", "none: the node was never tested; run 'hwfacts test'");
        return;
    }
    if (test->started_at.known)
        hwf_screen_field(screen, "Began", "%.19sZ, with seed %" PRId64, hwf_format_time(test->started_at).text,
                         test->seed.value);
    HWF_EACH(problem, test->problems)
        hwf_screen_toned_field(screen, HWF_TONE_WARNING, "Note", "%s", *problem);
    show_failures(screen, test);
    show_verdict(screen, "Verdict", test);
}

static void show_screening(struct hwf_screen *screen, const struct hwf_screening *screening)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    struct hwf_number least = {0};

    HWF_EACH(part, screening->parts)
        if (hwf_part_of(part->subject).type == HWF_PART_CORE && (!least.known || part->seconds.value < least.value))
            least = part->seconds;
    hwf_buffer_add(&line, hwf_calibration_state_names[screening->state]);
    hwf_buffer_join(&line, ": ", screening->reason);
    if (screening->state != HWF_CALIBRATION_OFF)
        hwf_buffer_joinf(&line, "; ", "up to %g%% of idle time", 100 * screening->share_ratio.value);
    if (least.known)
        hwf_buffer_joinf(&line, "; ", "%s or more on each core so far", hwf_seconds_text(least).text);
    hwf_screen_flush(screen, HWF_TONE_PLAIN, "Screening", &line);
}

void hwf_show_test(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    struct hwf_table table = HWF_TABLE("part", "test", "failed", ">times", "passed again");

    hwf_show_test_run(screen, &facts->test);
    show_screening(screen, &facts->test.screening);
    HWF_EACH(failure, facts->test.failures)
        HWF_CELLS(&table, failure->subject, failure->name,
                  hwf_format_short("%.19sZ", hwf_format_time(failure->failed_at).text).text,
                  hwf_format_short("%" PRId64, failure->count).text,
                  failure->passed_at.known ? hwf_format_short("%.19sZ", hwf_format_time(failure->passed_at).text).text
                                           : "not yet");
    hwf_screen_table(screen, "Parts that have failed", &table);
}

void hwf_brief_test(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    if (facts->test.outcome != HWF_RUN_NONE)
        show_verdict(screen, "Last test", &facts->test);
    if (facts->test.screening.state != HWF_CALIBRATION_OFF)
        show_screening(screen, &facts->test.screening);
}
