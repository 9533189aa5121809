#include "probe/backends.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "model/benchmark.h"
#include "model/part.h"

#define MAX_PAUSE_USEC HWF_DAY
#define MAX_BACK_OFF_USEC (4 * HWF_HOUR)
/* No cost delays the news of a GPU's fault, or of its repair, beyond this. */
#define MAX_DELAY_OF_NEWS_USEC (5 * HWF_MINUTE)

/* A failure counts once it repeats, and after a boot it lasts only until services such as the fabric manager are up. */
static const int64_t first_retries_usec[] = {HWF_SECOND, 5 * HWF_SECOND, 20 * HWF_SECOND, HWF_MINUTE};

/* Whether the verdict on a GPU may hang on its next answer. */
static bool has_news(const struct hwf_backend_kind *kind, const struct hwf_backend_history *history)
{
    if (history->failures > 0)
        return kind->vendor != NULL;
    return history->status == HWF_BACKEND_ABSENT ? history->has_gpus : kind->live || kind->checked;
}

static int64_t pause_without_news_usec(const struct hwf_backend_history *history)
{
    int64_t doublings = history->failures - (int64_t)HWF_COUNT(first_retries_usec) - 1;

    if (doublings >= 0)
        return HWF_MIN(MAX_DELAY_OF_NEWS_USEC << HWF_MIN(doublings, 10), MAX_BACK_OFF_USEC);
    /* A library may be installed at any time, and nothing announces it. */
    return history->status == HWF_BACKEND_ABSENT ? HWF_HOUR : MAX_PAUSE_USEC;
}

int64_t hwf_backend_pause_usec(const struct hwf_backend_kind *kind, const struct hwf_backend_history *history,
                               const struct hwf_probe_settings *settings)
{
    if (history->failures > 0 && history->failures <= (int64_t)HWF_COUNT(first_retries_usec))
        return HWF_MIN(first_retries_usec[history->failures - 1], HWF_MAX(settings->interval_usec, HWF_SECOND));

    bool urgent = has_news(kind, history);
    double affordable = settings->cpu_share > 0 ? history->cpu_usec / settings->cpu_share : 0;
    int64_t pause = (int64_t)fmin(affordable, urgent ? MAX_DELAY_OF_NEWS_USEC : MAX_PAUSE_USEC);

    pause = HWF_MAX(pause, HWF_MAX(settings->interval_usec, urgent ? 0 : pause_without_news_usec(history)));
    /* The rest is for the probe itself, and for the retry that confirms a failure. */
    return pause - pause / 10;
}

const struct hwf_gpu *hwf_backend_sleeping_gpu(const struct hwf_backend_kind *kind, const struct hwf_gpus *gpus)
{
    HWF_EACH(gpu, gpus->gpus) {
        /* No library reaches a GPU that has no driver, or that waits for a virtual machine. */
        bool reachable = gpu->driver && !strstr(gpu->driver, "vfio");

        if (gpu->suspended.value && reachable && (!kind->vendor || hwf_text_equal(kind->vendor, gpu->vendor)))
            return gpu;
    }
    return NULL;
}

static bool runs(const struct hwf_accelerator *accelerator, size_t backend, const struct hwf_benchmark *benchmark)
{
    bool lacks_peer = (benchmark->scopes & HWF_SCOPE_DEVICE_PAIR) && accelerator->peers.count == 0;

    return (benchmark->backends & 1U << backend) && !lacks_peer &&
           (benchmark->gpu_work != HWF_GPU_TENSOR || accelerator->tensor_cores) &&
           (benchmark->gpu_work != HWF_GPU_CLOCK || accelerator->tells_clock);
}

bool hwf_accelerator_can_test(const struct hwf_accelerator *accelerator)
{
    const struct hwf_backend_kind *kind = hwf_backend_find(accelerator->backend);

    return kind && kind->tested;
}

static const struct hwf_accelerator *find_in(const struct hwf_accelerators *list, const char *device)
{
    HWF_EACH(accelerator, list->devices)
        if (hwf_text_equal(accelerator->device, device))
            return accelerator;
    return NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct hwf_accelerator *)a)->device, ((const struct hwf_accelerator *)b)->device);
}

int hwf_accelerators_list(const struct hwf_facts *facts, struct hwf_accelerators *ret)
{
    for (size_t i = 0; i < HWF_BACKEND_COUNT; i++) {
        HWF_CLEANUP(hwf_accelerators_clear) struct hwf_accelerators own = {0};

        if (hwf_backend_kinds[i].list && hwf_backend_kinds[i].list(facts, &own) < 0)
            return -ENOMEM;
        HWF_EACH(accelerator, own.devices) {
            hwf_text_set(&accelerator->backend, hwf_backend_kinds[i].name);
            HWF_EACH_BENCHMARK(benchmark)
                if (runs(accelerator, i, benchmark) && hwf_strings_add(&accelerator->benchmarks, benchmark->name) < 0)
                    return -ENOMEM;
            if (!find_in(ret, accelerator->device) && !hwf_accelerators_add(ret, accelerator))
                return -ENOMEM;
        }
    }
    HWF_LIST_SORT(ret->devices, compare_names);
    return 0;
}

int hwf_accelerator_find(const struct hwf_facts *facts, const char *device, struct hwf_accelerator *ret,
                         struct hwf_error *error)
{
    HWF_CLEANUP(hwf_accelerators_clear) struct hwf_accelerators list = {0};
    HWF_AUTO_BUFFER struct hwf_buffer names = {0};
    struct hwf_part part = hwf_part_of(device);

    /* nvidia-smi writes 00000000:3B:00.0, and lspci leaves the domain out. */
    struct hwf_short_text address = hwf_gpu_address_parse(part.type == HWF_PART_GPU ? part.name : NULL);
    struct hwf_part_text gpu = hwf_part_named(HWF_PART_GPU, address.text);
    const char *name = *address.text ? gpu.text : device;

    if (hwf_accelerators_list(facts, &list) < 0)
        return HWF_NO_MEMORY(error);
    if (find_in(&list, name))
        return hwf_record_fill(&hwf_accelerator_record, ret, find_in(&list, name)) < 0 ? HWF_NO_MEMORY(error) : 0;

    HWF_EACH(accelerator, list.devices)
        if (!accelerator->by_name_only) {
            hwf_buffer_separate(&names, ", ");
            hwf_buffer_add(&names, accelerator->device);
        }
    return HWF_FAIL(error, -ENODEV, "device '%.80s' %s; %s%s", name, hwf_why_gpu_is_unlisted(facts, address.text),
                    names.length > 0 ? "the accelerators are "
                                     : "no GPU or OpenCL device answers ('hwfacts show gpus' says why)",
                    hwf_buffer_text(&names));
}

static int check_backend(const char *name, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer names = {0};

    if (hwf_backend_find(name))
        return 0;
    for (size_t i = 0; i < HWF_BACKEND_COUNT; i++) {
        hwf_buffer_separate(&names, ", ");
        hwf_buffer_add(&names, hwf_backend_kinds[i].name);
    }
    return HWF_FAIL(error, -EINVAL, "\"%s\" is no back end; choose from %s", name, hwf_buffer_text(&names));
}

static int check_program(const char *path, struct hwf_error *error)
{
    return *path == '/' ? 0 : HWF_FAIL(error, -EINVAL, "\"%s\" is no absolute path", path);
}

#define AT(member) offsetof(struct hwf_probe_settings, member)

const struct hwf_setting hwf_probe_settings_table[] = {
    {"timeout", HWF_SETTING_DURATION, AT(timeout_usec), "30s", "How long a vendor library may take to answer.",
     .minimum = "1ms", .maximum = "1h"},
    {"interval", HWF_SETTING_DURATION, AT(interval_usec), "5min",
     "How often NVML is asked for links, errors and throttling, and CUDA whether it starts."},
    {"cpu-share", HWF_SETTING_PERCENT, AT(cpu_share), "0.02%",
     "The share of one core that asking a library again may cost; 0% sets no limit. A GPU's faults never wait longer "
     "than 5min for it."},
    {"skip", HWF_SETTING_WORDS, AT(skip), NULL, "Back ends never to load: nvml, cuda, hip, opencl or upmem.",
     .check = check_backend},
    {"program", HWF_SETTING_TEXT, AT(program), NULL,
     "What to run instead of the hwfacts-probe beside this program, such as a wrapper that finds the libraries.",
     .check = check_program},
    {0},
};
