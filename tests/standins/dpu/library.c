/*
 * UPMEM's libdpu. It reads these of the machine:
 *   upmem      an array of ranks: {id, numa_node, dpus: how many work}
 *   simulated  true to hand out a simulator's DPUs whatever the profile says
 *   wrong_dpu  the number of a DPU, from 1 on, whose memory flips a bit
 *   joules     what a launch takes
 */
#include <stdlib.h>

#include "backends/upmem/api.h"
#include "base/text.h"
#include "include/dpu_probe.h"
#include "machine.h"
#include "simulator.h"

enum {
    ERROR_INTERNAL = 1,
    ERROR_NO_PROGRAM = 22,
    ERROR_DPU_FAULT = 21,
    KIND_ONE_DPU = 1,
    HARDWARE_BACKEND = 3,
};

#define MAX_DPUS 256
#define FREE_MRAM_BYTES (63 << 20)

static struct dpu dpus[MAX_DPUS];
static uint32_t taken;
static bool loaded, simulated;
static int launches;

int dpu_alloc(uint32_t wanted, const char *profile, struct hwf_dpu_set *set)
{
    uint32_t found = 0;

    ENTER();
    if (taken > 0)
        return HWF_DPU_ERR_ALLOCATION;
    for (size_t rank = 0; machine_device("upmem", rank); rank++)
        for (long long i = 0; i < machine_number(machine_device("upmem", rank), "dpus") && found < wanted; i++)
            dpus[found++ % MAX_DPUS] = (struct dpu){.rank = (int)rank};
    if (found == 0 || found > MAX_DPUS || (found < wanted && wanted != HWF_DPU_ALLOCATE_ALL))
        return HWF_DPU_ERR_ALLOCATION;
    taken = found;
    simulated = !hwf_text_equal(profile, "backend=hw") || json_is_true(machine_get("simulated"));
    *set = (struct hwf_dpu_set){0};
    return 0;
}

int dpu_free(struct hwf_dpu_set set)
{
    ENTER();
    for (; taken > 0; taken--)
        free(dpus[taken - 1].mram);
    loaded = false;
    return 0;
}

int dpu_get_nr_dpus(struct hwf_dpu_set set, uint32_t *count)
{
    ENTER();
    *count = taken;
    return 0;
}

int dpu_load(struct hwf_dpu_set set, const char *path, void **program)
{
    ENTER();
    loaded = taken > 0 && simulator_load(path);
    return loaded ? 0 : ERROR_NO_PROGRAM;
}

struct hwf_dpu_iterator dpu_set_dpu_iterator_from(struct hwf_dpu_set *set)
{
    return (struct hwf_dpu_iterator){.has_next = taken > 0, .next = {KIND_ONE_DPU, {dpus}}};
}

void dpu_set_dpu_iterator_next(struct hwf_dpu_iterator *iterator)
{
    iterator->has_next = ++iterator->count < taken;
    iterator->next.contents[0] = &dpus[iterator->count];
}

struct dpu *dpu_from_set(struct hwf_dpu_set set)
{
    return set.kind == KIND_ONE_DPU ? set.contents[0] : NULL;
}

/* A rank's handle is its first DPU. */
struct dpu *dpu_get_rank(struct dpu *dpu)
{
    while (dpu > dpus && dpu[-1].rank == dpu->rank)
        dpu--;
    return dpu;
}

uint32_t dpu_get_rank_id(const struct dpu *rank)
{
    return (simulated ? 0 : HARDWARE_BACKEND << 12) | machine_number(machine_device("upmem", rank->rank), "id");
}

int dpu_get_rank_numa_node(const struct dpu *rank)
{
    return (int)machine_number(machine_device("upmem", rank->rank), "numa_node");
}

int dpu_prepare_xfer(struct hwf_dpu_set set, void *buffer)
{
    dpu_from_set(set)->host_buffer = buffer;
    return 0;
}

static char *place_of(struct dpu *dpu, const char *symbol, size_t bytes)
{
    if (!hwf_text_equal(symbol, "__sys_used_mram_end")) {
        if (bytes > simulator_symbol_bytes(symbol) || bytes > MAX_SYMBOL_BYTES)
            return NULL;
        return hwf_text_equal(symbol, "task") ? dpu->task : dpu->outcome;
    }
    free(dpu->mram);
    dpu->mram_bytes = bytes;
    return dpu->mram = bytes <= FREE_MRAM_BYTES ? malloc(bytes) : NULL;
}

int dpu_push_xfer(struct hwf_dpu_set set, int direction, const char *symbol, uint32_t offset, size_t bytes, int flags)
{
    ENTER();
    if (!loaded)
        return ERROR_NO_PROGRAM;
    for (struct dpu *dpu = dpus; dpu < dpus + taken; dpu++) {
        char *place = place_of(dpu, symbol, bytes);
        if (!place || !dpu->host_buffer || offset != 0 || bytes % 8 != 0)
            return ERROR_INTERNAL;
        if (direction == HWF_DPU_XFER_TO_DPU)
            memcpy(place, dpu->host_buffer, bytes);
        else
            memcpy(dpu->host_buffer, place, bytes);
        dpu->host_buffer = NULL;
    }
    return 0;
}

int dpu_launch(struct hwf_dpu_set set, int policy)
{
    ENTER();
    if (!loaded || policy != HWF_DPU_SYNCHRONOUS)
        return ERROR_NO_PROGRAM;
    launches++;
    for (uint32_t i = 0; i < taken; i++) {
        if (json_integer_value(machine_get("wrong_dpu")) == i + 1)
            dpus[i].mram[0] ^= 1;
        if (!simulator_run(&dpus[i]))
            return ERROR_DPU_FAULT;
    }
    return 0;
}

int dpu_log_read(struct hwf_dpu_set set, FILE *stream)
{
    ENTER();
    fprintf(stream, "=== DPU#%td ===\n%s", dpu_from_set(set) - dpus, dpu_from_set(set)->log);
    return 0;
}

const char *dpu_error_to_string(int code)
{
    return code == ERROR_DPU_FAULT ? "dpu is in fault" : "another error";
}

int dpu_probe_init(const char *name, struct dpu_probe_t *probe)
{
    ENTER();
    if (probe->ready)
        return ERROR_INTERNAL;
    probe->ready = true;
    return 0;
}

int dpu_probe_start(struct dpu_probe_t *probe)
{
    probe->launches = launches;
    return 0;
}

int dpu_probe_stop(struct dpu_probe_t *probe)
{
    probe->launches = launches - probe->launches;
    return 0;
}

int dpu_probe_get(struct dpu_probe_t *probe, int quantity, int statistic, double *value)
{
    ENTER();
    *value = probe->launches * json_number_value(machine_get("joules"));
    return probe->ready && quantity == DPU_ENERGY ? 0 : ERROR_INTERNAL;
}

int dpu_probe_deinit(struct dpu_probe_t *probe)
{
    probe->ready = false;
    return 0;
}
