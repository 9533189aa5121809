/*
 * Keeps the log of events in events.jsonl. One line holds new events together with how far the kernel's log was read,
 * so whenever a process dies, the next one counts nothing twice and misses nothing.
 *
 * The first process to claim the file is its only writer for as long as it lives. Another one reads it and goes on in
 * memory, which loses nothing, since the writer sees the same machine. Nothing here waits: the file is a source.
 */
#pragma once

#include "base/source.h"
#include "events/log.h"
#include "store/journal.h"

/* The owner sets the members down to USERDATA, and zeroes the rest. It must not move. */
struct hwf_log_file {
    struct hwf_store *store;           /* NULL where nothing is kept */
    const struct hwf_log *program_log; /* may be NULL */
    struct hwf_event_log *log;
    bool claims_at_once; /* and not only when there is something to write */
    /* LOG was replaced by the file's, or the first try to read that has failed. */
    void (*loaded)(void *userdata);
    void *userdata;

    struct hwf_source source;
    struct hwf_journal journal;
    char *path;
    int claim_fd; /* -1 without the claim */
    bool was_tried;
    bool was_read;
    bool is_writing; /* until the job ends, which one that hangs never does */
    bool failing;    /* the program's log has been told */
};

int hwf_log_file_open(struct hwf_log_file *file, struct hwf_sources *sources);
/* Once no job remains. */
void hwf_log_file_close(struct hwf_log_file *file);

/* Has the file read where that is due, and what is unsaved written. A failure is logged once. */
void hwf_log_file_sync(struct hwf_log_file *file);
