/* Figures that fall short of their peak, with what in the facts could explain it. */
#include "assess/advice/advisor.h"
#include "base/text.h"
#include "model/peak.h"

/* The least share of a healthy part lies well below its usual one. */
#define USUAL_OVER_LEAST 1.4
#define MAX_USUAL_RATIO 0.95

struct shortfall {
    const struct hwf_result *result;
    struct hwf_peak peak;
    double gain;
};

static struct shortfall shortfall_of(const struct hwf_facts *facts, const struct hwf_result *result)
{
    if (!result->peak.known || !hwf_result_is_usable(result) || result->value.value <= 0)
        return (struct shortfall){0};

    struct hwf_peak peak = hwf_peak_of(facts, result);
    double usual = fmin(MAX_USUAL_RATIO, USUAL_OVER_LEAST * peak.min_ratio.value) * peak.value.value;
    if (!hwf_peak_is_missed(&peak, result->value.value))
        return (struct shortfall){0};
    return (struct shortfall){.result = result, .peak = peak, .gain = usual / result->value.value};
}

static void add_cause(const struct hwf_advisor *advisor, enum hwf_advice_code code, const char *subject,
                      const char *words, struct hwf_buffer *causes)
{
    if (hwf_has_advised(advisor, code, subject))
        hwf_buffer_join(causes, ", ", words);
}

/* These two add the causes that the facts hold, and return where to look otherwise. */
static const char *explain_on_gpu(const struct hwf_advisor *advisor, const struct hwf_result *result,
                                  struct hwf_buffer *causes)
{
    const struct hwf_gpu *gpu = hwf_gpus_find(&advisor->facts->gpus, hwf_part_of(result->device).name);

    if (hwf_text_equal(result->name, "host_to_device") || hwf_text_equal(result->name, "device_to_host")) {
        struct hwf_pcie_hop least = hwf_pcie_narrowest(&gpu->pcie);
        struct hwf_integer width = gpu->pcie.path_width.known ? gpu->pcie.path_width : gpu->pcie.width;
        if (width.known && width.value < least.width.value)
            hwf_buffer_joinf(causes, ", ", "its link, which is now x%lld", (long long)width.value);
        if (hwf_text_equal(advisor->facts->topology.settings.iommu, "translating"))
            hwf_buffer_join(causes, ", ", "the IOMMU, which translates");
        add_cause(advisor, HWF_MEMORY_CHANNELS_EMPTY, "memory", "the host's empty memory channels", causes);
        return "the link's speed under load, and at ACS on the switches above it";
    }
    add_cause(advisor, HWF_POWER_CAPPED, result->device, "its power limit", causes);
    HWF_EACH(reason, gpu->throttle_reasons)
        if (!hwf_text_equal(*reason, "idle"))
            hwf_buffer_joinf(causes, ", ", "throttling (%.40s)", *reason);
    return "its cooling and power, and at clocks that were locked";
}

static const char *explain_on_host(const struct hwf_advisor *advisor, const struct hwf_result *result,
                                   struct hwf_buffer *causes)
{
    bool is_memory = hwf_text_after(result->name, "memory_");

    if (is_memory)
        add_cause(advisor, HWF_MEMORY_UNBALANCED, "memory", "the unbalanced memory", causes);
    add_cause(advisor, HWF_SLOW_GOVERNOR, "cpus", "the governor", causes);
    add_cause(advisor, HWF_CLOCK_CAPPED, "cpus", "the limit on the clock", causes);
    add_cause(advisor, HWF_POWER_CAPPED, "cpus", "the power limit", causes);
    if (is_memory)
        return "the firmware's settings for interleaving, mirroring, prefetching and the uncore's clock";
    return "the firmware's power profile and vector width, and at the cooling";
}

/* Names the figure with the most to gain, and the others after it. */
static void advise_on_part(struct hwf_advisor *advisor, const char *device)
{
    HWF_AUTO_BUFFER struct hwf_buffer causes = {0}, others = {0};
    HWF_AUTO_STRINGS struct hwf_strings names = {0};
    struct shortfall worst = {0};

    HWF_EACH(result, advisor->facts->calibration.results) {
        if (!hwf_text_equal(result->device, device))
            continue;
        struct shortfall shortfall = shortfall_of(advisor->facts, result);
        if (shortfall.result)
            advisor->failed |= hwf_strings_add_unique(&names, result->name) < 0;
        if (shortfall.gain > worst.gain)
            worst = shortfall;
    }
    if (!worst.result)
        return;
    HWF_EACH(name, names)
        if (strcmp(*name, worst.result->name) != 0)
            hwf_buffer_printf(&others, "%s%s", others.length == 0 ? "; also low: " : ", ", *name);

    const struct hwf_result *result = worst.result;
    const char *hint =
        (hwf_part_of(device).type == HWF_PART_GPU ? explain_on_gpu : explain_on_host)(advisor, result, &causes);
    hwf_give_advice(
        advisor, HWF_BELOW_PEAK, device, worst.gain,
        "%s of %s is %s, %.0f%% of its peak of %s (%s), and a healthy part gives about %s%s; %s %s", result->name,
        hwf_text_equal(device, "node") ? "the node" : device, hwf_format_figure(result->value, result->unit).text,
        100 * result->value.value / worst.peak.value.value, hwf_format_figure(worst.peak.value, result->unit).text,
        worst.peak.basis, hwf_gain_text(worst.gain).text, hwf_buffer_text(&others),
        causes.length > 0 ? "the likely cause is" : "look at", causes.length > 0 ? causes.data : hint);
}

static bool whole_memory_is_low(const struct hwf_facts *facts)
{
    HWF_EACH(result, facts->calibration.results)
        if (hwf_text_equal(result->device, "node") && hwf_text_after(result->name, "memory_") &&
            shortfall_of(facts, result).result)
            return true;
    return false;
}

/* One slow core among many is a finding. */
void hwf_advise_on_results(struct hwf_advisor *advisor)
{
    const struct hwf_facts *facts = advisor->facts;

    advise_on_part(advisor, "node");
    if (facts->topology.memory.peak_bytes_per_second.known && !whole_memory_is_low(facts))
        HWF_EACH(node, facts->topology.numa_nodes)
            advise_on_part(advisor, hwf_part_numbered(HWF_PART_NUMA, node->id).text);
    HWF_EACH(gpu, facts->gpus.gpus)
        advise_on_part(advisor, hwf_part_named(HWF_PART_GPU, gpu->pci_address).text);
}
