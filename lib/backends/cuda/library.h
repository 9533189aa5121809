/* Loads libcuda and finds its devices. */
#pragma once

#include "backends/cuda/api.h"
#include "backends/library.h"
#include "base/optional.h"
#include "base/units.h"

/* Loads and initialises the library. Returns the number of devices, or -ENODEV without library or device. */
int hwf_cuda_open(struct hwf_cuda *cuda, struct hwf_error *error);

/* Returns 0 where CODE is 0. Else it says that FUNCTION failed and why, and returns -EIO. */
int hwf_cuda_check(const struct hwf_cuda *cuda, int code, const char *function, struct hwf_error *error);

struct hwf_integer hwf_cuda_attribute(const struct hwf_cuda *cuda, int device, int attribute);

/* The device at ORDINAL, and its address in the form of /gpus, which is empty where the library does not say. */
int hwf_cuda_device(const struct hwf_cuda *cuda, int ordinal, struct hwf_short_text *ret_pci_address);

/* Returns -ENODEV where no device has the address. */
int hwf_cuda_find_device(const struct hwf_cuda *cuda, const char *pci_address, int *ret_device,
                         struct hwf_error *error);
