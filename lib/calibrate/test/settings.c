#include "calibrate/test/settings.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/part.h"
#include "model/test_table.h"

#define SETTING(member) offsetof(struct hwf_test_settings, member)

const struct hwf_setting hwf_test_settings_table[] = {
    {"after-boot", HWF_SETTING_DURATION, SETTING(after_boot_usec), "30s",
     "How long a part that had a fault is tested after a reboot, once the node is idle; 0 for never.", .maximum = "1d"},
    {"screening", HWF_SETTING_PERCENT, SETTING(screening), "0%",
     "The share of idle time in which the node tests itself at full power, like 2%; 0% for none."},
    {"max-memory", HWF_SETTING_SIZE, SETTING(max_memory_bytes), "0",
     "The most memory that a test may take; 0 for max-memory of [calibration], or else all that is safely free."},
    {0},
};

static int check_test(const char *name, struct hwf_error *error)
{
    const struct hwf_test_type *row = hwf_find_row(hwf_test_types, sizeof *row, name, "test", error);

    return !row ? -EINVAL : hwf_test_named(name) ? 0 : HWF_FAIL(error, -EINVAL, "write the test as '%s'", row->name);
}

static int check_device(const char *text, struct hwf_error *error)
{
    struct hwf_part part = hwf_part_of(text);

    if (part.class->find && part.type != HWF_PART_PIM)
        return 0;
    return HWF_FAIL(error, -EINVAL, "'%.80s' cannot be tested; write node, numa:N, core:N, gpu:ADDRESS or opencl:P.D",
                    text);
}

static int check_seed(const char *text, struct hwf_error *error)
{
    int64_t seed;

    if (hwf_text_to_integer(text, 10, &seed) == 0 && seed >= 0 && seed < HWF_SEED_LIMIT)
        return 0;
    return HWF_FAIL(error, -EINVAL, "'%.80s' is no seed; write a whole number from 0 to %" PRId64, text,
                    HWF_SEED_LIMIT - 1);
}

#define REQUEST(member) offsetof(struct hwf_test_request, member)

const struct hwf_setting hwf_test_request_table[] = {
    {"duration", HWF_SETTING_DURATION, REQUEST(duration_usec), "10s", "How long to test; from 1min on it is a burn-in.",
     .minimum = "200ms", .maximum = "7d"},
    {"only", HWF_SETTING_WORDS, REQUEST(only), NULL, "Run these tests alone, such as vector,memory.",
     .check = check_test},
    {"device", HWF_SETTING_WORDS, REQUEST(devices), NULL,
     "Test these parts alone: node for CPUs and memory, numa:N, core:N, gpu:ADDRESS or opencl:P.D.",
     .check = check_device},
    {"seed", HWF_SETTING_TEXT, REQUEST(seed), NULL, "Replay the operands of an earlier run, or of its failure.",
     .check = check_seed},
    {"max-memory", HWF_SETTING_SIZE, REQUEST(max_memory_bytes), NULL,
     "Test at most this much of the host's memory, like 16GiB."},
    {"burn-in", HWF_SETTING_SWITCH, REQUEST(burn_in), NULL,
     "Judge throttling, figures and error events too, however short the run is."},
    {"force", HWF_SETTING_SWITCH, REQUEST(force), NULL,
     "Run even beside a batch job or an inhibit file that is there at the start."},
    {"job", HWF_SETTING_TEXT, REQUEST(job), NULL,
     "The batch job whose prolog or epilog this is; by default $SLURM_JOB_ID or $PBS_JOBID."},
    {"cancel", HWF_SETTING_SWITCH, REQUEST(cancel), NULL, "End the test that is running."},
    {0},
};
