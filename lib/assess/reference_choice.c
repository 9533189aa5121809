/*
 * A fault takes parts away and never adds one. So a reference that lacks what the machine has is further from it than
 * any that has more, and a machine with seven GPUs is held to the reference with eight rather than to that with four.
 */
#include "assess/reference_choice.h"

#include <ctype.h>

#include "assess/checks/check.h"
#include "assess/parts.h"
#include "base/text.h"

/* Kernels reserve different amounts of memory. */
#define SAME_AMOUNT_PERCENT 3
/* A failed channel takes less of the memory than this, and the next size in which a machine is sold has more. */
#define FAULT_PERCENT 25

/* It borrows from a baseline or from the facts. */
struct machine {
    const struct hwf_topology *topology;
    const struct hwf_gpus *gpus;
    const struct hwf_devices *devices;
};

#define MACHINE(of) ((struct machine){.topology = &(of)->topology, .gpus = &(of)->gpus, .devices = &(of)->devices})

/* What one machine has and another lacks. */
struct surplus {
    int64_t gpus;
    int64_t percent; /* of its cores or of its memory, whichever is more */
    int64_t cards;
};

struct distance {
    struct surplus extra, missing; /* of the machine */
    bool is_named_alike;
};

static const char *model_of_gpu(const struct hwf_gpu *gpu)
{
    return gpu->pci_id ? gpu->pci_id : gpu->model;
}

static void add_one(struct hwf_index *stock, const char *type, const char *model)
{
    hwf_index_set(stock, type, model, HWF_MAX(hwf_index_find(stock, type, model), 0) + 1);
}

static bool take_one(struct hwf_index *stock, const char *type, const char *model)
{
    ssize_t count = hwf_index_find(stock, type, model);

    if (count > 0)
        hwf_index_set(stock, type, model, count - 1);
    return count > 0;
}

static int64_t percent_above(struct hwf_integer a, struct hwf_integer b)
{
    double percent = a.value > 0 && b.value > 0 ? 100 * (1 - (double)b.value / (double)a.value) : 0;

    return percent > SAME_AMOUNT_PERCENT ? (int64_t)percent : 0;
}

static struct surplus surplus_of(struct machine a, struct machine b, bool *failed)
{
    HWF_AUTO_INDEX struct hwf_index stock = {0};
    int64_t cores = percent_above(a.topology->counts.cores, b.topology->counts.cores);
    int64_t memory = percent_above(hwf_topology_host_memory(a.topology), hwf_topology_host_memory(b.topology));
    struct surplus surplus = {.percent = HWF_MAX(cores, memory)};

    HWF_EACH(gpu, b.gpus->gpus)
        add_one(&stock, "gpu", model_of_gpu(gpu));
    HWF_EACH(card, b.devices->devices)
        add_one(&stock, "card", card->pci_id);
    HWF_EACH(gpu, a.gpus->gpus)
        surplus.gpus += !take_one(&stock, "gpu", model_of_gpu(gpu));
    HWF_EACH(card, a.devices->devices)
        surplus.cards += card->pci_address && !take_one(&stock, "card", card->pci_id);
    *failed |= stock.failed;
    return surplus;
}

static bool is_nothing(struct surplus surplus)
{
    return surplus.gpus == 0 && surplus.percent == 0 && surplus.cards == 0;
}

/* Whether they differ in their numbers at most, as gpu01 and gpu17.example.org do. */
static bool are_named_alike(const char *a, const char *b)
{
    for (; a && b; a++, b++) {
        a += strspn(a, HWF_DIGITS);
        b += strspn(b, HWF_DIGITS);
        if (strchr(".", *a) || strchr(".", *b))
            return strchr(".", *a) && strchr(".", *b);
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            break;
    }
    return false;
}

static bool is_nearer(const struct distance *a, const struct distance *b)
{
    const int64_t order[][2] = {
        {a->extra.gpus, b->extra.gpus},           {a->missing.gpus, b->missing.gpus},
        {a->extra.percent, b->extra.percent},     {a->missing.percent, b->missing.percent},
        {a->extra.cards, b->extra.cards},         {a->missing.cards, b->missing.cards},
        {!a->is_named_alike, !b->is_named_alike},
    };

    for (size_t i = 0; i < HWF_COUNT(order); i++)
        if (order[i][0] != order[i][1])
            return order[i][0] < order[i][1];
    return false;
}

/* One power cable or one switch can take all GPUs and their cards, but no fault takes half of the memory too. */
static bool could_be_meant(const struct distance *other, const struct distance *nearest)
{
    if (nearest->is_named_alike && !other->is_named_alike && is_nothing(nearest->extra))
        return false;
    return other->extra.gpus <= nearest->extra.gpus && other->extra.percent <= nearest->extra.percent &&
           other->extra.cards <= nearest->extra.cards &&
           other->missing.percent <= HWF_MAX(nearest->missing.percent, FAULT_PERCENT);
}

static bool is_close(const struct distance *distance, const struct hwf_facts *facts)
{
    return distance->missing.gpus <= (facts->gpus.gpus.count > 0) && distance->missing.cards <= 1 &&
           distance->missing.percent <= FAULT_PERCENT;
}

/* Its baseline remembers what a machine has lost since. */
static struct machine as_built(const struct hwf_facts *facts, const struct hwf_baseline *own)
{
    struct machine machine = MACHINE(facts);

    if (own && own->gpus.gpus.count > facts->gpus.gpus.count)
        machine.gpus = &own->gpus;
    if (own && own->devices.devices.count > facts->devices.devices.count)
        machine.devices = &own->devices;
    if (own &&
        (own->topology.counts.cores.value > facts->topology.counts.cores.value ||
         percent_above(hwf_topology_host_memory(&own->topology), hwf_topology_host_memory(&facts->topology)) > 0))
        machine.topology = &own->topology;
    return machine;
}

int hwf_choose_reference(const struct hwf_baseline *const *candidates, size_t count, const struct hwf_facts *facts,
                         const struct hwf_baseline *own, struct hwf_reference_choice *ret)
{
    struct distance distances[HWF_MAX_REFERENCES];
    bool fits[HWF_MAX_REFERENCES], failed = false;
    struct machine machine = as_built(facts, own);

    *ret = (struct hwf_reference_choice){.nearest = -1, .rival = -1};
    count = HWF_MIN(count, HWF_MAX_REFERENCES);
    for (size_t i = 0; i < count; i++) {
        fits[i] = candidates[i] && hwf_reference_fits(candidates[i], facts);
        if (!fits[i])
            continue;
        distances[i] = (struct distance){
            .extra = surplus_of(machine, MACHINE(candidates[i]), &failed),
            .missing = surplus_of(MACHINE(candidates[i]), machine, &failed),
            .is_named_alike = are_named_alike(candidates[i]->topology.hostname, facts->topology.hostname),
        };
        if (ret->nearest < 0 || is_nearer(&distances[i], &distances[ret->nearest]))
            ret->nearest = i;
    }
    if (ret->nearest < 0)
        return 0;

    const struct distance *nearest = &distances[ret->nearest];
    bool is_vouched_for = own && own->accepted && is_nothing(nearest->missing);
    for (size_t i = 0; i < count && ret->rival < 0 && !is_vouched_for; i++)
        if (fits[i] && could_be_meant(&distances[i], nearest) &&
            !is_nothing(surplus_of(MACHINE(candidates[i]), MACHINE(candidates[ret->nearest]), &failed)))
            ret->rival = i;
    ret->is_close = is_close(nearest, facts);
    return failed ? -ENOMEM : 0;
}
