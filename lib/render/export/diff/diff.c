/* Finds the lines of each node, and gathers the differences. */
#include "base/hostlist.h"
#include "render/export/diff/comparison.h"
#include "render/export/slurm_diff.h"

struct hwf_slurm_diff {
    struct hwf_slurm_comparison comparison;
    json_t *lines_by_name; /* arrays of indexes into the configuration */
    json_t *added;         /* names, as keys */
    struct hwf_slurm_lines lines_for_all;
    bool by_host;    /* a machine's own name also stands for that name in any domain, and for a NodeHostname */
    bool only_known; /* no name joins LINES_BY_NAME */
};

void hwf_report_difference(struct hwf_slurm_comparison *comparison, const char *place, const char *key,
                           json_t *configured, json_t *actual, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(message, format);
    HWF_AUTO_JSON json_t *difference = json_pack(
        "{s:o, s:s, s:o, s:o, s:o, s:o*}", "place", hwf_json_text(place), "key", key, "configured", configured,
        "actual", actual, "message", hwf_json_text(message), "nodes", comparison->name ? json_array() : NULL);
    /* Like nodes differ by some MiB of memory, so the one with the least speaks for all. */
    bool is_memory = difference && comparison->name && strcmp(key, "RealMemory") == 0;
    const char *what = !is_memory ? message : json_integer_value(configured) > json_integer_value(actual) ? ">" : "<";
    HWF_AUTO_FREE char *sameness = what ? hwf_text_format("%s: %s", place ? place : "", what) : NULL;
    json_t *earlier = json_object_get(comparison->differences, sameness);
    json_t *nodes = json_object_get(earlier ? earlier : difference, "nodes");

    if (nodes)
        comparison->failed |= json_array_append_new(nodes, hwf_json_text(comparison->name)) < 0 ||
                              json_object_set(difference, "nodes", nodes) < 0;
    if (!earlier || (is_memory && json_integer_value(actual) < json_integer_value(json_object_get(earlier, "actual"))))
        comparison->failed |= json_object_set_nocheck(comparison->differences, sameness, difference) < 0;
}

static int add_wanted(const char *name, void *lines_by_name)
{
    return json_object_set_new(lines_by_name, name, json_array()) < 0 ? -ENOMEM : 0;
}

static int index_name(const char *listed, void *userdata)
{
    struct hwf_slurm_diff *diff = userdata;
    json_int_t index = diff->comparison.line - diff->comparison.conf->nodes.items;
    HWF_AUTO_FREE char *name = strndup(listed, diff->by_host ? strcspn(listed, ".") : SIZE_MAX);

    if (!name)
        return -ENOMEM;
    if (!diff->only_known && !json_object_get(diff->lines_by_name, name) && add_wanted(name, diff->lines_by_name) < 0)
        return -ENOMEM;

    json_t *lines = json_object_get(diff->lines_by_name, name);
    const json_t *last = json_array_get(lines, json_array_size(lines) - 1);
    if (!lines || (last && json_integer_value(last) == index))
        return 0;
    return json_array_append_new(lines, json_integer(index)) < 0 ? -ENOMEM : 0;
}

static int index_lines(struct hwf_slurm_diff *diff, struct hwf_error *error)
{
    HWF_EACH(line, diff->comparison.conf->nodes) {
        const char *names = line->values[HWF_SLURM_NODE_NAME].text, *hosts = line->values[HWF_SLURM_NODE_HOSTNAME].text;

        diff->comparison.line = line;
        if (!names && HWF_LIST_APPEND(diff->lines_for_all, line) < 0)
            return HWF_NO_MEMORY(error);
        int r = names ? hwf_hostlist_walk(names, index_name, diff, error) : 0;
        if (r == 0 && hosts && diff->by_host)
            r = hwf_hostlist_walk(hosts, index_name, diff, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Where WANTED is not NULL, the lines of other nodes are passed over. */
static int diff_new(const struct hwf_slurm_conf *conf, const struct hwf_export_settings *settings, const char *wanted,
                    struct hwf_slurm_diff **ret, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_slurm_diff_freep) struct hwf_slurm_diff *diff = calloc(1, sizeof *diff);

    if (!diff)
        return HWF_NO_MEMORY(error);
    *diff = (struct hwf_slurm_diff){
        .comparison = {.conf = conf, .settings = settings, .differences = json_object()},
        .lines_by_name = json_object(),
        .added = json_object(),
        .by_host = !wanted || (!settings->nodes && !settings->name),
        .only_known = wanted,
    };
    if (!diff->comparison.differences || !diff->lines_by_name || !diff->added)
        return HWF_NO_MEMORY(error);
    int r = wanted ? hwf_hostlist_walk(wanted, add_wanted, diff->lines_by_name, error) : 0;
    if (r == 0)
        r = index_lines(diff, error);
    *ret = r < 0 ? NULL : HWF_TAKE(diff);
    return r;
}

void hwf_slurm_diff_free(struct hwf_slurm_diff *diff)
{
    json_decref(diff->comparison.differences);
    json_decref(diff->lines_by_name);
    json_decref(diff->added);
    free(diff->lines_for_all.items);
    free(diff);
}

static bool has_parameter(const struct hwf_slurm_comparison *comparison, const char *name)
{
    const char *site = comparison->conf->slurmd_parameters.text;
    const char *own = comparison->line ? comparison->line->values[HWF_SLURM_PARAMETERS].text : NULL;

    return (site && strcasestr(site, name)) || (own && strcasestr(own, name));
}

/* Compares the lines of gres.conf in GRES, or else the present line of slurm.conf. */
static int compare(struct hwf_slurm_comparison *comparison, const struct hwf_slurm_lines *gres,
                   struct hwf_strings *notes, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_slurm_node_clear) struct hwf_slurm_node node = {0};
    struct hwf_export_settings settings = *comparison->settings;

    settings.slurm_ecores |= has_parameter(comparison, "allow_ecores");
    if (has_parameter(comparison, "l3cache_as_socket"))
        settings.slurm_socket = HWF_SLURM_SOCKET_L3;
    else if (has_parameter(comparison, "numa_node_as_socket"))
        settings.slurm_socket = HWF_SLURM_SOCKET_NUMA;

    int r = hwf_slurm_node_describe(comparison->facts, &settings, &node, notes, error);
    if (r < 0)
        return r;
    comparison->node = &node;
    if (gres)
        hwf_compare_gres_lines(comparison, gres);
    else
        hwf_compare_node_line(comparison);
    comparison->node = NULL;
    return 0;
}

static const struct hwf_slurm_line *line_at(const struct hwf_slurm_diff *diff, const json_t *indexes, size_t i)
{
    return &diff->comparison.conf->nodes.items[json_integer_value(json_array_get(indexes, i))];
}

/* Whether the lines with these indexes have not been compared with this machine yet. */
static bool is_new(json_t *compared, const json_t *indexes)
{
    HWF_AUTO_FREE char *key = json_dumps(indexes, JSON_ENCODE_ANY);

    return !json_object_get(compared, key) && (json_object_set_new(compared, key, json_true()), true);
}

static int compare_gres_conf(struct hwf_slurm_diff *diff, const json_t *indexes, struct hwf_strings *notes,
                             struct hwf_error *error)
{
    struct hwf_slurm_lines lines = {0};

    HWF_EACH(line, diff->lines_for_all)
        diff->comparison.failed |= HWF_LIST_APPEND(lines, *line) < 0;
    for (size_t i = 0; i < json_array_size(indexes); i++)
        diff->comparison.failed |= HWF_LIST_APPEND(lines, line_at(diff, indexes, i)) < 0;
    int r = compare(&diff->comparison, &lines, notes, error);
    free(lines.items);
    return r;
}

static int compare_name(struct hwf_slurm_diff *diff, const char *name, json_t *compared, struct hwf_strings *notes,
                        struct hwf_error *error)
{
    struct hwf_slurm_comparison *comparison = &diff->comparison;
    const json_t *indexes = json_object_get(diff->lines_by_name, name);
    int r = 0;

    if (comparison->conf->file == HWF_GRES_CONF)
        return is_new(compared, indexes) ? compare_gres_conf(diff, indexes, notes, error) : 0;
    for (size_t i = 0; r == 0 && i < json_array_size(indexes); i++) {
        comparison->line = line_at(diff, indexes, i);
        /* Several Slurm nodes may share one host, but a name may appear only once. */
        if (i > 0 && !comparison->line->values[HWF_SLURM_NODE_HOSTNAME].text &&
            is_new(compared, json_array_get(indexes, i)))
            hwf_report_difference(comparison, comparison->line->place, "NodeName", hwf_json_text(name), json_null(),
                                  "%s is listed again, after %s", comparison->name ? "the node" : name,
                                  line_at(diff, indexes, i - 1)->place);
        else if (!is_new(compared, json_array_get(indexes, i)))
            continue;
        r = compare(comparison, NULL, notes, error);
    }
    return r;
}

static bool is_unlisted(const struct hwf_slurm_diff *diff, const char *name)
{
    return diff->comparison.conf->file == HWF_SLURM_CONF &&
           json_array_size(json_object_get(diff->lines_by_name, name)) == 0;
}

static int list_differences(struct hwf_slurm_comparison *comparison, json_t **ret, struct hwf_error *error)
{
    HWF_AUTO_JSON json_t *list = json_array();
    const char *sameness;
    json_t *difference;

    json_object_foreach(comparison->differences, sameness, difference) {
        const json_t *nodes = json_object_get(difference, "nodes");

        if (nodes)
            comparison->failed |= json_object_set_new(difference, "nodes", hwf_export_host_list(nodes)) < 0;
        comparison->failed |= json_array_append(list, difference) < 0;
    }
    if (comparison->failed || !list)
        return HWF_NO_MEMORY(error);
    *ret = HWF_TAKE(list);
    return 0;
}

int hwf_slurm_diff_one(const struct hwf_slurm_conf *conf, const struct hwf_facts *facts,
                       const struct hwf_export_settings *settings, json_t **ret, struct hwf_strings *notes,
                       struct hwf_error *error)
{
    const char *given = settings->nodes ? settings->nodes : settings->name, *name, *first = NULL;
    HWF_AUTO_FREE char *names = given ? strdup(given) : hwf_export_host(facts, notes);
    HWF_CLEANUP(hwf_slurm_diff_freep) struct hwf_slurm_diff *diff = NULL;
    HWF_AUTO_JSON json_t *compared = json_object();
    size_t unlisted = 0;
    json_t *indexes;

    int r = names ? diff_new(conf, settings, names, &diff, error) : HWF_NO_MEMORY(error);
    if (!diff)
        return r;
    diff->comparison.facts = facts;
    json_object_foreach(diff->lines_by_name, name, indexes) {
        if (is_unlisted(diff, name) && unlisted++ == 0)
            first = name;
        r = compare_name(diff, name, compared, notes, error);
        if (r < 0)
            return r;
    }
    if (unlisted == 1)
        hwf_report_difference(&diff->comparison, NULL, "NodeName", json_null(), hwf_json_text(first),
                              "no NodeName line lists %s; if Slurm calls the node otherwise, give that as --name",
                              first);
    if (unlisted > 1)
        hwf_report_difference(&diff->comparison, NULL, "NodeName", json_null(), hwf_json_text(first),
                              "no NodeName line lists %s, nor %zu more of the nodes", first, unlisted - 1);
    return list_differences(&diff->comparison, ret, error);
}

int hwf_slurm_diff_new(const struct hwf_slurm_conf *conf, const struct hwf_export_settings *settings,
                       struct hwf_slurm_diff **ret, struct hwf_error *error)
{
    return diff_new(conf, settings, NULL, ret, error);
}

int hwf_slurm_diff_add(struct hwf_slurm_diff *diff, const char *name, const struct hwf_facts *facts,
                       struct hwf_error *error)
{
    HWF_AUTO_JSON json_t *compared = json_object();

    diff->comparison.name = name;
    diff->comparison.facts = facts;
    diff->comparison.failed |= json_object_set_new(diff->added, name, json_true()) < 0;
    if (is_unlisted(diff, name))
        hwf_report_difference(&diff->comparison, NULL, "NodeName", json_null(), json_null(),
                              "no NodeName line lists the node");
    return compare_name(diff, name, compared, NULL, error);
}

static void note_not_added(struct hwf_slurm_diff *diff, struct hwf_strings *notes)
{
    HWF_AUTO_JSON json_t *others = json_array();
    const char *name;
    json_t *indexes;

    /* A line with NodeHostname gives each node two names, of which one is never asked for. */
    json_object_foreach(diff->lines_by_name, name, indexes) {
        if (!json_object_get(diff->added, name) && !line_at(diff, indexes, 0)->values[HWF_SLURM_NODE_HOSTNAME].text)
            json_array_append_new(others, json_string(name));
    }

    HWF_AUTO_JSON json_t *list = json_array_size(others) > 0 ? hwf_export_host_list(others) : NULL;
    if (list)
        hwf_export_note(notes, "the file also lists %.400s, which were not compared", json_string_value(list));
}

int hwf_slurm_diff_finish(struct hwf_slurm_diff *diff, json_t **ret, struct hwf_strings *notes, struct hwf_error *error)
{
    note_not_added(diff, notes);
    return list_differences(&diff->comparison, ret, error);
}
