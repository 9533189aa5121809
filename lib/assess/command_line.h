/* What the kernel's command line takes away from jobs. */
#pragma once

#include <stdint.h>

struct hwf_command_line {
    int64_t max_cpus;           /* 0 for no limit */
    int64_t crash_kernel_bytes; /* what it asks for */
    char *memory_limits;        /* its mem= and memmap= words, owned; NULL for none */
};

/* Fills zeroed RET. TEXT may be NULL. MEMORY_BYTES chooses among the ranges of crashkernel=. */
int hwf_command_line_parse(const char *text, int64_t memory_bytes, struct hwf_command_line *ret);
