/* A core, memory node or GPU that is slower than its like in the same machine. */
#include "assess/checks/slowness.h"
#include "base/text.h"

struct member {
    char group[256]; /* equal for measures that should give the same figure */
    const char *source;
    double speed;
    const struct hwf_measure *measure;
};

/* Each of these writes what makes parts alike, or returns false where that is not known. */
static bool core_likeness(const struct hwf_facts *facts, const char *name, struct hwf_buffer *likeness)
{
    const struct hwf_topology *topology = &facts->topology;
    int64_t id;

    if (hwf_text_to_integer(name, 10, &id) < 0 || id < 0 || (size_t)id >= topology->cores.count)
        return false;
    hwf_buffer_printf(likeness, "kind %lld", (long long)topology->cores.items[id].kind.value);
    return topology->cores.items[id].kind.known || topology->core_kinds.count == 1;
}

static bool node_likeness(const struct hwf_facts *facts, const char *name, struct hwf_buffer *likeness)
{
    int64_t id;

    if (hwf_text_to_integer(name, 10, &id) < 0)
        return false;
    HWF_EACH(node, facts->topology.numa_nodes)
        if (node->id == id) {
            hwf_buffer_printf(likeness, "%s, %d CPUs", node->memory_kind ? node->memory_kind : "",
                              hwf_cpu_count(node->cpus));
            return true;
        }
    return false;
}

static bool gpu_likeness(const struct hwf_facts *facts, const char *name, struct hwf_buffer *likeness)
{
    HWF_EACH(gpu, facts->gpus.gpus)
        if (hwf_text_equal(gpu->pci_address, name) && (gpu->pci_id || gpu->model)) {
            hwf_buffer_printf(likeness, "%s, %zu partitions", gpu->pci_id ? gpu->pci_id : gpu->model,
                              gpu->partitions.count);
            return true;
        }
    return false;
}

static const struct part_type {
    const char *prefix;
    const char *source;
    bool (*likeness)(const struct hwf_facts *facts, const char *name, struct hwf_buffer *likeness);
} part_types[] = {
    {"core:", "its like cores", core_likeness},
    {"numa:", "its like memory nodes", node_likeness},
    {"gpu:", "its like GPUs", gpu_likeness},
};

static bool make_member(const struct hwf_facts *facts, const struct hwf_measure *measure, struct member *ret)
{
    const struct hwf_result *result = measure->result;

    if (!measure->benchmark->equal_in_peers || result->peer)
        return false;
    for (const struct part_type *type = part_types; type < part_types + HWF_COUNT(part_types); type++) {
        HWF_AUTO_BUFFER struct hwf_buffer likeness = {0};
        const char *name = hwf_text_after(result->device, type->prefix);

        if (!name || !type->likeness(facts, name, &likeness))
            continue;
        *ret = (struct member){.source = type->source, .speed = hwf_measure_typical(measure), .measure = measure};
        snprintf(ret->group, sizeof ret->group, "%s|%s|%d|%s|%s", type->prefix, result->name,
                 hwf_cpu_count(result->cpus), hwf_buffer_text(&likeness), result->method ? result->method : "");
        return true;
    }
    return false;
}

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    int order = strcmp(a->group, b->group);

    return order != 0 ? order : (a->speed > b->speed) - (a->speed < b->speed);
}

static void judge_group(struct hwf_assessment *assessment, const struct member *members, size_t count)
{
    /* The median; of two, the faster. */
    struct hwf_expected_speed expected = {members[count / 2].speed, HWF_SILICON_VARIATION, members->source};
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
