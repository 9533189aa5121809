/* Runs a build of the DPUs' program for the host, with a thread for each tasklet, on one DPU after the other. */
#pragma once

#include "base/buffer.h"

#pragma GCC visibility push(hidden)

#define MAX_SYMBOL_BYTES 64

/* The program has one set of globals, so each DPU keeps its own copy of the two that the host reaches. */
struct dpu {
    int rank;
    void *host_buffer;
    char *mram;
    size_t mram_bytes;
    char task[MAX_SYMBOL_BYTES];
    char outcome[MAX_SYMBOL_BYTES];
    char log[256];
};

bool simulator_load(const char *path);
/* 0 for a symbol that the program lacks. */
size_t simulator_symbol_bytes(const char *name);
/* Returns false after a fault. */
bool simulator_run(struct dpu *dpu);

#pragma GCC visibility pop
