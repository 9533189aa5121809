/* Which files a recording has, and what is taken out of them. Private to this folder. */
#pragma once

#include "base/root.h"

/*
 * What facts and checks read, less serial numbers and addresses; and the serial numbers. Each part of a path is an
 * extended pattern of fnmatch(). A path that ends in "/" keeps only the folder, and one that ends in "@" only the link.
 * Both are ended by NULL.
 */
extern const char *const hwf_capture_patterns[];
extern const char *const hwf_capture_serial_patterns[];

/* Removes from the file at PATH whatever identifies the unit rather than the model, but for SERIAL_NUMBERS. */
void hwf_capture_redact(const char *path, bool serial_numbers, struct hwf_buffer *content);

/* Whether reading the file would power a sleeping device up. */
bool hwf_capture_would_wake(const struct hwf_root *root, const char *path);
