/* Memory that is gone. Only the loss of as much as a module drains a node. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "base/text.h"

/* What a new crash kernel or firmware may reserve. On a small machine, that is more than any percentage. */
#define RESERVATION_BYTES HWF_GIB
#define LARGEST_RESERVED_SHARE 0.1

/* For a machine whose modules are unknown. */
#define SMALLEST_MODULE_BYTES (4.0 * HWF_GIB)
#define MAX_MODULES 48
#define USABLE_SHARE_OF_MODULE 0.85

static bool has_shrunk(const struct hwf_assessment *assessment, struct hwf_integer was, struct hwf_integer is)
{
    double expected = was.value;
    double tolerance = fmax(assessment->settings->memory_tolerance * expected,
                            fmin(RESERVATION_BYTES, LARGEST_RESERVED_SHARE * expected));

    return was.known && is.known && is.value < expected - tolerance;
}

/* Firmware and EDAC name the same modules differently, so names count only where the list has become shorter. */
static bool name_missing_modules(const struct hwf_assessment *assessment, struct hwf_buffer *details)
{
    const struct hwf_devices *was = &assessment->expected->devices, *is = &assessment->facts->devices;
    HWF_AUTO_INDEX struct hwf_index present = {0};

    if (is->dimms.count == 0 || is->dimms.count >= was->dimms.count ||
        !hwf_text_equal(is->dimms.items[0].source, was->dimms.items[0].source))
        return false;
    HWF_EACH(module, is->dimms)
        hwf_index_set(&present, module->locator, NULL, 0);
    HWF_EACH(module, was->dimms)
        if (module->locator && hwf_index_find(&present, module->locator, NULL) < 0)
            hwf_buffer_printf(details, "; the module in %s is gone", module->locator);
    return true;
}

/* A baseline of the first release counts persistent modules as installed memory. */
static bool has_less_installed(const struct hwf_assessment *assessment)
{
    struct hwf_integer is = assessment->facts->topology.installed_memory_bytes;

    HWF_EACH(module, assessment->facts->devices.dimms)
        if (module->persistent.value)
            return false;
    return is.known && is.value < assessment->expected->topology.installed_memory_bytes.value;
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

/* The least that the loss of a module would take away. A kernel keeps some of every module for itself. */
static double module_bytes(const struct hwf_baseline *expected, double usable_bytes)
{
    double smallest = INFINITY;

    HWF_EACH(module, expected->devices.dimms)
        if (module->size_bytes.value > 0)
            smallest = fmin(smallest, module->size_bytes.value);
    if (isfinite(smallest) && !expected->topology.hypervisor)
        return USABLE_SHARE_OF_MODULE * smallest;
    return fmin(USABLE_SHARE_OF_MODULE * fmax(SMALLEST_MODULE_BYTES, usable_bytes / MAX_MODULES),
                LARGEST_RESERVED_SHARE * usable_bytes);
}

/* Memory behind CXL, or on the package, is added by a driver some time after the boot. */
static bool has_memory_that_comes_late(const struct hwf_topology *topology)
{
    HWF_EACH(node, topology->numa_nodes)
        if (node->memory_bytes.value > 0 && hwf_cpu_count(node->cpus) == 0)
            return true;
    return false;
}

static enum hwf_status severity_of_loss(struct hwf_assessment *assessment, double loss_bytes, bool modules_are_fewer)
{
    const struct hwf_baseline *expected = assessment->expected;
    double reserved = fmax((double)assessment->readings->crash_kernel_bytes - expected->crash_kernel_bytes.value, 0);
    const char *limits = assessment->readings->command_line.memory_limits;
    bool is_newly_limited = limits && !hwf_text_equal(limits, expected->memory_limits);

    if (!modules_are_fewer &&
        (is_newly_limited || loss_bytes - reserved < module_bytes(expected, expected->topology.memory_bytes.value)))
        return HWF_STATUS_WARNING;
    if (!modules_are_fewer && has_memory_that_comes_late(&expected->topology))
        return hwf_critical_after_boot(assessment, HWF_MEMORY_SHRUNK, "memory");
    return HWF_STATUS_CRITICAL;
}

void hwf_compare_memory(struct hwf_assessment *assessment)
{
    const struct hwf_topology *was = &assessment->expected->topology, *is = &assessment->facts->topology;
    struct hwf_integer expected = hwf_topology_host_memory(was), actual = hwf_topology_host_memory(is);
    HWF_AUTO_BUFFER struct hwf_buffer details = {0};

    if (!actual.known)
        hwf_keep(assessment, HWF_MEMORY_SHRUNK, "memory");
    if (!actual.known || !expected.known)
        return;

    /* One module of many can hide within the tolerance of the total, but not within that of its node. */
    bool a_node_shrank = name_shrunk_nodes(assessment, &details);
    bool modules_are_fewer = name_missing_modules(assessment, &details) || has_less_installed(assessment);
    double loss = (double)expected.value - (double)actual.value;
    bool lost_a_module = assessment->expected->devices.dimms.count > 0 && !is->hypervisor &&
                         loss >= module_bytes(assessment->expected, expected.value);
    if (!has_shrunk(assessment, expected, actual) &&
        !(loss > RESERVATION_BYTES && (a_node_shrank || modules_are_fewer || lost_a_module)))
        return;

    if (hwf_keep_if_unexplainable(assessment, HWF_MEMORY_SHRUNK, "memory", actual.value))
        return;

    enum hwf_status severity = severity_of_loss(assessment, loss, modules_are_fewer);
    struct hwf_finding *finding = hwf_report(
        assessment, HWF_MEMORY_SHRUNK, severity, "memory", json_integer(expected.value), json_integer(actual.value),
        "%s of memory are usable, and %s has %s%s%s", hwf_format_bytes(actual.value).text, assessment->origin,
        hwf_format_bytes(expected.value).text, hwf_buffer_text(&details),
        severity == HWF_STATUS_WARNING ? "; no module seems lost, so the kernel or firmware holds it" : "");
    /* The usable memory differs a little at each boot. */
    if (finding)
        finding->occurrence = hwf_text_format("%.0f GiB less", loss / HWF_GIB);
}
