/* What the configuration and a request say about calibration. */
#pragma once

#include <hwloc.h>

#include "base/list.h"
#include "base/setting.h"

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
    hwloc_bitmap_t housekeeping_cpus;
    int64_t max_memory_bytes; /* 0 for no cap */
    int64_t max_age_usec;     /* 0 for ever */
    int64_t stagger_usec;
    bool accelerators;
    bool repeat;
};
extern const struct hwf_setting hwf_calibration_settings_table[];

/* What POST /calibration and `hwfacts calibrate` ask for. */
struct hwf_calibration_request {
    bool quick;
    struct hwf_strings only;
    struct hwf_strings devices;
    int64_t within_usec;
    int64_t sustained_usec;
    char *job;
    bool cancel;
    bool repeat;
    bool one_try; /* no parameter: the daemon's own request leaves further tries to idle time */
};
extern const struct hwf_setting hwf_calibration_request_table[];
