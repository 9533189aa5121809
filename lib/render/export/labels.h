/* The capabilities as schedulers get them: whole numbers in handy units, and measured figures that hold still. */
#pragma once

#include "match/capabilities.h"
#include "render/export/export.h"

/* A new object of integers, strings and arrays of strings, by each row's label. What is unknown is left out. */
json_t *hwf_labels(const struct hwf_export_input *input);

/* Whether the array WORDS holds WORD. */
bool hwf_labels_contain(const json_t *words, const char *word);

/*
 * A new string of TEXT's ASCII letters and digits, without trade marks, and with JOINER between its words. Any of KEPT
 * that stands alone between two words stays, and "+" after a word becomes "plus". It may be empty.
 */
char *hwf_label_text(const char *text, char joiner, const char *kept);
