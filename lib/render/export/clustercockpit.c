/* One element of "subClusters" in ClusterCockpit's cluster.json. */
#include <ctype.h>

#include "base/cpus.h"
#include "base/json.h"
#include "base/units.h"
#include "render/export/formats.h"
#include "render/export/hostlist.h"

static const struct {
    const char *key;
    const char *unit;
    size_t offset;
} rates[] = {
    {"flopRateScalar", "F/s", offsetof(struct hwf_summary, fp64_scalar_flops_per_second)},
    {"flopRateSimd", "F/s", offsetof(struct hwf_summary, fp64_simd_flops_per_second)},
    {"memoryBandwidth", "B/s", offsetof(struct hwf_summary, memory_read_bytes_per_second)},
};

static const struct {
    const char *vendor;
    const char *type;
} accelerator_types[] = {{"nvidia", "Nvidia GPU"}, {"amd", "AMD GPU"}, {"intel", "Intel GPU"}};

/* Lists of numbers stay on one line, which jansson's indenting cannot do. So the frame is written here. */
static void write_member(struct hwf_buffer *out, const char *indent, const char *key, const json_t *value,
                         const char *end)
{
    HWF_AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

    if (text)
        hwf_buffer_printf(out, "%s\"%s\": %s%s\n", indent, key, text, end);
    else
        out->failed = true;
}

static json_t *cpus_json(hwloc_const_bitmap_t cpus)
{
    HWF_AUTO_JSON json_t *list = json_array();

    HWF_EACH_CPU(cpu, cpus)
        if (json_array_append_new(list, json_integer(cpu)) < 0)
            return NULL;
    return HWF_TAKE(list);
}

/* The back end looks at the first thread of each group, so an empty one is left out. */
static int add_group(json_t *groups, hwloc_const_bitmap_t cpus)
{
    return cpus && !hwloc_bitmap_iszero(cpus) ? json_array_append_new(groups, cpus_json(cpus)) : 0;
}

/* Every thread needs a socket and a memory domain, also where the kernel names none for it. */
static int add_remainder(json_t *groups, hwloc_const_bitmap_t all)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t rest = hwloc_bitmap_dup(all);

    for (size_t i = 0; rest && i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);

        for (size_t j = 0; j < json_array_size(group); j++)
            hwloc_bitmap_clr(rest, json_integer_value(json_array_get(group, j)));
    }
    return rest ? add_group(groups, rest) : -1;
}

static json_t *topology_json(const struct hwf_topology *topology)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t all = hwloc_bitmap_alloc();
    HWF_AUTO_JSON json_t *sockets = json_array(), *domains = json_array(), *dies = json_array(), *cores = json_array();

    if (!all)
        return NULL;
    HWF_EACH(core, topology->cores)
        if (core->cpus && (add_group(cores, core->cpus) < 0 || hwloc_bitmap_or(all, all, core->cpus) < 0))
            return NULL;
    HWF_EACH(package, topology->packages)
        if (add_group(sockets, package->cpus) < 0)
            return NULL;
    HWF_EACH(numa, topology->numa_nodes)
        if (add_group(domains, numa->cpus) < 0)
            return NULL;
    HWF_EACH(die, topology->dies)
        if (add_group(dies, die->cpus) < 0)
            return NULL;
    if (add_remainder(sockets, all) < 0 || add_remainder(domains, all) < 0)
        return NULL;
    return json_pack("{s:o, s:O, s:O, s:O*, s:O}", "node", cpus_json(all), "socket", sockets, "memoryDomain", domains,
                     "die", json_array_size(dies) > 0 ? dies : NULL, "core", cores);
}

/* The collectors write a domain of eight digits, in upper case. */
static json_t *pci_id_json(const char *address)
{
    struct hwf_short_text id;
    int padding = 8 - (int)HWF_MIN(strcspn(address, ":"), 8);

    snprintf(id.text, sizeof id.text, "%.*s%s", padding, "00000000", address);
    for (char *letter = id.text; *letter; letter++)
        *letter = toupper((unsigned char)*letter);
    return hwf_json_text(id.text);
}

static const char *accelerator_type(const struct hwf_gpu *gpu)
{
    for (size_t i = 0; i < HWF_COUNT(accelerator_types); i++)
        if (hwf_text_equal(gpu->vendor, accelerator_types[i].vendor))
            return accelerator_types[i].type;
    return NULL;
}

static json_t *accelerator_json(const struct hwf_export_input *input, const struct hwf_gpu *gpu, const char *type)
{
    const char *model = gpu->model ? gpu->model : gpu->pci_id;
    size_t index = 0;

    /* Each vendor has a collector of its own, which counts from 0. */
    for (const struct hwf_gpu *earlier = input->facts->gpus.gpus.items; earlier < gpu; earlier++)
        index += hwf_text_equal(earlier->vendor, gpu->vendor);
    json_t *id = input->settings->gpu_id == HWF_GPU_ID_PCI ? pci_id_json(gpu->pci_address) : json_sprintf("%zu", index);
    return json_pack("{s:o, s:s, s:o}", "id", id, "type", type, "model", hwf_json_text(model ? model : "unknown"));
}

static int add_accelerators(const struct hwf_export_input *input, json_t *topology, struct hwf_strings *notes)
{
    HWF_AUTO_JSON json_t *accelerators = json_array();

    HWF_EACH(gpu, input->facts->gpus.gpus) {
        const char *type = accelerator_type(gpu);

        if (!hwf_export_wants_gpu(input->settings, gpu))
            continue;
        if (!type || !gpu->pci_address)
            hwf_export_note(notes, "a GPU is left out: ClusterCockpit knows only PCI devices of Nvidia, AMD and Intel");
        else if (json_array_append_new(accelerators, accelerator_json(input, gpu, type)) < 0)
            return -ENOMEM;
    }
    hwf_export_note_probes(input->facts, notes);
    return json_array_size(accelerators) > 0 ? json_object_set(topology, "accelerators", accelerators) : 0;
}

/* The roofline plot ignores the prefix and divides by the value: always G, and never 0. */
static int add_rates(const struct hwf_facts *facts, json_t *document, struct hwf_strings *notes)
{
    HWF_AUTO_BUFFER struct hwf_buffer missing = {0};

    for (size_t i = 0; i < HWF_COUNT(rates); i++) {
        const struct hwf_number *rate = (const void *)((const char *)&facts->calibration.summary + rates[i].offset);
        double giga = rate->known ? round(rate->value / 1e6) / 1e3 : 0;

        if (giga <= 0) {
            hwf_buffer_join(&missing, ", ", rates[i].key);
        }
        json_t *member = json_pack("{s:{s:s, s:s}, s:o*}", "unit", "base", rates[i].unit, "prefix", "G", "value",
                                   giga > 0 ? json_real(giga) : NULL);
        if (json_object_set_new(document, rates[i].key, member) < 0)
            return -ENOMEM;
    }
    if (missing.length > 0)
        hwf_export_note_unmeasured(facts, missing.data, notes);
    return 0;
}

/* The schema has one number for all sockets and one for all cores. Where they differ, the largest is given. */
static int add_counts(const struct hwf_topology *topology, size_t sockets, json_t *document, struct hwf_strings *notes)
{
    int64_t max_cores = 0, max_threads = 0, threads = 0;

    HWF_EACH(core, topology->cores) {
        int64_t siblings = core->cpus ? hwloc_bitmap_weight(core->cpus) : 0, neighbours = 0;

        HWF_EACH(other, topology->cores)
            neighbours += other->package.value == core->package.value;
        max_cores = HWF_MAX(max_cores, neighbours);
        max_threads = HWF_MAX(max_threads, siblings);
        threads += siblings;
    }
    if ((int64_t)sockets * max_cores * max_threads != threads)
        hwf_export_note(notes, "sockets or cores differ, so coresPerSocket and threadsPerCore are those of the "
                               "largest; the lists in topology are exact");
    return json_object_update_new(document,
                                  json_pack("{s:I, s:I, s:I}", "socketsPerNode", (json_int_t)sockets, "coresPerSocket",
                                            (json_int_t)max_cores, "threadsPerCore", (json_int_t)max_threads));
}

static int add_names(const struct hwf_export_input *input, json_t *document, struct hwf_strings *notes,
                     struct hwf_error *error)
{
    const struct hwf_export_settings *settings = input->settings;
    const struct hwf_cpu *cpu = &input->facts->topology.cpu;
    HWF_AUTO_FREE char *host = hwf_export_host(input->facts, settings->nodes ? NULL : notes);
    HWF_AUTO_BUFFER struct hwf_buffer nodes = {0};

    if (!host)
        return HWF_NO_MEMORY(error);
    int r = hwf_clustercockpit_nodes(settings->nodes ? settings->nodes : host, &nodes, error);
    if (r < 0)
        return r;

    const char *class = input->facts->health.class ? input->facts->health.class : host;
    const char *processor = cpu->model ? cpu->model : cpu->soc;
    json_t *names = json_pack("{s:o, s:s, s:o}", "name", hwf_json_text(settings->name ? settings->name : class),
                              "nodes", nodes.data, "processorType", hwf_json_text(processor ? processor : "unknown"));
    return json_object_update_new(document, names) < 0 ? HWF_NO_MEMORY(error) : 0;
}

static void write_document(json_t *document, json_t *topology, struct hwf_buffer *out)
{
    size_t left = json_object_size(topology);
    const char *key;
    json_t *value;

    hwf_buffer_add(out, "{\n");
    json_object_foreach(document, key, value) {
        write_member(out, "  ", key, value, ",");
    }
    hwf_buffer_add(out, "  \"topology\": {\n");
    json_object_foreach(topology, key, value) {
        write_member(out, "    ", key, value, --left > 0 ? "," : "");
    }
    hwf_buffer_add(out, "  }\n}\n");
}

int hwf_export_clustercockpit(const struct hwf_export_input *input, struct hwf_buffer *out, struct hwf_strings *notes,
                              struct hwf_error *error)
{
    HWF_AUTO_JSON json_t *document = json_object(), *topology = topology_json(&input->facts->topology);

    if (!document || !topology)
        return HWF_NO_MEMORY(error);
    if (json_array_size(json_object_get(topology, "core")) == 0)
        return HWF_FAIL(error, -ENODATA, "the machine's cores are unknown, and ClusterCockpit needs them");
    hwf_export_note_degraded(input->facts, notes);
    int r = add_names(input, document, notes, error);
    if (r < 0)
        return r;
    size_t sockets = json_array_size(json_object_get(topology, "socket"));
    if (add_counts(&input->facts->topology, sockets, document, notes) < 0 ||
        add_rates(input->facts, document, notes) < 0 || add_accelerators(input, topology, notes) < 0)
        return HWF_NO_MEMORY(error);
    write_document(document, topology, out);
    return out->failed ? HWF_NO_MEMORY(error) : 0;
}
