/* The rules for GPUs, cards, their ports, and the links above them. */
#include "assess/checks/check.h"
#include "base/text.h"
#include "render/page/marks_place.h"

/* What an entry can be found by. A lost one has its last address under the name of the basis that has it. */
#define BY_ADDRESS "address"
#define BY_BASELINE_ADDRESS "baseline address"
#define BY_ID "id"
#define BY_NAME "name"

static const void *record_of(const struct hwf_pci_entry *entry)
{
    return !entry ? NULL : entry->gpu ? (const void *)entry->gpu : entry->card;
}

static const char *id_of(const struct hwf_pci_entry *entry)
{
    return entry->gpu ? entry->gpu->uuid : entry->card->fingerprint;
}

static const struct hwf_pci_entry *find(struct hwf_placing *placing, const char *by, const char *text)
{
    ssize_t position = text ? hwf_index_find(&placing->pci_index, by, text) : -1;

    return position < 0 ? NULL : &placing->pci.items[position];
}

/* The first stands, so a present part comes before a lost one. */
static void add_key(struct hwf_placing *placing, const char *by, const char *text, size_t position)
{
    if (text && position < placing->pci.count && !find(placing, by, text))
        hwf_index_set(&placing->pci_index, by, text, (ssize_t)position);
}

static size_t add_entry(struct hwf_placing *placing, struct hwf_pci_entry entry, const char *by, const char *address)
{
    size_t position = placing->pci.count;

    placing->failed |= HWF_LIST_APPEND(placing->pci, entry) < 0;
    add_key(placing, by, address, position);
    add_key(placing, BY_ID, id_of(&entry), position);
    for (size_t i = 0; entry.card && i < entry.card->names.count; i++)
        add_key(placing, BY_NAME, entry.card->names.items[i], position);
    return position;
}

static void add_basis(struct hwf_placing *placing, const struct hwf_baseline *basis, const char *name)
{
    const struct hwf_facts *facts = placing->input->facts;
    const char *by_old_address = basis == placing->input->baseline ? BY_BASELINE_ADDRESS : "reference address";
    HWF_AUTO_PAIRS struct hwf_pairs pairs = {0};

    placing->failed |= basis && hwf_pairs_make(basis, &facts->gpus, &facts->devices, &pairs) < 0;
    if (!basis || placing->failed)
        return;
    for (size_t i = 0; i < basis->gpus.gpus.count; i++) {
        const struct hwf_pci_entry lost = {.gpu = &basis->gpus.gpus.items[i], .is_lost = true};

        add_key(placing, by_old_address, lost.gpu->pci_address,
                pairs.gpus[i] < 0 ? add_entry(placing, lost, name, hwf_last_gpu_address(basis, i))
                                  : (size_t)pairs.gpus[i]);
    }
    for (size_t i = 0; i < basis->devices.devices.count; i++) {
        const struct hwf_pci_entry lost = {.card = &basis->devices.devices.items[i], .is_lost = true};

        add_key(placing, by_old_address, lost.card->pci_address,
                pairs.cards[i] < 0 ? add_entry(placing, lost, name, hwf_last_card_address(basis, i))
                                   : facts->gpus.gpus.count + (size_t)pairs.cards[i]);
    }
}

void hwf_list_pci_entries(struct hwf_placing *placing)
{
    HWF_EACH(gpu, placing->input->facts->gpus.gpus)
        add_entry(placing, (struct hwf_pci_entry){.gpu = gpu}, BY_ADDRESS, gpu->pci_address);
    HWF_EACH(card, placing->input->facts->devices.devices)
        add_entry(placing, (struct hwf_pci_entry){.card = card}, BY_ADDRESS, card->pci_address);
    add_basis(placing, placing->input->baseline, HWF_BASIS_BASELINE);
    add_basis(placing, placing->input->reference, HWF_BASIS_REFERENCE);
}

/* A GPU that has fallen off the bus is still listed. Its finding says so in words, where that of a lost one counts. */
static bool is_about_absence(const struct hwf_finding *finding)
{
    enum hwf_code code = hwf_code_of(finding->code);

    return code == HWF_DEVICE_MISSING || (code == HWF_GPU_MISSING && !json_is_string(finding->actual));
}

static const struct hwf_pci_entry *find_lost(struct hwf_placing *placing, const char *address)
{
    const char *basis = placing->next.finding->basis;

    return find(placing, basis ? basis : HWF_BASIS_BASELINE, address);
}

/* The part that the finding has noted, wherever that is now. */
static const struct hwf_pci_entry *find_noted(struct hwf_placing *placing)
{
    const struct hwf_finding *finding = placing->next.finding;
    const struct hwf_pci_entry *entry = find(placing, BY_ID, finding->part_id);

    return entry ? entry : find(placing, BY_BASELINE_ADDRESS, finding->baseline_address);
}

/* Each part behind the link shows it. */
static void place_on_links(struct hwf_placing *placing, const char *address)
{
    HWF_EACH(entry, placing->pci) {
        const struct hwf_pcie_link *link = entry->gpu ? &entry->gpu->pcie : &entry->card->pcie;

        if (entry->is_lost)
            continue;
        if (hwf_text_equal(link->port, address))
            hwf_place_on(placing, &link->port);
        HWF_EACH(hop, link->upstream_hops)
            if (hwf_text_equal(hop->upstream, address) || hwf_text_equal(hop->downstream, address))
                hwf_place_on(placing, hop);
    }
}

void hwf_place_pci(struct hwf_placing *placing, struct hwf_part part)
{
    const struct hwf_finding *finding = placing->next.finding;
    /* The name of a setting may follow the address. */
    struct hwf_short_text address = hwf_format_short("%.*s", (int)strcspn(part.name, ".") + 2, part.name);
    const struct hwf_pci_entry *present = find(placing, BY_ADDRESS, address.text), *noted = find_noted(placing);

    if (is_about_absence(finding)) {
        hwf_place_on(placing, record_of(find_lost(placing, address.text)));
    } else if (noted && noted->is_lost) {
        hwf_place_on(placing, record_of(noted));
    } else if (present) {
        bool is_another = finding->part_id && id_of(present) && strcmp(finding->part_id, id_of(present)) != 0;

        hwf_place_on(placing, record_of(is_another ? find(placing, BY_ID, finding->part_id) : present));
    } else {
        place_on_links(placing, address.text);
        if (placing->next.is_first)
            hwf_place_on(placing, record_of(find_lost(placing, address.text)));
    }
}

static const void *find_port(const struct hwf_device *card, const char *subject)
{
    HWF_EACH(port, card->infiniband_ports)
        if (hwf_text_equal(hwf_infiniband_subject(port).text, subject))
            return port;
    HWF_EACH(interface, card->interfaces)
        if (hwf_text_equal(hwf_part_named(HWF_PART_PORT, interface->name).text, subject))
            return interface;
    return NULL;
}

void hwf_place_named(struct hwf_placing *placing, struct hwf_part part)
{
    const struct hwf_pci_entry *entry = find_noted(placing);

    if (!entry)
        entry = find(placing, BY_NAME, hwf_format_short("%.*s", (int)strcspn(part.name, "/"), part.name).text);
    if (!entry || !entry->card)
        return;

    const void *port = find_port(entry->card, placing->next.finding->subject);
    if (part.type != HWF_PART_PORT || entry->is_lost)
        hwf_place_on(placing, entry->card);
    else if (port)
        hwf_place_on(placing, port);
    else
        hwf_place_inside(placing, entry->card);
}

struct hwf_part_text hwf_infiniband_subject(const struct hwf_infiniband_port *port)
{
    char name[80];

    snprintf(name, sizeof name, "%.50s/%lld", port->device ? port->device : "", (long long)port->port);
    return hwf_part_named(HWF_PART_PORT, name);
}
