/* The lines of gres.conf against a node's GPUs. */
#include <fnmatch.h>
#include <inttypes.h>

#include "base/cpus.h"
#include "base/hostlist.h"
#include "render/export/diff/comparison.h"
#include "render/export/gres.h"

/* Far more than any node has. A range can stand for 65,536. */
#define MAX_FILES 1024

struct expansion {
    struct hwf_strings files;
    const char *folder;
    int folder_length;
};

static const char *text_of(const struct hwf_slurm_comparison *comparison, enum hwf_slurm_key key)
{
    return comparison->line->values[key].text;
}

static int add_file(const char *name, void *userdata)
{
    struct expansion *expansion = userdata;
    HWF_AUTO_FREE char *file = hwf_text_format("%.*s%s", expansion->folder_length, expansion->folder, name);

    if (expansion->files.count >= MAX_FILES)
        return -E2BIG;
    return file ? hwf_strings_add(&expansion->files, file) : -ENOMEM;
}

/* Reads a list like "/dev/nvidia[0-1,3],/dev/nvidia5". */
static int expand_files(const char *list, struct hwf_strings *ret)
{
    struct expansion expansion = {0};
    int r = 0;

    while (*list && r == 0) {
        const char *end = strstr(list, ",/");
        HWF_AUTO_FREE char *path = strndup(list, end ? (size_t)(end - list) : SIZE_MAX);
        const char *slash = path ? strrchr(path, '/') : NULL;

        expansion.folder = path;
        expansion.folder_length = slash ? slash + 1 - path : 0;
        if (!slash)
            r = -EINVAL;
        else if (strchr(slash, '['))
            r = hwf_hostlist_walk(slash + 1, add_file, &expansion, NULL);
        else
            r = add_file(slash + 1, &expansion);
        list = end ? end + 1 : "";
    }
    *ret = expansion.files;
    return r;
}

/* Other names, such as /dev/dri/card1 or a link of udev's, may well lead to one of the GPUs. */
static bool is_known_to_be_absent(const struct hwf_slurm_node *node, const char *file)
{
    HWF_EACH(gpu, node->gpus)
        if (!hwf_gres_file(gpu))
            return false;
    return fnmatch("/dev/@(nvidia|dri/renderD)+([0-9])", file, FNM_EXTMATCH) == 0;
}

static bool is_whole_socket_or_node(const struct hwf_slurm_node *node, hwloc_const_bitmap_t cores)
{
    int first = hwloc_bitmap_first(cores), count = hwloc_bitmap_weight(cores);

    return hwloc_bitmap_last(cores) == first + count - 1 && first + count <= node->cores &&
           (count == node->cores || (count == node->cores_per_socket && first % count == 0));
}

static void compare_cores(struct hwf_slurm_comparison *comparison, const struct hwf_slurm_gpu *gpu, const char *file)
{
    const struct hwf_slurm_node *node = comparison->node;
    const char *text = text_of(comparison, HWF_SLURM_CORES);
    HWF_AUTO_BITMAP hwloc_bitmap_t cores = NULL;

    if (!text)
        return;
    HWF_AUTO_FREE char *list = strndup(text + (*text == '['), strcspn(text + (*text == '['), "]"));
    if (!list || hwf_cpus_parse(list, &cores) < 0 || !is_whole_socket_or_node(node, cores)) {
        hwf_report_difference(comparison, comparison->line->place, "Cores", hwf_json_text(text), json_null(),
                              "Cores is %s, but Slurm takes the core indexes of one whole socket or of the node, "
                              "which has %zu x %" PRId64,
                              text, node->sockets.count, node->cores_per_socket);
        return;
    }

    struct hwf_core_range near = gpu ? hwf_gres_cores(node, gpu) : (struct hwf_core_range){0};
    int64_t last = near.first + near.count - 1;
    if (near.count > 0 && (hwloc_bitmap_last(cores) < near.first || hwloc_bitmap_first(cores) > last))
        hwf_report_difference(comparison, comparison->line->place, "Cores", hwf_json_text(text),
                              json_sprintf("%" PRId64 "-%" PRId64, near.first, last),
                              "Cores is %s, but %s is near cores %" PRId64 "-%" PRId64, text, file, near.first, last);
}

static void compare_links(struct hwf_slurm_comparison *comparison, const struct hwf_slurm_gpu *gpu, const char *file)
{
    const char *text = text_of(comparison, HWF_SLURM_LINKS);
    HWF_AUTO_BUFFER struct hwf_buffer actual = {0};

    if (text && gpu)
        hwf_gres_links(comparison->node, gpu, &actual);
    if (actual.length > 0 && !hwf_text_equal(text, actual.data))
        hwf_report_difference(comparison, comparison->line->place, "Links", hwf_json_text(text),
                              json_string(actual.data), "Links is %s, but %s has %s", text, file, actual.data);
}

/* Without GPU, any of the node's may be meant. */
static void compare_type(struct hwf_slurm_comparison *comparison, const struct hwf_slurm_gpu *gpu)
{
    const char *type = text_of(comparison, HWF_SLURM_TYPE), *actual = NULL;

    HWF_EACH(each, comparison->node->gpus) {
        if (gpu && each != gpu)
            continue;
        if (!type || hwf_gpu_type_fits(type, each))
            return;
        actual = each->detected_name;
    }
    if (actual)
        hwf_report_difference(comparison, comparison->line->place, "Type", hwf_json_text(type), hwf_json_text(actual),
                              "Type is %s, but the node has %s", type, actual);
}

static void compare_file(struct hwf_slurm_comparison *comparison, const char *file, json_t *seen)
{
    const char *place = comparison->line->place, *earlier = json_string_value(json_object_get(seen, file));
    const struct hwf_slurm_gpu *gpu = NULL;

    HWF_EACH(each, comparison->node->gpus)
        if (hwf_text_equal(hwf_gres_file(each), file))
            gpu = each;
    if (earlier)
        hwf_report_difference(comparison, place, "File", hwf_json_text(file), json_null(),
                              "%s is listed again, after %s", file, earlier);
    else if (!gpu && is_known_to_be_absent(comparison->node, file))
        hwf_report_difference(comparison, place, "File", hwf_json_text(file), json_null(),
                              "File has %s, but that is no GPU of the node", file);
    comparison->failed |= json_object_set_new_nocheck(seen, file, hwf_json_text(place)) < 0;
    compare_type(comparison, gpu);
    compare_cores(comparison, gpu, file);
    compare_links(comparison, gpu, file);
}

/* Returns how many GPUs the line declares. */
static int64_t compare_line(struct hwf_slurm_comparison *comparison, json_t *seen)
{
    const char *list = text_of(comparison, HWF_SLURM_FILE), *count_text = text_of(comparison, HWF_SLURM_COUNT);
    HWF_AUTO_STRINGS struct hwf_strings files = {0};
    int64_t count = 1;

    if (count_text && hwf_text_to_integer(count_text, 10, &count) < 0)
        count = 0;
    if (!list) {
        compare_type(comparison, NULL);
        return HWF_MIN(HWF_MAX(count, 0), MAX_FILES);
    }
    if (expand_files(list, &files) < 0)
        hwf_report_difference(comparison, comparison->line->place, "File", hwf_json_text(list), json_null(),
                              "File is %s, which is no list of devices like /dev/nvidia[0-3]", list);
    else if (count_text && count != (int64_t)files.count)
        hwf_report_difference(comparison, comparison->line->place, "Count", hwf_json_text(count_text),
                              json_integer(files.count), "Count is %s, but File has %zu", count_text, files.count);
    HWF_EACH(file, files)
        compare_file(comparison, *file, seen);
    return files.count;
}

static bool detects_gpus(const char *method, const struct hwf_slurm_node *node)
{
    static const char *const methods[][2] = {
        {"nvml", "nvidia"}, {"nvidia", "nvidia"}, {"rsmi", "amd"}, {"oneapi", "intel"}};

    for (size_t i = 0; method && i < HWF_COUNT(methods); i++)
        HWF_EACH(gpu, node->gpus)
            if (strcasecmp(method, methods[i][0]) == 0 && hwf_text_equal(gpu->gpu->vendor, methods[i][1]))
                return true;
    return false;
}

void hwf_compare_gres_lines(struct hwf_slurm_comparison *comparison, const struct hwf_slurm_lines *lines)
{
    const struct hwf_slurm_node *node = comparison->node;
    HWF_AUTO_JSON json_t *seen = json_object();
    const char *method = NULL, *place = NULL;
    int64_t declared = 0;

    if (!comparison->facts->gpus.gpus.known)
        return;
    /* The node's own lines come last, so their AutoDetect wins. */
    for (size_t i = 0; i < lines->count && declared < MAX_FILES; i++) {
        comparison->line = lines->items[i];
        if (text_of(comparison, HWF_SLURM_AUTODETECT))
            method = text_of(comparison, HWF_SLURM_AUTODETECT);
        if (!text_of(comparison, HWF_SLURM_NAME))
            continue;
        place = place ? place : comparison->line->place;
        declared += compare_line(comparison, seen);
    }
    if (detects_gpus(method, node) ? declared > (int64_t)node->gpus.count : declared != (int64_t)node->gpus.count)
        hwf_report_difference(comparison, place, "Name", json_integer(declared), json_integer(node->gpus.count),
                              "the number of GPUs is %" PRId64 ", but the node has %zu%s", declared, node->gpus.count,
                              method && !detects_gpus(method, node) ? ", and AutoDetect finds none" : "");
}
