/* The list of GPUs, whose key is the PCI address. */
#include <stdio.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "model/gpus.h"

struct hwf_short_text hwf_gpu_address(uint32_t domain, uint32_t bus, uint32_t device, uint32_t function)
{
    struct hwf_short_text address = {0};

    if (domain != UINT32_MAX && bus <= 0xff && device <= 0x1f && function <= 7)
        snprintf(address.text, sizeof address.text, "%04x:%02x:%02x.%x", domain, bus, device, function);
    return address;
}

/* Reads up to eight hexadecimal digits and the character END after them. */
static bool take_part(const char **text, char end, uint32_t *ret)
{
    size_t digits = strspn(*text, "0123456789abcdefABCDEF");

    if (digits == 0 || digits > 8 || (*text)[digits] != end)
        return false;
    *ret = strtoul(*text, NULL, 16);
    *text += digits + 1;
    return true;
}

struct hwf_short_text hwf_gpu_address_parse(const char *text)
{
    uint32_t domain = 0, bus, device, function;

    if (!text)
        return (struct hwf_short_text){0};

    bool has_domain = strchr(text, ':') != strrchr(text, ':');
    if ((has_domain && !take_part(&text, ':', &domain)) || !take_part(&text, ':', &bus) ||
        !take_part(&text, '.', &device) || !take_part(&text, '\0', &function))
        return (struct hwf_short_text){0};
    return hwf_gpu_address(domain, bus, device, function);
}

struct hwf_short_text hwf_gpu_address_base(const char *pci_address)
{
    struct hwf_short_text base = hwf_gpu_address_parse(pci_address);

    if (*base.text)
        base.text[strlen(base.text) - 1] = '0';
    return base;
}

struct hwf_gpu *hwf_gpus_find(const struct hwf_gpus *gpus, const char *pci_address)
{
    HWF_EACH(gpu, gpus->gpus)
        if (pci_address && hwf_text_equal(gpu->pci_address, pci_address))
            return gpu;
    return NULL;
}

struct hwf_gpu *hwf_gpus_find_or_add(struct hwf_gpus *gpus, const char *pci_address)
{
    struct hwf_gpu *gpu = hwf_gpus_find(gpus, pci_address);
    if (gpu)
        return gpu;

    char *copy = strdup(pci_address);
    gpu = copy ? HWF_LIST_ADD(gpus->gpus) : NULL;
    if (gpu)
        gpu->pci_address = copy;
    else
        free(copy);
    return gpu;
}

/* A longer address has a domain above ffff. An unknown one stands last. */
static int compare_addresses(const char *a, const char *b)
{
    if (!a || !b)
        return !a - !b;
    if (strlen(a) != strlen(b))
        return strlen(a) < strlen(b) ? -1 : 1;
    return strcmp(a, b);
}

static int compare_gpus(const void *a, const void *b)
{
    return compare_addresses(((const struct hwf_gpu *)a)->pci_address, ((const struct hwf_gpu *)b)->pci_address);
}

static int compare_peers(const void *a, const void *b)
{
    return compare_addresses(((const struct hwf_gpu_peer *)a)->pci_address,
                             ((const struct hwf_gpu_peer *)b)->pci_address);
}

void hwf_gpus_sort(struct hwf_gpus *gpus)
{
    HWF_LIST_SORT(gpus->gpus, compare_gpus);
}

static bool is_placeholder(const char *id)
{
    const char *digits = hwf_text_after(id, "GPU-") ? hwf_text_after(id, "GPU-") : id;

    digits += hwf_text_after(digits, "0x") ? 2 : 0;
    return !digits[strspn(digits, "0-")];
}

int hwf_gpus_forget_false_ids(struct hwf_gpus *gpus)
{
    HWF_AUTO_JSON json_t *shared = json_object();

    HWF_EACH(gpu, gpus->gpus)
        if (gpu->uuid &&
            json_object_set_new_nocheck(shared, gpu->uuid, json_boolean(json_object_get(shared, gpu->uuid))) < 0)
            return -ENOMEM;
    HWF_EACH(gpu, gpus->gpus) {
        if (gpu->uuid && (is_placeholder(gpu->uuid) || json_is_true(json_object_get(shared, gpu->uuid))))
            hwf_text_set(&gpu->uuid, NULL);
        /* The chips of one board do share its serial number. */
        if (gpu->serial_number && is_placeholder(gpu->serial_number))
            hwf_text_set(&gpu->serial_number, NULL);
    }
    return 0;
}

void hwf_gpu_set_memory_bus(struct hwf_gpu *gpu, struct hwf_integer clock_hz, int64_t bits, int transfers)
{
    /* amdgpu says 100 MHz where it does not manage the clock, as in a guest. */
    if (clock_hz.value > 100 * 1000 * 1000 && clock_hz.value < INT64_C(100000000000))
        gpu->memory_clock_hz = clock_hz;
    if (bits >= 32 && bits <= 65536)
        gpu->memory_bus_bits = hwf_integer(bits);
    if (gpu->memory_clock_hz.known && gpu->memory_bus_bits.known && transfers > 0)
        gpu->memory_bytes_per_second =
            hwf_number(gpu->memory_clock_hz.value / 8.0 * gpu->memory_bus_bits.value * transfers);
}

int hwf_gpu_add_link(struct hwf_gpu *gpu, const char *type, const char *peer_address)
{
    gpu->active_links = hwf_integer(gpu->active_links.value + 1);
    HWF_EACH(peer, gpu->peers)
        if (hwf_text_equal(peer->pci_address, peer_address)) {
            peer->links.value++;
            return 0;
        }

    struct hwf_gpu_peer *peer = HWF_LIST_ADD(gpu->peers);
    if (!peer)
        return -ENOMEM;
    hwf_text_set(&peer->pci_address, peer_address);
    hwf_text_set(&peer->type, type);
    peer->links = hwf_integer(1);
    HWF_LIST_SORT(gpu->peers, compare_peers);
    return 0;
}

/* Unknown unless both are known. */
static struct hwf_integer add(struct hwf_integer a, struct hwf_integer b)
{
    int64_t sum;

    if (!a.known || !b.known || __builtin_add_overflow(a.value, b.value, &sum))
        return (struct hwf_integer){0};
    return hwf_integer(sum);
}

int hwf_gpu_add_partition(struct hwf_gpu *gpu, const struct hwf_gpu_partition *part)
{
    if (gpu->partitions.count == 0)
        gpu->memory_bytes = gpu->compute_units = hwf_integer(0);
    gpu->memory_bytes = add(gpu->memory_bytes, part->memory_bytes);
    gpu->compute_units = add(gpu->compute_units, part->compute_units);

    struct hwf_gpu_partition *added = HWF_LIST_ADD(gpu->partitions);
    if (!added)
        return -ENOMEM;
    if (!part->name)
        added->name = hwf_text_format("%zu", gpu->partitions.count - 1);
    return hwf_record_fill(&hwf_gpu_partition_record, added, part);
}

const char *hwf_gpu_vendor_name(int64_t vendor_id)
{
    switch (vendor_id) {
    case 0x10de:
        return "nvidia";
    case 0x1002:
        return "amd";
    case 0x8086:
        return "intel";
    default:
        return NULL;
    }
}
