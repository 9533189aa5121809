/* The state directory, and writing in it. All of this waits for the disk, and any thread may call it. */
#pragma once

#include "store/format.h"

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
 * Under the lock: replaces the file at PATH in one step, or appends to a log. With KEEP_PREVIOUS the old content stays
 * in PATH.previous. Returns 1 where an unreadable file was set aside first, and then ERROR says where it went.
 */
int hwf_store_write(const struct hwf_state_format *format, const char *path, const void *value, bool keep_previous,
                    struct hwf_error *error);

/* Like hwf_state_read_path(), but also for a log, whose damaged lines it passes over. */
int hwf_store_read(const struct hwf_state_format *format, const char *path, void *ret, struct hwf_error *error);
