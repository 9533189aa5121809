/* The reference in force: the file that is configured, or one from the configured folder. For the loop's thread. */
#pragma once

#include "assess/checks/check.h"
#include "base/source.h"

struct hwf_references;

/* CHANGED is called when files have been read, so that the choice is to be made again. NULL without memory. */
struct hwf_references *hwf_references_new(struct hwf_sources *sources, void (*changed)(void *userdata), void *userdata);
void hwf_references_free(struct hwf_references *references);

/* Has PATH read where it has changed. It is NULL where no reference is configured. */
void hwf_references_refresh(struct hwf_references *references, const char *path);

/* Chooses for the machine of FACTS, whose own baseline is OWN or NULL. */
int hwf_references_choose(struct hwf_references *references, const struct hwf_facts *facts,
                          const struct hwf_baseline *own);

/* NULL for none. It lasts until the loop goes on, or until a refresh. */
const struct hwf_baseline *hwf_references_chosen(const struct hwf_references *references);

/* Whether none is chosen because a file has not been read. What was found against the reference then still stands. */
bool hwf_references_are_missing(const struct hwf_references *references);

/* Reports files that cannot be read, and a choice that failed or is in doubt. */
void hwf_references_report(const struct hwf_references *references, struct hwf_assessment *assessment);
