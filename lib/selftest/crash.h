/*
 * Memory that ECC cannot correct raises SIGBUS, and a core that gets an address wrong may raise SIGSEGV. A test that
 * finds either must live to tell of it. The first call installs handlers for the process, which pass on every signal
 * that is raised outside these calls. FUNCTION must be safe to leave at any point.
 */
#pragma once

#include <stddef.h>

/* Calls FUNCTION. Returns NULL, or the address between BEGIN and BEGIN + BYTES whose bus error ended it. */
const void *hwf_catch_bus_error(const void *begin, size_t bytes, void (*function)(void *userdata), void *userdata);

/* Calls FUNCTION. Returns 0, or the signal of the fault that ended it. */
int hwf_catch_crash(void (*function)(void *userdata), void *userdata);
