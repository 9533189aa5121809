/* Keeps a node's log of events: it joins the kernel's log, the error counters and the verdicts to it and to its file.
 */
#pragma once

#include "assess/baseline.h"
#include "base/source.h"
#include "node/config.h"

/* All that it points to outlives the recorder, and may change in place. */
struct hwf_recorder_setup {
    sd_event *event;
    struct hwf_sources *sources;
    const struct hwf_config *config;
    const struct hwf_log *log;
    const struct hwf_root *root;
    const char *sysroot;
    struct hwf_store *store; /* may be NULL */
    bool resident;
    int kernel_log_fd;       /* -1 where /dev/kmsg is to be opened */
    struct hwf_facts *facts; /* it fills their totals of events */
    const struct hwf_readings *readings;

    /* The facts are to be judged again. */
    void (*changed)(void *userdata);
    /* The machine is to be read again, as hwf_node_refresh() does. */
    void (*refresh)(void *userdata, bool force_probes);
    /* NVIDIA's driver has logged an error, of which its library may know more. */
    void (*ask_gpus)(void *userdata);
    void *userdata;
};

struct hwf_recorder;

/* Starts to read the log's file. *RET is to be stopped and freed even after a failure. */
int hwf_recorder_new(const struct hwf_recorder_setup *setup, struct hwf_recorder **ret);
/* Starts the last write. RECORDER may be NULL, here and in the next. */
void hwf_recorder_stop(struct hwf_recorder *recorder);
/* Only after hwf_sources_free() has succeeded. */
void hwf_recorder_free(struct hwf_recorder *recorder);

/* Valid until the loop runs again. */
const struct hwf_events *hwf_recorder_log(const struct hwf_recorder *recorder);

/* For the checks. Both stay in place. The list of events is unknown until the kernel's log has been read to its end. */
const struct hwf_events *hwf_recorder_events(const struct hwf_recorder *recorder);
const struct hwf_events *hwf_recorder_alarms(const struct hwf_recorder *recorder);

/* The facts have been replaced. After a SCAN, it has the kernel's log and then the counters read. */
void hwf_recorder_follow_facts(struct hwf_recorder *recorder, bool scan, bool settled);

/* An operator has cleared the findings that match PATTERN, and with them the errors behind them. */
void hwf_recorder_clear(struct hwf_recorder *recorder, const char *pattern);

/* Before and after each verdict. BASELINE may be NULL. */
int hwf_recorder_prepare(struct hwf_recorder *recorder, const struct hwf_baseline *baseline);
int hwf_recorder_conclude(struct hwf_recorder *recorder);
