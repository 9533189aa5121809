/*
 * A node of four cores, one NUMA node and two GPUs, with the real scheduler, queues, history, checks and log of events.
 * The test drives its clock, and says what its parts do under a test.
 */
#pragma once

#include "assess/checks/check.h"
#include "events/log.h"
#include "node/testing.h"
#include "support/testing.h"

#define GPU_0 "gpu:0000:3b:00.0"
#define GPU_1 "gpu:0000:5e:00.0"

struct tested_node {
    struct hwf_executor executor;
    char *folder;
    struct hwf_root *root;
    struct hwf_store *store;
    const char *inhibit_directories[2];
    struct loop loop;
    struct hwf_config config;
    struct hwf_facts facts;
    struct hwf_readings readings;
    struct hwf_event_log log;
    struct hwf_testing testing; /* has the scheduler */
    struct hwf_now now;
    int boots;
    struct hwf_buffer summary;

    struct {
        struct hwf_running_step *running;
        int64_t started_usec;
    } slots[3];
    struct hwf_strings started; /* the labels of the steps */
    size_t most_at_once;
    int64_t worked_usec;

    /* What the parts do. */
    const char *bad;        /* fails its first test */
    int64_t bad_after_usec; /* of a step */
    const char *slipping;   /* a core that fails the test of memory alone */
    const char *busy;       /* its steps end as busy */
    double coverage;        /* of memory */
    double speed;           /* of benchmarks */
};

/* For cmocka. Calibration is off. */
int node_set_up(void **state);
int node_tear_down(void **state);

void node_configure(struct tested_node *node, const char *text);
/* A new scheduler, which knows only what is in the state directory. */
void node_restart(struct tested_node *node);
void node_reboot(struct tested_node *node);
void node_pass(struct tested_node *node, int64_t usec);
/* Takes up changes to the facts, and judges them. */
void node_update(struct tested_node *node);

/* QUERY is like "only=vector&duration=2s". */
int node_ask(struct tested_node *node, const char *query, struct hwf_error *error);
/* The same, until the run has ended. Gives its verdict. */
const char *node_test(struct tested_node *node, const char *query);
/* Ends the step on the CPUs as other work would. */
void node_yield(struct tested_node *node);
void node_error(struct tested_node *node, const char *source, const char *code, const char *subject,
                enum hwf_event_severity severity, enum hwf_remedy remedy);

/* "CODE:SUBJECT REMEDY" of each critical finding, and "NAME:SUBJECT" of each result with VERDICT, with ", " between. */
const char *node_findings(struct tested_node *node);
const char *node_results(struct tested_node *node, enum hwf_verdict verdict);

#define assert_findings(node, expected) assert_string_equal(node_findings(node), expected)
#define NODE_TEST(function) cmocka_unit_test_setup_teardown(function, node_set_up, node_tear_down)
