/* /proc/cpuinfo, whose keys differ on every architecture. */
#include "discover/xml/xml.h"

/* From the x86-64 psABI, in the kernel's spelling: pni is SSE3, and abm is LZCNT. */
static const struct {
    const char *name;
    const char *needs[10];
} levels[] = {
    {"x86-64-v1", {"lm", "cmov", "cx8", "fpu", "fxsr", "mmx", "sse", "sse2"}},
    {"x86-64-v2", {"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"}},
    {"x86-64-v3", {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"}},
    {"x86-64-v4", {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}},
};

static const char *x86_64_level(const struct hwf_strings *features)
{
    const char *reached = NULL;

    for (size_t i = 0; i < HWF_COUNT(levels); i++) {
        for (const char *const *need = levels[i].needs; *need; need++)
            if (!hwf_strings_contain(features, *need))
                return reached;
        reached = levels[i].name;
    }
    return reached;
}

/* RISC-V writes its features as one word, like "rv64imafdc_zicsr". */
static int split_riscv(struct hwf_strings *words, const char *isa)
{
    const char *letter = isa + strspn(isa, "rv");

    for (letter += strspn(letter, "0123456789"); *letter >= 'a' && *letter <= 'z'; letter++)
        if (hwf_strings_add(words, (char[]){*letter, '\0'}) < 0)
            return -ENOMEM;
    return hwf_strings_split(words, letter, "_");
}

/* Keeps those of FEATURES that LINE names too. Unknown FEATURES become all that it names. */
static int intersect_features(struct hwf_strings *features, const char *line, bool is_riscv)
{
    HWF_AUTO_STRINGS struct hwf_strings words = {0};
    HWF_AUTO_FREE char *valid = hwf_text_valid(line);
    HWF_AUTO_JSON json_t *earlier = json_object();
    bool is_first = !features->known;

    if (!valid || (is_riscv ? split_riscv(&words, valid) : hwf_strings_split(&words, valid, " \t")) < 0)
        return -ENOMEM;
    HWF_EACH(feature, *features)
        json_object_set_new(earlier, *feature, json_true());
    hwf_strings_clear(features);
    features->known = true;
    HWF_EACH(word, words)
        if ((is_first || json_object_get(earlier, *word)) && hwf_strings_add(features, *word) < 0)
            return -ENOMEM;
    return 0;
}

struct parser {
    struct hwf_scan *scan;
    struct hwf_thread *thread;  /* that the lines now describe; NULL for an offline CPU */
    struct hwf_thread preamble; /* takes the lines before the first CPU */
    json_t *first;              /* the first value of each key */
    const char *last_features;
    bool cut_short; /* the line has no end */
    struct hwf_thread *last_described;
    size_t cpus_listed;
    size_t arm_parts_listed;
};

static void start_cpu(struct parser *parser, int cpu)
{
    const struct hwf_scan *scan = parser->scan;
    bool online = cpu >= 0 && scan->online && hwloc_bitmap_isset(scan->online, cpu);

    parser->thread = online ? &scan->threads[cpu] : NULL;
    parser->cpus_listed++;
}

static int read_features(struct parser *parser, const char *key, const char *value)
{
    /* Nearly always all CPUs have the same line, and there may be thousands. */
    if (!*value || hwf_text_equal(value, parser->last_features) || (parser->cut_short && parser->last_features))
        return 0;
    parser->last_features = value;
    return intersect_features(&parser->scan->facts->topology.cpu.features, value, strcmp(key, "isa") == 0);
}

static void read_arm_id(struct parser *parser, const char *key, const char *value)
{
    struct hwf_arm_id *latest = &parser->scan->sole_arm_id;

    parser->scan->is_arm = true;
    if (strcmp(key, "CPU implementer") == 0) {
        latest->implementer = hwf_natural(value, 0).value;
        return;
    }
    struct hwf_integer part = hwf_natural(value, 0);
    latest->part = part.known ? part.value : -1;
    parser->arm_parts_listed++;
    parser->last_described = parser->thread;
    if (parser->thread && part.known)
        parser->thread->arm = *latest;
}

static int read_line(struct parser *parser, const char *key, const char *value)
{
    static const char *const feature_keys[] = {"flags", "Features", "features", "isa"};

    if (strcmp(key, "processor") == 0)
        start_cpu(parser, hwf_numbered(value, ""));
    else if (strcmp(key, "CPU implementer") == 0 || strcmp(key, "CPU part") == 0)
        read_arm_id(parser, key, value);
    else if (parser->thread && strcmp(key, "physical id") == 0)
        parser->thread->package_id = hwf_natural(value, 10);
    else if (parser->thread && strcmp(key, "core id") == 0)
        parser->thread->core_id = hwf_natural(value, 10);

    /* Old ARM kernels put the one line of features after the last CPU, which may be offline. */
    for (size_t i = 0; i < HWF_COUNT(feature_keys); i++)
        if (strcmp(key, feature_keys[i]) == 0 && (parser->thread || !parser->last_features))
            return read_features(parser, key, value);
    return 0;
}

static const char *first(const struct parser *parser, const char *key)
{
    return json_string_value(json_object_get(parser->first, key));
}

static void describe_x86(const struct parser *parser, struct hwf_topology *topology)
{
    struct hwf_scan *scan = parser->scan;

    hwf_text_set(&topology->cpu.vendor, first(parser, "vendor_id"));
    hwf_text_set(&topology->cpu.model, first(parser, "model name"));
    hwf_text_set(&scan->facts->devices.system.microcode, first(parser, "microcode"));
    scan->x86 = hwf_x86_id(topology->cpu.vendor, first(parser, "cpu family"), first(parser, "model"),
                           first(parser, "stepping"));
    hwf_text_set(&topology->cpu.x86_64_level, x86_64_level(&topology->cpu.features));
    if (hwf_strings_contain(&topology->cpu.features, "fpu"))
        hwf_text_set(&topology->architecture, hwf_strings_contain(&topology->cpu.features, "lm") ? "x86_64" : "i686");
}

static void describe_arm(const struct parser *parser, struct hwf_topology *topology)
{
    struct hwf_scan *scan = parser->scan;
    const char *version = first(parser, "CPU architecture");

    /* A 32-bit kernel says 7 on any later CPU too. */
    if (hwf_text_equal(version, "8") || hwf_text_equal(version, "AArch64"))
        hwf_text_set(&topology->architecture, "aarch64");
    else if (hwf_text_equal(version, "7"))
        hwf_text_set(&topology->architecture, "armv7l");
    hwf_text_set(&scan->hardware, first(parser, "Hardware"));

    if (parser->arm_parts_listed > 1 || parser->cpus_listed == 1)
        scan->sole_arm_id = (struct hwf_arm_id){0};
    else if (parser->last_described)
        parser->last_described->arm = (struct hwf_arm_id){0};
}

static void describe_power(const struct parser *parser, struct hwf_topology *topology)
{
    struct hwf_scan *scan = parser->scan;
    const char *name = first(parser, "cpu");
    HWF_AUTO_FREE char *model = strndup(name, strcspn(name, ",("));

    hwf_text_set(&topology->cpu.model, model);
    if (hwf_text_after(name, "POWER") || hwf_text_after(name, "Power"))
        hwf_text_set(&topology->cpu.vendor, "IBM");
    if (strstr(name, "altivec supported"))
        hwf_strings_add(&topology->cpu.features, "altivec");
    scan->design = hwf_other_design(topology->cpu.model);
    hwf_text_set(&scan->platform, first(parser, "platform"));
    hwf_text_set(&scan->facts->devices.system.product, first(parser, "model"));
}

static void describe_s390(const struct parser *parser, struct hwf_topology *topology)
{
    HWF_AUTO_FREE char *type = hwf_read_value(parser->scan->root, "proc/sysinfo", "Type");

    hwf_text_set(&topology->architecture, "s390x");
    hwf_text_set(&topology->cpu.vendor, first(parser, "vendor_id"));
    parser->scan->design = hwf_other_design(type ? type : first(parser, "machine"));
    if (parser->scan->design)
        hwf_text_set(&topology->cpu.model, parser->scan->design->name);
}

static void describe_riscv(const struct parser *parser, struct hwf_topology *topology)
{
    const char *model = first(parser, "model name");

    if (hwf_text_after(first(parser, "isa"), "rv64"))
        hwf_text_set(&topology->architecture, "riscv64");
    else if (hwf_text_after(first(parser, "isa"), "rv32"))
        hwf_text_set(&topology->architecture, "riscv32");
    hwf_text_set(&topology->cpu.vendor, hwf_riscv_vendor(hwf_natural(first(parser, "mvendorid"), 0).value));
    hwf_text_set(&topology->cpu.model, model ? model : first(parser, "uarch"));
}

static void describe(const struct parser *parser, struct hwf_topology *topology)
{
    /* Phones with an x86 CPU name their hardware too. */
    parser->scan->is_arm |=
        first(parser, "CPU architecture") || (first(parser, "Hardware") && !first(parser, "vendor_id"));
    if (parser->scan->is_arm)
        describe_arm(parser, topology);
    else if (hwf_text_equal(first(parser, "vendor_id"), "IBM/S390"))
        describe_s390(parser, topology);
    else if (first(parser, "vendor_id"))
        describe_x86(parser, topology);
    else if (first(parser, "hart"))
        describe_riscv(parser, topology);
    else if (first(parser, "cpu"))
        describe_power(parser, topology);
    else if (hwf_text_after(first(parser, "CPU Family"), "Loongson-64")) {
        hwf_text_set(&topology->architecture, "loongarch64");
        hwf_text_set(&topology->cpu.vendor, "Loongson");
        hwf_text_set(&topology->cpu.model, first(parser, "Model Name"));
    }
}

int hwf_scan_cpuinfo(struct hwf_scan *scan)
{
    if (!scan->root)
        return hwf_cpus_from_xml(scan);

    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    HWF_AUTO_JSON json_t *first_values = json_object();
    struct parser parser = {.scan = scan, .first = first_values};
    char *key, *value;

    hwf_root_read(scan->root, &content, "proc/cpuinfo");
    parser.thread = &parser.preamble;
    for (char *rest = content.data; hwf_next_pair(&rest, ':', &key, &value);) {
        parser.cut_short = !rest;
        if (read_line(&parser, key, value) < 0)
            return -ENOMEM;
        if (!json_object_get(first_values, key))
            json_object_set_new(first_values, key, json_string_nocheck(value));
    }
    describe(&parser, &scan->facts->topology);
    return 0;
}
