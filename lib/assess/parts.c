#include "assess/parts.h"

#include "assess/baseline.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "model/part.h"

enum key {
    NONE,
    ADDRESS,
    MODEL,
    UNIQUE_ID,
    KIND,
    KIND_OF_NEW_MODEL,
    SLOT,
    NEIGHBOUR, /* the nearest part before it that has a partner */
    KEY_COUNT
};

struct part {
    const char *keys[KEY_COUNT];
    ssize_t position; /* in its own list */
    ssize_t partner;  /* among all parts, or -1 */
};

enum demand {
    ONE_ON_EACH_SIDE, /* an id or a slot that several parts share says nothing */
    EQUALLY_MANY,     /* renumbering keeps the order, while it may give a part its twin's address */
    ANY,
};

/* The keys that must agree, from the surest evidence to the weakest. A kind pairs a part with another model. */
static const struct round {
    enum key first, second;
    enum demand demand;
    bool after_shift; /* only where the buses have shifted */
} rounds[] = {
    {UNIQUE_ID, NONE, ONE_ON_EACH_SIDE},
    {SLOT, MODEL, EQUALLY_MANY},
    {SLOT, KIND_OF_NEW_MODEL, EQUALLY_MANY},
    {MODEL, NONE, EQUALLY_MANY},
    {NEIGHBOUR, MODEL, EQUALLY_MANY, .after_shift = true},
    {NEIGHBOUR, KIND, EQUALLY_MANY, .after_shift = true},
    {ADDRESS, MODEL, ANY},
    {NEIGHBOUR, MODEL, EQUALLY_MANY},
    {MODEL, NONE, ANY},
    {SLOT, KIND, EQUALLY_MANY},
    {NEIGHBOUR, KIND, EQUALLY_MANY, .after_shift = true},
    {ADDRESS, KIND, ANY},
    {NEIGHBOUR, KIND, EQUALLY_MANY},
};

/* The unpaired parts that agree in a round's keys. */
struct group {
    size_t were, are;
    ssize_t first_free; /* a present part, or -1 */
};

struct pairing {
    struct part *parts; /* those that were, then those that are */
    size_t were, count;
    struct group *groups;
    ssize_t *group_of, *next_free;
};

static int gather_groups(struct pairing *pairing, const struct round *round)
{
    HWF_AUTO_INDEX struct hwf_index index = {0};

    for (size_t i = pairing->count; i-- > 0;) {
        const struct part *part = &pairing->parts[i];
        const char *first = part->keys[round->first], *second = part->keys[round->second];

        pairing->group_of[i] = -1;
        if (part->partner >= 0 || !first || !second)
            continue;
        ssize_t number = hwf_index_find(&index, first, second);
        if (number < 0) {
            number = (ssize_t)i;
            pairing->groups[number] = (struct group){.first_free = -1};
            hwf_index_set(&index, first, second, number);
        }
        struct group *group = &pairing->groups[number];
        pairing->group_of[i] = number;
        if (i < pairing->were) {
            group->were++;
        } else {
            group->are++;
            pairing->next_free[i] = group->first_free;
            group->first_free = (ssize_t)i;
        }
    }
    return index.failed ? -ENOMEM : 0;
}

static void pair_groups(struct pairing *pairing, enum demand demand)
{
    for (size_t i = 0; i < pairing->were; i++) {
        struct group *group = pairing->group_of[i] < 0 ? NULL : &pairing->groups[pairing->group_of[i]];

        if (!group || group->first_free < 0 || (demand != ANY && group->were != group->are) ||
            (demand == ONE_ON_EACH_SIDE && group->were > 1))
            continue;
        pairing->parts[i].partner = group->first_free;
        pairing->parts[group->first_free].partner = (ssize_t)i;
        group->first_free = pairing->next_free[group->first_free];
    }
}

static void name_neighbours(struct pairing *pairing)
{
    const char *neighbour = "";

    for (size_t i = 0; i < pairing->count; i++) {
        struct part *part = &pairing->parts[i];

        part->keys[NEIGHBOUR] = neighbour = i == pairing->were ? "" : neighbour;
        if (part->partner >= 0)
            neighbour = i < pairing->were ? part->keys[ADDRESS] : pairing->parts[part->partner].keys[ADDRESS];
    }
}

static int compare_addresses(const void *first, const void *second)
{
    const struct part *a = first, *b = second;
    int order = strcmp(a->keys[ADDRESS] ? a->keys[ADDRESS] : "", b->keys[ADDRESS] ? b->keys[ADDRESS] : "");

    return order != 0 ? order : (a->position > b->position) - (a->position < b->position);
}

/* Where a part that was is at an address no more, the buses have shifted, and an equal address means nothing. */
static bool addresses_hold(const struct pairing *pairing)
{
    for (size_t i = 0; i < pairing->were; i++) {
        const struct part *part = &pairing->parts[i];

        if (part->partner >= 0 && !hwf_text_equal(part->keys[ADDRESS], pairing->parts[part->partner].keys[ADDRESS]))
            return false;
    }
    return true;
}

/* A part of a model that was not there before cannot have moved to its slot: it replaces what was in it. */
static int mark_new_models(struct pairing *pairing)
{
    HWF_AUTO_INDEX struct hwf_index models = {0};

    for (size_t i = 0; i < pairing->count; i++) {
        struct part *part = &pairing->parts[i];

        if (i < pairing->were)
            hwf_index_set(&models, part->keys[MODEL], NULL, 0);
        if (i < pairing->were || hwf_index_find(&models, part->keys[MODEL], NULL) < 0)
            part->keys[KIND_OF_NEW_MODEL] = part->keys[KIND];
    }
    return models.failed ? -ENOMEM : 0;
}

static bool all_have_partners(const struct pairing *pairing)
{
    for (size_t i = 0; i < pairing->were; i++)
        if (pairing->parts[i].partner < 0)
            return false;
    return true;
}

static int run_rounds(struct pairing *pairing)
{
    for (const struct round *round = rounds; round < rounds + HWF_COUNT(rounds) && !all_have_partners(pairing);
         round++) {
        if (round->after_shift && addresses_hold(pairing))
            continue;
        name_neighbours(pairing);
        if ((round->second == KIND_OF_NEW_MODEL && mark_new_models(pairing) < 0) || gather_groups(pairing, round) < 0)
            return -ENOMEM;
        pair_groups(pairing, round->demand);
    }
    return 0;
}

static ssize_t *pair(struct part *parts, size_t were, size_t are)
{
    size_t count = were + are;
    HWF_AUTO_FREE ssize_t *partners = calloc(were + 1, sizeof *partners);
    HWF_AUTO_FREE ssize_t *links = calloc(2 * count + 1, sizeof *links);
    HWF_AUTO_FREE struct group *groups = calloc(count + 1, sizeof *groups);

    if (!parts || !partners || !links || !groups)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        parts[i].keys[NONE] = "";
        parts[i].position = (ssize_t)(i < were ? i : i - were);
        parts[i].partner = -1;
    }
    qsort(parts, were, sizeof *parts, compare_addresses);
    qsort(parts + were, are, sizeof *parts, compare_addresses);

    struct pairing pairing = {
        .parts = parts, .were = were, .count = count, .groups = groups, .group_of = links, .next_free = links + count};
    if (run_rounds(&pairing) < 0)
        return NULL;
    for (size_t i = 0; i < were; i++)
        partners[parts[i].position] = parts[i].partner < 0 ? -1 : parts[parts[i].partner].position;
    return HWF_TAKE(partners);
}

static const char *last_address(const struct hwf_strings *seen, size_t index, const char *first_address)
{
    return seen && index < seen->count && *seen->items[index] ? seen->items[index] : first_address;
}

const char *hwf_last_gpu_address(const struct hwf_baseline *baseline, size_t index)
{
    return last_address(&baseline->gpu_addresses, index, baseline->gpus.gpus.items[index].pci_address);
}

const char *hwf_last_card_address(const struct hwf_baseline *baseline, size_t index)
{
    return last_address(&baseline->card_addresses, index, baseline->devices.devices.items[index].pci_address);
}

static ssize_t *pair_gpus(const struct hwf_gpus *was, const struct hwf_strings *seen, const struct hwf_gpus *is)
{
    size_t were = was->gpus.count, are = is->gpus.count;
    HWF_AUTO_FREE struct part *parts = calloc(were + are + 1, sizeof *parts);

    for (size_t i = 0; parts && i < were + are; i++) {
        const struct hwf_gpu *gpu = i < were ? &was->gpus.items[i] : &is->gpus.items[i - were];

        parts[i] = (struct part){.keys = {[ADDRESS] = last_address(i < were ? seen : NULL, i, gpu->pci_address),
                                          [MODEL] = gpu->pci_id ? gpu->pci_id : gpu->model,
                                          [UNIQUE_ID] = gpu->uuid,
                                          [KIND] = "gpu",
                                          [SLOT] = gpu->slot}};
    }
    return pair(parts, were, are);
}

static ssize_t *pair_cards(const struct hwf_devices *was, const struct hwf_strings *seen, const struct hwf_devices *is)
{
    size_t were = was->devices.count, are = is->devices.count;
    HWF_AUTO_FREE struct part *parts = calloc(were + are + 1, sizeof *parts);

    for (size_t i = 0; parts && i < were + are; i++) {
        const struct hwf_device *card = i < were ? &was->devices.items[i] : &is->devices.items[i - were];

        parts[i] = (struct part){.keys = {[ADDRESS] = last_address(i < were ? seen : NULL, i, card->pci_address),
                                          [MODEL] = card->pci_id,
                                          [UNIQUE_ID] = card->fingerprint,
                                          [KIND] = card->fabric ? card->fabric : card->kind,
                                          [SLOT] = card->slot}};
    }
    return pair(parts, were, are);
}

ssize_t *hwf_pair_gpus(const struct hwf_gpus *was, const struct hwf_gpus *is)
{
    return pair_gpus(was, NULL, is);
}

ssize_t *hwf_pair_cards(const struct hwf_devices *was, const struct hwf_devices *is)
{
    return pair_cards(was, NULL, is);
}

int hwf_pairs_make(const struct hwf_baseline *was, const struct hwf_gpus *gpus, const struct hwf_devices *devices,
                   struct hwf_pairs *ret)
{
    ret->gpus = pair_gpus(&was->gpus, &was->gpu_addresses, gpus);
    ret->cards = pair_cards(&was->devices, &was->card_addresses, devices);
    return ret->gpus && ret->cards ? 0 : -ENOMEM;
}

void hwf_pairs_clear(struct hwf_pairs *pairs)
{
    free(pairs->gpus);
    free(pairs->cards);
    *pairs = (struct hwf_pairs){0};
}

json_t *hwf_gpu_subjects_in(const struct hwf_baseline *was, const struct hwf_gpus *is, const struct hwf_pairs *pairs)
{
    HWF_AUTO_JSON json_t *subjects = json_object();

    for (size_t i = 0; i < was->gpus.gpus.count; i++)
        if (pairs->gpus[i] >= 0 &&
            json_object_set_new(subjects, hwf_part_named(HWF_PART_GPU, is->gpus.items[pairs->gpus[i]].pci_address).text,
                                json_string(hwf_part_named(HWF_PART_GPU, was->gpus.gpus.items[i].pci_address).text)) <
                0)
            return NULL;
    return HWF_TAKE(subjects);
}

bool hwf_is_passthrough_driver(const char *driver)
{
    return driver && (strstr(driver, "vfio") || strstr(driver, "pciback") || strcmp(driver, "pci-stub") == 0);
}
