/* What befalls healthy nodes, by an administrator's hand or by chance. None of it may drain one, or resume one. */
#include "live.h"

static bool is_broken(const struct life *life)
{
    return life->phase != HEALTHY;
}

static bool may_change(const struct life *life, unsigned aspects)
{
    unsigned needed = life->fault ? life->fault->aspects | PLACES : 0;

    if (life->fault && life->fault->victim == ALL_GPUS)
        needed |= GUESTS;
    if (life->phase == FOUND)
        needed &= ~SPEED;
    if (!is_broken(life))
        needed &= ~(MEASURING | PLACES | GUESTS);
    return !(aspects & needed);
}

/* Never the one that is broken. NULL where there is no other. */
static struct part *some_part(struct life *life, enum part_kind kind)
{
    struct part *chosen = NULL;
    int count = 0;

    HWF_EACH(part, life->node.parts)
        if (part->kind == kind && (part != life->part || !is_broken(life)) && pick(&life->dice, ++count) == 0)
            chosen = part;
    return chosen;
}

static struct hwf_short_text name_of(const struct life *life, const struct part *part)
{
    return address_of(part->place, life->node.bus_shift);
}

static bool step_clock(struct life *life)
{
    static const int hours[] = {1, -1, 24 * 365, -24 * 365};
    int step = hours[pick(&life->dice, HWF_COUNT(hours))];

    tell(life, "the clock steps by %d hours", step);
    life->node.now.usec += step * HWF_HOUR;
    return true;
}

static bool restart(struct life *life)
{
    tell(life, "the daemon restarts");
    restart_daemon(life);
    return true;
}

static bool fail_to_read(struct life *life)
{
    static const char *const names[UNREADABLE_KINDS] = {
        "the PCI tree", "the lists of ports",  "the ports' states",  "the links",    "the drivers",
        "the ids",      "the slots",           "the modules",        "ECC counts",   "the CPUs",
        "the memory",   "the host's settings", "uptime and boot id", "the libraries"};
    int kind = pick(&life->dice, UNREADABLE_KINDS + 2);
    unsigned unreadable = kind < UNREADABLE_KINDS ? 1U << kind : ~0U;

    /* Without its uptime, a node counts as booted long ago. */
    if (life->node.uptime < BOOT_SECONDS + 2)
        unreadable &= ~UNREADABLE_BOOT;
    if (!unreadable)
        return false;
    tell(life, "one look cannot read %s", kind < UNREADABLE_KINDS ? names[kind] : "anything");
    life->node.unreadable = unreadable;
    look(life);
    life->node.unreadable = 0;
    return true;
}

static bool boot_again(struct life *life)
{
    reboot(life);
    return true;
}

/* The daemon starts with the first boot, or is installed on a node that runs. */
void first_boot(struct life *life)
{
    static bool (*const troubles[])(struct life *) = {step_clock, restart, fail_to_read, boot_again};

    node_boot(&life->node, &life->dice);
    life->boot_of_baseline = life->node.boots;
    if (pick(&life->dice, 4) == 0)
        life->node.uptime = 86400;
    tell(life, "the daemon starts without state");
    restart_daemon(life);
    if (pick(&life->dice, 2))
        troubles[pick(&life->dice, HWF_COUNT(troubles))](life);
    finish_boot(life);
    look(life);
    if (may_change(life, MEASURING))
        calibrate(life, 1, 1);
}

static bool forget(struct life *life)
{
    lose_state(life);
    first_boot(life);
    return true;
}

static bool move_reference(struct life *life)
{
    if (!life->has_reference)
        return false;
    tell(life, "the reference's share is away");
    set_reference_away(life, true);
    if (pick(&life->dice, 2))
        reboot(life);
    look_later(life);
    tell(life, "the share is back");
    set_reference_away(life, false);
    return true;
}

static bool do_nothing(HWF_UNUSED struct life *life)
{
    return true;
}

static bool load(struct life *life)
{
    run_job(life);
    return true;
}

static bool measure(struct life *life)
{
    if (pick(&life->dice, 3) == 0)
        calibrate(life, 1, 0.5);
    calibrate(life, 3, 1);
    return true;
}

static bool upgrade_kernel(struct life *life)
{
    life->node.kernel++;
    life->node.reserved_mib = 512 * pick(&life->dice, 6);
    tell(life, "a new kernel reserves %d MiB", life->node.reserved_mib);
    return true;
}

static bool upgrade_bios(struct life *life)
{
    life->node.bios++;
    life->node.bus_shift = (life->node.bus_shift + 1 + pick(&life->dice, MAX_BUS_SHIFT)) % (MAX_BUS_SHIFT + 1);
    life->node.was_renumbered = true;
    node_forget_gpu_results(&life->node);
    tell(life, "a new BIOS puts the first card at %s", name_of(life, life->node.parts.items).text);
    return true;
}

static bool set_smt(struct life *life)
{
    static const char *const names[] = {"on", "off in the BIOS", "off in the kernel", "off by offlining the siblings"};
    enum smt before = life->node.smt;

    life->node.smt = before == SMT_ON ? 1 + pick(&life->dice, 3) : SMT_ON;
    node_forget_results(&life->node);
    tell(life, "SMT goes %s", names[life->node.smt]);
    if (before == SMT_OFF_IN_FIRMWARE || life->node.smt == SMT_OFF_IN_FIRMWARE)
        reboot(life);
    return true;
}

static bool limit_cpus(struct life *life)
{
    life->node.max_cpus = life->node.max_cpus ? 0 : 2 + pick(&life->dice, 2 * CORES - 2);
    node_forget_results(&life->node);
    tell(life, "the kernel gets maxcpus=%d", life->node.max_cpus);
    return true;
}

static bool set_nps(struct life *life)
{
    life->node.nodes_per_package = life->node.nodes_per_package == 4 ? 1 : 2 * life->node.nodes_per_package;
    node_forget_results(&life->node);
    tell(life, "NPS becomes %d", life->node.nodes_per_package);
    return true;
}

static bool add_modules(struct life *life)
{
    if (life->node.module_count + 2 > MAX_MODULES)
        return false;
    replace_module(life, life->node.module_count++);
    replace_module(life, life->node.module_count++);
    node_forget_results(&life->node);
    tell(life, "two modules are added");
    return true;
}

static bool exchange_module(struct life *life)
{
    int module = pick(&life->dice, life->node.module_count);

    /* Where EDAC's label is not the board's, any new module may be the one that it meant. */
    if (is_broken(life) && life->fault->victim == A_MODULE && (module == life->module || !life->node.labels_match))
        return false;
    replace_module(life, module);
    tell(life, "module %s is replaced", module_label(&life->node, module).text);
    return true;
}

static bool exchange_part(struct life *life)
{
    struct part *part = some_part(life, pick(&life->dice, DRIVE + 1));

    /* Without slots, a new twin of a lost part may be its replacement. */
    if (!part || (life->part && life->part->damage.off_bus && part->kind == life->part->kind && !life->node.has_slots))
        return false;
    replace_part(life, part);
    tell(life, "%s is replaced%s", name_of(life, part).text, part->newer_model ? " by a newer model" : "");
    return true;
}

static bool swap_gpus(struct life *life)
{
    struct part *a = some_part(life, GPU), *b = some_part(life, GPU);

    if (a == b)
        return false;
    HWF_SWAP(a->serial, b->serial);
    HWF_SWAP(a->lifetime_uncorrected, b->lifetime_uncorrected);
    node_forget_gpu_results(&life->node);
    tell(life, "%s and %s change places", name_of(life, a).text, name_of(life, b).text);
    return true;
}

static bool add_card(struct life *life)
{
    enum part_kind kind = FABRIC_CARD + pick(&life->dice, 3);

    if (life->node.parts.count == MAX_PARTS || (kind == FABRIC_CARD && life->node.fabric == NO_FABRIC))
        return false;
    /* Without slots, a card of the old model beside one of a newer passes for the old card, moved. */
    if (life->node.has_newer_card && !life->node.has_slots)
        return false;
    /* A new card in another slot may be the repair of a lost one. */
    if (kind == FABRIC_CARD && is_broken(life) && life->fault->victim == A_FABRIC_CARD)
        return false;
    struct part *card = node_add_part(&life->node, kind);
    card->cabled = pick(&life->dice, 2);
    life->node.has_added_card = true;
    tell(life, "a card of kind %d is added at %s%s", kind, name_of(life, card).text, card->cabled ? "" : ", uncabled");
    return true;
}

static bool count_corrected_errors(struct life *life)
{
    struct part *gpu = some_part(life, GPU);

    life->node.modules[pick(&life->dice, life->node.module_count)].corrected += 3;
    if (gpu) {
        gpu->corrected += 5;
        gpu->deferred++;
    }
    tell(life, "some errors are corrected or deferred");
    return true;
}

static bool share_chip(struct life *life)
{
    struct part *gpu = some_part(life, GPU);

    if (!life->node.has_vgpus)
        return false;
    tell(life, "another guest works on the chip of vGPU %s", name_of(life, gpu).text);
    gpu->damage.slow = true;
    calibrate(life, HWF_CONFIRMING_SAMPLES, 1);
    gpu->damage.slow = false;
    return true;
}

static bool break_our_kernel(struct life *life)
{
    int measured = 0;

    HWF_EACH(gpu, life->node.parts)
        measured += gpu_computes(&life->node, gpu);
    if (measured < 2)
        return false;
    tell(life, "our own kernel is wrong on every GPU, for one run");
    for (int wrong = 1; wrong >= 0; wrong--) {
        HWF_EACH(gpu, life->node.parts)
            gpu->damage.wrong = wrong;
        calibrate(life, 1, 1);
    }
    return true;
}

static const struct happening {
    bool (*happen)(struct life *life); /* false where it cannot happen to this node */
    int weight;
    unsigned aspects;
    bool boots;
} happenings[] = {
    {do_nothing, 3},
    {boot_again, 3},
    {restart, 2},
    {step_clock, 1},
    {fail_to_read, 6},
    {forget, 1},
    {move_reference, 2},
    {load, 3},
    {measure, 5, MEASURING},
    {upgrade_kernel, 1, .boots = true},
    {upgrade_bios, 2, .boots = true},
    {set_smt, 2, CPU_LAYOUT | SPEED},
    {limit_cpus, 1, CPU_LAYOUT | SPEED, true},
    {set_nps, 1, SPEED, true},
    {add_modules, 1, MEMORY_SIZE, true},
    {exchange_module, 1, .boots = true},
    {exchange_part, 1, .boots = true},
    {swap_gpus, 1, PLACES, true},
    {add_card, 1, .boots = true},
    {count_corrected_errors, 1},
    {share_chip, 4},
    {break_our_kernel, 1, MEASURING | PLACES},
};

#define OF_NODE(member) .offset = offsetof(struct node, member)
#define OF_PART(part_kind, member) .of_part = true, .kind = (part_kind), .offset = offsetof(struct part, member)

/* What is switched on at one time, and off at another. */
static const struct toggle {
    const char *name;
    size_t offset;
    bool of_part;
    enum part_kind kind;
    unsigned aspects;
    bool boots, nvidia_only;
} toggles[] = {
    {"the host's full name", OF_NODE(full_hostname)},
    {"names by address", OF_NODE(long_names), .boots = true},
    {"a bond of the Ethernet ports", OF_NODE(bonded)},
    {"Ethernet without its RDMA driver", OF_NODE(rdma_unloaded)},
    {"no subnet manager", OF_NODE(no_subnet_manager), .aspects = PORTS},
    {"the powersave governor", OF_NODE(powersave), .aspects = SPEED},
    {"no turbo", OF_NODE(turbo_off), .aspects = SPEED},
    {"a lower memory clock", OF_NODE(slow_memory_clock), .aspects = SPEED, .boots = true},
    {"no huge pages", OF_NODE(huge_pages_off), .aspects = SPEED},
    {"a translating IOMMU", OF_NODE(iommu_translates), .aspects = SPEED, .boots = true},
    {"ACS that spoils peer copies", OF_NODE(peer_copy_loses_data), .boots = true},
    {"another model of CPU", OF_NODE(newer_cpu), .aspects = CPU_LAYOUT | SPEED | PLACES, .boots = true},
    {"passthrough", OF_PART(GPU, given_to_guest), .aspects = GPU_LINKS | GUESTS},
    {"passthrough", OF_PART(FABRIC_CARD, given_to_guest)},
    {"passthrough", OF_PART(ETHERNET_CARD, given_to_guest)},
    {"MIG", OF_PART(GPU, mig), .aspects = GUESTS, .nvidia_only = true},
    {"MIG slices", OF_PART(GPU, mig_slices), .nvidia_only = true},
    {"a low power limit", OF_PART(GPU, power_capped), .aspects = SPEED},
    {"no ECC", OF_PART(GPU, ecc_off), .boots = true},
    {"a row that waits to be remapped", OF_PART(GPU, remap_pending)},
    {"a link of a lower generation", OF_PART(GPU, damage.slow_link), .boots = true},
    {"an Ethernet port that is down", OF_PART(ETHERNET_CARD, damage.port_down)},
    {"an Ethernet port at half its rate", OF_PART(ETHERNET_CARD, damage.port_slow)},
    {"an Ethernet card at half its lanes", OF_PART(ETHERNET_CARD, damage.narrow), .boots = true},
    {"an Ethernet card without its driver", OF_PART(ETHERNET_CARD, damage.no_driver), .boots = true},
    {"a drive that is taken out", OF_PART(DRIVE, damage.off_bus)},
};

static bool flip(struct life *life, const struct toggle *toggle)
{
    struct node *node = &life->node;
    struct part *part = toggle->of_part ? some_part(life, toggle->kind) : NULL;

    if (!may_change(life, toggle->aspects) || (toggle->of_part && !part) ||
        (toggle->nvidia_only && node->make == AMD_MESHED))
        return false;
    bool *value = (bool *)((part ? (char *)part : (char *)node) + toggle->offset);

    /* Without the list of modules, nothing tells their clock. In a mesh, a GPU with MIG hides its peers' links. */
    if ((value == &node->slow_memory_clock && !node->lists_modules) ||
        (part && value == &part->mig && node->make == NVIDIA_MESHED && !may_change(life, GPU_LINKS)))
        return false;
    if (value == &node->newer_cpu)
        node_forget_results(node);
    *value = !*value;
    tell(life, "%s: %s %s", *value ? "begins" : "ends", toggle->name, part ? name_of(life, part).text : "");
    if (toggle->boots)
        reboot(life);
    return true;
}

static bool try_something(struct life *life)
{
    int total = 0;

    if (pick(&life->dice, 5) < 2)
        return flip(life, &toggles[pick(&life->dice, HWF_COUNT(toggles))]);
    for (size_t i = 0; i < HWF_COUNT(happenings); i++)
        total += happenings[i].weight;
    const struct happening *happening = happenings;
    for (int rest = pick(&life->dice, total); rest >= happening->weight; happening++)
        rest -= happening->weight;

    if (!may_change(life, happening->aspects) || !happening->happen(life))
        return false;
    if (happening->boots)
        reboot(life);
    return true;
}

void let_something_happen(struct life *life)
{
    while (!try_something(life))
        continue;
    look_later(life);
    if (pick(&life->dice, 3))
        finish_boot(life);
}
