/* The vendors' error codes: their names, which of them tell of the node, and their way to the daemon. */
#pragma once

#include "probe/protocol.h"

/* Like HWF_FAIL() with -EIO, and remembers that the library of BACKEND gave CODE. ERROR may be NULL. */
#define HWF_VENDOR_FAIL(error, backend, code, ...) \
    (hwf_error_set(error, __VA_ARGS__), hwf_vendor_remember(error, backend, code), -EIO)
void hwf_vendor_remember(const struct hwf_error *error, enum hwf_backend_id backend, int code);
/* Says that the failure just remembered has a cause that jobs do not share, whatever its code. */
void hwf_vendor_excuse(void);

/*
 * Adds ERROR to the call's errors, with the code that it was remembered with, if any. PCI_ADDRESS is NULL for the
 * whole library, or for the device that is measured. Returns the entry, or NULL without memory.
 */
struct hwf_library_error *hwf_vendor_report(struct hwf_operation *call, const char *pci_address,
                                            const struct hwf_error *error);

/* Whether the code says that a kernel or a copy went astray, which the IOMMU can cause between two healthy GPUs. */
bool hwf_vendor_error_is_fault(const struct hwf_library_error *error);
