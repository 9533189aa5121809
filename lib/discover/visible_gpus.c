#include "discover/visible_gpus.h"

#include "base/cleanup.h"
#include "base/text.h"

static int compare_files(const void *a, const void *b)
{
    const struct hwf_visible_gpu *first = a, *second = b;
    int order =
        strverscmp(first->device_file ? first->device_file : "", second->device_file ? second->device_file : "");

    return order ? order : (first->gpu > second->gpu) - (first->gpu < second->gpu);
}

/* What a vendor's library counts. ROCm counts each partition, in the order of the render nodes. VENDOR may be NULL. */
static int list_devices(const struct hwf_gpus *gpus, const char *vendor, const struct hwf_gpu_view *view,
                        struct hwf_visible_gpus *ret)
{
    bool is_amd = hwf_text_equal(vendor, "amd");

    HWF_EACH(gpu, gpus->gpus) {
        size_t partitions = is_amd ? gpu->partitions.count : 0;

        for (size_t i = 0; (!vendor || hwf_text_equal(gpu->vendor, vendor)) && i < HWF_MAX(partitions, 1); i++) {
            const char *file = partitions > 1 ? gpu->partitions.items[i].device_file : gpu->device_file;

            if (file && view && view->is_denied && view->is_denied(file))
                ret->is_limited = true;
            else if (HWF_LIST_APPEND(*ret, (struct hwf_visible_gpu){.gpu = gpu, .device_file = file}) < 0)
                return -ENOMEM;
        }
    }
    if (is_amd)
        HWF_LIST_SORT(*ret, compare_files);
    return 0;
}

/* A UUID may be cut short. */
static bool has_uuid(const struct hwf_gpu *gpu, const char *start)
{
    HWF_EACH(partition, gpu->partitions)
        if (hwf_text_after(partition->uuid, start))
            return true;
    return hwf_text_after(gpu->uuid, start);
}

static const struct hwf_visible_gpu *find_entry(const struct hwf_visible_gpus *devices, const char *entry)
{
    int64_t index;

    if (hwf_text_to_integer(entry, 10, &index) == 0)
        return (uint64_t)index < devices->count ? &devices->items[index] : NULL;
    HWF_EACH(device, *devices)
        if (has_uuid(device->gpu, entry))
            return device;
    return NULL;
}

/* As in the libraries, the list ends at an entry that names nothing. */
static int choose(struct hwf_visible_gpus *devices, const char *list)
{
    struct hwf_visible_gpus chosen = {.is_limited = true};
    HWF_AUTO_STRINGS struct hwf_strings entries = {0};
    const struct hwf_visible_gpu *found;

    if (!list)
        return 0;
    int r = hwf_strings_split(&entries, list, ", ");
    for (size_t i = 0; r == 0 && i < entries.count && (found = find_entry(devices, entries.items[i])); i++)
        r = HWF_LIST_APPEND(chosen, *found);
    free(devices->items);
    *devices = chosen;
    return r;
}

static bool has_vendor(const struct hwf_gpus *gpus, const char *vendor)
{
    HWF_EACH(gpu, gpus->gpus)
        if (hwf_text_equal(gpu->vendor, vendor))
            return true;
    return false;
}

int hwf_visible_gpus(const struct hwf_gpus *gpus, const struct hwf_gpu_view *view, struct hwf_visible_gpus *ret)
{
    if (view && view->cuda && has_vendor(gpus, "nvidia"))
        return list_devices(gpus, "nvidia", view, ret) < 0 ? -ENOMEM : choose(ret, view->cuda);
    if (!view || !(view->rocr || view->hip || view->cuda) || !has_vendor(gpus, "amd"))
        return list_devices(gpus, NULL, view, ret);

    /* HIP chooses among what ROCr leaves it. Slurm sets every vendor's variable alike, and means one choice. */
    const char *second = view->hip ? view->hip : view->cuda;
    if (list_devices(gpus, "amd", view, ret) < 0 || choose(ret, view->rocr) < 0)
        return -ENOMEM;
    return hwf_text_equal(second, view->rocr) ? 0 : choose(ret, second);
}
