/*
 * Runs on each DPU of an UPMEM module, and adds up that DPU's share of an array. Every tasklet enters main().
 * The type, the tasklets and the block size come from the host, so that one build serves every option.
 */
#include <attributes.h>
#include <barrier.h>
#include <defs.h>
#include <mram.h>
#include <perfcounter.h>
#include <stdbool.h>
#include <stdio.h>

#include "backends/upmem/protocol.h"

/* MRAM is read in multiples of this. The host rounds each share up to it. */
#define FETCH_STEP_BYTES 8

union block {
    uint32_t int32[HWF_DPU_MAX_BLOCK_BYTES / 4];
    uint64_t int64[HWF_DPU_MAX_BLOCK_BYTES / 8];
    float float32[HWF_DPU_MAX_BLOCK_BYTES / 4];
    double float64[HWF_DPU_MAX_BLOCK_BYTES / 8];
};

__host struct hwf_dpu_task task;
__host struct hwf_dpu_outcome outcome;

/* 32 of the 64 KiB of working memory. */
static __dma_aligned union block blocks[NR_TASKLETS];
static union hwf_dpu_sum sums[NR_TASKLETS];

BARRIER_INIT(all_tasklets, NR_TASKLETS);

/* The running sum is a local, so that it stays in a register. */
#define ADD_ELEMENTS(type, member) \
    { \
        type total = sum->member; \
        for (uint32_t i = 0; i < bytes / sizeof total; i++) \
            total += block->member[i]; \
        sum->member = total; \
    }

static void add_block(union hwf_dpu_sum *sum, const union block *block, uint32_t bytes)
{
    if (task.type == HWF_DPU_INT32)
        ADD_ELEMENTS(uint32_t, int32)
    else if (task.type == HWF_DPU_INT64)
        ADD_ELEMENTS(uint64_t, int64)
    else if (task.type == HWF_DPU_FLOAT32)
        ADD_ELEMENTS(float, float32)
    else
        ADD_ELEMENTS(double, float64)
}

static uint32_t element_bytes(void)
{
    return task.type == HWF_DPU_INT32 || task.type == HWF_DPU_FLOAT32 ? 4 : 8;
}

/* The tasklets take the blocks in turn. */
static void add_own_blocks(uint32_t tasklet)
{
    const __mram_ptr uint8_t *array = (const __mram_ptr uint8_t *)DPU_MRAM_HEAP_POINTER;
    uint32_t end = task.elements * element_bytes(), stride = task.tasklets * task.block_bytes;

    sums[tasklet].int64 = 0;
    for (uint32_t offset = tasklet * task.block_bytes; offset < end; offset += stride) {
        uint32_t bytes = end - offset < task.block_bytes ? end - offset : task.block_bytes;

        mram_read(array + offset, &blocks[tasklet],
                  (bytes + FETCH_STEP_BYTES - 1) / FETCH_STEP_BYTES * FETCH_STEP_BYTES);
        add_block(&sums[tasklet], &blocks[tasklet], bytes);
    }
}

static void report(void)
{
    outcome.sum.int64 = 0;
    for (uint32_t tasklet = 0; tasklet < task.tasklets; tasklet++) {
        /* Whatever the type, this makes the tasklet's sum the block's first element. */
        blocks[0].int64[0] = sums[tasklet].int64;
        add_block(&outcome.sum, &blocks[0], element_bytes());
    }
    outcome.cycles = perfcounter_get();
    if (task.logs)
        printf("%u elements, %u tasklets, blocks of %u bytes, %lu cycles\n", task.elements, task.tasklets,
               task.block_bytes, (unsigned long)outcome.cycles);
}

int main(void)
{
    uint32_t tasklet = me();

    if (tasklet == 0)
        perfcounter_config(COUNT_CYCLES, true);
    barrier_wait(&all_tasklets);
    if (tasklet < task.tasklets)
        add_own_blocks(tasklet);
    barrier_wait(&all_tasklets);
    if (tasklet == 0)
        report();
    return 0;
}
