/* The facts and readings that discovery, the probes and calibration would give of a simulated node. */
#include "base/text.h"
#include "live_node.h"
#include "model/part.h"

#define GIGABIT 1000000000LL
#define CONTROLLERS 2

static bool reads(const struct node *node, enum unreadable what)
{
    return !(node->unreadable & what);
}

static char *copy(struct hwf_short_text text)
{
    return *text.text ? strdup(text.text) : NULL;
}

static hwloc_bitmap_t cpus_of(uint32_t mask)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    hwloc_bitmap_from_ulong(cpus, mask);
    return cpus;
}

/* Both threads of COUNT cores. */
static uint32_t threads_of(int first_core, int count)
{
    uint32_t cores = ((1U << count) - 1) << first_core;

    return cores | cores << CORES;
}

static void show_cpus(const struct node *node, struct hwf_topology *topology)
{
    uint32_t online = online_cpus(node), present = (1U << (node->smt == SMT_OFF_IN_FIRMWARE ? CORES : 2 * CORES)) - 1;
    int per_package = CORES / PACKAGES;

    for (int i = 0; i < PACKAGES; i++) {
        uint32_t cpus = online & threads_of(i * per_package, per_package);
        if (cpus)
            *HWF_LIST_ADD(topology->packages) = (struct hwf_cpu_group){.id = i, .cpus = cpus_of(cpus)};
    }
    for (int i = 0; i < CORES; i++) {
        struct hwf_core *core = online & threads_of(i, 1) ? HWF_LIST_ADD(topology->cores) : NULL;
        if (core)
            *core = (struct hwf_core){.id = core - topology->cores.items,
                                      .package = hwf_integer(i / per_package),
                                      .numa_node = hwf_integer(i * node->nodes_per_package / per_package),
                                      .kind = hwf_integer(0),
                                      .cpus = cpus_of(online & threads_of(i, 1))};
    }
    HWF_LIST_ADD(topology->core_kinds)->cpus = cpus_of(online);
    topology->offline_cpus = cpus_of(present & ~node->absent_cpus & ~online);
    topology->counts.packages = hwf_integer(topology->packages.count);
    topology->counts.cores = hwf_integer(topology->cores.count);
    topology->counts.threads = hwf_integer(__builtin_popcount(online));
}

/* The kernel keeps 64 bytes for each page, and takes its reservations from the first NUMA node. */
static void show_memory(const struct node *node, struct hwf_topology *topology)
{
    int count = PACKAGES * node->nodes_per_package;
    int64_t total = 0;

    for (int i = 0; i < count; i++) {
        int64_t bytes = i == 0 ? -(512 + node->reserved_mib + 40 * (node->kernel % 3)) * HWF_MIB : 0;

        for (int k = i; k < node->module_count; k += count)
            if (!node->modules[k].gone && !node->modules[k].mapped_out)
                bytes += node->module_gib * HWF_GIB / 64 * 63;
        total += bytes = HWF_MAX(bytes, 0);
        *HWF_LIST_ADD(topology->numa_nodes) =
            (struct hwf_numa_node){.id = i,
                                   .cpus = cpus_of(online_cpus(node) & threads_of(i * CORES / count, CORES / count)),
                                   .memory_bytes = hwf_integer(bytes),
                                   .memory_kind = strdup("dram")};
    }
    topology->counts.numa_nodes = hwf_integer(count);
    topology->memory_bytes = hwf_integer(total);
}

static struct hwf_integer memory_clock(const struct node *node)
{
    return hwf_integer(node->slow_memory_clock ? 2400000000 : 4800000000);
}

static void show_settings(const struct node *node, struct hwf_host_settings *settings)
{
    settings->governor = strdup(node->powersave ? "powersave" : "performance");
    settings->turbo = hwf_flag(!node->turbo_off);
    settings->smt = hwf_flag(online_cpus(node) >> CORES);
    settings->numa_nodes_per_package = hwf_integer(node->nodes_per_package);
    settings->transparent_huge_pages = strdup(node->huge_pages_off ? "never" : "always");
    settings->iommu = strdup(node->iommu_translates ? "translating" : "passthrough");
    settings->clock_source = strdup("tsc");
    if (node->lists_modules && reads(node, UNREADABLE_MODULES))
        settings->memory_transfers_per_second = memory_clock(node);
}

static void show_topology(const struct node *node, struct hwf_topology *topology)
{
    topology->hostname = hwf_text_format("n%u%s", node->number, node->full_hostname ? ".example.org" : "");
    topology->architecture = strdup("x86_64");
    topology->hypervisor = node->has_vgpus ? strdup("kvm") : NULL;
    if (reads(node, UNREADABLE_CPUS)) {
        topology->cpu.model = strdup(node->newer_cpu ? "AMD EPYC 9355 Processor" : "AMD EPYC 9354 Processor");
        show_cpus(node, topology);
    }
    if (reads(node, UNREADABLE_MEMORY))
        show_memory(node, topology);
    if (reads(node, UNREADABLE_SETTINGS))
        show_settings(node, &topology->settings);
}

struct hwf_short_text module_label(const struct node *node, int module)
{
    return node->labels_match ? hwf_format_short("DIMM_%c1", 'A' + module)
                              : hwf_format_short("mc#%dchannel#%dslot#0", module % CONTROLLERS, module / CONTROLLERS);
}

static void show_modules(const struct node *node, struct hwf_facts *facts)
{
    for (int i = 0; i < node->module_count; i++) {
        if (node->modules[i].gone)
            continue;
        *HWF_LIST_ADD(facts->devices.dimms) = (struct hwf_dimm){
            .locator = hwf_text_format("DIMM_%c1", 'A' + i),
            .size_bytes = hwf_integer(node->module_gib * HWF_GIB),
            .transfers_per_second = memory_clock(node),
            .fingerprint = node->has_ids ? hwf_text_format("%016x", node->modules[i].serial) : NULL,
            .source = strdup("udev"),
        };
    }
    facts->topology.installed_memory_bytes = hwf_integer(facts->devices.dimms.count * node->module_gib * HWF_GIB);
}

static void show_controller(const struct node *node, int number, struct hwf_memory_errors *controller)
{
    *controller = (struct hwf_memory_errors){
        .name = hwf_text_format("mc%d", number), .corrected = hwf_integer(0), .uncorrected = hwf_integer(0)};
    for (int i = number; i < node->module_count; i += CONTROLLERS) {
        const struct module *module = &node->modules[i];

        if (module->gone)
            continue;
        *HWF_LIST_ADD(controller->modules) =
            (struct hwf_module_errors){.name = copy(module_label(node, i)),
                                       .corrected = hwf_integer(module->corrected),
                                       .uncorrected = hwf_integer(module->uncorrected)};
        controller->corrected.value += module->corrected;
        controller->uncorrected.value += module->uncorrected;
    }
}

struct hwf_short_text part_id(const struct node *node, const struct part *part)
{
    if (part->kind == GPU && (node->has_ids || node->make != AMD_MESHED))
        return hwf_format_short("GPU-%08x", part->serial);
    return node->has_ids ? hwf_format_short("%016x", part->serial) : (struct hwf_short_text){0};
}

/* Ids come from the driver. */
static char *shown_id(const struct node *node, const struct part *part)
{
    return part_has_driver(node, part) && reads(node, UNREADABLE_IDS) ? copy(part_id(node, part)) : NULL;
}

static char *shown_slot(const struct node *node, const struct part *part)
{
    return node->has_slots && reads(node, UNREADABLE_SLOTS) ? hwf_text_format("%d", part->place + 1) : NULL;
}

static char *shown_driver(const struct node *node, const struct part *part, const char *own, struct hwf_flag *bound)
{
    const char *driver = part_has_driver(node, part)      ? own
                         : node->uptime < part->driver_at ? NULL
                         : part->given_to_guest           ? "vfio-pci"
                         : part->damage.nouveau           ? "nouveau"
                                                          : NULL;
    if (!reads(node, UNREADABLE_DRIVERS))
        return NULL;
    *bound = hwf_flag(driver);
    return driver ? strdup(driver) : NULL;
}

static bool is_busy(const struct node *node, const struct part *gpu)
{
    return node->loaded && gpu_computes(node, gpu);
}

/* An idle GPU lowers the speed of its own link. */
static void show_link(const struct node *node, const struct part *part, struct hwf_pcie_link *link)
{
    int lanes = part->kind == DRIVE ? 4 : 16, bus = 8 * (1 + part->place + node->bus_shift);
    bool sleeps = part->kind == GPU && !is_busy(node, part);

    if (!reads(node, UNREADABLE_LINKS))
        return;
    link->responds = hwf_flag(!part->damage.reads_all_ones);
    link->slot_max_generation = hwf_integer(4);
    link->slot_max_width = hwf_integer(16);
    if (!part->damage.reads_all_ones) {
        link->generation = hwf_integer(sleeps ? 1 : part->damage.slow_link ? 3 : 4);
        link->width = hwf_integer(part->damage.narrow ? lanes / 2 : lanes);
        link->max_generation = hwf_integer(4);
        link->max_width = hwf_integer(lanes);
    }
    link->upstream_hops.known = true;
    if (node->has_switches && part->kind <= FABRIC_CARD)
        *HWF_LIST_ADD(link->upstream_hops) = (struct hwf_pcie_hop){
            .upstream = hwf_text_format("0000:%02x:01.0", bus - 3),
            .downstream = copy(switch_of(part->place, node->bus_shift)),
            .generation = hwf_integer(4),
            .width = hwf_integer(part->damage.narrow_hop ? 4 : 16),
            .max_generation = hwf_integer(4),
            .max_width = hwf_integer(16),
        };
}

/* The kernel numbers the devices that have a driver, so the loss of one renames those after it at the next boot. */
static int number_among_drivers(const struct node *node, const struct part *card)
{
    int number = 0;

    HWF_EACH(part, node->parts)
        number += part < card && part->kind == card->kind && !part->missed_the_boot;
    return card->missed_the_boot ? MAX_PARTS + card->place : number;
}

static void add_interface(const struct node *node, struct hwf_device *card, char *name, bool is_up, int gigabits)
{
    struct hwf_network_interface *interface = HWF_LIST_ADD(card->interfaces);

    hwf_strings_add(&card->names, name);
    interface->name = name;
    if (!reads(node, UNREADABLE_PORT_STATES))
        return;
    interface->state = strdup(is_up ? "up" : "down");
    if (is_up)
        interface->speed_bits_per_second = hwf_integer(gigabits * GIGABIT);
}

static void add_rdma_port(const struct node *node, struct hwf_device *card, char *name, bool is_up, int gigabits)
{
    struct hwf_infiniband_port *port = HWF_LIST_ADD(card->infiniband_ports);

    hwf_strings_add(&card->names, name);
    *port = (struct hwf_infiniband_port){.device = name, .port = 1};
    if (!reads(node, UNREADABLE_PORT_STATES))
        return;
    port->link_layer = strdup(card->fabric ? "InfiniBand" : "Ethernet");
    port->state = strdup(!is_up ? "down" : card->fabric && node->no_subnet_manager ? "init" : "active");
    port->rate_bits_per_second = hwf_integer((is_up ? gigabits : 10) * GIGABIT);
    port->width = hwf_integer(4);
}

static void show_ports(const struct node *node, const struct part *part, struct hwf_device *card)
{
    int number = number_among_drivers(node, part), bus = 8 * (1 + part->place + node->bus_shift);
    int rate = (part->kind == FABRIC_CARD ? 200 : 50) / (part->damage.port_slow ? 2 : 1);
    bool is_up = part->cabled && node->uptime >= part->link_at && !part->damage.port_down;

    card->interfaces.known = card->infiniband_ports.known = card->names.known = true;
    if (!part_has_driver(node, part) || part->kind == DRIVE)
        return;
    if (part->kind == ETHERNET_CARD) {
        add_interface(node, card, node->long_names ? hwf_text_format("enp%ds0", bus) : hwf_text_format("eth%d", number),
                      is_up, rate);
        if (!node->rdma_unloaded && !(node->bonded && number > 0))
            add_rdma_port(node, card, node->bonded ? strdup("mlx5_bond_0") : hwf_text_format("rocep%ds0", bus), is_up,
                          rate);
        return;
    }
    if (node->fabric != SLINGSHOT)
        add_rdma_port(node, card,
                      node->long_names ? hwf_text_format("ibp%ds0", bus) : hwf_text_format("mlx5_%d", number), is_up,
                      rate);
    add_interface(node, card, hwf_text_format("%s%d", node->fabric == INFINIBAND ? "ib" : "hsn", number),
                  is_up && !(node->fabric == INFINIBAND && node->no_subnet_manager), rate);
}

static void show_card(const struct node *node, const struct part *part, struct hwf_device *card)
{
    static const struct model {
        const char *kind, *fabric, *driver, *pci_ids[2];
    } fabrics[] =
        {
            [INFINIBAND] = {"infiniband", "infiniband", "mlx5_core", {"15b3:101b", "15b3:1021"}},
            [SLINGSHOT] = {"network", "slingshot", "cxi_ss1", {"17db:0501", "1590:0371"}},
            [ROCE] = {"network", NULL, "mlx5_core", {"15b3:101d", "15b3:1021"}},
        },
      others[] = {
          [ETHERNET_CARD] = {"network", NULL, "mlx5_core", {"15b3:1017", "15b3:101f"}},
          [DRIVE] = {"nvme", NULL, "nvme", {"144d:a824", "144d:a826"}},
      };
    const struct model *model = part->kind == FABRIC_CARD ? &fabrics[node->fabric] : &others[part->kind];

    card->kind = strdup(model->kind);
    card->pci_address = copy(address_of(part->place, node->bus_shift));
    card->pci_id = strdup(model->pci_ids[part->newer_model]);
    card->slot = shown_slot(node, part);
    card->fabric = model->fabric ? strdup(model->fabric) : NULL;
    card->driver = shown_driver(node, part, model->driver, &card->bound);
    show_link(node, part, &card->pcie);
    if (reads(node, UNREADABLE_PORT_LISTS)) {
        card->fingerprint = shown_id(node, part);
        show_ports(node, part, card);
    }
}

static bool has_links(const struct node *node, const struct part *gpu)
{
    return gpu->kind == GPU && part_has_driver(node, gpu) && !gpu->mig && !gpu->damage.unlisted && !gpu->damage.lost &&
           !gpu->damage.reads_all_ones;
}

static void add_links(struct hwf_gpu *gpu, const char *type, struct hwf_short_text peer, int count)
{
    if (count <= 0)
        return;
    *HWF_LIST_ADD(gpu->peers) =
        (struct hwf_gpu_peer){.pci_address = copy(peer), .type = strdup(type), .links = hwf_integer(count)};
    gpu->active_links.value += count;
}

/* A link of a mesh is down at both its ends. MIG turns the NVLinks of an A100 off. */
static void show_gpu_links(const struct node *node, const struct part *part, struct hwf_gpu *gpu)
{
    gpu->active_links = hwf_integer(0);
    gpu->peers.known = true;
    if (!has_links(node, part) || node->make == NVIDIA_UNLINKED)
        return;
    if (node->make == NVIDIA_SWITCHED) {
        bool is_trained = node->uptime >= node->fabric_manager_at && !node->fabric_manager_dead;

        add_links(gpu, "nvlink", hwf_format_short("0000:f0:00.0"), is_trained ? 12 - part->damage.links_down : 0);
        gpu->fabric_state = strdup(part->damage.fabric_failed ? "failed" : is_trained ? "ready" : "in_progress");
        return;
    }
    HWF_EACH(peer, node->parts)
        if (peer != part && has_links(node, peer))
            add_links(gpu, node->make == AMD_MESHED ? "xgmi" : "nvlink", address_of(peer->place, node->bus_shift),
                      2 - part->damage.links_down - peer->damage.links_down);
}

static void show_gpu_state(const struct node *node, const struct part *part, struct hwf_gpu *gpu)
{
    gpu->memory_bytes = hwf_integer(80 * HWF_GIB);
    gpu->power_limit_watts = hwf_number(part->power_capped ? 150 : 400);
    gpu->busy = hwf_flag(is_busy(node, part));
    gpu->throttle_reasons.known = gpu->partitions.known = true;
    gpu->ecc.enabled = hwf_flag(!part->ecc_off);
    gpu->ecc.remap_pending = hwf_flag(part->remap_pending);
    gpu->ecc.remap_failed = hwf_flag(part->damage.remap_failed);
    gpu->ecc.worn_out = hwf_flag(part->damage.worn_out);
    show_gpu_links(node, part, gpu);
    if (!part->ecc_off) {
        gpu->ecc.corrected = hwf_integer(part->corrected);
        gpu->ecc.uncorrected = hwf_integer(part->uncorrected);
        if (node->make == AMD_MESHED)
            gpu->ecc.deferred = hwf_integer(part->deferred);
        else
            gpu->ecc.lifetime_uncorrected = hwf_integer(part->lifetime_uncorrected);
    }
    if (node->make == AMD_MESHED)
        return;
    gpu->virtualization = strdup(node->has_vgpus ? "vgpu" : "none");
    gpu->recovery_action = strdup(part->damage.recovery_action ? part->damage.recovery_action : "none");
    gpu->partition_mode = part->mig ? strdup("mig") : NULL;
    if (part->mig && part->mig_slices)
        HWF_LIST_ADD(gpu->partitions)->name = strdup("3g.40gb");
}

static bool library_has_answered(const struct node *node)
{
    return !node->probes_pending && reads(node, UNREADABLE_LIBRARIES) && library_works(node);
}

/* Without the PCI tree, a GPU is known only from its library. amdgpu tells its state without one. */
static void show_gpu(const struct node *node, const struct part *part, struct hwf_gpus *gpus)
{
    bool is_amd = node->make == AMD_MESHED, has_tree = reads(node, UNREADABLE_PCI_TREE);
    bool is_listed = library_has_answered(node) && part_has_driver(node, part) && !part->damage.unlisted;
    bool tells_state = is_amd ? has_tree && reads(node, UNREADABLE_ECC) && has_links(node, part)
                              : is_listed && gpu_answers(node, part);

    if (!has_tree && !is_listed)
        return;
    struct hwf_gpu *gpu = HWF_LIST_ADD(gpus->gpus);
    gpu->pci_address = copy(address_of(part->place, node->bus_shift));
    gpu->pci_id = strdup(is_amd ? "1002:740f" : "10de:20b2");
    gpu->vendor = strdup(is_amd ? "amd" : "nvidia");
    gpu->model = strdup(is_amd ? "MI210" : "A100");
    gpu->uuid = shown_id(node, part);
    if (library_has_answered(node))
        gpu->listed = hwf_flag(is_listed);
    if (is_listed && !is_amd && !gpu_answers(node, part))
        gpu->fault = strdup("lost");
    if (tells_state)
        show_gpu_state(node, part, gpu);
    if (!has_tree)
        return;
    gpu->slot = shown_slot(node, part);
    gpu->driver = shown_driver(node, part, is_amd ? "amdgpu" : "nvidia", &gpu->bound);
    show_link(node, part, &gpu->pcie);
}

static struct hwf_library_error *add_error(const struct node *node, struct hwf_gpus *gpus, const char *backend,
                                           int code, const char *name)
{
    struct hwf_library_error *error = HWF_LIST_ADD(gpus->errors);

    *error = (struct hwf_library_error){.backend = strdup(backend),
                                        .operation = strdup("describe"),
                                        .code = {code != 0, code},
                                        .name = strdup(name),
                                        .message = strdup(name),
                                        .cause = code ? HWF_CAUSE_NODE : HWF_CAUSE_UNCLEAR,
                                        .count = HWF_MAX(node->library_failures, 1),
                                        .occurred_at = node->now};
    return error;
}

static enum hwf_backend_status ask_library(const struct node *node, struct hwf_gpus *gpus, const char *name)
{
    bool is_cuda = strcmp(name, "cuda") == 0;

    if (node->probes_pending)
        return HWF_BACKEND_PENDING;
    if (node->make == NO_GPUS || (node->make == AMD_MESHED) != (strcmp(name, "hip") == 0))
        return HWF_BACKEND_ABSENT;
    if (node->library_hangs || !reads(node, UNREADABLE_LIBRARIES)) {
        add_error(node, gpus, name, 0, "timeout")->count = node->library_hangs ? node->library_failures : 1;
        return HWF_BACKEND_TIMEOUT;
    }
    if (node->library_mismatch) {
        add_error(node, gpus, name, is_cuda ? 803 : 18, "DRIVER_MISMATCH");
        return HWF_BACKEND_FAILED;
    }
    if (!library_works(node))
        return HWF_BACKEND_ABSENT;
    if (is_cuda && node->make == NVIDIA_SWITCHED &&
        (node->uptime < node->fabric_manager_at || node->fabric_manager_dead)) {
        add_error(node, gpus, name, 802, "CUDA_ERROR_SYSTEM_NOT_READY");
        return HWF_BACKEND_FAILED;
    }
    return HWF_BACKEND_OK;
}

static void show_libraries(const struct node *node, struct hwf_gpus *gpus)
{
    static const char *const names[] = {"nvml", "cuda", "hip"};

    gpus->errors.known = true;
    for (size_t i = 0; i < HWF_COUNT(names); i++) {
        enum hwf_backend_status status = ask_library(node, gpus, names[i]);
        *HWF_LIST_ADD(gpus->backends) =
            (struct hwf_backend){.name = strdup(names[i]),
                                 .status = status,
                                 .observed_at = node->probes_pending ? (struct hwf_time){0} : node->now};
    }
    HWF_EACH(gpu, node->parts)
        if (gpu->damage.context_fails && library_has_answered(node) && gpu_answers(node, gpu) &&
            node->library_failures) {
            struct hwf_library_error *error = add_error(node, gpus, "cuda", 214, "CUDA_ERROR_ECC_UNCORRECTABLE");

            error->pci_address = copy(address_of(gpu->place, node->bus_shift));
            hwf_text_set(&error->operation, "measure");
        }
}

static struct hwf_result *add_result(struct hwf_calibration *calibration, const struct samples *samples,
                                     const char *name, const char *device, const char *peer)
{
    if (samples->count == 0 && !samples->wrong)
        return NULL;
    const char *unit = *name == 'f' ? "flops_per_second" : "bytes_per_second";
    struct hwf_series *series = HWF_LIST_ADD(calibration->history);
    *series = (struct hwf_series){.name = strdup(name),
                                  .device = strdup(device),
                                  .peer = peer ? strdup(peer) : NULL,
                                  .unit = strdup(unit),
                                  .method = strdup("v1")};
    for (int i = 0; i < samples->count; i++)
        *HWF_LIST_ADD(series->samples) = samples->values[i];

    struct hwf_result *result = HWF_LIST_ADD(calibration->results);
    *result = (struct hwf_result){.name = strdup(name),
                                  .device = strdup(device),
                                  .peer = peer ? strdup(peer) : NULL,
                                  .value = samples->wrong ? (struct hwf_number){0}
                                                          : samples->values[samples->count - 1].value,
                                  .unit = strdup(unit),
                                  .spread = hwf_number(0.01),
                                  .method = strdup("v1"),
                                  .verified = hwf_flag(!samples->wrong),
                                  .measured_at = samples->measured_at};
    return result;
}

static void add_cpu_result(struct hwf_calibration *calibration, const struct samples *samples, const char *name,
                           const char *device, uint32_t cpus)
{
    struct hwf_result *result = add_result(calibration, samples, name, device, NULL);

    if (result)
        result->cpus = cpus_of(cpus);
}

static struct hwf_part_text gpu_name(const struct node *node, const struct part *gpu)
{
    return hwf_part_named(HWF_PART_GPU, address_of(gpu->place, node->bus_shift).text);
}

static void show_results(const struct node *node, struct hwf_facts *facts)
{
    struct hwf_calibration *calibration = &facts->calibration;
    uint32_t first_threads = online_cpus(node) % (1 << CORES);

    calibration->state = HWF_CALIBRATION_DONE;
    calibration->results.known = calibration->history.known = true;
    if (!reads(node, UNREADABLE_CPUS))
        return;
    add_cpu_result(calibration, &node->triad, "memory_triad", "node", first_threads);
    add_cpu_result(calibration, &node->flops, "fp64_simd", "node", first_threads);
    for (int i = 0, id = 0; i < CORES; i++)
        if (first_threads & 1U << i)
            add_cpu_result(calibration, &node->cores[i], "fp64_scalar", hwf_part_numbered(HWF_PART_CORE, id++).text,
                           1U << i);
    HWF_EACH(gpu, node->parts)
        if (gpu->kind == GPU && hwf_gpus_find(&facts->gpus, address_of(gpu->place, node->bus_shift).text)) {
            add_result(calibration, &gpu->flops, "fp32_simd", gpu_name(node, gpu).text, NULL);
            add_result(calibration, &gpu->peer_copy, "peer_copy", gpu_name(node, gpu).text,
                       gpu_name(node, gpu + 1).text);
        }
}

static void show_readings(const struct node *node, const struct hwf_facts *facts, struct hwf_readings *readings)
{
    readings->identity.hostname = strdup(facts->topology.hostname);
    readings->identity.cpu_model = hwf_text_fact(facts->topology.cpu.model);
    HWF_EACH(card, facts->devices.devices)
        if (card->fingerprint && card->interfaces.count > 0)
            hwf_strings_add(&readings->identity.hardware, card->fingerprint);
    HWF_EACH(part, node->parts)
        if (!part->damage.off_bus && reads(node, UNREADABLE_PCI_TREE))
            hwf_strings_add(&readings->pci_addresses, address_of(part->place, node->bus_shift).text);
    readings->has_gaps = !reads(node, UNREADABLE_BOOT);
    if (readings->has_gaps)
        return;
    readings->boot_id = hwf_text_format("boot-%u-%d", node->number, node->boots);
    readings->uptime_seconds = node->uptime;
    readings->smt_is_off = node->smt == SMT_OFF_IN_KERNEL;
    readings->command_line.max_cpus = node->max_cpus ? node->max_cpus : 512;
    readings->crash_kernel_bytes = node->has_kdump ? node->reserved_mib * HWF_MIB : 0;
}

void node_show(const struct node *node, struct hwf_facts *facts, struct hwf_readings *readings)
{
    show_topology(node, &facts->topology);
    facts->devices.system = (struct hwf_system){.vendor = strdup("Example"),
                                                .product = strdup(node->other_board ? "Server 4U" : "Server 2U"),
                                                .board_name = strdup(node->other_board ? "B2" : "B1"),
                                                .bios_version = hwf_text_format("1.%d", node->bios),
                                                .kernel = hwf_text_format("6.%d.0", node->kernel)};
    if (node->lists_modules && reads(node, UNREADABLE_MODULES))
        show_modules(node, facts);
    for (int i = 0; i < CONTROLLERS && reads(node, UNREADABLE_ECC); i++)
        show_controller(node, i, HWF_LIST_ADD(facts->devices.ecc));

    facts->gpus.gpus.known = facts->devices.devices.known = reads(node, UNREADABLE_PCI_TREE);
    HWF_EACH(part, node->parts) {
        if (part->damage.off_bus)
            continue;
        if (part->kind == GPU)
            show_gpu(node, part, &facts->gpus);
        else if (reads(node, UNREADABLE_PCI_TREE))
            show_card(node, part, HWF_LIST_ADD(facts->devices.devices));
    }
    show_libraries(node, &facts->gpus);
    show_results(node, facts);
    show_readings(node, facts, readings);
}
