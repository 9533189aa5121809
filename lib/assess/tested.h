/* What passed tests vouch for, and which parts are due one after a reboot. It reads no file and no clock. */
#pragma once

#include "assess/resume.h"

/* A part, or the work that it got wrong. */
struct hwf_suspect {
    const char *subject;
    hwloc_const_bitmap_t cpus; /* may be NULL for all of the subject's */
    struct hwf_time since;     /* a pass must have begun later; may be unknown */
    double seconds;            /* and have lasted so long */
    const char *boot_id;       /* and have been in this boot; may be NULL */
    bool needs_operator;       /* and not have been automatic */
};

/* Whether it has passed a full test. The host's memory has where every NUMA node has. */
bool hwf_has_passed(const struct hwf_facts *facts, const struct hwf_suspect *suspect);

/* Whether LOG, which may be NULL, shows that the finding has ended and was raised again, not long ago. */
bool hwf_finding_came_back(const struct hwf_events *log, const char *code, const char *subject);

/* What an automatic test is to cover. */
struct hwf_due_tests {
    struct hwf_strings devices; /* node, or a GPU */
    double seconds;             /* the longest that any failure asks for */
};

/* Adds the parts that the reason DRAINED_FOR names, of which the state knows nothing, and which a test would free. */
int hwf_due_tests_for_drain(struct hwf_due_tests *due, const struct hwf_resume_input *input, const char *drained_for);

/* Adds the parts that had a critical fault before the boot BOOT_ID, and have not been tested in it. */
int hwf_due_tests_after_boot(struct hwf_due_tests *due, const struct hwf_facts *facts, const struct hwf_events *log,
                             const char *boot_id);

/* Whether DEVICE has had a verdict in the boot BOOT_ID. */
bool hwf_was_tested_in_boot(const struct hwf_facts *facts, const char *device, const char *boot_id);
