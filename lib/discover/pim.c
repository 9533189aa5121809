/* UPMEM's ranks of processors in memory. dimm_vpd is not read, because that talks to the module's controller. */
#include "discover/scan.h"

#define RANKS "sys/class/dpu_rank"
/* A rank's folder. The first argument of the format is its name. */
#define RANK RANKS "/%s/"
#define MAX_SLOTS 4096

/* The node is not on the rank, but on the dax device below the rank's parent. */
static struct hwf_integer read_numa_node(const struct hwf_root *root, const char *name)
{
    HWF_AUTO_STRINGS struct hwf_strings devices = hwf_root_list(root, RANK "device/dpu_dax", name);

    HWF_EACH(device, devices)
        if (hwf_text_after(*device, "dax"))
            return hwf_not_negative(hwf_root_integer(root, RANK "device/dpu_dax/%s/numa_node", name, *device));
    return (struct hwf_integer){0};
}

static void read_rank(const struct hwf_root *root, const char *name, struct hwf_pim_rank *rank)
{
    struct hwf_integer interfaces = hwf_root_integer(root, RANK "nb_ci", name);
    struct hwf_integer slots_each = hwf_root_integer(root, RANK "nb_dpus_per_ci", name);
    struct hwf_integer base_hz = hwf_integer_scale(hwf_root_integer(root, RANK "fck_frequency", name), 1000000);
    struct hwf_integer divisor = hwf_root_integer(root, RANK "clock_division", name);
    struct hwf_integer owned = hwf_root_integer(root, RANK "is_owned", name);
    struct hwf_integer slots = hwf_integer_scale(interfaces, slots_each.value);

    if (slots.value > 0 && slots.value <= MAX_SLOTS)
        rank->dpu_slots = slots;
    if (base_hz.known && divisor.value > 0)
        rank->clock_hz = hwf_integer(base_hz.value / divisor.value);
    if (owned.known)
        rank->in_use = hwf_flag(owned.value != 0);
    rank->numa_node = read_numa_node(root, name);
    rank->mram_bytes_per_dpu = hwf_integer_scale(hwf_root_integer(root, RANK "mram_size", name), 1);
    rank->channel = hwf_not_negative(hwf_root_integer(root, RANK "channel_id", name));
    rank->part_number = hwf_root_text(root, RANK "part_number", name);
    rank->serial_number = hwf_root_text(root, RANK "serial_number", name);
}

/* The driver of 2020 named ranks otherwise and gave them no id: these are numbered by their position. */
static int64_t read_id(const struct hwf_root *root, const char *name, size_t index)
{
    struct hwf_integer id = hwf_not_negative(hwf_root_integer(root, RANK "rank_id", name));
    int number = hwf_numbered(name, "dpu_rank");

    return id.known ? id.value : number >= 0 ? number : (int64_t)index;
}

static void count(struct hwf_pim *pim)
{
    struct hwf_integer slots = hwf_integer(0);

    HWF_EACH(rank, pim->ranks)
        slots = slots.known && rank->dpu_slots.known ? hwf_integer(slots.value + rank->dpu_slots.value)
                                                     : (struct hwf_integer){0};
    pim->counts.ranks = hwf_integer(pim->ranks.count);
    pim->counts.dpu_slots = slots;
    /* Which DPUs work is known only to a process that holds their rank. */
    if (pim->ranks.count == 0)
        pim->counts.working_dpus = hwf_integer(0);
}

int hwf_discover_pim(const struct hwf_root *root, struct hwf_pim *pim)
{
    if (!root)
        return 0;

    unsigned before = hwf_root_failures().count;
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, RANKS);
    if (hwf_failed_since(before))
        return 0;
    pim->ranks.known = true;
    HWF_EACH(name, names) {
        struct hwf_pim_rank *rank = HWF_LIST_ADD(pim->ranks);

        if (!rank)
            return -ENOMEM;
        rank->id = read_id(root, *name, name - names.items);
        read_rank(root, *name, rank);
    }
    HWF_SORT_BY_ID(pim->ranks);
    pim->driver_version = hwf_root_text(root, "sys/module/dpu/version");
    count(pim);
    return 0;
}
