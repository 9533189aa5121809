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

/* A text from elsewhere than the machine's files, in a folder of its own at the top. */
struct hwf_capture_extra {
    const char *path; /* a literal */
    char *text;
};

struct hwf_capture_options {
    bool serial_numbers;
    HWF_LIST(struct hwf_capture_extra) extras;
    struct hwf_strings hidden_words; /* of letters and digits; they are kept out of the extras */
};

/* Takes over TEXT. NULL gives -ENOMEM. */
int hwf_capture_add_extra(struct hwf_capture_options *options, const char *path, char *text);
void hwf_capture_options_clear(struct hwf_capture_options *options);

/*
 * Calls WRITE_ENTRY once for each entry, a folder before what is in it, and stops at a negative errno from it. MAC
 * addresses stay out, also those in an interface's name, and so do serial numbers unless OPTIONS ask for them. No
 * sleeping device wakes.
 */
int hwf_capture(const struct hwf_root *root, const struct hwf_capture_options *options,
                int (*write_entry)(void *userdata, const struct hwf_entry *entry), void *userdata);
