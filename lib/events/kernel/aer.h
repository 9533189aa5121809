/* PCIe errors, which firmware may report in the kernel's place. */
#pragma once

#include "events/kernel/report.h"

enum hwf_aer_severity {
    HWF_AER_CORRECTED,
    HWF_AER_NONFATAL,
    HWF_AER_FATAL,
};
extern const struct hwf_kernel_meaning hwf_aer_meanings[];

/* Notes the device, so that a failed recovery can be put down to it. */
void hwf_aer_remember(struct hwf_kernel_reader *reader, const struct hwf_kernel_report *report);
