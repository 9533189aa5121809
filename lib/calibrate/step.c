#include "calibrate/step.h"

int hwf_step_copy(struct hwf_step *to, const struct hwf_step *from)
{
    *to = *from;
    to->accelerator = (struct hwf_accelerator){0};
    to->cpus = from->cpus ? hwloc_bitmap_dup(from->cpus) : NULL;
    to->housekeeping_cpus = from->housekeeping_cpus ? hwloc_bitmap_dup(from->housekeeping_cpus) : NULL;
    to->memory_nodes = from->memory_nodes ? hwloc_bitmap_dup(from->memory_nodes) : NULL;
    if ((from->cpus && !to->cpus) || (from->housekeeping_cpus && !to->housekeeping_cpus) ||
        (from->memory_nodes && !to->memory_nodes))
        return -ENOMEM;
    return hwf_record_fill(&hwf_accelerator_record, &to->accelerator, &from->accelerator);
}

void hwf_step_clear(struct hwf_step *step)
{
    hwf_accelerator_clear(&step->accelerator);
    hwloc_bitmap_free(step->cpus);
    hwloc_bitmap_free(step->housekeeping_cpus);
    hwloc_bitmap_free(step->memory_nodes);
    *step = (struct hwf_step){0};
}

struct hwf_result hwf_step_key(const struct hwf_step *step)
{
    return (struct hwf_result){
        .name = (char *)step->benchmark->name,
        .device = (char *)step->device.text,
        .peer = *step->peer.text ? (char *)step->peer.text : NULL,
        .kind = step->kind,
    };
}

bool hwf_step_has_cores(const struct hwf_step *step)
{
    return step->scope == HWF_SCOPE_NODE && (step->benchmark->scopes & HWF_SCOPE_EACH_CORE);
}

bool hwf_step_is_summary(const struct hwf_step *step)
{
    return step->scope == HWF_SCOPE_NODE && hwf_summary_figure_of(step->benchmark->name);
}

struct hwf_step_label hwf_step_label(const struct hwf_step *step)
{
    const char *device = step->device.text;
    struct hwf_step_label label;

    if (step->tests)
        snprintf(label.text, sizeof label.text, "the test of %s", device);
    else if (step->executor != HWF_ON_CPUS)
        snprintf(label.text, sizeof label.text, "%s", device);
    else if (*step->peer.text)
        snprintf(label.text, sizeof label.text, "%s from %s to %s", step->benchmark->name, device, step->peer.text);
    else if (step->scope == HWF_SCOPE_KIND)
        snprintf(label.text, sizeof label.text, "%s on cores of kind %d", step->benchmark->name, (int)step->kind.value);
    else
        snprintf(label.text, sizeof label.text, "%s on %s", step->benchmark->name, device);
    return label;
}

bool hwf_step_fits(const struct hwf_step *step, struct hwf_error *reason)
{
    if (step->buffer_bytes >= step->min_bytes)
        return true;
    hwf_error_set(reason, "%s needs %s of memory, and %s allows %s", hwf_step_label(step).text,
                  hwf_format_bytes(step->min_bytes).text, step->buffer_bound,
                  hwf_format_bytes(step->buffer_bytes).text);
    return false;
}

bool hwf_step_narrow(struct hwf_step *step,
                     bool (*wanted)(const struct hwf_step *step, const char *benchmark, const void *userdata),
                     const void *userdata)
{
    struct hwf_strings *names = &step->accelerator.benchmarks;
    size_t kept = 0;

    if (step->executor == HWF_ON_CPUS)
        return wanted(step, step->benchmark->name, userdata);
    HWF_EACH(name, *names) {
        if (wanted(step, *name, userdata))
            names->items[kept++] = *name;
        else
            free(*name);
    }
    names->count = kept;
    return kept > 0;
}

void hwf_step_report_add(struct hwf_step_report *report, const struct hwf_result *result)
{
    struct hwf_result *copy = HWF_LIST_ADD(report->results);

    if (!copy || hwf_record_fill(&hwf_result_record, copy, result) < 0) {
        report->status = HWF_STEP_FAILED;
        hwf_error_set(&report->reason, "out of memory");
    }
}

void hwf_step_report_add_test(struct hwf_step_report *report, const struct hwf_test_result *result)
{
    if (hwf_test_results_add(&report->tests, result) < 0) {
        report->status = HWF_STEP_FAILED;
        hwf_error_set(&report->reason, "out of memory");
    }
}

void hwf_step_report_clear(struct hwf_step_report *report)
{
    HWF_EACH(result, report->results)
        hwf_result_clear(result);
    free(report->results.items);
    hwf_test_results_clear(&report->tests);
    *report = (struct hwf_step_report){0};
}
