#include "backends/nvml/health.h"

#include <unistd.h>

#include "base/text.h"

/* The limits of NVIDIA's DCGM for a GPU that is to be replaced. */
#define MAX_UNCORRECTABLE_REMAPS 512
#define MAX_RETIRED_PAGES 63

#define HARDWARE_SLOWDOWN 0x8
#define REASONS_FOR_SLOWDOWN (0x40 | 0x80)
#define SLOWDOWN_SAMPLES 3
#define SLOWDOWN_PAUSE_USEC (50 * HWF_MSEC)

static const struct {
    unsigned long long bits;
    const char *name;
} throttle_reasons[] = {
    {0x1, "idle"},        {0x2, "application_clocks"}, {0x4, "power_cap"},    {HARDWARE_SLOWDOWN, "hardware_slowdown"},
    {0x10, "sync_boost"}, {0x20 | 0x40, "thermal"},    {0x80, "power_brake"}, {0x100, "display"},
};

static struct hwf_integer read_errors(const struct hwf_nvml *nvml, void *device, int type, int counter)
{
    unsigned long long count = 0;

    if (!HWF_TRY(nvml->nvmlDeviceGetTotalEccErrors, device, type, counter, &count) || count > INT64_MAX)
        return (struct hwf_integer){0};
    return hwf_integer((int64_t)count);
}

static void describe_counts(const struct hwf_nvml *nvml, void *device, struct hwf_gpu_ecc *ecc)
{
    unsigned enabled = 0, pending = 0;

    if (HWF_TRY(nvml->nvmlDeviceGetEccMode, device, &enabled, &pending))
        ecc->enabled = hwf_flag(enabled);
    ecc->corrected = read_errors(nvml, device, HWF_NVML_MEMORY_ERROR_TYPE_CORRECTED, HWF_NVML_VOLATILE_ECC);
    ecc->uncorrected = read_errors(nvml, device, HWF_NVML_MEMORY_ERROR_TYPE_UNCORRECTED, HWF_NVML_VOLATILE_ECC);
    ecc->lifetime_corrected = read_errors(nvml, device, HWF_NVML_MEMORY_ERROR_TYPE_CORRECTED, HWF_NVML_AGGREGATE_ECC);
    ecc->lifetime_uncorrected =
        read_errors(nvml, device, HWF_NVML_MEMORY_ERROR_TYPE_UNCORRECTED, HWF_NVML_AGGREGATE_ECC);
}

static void note_wear(struct hwf_gpu_ecc *ecc, bool past_limit)
{
    ecc->worn_out = hwf_flag(ecc->worn_out.value || past_limit);
}

/* From Ampere on. */
static void describe_rows(const struct hwf_nvml *nvml, void *device, struct hwf_gpu_ecc *ecc)
{
    unsigned corrected = 0, uncorrected = 0, pending = 0, failed = 0;

    if (!HWF_TRY(nvml->nvmlDeviceGetRemappedRows, device, &corrected, &uncorrected, &pending, &failed))
        return;
    ecc->remapped_rows = hwf_integer((int64_t)corrected + uncorrected);
    ecc->remap_pending = hwf_flag(pending);
    ecc->remap_failed = hwf_flag(failed);
    note_wear(ecc, uncorrected >= MAX_UNCORRECTABLE_REMAPS);
}

/* Asks with no room, which gives the count. Negative where NVML does not say. */
static int64_t count_pages(const struct hwf_nvml *nvml, void *device, int cause)
{
    unsigned long long no_room;
    unsigned count = 0;

    if (!nvml->nvmlDeviceGetRetiredPages)
        return -1;
    int code = nvml->nvmlDeviceGetRetiredPages(device, cause, &count, &no_room);
    return code == 0 || code == HWF_NVML_ERROR_INSUFFICIENT_SIZE ? (int64_t)count : -1;
}

/* Before Ampere. */
static void describe_pages(const struct hwf_nvml *nvml, void *device, struct hwf_gpu_ecc *ecc)
{
    int64_t single = count_pages(nvml, device, HWF_NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS);
    int64_t twofold = single < 0 ? -1 : count_pages(nvml, device, HWF_NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR);
    unsigned pending = 0;

    if (twofold >= 0) {
        ecc->retired_pages = hwf_integer(single + twofold);
        note_wear(ecc, single + twofold >= MAX_RETIRED_PAGES);
    }
    if (HWF_TRY(nvml->nvmlDeviceGetRetiredPagesPendingStatus, device, &pending))
        ecc->remap_pending = hwf_flag(ecc->remap_pending.value || pending);
}

static void describe_sram(const struct hwf_nvml *nvml, void *device, struct hwf_gpu_ecc *ecc)
{
    struct hwf_nvml_sram_errors sram = {.version = HWF_STRUCT_VERSION(sram, 1)};

    if (HWF_TRY(nvml->nvmlDeviceGetSramEccErrorStatus, device, &sram))
        note_wear(ecc, sram.threshold_exceeded);
}

static const char *read_recovery_action(const struct hwf_nvml *nvml, void *device)
{
    static const char *const actions[] = {
        [HWF_NVML_GPU_RECOVERY_ACTION_NONE] = "none",
        [HWF_NVML_GPU_RECOVERY_ACTION_GPU_RESET] = "reset",
        [HWF_NVML_GPU_RECOVERY_ACTION_NODE_REBOOT] = "reboot",
        [HWF_NVML_GPU_RECOVERY_ACTION_DRAIN_P2P] = "drain_p2p",
        [HWF_NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET] = "drain_and_reset",
        "recover_imex_domain",
    };
    struct hwf_nvml_field field = {.id = HWF_NVML_FI_DEV_GET_GPU_RECOVERY_ACTION};

    if (!HWF_TRY(nvml->nvmlDeviceGetFieldValues, device, 1, &field) || field.code != 0)
        return NULL;

    /* The machines that NVML runs on are little-endian, so any whole number starts with its low half. */
    unsigned action = field.value.narrow;
    return action < HWF_COUNT(actions) ? actions[action] : NULL;
}

/* Each driver takes the versions of the struct that it knows, and the oldest only the older call. */
static bool read_fabric(const struct hwf_nvml *nvml, void *device, struct hwf_nvml_fabric_v3 *ret)
{
    struct hwf_nvml_fabric oldest = {0};

    *ret = (struct hwf_nvml_fabric_v3){.version = HWF_STRUCT_VERSION(*ret, 3)};
    if (HWF_TRY(nvml->nvmlDeviceGetGpuFabricInfoV, device, ret))
        return true;
    *ret = (struct hwf_nvml_fabric_v3){.version = 2U << 24 | offsetof(struct hwf_nvml_fabric_v3, health_summary)};
    if (HWF_TRY(nvml->nvmlDeviceGetGpuFabricInfoV, device, ret))
        return true;
    if (!HWF_TRY(nvml->nvmlDeviceGetGpuFabricInfo, device, &oldest))
        return false;
    *ret = (struct hwf_nvml_fabric_v3){.status = oldest.status, .state = oldest.state};
    return true;
}

static const char *read_fabric_state(const struct hwf_nvml *nvml, void *device)
{
    struct hwf_nvml_fabric_v3 fabric;

    if (!read_fabric(nvml, device, &fabric))
        return NULL;
    if (fabric.state == HWF_NVML_GPU_FABRIC_STATE_NOT_STARTED)
        return "not_started";
    if (fabric.state == HWF_NVML_GPU_FABRIC_STATE_IN_PROGRESS)
        return "in_progress";
    if (fabric.state != HWF_NVML_GPU_FABRIC_STATE_COMPLETED || fabric.status == HWF_NVML_ERROR_NOT_SUPPORTED)
        return NULL;
    if (fabric.status != 0 || fabric.health_summary == HWF_NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY)
        return "failed";
    return fabric.health_summary == HWF_NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY ? "limited" : "ready";
}

/* A change of the clock sets the bit for a moment too, as nvml.h says. */
static bool slowdown_lasts(const struct hwf_nvml *nvml, void *device)
{
    for (int sample = 1; sample < SLOWDOWN_SAMPLES; sample++) {
        unsigned long long bits = 0;

        usleep(SLOWDOWN_PAUSE_USEC);
        if (!HWF_TRY(nvml->nvmlDeviceGetCurrentClocksEventReasons, device, &bits) || !(bits & HARDWARE_SLOWDOWN))
            return false;
    }
    return true;
}

int hwf_nvml_throttle_reasons(const struct hwf_nvml *nvml, void *device, struct hwf_strings *reasons)
{
    unsigned long long bits = 0;

    reasons->known = HWF_TRY(nvml->nvmlDeviceGetCurrentClocksEventReasons, device, &bits);
    if ((bits & HARDWARE_SLOWDOWN) && !(bits & REASONS_FOR_SLOWDOWN) && !slowdown_lasts(nvml, device))
        bits &= ~HARDWARE_SLOWDOWN;
    for (size_t i = 0; i < HWF_COUNT(throttle_reasons) && reasons->known; i++)
        if ((bits & throttle_reasons[i].bits) && hwf_strings_add(reasons, throttle_reasons[i].name) < 0)
            return -ENOMEM;
    return 0;
}

int hwf_nvml_describe_health(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    unsigned replays = 0;

    describe_counts(nvml, device, &gpu->ecc);
    describe_rows(nvml, device, &gpu->ecc);
    describe_pages(nvml, device, &gpu->ecc);
    describe_sram(nvml, device, &gpu->ecc);
    if (HWF_TRY(nvml->nvmlDeviceGetPcieReplayCounter, device, &replays))
        gpu->pcie_replays = hwf_integer(replays);
    hwf_text_set(&gpu->recovery_action, read_recovery_action(nvml, device));
    hwf_text_set(&gpu->fabric_state, read_fabric_state(nvml, device));
    return hwf_nvml_throttle_reasons(nvml, device, &gpu->throttle_reasons);
}
