#include "simulator.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

#include "include/dpu_runtime.h"

#define MAX_TASKLETS 24
#define MAX_FETCH_BYTES 2048

static void *program;
static struct dpu_runtime *runtime;
static const struct dpu *running;
static pthread_barrier_t barrier;
static _Atomic bool faulted;
static _Thread_local unsigned own_number;

static unsigned me(void)
{
    return own_number;
}

static void wait_for_all(void)
{
    pthread_barrier_wait(&barrier);
}

/* The rules of the hardware's DMA, and no byte that the host has not written. */
static void fetch(const void *from, void *to, unsigned bytes)
{
    uintptr_t offset = (uintptr_t)from - (uintptr_t)running->mram;

    if ((offset | (uintptr_t)to | bytes) % 8 != 0 || bytes == 0 || bytes > MAX_FETCH_BYTES ||
        offset + bytes > running->mram_bytes) {
        faulted = true;
        return;
    }
    memcpy(to, from, bytes);
    runtime->cycles += bytes;
}

bool simulator_load(const char *path)
{
    program = dlopen(path, RTLD_NOW);
    runtime = program ? dlsym(program, "dpu_runtime") : NULL;
    if (!runtime || runtime->tasklets > MAX_TASKLETS)
        return false;
    runtime->me = me;
    runtime->wait = wait_for_all;
    runtime->fetch = fetch;
    return true;
}

size_t simulator_symbol_bytes(const char *name)
{
    const void *address = dlsym(program, name);
    const ElfW(Sym) *symbol = NULL;
    Dl_info place;

    return address && dladdr1(address, &place, (void **)&symbol, RTLD_DL_SYMENT) && symbol ? symbol->st_size : 0;
}

static void *run_tasklet(void *number)
{
    int (*entry)(void) = (int (*)(void))dlsym(program, "tasklet_main");

    own_number = *(const unsigned *)number;
    entry();
    return NULL;
}

bool simulator_run(struct dpu *dpu)
{
    pthread_t threads[MAX_TASKLETS];
    unsigned numbers[MAX_TASKLETS];

    running = dpu;
    faulted = false;
    memset(dpu->log, 0, sizeof dpu->log);
    runtime->mram = (uint8_t *)dpu->mram;
    runtime->log = fmemopen(dpu->log, sizeof dpu->log - 1, "w");
    memcpy(dlsym(program, "task"), dpu->task, simulator_symbol_bytes("task"));

    pthread_barrier_init(&barrier, NULL, runtime->tasklets);
    for (unsigned i = 0; i < runtime->tasklets; i++) {
        numbers[i] = i;
        if (pthread_create(&threads[i], NULL, run_tasklet, &numbers[i]) != 0)
            abort();
    }
    for (unsigned i = 0; i < runtime->tasklets; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);

    memcpy(dpu->outcome, dlsym(program, "outcome"), simulator_symbol_bytes("outcome"));
    fclose(runtime->log);
    return !faulted;
}
