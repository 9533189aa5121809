/*
 * The method of packaging/prometheus/hwfacts-recording.rules.yml, which docs/prometheus.md explains. A test holds the
 * two to each other.
 */
#include "base/json.h"
#include "base/quantile.h"
#include "base/text.h"
#include "fleet/member.h"
#include "model/benchmark.h"
#include "model/part.h"

#define DEVIATIONS 4.75
#define DEVIATION_OVER_MEDIAN_DEVIATION 1.4826
#define MIN_ASPECT_ALLOWANCE 0.10
#define MIN_FIGURE_ALLOWANCE 0.12
#define MIN_AMOUNT_RATIO 0.98

#define ON(type) (1U << HWF_PART_##type)
#define MEMORIES (ON(NODE) | ON(NUMA))

static const char compute[] = "compute", memory[] = "memory", latency[] = "latency", transfer[] = "link";

static const struct figure {
    const char *benchmark;
    const char *aspect;
    unsigned parts;
} figures[] = {
    {"fp64_scalar", compute, ON(NODE)},
    {"fp64_simd", compute, ON(NODE) | ON(GPU)},
    {"fp32_simd", compute, ON(NODE) | ON(GPU)},
    {"fp16_tensor", compute, ON(GPU)},
    {"memory_read", memory, MEMORIES | ON(GPU)},
    {"memory_triad", memory, MEMORIES | ON(GPU)},
    {"memory_write", memory, MEMORIES},
    {"memory_copy", memory, MEMORIES},
    {"spmv", memory, ON(GPU)},
    {"memory_latency", latency, ON(NODE)},
    {"host_to_device", transfer, ON(GPU)},
    {"device_to_host", transfer, ON(GPU)},
};

static const struct figure *figure_of(const char *benchmark)
{
    for (size_t i = 0; i < HWF_COUNT(figures); i++)
        if (hwf_text_equal(figures[i].benchmark, benchmark))
            return &figures[i];
    return NULL;
}

/* Between a figure and a speed, in either direction. */
static double turn(const struct figure *figure, double value)
{
    return figure->aspect == latency ? 1 / value : value;
}

static void add_speed(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_facts *facts,
                      const struct hwf_result *result)
{
    const struct figure *figure = figure_of(result->name);

    if (figure && (figure->parts & 1U << hwf_part_of(result->device).type) && !result->peer && !result->kind.known &&
        hwf_result_is_usable(result) && result->value.value > 0)
        hwf_add_trait(comparison, member,
                      (struct hwf_trait){.id = HWF_TRAIT_SPEED,
                                         .unconfirmed = hwf_strings_contain(&facts->health.unconfirmed, result->device),
                                         .name = figure->benchmark,
                                         .place = hwf_intern(comparison, result->device),
                                         .detail = hwf_intern(comparison, result->method),
                                         .number = turn(figure, result->value.value)});
}

/* A GPU without figures cannot be an outlier, so that it has none is compared. */
static void add_measured_gpus(struct hwf_comparison *comparison, struct hwf_member *member, size_t first_speed)
{
    HWF_AUTO_INDEX struct hwf_index measured = {0};
    const char *last = NULL;

    for (size_t i = first_speed; i < member->traits.count; last = member->traits.items[i++].place)
        if (member->traits.items[i].place != last)
            hwf_index_set(&measured, member->traits.items[i].place, NULL, 0);
    HWF_EACH(part, member->parts) {
        bool is_measured = hwf_index_find(&measured, part->subject, NULL) >= 0;

        if (part->id == HWF_TRAIT_GPU && member->shown.measured.value)
            hwf_add_trait(comparison, member,
                          (struct hwf_trait){.id = HWF_TRAIT_GPU_MEASURED,
                                             .place = part->subject,
                                             .text = is_measured ? "measured" : "not measured",
                                             .number = is_measured});
    }
}

void hwf_collect_speeds(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_facts *facts)
{
    size_t first = member->traits.count;

    HWF_EACH(result, facts->calibration.results)
        add_speed(comparison, member, facts, result);
    /* A document may have the summary without its results. */
    HWF_EACH(figure, member->shown.figures)
        if (!hwf_calibration_find(&facts->calibration, figure->name, figure->device))
            add_speed(comparison, member, facts,
                      &(struct hwf_result){.name = figure->name, .device = figure->device, .value = figure->value});
    add_measured_gpus(comparison, member, first);
}

/* One figure's ratio to its median, or the mean of those of one aspect of a part. */
struct ratio {
    struct hwf_trait *worst;
    enum hwf_part_type level;
    const char *aspect;
    const char *benchmark; /* NULL for a mean */
    double value;
};

struct ratios {
    HWF_LIST_MEMBERS(struct ratio);
};

static void ratios_clear(struct ratios *ratios)
{
    free(ratios->items);
}

static int compare_yardsticks(const void *first, const void *second)
{
    const struct ratio *a = first, *b = second;

    if (a->level != b->level)
        return (int)a->level - (int)b->level;
    return a->aspect != b->aspect ? strcmp(a->aspect, b->aspect) : hwf_compare_addresses(a->benchmark, b->benchmark);
}

/* The node's own aspect comes right before that of its NUMA nodes. */
static int compare_parts(const struct ratio *a, const struct ratio *b)
{
    if (a->worst->member != b->worst->member)
        return hwf_compare_addresses(a->worst->member, b->worst->member);
    if (a->aspect != b->aspect)
        return strcmp(a->aspect, b->aspect);
    if (a->level != b->level)
        return (int)a->level - (int)b->level;
    return a->worst->subject == b->worst->subject ? 0 : strcmp(a->worst->subject, b->worst->subject);
}

static int compare_lowest_first(const void *first, const void *second)
{
    const struct ratio *a = first, *b = second;
    int order = compare_parts(a, b);

    return order != 0 ? order : (a->value > b->value) - (a->value < b->value);
}

static void add_ratios(struct hwf_comparison *comparison, const struct hwf_trait_set *set, struct ratios *ratios)
{
    double median = hwf_set_median(comparison, set);
    struct ratio ratio = {.level = hwf_part_of(set->items[0]->place).type,
                          .aspect = figure_of(set->items[0]->name)->aspect,
                          .benchmark = set->items[0]->name};

    for (size_t i = 0; median > 0 && i < set->count; i++) {
        ratio.worst = set->items[i];
        ratio.worst->median = median;
        ratio.value = ratio.worst->number / median;
        comparison->failed |= HWF_LIST_APPEND(*ratios, ratio) < 0;
        HWF_EACH(figure, ratio.worst->member->shown.figures)
            if (strcmp(figure->device, ratio.worst->subject) == 0 && strcmp(figure->name, ratio.benchmark) == 0)
                figure->class_ratio = hwf_number(ratio.value);
    }
}

/* A mean has less noise than its figures. Those of the summary are judged too, since one can fall alone. */
static void choose_judged(struct hwf_comparison *comparison, struct ratios *all, struct ratios *ret)
{
    HWF_LIST_SORT(*all, compare_lowest_first);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        struct ratio mean = all->items[first];
        double sum = 0;

        for (; end < all->count && compare_parts(&mean, &all->items[end]) == 0; end++) {
            sum += all->items[end].value;
            if (mean.level == HWF_PART_NODE && hwf_summary_figure_of(all->items[end].benchmark))
                comparison->failed |= HWF_LIST_APPEND(*ret, all->items[end]) < 0;
        }
        mean.benchmark = NULL;
        mean.value = sum / (double)(end - first);
        if (mean.aspect != latency)
            comparison->failed |= HWF_LIST_APPEND(*ret, mean) < 0;
    }
}

static void find_low(struct hwf_comparison *comparison, const struct ratio *ratios, size_t count, struct ratios *low)
{
    HWF_AUTO_FREE double *deviations = calloc(count, sizeof *deviations);
    size_t own = 0;

    comparison->failed |= !deviations;
    for (size_t i = 0; deviations && i < count; i++)
        if (!ratios[i].worst->member->is_guest)
            deviations[own++] = fabs(ratios[i].value - 1);
    double scatter = DEVIATION_OVER_MEDIAN_DEVIATION * hwf_quantile(deviations, own, 0.5);
    double limit = 1 - fmax(DEVIATIONS * scatter, ratios->benchmark ? MIN_FIGURE_ALLOWANCE : MIN_ASPECT_ALLOWANCE);

    for (size_t i = 0; i < count; i++)
        if (ratios[i].value < limit && !ratios[i].worst->unconfirmed)
            comparison->failed |= HWF_LIST_APPEND(*low, ratios[i]) < 0;
}

static void add_outlier(struct hwf_comparison *comparison, const struct hwf_trait *trait, struct hwf_outlier outlier)
{
    outlier.instance = trait->member->shown.instance;
    outlier.class = trait->member->shown.class;
    outlier.part = (char *)(trait->place ? trait->subject : "node");
    hwf_keep_record(comparison, &comparison->fleet.outliers, &hwf_outlier_record, &outlier);
}

static void report_slow(struct hwf_comparison *comparison, const struct ratio *low, bool is_explained)
{
    struct hwf_trait *trait = low->worst;
    const struct figure *figure = figure_of(trait->name);
    const char *unit = hwf_benchmark_find(trait->name)->unit;
    struct hwf_outlier outlier = {.aspect = (char *)low->aspect,
                                  .kind = "speed",
                                  .ratio = hwf_number(low->value),
                                  .benchmark = (char *)trait->name,
                                  .actual = hwf_number(turn(figure, trait->number)),
                                  .expected = hwf_number(turn(figure, trait->median))};
    struct hwf_short_text actual = hwf_format_figure(outlier.actual, unit);
    double percent = 100 * trait->number / trait->median;

    add_outlier(comparison, trait, outlier);
    if (is_explained)
        return;
    trait->text = hwf_intern_format(comparison, "%s (%.0f%%)", actual.text, percent);
    hwf_add_problem(comparison, trait, "slower_than_class", "slow %s: %s is %s, %.0f%% of the speed of its class (%s)",
                    low->aspect, trait->name, actual.text, percent, hwf_format_figure(outlier.expected, unit).text);
}

/* Slow memory shows in the node and in each of its NUMA nodes. Those are named only where half or fewer are slow. */
static void report_low(struct hwf_comparison *comparison, struct ratios *low)
{
    size_t count = 0;

    HWF_LIST_SORT(*low, compare_lowest_first);
    for (size_t i = 0; i < low->count; i++)
        if (count == 0 || compare_parts(&low->items[count - 1], &low->items[i]) != 0)
            low->items[count++] = low->items[i];

    for (size_t i = 0, explained_until = 0; i < count; i++) {
        const struct ratio *ratio = &low->items[i];
        const struct hwf_member *member = ratio->worst->member;
        size_t end = i + 1;

        while (ratio->level == HWF_PART_NODE && end < count && low->items[end].level == HWF_PART_NUMA &&
               low->items[end].worst->member == member && low->items[end].aspect == ratio->aspect)
            end++;
        report_slow(comparison, ratio, i < explained_until);
        if (ratio->level == HWF_PART_NODE && 2 * (int64_t)(end - i - 1) > member->shape.numa_nodes)
            explained_until = end;
    }
}

/* Once an outlier has its text, the others of its set get theirs, and the set is a difference like any other. */
static void describe_others(struct hwf_comparison *comparison, const struct hwf_trait_set *set)
{
    const struct hwf_trait *first = set->items[0];
    bool has_outlier = false;

    for (size_t i = 0; i < set->count; i++)
        has_outlier |= set->items[i]->text != NULL;
    if (!has_outlier)
        return;
    struct hwf_number median = hwf_number(turn(figure_of(first->name), first->median));
    const char *text = hwf_intern_format(comparison, "about %s",
                                         hwf_format_figure(median, hwf_benchmark_find(first->name)->unit).text);
    for (size_t i = 0; i < set->count; i++)
        if (!set->items[i]->text)
            set->items[i]->text = text;
}

void hwf_judge_speeds(struct hwf_comparison *comparison, const struct hwf_trait_sets *sets)
{
    HWF_CLEANUP(ratios_clear) struct ratios all = {0}, judged = {0}, low = {0};

    HWF_EACH(set, *sets)
        if (set->items[0]->id == HWF_TRAIT_SPEED)
            add_ratios(comparison, set, &all);
    choose_judged(comparison, &all, &judged);
    HWF_LIST_SORT(judged, compare_yardsticks);
    for (size_t first = 0, end = 1; first < judged.count; first = end++) {
        while (end < judged.count && compare_yardsticks(&judged.items[first], &judged.items[end]) == 0)
            end++;
        find_low(comparison, judged.items + first, end - first, &low);
    }

    report_low(comparison, &low);
    HWF_EACH(set, *sets)
        if (set->items[0]->id == HWF_TRAIT_SPEED)
            describe_others(comparison, set);
}

static void report_lack(struct hwf_comparison *comparison, const struct hwf_trait *trait, double median)
{
    const struct hwf_trait_kind *kind = &hwf_trait_kinds[trait->id];
    struct hwf_buffer *shortfall = &trait->member->shortfall;

    add_outlier(comparison, trait,
                (struct hwf_outlier){.aspect = (char *)kind->amount,
                                     .kind = "amount",
                                     .ratio = hwf_number(trait->number / median),
                                     .actual = hwf_number(trait->number),
                                     .expected = hwf_number(median)});
    if (!(trait->member->explained & kind->explains))
        hwf_add_problem(comparison, trait, "unlike_class", "%s is %s, %.0f%% of the median of its class", trait->name,
                        trait->text, 100 * trait->number / median);
    if (kind->lack)
        hwf_buffer_printf(shortfall, "%s %s %s where its class has %s", shortfall->length > 0 ? ", and" : "it has",
                          trait->text, kind->lack,
                          trait->tolerance > 0 ? hwf_format_bytes((int64_t)fmin(median, 9e18)).text
                                               : hwf_format_short("%g", median).text);
    comparison->failed |= shortfall->failed;
}

void hwf_judge_amounts(struct hwf_comparison *comparison, const struct hwf_trait_sets *sets)
{
    HWF_EACH(set, *sets) {
        double median = hwf_trait_kinds[set->items[0]->id].amount ? hwf_set_median(comparison, set) : 0;

        for (size_t i = 0; median > 0 && i < set->count; i++)
            if (set->items[i]->number / median < MIN_AMOUNT_RATIO)
                report_lack(comparison, set->items[i], median);
    }
}
