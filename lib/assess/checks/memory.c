#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/parts.h"
#include "base/text.h"

/* What a new crash kernel or firmware may reserve. On a small machine, that is more than any percentage. */
#define RESERVATION_BYTES HWF_GIB
#define LARGEST_RESERVED_SHARE 0.1

static bool has_shrunk(const struct hwf_assessment *assessment, struct hwf_integer was, struct hwf_integer is)
{
    double expected = was.value;
    double tolerance = fmax(assessment->settings->memory_tolerance * expected,
                            fmin(RESERVATION_BYTES, LARGEST_RESERVED_SHARE * expected));

    return was.known && is.known && is.value < expected - tolerance;
}

static void name_missing_modules(const struct hwf_assessment *assessment, struct hwf_buffer *details)
{
    const struct hwf_devices *is = &assessment->facts->devices;
    HWF_AUTO_INDEX struct hwf_index present = {0};

    HWF_EACH(module, is->dimms)
        hwf_index_set(&present, module->locator, NULL, 0);
    HWF_EACH(module, assessment->expected->devices.dimms)
        if (is->dimms.count > 0 && module->locator && hwf_index_find(&present, module->locator, NULL) < 0)
            hwf_buffer_printf(details, "; the module in %s is gone", module->locator);
}

/* The firmware can divide the same memory into other nodes, and then they cannot be compared one by one. */
static bool name_shrunk_nodes(const struct hwf_assessment *assessment, struct hwf_buffer *details)
{
    const struct hwf_topology *was = &assessment->expected->topology, *is = &assessment->facts->topology;
    bool any = false;

    if (was->numa_nodes.count != is->numa_nodes.count || is->numa_nodes.count < 2)
        return false;
    for (size_t i = 0; i < is->numa_nodes.count; i++) {
        const struct hwf_numa_node *old = &was->numa_nodes.items[i], *node = &is->numa_nodes.items[i];

        if (old->id != node->id || hwf_text_equal(old->memory_kind, "gpu") ||
            !has_shrunk(assessment, old->memory_bytes, node->memory_bytes))
            continue;
        hwf_buffer_printf(details, "; NUMA node %" PRId64 " has %s of %s", node->id,
                          hwf_format_bytes(node->memory_bytes.value).text,
                          hwf_format_bytes(old->memory_bytes.value).text);
        any = true;
    }
    return any;
}

void hwf_compare_memory(struct hwf_assessment *assessment)
{
    const struct hwf_topology *was = &assessment->expected->topology, *is = &assessment->facts->topology;
    struct hwf_integer expected = hwf_host_memory(was), actual = hwf_host_memory(is);
    HWF_AUTO_BUFFER struct hwf_buffer details = {0};

    if (!actual.known)
        hwf_keep(assessment, HWF_MEMORY_SHRUNK, "memory");
    if (!actual.known || !expected.known)
        return;

    /* One module of many can hide within the tolerance of the total, but not within that of its node. */
    bool a_node_shrank = name_shrunk_nodes(assessment, &details);
    bool modules_are_fewer =
        is->installed_memory_bytes.known && is->installed_memory_bytes.value < was->installed_memory_bytes.value;
    bool lost_a_little = actual.value < (double)expected.value - RESERVATION_BYTES;
    if (!has_shrunk(assessment, expected, actual) && !(lost_a_little && (a_node_shrank || modules_are_fewer)))
        return;

    name_missing_modules(assessment, &details);
    hwf_report(assessment, HWF_MEMORY_SHRUNK, HWF_STATUS_CRITICAL, "memory", json_integer(expected.value),
               json_integer(actual.value), "%s of memory are usable, and %s has %s%s",
               hwf_format_bytes(actual.value).text, assessment->origin, hwf_format_bytes(expected.value).text,
               hwf_buffer_text(&details));
}

void hwf_check_host_ecc(struct hwf_assessment *assessment)
{
    if (!assessment->facts->devices.ecc.known)
        hwf_keep_parts(assessment, HWF_PART_MEMORY_CONTROLLER);

    HWF_EACH(errors, assessment->facts->devices.ecc) {
        struct hwf_part_text subject = hwf_part_named(HWF_PART_MEMORY_CONTROLLER, errors->name);

        if (!errors->uncorrected.known)
            hwf_keep(assessment, HWF_ECC_UNCORRECTED, subject.text);
        else if (errors->uncorrected.value > 0)
            hwf_report(assessment, HWF_ECC_UNCORRECTED, HWF_STATUS_CRITICAL, subject.text, json_integer(0),
                       json_integer(errors->uncorrected.value),
                       "memory %s had uncorrected errors since boot: %" PRId64 ", where there should be none",
                       errors->name ? errors->name : "", errors->uncorrected.value);
    }
}
