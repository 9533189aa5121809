/* The machine's name, architecture, firmware and hypervisor. */
#include <sys/utsname.h>

#include "discover/hwloc_load.h"
#include "discover/survey.h"
#include "discover/system.h"
#include "discover/text_files.h"

#define ROW(member, file, info) \
    { \
        offsetof(struct hwf_system, member), file, info \
    }

const struct hwf_dmi_field hwf_dmi_fields[] = {
    ROW(vendor, "sys_vendor", "DMISysVendor"),
    ROW(product, "product_name", "DMIProductName"),
    ROW(board_vendor, "board_vendor", "DMIBoardVendor"),
    ROW(board_name, "board_name", "DMIBoardName"),
    ROW(board_version, "board_version", "DMIBoardVersion"),
    ROW(bios_vendor, "bios_vendor", "DMIBIOSVendor"),
    ROW(bios_version, "bios_version", "DMIBIOSVersion"),
    ROW(bios_date, "bios_date", "DMIBIOSDate"),
    {0},
};

/* The names are those of systemd-detect-virt. Each text begins the system's vendor or product. */
static const struct {
    const char *text;
    const char *name;
} virtual_systems[] = {
    {"KVM", "kvm"},           {"QEMU", "qemu"},           {"VMware", "vmware"},
    {"Xen", "xen"},           {"VirtualBox", "oracle"},   {"Virtual Machine", "microsoft"},
    {"Amazon EC2", "amazon"}, {"Parallels", "parallels"}, {"Google Compute Engine", "google"},
    {"OpenStack", "kvm"},     {"KubeVirt", "kvm"},        {"Cloud Hypervisor", "kvm"},
    {"BHYVE", "bhyve"},       {"Bochs", "bochs"},         {"Apple Virtualization", "apple"},
};

/* Where a hypervisor shows itself to a guest that has no DMI tables. */
static const struct {
    const char *path;
    const char *text;
    const char *name;
} guest_traces[] = {
    {"sys/devices/system/clocksource/clocksource0/available_clocksource", "kvm-clock", "kvm"},
    {"sys/devices/system/clocksource/clocksource0/available_clocksource", "hyperv", "microsoft"},
    {"sys/hypervisor/type", "xen", "xen"},
    {"proc/device-tree/hypervisor/compatible", "kvm", "kvm"},
    {"proc/device-tree/compatible", "dummy-virt", "qemu"},
    {"proc/sysinfo", "KVM/Linux", "kvm"},
    {"proc/sysinfo", "z/VM", "zvm"},
    {"proc/sysinfo", "LPAR Number", "prsm"},
};

static const char *hypervisor_by_dmi(const struct hwf_system *system)
{
    /* Amazon's and Google's bare machines carry the names of their virtual ones. */
    if (system->product && strstr(system->product, "metal"))
        return NULL;
    for (size_t i = 0; i < HWF_COUNT(virtual_systems); i++)
        if (hwf_text_after(system->product, virtual_systems[i].text) ||
            hwf_text_after(system->vendor, virtual_systems[i].text))
            return virtual_systems[i].name;
    return NULL;
}

static const char *hypervisor_by_traces(const struct hwf_survey *survey)
{
    for (size_t i = 0; i < HWF_COUNT(guest_traces); i++) {
        HWF_AUTO_FREE char *content = hwf_root_text(survey->root, "%s", guest_traces[i].path);
        if (content && strstr(content, guest_traces[i].text))
            return guest_traces[i].name;
    }
    if (!hwf_text_equal(survey->platform, "pSeries"))
        return NULL;
    return hwf_text_after(survey->facts->devices.system.product, "IBM pSeries (emulated by qemu)") ? "qemu" : "powervm";
}

static const char *find_hypervisor(const struct hwf_survey *survey)
{
    const struct hwf_strings *features = &survey->facts->topology.cpu.features;
    bool flagged = hwf_strings_contain(features, "hypervisor");

    if (survey->x86.vendor && features->known && !flagged)
        return NULL;

    const char *name = hypervisor_by_dmi(&survey->facts->devices.system);
    const char *traced = hypervisor_by_traces(survey);
    /* QEMU only provides the devices where KVM runs the CPUs. */
    if (traced && (!name || strcmp(name, "qemu") == 0))
        name = traced;
    return !name && flagged ? "other" : name;
}

static char *read_firmware_text(const struct hwf_survey *survey, const struct hwf_dmi_field *field)
{
    if (!survey->root)
        return hwf_firmware_fact(hwf_hwloc_info(survey->hwloc, field->hwloc_name));

    HWF_AUTO_FREE char *text = hwf_root_text(survey->root, "sys/class/dmi/id/%s", field->file);
    if (!text)
        text = hwf_root_text(survey->root, "sys/devices/virtual/dmi/id/%s", field->file);
    return hwf_firmware_fact(text);
}

/* One field of uname(). It is never the host's for a recording. */
static char *read_identity(const struct hwf_survey *survey, const char *live, const char *key, const char *file)
{
    if (!survey->root)
        return hwf_text_fact(hwf_hwloc_info(survey->hwloc, key));
    if (hwf_root_is_host(survey->root))
        return hwf_text_fact(live);

    char *recorded = hwf_read_value(survey->root, "proc/hwloc-nofile-info", key);
    return recorded ? recorded : hwf_root_text(survey->root, "proc/sys/kernel/%s", file);
}

/* For where cpuinfo is lost too. The file reads like "cpu:type:aarch64:feature:,0000,0001". */
static char *read_architecture_alias(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *alias = hwf_root_text(root, SYS_CPU "/modalias");

    if (hwf_text_after(alias, "cpu:type:aarch64:"))
        return strdup("aarch64");
    return hwf_text_after(alias, "cpu:type:v7l:") ? strdup("armv7l") : NULL;
}

static void replace(char **field, char *text)
{
    if (!text)
        return;
    free(*field);
    *field = text;
}

int hwf_survey_system(struct hwf_survey *survey)
{
    struct hwf_topology *topology = &survey->facts->topology;
    struct hwf_system *system = &survey->facts->devices.system;
    struct utsname live = {0};

    uname(&live);
    topology->hostname = read_identity(survey, live.nodename, "HostName", "hostname");
    system->kernel = read_identity(survey, live.release, "OSRelease", "osrelease");
    replace(&topology->architecture, read_identity(survey, live.machine, "Architecture", "arch"));

    if (!topology->architecture)
        topology->architecture = read_architecture_alias(survey->root);

    for (const struct hwf_dmi_field *field = hwf_dmi_fields; field->file; field++)
        replace((char **)((char *)system + field->offset), read_firmware_text(survey, field));
    if (!system->product)
        system->product = hwf_root_text(survey->root, "%s/model", hwf_device_tree(survey->root));
    if (!system->microcode && survey->online)
        system->microcode =
            hwf_root_text(survey->root, SYS_CPU "/cpu%d/microcode/version", hwloc_bitmap_first(survey->online));
    hwf_text_set(&topology->hypervisor, find_hypervisor(survey));
    return 0;
}
