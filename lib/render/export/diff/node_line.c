/* A NodeName line of slurm.conf against a node's CPUs, memory and GPUs. */
#include <ctype.h>
#include <inttypes.h>

#include "render/export/diff/comparison.h"

/* Sites keep up to about this much for the system on purpose. */
#define USUAL_RESERVE 0.15

static const struct hwf_slurm_value *value_of(const struct hwf_slurm_comparison *comparison, enum hwf_slurm_key key)
{
    return &comparison->line->values[key];
}

static bool is_set(const struct hwf_slurm_comparison *comparison, enum hwf_slurm_key key)
{
    return value_of(comparison, key)->text;
}

/* Where the key is set, which may be a DEFAULT line, or else the line that lacks it. */
static const char *place_of(const struct hwf_slurm_comparison *comparison, enum hwf_slurm_key key)
{
    return value_of(comparison, is_set(comparison, key) ? key : HWF_SLURM_NODE_NAME)->place;
}

/* Slurm's counts are 16 bits wide, and it takes a missing one, or 0, for 1. */
static int64_t count_of(const struct hwf_slurm_comparison *comparison, enum hwf_slurm_key key)
{
    return HWF_MIN(HWF_MAX(value_of(comparison, key)->number, 1), UINT16_MAX);
}

static void compare_count(struct hwf_slurm_comparison *comparison, enum hwf_slurm_key key, const char *name,
                          int64_t configured, int64_t actual)
{
    if (configured != actual)
        hwf_report_difference(comparison, place_of(comparison, key), name, json_integer(configured),
                              json_integer(actual), "%s is %s%" PRId64 ", but the node has %" PRId64, name,
                              is_set(comparison, key) ? "" : "not set, which means ", configured, actual);
}

/* Sockets= counts those of all boards. SocketsPerBoard= wins over it, even from a DEFAULT line. */
static int64_t configured_sockets(const struct hwf_slurm_comparison *comparison)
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

static void compare_cpus(struct hwf_slurm_comparison *comparison)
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

static void compare_memory(struct hwf_slurm_comparison *comparison)
{
    const struct hwf_slurm_value *value = value_of(comparison, HWF_SLURM_REAL_MEMORY);
    int64_t configured = value->text ? value->number : 1, actual = comparison->node->memory_mib.value;
    double reserve = fmax(USUAL_RESERVE, comparison->settings->memory_margin);
    /* slurmd counts the memory that GPUs show as NUMA nodes, so a site may count it too. */
    int64_t accepted = comparison->facts->topology.memory_bytes.value / HWF_MIB;

    if (!comparison->node->memory_mib.known || (configured <= accepted && configured + 1 >= actual * (1 - reserve)))
        return;
    hwf_report_difference(comparison, place_of(comparison, HWF_SLURM_REAL_MEMORY), "RealMemory",
                          json_integer(configured), json_integer(actual),
                          "RealMemory is %s%" PRId64 ", but the node has %" PRId64 " MiB, so %s",
                          value->text ? "" : "not set, which means ", configured, actual,
                          configured > actual ? "Slurm will not accept it" : "jobs cannot ask for the rest");
}

/* A type is free text, so it is judged by its first number alone: "a100_80g" says 100, and "tesla" nothing. */
bool hwf_gpu_type_fits(const char *type, const struct hwf_slurm_gpu *gpu)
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
static int64_t declared_gpus(struct hwf_slurm_comparison *comparison, char *entry, bool *fits)
{
    const char *type = "";
    int64_t count = 1, fitting = 0;

    /* Slurm passes over the sockets in "gpu:4(S:0-1)", which people copy from scontrol. */
    entry[strcspn(entry, "(")] = '\0';
    if (strcasecmp(strsep(&entry, ":"), "gpu") != 0)
        return 0;
    for (const char *field; (field = strsep(&entry, ":"));)
        if ((entry || hwf_text_to_integer(field, 10, &count) < 0) && strcasecmp(field, "no_consume") != 0)
            type = field;
    HWF_EACH(gpu, comparison->node->gpus)
        fitting += hwf_gpu_type_fits(type, gpu);
    *fits = *fits && count <= fitting;
    return HWF_MIN(HWF_MAX(count, 0), INT32_MAX);
}

static void compare_gpus(struct hwf_slurm_comparison *comparison)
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
        hwf_report_difference(comparison, place_of(comparison, HWF_SLURM_GRES), "Gres", hwf_json_text(gres),
                              hwf_json_text(actual.data), "Gres is %s, but the node has %s", gres ? gres : "not set",
                              actual.data ? actual.data : "no GPU");
    /* A file of nodes alone is a part of some other file, which may well have the key. */
    if (declared > 0 && (types->text ? !strcasestr(types->text, "gpu") : comparison->conf->cluster_name.text != NULL))
        hwf_report_difference(comparison, types->place, "GresTypes", hwf_json_text(types->text), json_string("gpu"),
                              "GresTypes lacks gpu, so Slurm ignores the node's GPUs");
}

void hwf_compare_node_line(struct hwf_slurm_comparison *comparison)
{
    compare_cpus(comparison);
    compare_memory(comparison);
    compare_gpus(comparison);
    hwf_compare_features(comparison);
}
