/*
 * Keeps a file in step with a record in memory, while other processes may write it and the disk may refuse or hang.
 * Nothing here waits: the file is a source. A write happens only if the file is still the one that was last read.
 * Otherwise it is read first, and its owner decides what of the two to keep.
 */
#pragma once

#include <sys/stat.h>

#include "base/source.h"
#include "store/store.h"

/* The owner sets the members down to USERDATA, and zeroes the rest. It must not move. */
struct hwf_state_file {
    const struct hwf_state_format *format;
    struct hwf_store *store; /* NULL for a file that is only read, or where nothing is kept */
    const struct hwf_log *log;
    const void *value; /* what a save writes */
    /*
     * The file has changed, or was looked at for the first time. CODE and ERROR are those of hwf_state_read_path(),
     * with -ENOENT for an absent file. It may take the content of VALUE, and reset UNSAVED where the file is to count.
     */
    void (*loaded)(void *userdata, void *value, int code, const struct hwf_error *error);
    void *userdata;

    struct hwf_source source;
    char *path;
    struct stat seen; /* as it was last read or written */
    bool known;       /* it has been looked at */
    bool read_failed; /* for a reason that may pass */
    bool unsaved;
    unsigned saves; /* tells whether VALUE changed during a write */
    bool failing;   /* the log has been told */

    void *pending; /* a replacement */
    int replace_code;
    struct hwf_error replace_error;
};

/* PATH is NULL for the format's file in the store. It may be called again with another path. Reads nothing. */
int hwf_state_open(struct hwf_state_file *file, struct hwf_sources *sources, const char *name, const char *path);
void hwf_state_close(struct hwf_state_file *file);

/* Reads the file if it has changed, and repeats a write that failed. */
void hwf_state_sync(struct hwf_state_file *file);

/* Has VALUE written. A failure is logged once. */
void hwf_state_save(struct hwf_state_file *file);

/*
 * Has a copy of RECORD written whatever the file holds, which is kept as NAME.json.previous. Only after a success is
 * it given to LOADED. REPLACE_CODE is -ETIMEDOUT until the outcome is known.
 */
void hwf_state_replace(struct hwf_state_file *file, const void *record);
