/* Serial numbers, GUIDs and MAC addresses: what tells one unit from another of its model. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* TEXT as a new fact; NULL where it is NULL, or what a maker writes into every unit. */
char *hwf_serial_fact(const char *text);

/* A new digest of ID, the same for any case and separators; NULL where hwf_serial_fact() gives none. */
char *hwf_fingerprint_of(const char *id);

/* Counts TEXT, which may be NULL, in the object COUNTS. An id or a name that two parts share tells neither. */
void hwf_tally(json_t *counts, const char *text);
bool hwf_is_shared(const json_t *counts, const char *text);
