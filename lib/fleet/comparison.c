#include "base/json.h"
#include "base/quantile.h"
#include "base/text.h"
#include "fleet/member.h"
#include "model/part.h"

struct hwf_comparison *hwf_comparison_new(void)
{
    struct hwf_comparison *comparison = calloc(1, sizeof *comparison);

    if (comparison)
        comparison->texts = json_object();
    return comparison;
}

void hwf_comparison_free(struct hwf_comparison *comparison)
{
    if (!comparison)
        return;
    HWF_EACH(member, comparison->members) {
        if (!*member)
            continue;
        hwf_fleet_member_clear(&(*member)->shown);
        hwf_buffer_clear(&(*member)->shortfall);
        free((*member)->parts.items);
        free((*member)->traits.items);
        free(*member);
    }
    free(comparison->members.items);
    hwf_fleet_clear(&comparison->fleet);
    json_decref(comparison->texts);
    free(comparison);
}

const char *hwf_intern(struct hwf_comparison *comparison, const char *text)
{
    void *entry = text ? json_object_iter_at(comparison->texts, text) : NULL;

    if (text && !entry) {
        comparison->failed |= json_object_set_new_nocheck(comparison->texts, text, json_null()) < 0;
        entry = json_object_iter_at(comparison->texts, text);
    }
    return entry ? json_object_iter_key(entry) : text ? "" : NULL;
}

const char *hwf_intern_format(struct hwf_comparison *comparison, const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return hwf_intern(comparison, text);
}

void *hwf_keep_record(struct hwf_comparison *comparison, void *list, const struct hwf_record *record, const void *value)
{
    void *copy = hwf_list_add(list, record->size);

    comparison->failed |= !copy || hwf_record_fill(record, copy, value) < 0;
    return copy;
}

void hwf_add_trait(struct hwf_comparison *comparison, struct hwf_member *member, struct hwf_trait trait)
{
    trait.member = member;
    if (!trait.name)
        trait.name = hwf_trait_kinds[trait.id].name;
    if (!trait.subject)
        trait.subject = trait.place ? trait.place : "node";
    comparison->failed |= HWF_LIST_APPEND(member->traits, trait) < 0;
}

/* A finding about "cpus", "memory" or "node" covers all of their parts. */
static bool reports_by_itself(const struct hwf_trait *trait)
{
    const char *code = hwf_trait_kinds[trait->id].finding;
    bool is_of_host = hwf_part_of(trait->subject).type != HWF_PART_GPU;

    HWF_EACH(problem, trait->member->shown.problems)
        if (code && problem->subject && hwf_text_equal(problem->code, code) &&
            (hwf_text_equal(problem->subject, trait->subject) || (is_of_host && !strchr(problem->subject, ':'))))
            return true;
    return false;
}

void hwf_add_problem(struct hwf_comparison *comparison, const struct hwf_trait *trait, const char *code,
                     const char *format, ...)
{
    const struct hwf_trait_kind *kind = &hwf_trait_kinds[trait->id];
    struct hwf_member *member = trait->member;
    bool is_told = (member->explained & kind->follows) || reports_by_itself(trait);

    member->explained |= kind->explains;
    if (is_told)
        return;
    HWF_PRINTABLE_ARGUMENTS(message, format);
    hwf_keep_record(comparison, &member->shown.problems, &hwf_fleet_problem_record,
                    &(struct hwf_fleet_problem){.code = (char *)code,
                                                .severity = HWF_STATUS_WARNING,
                                                .subject = (char *)trait->subject,
                                                .message = message});
}

double hwf_set_median(struct hwf_comparison *comparison, const struct hwf_trait_set *set)
{
    HWF_AUTO_FREE double *numbers = calloc(set->count, sizeof *numbers);
    size_t count = 0;

    comparison->failed |= !numbers;
    for (size_t i = 0; numbers && i < set->count; i++)
        if (!set->items[i]->member->is_guest)
            numbers[count++] = set->items[i]->number;
    return set->count >= HWF_MIN_CLASS_NODES && 2 * count > set->count ? hwf_quantile(numbers, count, 0.5) : 0;
}

int hwf_comparison_add(struct hwf_comparison *comparison, const struct hwf_node_report *report)
{
    while (comparison->members.count <= report->index)
        if (!HWF_LIST_ADD(comparison->members))
            return -ENOMEM;
    struct hwf_member *member = calloc(1, sizeof *member);
    if (!member)
        return -ENOMEM;
    comparison->members.items[report->index] = member;

    struct hwf_fleet_member *shown = &member->shown;
    *shown = (struct hwf_fleet_member){
        .name = strdup(report->name), .address = strdup(report->address), .status = HWF_NODE_UNREACHABLE};
    comparison->failed |= !shown->name || !shown->address;
    if (report->facts) {
        hwf_describe_member(comparison, member, report->facts);
        hwf_collect_traits(comparison, member, report->facts);
        hwf_collect_speeds(comparison, member, report->facts);
    } else {
        hwf_keep_record(comparison, &shown->problems, &hwf_fleet_problem_record,
                        &(struct hwf_fleet_problem){.code = "unreachable", .message = (char *)report->reason});
    }
    return comparison->failed ? -ENOMEM : 0;
}

static int compare_members(const void *a, const void *b)
{
    return strverscmp((*(struct hwf_member *const *)a)->shown.instance,
                      (*(struct hwf_member *const *)b)->shown.instance);
}

/* Where two have one name, each goes by its address. */
static void name_members(struct hwf_comparison *comparison, struct hwf_members *ret_sorted)
{
    HWF_AUTO_INDEX struct hwf_index counts = {0};

    HWF_EACH(member, comparison->members)
        if (*member) {
            const char *name = (*member)->shown.name;
            hwf_index_set(&counts, name, NULL, hwf_index_find(&counts, name, NULL) + 1);
            comparison->failed |= HWF_LIST_APPEND(*ret_sorted, *member) < 0;
        }
    HWF_EACH(member, *ret_sorted) {
        struct hwf_fleet_member *shown = &(*member)->shown;

        shown->instance = strdup(hwf_index_find(&counts, shown->name, NULL) > 0 ? shown->address : shown->name);
        comparison->failed |= !shown->instance;
    }
    if (!comparison->failed)
        HWF_LIST_SORT(*ret_sorted, compare_members);
}

static int compare_traits(const void *first, const void *second)
{
    const struct hwf_trait *a = *(struct hwf_trait *const *)first, *b = *(struct hwf_trait *const *)second;

    if (a->id != b->id)
        return (int)a->id - (int)b->id;
    if (a->name != b->name)
        return hwf_compare_addresses(a->name, b->name);
    return a->place != b->place ? hwf_compare_addresses(a->place, b->place)
                                : hwf_compare_addresses(a->detail, b->detail);
}

static int compare_texts(const char *a, const char *b)
{
    return strverscmp(a ? a : "", b ? b : "");
}

static int compare_sets(const void *first, const void *second)
{
    const struct hwf_trait *a = ((const struct hwf_trait_set *)first)->items[0];
    const struct hwf_trait *b = ((const struct hwf_trait_set *)second)->items[0];
    int order = (int)a->id - (int)b->id;

    if (order == 0)
        order = compare_texts(a->name, b->name);
    if (order == 0)
        order = compare_texts(a->place, b->place);
    return order != 0 ? order : compare_texts(a->detail, b->detail);
}

static void compare_class(struct hwf_comparison *comparison, const struct hwf_class *class)
{
    HWF_LIST(struct hwf_trait *) traits = {0};
    struct hwf_trait_sets sets = {0};

    HWF_EACH(member, class->members) {
        hwf_pair_parts(comparison, class->usual, *member);
        HWF_EACH(trait, (*member)->traits)
            comparison->failed |= HWF_LIST_APPEND(traits, trait) < 0;
    }
    HWF_LIST_SORT(traits, compare_traits);
    for (size_t first = 0, end = 1; first < traits.count; first = end++) {
        while (end < traits.count && compare_traits(&traits.items[first], &traits.items[end]) == 0)
            end++;
        struct hwf_trait_set set = {.class = class, .items = traits.items + first, .count = end - first};
        comparison->failed |= HWF_LIST_APPEND(sets, set) < 0;
    }
    HWF_LIST_SORT(sets, compare_sets);

    hwf_judge_speeds(comparison, &sets);
    hwf_find_differences(comparison, &sets);
    hwf_judge_amounts(comparison, &sets);
    free(sets.items);
    free(traits.items);
}

static void list_member(struct hwf_comparison *comparison, struct hwf_member *member)
{
    struct hwf_fleet_member *shown = HWF_LIST_ADD(comparison->fleet.nodes);

    comparison->failed |= !shown;
    if (shown)
        HWF_SWAP(*shown, member->shown);
}

static void list_findings(struct hwf_comparison *comparison, const struct hwf_fleet_member *node, size_t count)
{
    for (const struct hwf_fleet_problem *problem = node->problems.items; count-- > 0; problem++)
        hwf_keep_record(comparison, &comparison->fleet.findings, &hwf_fleet_finding_record,
                        &(struct hwf_fleet_finding){.instance = node->instance,
                                                    .class = node->class,
                                                    .code = problem->code,
                                                    .severity = (char *)hwf_status_names[problem->severity],
                                                    .subject = problem->subject});
}

static int compare_outliers(const void *first, const void *second)
{
    const struct hwf_outlier *a = first, *b = second;
    int order = (a->ratio.value > b->ratio.value) - (a->ratio.value < b->ratio.value);

    if (order == 0)
        order = compare_texts(a->instance, b->instance);
    if (order == 0)
        order = compare_texts(a->part, b->part);
    return order != 0 ? order : compare_texts(a->aspect, b->aspect);
}

int hwf_comparison_finish(struct hwf_comparison *comparison)
{
    struct hwf_fleet *fleet = &comparison->fleet;
    struct hwf_members sorted = {0};
    struct hwf_classes classes = {0};

    fleet->classes.known = fleet->uncompared.known = fleet->mixed_firmware.known = fleet->outliers.known = true;
    fleet->findings.known = fleet->differences.known = true;
    name_members(comparison, &sorted);
    if (!comparison->failed)
        hwf_form_classes(comparison, &sorted, &classes);
    HWF_EACH(class, classes)
        if (!class->host && !comparison->failed)
            compare_class(comparison, class);
    HWF_EACH(member, sorted) {
        list_findings(comparison, &(*member)->shown, (*member)->finding_count);
        list_member(comparison, *member);
    }
    HWF_LIST_SORT(fleet->outliers, compare_outliers);

    HWF_EACH(class, classes)
        free(class->members.items);
    free(classes.items);
    free(sorted.items);
    return comparison->failed ? -ENOMEM : hwf_fleet_summarize(fleet);
}

const struct hwf_fleet *hwf_comparison_fleet(const struct hwf_comparison *comparison)
{
    return &comparison->fleet;
}

const char *hwf_comparison_shortfall(const struct hwf_comparison *comparison, size_t index, bool *ret_may_be_intended)
{
    const struct hwf_member *member = index < comparison->members.count ? comparison->members.items[index] : NULL;

    *ret_may_be_intended = member && member->may_be_intended;
    return member ? member->shortfall.data : NULL;
}
