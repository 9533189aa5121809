#include "assess/checks/settings.h"

#include "assess/machine_settings.h"
#include "assess/parts.h"
#include "base/text.h"

/* As cpus_missing and as ecc_disabled. */
static bool is_reported_elsewhere(const struct hwf_assessment *assessment, const struct hwf_setting_pair *pair)
{
    const struct hwf_counts *was = &assessment->expected->topology.counts, *is = &assessment->facts->topology.counts;
    bool is_off = pair->is.number.value == 0;

    if (strcmp(pair->setting.field.key, "smt") == 0)
        return is_off && is->threads.value < was->threads.value && is->cores.value >= was->cores.value;
    return is_off && strcmp(pair->setting.field.key, "ecc.enabled") == 0;
}

/* GPU is NULL for a setting of the host. */
static void report_change(struct hwf_assessment *assessment, const char *subject, const struct hwf_gpu *gpu,
                          const struct hwf_setting_pair *pair)
{
    const struct hwf_field *field = &pair->setting.field;
    HWF_AUTO_FREE char *was = hwf_field_format(field, pair->was);
    HWF_AUTO_FREE char *is = hwf_field_format(field, pair->is);

    assessment->failed |= !was || !is;
    if (!was || !is)
        return;
    struct hwf_finding *finding =
        hwf_report(assessment, HWF_SETTING_CHANGED, HWF_STATUS_WARNING, subject, hwf_field_json(field, pair->was),
                   hwf_field_json(field, pair->is), "%s%s%s is set to %s, and %s has %s", field->help,
                   gpu ? " of " : "", gpu ? hwf_describe_gpu(gpu).text : "", is, assessment->origin, was);
    /* Whoever cleared one value has not agreed to the next. */
    if (finding)
        hwf_text_set(&finding->occurrence, is);
}

static void judge_settings(struct hwf_assessment *assessment, const struct hwf_gpu *gpu,
                           const struct hwf_setting_pairs *pairs)
{
    for (const struct hwf_setting_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        char subject[160];

        snprintf(subject, sizeof subject, "%s:%s", gpu ? hwf_part_named(HWF_PART_GPU, gpu->pci_address).text : "host",
                 pair->setting.field.key);
        if (!hwf_field_is_known(pair->was) || pair->setting.is_routine)
            continue;
        /* tuned and nvidia-persistenced do their work late in a boot. */
        if (!hwf_field_is_known(pair->is) || (assessment->booting && hwf_setting_has_changed(pair)))
            hwf_keep(assessment, HWF_SETTING_CHANGED, subject);
        else if (hwf_setting_has_changed(pair) && !is_reported_elsewhere(assessment, pair))
            report_change(assessment, subject, gpu, pair);
    }
}

void hwf_compare_settings(struct hwf_assessment *assessment)
{
    const struct hwf_baseline *expected = assessment->expected;
    const struct hwf_facts *facts = assessment->facts;
    struct hwf_setting_pairs pairs;

    hwf_pair_host_settings(expected, &facts->topology, &facts->devices, &pairs);
    judge_settings(assessment, NULL, &pairs);

    for (size_t i = 0; i < expected->gpus.gpus.count; i++) {
        ssize_t partner = assessment->pairs->gpus[i];
        const struct hwf_gpu *was = &expected->gpus.gpus.items[i], unknown = {.pci_address = was->pci_address};
        const struct hwf_gpu *is = partner >= 0 ? &facts->gpus.gpus.items[partner] : &unknown;

        hwf_pair_gpu_settings(was, is, &pairs);
        judge_settings(assessment, is, &pairs);
    }
}

static unsigned kinds_of_work(struct hwf_part part, const struct hwf_benchmark *benchmark)
{
    if (part.class->on_host)
        return benchmark->level == HWF_LEVEL_REGISTERS ? HWF_AFFECTS_CORES : HWF_AFFECTS_MEMORY;
    if (benchmark->gpu_work == HWF_GPU_UPLOAD || benchmark->gpu_work == HWF_GPU_DOWNLOAD ||
        benchmark->gpu_work == HWF_GPU_PEER_COPY)
        return HWF_AFFECTS_TRANSFERS;
    return HWF_AFFECTS_GPU;
}

static void describe_pairs(const struct hwf_setting_pairs *pairs, unsigned work, bool of_peer, struct hwf_buffer *out)
{
    for (const struct hwf_setting_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        const struct hwf_field *field = &pair->setting.field;

        if (!hwf_setting_may_slow(pair, work))
            continue;
        HWF_AUTO_FREE char *was = hwf_field_format(field, pair->was);
        HWF_AUTO_FREE char *is = hwf_field_format(field, pair->is);
        if (!was || !is)
            out->failed = true;
        else if (of_peer)
            hwf_buffer_joinf(out, ", ", "%s of %s where another GPU has %s", field->help, is, was);
        else
            hwf_buffer_joinf(out, ", ", "%s from %s to %s", field->help, was, is);
    }
}

static void describe_since(const struct hwf_assessment *assessment, const struct hwf_baseline *expected,
                           const struct hwf_gpu *gpu, unsigned work, struct hwf_buffer *out)
{
    const struct hwf_facts *facts = assessment->facts;
    const struct hwf_pairs *parts =
        expected == assessment->baseline ? &assessment->baseline_pairs : &assessment->reference_pairs;
    struct hwf_setting_pairs pairs;

    if (!expected || out->length > 0)
        return;
    hwf_pair_host_settings(expected, &facts->topology, &facts->devices, &pairs);
    describe_pairs(&pairs, work, false, out);
    for (size_t i = 0; gpu && i < expected->gpus.gpus.count; i++)
        if (parts->gpus[i] == gpu - facts->gpus.gpus.items) {
            hwf_pair_gpu_settings(&expected->gpus.gpus.items[i], gpu, &pairs);
            describe_pairs(&pairs, work, false, out);
        }
}

/* A GPU may have had a lower limit than the others from the first start. */
static void describe_beside_peers(const struct hwf_gpus *gpus, const struct hwf_gpu *gpu, unsigned work,
                                  struct hwf_buffer *out)
{
    struct hwf_setting_pairs pairs;

    for (size_t i = 0; gpu && out->length == 0 && i < gpus->gpus.count; i++) {
        hwf_pair_gpu_settings(&gpus->gpus.items[i], gpu, &pairs);
        describe_pairs(&pairs, work, true, out);
    }
}

bool hwf_describe_changed_settings(struct hwf_assessment *assessment, const char *part,
                                   const struct hwf_benchmark *benchmark, struct hwf_buffer *out)
{
    HWF_AUTO_BUFFER struct hwf_buffer changes = {0};
    const struct hwf_gpus *gpus = &assessment->facts->gpus;
    struct hwf_part slow = hwf_part_of(part);
    const struct hwf_gpu *gpu = slow.type == HWF_PART_GPU ? hwf_gpus_find(gpus, slow.name) : NULL;
    unsigned work = kinds_of_work(slow, benchmark);

    if (assessment->expected) {
        describe_since(assessment, assessment->expected, gpu, work, &changes);
    } else {
        describe_since(assessment, assessment->baseline, gpu, work, &changes);
        describe_since(assessment, assessment->reference, gpu, work, &changes);
        describe_beside_peers(gpus, gpu, work, &changes);
    }
    assessment->failed |= changes.failed;
    hwf_buffer_add(out, hwf_buffer_text(&changes));
    return changes.length > 0;
}
