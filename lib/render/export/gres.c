/* Lines for Slurm's gres.conf, one for each GPU, in PCI order. */
#include <inttypes.h>

#include "render/export/formats.h"
#include "render/export/gres.h"

static const char *address_of(const struct hwf_slurm_gpu *gpu)
{
    return gpu->gpu->pci_address ? gpu->gpu->pci_address : "without an address";
}

const char *hwf_gres_file(const struct hwf_slurm_gpu *gpu)
{
    return gpu->partition ? gpu->partition->device_file : gpu->gpu->device_file;
}

/* The minor number is not the GPU's place in PCI order, and a wrong guess would give jobs the wrong GPU in silence. */
static void write_file(const struct hwf_slurm_gpu *gpu, struct hwf_buffer *out, struct hwf_buffer *fileless)
{
    const char *file = hwf_gres_file(gpu);

    if (hwf_text_after(file, "/dev/") && !file[strspn(file, HWF_ALPHANUMERIC "/-_.")]) {
        hwf_buffer_printf(out, " File=%s", file);
        return;
    }
    hwf_buffer_join(fileless, ", ", address_of(gpu));
}

struct hwf_core_range hwf_gres_cores(const struct hwf_slurm_node *node, const struct hwf_slurm_gpu *gpu)
{
    struct hwf_core_range range = {0};

    for (size_t i = 0; gpu->gpu->cpus && i < node->sockets.count; i++) {
        if (!hwloc_bitmap_intersects(node->sockets.items[i].cpus, gpu->gpu->cpus))
            continue;
        if (range.count == 0)
            range.first = i * node->cores_per_socket;
        range.count = (i + 1) * node->cores_per_socket - range.first;
    }
    return range;
}

/* Slurm takes logical core indexes, and only those of one whole socket or of the whole node. */
static void write_cores(const struct hwf_slurm_node *node, const struct hwf_slurm_gpu *gpu, struct hwf_buffer *out,
                        struct hwf_strings *notes)
{
    struct hwf_core_range near = hwf_gres_cores(node, gpu);

    if (near.count == 0)
        return;
    if (near.count > node->cores_per_socket && near.count < node->cores) {
        hwf_export_note(notes,
                        "Cores= is left out for GPUs that are near several sockets, since Slurm takes one or all");
        return;
    }
    hwf_buffer_printf(out, " Cores=%" PRId64, near.first);
    if (near.count > 1)
        hwf_buffer_printf(out, "-%" PRId64, near.first + near.count - 1);
}

static int64_t links_from(const struct hwf_gpu *from, const struct hwf_gpu *to)
{
    HWF_EACH(peer, from->peers)
        if (from != to && to->pci_address && hwf_text_equal(peer->pci_address, to->pci_address))
            return peer->links.known ? peer->links.value : 1;
    return 0;
}

/* Links to a switch do not count, as in Slurm's own detection: behind one, all GPUs are equally near. */
void hwf_gres_links(const struct hwf_slurm_node *node, const struct hwf_slurm_gpu *gpu, struct hwf_buffer *out)
{
    bool any = false;

    HWF_EACH(each, node->gpus)
        any = any || each->gpu->peers.count > 0;
    if (!any || node->gpus.count < 2)
        return;
    HWF_EACH(other, node->gpus) {
        int64_t there = links_from(gpu->gpu, other->gpu), back = links_from(other->gpu, gpu->gpu);

        hwf_buffer_joinf(out, ",", "%" PRId64, other == gpu ? -1 : HWF_MAX(there, back));
    }
}

/* By default Slurm sets every vendor's variable, and ROCm then obeys two. The flag must be the same on all lines. */
static bool is_all_amd(const struct hwf_slurm_node *node)
{
    HWF_EACH(gpu, node->gpus)
        if (!hwf_text_equal(gpu->gpu->vendor, "amd"))
            return false;
    return true;
}

static bool has_mig(const struct hwf_slurm_node *node)
{
    HWF_EACH(gpu, node->gpus)
        if (gpu->partition && hwf_text_equal(gpu->gpu->vendor, "nvidia"))
            return true;
    return false;
}

static void write_gpus(const struct hwf_export_input *input, const struct hwf_slurm_node *node, struct hwf_buffer *out,
                       struct hwf_strings *notes)
{
    HWF_AUTO_BUFFER struct hwf_buffer fileless = {0};

    HWF_EACH(gpu, node->gpus) {
        HWF_AUTO_BUFFER struct hwf_buffer links = {0};

        hwf_slurm_write_name(input, out, notes);
        hwf_buffer_add(out, " Name=gpu");
        if (gpu->type)
            hwf_buffer_printf(out, " Type=%s", gpu->type);
        write_file(gpu, out, &fileless);
        write_cores(node, gpu, out, notes);
        hwf_gres_links(node, gpu, &links);
        if (links.length > 0)
            hwf_buffer_printf(out, " Links=%s", links.data);
        hwf_buffer_add(out, is_all_amd(node) ? " Flags=amd_gpu_env\n" : "\n");
    }
    if (fileless.length > 0)
        hwf_export_note(notes,
                        "Slurm needs File=, but no device file is known for %.400s; export on the node itself, with "
                        "the driver loaded",
                        fileless.data);
}

int hwf_export_gres(const struct hwf_export_input *input, struct hwf_buffer *out, struct hwf_strings *notes,
                    struct hwf_error *error)
{
    HWF_CLEANUP(hwf_slurm_node_clear) struct hwf_slurm_node node = {0};

    int r = hwf_slurm_node_describe(input->facts, input->settings, &node, notes, error);
    if (r < 0)
        return r;

    hwf_export_note_degraded(input->facts, notes);
    if (node.gpus.count == 0)
        hwf_export_note(notes, "no GPU is known on this machine, so gres.conf needs no line for it");
    if (has_mig(&node)) {
        hwf_slurm_write_name(input, out, notes);
        hwf_buffer_add(out, " AutoDetect=nvml\n");
        hwf_export_note(
            notes, "the device files of MIG slices change whenever they are made, so Slurm is left to detect them");
    } else {
        write_gpus(input, &node, out, notes);
    }
    return out->failed ? HWF_NO_MEMORY(error) : 0;
}
