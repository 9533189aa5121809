#include "calibrate/test/history.h"

#include "base/text.h"
#include "model/part.h"
#include "model/test_table.h"

/* A part that fails again within this time has the same fault. It then takes a burn-in of some length to end that. */
#define REPEAT_USEC (90 * HWF_DAY)
#define REPEAT_BURN_IN_SECONDS 600
/* Free memory differs from run to run. */
#define COVERAGE_SLACK 0.8
#define MAX_FAILURES 512

const struct hwf_state_format hwf_test_format = {"test", 1, &hwf_test_record};

static struct hwf_test_failure *find_failure(struct hwf_test *test, const char *subject, const char *id)
{
    HWF_EACH(failure, test->failures)
        if (hwf_is_same_part(failure->subject, failure->part_id, subject, id))
            return failure;
    return NULL;
}

static struct hwf_test_pass *find_pass(struct hwf_test *test, const char *subject)
{
    HWF_EACH(pass, test->passes)
        if (hwf_text_equal(pass->subject, subject))
            return pass;
    return NULL;
}

/* Each end of a failure comes after its start, whatever the clock did. */
static bool is_later(const struct hwf_test_failure *a, const struct hwf_test_failure *b)
{
    if (a->count != b->count && llabs(a->failed_at.usec - b->failed_at.usec) < REPEAT_USEC)
        return a->count > b->count;
    return a->failed_at.usec != b->failed_at.usec ? a->failed_at.usec > b->failed_at.usec : a->passed_at.known;
}

/* Takes from READ what is newer. With OURS_IS_SAVED, the file's last run has replaced ours whatever its date. */
static void merge(struct hwf_test *ours, struct hwf_test *read, bool ours_is_saved)
{
    HWF_EACH(failure, read->failures) {
        struct hwf_test_failure *own = find_failure(ours, failure->subject, failure->part_id);
        bool takes = failure->subject && failure->name && (!own || ours_is_saved || is_later(failure, own));
        if (takes && (own || (ours->failures.count < MAX_FAILURES && (own = HWF_LIST_ADD(ours->failures)))))
            HWF_SWAP(*own, *failure);
    }
    HWF_EACH(pass, read->passes) {
        struct hwf_test_pass *own = find_pass(ours, pass->subject);
        bool takes = pass->subject && (!own || pass->started_at.usec > own->started_at.usec);
        if (takes && (own || (ours->passes.count < MAX_FAILURES && (own = HWF_LIST_ADD(ours->passes)))))
            HWF_SWAP(*own, *pass);
    }
    if (read->screening.steps.value > ours->screening.steps.value)
        HWF_SWAP(ours->screening, read->screening);
    /* No file says so, and it would keep a node from resuming. */
    if (read->outcome == HWF_RUN_RUNNING)
        read->outcome = HWF_RUN_STOPPED;
    if (read->started_at.known && (ours_is_saved || read->started_at.usec > ours->started_at.usec)) {
        hwf_test_swap_lasting(ours, read);
        HWF_SWAP(*ours, *read);
    }
}

static void on_loaded(void *userdata, void *value, int code, const struct hwf_error *error)
{
    struct hwf_test_history *history = userdata;

    if (code >= 0)
        merge(&history->value, value, !history->file.unsaved);
    else if (code != -ENOENT)
        hwf_log(history->file.log, LOG_WARNING, "%s; earlier tests are forgotten", error->message);
    if (code >= 0)
        history->loaded(history->userdata);
}

int hwf_test_history_open(struct hwf_test_history *history, struct hwf_sources *sources, struct hwf_store *store,
                          const struct hwf_log *log)
{
    history->file = (struct hwf_state_file){.format = &hwf_test_format,
                                            .store = store,
                                            .log = log,
                                            .value = &history->value,
                                            .loaded = on_loaded,
                                            .userdata = history};
    return hwf_state_open(&history->file, sources, "tests", NULL);
}

void hwf_test_history_clear(struct hwf_test_history *history)
{
    hwf_state_close(&history->file);
    hwf_test_clear(&history->value);
    free(history->boot_id);
}

/* A new entry, or that of a failure which has ended. */
static struct hwf_test_failure *make_room(struct hwf_test *test)
{
    if (test->failures.count < MAX_FAILURES)
        return HWF_LIST_ADD(test->failures);
    HWF_EACH(failure, test->failures)
        if (failure->passed_at.known) {
            hwf_test_failure_clear(failure);
            return failure;
        }
    return NULL;
}

/* A GPU that shares the host's memory is given little of it to test. */
static bool needs_coverage(const struct hwf_test_history *history, const struct hwf_test_result *result)
{
    struct hwf_part part = hwf_part_of(result->subject);
    const struct hwf_gpu *gpu = part.type == HWF_PART_GPU ? hwf_gpus_find(&history->facts->gpus, part.name) : NULL;

    if (hwf_test_named(result->name) == 1U << HWF_TEST_MEMORY)
        return part.type == HWF_PART_NUMA;
    return hwf_test_named(result->name) == 1U << HWF_TEST_GPU_MEMORY && gpu && gpu->memory_bytes.known &&
           !gpu->shares_host_memory.value;
}

/* What it takes to end a failure only grows while that stands. A fault that took hours is not refuted in seconds. */
static void add_needs(const struct hwf_test_history *history, struct hwf_test_failure *failure,
                      const struct hwf_test *run, const struct hwf_test_result *result)
{
    double seconds = fmin(ceil(run->elapsed_seconds.value), run->duration_seconds.value);

    seconds = fmax(seconds, failure->count > 1 ? REPEAT_BURN_IN_SECONDS : 0);
    failure->needs_seconds = hwf_number(fmax(seconds, failure->needs_seconds.value));
    failure->needs_burn_in |= !hwf_test_named(result->name) || failure->count > 1;
    hwf_strings_add_unique(&failure->needs_tests, result->name);
    if (needs_coverage(history, result))
        failure->needs_coverage_ratio = hwf_number(HWF_MIN_COVERAGE);
}

static void begin_failure(struct hwf_test_failure *failure, struct hwf_time now)
{
    bool is_repeat = failure->count > 0 && now.usec - failure->failed_at.usec < REPEAT_USEC;
    int64_t count = is_repeat ? HWF_MIN(failure->count, INT32_MAX) + 1 : 1;

    hwf_test_failure_clear(failure);
    failure->count = count;
}

static void describe_failure(const struct hwf_test_history *history, struct hwf_test_failure *failure,
                             const struct hwf_test_result *result, struct hwf_time now)
{
    hwf_text_set(&failure->name, result->name);
    hwf_text_set(&failure->subject, result->subject);
    hwf_text_set(&failure->message, result->message);
    hwf_text_set(&failure->boot_id, history->boot_id);
    if (hwf_part_uuid(history->facts, result->subject))
        hwf_text_set(&failure->part_id, hwf_part_uuid(history->facts, result->subject));
    hwloc_bitmap_free(failure->cpus);
    failure->cpus = result->cpus ? hwloc_bitmap_dup(result->cpus) : NULL;
    failure->seed = result->seed;
    failure->failed_at = now;
}

void hwf_test_history_fail(struct hwf_test_history *history, const struct hwf_test *run,
                           const struct hwf_test_result *result, struct hwf_time now)
{
    struct hwf_test_failure *failure =
        find_failure(&history->value, result->subject, hwf_part_uuid(history->facts, result->subject));

    if (!failure && !(failure = make_room(&history->value)))
        return;
    if (failure->count <= 0 || failure->passed_at.known)
        begin_failure(failure, now);
    /* A bad core fails many tests of one run, and the first tells enough. */
    if (failure->failed_at.usec < run->started_at.usec || failure->failed_at.usec > now.usec)
        describe_failure(history, failure, result, now);
    add_needs(history, failure, run, result);
    hwf_state_save(&history->file);
}

void hwf_test_history_keep_run(struct hwf_test_history *history, const struct hwf_test *run)
{
    HWF_CLEANUP(hwf_test_clear) struct hwf_test copy = {0};

    if (hwf_record_fill(&hwf_test_record, &copy, run) < 0)
        return;
    hwf_test_swap_lasting(&copy, &history->value);
    HWF_SWAP(history->value, copy);

    /* Where a run may take little of the memory, as much again has to do. Screening chooses to take little. */
    HWF_EACH(part, run->parts) {
        struct hwf_test_failure *failure =
            part->verdict == HWF_VERDICT_FAIL && run->outcome == HWF_RUN_COMPLETE && !run->automatic
                ? find_failure(&history->value, part->subject, hwf_part_uuid(history->facts, part->subject))
                : NULL;
        if (failure && failure->needs_coverage_ratio.known)
            failure->needs_coverage_ratio.value = fmin(HWF_MIN_COVERAGE, COVERAGE_SLACK * part->coverage_ratio.value);
    }
    hwf_state_save(&history->file);
}

/* The CPUs of the cores that passed; NULL for none. */
static hwloc_bitmap_t passed_cpus(const struct hwf_test *run)
{
    hwloc_bitmap_t cpus = NULL;

    HWF_EACH(part, run->parts) {
        if (part->verdict == HWF_VERDICT_FAIL && hwf_part_of(part->subject).type == HWF_PART_NODE)
            return NULL;
        if (part->verdict == HWF_VERDICT_PASS && part->cpus && (cpus || (cpus = hwloc_bitmap_alloc())))
            hwloc_bitmap_or(cpus, cpus, part->cpus);
    }
    return cpus;
}

/* Cores are numbered anew when one goes offline, and CPUs are not. A failure in the test of memory lists none. */
static bool has_passed(const struct hwf_test_history *history, const struct hwf_test *run, hwloc_const_bitmap_t cpus,
                       const struct hwf_test_failure *failure)
{
    enum hwf_part_type type = hwf_part_of(failure->subject).type;

    if (type == HWF_PART_CORE && failure->cpus && !hwloc_bitmap_iszero(failure->cpus))
        return cpus && hwloc_bitmap_isincluded(failure->cpus, cpus);
    HWF_EACH(part, run->parts)
        if (hwf_is_same_part(failure->subject, failure->part_id, part->subject,
                             hwf_part_uuid(history->facts, part->subject)))
            return part->verdict == HWF_VERDICT_PASS &&
                   part->coverage_ratio.value >= failure->needs_coverage_ratio.value;
    /* No test runs on the node as such, on a module or on a link. */
    return type != HWF_PART_GPU && type != HWF_PART_OPENCL && type != HWF_PART_NUMA && type != HWF_PART_CORE &&
           run->verdict == HWF_VERDICT_PASS && (run->devices.count == 0 || hwf_strings_contain(&run->devices, "node"));
}

/* A test that was asked for and could not run is no evidence, nor is a figure that could not be judged this time. */
static bool was_run(const struct hwf_test *run, const char *name, const char *subject)
{
    bool is_figure = hwf_text_after(name, HWF_TEST_SAG) || hwf_text_after(name, HWF_TEST_PEAK);

    if (!is_figure && !hwf_test_named(name))
        return run->only.count == 0;
    HWF_EACH(result, run->tests)
        if (hwf_text_equal(result->name, name) && result->verdict == HWF_VERDICT_PASS &&
            (!is_figure || hwf_part_of(result->subject).type == hwf_part_of(subject).type))
            return true;
    return false;
}

static bool is_enough(const struct hwf_test_history *history, const struct hwf_test *run,
                      const struct hwf_test_failure *failure)
{
    /* A chip that errs now and then would pass in the end, so unasked it gets one try after a reboot. */
    if (run->automatic && (failure->needs_burn_in || hwf_text_equal(failure->boot_id, history->boot_id)))
        return false;
    HWF_EACH(name, failure->needs_tests)
        if (!was_run(run, *name, failure->subject))
            return false;
    return was_run(run, failure->name, failure->subject) && (run->burn_in || !failure->needs_burn_in) &&
           run->duration_seconds.value >= failure->needs_seconds.value;
}

static void add_pass(struct hwf_test_history *history, const struct hwf_test *run, const struct hwf_tested_part *part)
{
    const struct hwf_test_pass fresh = {.subject = part->subject,
                                        .part_id = (char *)hwf_part_uuid(history->facts, part->subject),
                                        .cpus = part->cpus,
                                        .started_at = run->started_at,
                                        .seconds = run->duration_seconds,
                                        .coverage_ratio = part->coverage_ratio,
                                        .automatic = run->automatic,
                                        .boot_id = history->boot_id};
    struct hwf_test_pass *pass = find_pass(&history->value, part->subject);

    if (!pass && !(pass = HWF_LIST_ADD(history->value.passes)))
        return;
    hwf_test_pass_clear(pass);
    hwf_record_fill(&hwf_test_pass_record, pass, &fresh);
}

static bool includes(unsigned tests, enum hwf_test_target target)
{
    return (tests & hwf_tests_of(target)) == hwf_tests_of(target);
}

void hwf_test_history_pass(struct hwf_test_history *history, const struct hwf_test *run, unsigned tests)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = passed_cpus(run);

    HWF_EACH(failure, history->value.failures)
        if (!failure->passed_at.known && is_enough(history, run, failure) && has_passed(history, run, cpus, failure))
            failure->passed_at = run->finished_at;

    if (cpus && includes(tests, HWF_TESTS_CORES))
        add_pass(history, run, &(struct hwf_tested_part){.subject = "node", .cpus = cpus});
    HWF_EACH(part, run->parts) {
        enum hwf_part_type type = hwf_part_of(part->subject).type;
        bool is_whole = type == HWF_PART_NUMA ? part->coverage_ratio.value >= HWF_MIN_COVERAGE
                                              : type != HWF_PART_CORE && includes(tests, HWF_TESTS_GPUS);
        if (part->verdict == HWF_VERDICT_PASS && is_whole)
            add_pass(history, run, part);
    }
    hwf_state_save(&history->file);
}

void hwf_test_history_screen(struct hwf_test_history *history, const struct hwf_test_results *results,
                             struct hwf_time now)
{
    struct hwf_screening *screening = &history->value.screening;
    HWF_AUTO_INDEX struct hwf_index index = {0};

    HWF_EACH(part, screening->parts)
        hwf_index_set(&index, part->subject, NULL, part - screening->parts.items);
    HWF_EACH(result, *results) {
        if (result->verdict != HWF_VERDICT_PASS || !result->subject || !hwf_test_named(result->name))
            continue;
        ssize_t position = hwf_index_find(&index, result->subject, NULL);
        struct hwf_screened_part *part =
            position >= 0 ? &screening->parts.items[position] : HWF_LIST_ADD(screening->parts);
        if (!part)
            return;
        if (position < 0) {
            part->subject = strdup(result->subject);
            hwf_index_set(&index, result->subject, NULL, part - screening->parts.items);
        }
        part->seconds = hwf_number(part->seconds.value + result->seconds.value);
        if (result->checked_bytes.known && part->checked_bytes.value < INT64_MAX - result->checked_bytes.value)
            part->checked_bytes = hwf_integer(part->checked_bytes.value + result->checked_bytes.value);
        part->tested_at = now;
    }
}
