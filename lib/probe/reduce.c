#include "probe/reduce.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/part.h"

#define DPU_TRANSFER_BYTES 8

static int check_device(const char *text, struct hwf_error *error)
{
    struct hwf_part part = hwf_part_of(text);

    if (part.type == HWF_PART_NODE || (part.class->find && !part.class->on_host))
        return 0;
    return HWF_FAIL(error, -EINVAL, "'%.80s' is no device to sum on; write node, gpu:ADDRESS, opencl:P.D or pim", text);
}

static int check_phase(const char *text, struct hwf_error *error)
{
    if (hwf_text_equal(text, "alloc") || hwf_text_equal(text, "load") || hwf_text_equal(text, "free"))
        return 0;
    return HWF_FAIL(error, -EINVAL, "'%.80s' is not a phase that can move; write alloc, load or free", text);
}

#define AT(member) offsetof(struct hwf_reduce_settings, member)

const struct hwf_setting hwf_reduce_settings_table[] = {
    {"device", HWF_SETTING_TEXT, AT(device), "node", "Sum on node, gpu:ADDRESS, opencl:PLATFORM.DEVICE or pim.",
     .check = check_device},
    {"elements", HWF_SETTING_INTEGER, AT(elements), NULL,
     "Sum so many elements; without it, enough to leave the host's caches.", .minimum = "1",
     .maximum = "1099511627776"},
    {"type", HWF_SETTING_CHOICE, AT(type), "int64", "Give the elements this type.", hwf_element_type_names},
    {"warm-up", HWF_SETTING_INTEGER, AT(warm_up), "1", "Run so many repetitions first that do not count.",
     .maximum = "500"},
    {"repetitions", HWF_SETTING_INTEGER, AT(repetitions), "5", "Time so many repetitions.", .minimum = "1",
     .maximum = "500"},
    {"scaling", HWF_SETTING_CHOICE, AT(scaling), "strong",
     "Count the elements for all units together (strong) or for each (weak).", hwf_scaling_names},
    {"units", HWF_SETTING_INTEGER, AT(units), NULL,
     "Use so many threads, work groups or DPUs; without it, the whole device.", .minimum = "1", .maximum = "65536"},
    {"inside", HWF_SETTING_WORDS, AT(inside), NULL, "Run these of alloc, load and free in each repetition, not once.",
     .check = check_phase},
    {"tasklets", HWF_SETTING_INTEGER, AT(tasklets), "16", "Run so many threads on each DPU.", .minimum = "1",
     .maximum = "16"},
    {"block-size", HWF_SETTING_SIZE, AT(block_bytes), "1024", "Have a tasklet fetch so much from MRAM at a time.",
     .minimum = "8", .maximum = "2048"},
    {"logs", HWF_SETTING_SWITCH, AT(logs), NULL, "Have each DPU print what it did, and show that."},
    {"program", HWF_SETTING_TEXT, AT(program), NULL, "Load the DPUs with this file instead of the installed one."},
    {0},
};

HWF_DEFINE_RECORD(hwf_reduce_order, "ReduceOrder") = {
    HWF_RECORD(hwf_reduce_order, accelerator, hwf_accelerator, "For node and pim, the device and the back end alone."),
    HWF_FIELD(hwf_reduce_order, options, "The command's, as strings by name."),
    HWF_FIELD(hwf_reduce_order, cpus, "All that may be used."),
    HWF_FIELD(hwf_reduce_order, core_cpus, "One of them on each core."),
    HWF_FIELD(hwf_reduce_order, default_bytes, "The size of an array that leaves the host's caches."),
    HWF_FIELD(hwf_reduce_order, room_bytes, "The host's memory that may be taken."),
    {0},
};

void hwf_reduce_settings_clear(struct hwf_reduce_settings *settings)
{
    hwf_settings_clear(hwf_reduce_settings_table, settings);
}

static int check_together(const json_t *options, const struct hwf_reduce_settings *settings, struct hwf_error *error)
{
    static const char *const of_dpus[] = {"tasklets", "block-size", "logs", "program"};

    for (size_t i = 0; i < HWF_COUNT(of_dpus); i++)
        if (json_object_get(options, of_dpus[i]) && !hwf_text_equal(settings->device, "pim"))
            return HWF_FAIL(error, -EINVAL, "--%s is for --device pim alone", of_dpus[i]);
    if (settings->block_bytes % DPU_TRANSFER_BYTES != 0)
        return HWF_FAIL(error, -EINVAL, "--block-size: a DPU fetches multiples of %d bytes, and %" PRId64 " is none",
                        DPU_TRANSFER_BYTES, settings->block_bytes);
    return 0;
}

int hwf_reduce_settings_parse(const json_t *options, struct hwf_reduce_settings *ret, struct hwf_error *error)
{
    struct hwf_error cause;

    if (hwf_settings_init(hwf_reduce_settings_table, ret) < 0)
        return HWF_NO_MEMORY(error);
    for (const struct hwf_setting *setting = hwf_reduce_settings_table; setting->key; setting++) {
        const char *text = json_string_value(json_object_get(options, setting->key));
        int r = text ? hwf_setting_parse(setting, ret, text, &cause) : 0;
        if (r < 0)
            return HWF_FAIL(error, r, "--%s: %s", setting->key, cause.message);
    }
    return check_together(options, ret, error);
}
