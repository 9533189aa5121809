/* A core, memory node or GPU that is slower than others of its kind in the same machine. */
#include "assess/checks/slowness.h"
#include "base/text.h"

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
        !*details.likeness)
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
    struct hwf_expected_speed expected = {members[count / 2].speed, HWF_SILICON_VARIATION, source};
    bool accepted = assessment->baseline && assessment->baseline->accepted;

    for (size_t i = 0; i < count / 2; i++) {
        const struct hwf_measure *measure = members[i].measure;

        /* A part that an operator has accepted as it was need only stay so. */
        if (accepted && hwf_measure_is_comparable(measure) &&
            measure->figure->measured_at.usec <= assessment->baseline->taken_at.usec)
            continue;
        hwf_judge_speed(assessment, measure, expected);
    }
}

void hwf_check_like_parts(struct hwf_assessment *assessment)
{
    HWF_AUTO_MEASURES struct hwf_measures measures = {0};
    const struct hwf_figures *figures = assessment->baseline ? &assessment->baseline->figures : NULL;
    size_t count = 0;

    assessment->failed |= hwf_measures_collect(&assessment->facts->calibration, figures, &measures) < 0;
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
