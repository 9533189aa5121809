/*
 * The energy meter: a library that hwfacts-probe loads where it lies beside the DPUs' program.
 * The layout of the SDK's probe is not published, so this is compiled against the site's own header.
 */
#include <dpu.h>
#include <dpu_probe.h>

#include "backends/upmem/protocol.h"

static struct dpu_probe_t probe;

int hwf_dpu_energy_start(void)
{
    if (dpu_probe_init("hwfacts", &probe) != DPU_OK)
        return -1;
    if (dpu_probe_start(&probe) == DPU_OK)
        return 0;
    dpu_probe_deinit(&probe);
    return -1;
}

int hwf_dpu_energy_stop(double *ret_joules)
{
    dpu_error_t code = dpu_probe_stop(&probe);

    if (code == DPU_OK)
        code = dpu_probe_get(&probe, DPU_ENERGY, DPU_ACCUMULATE, ret_joules);
    dpu_probe_deinit(&probe);
    return code == DPU_OK ? 0 : -1;
}
