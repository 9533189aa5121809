/* Says whether the node is idle. A pure function of samples and time: it reads nothing and never sleeps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct hwf_gate_rules {
    int64_t idle_after_usec;
    int64_t stagger_usec; /* this node waits so much longer, so that a fleet does not start all at once */
    double idle_load;     /* cores' worth of work that an idle node may do */
    unsigned cpus;
};

struct hwf_gate_sample {
    int64_t time_usec; /* monotonic */
    bool blocked;      /* a batch job, an inhibit file or battery power; CPU time is then not looked at */
    int64_t used_usec; /* a counter of the CPU time of everything but ourselves */
    int64_t own_usec;  /* and of our own */
};

enum hwf_gate_verdict {
    HWF_GATE_SETTLING, /* quiet, but not for long enough */
    HWF_GATE_BUSY,
    HWF_GATE_BLOCKED,
    HWF_GATE_OPEN,
};

/* A zeroed gate has seen nothing. */
struct hwf_gate {
    enum hwf_gate_verdict verdict;
    bool counting; /* whether LAST holds a counter to compare with */
    struct hwf_gate_sample last;
    int64_t quiet_since_usec;
    int64_t excess_usec; /* CPU time beyond the idle load that has not yet been lived down */
    int64_t resume_at_usec;
    unsigned yields; /* since a step was last finished */
};

/* The CPU time that a scrape, a login or a health check may take at once. Longer work is a job. */
int64_t hwf_gate_burst_usec(unsigned cpus);

enum hwf_gate_verdict hwf_gate_update(struct hwf_gate *gate, const struct hwf_gate_rules *rules,
                                      const struct hwf_gate_sample *sample);

/*
 * For samples while our workers run. Whether other work has been too much over time, as a job is that sleeps so often
 * that their coordinator takes it for bursts.
 */
bool hwf_gate_overloaded(struct hwf_gate *gate, const struct hwf_gate_rules *rules,
                         const struct hwf_gate_sample *sample);

/* Passes over the time since the last sample, in which our workers ran and their coordinator kept watch. */
void hwf_gate_skip(struct hwf_gate *gate, const struct hwf_gate_sample *sample);

/* Work yielded at NOW. The gate stays shut for a pause that doubles until hwf_gate_progressed() is called. */
void hwf_gate_yielded(struct hwf_gate *gate, const struct hwf_gate_rules *rules, int64_t now_usec);
void hwf_gate_progressed(struct hwf_gate *gate);

/* How long to sleep until the next sample, given the CPU time that one takes. */
int64_t hwf_gate_interval_usec(const struct hwf_gate *gate, const struct hwf_gate_rules *rules, int64_t cost_usec);
