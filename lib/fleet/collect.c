/* From a node's facts to its traits, parts and shape. What is unknown gives no trait, and so is never a difference. */
#include <inttypes.h>

#include "assess/links.h"
#include "assess/machine_settings.h"
#include "base/text.h"
#include "fleet/member.h"
#include "model/part.h"

/* Usable memory varies a little with the kernel and the firmware. */
#define MEMORY_TOLERANCE 0.02
/* Idle GPUs fall back to the first or second generation. */
#define FASTEST_IDLE_GENERATION 2

struct collector {
    struct hwf_comparison *comparison;
    struct hwf_member *member;
    const char *place; /* the part whose traits are being added, or NULL */
    const char *model_id;
};

#define INTERN(text) hwf_intern(collector->comparison, text)
#define FORMAT(...) hwf_intern_format(collector->comparison, __VA_ARGS__)

/* A card's traits are compared with those of its model alone. */
static void add(const struct collector *collector, struct hwf_trait trait)
{
    trait.place = collector->place;
    trait.detail = trait.detail ? trait.detail : collector->model_id;
    if (trait.text)
        hwf_add_trait(collector->comparison, collector->member, trait);
}

static void add_text(const struct collector *collector, enum hwf_trait_id id, const char *text)
{
    add(collector, (struct hwf_trait){.id = id, .text = INTERN(text)});
}

static void add_count(const struct collector *collector, enum hwf_trait_id id, struct hwf_integer count)
{
    if (count.known)
        add(collector, (struct hwf_trait){.id = id, .text = FORMAT("%" PRId64, count.value), .number = count.value});
}

static void add_bytes(const struct collector *collector, enum hwf_trait_id id, struct hwf_integer bytes)
{
    if (bytes.known)
        add(collector, (struct hwf_trait){.id = id,
                                          .text = INTERN(hwf_format_bytes(bytes.value).text),
                                          .number = bytes.value,
                                          .tolerance = MEMORY_TOLERANCE});
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

/* Returns a collector for the part's own traits. */
static struct collector add_part(const struct collector *collector, struct hwf_member_part part)
{
    struct hwf_member *member = collector->member;

    part.slot = INTERN(part.slot);
    part.kind = INTERN(part.kind);
    part.model_id = INTERN(either(part.model_id, "unknown"));
    part.model = INTERN(either(part.model, part.model_id));
    collector->comparison->failed |= HWF_LIST_APPEND(member->parts, part) < 0;
    return (struct collector){
        .comparison = collector->comparison, .member = member, .place = part.subject, .model_id = part.model_id};
}

static void add_settings(const struct collector *collector, const struct hwf_setting_pairs *pairs)
{
    for (const struct hwf_setting_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        const struct hwf_field *field = &pair->setting.field;
        HWF_AUTO_FREE char *text = hwf_field_format(field, pair->is);
        enum hwf_trait_id id = pair->setting.is_routine ? HWF_TRAIT_ROUTINE_SETTING : HWF_TRAIT_SETTING;

        if (text)
            add(collector, (struct hwf_trait){.id = strcmp(field->key, "smt") == 0 ? HWF_TRAIT_SMT : id,
                                              .name = INTERN(field->help),
                                              .subject = FORMAT("%s:%s", either(collector->place, "host"), field->key),
                                              .text = INTERN(text),
                                              .number = pair->is.number.value,
                                              .tolerance = pair->setting.tolerance});
    }
}

/* A daemon of the first release has no settings, and some kernels do not tell of SMT, but other facts do. */
static void add_host_settings(const struct collector *collector, const struct hwf_facts *facts)
{
    struct hwf_topology topology = facts->topology;
    struct hwf_host_settings *settings = &topology.settings;
    struct hwf_host_settings older = hwf_settings_in_older_facts(&topology, &facts->devices);
    const struct hwf_counts *counts = &topology.counts;
    struct hwf_setting_pairs pairs;

    settings->governor = (char *)either(settings->governor, older.governor);
    settings->transparent_huge_pages = (char *)either(settings->transparent_huge_pages, older.transparent_huge_pages);
    if (!settings->memory_transfers_per_second.known)
        settings->memory_transfers_per_second = older.memory_transfers_per_second;
    if (!settings->numa_nodes_per_package.known)
        settings->numa_nodes_per_package = older.numa_nodes_per_package;
    if (!settings->numa_nodes_per_package.known && counts->numa_nodes.known && counts->packages.value > 0)
        settings->numa_nodes_per_package = hwf_integer(counts->numa_nodes.value / counts->packages.value);
    if (!settings->smt.known && counts->threads.known && counts->cores.known)
        settings->smt = hwf_flag(counts->threads.value > counts->cores.value);
    hwf_pair_host_settings(&(struct hwf_baseline){0}, &topology, &facts->devices, &pairs);
    add_settings(collector, &pairs);
}

static void add_machine(const struct collector *collector, const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    const struct hwf_system *system = &facts->devices.system;

    add_text(collector, HWF_TRAIT_PRODUCT, system->product);
    if (system->board_name)
        add_text(
            collector, HWF_TRAIT_BOARD,
            FORMAT("%s%s%s", system->board_name, system->board_version ? " " : "", either(system->board_version, "")));
    add_text(collector, HWF_TRAIT_CPU_MODEL, topology->cpu.model);
    add_count(collector, HWF_TRAIT_PACKAGES, topology->counts.packages);
    add_count(collector, HWF_TRAIT_CORES, topology->counts.cores);
    add_count(collector, HWF_TRAIT_THREADS, topology->counts.threads);
    add_bytes(collector, HWF_TRAIT_INSTALLED_MEMORY, topology->installed_memory_bytes);
    add_bytes(collector, HWF_TRAIT_USABLE_MEMORY, topology->memory_bytes);
    add_count(collector, HWF_TRAIT_CHANNELS, topology->memory.filled_channels);
    add_count(collector, HWF_TRAIT_DPUS, facts->pim.counts.ranks);
    add_text(collector, HWF_TRAIT_BIOS, system->bios_version);
    add_text(collector, HWF_TRAIT_MICROCODE, system->microcode);
    add_text(collector, HWF_TRAIT_KERNEL, system->kernel);
}

static void add_modules(const struct collector *collector, const struct hwf_devices *devices)
{
    HWF_AUTO_STRINGS struct hwf_strings makes = {0};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    HWF_EACH(module, devices->dimms) {
        const char *size = module->size_bytes.known ? INTERN(hwf_format_bytes(module->size_bytes.value).text) : NULL;
        const char *make = either(module->part_number, module->manufacturer);

        add_part(collector,
                 (struct hwf_member_part){.id = HWF_TRAIT_MODULE,
                                          .subject = INTERN(hwf_part_named(HWF_PART_DIMM, module->locator).text),
                                          .slot = module->locator,
                                          .kind = "module",
                                          .model_id = size,
                                          .title = INTERN("memory module")});
        if (make && makes.count < 8)
            collector->comparison->failed |= hwf_strings_add_unique(&makes, make) < 0;
    }
    hwf_strings_sort(&makes);
    HWF_EACH(make, makes)
        hwf_buffer_join(&text, " and ", *make);
    add_text(collector, HWF_TRAIT_MODULE_MAKE, text.data);
}

static void add_memory_errors(const struct collector *collector, const struct hwf_devices *devices)
{
    struct hwf_trait trait = {.id = HWF_TRAIT_MEMORY_ERRORS};
    const struct hwf_module_errors *worst = NULL;
    bool known = false;

    HWF_EACH(controller, devices->ecc) {
        known |= controller->corrected.known;
        trait.number += controller->corrected.value;
        HWF_EACH(module, controller->modules)
            if (module->name && module->corrected.value > (worst ? worst->corrected.value : 0))
                worst = module;
    }
    trait.subject = INTERN(worst ? hwf_part_named(HWF_PART_DIMM, worst->name).text : "memory");
    trait.text = known ? FORMAT("%.0f", trait.number) : NULL;
    add(collector, trait);
}

/* The slowest link on the way to the CPU. Some models shed lanes at rest, so idle links are compared among themselves.
 */
static void add_link(const struct collector *collector, const struct hwf_pcie_link *link, enum hwf_load load)
{
    bool has_path = link->path_generation.known && link->path_width.known;
    int64_t generation = (has_path ? link->path_generation : link->generation).value;
    int64_t width = (has_path ? link->path_width : link->width).value;
    bool may_idle = load == HWF_LOAD_MAYBE_IDLE && generation <= FASTEST_IDLE_GENERATION;

    if (generation <= 0 || generation >= 64 || width <= 0)
        return;
    if (may_idle)
        add(collector, (struct hwf_trait){.id = HWF_TRAIT_LINK,
                                          .detail = FORMAT("%s/idle", collector->model_id),
                                          .text = FORMAT("x%" PRId64 " at rest", width),
                                          .number = width});
    else
        add(collector, (struct hwf_trait){.id = HWF_TRAIT_LINK,
                                          .text = FORMAT("Gen%" PRId64 " x%" PRId64 "%s", generation, width,
                                                         hwf_pcie_is_limited_above(link) ? " above its switch" : ""),
                                          .number = ldexp(width, (int)generation)});
}

/* A part that is given to a guest has a driver too, so only having none is a fault. */
static void add_driver(const struct collector *collector, const char *driver, struct hwf_flag bound)
{
    if (driver || (bound.known && !bound.value))
        add(collector, (struct hwf_trait){.id = HWF_TRAIT_DRIVER,
                                          .text = INTERN(either(driver, "missing")),
                                          .number = driver && !hwf_is_display_driver(driver)});
}

static void add_firmware(const struct collector *collector, const char *noun, const char *version)
{
    if (version)
        add(collector, (struct hwf_trait){
                           .id = HWF_TRAIT_FIRMWARE, .name = FORMAT("%s's firmware", noun), .text = INTERN(version)});
}

static void add_gpu(const struct collector *node, const struct hwf_gpu *gpu)
{
    struct collector own =
        add_part(node, (struct hwf_member_part){
                           .id = HWF_TRAIT_GPU,
                           .subject = hwf_intern(node->comparison, hwf_part_named(HWF_PART_GPU, gpu->pci_address).text),
                           .slot = gpu->slot,
                           .kind = "gpu",
                           .model_id = either(gpu->pci_id, gpu->model),
                           .model = gpu->model,
                           .title = hwf_intern(node->comparison, "GPU")});
    struct hwf_setting_pairs pairs;

    /* Partitions keep some memory and units back, and MIG turns NVLinks off. */
    if (gpu->partitions.count == 0) {
        add_bytes(&own, HWF_TRAIT_GPU_MEMORY, gpu->memory_bytes);
        add_count(&own, HWF_TRAIT_GPU_UNITS, gpu->compute_units);
        add_count(&own, HWF_TRAIT_GPU_LINKS, gpu->active_links);
    }
    add_driver(&own, gpu->driver, gpu->bound);
    add_link(&own, &gpu->pcie, hwf_gpu_load(gpu));
    add_firmware(&own, "GPU", gpu->firmware_version);
    hwf_pair_gpu_settings(gpu, gpu, &pairs);
    add_settings(&own, &pairs);
}

static void add_gpus(const struct collector *collector, const struct hwf_gpus *gpus)
{
    const char *driver_version = NULL;

    HWF_EACH(gpu, gpus->gpus) {
        add_gpu(collector, gpu);
        driver_version = either(driver_version, gpu->driver_version);
    }
    add_count(collector, HWF_TRAIT_GPUS, (struct hwf_integer){.known = gpus->gpus.known, .value = gpus->gpus.count});
    add_text(collector, HWF_TRAIT_GPU_DRIVER, driver_version);
}

static const char *rate_text(const struct collector *collector, double bits_per_second)
{
    return INTERN(hwf_format_si(bits_per_second, "bit/s").text);
}

static void add_port(const struct collector *collector, const struct hwf_infiniband_port *port)
{
    bool is_active = hwf_infiniband_port_is_active(port), has_rate = is_active && port->rate_bits_per_second.known;
    struct hwf_trait trait = {.id = HWF_TRAIT_PORT,
                              .detail = FORMAT("%s/%" PRId64, collector->model_id, port->port),
                              .subject = FORMAT("port:%s/%" PRId64, either(port->device, ""), port->port),
                              .number = has_rate ? (double)port->rate_bits_per_second.value : is_active};

    trait.text = has_rate ? rate_text(collector, trait.number) : INTERN(port->state);
    if (has_rate && port->width.known)
        trait.text = FORMAT("%s (%" PRId64 "X)", trait.text, port->width.value);
    add(collector, trait);
}

static void add_interface(const struct collector *collector, const struct hwf_network_interface *interface,
                          size_t position)
{
    bool is_up = hwf_interface_is_up(interface), has_rate = is_up && interface->speed_bits_per_second.known;
    struct hwf_trait trait = {.id = HWF_TRAIT_INTERFACE,
                              .detail = FORMAT("%s/%zu", collector->model_id, position),
                              .subject = INTERN(hwf_part_named(HWF_PART_PORT, interface->name).text),
                              .number = has_rate ? (double)interface->speed_bits_per_second.value : is_up};

    trait.text = has_rate ? rate_text(collector, trait.number) : INTERN(interface->state);
    if (!hwf_text_equal(interface->state, "unknown"))
        add(collector, trait);
}

/* The interfaces of an InfiniBand card are its ports over again, and so are the RDMA ports of an Ethernet card. */
static void add_ports(const struct collector *collector, const struct hwf_device *card)
{
    bool has_fabric_port = false, has_state = false;
    double rate = 0;

    HWF_EACH(port, card->infiniband_ports) {
        if (!hwf_port_is_ethernet(port))
            add_port(collector, port);
        has_fabric_port |= !hwf_port_is_ethernet(port);
        has_state |= port->state != NULL;
        rate += hwf_text_equal(port->state, "active") ? port->rate_bits_per_second.value : 0;
    }
    /* In bytes, as the rules have it. */
    if (has_state)
        add(collector, (struct hwf_trait){
                           .id = HWF_TRAIT_INFINIBAND_RATE, .text = rate_text(collector, rate), .number = rate / 8});
    for (size_t i = 0; !has_fabric_port && i < card->interfaces.count; i++)
        add_interface(collector, &card->interfaces.items[i], i);
}

static const char *noun_of(const struct hwf_device *card)
{
    static const char *const nouns[][2] = {{"infiniband", "InfiniBand card"},
                                           {"network", "network card"},
                                           {"nvme", "NVMe drive"},
                                           {"storage", "storage controller"},
                                           {"nvswitch", "NVSwitch"}};

    for (size_t i = 0; i < HWF_COUNT(nouns); i++)
        if (hwf_text_equal(card->kind, nouns[i][0]))
            return nouns[i][1];
    return "card";
}

static void add_card(const struct collector *collector, const struct hwf_device *card)
{
    const char *noun = noun_of(card), *name = card->names.count > 0 ? card->names.items[0] : NULL;
    /* Administrators know an InfiniBand card as mlx5_0, and not as ib0. */
    if (hwf_text_equal(card->kind, "infiniband") && card->infiniband_ports.count > 0)
        name = either(card->infiniband_ports.items[0].device, name);
    /* Drives of several sizes, each with firmware of its own, share a PCI id. */
    const char *model_id =
        hwf_text_equal(card->kind, "nvme") ? either(card->model, card->pci_id) : either(card->pci_id, card->model);
    struct hwf_part_text subject = hwf_part_named(HWF_PART_PCI, either(card->pci_address, name));
    struct collector own =
        add_part(collector, (struct hwf_member_part){.id = HWF_TRAIT_CARD,
                                                     .subject = INTERN(subject.text),
                                                     .slot = card->slot,
                                                     .kind = card->kind,
                                                     .model_id = model_id,
                                                     .model = card->model,
                                                     .title = name ? FORMAT("%s %s", noun, name) : INTERN(noun)});

    add_driver(&own, card->driver, card->bound);
    add_firmware(&own, noun, card->firmware_version);
    add_link(&own, &card->pcie, hwf_card_load(card));
    if (hwf_card_load(card) != HWF_LOAD_MAYBE_IDLE) {
        add_count(&own, HWF_TRAIT_LANES, card->pcie.width);
        add_count(&own, HWF_TRAIT_GENERATION, card->pcie.generation);
    }
    add_ports(&own, card);
}

static void add_cards(const struct collector *collector, const struct hwf_devices *devices)
{
    struct hwf_integer infiniband = {.known = devices->devices.known};

    HWF_EACH(card, devices->devices) {
        add_card(collector, card);
        infiniband.value += hwf_text_equal(card->kind, "infiniband");
    }
    add_count(collector, HWF_TRAIT_INFINIBAND_CARDS, infiniband);
}

/* The models of the node's parts with that id, in their order. */
static const char *models_of(const struct collector *collector, enum hwf_trait_id id)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    HWF_EACH(part, collector->member->parts)
        if (part->id == id) {
            hwf_buffer_add(&text, part->model_id);
            hwf_buffer_add(&text, ",");
        }
    return INTERN(hwf_buffer_text(&text));
}

static void set_shape(const struct collector *collector, const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    const struct hwf_gpu *gpu = facts->gpus.gpus.count > 0 ? facts->gpus.gpus.items : NULL;
    struct hwf_member *member = collector->member;
    struct hwf_shape *shape = &member->shape;

    *shape = (struct hwf_shape){
        .cpu = INTERN(either(topology->cpu.model, either(topology->cpu.soc, topology->architecture))),
        .product = INTERN(facts->devices.system.product),
        .gpu = gpu ? INTERN(either(gpu->pci_id, gpu->model)) : NULL,
        .cards = models_of(collector, HWF_TRAIT_CARD),
        .cores = topology->counts.cores.value,
        .threads = topology->counts.threads.value,
        .numa_nodes = topology->counts.numa_nodes.value,
        .memory_bytes = hwf_topology_host_memory(topology).value,
        .modules = facts->devices.dimms.count,
        .module_bytes = facts->devices.dimms.count > 0 ? facts->devices.dimms.items->size_bytes.value : 0,
        .gpus = facts->gpus.gpus.count,
    };
    HWF_EACH(advice, facts->health.advice)
        shape->is_unbalanced |= hwf_text_equal(advice->code, "memory_unbalanced");
    /* Interned texts stand for themselves by their addresses. */
    member->layout =
        FORMAT("%p %p %p %" PRId64, (const void *)shape->cards, (const void *)models_of(collector, HWF_TRAIT_GPU),
               (const void *)models_of(collector, HWF_TRAIT_MODULE), shape->threads);
    member->lists[HWF_TRAIT_MODULE] = facts->devices.dimms.count > 0;
    member->lists[HWF_TRAIT_GPU] = facts->gpus.gpus.known;
    member->lists[HWF_TRAIT_CARD] = facts->devices.devices.known;
}

void hwf_collect_traits(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_facts *facts)
{
    const struct collector collector = {.comparison = comparison, .member = member};

    add_machine(&collector, facts);
    add_host_settings(&collector, facts);
    add_modules(&collector, &facts->devices);
    add_memory_errors(&collector, &facts->devices);
    add_gpus(&collector, &facts->gpus);
    add_cards(&collector, &facts->devices);
    set_shape(&collector, facts);
}
