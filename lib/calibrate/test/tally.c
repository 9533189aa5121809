#include "calibrate/test/tally.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "model/part.h"
#include "model/test_table.h"

static void add_count(struct hwf_integer *sum, struct hwf_integer more)
{
    if (more.known && __builtin_add_overflow(sum->value, more.value, &sum->value))
        sum->value = INT64_MAX;
    sum->known |= more.known;
}

static bool add_cpus(hwloc_bitmap_t *sum, hwloc_const_bitmap_t more)
{
    if (more && !*sum)
        *sum = hwloc_bitmap_alloc();
    return !more || (*sum && hwloc_bitmap_or(*sum, *sum, more) == 0);
}

/* The first failure keeps its message and seed. A round that could not tell takes nothing from one that could. */
static bool merge(struct hwf_test_result *sum, const struct hwf_test_result *more)
{
    if (more->verdict > sum->verdict) {
        sum->verdict = more->verdict;
        sum->seed = more->verdict == HWF_VERDICT_FAIL ? more->seed : sum->seed;
        hwf_text_set(&sum->message, more->message);
    } else if (more->verdict == HWF_VERDICT_PASS && sum->verdict == HWF_VERDICT_PASS) {
        /* It has the figures of one step, and is written anew from the sums. */
        hwf_text_set(&sum->message, NULL);
    }
    if (more->seconds.known)
        sum->seconds = hwf_number(sum->seconds.value + more->seconds.value);
    add_count(&sum->checks, more->checks);
    add_count(&sum->errors, more->errors);
    add_count(&sum->checked_bytes, more->checked_bytes);
    /* Nothing tells whether two steps got the same pages. */
    if (more->covered_bytes.value > sum->covered_bytes.value)
        sum->covered_bytes = more->covered_bytes;
    if (more->value.known) {
        sum->value = more->value;
        hwf_text_set(&sum->unit, more->unit);
    }
    return add_cpus(&sum->cpus, more->cpus);
}

bool hwf_test_tally_add(struct hwf_test_tally *tally, const struct hwf_test_result *result)
{
    if (!result->name || !result->subject)
        return false;

    ssize_t position = hwf_index_find(&tally->index, result->name, result->subject);
    bool had_failed = position >= 0 && tally->results.items[position].verdict == HWF_VERDICT_FAIL;
    if (position >= 0) {
        tally->failed |= !merge(&tally->results.items[position], result);
    } else {
        hwf_index_set(&tally->index, result->name, result->subject, (ssize_t)tally->results.count);
        if (hwf_test_results_add(&tally->results, result) < 0) {
            hwf_index_clear(&tally->index);
            tally->failed = true;
        }
    }
    return result->verdict == HWF_VERDICT_FAIL && !had_failed;
}

void hwf_test_tally_add_all(struct hwf_test_tally *tally, const struct hwf_test_results *results)
{
    HWF_EACH(result, *results)
        hwf_test_tally_add(tally, result);
}

void hwf_test_tally_clear(struct hwf_test_tally *tally)
{
    hwf_test_results_clear(&tally->results);
    hwf_index_clear(&tally->index);
    *tally = (struct hwf_test_tally){0};
}

static int rank(enum hwf_verdict verdict)
{
    return verdict == HWF_VERDICT_FAIL ? 0 : verdict == HWF_VERDICT_UNKNOWN ? 1 : 2;
}

static int compare_subjects(const char *a, const char *b)
{
    int order = (int)hwf_part_of(a).type - (int)hwf_part_of(b).type;

    return order != 0 ? order : strverscmp(a, b);
}

static int compare_results(const void *first, const void *second)
{
    const struct hwf_test_result *a = first, *b = second;
    /* In the order of the table, and what a burn-in judges after that. */
    unsigned a_place = hwf_test_named(a->name) - 1, b_place = hwf_test_named(b->name) - 1;

    if (a->verdict != b->verdict)
        return rank(a->verdict) - rank(b->verdict);
    if (a_place != b_place)
        return a_place < b_place ? -1 : 1;
    return strcmp(a->name, b->name) != 0 ? strcmp(a->name, b->name) : compare_subjects(a->subject, b->subject);
}

static int compare_parts(const void *a, const void *b)
{
    return compare_subjects(((const struct hwf_tested_part *)a)->subject, ((const struct hwf_tested_part *)b)->subject);
}

static struct hwf_integer memory_of(const struct hwf_facts *facts, struct hwf_part part)
{
    const struct hwf_gpu *gpu = part.type == HWF_PART_GPU ? hwf_gpus_find(&facts->gpus, part.name) : NULL;

    HWF_EACH(node, facts->topology.numa_nodes)
        if (part.type == HWF_PART_NUMA && node->id == hwf_part_number(part).value)
            return node->memory_bytes;
    return gpu ? gpu->memory_bytes : (struct hwf_integer){0};
}

static int add_to_part(const struct hwf_test_result *result, const struct hwf_facts *facts, struct hwf_index *index,
                       struct hwf_test *run)
{
    struct hwf_part named = hwf_part_of(result->subject);
    ssize_t position = hwf_index_find(index, result->subject, NULL);
    struct hwf_tested_part *part = position >= 0 ? &run->parts.items[position] : HWF_LIST_ADD(run->parts);

    if (!part)
        return -ENOMEM;
    if (position < 0) {
        *part = (struct hwf_tested_part){.subject = strdup(result->subject), .verdict = result->verdict};
        hwf_index_set(index, result->subject, NULL, part - run->parts.items);
    }
    if (rank(result->verdict) < rank(part->verdict))
        part->verdict = result->verdict;
    if (result->seconds.known)
        part->seconds = hwf_number(part->seconds.value + result->seconds.value);
    if (result->covered_bytes.known && memory_of(facts, named).value > 0)
        part->coverage_ratio = hwf_number(fmin((double)result->covered_bytes.value / memory_of(facts, named).value, 1));
    return part->subject && (named.type != HWF_PART_CORE || add_cpus(&part->cpus, result->cpus)) ? 0 : -ENOMEM;
}

/* Else a large node's document would have thousands of entries that all say the same. */
static void add_folded(struct hwf_test_tally *folded, const struct hwf_topology *topology,
                       struct hwf_test_result result)
{
    const struct hwf_core *core = hwf_part_core(hwf_part_of(result.subject), topology);
    struct hwf_part_text package = hwf_part_numbered(HWF_PART_PACKAGE, core ? core->package.value : 0);

    if (core && result.verdict == HWF_VERDICT_PASS) {
        result.subject = package.text;
        result.message = NULL;
    }
    hwf_test_tally_add(folded, &result);
}

static char *describe_pass(const struct hwf_test_result *result)
{
    int cpus = result->cpus ? hwloc_bitmap_weight(result->cpus) : 0;

    if (result->covered_bytes.known)
        return hwf_text_format("%s kept what was written, with %s checked in all",
                               hwf_format_bytes(result->covered_bytes.value).text,
                               hwf_format_bytes(result->checked_bytes.value).text);
    if (!hwf_test_named(result->name))
        return hwf_text_format("none in %" PRId64 " looks", result->checks.value);
    if (result->checks.value == 1)
        return strdup("1 answer was right");
    if (cpus > 0)
        return hwf_text_format("%" PRId64 " answers of %d CPU%s were right", result->checks.value, cpus,
                               cpus > 1 ? "s" : "");
    return hwf_text_format("%" PRId64 " answers were right", result->checks.value);
}

static enum hwf_verdict verdict_of(const struct hwf_test *run)
{
    enum hwf_verdict worst = run->tests.count > 0 ? run->tests.items[0].verdict : HWF_VERDICT_UNKNOWN;

    return worst == HWF_VERDICT_PASS && run->outcome != HWF_RUN_COMPLETE ? HWF_VERDICT_UNKNOWN : worst;
}

int hwf_test_tally_describe(const struct hwf_test_tally *tally, const struct hwf_facts *facts, struct hwf_test *run)
{
    HWF_CLEANUP(hwf_test_tally_clear) struct hwf_test_tally folded = {0};
    HWF_AUTO_INDEX struct hwf_index parts = {0};

    HWF_EACH(result, tally->results) {
        add_folded(&folded, &facts->topology, *result);
        /* That no error was logged says nothing of a part that no test ran on. */
        if ((hwf_test_named(result->name) || result->verdict != HWF_VERDICT_PASS) &&
            add_to_part(result, facts, &parts, run) < 0)
            return -ENOMEM;
    }
    if (tally->failed || folded.failed || parts.failed)
        return -ENOMEM;
    HWF_SWAP(run->tests, folded.results);
    HWF_EACH(result, run->tests)
        if (!result->message)
            result->message = result->verdict == HWF_VERDICT_PASS   ? describe_pass(result)
                              : result->verdict == HWF_VERDICT_FAIL ? strdup("an answer was wrong")
                                                                    : strdup("it did not run");
    HWF_LIST_SORT(run->tests, compare_results);
    HWF_LIST_SORT(run->parts, compare_parts);
    run->tests.known = run->parts.known = true;
    run->verdict = verdict_of(run);
    return 0;
}
