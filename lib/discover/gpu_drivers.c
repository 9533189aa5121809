#include "discover/gpu_drivers.h"

#include "discover/scan.h"

/* A GPU's folder. The first argument of the format is its address. */
#define GPU SYS_PCI "/%s/"
#define NVIDIA "proc/driver/nvidia"
#define MEGA INT64_C(1000000)
/* The firmware counts milliseconds, and the driver keeps its answer for some. */
#define COUNTING_USEC (20 * HWF_MSEC)

/* The open and the closed module word the line differently; in both the version is the first word like "550.54". */
static char *read_nvidia_version(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *text = hwf_root_text(root, NVIDIA "/version");
    HWF_AUTO_STRINGS struct hwf_strings words = {0};

    if (!hwf_text_after(text, "NVRM version:"))
        return NULL;
    text[strcspn(text, "\n")] = '\0';
    hwf_strings_split(&words, text, " \t\r");
    HWF_EACH(word, words)
        if (strchr(*word, '.') && strspn(*word, "0123456789.") == strlen(*word))
            return strdup(*word);
    return NULL;
}

/* A new string. Until a GPU is first opened, the module writes question marks for what it does not yet know. */
static char *nvidia_value(const char *text, const char *key)
{
    HWF_AUTO_FREE char *value = hwf_find_value(text, key);

    return value && !strstr(value, "??") ? hwf_firmware_fact(value) : NULL;
}

static void read_nvidia_information(const struct hwf_root *root, const char *folder, struct hwf_gpu *gpu)
{
    HWF_AUTO_FREE char *text = hwf_root_text(root, NVIDIA "/gpus/%s/information", folder);
    HWF_AUTO_FREE char *minor_text = nvidia_value(text, "Device Minor");
    int minor = hwf_numbered(minor_text, "");

    hwf_replace_text(&gpu->model, nvidia_value(text, "Model"));
    hwf_replace_text(&gpu->uuid, nvidia_value(text, "GPU UUID"));
    hwf_replace_text(&gpu->firmware_version, nvidia_value(text, "Video BIOS"));
    if (minor >= 0 && minor < 256)
        hwf_replace_text(&gpu->device_file, hwf_text_format("/dev/nvidia%d", minor));
}

static int read_nvidia(const struct hwf_root *root, struct hwf_gpus *gpus)
{
    HWF_AUTO_STRINGS struct hwf_strings folders = hwf_root_list(root, NVIDIA "/gpus");
    HWF_AUTO_FREE char *version = read_nvidia_version(root);
    bool bus_shows_gpus = false;

    HWF_EACH(gpu, gpus->gpus)
        bus_shows_gpus |= hwf_text_equal(gpu->vendor, "nvidia");
    HWF_EACH(folder, folders) {
        struct hwf_short_text address = hwf_gpu_address_parse(*folder);
        /* The driver keeps the folder of a GPU that has left the bus while it is in use. */
        if (!*address.text || (bus_shows_gpus && !hwf_gpus_find(gpus, address.text)))
            continue;

        struct hwf_gpu *gpu = hwf_gpus_find_or_add(gpus, address.text);
        if (!gpu)
            return -ENOMEM;
        /* The folder may outlast the GPU's move to another driver. */
        if (gpu->driver && !hwf_text_equal(gpu->driver, "nvidia"))
            continue;
        hwf_text_set(&gpu->vendor, "nvidia");
        hwf_text_set(&gpu->driver, "nvidia");
        /* The module powers the GPU up to write that file. */
        if (!gpu->suspended.value)
            read_nvidia_information(root, *folder, gpu);
    }
    HWF_EACH(gpu, gpus->gpus)
        if (version && hwf_text_equal(gpu->driver, "nvidia"))
            hwf_text_set(&gpu->driver_version, version);
    return 0;
}

/* A new string with the first name in a folder of the GPU that starts with PREFIX, or NULL. */
static char *first_entry(const struct hwf_root *root, const struct hwf_gpu *gpu, const char *folder, const char *prefix)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, GPU "%s", gpu->pci_address, folder);

    HWF_EACH(name, names)
        if (hwf_text_after(*name, prefix))
            return strdup(*name);
    return NULL;
}

static void read_power_state(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    HWF_AUTO_FREE char *status = hwf_root_text(root, GPU "power/runtime_status", gpu->pci_address);

    if (status)
        gpu->suspended = hwf_flag(hwf_text_equal(status, "suspended") || hwf_text_equal(status, "suspending"));
}

static void read_render_node(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    HWF_AUTO_FREE char *node = first_entry(root, gpu, "drm", "renderD");

    if (node && !gpu->device_file)
        gpu->device_file = hwf_text_format("/dev/dri/%s", node);
}

static void read_amd_partition_mode(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    HWF_AUTO_FREE char *compute = hwf_root_text(root, GPU "current_compute_partition", gpu->pci_address);
    HWF_AUTO_FREE char *memory = hwf_root_text(root, GPU "current_memory_partition", gpu->pci_address);

    if (compute)
        gpu->partition_mode = hwf_text_format("%s%s%s", compute, memory ? "/" : "", memory ? memory : "");
}

/* The file has a line for each level, from the lowest up, and a star on the current one. */
static bool amd_clock_is_lowest(const struct hwf_root *root, const char *address)
{
    HWF_AUTO_FREE char *levels = hwf_root_text(root, GPU "pp_dpm_sclk", address);
    const char *star = levels ? strchr(levels, '*') : NULL;

    return star && star < levels + strcspn(levels, "\n") && strchr(star, '\n');
}

static struct hwf_number read_watts(const struct hwf_root *root, const char *address, const char *monitor,
                                    const char *file)
{
    struct hwf_integer microwatts = hwf_root_integer(root, GPU "hwmon/%s/%s", address, monitor, file);

    return microwatts.value > 0 ? hwf_number(microwatts.value / 1e6) : (struct hwf_number){0};
}

struct hwf_integer hwf_amd_clock_hz(const struct hwf_root *root, const char *pci_address)
{
    struct hwf_gpu gpu = {.pci_address = (char *)pci_address};
    HWF_AUTO_FREE char *monitor = pci_address ? first_entry(root, &gpu, "hwmon", "hwmon") : NULL;

    return monitor ? hwf_root_integer(root, GPU "hwmon/%s/freq1_input", pci_address, monitor) : (struct hwf_integer){0};
}

/* Counts need a second reading. That is spared an idle GPU, whose clock nothing holds down. */
static void read_amd_throttling(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    struct hwf_amd_limiters before = hwf_amd_limiters_read(root, gpu->pci_address), after = before;

    if (before.counted && gpu->busy.known && !gpu->busy.value) {
        gpu->throttle_reasons.known = true;
        return;
    }
    if (before.counted && hwf_root_is_host(root)) {
        usleep(COUNTING_USEC);
        after = hwf_amd_limiters_read(root, gpu->pci_address);
    }
    hwf_amd_throttle_reasons(&before, &after, &gpu->throttle_reasons);
}

/* Each of these files asks the hardware. */
static void read_amd_state(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    const char *address = gpu->pci_address;
    HWF_AUTO_FREE char *monitor = first_entry(root, gpu, "hwmon", "hwmon");
    struct hwf_integer load = hwf_root_integer(root, GPU "gpu_busy_percent", address);

    if (load.known && load.value >= 0 && load.value <= 100)
        gpu->busy = hwf_flag(load.value >= HWF_GPU_BUSY_PERCENT && !amd_clock_is_lowest(root, address));
    read_amd_throttling(root, gpu);
    hwf_discover_amd_errors(root, gpu);
    read_amd_partition_mode(root, gpu);
    if (!monitor)
        return;
    gpu->power_limit_watts = read_watts(root, address, monitor, "power1_cap");
    gpu->default_power_limit_watts = read_watts(root, address, monitor, "power1_cap_default");
}

static void read_amdgpu(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    const char *address = gpu->pci_address;
    struct hwf_integer memory = hwf_root_integer(root, GPU "mem_info_vram_total", address);
    HWF_AUTO_FREE char *id = hwf_root_text(root, GPU "unique_id", address);

    hwf_replace_text(&gpu->model, hwf_root_text(root, GPU "product_name", address));
    hwf_replace_text(&gpu->serial_number, hwf_root_text(root, GPU "serial_number", address));
    hwf_replace_text(&gpu->firmware_version, hwf_root_text(root, GPU "vbios_version", address));
    if (id && !gpu->uuid)
        gpu->uuid = hwf_text_format("GPU-%s", id);
    if (memory.value > 0)
        gpu->memory_bytes = memory;
    if (!gpu->suspended.value)
        read_amd_state(root, gpu);
}

static void read_i915(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    HWF_AUTO_FREE char *card = first_entry(root, gpu, "drm", "card");
    if (!card)
        return;

    struct hwf_integer mhz = hwf_root_integer(root, GPU "drm/%s/gt_RP0_freq_mhz", gpu->pci_address, card);
    struct hwf_integer bytes = hwf_root_integer(root, GPU "drm/%s/lmem_total_bytes", gpu->pci_address, card);
    gpu->max_clock_hz = hwf_integer_scale(mhz, MEGA);
    gpu->memory_bytes = hwf_integer_scale(bytes, 1);
}

static void read_xe(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    const char *address = gpu->pci_address;
    int64_t total = 0;

    for (int tile = 0; hwf_root_exists(root, GPU "tile%d", address, tile); tile++) {
        struct hwf_integer bytes = hwf_root_hex(root, GPU "tile%d/physical_vram_size_bytes", address, tile);

        if (bytes.value <= 0 || __builtin_add_overflow(total, bytes.value, &total)) {
            total = 0;
            break;
        }
    }
    gpu->memory_bytes = hwf_integer_scale(hwf_integer(total), 1);
    /* Unlike i915, xe powers the GPU up to answer. */
    if (!gpu->suspended.value)
        gpu->max_clock_hz = hwf_integer_scale(hwf_root_integer(root, GPU "tile0/gt0/freq0/rp0_freq", address), MEGA);
}

static void read_driver(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    if (hwf_text_equal(gpu->vendor, "amd"))
        read_amdgpu(root, gpu);
    else if (hwf_text_equal(gpu->driver, "xe"))
        read_xe(root, gpu);
    else if (hwf_text_equal(gpu->vendor, "intel"))
        read_i915(root, gpu);

    /* Intel divides a GPU by SR-IOV, whose functions are PCI devices of their own. */
    if (hwf_text_equal(gpu->driver, "xe") || hwf_text_equal(gpu->driver, "i915"))
        gpu->partitions.known = true;
    /* Under NVIDIA's driver the render node is for display; programs that compute open /dev/nvidiaN. */
    if (!hwf_text_equal(gpu->driver, "nvidia"))
        read_render_node(root, gpu);
    /* Only a module from outside the kernel's tree has a version. */
    if (gpu->driver && !gpu->driver_version && !strchr(gpu->driver, '/'))
        gpu->driver_version = hwf_root_text(root, "sys/module/%s/version", gpu->driver);
}

int hwf_discover_gpu_drivers(const struct hwf_root *root, struct hwf_gpus *gpus)
{
    if (!root)
        return hwf_gpus_forget_false_ids(gpus);
    HWF_EACH(gpu, gpus->gpus)
        read_power_state(root, gpu);

    int r = read_nvidia(root, gpus);
    if (r >= 0)
        r = hwf_discover_kfd(root, gpus);
    if (r < 0)
        return r;

    HWF_EACH(gpu, gpus->gpus)
        read_driver(root, gpu);
    hwf_gpus_sort(gpus);
    return hwf_gpus_forget_false_ids(gpus);
}
