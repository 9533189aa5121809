#include "events/parts.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "model/part.h"

/* A GPU or a card. */
struct card {
    enum hwf_part_type type;
    const char *address;
    const char *id;
    const char *slot;
    const struct hwf_pcie_link *link;
    const struct hwf_strings *names;
};

static bool card_at(const struct hwf_known_parts *known, size_t index, struct card *ret)
{
    static const struct hwf_strings none;

    if (index < known->gpus->gpus.count) {
        const struct hwf_gpu *gpu = &known->gpus->gpus.items[index];
        *ret = (struct card){HWF_PART_GPU, gpu->pci_address, gpu->uuid, gpu->slot, &gpu->pcie, &none};
        return true;
    }
    index -= known->gpus->gpus.count;
    if (index >= known->devices->devices.count)
        return false;

    /* No job needs the console's screen. */
    const struct hwf_device *card = &known->devices->devices.items[index];
    const char *address = hwf_text_equal(card->kind, "display") ? NULL : card->pci_address;
    *ret = (struct card){HWF_PART_PCI, address, card->fingerprint, card->slot, &card->pcie, &card->names};
    return true;
}

static bool are_functions_of_one(const char *a, const char *b)
{
    size_t length = strcspn(a, ".");

    return strncmp(a, b, length) == 0 && b[length] == '.';
}

static bool is_named(const struct card *card, struct hwf_part part)
{
    if (part.type == HWF_PART_GPU || part.type == HWF_PART_PCI)
        return card->type == HWF_PART_GPU ? are_functions_of_one(card->address, part.name)
                                          : strcmp(card->address, part.name) == 0;
    return (part.type == HWF_PART_NVME || part.type == HWF_PART_PORT) &&
           hwf_strings_contain(card->names, hwf_format_short("%.*s", (int)strcspn(part.name, "/"), part.name).text);
}

static bool is_behind(const struct card *card, const char *address)
{
    HWF_EACH(hop, card->link->upstream_hops)
        if (hwf_text_equal(hop->upstream, address) || hwf_text_equal(hop->downstream, address))
            return true;
    return hwf_text_equal(card->link->port, address);
}

/* Returns how many there are, and RET is the first. */
static size_t find_cards(const struct hwf_known_parts *known, struct hwf_part part, struct card *ret)
{
    struct card card;
    size_t count = 0;

    for (size_t i = 0; card_at(known, i, &card); i++) {
        if (card.address && is_named(&card, part)) {
            *ret = card;
            return 1;
        }
        if (!card.address || part.type != HWF_PART_PCI || !is_behind(&card, part.name))
            continue;
        if (count == 0)
            *ret = card;
        count += count == 0 || !are_functions_of_one(ret->address, card.address);
    }
    return count;
}

static void place_on(struct hwf_event *event, const struct card *card)
{
    struct hwf_part part = hwf_part_of(event->subject);
    struct hwf_part_text subject = hwf_part_named(card->type, card->address);

    hwf_text_set(&event->part_id, card->id);
    hwf_text_set(&event->slot, card->slot);
    if (part.type == HWF_PART_PORT)
        return;
    hwf_text_set(&event->part, subject.text);
    if (part.type == HWF_PART_NVME && event->message && !strstr(event->message, part.name)) {
        HWF_AUTO_FREE char *message = hwf_text_format("%s: %s", part.name, event->message);
        hwf_text_set(&event->message, message);
    }
    if (is_named(card, part))
        hwf_text_set(&event->subject, subject.text);
}

bool hwf_is_host_memory(const char *subject)
{
    enum hwf_part_type type = hwf_part_of(subject).type;

    return type == HWF_PART_DIMM || type == HWF_PART_MEMORY_CONTROLLER || hwf_text_equal(subject, "memory");
}

/* The firmware's reports end in the locator, as in "P0 CHANNEL A DIMM_A1". Most drivers make up labels of their own. */
static const struct hwf_dimm *module_of_label(const struct hwf_devices *devices, const char *label)
{
    const struct hwf_dimm *found = NULL;
    struct hwf_part_text whole = hwf_part_named(HWF_PART_DIMM, label);
    size_t length = strlen(whole.text);

    HWF_EACH(module, devices->dimms) {
        struct hwf_part_text text = hwf_part_named(HWF_PART_DIMM, module->locator);
        const char *locator = hwf_part_of(text.text).name;
        size_t own = strlen(locator);

        if (!label || !module->locator || own >= length || strcasecmp(whole.text + length - own, locator) != 0 ||
            !strchr(":_-", whole.text[length - own - 1]))
            continue;
        if (found)
            return NULL;
        found = module;
    }
    return found;
}

char *hwf_memory_suspects(const struct hwf_devices *devices, const char *label)
{
    const struct hwf_dimm *named = module_of_label(devices, label);
    HWF_AUTO_BUFFER struct hwf_buffer suspects = {0};

    HWF_EACH(module, devices->dimms)
        if (!named || module == named)
            hwf_buffer_join(&suspects, ",", module->fingerprint);
    return suspects.length > 0 ? hwf_buffer_take(&suspects) : NULL;
}

bool hwf_suspect_is_gone(const struct hwf_devices *devices, const char *suspects)
{
    HWF_AUTO_STRINGS struct hwf_strings wanted = {0}, present = {0};
    HWF_AUTO_FREE char *all = suspects ? hwf_memory_suspects(devices, NULL) : NULL;

    if (!all || hwf_strings_split(&present, all, ",") < 0 || hwf_strings_split(&wanted, suspects, ",") < 0)
        return false;
    /* A module whose serial number cannot be read may be the suspect. */
    HWF_EACH(module, devices->dimms)
        if (!module->fingerprint)
            return false;
    HWF_EACH(suspect, wanted)
        if (!hwf_strings_contain(&present, *suspect))
            return true;
    return false;
}

/* A list of all modules is long, and only an error that lasts has need of it. */
static void place_in_memory(struct hwf_event *event, const struct hwf_devices *devices)
{
    struct hwf_part part = hwf_part_of(event->subject);
    const char *label = part.type == HWF_PART_DIMM ? part.name : NULL;
    const struct hwf_dimm *module = module_of_label(devices, label);
    HWF_AUTO_FREE char *id =
        module || event->severity == HWF_EVENT_CRITICAL ? hwf_memory_suspects(devices, label) : NULL;

    hwf_text_set(&event->part_id, id);
    hwf_text_set(&event->slot, module ? module->locator : NULL);
}

size_t hwf_event_place(struct hwf_event *event, const struct hwf_known_parts *known, size_t count)
{
    struct card card, other;
    size_t found = 0, at = 0;

    hwf_text_set(&event->part, event->subject);
    if (hwf_is_host_memory(event->subject))
        place_in_memory(event, known->devices);
    while (at < count && found == 0)
        found = find_cards(&known[at++], hwf_part_of(event->subject), &card);
    if (found != 1)
        return found;

    /* A GPU that has fallen off the bus no longer tells its UUID. */
    for (; at < count && !card.id; at++)
        if (find_cards(&known[at], hwf_part_of(event->subject), &other) == 1 && hwf_text_equal(card.slot, other.slot))
            card.id = other.id;
    place_on(event, &card);
    return 1;
}
