/* What is said of a fleet as a whole, wherever its nodes came from. */
#pragma once

#include "model/fleet.h"

/* Of two nodes that differ, nothing says which is the odd one. */
#define HWF_MIN_CLASS_NODES 3

/* From the list of nodes, fills unreachable, unmeasured, summary, problems and advice. */
int hwf_fleet_summarize(struct hwf_fleet *fleet);

/* The worst of all nodes' problems, where unknown ranks between warning and critical, as in one node's health. */
enum hwf_status hwf_fleet_status(const struct hwf_fleet *fleet);

/* The code of the node's row in the summary, such as "never_measured", and the same for people. */
struct hwf_standing {
    const char *code;
    const char *words;
    enum hwf_status severity;
};
const struct hwf_standing *hwf_standing_of(const struct hwf_fleet_member *node);

/* A new text like "pci:0000:01:00.0, pci:0000:02:00.0 and 6 more". NULL without memory. */
char *hwf_subjects_text(const struct hwf_strings *subjects);
