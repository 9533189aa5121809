#include "discover/selector.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/text.h"

const struct hwf_selector_form hwf_selector_forms[] = {
    {"big", "the fastest kind of core"},
    {"little", "the slowest kind of core"},
    {"kind:N", "kinds of core, from 0 for the fastest"},
    {"numa:N", "NUMA nodes; for one of memory alone, the nearest CPUs"},
    {"package:N", "packages"},
    {"core:N", "cores, by their logical index"},
    {"gpu:N", "the CPUs nearest a GPU, by its number in this job, its address or its UUID"},
    {"nic:NAME", "the CPUs nearest a network card, by a name like eth0 or mlx5_0, or by its address"},
    {"device:NAME", "the same for any device, such as nvme0"},
    {0},
};

struct selection {
    const struct hwf_visible_gpus *gpus;
    hwloc_bitmap_t wanted;   /* ids */
    hwloc_bitmap_t existing; /* ids */
    hwloc_bitmap_t cpus;
};

/* Adds CPUS to the selection where ID is wanted. */
static void visit(struct selection *selection, int64_t id, hwloc_const_bitmap_t cpus)
{
    if (id < 0 || id >= HWF_CPU_LIMIT)
        return;
    hwloc_bitmap_set(selection->existing, id);
    if (cpus && hwloc_bitmap_isset(selection->wanted, id))
        hwloc_bitmap_or(selection->cpus, selection->cpus, cpus);
}

/* Returns false where TYPE is nothing that has numbers. */
static bool select_numbered(const struct hwf_facts *facts, const char *type, struct selection *selection)
{
    const struct hwf_topology *topology = &facts->topology;

    if (strcasecmp(type, "kind") == 0)
        HWF_EACH(kind, topology->core_kinds)
            visit(selection, kind - topology->core_kinds.items, kind->cpus);
    else if (strcasecmp(type, "numa") == 0 || strcasecmp(type, "node") == 0)
        HWF_EACH(node, topology->numa_nodes)
            visit(selection, node->id, node->nearest_cpus ? node->nearest_cpus : node->cpus);
    else if (strcasecmp(type, "package") == 0 || strcasecmp(type, "socket") == 0)
        HWF_EACH(package, topology->packages)
            visit(selection, package->id, package->cpus);
    else if (strcasecmp(type, "core") == 0)
        HWF_EACH(core, topology->cores)
            visit(selection, core->id, core->cpus);
    else if (strcasecmp(type, "gpu") == 0)
        HWF_EACH(visible, *selection->gpus)
            visit(selection, visible - selection->gpus->items, visible->gpu->cpus);
    else
        return false;
    return true;
}

static int check_all_exist(const struct selection *selection, const char *type, struct hwf_error *error)
{
    HWF_AUTO_FREE char *list = hwf_cpus_format(selection->existing);

    HWF_EACH_CPU(id, selection->wanted)
        if (!hwloc_bitmap_isset(selection->existing, id))
            return HWF_FAIL(error, -EINVAL, "there is no %s:%d; this %s has %s", type, id,
                            strcasecmp(type, "gpu") == 0 && selection->gpus->is_limited ? "job" : "machine",
                            list && *list ? list : "none");
    return 0;
}

/* lspci leaves out the domain, and nvidia-smi writes it with eight digits, in upper case. */
static bool names_address(const char *text, const char *address)
{
    if (!address)
        return false;
    if (strlen(text) == strlen("00:00.0"))
        address = hwf_text_after(address, "0000:");
    else if (strlen(text) == strlen("00000000:00:00.0") && hwf_text_after(text, "0000"))
        text += strlen("0000");
    return address && strcasecmp(text, address) == 0;
}

static bool is_network_card(const struct hwf_device *device)
{
    return hwf_text_equal(device->kind, "network") || hwf_text_equal(device->kind, "infiniband");
}

static int select_named(const struct hwf_facts *facts, const char *type, const char *name, hwloc_bitmap_t cpus,
                        struct hwf_error *error)
{
    bool any = strcasecmp(type, "device") == 0, gpus = strcasecmp(type, "gpu") == 0;
    HWF_AUTO_BUFFER struct hwf_buffer known = {0};

    HWF_EACH(gpu, facts->gpus.gpus) {
        if ((any || gpus) && (names_address(name, gpu->pci_address) || hwf_text_equal(name, gpu->uuid)))
            return gpu->cpus ? hwloc_bitmap_copy(cpus, gpu->cpus) : 0;
        if (gpus && gpu->pci_address)
            hwf_buffer_printf(&known, "%s%s", known.length ? ", " : "", gpu->pci_address);
    }
    HWF_EACH(device, facts->devices.devices) {
        if (gpus || (!any && !is_network_card(device)))
            continue;
        if (names_address(name, device->pci_address) || hwf_strings_contain(&device->names, name))
            return device->cpus ? hwloc_bitmap_copy(cpus, device->cpus) : 0;
        HWF_EACH(other, device->names)
            hwf_buffer_printf(&known, "%s%s", known.length ? ", " : "", *other);
    }
    return HWF_FAIL(error, -EINVAL, "there is no %s:%s; this machine has %s", type, name,
                    known.length ? known.data : "none");
}

static int refuse(const char *selector, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer forms = {0};

    for (const struct hwf_selector_form *form = hwf_selector_forms; form->syntax; form++) {
        hwf_buffer_join(&forms, ", ", form->syntax);
    }
    return HWF_FAIL(error, -EINVAL, "\"%s\" names no CPUs; the selectors are %s", selector, hwf_buffer_text(&forms));
}

static int select_into(const struct hwf_facts *facts, const struct hwf_visible_gpus *gpus, const char *selector,
                       hwloc_bitmap_t cpus, struct hwf_error *error)
{
    const struct hwf_topology *topology = &facts->topology;
    HWF_AUTO_BITMAP hwloc_bitmap_t wanted = NULL, existing = hwloc_bitmap_alloc();
    HWF_AUTO_FREE char *type = strdup(selector);
    bool big = strcasecmp(selector, "big") == 0;

    if (!type || !existing)
        return HWF_NO_MEMORY(error);
    if (big || strcasecmp(selector, "little") == 0) {
        size_t count = topology->core_kinds.count;
        hwloc_const_bitmap_t kind = count > 0 ? topology->core_kinds.items[big ? 0 : count - 1].cpus : NULL;
        return kind ? hwloc_bitmap_copy(cpus, kind) : 0;
    }

    char *rest = type;
    strsep(&rest, ":");
    bool has_numbers = rest && hwf_cpus_parse(rest, &wanted) >= 0 && !hwloc_bitmap_iszero(wanted);
    struct selection selection = {.gpus = gpus, .wanted = wanted, .existing = existing, .cpus = cpus};
    if (has_numbers && select_numbered(facts, type, &selection))
        return check_all_exist(&selection, type, error);
    if (rest && *rest &&
        (strcasecmp(type, "gpu") == 0 || strcasecmp(type, "nic") == 0 || strcasecmp(type, "net") == 0 ||
         strcasecmp(type, "device") == 0))
        return select_named(facts, type, rest, cpus, error);
    /* A device's name or address needs no prefix. */
    return select_named(facts, "device", selector, cpus, NULL) < 0 ? refuse(selector, error) : 0;
}

int hwf_select_cpus(const struct hwf_facts *facts, const struct hwf_gpu_view *view, const char *selector,
                    hwloc_bitmap_t *ret, struct hwf_error *error)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    struct hwf_visible_gpus gpus = {0};

    bool ready = cpus && hwf_visible_gpus(&facts->gpus, view, &gpus) == 0;
    int r = ready ? select_into(facts, &gpus, selector, cpus, error) : HWF_NO_MEMORY(error);
    free(gpus.items);
    if (r < 0)
        return r;
    if (hwloc_bitmap_iszero(cpus))
        return HWF_FAIL(error, -ENODATA, "this machine does not say which online CPUs belong to %s", selector);
    *ret = HWF_TAKE(cpus);
    return 0;
}
