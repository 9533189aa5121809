/* Groups the nodes of a class by the value of each trait, and reports those whose value is a fault. */
#include "base/hostlist.h"
#include "base/json.h"
#include "base/text.h"
#include "fleet/member.h"

/* Healthy memory corrects an error now and then. A node stands out with this many, and this many times the median. */
#define MANY_ERRORS 10

/* The traits of a set that have one value. */
struct group {
    struct hwf_trait **items;
    size_t count;
};

struct groups {
    HWF_LIST_MEMBERS(struct group);
};

static int compare_values(const void *a, const void *b)
{
    return hwf_compare_addresses((*(struct hwf_trait *const *)a)->text, (*(struct hwf_trait *const *)b)->text);
}

static int compare_numbers(const void *first, const void *second)
{
    double a = (*(struct hwf_trait *const *)first)->number, b = (*(struct hwf_trait *const *)second)->number;

    return (a > b) - (a < b);
}

/* The last is the usual one: the largest, and of two as large the one with more. */
static int compare_groups(const void *first, const void *second)
{
    const struct group *a = first, *b = second;
    int order = (a->count > b->count) - (a->count < b->count);

    if (order == 0)
        order = compare_numbers(a->items, b->items);
    return order != 0 ? order : strverscmp(a->items[0]->text, b->items[0]->text);
}

static bool all_agree(const struct hwf_trait_set *set)
{
    for (size_t i = 1; i < set->count; i++)
        if (set->items[i]->text != set->items[0]->text)
            return false;
    return true;
}

/* Numbers within the tolerance of the median read as the median. So do the others, each run of near ones as one. */
static void even_out(const struct hwf_trait_set *set)
{
    qsort(set->items, set->count, sizeof(struct hwf_trait *), compare_numbers);

    const struct hwf_trait median = *set->items[set->count / 2], *leader = NULL;
    for (size_t i = 0; i < set->count; i++) {
        struct hwf_trait *trait = set->items[i];

        if (fabs(trait->number - median.number) <= median.tolerance * median.number)
            trait->text = median.text;
        else if (leader && trait->number - leader->number <= median.tolerance * leader->number)
            trait->text = leader->text;
        else
            leader = trait;
    }
}

static void judge_errors(struct hwf_comparison *comparison, const struct hwf_trait_set *set)
{
    double many = MANY_ERRORS * fmax(hwf_set_median(comparison, set), 1);
    const char *few = hwf_intern_format(comparison, "under %.0f", many);

    for (size_t i = 0; i < set->count; i++) {
        struct hwf_trait *trait = set->items[i];

        if (trait->number < many)
            trait->text = few;
        else
            hwf_add_problem(comparison, trait, "corrected_errors", "%s corrected memory errors since its boot",
                            trait->text);
    }
}

static void report_faults(struct hwf_comparison *comparison, const struct hwf_trait_set *set,
                          const struct groups *groups)
{
    const struct group *usual = &groups->items[groups->count - 1];
    const struct hwf_trait *should = usual->items[0];
    enum hwf_trait_fault fault = hwf_trait_kinds[should->id].fault;

    for (const struct group *group = groups->items; set->count >= HWF_MIN_CLASS_NODES && group < usual; group++) {
        bool is_lower = group->items[0]->number < should->number;

        if (fault == HWF_FAULT_IF_OTHER ? group->count == usual->count : fault != HWF_FAULT_IF_LOWER || !is_lower)
            continue;
        for (size_t i = 0; i < group->count; i++)
            hwf_add_problem(comparison, group->items[i], "unlike_class", "%s is %s; on %zu other%s it is %s",
                            should->name, group->items[i]->text, usual->count, usual->count == 1 ? "" : "s",
                            should->text);
    }
}

static char *hosts_of(struct hwf_comparison *comparison, const struct group *group)
{
    HWF_AUTO_STRINGS struct hwf_strings names = {0};

    for (size_t i = 0; i < group->count; i++)
        comparison->failed |= hwf_strings_add(&names, group->items[i]->member->shown.instance) < 0;
    char *hosts = hwf_hostlist_fold_short(&names);
    comparison->failed |= !hosts;
    return hosts;
}

static void add_value(struct hwf_comparison *comparison, struct hwf_difference *difference, const struct group *group)
{
    HWF_AUTO_FREE char *hosts = hosts_of(comparison, group);

    hwf_keep_record(comparison, &difference->values, &hwf_difference_value_record,
                    &(struct hwf_difference_value){
                        .value = (char *)group->items[0]->text, .hosts = hosts, .nodes = (int64_t)group->count});
}

/* Eight cards with the same old firmware on the same nodes are one difference. EARLIER finds such a one. */
static void add_difference(struct hwf_comparison *comparison, const struct hwf_trait_set *set,
                           const struct groups *groups, struct hwf_index *earlier)
{
    const struct hwf_trait *trait = groups->items[groups->count - 1].items[0];
    HWF_CLEANUP(hwf_difference_clear) struct hwf_difference difference = {0};
    HWF_AUTO_BUFFER struct hwf_buffer key = {0};
    struct hwf_fleet *fleet = &comparison->fleet;

    HWF_EACH(group, *groups)
        add_value(comparison, &difference, group);
    if (comparison->failed)
        return;
    HWF_EACH(value, difference.values)
        hwf_buffer_printf(&key, "%s\n%s\n", value->value, value->hosts);

    ssize_t position = hwf_index_find(earlier, trait->name, key.data);
    if (position < 0) {
        position = (ssize_t)fleet->differences.count;
        difference.class = strdup(set->class->name);
        difference.topic = strdup(hwf_trait_kinds[trait->id].topic);
        difference.name = strdup(trait->name);
        comparison->failed |= !difference.class || !difference.topic || !difference.name;
        hwf_keep_record(comparison, &fleet->differences, &hwf_difference_record, &difference);
        hwf_index_set(earlier, trait->name, key.data, position);
    }
    bool is_port = trait->id == HWF_TRAIT_PORT || trait->id == HWF_TRAIT_INTERFACE;
    const char *subject = is_port ? trait->subject : trait->place ? trait->place : "node";
    comparison->failed =
        comparison->failed || hwf_strings_add(&fleet->differences.items[position].subjects, subject) < 0;
}

static void add_mixed_firmware(struct hwf_comparison *comparison, const struct hwf_trait_set *set,
                               const struct groups *groups)
{
    const char *firmware = hwf_trait_kinds[set->items[0]->id].firmware;

    for (size_t i = groups->count; firmware && i-- > 0;) {
        HWF_AUTO_FREE char *hosts = i + 1 < groups->count ? hosts_of(comparison, &groups->items[i]) : NULL;

        hwf_keep_record(comparison, &comparison->fleet.mixed_firmware, &hwf_fleet_firmware_record,
                        &(struct hwf_fleet_firmware){.class = (char *)set->class->name,
                                                     .firmware = (char *)firmware,
                                                     .version = (char *)groups->items[i].items[0]->text,
                                                     .nodes = hwf_integer(groups->items[i].count),
                                                     .hosts = hosts});
    }
}

static void compare_set(struct hwf_comparison *comparison, const struct hwf_trait_set *set, struct hwf_index *earlier)
{
    struct groups groups = {0};

    qsort(set->items, set->count, sizeof(struct hwf_trait *), compare_values);
    for (size_t first = 0, end = 1; first < set->count; first = end++) {
        while (end < set->count && set->items[end]->text == set->items[first]->text)
            end++;
        comparison->failed |=
            HWF_LIST_APPEND(groups, (struct group){.items = set->items + first, .count = end - first}) < 0;
    }
    HWF_LIST_SORT(groups, compare_groups);
    if (groups.count > 1) {
        report_faults(comparison, set, &groups);
        add_difference(comparison, set, &groups, earlier);
        add_mixed_firmware(comparison, set, &groups);
    }
    free(groups.items);
}

void hwf_find_differences(struct hwf_comparison *comparison, const struct hwf_trait_sets *sets)
{
    HWF_AUTO_INDEX struct hwf_index earlier = {0};

    HWF_EACH(set, *sets) {
        const struct hwf_trait_kind *kind = &hwf_trait_kinds[set->items[0]->id];

        if (kind->fault == HWF_FAULT_IF_MANY)
            judge_errors(comparison, set);
        if (!kind->topic || all_agree(set))
            continue;
        if (set->items[0]->tolerance > 0)
            even_out(set);
        compare_set(comparison, set, &earlier);
    }
}
