#include "events/kernel/reader.h"

#include <inttypes.h>

#include "events/kernel/scan.h"

struct hwf_kernel_reader {
    hwf_kernel_handler *handler;
    void *userdata;
    struct hwf_xid_override overrides[HWF_XID_MAX + 1];
};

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

void hwf_kernel_reader_feed(struct hwf_kernel_reader *reader, const struct hwf_kernel_message *message)
{
    static const int resets[] = {46, 48, 62, 64, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158};
    struct hwf_pci_address address;
    char code[24], subject[32], text[32];
    int64_t number;

    const char *at = hwf_scan_optional(hwf_scan_text(message->text, "NVRM: Xid ("), "PCI:");
    if (!hwf_scan_decimal(hwf_scan_text(hwf_scan_pci_address(at, &address), "): "), &number))
        return;
    snprintf(code, sizeof code, "%" PRId64, number);
    snprintf(text, sizeof text, "Xid %s", code);
    snprintf(subject, sizeof subject, "gpu:%04x:%02x:%02x.0", address.domain, address.bus, address.device);

    struct hwf_event event = {
        .time = message->time, .source = "xid", .code = code, .subject = subject, .count = 1, .message = text};
    for (size_t i = 0; i < HWF_COUNT(resets); i++)
        if (number == resets[i])
            event.remedy = HWF_REMEDY_RESET;
    if (number == 79)
        event.remedy = HWF_REMEDY_REBOOT;
    event.severity = event.remedy ? HWF_EVENT_CRITICAL : HWF_EVENT_INFO;
    if (number <= HWF_XID_MAX && reader->overrides[number].is_set)
        event.severity = reader->overrides[number].severity;
    reader->handler(reader->userdata, &event, message->uptime_usec);
}

void hwf_kernel_reader_flush(HWF_UNUSED struct hwf_kernel_reader *reader)
{
}
