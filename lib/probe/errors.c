#include "probe/errors.h"

#include "base/text.h"

/* More than any machine has GPUs. */
#define MAX_ERRORS 512

void hwf_errors_clear(struct hwf_library_errors *errors)
{
    HWF_EACH(error, *errors)
        hwf_library_error_clear(error);
    free(errors->items);
    *errors = (struct hwf_library_errors){0};
}

static bool is_of(const struct hwf_library_error *error, const char *backend, const char *operation)
{
    return hwf_text_equal(error->backend, backend) && hwf_text_equal(error->operation, operation);
}

static struct hwf_library_error *find(const struct hwf_library_errors *errors, const char *backend,
                                      const char *operation, const char *pci_address)
{
    HWF_EACH(error, *errors)
        if (is_of(error, backend, operation) && hwf_text_equal(error->pci_address, pci_address))
            return error;
    return NULL;
}

/* Of several for one device the first counts, unless another tells of the node. */
static void add_fresh(struct hwf_library_errors *fresh, const struct hwf_attempt *attempt,
                      const struct hwf_library_error *told)
{
    struct hwf_short_text named = hwf_gpu_address_parse(told->pci_address);
    const char *address = *named.text ? named.text : attempt->pci_address;
    struct hwf_library_error *error = find(fresh, attempt->backend, attempt->operation, address);

    if (error ? told->cause != HWF_CAUSE_NODE : !(error = HWF_LIST_ADD(*fresh)))
        return;
    hwf_library_error_clear(error);
    hwf_text_set(&error->backend, attempt->backend);
    hwf_text_set(&error->operation, attempt->operation);
    hwf_text_set(&error->pci_address, address);
    error->name = told->name ? hwf_text_printable(told->name) : NULL;
    error->message = told->message ? hwf_text_printable(told->message) : NULL;
    error->code = told->code;
    error->cause = told->cause;
}

static void read_fresh(const struct hwf_attempt *attempt, struct hwf_library_errors *fresh)
{
    const struct hwf_probe_outcome *outcome = attempt->outcome;

    if (outcome->status != HWF_BACKEND_FAILED && outcome->status != HWF_BACKEND_TIMEOUT)
        return;
    for (size_t i = 0; i < HWF_MIN(json_array_size(outcome->errors), MAX_ERRORS); i++) {
        HWF_CLEANUP(hwf_library_error_clear) struct hwf_library_error told = {0};

        if (hwf_record_from_json(&hwf_library_error_record, json_array_get(outcome->errors, i), &told, NULL) >= 0)
            add_fresh(fresh, attempt, &told);
    }

    const char *name = outcome->status == HWF_BACKEND_TIMEOUT ? "timeout" : outcome->crashed ? "crash" : NULL;
    if (fresh->count == 0)
        add_fresh(fresh, attempt,
                  &(struct hwf_library_error){.name = (char *)name,
                                              .message = (char *)outcome->detail,
                                              .cause = name ? HWF_CAUSE_UNCLEAR : HWF_CAUSE_OWN});
}

/* For an error of the same operation, which ATTEMPT has not given again. */
static bool is_over(const struct hwf_library_error *error, const struct hwf_attempt *attempt)
{
    if (hwf_text_equal(attempt->operation, HWF_PROBE_MEASURE))
        return hwf_text_equal(error->pci_address, attempt->pci_address) &&
               attempt->outcome->status != HWF_BACKEND_ABSENT;
    /* Without a library or a driver there is nothing left to fail, and the back end's status says so. */
    if (attempt->outcome->status == HWF_BACKEND_ABSENT)
        return true;
    return attempt->answer && (!error->pci_address || hwf_description_find(attempt->answer, error->pci_address));
}

/* A library that would not start has failed every measurement with the same code, and these end when it starts. */
static bool ends_with(const struct hwf_library_error *error, const struct hwf_attempt *attempt,
                      struct hwf_integer ended_code)
{
    return ended_code.known && is_of(error, attempt->backend, HWF_PROBE_MEASURE) && error->code.known &&
           error->code.value == ended_code.value;
}

static bool drop_ended(struct hwf_library_errors *errors, const struct hwf_attempt *attempt,
                       const struct hwf_library_errors *fresh)
{
    const struct hwf_library_error *whole = find(errors, attempt->backend, HWF_PROBE_DESCRIBE, NULL);
    struct hwf_integer ended_code =
        whole && attempt->answer && fresh->count == 0 ? whole->code : (struct hwf_integer){0};
    size_t kept = 0, count = errors->count;

    HWF_EACH(error, *errors) {
        bool ended = is_of(error, attempt->backend, attempt->operation) && is_over(error, attempt) &&
                     !find(fresh, error->backend, error->operation, error->pci_address);

        if (ended || ends_with(error, attempt, ended_code))
            hwf_library_error_clear(error);
        else
            errors->items[kept++] = *error;
    }
    errors->count = kept;
    return kept != count;
}

struct hwf_attempt_summary hwf_errors_note(struct hwf_library_errors *errors, const struct hwf_attempt *attempt,
                                           struct hwf_time now)
{
    HWF_CLEANUP(hwf_errors_clear) struct hwf_library_errors fresh = {0};

    read_fresh(attempt, &fresh);
    struct hwf_attempt_summary summary = {.changed = drop_ended(errors, attempt, &fresh) || fresh.count > 0};
    HWF_EACH(error, fresh) {
        struct hwf_library_error *entry = find(errors, error->backend, error->operation, error->pci_address);

        error->count = entry ? entry->count + 1 : 1;
        error->occurred_at = now;
        summary.failures = summary.failures == 0 ? error->count : HWF_MIN(summary.failures, error->count);
        summary.tells_of_node |= error->cause == HWF_CAUSE_NODE;
        if (entry || (errors->count < MAX_ERRORS && (entry = HWF_LIST_ADD(*errors))))
            HWF_SWAP(*entry, *error);
    }
    return summary;
}

/* The GPU has since left the bus, gone to a guest, or been divided and so is not measured. */
static bool is_outdated(const struct hwf_library_error *error, const struct hwf_gpus *gpus)
{
    const struct hwf_gpu *gpu = hwf_gpus_find(gpus, error->pci_address);

    if (!gpu)
        return error->pci_address != NULL;
    return (gpu->driver && strstr(gpu->driver, "vfio")) ||
           (hwf_text_equal(error->operation, HWF_PROBE_MEASURE) && hwf_text_equal(gpu->partition_mode, "mig"));
}

int hwf_errors_list(const struct hwf_library_errors *errors, const struct hwf_strings *skipped, struct hwf_gpus *gpus)
{
    gpus->errors.known = true;
    HWF_EACH(error, *errors) {
        if (hwf_strings_contain(skipped, error->backend) || is_outdated(error, gpus))
            continue;

        struct hwf_library_error *copy = HWF_LIST_ADD(gpus->errors);
        if (!copy || hwf_record_fill(&hwf_library_error_record, copy, error) < 0)
            return -ENOMEM;
    }
    return 0;
}
