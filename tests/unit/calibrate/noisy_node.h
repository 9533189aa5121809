/*
 * A simulated node of 384 threads with agents, jobs and workers, as /proc shows them. The agents' numbers are assumed,
 * not recorded. A burst lands on any CPU, and takes all of it from a worker there.
 */
#pragma once

#include "made_up.h"

#define NODE_CPUS 384
#define NODE_SHAPE \
    ((struct shape){.packages = 2, .numa_nodes = 8, .cores = 192, .threads_per_core = 2, .cores_per_l3 = 8})

struct agent {
    const char *name;
    int64_t period_usec;
    bool regular; /* else its bursts come at random times, with that mean distance */
    int64_t min_usec;
    int64_t max_usec;
    unsigned threads;
};

/* Each makes 0.5 cores of work, and ends with a zeroed row. */
extern const struct agent cluster_agents[], short_bursts[];

struct burst {
    int64_t from_usec;
    int64_t to_usec;
    int cpu;
};

struct noisy_node {
    char *folder;
    struct hwf_root *root;
    uint64_t seed;
    int64_t now_usec;
    const struct agent *agents;
    int64_t next_usec[16]; /* of each agent's burst */
    HWF_LIST(struct burst) bursts;
    int64_t noise_usec;

    hwloc_bitmap_t job_cpus; /* with a task that always runs; the owner sets both */
    hwloc_bitmap_t polling_cpus;
    hwloc_const_bitmap_t workers; /* that are awake; may be NULL */

    int64_t others_usec;
    int64_t busy_usec[NODE_CPUS];
    int64_t taken_usec[NODE_CPUS]; /* by other work in the latest advance */
    char *stat;                    /* the files, mapped */
    char *loadavg;
};

void noisy_node_open(struct noisy_node *node, const struct agent *agents, uint64_t seed, int64_t now_usec);
void noisy_node_close(struct noisy_node *node);
void noisy_node_advance(struct noisy_node *node, int64_t usec);

/* From LEAST up to MOST. */
int64_t noisy_node_random(struct noisy_node *node, int64_t least, int64_t most);
