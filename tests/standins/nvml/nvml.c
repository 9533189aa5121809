/* NVML. It shares no declaration with the product, so that a wrong number there does not agree with itself. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"

enum {
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    WRONG_VERSION = 25
};
enum {
    MAX_GPUS = 256,
    SLICE_SLOTS = 7
};

struct pci_info {
    char legacy_address[16];
    unsigned domain, bus, device, ids, subsystem_ids;
    char address[32];
};

/* A handle points in here: the first column is a GPU, and the others are its slices. */
static char handles[MAX_GPUS][1 + SLICE_SLOTS];

__attribute__((constructor)) static void on_load(void)
{
    machine_enter("load nvml");
}

static const json_t *device_of(const char *handle)
{
    size_t place = handle - handles[0];
    const json_t *gpu = machine_device("nvml", place / sizeof *handles);
    size_t column = place % sizeof *handles;

    return column == 0 ? gpu : json_array_get(json_object_get(gpu, "slices"), column - 1);
}

/* A device's "error" is what every call for it gives. */
static int fact(const char *function, const char *handle, const char *key, const json_t **ret)
{
    int code = machine_enter(function);

    *ret = json_object_get(device_of(handle), key);
    if (code == 0)
        code = (int)machine_number(device_of(handle), "error");
    return code != 0 || *ret ? code : NOT_SUPPORTED;
}

#define FACT(handle, key) \
    const json_t *value; \
    int code = fact(__func__, handle, key, &value); \
    if (code != 0) \
    return code

#define TEXT_FUNCTION(name, key) \
    int name(const char *handle, char *text, unsigned room) \
    { \
        FACT(handle, key); \
        return machine_text(value, text, room) ? 0 : NOT_SUPPORTED; \
    }

#define NUMBER_FUNCTION(name, key) \
    int name(const char *handle, unsigned *number) \
    { \
        FACT(handle, key); \
        *number = json_integer_value(value); \
        return 0; \
    }

static long long item(const json_t *array, size_t index)
{
    return json_integer_value(json_array_get(array, index));
}

int nvmlInit_v2(void)
{
    return machine_enter(__func__);
}

int nvmlShutdown(void)
{
    return machine_enter(__func__);
}

const char *nvmlErrorString(int code)
{
    return code == 15 ? "GPU is lost" : code == 4 ? "Insufficient Permissions" : "Unknown Error";
}

int nvmlSystemGetDriverVersion(char *text, unsigned room)
{
    ENTER();
    return machine_text(machine_get("driver_version"), text, room) ? 0 : NOT_SUPPORTED;
}

int nvmlGetExcludedDeviceCount(unsigned *count)
{
    ENTER();
    *count = json_integer_value(machine_get("excluded"));
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    ENTER();
    *count = machine_count("nvml");
    return 0;
}

static int take_handle(size_t index, char **handle)
{
    if (!machine_device("nvml", index))
        return INVALID_ARGUMENT;
    *handle = handles[index];
    return (int)machine_number(machine_device("nvml", index), "error");
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **handle)
{
    ENTER();
    return take_handle(index, handle);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, char **handle)
{
    ENTER();
    for (size_t i = 0; machine_device("nvml", i); i++)
        if (strcasecmp(address, json_string_value(json_object_get(machine_device("nvml", i), "address"))) == 0)
            return take_handle(i, handle);
    return NOT_FOUND;
}

static void fill_pci(const char *address, long long ids, struct pci_info *pci)
{
    char *rest;

    *pci = (struct pci_info){.domain = strtoul(address, &rest, 16), .ids = ids};
    pci->bus = strtoul(rest + 1, &rest, 16);
    pci->device = strtoul(rest + 1, &rest, 16);
    snprintf(pci->address, sizeof pci->address, "%08X:%02X:%02X%.2s", pci->domain, pci->bus, pci->device, rest);
}

int nvmlDeviceGetPciInfo_v3(const char *handle, struct pci_info *pci)
{
    FACT(handle, "address");
    fill_pci(json_string_value(value), machine_number(device_of(handle), "ids"), pci);
    return 0;
}

TEXT_FUNCTION(nvmlDeviceGetName, "name")
TEXT_FUNCTION(nvmlDeviceGetUUID, "uuid")
TEXT_FUNCTION(nvmlDeviceGetSerial, "serial")
TEXT_FUNCTION(nvmlDeviceGetVbiosVersion, "vbios")
NUMBER_FUNCTION(nvmlDeviceGetMinorNumber, "minor")
NUMBER_FUNCTION(nvmlDeviceGetEnforcedPowerLimit, "milliwatts")
NUMBER_FUNCTION(nvmlDeviceGetPowerManagementDefaultLimit, "default_milliwatts")
NUMBER_FUNCTION(nvmlDeviceGetMemoryBusWidth, "memory_bits")
NUMBER_FUNCTION(nvmlDeviceGetUtilizationRates, "load")
NUMBER_FUNCTION(nvmlDeviceGetCurrPcieLinkGeneration, "generation")
NUMBER_FUNCTION(nvmlDeviceGetCurrPcieLinkWidth, "width")
NUMBER_FUNCTION(nvmlDeviceGetGpuMaxPcieLinkGeneration, "max_generation")
NUMBER_FUNCTION(nvmlDeviceGetMaxPcieLinkGeneration, "slot_generation")
NUMBER_FUNCTION(nvmlDeviceGetMaxPcieLinkWidth, "max_width")
NUMBER_FUNCTION(nvmlDeviceGetPersistenceMode, "persistence")
NUMBER_FUNCTION(nvmlDeviceGetVirtualizationMode, "virtualization")
NUMBER_FUNCTION(nvmlDeviceGetPerformanceState, "pstate")
NUMBER_FUNCTION(nvmlDeviceGetPcieReplayCounter, "replays")
NUMBER_FUNCTION(nvmlDeviceGetRetiredPagesPendingStatus, "pages_pending")

int nvmlDeviceGetCudaComputeCapability(const char *handle, int *major, int *minor)
{
    FACT(handle, "capability");
    *major = (int)item(value, 0);
    *minor = (int)item(value, 1);
    return 0;
}

int nvmlDeviceGetMemoryInfo(const char *handle, unsigned long long total_free_used[3])
{
    FACT(handle, "memory");
    total_free_used[0] = json_integer_value(value);
    total_free_used[1] = total_free_used[2] = total_free_used[0] / 2;
    return 0;
}

int nvmlDeviceGetMemoryInfo_v2(const char *handle, unsigned long long version_total_and_more[5])
{
    FACT(handle, "memory");
    version_total_and_more[1] = json_integer_value(value);
    return (unsigned)version_total_and_more[0] == 0x02000028 ? 0 : WRONG_VERSION;
}

int nvmlDeviceGetMaxClockInfo(const char *handle, int type, unsigned *mhz)
{
    FACT(handle, type == 1 ? "mhz" : type == 2 ? "memory_mhz" : "other clocks");
    *mhz = json_integer_value(value);
    return 0;
}

static int give_count(long long items, unsigned *count)
{
    bool fits = items <= *count;

    *count = items;
    return fits ? 0 : INSUFFICIENT_SIZE;
}

/* "processes" is a number, or "contexts" for those that have taken one from the CUDA stand-in. */
int nvmlDeviceGetComputeRunningProcesses_v3(const char *handle, unsigned *count, void *list)
{
    FACT(handle, "processes");
    if (json_is_string(value))
        return give_count(machine_living_callers("cuDevicePrimaryCtxRetain"), count);
    return give_count(json_integer_value(value), count);
}

/* "graphics_processes" has the bytes that each holds. */
int nvmlDeviceGetGraphicsRunningProcesses_v3(const char *handle, unsigned *count, unsigned long long (*list)[3])
{
    FACT(handle, "graphics_processes");
    code = give_count((long long)json_array_size(value), count);
    for (size_t i = 0; code == 0 && i < *count; i++)
        list[i][1] = item(value, i);
    return code;
}

int nvmlDeviceGetEccMode(const char *handle, unsigned *current, unsigned *pending)
{
    FACT(handle, "ecc");
    *current = *pending = json_is_array(value);
    return 0;
}

/* "ecc" is false, or the corrected and uncorrected errors since the driver was loaded; "lifetime_ecc" is the latter. */
int nvmlDeviceGetTotalEccErrors(const char *handle, int type, int lifetime, unsigned long long *count)
{
    FACT(handle, lifetime ? "lifetime_ecc" : "ecc");
    *count = item(value, type);
    return json_is_array(value) ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetRemappedRows(const char *handle, unsigned *corrected, unsigned *uncorrected, unsigned *pending,
                              unsigned *failed)
{
    FACT(handle, "rows");
    *corrected = item(value, 0);
    *uncorrected = item(value, 1);
    *pending = item(value, 2);
    *failed = item(value, 3);
    return 0;
}

/* "pages" are those retired for single-bit errors, and for double-bit errors. */
int nvmlDeviceGetRetiredPages(const char *handle, int cause, unsigned *count, unsigned long long *addresses)
{
    FACT(handle, "pages");
    return give_count(item(value, cause), count);
}

int nvmlDeviceGetSramEccErrorStatus(const char *handle, unsigned status[26])
{
    FACT(handle, "sram_worn");
    status[24] = json_integer_value(value);
    return status[0] == 0x01000068 ? 0 : WRONG_VERSION;
}

int nvmlDeviceGetFieldValues(const char *handle, int count, unsigned field[10])
{
    const json_t *value;

    field[7] = fact(__func__, handle, field[0] == 230 ? "recovery" : "other fields", &value);
    field[6] = 1;
    field[8] = json_integer_value(value);
    return count == 1 ? 0 : INVALID_ARGUMENT;
}

/* "fabric" has the state, the status and, where the driver knows version 3 of the struct, the health summary. */
int nvmlDeviceGetGpuFabricInfoV(const char *handle, unsigned info[10])
{
    FACT(handle, "fabric");
    bool has_summary = info[0] == 0x03000028 && json_array_size(value) > 2;
    if (!has_summary && info[0] != 0x02000024)
        return WRONG_VERSION;
    info[5] = item(value, 1);
    info[7] = item(value, 0);
    if (has_summary)
        info[9] = item(value, 2);
    return 0;
}

int nvmlDeviceGetGpuFabricInfo(const char *handle, unsigned info[7])
{
    FACT(handle, "fabric");
    info[4] = item(value, 1);
    info[6] = item(value, 0);
    return 0;
}

/* "reasons" is a number, or one for each call in a process, of which the last stays. */
int nvmlDeviceGetCurrentClocksEventReasons(const char *handle, unsigned long long *reasons)
{
    static size_t calls;

    FACT(handle, "reasons");
    if (json_is_array(value))
        value = json_array_get(value, calls + 1 < json_array_size(value) ? calls++ : calls);
    *reasons = json_integer_value(value);
    return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(const char *handle, unsigned long long *reasons)
{
    FACT(handle, "reasons");
    *reasons = json_integer_value(value);
    return 0;
}

/* "links" has the address at each link's other end, or null where the link is down. */
int nvmlDeviceGetNvLinkState(const char *handle, unsigned link, unsigned *active)
{
    FACT(handle, "links");
    *active = json_is_string(json_array_get(value, link));
    return link < json_array_size(value) ? 0 : INVALID_ARGUMENT;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(const char *handle, unsigned link, struct pci_info *pci)
{
    FACT(handle, "links");
    if (!json_is_string(json_array_get(value, link)))
        return INVALID_ARGUMENT;
    fill_pci(json_string_value(json_array_get(value, link)), 0, pci);
    return 0;
}

/* "slices" is false, or has a device or null for each slot. */
int nvmlDeviceGetMigMode(const char *handle, unsigned *current, unsigned *pending)
{
    FACT(handle, "slices");
    *current = *pending = json_is_array(value);
    return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(const char *handle, unsigned *count)
{
    FACT(handle, "slices");
    *count = SLICE_SLOTS;
    return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(char *handle, unsigned index, char **slice)
{
    FACT(handle, "slices");
    if (!json_is_object(json_array_get(value, index)))
        return NOT_FOUND;
    *slice = handle + 1 + index;
    return 0;
}

int nvmlDeviceGetAttributes_v2(const char *handle, unsigned attributes[10])
{
    FACT(handle, "units");
    attributes[0] = json_integer_value(value);
    attributes[8] = machine_number(device_of(handle), "memory") >> 20;
    return 0;
}
