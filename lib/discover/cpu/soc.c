/* The name of the SoC, from cpuinfo, the device tree or soc0, and the clusters and caches that its table row adds. */
#include <ctype.h>

#include "discover/cpu/layout.h"

#define SYS_SOC "sys/devices/soc0"
#define DIGITS "0123456789"

/* Each begins a part number, and digits follow it. Fewer digits name a series, like exynos5, or another's chip. */
static const struct family {
    const char *prefix;
    size_t min_digits;
    const char *vendor;
} families[] = {
    {"MSM", 4, "Qualcomm"}, {"APQ", 4, "Qualcomm"},    {"SDM", 3, "Qualcomm"}, {"SDA", 3, "Qualcomm"},
    {"SM", 4, "Qualcomm"},  {"SC", 4, NULL},           {"QCS", 3, "Qualcomm"}, {"QCM", 3, "Qualcomm"},
    {"IPQ", 4, "Qualcomm"}, {"X1E", 5, "Qualcomm"},    {"MT", 4, "MediaTek"},  {"EXYNOS", 3, "Samsung"},
    {"HI", 4, "HiSilicon"}, {"KIRIN", 3, "HiSilicon"}, {"RK", 4, "Rockchip"},  {"BCM", 4, "Broadcom"},
    {"TEGRA", 2, "NVIDIA"}, {"IMX", 1, "NXP"},         {"GS", 3, "Google"},    {"UMS", 3, "Unisoc"},
};

/* Where soc0 has only a number. The family is NULL for the ids of SMCCC, which name their vendor themselves. */
static const struct {
    const char *family;
    const char *id;
    const char *vendor;
    const char *name;
} soc_ids[] = {
    {NULL, "jep106:036b:0241", "NVIDIA", "Grace"}, {NULL, "jep106:0426:8901", "NVIDIA", "GB10"},
    {"Snapdragon", "239", "Qualcomm", "MSM8939"},  {"Snapdragon", "246", "Qualcomm", "MSM8996"},
    {"Snapdragon", "278", "Qualcomm", "MSM8976"},  {"Snapdragon", "292", "Qualcomm", "MSM8998"},
    {"Snapdragon", "293", "Qualcomm", "MSM8953"},  {"Snapdragon", "317", "Qualcomm", "SDM660"},
    {"Snapdragon", "321", "Qualcomm", "SDM845"},   {"Snapdragon", "345", "Qualcomm", "SDM636"},
    {"Snapdragon", "360", "Qualcomm", "SDM710"},
};

/* Takes the part number that WORD begins with. "Kirin 970" and "MSM 8974" are also written with a space. */
static void name_from_word(struct hwf_cpu *cpu, const char *word, const struct family *family)
{
    size_t prefix = strlen(family->prefix);
    int length = 0;

    if (strncasecmp(word, family->prefix, prefix) != 0)
        return;
    const char *number = word + prefix + (word[prefix] == ' ');
    if (strspn(number, DIGITS) < family->min_digits)
        return;
    while (isalnum((unsigned char)number[length]))
        length++;

    cpu->soc = hwf_text_format("%s%.*s", family->prefix, length, number);
    for (char *letter = cpu->soc; letter && *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    if (family->vendor)
        hwf_text_set(&cpu->vendor, family->vendor);
}

/* Takes the name from a text like "Qualcomm Technologies, Inc MSM8953" or "MT6771V/C", unless there is one already. */
static void name_from_text(struct hwf_cpu *cpu, const char *text)
{
    /* Samsung's kernels write "samsungexynos7420". */
    if (hwf_text_after(text, "samsungexynos"))
        text += strlen("samsung");
    for (const char *word = text; word && *word; word++)
        for (size_t i = 0; i < HWF_COUNT(families) && !cpu->soc; i++)
            if (word == text || !isalnum((unsigned char)word[-1]))
                name_from_word(cpu, word, &families[i]);
}

/*
 * The device tree lists "vendor,board" first and "vendor,soc" after it, each ended by a NUL. Returns the last that
 * looks like a chip, for where no family is known; "apple,arm-platform" does not.
 */
static char *name_from_device_tree(struct hwf_cpu *cpu, const struct hwf_root *root)
{
    HWF_AUTO_BUFFER struct hwf_buffer list = {0};
    const char *chip = NULL;

    if (hwf_root_read(root, &list, "%s/compatible", hwf_device_tree(root)) < 0)
        return NULL;
    for (size_t i = list.length; i-- > 0;) {
        const char *entry = list.data + i;
        if (!*entry || (i > 0 && entry[-1] != '\0'))
            continue;
        /* A board's name may only look like a part number. */
        if (i > 0 || !chip)
            name_from_text(cpu, entry);
        if (!chip && i > 0 && strchr(entry, ',') && strpbrk(strchr(entry, ','), DIGITS))
            chip = entry;
    }
    return hwf_text_fact(chip);
}

static void name_from_soc0(struct hwf_cpu *cpu, const struct hwf_root *root)
{
    HWF_AUTO_FREE char *family = hwf_root_text(root, SYS_SOC "/family");
    HWF_AUTO_FREE char *machine = hwf_root_text(root, SYS_SOC "/machine");
    HWF_AUTO_FREE char *id = hwf_root_text(root, SYS_SOC "/soc_id");

    name_from_text(cpu, machine);
    name_from_text(cpu, id);
    for (size_t i = 0; i < HWF_COUNT(soc_ids) && !cpu->soc; i++)
        if (hwf_text_equal(id, soc_ids[i].id) && (!soc_ids[i].family || hwf_text_equal(family, soc_ids[i].family))) {
            hwf_text_set(&cpu->vendor, soc_ids[i].vendor);
            hwf_text_set(&cpu->soc, soc_ids[i].name);
        }
}

int hwf_scan_soc(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;
    struct hwf_cpu *cpu = &topology->cpu;

    if (scan->x86.vendor || scan->platform)
        return 0;

    /* Every Raspberry Pi calls its hardware BCM2835, so there the device tree knows better. */
    if (!hwf_text_equal(scan->hardware, "BCM2835"))
        name_from_text(cpu, scan->hardware);
    HWF_AUTO_FREE char *chip = name_from_device_tree(cpu, scan->root);
    name_from_soc0(cpu, scan->root);
    if (!cpu->soc && !topology->hypervisor)
        cpu->soc = HWF_TAKE(chip);

    scan->soc = hwf_soc_find(cpu->soc);
    scan->is_arm |=
        scan->soc || hwf_text_after(topology->architecture, "arm") || hwf_text_equal(topology->architecture, "aarch64");
    /* A row with fewer CPUs than the machine has is about another chip. */
    if (scan->soc && !hwf_soc_cluster_of(scan->soc, scan->thread_limit - 1))
        scan->soc = NULL;
    return 0;
}

/* Adds the cache, or only its size where the kernel knows the rest. */
static int complete_cache(struct hwf_topology *topology, int level, const char *type, int kib,
                          hwloc_const_bitmap_t cpus)
{
    struct hwf_integer size = hwf_integer_scale(hwf_integer(kib), HWF_KIB);

    HWF_EACH(cache, topology->caches) {
        bool same_type = level > 1 || hwf_text_equal(cache->type, type);
        if (cache->level != level || !same_type || !hwloc_bitmap_intersects(cache->cpus, cpus))
            continue;
        if (!cache->size_bytes.known && size.known && hwloc_bitmap_isequal(cache->cpus, cpus)) {
            cache->size_bytes = size;
            hwf_text_set(&cache->source, "soc_table");
        }
        return 0;
    }
    return hwf_caches_add(topology, (struct hwf_cache){.level = level, .size_bytes = size}, type, cpus, "soc_table");
}

static int complete_caches_of(struct hwf_scan *scan, int cpu)
{
    struct hwf_topology *topology = &scan->facts->topology;
    const struct hwf_soc *soc = scan->soc;
    const struct hwf_soc_cluster *cluster = hwf_soc_cluster_of(soc, cpu);
    HWF_AUTO_BITMAP hwloc_bitmap_t shared = hwf_soc_cluster_cpus(scan, cluster);
    HWF_AUTO_BITMAP hwloc_bitmap_t own = hwloc_bitmap_alloc();

    if (!shared || !own || hwloc_bitmap_set(own, cpu) < 0 ||
        complete_cache(topology, 1, "data", cluster->l1d_kib, own) < 0 ||
        complete_cache(topology, 1, "instruction", cluster->l1i_kib, own) < 0 ||
        complete_cache(topology, 2, "unified", cluster->l2_kib, soc->has_l3 ? own : shared) < 0)
        return -ENOMEM;
    return soc->has_l3 ? complete_cache(topology, 3, "unified", soc->l3_kib, scan->online) : 0;
}

int hwf_scan_soc_caches(struct hwf_scan *scan)
{
    if (!scan->soc)
        return 0;
    /* Where the kernel numbers the clusters in another order, the row's caches would land on the wrong CPUs. */
    HWF_EACH_CPU(cpu, scan->online)
        if (!hwf_same_design(scan->threads[cpu].design, hwf_arm_design(hwf_soc_cluster_of(scan->soc, cpu)->id)))
            return 0;
    HWF_EACH_CPU(cpu, scan->online)
        if (complete_caches_of(scan, cpu) < 0)
            return -ENOMEM;
    return 0;
}
