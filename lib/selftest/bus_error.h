/* Reading memory that ECC cannot correct raises SIGBUS. A test that finds such memory must live to tell of it. */
#pragma once

#include <stddef.h>

/*
 * Calls FUNCTION, which must be safe to leave at any point. Returns NULL, or the address between BEGIN and BEGIN +
 * BYTES whose bus error ended it. The first call installs a handler for the process, which passes any other SIGBUS on.
 */
const void *hwf_catch_bus_error(const void *begin, size_t bytes, void (*function)(void *userdata), void *userdata);
