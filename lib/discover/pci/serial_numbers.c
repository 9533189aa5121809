/* The serial numbers of cards and drives. */
#include <fcntl.h>

#include "discover/pci/pci.h"
#include "discover/unit_ids.h"

/* Vital product data is a row of resources: a tag, two bytes of length, and the data. The first two are these. */
#define VPD_NAME 0x82
#define VPD_READ_ONLY 0x90
#define HEADER_BYTES 3
/* The card hands it over four bytes at a time. */
#define MAX_VPD_BYTES 1024

/* In the read-only resource, each field is two letters, one byte of length, and the text. */
char *hwf_vpd_serial(const uint8_t *data, size_t size)
{
    size_t at = 0;

    if (size >= HEADER_BYTES && data[0] == VPD_NAME)
        at = HEADER_BYTES + data[1] + 256U * data[2];
    if (at + HEADER_BYTES > size || data[at] != VPD_READ_ONLY)
        return NULL;

    size_t end = HWF_MIN(size, at + HEADER_BYTES + data[at + 1] + (size_t)256 * data[at + 2]);
    for (at += HEADER_BYTES; at + HEADER_BYTES <= end; at += HEADER_BYTES + data[at + 2])
        if (memcmp(data + at, "SN", 2) == 0 && at + HEADER_BYTES + data[at + 2] <= end) {
            HWF_AUTO_FREE char *text = strndup((const char *)data + at + HEADER_BYTES, data[at + 2]);
            return hwf_serial_fact(text);
        }
    return NULL;
}

static char *read_vpd(const struct hwf_root *root, const char *address)
{
    uint8_t data[MAX_VPD_BYTES];

    if (hwf_pci_is_asleep(root, address))
        return NULL;
    HWF_AUTO_CLOSE int fd = hwf_root_open_file(root, O_NONBLOCK | O_NOCTTY, SYS_PCI "/%s/vpd", address);
    ssize_t size = fd < 0 ? -1 : pread(fd, data, sizeof data, 0);
    return size > 0 ? hwf_vpd_serial(data, (size_t)size) : NULL;
}

/* That asks the card's firmware, so the answer is kept for as long as it is the same card. */
static char *read_vpd_once(const struct hwf_scan *scan, const struct hwf_device *card)
{
    HWF_AUTO_FREE char *key = card->fingerprint ? hwf_text_format("serial of %s", card->fingerprint) : NULL;
    const char *known = json_string_value(json_object_get(scan->pci_names, key));
    char *serial = known ? strdup(known) : read_vpd(scan->root, card->pci_address);

    if (key && serial && !known)
        json_object_set_new(scan->pci_names, key, json_string(serial));
    return serial;
}

/* The drivers for Omni-Path and TrueScale show it to anyone. */
static char *read_from_driver(const struct hwf_root *root, const struct hwf_device *card)
{
    if (card->infiniband_ports.count == 0 || !card->infiniband_ports.items[0].device)
        return NULL;

    HWF_AUTO_FREE char *text =
        hwf_root_text(root, "sys/class/infiniband/%s/serial", card->infiniband_ports.items[0].device);
    return hwf_serial_fact(text);
}

void hwf_card_serial_read(const struct hwf_scan *scan, struct hwf_device *card)
{
    if (!scan->serial_numbers || !scan->root || !card->pci_address)
        return;

    card->serial_number = hwf_drive_serial_read(scan->root, card);
    if (!card->serial_number)
        card->serial_number = read_from_driver(scan->root, card);
    /* Some RAID controllers lock up when their product data is read. */
    bool is_network = hwf_text_equal(card->kind, "network") || hwf_text_equal(card->kind, "infiniband");
    if (!card->serial_number && is_network)
        card->serial_number = read_vpd_once(scan, card);
}
