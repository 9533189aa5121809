/*
 * Which of today's parts is which of the baseline's. Addresses alone cannot say: buses are numbered anew when a card is
 * added or fails to start, and a reference comes from another machine.
 */
#pragma once

#include <sys/types.h>

#include "model/facts.h"

struct hwf_baseline;

/* For each GPU and card of a baseline, its index among the present ones, or -1 where it is gone. */
struct hwf_pairs {
    ssize_t *gpus;
    ssize_t *cards;
};

/* Fills zeroed RET, which is to be cleared even after a failure. */
int hwf_pairs_make(const struct hwf_baseline *was, const struct hwf_gpus *gpus, const struct hwf_devices *devices,
                   struct hwf_pairs *ret);
void hwf_pairs_clear(struct hwf_pairs *pairs);
#define HWF_AUTO_PAIRS __attribute__((cleanup(hwf_pairs_clear)))

/* One such array, new, for lists that are not a baseline's. NULL without memory. */
ssize_t *hwf_pair_gpus(const struct hwf_gpus *was, const struct hwf_gpus *is);
ssize_t *hwf_pair_cards(const struct hwf_devices *was, const struct hwf_devices *is);

/* Where a part of the baseline was last seen. */
const char *hwf_last_gpu_address(const struct hwf_baseline *baseline, size_t index);
const char *hwf_last_card_address(const struct hwf_baseline *baseline, size_t index);

/* A new object that gives, for the subject of each present GPU, its subject in the baseline. */
json_t *hwf_gpu_subjects_in(const struct hwf_baseline *was, const struct hwf_gpus *is, const struct hwf_pairs *pairs);

/* Whether the driver only holds a part for a guest. DRIVER may be NULL. */
bool hwf_is_passthrough_driver(const char *driver);
