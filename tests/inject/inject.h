/* Disturbs a running program from outside, as a faulty core or memory would. It knows nothing of the program. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/list.h"

struct fault {
    const struct instruction_class *class;
    int cpu;
    unsigned bit; /* of the result, modulo its width */
    /* Only results whose lowest word has DATA in the bits of DATA_MASK go wrong. */
    uint64_t data_mask;
    uint64_t data;
};

/* NULL for an unknown name. */
const struct instruction_class *find_instruction_class(const char *name);

/* Each of these takes a stopped thread, and says whether it flipped a bit. */
/* Steps it up to the next instruction of the class, and spoils the result. *SIGNAL gets one that came meanwhile. */
bool spoil_instruction(pid_t thread, const struct fault *fault, int *signal);
bool spoil_vector_register(pid_t thread, unsigned number, unsigned bit);

struct ids {
    HWF_LIST_MEMBERS(pid_t);
};

/* Replaces the content of RET. */
void list_processes(pid_t session, struct ids *ret);
/* One of the threads that can run on CPU now, or 0. */
pid_t pick_thread(const struct ids *processes, int cpu);
/* -1 for a thread that cannot run, or has worked for less than 0.1 s. */
int cpu_of(pid_t thread);

/* Attaches to THREAD and stops it. Where that succeeds, the caller detaches. */
bool stop_thread(pid_t thread);
/* Returns the signal by which it stopped, 0 for a stop without one, and -1 where it has ended. */
int wait_for_stop(pid_t thread);
void release_thread(pid_t thread, int signal);

struct cell {
    pid_t process;
    uint64_t address;
};

/* A random byte of the processes' large buffers that is in memory. */
bool pick_cell(const struct ids *processes, struct cell *ret);
bool read_memory(pid_t process, uint64_t address, void *data, size_t size);
bool flip_memory(pid_t process, uint64_t address, unsigned bit);
