/* One running hwfacts-probe, watched by the loop. Nothing here waits, except hwf_process_free(). */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <systemd/sd-event.h>

#include "base/error.h"

struct hwf_process_end {
    int signal; /* 0 where it exited */
    int exit_status;
    int64_t cpu_usec;
    const char *last_words; /* the last line that it printed; may be empty */
};

struct hwf_process_events {
    /* A line of its answer, without the line feed. NULL where it passed the limits; then no more lines follow. */
    void (*line)(void *userdata, const char *text, size_t length);
    /* After its last line. The process frees itself when this returns. */
    void (*gone)(void *userdata, const struct hwf_process_end *end);
};

struct hwf_process;

/* ARGUMENTS start with the program's path and end with NULL. EVENTS outlive the process. */
int hwf_process_start(sd_event *event, const char *const *arguments, const struct hwf_process_events *events,
                      void *userdata, struct hwf_process **ret);
pid_t hwf_process_id(const struct hwf_process *process);
/* The CPU time that its threads have used so far. */
int64_t hwf_process_cpu_usec(const struct hwf_process *process);
bool hwf_process_has_unread_answer(const struct hwf_process *process);

/* Sends SIGTERM, and SIGKILL after the grace. No more lines follow. */
void hwf_process_stop(struct hwf_process *process);

/* Waits for a stopped process until DEADLINE_USEC on the monotonic clock, then kills it. No event follows. */
void hwf_process_free(struct hwf_process *process, int64_t deadline_usec);

/* A new string with the path of hwfacts-probe: beside the running program, or else where it is installed. */
char *hwf_probe_find_program(void);
