/* The Features of a NodeName line against a node. */
#include <fnmatch.h>

#include "match/values.h"
#include "render/export/diff/comparison.h"

/* A new string that is also the same for sse4_2 and sse42. */
static char *spelling_of(const char *name)
{
    char *folded = hwf_match_fold(name), *end = folded;

    for (const char *letter = folded; letter && *letter; letter++)
        if (*letter != '_')
            *end++ = *letter;
    if (end)
        *end = '\0';
    return folded;
}

static bool any_starts_with(const struct hwf_strings *names, const char *start)
{
    HWF_EACH(name, *names) {
        HWF_AUTO_FREE char *spelling = spelling_of(*name);

        if (hwf_text_after(spelling, start))
            return true;
    }
    return false;
}

/*
 * The first row that fits gives the start of the flag that is needed: NULL for the word itself. A word that is no flag,
 * like sve512 or avx512_skx, needs only its family.
 */
static const char *flag_needed_by(const char *spelling)
{
    static const struct {
        const char *pattern;
        const char *flag;
    } rows[] = {
        {"@(sse4?([12a])|avx?(2)|sve?(2)|x8664v[2-4]|amx?(tile|int8|bf16|fp16))", NULL},
        {"avx512@(f|cd|er|pf|bw|dq|vl|ifma|vbmi?(2)|vnni|bitalg|vpopcntdq|bf16|fp16|vp2intersect)", NULL},
        {"avx@(512|10)*", "avx512"},
        {"avx2[a-z]*", "avx2"},
        {"avx[0-9]*", "avx"},
        {"sse4*", "sse4"},
        {"sve2[a-z]*", "sve2"},
        {"sve[0-9]*", "sve"},
    };

    for (size_t i = 0; spelling && i < HWF_COUNT(rows); i++)
        if (fnmatch(rows[i].pattern, spelling, FNM_EXTMATCH) == 0)
            return rows[i].flag ? rows[i].flag : spelling;
    return NULL;
}

/* Words that name one of several things of which a node has another. */
static const struct family {
    const char *pattern;
    const char *capability;
    const char *prefix;
} families[] = {
    {"@(x8664|aarch64|ppc64le|riscv64|s390x)", "architecture", ""},
    {"@(amd|intel)", "cpu_vendor", ""},
    {"@(zen[2-9]?(c)|@(sky|cascade|cooper|ice|alder|raptor)lake|@(sapphire|emerald|granite|diamond)rapids|"
     "@(has|broad)well|@(sandy|ivy)bridge|@(sierra|clearwater)forest|knightslanding|neoverse[nv][1-9]|a64fx)",
     "microarchitecture", ""},
    {"gpu@(nvidia|amd|intel)", "gpu_vendor", "gpu"},
    {"gpu@(kepler|maxwell|pascal|volta|turing|ampere|ada|hopper|blackwell|gfx[0-9]*)", "gpu_architecture", "gpu"},
    {"gpucc+([0-9])", "gpu_compute_capability", "gpucc"},
    {"@(infiniband|omnipath|slingshot)", "fabric", ""},
};

/* Sites also write "amd" or "intel" for the GPUs, and a node may have two fabrics. */
static bool names_a_card(const struct hwf_facts *facts, const char *spelling)
{
    HWF_EACH(gpu, facts->gpus.gpus)
        if (hwf_text_equal(gpu->vendor, spelling))
            return true;
    HWF_EACH(card, facts->devices.devices)
        if (hwf_text_equal(card->fabric, spelling))
            return true;
    return false;
}

static void compare_family(struct hwf_slurm_comparison *comparison, const struct family *family, const char *feature,
                           const char *spelling)
{
    const struct hwf_gpus *gpus = &comparison->facts->gpus;
    const struct hwf_capability *capability = hwf_capability_find(family->capability, NULL);
    HWF_AUTO_JSON json_t *value = capability->read(comparison->facts, capability);
    bool lacks_gpus = *family->prefix && gpus->gpus.known && gpus->gpus.count == 0;
    const char *actual = lacks_gpus ? "no GPU" : json_string_value(value);
    HWF_AUTO_FREE char *own = actual ? spelling_of(actual) : NULL;

    /* So "zen4" fits a Zen 4c, and either vendor a node with GPUs of two. */
    if (own && !strstr(own, spelling + strlen(family->prefix)) && !names_a_card(comparison->facts, spelling))
        hwf_report_difference(comparison, comparison->line->values[HWF_SLURM_FEATURES].place, "Features",
                              hwf_json_text(feature), json_incref(value), "Features has %s, but the node has %s",
                              feature, actual);
}

/* Features are the site's own words, so only those that plainly name some hardware can be wrong. */
void hwf_compare_features(struct hwf_slurm_comparison *comparison)
{
    const struct hwf_slurm_value *value = &comparison->line->values[HWF_SLURM_FEATURES];
    const struct hwf_strings *flags = &comparison->facts->topology.cpu.features;
    HWF_AUTO_STRINGS struct hwf_strings features = {0};

    comparison->failed |= hwf_strings_split(&features, value->text ? value->text : "", ", ") < 0;
    HWF_EACH(feature, features) {
        HWF_AUTO_FREE char *spelling = spelling_of(*feature);
        const char *needed = flags->known ? flag_needed_by(spelling) : NULL;

        if (!spelling || hwf_strings_contain(&comparison->node->features, *feature))
            continue;
        if (needed && !any_starts_with(flags, needed) && !any_starts_with(&comparison->node->features, needed))
            hwf_report_difference(comparison, value->place, "Features", hwf_json_text(*feature), json_null(),
                                  "Features has %s, but the node's CPUs lack it", *feature);
        for (size_t i = 0; i < HWF_COUNT(families); i++)
            if (fnmatch(families[i].pattern, spelling, FNM_EXTMATCH) == 0)
                compare_family(comparison, &families[i], *feature, spelling);
    }
}
