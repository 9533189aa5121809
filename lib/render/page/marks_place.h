/* What the rules that place findings share. Each rule marks what it can find, which may be nothing. */
#pragma once

#include "base/json.h"
#include "render/page/marks.h"

/* A GPU or a card, present or lost. */
struct hwf_pci_entry {
    const struct hwf_gpu *gpu; /* one of these two is set */
    const struct hwf_device *card;
    bool is_lost;
};

struct hwf_placing {
    const struct hwf_page_input *input;
    struct hwf_marks *marks;
    struct hwf_mark next; /* has the finding that is being placed */
    HWF_LIST(struct hwf_pci_entry) pci;
    struct hwf_index pci_index;
    bool failed;
};

/* ENTRY may be NULL. */
void hwf_place_on(struct hwf_placing *placing, const void *entry);
void hwf_place_inside(struct hwf_placing *placing, const void *entry);

/* Fills PCI and its index. */
void hwf_list_pci_entries(struct hwf_placing *placing);

void hwf_place_lost_cpus(struct hwf_placing *placing, const struct hwf_topology *was);

typedef void hwf_place_rule(struct hwf_placing *placing, struct hwf_part part);

hwf_place_rule hwf_place_pci, hwf_place_named;
