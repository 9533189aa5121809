#include "events/kernel/record.h"

#include <errno.h>
#include <syslog.h>

#include "events/kernel/scan.h"

int hwf_kernel_record_parse(const char *line, struct hwf_kernel_record *ret)
{
    int64_t priority, sequence, uptime_usec;

    line = hwf_scan_text(hwf_scan_decimal(line, &priority), ",");
    line = hwf_scan_text(hwf_scan_decimal(line, &sequence), ",");
    line = hwf_scan_decimal(line, &uptime_usec);
    if (!line || (*line != ',' && *line != ';'))
        return -EINVAL;
    line += strcspn(line, ";\n");
    if (*line != ';')
        return -EINVAL;
    *ret = (struct hwf_kernel_record){
        .from_kernel = priority <= LOG_DEBUG, .sequence = sequence, .uptime_usec = uptime_usec, .text = line + 1};
    return 0;
}
