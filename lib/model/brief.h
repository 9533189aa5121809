/*
 * The facts in brief, for commands that read many nodes. They lack the caches below level 3, the results of single
 * cores and of pairs, the descriptions of the measured devices, and all history but that of the whole node's figures.
 */
#pragma once

#include "model/facts.h"

/* Makes whole FACTS brief. */
void hwf_facts_make_brief(struct hwf_facts *facts);

enum hwf_detail {
    HWF_WITH_CORES,
    HWF_WITHOUT_CORES, /* the lists of cores, caches and nearest CPUs, all history, and the results' times may be
                          missing too */
};

/*
 * Fills zeroed RET from TEXT, which is /facts whole or in brief and has a NUL after its LENGTH bytes. Anything else
 * gives -EBADMSG and a message like "it is empty".
 */
int hwf_facts_parse_brief(const char *text, size_t length, enum hwf_detail detail, struct hwf_facts *ret,
                          struct hwf_error *error);
