#include "assess/class.h"

#include <ctype.h>
#include <inttypes.h>

#include "assess/parts.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "calibrate/cache.h"

#define MAX_CLASS 63 /* of a Kubernetes label's value */
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool is_filler(const char *word)
{
    static const char *const fillers[] = {"r", "tm", "cpu", "processor", "intel", "amd", "nvidia", "genuine"};

    for (size_t i = 0; i < HWF_COUNT(fillers); i++)
        if (strcmp(word, fillers[i]) == 0)
            return true;
    return false;
}

/* "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz" gives "xeon-gold-6230", and "AMD EPYC 7451 24-Core" "epyc-7451". */
static void add_name(struct hwf_buffer *class, const char *name)
{
    HWF_AUTO_FREE char *plain = strndup(name, strcspn(name, "@"));
    HWF_AUTO_STRINGS struct hwf_strings words = {0};

    for (char *c = plain; c && *c; c++)
        *c = strchr(LETTERS_AND_DIGITS, *c) ? tolower(*c) : ' ';
    class->failed |= !plain || hwf_strings_split(&words, plain, " ") < 0;

    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];

        if (isdigit(*word) && i + 1 < words.count && strcmp(words.items[i + 1], "core") == 0) {
            i++;
        } else if (!is_filler(word)) {
            hwf_buffer_join(class, "-", word);
        }
    }
}

static void add_cpus(struct hwf_buffer *class, const struct hwf_topology *topology)
{
    const char *design = topology->core_kinds.count > 0 ? topology->core_kinds.items[0].microarchitecture : NULL;
    const char *names[] = {topology->cpu.soc, topology->cpu.model, design, topology->architecture, "machine"};
    const struct hwf_counts *counts = &topology->counts;

    for (size_t i = 0; i < HWF_COUNT(names) && class->length == 0; i++)
        if (names[i])
            add_name(class, names[i]);
    if (!counts->cores.known)
        return;
    hwf_buffer_add(class, "-");
    if (counts->packages.value > 1)
        hwf_buffer_printf(class, "%" PRId64 "s", counts->packages.value);
    hwf_buffer_printf(class, "%" PRId64 "c", counts->cores.value);
    if (counts->threads.value > counts->cores.value)
        hwf_buffer_printf(class, "%" PRId64 "t", counts->threads.value);
}

/*
 * Usable memory is a few percent below what is installed, and differs between boots. So it is rounded up to a size in
 * which machines are sold, which puts the boundaries where no machine is. Small machines lose a larger share to their
 * kernel and firmware, and get fewer steps.
 */
static int64_t nominal_gib(int64_t usable_bytes)
{
    static const int eighths[] = {8, 9, 10, 12, 14};
    double gib = 0.98 * usable_bytes / HWF_GIB;

    for (int64_t power = 1;; power *= 2)
        for (size_t i = 0; i < HWF_COUNT(eighths); i++) {
            bool is_sold = power >= 128 || eighths[i] == 8 || (eighths[i] == 12 && power >= 2);
            int64_t size = power * eighths[i] / 8;

            if (is_sold && size >= gib)
                return size;
        }
}

/* By PCI id, since a GPU's name depends on whether its driver answered, and on the age of pci.ids. */
static const char *gpu_type(const struct hwf_gpu *gpu)
{
    const char *device_id = gpu->pci_id ? strchr(gpu->pci_id, ':') : NULL;

    return device_id ? device_id : gpu->model ? gpu->model : "";
}

static void add_gpus(struct hwf_buffer *class, const struct hwf_gpus *gpus)
{
    HWF_AUTO_STRINGS struct hwf_strings types = {0};

    HWF_EACH(gpu, gpus->gpus) {
        HWF_AUTO_BUFFER struct hwf_buffer type = {0};

        hwf_buffer_add(&type,
                       gpu->vendor && !gpu->vendor[strspn(gpu->vendor, LETTERS_AND_DIGITS)] ? gpu->vendor : "gpu");
        add_name(&type, gpu_type(gpu));
        class->failed |= type.failed || hwf_strings_add(&types, hwf_buffer_text(&type)) < 0;
    }
    hwf_strings_sort(&types);
    for (size_t first = 0, next = 1; first < types.count; next++)
        if (next == types.count || strcmp(types.items[first], types.items[next]) != 0) {
            hwf_buffer_printf(class, "-%zux%s", next - first, types.items[first]);
            first = next;
        }
}

char *hwf_class_of(const struct hwf_facts *facts)
{
    HWF_AUTO_BUFFER struct hwf_buffer class = {0};
    struct hwf_integer memory = hwf_topology_host_memory(&facts->topology);

    add_cpus(&class, &facts->topology);
    if (memory.known)
        hwf_buffer_printf(&class, "-%" PRId64 "g", nominal_gib(memory.value));
    add_gpus(&class, &facts->gpus);
    if (class.failed || class.length <= MAX_CLASS)
        return hwf_buffer_take(&class);
    return hwf_text_format("%.*s-%08" PRIx32, MAX_CLASS - 9, class.data, (uint32_t)hwf_stable_hash(class.data));
}

int hwf_class_check(const char *text, struct hwf_error *error)
{
    size_t length = strlen(text);

    if (length == 0 || length > MAX_CLASS || strspn(text, LETTERS_AND_DIGITS "-_.") < length || !isalnum(text[0]) ||
        !isalnum(text[length - 1]))
        return HWF_FAIL(
            error, -EINVAL,
            "'%.80s' cannot be a label; write up to %d letters and digits, with '-', '_' or '.' between them", text,
            MAX_CLASS);
    return 0;
}
