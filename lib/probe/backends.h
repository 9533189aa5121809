/* The back ends, and when each is asked again. */
#pragma once

#include <systemd/sd-event.h>

#include "base/list.h"
#include "base/setting.h"
#include "probe/accelerators.h"
#include "probe/protocol.h"

/* [probe] */
struct hwf_probe_settings {
    int64_t timeout_usec; /* the key "timeout" */
    int64_t interval_usec;
    double cpu_share;
    struct hwf_strings skip;
    char *program;
};
extern const struct hwf_setting hwf_probe_settings_table[];

/* All that it points to outlives the prober. The settings may change in place, at a reload. */
struct hwf_prober_setup {
    sd_event *event; /* SIGCHLD is blocked */
    const struct hwf_probe_settings *settings;
    const struct hwf_log *log;
    const char *cache_directory; /* where vendor libraries may write; may be NULL or unwritable */
    /* Called from the loop, never from within a call to the prober, when hwf_prober_merge() would say something new. */
    void (*changed)(void *userdata);
    void *userdata;
};

struct hwf_accel_device;
struct hwf_reduce_target;

/* All that there is to know of one back end. The rows are in lib/backends/table.c. */
struct hwf_backend_kind {
    const char *name;
    const char *vendor; /* of the GPUs that its library touches; NULL for all */
    bool described;     /* else it runs only when a user asks */
    bool live;          /* its description changes while the hardware stays the same */
    bool checked;       /* it may stop working while the hardware stays the same, which a cheaper operation shows */
    bool tested;        /* its devices run the tests of GPUs */

    /* Appends the devices that it can measure; their back end and benchmarks are filled in. May be NULL. */
    int (*list)(const struct hwf_facts *facts, struct hwf_accelerators *list);

    /* For hwfacts-probe alone. Each may be NULL. */
    hwf_operation_function *describe;
    hwf_operation_function *check;
    hwf_operation_function *measure;
    hwf_operation_function *test;
    const struct hwf_reduce_target *reduce;
    int (*open)(const struct hwf_accelerator *accelerator, struct hwf_accel_device **ret, struct hwf_error *error);
};

extern const struct hwf_backend_kind hwf_backend_kinds[];

/* NULL for an unknown name. */
const struct hwf_backend_kind *hwf_backend_find(const char *name);

/* Fills zeroed RET from facts that hwf_prober_merge() has completed, with each device once, in order of name. */
int hwf_accelerators_list(const struct hwf_facts *facts, struct hwf_accelerators *ret);

/* Fills zeroed RET for a name that a user gave. -ENODEV, with a message that lists the devices that there are. */
int hwf_accelerator_find(const struct hwf_facts *facts, const char *device, struct hwf_accelerator *ret,
                         struct hwf_error *error);

struct hwf_backend_history {
    enum hwf_backend_status status;
    int64_t failures; /* in a row */
    int64_t cpu_usec; /* of its last probe */
    bool has_gpus;    /* the kernel lists GPUs of its vendor */
};

/* How long after its last probe a back end is due again, unless the hardware changes. */
int64_t hwf_backend_pause_usec(const struct hwf_backend_kind *kind, const struct hwf_backend_history *history,
                               const struct hwf_probe_settings *settings);

/* One of GPUS that asking the library would wake, or NULL. */
const struct hwf_gpu *hwf_backend_sleeping_gpu(const struct hwf_backend_kind *kind, const struct hwf_gpus *gpus);
