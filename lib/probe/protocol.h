/*
 * How hwfacts-probe answers: lines of JSON on a descriptor that no library writes to. Any number of
 * {"answer": ...} are followed by one {"code": 0 or a negative errno, "detail": "...", "errors": [...]}.
 */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/units.h"
#include "model/gpus.h"
#include "model/opencl.h"

#define HWF_PROBE_PROGRAM "hwfacts-probe"
#define HWF_PROBE_ANSWER_FD 3

#define HWF_PROBE_LINE_LIMIT (4 * HWF_MIB)
#define HWF_PROBE_TOTAL_LIMIT (64 * HWF_MIB)

/* From SIGTERM to SIGKILL. */
#define HWF_PROBE_GRACE_USEC (1 * HWF_SECOND)

/* The operation whose answer is a struct hwf_description. */
#define HWF_PROBE_DESCRIBE "describe"
/* Only starts the library, and has no answer. */
#define HWF_PROBE_CHECK "check"
#define HWF_PROBE_MEASURE "measure"
/* Each answer is an array of struct hwf_test_result, with all that was found so far. */
#define HWF_PROBE_TEST "test"
/* The name of the result among them that tells how the device kept its clock. */
#define HWF_PROBE_THROTTLING "throttling"

/* What a back end is given when hwfacts-probe runs one of its operations. */

struct hwf_operation {
    const json_t *arguments; /* an object, never NULL */
    /* Delivers ANSWER at once, any number of times, from one thread at a time. NULL gives -ENOMEM. */
    int (*send)(struct hwf_operation *call, const json_t *answer);
    /* Set by SIGTERM. SIGKILL follows after HWF_PROBE_GRACE_USEC, so look often and return. */
    atomic_bool stopping;
    /* Why it fails: see lib/backends/vendor_errors.h. Where it adds none, its message is the one. */
    struct hwf_library_errors errors;
};

/* -ENODEV means that there is no such library or device, which is "absent"; any other error is "failed". */
typedef int hwf_operation_function(struct hwf_operation *call, struct hwf_error *error);

/* What one vendor library says of its devices. */

struct hwf_description {
    HWF_LIST(struct hwf_gpu) gpus; /* in the library's order; a partition may stand here as if it were a GPU */
    struct hwf_opencl opencl;
    char *note;
    bool may_hide_gpus;
};
HWF_DECLARE_RECORD(hwf_description);

/*
 * A repeated look is cheaper where the probe is told what is known: {ADDRESS: {uuid, active_links}}. It then leaves
 * out what does not change, and hwf_description_complete() takes that from the earlier description.
 */
json_t *hwf_description_known(const struct hwf_description *description);
int hwf_description_complete(struct hwf_description *description, const struct hwf_description *earlier);

/* NULL where it has no GPU at the address. */
const struct hwf_gpu *hwf_description_find(const struct hwf_description *description, const char *pci_address);

/* Fills zeroed RET from a probe's answer. One that cannot be true gives -EBADMSG and a zeroed RET. */
int hwf_description_read(const json_t *answer, struct hwf_description *ret, struct hwf_error *error);
