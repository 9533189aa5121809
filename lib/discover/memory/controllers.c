/* One die serves several sockets with fewer or more channels, so the CPU's name often decides. */
#include "discover/memory/controllers.h"

#include <fnmatch.h>

#include "base/units.h"

#define INTEL(model) "GenuineIntel", 6, model, model
#define AMD(family, first, last) "AuthenticAMD", family, first, last
#define ANY_INTEL "GenuineIntel", 6, 0, 0xff

/* The first row that fits is taken. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the columns that a macro fills come first */
static const struct {
    const char *vendor;
    int family;
    int first_model;
    int last_model;
    const char *name; /* a pattern for a part of the CPU's name */
    struct hwf_memory_controllers controllers;
} x86[] = {
    /* The E7 has buffers between its channels and the modules. */
    {ANY_INTEL, "E7-", {0}},
    {ANY_INTEL, "Xeon*@(E3-1|E-2)", {2}},
    {INTEL(0x2d), "E5-[12]4", {3, 1600}},
    {INTEL(0x2d), "E5-", {4, 1600}},
    {INTEL(0x3e), "E5-[12]4", {3, 1600}},
    {INTEL(0x3e), "E5-", {4, 1866}},
    {INTEL(0x3f), "E5-[12]4", {3}},
    {INTEL(0x3f), "E5-26[234]0", {4, 1866}},
    {INTEL(0x3f), "", {4, 2133}},
    {INTEL(0x4f), "E5-26[234]0", {4, 2133}},
    {INTEL(0x4f), "", {4, 2400}},
    {INTEL(0x56), "", {2, 2400}},
    /* Two dies, which some kernels count as two packages. */
    {INTEL(0x55), "Platinum 92", {0}},
    {INTEL(0x55), "@(D-21|W-21)", {4, 2666}},
    {INTEL(0x55), "@(W-22|i[79]-)", {4}},
    {INTEL(0x55), "Bronze", {6, 2133}},
    {INTEL(0x55), "@(Silver|Gold 511|Gold 5120)", {6, 2400}},
    {INTEL(0x55), "@(Gold ?1|Platinum 81|Gold 521|Gold 5220)", {6, 2666}},
    {INTEL(0x55), "@(Gold|Platinum) ?2", {6, 2933}},
    {INTEL(0x55), "@(Gold|Platinum|W-3|Genuine)", {6}},
    {INTEL(0x6a), "Silver", {8, 2666}},
    {INTEL(0x6a), "Gold 5", {8, 2933}},
    {INTEL(0x6a), "", {8, 3200}},
    {INTEL(0x6c), "D-2", {4, 3200}},
    {INTEL(0x8f), "w[357]-2", {4, 4800}},
    {INTEL(0x8f), "@(Silver|Gold 5)", {8, 4400}},
    {INTEL(0x8f), "", {8, 4800}},
    {INTEL(0xcf), "Gold", {8, 5200}},
    {INTEL(0xcf), "", {8, 5600}},
    {INTEL(0xad), " 69[0-9][0-9]", {12, 8800}},
    {INTEL(0xad), " 6[57][0-9][0-9]", {8, 8000}},
    {INTEL(0xaf), " 69[0-9][0-9]", {12, 6400}},
    {INTEL(0xaf), " 67[0-9][0-9]", {8, 6400}},
    {INTEL(0xdd), "", {12}},

    {AMD(0x17, 0x01, 0x01), "EPYC 3[12]", {2, 2666}},
    {AMD(0x17, 0x01, 0x01), "EPYC 3[34]", {4, 2666}},
    {AMD(0x17, 0x01, 0x01), "EPYC 7", {8, 2666}},
    {AMD(0x17, 0x01, 0x31), "Threadripper [123]", {4}},
    {AMD(0x17, 0x31, 0x31), "", {8, 3200}},
    {AMD(0x19, 0x00, 0x08), "", {8, 3200}},
    {AMD(0x19, 0x30, 0x30), "", {8, 3200}},
    {AMD(0x19, 0x18, 0x18), "Threadripper PRO", {8}},
    {AMD(0x19, 0x18, 0x18), "Threadripper", {4}},
    {AMD(0x19, 0x10, 0x11), "", {12, 4800}},
    {AMD(0x19, 0x61, 0x61), "EPYC 4", {2}},
    {AMD(0x19, 0xa0, 0xaf), "EPYC 8", {6, 4800}},
    {AMD(0x19, 0xa0, 0xaf), "EPYC 9", {12, 4800}},
    {AMD(0x1a, 0x00, 0x1f), "Threadripper PRO", {8}},
    {AMD(0x1a, 0x00, 0x1f), "Threadripper", {4}},
    {AMD(0x1a, 0x00, 0x1f), "EPYC 8", {6, 6400}},
    {AMD(0x1a, 0x00, 0x1f), "", {12, 6400}},
    {AMD(0x1a, 0x44, 0x44), "EPYC 4", {2}},
};

/* Many chips share each of ARM's designs. */
static const struct {
    const char *design;
    const char *soc_id; /* this and the system's vendor are NULL for any */
    const char *system_vendor;
    struct hwf_memory_controllers controllers;
} arm[] = {
    {"Neoverse-N1", "jep106:0a16:", NULL, {8, 3200}}, /* Ampere Altra */
    {"Neoverse-N1", NULL, "Amazon", {8}},
    {"Neoverse-V1", NULL, "Amazon", {8}},
    {"Neoverse-V2", NULL, "Amazon", {12}},
    {"Ampere-1", NULL, NULL, {8}},
};

static bool has_in_name(const char *name, const char *pattern)
{
    char whole[96];

    snprintf(whole, sizeof whole, "*%s*", pattern);
    return fnmatch(whole, hwf_format_short("%s", name ? name : "").text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static struct hwf_memory_controllers of_arm(const struct hwf_scan *scan)
{
    const struct hwf_topology *topology = &scan->facts->topology;
    HWF_AUTO_FREE char *soc_id = hwf_root_text(scan->root, "sys/devices/soc0/soc_id");

    for (size_t i = 0; i < HWF_COUNT(arm) && topology->core_kinds.count > 0; i++)
        if (hwf_text_equal(topology->core_kinds.items[0].microarchitecture, arm[i].design) &&
            (!arm[i].soc_id || hwf_text_after(soc_id, arm[i].soc_id)) &&
            (!arm[i].system_vendor || hwf_text_after(scan->facts->devices.system.vendor, arm[i].system_vendor)))
            return arm[i].controllers;
    return (struct hwf_memory_controllers){0};
}

struct hwf_memory_controllers hwf_memory_controllers_of(const struct hwf_scan *scan)
{
    struct hwf_x86_id id = scan->x86;

    for (size_t i = 0; i < HWF_COUNT(x86); i++)
        if (x86[i].family == id.family && x86[i].first_model <= id.model && id.model <= x86[i].last_model &&
            hwf_text_equal(x86[i].vendor, id.vendor) && has_in_name(scan->facts->topology.cpu.model, x86[i].name))
            return x86[i].controllers;
    return scan->is_arm ? of_arm(scan) : (struct hwf_memory_controllers){0};
}
