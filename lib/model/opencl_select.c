#include "base/buffer.h"
#include "base/text.h"
#include "model/gpus.h"
#include "model/opencl.h"

static const char *const type_names[] = {"all", "cpu", "gpu", "accelerator", NULL};

const struct hwf_setting hwf_opencl_selection_table[] = {
    {"platform", HWF_SETTING_TEXT, offsetof(struct hwf_opencl_selection, platform), NULL,
     "Show the OpenCL platform with this index, or with this in its name or vendor."},
    {"device", HWF_SETTING_TEXT, offsetof(struct hwf_opencl_selection, device), NULL,
     "Show the OpenCL device with this index, PLATFORM.DEVICE or PCI address, or with this in its name."},
    {"type", HWF_SETTING_CHOICE, offsetof(struct hwf_opencl_selection, type), "all",
     "Show the OpenCL devices of this type.", type_names},
    {0},
};

static bool mentions(const char *text, const char *part)
{
    return text && strcasestr(text, part);
}

static bool platform_matches(const struct hwf_opencl_platform *platform, const char *wanted)
{
    int64_t index;

    if (!wanted)
        return true;
    if (hwf_text_to_integer(wanted, 10, &index) >= 0)
        return index == platform->index;
    return mentions(platform->name, wanted) || mentions(platform->vendor, wanted);
}

static bool device_matches(const struct hwf_opencl_platform *platform, const struct hwf_opencl_device *device,
                           const char *wanted)
{
    struct hwf_short_text id = hwf_opencl_device_id(platform, device);
    struct hwf_short_text address = hwf_gpu_address_parse(wanted);
    int64_t index;

    if (!wanted)
        return true;
    if (hwf_text_to_integer(wanted, 10, &index) >= 0)
        return index == device->index;
    if (*address.text)
        return hwf_text_equal(address.text, device->pci_address);
    if (hwf_text_after(wanted, "opencl:"))
        return hwf_text_equal(wanted, id.text);
    if (wanted[strspn(wanted, "0123456789.")] == '\0')
        return hwf_text_equal(wanted, hwf_text_after(id.text, "opencl:"));
    return mentions(device->name, wanted) || mentions(device->board_name, wanted);
}

struct hwf_short_text hwf_opencl_device_id(const struct hwf_opencl_platform *platform,
                                           const struct hwf_opencl_device *device)
{
    return hwf_format_short("opencl:%d.%d", (int)platform->index, (int)device->index);
}

static int refuse(const char *what, const char *wanted, const struct hwf_buffer *choices, struct hwf_error *error)
{
    if (choices->length == 0)
        return HWF_FAIL(error, -ENOENT, "there is no OpenCL %s \"%s\", nor any other", what, wanted);
    return HWF_FAIL(error, -ENOENT, "there is no OpenCL %s \"%s\"; choose from %s", what, wanted,
                    hwf_buffer_text(choices));
}

static int check_platform(const struct hwf_opencl *opencl, const char *wanted, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer choices = {0};

    HWF_EACH(platform, opencl->platforms) {
        if (platform_matches(platform, wanted))
            return 0;
        hwf_buffer_joinf(&choices, ", ", "%d (%s)", (int)platform->index, platform->name ? platform->name : "unnamed");
    }
    return refuse("platform", wanted, &choices, error);
}

static int check_device(const struct hwf_opencl *opencl, const struct hwf_opencl_selection *selection,
                        struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer choices = {0};

    HWF_EACH(platform, opencl->platforms) {
        if (!platform_matches(platform, selection->platform))
            continue;
        HWF_EACH(device, platform->devices) {
            if (device_matches(platform, device, selection->device))
                return 0;
            hwf_buffer_joinf(&choices, ", ", "%d.%d (%s)", (int)platform->index, (int)device->index,
                             device->name ? device->name : "unnamed");
        }
    }
    return refuse("device", selection->device, &choices, error);
}

/* Returns whether the platform is still worth showing. */
static bool select_devices(struct hwf_opencl_platform *platform, const struct hwf_opencl_selection *selection)
{
    bool any_type = selection->type == HWF_OPENCL_ALL;
    size_t kept = 0;

    HWF_EACH(device, platform->devices)
        if (device_matches(platform, device, selection->device) &&
            (any_type || hwf_text_equal(device->type, type_names[selection->type])))
            platform->devices.items[kept++] = *device;
        else
            hwf_opencl_device_clear(device);
    platform->devices.count = kept;
    return kept > 0 || (any_type && !selection->device);
}

int hwf_opencl_select(struct hwf_opencl *opencl, const struct hwf_opencl_selection *selection, struct hwf_error *error)
{
    size_t kept = 0;

    if (!opencl->platforms.known)
        return 0;

    int r = selection->platform ? check_platform(opencl, selection->platform, error) : 0;
    if (r >= 0 && selection->device)
        r = check_device(opencl, selection, error);
    if (r < 0)
        return r;

    HWF_EACH(platform, opencl->platforms)
        if (platform_matches(platform, selection->platform) && select_devices(platform, selection))
            opencl->platforms.items[kept++] = *platform;
        else
            hwf_opencl_platform_clear(platform);
    opencl->platforms.count = kept;
    return 0;
}
