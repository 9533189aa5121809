#include "events/settings.h"

const struct hwf_setting hwf_event_settings_table[] = {
    {"kernel-log", HWF_SETTING_SWITCH, offsetof(struct hwf_event_settings, read_kernel_log), "yes",
     "Whether errors are taken from the running kernel's log. That of a recording is always read."},
    HWF_KERNEL_SETTINGS_ROWS(hwf_event_settings, kernel),
    {0},
};
