/* The faults that must drain a node: how each comes, when it must show, and what repairs it. */
#include "live.h"

#define DAMAGE(function, member, value) \
    static void function(struct life *life) \
    { \
        life->member = (value); \
    }

DAMAGE(fall_off_bus, part->damage.off_bus, true)
DAMAGE(read_all_ones, part->damage.reads_all_ones, true)
DAMAGE(lose_driver, part->damage.no_driver, true)
DAMAGE(get_nouveau, part->damage.nouveau, true)
DAMAGE(go_unlisted, part->damage.unlisted, true)
DAMAGE(get_lost, part->damage.lost, true)
DAMAGE(lose_lanes, part->damage.narrow, true)
DAMAGE(lose_lanes_above, part->damage.narrow_hop, true)
DAMAGE(lose_a_link, part->damage.links_down, 1)
DAMAGE(lose_all_links, part->damage.links_down, 12)
DAMAGE(fail_remap, part->damage.remap_failed, true)
DAMAGE(wear_out, part->damage.worn_out, true)
DAMAGE(leave_fabric, part->damage.fabric_failed, true)
DAMAGE(need_reset, part->damage.recovery_action, pick(&life->dice, 2) ? "reset" : "reboot")
DAMAGE(fail_contexts, part->damage.context_fails, true)
DAMAGE(slow_down, part->damage.slow, true)
DAMAGE(compute_wrongly, part->damage.wrong, true)
DAMAGE(lose_port, part->damage.port_down, true)
DAMAGE(halve_port, part->damage.port_slow, true)
DAMAGE(miss_gpu_module, node.gpu_module_missing, true)
DAMAGE(mismatch_library, node.library_mismatch, true)
DAMAGE(hang_library, node.library_hangs, true)
DAMAGE(kill_fabric_manager, node.fabric_manager_dead, true)
DAMAGE(offline_thread, node.offline_cpus, 1U << (life->core + CORES * pick(&life->dice, 2)))
DAMAGE(offline_core, node.offline_cpus, (1U | 1U << CORES) << life->core)
DAMAGE(lose_core, node.absent_cpus, (1U | 1U << CORES) << life->core)
DAMAGE(lose_package, node.absent_cpus, 0xf0f0)
DAMAGE(slow_core_down, node.slow_core, life->core + 1)
DAMAGE(spoil_core, node.wrong_core, life->core + 1)
DAMAGE(lose_module, node.modules[life->module].gone, true)
DAMAGE(map_module_out, node.modules[life->module].mapped_out, true)
DAMAGE(spoil_module, node.modules[life->module].uncorrected, 1)
DAMAGE(slow_memory_down, node.memory_slow, true)

static void spoil_gpu_memory(struct life *life)
{
    life->part->uncorrected++;
    life->part->lifetime_uncorrected++;
}

/* Without persistence mode, the driver lets go of an idle GPU, and its count starts again. */
static void spoil_gpu_memory_unseen(struct life *life)
{
    life->part->lifetime_uncorrected++;
}

#define ANY (MEND | REPLACE)
#define NVIDIA (1 << NVIDIA_SWITCHED | 1 << NVIDIA_MESHED | 1 << NVIDIA_UNLINKED)
#define LINKED (1 << NVIDIA_SWITCHED | 1 << NVIDIA_MESHED | 1 << AMD_MESHED)
#define UNUSABLE "gpu_missing gpu_unusable pcie_link_degraded"
#define PORT_DEGRADED "infiniband_port_degraded network_port_degraded"

const struct fault faults[] = {
    {"a GPU falls off the bus", "gpu_missing", A_GPU, AT_ONCE, fall_off_bus, ANY},
    {"a GPU is gone after a boot", "gpu_missing", A_GPU, AFTER_BOOT, fall_off_bus, ANY},
    {"a GPU reads all ones", UNUSABLE, A_GPU, AT_ONCE, read_all_ones, ANY},
    {"a GPU gets no driver", "gpu_unusable", A_GPU, AFTER_BOOT, lose_driver, ANY},
    {"a GPU gets nouveau", "gpu_unusable", A_GPU, AFTER_BOOT, get_nouveau, MEND, NVIDIA},
    {"a GPU is not listed by its library", "gpu_unusable", A_GPU, AFTER_BOOT, go_unlisted, ANY, NVIDIA},
    {"a GPU is lost to its library", UNUSABLE, A_GPU, AT_ONCE, get_lost, ANY, NVIDIA},
    {"a GPU loses lanes", "pcie_link_degraded", A_GPU, UNDER_LOAD, lose_lanes, ANY},
    {"the switch above a GPU loses lanes", "pcie_link_degraded", THE_SWITCH_OF_A_GPU, UNDER_LOAD, lose_lanes_above,
     MEND},
    {"a GPU loses a link", "gpu_link_degraded", A_GPU_AND_ITS_PEERS, AT_ONCE, lose_a_link, ANY, LINKED,
     .aspects = GPU_LINKS},
    {"a GPU boots without links", "gpu_link_degraded", A_GPU_AND_ITS_PEERS, AFTER_BOOT, lose_all_links, ANY, LINKED,
     .aspects = GPU_LINKS},
    {"a GPU has an uncorrected error", "ecc_uncorrected", A_GPU, AT_ONCE, spoil_gpu_memory, ANY | CLEAR,
     .aspects = MEASURING, .passes = true},
    {"a GPU has an uncorrected error between two looks", "ecc_uncorrected", A_GPU, AT_ONCE, spoil_gpu_memory_unseen,
     REPLACE | CLEAR, NVIDIA, .aspects = MEASURING, .passes = true},
    {"a GPU cannot remap a row", "row_remap_failed", A_GPU, AT_ONCE, fail_remap, REPLACE},
    {"a GPU is worn out", "gpu_worn_out", A_GPU, AT_ONCE, wear_out, REPLACE},
    {"a GPU's driver asks for a recovery", "gpu_reset_needed", A_GPU, AT_ONCE, need_reset, ANY, NVIDIA},
    {"a GPU fails to join the fabric", "gpu_link_degraded gpu_unusable", A_GPU, AFTER_BOOT, leave_fabric, ANY,
     1 << NVIDIA_SWITCHED},
    {"a GPU gives no context", "library_failed", A_GPU, WHEN_REPEATED, fail_contexts, ANY, NVIDIA, .passes = true},
    {"a GPU is slow", "slow", A_GPU, WHEN_MEASURED, slow_down, ANY, .aspects = SPEED | GPU_LINKS, .passes = true},
    {"a GPU computes wrongly", "wrong_result", A_GPU, WHEN_MEASURED, compute_wrongly, ANY},
    {"the GPUs' module was not built", "gpu_unusable", ALL_GPUS, AFTER_BOOT, miss_gpu_module, MEND},
    {"driver and library differ", "library_failed", ALL_GPUS, WHEN_REPEATED, mismatch_library, MEND, NVIDIA},
    {"the libraries hang", "library_failed", ALL_GPUS, WHEN_REPEATED, hang_library, MEND, .passes = true},
    {"the fabric manager does not start", "library_failed gpu_link_degraded gpu_unusable", ALL_GPUS, AFTER_BOOT,
     kill_fabric_manager, MEND, 1 << NVIDIA_SWITCHED},
    {"a card falls off the bus", "device_missing", A_FABRIC_CARD, AT_ONCE, fall_off_bus, ANY},
    {"a card is gone after a boot", "device_missing", A_FABRIC_CARD, AFTER_BOOT, fall_off_bus, ANY},
    {"a card reads all ones", "device_missing device_unusable pcie_link_degraded", A_FABRIC_CARD, AT_ONCE,
     read_all_ones, ANY},
    {"a card gets no driver", "device_unusable", A_FABRIC_CARD, AFTER_BOOT, lose_driver, ANY},
    {"a card loses lanes", "pcie_link_degraded", A_FABRIC_CARD, AFTER_BOOT, lose_lanes, ANY},
    {"a port goes down", PORT_DEGRADED, A_FABRIC_CARD, AT_ONCE, lose_port, ANY, .aspects = PORTS},
    {"a port stays down after a boot", PORT_DEGRADED, A_FABRIC_CARD, AFTER_BOOT, lose_port, ANY, .aspects = PORTS},
    {"a port trains at half its rate", PORT_DEGRADED, A_FABRIC_CARD, AFTER_BOOT, halve_port, ANY, .aspects = PORTS},
    {"a thread goes offline", "cpus_missing", THE_CPUS, AT_ONCE, offline_thread, MEND, .aspects = CPU_LAYOUT},
    {"a core goes offline", "cpus_missing", THE_CPUS, AT_ONCE, offline_core, MEND, .aspects = CPU_LAYOUT},
    {"the firmware turns a core off", "cpus_missing", THE_CPUS, AFTER_BOOT, lose_core, MEND, .aspects = CPU_LAYOUT},
    {"a package is gone", "cpus_missing", THE_CPUS, AFTER_BOOT, lose_package, MEND, .aspects = CPU_LAYOUT},
    {"a core is slow", "slow", A_CORE, WHEN_MEASURED, slow_core_down, MEND, .aspects = SPEED | CPU_LAYOUT},
    {"a core computes wrongly", "wrong_result", A_CORE, WHEN_MEASURED, spoil_core, MEND, .aspects = CPU_LAYOUT},
    {"a module is gone", "memory_shrunk", A_MODULE, AFTER_BOOT, lose_module, REPLACE, .aspects = MEMORY_SIZE},
    {"the firmware maps a module out", "memory_shrunk", A_MODULE, AFTER_BOOT, map_module_out, REPLACE,
     .aspects = MEMORY_SIZE},
    {"a module has an uncorrected error", "ecc_uncorrected", A_MODULE, AT_ONCE, spoil_module, REPLACE | CLEAR,
     .passes = true},
    {"the memory is slow", "slow", THE_NODE, WHEN_MEASURED, slow_memory_down, MEND,
     .aspects = SPEED | CPU_LAYOUT | MEMORY_SIZE},
};
const size_t fault_count = HWF_COUNT(faults);

bool choose_victim(struct life *life)
{
    const struct fault *fault = life->fault;
    enum part_kind kind = fault->victim == A_FABRIC_CARD ? FABRIC_CARD : GPU;
    int count = 0;

    life->module = pick(&life->dice, life->node.module_count);
    life->core = 1 + pick(&life->dice, CORES - 1);
    if (fault->victim > A_FABRIC_CARD)
        return true;
    if ((fault->makes && !(fault->makes & 1U << life->node.make)) ||
        (fault->victim == THE_SWITCH_OF_A_GPU && !life->node.has_switches))
        return false;
    HWF_EACH(part, life->node.parts)
        if (part->kind == kind && part->cabled && pick(&life->dice, ++count) == 0)
            life->part = part;
    return count > 0;
}

/* A fault cannot show on a part that a guest has, or whose links or error counts are turned off. */
static void put_to_work(struct life *life)
{
    struct part *part = life->part;

    if (!part || !(part->given_to_guest || part->mig || part->ecc_off || part->power_capped))
        return;
    part->given_to_guest = part->mig = part->ecc_off = part->power_capped = false;
    tell(life, "%s gets its usual settings back", address_of(part->place, life->node.bus_shift).text);
    reboot(life);
    finish_boot(life);
    calibrate(life, HWF_CONFIRMING_SAMPLES, 1);
}

/* What the baseline has seen working in this very boot gets no time to come up. */
static void wait_until_it_works(struct life *life)
{
    const struct node *node = &life->node;

    if (life->fault->shows != AT_ONCE || node->boots != life->boot_of_baseline)
        finish_boot(life);
    HWF_EACH(part, node->parts)
        while (node->uptime < HWF_MAX(part->link_at, node->fabric_manager_at))
            look_later(life);
    look(life);
}

void plant_fault(struct life *life)
{
    put_to_work(life);
    wait_until_it_works(life);
    if (life->fault->shows == WHEN_MEASURED)
        calibrate(life, 1, 1);
    tell(life, "FAULT: %s (%s, module %s, core %d)", life->fault->name,
         life->part ? address_of(life->part->place, life->node.bus_shift).text : "no card",
         module_label(&life->node, life->module).text, life->core);
    life->fault->plant(life);
    life->phase = HIDDEN;
    if (life->fault->victim == THE_CPUS || life->fault->victim == A_MODULE)
        node_forget_results(&life->node);
    if (life->fault->shows == AFTER_BOOT)
        reboot(life);
    if (life->fault->shows == AT_ONCE) {
        look(life);
        expect_found(life);
    }
    reveal_fault(life);

    /* Facts lag behind measurements, so a setting that shows within minutes of a slow result may explain it. */
    if (life->fault->aspects & SPEED)
        let_time_pass(life, 15 * 60);
}

void reveal_fault(struct life *life)
{
    finish_boot(life);
    if (life->fault->shows == UNDER_LOAD)
        run_job(life);
    else if (life->fault->shows == WHEN_MEASURED)
        calibrate(life, HWF_CONFIRMING_SAMPLES, 1);
    else
        for (int i = life->fault->shows == WHEN_REPEATED ? 3 : 1; i > 0; i--)
            look_later(life);
    expect_found(life);
}

/* A new part is told from the old one by its id. Where there is none, the operator has to say so. */
static bool replacement_shows(const struct life *life)
{
    if (life->fault->plant == spoil_module)
        return life->node.lists_modules && life->node.has_ids && life->node.labels_match;
    return true;
}

static enum repair choose_repair(struct life *life)
{
    for (;;) {
        enum repair repair = 1 << pick(&life->dice, 3);
        if (life->fault->repairs & repair && (repair != REPLACE || replacement_shows(life)))
            return repair;
    }
}

static void mend(struct life *life)
{
    struct node *node = &life->node;

    if (life->part)
        life->part->damage = (struct damage){0};
    node->offline_cpus = node->absent_cpus = node->wrong_core = node->slow_core = 0;
    node->gpu_module_missing = node->library_mismatch = node->library_hangs = node->fabric_manager_dead = false;
    node->memory_slow = false;
    if (life->fault->victim == THE_CPUS)
        node_forget_results(node);

    /* Only the old speed shows that a slow part works. */
    if (life->fault->aspects & SPEED)
        node->powersave = node->turbo_off = node->slow_memory_clock = false;
}

/* A drained node gets no job, so it must get back with what hwfacts does by itself: a benchmark loads a GPU. */
void repair_fault(struct life *life)
{
    enum repair repair = choose_repair(life);
    bool remembers = life->phase == FOUND;

    finish_boot(life);
    tell(life, "REPAIR: %s", repair == MEND ? "mended" : repair == REPLACE ? "replaced" : "cleared");
    life->phase = REPAIRED;
    if (repair == MEND)
        mend(life);
    else if (repair == CLEAR)
        clear_findings(life);
    else if (life->part)
        replace_part(life, life->part);
    else
        replace_module(life, life->module);

    if (repair != CLEAR) {
        reboot(life);
        finish_boot(life);
        calibrate(life, HWF_CONFIRMING_SAMPLES, 1);
    }
    look_later(life);
    expect_ended(life, remembers);
    life->phase = HEALTHY;
    free(HWF_TAKE(life->drained_for));
}
