/*
 * One machine's facts, kept current on an event loop: discover, probe, calibrate, judge.
 * The daemon and the command's local mode share it. For the loop's thread alone.
 */
#pragma once

#include "assess/resume.h"
#include "base/source.h"
#include "node/config.h"
#include "probe/call.h"

struct hwf_node_setup {
    sd_event *event; /* SIGCHLD is blocked, and no other thread runs yet */
    const struct hwf_log *log;
    const char *sysroot; /* NULL for the running machine */
    bool resident;       /* the daemon: it refreshes by itself and measures when idle */
    int kernel_log_fd;   /* /dev/kmsg, where it was passed to the process; else 0 */
    /* Called when the facts were replaced, possibly from within a call to the node. May be NULL. */
    void (*changed)(void *userdata);
    /* Called from the loop when no source is busy any more. May be NULL. */
    void (*rested)(void *userdata);
    void *userdata;
};

struct hwf_node;

/* Takes the content of CONFIG, and runs the loop until the topology and the state are read. No probe starts yet. */
int hwf_node_new(const struct hwf_node_setup *setup, struct hwf_config *config, struct hwf_node **ret,
                 struct hwf_error *error);

/* Runs the loop for the last writes, so that must not have exited. */
void hwf_node_free(struct hwf_node *node);
HWF_DEFINE_CLEANUP(struct hwf_node *, hwf_node_free)

/* Valid until the loop runs again, or the node is asked to do something. */
const struct hwf_facts *hwf_node_facts(const struct hwf_node *node);
const struct hwf_config *hwf_node_config(const struct hwf_node *node);
/* NULL where there is none yet. */
const struct hwf_baseline *hwf_node_baseline(const struct hwf_node *node);
/* Borrows as the facts do. */
struct hwf_resume_input hwf_node_resume_input(const struct hwf_node *node);
/* In the order in which they were logged. */
const struct hwf_events *hwf_node_events(const struct hwf_node *node);
/* NULL for a recording. */
struct hwf_prober *hwf_node_prober(const struct hwf_node *node);
/* What an export is written from. */
struct hwf_export_input hwf_node_export_input(const struct hwf_node *node);

/* Starts the probes that are due. A resident node goes on doing so by itself. */
void hwf_node_probe(struct hwf_node *node);
/* Whether waiting would bring no further answer from a probe. */
bool hwf_node_probes_done(const struct hwf_node *node);

/* All reading and writing is done by these. What is asked of the node has happened once they are no longer busy. */
struct hwf_sources *hwf_node_sources(const struct hwf_node *node);

/* Runs the loop until then. */
void hwf_node_wait(struct hwf_node *node);

/* Has the machine and the files read again. FORCE_PROBES asks the vendor libraries too, whether or not they are due. */
void hwf_node_refresh(struct hwf_node *node, bool force_probes);
/* Exchanges its configuration for CONFIG, but for the state directory, and refreshes. */
void hwf_node_reconfigure(struct hwf_node *node, struct hwf_config *config);

/* Fills zeroed RET with how far calibration is at this moment, which may be further than the facts say. */
int hwf_node_progress(const struct hwf_node *node, struct hwf_calibration *ret);

/* Has a daemon test, once in a boot and when it is idle, the parts of a drain's reason that lack evidence. */
void hwf_node_test_for_drain(struct hwf_node *node, const char *drained_for);

/* Fills zeroed RET with the test that was last started, with its failures alone for its tests. */
int hwf_node_test_progress(const struct hwf_node *node, struct hwf_test *ret);
/* The first of each pair starts reading or writing, and the second follows once the sources are no longer busy. */
void hwf_node_prepare_calibration(struct hwf_node *node);
int hwf_node_calibrate(struct hwf_node *node, const struct hwf_calibration_request *request, struct hwf_error *error);
void hwf_node_prepare_test(struct hwf_node *node);
int hwf_node_test(struct hwf_node *node, const struct hwf_test_request *request, struct hwf_error *error);
void hwf_node_accept_baseline(struct hwf_node *node);
int hwf_node_accepted_baseline(struct hwf_node *node, struct hwf_error *error);

/* Clears the findings that match PATTERN, and returns how many. That is written once the sources are no longer busy. */
int hwf_node_clear(struct hwf_node *node, const char *pattern, struct hwf_error *error);
