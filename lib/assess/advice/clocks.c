/* Settings that hold a clock down: the governor, limits on the clock, and limits on power. */
#include "assess/advice/advisor.h"
#include "base/text.h"

#define SUBJECT "cpus"
/* The cores of one kind differ a little in their highest clock, and the limit is that of the slowest. */
#define CLOCK_SHARE 0.9
#define POWER_SHARE 0.95

static double highest_hertz(const struct hwf_topology *topology)
{
    return topology->core_kinds.count > 0 ? (double)topology->core_kinds.items[0].max_frequency_hz.value : 0;
}

static bool lists(const char *list, const char *word)
{
    HWF_AUTO_STRINGS struct hwf_strings words = {0};

    return list && hwf_strings_split(&words, list, ",") >= 0 && hwf_strings_contain(&words, word);
}

/* Two drivers choose the clock themselves, and call their ordinary way "powersave". */
static bool powersave_is_slow(const struct hwf_topology *topology)
{
    const char *driver = topology->cpu.frequency_driver;

    if (driver)
        return strcmp(driver, "intel_pstate") != 0 && !strstr(driver, "epp");
    return !topology->settings.energy_performance_preference &&
           !(topology->cpu.vendor && strstr(topology->cpu.vendor, "Intel"));
}

static void advise_on_governor(struct hwf_advisor *advisor)
{
    const struct hwf_topology *topology = &advisor->facts->topology;
    double gain = highest_hertz(topology) / (double)topology->cpu.min_frequency_hz.value;

    if (lists(topology->settings.governor, "powersave") && powersave_is_slow(topology))
        hwf_give_advice(advisor, HWF_SLOW_GOVERNOR, SUBJECT, gain,
                        "the governor powersave holds cores at their lowest clock; 'cpupower frequency-set -g "
                        "performance' would give %s%s speed",
                        isfinite(gain) && gain > 1 ? "up to " : "", hwf_gain_text(gain).text);
    else if (lists(topology->settings.energy_performance_preference, "power"))
        hwf_give_advice(advisor, HWF_SLOW_GOVERNOR, SUBJECT, NAN,
                        "the energy preference 'power' keeps the clock low even under load; 'cpupower frequency-set -g "
                        "performance' would give the full clock");
}

static void advise_on_clock_limit(struct hwf_advisor *advisor)
{
    const struct hwf_topology *topology = &advisor->facts->topology;
    const struct hwf_host_settings *settings = &topology->settings;
    double highest = highest_hertz(topology), base = (double)topology->cpu.base_frequency_hz.value;
    double limit = (double)settings->frequency_limit_hz.value;
    const char *driver = topology->cpu.frequency_driver;
    bool turbo_is_off = settings->turbo.known && !settings->turbo.value;

    /* Under acpi-cpufreq the limit reads as the base clock where there is none, and turbo goes on above it. */
    bool hides_turbo = driver ? strcmp(driver, "acpi-cpufreq") == 0
                              : settings->turbo.known && hwf_text_equal(topology->cpu.vendor, "AuthenticAMD");
    double unlimited =
        hides_turbo || (turbo_is_off && hwf_text_equal(topology->architecture, "x86_64")) ? base : highest;
    if (limit > 0 && limit < CLOCK_SHARE * unlimited) {
        double gain = (turbo_is_off ? unlimited : highest) / limit;
        hwf_give_advice(advisor, HWF_CLOCK_CAPPED, SUBJECT, gain,
                        "scaling_max_freq limits cores to %s of their %s; lifting it would give up to %s speed",
                        hwf_format_si(limit, "Hz").text, hwf_format_si(gain * limit, "Hz").text,
                        hwf_gain_text(gain).text);
    }

    /* Other architectures have the switch, and leave it off, where there is no turbo. */
    if (turbo_is_off && hwf_text_equal(topology->architecture, "x86_64")) {
        double gain = highest / base;
        hwf_give_advice(advisor, HWF_TURBO_OFF, SUBJECT, gain,
                        "turbo is off, in the firmware or the kernel, so cores stay at their base clock; it would give "
                        "%s%s speed, most of it to jobs that use few cores",
                        isfinite(gain) && gain > 1 ? "up to " : "", hwf_gain_text(gain).text);
    }
}

/* Power rises with about the cube of the clock. */
static void advise_on_power(struct hwf_advisor *advisor, const char *subject, const char *part,
                            struct hwf_number limit_watts, struct hwf_number rated_watts)
{
    if (limit_watts.value <= 0 || limit_watts.value >= POWER_SHARE * rated_watts.value)
        return;

    double gain = cbrt(rated_watts.value / limit_watts.value);
    hwf_give_advice(advisor, HWF_POWER_CAPPED, subject, gain,
                    "%s has a power limit of %.0f W, and is made for %.0f W; that would give about %s speed under "
                    "full load",
                    part, limit_watts.value, rated_watts.value, hwf_gain_text(gain).text);
}

void hwf_advise_on_clocks(struct hwf_advisor *advisor)
{
    const struct hwf_topology *topology = &advisor->facts->topology;

    if (!topology->hypervisor && !hwf_is_phone(advisor->facts)) {
        advise_on_governor(advisor);
        advise_on_clock_limit(advisor);
        advise_on_power(advisor, SUBJECT, "a CPU", topology->settings.power_limit_watts,
                        topology->cpu.rated_power_watts);
    }
    HWF_EACH(gpu, advisor->facts->gpus.gpus)
        advise_on_power(advisor, hwf_part_named(HWF_PART_GPU, gpu->pci_address).text, hwf_describe_gpu(gpu).text,
                        gpu->power_limit_watts, gpu->default_power_limit_watts);
}
