/* The machine's name, architecture, firmware and hypervisor. */
#include <sys/utsname.h>

#include "discover/unit_ids.h"
#include "discover/xml/xml.h"

#define AT(member) offsetof(struct hwf_system, member)

const struct hwf_dmi_field hwf_dmi_fields[] = {
    {AT(vendor), "sys_vendor", "DMISysVendor"},
    {AT(product), "product_name", "DMIProductName"},
    {AT(board_vendor), "board_vendor", "DMIBoardVendor"},
    {AT(board_name), "board_name", "DMIBoardName"},
    {AT(board_version), "board_version", "DMIBoardVersion"},
    {AT(bios_vendor), "bios_vendor", "DMIBIOSVendor"},
    {AT(bios_version), "bios_version", "DMIBIOSVersion"},
    {AT(bios_date), "bios_date", "DMIBIOSDate"},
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

static const char *hypervisor_by_traces(const struct hwf_scan *scan)
{
    for (size_t i = 0; i < HWF_COUNT(guest_traces); i++) {
        HWF_AUTO_FREE char *content = hwf_root_text(scan->root, "%s", guest_traces[i].path);
        if (content && strstr(content, guest_traces[i].text))
            return guest_traces[i].name;
    }
    if (!hwf_text_equal(scan->platform, "pSeries"))
        return NULL;
    return hwf_text_after(scan->facts->devices.system.product, "IBM pSeries (emulated by qemu)") ? "qemu" : "powervm";
}

static const char *find_hypervisor(const struct hwf_scan *scan)
{
    const struct hwf_strings *features = &scan->facts->topology.cpu.features;
    bool flagged = hwf_strings_contain(features, "hypervisor");

    if (scan->x86.vendor && features->known && !flagged)
        return NULL;

    const char *name = hypervisor_by_dmi(&scan->facts->devices.system);
    const char *traced = hypervisor_by_traces(scan);
    /* QEMU only provides the devices where KVM runs the CPUs. */
    if (traced && (!name || strcmp(name, "qemu") == 0))
        name = traced;
    return !name && flagged ? "other" : name;
}

static char *read_firmware_text(const struct hwf_scan *scan, const struct hwf_dmi_field *field)
{
    if (!scan->root)
        return hwf_firmware_fact(hwf_hwloc_info(scan->hwloc, field->hwloc_name));

    HWF_AUTO_FREE char *text = hwf_root_text(scan->root, "sys/class/dmi/id/%s", field->file);
    if (!text)
        text = hwf_root_text(scan->root, "sys/devices/virtual/dmi/id/%s", field->file);
    return hwf_firmware_fact(text);
}

/* The kernel lets only root read these files, unless an operator changes their mode. */
static void read_serial_numbers(const struct hwf_scan *scan, struct hwf_system *system)
{
    static const struct hwf_dmi_field fields[] = {
        {AT(serial_number), "product_serial", "DMIProductSerial"},
        {AT(board_serial_number), "board_serial", "DMIBoardSerial"},
        {AT(chassis_serial_number), "chassis_serial", "DMIChassisSerial"},
    };

    for (size_t i = 0; i < HWF_COUNT(fields); i++) {
        HWF_AUTO_FREE char *text = read_firmware_text(scan, &fields[i]);
        *(char **)((char *)system + fields[i].offset) = hwf_serial_fact(text);
    }
    if (!system->serial_number) {
        HWF_AUTO_FREE char *text = hwf_root_text(scan->root, "%s/serial-number", hwf_device_tree(scan->root));
        system->serial_number = hwf_serial_fact(text);
    }
}

/* One field of uname(). It is never the host's for a recording. */
static char *read_identity(const struct hwf_scan *scan, const char *live, const char *key, const char *file)
{
    if (!scan->root)
        return hwf_text_fact(hwf_hwloc_info(scan->hwloc, key));
    if (hwf_root_is_host(scan->root))
        return hwf_text_fact(live);

    char *recorded = hwf_read_value(scan->root, "proc/hwloc-nofile-info", key);
    return recorded ? recorded : hwf_root_text(scan->root, "proc/sys/kernel/%s", file);
}

/* For where cpuinfo is lost too. The file reads like "cpu:type:aarch64:feature:,0000,0001". */
static char *read_architecture_alias(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *alias = hwf_root_text(root, SYS_CPU "/modalias");

    if (hwf_text_after(alias, "cpu:type:aarch64:"))
        return strdup("aarch64");
    return hwf_text_after(alias, "cpu:type:v7l:") ? strdup("armv7l") : NULL;
}

int hwf_scan_system(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;
    struct hwf_system *system = &scan->facts->devices.system;
    struct utsname live = {0};

    uname(&live);
    topology->hostname = read_identity(scan, live.nodename, "HostName", "hostname");
    system->kernel = read_identity(scan, live.release, "OSRelease", "osrelease");
    hwf_replace_text(&topology->architecture, read_identity(scan, live.machine, "Architecture", "arch"));

    if (!topology->architecture)
        topology->architecture = read_architecture_alias(scan->root);

    for (const struct hwf_dmi_field *field = hwf_dmi_fields; field->file; field++)
        hwf_replace_text((char **)((char *)system + field->offset), read_firmware_text(scan, field));
    if (scan->serial_numbers)
        read_serial_numbers(scan, system);
    if (!system->product)
        system->product = hwf_root_text(scan->root, "%s/model", hwf_device_tree(scan->root));
    if (!system->microcode && scan->online)
        system->microcode =
            hwf_root_text(scan->root, SYS_CPU "/cpu%d/microcode/version", hwloc_bitmap_first(scan->online));
    hwf_text_set(&topology->hypervisor, find_hypervisor(scan));
    return 0;
}
