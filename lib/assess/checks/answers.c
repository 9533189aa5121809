/* Whether the benchmarks computed rightly. */
#include "assess/checks/check.h"
#include "assess/tested.h"
#include "base/clock.h"
#include "base/text.h"

const struct hwf_result *hwf_last_right_answer(const struct hwf_calibration *calibration, const char *device)
{
    const struct hwf_result *last = NULL;

    HWF_EACH(result, calibration->results)
        if (result->verified.value && !result->peer && hwf_text_equal(result->device, device) &&
            (!last || result->measured_at.usec > last->measured_at.usec))
            last = result;
    return last;
}

static const struct hwf_gpu *gpu_of(const struct hwf_facts *facts, const char *subject)
{
    struct hwf_part part = hwf_part_of(subject);

    return part.type == HWF_PART_GPU ? hwf_gpus_find(&facts->gpus, part.name) : NULL;
}

/* Over PCIe, a translating IOMMU or ACS sends such a copy astray, and every node with that setting does the same. */
static bool is_copy_over_pcie(const struct hwf_facts *facts, const struct hwf_result *result)
{
    const struct hwf_gpu *gpu = gpu_of(facts, result->device), *peer = gpu_of(facts, result->peer);

    if (!gpu || !result->peer)
        return false;
    HWF_EACH(link, gpu->peers)
        if (!link->pci_address || (peer && hwf_text_equal(link->pci_address, peer->pci_address)) ||
            !hwf_gpus_find(&facts->gpus, link->pci_address))
            return false;
    return true;
}

/* It was measured under other software, or its GPU cannot be measured now. */
static bool is_outdated(const struct hwf_facts *facts, const struct hwf_result *result)
{
    const struct hwf_gpu *gpu = gpu_of(facts, result->device);

    return result->quality == HWF_QUALITY_STALE ||
           (gpu && (hwf_gpu_is_out_of_use(gpu) || hwf_text_equal(gpu->partition_mode, "mig")));
}

/* For each benchmark, how many like parts are wrong; RIGHT where one is right under today's software. */
#define RIGHT 0

static void count_wrong(const struct hwf_facts *facts, struct hwf_index *wrong)
{
    struct hwf_part_details details;

    HWF_EACH(result, facts->calibration.results) {
        if (!result->verified.known || result->peer || (result->verified.value && is_outdated(facts, result)) ||
            !hwf_part_find(hwf_part_of(result->device), facts, &details) || !*details.likeness)
            continue;
        ssize_t count = hwf_index_find(wrong, result->name, details.likeness);
        hwf_index_set(wrong, result->name, details.likeness,
                      result->verified.value || count == RIGHT ? RIGHT : HWF_MAX(count, 0) + 1);
    }
}

/* Chips break one at a time. Where all of a kind are wrong together, our own kernel or its compiler is suspect. */
static bool all_like_parts_are_wrong(const struct hwf_facts *facts, const struct hwf_result *result,
                                     struct hwf_index *wrong)
{
    /* The whole node counts as its cores do. */
    struct hwf_part part = hwf_part_of(hwf_part_of(result->device).type == HWF_PART_NODE ? "core:0" : result->device);
    struct hwf_part_details details;

    return !result->peer && hwf_part_find(part, facts, &details) &&
           hwf_index_find(wrong, result->name, details.likeness) > 1;
}

static void report_wrong(struct hwf_assessment *assessment, const struct hwf_result *result, struct hwf_index *wrong)
{
    struct hwf_finding *finding;

    if (is_copy_over_pcie(assessment->facts, result)) {
        finding = hwf_report(assessment, HWF_PEER_COPY_FAILED, HWF_STATUS_WARNING, result->device,
                             json_string("the data sent"), json_string("other data"),
                             "a copy over PCIe between %s and %s lost data, as happens where the IOMMU translates or "
                             "ACS is on",
                             result->device, result->peer);
    } else {
        bool all = all_like_parts_are_wrong(assessment->facts, result, wrong);

        finding = hwf_report(assessment, HWF_WRONG_RESULT, all ? HWF_STATUS_UNKNOWN : HWF_STATUS_CRITICAL,
                             result->device, json_string("the known answer"), json_string("another answer"),
                             "%s on %s computed a wrong answer%s", result->name, result->device,
                             all ? ", like every part of its kind, so hwfacts or the driver may be at fault" : "");
    }
    if (finding) {
        hwf_text_set(&finding->benchmark, result->name);
        finding->occurrence = hwf_text_format("%s %s", result->name, hwf_format_time(result->measured_at).text);

        const struct hwf_finding *earlier = hwf_earlier(assessment, hwf_code_of(finding->code), result->device);
        if (earlier && earlier->cleared_at.known && hwf_text_equal(earlier->occurrence, finding->occurrence))
            assessment->failed |= HWF_LIST_APPEND(assessment->rechecks, result) < 0;
    }
}

/* The benchmark is run again all the same, and no test overrules it a second time unless an operator asked for that. */
static bool has_passed_since(const struct hwf_assessment *assessment, const char *subject, hwloc_const_bitmap_t cpus,
                             struct hwf_time since)
{
    const struct hwf_suspect suspect = {
        .subject = subject,
        .cpus = cpus,
        .since = since,
        .needs_operator = hwf_finding_came_back(assessment->events, hwf_codes[HWF_WRONG_RESULT].name, subject)};

    return since.known && hwf_has_passed(assessment->facts, &suspect);
}

/* Unless it was cleared, no second measurement is asked for: a chip that errs now and then would pass it, and go back
 * to work. */
void hwf_check_answers(struct hwf_assessment *assessment)
{
    HWF_AUTO_INDEX struct hwf_index checked = {0}, wrong = {0};

    HWF_EACH(result, assessment->facts->calibration.results)
        if (hwf_result_is_wrong(result)) {
            count_wrong(assessment->facts, &wrong);
            break;
        }
    HWF_EACH(result, assessment->facts->calibration.results) {
        if (result->verified.known && assessment->earlier->count > 0)
            hwf_index_set(&checked, result->device, result->name, 0);
        if (!hwf_result_is_wrong(result) || !result->device || !result->name)
            continue;
        if (!result->peer && has_passed_since(assessment, result->device, result->cpus, result->measured_at))
            assessment->failed |= HWF_LIST_APPEND(assessment->rechecks, result) < 0;
        else
            report_wrong(assessment, result, &wrong);
    }

    /* A finding whose benchmark has no result, as after the loss of the cache, is not cleared by that. */
    HWF_EACH(finding, *assessment->earlier) {
        enum hwf_code code = hwf_code_of(finding->code);

        if ((code == HWF_WRONG_RESULT || code == HWF_PEER_COPY_FAILED) &&
            hwf_index_find(&checked, finding->subject, finding->benchmark) < 0 &&
            !(code == HWF_WRONG_RESULT && has_passed_since(assessment, finding->subject, NULL, finding->since)))
            hwf_keep(assessment, code, finding->subject);
    }
    assessment->failed |= checked.failed || wrong.failed;
}
