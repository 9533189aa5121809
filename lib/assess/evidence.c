#include "assess/evidence.h"

#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/links.h"
#include "assess/part_id.h"
#include "assess/parts.h"
#include "assess/tested.h"
#include "base/text.h"
#include "events/parts.h"

/* Stands for the benchmark where a GPU failed whatever it was asked to run. */
#define ANY_BENCHMARK "any"

struct question {
    const struct hwf_resume_input *input;
    const struct hwf_facts *facts;
    const struct hwf_facts *reference; /* all unknown where none fits */
    const struct hwf_finding *finding;
    const struct hwf_findings *others;
    struct hwf_part named; /* as in the reason */
    const char *subject;   /* with PART, where it is now */
    struct hwf_part part;
    struct hwf_integer expected; /* what the reason says that there should be */
};

/* How much of something FACTS have at PART. */
typedef struct hwf_integer amount_of(const struct hwf_facts *facts, struct hwf_part part);

static const struct hwf_integer unknown;

static const struct hwf_gpu *gpu_at(const struct hwf_facts *facts, struct hwf_part part)
{
    return part.type == HWF_PART_GPU ? hwf_gpus_find(&facts->gpus, part.name) : NULL;
}

static const struct hwf_device *card_at(const struct hwf_facts *facts, struct hwf_part part)
{
    HWF_EACH(card, facts->devices.devices)
        if (part.type == HWF_PART_PCI && hwf_text_equal(card->pci_address, part.name))
            return card;
    return NULL;
}

static bool holds(const struct hwf_findings *findings, const char *code, const char *subject)
{
    HWF_EACH(finding, *findings)
        if (hwf_text_equal(finding->code, code) && hwf_text_equal(finding->subject, subject))
            return true;
    return false;
}

static bool is_absent(const struct question *question)
{
    return !holds(&question->facts->health.findings, question->finding->code, question->subject);
}

/* Whether there is as much as the reason names, or else as the reference has. */
static bool is_whole(const struct question *question, amount_of *amount)
{
    struct hwf_integer actual = amount(question->facts, question->part);
    struct hwf_integer wanted =
        question->expected.known ? question->expected : amount(question->reference, question->named);

    return actual.known && wanted.known && wanted.value > 0 && actual.value >= wanted.value;
}

/* The checks allow for harmless differences, such as SMT that is off. SLACK is by how much the reference may differ. */
static bool meets_reference(const struct question *question, amount_of *amount, double slack)
{
    struct hwf_integer wanted = amount(question->reference, question->named);

    return amount(question->facts, question->part).known && wanted.known && is_absent(question) &&
           wanted.value >= (1 - slack) * question->expected.value;
}

static struct hwf_integer threads(const struct hwf_facts *facts, HWF_UNUSED struct hwf_part part)
{
    return facts->topology.counts.threads;
}

static bool cpus_are_back(const struct question *question)
{
    bool has_its_cores = question->facts->topology.counts.cores.value >= json_integer_value(question->finding->actual);

    return has_its_cores && (is_whole(question, threads) || meets_reference(question, threads, 0));
}

static struct hwf_integer memory(const struct hwf_facts *facts, HWF_UNUSED struct hwf_part part)
{
    return hwf_topology_host_memory(&facts->topology);
}

/* Usable memory differs a little from boot to boot, but by less than the smallest module. */
static bool memory_is_back(const struct question *question)
{
    struct hwf_integer actual = memory(question->facts, question->part), wanted = question->expected;
    double tolerance = question->input->settings->memory_tolerance;

    return (actual.known && wanted.known &&
            actual.value >= wanted.value - fmin(3.0 * HWF_GIB, tolerance * wanted.value)) ||
           meets_reference(question, memory, tolerance);
}

/* An error of the GPU itself or of a whole library. */
static bool has_library_error(const struct hwf_facts *facts, const char *pci_address)
{
    HWF_EACH(error, facts->gpus.errors)
        if (error->pci_address ? hwf_text_equal(error->pci_address, pci_address) : error->cause == HWF_CAUSE_NODE)
            return true;
    return false;
}

static bool gpu_works(const struct question *question, const struct hwf_gpu *gpu)
{
    if (!gpu || gpu->fault || hwf_gpu_is_out_of_use(gpu) || has_library_error(question->facts, gpu->pci_address))
        return false;
    /* NVIDIA's GPUs stay in sysfs when they have fallen off the bus, and their driver always brings a library. */
    return gpu->listed.value || question->input->recorded || !hwf_text_equal(gpu->vendor, "nvidia");
}

/* When a GPU is lost, the buses may shift so that another takes its address. Only their number tells. */
static bool gpu_is_back(const struct question *question)
{
    const struct hwf_gpus *gpus = &question->facts->gpus;
    int64_t working = 0, wanted = question->expected.value, in_reference = question->reference->gpus.gpus.count;

    if (gpu_at(question->reference, question->named) && is_absent(question) &&
        (int64_t)gpus->gpus.count >= HWF_MAX(wanted, in_reference))
        return true;
    HWF_EACH(gpu, gpus->gpus)
        working += gpu_works(question, gpu);
    if (gpu_at(question->facts, question->part))
        return gpu_works(question, gpu_at(question->facts, question->part)) && (int64_t)gpus->gpus.count >= wanted;
    return wanted > 0 && working >= wanted;
}

static bool is_fresh(const struct question *question, const struct hwf_result *result)
{
    const struct hwf_finding *finding = question->finding;
    bool is_any = !finding->benchmark || strcmp(finding->benchmark, ANY_BENCHMARK) == 0;
    bool is_of_part = question->part.type == HWF_PART_PROBE ? hwf_part_of(result->device).type == HWF_PART_GPU
                                                            : hwf_text_equal(result->device, question->subject);

    /* State that came from an image or a backup may hold results from before the fault. */
    return is_of_part && (is_any || hwf_text_equal(result->name, finding->benchmark)) &&
           (!finding->since.known || result->measured_at.usec > finding->since.usec);
}

static bool has_passed(const struct question *question)
{
    const struct hwf_finding *finding = question->finding;
    bool is_test = hwf_code_of(finding->code) == HWF_TEST_FAILED;
    enum hwf_part_type type = question->part.type;
    /* No test runs on a package or on a link as such. */
    bool is_tested = type == HWF_PART_CORE || type == HWF_PART_NUMA || type == HWF_PART_GPU ||
                     type == HWF_PART_OPENCL || hwf_is_host_memory(question->subject);
    const struct hwf_suspect suspect = {.subject = is_tested ? question->subject : "node",
                                        .since = finding->since,
                                        .seconds = is_test ? question->expected.value : 0,
                                        .needs_operator = hwf_text_equal(finding->benchmark, HWF_NEEDS_BURN_IN)};

    return hwf_has_passed(question->facts, &suspect) && is_absent(question);
}

/* Without state nobody counts how often the errors came, so it takes an operator who knows of them. */
static bool has_passed_for_operator(const struct question *question)
{
    const struct hwf_suspect suspect = {
        .subject = question->subject, .since = question->finding->since, .needs_operator = true};

    return hwf_has_passed(question->facts, &suspect) && is_absent(question);
}

static bool computes_right(const struct question *question)
{
    HWF_EACH(result, question->facts->calibration.results)
        if (result->verified.value && is_fresh(question, result))
            return true;
    return false;
}

static bool is_right_again(const struct question *question)
{
    return computes_right(question) || has_passed(question);
}

static bool gpu_is_usable(const struct question *question)
{
    const struct hwf_gpu *gpu = gpu_at(question->facts, question->part);

    return gpu_works(question, gpu) && (gpu->bound.value || gpu->listed.value) && is_absent(question);
}

static bool library_works(const struct question *question)
{
    if (question->finding->benchmark && !computes_right(question))
        return false;
    if (question->part.type == HWF_PART_GPU)
        return gpu_is_usable(question);
    HWF_EACH(error, question->facts->gpus.errors)
        if (hwf_text_equal(error->backend, question->part.name))
            return false;
    HWF_EACH(backend, question->facts->gpus.backends)
        if (hwf_text_equal(backend->name, question->part.name))
            return backend->status == HWF_BACKEND_OK;
    return false;
}

static bool gpu_was_reset(const struct question *question)
{
    const struct hwf_gpu *gpu = gpu_at(question->facts, question->part);

    return gpu_works(question, gpu) && is_absent(question) &&
           (gpu->listed.value || hwf_is_false(gpu->ecc.remap_pending) || hwf_text_equal(gpu->recovery_action, "none"));
}

/* A GPU keeps these two in its own flash, so one that denies them is another GPU. */
static bool rows_are_sound(const struct question *question)
{
    const struct hwf_gpu *gpu = gpu_at(question->facts, question->part);

    return gpu_works(question, gpu) && hwf_is_false(gpu->ecc.remap_failed);
}

static bool gpu_is_not_worn(const struct question *question)
{
    const struct hwf_gpu *gpu = gpu_at(question->facts, question->part);

    return gpu_works(question, gpu) && hwf_is_false(gpu->ecc.worn_out);
}

static bool ecc_is_on(const struct question *question)
{
    const struct hwf_gpu *gpu = gpu_at(question->facts, question->part);

    return gpu && gpu->ecc.enabled.value;
}

static struct hwf_integer gpu_links(const struct hwf_facts *facts, struct hwf_part part)
{
    return gpu_at(facts, part) ? gpu_at(facts, part)->active_links : unknown;
}

static bool gpu_links_are_up(const struct question *question)
{
    return is_whole(question, gpu_links);
}

static struct hwf_integer card_count(const struct hwf_facts *facts)
{
    int64_t count = 0;

    HWF_EACH(card, facts->devices.devices)
        count += card->pci_address != NULL;
    return facts->devices.devices.known ? hwf_integer(count) : unknown;
}

static bool card_works(const struct hwf_device *card)
{
    bool has_link = card && card->infiniband_ports.count == 0;

    if (!card || hwf_is_false(card->bound) || hwf_is_false(card->pcie.responds))
        return false;
    HWF_EACH(port, card->infiniband_ports)
        has_link |= hwf_infiniband_port_has_link(port);
    return has_link;
}

static struct hwf_integer ranks(const struct hwf_facts *facts, HWF_UNUSED struct hwf_part part)
{
    return facts->pim.counts.ranks;
}

static bool device_is_back(const struct question *question)
{
    struct hwf_integer count = card_count(question->facts);

    if (question->part.type == HWF_PART_PIM)
        return is_whole(question, ranks);
    return (card_at(question->reference, question->named) && count.known && is_absent(question)) ||
           (card_works(card_at(question->facts, question->part)) && count.value >= question->expected.value);
}

static bool device_is_usable(const struct question *question)
{
    const struct hwf_device *card = card_at(question->facts, question->part);

    return card_works(card) && card->bound.value;
}

static struct hwf_integer lanes_of_hop(const struct hwf_pcie_link *link, const char *downstream)
{
    HWF_EACH(hop, link->upstream_hops)
        if (hwf_text_equal(hop->downstream, downstream))
            return hop->width;
    return unknown;
}

static struct hwf_integer lanes(const struct hwf_facts *facts, struct hwf_part part)
{
    const struct hwf_gpu *own_gpu = gpu_at(facts, part);
    const struct hwf_device *own_card = card_at(facts, part);
    const struct hwf_pcie_link *own = own_gpu ? &own_gpu->pcie : own_card ? &own_card->pcie : NULL;
    struct hwf_integer width = unknown;

    if (own)
        return hwf_is_false(own->responds) ? unknown : own->width;
    HWF_EACH(gpu, facts->gpus.gpus)
        width = width.known ? width : lanes_of_hop(&gpu->pcie, part.name);
    HWF_EACH(card, facts->devices.devices)
        width = width.known ? width : lanes_of_hop(&card->pcie, part.name);
    return width;
}

/* That no check complains is not enough: they pass over a GPU that idles, however few lanes it has. */
static bool lanes_are_back(const struct question *question)
{
    return is_whole(question, lanes);
}

/* Unknown unless the port is up, and 0 where it does not tell its rate. */
static struct hwf_integer port_rate(const struct hwf_facts *facts, struct hwf_part part)
{
    char name[sizeof(struct hwf_part_text)];

    HWF_EACH(card, facts->devices.devices) {
        HWF_EACH(port, card->infiniband_ports) {
            snprintf(name, sizeof name, "%.50s/%" PRId64, port->device ? port->device : "", port->port);
            if (strcmp(name, part.name) == 0 && hwf_infiniband_port_is_active(port))
                return hwf_integer(port->rate_bits_per_second.value);
        }
        HWF_EACH(interface, card->interfaces)
            if (hwf_text_equal(interface->name, part.name) && hwf_interface_is_up(interface))
                return hwf_integer(interface->speed_bits_per_second.value);
    }
    return unknown;
}

static bool port_is_up(const struct question *question)
{
    struct hwf_integer rate = port_rate(question->facts, question->part);

    return rate.known && rate.value >= question->expected.value;
}

/* The best figure among like parts that were not found slow themselves, or 0. */
static double best_of_like_parts(const struct question *question, const struct hwf_measures *measures,
                                 const struct hwf_measure *measure)
{
    const struct hwf_result *own = measure->result;
    struct hwf_part_details details, other_details;
    double best = 0;

    if (!measure->benchmark->equal_in_peers || own->peer || !hwf_part_find(question->part, question->facts, &details) ||
        !*details.likeness)
        return 0;
    HWF_EACH(other, *measures) {
        const struct hwf_result *result = other->result;
        struct hwf_part part = hwf_part_of(result->device);

        if (other->benchmark != measure->benchmark || part.type != question->part.type || result->peer ||
            !hwf_text_equal(result->method, own->method) || hwf_cpu_count(result->cpus) != hwf_cpu_count(own->cpus) ||
            holds(question->others, question->finding->code, result->device) ||
            !hwf_part_find(part, question->facts, &other_details) ||
            strcmp(details.likeness, other_details.likeness) != 0)
            continue;
        if (best == 0 || hwf_shortfall(own->unit, best, hwf_measure_typical(other)) > 0)
            best = hwf_measure_typical(other);
    }
    return best;
}

static bool is_fast_again(const struct question *question)
{
    const struct hwf_baseline *reference = question->input->reference;
    HWF_AUTO_MEASURES struct hwf_measures measures = {0};
    bool compared = false;

    if (hwf_measures_collect(&question->facts->calibration, reference ? &reference->figures : NULL, NULL, &measures) <
        0)
        return false;
    HWF_EACH(measure, measures) {
        const struct hwf_result *result = measure->result;
        const struct hwf_figure *figure = measure->figure;

        if (!is_fresh(question, result) || result->quality != HWF_QUALITY_GOOD)
            continue;
        bool has_figure = figure && figure->value.known && hwf_cpu_count(figure->cpus) == hwf_cpu_count(result->cpus);
        double expected = has_figure ? figure->value.value : best_of_like_parts(question, &measures, measure);
        double limit = question->input->settings->slow_warning + HWF_SILICON_VARIATION + fmax(result->spread.value, 0);
        if (hwf_shortfall(result->unit, measure->recent[0], expected) > limit)
            return false;
        compared |= expected > 0;
    }
    return compared;
}

static bool has_reference(const struct question *question)
{
    return question->input->reference && is_absent(question);
}

/*
 * A code without a row waits for an operator. That is right for faults that are judged by how often they come back,
 * which a node without state cannot count.
 */
static const struct evidence {
    const char *code;
    bool (*shows)(const struct question *question);
    const char *words;
    bool needs_expected;
} table[] = {
    {"cpus_missing", cpus_are_back, "as many CPUs as before, or as a reference has", true},
    {"memory_shrunk", memory_is_back, "as much memory as before, or as a reference has", true},
    {"gpu_missing", gpu_is_back, "the GPU to be back and working", true},
    {"gpu_unusable", gpu_is_usable, "the GPU to work with its driver and its library"},
    {"library_failed", library_works, "the library to answer without an error"},
    {"device_missing", device_is_back, "the part to be back and working", true},
    {"device_unusable", device_is_usable, "the card to work with its driver"},
    {"pcie_link_degraded", lanes_are_back, "a reading with as many lanes as before, or as a reference has", true},
    {"infiniband_port_degraded", port_is_up, "the port to be active at its full rate", true},
    {"network_port_degraded", port_is_up, "the port to be up at its full rate", true},
    {"gpu_link_degraded", gpu_links_are_up, "as many links as before, or as a reference has", true},
    {"ecc_disabled", ecc_is_on, "ECC to be on"},
    {"row_remap_failed", rows_are_sound, "a GPU that reports no failed row"},
    {"gpu_worn_out", gpu_is_not_worn, "a GPU that is within its vendor's limits"},
    {"gpu_reset_needed", gpu_was_reset, "the driver to say that no reset is needed"},
    {"test_failed", has_passed, "a passed test of the part, by 'hwfacts test'", true},
    {"ecc_uncorrected", has_passed_for_operator, "a passed test of the memory, by 'hwfacts test'"},
    {"wrong_result", is_right_again, "a right answer from the part, by 'hwfacts calibrate'"},
    {"peer_copy_failed", computes_right, "a right answer from the part, by 'hwfacts calibrate'"},
    {"slow", is_fast_again, "a good figure from 'hwfacts calibrate', beside a reference or like parts"},
    {"probe_failed", library_works, "the library to answer without an error"},
    {"probe_pending", is_absent, "the probes to answer"},
    {"reference_mismatch", has_reference, "a reference that fits"},
    {"reference_unreadable", has_reference, "a reference that fits"},
    {"source_timeout", is_absent, "the file to answer"},
};

static const struct evidence *evidence_for(const char *code)
{
    for (size_t i = 0; i < HWF_COUNT(table); i++)
        if (hwf_text_equal(table[i].code, code))
            return &table[i];
    return NULL;
}

static bool is_gpu_or_card(const char *subject)
{
    enum hwf_part_type type = hwf_part_of(subject).type;

    return type == HWF_PART_GPU || type == HWF_PART_PCI || type == HWF_PART_PORT;
}

static int64_t count_gpus_and_fabric_cards(const struct hwf_facts *facts)
{
    int64_t count = (int64_t)facts->gpus.gpus.count;

    HWF_EACH(card, facts->devices.devices)
        count += card->configured_as_fabric.value || hwf_card_is_fabric(card, NULL);
    return count;
}

/* Whether the fault may have moved, with a part that cannot be recognised, while a sound one took its name. */
static bool may_be_elsewhere(const struct question *question)
{
    enum hwf_part_type type = question->part.type;

    if (!is_gpu_or_card(question->subject))
        return false;
    HWF_EACH(other, question->facts->health.findings)
        if (hwf_text_equal(other->code, question->finding->code) && hwf_part_of(other->subject).type == type &&
            !hwf_text_equal(other->subject, question->subject))
            return true;
    return false;
}

const char *hwf_evidence_lacking(const struct hwf_resume_input *input, const struct hwf_finding *finding,
                                 const struct hwf_findings *others)
{
    static const struct hwf_baseline none;
    const struct hwf_baseline *reference = input->reference ? input->reference : &none;
    const struct hwf_facts borrowed = {
        .topology = reference->topology, .gpus = reference->gpus, .devices = reference->devices, .pim = reference->pim};
    const struct hwf_part_text located = hwf_part_id_locate(input->facts, finding);
    const char *subject = *located.text ? located.text : finding->subject;
    const struct question question = {
        .input = input,
        .facts = input->facts,
        .reference = &borrowed,
        .finding = finding,
        .others = others,
        .named = hwf_part_of(finding->subject),
        .subject = subject,
        .part = hwf_part_of(subject),
        .expected = json_is_integer(finding->expected) ? hwf_integer(json_integer_value(finding->expected)) : unknown,
    };
    const struct evidence *evidence = evidence_for(finding->code);

    if (!evidence)
        return "";
    /* A broken part may have died altogether, and left its address or its name to a sound one. */
    if (!*located.text && is_gpu_or_card(subject) &&
        count_gpus_and_fabric_cards(input->facts) < json_integer_value(finding->actual))
        return "as many GPUs and fabric cards as before";
    if (evidence->shows(&question))
        return !*located.text && may_be_elsewhere(&question)
                   ? "the end of the like findings on other parts, since addresses may have changed"
                   : NULL;
    if (hwf_text_equal(finding->benchmark, HWF_NEEDS_BURN_IN))
        return "a passed burn-in as long as the reason expects, by 'hwfacts test --duration'";
    return hwf_text_equal(finding->benchmark, ANY_BENCHMARK) ? evidence_for("wrong_result")->words : evidence->words;
}

/* How many cards the node should have, since another may take the address of one that is lost. */
static json_t *expected_cards(const struct hwf_facts *facts, const char *code)
{
    int64_t count = card_count(facts).value;

    HWF_EACH(finding, facts->health.findings)
        count += finding->severity == HWF_STATUS_CRITICAL && hwf_text_equal(finding->code, code) &&
                 hwf_part_of(finding->subject).type == HWF_PART_PCI;
    return json_integer(count);
}

/* A new number in the unit that EVIDENCE counts, or NULL. */
static json_t *expected_amount(const struct hwf_facts *facts, const struct hwf_finding *finding,
                               const struct evidence *evidence)
{
    int64_t expected = json_integer_value(finding->expected);
    int64_t online = facts->topology.counts.threads.value, cores = facts->topology.counts.cores.value;

    if (evidence->shows == device_is_back && hwf_part_of(finding->subject).type == HWF_PART_PCI)
        return expected_cards(facts, finding->code);
    if (!evidence->needs_expected || !json_is_integer(finding->expected))
        return NULL;
    /* Where SMT hides the loss, the finding counts cores. */
    if (evidence->shows == cpus_are_back && online >= expected && cores > 0)
        return json_integer(expected * online / cores);
    return json_integer(expected);
}

/* A new number: how many cores, or GPUs and fabric cards, the node has once the part is sound. Else NULL. */
static json_t *count_among(const struct hwf_facts *facts, const struct hwf_finding *finding, const json_t *expected)
{
    int64_t online = facts->topology.counts.threads.value, cores = facts->topology.counts.cores.value;
    int64_t count = count_gpus_and_fabric_cards(facts);

    if (hwf_code_of(finding->code) == HWF_CPUS_MISSING && online > 0 && cores > 0)
        return json_integer(HWF_MIN(json_integer_value(expected) / ((online + cores - 1) / cores), cores + 1));
    if (!is_gpu_or_card(finding->subject))
        return NULL;
    HWF_EACH(other, facts->health.findings) {
        enum hwf_code code = hwf_code_of(other->code);

        count += other->severity == HWF_STATUS_CRITICAL && is_gpu_or_card(other->subject) &&
                 (code == HWF_DEVICE_MISSING || (code == HWF_GPU_MISSING && json_is_integer(other->actual)));
    }
    return json_integer(count);
}

int hwf_evidence_note(const struct hwf_facts *facts, const struct hwf_finding *finding, struct hwf_findings *notes)
{
    const struct evidence *evidence = evidence_for(finding->code);
    HWF_AUTO_JSON json_t *expected = evidence ? expected_amount(facts, finding, evidence) : NULL;
    HWF_AUTO_JSON json_t *among = evidence ? count_among(facts, finding, expected) : NULL;
    /* A library that failed only when it was given work looks sound until it is given work again. */
    bool failed_at_work =
        evidence && evidence->shows == library_works && hwf_text_equal(json_string_value(finding->expected), "measure");
    const struct hwf_finding note = {
        .code = finding->code,
        .subject = finding->subject,
        .message = finding->message,
        .benchmark = failed_at_work ? (char *)ANY_BENCHMARK : finding->benchmark,
        .expected = expected,
        .actual = among,
        .since = hwf_code_of(finding->code) == HWF_TEST_FAILED ? finding->observed_at : finding->since,
        .basis = finding->basis,
        .part_id = evidence ? (char *)hwf_part_id_of(facts, finding) : NULL,
    };

    return hwf_findings_add(notes, &note);
}
