/* What hwloc XML says of NUMA nodes and memory modules. */
#include "discover/unit_ids.h"
#include "discover/xml/xml.h"

/* Each text begins the subtype of a node. */
static const struct {
    const char *subtype;
    const char *kind;
} memory_kinds[] = {
    {"DRAM", "dram"}, {"MCDRAM", "hbm"}, {"HBM", "hbm"}, {"GPUMemory", "gpu"}, {"NVM", "nvm"}, {"CXL", "cxl"},
};

static const char *memory_kind(const struct hwloc_obj *object)
{
    for (size_t i = 0; i < HWF_COUNT(memory_kinds); i++)
        if (hwf_text_after(object->subtype, memory_kinds[i].subtype))
            return memory_kinds[i].kind;
    return NULL;
}

static int add_node(struct hwf_scan *scan, const struct hwloc_obj *object)
{
    const struct hwloc_numanode_attr_s *memory = &object->attr->numanode;
    struct hwf_numa_node *node = HWF_LIST_ADD(scan->facts->topology.numa_nodes);

    if (!node)
        return -ENOMEM;
    node->id = object->os_index;
    node->cpus = hwloc_bitmap_alloc();
    node->memory_bytes = hwf_integer_scale(hwf_integer((int64_t)memory->local_memory), 1);
    hwf_text_set(&node->memory_kind, memory_kind(object));
    if (object->parent->type == HWLOC_OBJ_MEMCACHE)
        node->memory_side_cache_bytes = hwf_integer_scale(hwf_integer((int64_t)object->parent->attr->cache.size), 1);

#if HAVE_HWLOC_PAGE_TYPES
    /* hwloc omits a size of 0, so only the types of pages tell an empty node from one of unknown size. */
    if (memory->local_memory == 0 && memory->page_types_len > 0)
        node->memory_bytes = hwf_integer(0);
    /* The first type is that of ordinary pages. */
    for (unsigned i = 1; i < memory->page_types_len; i++) {
        struct hwf_huge_pages *pages = HWF_LIST_ADD(node->huge_pages);
        if (!pages)
            return -ENOMEM;
        pages->size_bytes = hwf_integer_scale(hwf_integer((int64_t)memory->page_types[i].size), 1);
        pages->count = hwf_integer((int64_t)(memory->page_types[i].count & INT64_MAX));
    }
#endif
    return node->cpus ? 0 : -ENOMEM;
}

static hwloc_obj_t object_of(const struct hwf_scan *scan, const struct hwf_numa_node *node)
{
    return hwloc_get_numanode_obj_by_os_index(scan->hwloc, (unsigned)node->id);
}

/* hwloc gives a memory-only node the CPUs near it, so nodes overlap. A CPU goes to the first of its innermost nodes. */
static void assign_cpus_below(struct hwf_scan *scan, hwloc_obj_t parent, hwloc_bitmap_t unassigned)
{
    for (hwloc_obj_t child = parent->first_child; child; child = child->next_sibling)
        assign_cpus_below(scan, child, unassigned);
    if (parent->memory_arity == 0)
        return;

    HWF_EACH(node, scan->facts->topology.numa_nodes) {
        hwloc_obj_t object = object_of(scan, node);
        bool beside_cpus = !node->memory_kind || strcmp(node->memory_kind, "dram") == 0 || parent->memory_arity == 1;
        if (!object || !beside_cpus || !hwloc_bitmap_isequal(object->cpuset, parent->cpuset) ||
            !hwloc_bitmap_iszero(node->cpus))
            continue;
        hwloc_bitmap_and(node->cpus, object->cpuset, unassigned);
        hwloc_bitmap_andnot(unassigned, unassigned, node->cpus);
    }
}

/* A new set of the CPUs of the smallest part of the machine that holds the node; NULL where that is all of it. */
static hwloc_bitmap_t cpus_around(const struct hwloc_obj *object)
{
    while (object && object->parent && hwloc_bitmap_iszero(object->cpuset))
        object = object->parent;
    return object && object->parent ? hwloc_bitmap_dup(object->cpuset) : NULL;
}

static int read_distances(struct hwf_scan *scan, struct hwloc_distances_s *matrix)
{
    struct hwf_topology *topology = &scan->facts->topology;
    HWF_AUTO_FREE int *indexes = calloc(topology->numa_nodes.count + 1, sizeof *indexes);

    if (!indexes)
        return -ENOMEM;
    for (size_t i = 0; i < topology->numa_nodes.count; i++) {
        indexes[i] = hwloc_distances_obj_index(matrix, object_of(scan, &topology->numa_nodes.items[i]));
        if (indexes[i] < 0)
            return 0;
    }
    for (size_t from = 0; from < topology->numa_nodes.count; from++)
        for (size_t to = 0; to < topology->numa_nodes.count; to++) {
            uint64_t distance = matrix->values[indexes[from] * matrix->nbobjs + indexes[to]];
            if (HWF_LIST_APPEND(topology->numa_nodes.items[from].distances, (int64_t)(distance & INT32_MAX)) < 0)
                return -ENOMEM;
        }
    return 0;
}

int hwf_numa_from_xml(struct hwf_scan *scan)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t unassigned = scan->online ? hwloc_bitmap_dup(scan->online) : hwloc_bitmap_alloc();
    struct hwloc_distances_s *matrix;
    unsigned count = 1;

    if (hwloc_get_nbobjs_by_type(scan->hwloc, HWLOC_OBJ_NUMANODE) > HWF_MAX_NUMA_NODES)
        return HWF_TOO_MANY(scan, HWF_MAX_NUMA_NODES, "NUMA nodes");
    for (hwloc_obj_t node = NULL; (node = hwloc_get_next_obj_by_type(scan->hwloc, HWLOC_OBJ_NUMANODE, node));)
        if (add_node(scan, node) < 0)
            return -ENOMEM;
    if (!unassigned)
        return -ENOMEM;
    HWF_SORT_BY_ID(scan->facts->topology.numa_nodes);
    assign_cpus_below(scan, hwloc_get_root_obj(scan->hwloc), unassigned);
    HWF_EACH(node, scan->facts->topology.numa_nodes)
        if (hwloc_bitmap_iszero(node->cpus))
            node->nearest_cpus = cpus_around(object_of(scan, node));

    if (hwloc_distances_get_by_type(scan->hwloc, HWLOC_OBJ_NUMANODE, &count, &matrix,
                                    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) < 0 ||
        count == 0)
        return 0;
    int r = read_distances(scan, matrix);
    hwloc_distances_release(scan->hwloc, matrix);
    return r;
}

int hwf_dimms_from_xml(struct hwf_scan *scan)
{
    for (hwloc_obj_t misc = NULL; (misc = hwloc_get_next_obj_by_type(scan->hwloc, HWLOC_OBJ_MISC, misc));) {
        if (!hwf_text_equal(misc->subtype, "MemoryModule"))
            continue;
        struct hwf_dimm *dimm = HWF_LIST_ADD(scan->facts->devices.dimms);
        if (!dimm)
            return -ENOMEM;
        dimm->locator = hwf_firmware_fact(hwloc_obj_get_info_by_name(misc, "DeviceLocation"));
        dimm->size_bytes = hwf_kernel_size(hwloc_obj_get_info_by_name(misc, "Size"), HWF_KIB);
        dimm->type = hwf_firmware_fact(hwloc_obj_get_info_by_name(misc, "Type"));
        dimm->persistent = hwf_dimm_is_persistent(dimm->type);
        dimm->serial_number = hwf_serial_fact(hwloc_obj_get_info_by_name(misc, "SerialNumber"));
        dimm->fingerprint = hwf_fingerprint_of(dimm->serial_number);
        dimm->manufacturer = hwf_firmware_fact(hwloc_obj_get_info_by_name(misc, "Vendor"));
        dimm->part_number = hwf_firmware_fact(hwloc_obj_get_info_by_name(misc, "PartNumber"));
        hwf_text_set(&dimm->source, "hwloc_xml");
        if (!hwf_text_after(dimm->type, "HBM") &&
            hwf_slots_add(&scan->slots, dimm->locator, hwloc_obj_get_info_by_name(misc, "BankLocation"),
                          dimm - scan->facts->devices.dimms.items) < 0)
            return -ENOMEM;
    }
    return 0;
}
