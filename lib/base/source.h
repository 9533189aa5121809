/*
 * Keeps files off the loop. A source does its reading or writing as a job, on a thread of its own, and hands the
 * outcome to the loop. A job that stays in one file for the timeout hangs: it is abandoned and the source runs again.
 * That file is refused to every later job while the thread lasts, so it costs one thread and its own facts.
 */
#pragma once

#include <systemd/sd-event.h>

#include "base/error.h"
#include "base/list.h"

/* All sources of one loop. The functions are for the loop's thread, unless they say otherwise. */
struct hwf_sources;

/* TIMEOUT_USEC outlives it. CHANGED, which may be NULL, is called after a job has ended or has begun to hang. */
int hwf_sources_new(sd_event *event, const int64_t *timeout_usec, void (*changed)(void *userdata), void *userdata,
                    struct hwf_sources **ret);

/* Returns false, and frees nothing, while a thread remains. Then all that jobs may point to must stay too. */
bool hwf_sources_free(struct hwf_sources *sources);

/* Whether a job runs that does not hang. */
bool hwf_sources_busy(const struct hwf_sources *sources);

/* Runs the loop while it is busy, but not beyond DEADLINE_USEC on the monotonic clock. Not from within a callback. */
void hwf_sources_wait(struct hwf_sources *sources, int64_t deadline_usec);

/* The CPU time of the loop and of all jobs so far. Any thread may call it, also with NULL. */
int64_t hwf_sources_cpu_usec(struct hwf_sources *sources);

struct hwf_hang {
    const char *source;
    struct hwf_error reason;
};

/* Fills RET with hang number INDEX, oldest first, or returns false. */
bool hwf_sources_hang(const struct hwf_sources *sources, size_t index, struct hwf_hang *ret);

struct hwf_source_type {
    size_t job_bytes;
    void (*prepare)(void *userdata, void *job); /* on the loop: copies into the zeroed job all that may change */
    void (*work)(void *job);                    /* on the job's thread */
    void (*done)(void *userdata, void *job);    /* on the loop, unless the job was abandoned */
    void (*clear)(void *job);                   /* may be NULL */
};

/* The owner sets the first four members, and zeroes the rest. */
struct hwf_source {
    struct hwf_sources *sources;
    const struct hwf_source_type *type;
    const char *name; /* a literal */
    void *userdata;

    struct hwf_source_job *job;
    bool again;
};

/* Starts a job: now, or after the one that runs. */
void hwf_source_run(struct hwf_source *source);

/* Abandons its job. */
void hwf_source_stop(struct hwf_source *source);

/* Says that the calling thread goes on to the file at PATH. -ETIMEDOUT where a job hangs there. Any thread may call. */
int hwf_source_enter(const char *path);
