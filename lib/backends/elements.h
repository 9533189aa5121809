/*
 * Arrays whose sum is known exactly. A sum is an int64_t: integers wrap around at their own width, and floating-point
 * elements are whole numbers so small that no order of adding them rounds. Any thread may call.
 */
#pragma once

#include "model/reduction.h"

/* Writes the elements from FIRST on of the array at DATA, and returns their sum. Each depends on its index alone. */
int64_t hwf_elements_fill(enum hwf_element_type type, void *data, size_t first, size_t count);

/* With the widest vectors that this CPU has. A floating-point sum that is no whole number equals no expected one. */
int64_t hwf_elements_sum(enum hwf_element_type type, const void *data, size_t count);

/* The sum of two sums. */
int64_t hwf_elements_add(enum hwf_element_type type, int64_t a, int64_t b);
