#include "assess/settings.h"
#include "assess/checks/check.h"
#include "assess/class.h"

const struct hwf_setting hwf_health_settings_table[] = {
    {"class", HWF_SETTING_TEXT, offsetof(struct hwf_health_settings, class), NULL,
     "The name under which this node is compared with its peers; by default it is made from the hardware.",
     .check = hwf_class_check},
    {"reference", HWF_SETTING_TEXT, offsetof(struct hwf_health_settings, reference), NULL,
     "A file from 'hwfacts baseline export' on a good node, with which this node is compared too."},
    {"silence", HWF_SETTING_WORDS, offsetof(struct hwf_health_settings, silence), NULL,
     "Findings that do not count, each as CODE or CODE:SUBJECT, where the subject may hold * and ?.",
     .check = hwf_silence_check},
    {"memory-tolerance", HWF_SETTING_PERCENT, offsetof(struct hwf_health_settings, memory_tolerance), "2%",
     "By how much usable memory may shrink from one boot to the next."},
    {"slow-warning", HWF_SETTING_PERCENT, offsetof(struct hwf_health_settings, slow_warning), "10%",
     "How much speed a part must lack, beyond the noise of the measurement, to be called slow."},
    {"slow-critical", HWF_SETTING_PERCENT, offsetof(struct hwf_health_settings, slow_critical), "40%",
     "How much speed a part must lack for that to be critical; 100% for never."},
    {"stale-after", HWF_SETTING_DURATION, offsetof(struct hwf_health_settings, stale_after_usec), "60d",
     "The age at which measurements that could not be renewed give a warning; 0 for never."},
    {0},
};
