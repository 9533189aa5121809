/* What a machine was. What each field means stands in its row in baseline.c. */
#pragma once

#include "assess/figures.h"
#include "assess/readings.h"
#include "model/part.h"
#include "store/store.h"

struct hwf_baseline {
    char *class;
    struct hwf_time taken_at;
    bool accepted;
    struct hwf_identity machine;
    struct hwf_topology topology;
    struct hwf_gpus gpus;
    struct hwf_strings gpus_on_bus;
    struct hwf_devices devices;
    struct hwf_pim pim;
    struct hwf_figures figures;
    struct hwf_strings working_libraries;
    struct hwf_integer crash_kernel_bytes;
    char *memory_limits;
    char *boot_id;
    struct hwf_number uptime_seconds;
    struct hwf_strings added;
    struct hwf_strings gpu_addresses;
    struct hwf_strings card_addresses;
};
HWF_DECLARE_RECORD(hwf_baseline);
extern const struct hwf_state_format hwf_baseline_format;

#define HWF_AUTO_BASELINE HWF_CLEANUP(hwf_baseline_clear)

/* Fills zeroed RET. ACCEPTED says that an operator vouches for the machine as it is. */
int hwf_baseline_take(const struct hwf_facts *facts, const struct hwf_readings *readings, bool accepted,
                      struct hwf_time now, struct hwf_baseline *ret);

/* Adds what could not be known when it was taken, or came later. It lowers nothing. Returns 1 where it changed. */
int hwf_baseline_join(struct hwf_baseline *baseline, const struct hwf_facts *facts, const struct hwf_readings *readings,
                      bool booting, struct hwf_time now);

bool hwf_baseline_is_of_this_boot(const struct hwf_baseline *baseline, const struct hwf_readings *readings);
/* Whether its part at ADDRESS joined it after it was taken. */
bool hwf_baseline_has_added(const struct hwf_baseline *baseline, enum hwf_part_type type, const char *address);

/* Leaves what a baseline keeps of a GPU: no counters, load or faults. */
void hwf_gpu_forget_the_moment(struct hwf_gpu *gpu);
