/* Cards in slots that cannot feed them. A link that runs below what both its ends can do is a finding instead. */
#include <inttypes.h>

#include "assess/advice/advisor.h"
#include "base/text.h"

/* What the packets' headers leave. */
#define PAYLOAD_SHARE 0.85

/* DEMAND is what the link must carry for the card's ports; infinite for a card that takes all that it gets. */
static void advise_on_link(struct hwf_advisor *advisor, const char *subject, const char *card,
                           const struct hwf_pcie_link *link, double demand)
{
    struct hwf_pcie_hop least = hwf_pcie_narrowest(link);
    double own = hwf_pcie_bytes_per_second(link->max_generation, link->max_width);
    double given = hwf_pcie_bytes_per_second(least.generation, least.width), gain = fmin(own, demand) / given;
    HWF_AUTO_BUFFER struct hwf_buffer where = {0};

    /* Two generations carry the same over half the lanes, but for their line codes. */
    if (isnan(own) || isnan(gain) || gain < 1.05)
        return;
    if (least.downstream)
        hwf_buffer_printf(&where, "the link to the switch %s above it", least.downstream);
    else
        hwf_buffer_add(&where, "its slot");
    hwf_give_advice(advisor, HWF_SLOT_LIMITS_CARD, subject, gain,
                    "%s can do PCIe Gen%" PRId64 " x%" PRId64 ", and %s only Gen%" PRId64 " x%" PRId64
                    " (%s); a slot that matches it would give up to %s bandwidth",
                    card, link->max_generation.value, link->max_width.value, hwf_buffer_text(&where),
                    least.generation.value, least.width.value, hwf_format_si(given, "B/s").text,
                    hwf_gain_text(gain).text);
}

/* An RDMA port and its interface are one port. */
static double port_bytes_per_second(const struct hwf_device *function)
{
    double ports = 0, interfaces = 0;

    HWF_EACH(port, function->infiniband_ports)
        ports += hwf_text_equal(port->state, "down") ? 0 : (double)port->rate_bits_per_second.value;
    HWF_EACH(interface, function->interfaces)
        interfaces += (double)interface->speed_bits_per_second.value;
    return fmax(ports, interfaces) / 8;
}

static bool are_one_card(const struct hwf_device *a, const struct hwf_device *b)
{
    return a->pci_address && b->pci_address &&
           strncmp(a->pci_address, b->pci_address, strcspn(a->pci_address, ".") + 1) == 0;
}

/* The functions of a card follow each other, and share its link. Returns the first of the next card. */
static const struct hwf_device *advise_on_card(struct hwf_advisor *advisor, const struct hwf_device *card,
                                               const struct hwf_device *end)
{
    const struct hwf_device *next = card;
    double ports = 0;

    do
        ports += port_bytes_per_second(next++);
    while (next < end && are_one_card(card, next));

    /* Many a spare Ethernet port is of a later generation than the chipset that it hangs on. */
    bool is_spare = hwf_text_equal(card->kind, "network") && !card->fabric && ports == 0 &&
                    hwf_pcie_narrowest(&card->pcie).width.value >= card->pcie.max_width.value;
    if (!is_spare && !hwf_text_equal(card->kind, "display") && !hwf_text_equal(card->kind, "nvswitch"))
        advise_on_link(advisor, hwf_part_named(HWF_PART_PCI, card->pci_address).text, hwf_describe_card(card).text,
                       &card->pcie, ports > 0 ? ports / PAYLOAD_SHARE : INFINITY);
    return next;
}

void hwf_advise_on_slots(struct hwf_advisor *advisor)
{
    const struct hwf_facts *facts = advisor->facts;
    const struct hwf_device *cards = facts->devices.devices.items;

    /* A virtual machine's ports are made up. */
    if (facts->topology.hypervisor)
        return;
    HWF_EACH(gpu, facts->gpus.gpus)
        if (!gpu->shares_host_memory.value)
            advise_on_link(advisor, hwf_part_named(HWF_PART_GPU, gpu->pci_address).text, hwf_describe_gpu(gpu).text,
                           &gpu->pcie, INFINITY);
    for (const struct hwf_device *card = cards; card && card < cards + facts->devices.devices.count;)
        card = advise_on_card(advisor, card, cards + facts->devices.devices.count);
}
