/*
 * Cache lines that up to eight workers use at once, each its own bytes. Nobody waits for anybody. A wrong value here
 * may be the doing of any of them, so it names no core.
 */
#pragma once

#include "selftest/operations/random.h"
#include "selftest/wrong_value.h"

#define HWF_MAX_SHARERS 8
#define HWF_SHARED_WORDS 128
#define HWF_SHARED_COUNTERS 16

/* Zeroed at first. */
struct hwf_shared_lines {
    _Alignas(256) _Atomic uint8_t bytes[HWF_SHARED_WORDS][HWF_MAX_SHARERS];
    _Alignas(256) _Atomic uint64_t counters[HWF_SHARED_COUNTERS]; /* each sharer has its bytes of each */
    _Alignas(256) _Atomic uint64_t messages[HWF_MAX_SHARERS];
    _Alignas(256) _Atomic uint64_t announced[HWF_MAX_SHARERS];
};

/* One worker's memory of what it has written and seen. */
struct hwf_sharer {
    struct hwf_shared_lines *lines;
    unsigned index;
    uint8_t places[HWF_MAX_SHARERS]; /* of its own bytes in a word, repeated to fill the array */
    uint64_t mask;                   /* of those bytes */
    uint8_t bytes[HWF_SHARED_WORDS][HWF_MAX_SHARERS];
    uint64_t counters[HWF_SHARED_COUNTERS];
    uint64_t seen[HWF_MAX_SHARERS];
};

/* Makes number INDEX of COUNT sharers, who have all the bytes between them. */
void hwf_sharer_init(struct hwf_sharer *sharer, struct hwf_shared_lines *lines, unsigned index, unsigned count);

/* Plain writes: none may be lost to a neighbour's, and the others' must be seen in their order. */
void hwf_sharer_write(struct hwf_sharer *sharer, struct hwf_random *random, struct hwf_wrong_values *wrong);
/* Atomic operations on whole words, none of which may undo another's. */
void hwf_sharer_contend(struct hwf_sharer *sharer, struct hwf_random *random, struct hwf_wrong_values *wrong);
