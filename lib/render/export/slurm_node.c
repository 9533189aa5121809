#include "render/export/slurm_node.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/units.h"
#include "match/values.h"
#include "render/export/formats.h"

#define TYPE_LETTERS HWF_DIGITS HWF_LOWER_CASE "-_."

/* The PCI database writes "GA100 [A100 SXM4 40GB]": the chip, then the product that a driver would name. */
static char *detected_name_of(const char *model)
{
    const char *bracket = strrchr(model, '[');
    char *name = bracket ? strndup(bracket + 1, strcspn(bracket + 1, "]")) : strdup(model);

    for (char *letter = name; letter && *letter; letter++) {
        *letter = tolower((unsigned char)*letter);
        if (!strchr(TYPE_LETTERS, *letter))
            *letter = '_';
    }
    return name;
}

static const char *start_of_word(const char *name, const char *letter)
{
    while (letter > name && isalnum((unsigned char)letter[-1]))
        letter--;
    return letter;
}

/* The first word with a digit: "a100". Slurm would read "4090" as a count, so that takes its neighbour: "rtx_4090". */
static char *shorten(const char *name)
{
    const char *digit = strpbrk(name, HWF_DIGITS);
    if (!digit)
        return strdup(name);

    const char *start = start_of_word(name, digit), *end = digit + strspn(digit, HWF_DIGITS HWF_LOWER_CASE);
    if (start == digit && start > name)
        start = start_of_word(name, start - 1);
    return strndup(start, end - start);
}

static int add_gpu(struct hwf_slurm_node *node, const struct hwf_gpu *gpu, const struct hwf_gpu_partition *partition,
                   enum hwf_gpu_type_style style)
{
    bool is_mig = partition && partition->name && hwf_text_equal(gpu->vendor, "nvidia");
    struct hwf_slurm_gpu *added = HWF_LIST_ADD(node->gpus);

    if (!added)
        return -ENOMEM;
    *added = (struct hwf_slurm_gpu){.gpu = gpu, .partition = partition};
    if (!gpu->model && !is_mig)
        return 0;
    added->detected_name = detected_name_of(is_mig ? partition->name : gpu->model);
    if (!added->detected_name)
        return -ENOMEM;
    if (style == HWF_GPU_TYPE_NONE || !strpbrk(added->detected_name, HWF_LOWER_CASE))
        return 0;
    added->type = style == HWF_GPU_TYPE_SHORT && !is_mig ? shorten(added->detected_name) : strdup(added->detected_name);
    return added->type ? 0 : -ENOMEM;
}

/* With AutoDetect, a type must be a part of the name that Slurm detects. */
static int add_gpus(struct hwf_slurm_node *node, const struct hwf_facts *facts,
                    const struct hwf_export_settings *settings, struct hwf_strings *notes)
{
    bool all_typed = true;

    HWF_EACH(gpu, facts->gpus.gpus) {
        if (!hwf_export_wants_gpu(settings, gpu))
            continue;
        if (node->gpus.count > 0 && !hwf_text_equal(gpu->vendor, node->gpus.items[0].gpu->vendor))
            hwf_export_note(notes,
                            "the GPUs are of several vendors; to leave out a CPU's built-in one, set gpu-vendor");

        /* One MIG slice is less than the GPU, while AMD's one partition is all of it. */
        bool divided = gpu->partitions.count > (hwf_text_equal(gpu->vendor, "nvidia") ? 0 : 1);

        for (size_t i = 0; i < (divided ? gpu->partitions.count : 1); i++)
            if (add_gpu(node, gpu, divided ? &gpu->partitions.items[i] : NULL, settings->gpu_type) < 0)
                return -ENOMEM;
    }

    /* slurmd refuses a node on which only some GPUs have a type. */
    HWF_EACH(gpu, node->gpus)
        all_typed = all_typed && gpu->type;
    HWF_EACH(gpu, node->gpus)
        if (!all_typed)
            free(HWF_TAKE(gpu->type));
    return 0;
}

void hwf_slurm_write_gres(const struct hwf_slurm_node *node, struct hwf_buffer *out)
{
    HWF_EACH(gpu, node->gpus) {
        size_t count = 0;
        bool first_of_type = true;

        HWF_EACH(other, node->gpus)
            if (hwf_text_equal(other->type, gpu->type)) {
                count++;
                first_of_type = first_of_type && other >= gpu;
            }
        if (!first_of_type)
            continue;
        hwf_buffer_add(out, gpu > node->gpus.items ? ",gpu:" : "gpu:");
        if (gpu->type)
            hwf_buffer_printf(out, "%s:", gpu->type);
        hwf_buffer_printf(out, "%zu", count);
    }
}

static int add_name_feature(struct hwf_strings *features, const char *prefix, const char *name)
{
    HWF_AUTO_FREE char *folded = hwf_match_fold(name);
    HWF_AUTO_FREE char *ascii = folded ? hwf_label_text(folded, '_', "") : NULL;
    HWF_AUTO_FREE char *feature = ascii ? hwf_text_format("%s%s", prefix, ascii) : NULL;

    if (!feature)
        return -ENOMEM;
    return *ascii ? hwf_strings_add_unique(features, feature) : 0;
}

/* GPUs of different models give "A + B", and the node has both. */
static int add_name_features(struct hwf_strings *features, const char *prefix, const char *names)
{
    for (const char *plus; (plus = strstr(names, " + ")); names = plus + strlen(" + ")) {
        HWF_AUTO_FREE char *name = strndup(names, plus - names);

        if (!name || add_name_feature(features, prefix, name) < 0)
            return -ENOMEM;
    }
    return add_name_feature(features, prefix, names);
}

/* Features cannot be compared, so a node of one level also has those below it. Every node has the first. */
static int add_level_features(struct hwf_strings *features, const char *prefix, json_int_t highest)
{
    for (int level = 2; level <= HWF_MIN(highest, 9); level++) {
        HWF_AUTO_FREE char *feature = hwf_text_format("%s%d", prefix, level);

        if (!feature || hwf_strings_add_unique(features, feature) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Features are written into slurm.conf, so only stable facts become one. */
static int add_features(struct hwf_slurm_node *node, const struct hwf_facts *facts,
                        const struct hwf_export_settings *settings)
{
    for (const struct hwf_capability *capability = hwf_capabilities; capability->name; capability++) {
        const char *prefix = capability->slurm_prefix;
        if (!prefix)
            continue;

        HWF_AUTO_JSON json_t *value = capability->read(facts, capability);
        if (!value || add_level_features(&node->features, prefix, json_integer_value(value)) < 0)
            return -ENOMEM;
        if (json_is_string(value) && add_name_features(&node->features, prefix, json_string_value(value)) < 0)
            return -ENOMEM;
        HWF_EACH(feature, settings->cpu_features)
            if (hwf_labels_contain(value, *feature) && hwf_strings_add_unique(&node->features, *feature) < 0)
                return -ENOMEM;
    }
    HWF_EACH(feature, settings->site_features)
        if (hwf_strings_add_unique(&node->features, *feature) < 0)
            return -ENOMEM;
    return 0;
}

static bool is_of_type(const struct hwf_topology *topology, const struct hwf_core *core, const char *type)
{
    return core->kind.known && (uint64_t)core->kind.value < topology->core_kinds.count &&
           hwf_text_equal(topology->core_kinds.items[core->kind.value].core_type, type);
}

/* Slurm keeps the E-cores of a CPU that has no others. */
static bool has_performance_cores(const struct hwf_topology *topology)
{
    HWF_EACH(core, topology->cores)
        if (is_of_type(topology, core, "performance"))
            return true;
    return false;
}

/* The CPUs of what Slurm takes for CORE's socket, or NULL where that is unknown. */
static hwloc_const_bitmap_t find_socket(const struct hwf_topology *topology, const struct hwf_core *core,
                                        enum hwf_slurm_socket kind)
{
    switch (kind) {
    case HWF_SLURM_SOCKET_PACKAGE:
        /* On an A64FX, slurmd believes the kernel, which gives each NUMA node of the chip as a package. */
        if (topology->packages.count == 1 && hwf_text_equal(topology->packages.items[0].source, "inferred") &&
            topology->numa_nodes.count > 1)
            return find_socket(topology, core, HWF_SLURM_SOCKET_NUMA);
        HWF_EACH(package, topology->packages)
            if (package->cpus && hwloc_bitmap_intersects(package->cpus, core->cpus))
                return package->cpus;
        break;
    case HWF_SLURM_SOCKET_NUMA:
        HWF_EACH(numa, topology->numa_nodes)
            if (core->numa_node.known && numa->id == core->numa_node.value)
                return numa->cpus;
        break;
    case HWF_SLURM_SOCKET_L3:
        HWF_EACH(cache, topology->caches)
            if (cache->level == 3 && cache->cpus && hwloc_bitmap_intersects(cache->cpus, core->cpus))
                return cache->cpus;
        break;
    }
    return NULL;
}

/* Cores come in hwloc's order, so those of one socket follow each other. */
static int add_core(struct hwf_slurm_node *node, const struct hwf_core *core, bool starts_socket)
{
    if (starts_socket) {
        struct hwf_slurm_domain *added = HWF_LIST_ADD(node->sockets);
        if (!added)
            return -ENOMEM;
        added->cpus = hwloc_bitmap_alloc();
    }
    struct hwf_slurm_domain *socket = &node->sockets.items[node->sockets.count - 1];
    if (!socket->cpus || hwloc_bitmap_or(socket->cpus, socket->cpus, core->cpus) < 0)
        return -ENOMEM;
    socket->cores++;
    node->cores++;
    node->threads += hwloc_bitmap_weight(core->cpus);
    return 0;
}

static int add_sockets(struct hwf_slurm_node *node, const struct hwf_topology *topology,
                       const struct hwf_export_settings *settings, struct hwf_strings *notes)
{
    bool drop_ecores = !settings->slurm_ecores && has_performance_cores(topology);
    hwloc_const_bitmap_t previous = NULL;
    size_t dropped = 0;

    HWF_EACH(core, topology->cores) {
        if (!core->cpus || hwloc_bitmap_iszero(core->cpus))
            continue;
        if (drop_ecores && is_of_type(topology, core, "efficiency")) {
            dropped++;
            continue;
        }
        hwloc_const_bitmap_t socket = find_socket(topology, core, settings->slurm_socket);
        if (add_core(node, core, node->cores == 0 || socket != previous) < 0)
            return -ENOMEM;
        previous = socket;
    }
    if (dropped > 0)
        hwf_export_note(notes,
                        "%zu E-cores are left out, as Slurm does from 23.02 on; with allow_ecores or an older Slurm, "
                        "set slurm-ecores",
                        dropped);
    if (!previous && settings->slurm_socket == HWF_SLURM_SOCKET_L3)
        hwf_export_note(notes, "no L3 cache is known, so the whole node is one socket");
    return 0;
}

/* Divides as slurmd does. slurmctld resets a CPUs= that is not the product, so the remainder is given up. */
static void make_even(struct hwf_slurm_node *node, struct hwf_strings *notes)
{
    int64_t cores = node->cores, threads = node->threads, sockets = node->sockets.count;

    node->threads_per_core = threads / cores;
    node->cores_per_socket = cores / sockets;
    node->cores = sockets * node->cores_per_socket;
    node->threads = node->cores * node->threads_per_core;
    if (node->threads != threads)
        hwf_export_note(
            notes, "Slurm wants all sockets and cores alike, so it can use %" PRId64 " of these %" PRId64 " threads",
            node->threads, threads);
}

int hwf_slurm_node_describe(const struct hwf_facts *facts, const struct hwf_export_settings *settings,
                            struct hwf_slurm_node *ret, struct hwf_strings *notes, struct hwf_error *error)
{
    const struct hwf_topology *topology = &facts->topology;

    if (add_sockets(ret, topology, settings, notes) < 0 || add_gpus(ret, facts, settings, notes) < 0 ||
        add_features(ret, facts, settings) < 0)
        return HWF_NO_MEMORY(error);
    if (ret->cores == 0 || ret->sockets.count == 0)
        return HWF_FAIL(error, -ENODATA, "the machine's cores are unknown, and Slurm needs them");
    make_even(ret, notes);

    if (topology->memory_bytes.known) {
        ret->memory_mib = hwf_integer(hwf_topology_host_memory(topology).value / HWF_MIB);
        int64_t margin = ceil(ret->memory_mib.value * settings->memory_margin - 1e-6);
        ret->real_memory_mib = hwf_integer(HWF_MAX(ret->memory_mib.value - margin, 1));
    }
    hwf_export_note_probes(facts, notes);
    return 0;
}

void hwf_slurm_node_clear(struct hwf_slurm_node *node)
{
    HWF_EACH(socket, node->sockets)
        hwloc_bitmap_free(socket->cpus);
    HWF_EACH(gpu, node->gpus) {
        free(gpu->type);
        free(gpu->detected_name);
    }
    free(node->sockets.items);
    free(node->gpus.items);
    hwf_strings_clear(&node->features);
    *node = (struct hwf_slurm_node){0};
}

void hwf_slurm_write_name(const struct hwf_export_input *input, struct hwf_buffer *out, struct hwf_strings *notes)
{
    const char *given = input->settings->nodes ? input->settings->nodes : input->settings->name;
    HWF_AUTO_FREE char *name = given ? strdup(given) : hwf_export_host(input->facts, notes);

    if (name)
        hwf_buffer_printf(out, "NodeName=%s", name);
    else
        out->failed = true;
}

int hwf_export_slurm(const struct hwf_export_input *input, struct hwf_buffer *out, struct hwf_strings *notes,
                     struct hwf_error *error)
{
    HWF_CLEANUP(hwf_slurm_node_clear) struct hwf_slurm_node node = {0};

    int r = hwf_slurm_node_describe(input->facts, input->settings, &node, notes, error);
    if (r < 0)
        return r;

    hwf_export_note_degraded(input->facts, notes);
    hwf_slurm_write_name(input, out, notes);
    hwf_buffer_printf(
        out, " CPUs=%" PRId64 " Boards=1 SocketsPerBoard=%zu CoresPerSocket=%" PRId64 " ThreadsPerCore=%" PRId64,
        input->settings->slurm_cpus == HWF_SLURM_CPUS_CORES ? node.cores : node.threads, node.sockets.count,
        node.cores_per_socket, node.threads_per_core);
    if (node.real_memory_mib.known)
        hwf_buffer_printf(out, " RealMemory=%" PRId64, node.real_memory_mib.value);
    else
        hwf_export_note(notes, "the machine's memory is unknown; add RealMemory, or Slurm assumes 1 MiB");
    if (node.gpus.count > 0) {
        hwf_buffer_add(out, " Gres=");
        hwf_slurm_write_gres(&node, out);
        hwf_export_note(notes, "Gres also needs GresTypes=gpu in slurm.conf, and 'hwfacts export gres' in gres.conf");
    }
    HWF_EACH(feature, node.features)
        hwf_buffer_printf(out, "%s%s", feature == node.features.items ? " Features=" : ",", *feature);
    hwf_buffer_add(out, "\n");
    return out->failed ? HWF_NO_MEMORY(error) : 0;
}
