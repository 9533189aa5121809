#include "live_node.h"

#include "support/testing.h"

#define LATEST_DRIVER_SECONDS 120
#define LATEST_LINK_SECONDS 160 /* after the driver */
#define YEAR_2026_USEC (1767225600 * HWF_SECOND)

int pick(uint64_t *dice, int count)
{
    return (int)((random_next(dice) >> 16) % (unsigned)count);
}

struct part *node_add_part(struct node *node, enum part_kind kind)
{
    struct part *part = &node->parts.items[node->parts.count];

    *part = (struct part){.kind = kind, .place = node->parts.count++, .serial = ++node->last_serial, .cabled = true};
    return part;
}

static void add_parts(struct node *node, uint64_t *dice)
{
    int gpus = node->make == NO_GPUS ? 0 : pick(dice, 16) == 0 ? 8 : 2 + 2 * pick(dice, 2);
    int fabric_cards = node->fabric == NO_FABRIC ? 0 : 1 + pick(dice, 3);

    for (int i = 0; i < gpus; i++)
        node_add_part(node, GPU)->lifetime_uncorrected = pick(dice, 8) == 0;
    for (int i = 0, spare = pick(dice, 4); i < fabric_cards; i++)
        node_add_part(node, FABRIC_CARD)->cabled = i != spare || fabric_cards == 1;
    node_add_part(node, ETHERNET_CARD);
    node_add_part(node, ETHERNET_CARD);
    if (pick(dice, 2))
        node_add_part(node, DRIVE);
}

struct node node_new(uint64_t *dice)
{
    struct node node = {.number = 1, .nodes_per_package = 1, .now = {true, YEAR_2026_USEC}};

    node.make = pick(dice, AMD_MESHED + 1);
    node.fabric = pick(dice, 4);
    node.has_slots = pick(dice, 2);
    node.has_ids = pick(dice, 3);
    node.lists_modules = pick(dice, 3);
    node.labels_match = pick(dice, 2);
    node.has_switches = pick(dice, 2);
    node.has_kdump = pick(dice, 2);
    node.module_count = 8 + 8 * pick(dice, 3);
    node.module_gib = 16 << pick(dice, 3);
    for (int i = 0; i < node.module_count; i++)
        node.modules[i].serial = ++node.last_serial;
    add_parts(&node, dice);
    return node;
}

struct node node_sibling(const struct node *node)
{
    struct node sibling = *node;

    sibling.number++;
    HWF_EACH(part, sibling.parts)
        part->serial += 1000;
    for (int i = 0; i < sibling.module_count; i++)
        sibling.modules[i].serial += 1000;
    return sibling;
}

void node_describe(const struct node *node, struct hwf_buffer *out)
{
    static const char *const gpus[] = {"", "NVIDIA on NVSwitch", "NVIDIA in a mesh", "NVIDIA without NVLink",
                                       "AMD in a mesh"};
    static const char *const fabrics[] = {"", "InfiniBand", "Slingshot", "RoCE named as fabric"};

    hwf_buffer_printf(out, "A node with %d modules of %d GiB (%s, EDAC's labels %s), %s slots, %s ids, and:\n",
                      node->module_count, node->module_gib, node->lists_modules ? "listed" : "not listed",
                      node->labels_match ? "match" : "differ", node->has_slots ? "with" : "without",
                      node->has_ids ? "with" : "without");
    HWF_EACH(part, node->parts) {
        const char *names[] = {gpus[node->make], fabrics[node->fabric], "Ethernet", "NVMe"};
        hwf_buffer_printf(out, "  %s %s%s;", address_of(part->place, 0).text, names[part->kind],
                          part->cabled ? "" : " without a cable");
    }
    hwf_buffer_add(out, "\n");
}

void node_boot(struct node *node, uint64_t *dice)
{
    double driver_at[] = {pick(dice, LATEST_DRIVER_SECONDS), pick(dice, LATEST_DRIVER_SECONDS), pick(dice, 30), 0};

    node->boots++;
    node->uptime = 5;
    node->now.usec += 3 * HWF_MINUTE;
    node->loaded = false;
    node->fabric_manager_at = driver_at[GPU] + pick(dice, LATEST_LINK_SECONDS);
    HWF_EACH(part, node->parts) {
        part->driver_at = driver_at[part->kind] + (part->kind == GPU ? 0 : part->place);
        part->link_at = part->driver_at + pick(dice, LATEST_LINK_SECONDS);
        part->corrected = part->deferred = part->uncorrected = 0;
        part->remap_pending = false;
        part->missed_the_boot = part->given_to_guest || part->damage.off_bus || part->damage.no_driver;
    }
    for (int i = 0; i < node->module_count; i++)
        node->modules[i].corrected = node->modules[i].uncorrected = 0;
}

/* A shift by one gives each part the address that its neighbour had. */
struct hwf_short_text address_of(int place, int bus_shift)
{
    return hwf_format_short("0000:%02x:00.0", 8 * (1 + place + bus_shift));
}

struct hwf_short_text switch_of(int place, int bus_shift)
{
    return hwf_format_short("0000:%02x:00.0", 8 * (1 + place + bus_shift) - 2);
}

bool part_has_driver(const struct node *node, const struct part *part)
{
    return node->uptime >= part->driver_at && !part->given_to_guest && !part->damage.off_bus &&
           !part->damage.no_driver && !part->damage.nouveau && !(part->kind == GPU && node->gpu_module_missing);
}

bool library_works(const struct node *node)
{
    bool has_gpu = false;

    HWF_EACH(part, node->parts)
        has_gpu |= part->kind == GPU && part_has_driver(node, part);
    return has_gpu && !node->library_mismatch && !node->library_hangs;
}

bool gpu_answers(const struct node *node, const struct part *gpu)
{
    return gpu->kind == GPU && part_has_driver(node, gpu) && library_works(node) && !gpu->damage.unlisted &&
           !gpu->damage.lost && !gpu->damage.reads_all_ones;
}

bool gpu_computes(const struct node *node, const struct part *gpu)
{
    bool has_fabric =
        node->make != NVIDIA_SWITCHED || (node->uptime >= node->fabric_manager_at && !node->fabric_manager_dead);

    return gpu_answers(node, gpu) && has_fabric && !gpu->mig && !gpu->damage.context_fails;
}

uint32_t online_cpus(const struct node *node)
{
    int count = node->smt == SMT_ON ? 2 * CORES : CORES;

    if (node->max_cpus)
        count = HWF_MIN(count, node->max_cpus);
    return ((1U << count) - 1) & ~node->offline_cpus & ~node->absent_cpus;
}

static void add_sample(const struct node *node, struct samples *samples, double value, bool wrong)
{
    samples->wrong = wrong;
    samples->measured_at = node->now;
    if (wrong)
        return;
    if (samples->count == HWF_CONFIRMING_SAMPLES)
        memmove(samples->values, samples->values + 1, --samples->count * sizeof *samples->values);
    samples->values[samples->count++] = (struct hwf_sample){hwf_number(value), node->now};
}

void node_measure(struct node *node, double share)
{
    double clock = share * (node->powersave ? 0.45 : 1) * (node->turbo_off ? 0.55 : 1);
    double memory = share * (node->slow_memory_clock ? 0.5 : 1) * (node->memory_slow ? 0.3 : 1);

    node->uptime += 20;
    node->now.usec += 20 * HWF_SECOND;
    add_sample(node, &node->triad, 400e9 * memory, false);
    add_sample(node, &node->flops, 100e9 * clock * __builtin_popcount(online_cpus(node) % (1 << CORES)), false);
    for (int i = 0; i < CORES; i++)
        if (online_cpus(node) & 1U << i)
            add_sample(node, &node->cores[i], 10e9 * clock * (node->slow_core == i + 1 ? 0.3 : 1),
                       node->wrong_core == i + 1);
    HWF_EACH(gpu, node->parts) {
        double silicon = 1 - 0.01 * (gpu->serial % 4);

        if (!gpu_computes(node, gpu))
            continue;
        add_sample(node, &gpu->flops,
                   19e12 * share * silicon * (gpu->power_capped ? 0.45 : 1) * (gpu->damage.slow ? 0.3 : 1),
                   gpu->damage.wrong);
        if (gpu->place == 0 && node->make == NVIDIA_UNLINKED && gpu_computes(node, gpu + 1))
            add_sample(node, &gpu->peer_copy, 200e9 * share, node->peer_copy_loses_data);
    }
}

void node_forget_gpu_results(struct node *node)
{
    HWF_EACH(gpu, node->parts)
        gpu->flops = gpu->peer_copy = (struct samples){0};
}

void node_forget_results(struct node *node)
{
    node_forget_gpu_results(node);
    node->triad = node->flops = (struct samples){0};
    memset(node->cores, 0, sizeof node->cores);
}
