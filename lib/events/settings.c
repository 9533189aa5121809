#include "events/settings.h"

const struct hwf_setting hwf_event_settings_table[] = {
    {"kernel-log", HWF_SETTING_SWITCH, offsetof(struct hwf_event_settings, read_kernel_log), "yes",
     "Whether errors are taken from the kernel's log."},
    HWF_KERNEL_SETTINGS_ROWS(hwf_event_settings, kernel),
    {0},
};
