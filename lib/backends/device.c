#include "backends/device.h"

#include "base/root.h"
#include "base/text.h"
#include "probe/backends.h"

/* Enough for a CPU that is held up to leave its share to the others. */
#define GROUPS_PER_CPU 16

int hwf_accel_open(const struct hwf_accelerator *accelerator, struct hwf_accel_device **ret, struct hwf_error *error)
{
    const struct hwf_backend_kind *kind = hwf_backend_find(accelerator->backend);

    /* CUDA initialises every GPU that it sees, which takes time on each and wakes those that sleep. */
    if (accelerator->visible_devices)
        setenv("CUDA_VISIBLE_DEVICES", accelerator->visible_devices, true);
    if (!kind || !kind->open)
        return HWF_FAIL(error, -EINVAL, "the accelerator needs a backend that runs our kernels");

    int r = kind->open(accelerator, ret, error);
    if (r >= 0)
        (*ret)->shares_host_memory |= accelerator->shares_host_memory;
    return r;
}

static int64_t host_available_bytes(void)
{
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;
    HWF_AUTO_FREE char *text = hwf_root_open(NULL, &root) < 0 ? NULL : hwf_root_text(root, "proc/meminfo");
    const char *kib = text ? hwf_text_after(strstr(text, "MemAvailable:"), "MemAvailable:") : NULL;

    return kib ? strtoll(kib, NULL, 10) * HWF_KIB : INT64_MAX;
}

int hwf_accel_attach(struct hwf_accel_device *device, struct hwf_error *error)
{
    int r = device->driver->attach(device, error);

    /* The library of such a device knows nothing of what the host's programs hold. */
    if (r >= 0 && device->shares_host_memory) {
        int64_t available_bytes = host_available_bytes();

        device->memory_bytes = HWF_MIN(device->memory_bytes, available_bytes);
    }
    return r;
}

void hwf_accel_free(struct hwf_accel_device *device)
{
    device->driver->detach(device);
    free(device);
}

int hwf_accel_load(struct hwf_accel_device *device, enum hwf_program program, struct hwf_error *error)
{
    if (device->programs[program].handle)
        return 0;
    return device->driver->load(device, program, &device->programs[program], error);
}

void hwf_accel_unload(struct hwf_accel_device *device)
{
    for (enum hwf_program program = 0; program < HWF_PROGRAM_COUNT; program++) {
        if (device->programs[program].handle)
            device->driver->unload(device, program);
        device->programs[program] = (struct hwf_loaded_program){0};
    }
}

int hwf_accel_launch(struct hwf_accel_device *device, const struct hwf_launch *launch, struct hwf_error *error)
{
    int r = hwf_accel_load(device, launch->program, error);

    return r < 0 ? r : device->driver->launch(device, launch, error);
}

size_t hwf_accel_cover(const struct hwf_accel_device *device, size_t items)
{
    if (device->on_cpu)
        return device->compute_units * GROUPS_PER_CPU;
    return (items + device->group_size - 1) / device->group_size;
}
