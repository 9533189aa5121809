/* Whether the reference is of this model of machine. A wrong file must not drain every node that it was copied to. */
#include "assess/checks/check.h"
#include "base/text.h"

struct difference {
    const char *subject, *noun, *expected, *actual;
};

static bool find_difference(const struct hwf_baseline *reference, const struct hwf_facts *facts, struct difference *ret)
{
    const struct hwf_topology *was = &reference->topology, *is = &facts->topology;
    const struct hwf_system *old = &reference->devices.system, *system = &facts->devices.system;
    bool has_boards = old->board_name && system->board_name;
    const struct difference candidates[] = {
        {"cpus", "CPU", was->cpu.model, is->cpu.model},
        {"cpus", "CPU", was->architecture, is->architecture},
        {"reference", "board", old->board_name, system->board_name},
        {"reference", "machine", has_boards ? NULL : old->product, system->product},
    };

    for (size_t i = 0; i < HWF_COUNT(candidates); i++) {
        *ret = candidates[i];
        if (ret->expected && ret->actual && strcmp(ret->expected, ret->actual) != 0)
            return true;
    }
    return false;
}

bool hwf_reference_fits(const struct hwf_baseline *reference, const struct hwf_facts *facts)
{
    return !find_difference(reference, facts, &(struct difference){0});
}

void hwf_report_misfit(struct hwf_assessment *assessment, const struct hwf_baseline *reference)
{
    struct difference difference;

    if (find_difference(reference, assessment->facts, &difference))
        hwf_report(assessment, HWF_REFERENCE_MISMATCH, HWF_STATUS_WARNING, difference.subject,
                   hwf_json_text(difference.expected), hwf_json_text(difference.actual),
                   "the %s is %s, and the reference has %s, so it is not used", difference.noun, difference.actual,
                   difference.expected);
}
