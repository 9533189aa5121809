#include "render/metrics/metrics.h"

static void add_sum(struct hwf_metrics *metrics, enum hwf_event_kind kind, enum hwf_event_severity severity,
                    int64_t count)
{
    hwf_metrics_counter(metrics, "events_total", "Events since the log began; an error counts as often as it happened.",
                        hwf_integer(count),
                        HWF_LABELS("kind", hwf_event_kind_names[kind], "severity", hwf_event_severity_names[severity]));
}

void hwf_metrics_events(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_events *totals = &facts->event_totals;

    hwf_metrics_flag(metrics, "kernel_log_readable", "Whether the kernel's log is read.", totals->kernel_log_readable,
                     NULL);
    if (!totals->events.known)
        return;
    HWF_EACH(total, totals->events)
        if (total->source)
            hwf_metrics_counter(metrics, "errors_total", "Errors by part, for the most serious and most recent.",
                                hwf_integer(total->count),
                                HWF_LABELS("source", total->source, "code", total->code, "subject", total->subject,
                                           "severity", hwf_event_severity_names[total->severity]));
        else
            add_sum(metrics, total->kind, total->severity, total->count);

    /* increase() misses the first rise of a series that was not there at zero. */
    for (enum hwf_event_severity severity = 0; hwf_event_severity_names[severity]; severity++) {
        add_sum(metrics, HWF_EVENT_ERROR, severity, 0);
        add_sum(metrics, HWF_EVENT_FINDING, severity, 0);
    }
    add_sum(metrics, HWF_EVENT_CHANGE, HWF_EVENT_INFO, 0);
    add_sum(metrics, HWF_EVENT_BOOT, HWF_EVENT_INFO, 0);
}
