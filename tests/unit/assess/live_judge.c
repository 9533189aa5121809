/* What a verdict must be, from what is really broken. Nothing here knows how the checks come to theirs. */
#include "assess/resume.h"
#include "base/text.h"
#include "live.h"
#include "model/part.h"

static bool was_ever_at(const struct part *part, const char *address)
{
    for (int shift = 0; shift <= MAX_BUS_SHIFT; shift++)
        if (strcmp(address, address_of(part->place, shift).text) == 0)
            return true;
    return false;
}

/* A part that is not to be seen keeps the name under which it was known. */
static bool is_or_was_at(const struct life *life, const struct part *part, const char *address)
{
    if (part->damage.off_bus || life->node.unreadable & UNREADABLE_PCI_TREE)
        return was_ever_at(part, address);
    return strcmp(address, address_of(part->place, life->node.bus_shift).text) == 0;
}

static bool is_switch_above(const struct life *life, const struct part *part, const char *address)
{
    bool is_seen = !(life->node.unreadable & (UNREADABLE_PCI_TREE | UNREADABLE_LINKS));

    for (int shift = 0; shift <= MAX_BUS_SHIFT; shift++)
        if ((shift == life->node.bus_shift || !is_seen) && strcmp(address, switch_of(part->place, shift).text) == 0)
            return true;
    return false;
}

/* While its port cannot be judged, a finding may keep the old name. */
static bool is_port_of(const struct life *life, const struct part *part, const char *port)
{
    HWF_EACH(card, life->facts.devices.devices)
        HWF_EACH(name, card->names)
            if (strcmp(card->pci_address, address_of(part->place, life->node.bus_shift).text) == 0 &&
                (strcmp(port, *name) == 0 || strcmp(port, hwf_format_short("%s/1", *name).text) == 0))
                return true;
    return life->node.unreadable || life->node.uptime < BOOT_SECONDS;
}

/*
 * Of parts that are alike in all that can be read, no one can say which is gone once their addresses have changed. The
 * ids in a reference are another node's, and a guest hides that of its part.
 */
static bool cannot_be_told_apart(const struct life *life, const struct hwf_finding *finding)
{
    bool has_ids = *part_id(&life->node, life->part).text && !hwf_text_equal(finding->basis, "reference");

    HWF_EACH(twin, life->node.parts)
        has_ids &= twin->kind != life->part->kind || !twin->given_to_guest;
    return (life->part->damage.off_bus || life->phase == REPAIRED) && !life->node.has_slots &&
           life->node.was_renumbered && !has_ids;
}

static bool is_of_a_twin(const struct life *life, struct hwf_part subject)
{
    HWF_EACH(twin, life->node.parts)
        if (twin->kind == life->part->kind &&
            (subject.type == HWF_PART_PORT ? is_port_of(life, twin, subject.name) : was_ever_at(twin, subject.name)))
            return true;
    return false;
}

static bool is_a_gpu_of_the_host(const struct life *life, struct hwf_part subject)
{
    HWF_EACH(gpu, life->node.parts)
        if (subject.type == HWF_PART_GPU && gpu->kind == GPU && !gpu->given_to_guest &&
            is_or_was_at(life, gpu, subject.name))
            return true;
    return false;
}

static bool names_the_part(const struct life *life, const struct hwf_finding *finding, struct hwf_part subject)
{
    if (cannot_be_told_apart(life, finding) && is_of_a_twin(life, subject))
        return true;
    if (life->phase == REPAIRED && strstr(finding->code, "_missing"))
        return was_ever_at(life->part, subject.name);
    if (subject.type == HWF_PART_PORT)
        return life->part->kind != GPU && is_port_of(life, life->part, subject.name);
    return subject.type == (life->part->kind == GPU ? HWF_PART_GPU : HWF_PART_PCI) &&
           is_or_was_at(life, life->part, subject.name);
}

static bool blames_victim(const struct life *life, const struct hwf_finding *finding)
{
    struct hwf_part subject = hwf_part_of(finding->subject);

    switch (life->fault->victim) {
    case A_GPU_AND_ITS_PEERS:
        if (life->node.make != NVIDIA_SWITCHED && hwf_text_equal(finding->code, "gpu_link_degraded"))
            return is_a_gpu_of_the_host(life, subject);
        return names_the_part(life, finding, subject);
    case A_GPU:
    case A_FABRIC_CARD:
        return names_the_part(life, finding, subject);
    case THE_SWITCH_OF_A_GPU:
        return subject.type == HWF_PART_PCI && is_switch_above(life, life->part, subject.name);
    case ALL_GPUS:
        return subject.type == HWF_PART_PROBE || is_a_gpu_of_the_host(life, subject);
    case THE_CPUS:
        return hwf_text_equal(finding->subject, "cpus");
    case A_CORE:
        return subject.type == HWF_PART_CORE && hwf_part_number(subject).value == life->core;
    case A_MODULE:
        if (hwf_text_equal(finding->code, "memory_shrunk"))
            return true;
        return (subject.type == HWF_PART_DIMM || subject.type == HWF_PART_MEMORY_CONTROLLER) &&
               strstr(finding->message, module_label(&life->node, life->module).text);
    case THE_NODE:
        return subject.type == HWF_PART_NODE;
    }
    return false;
}

/* Does what the scheduler's health check does: it keeps a reason while the node is drained, and nothing else. */
static void drain_or_resume(struct life *life)
{
    HWF_CLEANUP(hwf_resume_clear) struct hwf_resume answer = {0};
    const struct hwf_resume_input input = {.facts = &life->facts,
                                           .settings = &life->settings,
                                           .reference = hwf_health_checker_reference(life->checker, &life->facts)};

    if (!life->drained_for && life->facts.health.status != HWF_STATUS_CRITICAL)
        return;
    assert_int_equal(hwf_resume_judge(&input, life->drained_for, &answer, NULL), 0);
    if (answer.resume)
        tell(life, "=> resumed, from %s", life->drained_for);
    if (answer.reason || answer.resume)
        HWF_SWAP(life->drained_for, answer.reason);
}

void judge_verdict(struct life *life)
{
    const struct hwf_health *health = &life->facts.health;

    HWF_EACH(finding, health->findings) {
        if (finding->severity != HWF_STATUS_CRITICAL)
            continue;
        if (life->phase == HEALTHY)
            complain(life, "a healthy node is critical: %s", finding->code);
        else if (!blames_victim(life, finding))
            complain(life, "a healthy part is blamed: %s, where %s", finding->code, life->fault->name);
    }
    if (life->phase == HIDDEN && health->status == HWF_STATUS_CRITICAL)
        life->phase = FOUND;
    drain_or_resume(life);
    if (life->phase == FOUND && health->status != HWF_STATUS_CRITICAL)
        complain(life, "cleared without evidence: %s", life->fault->name);
    if (life->phase == FORGOTTEN && !life->drained_for)
        complain(life, "resumed without evidence: %s", life->fault->name);
}

void expect_found(struct life *life)
{
    HWF_EACH(finding, life->facts.health.findings)
        if (finding->severity == HWF_STATUS_CRITICAL && strstr(life->fault->codes, finding->code))
            return;
    complain(life, "not found: %s", life->fault->name);
}

void expect_ended(struct life *life, bool resumed)
{
    if (life->facts.health.status == HWF_STATUS_CRITICAL)
        complain(life, "not ended by its repair: %s", life->fault->name);
    else if (resumed && life->drained_for)
        complain(life, "not resumed after its repair: %s", life->fault->name);
}
