/*
 * hwloc can build a topology only by loading XML. So the export writes a draft, which hwloc loads, completes and writes
 * again.
 */
#include <inttypes.h>

#include "discover/cpu/hierarchy.h"
#include "discover/pci/pci.h"
#include "discover/xml/xml.h"

#define SMALL_PAGE_BYTES 4096

/* Format 2 is the one that every hwloc from 2.0 on reads. */
#if HAVE_HWLOC_XML_FLAG_V2
#define EXPORT_FLAGS HWLOC_TOPOLOGY_EXPORT_XML_FLAG_V2
#else
#define EXPORT_FLAGS 0
#endif

/* Writes nothing for a NULL value, nor does write_info(). */
static void write_attribute(struct hwf_buffer *out, const char *name, const char *value)
{
    static const char *const entities[128] = {['"'] = "&quot;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};

    if (!value)
        return;
    hwf_buffer_printf(out, " %s=\"", name);
    /* hwloc writes printable ASCII alone. */
    for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++)
        if (*byte >= ' ' && *byte <= '~' && entities[*byte])
            hwf_buffer_add(out, entities[*byte]);
        else
            hwf_buffer_write(out, *byte >= ' ' && *byte <= '~' ? (const char *)byte : "?", 1);
    hwf_buffer_add(out, "\"");
}

static void write_info(struct hwf_buffer *out, const char *name, const char *value)
{
    if (!value)
        return;
    hwf_buffer_printf(out, "<info name=\"%s\"", name);
    write_attribute(out, "value", value);
    hwf_buffer_add(out, "/>\n");
}

static void write_set(struct hwf_buffer *out, const char *name, hwloc_const_bitmap_t set)
{
    HWF_AUTO_FREE char *text = NULL;

    if (set && hwloc_bitmap_asprintf(&text, set) < 0)
        out->failed = true;
    hwf_buffer_printf(out, " %s=\"%s\"", name, text ? text : "0x0");
}

/* The numbers of XML format 2. hwloc 3 gives its own constants other values. */
#define OS_DEVICE_BLOCK 0
#define OS_DEVICE_NETWORK 2
#define OS_DEVICE_OPENFABRICS 3

static void write_os_device(struct hwf_buffer *out, const char *name, int type)
{
    hwf_buffer_printf(out, "<object type=\"OSDev\" osdev_type=\"%d\"", type);
    write_attribute(out, "name", name);
    hwf_buffer_add(out, "/>\n");
}

static void write_os_devices(struct hwf_buffer *out, const struct hwf_device *device)
{
    HWF_EACH(interface, device->interfaces)
        write_os_device(out, interface->name, OS_DEVICE_NETWORK);
    HWF_EACH(name, device->names) {
        bool is_infiniband = false;
        HWF_EACH(port, device->infiniband_ports)
            is_infiniband |= hwf_text_equal(port->device, *name);
        bool is_disk = hwf_text_after(*name, "nvme") && strchr(*name + 1, 'n');
        if (is_infiniband || is_disk)
            write_os_device(out, *name, is_disk ? OS_DEVICE_BLOCK : OS_DEVICE_OPENFABRICS);
    }
}

static void write_device(struct hwf_buffer *out, const struct hwf_device *device, hwloc_const_bitmap_t cpus,
                         json_t *written)
{
    if (!hwf_is_pci_address(device->pci_address) || !device->pci_id || json_object_get(written, device->pci_address))
        return;
    if (cpus && !(device->cpus && hwloc_bitmap_isequal(device->cpus, cpus)))
        return;
    /* Most builds of hwloc keep 16 bits of the domain, and Intel's VMD makes up larger ones. */
    if (strlen(device->pci_address) > strlen("0000:00:00.0"))
        return;

    json_object_set_new(written, device->pci_address, json_true());
    hwf_buffer_printf(out, "<object type=\"PCIDev\" pci_busid=\"%s\" pci_type=\"%04x [%s] [0000:0000] 00\"",
                      device->pci_address, hwf_pci_class_of_kind(device->kind), device->pci_id);
    hwf_buffer_printf(out, " pci_link_speed=\"%f\">\n", (double)device->pcie.bytes_per_second.value / 1e9);
    write_info(out, "PCIDevice", device->model);
    write_info(out, "PCISlot", device->slot);
    write_info(out, "PCIVendor", device->vendor);
    write_os_devices(out, device);
    hwf_buffer_add(out, "</object>\n");
}

/* Writes the PCI devices whose CPUs are CPUS; or, for NULL, all that are not in WRITTEN yet. */
static void write_devices(struct hwf_buffer *out, const struct hwf_facts *facts, hwloc_const_bitmap_t cpus,
                          json_t *written)
{
    HWF_EACH(device, facts->devices.devices)
        write_device(out, device, cpus, written);
    HWF_EACH(gpu, facts->gpus.gpus) {
        struct hwf_device view = {.pci_address = gpu->pci_address,
                                  .pci_id = gpu->pci_id,
                                  .model = gpu->model,
                                  .slot = gpu->slot,
                                  .cpus = gpu->cpus,
                                  .pcie = gpu->pcie};
        write_device(out, &view, cpus, written);
    }
}

struct draft {
    struct hwf_buffer text;
    const struct hwf_facts *facts;
    hwloc_bitmap_t nodes;
    hwloc_bitmap_t written_nodes;
    hwloc_bitmap_t scratch;
    json_t *written_devices;
};

static void draft_clear(struct draft *draft)
{
    hwf_buffer_clear(&draft->text);
    hwloc_bitmap_free(draft->nodes);
    hwloc_bitmap_free(draft->written_nodes);
    hwloc_bitmap_free(draft->scratch);
    json_decref(draft->written_devices);
}

/* Leaves the tag open for more attributes. NODES matters only for a NUMA node: hwloc works out those of the rest. */
static void open_object(struct draft *draft, const char *type, int64_t index, hwloc_const_bitmap_t cpus,
                        hwloc_const_bitmap_t nodes)
{
    hwf_buffer_printf(&draft->text, "<object type=\"%s\"", type);
    if (index >= 0)
        hwf_buffer_printf(&draft->text, " os_index=\"%" PRId64 "\"", index);
    write_set(&draft->text, "cpuset", cpus);
    write_set(&draft->text, "complete_cpuset", cpus);
    write_set(&draft->text, "nodeset", nodes);
    write_set(&draft->text, "complete_nodeset", nodes);
}

static void write_page_types(struct hwf_buffer *out, const struct hwf_numa_node *node)
{
    double small_bytes = (double)node->memory_bytes.value;

    HWF_EACH(pages, node->huge_pages)
        small_bytes -= (double)pages->size_bytes.value * (double)pages->count.value;
    if (node->memory_bytes.known)
        hwf_buffer_printf(out, "<page_type size=\"%d\" count=\"%.0f\"/>\n", SMALL_PAGE_BYTES,
                          HWF_MAX(small_bytes, 0) / SMALL_PAGE_BYTES);
    HWF_EACH(pages, node->huge_pages)
        hwf_buffer_printf(out, "<page_type size=\"%" PRId64 "\" count=\"%" PRId64 "\"/>\n", pages->size_bytes.value,
                          pages->count.value);
}

static void write_node(struct draft *draft, const struct hwf_numa_node *node, hwloc_const_bitmap_t cpus)
{
    static const char *const subtypes[][2] = {
        {"hbm", "HBM"}, {"gpu", "GPUMemory"}, {"nvm", "NVM"}, {"cxl", "CXL-DRAM"}};
    struct hwf_buffer *out = &draft->text;

    hwloc_bitmap_set(draft->written_nodes, node->id);
    hwloc_bitmap_only(draft->scratch, node->id);
    open_object(draft, "NUMANode", node->id, cpus, draft->scratch);
    for (size_t i = 0; i < HWF_COUNT(subtypes); i++)
        if (hwf_text_equal(node->memory_kind, subtypes[i][0]))
            write_attribute(out, "subtype", subtypes[i][1]);
    hwf_buffer_printf(out, " local_memory=\"%" PRId64 "\">\n", node->memory_bytes.value);

    /* An hwloc without types of pages would keep their sizes, and write each count as 0. */
    if (HAVE_HWLOC_PAGE_TYPES)
        write_page_types(out, node);
    hwf_buffer_add(out, "</object>\n");
}

/* The outermost object with the CPUs of a node or a device holds it. */
static void write_attached(struct draft *draft, const struct hwf_branch *branch)
{
    HWF_EACH(node, draft->facts->topology.numa_nodes)
        if (!hwloc_bitmap_isset(draft->written_nodes, node->id) && node->cpus &&
            hwloc_bitmap_first(node->cpus) == branch->first_cpu && hwloc_bitmap_isequal(node->cpus, branch->cpus))
            write_node(draft, node, branch->cpus);
    write_devices(&draft->text, draft->facts, branch->cpus, draft->written_devices);
}

static void open_cache(struct draft *draft, const struct hwf_cache *cache)
{
    bool instruction = hwf_text_equal(cache->type, "instruction") && cache->level <= 3;
    int type = hwf_text_equal(cache->type, "data") ? HWLOC_OBJ_CACHE_DATA : HWLOC_OBJ_CACHE_UNIFIED;
    char name[32];

    snprintf(name, sizeof name, "L%d%sCache", (int)cache->level, instruction ? "i" : "");
    open_object(draft, name, -1, cache->cpus, NULL);
    hwf_buffer_printf(&draft->text,
                      " cache_size=\"%" PRId64 "\" depth=\"%d\" cache_linesize=\"%" PRId64 "\" cache_type=\"%d\">\n",
                      cache->size_bytes.value, (int)cache->level, cache->line_bytes.value,
                      instruction ? HWLOC_OBJ_CACHE_INSTRUCTION : type);
}

static void open_branch(struct draft *draft, const struct hwf_branch *branch)
{
    const struct hwf_cpu *cpu = &draft->facts->topology.cpu;
    const struct hwf_cpu_group *group = branch->item;

    if (branch->type == HWF_BRANCH_CACHE) {
        open_cache(draft, branch->item);
        return;
    }
    if (branch->type == HWF_BRANCH_PACKAGE || branch->type == HWF_BRANCH_DIE)
        open_object(draft, branch->type == HWF_BRANCH_DIE ? "Die" : "Package", group->id, branch->cpus, NULL);
    else if (branch->type == HWF_BRANCH_CORE)
        open_object(draft, "Core", ((const struct hwf_core *)branch->item)->id, branch->cpus, NULL);
    else
        open_object(draft, "Group", -1, branch->cpus, NULL);
    if (branch->type == HWF_BRANCH_CLUSTER)
        write_attribute(&draft->text, "subtype", "Cluster");
    hwf_buffer_add(&draft->text, ">\n");
    if (branch->type == HWF_BRANCH_PACKAGE) {
        write_info(&draft->text, "CPUVendor", cpu->vendor);
        write_info(&draft->text, "CPUModel", cpu->model);
    }
}

static void write_branch(struct draft *draft, const struct hwf_branch *branch)
{
    bool is_group = branch->type == HWF_BRANCH_NUMA_NODE || branch->type == HWF_BRANCH_CLUSTER;
    bool repeats_parent = branch->weight == branch->parent->weight;
    bool shown = !(is_group && repeats_parent);

    if (shown)
        open_branch(draft, branch);
    if (!repeats_parent || branch->parent->type == HWF_BRANCH_MACHINE)
        write_attached(draft, branch);
    for (const struct hwf_branch *child = branch->first_child; child; child = child->next_sibling)
        write_branch(draft, child);
    if (branch->type == HWF_BRANCH_CORE)
        HWF_EACH_CPU(cpu, branch->cpus) {
            hwloc_bitmap_only(draft->scratch, cpu);
            open_object(draft, "PU", cpu, draft->scratch, NULL);
            hwf_buffer_add(&draft->text, "/>\n");
        }
    if (shown)
        hwf_buffer_add(&draft->text, "</object>\n");
}

static void open_machine(struct draft *draft, hwloc_const_bitmap_t cpus)
{
    const struct hwf_facts *facts = draft->facts;
    struct hwf_buffer *out = &draft->text;

    hwloc_bitmap_or(draft->scratch, cpus, facts->topology.offline_cpus ? facts->topology.offline_cpus : cpus);
    hwf_buffer_add(out, "<object type=\"Machine\" os_index=\"0\"");
    write_set(out, "cpuset", cpus);
    write_set(out, "complete_cpuset", draft->scratch);
    write_set(out, "allowed_cpuset", cpus);
    write_set(out, "nodeset", draft->nodes);
    write_set(out, "complete_nodeset", draft->nodes);
    write_set(out, "allowed_nodeset", draft->nodes);
    hwf_buffer_add(out, ">\n");

    for (const struct hwf_dmi_field *field = hwf_dmi_fields; field->file; field++)
        write_info(out, field->hwloc_name, *(char *const *)((const char *)&facts->devices.system + field->offset));
    write_info(out, "OSName", "Linux");
    write_info(out, "OSRelease", facts->devices.system.kernel);
    write_info(out, "HostName", facts->topology.hostname);
    write_info(out, "Architecture", facts->topology.architecture);
    write_info(out, "HardwareName", facts->topology.cpu.soc);
}

static void write_machine(struct draft *draft, const struct hwf_branch *machine)
{
    open_machine(draft, machine->cpus);
    for (const struct hwf_branch *child = machine->first_child; child; child = child->next_sibling)
        write_branch(draft, child);
    HWF_EACH(node, draft->facts->topology.numa_nodes) {
        if (hwloc_bitmap_isset(draft->written_nodes, node->id))
            continue;
        open_object(draft, "Group", -1, NULL, NULL);
        hwf_buffer_add(&draft->text, ">\n");
        write_node(draft, node, NULL);
        hwf_buffer_add(&draft->text, "</object>\n");
    }
    write_devices(&draft->text, draft->facts, NULL, draft->written_devices);
    hwf_buffer_add(&draft->text, "</object>\n");
}

static void write_number_tag(struct hwf_buffer *out, const char *tag, const int64_t *values, size_t count)
{
    HWF_AUTO_BUFFER struct hwf_buffer list = {0};

    for (size_t i = 0; i < count; i++)
        hwf_buffer_printf(&list, "%" PRId64 " ", values[i]);
    hwf_buffer_printf(out, "<%s length=\"%zu\">%s</%s>\n", tag, list.length, hwf_buffer_text(&list), tag);
}

static void write_distances(struct hwf_buffer *out, const struct hwf_topology *topology)
{
    HWF_EACH(node, topology->numa_nodes)
        if (node->distances.count < 2)
            return;
    hwf_buffer_printf(
        out, "<distances2 type=\"NUMANode\" nbobjs=\"%zu\" kind=\"%d\" name=\"NUMALatency\" indexing=\"os\">\n",
        topology->numa_nodes.count, HWLOC_DISTANCES_KIND_FROM_OS | HWLOC_DISTANCES_KIND_MEANS_LATENCY);
    HWF_EACH(node, topology->numa_nodes)
        write_number_tag(out, "indexes", &node->id, 1);
    HWF_EACH(node, topology->numa_nodes)
        write_number_tag(out, "u64values", node->distances.items, node->distances.count);
    hwf_buffer_add(out, "</distances2>\n");
}

static void write_kinds(struct hwf_buffer *out, const struct hwf_topology *topology)
{
    HWF_EACH(kind, topology->core_kinds) {
        hwf_buffer_add(out, "<cpukind");
        write_set(out, "cpuset", kind->cpus);
        hwf_buffer_printf(out, " forced_efficiency=\"%td\">\n",
                          topology->core_kinds.items + topology->core_kinds.count - 1 - kind);
        if (kind->max_frequency_hz.known)
            hwf_buffer_printf(out, "<info name=\"FrequencyMaxMHz\" value=\"%" PRId64 "\"/>\n",
                              kind->max_frequency_hz.value / 1000000);
        if (kind->core_type)
            write_info(out, "CoreType", strcmp(kind->core_type, "performance") == 0 ? "IntelCore" : "IntelAtom");
        write_info(out, "Microarchitecture", kind->microarchitecture);
        hwf_buffer_add(out, "</cpukind>\n");
    }
}

int hwf_xml_from_hwloc(hwloc_topology_t hwloc, struct hwf_buffer *out)
{
    char *xml;
    int length;

    if (hwloc_topology_export_xmlbuffer(hwloc, &xml, &length, EXPORT_FLAGS) < 0)
        return -ENOMEM;
    hwf_buffer_add(out, xml);
    hwloc_free_xmlbuffer(hwloc, xml);
    return out->failed ? -ENOMEM : 0;
}

int hwf_xml_from_facts(const struct hwf_facts *facts, struct hwf_buffer *out)
{
    HWF_CLEANUP(hwf_hierarchy_clear) struct hwf_hierarchy hierarchy = {0};
    HWF_CLEANUP(hwloc_topology_destroyp) hwloc_topology_t hwloc = NULL;
    HWF_CLEANUP(draft_clear)
    struct draft draft = {
        .facts = facts,
        .nodes = hwloc_bitmap_alloc(),
        .written_nodes = hwloc_bitmap_alloc(),
        .scratch = hwloc_bitmap_alloc(),
        .written_devices = json_object(),
    };

    if (!draft.nodes || !draft.written_nodes || !draft.scratch || !draft.written_devices)
        return -ENOMEM;
    int r = hwf_hierarchy_build(&facts->topology, &hierarchy);
    if (r < 0)
        return r;
    HWF_EACH(node, facts->topology.numa_nodes)
        hwloc_bitmap_set(draft.nodes, node->id);

    hwf_buffer_add(&draft.text, "<topology version=\"2.0\">\n");
    write_machine(&draft, hierarchy.branches.items);
    write_distances(&draft.text, &facts->topology);
    write_kinds(&draft.text, &facts->topology);
    hwf_buffer_add(&draft.text, "</topology>\n");

    r = draft.text.failed ? -ENOMEM : hwf_hwloc_load_text(draft.text.data, &hwloc);
    return r < 0 ? r : hwf_xml_from_hwloc(hwloc, out);
}
