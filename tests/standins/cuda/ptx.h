/*
 * An interpreter for as much PTX as our kernels use, so that the tests run their real text. It runs one thread at a
 * time up to the next barrier, which shows up a missing one, and checks the bounds and alignment of every access.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/list.h"

#pragma GCC visibility push(hidden)

#define PTX_MAX_SLOTS 192
#define PTX_MAX_OPERANDS 76
#define PTX_MAX_THREADS 256
#define PTX_SHARED_BYTES 32768

/* Registers, parameters, labels and constants all are slots. These come first. */
enum {
    SLOT_TRUE,
    SLOT_THREAD,
    SLOT_GROUP,
    SLOT_GROUPS,
    SLOT_CYCLES,
    SLOT_NANOSECONDS,
    SLOT_FIRST_PARAMETER,
};

struct ptx_thread;
struct ptx_instruction;
typedef void ptx_action(struct ptx_thread *thread, const struct ptx_instruction *instruction);

struct ptx_instruction {
    ptx_action *action;
    uint8_t guard;
    bool guard_negated;
    bool is_shared;
    uint8_t bytes; /* of its first type */
    uint8_t count;
    uint32_t offset; /* of its address */
    uint8_t operands[PTX_MAX_OPERANDS];
};

struct ptx_kernel {
    char *name;
    size_t parameters;
    size_t shared_bytes;
    struct hwf_strings slot_names;
    uint64_t initial[PTX_MAX_SLOTS];
    HWF_LIST(struct ptx_instruction) instructions;
};

struct ptx_module {
    HWF_LIST(struct ptx_kernel) kernels;
};

/* Returns false, and says in LOG what it does not know. */
bool ptx_parse(const char *text, struct ptx_module *ret, char *log, size_t log_bytes);
void ptx_clear(struct ptx_module *module);

/* NULL for an opcode that is not known. */
ptx_action *ptx_find_action(const char *opcode);

struct ptx_launch {
    const struct ptx_kernel *kernel;
    void **arguments;
    unsigned groups;
    unsigned threads;
    /* Where the device's BYTES at ADDRESS are, or NULL. */
    void *(*resolve)(uint64_t address, size_t bytes);
    bool flips_a_bit; /* of the first thing that is stored in the device's memory */
    bool miscounts;   /* one thread's multiply-adds are wrong in their last bit, for a quarter of all operands */
};

/* Returns false after a fault. Its clock runs at 1.5 GHz. */
bool ptx_run(struct ptx_launch *launch);

#pragma GCC visibility pop
