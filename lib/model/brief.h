/*
 * The facts in brief, for commands that read many nodes: without the results of single cores, and with the history of
 * the whole node's figures alone. On a large node that is a tenth of the bytes.
 */
#pragma once

#include "model/facts.h"

/* Makes whole FACTS brief. */
void hwf_facts_make_brief(struct hwf_facts *facts);

/*
 * Fills zeroed RET from TEXT, which is /facts whole or in brief and has a NUL after its LENGTH bytes. Anything else
 * gives -EBADMSG and a message like "it is empty".
 */
int hwf_facts_parse_brief(const char *text, size_t length, struct hwf_facts *ret, struct hwf_error *error);
