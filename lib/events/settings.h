/* The section [events] of the configuration. */
#pragma once

#include "events/kernel/settings.h"

struct hwf_event_settings {
    bool read_kernel_log;
    struct hwf_kernel_settings kernel;
};

extern const struct hwf_setting hwf_event_settings_table[];
