/* Whether the results of the benchmarks are recent and fast enough. */
#include "assess/checks/check.h"
#include "assess/checks/settings.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

/* Results go stale at every new kernel, and a busy node may take weeks to renew them: only their age tells. */
void hwf_check_age(struct hwf_assessment *assessment)
{
    HWF_AUTO_MEASURES struct hwf_measures measures = {0};
    int64_t limit_usec = assessment->settings->stale_after_usec;
    const struct hwf_measure *oldest = NULL;

    if (limit_usec == 0 || assessment->facts->calibration.state == HWF_CALIBRATION_OFF)
        return;
    assessment->failed |= hwf_measures_collect(&assessment->facts->calibration, NULL, NULL, &measures) < 0;

    HWF_EACH(measure, measures) {
        /* The others may have been measured once, on request. */
        bool is_renewed = hwf_part_of(measure->result->device).class->kept_fresh && !measure->result->peer;

        if (is_renewed && measure->last.measured_at.known &&
            (!oldest || measure->last.measured_at.usec < oldest->last.measured_at.usec))
            oldest = measure;
    }
    if (!oldest || assessment->now.usec - oldest->last.measured_at.usec <= limit_usec)
        return;

    struct hwf_short_text limit = hwf_format_duration(limit_usec), date = hwf_format_time(oldest->last.measured_at);
    struct hwf_finding *finding = hwf_report(assessment, HWF_MEASUREMENTS_STALE, HWF_STATUS_WARNING, "calibration",
                                             json_sprintf("within %s", limit.text), json_string(date.text),
                                             "%s of %s was last measured on %.10s, more than %s ago",
                                             oldest->result->name, oldest->result->device, date.text, limit.text);
    if (finding)
        hwf_text_set(&finding->benchmark, oldest->result->name);
}

/* Other guests of the same host take a core's turbo or its other thread, and memory bandwidth swings by half. */
#define GUEST_NOISE 0.2
#define GUEST_MEMORY_NOISE 0.45
/* Windows that agree have seen through the spells of seconds, and leave the host's drift over minutes. */
#define SURE_GUEST_NOISE 0.08
#define SURE_GUEST_MEMORY_NOISE 0.3

/* Settings are read every few minutes, so a part can be measured slow before its new setting is seen. */
#define SETTING_SEEN_WITHIN_USEC (10 * HWF_MINUTE)

struct expected_speed {
    double value;
    double variation;              /* by what share a good part may fall short of it, noise aside */
    struct hwf_number uncertainty; /* unknown unless it is sure */
    const char *source;
};

static bool is_of_gpu(const struct hwf_result *result)
{
    return hwf_part_of(result->device).type == HWF_PART_GPU;
}

/* UNCERTAINTY is known where both sides of the comparison are sure. */
static double allowance_for_noise(const struct hwf_assessment *assessment, const struct hwf_measure *measure,
                                  struct hwf_number uncertainty)
{
    const struct hwf_result *result = measure->result;
    double spread = result->quality == HWF_QUALITY_DISTURBED ? 0 : fmax(result->spread.value, 0);

    if (measure->figure)
        spread = fmax(spread, measure->figure->spread.value);
    if (uncertainty.known)
        spread = fmin(spread, fmax(uncertainty.value, 0));
    if (!assessment->facts->topology.hypervisor || (is_of_gpu(result) && measure->benchmark->equal_in_peers))
        return spread;
    if (uncertainty.known)
        return fmax(spread, measure->benchmark->uses_memory ? SURE_GUEST_MEMORY_NOISE : SURE_GUEST_NOISE);
    return fmax(spread, measure->benchmark->uses_memory ? GUEST_MEMORY_NOISE : GUEST_NOISE);
}

/* The first windows of a new measurement do not end a finding by their wider allowance alone. */
static struct hwf_number uncertainty_of(const struct hwf_measure *measure, size_t sample,
                                        struct expected_speed expected, bool was_slow)
{
    struct hwf_number own = measure->recent_uncertainty[sample];

    for (size_t i = 0; was_slow && !own.known && i < measure->recent_count; i++)
        own = measure->recent_uncertainty[i];
    return own.known && expected.uncertainty.known ? hwf_number(fmax(own.value, expected.uncertainty.value))
                                                   : (struct hwf_number){0};
}

static void request_recheck(struct hwf_assessment *assessment, const struct hwf_result *result)
{
    assessment->failed |= HWF_LIST_APPEND(assessment->rechecks, result) < 0;
    /* With calibration off no second measurement will come, and the fleet's rules must not wait for one. */
    if (assessment->facts->calibration.state == HWF_CALIBRATION_OFF ||
        hwf_index_find(&assessment->unconfirmed_index, result->device, NULL) >= 0)
        return;
    hwf_index_set(&assessment->unconfirmed_index, result->device, NULL, 0);
    assessment->failed |= hwf_strings_add(&assessment->unconfirmed, result->device) < 0;
}

/* Returns whether something that an administrator has set could explain the figure. */
static bool explain(struct hwf_assessment *assessment, const struct hwf_measure *measure, struct hwf_buffer *out)
{
    struct hwf_part part = hwf_part_of(measure->result->device);
    const struct hwf_gpu *gpu = part.type == HWF_PART_GPU ? hwf_gpus_find(&assessment->facts->gpus, part.name) : NULL;
    HWF_AUTO_BUFFER struct hwf_buffer changes = {0};

    /* What is set for the whole host slows all its cores alike. */
    if (!gpu && !assessment->expected)
        return false;
    if (hwf_describe_changed_settings(assessment, measure->result->device, measure->benchmark, &changes))
        hwf_buffer_printf(out, "changed settings: %s", hwf_buffer_text(&changes));
    else if (gpu && gpu->virtualization && strstr(gpu->virtualization, "vgpu"))
        hwf_buffer_add(out, "it is a virtual GPU, which shares its chip");
    return out->length > 0;
}

/*
 * The newest sample that a setting explains; unknown where none of the recent ones is explained. A setting that is
 * changed once the part is known to be slow explains nothing, and one that is put back still explains its samples.
 */
static struct hwf_time explained_until(struct hwf_assessment *assessment, const struct hwf_measure *measure,
                                       struct hwf_buffer *causes)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_SLOW, measure->result->device);

    if (earlier && earlier->severity == HWF_STATUS_CRITICAL &&
        llabs(assessment->now.usec - earlier->since.usec) > SETTING_SEEN_WITHIN_USEC)
        return (struct hwf_time){0};
    if (explain(assessment, measure, causes))
        return (struct hwf_time){
            .known = true, .usec = HWF_MAX(measure->last.measured_at.usec, earlier ? earlier->observed_at.usec : 0)};
    if (!earlier || !earlier->observed_at.known ||
        measure->recent_at[HWF_CONFIRMING_SAMPLES - 1].usec / HWF_MSEC > earlier->observed_at.usec / HWF_MSEC)
        return (struct hwf_time){0};
    hwf_buffer_add(causes, "it was measured under other settings");
    request_recheck(assessment, measure->result);
    return earlier->observed_at;
}

static void report_slow(struct hwf_assessment *assessment, const struct hwf_measure *measure,
                        struct expected_speed expected, double excess)
{
    const struct hwf_result *result = measure->result;
    HWF_AUTO_BUFFER struct hwf_buffer causes = {0};
    double typical = hwf_measure_typical(measure);
    struct hwf_time explained = explained_until(assessment, measure, &causes);
    bool is_critical = !explained.known && excess > assessment->settings->slow_critical &&
                       (!assessment->facts->topology.hypervisor || is_of_gpu(result));

    struct hwf_finding *finding =
        hwf_report(assessment, HWF_SLOW, is_critical ? HWF_STATUS_CRITICAL : HWF_STATUS_WARNING, result->device,
                   hwf_json_number(expected.value), hwf_json_number(typical),
                   "%s of %s%s%s is %s, %.0f%% slower than the %s of %s, in %d measurements in a row%s%s", result->name,
                   result->device, result->peer ? " with " : "", result->peer ? result->peer : "",
                   hwf_format_figure(hwf_number(typical), result->unit).text,
                   100 * hwf_shortfall(result->unit, typical, expected.value),
                   hwf_format_figure(hwf_number(expected.value), result->unit).text, expected.source,
                   HWF_CONFIRMING_SAMPLES, causes.length > 0 ? "; " : "", hwf_buffer_text(&causes));
    if (finding)
        hwf_text_set(&finding->benchmark, result->name);

    /* A drained node runs no job, and nobody may think of measuring it. The scheduler spaces these out. */
    if (is_critical)
        assessment->failed |= HWF_LIST_APPEND(assessment->rechecks, result) < 0;

    /* The finding may be that of another benchmark on the same part. */
    struct hwf_finding *standing = hwf_found(assessment, HWF_SLOW, result->device);
    if (standing && explained.known && explained.usec >= standing->observed_at.usec)
        standing->observed_at = explained;
}

/* Reports a part that was slow several times in a row, and asks for another measurement of one that may be. */
static void judge_speed(struct hwf_assessment *assessment, const struct hwf_measure *measure,
                        struct expected_speed expected)
{
    double limit = assessment->settings->slow_warning, min_excess = 1;
    size_t slow_samples = 0;

    /* Once slow, a part must come halfway back, so that one near the limit does not come and go. */
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_SLOW, measure->result->device);
    bool was_slow = earlier && hwf_text_equal(earlier->benchmark, measure->result->name);
    if (was_slow)
        limit -= assessment->settings->slow_warning / 2;
    /* A figure that the baseline learnt from the slow part, as after a change of method, proves nothing. */
    if (was_slow && assessment->expected && measure->figure->measured_at.usec > earlier->since.usec &&
        assessment->expected == assessment->baseline && json_is_number(earlier->expected))
        expected.value = json_number_value(earlier->expected);
    hwf_index_set(&assessment->judged, measure->result->device, measure->result->name, 0);

    for (; slow_samples < measure->recent_count; slow_samples++) {
        struct hwf_number uncertainty = uncertainty_of(measure, slow_samples, expected, was_slow);
        double excess = hwf_shortfall(measure->result->unit, measure->recent[slow_samples], expected.value) -
                        expected.variation - allowance_for_noise(assessment, measure, uncertainty);
        if (excess <= limit)
            break;
        min_excess = fmin(min_excess, excess);
    }
    if (slow_samples == HWF_CONFIRMING_SAMPLES) {
        report_slow(assessment, measure, expected, min_excess);
    } else if (slow_samples > 0) {
        if (was_slow)
            hwf_keep(assessment, HWF_SLOW, measure->result->device);
        request_recheck(assessment, measure->result);
    }
}

/* Cores are numbered anew when one goes offline, and a new cpuset changes what "node" measures. */
static bool is_comparable(const struct hwf_measure *measure)
{
    const struct hwf_figure *figure = measure->figure;

    if (!figure || !figure->value.known || hwf_cpu_count(figure->cpus) != hwf_cpu_count(measure->result->cpus))
        return false;
    return hwf_part_of(figure->device).type != HWF_PART_CORE || hwf_cpu_count(figure->cpus) == 0 ||
           hwloc_bitmap_isequal(figure->cpus, measure->result->cpus);
}

/* Fills zeroed RET, with the figures of EXPECTED, which may be NULL. */
static void collect_measures(struct hwf_assessment *assessment, const struct hwf_baseline *expected,
                             const struct hwf_pairs *pairs, struct hwf_measures *ret)
{
    const struct hwf_facts *facts = assessment->facts;
    HWF_AUTO_JSON json_t *subjects =
        expected && facts->calibration.results.count > 0 ? hwf_gpu_subjects_in(expected, &facts->gpus, pairs) : NULL;

    assessment->failed |=
        hwf_measures_collect(&facts->calibration, expected ? &expected->figures : NULL, subjects, ret) < 0;
}

void hwf_compare_speed(struct hwf_assessment *assessment)
{
    HWF_AUTO_MEASURES struct hwf_measures measures = {0};
    bool is_reference = assessment->expected == assessment->reference;

    collect_measures(assessment, assessment->expected, assessment->pairs, &measures);
    HWF_EACH(measure, measures) {
        /* Which cores are the favoured ones differs from chip to chip. */
        if (!is_comparable(measure) || (is_reference && hwf_part_of(measure->result->device).type == HWF_PART_CORE))
            continue;
        struct expected_speed expected = {.value = measure->figure->value.value,
                                          .variation = is_reference ? HWF_SILICON_VARIATION : 0,
                                          .uncertainty = measure->figure->uncertainty,
                                          .source = assessment->origin};
        judge_speed(assessment, measure, expected);
    }
}

struct member {
    char group[256]; /* equal for measures that should give the same figure */
    const struct hwf_part_class *class;
    double speed;
    const struct hwf_measure *measure;
};

static bool make_member(const struct hwf_facts *facts, const struct hwf_measure *measure, struct member *ret)
{
    const struct hwf_result *result = measure->result;
    struct hwf_part part = hwf_part_of(result->device);
    struct hwf_part_details details;

    if (!measure->benchmark->equal_in_peers || result->peer || !hwf_part_find(part, facts, &details) ||
        !*details.likeness || (part.type == HWF_PART_GPU && hwf_gpu_is_out_of_use(details.entry)))
        return false;
    *ret = (struct member){.class = part.class, .speed = hwf_measure_typical(measure), .measure = measure};
    snprintf(ret->group, sizeof ret->group, "%s|%s|%d|%s|%s", part.class->prefix, result->name,
             hwf_cpu_count(result->cpus), details.likeness, result->method ? result->method : "");
    return true;
}

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    int order = strcmp(a->group, b->group);

    return order != 0 ? order : (a->speed > b->speed) - (a->speed < b->speed);
}

static void judge_group(struct hwf_assessment *assessment, const struct member *members, size_t count)
{
    char source[64];
    snprintf(source, sizeof source, "other %s of its kind", members->class->plural);

    /* The median; of two, the faster. */
    struct expected_speed expected = {.value = members[count / 2].speed,
                                      .variation = HWF_SILICON_VARIATION,
                                      .uncertainty = members[count / 2].measure->last.uncertainty,
                                      .source = source};
    bool accepted = assessment->baseline && assessment->baseline->accepted;

    for (size_t i = 0; count > 1 && i < count; i++) {
        const struct hwf_measure *measure = members[i].measure;

        /* A part that an operator has accepted as it was need only stay so. */
        if (accepted && is_comparable(measure) &&
            measure->figure->measured_at.usec <= assessment->baseline->taken_at.usec)
            continue;
        judge_speed(assessment, measure, expected);
    }
}

/* A core, memory node or GPU that is slower than others of its kind in the same machine. */
void hwf_check_like_parts(struct hwf_assessment *assessment)
{
    HWF_AUTO_MEASURES struct hwf_measures measures = {0};
    size_t count = 0;

    collect_measures(assessment, assessment->baseline, &assessment->baseline_pairs, &measures);
    HWF_AUTO_FREE struct member *members = calloc(measures.count + 1, sizeof *members);
    if (!members) {
        assessment->failed = true;
        return;
    }
    HWF_EACH(measure, measures)
        count += make_member(assessment->facts, measure, &members[count]);
    qsort(members, count, sizeof *members, compare_members);

    for (size_t first = 0, next = 1; first < count; next++)
        if (next == count || strcmp(members[first].group, members[next].group) != 0) {
            judge_group(assessment, members + first, next - first);
            first = next;
        }
}

/* A slow part that could not be compared again, as after the loss of the cache, is not cleared by that. */
void hwf_keep_unjudged(struct hwf_assessment *assessment)
{
    HWF_EACH(finding, *assessment->earlier)
        if (hwf_code_of(finding->code) == HWF_SLOW &&
            hwf_index_find(&assessment->judged, finding->subject, finding->benchmark) < 0)
            hwf_keep(assessment, HWF_SLOW, finding->subject);
    assessment->failed |= assessment->judged.failed;
}
