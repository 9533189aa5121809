#include "events/kernel/reader.h"

#include "events/kernel/report.h"

/* The kernel cuts a message at 1,024 bytes, before it escapes what is unprintable. */
#define MAX_MESSAGE_BYTES 2048
#define MAX_PROCESS_NAME_BYTES 15

struct hwf_kernel_reader *hwf_kernel_reader_new(hwf_kernel_handler *handler, void *userdata)
{
    struct hwf_kernel_reader *reader = calloc(1, sizeof *reader);

    if (reader) {
        reader->handler = handler;
        reader->userdata = userdata;
    }
    return reader;
}

void hwf_kernel_reader_free(struct hwf_kernel_reader *reader)
{
    free(reader);
}

void hwf_kernel_reader_configure(struct hwf_kernel_reader *reader, const struct hwf_kernel_settings *settings)
{
    memset(reader->overrides, 0, sizeof reader->overrides);
    HWF_EACH(word, settings->xids) {
        struct hwf_xid_override override;
        int number = hwf_xid_override_parse(*word, &override, NULL);
        if (number > 0)
            reader->overrides[number] = override;
    }
}

int64_t hwf_kernel_distance_usec(struct hwf_kernel_stamp a, struct hwf_kernel_stamp b)
{
    int64_t by_time = a.time.known && b.time.known ? llabs(a.time.usec - b.time.usec) : 0;

    /* Two boots may show the same uptime, and a day's difference is more than a corrected clock. */
    if (a.uptime_usec.known && b.uptime_usec.known && by_time < HWF_DAY)
        return llabs(a.uptime_usec.value - b.uptime_usec.value);
    return by_time;
}

static void read_boot(struct hwf_kernel_reader *reader, HWF_UNUSED const char *text)
{
    hwf_kernel_close(reader);
    reader->context = (struct hwf_kernel_context){0};
}

static const struct {
    const char *prefix;
    hwf_kernel_read *read;
} sources[] = {
    {"NVRM: ", hwf_read_nvidia},
    {"nvidia-nvswitch", hwf_read_nvswitch},
    {"mce: ", hwf_read_mce},
    {"[Hardware Error]:", hwf_read_hardware_error},
    {"{", hwf_read_apei},
    {"BERT: Error records from previous boot", hwf_read_boot_error},
    {"EDAC MC", hwf_read_edac},
    {"Memory failure: 0x", hwf_read_memory_failure},
    {"x86/amd: Previous system reset reason [", hwf_read_reset_reason},
    {"nvme nvme", hwf_read_nvme},
    {"[drm:amdgpu_job_timedout", hwf_read_drm},
    {"Linux version ", read_boot},
};

/* A crash is reported as "NAME[PID]: segfault at ... in FILE", and a user chooses both names. */
static bool starts_with_process(const char *text)
{
    for (size_t i = 0; i <= MAX_PROCESS_NAME_BYTES && text[i]; i++)
        if (text[i] == '[' && hwf_scan_pattern(text + i, "[#]"))
            return true;
    return false;
}

/* "DRIVER ADDRESS: TEXT". Old kernels name a port's service after the address, as in "0000:00:03.0:pcie010". */
static bool read_device(struct hwf_kernel_reader *reader, const char *text)
{
    struct hwf_pci_address address;

    const char *at = hwf_scan_pci_address(hwf_scan_text(strchr(text, ' '), " "), &address);
    const char *after_service = hwf_scan_pattern(at, ":pcie#");
    at = hwf_scan_spaces(hwf_scan_text(after_service ? after_service : at, ": "));
    if (!at)
        return false;
    return hwf_read_aer(reader, address, at) ||
           (hwf_scan_text(text, "mlx5_core ") && hwf_read_mlx5(reader, address, at)) ||
           (hwf_scan_text(text, "amdgpu ") && hwf_read_amdgpu(reader, address, at));
}

void hwf_kernel_reader_feed(struct hwf_kernel_reader *reader, const struct hwf_kernel_message *message)
{
    char text[MAX_MESSAGE_BYTES];

    size_t length = strcspn(message->text, "\r\n");
    length = HWF_MIN(length, sizeof text - 1);
    memcpy(text, message->text, length);
    text[length] = '\0';

    /* A file's name may hold a line feed, so a further line only ever completes the first. */
    if (starts_with_process(text) || (message->is_continuation && !hwf_scan_text(text, "NVRM: fallen off")))
        return;
    reader->now = (struct hwf_kernel_stamp){.time = message->time, .uptime_usec = message->uptime_usec};
    for (size_t i = 0; i < HWF_COUNT(sources); i++) {
        const char *rest = hwf_scan_text(text, sources[i].prefix);
        if (rest) {
            sources[i].read(reader, rest);
            return;
        }
    }
    if (!read_device(reader, text))
        hwf_read_block(reader, text);
}
