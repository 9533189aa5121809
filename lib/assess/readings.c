#include "assess/readings.h"

#include <inttypes.h>

#include "assess/links.h"
#include "assess/parts.h"
#include "base/text.h"
#include "calibrate/cache.h"

HWF_DEFINE_RECORD(hwf_identity, "Identity") = {
    HWF_FIELD(hwf_identity, hostname, "Its name."),
    HWF_FIELD(hwf_identity, installation, "A digest of /etc/machine-id, which a cloned image may share."),
    HWF_FIELD(hwf_identity, cpu_model, "Its CPU."),
    HWF_FIELD(hwf_identity, hardware, "Digests of the addresses that are burnt into its network cards."),
    {0},
};

/* The baseline is served to anyone, and machine-id(5) asks that the id itself stay on the machine. */
static char *digest_of(const char *id)
{
    bool is_blank = !id || id[strspn(id, "0:")] == '\0';

    return is_blank ? NULL : hwf_text_format("%016" PRIx64, hwf_stable_hash(id));
}

static int add_hardware(struct hwf_identity *identity, const char *id)
{
    HWF_AUTO_FREE char *digest = digest_of(id);

    return digest && !hwf_strings_contain(&identity->hardware, digest) ? hwf_strings_add(&identity->hardware, digest)
                                                                       : 0;
}

/* Only cards on the PCI bus count: a BMC's USB interface has the same address in every machine of a make. */
static int add_card(struct hwf_identity *identity, const struct hwf_root *root, const struct hwf_device *card)
{
    HWF_EACH(interface, card->interfaces) {
        const char *name = interface->name ? interface->name : "";
        bool is_permanent = hwf_root_integer(root, "sys/class/net/%s/addr_assign_type", name).value == 0;
        HWF_AUTO_FREE char *address = is_permanent ? hwf_root_text(root, "sys/class/net/%s/address", name) : NULL;

        if (add_hardware(identity, address) < 0)
            return -ENOMEM;
    }
    HWF_EACH(port, card->infiniband_ports) {
        const char *name = port->device ? port->device : "";
        HWF_AUTO_FREE char *guid = hwf_root_text(root, "sys/class/infiniband/%s/node_guid", name);

        if (add_hardware(identity, guid) < 0)
            return -ENOMEM;
    }
    return 0;
}

int hwf_identity_read(const struct hwf_root *root, const struct hwf_facts *facts, struct hwf_identity *ret)
{
    HWF_AUTO_FREE char *machine_id = hwf_root_text(root, "etc/machine-id");
    const char *hostname = facts->topology.hostname;

    if (!hwf_text_after(hostname, "localhost") && !hwf_text_equal(hostname, "(none)"))
        ret->hostname = hwf_text_fact(hostname);
    ret->installation = hwf_text_equal(machine_id, "uninitialized") ? NULL : digest_of(machine_id);
    ret->cpu_model = hwf_text_fact(facts->topology.cpu.model);
    HWF_EACH(card, facts->devices.devices)
        if (card->pci_address && add_card(ret, root, card) < 0)
            return -ENOMEM;
    return 0;
}

static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

/* "n1" and "n1.example.org" are one name. */
static bool names_differ(const char *a, const char *b)
{
    return a && b && (strcspn(a, ".") != strcspn(b, ".") || strncasecmp(a, b, strcspn(a, ".")) != 0);
}

struct hwf_flag hwf_identity_matches(const struct hwf_identity *a, const struct hwf_identity *b)
{
    HWF_EACH(id, a->hardware)
        if (hwf_strings_contain(&b->hardware, *id))
            return hwf_flag(true);
    if (names_differ(a->hostname, b->hostname) || differ(a->installation, b->installation) ||
        (differ(a->cpu_model, b->cpu_model) && !(a->hostname && b->hostname)))
        return hwf_flag(false);

    /* With all cards new, only the name can vouch for it: an image carries its machine-id to every clone. */
    if ((a->hostname && b->hostname) || (!a->hostname && a->hardware.count == 0))
        return hwf_flag(true);
    return a->hardware.count > 0 && b->hardware.count > 0 ? hwf_flag(false) : (struct hwf_flag){0};
}

#define NETWORK_START_SECONDS 120
#define BOOT_SECONDS 600
#define MIN_DELAY_SECONDS 2
/* The delays grow with the uptime, so a port that is never used costs some twenty refreshes in all. */
#define DELAY_SHARE_OF_UPTIME 0.25

/* The kernel tells what it has really reserved only where it was built with kexec. */
static int read_command_line(const struct hwf_root *root, const struct hwf_facts *facts, struct hwf_readings *ret)
{
    HWF_AUTO_FREE char *line = hwf_root_text(root, "proc/cmdline");
    struct hwf_integer reserved = hwf_root_integer(root, "sys/kernel/kexec_crash_size");

    int r = hwf_command_line_parse(line, facts->topology.memory_bytes.value, &ret->command_line);
    ret->crash_kernel_bytes = reserved.known ? reserved.value : ret->command_line.crash_kernel_bytes;
    return r;
}

static int note_if_for_guest(const struct hwf_root *root, const char *address, struct hwf_flag bound,
                             struct hwf_readings *ret)
{
    HWF_AUTO_FREE char *wanted =
        address && !bound.value ? hwf_root_text(root, "sys/bus/pci/devices/%s/driver_override", address) : NULL;

    return hwf_is_passthrough_driver(wanted) ? hwf_strings_add(&ret->between_guests, address) : 0;
}

static int list_parts_between_guests(const struct hwf_root *root, const struct hwf_facts *facts,
                                     struct hwf_readings *ret)
{
    HWF_EACH(gpu, facts->gpus.gpus)
        if (note_if_for_guest(root, gpu->pci_address, gpu->bound, ret) < 0)
            return -ENOMEM;
    HWF_EACH(card, facts->devices.devices)
        if (note_if_for_guest(root, card->pci_address, card->bound, ret) < 0)
            return -ENOMEM;
    return 0;
}

static bool no_part_has_a_driver(const struct hwf_root *root, const struct hwf_strings *addresses)
{
    unsigned failures = hwf_root_failures().count;

    HWF_EACH(address, *addresses) {
        HWF_AUTO_FREE char *driver = hwf_root_link(root, "sys/bus/pci/devices/%s/driver", *address);

        if (driver)
            return false;
    }
    return addresses->count > 0 && hwf_root_failures().count == failures;
}

int hwf_readings_take(const struct hwf_root *root, const struct hwf_facts *facts, struct hwf_readings *ret)
{
    struct hwf_root_failures before = hwf_root_failures();
    HWF_AUTO_FREE char *uptime = hwf_root_text(root, "proc/uptime");
    HWF_AUTO_FREE char *smt = hwf_root_text(root, "sys/devices/system/cpu/smt/control");

    if (uptime && !hwf_parse_decimal(uptime, &ret->uptime_seconds))
        ret->uptime_seconds = 0;
    ret->boot_id = hwf_root_text(root, "proc/sys/kernel/random/boot_id");
    ret->smt_is_off = hwf_text_equal(smt, "off") || hwf_text_equal(smt, "forceoff");
    if (read_command_line(root, facts, ret) < 0)
        return -ENOMEM;
    ret->has_gaps = hwf_root_failures().count != before.count;
    ret->pci_addresses = hwf_root_list(root, "sys/bus/pci/devices");
    ret->no_part_has_a_driver = no_part_has_a_driver(root, &ret->pci_addresses);
    if (list_parts_between_guests(root, facts, ret) < 0)
        return -ENOMEM;
    HWF_EACH(package, facts->topology.packages) {
        int64_t *msec = HWF_LIST_ADD(ret->throttled_msec);
        if (!msec)
            return -ENOMEM;
        *msec = hwf_root_integer(root, "sys/devices/system/cpu/cpu%d/thermal_throttle/package_throttle_total_time_ms",
                                 package->cpus ? hwloc_bitmap_first(package->cpus) : -1)
                    .value;
    }
    int r = hwf_identity_read(root, facts, &ret->identity);
    /* Else a young boot could pass for an old one, and this machine for another. */
    return hwf_root_failures().shortages != before.shortages ? hwf_root_failures().last_shortage : r;
}

void hwf_readings_clear(struct hwf_readings *readings)
{
    hwf_identity_clear(&readings->identity);
    hwf_strings_clear(&readings->pci_addresses);
    hwf_strings_clear(&readings->between_guests);
    free(readings->command_line.memory_limits);
    free(readings->boot_id);
    free(readings->throttled_msec.items);
    *readings = (struct hwf_readings){0};
}

bool hwf_is_booting(const struct hwf_readings *readings, int64_t boot_time_usec)
{
    return readings->uptime_seconds > 0 && readings->uptime_seconds * HWF_SECOND < (double)boot_time_usec;
}

bool hwf_network_is_starting(const struct hwf_readings *readings)
{
    return hwf_is_booting(readings, NETWORK_START_SECONDS * HWF_SECOND);
}

static bool has_port_down(const struct hwf_devices *devices)
{
    HWF_EACH(card, devices->devices) {
        HWF_EACH(port, card->infiniband_ports)
            if (!hwf_infiniband_port_is_active(port))
                return true;
        HWF_EACH(interface, card->interfaces)
            if (!hwf_interface_is_up(interface))
                return true;
    }
    return false;
}

/* udev says nothing when a link comes up, nor when the time for that is over. */
int64_t hwf_refresh_delay_usec(const struct hwf_readings *readings, const struct hwf_devices *devices,
                               int64_t usual_usec)
{
    double uptime = readings->uptime_seconds < BOOT_SECONDS || has_port_down(devices) ? readings->uptime_seconds : 0;
    double delay_usec = HWF_MAX(DELAY_SHARE_OF_UPTIME * uptime, MIN_DELAY_SECONDS) * HWF_SECOND;

    return uptime > 0 && delay_usec < (double)usual_usec ? (int64_t)delay_usec : usual_usec;
}
