/*
 * Where on the map each finding belongs. A subject alone does not say: a healthy part may have taken the address or
 * the name of a lost one, and "cpus" or "memory" name no part.
 */
#pragma once

#include "render/page/page.h"

struct hwf_mark {
    const void *entry; /* in the facts; of a lost part, in the baseline, the reference or LOST_CORES */
    /* The map lacks the part, so it gets a box inside ENTRY: a card, the facts' list of modules, or their health. */
    bool is_inside;
    const struct hwf_finding *finding;
    size_t rank; /* of the finding, the worst first and the silenced last */
    bool is_first;
    bool is_silenced;
};

/* It borrows from the page's input. */
struct hwf_marks {
    HWF_LIST_MEMBERS(struct hwf_mark);
    HWF_LIST(struct hwf_core) lost_cores; /* its own, with those that lost a thread; no CPUs where they are unknown */
};

/* Fills zeroed RET, which the caller clears in any case, with one mark or more for each finding. */
int hwf_marks_make(const struct hwf_page_input *input, struct hwf_marks *ret);
void hwf_marks_clear(struct hwf_marks *marks);

/* Those on or inside ENTRY, the worst first. The list borrows from MARKS. */
struct hwf_marks hwf_marks_at(const struct hwf_marks *marks, const void *entry, bool is_inside);

/* Like "port:mlx5_0/1". */
struct hwf_part_text hwf_infiniband_subject(const struct hwf_infiniband_port *port);
