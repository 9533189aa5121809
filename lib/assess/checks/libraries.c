/* Vendor libraries that fail. That tells of the node where jobs would fail too, and else only of hwfacts. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "base/text.h"

#define FAILURES_OF_THE_NODE 2
#define UNCLEAR_FAILURES 3
#define DESCRIBE "describe"

static struct hwf_part_text subject_of(const struct hwf_library_error *error)
{
    return error->pci_address ? hwf_part_named(HWF_PART_GPU, error->pci_address)
                              : hwf_part_named(HWF_PART_PROBE, error->backend);
}

/* OpenCL is left out: its loader also brings in drivers for CPUs, and those that no job uses. */
static bool used_to_work(const struct hwf_assessment *assessment, const char *backend)
{
    const struct hwf_baseline *witnesses[] = {assessment->baseline, assessment->reference};

    for (size_t i = 0; i < HWF_COUNT(witnesses) && backend && strcmp(backend, "opencl") != 0; i++)
        if (witnesses[i] && hwf_strings_contain(&witnesses[i]->working_libraries, backend))
            return true;
    return false;
}

static bool has_worked_in_this_boot(const struct hwf_assessment *assessment, const char *backend)
{
    const struct hwf_baseline *baseline = assessment->baseline;

    return baseline && backend && hwf_baseline_is_of_this_boot(baseline, assessment->readings) &&
           hwf_strings_contain(&baseline->working_libraries, backend);
}

/* A command without a daemon starts counting anew each time, so the earlier finding carries the count. */
static int64_t failures_in_a_row(const struct hwf_library_error *error, const struct hwf_finding *earlier)
{
    int64_t before = earlier ? HWF_MIN(json_integer_value(earlier->actual), UNCLEAR_FAILURES) : 0;
    bool is_new = !earlier || !earlier->observed_at.known ||
                  earlier->observed_at.usec / HWF_MSEC != error->occurred_at.usec / HWF_MSEC;

    return HWF_MIN(HWF_MAX(error->count, before + is_new), UNCLEAR_FAILURES);
}

static void report_error(struct hwf_assessment *assessment, const struct hwf_library_error *error)
{
    struct hwf_part_text subject = subject_of(error);
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_LIBRARY_FAILED, subject.text);
    const struct hwf_gpu *gpu = error->pci_address ? hwf_gpus_find(&assessment->facts->gpus, error->pci_address) : NULL;
    bool is_of_node = error->cause == HWF_CAUSE_NODE;
    int64_t count = failures_in_a_row(error, earlier);

    if ((!is_of_node && !(error->cause == HWF_CAUSE_UNCLEAR && used_to_work(assessment, error->backend))) ||
        (gpu && hwf_gpu_is_out_of_use(gpu)))
        return;

    bool repeats = count >= (is_of_node ? FAILURES_OF_THE_NODE : UNCLEAR_FAILURES) ||
                   (earlier && earlier->severity == HWF_STATUS_CRITICAL);
    enum hwf_status severity = !repeats ? HWF_STATUS_WARNING
                               : has_worked_in_this_boot(assessment, error->backend)
                                   ? HWF_STATUS_CRITICAL
                                   : hwf_critical_after_boot(assessment, HWF_LIBRARY_FAILED, subject.text);
    struct hwf_finding *finding =
        hwf_report(assessment, HWF_LIBRARY_FAILED, severity, subject.text, hwf_json_text(error->operation),
                   json_integer(count), "%s fails%s%s%s: %s", error->backend ? error->backend : "a library",
                   gpu ? " on " : "", gpu ? hwf_describe_gpu(gpu).text : "", repeats ? " again and again" : "",
                   error->message ? error->message
                   : error->name  ? error->name
                                  : "no reason is known");
    if (finding) {
        finding->observed_at = error->occurred_at;
        hwf_text_set(&finding->occurrence, error->name ? error->name : "unknown");
    }
}

static bool is_backend_working(const struct hwf_gpus *gpus, const char *name)
{
    HWF_EACH(backend, gpus->backends)
        if (hwf_text_equal(backend->name, name))
            return backend->status == HWF_BACKEND_OK;
    return false;
}

static bool serves(const char *backend, const struct hwf_gpu *gpu)
{
    const char *vendor = hwf_text_equal(backend, "hip") ? "amd" : hwf_text_equal(backend, "opencl") ? "" : "nvidia";

    return hwf_text_equal(gpu->vendor, vendor) && !hwf_is_passthrough_driver(gpu->driver);
}

/* Skipped by the configuration, and so never observed, or gone together with its GPUs. */
static bool is_backend_unneeded(const struct hwf_gpus *gpus, const char *name)
{
    HWF_EACH(backend, gpus->backends) {
        if (!hwf_text_equal(backend->name, name))
            continue;
        HWF_EACH(gpu, gpus->gpus)
            if (backend->observed_at.known && serves(name, gpu))
                return false;
        return backend->status == HWF_BACKEND_ABSENT;
    }
    return true;
}

/* A result that is dated in the future is from before the clock was set back. */
static bool has_measured_since(const struct hwf_assessment *assessment, const struct hwf_finding *earlier)
{
    bool is_of_gpu = hwf_part_of(earlier->subject).type == HWF_PART_GPU;

    HWF_EACH(result, assessment->facts->calibration.results)
        if (result->verified.value && result->measured_at.usec > earlier->observed_at.usec &&
            result->measured_at.usec <= assessment->now.usec &&
            (is_of_gpu ? hwf_text_equal(result->device, earlier->subject)
                       : hwf_part_of(result->device).type == HWF_PART_GPU))
            return true;
    return false;
}

/* A new process knows of no error yet, which is not the same as having seen the operation succeed. */
static bool has_succeeded(const struct hwf_assessment *assessment, const struct hwf_finding *earlier)
{
    const struct hwf_gpus *gpus = &assessment->facts->gpus;
    struct hwf_part part = hwf_part_of(earlier->subject);

    if (!hwf_text_equal(json_string_value(earlier->expected), DESCRIBE))
        return has_measured_since(assessment, earlier);
    if (part.type == HWF_PART_PROBE)
        return is_backend_working(gpus, part.name) || (is_backend_unneeded(gpus, part.name) && !assessment->booting);

    const struct hwf_gpu *gpu = hwf_gpus_find(gpus, part.name);
    HWF_EACH(backend, gpus->backends)
        if (backend->status == HWF_BACKEND_PENDING || hwf_backend_has_failed(backend))
            return false;
    return gpu && (gpu->listed.value || gpu->memory_bytes.known || hwf_is_passthrough_driver(gpu->driver));
}

static bool expects_gpus(const struct hwf_assessment *assessment)
{
    return assessment->facts->gpus.gpus.count > 0 ||
           (assessment->baseline && assessment->baseline->gpus.gpus.count > 0) ||
           (assessment->reference && assessment->reference->gpus.gpus.count > 0);
}

static bool is_nodes_failure(struct hwf_assessment *assessment, const char *backend)
{
    const struct hwf_finding *found =
        hwf_found(assessment, HWF_LIBRARY_FAILED, hwf_part_named(HWF_PART_PROBE, backend).text);

    HWF_EACH(error, assessment->facts->gpus.errors)
        if ((found || error->pci_address) && hwf_text_equal(error->backend, backend) && error->cause == HWF_CAUSE_NODE)
            return true;
    return found && found->severity == HWF_STATUS_CRITICAL;
}

/* CUDA comes with the driver, and jobs need it. HIP is a package that a site may move elsewhere. */
static void check_absence(struct hwf_assessment *assessment, const char *backend)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_PROBE, backend);
    bool is_cuda = strcmp(backend, "cuda") == 0, has_gpu = false;

    /* With MIG on, CUDA finds only the instances, and there may be none. */
    HWF_EACH(gpu, assessment->facts->gpus.gpus)
        has_gpu |= serves(backend, gpu) && !hwf_gpu_is_out_of_use(gpu) &&
                   (is_cuda ? gpu->listed.value && !hwf_text_equal(gpu->partition_mode, "mig") : gpu->bound.value);
    if (has_gpu && (is_cuda || strcmp(backend, "hip") == 0) && used_to_work(assessment, backend))
        hwf_report(assessment, HWF_LIBRARY_FAILED,
                   is_cuda ? hwf_critical_after_boot(assessment, HWF_LIBRARY_FAILED, subject.text) : HWF_STATUS_WARNING,
                   subject.text, json_string(DESCRIBE), json_string("absent"),
                   "%s used to work, and now is gone or finds no GPU, though the node has some", backend);
}

/* A new process has no failed step to try again, so nothing else would measure that GPU. */
static void keep_failure(struct hwf_assessment *assessment, const struct hwf_finding *earlier)
{
    const struct hwf_result *last = hwf_last_right_answer(&assessment->facts->calibration, earlier->subject);

    hwf_keep(assessment, HWF_LIBRARY_FAILED, earlier->subject);
    if (last && !hwf_text_equal(json_string_value(earlier->expected), DESCRIBE) &&
        !hwf_found(assessment, HWF_LIBRARY_FAILED, earlier->subject))
        assessment->failed |= HWF_LIST_APPEND(assessment->rechecks, last) < 0;
}

static void check_backend(struct hwf_assessment *assessment, const struct hwf_backend *backend)
{
    const char *name = backend->name ? backend->name : "unknown";
    const char *status = hwf_backend_status_names[backend->status];

    if (hwf_backend_has_failed(backend) && !is_nodes_failure(assessment, name))
        hwf_report(assessment, HWF_PROBE_FAILED, HWF_STATUS_UNKNOWN, hwf_part_named(HWF_PART_PROBE, name).text,
                   json_string("ok"), json_string(status), "the %s probe %s%s%s", name,
                   backend->status == HWF_BACKEND_FAILED ? "failed" : "timed out", backend->detail ? ": " : "",
                   backend->detail ? backend->detail : "");
    else if (backend->status == HWF_BACKEND_ABSENT && backend->observed_at.known)
        check_absence(assessment, name);
    else if (backend->status == HWF_BACKEND_PENDING && expects_gpus(assessment))
        hwf_report(assessment, HWF_PROBE_PENDING, HWF_STATUS_UNKNOWN, "probe", json_string("ok"), json_string(status),
                   "the GPUs cannot be judged until the %s probe has answered", name);
}

void hwf_check_libraries(struct hwf_assessment *assessment)
{
    HWF_EACH(error, assessment->facts->gpus.errors)
        report_error(assessment, error);
    HWF_EACH(earlier, *assessment->earlier)
        if (hwf_code_of(earlier->code) == HWF_LIBRARY_FAILED && !has_succeeded(assessment, earlier))
            keep_failure(assessment, earlier);
    HWF_EACH(backend, assessment->facts->gpus.backends)
        check_backend(assessment, backend);
}
