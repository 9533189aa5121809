/* Decides what to measure and when, and keeps the results. For the loop's thread alone. */
#pragma once

#include "base/root.h"
#include "base/setting.h"
#include "probe/prober.h"
#include "store/store.h"

enum hwf_calibrate_mode {
    HWF_CALIBRATE_IDLE,
    HWF_CALIBRATE_NOW,
    HWF_CALIBRATE_OFF,
};

/* [calibration] */
struct hwf_calibration_settings {
    enum hwf_calibrate_mode mode; /* the key "mode" */
    int64_t idle_after_usec;      /* the key "idle-after" */
    double idle_load;
    hwloc_bitmap_t cpus;
    int64_t max_memory_bytes; /* 0 for no cap */
    int64_t max_age_usec;     /* 0 for ever */
    int64_t stagger_usec;
    bool accelerators;
};
extern const struct hwf_setting hwf_calibration_settings_table[];

/* What POST /calibration and `hwfacts calibrate` ask for. */
struct hwf_calibration_request {
    bool quick;
    struct hwf_strings only;
    struct hwf_strings devices;
    int64_t within_usec;
    int64_t sustained_usec;
    bool cancel;
};
extern const struct hwf_setting hwf_calibration_request_table[];

/* All that it points to outlives the calibrator. The settings may change in place, at a reload. */
struct hwf_scheduler_setup {
    sd_event *event;
    const struct hwf_calibration_settings *settings;
    const struct hwf_log *log;
    const struct hwf_root *root;   /* may be NULL for a recording */
    bool recorded;                 /* stored results are served, and nothing is measured */
    bool resident;                 /* false in a command, which measures only what it asks for */
    struct hwf_store *store;       /* may be NULL */
    struct hwf_prober *prober;     /* may be NULL */
    const char *runtime_directory; /* may be NULL */
    /* Called from the loop, never from within a call to the calibrator, when it would describe itself differently. */
    void (*changed)(void *userdata);
    void *userdata;
};

struct hwf_scheduler;

int hwf_scheduler_new(const struct hwf_scheduler_setup *setup, struct hwf_scheduler **ret);
/* Stops the work, and returns promptly even where a job starves the workers. */
void hwf_scheduler_free(struct hwf_scheduler *calibrator);

/*
 * Says what the machine is: at the start, and after each discovery, probe answer and reload. It copies what it needs.
 * The first call loads the cache. SETTLED says that the probes have answered.
 */
int hwf_scheduler_set_facts(struct hwf_scheduler *calibrator, const struct hwf_facts *facts, bool settled);
/* Fills zeroed RET. */
int hwf_scheduler_describe(const struct hwf_scheduler *calibrator, struct hwf_calibration *ret);
/* The same without results, history and devices. It is cheap, and moves on between two calls of CHANGED. */
int hwf_scheduler_describe_progress(const struct hwf_scheduler *calibrator, struct hwf_calibration *ret);

/* Measures at once. -EINVAL for a wrong request, -EBUSY where it cannot be done now; both with a message. */
int hwf_scheduler_request(struct hwf_scheduler *calibrator, const struct hwf_calibration_request *request,
                          struct hwf_error *error);
/* Asks that a result be measured again when the node is next idle, because it looks wrong. Repeats are harmless. */
void hwf_scheduler_confirm(struct hwf_scheduler *calibrator, const struct hwf_result *result);
