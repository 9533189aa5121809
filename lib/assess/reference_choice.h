/* Which of several references a machine is meant to equal, even where it has lost a part. */
#pragma once

#include "assess/baseline.h"

/* The most references to choose from. */
#define HWF_MAX_REFERENCES 64

struct hwf_reference_choice {
    ssize_t nearest; /* -1 where none is of this model of machine */
    ssize_t rival;   /* one that the machine could equal too, had it lost nothing; else -1 */
    bool is_close;   /* the machine lacks no more of the nearest than a single fault would take */
};

/* CANDIDATES may hold NULL. OWN, the machine's baseline, may be NULL too. Of equals, the first wins. */
int hwf_choose_reference(const struct hwf_baseline *const *candidates, size_t count, const struct hwf_facts *facts,
                         const struct hwf_baseline *own, struct hwf_reference_choice *ret);
