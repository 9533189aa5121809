/*
 * Machines have the same shape where a format says the same of them but for name, memory and measured rates. Each
 * group is then written by the format's own writer, from one copy of the facts.
 */
#include "render/export/cluster.h"

#include "base/hostlist.h"
#include "base/json.h"
#include "base/quantile.h"
#include "render/export/formats.h"

/* Like machines boot with a little more or less. A lost module is at least a 48th. */
#define MEMORY_TOLERANCE 0.01

struct member {
    size_t index;
    char *name;
    char *left_out; /* why, or NULL */
    size_t shape;
    int64_t memory_bytes;
    struct hwf_summary summary;
};

struct hwf_cluster {
    const struct hwf_export *format;
    const struct hwf_export_settings *settings;
    struct hwf_comparison *comparison;
    HWF_LIST(struct member) members;
    HWF_LIST(struct hwf_facts) shapes;
    struct hwf_index shape_by_text;
};

struct group {
    const struct member *members;
    size_t count;
};

struct groups {
    HWF_LIST_MEMBERS(struct group);
};

static bool is_clustercockpit(const struct hwf_cluster *cluster)
{
    return cluster->format->write == hwf_export_clustercockpit;
}

int hwf_cluster_new(const struct hwf_export *format, const struct hwf_export_settings *settings,
                    struct hwf_cluster **ret, struct hwf_error *error)
{
    if (format->write != hwf_export_slurm && format->write != hwf_export_gres &&
        format->write != hwf_export_clustercockpit)
        return HWF_FAIL(error, -EINVAL, "%s describes one node; for many, use slurm, gres or clustercockpit",
                        format->name);

    HWF_CLEANUP(hwf_cluster_freep) struct hwf_cluster *cluster = calloc(1, sizeof *cluster);
    if (!cluster)
        return HWF_NO_MEMORY(error);
    *cluster = (struct hwf_cluster){.format = format, .settings = settings, .comparison = hwf_comparison_new()};
    if (!cluster->comparison)
        return HWF_NO_MEMORY(error);
    *ret = HWF_TAKE(cluster);
    return 0;
}

void hwf_cluster_free(struct hwf_cluster *cluster)
{
    HWF_EACH(member, cluster->members) {
        free(member->name);
        free(member->left_out);
    }
    HWF_EACH(shape, cluster->shapes)
        hwf_facts_clear(shape);
    free(cluster->members.items);
    free(cluster->shapes.items);
    hwf_index_clear(&cluster->shape_by_text);
    hwf_comparison_freep(&cluster->comparison);
    free(cluster);
}

static int write_as(const struct hwf_cluster *cluster, const struct hwf_facts *facts, const char *nodes,
                    const char *subcluster, struct hwf_buffer *out, struct hwf_strings *notes, struct hwf_error *error)
{
    struct hwf_export_settings settings = *cluster->settings;

    settings.nodes = (char *)nodes;
    settings.name = (char *)subcluster;
    return cluster->format->write(&(struct hwf_export_input){.facts = facts, .settings = &settings}, out, notes, error);
}

static int leave_out(struct member *member, const char *reason)
{
    if (!member->left_out)
        member->left_out = hwf_text_printable(reason);
    return member->left_out ? 0 : -ENOMEM;
}

static int find_shape(struct hwf_cluster *cluster, const struct hwf_facts *facts, struct member *member)
{
    struct hwf_facts view = {.topology = facts->topology,
                             .gpus = facts->gpus,
                             .devices = facts->devices,
                             .health.class = facts->health.class};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    struct hwf_error error;

    view.topology.memory_bytes.value = 0;
    int r = write_as(cluster, &view, "n", facts->health.class ? NULL : "n", &text, NULL, &error);
    if (r < 0)
        return r == -ENOMEM ? r : leave_out(member, error.message);

    ssize_t found = hwf_index_find(&cluster->shape_by_text, hwf_buffer_text(&text), NULL);
    member->shape = found >= 0 ? (size_t)found : cluster->shapes.count;
    if (found >= 0)
        return 0;
    view.topology.memory_bytes = facts->topology.memory_bytes;
    hwf_index_set(&cluster->shape_by_text, hwf_buffer_text(&text), NULL, member->shape);
    struct hwf_facts *copy = HWF_LIST_ADD(cluster->shapes);
    return copy && !cluster->shape_by_text.failed ? hwf_record_fill(&hwf_facts_record, copy, &view) : -ENOMEM;
}

int hwf_cluster_add(struct hwf_cluster *cluster, const struct hwf_node_report *node)
{
    const struct hwf_finding *finding = hwf_export_degraded_by(node->facts);
    struct member *member = HWF_LIST_ADD(cluster->members);

    if (!member || hwf_comparison_add(cluster->comparison, node) < 0)
        return -ENOMEM;
    *member = (struct member){.index = node->index,
                              .name = hwf_export_short_name(node->name),
                              .memory_bytes = hwf_topology_host_memory(&node->facts->topology).value,
                              .summary = node->facts->calibration.summary};
    if (!member->name)
        return -ENOMEM;
    if (!hwf_hostlist_is_name(member->name) || strcasecmp(member->name, "DEFAULT") == 0 ||
        strcasecmp(member->name, "ALL") == 0)
        return leave_out(member, "its host name cannot be a node's name");
    if (is_clustercockpit(cluster) && strchr(member->name, '_'))
        return leave_out(member, "ClusterCockpit cannot read '_' in a name");
    if (finding)
        return leave_out(member, finding->message ? finding->message : "it is degraded");
    if (node->facts->health.status == HWF_STATUS_CRITICAL)
        return leave_out(member, "its status is critical");
    return find_shape(cluster, node->facts, member);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_names(const void *a, const void *b)
{
    return strverscmp(((const struct member *)a)->name, ((const struct member *)b)->name);
}

static int compare_for_grouping(const void *a, const void *b)
{
    const struct member *first = a, *second = b;

    if (!first->left_out != !second->left_out)
        return first->left_out ? 1 : -1;
    if (first->shape != second->shape)
        return COMPARE(first->shape, second->shape);
    return COMPARE(first->memory_bytes, second->memory_bytes);
}

static int compare_groups(const void *a, const void *b)
{
    return compare_names(((const struct group *)a)->members, ((const struct group *)b)->members);
}

static int note_smaller(json_t *nodes_by_note, const struct member *member, const char *shortfall)
{
    HWF_AUTO_FREE char *note = hwf_text_format("taken for a smaller kind of node: %s", shortfall);

    return note ? hwf_export_add_node(nodes_by_note, note, member->name) : -ENOMEM;
}

/* A node that was delivered without a part has no finding, and only the others tell. Slurm refuses a name twice. */
static int leave_out_by_others(struct hwf_cluster *cluster, json_t *nodes_by_note)
{
    int r = hwf_comparison_finish(cluster->comparison);

    HWF_LIST_SORT(cluster->members, compare_names);
    for (size_t i = 0; r >= 0 && i < cluster->members.count; i++) {
        struct member *member = &cluster->members.items[i];
        bool may_be_intended;
        const char *shortfall = hwf_comparison_shortfall(cluster->comparison, member->index, &may_be_intended);

        if ((i > 0 && compare_names(member, member - 1) == 0) ||
            (i + 1 < cluster->members.count && compare_names(member, member + 1) == 0))
            r = leave_out(member, "several nodes have this name");
        else if (shortfall && !may_be_intended)
            r = leave_out(member, shortfall);
        else if (shortfall && !member->left_out)
            r = note_smaller(nodes_by_note, member, shortfall);
    }
    return r;
}

static bool joins(const struct hwf_cluster *cluster, const struct member *first, const struct member *member)
{
    return member->shape == first->shape && (cluster->format->write != hwf_export_slurm ||
                                             member->memory_bytes <= first->memory_bytes * (1 + MEMORY_TOLERANCE));
}

/* The members of each group, and the groups, come by name, whichever node answered first. */
static int make_groups(struct hwf_cluster *cluster, struct groups *groups)
{
    HWF_LIST_SORT(cluster->members, compare_for_grouping);
    for (size_t first = 0, end; first < cluster->members.count && !cluster->members.items[first].left_out;
         first = end) {
        struct member *members = cluster->members.items;

        for (end = first; end < cluster->members.count; end++)
            if (members[end].left_out || (end > first && !joins(cluster, &members[first], &members[end])))
                break;
        qsort(members + first, end - first, sizeof *members, compare_names);
        if (HWF_LIST_APPEND(*groups, (struct group){.members = members + first, .count = end - first}) < 0)
            return -ENOMEM;
    }
    HWF_LIST_SORT(*groups, compare_groups);
    return 0;
}

static int median_summary(const struct group *group, struct hwf_summary *ret)
{
    HWF_AUTO_FREE double *values = calloc(group->count, sizeof *values);

    for (const struct hwf_summary_figure *figure = hwf_summary_figures; values && figure->key; figure++) {
        struct hwf_number *median = (void *)((char *)ret + figure->offset);
        size_t count = 0;

        for (size_t i = 0; i < group->count; i++) {
            const struct hwf_number *value = (const void *)((const char *)&group->members[i].summary + figure->offset);

            if (value->known)
                values[count++] = value->value;
        }
        *median = count > 0 ? hwf_number(hwf_quantile(values, count, 0.5)) : (struct hwf_number){0};
    }
    return values ? 0 : -ENOMEM;
}

struct writing {
    struct hwf_buffer text;
    json_t *nodes_by_note;
    json_t *groups_by_class; /* how many have been written */
};

static void writing_clear(struct writing *writing)
{
    hwf_buffer_clear(&writing->text);
    json_decref(writing->nodes_by_note);
    json_decref(writing->groups_by_class);
}

/* Nodes of one class may number their CPUs differently, and each subcluster needs a name of its own. */
static char *name_subcluster(struct writing *writing, const char *class)
{
    json_int_t number = json_integer_value(json_object_get(writing->groups_by_class, class)) + 1;

    json_object_set_new(writing->groups_by_class, class, json_integer(number));
    return number == 1 ? strdup(class) : hwf_text_format("%s-%" JSON_INTEGER_FORMAT, class, number);
}

static int write_group(const struct hwf_cluster *cluster, const struct group *group, struct writing *writing,
                       struct hwf_error *error)
{
    struct hwf_facts view = cluster->shapes.items[group->members[0].shape];
    HWF_AUTO_STRINGS struct hwf_strings names = {0}, notes = {0};
    int64_t least_bytes = INT64_MAX;
    int r = median_summary(group, &view.calibration.summary);

    for (size_t i = 0; r == 0 && i < group->count; i++) {
        least_bytes = HWF_MIN(least_bytes, group->members[i].memory_bytes);
        r = hwf_strings_add(&names, group->members[i].name);
    }
    HWF_AUTO_FREE char *nodes = hwf_hostlist_fold(&names);
    HWF_AUTO_FREE char *subcluster = name_subcluster(writing, view.health.class ? view.health.class : "nodes");
    if (r < 0 || !nodes || !subcluster)
        return HWF_NO_MEMORY(error);

    view.topology.memory_bytes.value += least_bytes - hwf_topology_host_memory(&view.topology).value;
    if (is_clustercockpit(cluster))
        hwf_buffer_separate(&writing->text, ",\n");
    r = write_as(cluster, &view, nodes, subcluster, &writing->text, &notes, error);
    HWF_EACH(note, notes)
        HWF_EACH(name, names)
            writing->text.failed |= hwf_export_add_node(writing->nodes_by_note, *note, *name) < 0;
    return r;
}

int hwf_cluster_write(struct hwf_cluster *cluster, struct hwf_buffer *out, struct hwf_strings *left_out,
                      struct hwf_strings *notes, struct hwf_error *error)
{
    HWF_CLEANUP(writing_clear)
    struct writing writing = {.nodes_by_note = json_object(), .groups_by_class = json_object()};
    HWF_AUTO_JSON json_t *nodes_by_reason = json_object();
    struct groups groups = {0};

    int r = leave_out_by_others(cluster, writing.nodes_by_note) < 0 || make_groups(cluster, &groups) < 0
                ? HWF_NO_MEMORY(error)
                : 0;
    for (size_t i = 0; r == 0 && i < groups.count; i++)
        r = write_group(cluster, &groups.items[i], &writing, error);
    free(groups.items);
    if (r < 0)
        return r;

    HWF_EACH(member, cluster->members)
        if (member->left_out)
            writing.text.failed |= hwf_export_add_node(nodes_by_reason, member->left_out, member->name) < 0;
    if (writing.text.failed || hwf_export_list_nodes(nodes_by_reason, left_out) < 0 ||
        hwf_export_list_nodes(writing.nodes_by_note, notes) < 0)
        return HWF_NO_MEMORY(error);
    if (is_clustercockpit(cluster) && writing.text.length > 0)
        return hwf_clustercockpit_cluster(cluster->settings->name, writing.text.data, out, notes, error);
    hwf_buffer_add(out, hwf_buffer_text(&writing.text));
    return 0;
}
