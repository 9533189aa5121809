/* UPMEM's DPUs, through libdpu. Taking them keeps everybody else off their ranks. */
#pragma once

#include "backends/library.h"
#include "backends/upmem/api.h"
#include "model/reduction.h"

struct hwf_dpus {
    struct hwf_dpu api;
    struct hwf_dpu_set set;
    uint32_t count; /* 0 while none is taken */

    /* NULL where the SDK has no probe for energy. */
    int (*hwf_dpu_energy_start)(void);
    int (*hwf_dpu_energy_stop)(double *ret_joules);
};

/* Loads the library into zeroed DPUS. Returns -ENODEV where it is not installed. */
int hwf_dpus_open(struct hwf_dpus *dpus, struct hwf_error *error);
/* A new string with the path of the DPUs' program, which is GIVEN unless that is NULL. Loads the meter beside it. */
int hwf_dpus_find_program(struct hwf_dpus *dpus, const char *given, char **ret_path, struct hwf_error *error);

/* Returns 0 where CODE is 0. Else it says that FUNCTION failed and why, and returns -EIO. */
int hwf_dpus_check(const struct hwf_dpus *dpus, int code, const char *function, struct hwf_error *error);

/* Takes COUNT of them, or all that work where that is 0. Never a simulator's. */
int hwf_dpus_take(struct hwf_dpus *dpus, uint32_t count, struct hwf_error *error);
/* Does nothing where none is taken. */
int hwf_dpus_give_back(struct hwf_dpus *dpus, struct hwf_error *error);

/* Moves BYTES between SYMBOL of each DPU and the host, where DPU number I has its part at HOST + I * BYTES. */
int hwf_dpus_transfer(struct hwf_dpus *dpus, int direction, const char *symbol, void *host, size_t bytes,
                      struct hwf_error *error);

/* Fills the ranks of RUN, unless the library does not say. */
int hwf_dpus_describe_ranks(struct hwf_dpus *dpus, struct hwf_pim_run *run);
/* Appends what each DPU has printed. */
int hwf_dpus_read_logs(struct hwf_dpus *dpus, struct hwf_strings *logs, struct hwf_error *error);
