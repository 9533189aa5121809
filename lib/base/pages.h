/* Giving gigabytes back to the kernel in the time that a job may be kept waiting. */
#pragma once

#include <stddef.h>

/*
 * Frees the pages of private anonymous memory, and returns when all are free. The addresses stay, and read as zeros.
 * DATA is aligned to a huge page. One thread frees a gigabyte in 10 ms, or in 130 ms without huge pages, so a large
 * range is shared among short-lived threads on the process's CPUs. They have the caller's scheduling policy, which
 * should therefore not be SCHED_IDLE. Any thread may call.
 */
void hwf_pages_release(void *data, size_t bytes);
