/* What a core can do in a cycle. docs/peaks.md names the sources. */
#include <fnmatch.h>

#include "base/text.h"
#include "model/peaks/peaks.h"

/* Two units of 256 bits, which is the most that any core has for AVX2. */
#define MAX_AVX2_FLOPS 16

/* The first row that fits is taken. */
static const struct hwf_core_design {
    const char *names; /* as core_kinds has them; this and the model are patterns */
    int scalar;        /* FP64 flops a cycle; 0 for unknown */
    int simd;          /* the same on its widest vectors */
    const char *model; /* of the CPU; NULL for any */
    bool has_avx512;
} designs[] = {
    {"@(Merom|Penryn|Nehalem|Westmere|K10)", 2, 4},
    {"@(Sandy|Ivy) Bridge", 2, 8},
    {"@(Haswell|Broadwell|Kaby Lake|Coffee Lake|Comet Lake|Cannon Lake|Rocket Lake|Tiger Lake)", 4, 16},
    {"@(@(Golden|Raptor|Redwood|Lion) Cove|@(Alder|Raptor) Lake)", 4, 16},
    {"@(Gracemont|Crestmont|Sierra Forest)", 4, 8},
    {"Skymont", 8, 16},

    /* Whether these have a second AVX-512 unit shows only in the model's name. */
    {"@(Skylake|Cascade Lake)", 4, 32, "*@(Gold 5[12]22|Gold 6|Platinum|i[79]-@(7[89]|9[89]|109)??X)*", true},
    {"@(Skylake|Cascade Lake)", 4, 16, "*@(Bronze|Silver|Gold 5|W-210[24])*", true},
    {"@(Skylake|Cascade Lake)", 4, 32, "*W-[23][12]*", true},
    {"Cooper Lake", 4, 32, "*@(Gold|Platinum)*", true},
    {"@(Skylake|Cascade Lake|Cooper Lake)", 4, 0, NULL, true},
    {"Ice Lake", 4, 16, "*i[357]-10*", true},
    {"Ice Lake", 4, 0, "* D-*", true},
    {"@(Sapphire|Emerald) Rapids", 4, 0, "*Bronze*", true},
    {"@(Ice Lake|@(Sapphire|Emerald|Granite) Rapids)", 4, 32, NULL, true},
    {"Knights Landing", 4, 32, NULL, true},

    {"@(Zen|Zen+|Dhyana)", 4, 8},
    {"Zen @(2|3|4|4c)", 4, 16},
    /* Most of the laptop chips have half the width. */
    {"Zen 5?(c)", 4, 32, "*@(EPYC|Threadripper|Ryzen [579] ?(PRO )9???|AI MAX)*", true},
    {"Zen 5?(c)", 4, 16, "*Ryzen AI*", true},
    {"Zen 5?(c)", 4, 0, NULL, true},

    {"Cortex-A@(53|55|72)", 0, 4},
    {"Cortex-A@(76|77|78|710|715|720|725)?(AE|C)", 4, 8},
    {"Neoverse-N[12]", 4, 8},
    {"@(Cortex-X[1-4]|Neoverse-V[123]|Firestorm|Avalanche|Oryon)", 8, 16},
    {"Cortex-X925", 0, 24},
    {"A64FX", 4, 32},
};

/* On a core that can do more than this, these leave units idle, and how many is not known. */
static const struct {
    const char *prefix;
    int max_flops;
} narrow_methods[] = {{"sse2", 4}, {"avx/", 8}, {"neon", 24}};

/* The text is cut short, since a pattern may take long on a long one. */
static bool fits(const char *pattern, const char *text)
{
    return fnmatch(pattern, hwf_format_short("%s", text ? text : "").text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

const struct hwf_core_design *hwf_core_design_of(const char *name, const char *model)
{
    for (size_t i = 0; i < HWF_COUNT(designs); i++)
        if (fits(designs[i].names, name) && (!designs[i].model || fits(designs[i].model, model)))
            return &designs[i];
    return NULL;
}

static double fp64_simd_flops(const struct hwf_cpu *cpu, const struct hwf_core_design *design, const char *method)
{
    const struct hwf_strings *features = &cpu->features;
    bool is_avx2 = method ? hwf_text_after(method, "avx2") != NULL
                          : hwf_strings_contain(features, "avx2") && !hwf_strings_contain(features, "avx512f");

    /* A hypervisor or the kernel may hide instructions, and client chips lack some of their design's. */
    if (design->has_avx512 && is_avx2)
        return MAX_AVX2_FLOPS;
    for (size_t i = 0; i < HWF_COUNT(narrow_methods); i++)
        if (hwf_text_after(method, narrow_methods[i].prefix) && design->simd > narrow_methods[i].max_flops)
            return 0;
    return design->simd;
}

double hwf_flops_per_cycle(const struct hwf_cpu *cpu, const struct hwf_core_design *design,
                           const struct hwf_result *result)
{
    if (!design || hwf_text_after(result->method, "portable"))
        return 0;
    if (hwf_text_equal(result->name, "fp64_scalar"))
        return hwf_text_after(result->method, "scalar/") && design->scalar > 2 ? 0 : design->scalar;
    if (hwf_text_equal(result->name, "fp64_simd"))
        return fp64_simd_flops(cpu, design, result->method);
    return hwf_text_equal(result->name, "fp32_simd") ? 2 * fp64_simd_flops(cpu, design, result->method) : 0;
}
