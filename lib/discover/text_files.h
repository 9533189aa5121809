/* The forms of text that the kernel's files take, beyond those that base/root.h reads. */
#pragma once

#include "base/root.h"

/* Cuts the next line that has SEPARATOR off *TEXT, in place, and splits it there into trimmed halves. */
bool hwf_next_pair(char **text, char separator, char **ret_key, char **ret_value);

/* A new string with the value of the first line "KEY: value" in TEXT, or in the file at PATH; else NULL. */
char *hwf_find_value(const char *text, const char *key);
char *hwf_read_value(const struct hwf_root *root, const char *path, const char *key);

/* Moves TEXT, a new string, into *FIELD. NULL leaves the old value. */
void hwf_replace_text(char **field, char *text);

struct hwf_integer hwf_not_negative(struct hwf_integer number);
/* Unknown unless TEXT, which may be NULL, is a number of 0 or more. Base 0 takes "0x". */
struct hwf_integer hwf_natural(const char *text, int base);

/* The N of NAME, where that is PREFIX followed by N; else -1. */
int hwf_numbered(const char *name, const char *prefix);

/* Reads "32K", "1024 kB" or "1048576KiB". A bare number counts in UNIT_BYTES. Unknown for 0. */
struct hwf_integer hwf_kernel_size(const char *text, int64_t unit_bytes);

/* A new set from FOLDER/LIST_NAME, like "0-3", else from FOLDER/MASK_NAME, like "00,0000000f"; else NULL. */
hwloc_bitmap_t hwf_read_cpu_set(const struct hwf_root *root, const char *folder, const char *list_name,
                                const char *mask_name);

/* Takes over TEXT, and returns it if it is one word of letters, digits and underscores; else NULL. */
char *hwf_kernel_word(char *text);

/* TEXT as a new fact; NULL where firmware left a placeholder, such as "To Be Filled By O.E.M.". */
char *hwf_firmware_fact(const char *text);
