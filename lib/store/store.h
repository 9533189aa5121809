/* The form of state on disk: one record, as JSON in an envelope that names its kind and format version. */
#pragma once

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/units.h"
#include "model/record.h"

#define HWF_STATE_FILE_LIMIT (64 * HWF_MIB)

struct hwf_state_format {
    const char *name; /* "baseline" is kept in baseline.json */
    int version;
    const struct hwf_record *record;
    const char *required_key; /* without which the data counts as damaged; may be NULL */
    bool protected;           /* only hwf_state_replace() overwrites a file that cannot be read */
    bool one_line;            /* the envelope is a line of a journal, and leaves out what is unknown */
};

int hwf_state_encode(const struct hwf_state_format *format, const void *value, struct hwf_buffer *out);

/* Fills zeroed RET. Returns -EBADMSG for a torn or foreign text, and -EPROTONOSUPPORT for a newer format. */
int hwf_state_decode(const struct hwf_state_format *format, const char *text, size_t length, void *ret,
                     struct hwf_error *error);

/* The same for a file, which the message names. It waits for the disk. */
int hwf_state_read_path(const struct hwf_state_format *format, const char *path, void *ret, struct hwf_error *error);

/* The state directory, and writing in it. All of this waits for the disk, and any thread may call it. */

struct hwf_store;

/* Touches nothing: the directory is made at the first write. Returns NULL without memory. */
struct hwf_store *hwf_store_new(const char *directory);
void hwf_store_free(struct hwf_store *store);
const char *hwf_store_directory(const struct hwf_store *store);

/* Makes the directory and says whether files can be written there. */
int hwf_store_check_writable(const struct hwf_store *store, struct hwf_error *error);

/* Keeps other threads and processes from writing. Gives -EBUSY where a process holds the lock for half a second. */
int hwf_store_lock(struct hwf_store *store, struct hwf_error *error);
void hwf_store_unlock(struct hwf_store *store);

/*
 * Under the lock: replaces the file at PATH in one step. With KEEP_PREVIOUS the old content stays in PATH.previous.
 * Returns 1 where an unreadable file was set aside first, and then ERROR says where it went.
 */
int hwf_store_write(const struct hwf_state_format *format, const char *path, const void *value, bool keep_previous,
                    struct hwf_error *error);

/* Gives the file at PATH, which is about to be replaced, a second name. Returns 1, and ERROR says which. */
int hwf_store_keep_unreadable(const char *path, struct hwf_error *error);

/* Returns a descriptor that holds the lock NAME until it is closed, or -EBUSY at once where another has it. */
int hwf_store_claim(const struct hwf_store *store, const char *name, struct hwf_error *error);
