#include "assess/parts.h"

#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"

enum key {
    ADDRESS,
    MODEL,
    UNIQUE_ID,
    KIND,
    KEY_COUNT
};

struct part {
    const char *keys[KEY_COUNT];
    bool paired;
    ssize_t next; /* the next present part with the same keys, or -1 */
};

/* The keys that must agree, from the surest evidence to the weakest. The last pairs a part with its replacement. */
static const enum key rounds[][2] = {{UNIQUE_ID, UNIQUE_ID}, {ADDRESS, MODEL}, {MODEL, MODEL}, {ADDRESS, KIND}};

/* Gives each part that was, and has no partner yet, the first free part that agrees in both keys. */
static int pair_by(enum key a, enum key b, struct part *parts, size_t were, size_t are, ssize_t *partners)
{
    HWF_AUTO_INDEX struct hwf_index first_free = {0};
    struct part *present = parts + were;

    for (size_t k = are; k-- > 0;)
        if (!present[k].paired && present[k].keys[a] && present[k].keys[b]) {
            present[k].next = hwf_index_find(&first_free, present[k].keys[a], present[k].keys[b]);
            hwf_index_set(&first_free, present[k].keys[a], present[k].keys[b], k);
        }
    for (size_t i = 0; i < were; i++) {
        if (parts[i].paired)
            continue;
        partners[i] =
            parts[i].keys[a] && parts[i].keys[b] ? hwf_index_find(&first_free, parts[i].keys[a], parts[i].keys[b]) : -1;
        if (partners[i] < 0)
            continue;
        parts[i].paired = present[partners[i]].paired = true;
        hwf_index_set(&first_free, parts[i].keys[a], parts[i].keys[b], present[partners[i]].next);
    }
    return first_free.failed ? -ENOMEM : 0;
}

/* PARTS holds those that were, then those that are. */
static ssize_t *pair(struct part *parts, size_t were, size_t are)
{
    HWF_AUTO_FREE ssize_t *partners = calloc(were + 1, sizeof *partners);

    for (size_t round = 0; round < HWF_COUNT(rounds); round++)
        if (!parts || !partners || pair_by(rounds[round][0], rounds[round][1], parts, were, are, partners) < 0)
            return NULL;
    return HWF_TAKE(partners);
}

ssize_t *hwf_pair_gpus(const struct hwf_gpus *was, const struct hwf_gpus *is)
{
    size_t were = was->gpus.count, are = is->gpus.count;
    HWF_AUTO_FREE struct part *parts = calloc(were + are + 1, sizeof *parts);

    for (size_t i = 0; parts && i < were + are; i++) {
        const struct hwf_gpu *gpu = i < were ? &was->gpus.items[i] : &is->gpus.items[i - were];
        parts[i] = (struct part){.keys = {gpu->pci_address, gpu->pci_id ? gpu->pci_id : gpu->model, gpu->uuid, "gpu"}};
    }
    return pair(parts, were, are);
}

ssize_t *hwf_pair_cards(const struct hwf_devices *was, const struct hwf_devices *is)
{
    size_t were = was->devices.count, are = is->devices.count;
    HWF_AUTO_FREE struct part *parts = calloc(were + are + 1, sizeof *parts);

    for (size_t i = 0; parts && i < were + are; i++) {
        const struct hwf_device *card = i < were ? &was->devices.items[i] : &is->devices.items[i - were];
        parts[i] = (struct part){.keys = {card->pci_address, card->pci_id, NULL, card->kind}};
    }
    return pair(parts, were, are);
}

struct hwf_integer hwf_host_memory(const struct hwf_topology *topology)
{
    struct hwf_integer bytes = topology->memory_bytes;

    HWF_EACH(node, topology->numa_nodes)
        if (hwf_text_equal(node->memory_kind, "gpu") && node->memory_bytes.value > 0 &&
            node->memory_bytes.value < bytes.value)
            bytes.value -= node->memory_bytes.value;
    return bytes;
}
