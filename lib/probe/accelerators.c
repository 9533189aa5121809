/* Which devices can be measured, and through which library. */
#include "base/text.h"
#include "probe/measure.h"

static const struct hwf_field accelerator_fields[] = {
    HWF_FIELD(hwf_accelerator, device, "gpu:ADDRESS, opencl:PLATFORM.DEVICE or pim."),
    HWF_FIELD(hwf_accelerator, backend, "cuda, opencl or upmem."),
    HWF_FIELD(hwf_accelerator, pci_address, "Of the GPU that it is, or is a partition of."),
    HWF_FIELD(hwf_accelerator, vendor, "Of that GPU: nvidia, amd or intel."),
    HWF_FIELD(hwf_accelerator, model, "Its name."),
    HWF_FIELD(hwf_accelerator, driver_version, "Results of another version are stale."),
    HWF_FIELD(hwf_accelerator, on_host, "Whether it is the node's own CPUs."),
    HWF_FIELD(hwf_accelerator, busy, "What NVML last said; unknown where NVML does not answer for it."),
    HWF_FIELD(hwf_accelerator, benchmarks, "Their names."),
    HWF_FIELD(hwf_accelerator, opencl_platform, "An index into the platforms of /opencl."),
    HWF_FIELD(hwf_accelerator, opencl_device, "An index into that platform's devices."),
    HWF_FIELD(hwf_accelerator, cpus, "The nearest CPUs."),
    HWF_FIELD(hwf_accelerator, peers, "The PCI addresses of the GPUs that peer_copy writes to."),
    HWF_FIELD(hwf_accelerator, visible_devices,
              "The UUIDs of the GPU and its peers, as CUDA_VISIBLE_DEVICES has them."),
    {0},
};
HWF_DEFINE_RECORD(hwf_accelerator, "Accelerator", accelerator_fields);

static const struct hwf_field accelerators_fields[] = {
    HWF_RECORDS(hwf_accelerators, devices, hwf_accelerator, "GPUs first, ascending by address."),
    {0},
};
HWF_DEFINE_RECORD(hwf_accelerators, "Accelerators", accelerators_fields);

#define COMMON_BENCHMARKS \
    "fp32_simd fp64_simd memory_read memory_triad spmv host_to_device device_to_host launch_latency"
#define FIRST_CAPABILITY_WITH_OUR_PTX 5
#define FIRST_CAPABILITY_WITH_TENSOR_CORES 7

/* A back end that failed later keeps its last good answer, and the time of it. */
static bool has_answered(const struct hwf_facts *facts, const char *name)
{
    HWF_EACH(backend, facts->gpus.backends)
        if (hwf_text_equal(backend->name, name))
            return backend->status == HWF_BACKEND_OK ||
                   (backend->status != HWF_BACKEND_ABSENT && backend->observed_at.known);
    return false;
}

/* The libraries see one slice of a divided GPU at a time, and its figures are not those of the whole. */
static bool is_divided(const struct hwf_gpu *gpu)
{
    return gpu->partitions.count > (hwf_text_equal(gpu->vendor, "amd") ? 1 : 0);
}

static long major_capability(const struct hwf_gpu *gpu)
{
    return gpu->compute_capability ? strtol(gpu->compute_capability, NULL, 10) : 0;
}

static bool runs_cuda(const struct hwf_facts *facts, const struct hwf_gpu *gpu)
{
    return gpu->pci_address && hwf_text_equal(gpu->vendor, "nvidia") && !is_divided(gpu) &&
           major_capability(gpu) >= FIRST_CAPABILITY_WITH_OUR_PTX && has_answered(facts, "cuda");
}

/* An AMD partition has its number in the place of the PCI function. */
static const struct hwf_gpu *find_gpu(const struct hwf_facts *facts, const char *address)
{
    const struct hwf_gpu *gpu = hwf_gpus_find(&facts->gpus, address);
    const struct hwf_gpu *whole = hwf_gpus_find(&facts->gpus, hwf_gpu_address_base(address).text);

    return !gpu && whole && is_divided(whole) ? whole : gpu;
}

static int place_on_gpu(const struct hwf_facts *facts, const struct hwf_gpu *gpu, struct hwf_accelerator *accelerator)
{
    struct hwf_accelerator borrowed = {.pci_address = gpu->pci_address,
                                       .vendor = gpu->vendor,
                                       .model = gpu->model,
                                       .driver_version = gpu->driver_version,
                                       .cpus = gpu->cpus};

    if (hwf_text_equal(gpu->vendor, "nvidia") && has_answered(facts, "nvml"))
        borrowed.busy = hwf_flag(gpu->busy.known && gpu->busy.value);
    return hwf_record_fill(&hwf_accelerator_record, accelerator, &borrowed);
}

/*
 * Each peer costs a context, which takes a third of a second. So the peers are the GPUs at the other end of its own
 * links, or else just the next GPU: behind a switch, one peer already uses every link.
 */
static int choose_peers(const struct hwf_facts *facts, const struct hwf_gpu *gpu, struct hwf_strings *peers)
{
    HWF_EACH(link, gpu->peers) {
        const struct hwf_gpu *peer = find_gpu(facts, link->pci_address);
        if (peer && peer != gpu && runs_cuda(facts, peer) && hwf_strings_add(peers, peer->pci_address) < 0)
            return -ENOMEM;
    }
    size_t index = gpu - facts->gpus.gpus.items, count = facts->gpus.gpus.count;
    for (size_t step = 1; step < count && peers->count == 0; step++) {
        const struct hwf_gpu *peer = &facts->gpus.gpus.items[(index + step) % count];
        if (runs_cuda(facts, peer))
            return hwf_strings_add(peers, peer->pci_address);
    }
    return 0;
}

/* A new string, or NULL where one of the GPUs has no UUID. */
static char *join_uuids(const struct hwf_facts *facts, const struct hwf_gpu *gpu, const struct hwf_strings *peers)
{
    HWF_AUTO_BUFFER struct hwf_buffer uuids = {0};

    for (size_t i = 0; i <= peers->count; i++) {
        const char *uuid = i == 0 ? gpu->uuid : find_gpu(facts, peers->items[i - 1])->uuid;
        if (!hwf_text_after(uuid, "GPU-"))
            return NULL;
        hwf_buffer_separate(&uuids, ",");
        hwf_buffer_add(&uuids, uuid);
    }
    return hwf_buffer_take(&uuids);
}

static int describe_cuda(const struct hwf_facts *facts, const struct hwf_gpu *gpu, struct hwf_accelerator *ret)
{
    ret->device = hwf_text_format("gpu:%s", gpu->pci_address);
    ret->backend = strdup("cuda");
    if (!ret->device || !ret->backend || choose_peers(facts, gpu, &ret->peers) < 0 ||
        hwf_strings_split(&ret->benchmarks, COMMON_BENCHMARKS " clock", " ") < 0)
        return -ENOMEM;
    if (major_capability(gpu) >= FIRST_CAPABILITY_WITH_TENSOR_CORES &&
        hwf_strings_add(&ret->benchmarks, "fp16_tensor") < 0)
        return -ENOMEM;
    if (ret->peers.count > 0 && hwf_strings_add(&ret->benchmarks, "peer_copy") < 0)
        return -ENOMEM;
    ret->visible_devices = join_uuids(facts, gpu, &ret->peers);
    return place_on_gpu(facts, gpu, ret);
}

static int describe_opencl(const struct hwf_facts *facts, size_t platform, size_t index, struct hwf_accelerator *ret)
{
    const struct hwf_opencl_device *device = &facts->opencl.platforms.items[platform].devices.items[index];
    const struct hwf_gpu *gpu = find_gpu(facts, device->pci_address);

    ret->device = hwf_text_format("opencl:%zu.%zu", platform, index);
    ret->backend = strdup("opencl");
    ret->on_host = hwf_text_equal(device->type, "cpu");
    ret->opencl_platform = hwf_integer(platform);
    ret->opencl_device = hwf_integer(index);
    hwf_text_set(&ret->model, device->board_name ? device->board_name : device->name);
    hwf_text_set(&ret->driver_version, device->driver_version);
    if (!ret->device || !ret->backend || hwf_strings_split(&ret->benchmarks, COMMON_BENCHMARKS, " ") < 0)
        return -ENOMEM;
    return gpu ? place_on_gpu(facts, gpu, ret) : 0;
}

/* Every OpenCL device under its own name, whether or not it is a GPU. */
static int list_opencl(const struct hwf_facts *facts, struct hwf_accelerators *ret)
{
    for (size_t platform = 0; platform < facts->opencl.platforms.count; platform++)
        for (size_t index = 0; index < facts->opencl.platforms.items[platform].devices.count; index++) {
            struct hwf_accelerator *added = HWF_LIST_ADD(ret->devices);
            if (!added || describe_opencl(facts, platform, index, added) < 0)
                return -ENOMEM;
        }
    return 0;
}

static int add_copy(struct hwf_accelerators *list, const struct hwf_accelerator *accelerator, const char *gpu_address)
{
    struct hwf_accelerator *added = HWF_LIST_ADD(list->devices);

    if (!added || (gpu_address && !(added->device = hwf_text_format("gpu:%s", gpu_address))))
        return -ENOMEM;
    return hwf_record_fill(&hwf_accelerator_record, added, accelerator);
}

static int add_gpu(const struct hwf_facts *facts, const struct hwf_gpu *gpu, const struct hwf_accelerators *opencl,
                   struct hwf_accelerators *list)
{
    if (runs_cuda(facts, gpu)) {
        struct hwf_accelerator *added = HWF_LIST_ADD(list->devices);
        return added ? describe_cuda(facts, gpu, added) : -ENOMEM;
    }
    HWF_EACH(device, opencl->devices)
        if (device->pci_address && hwf_text_equal(device->pci_address, gpu->pci_address) && !is_divided(gpu))
            return add_copy(list, device, gpu->pci_address);
    return 0;
}

int hwf_accelerators_list(const struct hwf_facts *facts, struct hwf_accelerators *ret)
{
    HWF_CLEANUP(hwf_accelerators_clear) struct hwf_accelerators opencl = {0}, list = {.devices.known = true};

    if (list_opencl(facts, &opencl) < 0)
        return -ENOMEM;
    HWF_EACH(gpu, facts->gpus.gpus)
        if (add_gpu(facts, gpu, &opencl, &list) < 0)
            return -ENOMEM;
    HWF_EACH(device, opencl.devices) {
        const struct hwf_gpu *gpu = find_gpu(facts, device->pci_address);
        if ((!gpu || is_divided(gpu)) && add_copy(&list, device, NULL) < 0)
            return -ENOMEM;
    }
    *ret = list;
    list = (struct hwf_accelerators){0};
    return 0;
}

/* Whether there are any, libdpu will say: a container may not see them in sysfs. */
static int describe_pim(struct hwf_accelerator *ret)
{
    const struct hwf_accelerator pim = {.device = "pim", .backend = "upmem", .model = "UPMEM"};

    if (hwf_strings_split(&ret->benchmarks, "memory_read host_to_device", " ") < 0)
        return -ENOMEM;
    return hwf_record_fill(&hwf_accelerator_record, ret, &pim);
}

/* nvidia-smi writes 00000000:3B:00.0, and lspci leaves the domain out. */
static char *usual_name(const char *device)
{
    struct hwf_short_text address = hwf_gpu_address_parse(hwf_text_after(device, "gpu:"));

    return *address.text ? hwf_text_format("gpu:%s", address.text) : strdup(device);
}

static int explain_absence(const struct hwf_facts *facts, const char *name, const struct hwf_accelerators *list,
                           struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer names = {0};
    const struct hwf_gpu *gpu = find_gpu(facts, hwf_text_after(name, "gpu:"));
    const char *why = "is not here";

    if (gpu)
        why = is_divided(gpu) ? "is divided into partitions" : "is reached by neither CUDA nor OpenCL";
    HWF_EACH(accelerator, list->devices) {
        hwf_buffer_separate(&names, ", ");
        hwf_buffer_add(&names, accelerator->device);
    }
    if (names.length == 0)
        return HWF_FAIL(error, -ENODEV,
                        "device '%.80s' %s; no GPU or OpenCL device answers ('hwfacts show gpus' says why)", name, why);
    return HWF_FAIL(error, -ENODEV, "device '%.80s' %s; the accelerators are %s", name, why, hwf_buffer_text(&names));
}

int hwf_accelerator_find(const struct hwf_facts *facts, const char *device, struct hwf_accelerator *ret,
                         struct hwf_error *error)
{
    HWF_CLEANUP(hwf_accelerators_clear) struct hwf_accelerators list = {0}, opencl = {0};
    HWF_AUTO_FREE char *name = usual_name(device);

    if (hwf_text_equal(device, "pim"))
        return describe_pim(ret) < 0 ? HWF_NO_MEMORY(error) : 0;
    if (!name || hwf_accelerators_list(facts, &list) < 0 || list_opencl(facts, &opencl) < 0)
        return HWF_NO_MEMORY(error);
    HWF_EACH(accelerator, (hwf_text_after(name, "opencl:") ? &opencl : &list)->devices)
        if (hwf_text_equal(accelerator->device, name))
            return hwf_record_fill(&hwf_accelerator_record, ret, accelerator) < 0 ? HWF_NO_MEMORY(error) : 0;
    return explain_absence(facts, name, &list, error);
}
