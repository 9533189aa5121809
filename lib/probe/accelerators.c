/* Which devices can be measured, and through which library. */
#include "probe/accelerators.h"
#include "base/text.h"
#include "model/part.h"
#include "probe/amd_matrix_cores.h"

HWF_DEFINE_RECORD(hwf_accelerator, "Accelerator") = {
    HWF_FIELD(hwf_accelerator, device, "gpu:ADDRESS, opencl:PLATFORM.DEVICE or pim."),
    HWF_FIELD(hwf_accelerator, backend, "cuda, opencl or upmem."),
    HWF_FIELD(hwf_accelerator, pci_address, "Of the GPU that it is, or is a partition of."),
    HWF_FIELD(hwf_accelerator, vendor, "Of that GPU: nvidia, amd or intel."),
    HWF_FIELD(hwf_accelerator, model, "Its name."),
    HWF_FIELD(hwf_accelerator, driver_version, "Results of another version are stale."),
    HWF_FIELD(hwf_accelerator, on_host, "Whether it is the node's own CPUs."),
    HWF_FIELD(hwf_accelerator, by_name_only, "Whether it is measured only where a user names it."),
    HWF_FIELD(hwf_accelerator, tensor_cores, "Whether it has them."),
    HWF_FIELD(hwf_accelerator, tells_clock, "Whether its clock under load can be read."),
    HWF_FIELD(hwf_accelerator, shares_host_memory, "Whether its memory is the host's."),
    HWF_FIELD(hwf_accelerator, busy, "What NVML last said; unknown where NVML does not answer for it."),
    HWF_FIELD(hwf_accelerator, benchmarks, "Their names."),
    HWF_FIELD(hwf_accelerator, opencl_platform, "An index into the platforms of /opencl."),
    HWF_FIELD(hwf_accelerator, opencl_device, "An index into that platform's devices."),
    HWF_FIELD(hwf_accelerator, cpus, "The nearest CPUs."),
    HWF_FIELD(hwf_accelerator, peers, "The PCI addresses of the GPUs that peer_copy writes to."),
    HWF_FIELD(hwf_accelerator, opencl_peers, "Their indexes among the devices of its platform."),
    HWF_FIELD(hwf_accelerator, visible_devices,
              "The UUIDs of the GPU and its peers, as CUDA_VISIBLE_DEVICES has them."),
    {0},
};

HWF_DEFINE_RECORD(hwf_accelerators, "Accelerators") = {
    HWF_RECORDS(hwf_accelerators, devices, hwf_accelerator, "GPUs first, ascending by address."),
    {0},
};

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
    return gpu->partitions.count > (hwf_text_equal(gpu->vendor, "amd") ? 1 : 0) ||
           hwf_text_equal(gpu->partition_mode, "mig");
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

    accelerator->shares_host_memory = gpu->shares_host_memory.value;
    if (hwf_text_equal(gpu->vendor, "nvidia") && has_answered(facts, "nvml"))
        borrowed.busy = hwf_flag(gpu->busy.known && gpu->busy.value);
    return hwf_record_fill(&hwf_accelerator_record, accelerator, &borrowed);
}

/*
 * Each peer costs a context, which takes a third of a second. So the peers are the GPUs at the other end of its own
 * links, or else just the next GPU: behind a switch, one peer already uses every link.
 */
static int choose_peers(const struct hwf_facts *facts, const struct hwf_gpu *gpu,
                        bool (*runs)(const struct hwf_facts *, const struct hwf_gpu *), struct hwf_strings *peers)
{
    HWF_EACH(link, gpu->peers) {
        const struct hwf_gpu *peer = find_gpu(facts, link->pci_address);
        if (peer && peer != gpu && runs(facts, peer) && hwf_strings_add(peers, peer->pci_address) < 0)
            return -ENOMEM;
    }
    size_t index = gpu - facts->gpus.gpus.items, count = facts->gpus.gpus.count;
    for (size_t step = 1; step < count && peers->count == 0; step++) {
        const struct hwf_gpu *peer = &facts->gpus.gpus.items[(index + step) % count];
        if (runs(facts, peer))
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

struct hwf_accelerator *hwf_accelerators_add(struct hwf_accelerators *list, const struct hwf_accelerator *accelerator)
{
    struct hwf_accelerator *added = HWF_LIST_ADD(list->devices);

    return added && hwf_record_fill(&hwf_accelerator_record, added, accelerator) >= 0 ? added : NULL;
}

struct hwf_accelerator hwf_accelerator_peer(const struct hwf_accelerator *accelerator, size_t index)
{
    const struct hwf_integers *devices = &accelerator->opencl_peers;

    return (struct hwf_accelerator){.backend = accelerator->backend,
                                    .pci_address = accelerator->peers.items[index],
                                    .opencl_platform = accelerator->opencl_platform,
                                    .opencl_device = index < devices->count ? hwf_integer(devices->items[index])
                                                                            : (struct hwf_integer){0}};
}

int hwf_list_cuda(const struct hwf_facts *facts, struct hwf_accelerators *list)
{
    HWF_EACH(gpu, facts->gpus.gpus) {
        struct hwf_part_text name = hwf_part_named(HWF_PART_GPU, gpu->pci_address);
        struct hwf_accelerator own = {.device = name.text,
                                      .tensor_cores = major_capability(gpu) >= FIRST_CAPABILITY_WITH_TENSOR_CORES,
                                      .tells_clock = true};
        if (!runs_cuda(facts, gpu))
            continue;

        struct hwf_accelerator *added = hwf_accelerators_add(list, &own);
        if (!added || choose_peers(facts, gpu, runs_cuda, &added->peers) < 0 || place_on_gpu(facts, gpu, added) < 0)
            return -ENOMEM;
        added->visible_devices = join_uuids(facts, gpu, &added->peers);
    }
    return 0;
}

static bool is_whole_amd(HWF_UNUSED const struct hwf_facts *facts, const struct hwf_gpu *gpu)
{
    return gpu && hwf_text_equal(gpu->vendor, "amd") && !is_divided(gpu);
}

/* Only AMD's OpenCL copies between GPUs, and only within one platform. */
static int add_opencl_peers(const struct hwf_facts *facts, const struct hwf_opencl_platform *platform,
                            const struct hwf_gpu *gpu, struct hwf_accelerator *accelerator)
{
    HWF_AUTO_STRINGS struct hwf_strings chosen = {0};

    if (choose_peers(facts, gpu, is_whole_amd, &chosen) < 0)
        return -ENOMEM;
    HWF_EACH(device, platform->devices) {
        if (!device->pci_address || !hwf_strings_contain(&chosen, device->pci_address))
            continue;

        int64_t *index = HWF_LIST_ADD(accelerator->opencl_peers);
        if (!index || hwf_strings_add(&accelerator->peers, device->pci_address) < 0)
            return -ENOMEM;
        *index = device - platform->devices.items;
    }
    return 0;
}

/* A whole GPU is listed as gpu:ADDRESS. Its other name, opencl:P.D, picks OpenCL where CUDA reaches it too. */
static int add_opencl(const struct hwf_facts *facts, size_t platform, size_t index, struct hwf_accelerators *list)
{
    const struct hwf_opencl_device *device = &facts->opencl.platforms.items[platform].devices.items[index];
    const struct hwf_gpu *gpu = find_gpu(facts, device->pci_address);
    struct hwf_short_text id = hwf_opencl_device_id(&(struct hwf_opencl_platform){.index = (int64_t)platform},
                                                    &(struct hwf_opencl_device){.index = (int64_t)index});
    struct hwf_part_text address = hwf_part_named(HWF_PART_GPU, gpu ? gpu->pci_address : NULL);
    char *names[] = {id.text, gpu && !is_divided(gpu) ? address.text : NULL};

    for (size_t i = 0; i < HWF_COUNT(names) && names[i]; i++) {
        struct hwf_accelerator own = {.device = names[i],
                                      .model = device->board_name ? device->board_name : device->name,
                                      .driver_version = device->driver_version,
                                      .on_host = hwf_text_equal(device->type, "cpu"),
                                      .by_name_only = i == 0 && names[1],
                                      .tensor_cores = hwf_amd_matrix_cores_of(device->name) != NULL,
                                      .tells_clock = is_whole_amd(facts, gpu),
                                      .opencl_platform = hwf_integer(platform),
                                      .opencl_device = hwf_integer(index)};
        struct hwf_accelerator *added = hwf_accelerators_add(list, &own);
        if (!added || (gpu && place_on_gpu(facts, gpu, added) < 0))
            return -ENOMEM;
        if (i > 0 && is_whole_amd(facts, gpu) &&
            add_opencl_peers(facts, &facts->opencl.platforms.items[platform], gpu, added) < 0)
            return -ENOMEM;
    }
    return 0;
}

int hwf_list_opencl(const struct hwf_facts *facts, struct hwf_accelerators *list)
{
    for (size_t platform = 0; platform < facts->opencl.platforms.count; platform++)
        for (size_t index = 0; index < facts->opencl.platforms.items[platform].devices.count; index++)
            if (add_opencl(facts, platform, index, list) < 0)
                return -ENOMEM;
    return 0;
}

/* Whether there are any, libdpu will say. To open a rank takes it away from jobs. */
int hwf_list_upmem(HWF_UNUSED const struct hwf_facts *facts, struct hwf_accelerators *list)
{
    const struct hwf_accelerator pim = {.device = "pim", .model = "UPMEM", .by_name_only = true};

    return hwf_accelerators_add(list, &pim) ? 0 : -ENOMEM;
}

const char *hwf_why_gpu_is_unlisted(const struct hwf_facts *facts, const char *address)
{
    const struct hwf_gpu *gpu = find_gpu(facts, address);

    return !gpu              ? "is not here"
           : is_divided(gpu) ? "is divided into partitions"
                             : "is reached by neither CUDA nor OpenCL";
}
