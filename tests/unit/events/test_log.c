#include "base/text.h"
#include "events/batch.h"
#include "events/log.h"
#include "events/totals.h"
#include "support/testing.h"

#define NOON ((struct hwf_time){true, 1800000000 * HWF_SECOND})
#define HISTORY(log) ((log).content.history.events)

static void log_clear(struct hwf_event_log *log)
{
    hwf_log_content_clear(&log->content);
}
#define LOG HWF_CLEANUP(log_clear) struct hwf_event_log

static void boot(struct hwf_event_log *log, const char *id, double uptime_seconds)
{
    assert_true(hwf_event_log_follow_boot(log, &(struct hwf_boot){(char *)id, hwf_number(uptime_seconds)}, NOON) >= 0);
}

static struct hwf_event error(const char *code, const char *subject, enum hwf_event_severity severity)
{
    return (struct hwf_event){
        .source = "xid", .code = (char *)code, .subject = (char *)subject, .severity = severity, .count = 1};
}

static int add(struct hwf_event_log *log, const char *code, const char *subject, enum hwf_event_severity severity)
{
    struct hwf_event event = error(code, subject, severity);

    return hwf_event_log_add(log, &event, 0, 0);
}

static int64_t count_of(const struct hwf_events *events, const char *code)
{
    int64_t count = 0;

    HWF_EACH(event, events->events)
        count += hwf_text_equal(event->code, code) && event->kind == HWF_EVENT_ERROR ? event->count : 0;
    return count;
}

static void repeats_fold_for_ten_minutes_and_never_across_a_boot(void **state)
{
    LOG log = {0};

    boot(&log, "a", 100);
    assert_int_equal(add(&log, "13", "gpu:1", HWF_EVENT_INFO), 1);
    hwf_event_log_tick(&log, HWF_LOG_FOLD_SECONDS, NOON);
    assert_int_equal(add(&log, "13", "gpu:2", HWF_EVENT_INFO), 1);
    assert_int_equal(add(&log, "13", "gpu:1", HWF_EVENT_INFO), 0);
    assert_int_equal(HISTORY(log).items[1].count, 2);
    hwf_event_log_tick(&log, 1, NOON);
    assert_int_equal(add(&log, "13", "gpu:1", HWF_EVENT_INFO), 1);
    boot(&log, "b", 1);
    assert_int_equal(add(&log, "13", "gpu:1", HWF_EVENT_INFO), 1);
}

static void the_clock_runs_on_over_boots_whatever_the_wall_clock_does(void **state)
{
    const struct hwf_time next_year = {true, NOON.usec + 365 * HWF_DAY};
    LOG log = {0};

    boot(&log, "a", 100);
    hwf_event_log_follow_boot(&log, &(struct hwf_boot){"a", hwf_number(150)}, next_year);
    assert_true(log.content.history.runtime_seconds.value == 150);
    boot(&log, "b", 500);
    assert_true(log.content.history.runtime_seconds.value == 650);

    /* An id that cannot be read is no new boot, and an uptime that falls is one. */
    boot(&log, NULL, 510);
    assert_int_equal(log.content.history.boot.value, 2);
    boot(&log, NULL, 5);
    assert_int_equal(log.content.history.boot.value, 3);
}

static void no_storm_pushes_out_what_is_rare_or_lowers_a_total(void **state)
{
    uint64_t seed = 14;
    LOG log = {0};

    boot(&log, "a", 100);
    add(&log, "79", "gpu:1", HWF_EVENT_CRITICAL);
    add(&log, "92", "gpu:3", HWF_EVENT_WARNING);
    boot(&log, "b", 100);
    for (int i = 0; i < 9000; i++) {
        struct hwf_short_text part = hwf_format_short("dimm:%d", (int)(random_next(&seed) % 5000));

        hwf_event_log_tick(&log, HWF_LOG_FOLD_SECONDS + 1, NOON);
        add(&log, "storm", i % 3 == HWF_EVENT_INFO ? part.text : "gpu:1", i % 3);
        assert_true(HISTORY(log).count <= HWF_LOG_MAX_EVENTS);
    }
    assert_int_equal(HISTORY(log).items[0].kind, HWF_EVENT_BOOT);
    assert_int_equal(count_of(&log.content.history, "79"), 1);
    assert_int_equal(count_of(&log.content.history, "92"), 1);
    assert_int_equal(count_of(&log.content.totals, NULL), 9002);
    assert_true(log.content.totals.events.count <= HWF_MAX_ERROR_TOTALS + 4);
}

static void what_is_saved_line_by_line_gives_the_same_log(void **state)
{
    uint64_t seed = 7;
    LOG log = {0};
    LOG read = {0};

    boot(&log, "a", 100);
    for (int round = 0; round < 150; round++) {
        HWF_CLEANUP(hwf_log_content_clear) struct hwf_log_content line = {0};

        for (uint64_t i = random_next(&seed) % 50; i > 0; i--)
            add(&log, hwf_format_short("%d", (int)(random_next(&seed) % 40)).text, "gpu:1", i % 3);
        hwf_event_log_tick(&log, 200, NOON);
        if (log.unsaved.whole)
            log_clear(&read);
        assert_int_equal(hwf_event_log_take_unsaved(&log, &line), 0);
        assert_int_equal(hwf_event_log_apply(&read, &line), 0);
    }
    hwf_event_log_tick(&read, 0, NOON);
    assert_true(log.content.position.last_id.value > HWF_LOG_MAX_EVENTS);
    assert_true(hwf_record_equal(&hwf_log_content_record, &log.content, &read.content));
}

static void a_batch_is_bounded_and_keeps_room_for_a_serious_error(void **state)
{
    HWF_CLEANUP(hwf_batch_clear) struct hwf_batch batch = {0};
    struct hwf_event serious = error("79", "gpu:1", HWF_EVENT_CRITICAL);

    for (int i = 0; i < 5000; i++) {
        struct hwf_short_text part = hwf_format_short("gpu:%d", i);
        struct hwf_event event = error("13", part.text, HWF_EVENT_INFO);
        hwf_batch_add(&batch, &event, i);
    }
    serious.count = INT64_MAX;
    hwf_batch_add(&batch, &serious, 5000);
    hwf_batch_add(&batch, &serious, 5000);

    assert_int_equal(batch.gathered.events.count, HWF_BATCH_SHARE + 2);
    assert_int_equal(count_of(&batch.gathered, "13") + count_of(&batch.gathered, "other"), 5000);
    assert_true(count_of(&batch.gathered, "79") == INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeats_fold_for_ten_minutes_and_never_across_a_boot),
        cmocka_unit_test(the_clock_runs_on_over_boots_whatever_the_wall_clock_does),
        cmocka_unit_test(no_storm_pushes_out_what_is_rare_or_lowers_a_total),
        cmocka_unit_test(what_is_saved_line_by_line_gives_the_same_log),
        cmocka_unit_test(a_batch_is_bounded_and_keeps_room_for_a_serious_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
