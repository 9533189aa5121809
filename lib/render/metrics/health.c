#include "base/text.h"
#include "model/part.h"
#include "render/metrics/metrics.h"

/* A node with a hundred slow cores must not flood Prometheus. The worst come first, and the counts stay whole. */
#define MAX_FINDINGS 20
#define MAX_ADVICE 10

static void add_count(struct hwf_metrics *metrics, const char *severity, size_t count)
{
    hwf_metrics_integer(metrics, "health_findings", "How many findings there are, by severity, or silenced.",
                        hwf_integer(count), HWF_LABELS("severity", severity));
}

static bool is_first_of_its_code(const struct hwf_advice_list *list, const struct hwf_advice *advice)
{
    const struct hwf_advice *first = list->items;

    while (!hwf_text_equal(first->code, advice->code))
        first++;
    return first == advice;
}

/* Each code is published once before any is for a second part. */
static void add_advice(struct hwf_metrics *metrics, const struct hwf_advice_list *list)
{
    size_t count = 0;

    for (int pass = 0; pass < 2; pass++)
        HWF_EACH(advice, *list)
            if (count < MAX_ADVICE && is_first_of_its_code(list, advice) == (pass == 0)) {
                hwf_metrics_info(metrics, "health_advice", "1 for each piece of advice that is not silenced, up to 10.",
                                 HWF_LABELS("code", advice->code, "subject", advice->subject));
                count++;
            }
}

void hwf_metrics_health(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_health *health = &facts->health;

    hwf_metrics_info(metrics, "node_info", "The class of the node: equal for nodes built alike.",
                     HWF_LABELS("class", health->class));

    for (enum hwf_status status = 0; hwf_status_names[status]; status++) {
        size_t count = 0;

        hwf_metrics_flag(metrics, "health_status", "1 for the status that the node has, and 0 for the others.",
                         hwf_flag(status == health->status), HWF_LABELS("status", hwf_status_names[status]));
        HWF_EACH(finding, health->findings)
            count += finding->severity == status;
        if (status != HWF_STATUS_OK)
            add_count(metrics, hwf_status_names[status], count);
    }
    add_count(metrics, "silenced", health->silenced.count);

    for (size_t i = 0; i < health->findings.count && i < MAX_FINDINGS; i++) {
        const struct hwf_finding *finding = &health->findings.items[i];

        hwf_metrics_info(metrics, "health_finding", "1 for each of the 20 worst findings that are not silenced.",
                         HWF_LABELS("code", finding->code, "severity", hwf_status_names[finding->severity], "subject",
                                    finding->subject));
    }
    add_advice(metrics, &health->advice);
    HWF_EACH(part, health->unconfirmed)
        if (hwf_part_of(*part).type != HWF_PART_CORE)
            hwf_metrics_info(metrics, "health_unconfirmed",
                             "1 for a node, memory node or GPU whose last result was low, and is to be measured again.",
                             HWF_LABELS("part", *part));
}

void hwf_metrics_remedies(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    for (size_t i = 0; i < facts->health.findings.count && i < MAX_FINDINGS; i++) {
        const struct hwf_finding *finding = &facts->health.findings.items[i];

        if (finding->remedy != HWF_REMEDY_NONE)
            hwf_metrics_info(metrics, "health_finding_remedy", "What ends each of the 20 worst findings.",
                             HWF_LABELS("code", finding->code, "subject", finding->subject, "remedy",
                                        hwf_remedy_names[finding->remedy]));
    }
}
