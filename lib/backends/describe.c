#include "backends/describe.h"

#include <stdarg.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/text.h"

#define MAX_MEMORY_BYTES (64 * 1024 * HWF_GIB)
#define FASTEST_CLOCK_HZ INT64_C(20000000000)
#define MAX_NOTE 600

const json_t *hwf_known_addresses(const struct hwf_operation *call, const char *vendor)
{
    return json_object_get(json_object_get(call->arguments, "addresses"), vendor);
}

struct hwf_gpu *hwf_description_add_gpu(struct hwf_description *description, const char *vendor, const char *address)
{
    struct hwf_gpu *gpu = HWF_LIST_ADD(description->gpus);

    if (gpu) {
        hwf_text_set(&gpu->vendor, vendor);
        hwf_text_set(&gpu->pci_address, address);
    }
    return gpu;
}

void hwf_description_note(struct hwf_description *description, const char *format, ...)
{
    struct hwf_buffer note = {0};
    va_list arguments;

    if (description->note && strlen(description->note) > MAX_NOTE)
        return;
    if (description->note)
        hwf_buffer_printf(&note, "%s; ", description->note);
    va_start(arguments, format);
    hwf_buffer_vprintf(&note, format, arguments);
    va_end(arguments);
    free(description->note);
    description->note = hwf_buffer_take(&note);
}

int hwf_description_send(struct hwf_description *description, struct hwf_operation *call, struct hwf_error *error)
{
    size_t unplaced = 0, nameless = 0;

    if (call->stopping)
        return HWF_FAIL(error, -EINTR, "the probe was told to stop");
    HWF_EACH(gpu, description->gpus) {
        unplaced += !gpu->pci_address;
        nameless += !gpu->pci_address && !gpu->uuid;
    }
    if (nameless > 0 && nameless == description->gpus.count)
        return HWF_FAIL(error, -EBADMSG, "the library gives no valid PCI address for any device");
    if (unplaced > 0)
        hwf_description_note(description, "no valid PCI address for %zu of %zu devices", unplaced,
                             description->gpus.count);

    description->gpus.known = true;
    HWF_AUTO_JSON json_t *answer = hwf_record_to_json(&hwf_description_record, description);
    return call->send(call, answer);
}

struct hwf_integer hwf_believable_count(struct hwf_integer value, int64_t most)
{
    return value.known && value.value >= 1 && value.value <= most ? value : (struct hwf_integer){0};
}

struct hwf_integer hwf_believable_bytes(uint64_t value)
{
    return hwf_believable_count(hwf_integer((int64_t)value), MAX_MEMORY_BYTES);
}

struct hwf_integer hwf_believable_hz(struct hwf_integer value, int64_t factor)
{
    return hwf_believable_count(hwf_integer_scale(value, factor), FASTEST_CLOCK_HZ);
}

void hwf_gpu_set_launch_limits(struct hwf_gpu *gpu, const struct hwf_launch_limits *limits)
{
    gpu->max_clock_hz = hwf_believable_hz(limits->clock_khz, 1000);
    gpu->compute_units = hwf_believable_count(limits->compute_units, 65536);
    gpu->warp_size = hwf_believable_count(limits->warp_size, 1024);
    gpu->max_threads_per_block = hwf_believable_count(limits->threads_per_block, 1024 * 1024);
    gpu->max_grid_size_x = hwf_believable_count(limits->grid_size_x, UINT32_MAX);
    gpu->shared_memory_per_block_bytes = hwf_believable_count(limits->shared_memory_bytes, HWF_GIB);
}

void hwf_gpu_set_capability(struct hwf_gpu *gpu, int64_t major, int64_t minor)
{
    /* Each row counts from its minor number on, so later rows of one major number stand first. */
    static const struct {
        int major, minor;
        const char *name;
    } architectures[] = {
        {3, 0, "kepler"},     {5, 0, "maxwell"},    {6, 0, "pascal"},     {7, 5, "turing"},
        {7, 0, "volta"},      {8, 9, "ada"},        {8, 0, "ampere"},     {9, 0, "hopper"},
        {10, 0, "blackwell"}, {11, 0, "blackwell"}, {12, 0, "blackwell"},
    };

    if (major < 1 || major > 99 || minor < 0 || minor > 99)
        return;
    gpu->compute_capability = hwf_text_format("%d.%d", (int)major, (int)minor);
    for (size_t i = 0; i < HWF_COUNT(architectures) && !gpu->architecture; i++)
        if (architectures[i].major == major && architectures[i].minor <= minor)
            hwf_text_set(&gpu->architecture, architectures[i].name);
}

void hwf_gpu_set_model(struct hwf_gpu *gpu, const char *name)
{
    if (!hwf_text_equal(name, "AMD Radeon Graphics"))
        hwf_text_set(&gpu->model, name);
}
