/* UPMEM: a unit is a DPU, which runs daemon/dpu/reduce.c on its share of the array. */
#include "backends/reduce/reduce.h"
#include "backends/elements.h"
#include "backends/upmem/library.h"
#include "backends/upmem/protocol.h"

/* A DPU has 64 MiB, of which the SDK keeps one for the log. */
#define MAX_SHARE_BYTES (62 * HWF_MIB)
#define TRANSFER_STEP_BYTES 8
#define FREE_MRAM_SYMBOL "__sys_used_mram_end"

static const enum hwf_dpu_type dpu_types[] = {
    [HWF_ELEMENT_INT32] = HWF_DPU_INT32,
    [HWF_ELEMENT_INT64] = HWF_DPU_INT64,
    [HWF_ELEMENT_FLOAT32] = HWF_DPU_FLOAT32,
    [HWF_ELEMENT_FLOAT64] = HWF_DPU_FLOAT64,
};

struct state {
    struct hwf_dpus dpus;
    char *program;
    struct hwf_dpu_task *tasks;
    struct hwf_dpu_outcome *outcomes;
    bool metering;
};

/* How many DPUs work is known only to one who has taken them, and the array's size may depend on it. */
static int count_dpus(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    struct hwf_pim_run *run = &job->document->pim;

    int r = hwf_dpus_take(&state->dpus, job->document->units, job->error);
    if (r < 0)
        return r;
    job->document->units = state->dpus.count;
    run->working_dpus = hwf_integer(state->dpus.count);
    run->tasklets = hwf_integer(job->settings->tasklets);
    run->block_bytes = hwf_integer(job->settings->block_bytes);
    return hwf_dpus_give_back(&state->dpus, job->error);
}

static int open_dpus(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    int r = hwf_dpus_open(&state->dpus, job->error);
    if (r >= 0)
        r = hwf_dpus_find_program(&state->dpus, job->settings->program, &state->program, job->error);
    if (r >= 0)
        r = count_dpus(job);
    if (r < 0)
        return r;
    job->max_elements = job->document->units * (MAX_SHARE_BYTES / hwf_element_bytes(job->settings->type));
    state->tasks = calloc(job->document->units, sizeof *state->tasks);
    state->outcomes = calloc(job->document->units, sizeof *state->outcomes);
    return state->tasks && state->outcomes ? 0 : HWF_NO_MEMORY(job->error);
}

static int alloc(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    return hwf_dpus_take(&state->dpus, job->document->units, job->error);
}

static int load(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    int code = state->dpus.api.dpu_load(state->dpus.set, state->program, NULL);

    return hwf_dpus_check(&state->dpus, code, "dpu_load", job->error);
}

/*
 * One transfer has one length for all DPUs. The last ones may so get some of the slack behind the array, at most 8
 * bytes for each DPU, and their tasks tell them where the elements end.
 */
static int write_array(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    const struct hwf_reduce_settings *settings = job->settings;
    size_t element_bytes = hwf_element_bytes(settings->type), left = job->input.count;
    size_t step_of_all = (size_t)state->dpus.count * TRANSFER_STEP_BYTES;
    size_t share_bytes = (left * element_bytes + step_of_all - 1) / step_of_all * TRANSFER_STEP_BYTES;

    for (uint32_t i = 0; i < state->dpus.count; i++) {
        state->tasks[i] = (struct hwf_dpu_task){HWF_MIN(left, share_bytes / element_bytes), dpu_types[settings->type],
                                                settings->tasklets, settings->block_bytes, settings->logs};
        left -= state->tasks[i].elements;
    }
    int r =
        hwf_dpus_transfer(&state->dpus, HWF_DPU_XFER_TO_DPU, "task", state->tasks, sizeof *state->tasks, job->error);
    if (r < 0)
        return r;
    return hwf_dpus_transfer(&state->dpus, HWF_DPU_XFER_TO_DPU, FREE_MRAM_SYMBOL, job->input.data, share_bytes,
                             job->error);
}

static int start_meter(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    state->metering = HWF_TRY(state->dpus.hwf_dpu_energy_start, );
    return 0;
}

static int kernel(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    int code = state->dpus.api.dpu_launch(state->dpus.set, HWF_DPU_SYNCHRONOUS);

    return hwf_dpus_check(&state->dpus, code, "dpu_launch", job->error);
}

static int take_notes(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    struct hwf_pim_run *run = &job->document->pim;
    double joules = NAN;

    bool metered = state->metering && state->dpus.hwf_dpu_energy_stop(&joules) == 0;
    job->current.energy_joules = hwf_number(metered ? joules : NAN);
    if (!run->ranks.known && hwf_dpus_describe_ranks(&state->dpus, run) < 0)
        return HWF_NO_MEMORY(job->error);
    hwf_strings_clear(&run->logs);
    return job->settings->logs ? hwf_dpus_read_logs(&state->dpus, &run->logs, job->error) : 0;
}

static int read_sum(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    enum hwf_element_type type = job->settings->type;
    uint64_t cycles = 0;

    int r = hwf_dpus_transfer(&state->dpus, HWF_DPU_XFER_FROM_DPU, "outcome", state->outcomes, sizeof *state->outcomes,
                              job->error);
    if (r < 0)
        return r;
    job->sum = 0;
    for (uint32_t i = 0; i < state->dpus.count; i++) {
        job->sum = hwf_elements_add(type, job->sum, hwf_elements_sum(type, &state->outcomes[i].sum, 1));
        cycles = HWF_MAX(cycles, state->outcomes[i].cycles);
    }
    job->current.dpu_cycles = hwf_integer(cycles);
    return 0;
}

static int free_dpus(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    return hwf_dpus_give_back(&state->dpus, job->error);
}

static int close_dpus(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    free(state->program);
    free(state->tasks);
    free(state->outcomes);
    return 0;
}

const struct hwf_reduce_target hwf_reduce_on_dpus = {
    .state_bytes = sizeof(struct state),
    .open = open_dpus,
    .alloc = alloc,
    .load = load,
    .write = write_array,
    .before_kernel = start_meter,
    .kernel = kernel,
    .after_kernel = take_notes,
    .read = read_sum,
    .free = free_dpus,
    .close = close_dpus,
};
