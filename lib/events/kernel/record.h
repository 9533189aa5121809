/* One record as /dev/kmsg gives it: "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS[,more];text". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct hwf_kernel_record {
    bool from_kernel; /* false for what a program wrote to /dev/kmsg, which is never an event */
    int64_t sequence;
    int64_t uptime_usec;
    const char *text; /* points into the line, and ends at a line feed or a NUL */
};

/* Returns -EINVAL for anything else, such as the " SUBSYSTEM=pci" lines that follow a record. */
int hwf_kernel_record_parse(const char *line, struct hwf_kernel_record *ret);
