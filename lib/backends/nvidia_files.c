#include "backends/nvidia_files.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/text.h"

static int64_t count_bound(const struct hwf_operation *call)
{
    return json_integer_value(json_object_get(call->arguments, "bound_to_nvidia"));
}

bool hwf_nvidia_driver_is_loaded(const struct hwf_operation *call)
{
    return count_bound(call) > 0 || access("/proc/driver/nvidia/version", F_OK) == 0;
}

bool hwf_nvidia_may_hide_gpus(const struct hwf_operation *call)
{
    HWF_AUTO_DIR DIR *files = opendir("/dev");
    int64_t usable = 0, number;

    /* A library that answers without the control file does not reach its GPUs through these files. */
    if (!files || faccessat(dirfd(files), "nvidiactl", F_OK, 0) < 0)
        return false;
    for (struct dirent *entry; (entry = readdir(files));) {
        const char *digits = hwf_text_after(entry->d_name, "nvidia");

        /* The kernel asks the device cgroup for this too. */
        usable += digits && hwf_text_to_integer(digits, 10, &number) == 0 &&
                  faccessat(dirfd(files), entry->d_name, R_OK | W_OK, 0) == 0;
    }
    return usable < count_bound(call);
}
