/*
 * Cores x clock x flops a cycle. A loaded server runs far below its highest clock, and some drivers give a highest
 * clock that turbo exceeds, so the clock that was measured under the same load comes first.
 */
#include "base/text.h"
#include "model/part.h"
#include "model/peaks/peaks.h"

enum clock_source {
    CLOCK_OF_SIMD_LOAD,
    CLOCK_OF_SCALAR_LOAD,
    CLOCK_HIGHEST,
    CLOCK_SOURCES,
};

/* AVX-512 on all cores can leave a Xeon 60% of its scalar clock, and a third of its highest. */
static const struct {
    const char *words;
    double tolerance; /* a measured clock is of another moment than the figure */
    double min_scalar_ratio;
    double min_simd_ratio;
} sources[CLOCK_SOURCES] = {
    [CLOCK_OF_SIMD_LOAD] = {"under vector load", 0.1, 0, 0.8},
    [CLOCK_OF_SCALAR_LOAD] = {"under scalar load", 0.1, 0.8, 0.45},
    [CLOCK_HIGHEST] = {"at most", 0.02, 0.35, 0.25},
};

static void note_clock(struct hwf_measured_clock *clock, const struct hwf_result *result)
{
    *(hwf_text_equal(result->name, "clock") ? &clock->scalar : &clock->simd) = result->value.value;
}

static bool is_clock(const struct hwf_result *result)
{
    return hwf_text_equal(result->name, "clock") || hwf_text_equal(result->name, "clock_simd");
}

struct hwf_core_rates hwf_core_rates_of(const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    struct hwf_core_rates rates = {.cores = calloc(topology->cores.count + 1, sizeof *rates.cores)};

    for (size_t kind = 0; kind < HWF_MIN(topology->core_kinds.count, HWF_MAX_PEAK_KINDS); kind++)
        rates.designs[kind] =
            hwf_core_design_of(topology->core_kinds.items[kind].microarchitecture, topology->cpu.model);
    HWF_EACH(result, facts->calibration.results) {
        if (!is_clock(result) || result->value.value <= 0 || result->quality > HWF_QUALITY_STALE)
            continue;
        struct hwf_part part = hwf_part_of(result->device);
        const struct hwf_core *core = hwf_part_core(part, topology);
        if (core && rates.cores)
            note_clock(&rates.cores[core - topology->cores.items], result);
        else if (part.type == HWF_PART_NODE && (result->kind.known || topology->core_kinds.count == 1) &&
                 (uint64_t)result->kind.value < HWF_MAX_PEAK_KINDS)
            note_clock(&rates.kinds[result->kind.value], result);
    }
    return rates;
}

void hwf_core_rates_clear(struct hwf_core_rates *rates)
{
    free(rates->cores);
}

/* The cores that a result is of. */
struct cores {
    int64_t total;
    int64_t of_kind[HWF_MAX_PEAK_KINDS];
    double flops_per_cycle[HWF_MAX_PEAK_KINDS];
    struct hwf_measured_clock own; /* of a single core */
};

static bool add_core(const struct hwf_topology *topology, const struct hwf_core *core, struct cores *cores)
{
    if ((!core->kind.known && topology->core_kinds.count != 1) ||
        (uint64_t)core->kind.value >= HWF_MIN(topology->core_kinds.count, HWF_MAX_PEAK_KINDS))
        return false;
    cores->of_kind[core->kind.value]++;
    cores->total++;
    return true;
}

static bool find_cores(const struct hwf_topology *topology, const struct hwf_core_rates *rates,
                       const struct hwf_result *result, struct cores *cores)
{
    struct hwf_part part = hwf_part_of(result->device);
    const struct hwf_core *single = hwf_part_core(part, topology);

    if (single && rates->cores)
        cores->own = rates->cores[single - topology->cores.items];
    if (part.type != HWF_PART_NODE)
        return single && add_core(topology, single, cores);
    HWF_EACH(core, topology->cores) {
        bool has_run = !result->cpus || (core->cpus && hwloc_bitmap_intersects(core->cpus, result->cpus));
        if (has_run && (!result->kind.known || core->kind.value == result->kind.value) &&
            !add_core(topology, core, cores))
            return false;
    }
    return cores->total > 0;
}

static double measured_hertz(struct hwf_measured_clock clock, enum clock_source source)
{
    return source == CLOCK_OF_SIMD_LOAD ? clock.simd : clock.scalar;
}

/* A guest is told any highest clock. */
static double hertz_of(const struct hwf_topology *topology, const struct hwf_core_rates *rates,
                       const struct cores *cores, size_t kind, enum clock_source source)
{
    if (source == CLOCK_HIGHEST)
        return topology->hypervisor ? 0 : (double)topology->core_kinds.items[kind].max_frequency_hz.value;
    return measured_hertz(measured_hertz(cores->own, source) > 0 ? cores->own : rates->kinds[kind], source);
}

static struct hwf_peak peak_at(const struct hwf_topology *topology, const struct hwf_core_rates *rates,
                               const struct hwf_result *result, const struct cores *cores, enum clock_source source,
                               double min_ratio)
{
    double hertz = 0, flops = 0, tolerance = sources[source].tolerance;
    const char *words = sources[source].words;

    for (size_t kind = 0; kind < HWF_MAX_PEAK_KINDS; kind++) {
        if (cores->of_kind[kind] == 0)
            continue;
        double cycles = (double)cores->of_kind[kind] * hertz_of(topology, rates, cores, kind, source);
        if (cycles <= 0)
            return (struct hwf_peak){0};
        hertz += cycles;
        flops += cycles * cores->flops_per_cycle[kind];
    }

    double mean = hertz / (double)cores->total;
    if (is_clock(result))
        return hwf_peak_make(result, mean, tolerance, min_ratio, "the highest clock");
    return hwf_peak_make(result, flops, tolerance, min_ratio, "%lld core%s x %s %s x %.3g flops a cycle",
                         (long long)cores->total, cores->total == 1 ? "" : "s", hwf_format_si(mean, "Hz").text, words,
                         flops / hertz);
}

struct hwf_peak hwf_cpu_peak(const struct hwf_topology *topology, const struct hwf_core_rates *rates,
                             const struct hwf_result *result)
{
    bool is_simd = hwf_text_equal(result->name, "fp64_simd") || hwf_text_equal(result->name, "fp32_simd") ||
                   hwf_text_equal(result->name, "clock_simd");
    enum clock_source source = is_simd ? CLOCK_OF_SIMD_LOAD : CLOCK_OF_SCALAR_LOAD;
    struct cores cores = {0};
    struct hwf_peak peak = {0};

    if (!find_cores(topology, rates, result, &cores))
        return peak;
    for (size_t kind = 0; kind < HWF_MAX_PEAK_KINDS && !is_clock(result); kind++) {
        if (cores.of_kind[kind] == 0)
            continue;
        cores.flops_per_cycle[kind] = hwf_flops_per_cycle(&topology->cpu, rates->designs[kind], result);
        if (cores.flops_per_cycle[kind] == 0)
            return peak;
    }

    /* A figure above its peak shows that the clock was higher, so the next one is tried. */
    for (source = is_clock(result) ? CLOCK_HIGHEST : source; source < CLOCK_SOURCES && !peak.value.known; source++) {
        double min_ratio = is_simd ? sources[source].min_simd_ratio : sources[source].min_scalar_ratio;

        /* A guest's cores may be threads of the host, and shared with other guests. */
        peak = peak_at(topology, rates, result, &cores, source, topology->hypervisor ? 0 : min_ratio);
    }
    return peak;
}
