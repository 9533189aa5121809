/*
 * The text that a scheduler keeps for a drained node. It outlives the node's state, so it carries what is needed to
 * tell later whether each finding has ended:
 *
 *   cpus_missing:cpus: 15 CPUs are online {expected=16}; also slow:core:3 {benchmark=clock since=TIME}; also 40 more
 */
#pragma once

#include "base/buffer.h"
#include "model/health.h"

/* It fits into a URL even where every character must be escaped. */
#define HWF_DRAIN_REASON_LIMIT 2000

struct hwf_drain_reason {
    /* Of each: code, subject, message, benchmark, since, part_id, an integer expected, and "among" as its actual. */
    struct hwf_findings findings;
    int64_t unnamed;      /* how many more there were */
    bool counts_warnings; /* UNNAMED does, in a reason of the first release */
    bool incomplete;      /* there were others, of which nothing is known */
};

void hwf_drain_reason_clear(struct hwf_drain_reason *reason);

/* Fills zeroed RET. Words before the first finding and a closing "(automatic)" are passed over. */
int hwf_drain_reason_parse(const char *text, struct hwf_drain_reason *ret);

/*
 * Leaves out messages, and then whole findings, from the end until the text fits. The findings from position
 * FIRST_FORGOTTEN on are in no state, so a count cannot stand for them.
 */
void hwf_drain_reason_write(const struct hwf_drain_reason *reason, size_t first_forgotten, struct hwf_buffer *out);
