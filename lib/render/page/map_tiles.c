/* Which parts the map has, in which order. A lost one stands where the baseline or the reference has it. */
#include "base/cpus.h"
#include "base/text.h"
#include "render/page/map.h"

struct listing {
    struct hwf_map *map;
    bool is_lost;
    bool failed;
};

static bool is_marked(const struct listing *listing, const void *entry)
{
    return hwf_marks_at(&listing->map->marks, entry, false).count > 0;
}

static void add(struct listing *listing, struct hwf_tile tile)
{
    bool has_node = false;

    if (listing->is_lost && !is_marked(listing, tile.entry))
        return;
    HWF_EACH(node, listing->map->facts->topology.numa_nodes)
        has_node |= node->id == tile.numa_node.value;
    tile.numa_node.known &= has_node;
    tile.is_lost = listing->is_lost;
    listing->failed |= HWF_LIST_APPEND(listing->map->tiles, tile) < 0;
}

/* The present core that is left of WAS where only some of its threads are offline; else NULL. */
static struct hwf_tile *remains_of(const struct listing *listing, const struct hwf_core *was)
{
    const struct hwf_topology *topology = &listing->map->facts->topology;

    /* The present cores are the first tiles. */
    for (size_t i = 0; i < topology->cores.count && !listing->failed; i++)
        if (topology->cores.items[i].cpus && hwloc_bitmap_intersects(topology->cores.items[i].cpus, was->cpus))
            return &listing->map->tiles.items[i];
    return NULL;
}

static void add_core(struct listing *listing, const struct hwf_core *core)
{
    struct hwf_tile *remains = listing->is_lost ? remains_of(listing, core) : NULL;

    if (remains)
        remains->was = core;
    else
        add(listing, (struct hwf_tile){HWF_PART_CORE, core, .package = core->package, .numa_node = core->numa_node});
}

static void add_parts(struct listing *listing, const struct hwf_gpus *gpus, const struct hwf_devices *devices)
{
    HWF_EACH(gpu, gpus->gpus)
        add(listing, (struct hwf_tile){HWF_PART_GPU, gpu, .numa_node = gpu->numa_node});
    HWF_EACH(card, devices->devices)
        add(listing, (struct hwf_tile){HWF_PART_PCI, card, .numa_node = card->numa_node});
    HWF_EACH(module, devices->dimms)
        add(listing, (struct hwf_tile){HWF_PART_DIMM, module, .package = module->package});
}

/* A core that the firmware hides has no number, and comes last. */
static int first_cpu(const struct hwf_tile *tile)
{
    const struct hwf_core *core = tile->was ? tile->was : tile->entry;

    return core->cpus && !hwloc_bitmap_iszero(core->cpus) ? hwloc_bitmap_first(core->cpus) : HWF_CPU_LIMIT;
}

static int compare_cores(const struct hwf_tile *a, const struct hwf_tile *b)
{
    int64_t kind = ((const struct hwf_core *)a->entry)->kind.value;
    int64_t other = ((const struct hwf_core *)b->entry)->kind.value;

    return kind != other ? (kind > other) - (kind < other) : first_cpu(a) - first_cpu(b);
}

static const char *name_of(const struct hwf_tile *tile)
{
    const char *name = tile->type == HWF_PART_GPU   ? ((const struct hwf_gpu *)tile->entry)->pci_address
                       : tile->type == HWF_PART_PCI ? ((const struct hwf_device *)tile->entry)->pci_address
                                                    : ((const struct hwf_dimm *)tile->entry)->locator;

    return name ? name : "";
}

static int in_order(const void *first, const void *second)
{
    const struct hwf_tile *a = first, *b = second;
    int order = a->type != b->type         ? (int)a->type - (int)b->type
                : a->type == HWF_PART_CORE ? compare_cores(a, b)
                : a->type == HWF_PART_DIMM ? strverscmp(name_of(a), name_of(b))
                                           : strcmp(name_of(a), name_of(b));

    if (order != 0 || a->is_lost != b->is_lost)
        return order != 0 ? order : b->is_lost - a->is_lost;
    return ((uintptr_t)a->entry > (uintptr_t)b->entry) - ((uintptr_t)a->entry < (uintptr_t)b->entry);
}

int hwf_map_list_tiles(struct hwf_map *map, const struct hwf_page_input *input)
{
    const struct hwf_baseline *bases[] = {input->baseline, input->reference};
    struct listing listing = {.map = map};

    HWF_EACH(core, input->facts->topology.cores)
        add_core(&listing, core);
    add_parts(&listing, &input->facts->gpus, &input->facts->devices);
    listing.is_lost = true;
    HWF_EACH(core, map->marks.lost_cores)
        add_core(&listing, core);
    for (size_t i = 0; i < HWF_COUNT(bases); i++)
        if (bases[i])
            add_parts(&listing, &bases[i]->gpus, &bases[i]->devices);
    HWF_LIST_SORT(map->tiles, in_order);
    return listing.failed ? -ENOMEM : 0;
}
