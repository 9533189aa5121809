#include "model/part.h"
#include "render/metrics/metrics.h"

static void add_screened_part(struct hwf_metrics *metrics, const struct hwf_screened_part *screened)
{
    struct hwf_part part = hwf_part_of(screened->subject);
    struct hwf_integer seconds = hwf_integer((int64_t)fmin(fmax(screened->seconds.value, 0), 1e15));

    if (part.type == HWF_PART_CORE)
        hwf_metrics_counter(metrics, "screening_core_seconds_total", "How long each core has been screened.", seconds,
                            HWF_LABELS("core", part.name));
    else if (part.type == HWF_PART_GPU)
        hwf_metrics_counter(metrics, "screening_gpu_seconds_total", "How long each GPU has been screened.", seconds,
                            HWF_LABELS("pci_address", part.name));
    else if (part.type == HWF_PART_NUMA)
        hwf_metrics_counter(metrics, "screening_memory_checked_bytes_total",
                            "The bytes that screening has read and compared in each NUMA node.",
                            screened->checked_bytes, HWF_LABELS("numa_node", part.name));
}

static void add_screening(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_screening *screening = &facts->test.screening;
    struct hwf_time oldest = {0};
    struct hwf_part_details details;

    hwf_metrics_number(metrics, "screening_share_ratio", "The share of idle time that screening may use.",
                       screening->share_ratio, NULL);
    HWF_EACH(part, screening->parts) {
        if (!hwf_part_find(hwf_part_of(part->subject), facts, &details))
            continue;
        add_screened_part(metrics, part);
        if (!oldest.known || part->tested_at.usec < oldest.usec)
            oldest = part->tested_at;
    }
    /* A core that screening cannot reach shows as 0. A second sample of the others adds nothing. */
    HWF_EACH(core, facts->topology.cores)
        add_screened_part(metrics,
                          &(struct hwf_screened_part){.subject = hwf_part_numbered(HWF_PART_CORE, core->id).text});
    hwf_metrics_time(metrics, "screening_oldest_timestamp_seconds",
                     "When the part that has waited longest was last screened.", oldest, NULL);
}

void hwf_metrics_test(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_test *test = &facts->test;

    for (enum hwf_verdict verdict = 0; test->outcome != HWF_RUN_NONE && hwf_verdict_names[verdict]; verdict++)
        hwf_metrics_flag(metrics, "test_verdict", "1 for the verdict of the last test, and 0 for the others.",
                         hwf_flag(verdict == test->verdict), HWF_LABELS("verdict", hwf_verdict_names[verdict]));
    hwf_metrics_time(metrics, "test_timestamp_seconds", "When the last test began.", test->started_at, NULL);
    hwf_metrics_number(metrics, "test_duration_seconds", "How long the last test ran.", test->elapsed_seconds, NULL);
    if (test->screening.state != HWF_CALIBRATION_OFF)
        add_screening(metrics, facts);
}
