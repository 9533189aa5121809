#include "assess/machine_settings.h"

#include "assess/parts.h"
#include "base/text.h"

#define HOST(member, name) .field = HWF_FIELD(hwf_host_settings, member, name)
#define GPU(member, name) .field = HWF_FIELD(hwf_gpu, member, name)
#define ALL_OF_HOST (HWF_AFFECTS_CORES | HWF_AFFECTS_MEMORY)
#define HOST_MEMORY (HWF_AFFECTS_MEMORY | HWF_AFFECTS_TRANSFERS)

/* Some drivers work out the highest clock anew at each boot, and for each chip. */
#define CLOCK_TOLERANCE 0.02

/* A setting without a row is compared too, under its key. */
static const struct hwf_machine_setting host_settings[] = {
    {HOST(governor, "frequency governor"), .affects = ALL_OF_HOST, .fast_text = {"performance"}},
    {HOST(energy_performance_preference, "energy preference"), .affects = ALL_OF_HOST, .fast_text = {"performance"}},
    {HOST(energy_performance_bias, "energy bias"), .affects = ALL_OF_HOST, .faster = -1},
    {HOST(frequency_limit_hz, "clock limit"), .tolerance = CLOCK_TOLERANCE, .affects = ALL_OF_HOST, .faster = 1},
    {HOST(turbo, "turbo"), .affects = ALL_OF_HOST, .faster = 1},
    {HOST(uncore_frequency_limit_hz, "uncore clock limit"), .affects = HOST_MEMORY, .faster = 1},
    {HOST(power_limit_watts, "CPU power limit"), .affects = ALL_OF_HOST, .faster = 1},
    /* Deep sleep slows an idle package's links, and its absence leaves busy cores less turbo. */
    {HOST(wake_latency_seconds, "wake-up time of the deepest sleep state"),
     .affects = ALL_OF_HOST | HWF_AFFECTS_TRANSFERS},
    {HOST(smt, "SMT"), .affects = ALL_OF_HOST},
    {HOST(mitigations, "mitigation of CPU vulnerabilities"), .is_fixed = true, .affects = ALL_OF_HOST, .faster = -1},
    {HOST(numa_nodes_per_package, "NUMA nodes per package (NPS or SNC)"), .is_fixed = true, .affects = HOST_MEMORY},
    {HOST(memory_transfers_per_second, "memory speed"), .is_fixed = true, .affects = HOST_MEMORY, .faster = 1},
    {HOST(transparent_huge_pages, "transparent huge pages"), .affects = HOST_MEMORY, .fast_text = {"always"}},
    {HOST(numa_balancing, "NUMA balancing"), .affects = HOST_MEMORY, .faster = -1},
    {HOST(iommu, "IOMMU mode"), .is_fixed = true, .affects = HWF_AFFECTS_TRANSFERS,
     .fast_text = {"off", "passthrough"}},
    {HOST(clock_source, "clock source")},
};

static const struct hwf_machine_setting gpu_settings[] = {
    {GPU(power_limit_watts, "power limit"), .affects = HWF_AFFECTS_GPU, .faster = 1},
    {GPU(persistence_mode, "persistence mode")},
    {GPU(virtualization, "virtualization"), .is_fixed = true, .affects = HWF_AFFECTS_GPU | HWF_AFFECTS_TRANSFERS,
     .fast_text = {"none", "passthrough"}},
    {GPU(ecc.enabled, "ECC"), .is_fixed = true, .affects = HWF_AFFECTS_GPU, .faster = -1},
    {GPU(partition_mode, "partition mode"), .is_routine = true, .affects = HWF_AFFECTS_GPU | HWF_AFFECTS_TRANSFERS},
};

static struct hwf_machine_setting host_setting_of(const struct hwf_field *field)
{
    for (size_t i = 0; i < HWF_COUNT(host_settings); i++)
        if (host_settings[i].field.offset == field->offset)
            return host_settings[i];

    struct hwf_machine_setting setting = {.field = *field, .affects = ALL_OF_HOST};
    setting.field.help = field->key;
    return setting;
}

struct hwf_host_settings hwf_settings_in_older_facts(const struct hwf_topology *topology,
                                                     const struct hwf_devices *devices)
{
    struct hwf_host_settings settings = {.governor = topology->cpu.governor,
                                         .transparent_huge_pages = topology->transparent_huge_pages};
    struct hwf_integer *slowest = &settings.memory_transfers_per_second;
    int64_t nodes = 0, packages = topology->counts.packages.value;

    HWF_EACH(module, devices->dimms)
        if (module->transfers_per_second.known &&
            (!slowest->known || module->transfers_per_second.value < slowest->value))
            *slowest = module->transfers_per_second;
    HWF_EACH(node, topology->numa_nodes)
        nodes += hwf_cpu_count(node->cpus) > 0;
    if (nodes > 0 && packages > 0)
        settings.numa_nodes_per_package = hwf_integer(nodes / packages);
    return settings;
}

/* The first release took its baseline early in a boot, before tuned or cpupower had set the governor. */
static bool was_not_tuned_yet(const struct hwf_baseline *expected, const struct hwf_setting_pair *pair)
{
    return !expected->accepted && hwf_text_equal(pair->is.text, "performance");
}

void hwf_pair_host_settings(const struct hwf_baseline *expected, const struct hwf_topology *topology,
                            const struct hwf_devices *devices, struct hwf_setting_pairs *ret)
{
    struct hwf_host_settings older_was = hwf_settings_in_older_facts(&expected->topology, &expected->devices);
    struct hwf_host_settings older_is = hwf_settings_in_older_facts(topology, devices);

    ret->count = 0;
    for (const struct hwf_field *field = hwf_host_settings_record.fields;
         field->key && ret->count < HWF_COUNT(ret->items); field++) {
        struct hwf_setting_pair *pair = &ret->items[ret->count++];
        struct hwf_field_value older = hwf_field_get(field, &older_was);

        *pair = (struct hwf_setting_pair){.setting = host_setting_of(field),
                                          .was = hwf_field_get(field, &expected->topology.settings),
                                          .is = hwf_field_get(field, &topology->settings)};
        /* Older facts are compared with their own kind, so that another way of reading is no change. */
        if (!hwf_field_is_known(pair->was) && hwf_field_differs(older, hwf_field_get(field, &older_is), 0) &&
            !was_not_tuned_yet(expected, pair))
            pair->was = older;
    }
}

/* A GPU without MIG has no partition mode. Its list of partitions shows that the library has answered. */
static struct hwf_field_value gpu_value(const struct hwf_field *field, const struct hwf_gpu *gpu)
{
    if (field->offset == offsetof(struct hwf_gpu, partition_mode) && !gpu->partition_mode && gpu->partitions.known)
        return (struct hwf_field_value){.text = "none"};
    return hwf_field_get(field, gpu);
}

void hwf_pair_gpu_settings(const struct hwf_gpu *was, const struct hwf_gpu *is, struct hwf_setting_pairs *ret)
{
    ret->count = 0;
    if (was->pci_id && is->pci_id && strcmp(was->pci_id, is->pci_id) != 0)
        return;
    for (const struct hwf_machine_setting *row = gpu_settings; row < gpu_settings + HWF_COUNT(gpu_settings); row++)
        ret->items[ret->count++] = (struct hwf_setting_pair){
            .setting = *row, .was = gpu_value(&row->field, was), .is = gpu_value(&row->field, is)};
}

bool hwf_setting_has_changed(const struct hwf_setting_pair *pair)
{
    return hwf_field_differs(pair->was, pair->is, pair->setting.tolerance);
}

bool hwf_setting_may_slow(const struct hwf_setting_pair *pair, unsigned affected)
{
    const struct hwf_machine_setting *setting = &pair->setting;

    if (!(setting->affects & affected) || !hwf_setting_has_changed(pair))
        return false;
    for (size_t i = 0; pair->is.text && i < HWF_COUNT(setting->fast_text); i++)
        if (hwf_text_equal(pair->is.text, setting->fast_text[i]))
            return false;
    return setting->faster * (pair->is.number.value - pair->was.number.value) <= 0;
}

static int learn(void *record, const struct hwf_setting_pairs *pairs, bool booting)
{
    bool changed = false;

    for (const struct hwf_setting_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        const struct hwf_field *field = &pair->setting.field;
        struct hwf_field_value value = hwf_field_is_known(pair->was) ? pair->was : pair->is;

        if (hwf_field_is_known(hwf_field_get(field, record)) || !hwf_field_is_known(value) ||
            pair->setting.is_routine || (booting && !pair->setting.is_fixed))
            continue;
        if (hwf_field_set(field, record, value) < 0)
            return -ENOMEM;
        changed = true;
    }
    return changed;
}

int hwf_baseline_learn_settings(struct hwf_baseline *baseline, const struct hwf_facts *facts, bool booting)
{
    HWF_AUTO_PAIRS struct hwf_pairs parts = {0};
    struct hwf_setting_pairs pairs;

    if (hwf_pairs_make(baseline, &facts->gpus, &facts->devices, &parts) < 0)
        return -ENOMEM;
    hwf_pair_host_settings(baseline, &facts->topology, &facts->devices, &pairs);
    int changed = learn(&baseline->topology.settings, &pairs, booting);

    for (size_t i = 0; changed >= 0 && i < baseline->gpus.gpus.count; i++) {
        if (parts.gpus[i] < 0)
            continue;
        hwf_pair_gpu_settings(&baseline->gpus.gpus.items[i], &facts->gpus.gpus.items[parts.gpus[i]], &pairs);
        int r = learn(&baseline->gpus.gpus.items[i], &pairs, booting);
        changed = r != 0 ? r : changed;
    }
    return changed;
}

static void forget_early(const struct hwf_machine_setting *setting, void *record)
{
    if (!setting->is_fixed && !setting->is_routine)
        hwf_field_set(&setting->field, record, (struct hwf_field_value){0});
}

void hwf_host_forget_early_settings(struct hwf_topology *topology)
{
    for (const struct hwf_field *field = hwf_host_settings_record.fields; field->key; field++) {
        struct hwf_machine_setting setting = host_setting_of(field);
        forget_early(&setting, &topology->settings);
    }
    free(HWF_TAKE(topology->cpu.governor));
    free(HWF_TAKE(topology->transparent_huge_pages));
}

void hwf_gpu_forget_early_settings(struct hwf_gpu *gpu)
{
    for (size_t i = 0; i < HWF_COUNT(gpu_settings); i++)
        forget_early(&gpu_settings[i], gpu);
}
