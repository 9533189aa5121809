/* What a run has covered and found, as the results of tests. */
#include <inttypes.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "model/part.h"
#include "selftest/selftest.h"

/* A slip in the memory test cannot be replayed, so it takes several to name a core. */
#define SLIPS_TO_BLAME 3

struct workers {
    const struct hwf_test_worker *items;
    size_t count;
};

static struct workers workers_of(const struct hwf_selftest *test)
{
    return (struct workers){.items = test->workers, .count = test->worker_count};
}

struct builder {
    const struct hwf_selftest *test;
    struct hwf_test_results *results;
    struct hwf_test_result lost; /* stands in for a row that there was no memory for */
    bool incomplete;
};

static struct hwf_test_result *add_row(struct builder *builder, enum hwf_test_id id, struct hwf_part_text subject)
{
    struct hwf_test_result *row = HWF_LIST_ADD(*builder->results);

    if (!row)
        hwf_test_result_clear(row = &builder->lost);
    *row = (struct hwf_test_result){.name = strdup(hwf_test_types[id].name),
                                    .subject = strdup(subject.text),
                                    .cpus = hwloc_bitmap_alloc(),
                                    .seed = hwf_integer(builder->test->seed),
                                    .checks = hwf_integer(0),
                                    .errors = hwf_integer(0)};
    builder->incomplete |= row == &builder->lost || !row->name || !row->subject || !row->cpus;
    return row;
}

static void add_worker(struct hwf_test_result *row, const struct hwf_test_worker *worker, enum hwf_test_id id)
{
    if (row->cpus)
        hwloc_bitmap_set(row->cpus, worker->cpu);
    row->seconds = hwf_number(HWF_MAX(row->seconds.value, (double)worker->spent_nsec[id] / 1e9));
}

static void set_verdict(struct hwf_test_result *row, enum hwf_verdict verdict, const char *message)
{
    row->verdict = verdict;
    free(row->message);
    row->message = strdup(message);
}

static void add_core_rows(struct builder *builder, enum hwf_test_id id)
{
    struct hwf_test_result *row = NULL;
    struct hwf_error text;

    HWF_EACH(worker, workers_of(builder->test)) {
        int64_t checks = worker->checks[id];

        if (!row || worker->core != worker[-1].core) {
            row = add_row(builder, id, hwf_part_numbered(HWF_PART_CORE, worker->core));
            row->verdict = HWF_VERDICT_PASS;
        }
        add_worker(row, worker, id);
        row->checks.value += checks;
        if (checks > 0)
            continue;
        hwf_error_set(&text, "CPU %d %s", worker->cpu,
                      worker->started ? "has not run the test" : "is offline, or outside the cpuset");
        set_verdict(row, HWF_VERDICT_UNKNOWN, text.message);
    }
}

static void add_memory_row(struct builder *builder, const struct hwf_memory_pool *pool)
{
    struct hwf_test_result *row = add_row(builder, HWF_TEST_MEMORY, hwf_part_numbered(HWF_PART_NUMA, pool->node));
    int64_t checked = 0, covered = 0;
    struct hwf_error text;

    HWF_EACH(worker, workers_of(builder->test)) {
        HWF_EACH(region, worker->regions) {
            if (region->pool != pool)
                continue;
            add_worker(row, worker, HWF_TEST_MEMORY);
            covered += region->covered_bytes;
            checked += region->checked_bytes;
        }
    }
    row->checks = hwf_integer(checked / (int64_t)HWF_BLOCK_BYTES);
    row->checked_bytes = hwf_integer(checked);
    row->covered_bytes = hwf_integer(covered);
    hwf_error_set(&text, "covered %s of the %s that were safely free, and checked %s", hwf_format_bytes(covered).text,
                  hwf_format_bytes(pool->free_bytes).text, hwf_format_bytes(checked).text);
    if (covered > 0)
        set_verdict(row, HWF_VERDICT_PASS, text.message);
    else
        set_verdict(row, HWF_VERDICT_UNKNOWN,
                    pool->blocks == 0 ? "too little memory is free, or allowed" : "no memory has been checked");
}

/* Where nothing that was asked for can run, the report says so rather than nothing. */
static void add_impossible_rows(struct builder *builder)
{
    for (enum hwf_test_id id = 0; id < HWF_TESTS; id++)
        if (builder->test->tests & hwf_tests_of(HWF_TESTS_CORES) & 1U << id)
            set_verdict(add_row(builder, id, hwf_part_named(HWF_PART_NODE, NULL)), HWF_VERDICT_UNKNOWN,
                        id == HWF_TEST_COHERENCE ? "it takes two CPUs" : "this CPU lacks the instructions");
}

static void fail(struct builder *builder, enum hwf_test_id id, struct hwf_part_text subject, int64_t errors,
                 const char *message)
{
    struct hwf_test_result *found = NULL;

    HWF_EACH(row, *builder->results)
        if (hwf_text_equal(row->subject, subject.text) && hwf_text_equal(row->name, hwf_test_types[id].name))
            found = row;
    if (!found) {
        found = add_row(builder, id, subject);
        HWF_EACH(worker, workers_of(builder->test))
            if (hwf_text_equal(hwf_part_numbered(HWF_PART_CORE, worker->core).text, subject.text))
                add_worker(found, worker, id);
    }
    if (found->verdict != HWF_VERDICT_FAIL)
        set_verdict(found, HWF_VERDICT_FAIL, message);
    found->errors.value += errors;
}

static struct hwf_part_text core_or_node(int64_t core)
{
    return core == HWF_NO_CORE ? hwf_part_named(HWF_PART_NODE, NULL) : hwf_part_numbered(HWF_PART_CORE, core);
}

static void doubt(struct builder *builder, enum hwf_test_id id, const char *message)
{
    HWF_EACH(row, *builder->results)
        if (row->verdict != HWF_VERDICT_FAIL && hwf_text_equal(row->name, hwf_test_types[id].name))
            set_verdict(row, HWF_VERDICT_UNKNOWN, message);
}

static void add_ruling(struct builder *builder, const struct hwf_ruling *ruling)
{
    if (ruling->in_doubt)
        doubt(builder, ruling->test, ruling->first.message);
    else
        fail(builder, ruling->test, core_or_node(ruling->core), ruling->count, ruling->first.message);
}

/* Where every core crashes, or an instruction that was promised is illegal, the test itself is in doubt. */
static void add_crashes(struct builder *builder)
{
    bool all = !builder->test->one_core;
    struct hwf_error text;

    HWF_EACH(worker, workers_of(builder->test))
        all &= !worker->started || worker->crashes > 0;
    HWF_EACH(worker, workers_of(builder->test)) {
        int64_t count = worker->crashes;

        if (count == 0)
            continue;
        hwf_error_set(&text, "the worker on CPU %d crashed with signal %d%s", worker->cpu, worker->crash_signal,
                      all ? ", and so did all others" : "");
        if (all || worker->crash_signal == SIGILL)
            doubt(builder, worker->crash_test, text.message);
        else
            fail(builder, worker->crash_test, core_or_node(HWF_NO_CORE), count, text.message);
        if (all)
            return;
    }
}

static struct hwf_error describe(struct hwf_wrong_value value)
{
    struct hwf_error text;

    hwf_error_set(&text, "%016" PRIx64 " instead of %016" PRIx64 " (bits %016" PRIx64 ") at address %p", value.actual,
                  value.expected, value.actual ^ value.expected, value.address);
    return text;
}

static void add_shared_failures(struct builder *builder, const struct hwf_test_worker *worker)
{
    struct hwf_error text;

    for (enum hwf_test_id id = 0; id < HWF_TESTS; id++) {
        int64_t count = worker->shared_wrong[id].count;

        if (count == 0)
            continue;
        hwf_error_set(&text, "CPU %d found %s, in a cache line that cores share; any of them may be at fault",
                      worker->cpu, describe(worker->shared_wrong[id].first).message);
        fail(builder, id, core_or_node(HWF_NO_CORE), count, text.message);
    }
}

static bool is_suspect(const struct hwf_selftest *test, const struct hwf_test_worker *worker)
{
    HWF_EACH(ruling, test->judge.rulings)
        if (ruling->core == worker->core)
            return true;
    HWF_EACH(region, worker->regions)
        if (region->errors.in_core.count >= SLIPS_TO_BLAME)
            return true;
    return false;
}

static void add_slips(struct builder *builder, const struct hwf_test_worker *worker,
                      const struct hwf_memory_region *region)
{
    int64_t count = region->errors.in_core.count;
    struct hwf_error text;

    if (count == 0)
        return;
    struct hwf_wrong_value first = region->errors.in_core.first;
    if (first.actual == first.expected)
        hwf_error_set(&text, "CPU %d took the page at address %p for wrong, and at a second look it was right",
                      worker->cpu, first.address);
    else
        hwf_error_set(&text, "CPU %d found %s, straight after writing it", worker->cpu, describe(first).message);
    hwf_error_set(&text, "%s; that points to the core or its cache rather than to memory", text.message);

    bool certain = is_suspect(builder->test, worker) && !worker->ever_moved;
    fail(builder, HWF_TEST_MEMORY, core_or_node(certain ? worker->core : HWF_NO_CORE), count, text.message);
}

static void add_wrong_memory(struct builder *builder, const struct hwf_test_worker *worker,
                             const struct hwf_memory_region *region)
{
    struct hwf_error text;

    if (!region->located)
        return;
    bool suspect = is_suspect(builder->test, worker) || worker->crashes > 0;
    hwf_error_set(&text, "memory held %s", describe(region->errors.in_memory.first).message);
    if (region->wrong_physical_address)
        hwf_error_set(&text, "%s (physical 0x%" PRIx64 ")", text.message, region->wrong_physical_address);
    hwf_error_set(&text, "%s on NUMA node %d; CPU %d had written it%s", text.message, region->wrong_node, worker->cpu,
                  suspect ? ", and makes errors of its own" : " and read it back right");
    fail(builder, HWF_TEST_MEMORY,
         suspect ? core_or_node(HWF_NO_CORE) : hwf_part_numbered(HWF_PART_NUMA, region->wrong_node),
         region->errors.in_memory.count, text.message);
}

static void add_uncorrectable(struct builder *builder, const struct hwf_memory_region *region)
{
    int64_t count = region->uncorrectable.count;
    struct hwf_error text;

    if (count == 0)
        return;
    hwf_error_set(
        &text,
        "memory had an uncorrectable error at address %p on NUMA node %d; the kernel's log has the physical address",
        region->uncorrectable.first.address, region->pool->node);
    fail(builder, HWF_TEST_MEMORY, hwf_part_numbered(HWF_PART_NUMA, region->pool->node), count, text.message);
}

int hwf_selftest_results(const struct hwf_selftest *test, struct hwf_test_results *results)
{
    struct builder builder = {.test = test, .results = results, .incomplete = test->judge.incomplete};

    for (size_t i = 0; i < test->core_test_count; i++)
        add_core_rows(&builder, test->core_tests[i]);
    if (test->core_test_count == 0 && test->pools.count == 0)
        add_impossible_rows(&builder);
    HWF_EACH(pool, test->pools)
        add_memory_row(&builder, pool);
    HWF_EACH(ruling, test->judge.rulings)
        add_ruling(&builder, ruling);
    add_crashes(&builder);
    HWF_EACH(worker, workers_of(test)) {
        add_shared_failures(&builder, worker);
        HWF_EACH(region, worker->regions) {
            add_uncorrectable(&builder, region);
            add_slips(&builder, worker, region);
            add_wrong_memory(&builder, worker, region);
        }
    }
    hwf_test_result_clear(&builder.lost);
    return builder.incomplete ? -ENOMEM : 0;
}

size_t hwf_selftest_failures(const struct hwf_selftest *test)
{
    size_t count = test->judge.rulings.count;

    HWF_EACH(worker, workers_of(test)) {
        count += worker->crashes > 0;
        for (enum hwf_test_id id = 0; id < HWF_TESTS; id++)
            count += worker->shared_wrong[id].count > 0;
        HWF_EACH(region, worker->regions)
            count += region->located + (region->errors.in_core.count > 0) + (region->uncorrectable.count > 0);
    }
    return count;
}
