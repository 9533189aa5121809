/* What the givers of advice share, private to this folder. */
#pragma once

#include "assess/checks/check.h"
#include "base/text.h"

enum hwf_advice_code {
    HWF_MEMORY_CHANNELS_EMPTY,
    HWF_MEMORY_UNBALANCED,
    HWF_MEMORY_BELOW_RATED_SPEED,
    HWF_CORES_SWITCHED_OFF,
    HWF_SLOW_GOVERNOR,
    HWF_CLOCK_CAPPED,
    HWF_TURBO_OFF,
    HWF_POWER_CAPPED,
    HWF_SLOT_LIMITS_CARD,
    HWF_BELOW_PEAK,
    HWF_ADVICE_CODES,
};

struct hwf_advisor {
    const struct hwf_facts *facts;
    struct hwf_advice_list given;
    bool failed;
};

/* GAIN is what the figure in question could be, over what it is. Unless it is above 1, it counts as unknown. */
HWF_PRINTF(5, 6)
void hwf_give_advice(struct hwf_advisor *advisor, enum hwf_advice_code code, const char *subject, double gain,
                     const char *format, ...);
bool hwf_has_advised(const struct hwf_advisor *advisor, enum hwf_advice_code code, const char *subject);

/* Or a board with a phone's chip. Such a system parks cores and limits clocks by itself, from one second to the next.
 */
static inline bool hwf_is_phone(const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    bool is_arm = hwf_text_equal(topology->architecture, "aarch64") || hwf_text_after(topology->architecture, "arm");

    return !facts->devices.system.bios_version && (topology->cpu.soc || (is_arm && topology->core_kinds.count > 1));
}

/* "20% more" or "2.4 times as much"; "more" where GAIN is unknown. */
struct hwf_short_text hwf_gain_text(double gain);

/* In the order in which they run: a figure below its peak is explained by the advice before it. */
void hwf_advise_on_memory(struct hwf_advisor *advisor);
void hwf_advise_on_cores(struct hwf_advisor *advisor);
void hwf_advise_on_clocks(struct hwf_advisor *advisor);
void hwf_advise_on_slots(struct hwf_advisor *advisor);
void hwf_advise_on_results(struct hwf_advisor *advisor);
