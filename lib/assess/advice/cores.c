/* Cores that are switched off. Sibling threads that are off are a choice that costs little, and get no advice. */
#include <ctype.h>
#include <inttypes.h>

#include "assess/advice/advisor.h"
#include "base/cpus.h"
#include "base/text.h"

#define SUBJECT "cpus"

/* Only the performance cores of a hybrid have a second thread. */
static int64_t count_x86_cores_with_smt(const struct hwf_topology *topology)
{
    int64_t cores = topology->counts.cores.value;

    HWF_EACH(kind, topology->core_kinds)
        if (hwf_text_equal(kind->core_type, "efficiency") && kind->cpus)
            cores -= hwloc_bitmap_weight(kind->cpus);
    return cores;
}

/* The kernel does not say which offline CPUs are siblings of online ones, so as many as can be are taken for such. */
static int64_t count_offline_cores(const struct hwf_topology *topology)
{
    int64_t offline = hwloc_bitmap_weight(topology->offline_cpus), cores = topology->counts.cores.value;
    int64_t siblings = topology->counts.threads.value - cores, width = 1;

    HWF_EACH(core, topology->cores)
        width = HWF_MAX(width, core->cpus ? hwloc_bitmap_weight(core->cpus) : 1);
    if (hwf_text_equal(topology->architecture, "x86_64") && width <= 2) {
        int64_t missing = count_x86_cores_with_smt(topology) - siblings;
        return siblings == 0 && offline < missing ? offline : (offline - missing) / 2;
    }
    /* POWER, the Xeon Phi and some Arm servers can run with 1, 2, 4 or 8 threads a core. */
    bool may_be_mode =
        width > 1 || hwf_text_after(topology->architecture, "ppc") || offline == cores || offline == 3 * cores;
    if (may_be_mode && offline % cores == 0)
        return 0;
    return (offline - (cores * (width - 1) - siblings)) / width;
}

/* AMD names its CPUs like "EPYC 9654 96-Core Processor". 0 where the name has no number of cores. */
static int64_t cores_in_name(const char *model)
{
    const char *end = model ? strstr(model, "-Core") : NULL, *digits = end;

    while (digits && digits > model && isdigit((unsigned char)digits[-1]) && end - digits < 4)
        digits--;
    return digits == end ? 0 : strtol(digits, NULL, 10);
}

void hwf_advise_on_cores(struct hwf_advisor *advisor)
{
    const struct hwf_topology *topology = &advisor->facts->topology;
    int64_t cores = topology->counts.cores.value;

    /* A guest has spare CPUs for hotplug, and hwloc XML may have been cut to a job's share. */
    if (topology->hypervisor || !topology->offline_cpus || cores <= 0 || hwf_is_phone(advisor->facts))
        return;

    int64_t offline = hwloc_bitmap_iszero(topology->offline_cpus) ? 0 : count_offline_cores(topology);
    int64_t named = cores_in_name(topology->cpu.model) * topology->counts.packages.value;
    if (named == cores)
        return;
    if (offline > 0) {
        HWF_AUTO_FREE char *list = hwf_cpus_format(topology->offline_cpus);
        double gain = (double)(cores + offline) / (double)cores;
        hwf_give_advice(advisor, HWF_CORES_SWITCHED_OFF, SUBJECT, gain,
                        "%" PRId64 " of %" PRId64 " cores %s offline (offline CPUs: %.80s), by chcpu or by maxcpus= on "
                        "the kernel's command line; all cores would give up to %s arithmetic",
                        offline, cores + offline, offline == 1 ? "is" : "are", list ? list : "unknown",
                        hwf_gain_text(gain).text);
    } else if (named > cores && named <= 2 * cores) {
        /* With fewer than half, it is more likely a guest that hides what it is. */
        double gain = (double)named / (double)cores;
        hwf_give_advice(advisor, HWF_CORES_SWITCHED_OFF, SUBJECT, gain,
                        "the CPUs have %" PRId64 " cores by their name, and %" PRId64 " are online, so the firmware or "
                        "the kernel's command line switches some off; all would give up to %s arithmetic",
                        named, cores, hwf_gain_text(gain).text);
    }
}
