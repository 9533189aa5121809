#include "model/pim.h"

HWF_DEFINE_RECORD(hwf_pim_counts, "PimCounts") = {
    HWF_FIELD(hwf_pim_counts, ranks, "Ranks."),
    HWF_FIELD(hwf_pim_counts, dpu_slots, "Places for a DPU, working or not."),
    HWF_FIELD(hwf_pim_counts, working_dpus, "Known only once the ranks were allocated."),
    {0},
};

HWF_DEFINE_RECORD(hwf_pim_rank, "PimRank") = {
    HWF_FIELD(hwf_pim_rank, id, "The driver's number."),
    HWF_FIELD(hwf_pim_rank, numa_node, "Its NUMA node."),
    HWF_FIELD(hwf_pim_rank, dpu_slots, "Places for a DPU, working or not."),
    HWF_FIELD(hwf_pim_rank, mram_bytes_per_dpu, "The memory of each DPU."),
    HWF_FIELD(hwf_pim_rank, clock_hz, "The DPUs' clock."),
    HWF_FIELD(hwf_pim_rank, channel, "Its memory channel."),
    HWF_FIELD(hwf_pim_rank, part_number, "Of its module."),
    HWF_FIELD(hwf_pim_rank, serial_number, "Of its module."),
    HWF_FIELD(hwf_pim_rank, in_use, "Whether a process held it when it was last looked at."),
    {0},
};

HWF_DEFINE_RECORD(hwf_pim, "Pim") = {
    HWF_FIELD(hwf_pim, driver_version, "Of the kernel module."),
    HWF_RECORD(hwf_pim, counts, hwf_pim_counts, "Of the whole machine."),
    HWF_RECORDS(hwf_pim, ranks, hwf_pim_rank, "Ascending by id."),
    {0},
};

struct hwf_integer hwf_pim_memory_bytes(const struct hwf_pim *pim)
{
    int64_t total = 0;

    HWF_EACH(rank, pim->ranks) {
        struct hwf_integer bytes = hwf_integer_scale(rank->mram_bytes_per_dpu, rank->dpu_slots.value);

        if (bytes.value <= 0 || __builtin_add_overflow(total, bytes.value, &total))
            return (struct hwf_integer){0};
    }
    return pim->ranks.known ? hwf_integer(total) : (struct hwf_integer){0};
}
