#include "backends/gpu_test/throttling.h"

#include <inttypes.h>

#include "backends/nvml/health.h"
#include "base/text.h"
#include "probe/protocol.h"

/* A single look may have met a change of the clock, or a fan that was still speeding up. */
#define MIN_THROTTLED_LOOKS 2

static const struct {
    const char *name;
    const char *words;
} faults[] = {
    {.name = "thermal", .words = "it was too hot"},
    {.name = "power_brake", .words = "the power supply pulled the brake"},
    {.name = "hardware_slowdown", .words = "of heat or a lack of power"},
};

struct hwf_gpu_throttling hwf_gpu_throttling_start(const struct hwf_accelerator *accelerator)
{
    struct hwf_gpu_throttling throttling = {.accelerator = accelerator};

    if (accelerator->pci_address && hwf_text_equal(accelerator->vendor, "nvidia"))
        hwf_nvml_open(&throttling.nvml, false, NULL);
    if (accelerator->pci_address && hwf_text_equal(accelerator->vendor, "amd") &&
        hwf_root_open(NULL, &throttling.root) >= 0)
        throttling.limiters = hwf_amd_limiters_read(throttling.root, accelerator->pci_address);
    return throttling;
}

void hwf_gpu_throttling_end(struct hwf_gpu_throttling *throttling)
{
    hwf_nvml_close(&throttling->nvml);
    hwf_root_freep(&throttling->root);
}

static void read_reasons(struct hwf_gpu_throttling *throttling, struct hwf_strings *reasons)
{
    const char *address = throttling->accelerator->pci_address;
    void *device = hwf_nvml_find_device(&throttling->nvml, address);

    if (device)
        hwf_nvml_throttle_reasons(&throttling->nvml, device, reasons);
    if (throttling->root) {
        struct hwf_amd_limiters before = throttling->limiters;

        throttling->limiters = hwf_amd_limiters_read(throttling->root, address);
        hwf_amd_throttle_reasons(&before, &throttling->limiters, reasons);
    }
}

void hwf_gpu_throttling_look(struct hwf_gpu_throttling *throttling)
{
    HWF_AUTO_STRINGS struct hwf_strings reasons = {0};

    read_reasons(throttling, &reasons);
    throttling->looks += reasons.known;
    for (size_t i = 0; i < HWF_COUNT(faults); i++)
        if (hwf_strings_contain(&reasons, faults[i].name)) {
            throttling->throttled_looks++;
            throttling->reason = faults[i].words;
            return;
        }
}

json_t *hwf_gpu_throttling_result(const struct hwf_gpu_throttling *throttling)
{
    bool failed = throttling->throttled_looks >= MIN_THROTTLED_LOOKS;
    struct hwf_error message = {"it did not lower its clock for heat or a lack of power"};
    struct hwf_test_result result = {.name = HWF_PROBE_THROTTLING,
                                     .subject = throttling->accelerator->device,
                                     .verdict = failed ? HWF_VERDICT_FAIL : HWF_VERDICT_PASS,
                                     .message = message.message,
                                     .checks = hwf_integer(throttling->looks),
                                     .errors = hwf_integer(failed ? throttling->throttled_looks : 0)};

    if (failed)
        hwf_error_set(&message, "it had lowered its clock at %" PRId64 " of %" PRId64 " looks under load, because %s",
                      throttling->throttled_looks, throttling->looks, throttling->reason);
    return throttling->looks > 0 ? hwf_record_to_json(&hwf_test_result_record, &result) : NULL;
}
