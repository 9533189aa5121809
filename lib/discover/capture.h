/* Copies the files that discovery and the checks read, and no others, so that a machine can be looked at elsewhere. */
#pragma once

#include "base/error.h"
#include "base/root.h"

enum hwf_entry_type {
    HWF_ENTRY_FOLDER,
    HWF_ENTRY_FILE,
    HWF_ENTRY_LINK,
};

struct hwf_entry {
    enum hwf_entry_type type;
    const char *path; /* relative, and through no link */
    const char *data; /* a file's bytes, or a link's target, which stays within the recording */
    size_t length;
};

/*
 * Calls WRITE_ENTRY once for each entry, a folder before what is in it, and stops at a negative errno from it. Serial
 * numbers and MAC addresses stay out, also those in an interface's name. No sleeping device wakes.
 */
int hwf_capture(const struct hwf_root *root, int (*write_entry)(void *userdata, const struct hwf_entry *entry),
                void *userdata);
