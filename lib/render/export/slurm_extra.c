/* A node's "extra" field, which jobs compare with --extra. Each change costs Slurm its backfill plan. */
#include "render/export/formats.h"

int hwf_export_slurm_extra(const struct hwf_export_input *input, struct hwf_buffer *out, struct hwf_strings *notes,
                           struct hwf_error *error)
{
    HWF_AUTO_JSON json_t *labels = hwf_labels(input);
    HWF_AUTO_JSON json_t *extra = json_object();

    if (!labels || !extra)
        return HWF_NO_MEMORY(error);
    for (const struct hwf_capability *capability = hwf_capabilities; capability->name; capability++) {
        json_t *figure = capability->benchmark ? json_object_get(labels, capability->label) : NULL;

        if (figure && json_object_set(extra, capability->label, figure) < 0)
            return HWF_NO_MEMORY(error);
    }
    if (json_object_size(extra) == 0)
        hwf_export_note_unmeasured(input->facts, "every figure", notes);

    /* Without a space, it survives as one word in a shell and in SLURMD_OPTIONS. */
    HWF_AUTO_FREE char *text = json_dumps(extra, JSON_COMPACT);
    if (!text)
        return HWF_NO_MEMORY(error);
    hwf_buffer_printf(out, "%s\n", text);
    return out->failed ? HWF_NO_MEMORY(error) : 0;
}
