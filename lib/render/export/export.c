/* The table of formats, and what they share. */
#include "render/export/formats.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define MAX_NOTES 100

static int export_hwloc(const struct hwf_export_input *input, struct hwf_buffer *out,
                        HWF_UNUSED struct hwf_strings *notes, struct hwf_error *error)
{
    if (!input->write_xml)
        return HWF_FAIL(error, -ENODATA, "hwloc has not described this machine");
    return input->write_xml(input->machine, out, error);
}

const struct hwf_export hwf_exports[] = {
    {"clustercockpit", "application/json", "A subcluster for ClusterCockpit's cluster.json", hwf_export_clustercockpit},
    {"slurm", PLAIN_TEXT, "A node line for slurm.conf", hwf_export_slurm},
    {"gres", PLAIN_TEXT, "The GPUs' lines for Slurm's gres.conf", hwf_export_gres},
    {"slurm-extra", "application/json", "Measured figures for a Slurm node's extra field", hwf_export_slurm_extra},
    {"nfd", PLAIN_TEXT, "Kubernetes labels, as a file for Node Feature Discovery", hwf_export_nfd},
    {"htcondor", PLAIN_TEXT, "An ad for HTCondor's startd cron", hwf_export_htcondor},
    {"hwloc", "application/xml", "The topology as hwloc XML", export_hwloc},
    {0},
};

void hwf_export_note(struct hwf_strings *notes, const char *format, ...)
{
    HWF_AUTO_BUFFER struct hwf_buffer raw = {0};
    va_list arguments;

    va_start(arguments, format);
    hwf_buffer_vprintf(&raw, format, arguments);
    va_end(arguments);

    HWF_AUTO_FREE char *line = hwf_text_printable(hwf_buffer_text(&raw));
    if (notes && line && notes->count <= MAX_NOTES)
        hwf_strings_add_unique(notes, notes->count < MAX_NOTES ? line : "further notes are left out");
}

char *hwf_export_host(const struct hwf_facts *facts, struct hwf_strings *notes)
{
    const char *name = facts->topology.hostname ? facts->topology.hostname : "";
    size_t length = strcspn(name, ".");

    if (length > 0 && strspn(name, HWF_ALPHANUMERIC "-_") == length)
        return strndup(name, length);
    hwf_export_note(notes, "the machine has no usable host name, so it is called localhost; name it with --nodes");
    return strdup("localhost");
}

void hwf_export_note_unmeasured(const struct hwf_facts *facts, const char *what, struct hwf_strings *notes)
{
    const struct hwf_calibration *calibration = &facts->calibration;

    hwf_export_note(
        notes, "not measured, and left out: %s; run 'hwfacts calibrate --quick' on the idle node, then export again",
        what);
    if (calibration->reason && calibration->state != HWF_CALIBRATION_OFF)
        hwf_export_note(notes, "calibration is %s: %s", hwf_calibration_state_names[calibration->state],
                        calibration->reason);
}

const struct hwf_finding *hwf_export_degraded_by(const struct hwf_facts *facts)
{
    /* An operator may have made these warnings, and they still change what is exported. */
    static const char *const losses[] = {"cpus_missing", "memory_shrunk", "gpu_missing"};

    HWF_EACH(finding, facts->health.findings) {
        bool is_loss = false;

        for (size_t i = 0; i < HWF_COUNT(losses); i++)
            is_loss |= hwf_text_equal(finding->code, losses[i]);
        if (is_loss || finding->severity == HWF_STATUS_CRITICAL)
            return finding;
    }
    return NULL;
}

void hwf_export_note_degraded(const struct hwf_facts *facts, struct hwf_strings *notes)
{
    const struct hwf_finding *finding = hwf_export_degraded_by(facts);

    if (finding)
        hwf_export_note(notes, "this node is degraded, and is described as it is now; export from a healthy one (%s)",
                        finding->message ? finding->message : "no reason is given");
}

void hwf_export_note_probes(const struct hwf_facts *facts, struct hwf_strings *notes)
{
    HWF_EACH(backend, facts->gpus.backends) {
        bool answered = backend->status == HWF_BACKEND_OK || backend->status == HWF_BACKEND_ABSENT;

        if (!answered && backend->name && facts->gpus.gpus.count > 0)
            hwf_export_note(notes, "the %s probe has not answered (%s), so the GPUs may be described in part only",
                            backend->name, hwf_backend_status_names[backend->status]);
    }
}
