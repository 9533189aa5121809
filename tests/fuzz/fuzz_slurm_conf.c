#include "harness.h"
#include "render/export/slurm_diff.h"

static void compare(enum hwf_slurm_file file)
{
    HWF_CLEANUP(hwf_slurm_conf_clear) struct hwf_slurm_conf conf = {0};
    HWF_AUTO_STRINGS struct hwf_strings notes = {0};
    HWF_AUTO_JSON json_t *differences = NULL;
    struct hwf_export_input node = hwf_node_export_input(fuzz_node());
    struct hwf_error error;

    if (hwf_slurm_conf_read("slurm.conf", file, &conf, &notes, &error) == 0 &&
        hwf_slurm_diff_one(&conf, node.facts, node.settings, &differences, &notes, &error) == 0)
        REQUIRE(json_is_array(differences));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Without a slash, an Include stays in the scratch folder. */
    if (memchr(data, '/', size))
        return 0;
    fuzz_node();
    fuzz_write("slurm.conf", data, size);
    compare(HWF_SLURM_CONF);
    compare(HWF_GRES_CONF);
    return 0;
}
