/* What holds an AMD GPU's clock down, from amdgpu's binary file gpu_metrics. Its layouts are in kgd_pp_interface.h. */
#include "discover/gpu_drivers.h"
#include "discover/scan.h"

/* Version 1.3, which all from MI100 to RDNA 4 have but the MI300, tells the moment in bits that mean the same on all.
 */
#define HOTSPOT_CELSIUS_AT 6
#define BITS_AT 112
#define POWER_BITS UINT64_C(0x0000000000FF00FF)
#define HEAT_BITS UINT64_C(0x00003FFF00000000)
#define HOTSPOT_BIT (UINT64_C(1) << 36)
#define EXTERNAL_BITS UINT64_C(0x0000C00000000000)
/* RDNA 3 and 4 set that bit even when they are cold. No GPU's limit is below 100 degrees. */
#define MIN_HOTSPOT_CELSIUS 95

/* From version 1.6 on, these counts stand in a row. From 1.9 on each has a tag, with a number from FIRST_TAG up. */
enum count {
    TICKS,
    PROCHOT,
    POWER,
    SOCKET_HEAT,
    REGULATOR_HEAT,
    MEMORY_HEAT,
    COUNTS,
};
#define FIRST_TAG 9

/* Less is the firmware's ordinary steering. */
#define MIN_ACTIVE_SHARE 0.1

struct table {
    const unsigned char *bytes;
    size_t length;
};

/* All ones where the table is too short, which is also how the driver says that it does not know. */
static uint64_t number_at(const struct table *table, size_t offset, size_t bytes)
{
    uint64_t value = 0;

    for (size_t i = bytes; i-- > 0;)
        value = value << 8 | (offset + bytes <= table->length ? table->bytes[offset + i] : 0xFF);
    return value;
}

static struct hwf_amd_limiters from_bits(const struct table *table)
{
    uint64_t bits = number_at(table, BITS_AT, 8), celsius = number_at(table, HOTSPOT_CELSIUS_AT, 2);

    if (bits == UINT64_MAX)
        return (struct hwf_amd_limiters){0};
    if (celsius < MIN_HOTSPOT_CELSIUS || celsius == UINT16_MAX)
        bits &= ~HOTSPOT_BIT;
    return (struct hwf_amd_limiters){.known = true,
                                     .active = {[HWF_AMD_POWER] = (bits & POWER_BITS) != 0,
                                                [HWF_AMD_HEAT] = (bits & HEAT_BITS) != 0,
                                                [HWF_AMD_EXTERNAL] = (bits & EXTERNAL_BITS) != 0}};
}

static struct hwf_amd_limiters from_counts(const struct table *table, const size_t offsets[COUNTS])
{
    uint32_t counts[COUNTS];

    for (enum count i = 0; i < COUNTS; i++)
        counts[i] = offsets[i] ? number_at(table, offsets[i], sizeof *counts) : UINT32_MAX;
    if (counts[TICKS] == UINT32_MAX || counts[POWER] == UINT32_MAX)
        return (struct hwf_amd_limiters){0};
    return (struct hwf_amd_limiters){
        .known = true,
        .counted = true,
        .ticks = counts[TICKS],
        .active = {[HWF_AMD_POWER] = counts[POWER],
                   [HWF_AMD_HEAT] = counts[SOCKET_HEAT] + counts[REGULATOR_HEAT] + counts[MEMORY_HEAT],
                   [HWF_AMD_EXTERNAL] = counts[PROCHOT]}};
}

static struct hwf_amd_limiters from_row(const struct table *table, size_t start)
{
    size_t offsets[COUNTS];

    for (enum count i = 0; i < COUNTS; i++)
        offsets[i] = start + i * sizeof(uint32_t);
    return from_counts(table, offsets);
}

/* A tag has 8 bytes, with the number of values in bits 0-9, its own in 10-19 and their type in 20-23. They follow it.
 */
static struct hwf_amd_limiters from_tags(const struct table *table)
{
    size_t offsets[COUNTS] = {0};

    for (size_t offset = 8; offset + 8 <= table->length;) {
        uint64_t tag = number_at(table, offset, 8), number = tag >> 10 & 0x3FF, type = tag >> 20 & 0xF;

        if (number >= FIRST_TAG && number < FIRST_TAG + COUNTS)
            offsets[number - FIRST_TAG] = offset + 8;
        offset += 8 + ((tag & 0x3FF) << type / 2);
    }
    return from_counts(table, offsets);
}

struct hwf_amd_limiters hwf_amd_limiters_read(const struct hwf_root *root, const char *pci_address)
{
    HWF_AUTO_BUFFER struct hwf_buffer file = {0};

    if (hwf_root_read(root, &file, SYS_PCI "/%s/gpu_metrics", pci_address) < 0)
        return (struct hwf_amd_limiters){0};

    struct table table = {.bytes = (const unsigned char *)file.data, .length = file.length};
    switch (number_at(&table, 2, 1) == 1 ? number_at(&table, 3, 1) : 0) {
    case 3:
        return from_bits(&table);
    case 6:
        return from_row(&table, 32);
    case 7:
    case 8:
        return from_row(&table, 40);
    case 9:
        return from_tags(&table);
    default:
        return (struct hwf_amd_limiters){0};
    }
}

int hwf_amd_throttle_reasons(const struct hwf_amd_limiters *before, const struct hwf_amd_limiters *after,
                             struct hwf_strings *reasons)
{
    static const char *const names[HWF_AMD_LIMITERS] = {
        [HWF_AMD_POWER] = "power_cap", [HWF_AMD_HEAT] = "thermal", [HWF_AMD_EXTERNAL] = "hardware_slowdown"};
    /* The counts start again when the GPU is reset. */
    bool has_counted = before->counted && after->ticks > before->ticks;

    reasons->known = after->known && (!after->counted || has_counted);
    for (enum hwf_amd_limiter i = 0; i < HWF_AMD_LIMITERS && reasons->known; i++) {
        uint32_t rise = after->active[i] - before->active[i];
        bool active =
            after->counted ? rise >= MIN_ACTIVE_SHARE * (after->ticks - before->ticks) : after->active[i] != 0;

        if (active && hwf_strings_add(reasons, names[i]) < 0)
            return -ENOMEM;
    }
    return 0;
}
