#include "render/export/slurm_diff.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/hostlist.h"
#include "base/json.h"
#include "match/values.h"
#include "render/export/formats.h"
#include "render/export/slurm_node.h"

struct comparison {
    const struct hwf_slurm_conf *conf;
    const struct hwf_facts *facts;
    const struct hwf_export_settings *settings;
    const struct hwf_slurm_line *line;
    const struct hwf_slurm_node *node;
    json_t *differences;
    json_t *reported; /* the place and message of each difference, as keys */
    bool failed;      /* out of memory */
};

/* Sites keep up to about this much for the system on purpose. */
#define USUAL_RESERVE 0.15

/* Adds a difference once, though many lines may inherit it. It takes CONFIGURED and ACTUAL over. PLACE may be NULL. */
HWF_PRINTF(6, 7)
static void report(struct comparison *comparison, const char *place, const char *key, json_t *configured,
                   json_t *actual, const char *format, ...)
{
    HWF_AUTO_BUFFER struct hwf_buffer message = {0};
    va_list arguments;

    va_start(arguments, format);
    hwf_buffer_vprintf(&message, format, arguments);
    va_end(arguments);

    HWF_AUTO_FREE char *line = hwf_text_format("%s: %s", place ? place : "", hwf_buffer_text(&message));
    HWF_AUTO_JSON json_t *difference =
        json_pack("{s:o, s:s, s:o, s:o, s:o}", "place", hwf_json_text(place), "key", key, "configured", configured,
                  "actual", actual, "message", hwf_json_text(message.data));
    if (!json_object_get(comparison->reported, line))
        comparison->failed |= json_object_set_new_nocheck(comparison->reported, line, json_true()) < 0 ||
                              json_array_append(comparison->differences, difference) < 0;
}

static const struct hwf_slurm_value *value_of(const struct comparison *comparison, enum hwf_slurm_key key)
{
    return &comparison->line->values[key];
}

static bool is_set(const struct comparison *comparison, enum hwf_slurm_key key)
{
    return value_of(comparison, key)->text;
}

/* Where the key is set, which may be a DEFAULT line, or else the line that lacks it. */
static const char *place_of(const struct comparison *comparison, enum hwf_slurm_key key)
{
    return value_of(comparison, is_set(comparison, key) ? key : HWF_SLURM_NODE_NAME)->place;
}

/* Slurm's counts are 16 bits wide, and it takes a missing one, or 0, for 1. */
static int64_t count_of(const struct comparison *comparison, enum hwf_slurm_key key)
{
    return HWF_MIN(HWF_MAX(value_of(comparison, key)->number, 1), UINT16_MAX);
}

static void compare_count(struct comparison *comparison, enum hwf_slurm_key key, const char *name, int64_t configured,
                          int64_t actual)
{
    if (configured != actual)
        report(comparison, place_of(comparison, key), name, json_integer(configured), json_integer(actual),
               "%s is %s%" PRId64 ", but the node has %" PRId64, name,
               is_set(comparison, key) ? "" : "not set, which means ", configured, actual);
}

/* Sockets= counts those of all boards. SocketsPerBoard= wins over it, even from a DEFAULT line. */
static int64_t configured_sockets(const struct comparison *comparison)
{
    int64_t boards = count_of(comparison, HWF_SLURM_BOARDS);
    int64_t threads_per_socket =
        count_of(comparison, HWF_SLURM_CORES_PER_SOCKET) * count_of(comparison, HWF_SLURM_THREADS_PER_CORE);

    if (is_set(comparison, HWF_SLURM_SOCKETS_PER_BOARD))
        return boards * count_of(comparison, HWF_SLURM_SOCKETS_PER_BOARD);
    if (is_set(comparison, HWF_SLURM_SOCKETS))
        return count_of(comparison, HWF_SLURM_SOCKETS);
    if (is_set(comparison, HWF_SLURM_CPUS))
        return HWF_MAX(count_of(comparison, HWF_SLURM_CPUS) / threads_per_socket, 1);
    return boards;
}

static void compare_cpus(struct comparison *comparison)
{
    const struct hwf_slurm_node *node = comparison->node;
    enum hwf_slurm_key sockets =
        is_set(comparison, HWF_SLURM_SOCKETS_PER_BOARD) ? HWF_SLURM_SOCKETS_PER_BOARD : HWF_SLURM_SOCKETS;
    bool has_layout = is_set(comparison, sockets) || is_set(comparison, HWF_SLURM_CORES_PER_SOCKET) ||
                      is_set(comparison, HWF_SLURM_THREADS_PER_CORE);
    int64_t cpus = count_of(comparison, HWF_SLURM_CPUS);

    /* A site may schedule cores in place of threads, and may give CPUs alone. */
    if (is_set(comparison, HWF_SLURM_CPUS) ? cpus != node->cores : !has_layout)
        compare_count(comparison, HWF_SLURM_CPUS, "CPUs", cpus, node->threads);
    if (!has_layout)
        return;
    compare_count(comparison, sockets, "Sockets", configured_sockets(comparison), node->sockets.count);
    compare_count(comparison, HWF_SLURM_CORES_PER_SOCKET, "CoresPerSocket",
                  count_of(comparison, HWF_SLURM_CORES_PER_SOCKET), node->cores_per_socket);
    compare_count(comparison, HWF_SLURM_THREADS_PER_CORE, "ThreadsPerCore",
                  count_of(comparison, HWF_SLURM_THREADS_PER_CORE), node->threads_per_core);
}

static void compare_memory(struct comparison *comparison)
{
    const struct hwf_slurm_value *value = value_of(comparison, HWF_SLURM_REAL_MEMORY);
    int64_t configured = value->text ? value->number : 1, actual = comparison->node->memory_mib.value;
    double reserve = fmax(USUAL_RESERVE, comparison->settings->memory_margin);
    /* slurmd counts the memory that GPUs show as NUMA nodes, so a site may count it too. */
    int64_t accepted = comparison->facts->topology.memory_bytes.value / HWF_MIB;

    if (!comparison->node->memory_mib.known || (configured <= accepted && configured + 1 >= actual * (1 - reserve)))
        return;
    report(comparison, place_of(comparison, HWF_SLURM_REAL_MEMORY), "RealMemory", json_integer(configured),
           json_integer(actual), "RealMemory is %s%" PRId64 ", but the node has %" PRId64 " MiB, so %s",
           value->text ? "" : "not set, which means ", configured, actual,
           configured > actual ? "Slurm will not accept it" : "jobs cannot ask for the rest");
}

/* A type is free text, so it is judged by its first number alone: "a100_80g" says 100, and "tesla" nothing. */
static bool type_fits(const char *type, const struct hwf_slurm_gpu *gpu)
{
    const char *number = strpbrk(type, HWF_DIGITS);
    if (!number || !gpu->detected_name)
        return true;

    size_t digits = strspn(number, HWF_DIGITS);
    bool has_series = number > type && isalpha((unsigned char)number[-1]);
    for (const char *at = gpu->detected_name; (at = strpbrk(at, HWF_DIGITS)); at += strspn(at, HWF_DIGITS)) {
        bool has_other_series = has_series && at > gpu->detected_name && isalpha((unsigned char)at[-1]) &&
                                at[-1] != tolower((unsigned char)number[-1]);

        if (strspn(at, HWF_DIGITS) == digits && strncmp(at, number, digits) == 0 && !has_other_series)
            return true;
    }
    return false;
}

/* The GPUs that ENTRY, "name[:type][:no_consume][:count]", declares. Clears *FITS where too few are of its type. */
static int64_t declared_gpus(struct comparison *comparison, char *entry, bool *fits)
{
    const char *type = "";
    int64_t count = 1, fitting = 0;

    if (strcasecmp(strsep(&entry, ":"), "gpu") != 0)
        return 0;
    for (const char *field; (field = strsep(&entry, ":"));)
        if ((entry || hwf_text_to_integer(field, 10, &count) < 0) && strcasecmp(field, "no_consume") != 0)
            type = field;
    HWF_EACH(gpu, comparison->node->gpus)
        fitting += type_fits(type, gpu);
    *fits = *fits && count <= fitting;
    return HWF_MIN(HWF_MAX(count, 0), INT32_MAX);
}

static void compare_gpus(struct comparison *comparison)
{
    const char *gres = value_of(comparison, HWF_SLURM_GRES)->text;
    const struct hwf_slurm_value *types = &comparison->conf->gres_types;
    HWF_AUTO_STRINGS struct hwf_strings entries = {0};
    HWF_AUTO_BUFFER struct hwf_buffer actual = {0};
    int64_t declared = 0;
    bool fits = true;

    comparison->failed |= hwf_strings_split(&entries, gres ? gres : "", ", ") < 0;
    HWF_EACH(entry, entries)
        declared += declared_gpus(comparison, *entry, &fits);
    hwf_slurm_write_gres(comparison->node, &actual);
    if (comparison->facts->gpus.gpus.known && (!fits || declared != (int64_t)comparison->node->gpus.count))
        report(comparison, place_of(comparison, HWF_SLURM_GRES), "Gres", hwf_json_text(gres),
               hwf_json_text(actual.data), "Gres is %s, but the node has %s", gres ? gres : "not set",
               actual.data ? actual.data : "no GPU");
    /* A file of nodes alone is a part of some other file, which may well have the key. */
    if (declared > 0 && (types->text ? !strcasestr(types->text, "gpu") : comparison->conf->cluster_name.text != NULL))
        report(comparison, types->place, "GresTypes", hwf_json_text(types->text), json_string("gpu"),
               "GresTypes lacks gpu, so Slurm ignores the node's GPUs");
}

/* A new string that is also the same for sse4_2 and sse42. */
static char *spelling_of(const char *name)
{
    char *folded = hwf_match_fold(name), *end = folded;

    for (const char *letter = folded; letter && *letter; letter++)
        if (*letter != '_')
            *end++ = *letter;
    if (end)
        *end = '\0';
    return folded;
}

static bool any_starts_with(const struct hwf_strings *names, const char *start)
{
    HWF_EACH(name, *names) {
        HWF_AUTO_FREE char *spelling = spelling_of(*name);

        if (hwf_text_after(spelling, start))
            return true;
    }
    return false;
}

/*
 * Features are the site's own words, so only those that plainly name an instruction set can be wrong. The first row
 * that fits gives the start of the flag that is needed: NULL for the word itself. A word that is no flag, like sve512
 * or avx512_skx, needs only its family.
 */
static const char *flag_needed_by(const char *spelling)
{
    static const struct {
        const char *pattern;
        const char *flag;
    } rows[] = {
        {"@(sse4?([12a])|avx?(2)|sve?(2)|x8664v[2-4]|amx?(tile|int8|bf16|fp16))", NULL},
        {"avx512@(f|cd|er|pf|bw|dq|vl|ifma|vbmi?(2)|vnni|bitalg|vpopcntdq|bf16|fp16|vp2intersect)", NULL},
        {"avx@(512|10)*", "avx512"},
        {"avx2[a-z]*", "avx2"},
        {"avx[0-9]*", "avx"},
        {"sse4*", "sse4"},
        {"sve2[a-z]*", "sve2"},
        {"sve[0-9]*", "sve"},
    };

    for (size_t i = 0; spelling && i < HWF_COUNT(rows); i++)
        if (fnmatch(rows[i].pattern, spelling, FNM_EXTMATCH) == 0)
            return rows[i].flag ? rows[i].flag : spelling;
    return NULL;
}

static void compare_features(struct comparison *comparison)
{
    const struct hwf_slurm_value *value = value_of(comparison, HWF_SLURM_FEATURES);
    const struct hwf_strings *flags = &comparison->facts->topology.cpu.features;
    HWF_AUTO_STRINGS struct hwf_strings features = {0};

    if (!value->text || !flags->known)
        return;
    comparison->failed |= hwf_strings_split(&features, value->text, ", ") < 0;
    HWF_EACH(feature, features) {
        HWF_AUTO_FREE char *spelling = spelling_of(*feature);
        const char *needed = flag_needed_by(spelling);

        if (needed && !any_starts_with(flags, needed) && !any_starts_with(&comparison->node->features, needed))
            report(comparison, value->place, "Features", hwf_json_text(*feature), json_null(),
                   "Features has %s, but the node's CPUs lack it", *feature);
    }
}

struct search {
    struct comparison *comparison;
    json_t *wanted; /* by name: the place of the line that has it, or null so far */
    bool by_host;   /* the machine's own name also stands for that name in any domain, and for a NodeHostname */
    bool found;     /* in the present line */
};

static int add_wanted(const char *name, void *wanted)
{
    return json_object_set_new(wanted, name, json_null()) < 0 ? -ENOMEM : 0;
}

static int visit_name(const char *listed, void *userdata)
{
    struct search *search = userdata;
    const char *place = search->comparison->line->values[HWF_SLURM_NODE_NAME].place;
    HWF_AUTO_FREE char *name = strndup(listed, search->by_host ? strcspn(listed, ".") : SIZE_MAX);
    const json_t *earlier = name ? json_object_get(search->wanted, name) : NULL;

    if (!earlier)
        return name ? 0 : -ENOMEM;
    /* Several Slurm nodes may share one host, but a name may appear only once. */
    if (json_is_string(earlier) && !search->comparison->line->values[HWF_SLURM_NODE_HOSTNAME].text && !search->found) {
        report(search->comparison, place, "NodeName", hwf_json_text(listed), json_null(),
               "%s is listed again, after %s", listed, json_string_value(earlier));
    }
    search->found = true;
    return json_object_set_new(search->wanted, name, hwf_json_text(place)) < 0 ? -ENOMEM : 0;
}

static bool has_parameter(const struct comparison *comparison, const char *name)
{
    const char *site = comparison->conf->slurmd_parameters.text;
    const char *own = comparison->line->values[HWF_SLURM_PARAMETERS].text;

    return (site && strcasestr(site, name)) || (own && strcasestr(own, name));
}

static int compare(struct comparison *comparison, struct hwf_strings *notes, struct hwf_error *error)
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
    compare_cpus(comparison);
    compare_memory(comparison);
    compare_gpus(comparison);
    compare_features(comparison);
    comparison->node = NULL;
    return 0;
}

static int compare_if_wanted(struct search *search, struct hwf_strings *notes, struct hwf_error *error)
{
    const struct hwf_slurm_value *values = search->comparison->line->values;
    const char *hosts = search->by_host ? values[HWF_SLURM_NODE_HOSTNAME].text : NULL;

    search->found = false;
    int r = hwf_hostlist_walk(values[HWF_SLURM_NODE_NAME].text, visit_name, search, error);
    if (r == 0 && hosts && !search->found)
        r = hwf_hostlist_walk(hosts, visit_name, search, error);
    return r < 0 || !search->found ? r : compare(search->comparison, notes, error);
}

static void report_unlisted(struct comparison *comparison, json_t *wanted)
{
    const char *name, *first = NULL;
    size_t count = 0;
    json_t *place;

    json_object_foreach(wanted, name, place) {
        if (json_is_null(place) && count++ == 0)
            first = name;
    }
    if (count == 1)
        report(comparison, NULL, "NodeName", json_null(), hwf_json_text(first),
               "no NodeName line lists %s; if Slurm calls the node otherwise, give that as --name", first);
    if (count > 1)
        report(comparison, NULL, "NodeName", json_null(), hwf_json_text(first),
               "no NodeName line lists %s, nor %zu more of the nodes", first, count - 1);
}

int hwf_slurm_diff(const struct hwf_slurm_conf *conf, const struct hwf_facts *facts,
                   const struct hwf_export_settings *settings, json_t **ret, struct hwf_strings *notes,
                   struct hwf_error *error)
{
    const char *given = settings->nodes ? settings->nodes : settings->name;
    HWF_AUTO_FREE char *names = given ? strdup(given) : hwf_export_host(facts, notes);
    HWF_AUTO_JSON json_t *differences = json_array(), *wanted = json_object(), *reported = json_object();
    struct comparison comparison = {
        .conf = conf, .facts = facts, .settings = settings, .differences = differences, .reported = reported};
    struct search search = {.comparison = &comparison, .wanted = wanted, .by_host = !given};

    if (!names || !differences || !wanted)
        return HWF_NO_MEMORY(error);
    int r = hwf_hostlist_walk(names, add_wanted, wanted, error);
    for (size_t i = 0; r >= 0 && i < conf->nodes.count; i++) {
        comparison.line = &conf->nodes.items[i];
        r = compare_if_wanted(&search, notes, error);
    }
    if (r < 0)
        return r;
    report_unlisted(&comparison, wanted);
    if (comparison.failed)
        return HWF_NO_MEMORY(error);
    *ret = HWF_TAKE(differences);
    return 0;
}
