/*
 * Which nodes are compared with each other. A node that came with a part missing has a class of its own, so a small
 * class joins a large one of which it could be a broken copy. One that differs as builds do stays apart.
 */
#include <inttypes.h>
#include <limits.h>

#include "base/hostlist.h"
#include "base/json.h"
#include "base/text.h"
#include "fleet/member.h"

#define MAX_HOST_CLASSES 64
#define SAME_MEMORY_SHARE 0.98
/* More is lost by one module of four, and a smaller build of the same machine has 3/4 or less. */
#define SLIGHT_LOSS_SHARE 0.8
/* Where more are missing, and each socket lacks as many, they were never ordered. */
#define MAX_LOST_MODULES 2
/* Machines are sold with three GPUs in four slots, but not with seven in eight. */
#define MAX_GPUS_OF_PARTIAL_BUILD 4

/* How one measure of a class lies to that of a larger class. */
enum gap {
    GAP_NONE,
    GAP_SLIGHT, /* nobody orders that, so it is a fault */
    GAP_WIDE,   /* a fault or another build */
    GAP_OTHER,  /* another build */
    GAP_COUNT,
};

static enum gap loss(double is, double should)
{
    if (is == should)
        return GAP_NONE;
    return is > should || 2 * is < should ? GAP_OTHER : is > SLIGHT_LOSS_SHARE * should ? GAP_SLIGHT : GAP_WIDE;
}

static enum gap memory_gap(const struct hwf_shape *is, const struct hwf_shape *should)
{
    double share = (double)is->memory_bytes / (double)should->memory_bytes;
    bool has_modules = is->module_bytes > 0 && should->module_bytes > 0;

    if (is->memory_bytes <= 0 || should->memory_bytes <= 0 || fabs(share - 1) <= 1 - SAME_MEMORY_SHARE)
        return GAP_NONE;
    if (share < 1 && share > SLIGHT_LOSS_SHARE)
        return GAP_SLIGHT;
    if (share > 1 || (has_modules && is->module_bytes != should->module_bytes))
        return GAP_OTHER;
    if (has_modules && should->modules - is->modules > MAX_LOST_MODULES && !is->is_unbalanced)
        return GAP_OTHER;
    /* Half the memory is a common build, unless the modules show that slots are empty. */
    return share > (has_modules ? 0.45 : 0.55) ? GAP_WIDE : GAP_OTHER;
}

static enum gap gpu_gap(const struct hwf_shape *is, const struct hwf_shape *should)
{
    if (is->gpus > 0 && is->gpu != should->gpu)
        return GAP_OTHER;
    if (is->gpus == 0 && should->gpus == 1)
        return GAP_WIDE;
    return is->gpus + 1 == should->gpus && is->gpus > 1 ? GAP_SLIGHT : loss(is->gpus, should->gpus);
}

/* 0 where CLASS is no broken copy of LARGER; else the lower, the nearer. */
static unsigned distance(const struct hwf_class *class, const struct hwf_class *larger)
{
    const struct hwf_shape *is = &class->usual->shape, *should = &larger->usual->shape;
    bool same_smt = (is->threads > is->cores) == (should->threads > should->cores);
    bool is_tiny = class->own_count < HWF_MIN_CLASS_NODES;
    unsigned gaps[GAP_COUNT] = {0};

    if (is->cpu != should->cpu || larger->own_count < (is_tiny ? class->own_count + 1 : 4 * class->own_count))
        return 0;
    gaps[loss(is->cores, should->cores)]++;
    gaps[is->cores == should->cores ? is->threads != should->threads : !same_smt]++;
    gaps[memory_gap(is, should)]++;
    gaps[gpu_gap(is, should)]++;

    bool is_same_build = is->product == should->product && is->cards == should->cards;
    /* Two nodes seldom lose the same half, but login nodes come in pairs. */
    if (gaps[GAP_OTHER] > 0 || gaps[GAP_WIDE] > (class->own_count == 1 && is_same_build && gaps[GAP_SLIGHT] == 0))
        return 0;
    return 8 * gaps[GAP_WIDE] + 2 * gaps[GAP_SLIGHT] + (is->numa_nodes != should->numa_nodes);
}

/* Whether MEMBER, of a CLASS that has a host, could as well have been ordered or set up as it is. */
static bool may_be_intended(const struct hwf_class *class, const struct hwf_member *member)
{
    const struct hwf_shape *is = &member->shape, *should = &class->host->usual->shape;
    enum gap cores = loss(is->cores, should->cores), memory = memory_gap(is, should), gpus = gpu_gap(is, should);

    if (cores == GAP_WIDE || memory == GAP_WIDE || gpus == GAP_WIDE)
        return true;
    return class->own_count >= HWF_MIN_CLASS_NODES && cores == GAP_NONE && memory == GAP_NONE &&
           (gpus == GAP_NONE || should->gpus <= MAX_GPUS_OF_PARTIAL_BUILD);
}

/* Of two layouts that are as common, the one with more parts. */
static const struct hwf_member *usual_member(struct hwf_comparison *comparison, const struct hwf_class *class)
{
    HWF_AUTO_INDEX struct hwf_index counts = {0};
    const struct hwf_member *usual = class->members.items[0];
    ssize_t most = -1;

    HWF_EACH(member, class->members)
        hwf_index_set(&counts, (*member)->layout, NULL, hwf_index_find(&counts, (*member)->layout, NULL) + 1);
    HWF_EACH(member, class->members) {
        ssize_t count = hwf_index_find(&counts, (*member)->layout, NULL);

        if (count > most || (count == most && (*member)->parts.count > usual->parts.count)) {
            usual = *member;
            most = count;
        }
    }
    comparison->failed |= counts.failed;
    return usual;
}

static int compare_classes(const void *first, const void *second)
{
    const struct hwf_class *a = first, *b = second;

    return a->own_count != b->own_count ? (a->own_count < b->own_count ? 1 : -1) : strverscmp(a->name, b->name);
}

static void sort_into_classes(struct hwf_comparison *comparison, const struct hwf_members *sorted,
                              struct hwf_classes *classes)
{
    HWF_AUTO_INDEX struct hwf_index positions = {0};

    HWF_EACH(member, *sorted) {
        const char *name = (*member)->class;
        ssize_t position = name ? hwf_index_find(&positions, name, NULL) : -1;

        if (name && position < 0 && HWF_LIST_APPEND(*classes, (struct hwf_class){.name = name}) == 0)
            hwf_index_set(&positions, name, NULL, position = (ssize_t)classes->count - 1);
        if (name)
            comparison->failed |= position < 0 || HWF_LIST_APPEND(classes->items[position].members, *member) < 0;
    }
    comparison->failed |= positions.failed;
    HWF_EACH(class, *classes) {
        class->own_count = class->members.count;
        class->usual = comparison->failed ? NULL : usual_member(comparison, class);
    }
    HWF_LIST_SORT(*classes, compare_classes);
}

/* A name that comes from the hardware has the number of cores in it. Any other was given to set the nodes apart. */
static bool is_named_by_operator(const struct hwf_class *class)
{
    return !strstr(class->name, hwf_format_short("%" PRId64 "c", class->usual->shape.cores).text);
}

static void find_host(struct hwf_comparison *comparison, struct hwf_classes *classes, struct hwf_class *class)
{
    unsigned nearest = UINT_MAX;

    for (struct hwf_class *other = classes->items; other < class && other < classes->items + MAX_HOST_CLASSES;
         other++) {
        unsigned far = other->host ? 0 : distance(class, other);

        if (far > 0 && far < nearest) {
            class->host = other;
            nearest = far;
        }
    }
    for (size_t i = 0; class->host && i < class->own_count; i++) {
        class->members.items[i]->is_guest = true;
        class->members.items[i]->may_be_intended = may_be_intended(class, class->members.items[i]);
        comparison->failed |= HWF_LIST_APPEND(class->host->members, class->members.items[i]) < 0;
    }
}

static void list_class(struct hwf_comparison *comparison, const struct hwf_class *class)
{
    HWF_AUTO_STRINGS struct hwf_strings names = {0};
    struct hwf_fleet *fleet = &comparison->fleet;
    bool is_too_small = !class->host && class->members.count < HWF_MIN_CLASS_NODES;

    for (size_t i = 0; i < class->own_count; i++) {
        const struct hwf_fleet_member *node = &class->members.items[i]->shown;

        comparison->failed |= hwf_strings_add(&names, node->instance) < 0;
        if (is_too_small)
            hwf_keep_record(comparison, &fleet->uncompared, &hwf_fleet_node_record,
                            &(struct hwf_fleet_node){.instance = node->instance, .class = node->class});
    }
    HWF_AUTO_FREE char *hosts = hwf_hostlist_fold_short(&names);
    hwf_keep_record(comparison, &fleet->classes, &hwf_fleet_class_record,
                    &(struct hwf_fleet_class){.class = (char *)class->name,
                                              .nodes = hwf_integer(class->own_count),
                                              .hosts = hosts,
                                              .uncompared = is_too_small,
                                              .compared_with = class->host ? (char *)class->host->name : NULL});
}

void hwf_form_classes(struct hwf_comparison *comparison, const struct hwf_members *sorted, struct hwf_classes *ret)
{
    sort_into_classes(comparison, sorted, ret);
    if (comparison->failed)
        return;
    HWF_EACH(class, *ret)
        if (!is_named_by_operator(class))
            find_host(comparison, ret, class);
    HWF_EACH(class, *ret)
        list_class(comparison, class);
}
