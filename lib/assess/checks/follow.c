/* A finding belongs to a part, not to an address: it moves with the part, and ends when that is replaced. */
#include "assess/checks/check.h"
#include "base/text.h"

static void add_part(struct hwf_assessment *assessment, enum hwf_part_type type, const char *address, const char *id,
                     const char *baseline_address)
{
    struct hwf_present_parts *present = &assessment->present;
    const struct hwf_present_part part = {
        .subject = hwf_part_named(type, address), .id = id, .baseline_address = baseline_address};
    ssize_t position = (ssize_t)present->list.count;

    if (!address || hwf_index_find(&present->index, "subject", part.subject.text) >= 0)
        return;
    if (HWF_LIST_APPEND(present->list, part) < 0) {
        assessment->failed = true;
        return;
    }
    hwf_index_set(&present->index, "subject", part.subject.text, position);
    if (baseline_address && hwf_index_find(&present->index, "baseline", baseline_address) < 0)
        hwf_index_set(&present->index, "baseline", baseline_address, position);

    ssize_t twin = id ? hwf_index_find(&present->index, "id", id) : -1;
    if (twin >= 0)
        present->list.items[twin].id = present->list.items[position].id = NULL;
    else if (id)
        hwf_index_set(&present->index, "id", id, position);
}

static void add_hops(struct hwf_assessment *assessment, const struct hwf_pcie_link *was, const struct hwf_pcie_link *is)
{
    for (size_t i = 0; i < is->upstream_hops.count; i++) {
        const struct hwf_pcie_link *known = was->upstream_hops.count == is->upstream_hops.count ? was : is;

        add_part(assessment, HWF_PART_PCI, is->upstream_hops.items[i].downstream, NULL,
                 known->upstream_hops.items[i].downstream);
    }
}

static void add_gpu(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    add_part(assessment, HWF_PART_GPU, is->pci_address, is->uuid, was->pci_address);
    add_hops(assessment, &was->pcie, &is->pcie);
}

static void add_card(struct hwf_assessment *assessment, const struct hwf_device *was, const struct hwf_device *is)
{
    add_part(assessment, HWF_PART_PCI, is->pci_address, is->fingerprint, was->pci_address);
    add_hops(assessment, &was->pcie, &is->pcie);
}

/* A part that the baseline lacks stands for itself. */
static void list_present_parts(struct hwf_assessment *assessment)
{
    const struct hwf_baseline *baseline = assessment->baseline;
    const struct hwf_pairs *pairs = &assessment->baseline_pairs;
    const struct hwf_facts *facts = assessment->facts;

    for (size_t i = 0; baseline && i < baseline->gpus.gpus.count; i++)
        if (pairs->gpus[i] >= 0)
            add_gpu(assessment, &baseline->gpus.gpus.items[i], &facts->gpus.gpus.items[pairs->gpus[i]]);
    for (size_t i = 0; baseline && i < baseline->devices.devices.count; i++)
        if (pairs->cards[i] >= 0)
            add_card(assessment, &baseline->devices.devices.items[i], &facts->devices.devices.items[pairs->cards[i]]);
    HWF_EACH(gpu, facts->gpus.gpus)
        add_gpu(assessment, gpu, gpu);
    HWF_EACH(card, facts->devices.devices)
        add_card(assessment, card, card);
}

static const struct hwf_present_part *find_part(struct hwf_assessment *assessment, const char *by, const char *text)
{
    ssize_t position = text ? hwf_index_find(&assessment->present.index, by, text) : -1;

    return position < 0 ? NULL : &assessment->present.list.items[position];
}

const struct hwf_present_part *hwf_present_part(struct hwf_assessment *assessment, const char *subject)
{
    return find_part(assessment, "subject", subject);
}

/* The part itself, or the one in its place. The first release noted neither its id nor its place. */
static const struct hwf_present_part *part_of_finding(struct hwf_assessment *assessment,
                                                      const struct hwf_finding *finding)
{
    const struct hwf_present_part *part = find_part(assessment, "id", finding->part_id);

    if (part && part->id)
        return part;
    return finding->baseline_address ? find_part(assessment, "baseline", finding->baseline_address)
                                     : find_part(assessment, "subject", finding->subject);
}

/* Returns the list that the finding goes on in, or NULL where it ends. */
static struct hwf_findings *follow(struct hwf_assessment *assessment, struct hwf_finding *finding)
{
    enum hwf_part_type type = hwf_part_of(finding->subject).type;
    enum hwf_code code = hwf_code_of(finding->code);

    if (code == HWF_CODES || (type != HWF_PART_GPU && type != HWF_PART_PCI) ||
        (hwf_codes[code].belongs == HWF_TO_SUBJECT && !finding->part_id && !finding->baseline_address))
        return &assessment->followed;

    const struct hwf_present_part *part = part_of_finding(assessment, finding);
    if (!part) {
        bool waits = hwf_codes[code].belongs != HWF_TO_SUBJECT && finding->severity == HWF_STATUS_CRITICAL;
        bool is_list_known =
            type == HWF_PART_GPU ? assessment->facts->gpus.gpus.known : assessment->facts->devices.devices.known;

        return (waits && !finding->cleared_at.known) || !is_list_known ? &assessment->of_absent_parts
                                                                       : &assessment->followed;
    }
    if (hwf_codes[code].belongs == HWF_TO_SUBJECT && !(part->id && hwf_text_equal(finding->part_id, part->id)) &&
        !(code == HWF_GPU_MISSING && hwf_gpus_missing_from_baseline(assessment) == 0))
        return &assessment->followed;
    if (hwf_codes[code].belongs == HWF_TO_PART && finding->part_id && part->id &&
        strcmp(finding->part_id, part->id) != 0)
        return NULL;
    if (hwf_part_of(part->subject.text).type == type && strcmp(finding->subject, part->subject.text) != 0) {
        hwf_text_set(&finding->subject, part->subject.text);
        assessment->failed |= !finding->subject;
    }
    return &assessment->followed;
}

void hwf_follow_parts(struct hwf_assessment *assessment)
{
    list_present_parts(assessment);
    HWF_EACH(earlier, *assessment->earlier) {
        HWF_CLEANUP(hwf_finding_clear) struct hwf_finding finding = {0};

        if (!earlier->code || !earlier->subject)
            continue;
        assessment->failed |= hwf_record_fill(&hwf_finding_record, &finding, earlier) < 0;
        struct hwf_findings *list = assessment->failed ? NULL : follow(assessment, &finding);
        assessment->failed |= list && hwf_findings_add(list, &finding) < 0;
    }
}

void hwf_name_part(struct hwf_finding *finding, const char *id, const char *baseline_address)
{
    if (finding && id)
        hwf_text_set(&finding->part_id, id);
    if (finding)
        hwf_text_set(&finding->baseline_address, baseline_address);
}
