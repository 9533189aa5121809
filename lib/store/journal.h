/*
 * A file of lines, each an envelope with one record, for state that changes in small steps. A line counts whole or not
 * at all. Its writer holds a claim on it. All of this waits for the disk, and any thread may call it.
 */
#pragma once

#include <sys/stat.h>

#include "store/store.h"

/* The owner sets FORMAT and PATH, and zeroes the rest. It owns nothing, so a job may work on a copy. */
struct hwf_journal {
    const struct hwf_state_format *format;
    const char *path;
    struct stat seen; /* as it was last read or written; zeroed where it was absent */
    bool is_torn;     /* its last line has no end */
    bool is_damaged;  /* another line could not be read */
};

/* Calls TAKE with the record of each line that can be read. It may take the content. An absent file has no lines. */
int hwf_journal_read(struct hwf_journal *journal, int (*take)(void *userdata, void *record), void *userdata,
                     struct hwf_error *error);

/* Whether the file is no longer as it was last read or written. */
bool hwf_journal_has_changed(const struct hwf_journal *journal);

/* Adds LINES, or leaves the file as it was. Returns -ESTALE where the file is not fit for that, and is to be replaced.
 */
int hwf_journal_append(struct hwf_journal *journal, const struct hwf_buffer *lines, struct hwf_error *error);

/* In one step. Returns 1 where a damaged file was kept under another name, and then ERROR says where. */
int hwf_journal_replace(struct hwf_journal *journal, const struct hwf_buffer *lines, struct hwf_error *error);
