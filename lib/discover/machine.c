#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "discover/discover.h"
#include "discover/gpu_drivers.h"
#include "discover/xml/xml.h"
#include "model/serial_numbers.h"

struct hwf_machine {
    struct hwf_root *root;
    hwloc_topology_t hwloc;
    json_t *pci_names;
    atomic_bool serial_numbers;
    pthread_mutex_t lock;  /* guards PCI_NAMES and LAST */
    struct hwf_facts last; /* for the export */
};

static int (*const steps[])(struct hwf_scan *) = {
    hwf_scan_cpu_states, hwf_scan_cpuinfo,  hwf_scan_system,      hwf_scan_soc,     hwf_scan_numa,
    hwf_scan_layout,     hwf_scan_clusters, hwf_scan_frequencies, hwf_scan_designs, hwf_scan_soc_caches,
    hwf_scan_kinds,      hwf_scan_cores,    hwf_scan_ecc,         hwf_scan_dimms,   hwf_scan_memory_channels,
    hwf_scan_devices,    hwf_scan_settings,
};

static int open_tree(struct hwf_machine *machine, const char *directory, struct hwf_error *error)
{
    int r = hwf_root_open(directory, &machine->root);
    if (r < 0)
        return HWF_FAIL(error, r, "cannot open %s: %s", directory ? directory : "/", strerror(-r));
    if (directory && faccessat(AT_FDCWD, directory, X_OK, AT_EACCESS) < 0)
        return HWF_FAIL(error, -errno, "cannot open %s: %s", directory, strerror(errno));
    if (directory && !hwf_root_exists(machine->root, SYS_CPU) && !hwf_root_exists(machine->root, "proc/cpuinfo"))
        return HWF_FAIL(error, -EINVAL, "%s is no recording: it has neither " SYS_CPU " nor proc/cpuinfo", directory);
    return 0;
}

int hwf_machine_open(const char *sysroot, struct hwf_machine **ret, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = calloc(1, sizeof *machine);
    struct stat status;

    if (!machine)
        return HWF_NO_MEMORY(error);
    machine->pci_names = json_object();
    pthread_mutex_init(&machine->lock, NULL);
    if (sysroot && stat(sysroot, &status) < 0)
        return HWF_FAIL(error, -errno, "cannot open the recording %s: %s", sysroot, strerror(errno));

    int r = sysroot && !S_ISDIR(status.st_mode) ? hwf_hwloc_load_file(sysroot, &machine->hwloc, error)
                                                : open_tree(machine, sysroot, error);
    if (r < 0)
        return r;
    *ret = HWF_TAKE(machine);
    return 0;
}

void hwf_machine_free(struct hwf_machine *machine)
{
    if (!machine)
        return;
    hwloc_topology_destroyp(&machine->hwloc);
    hwf_root_free(machine->root);
    json_decref(machine->pci_names);
    hwf_facts_clear(&machine->last);
    free(machine);
}

const struct hwf_root *hwf_machine_root(const struct hwf_machine *machine)
{
    return machine->root;
}

void hwf_machine_want_serial_numbers(struct hwf_machine *machine, bool wanted)
{
    machine->serial_numbers = wanted;
}

static void scan_clear(struct hwf_scan *scan)
{
    hwloc_bitmap_free(scan->online);
    free(scan->threads);
    free(scan->hardware);
    free(scan->platform);
    free(scan->slots.items);
}

int hwf_discover(struct hwf_machine *machine, struct hwf_facts *facts, struct hwf_error *error)
{
    pthread_mutex_lock(&machine->lock);
    HWF_AUTO_JSON json_t *pci_names = json_deep_copy(machine->pci_names);
    pthread_mutex_unlock(&machine->lock);

    HWF_CLEANUP(scan_clear)
    struct hwf_scan scan = {.root = machine->root,
                            .hwloc = machine->hwloc,
                            .pci_names = pci_names,
                            .serial_numbers = machine->serial_numbers,
                            .facts = facts,
                            .error = error};
    unsigned shortages = hwf_root_failures().shortages;
    int r = 0;

    for (size_t i = 0; r >= 0 && i < HWF_COUNT(steps); i++)
        r = steps[i](&scan);
    /* One vendor's driver would make a list of its own GPUs alone. */
    if (r >= 0 && !scan.pci_unreadable)
        r = hwf_discover_gpu_drivers(machine->root, &facts->gpus);
    if (r >= 0)
        r = hwf_discover_pim(machine->root, &facts->pim);
    /* Any file may have been missed then, so nothing of the scan can be trusted. */
    if (r >= 0 && hwf_root_failures().shortages != shortages)
        r = hwf_root_failures().last_shortage;
    if (!scan.serial_numbers)
        hwf_drop_serial_numbers(&hwf_devices_record, &facts->devices);
    if (!scan.serial_numbers && !machine->root)
        hwf_drop_serial_numbers(&hwf_gpus_record, &facts->gpus);
    if (r >= 0 && machine->root) {
        pthread_mutex_lock(&machine->lock);
        HWF_SWAP(machine->pci_names, pci_names);
        hwf_facts_clear(&machine->last);
        r = hwf_record_fill(&hwf_facts_record, &machine->last, facts);
        pthread_mutex_unlock(&machine->lock);
    }
    if (r < 0)
        hwf_facts_clear(facts);
    return r < 0 && r != -E2BIG ? HWF_FAIL(error, r, "cannot discover the machine: %s", strerror(-r)) : r;
}

/* hwloc writes each attribute of an object on a line of its own. */
static void drop_serial_number_lines(struct hwf_buffer *xml, size_t start)
{
    char *end = xml->data + start;

    for (char *line = end; *line;) {
        size_t length = strcspn(line, "\n");
        const char *name = hwf_text_after(line + strspn(line, " "), "<info name=\"");

        length += line[length] == '\n';
        if (!name || !memmem(name, strcspn(name, "\""), "Serial", strlen("Serial")))
            end = (char *)memmove(end, line, length) + length;
        line += length;
    }
    *end = '\0';
    xml->length = (size_t)(end - xml->data);
}

int hwf_machine_export_xml(const struct hwf_machine *machine, struct hwf_buffer *out, struct hwf_error *error)
{
    pthread_mutex_t *lock = (pthread_mutex_t *)&machine->lock;
    size_t start = out->length;

    pthread_mutex_lock(lock);
    int r = machine->root ? hwf_xml_from_facts(&machine->last, out) : hwf_xml_from_hwloc(machine->hwloc, out);
    pthread_mutex_unlock(lock);
    if (r >= 0 && !machine->serial_numbers && out->length > start)
        drop_serial_number_lines(out, start);
    if (r == -ENODATA)
        return HWF_FAIL(error, r, "no CPU of this machine is known, and hwloc XML needs at least one");
    return r < 0 ? HWF_FAIL(error, r, "cannot write hwloc XML: %s", strerror(-r)) : 0;
}
