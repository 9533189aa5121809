/* The settings of the host and of its GPUs, as a baseline or a reference expects them and as they are. */
#pragma once

#include "assess/baseline.h"
#include "assess/field_value.h"

/* The kinds of work that a setting can slow down. */
enum hwf_affected {
    HWF_AFFECTS_CORES = 1 << 0,
    HWF_AFFECTS_MEMORY = 1 << 1,
    HWF_AFFECTS_GPU = 1 << 2,
    HWF_AFFECTS_TRANSFERS = 1 << 3, /* between the host and a device, or between two devices */
};

struct hwf_machine_setting {
    struct hwf_field field; /* its help is its name for people */
    double tolerance;
    bool is_fixed;   /* by the firmware or the kernel's command line, so no service changes it late in a boot */
    bool is_routine; /* sites change it from job to job, so that is no finding */

    unsigned affects;         /* of enum hwf_affected */
    int faster;               /* 1 where a higher number is faster, -1 where a lower one is, 0 where that depends */
    const char *fast_text[2]; /* values that cost no speed */
};

/* It borrows from what was compared. */
struct hwf_setting_pair {
    struct hwf_machine_setting setting;
    struct hwf_field_value was, is;
};

struct hwf_setting_pairs {
    struct hwf_setting_pair items[32];
    size_t count;
};

/* What the facts of the first release tell of the settings. It borrows from them. */
struct hwf_host_settings hwf_settings_in_older_facts(const struct hwf_topology *topology,
                                                     const struct hwf_devices *devices);

/* A pair for every field of hwf_host_settings_record. */
void hwf_pair_host_settings(const struct hwf_baseline *expected, const struct hwf_topology *topology,
                            const struct hwf_devices *devices, struct hwf_setting_pairs *ret);
/* The same for a GPU. It gives no pair for GPUs of two models, whose limits differ by nature. */
void hwf_pair_gpu_settings(const struct hwf_gpu *was, const struct hwf_gpu *is, struct hwf_setting_pairs *ret);

bool hwf_setting_has_changed(const struct hwf_setting_pair *pair);
/* Whether it has changed in a way that can slow down one of the kinds of work in AFFECTED. */
bool hwf_setting_may_slow(const struct hwf_setting_pair *pair, unsigned affected);

/*
 * Gives BASELINE the settings that it lacks. While the machine is BOOTING it waits with those that a service may yet
 * change. Returns 1 where it changed.
 */
int hwf_baseline_learn_settings(struct hwf_baseline *baseline, const struct hwf_facts *facts, bool booting);

/* For what enters a baseline during a boot: makes the settings unknown that a service may yet change. */
void hwf_host_forget_early_settings(struct hwf_topology *topology);
void hwf_gpu_forget_early_settings(struct hwf_gpu *gpu);
