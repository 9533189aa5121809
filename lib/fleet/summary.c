#include "fleet/summary.h"

#include "assess/checks/check.h"
#include "base/cleanup.h"
#include "base/hostlist.h"
#include "base/json.h"
#include "base/text.h"

#define MAX_NAMED_SUBJECTS 2

enum {
    CRITICAL,
    UNREACHABLE,
    UNKNOWN,
    WARNING,
    NEVER_MEASURED,
    SUSPECT,
    OK,
};

static const struct hwf_standing standings[] = {
    [CRITICAL] = {"critical", "critical", HWF_STATUS_CRITICAL},
    [UNREACHABLE] = {"unreachable", "unreachable", HWF_STATUS_UNKNOWN},
    [UNKNOWN] = {"unknown", "unknown", HWF_STATUS_UNKNOWN},
    [WARNING] = {"warning", "warning", HWF_STATUS_WARNING},
    [NEVER_MEASURED] = {"never_measured", "never measured", HWF_STATUS_WARNING},
    [SUSPECT] = {"suspect", "suspect", HWF_STATUS_WARNING},
    [OK] = {"ok", "ok", HWF_STATUS_OK},
};

static bool is_unmeasured(const struct hwf_fleet_member *node)
{
    return node->measured.known && !node->measured.value;
}

const struct hwf_standing *hwf_standing_of(const struct hwf_fleet_member *node)
{
    static const int by_status[] = {[HWF_NODE_UNKNOWN] = UNKNOWN,
                                    [HWF_NODE_WARNING] = WARNING,
                                    [HWF_NODE_CRITICAL] = CRITICAL,
                                    [HWF_NODE_UNREACHABLE] = UNREACHABLE};

    if (node->status != HWF_NODE_OK)
        return &standings[by_status[node->status]];
    return &standings[is_unmeasured(node) ? NEVER_MEASURED : node->problems.count > 0 ? SUSPECT : OK];
}

enum hwf_status hwf_fleet_status(const struct hwf_fleet *fleet)
{
    enum hwf_status status = fleet->warnings.count > 0 ? HWF_STATUS_UNKNOWN : HWF_STATUS_OK;

    HWF_EACH(node, fleet->nodes) {
        status = hwf_status_worse(status, hwf_standing_of(node)->severity);
        HWF_EACH(problem, node->problems)
            status = hwf_status_worse(status, problem->severity);
    }
    return status;
}

char *hwf_subjects_text(const struct hwf_strings *subjects)
{
    size_t named = subjects->count <= MAX_NAMED_SUBJECTS + 1 ? subjects->count : MAX_NAMED_SUBJECTS;
    struct hwf_buffer text = {0};

    for (size_t i = 0; i < named; i++)
        hwf_buffer_join(&text, ", ", subjects->items[i]);
    if (named < subjects->count)
        hwf_buffer_printf(&text, " and %zu more", subjects->count - named);
    return hwf_buffer_take(&text);
}

/* Gathers the nodes of which the same is said, in the order in which it is first said. */
struct gathering {
    struct hwf_fleet_groups *groups;
    HWF_LIST(struct hwf_strings) names;
    struct hwf_index positions;
    bool failed;
};

/* Nodes with the same KEY and subjects share a group, which is a copy of the first SAID. */
static void gather(struct gathering *gathering, const struct hwf_fleet_member *node, const char *key,
                   struct hwf_fleet_group said)
{
    ssize_t position = hwf_index_find(&gathering->positions, key, said.subjects);

    if (position < 0 && !gathering->failed) {
        struct hwf_fleet_group *group = HWF_LIST_ADD(*gathering->groups);

        position = (ssize_t)gathering->names.count;
        gathering->failed =
            !group || hwf_record_fill(&hwf_fleet_group_record, group, &said) < 0 || !HWF_LIST_ADD(gathering->names);
        hwf_index_set(&gathering->positions, key, said.subjects, position);
    }
    if (gathering->failed)
        return;
    struct hwf_strings *names = &gathering->names.items[position];
    if (names->count == 0 || strcmp(names->items[names->count - 1], node->instance) != 0)
        gathering->failed = hwf_strings_add(names, node->instance) < 0;
}

static int end_gathering(struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->names.count; i++) {
        struct hwf_fleet_group *group = &gathering->groups->items[i];

        group->nodes = (int64_t)gathering->names.items[i].count;
        group->hosts = hwf_hostlist_fold_short(&gathering->names.items[i]);
        gathering->failed |= !group->hosts;
        hwf_strings_clear(&gathering->names.items[i]);
    }
    gathering->groups->known = true;
    free(gathering->names.items);
    hwf_index_clear(&gathering->positions);
    return gathering->failed ? -ENOMEM : 0;
}

static int group_standings(struct hwf_fleet *fleet)
{
    struct gathering gathering = {.groups = &fleet->summary};

    for (const struct hwf_standing *standing = standings; standing < standings + HWF_COUNT(standings); standing++)
        HWF_EACH(node, fleet->nodes)
            if (hwf_standing_of(node) == standing)
                gather(&gathering, node, standing->code,
                       (struct hwf_fleet_group){.code = (char *)standing->code,
                                                .severity = (char *)hwf_status_names[standing->severity],
                                                .message = (char *)standing->words});
    return end_gathering(&gathering);
}

/* Problems in a row that differ in their part alone are said once. */
static void gather_problems(struct gathering *gathering, const struct hwf_fleet_member *node, enum hwf_status severity)
{
    const struct hwf_fleet_problem *problems = node->problems.items;

    for (size_t first = 0, end = 0; first < node->problems.count; first = end) {
        HWF_AUTO_STRINGS struct hwf_strings subjects = {0};

        for (; end < node->problems.count && problems[end].severity == problems[first].severity &&
               hwf_text_equal(problems[end].message, problems[first].message);
             end++)
            gathering->failed |= problems[end].subject && hwf_strings_add(&subjects, problems[end].subject) < 0;
        if (problems[first].severity != severity)
            continue;
        HWF_AUTO_FREE char *text = subjects.count > 0 ? hwf_subjects_text(&subjects) : NULL;
        gather(gathering, node, problems[first].message,
               (struct hwf_fleet_group){.code = problems[first].code,
                                        .severity = (char *)hwf_status_names[severity],
                                        .subjects = text,
                                        .message = problems[first].message});
    }
}

static int group_problems(struct hwf_fleet *fleet)
{
    static const enum hwf_status order[] = {HWF_STATUS_CRITICAL, HWF_STATUS_UNKNOWN, HWF_STATUS_WARNING};
    struct gathering gathering = {.groups = &fleet->problems};

    for (size_t i = 0; i < HWF_COUNT(order); i++) {
        hwf_index_clear(&gathering.positions);
        HWF_EACH(node, fleet->nodes)
            gather_problems(&gathering, node, order[i]);
    }
    return end_gathering(&gathering);
}

/* Its words hold each node's own figures, so the code and the class tell what is the same advice. */
static int group_advice(struct hwf_fleet *fleet)
{
    struct gathering gathering = {.groups = &fleet->advice};

    HWF_EACH(node, fleet->nodes)
        HWF_EACH(advice, node->advice) {
            HWF_AUTO_FREE char *key = hwf_text_format("%s %s", advice->code ? advice->code : "", node->class);

            gathering.failed |= !key;
            gather(&gathering, node, key,
                   (struct hwf_fleet_group){
                       .code = advice->code, .subjects = advice->subject, .message = advice->message});
        }
    return end_gathering(&gathering);
}

int hwf_fleet_summarize(struct hwf_fleet *fleet)
{
    int r = 0;

    fleet->nodes.known = fleet->unreachable.known = fleet->unmeasured.known = fleet->warnings.known = true;
    HWF_EACH(node, fleet->nodes) {
        if (r >= 0 && node->status == HWF_NODE_UNREACHABLE)
            r = hwf_strings_add(&fleet->unreachable, node->instance);
        if (r >= 0 && is_unmeasured(node))
            r = hwf_strings_add(&fleet->unmeasured, node->instance);
    }
    if (r >= 0)
        r = group_standings(fleet);
    if (r >= 0)
        r = group_problems(fleet);
    return r < 0 ? r : group_advice(fleet);
}
