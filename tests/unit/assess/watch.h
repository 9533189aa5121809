/* A checker with a state directory, on a machine that a test can damage and mend. */
#pragma once

#include "assess/health.h"
#include "support/testing.h"

#define GPU_0 "gpu:0000:3b:00.0"
#define GPU_1 "gpu:0000:5e:00.0"
#define INFINIBAND_CARD "pci:0000:86:00.0"
#define ETHERNET_CARD "pci:0000:af:00.0"

struct watch {
    char *directory; /* the root of the machine, with its state in state/ */
    struct loop loop;
    struct hwf_root *root;
    struct hwf_store *store;
    struct hwf_health_settings settings;
    struct hwf_log log;
    struct hwf_health_checker *checker;

    json_t *machine; /* in the shape of /facts */
    bool settled;
    int boots;
    struct hwf_time now;
    struct hwf_facts facts; /* as last judged */
    struct hwf_readings readings;
    bool read_a_file;
    struct hwf_buffer logged;
    struct hwf_buffer confirmations; /* "memory_read@node " for each request of the last assessment */
    struct hwf_buffer summary;
};

/*
 * A healthy machine that has not been judged yet: four performance and two efficiency cores, two NUMA nodes of
 * 256 GiB, two busy GPUs of which the first is behind a switch, and two cards with one port in use each.
 */
struct watch *watch_new(void);
/* The same, with its first baseline taken, and an hour later. */
struct watch *watch_started(void);
void watch_free(struct watch **pointer);
#define WATCH __attribute__((cleanup(watch_free))) struct watch

/* A new checker, as after a restart of the daemon. */
void restart(struct watch *watch);
/* The same, in a new boot of that age. */
void boot_again(struct watch *watch, int uptime_seconds);
void set_uptime(struct watch *watch, int seconds);
int clear_finding(struct watch *watch, const char *pattern, struct hwf_error *error);
void configure(struct watch *watch, const char *key, const char *value);
/* Sets what PATH, like "gpus.gpus.0.busy", names to a JSON literal; NULL removes it. */
void change(struct watch *watch, const char *path, const char *value);
/* Adds a good sample to the history, and makes it the result. Returns the result, to be changed further. */
json_t *measure(struct watch *watch, const char *name, const char *device, double value);
void measure_thrice(struct watch *watch, const char *name, const char *device, double value);

/* Judges, and gives "SEVERITY CODE:SUBJECT" of each finding, with ", " between them. */
const char *judge(struct watch *watch);
int accept_baseline(struct watch *watch, struct hwf_error *error);
/* Makes the baseline of GOOD the reference of WATCH. */
void use_reference(struct watch *watch, struct watch *good);
/* A new string with the content of a state file; NULL where there is none. */
char *state_file(const struct watch *watch, const char *name);

#define assert_findings(watch, expected) assert_string_equal(judge(watch), expected)
#define assert_quiet(watch) assert_findings(watch, "")
#define FIRST_FINDING(watch) ((watch)->facts.health.findings.items[0])
