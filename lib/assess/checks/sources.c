/* Whether what the other checks rest on can be trusted. Our own failure is "unknown", and drains no node. */
#include "assess/checks/check.h"
#include "base/json.h"
#include "base/text.h"

static bool expects_gpus(const struct hwf_assessment *assessment)
{
    return assessment->facts->gpus.gpus.count > 0 ||
           (assessment->baseline && assessment->baseline->gpus.gpus.count > 0) ||
           (assessment->reference && assessment->reference->gpus.gpus.count > 0);
}

void hwf_check_probes(struct hwf_assessment *assessment)
{
    HWF_EACH(backend, assessment->facts->gpus.backends) {
        const char *name = backend->name ? backend->name : "unknown";
        const char *status = hwf_backend_status_names[backend->status];

        if (hwf_backend_has_failed(backend))
            hwf_report(assessment, HWF_PROBE_FAILED, HWF_STATUS_UNKNOWN, hwf_part_named(HWF_PART_PROBE, name).text,
                       json_string("ok"), json_string(status), "the %s probe %s%s%s", name,
                       backend->status == HWF_BACKEND_FAILED ? "failed" : "timed out", backend->detail ? ": " : "",
                       backend->detail ? backend->detail : "");
        else if (backend->status == HWF_BACKEND_PENDING && expects_gpus(assessment))
            hwf_report(assessment, HWF_PROBE_PENDING, HWF_STATUS_UNKNOWN, "probe", json_string("ok"),
                       json_string(status), "the GPUs cannot be judged until the %s probe has answered", name);
    }
}

bool hwf_reference_fits(const struct hwf_baseline *reference, const struct hwf_facts *facts)
{
    const struct hwf_topology *was = &reference->topology, *is = &facts->topology;

    if (was->architecture && is->architecture && strcmp(was->architecture, is->architecture) != 0)
        return false;
    return !was->cpu.model || !is->cpu.model || strcmp(was->cpu.model, is->cpu.model) == 0;
}

static const char *cpu_name(const struct hwf_topology *topology)
{
    return topology->cpu.model ? topology->cpu.model : topology->architecture ? topology->architecture : "unknown";
}

void hwf_check_reference(struct hwf_assessment *assessment)
{
    if (!assessment->reference || hwf_reference_fits(assessment->reference, assessment->facts))
        return;

    const char *expected = cpu_name(&assessment->reference->topology), *actual = cpu_name(&assessment->facts->topology);
    hwf_report(assessment, HWF_REFERENCE_MISMATCH, HWF_STATUS_WARNING, "cpus", hwf_json_text(expected),
               hwf_json_text(actual), "the CPU is %s, and the reference has %s", actual, expected);
}
