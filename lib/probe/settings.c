#include "probe/settings.h"
#include "base/buffer.h"
#include "base/text.h"
#include "probe/backends.h"

static int check_backend(const char *name, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer names = {0};

    if (hwf_backend_find(name))
        return 0;
    for (size_t i = 0; i < HWF_BACKEND_COUNT; i++) {
        hwf_buffer_separate(&names, ", ");
        hwf_buffer_add(&names, hwf_backend_kinds[i].name);
    }
    return HWF_FAIL(error, -EINVAL, "\"%s\" is no back end; choose from %s", name, hwf_buffer_text(&names));
}

static int check_program(const char *path, struct hwf_error *error)
{
    return *path == '/' ? 0 : HWF_FAIL(error, -EINVAL, "\"%s\" is no absolute path", path);
}

#define AT(member) offsetof(struct hwf_probe_settings, member)

const struct hwf_setting hwf_probe_settings_table[] = {
    {"timeout", HWF_SETTING_DURATION, AT(timeout_usec), "30s", "How long a vendor library may take to answer.",
     .minimum = "1ms", .maximum = "1h"},
    {"interval", HWF_SETTING_DURATION, AT(interval_usec), "5min",
     "How often, at most, NVML is asked for links, errors and throttling."},
    {"cpu-share", HWF_SETTING_PERCENT, AT(cpu_share), "0.02%",
     "The share of one core that asking a library again may cost; 0% sets no limit."},
    {"skip", HWF_SETTING_WORDS, AT(skip), NULL, "Back ends never to load: nvml, cuda, hip, opencl or upmem.",
     .check = check_backend},
    {"program", HWF_SETTING_TEXT, AT(program), NULL,
     "What to run instead of the hwfacts-probe beside this program, such as a wrapper that finds the libraries.",
     .check = check_program},
    {0},
};
