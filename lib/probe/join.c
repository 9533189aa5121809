#include "probe/join.h"

#include "base/cleanup.h"
#include "base/text.h"

static const char *address_by_uuid(const struct hwf_gpus *gpus, const char *uuid)
{
    HWF_EACH(gpu, gpus->gpus)
        if (uuid && hwf_text_equal(gpu->uuid, uuid))
            return gpu->pci_address;
    return NULL;
}

/* A device whose library gives no address may still be known, by its UUID, to the kernel or to another library. */
static const char *find_address(const struct hwf_gpu *device, const struct hwf_gpus *discovered,
                                const struct hwf_description *const *descriptions, size_t count)
{
    const char *address = device->pci_address ? device->pci_address : address_by_uuid(discovered, device->uuid);

    for (size_t i = 0; i < count && !address && device->uuid; i++)
        HWF_EACH(other, descriptions[i]->gpus)
            if (other->pci_address && hwf_text_equal(other->uuid, device->uuid))
                address = other->pci_address;
    return address;
}

static int add_as_partition(struct hwf_gpu *gpu, const struct hwf_gpu *device)
{
    struct hwf_gpu_partition part = {.memory_bytes = device->memory_bytes, .compute_units = device->compute_units};

    return hwf_gpu_add_partition(gpu, &part);
}

/* AMD's libraries show each partition as a device, at a PCI function that does not exist. */
static int add_device(struct hwf_gpus *whole, const struct hwf_gpu *device, const char *address,
                      const struct hwf_gpus *discovered)
{
    bool is_amd = hwf_text_equal(device->vendor, "amd");
    struct hwf_short_text physical =
        is_amd && !hwf_gpus_find(discovered, address) ? hwf_gpu_address_base(address) : hwf_gpu_address_parse(address);
    struct hwf_gpu *gpu = hwf_gpus_find(whole, physical.text);

    if (!gpu) {
        gpu = hwf_gpus_find_or_add(whole, physical.text);
        return gpu ? hwf_record_fill(&hwf_gpu_record, gpu, device) : -ENOMEM;
    }

    int r = gpu->partitions.count == 0 ? add_as_partition(gpu, gpu) : 0;
    return r < 0 ? r : add_as_partition(gpu, device);
}

static bool is_partitioned(const struct hwf_gpu *gpu)
{
    return gpu && (gpu->partitions.count > 0 || hwf_text_equal(gpu->partition_mode, "mig"));
}

/* A library that computes sees some partitions of such a GPU, and their figures are not those of the whole. */
static void forget_figures_of_a_part(struct hwf_gpu *device)
{
    device->memory_bytes = device->compute_units = (struct hwf_integer){0};
    hwf_text_set(&device->uuid, NULL);
}

static int add_description(struct hwf_gpus *told, const struct hwf_gpus *discovered,
                           const struct hwf_description *const *descriptions, size_t count, size_t index)
{
    HWF_CLEANUP(hwf_gpus_clear) struct hwf_gpus whole = {0};
    HWF_AUTO_STRINGS struct hwf_strings seen = {0};

    HWF_EACH(device, descriptions[index]->gpus) {
        const char *address = find_address(device, discovered, descriptions, count);

        /* Two OpenCL platforms may show one device, and CUDA several slices of one. */
        if (!address || hwf_strings_contain(&seen, address))
            continue;
        if (hwf_strings_add(&seen, address) < 0 || add_device(&whole, device, address, discovered) < 0)
            return -ENOMEM;
    }
    HWF_EACH(device, whole.gpus) {
        struct hwf_gpu *gpu = hwf_gpus_find_or_add(told, device->pci_address);

        if (is_partitioned(gpu) || is_partitioned(hwf_gpus_find(discovered, device->pci_address)))
            forget_figures_of_a_part(device);
        if (!gpu || hwf_record_fill(&hwf_gpu_record, gpu, device) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The kernel's word is the fresher and goes first, but for the name, and for a link that was read under load. */
static int add_to_discovered(struct hwf_gpu *gpu, const struct hwf_gpu *told)
{
    if (told->model)
        hwf_text_set(&gpu->model, told->model);
    if (told->busy.value && told->pcie.generation.known)
        gpu->pcie.generation = told->pcie.generation;
    if (told->busy.value && told->pcie.width.known)
        gpu->pcie.width = told->pcie.width;

    /* Load says nothing about a link that was read at another time. */
    bool link_is_the_kernels = gpu->pcie.generation.known && !told->pcie.generation.known;
    struct hwf_flag busy = gpu->busy;
    int r = hwf_record_fill(&hwf_gpu_record, gpu, told);
    if (link_is_the_kernels && told->busy.value)
        gpu->busy = busy;
    return r;
}

int hwf_join_gpus(struct hwf_gpus *gpus, const struct hwf_description *const *descriptions, size_t count,
                  const struct hwf_strings *ever_discovered)
{
    HWF_CLEANUP(hwf_gpus_clear) struct hwf_gpus told = {0};

    for (size_t i = 0; i < count; i++) {
        int r = add_description(&told, gpus, descriptions, count, i);
        if (r < 0)
            return r;
    }
    HWF_EACH(device, told.gpus) {
        if (!hwf_gpus_find(gpus, device->pci_address) && hwf_strings_contain(ever_discovered, device->pci_address))
            continue;

        struct hwf_gpu *gpu = hwf_gpus_find_or_add(gpus, device->pci_address);
        if (!gpu || add_to_discovered(gpu, device) < 0)
            return -ENOMEM;
    }
    hwf_gpus_sort(gpus);
    return hwf_gpus_forget_false_ids(gpus);
}

static bool lists(const struct hwf_description *description, const struct hwf_gpu *gpu)
{
    HWF_EACH(told, description->gpus)
        if (told->pci_address ? hwf_text_equal(told->pci_address, gpu->pci_address)
                              : gpu->uuid && hwf_text_equal(told->uuid, gpu->uuid))
            return true;
    return false;
}

void hwf_join_listed(struct hwf_gpus *gpus, const struct hwf_description *description, const char *vendor)
{
    bool is_whole = vendor && !description->may_hide_gpus;

    HWF_EACH(told, description->gpus)
        is_whole &= told->pci_address != NULL;
    HWF_EACH(gpu, gpus->gpus) {
        bool listed = lists(description, gpu);

        if (listed || (is_whole && hwf_text_equal(gpu->vendor, vendor)))
            gpu->listed = hwf_flag(listed);
    }
}
