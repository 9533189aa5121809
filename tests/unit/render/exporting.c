#include "exporting.h"

#include "base/clock.h"

void exported_clear(struct exported *exported)
{
    hwf_buffer_clear(&exported->text);
    hwf_buffer_clear(&exported->notes);
}

void export_settings_clear(struct hwf_export_settings *settings)
{
    hwf_settings_clear(hwf_export_settings_table, settings);
}

struct hwf_export_settings export_settings(const char *assignments)
{
    HWF_AUTO_STRINGS struct hwf_strings words = {0};
    struct hwf_export_settings settings = {0};
    struct hwf_error error;

    assert_int_equal(hwf_settings_init(hwf_export_settings_table, &settings), 0);
    assert_int_equal(hwf_strings_split(&words, assignments, " "), 0);
    HWF_EACH(word, words) {
        char *value = *word;
        const char *key = strsep(&value, "=");

        if (hwf_settings_set(hwf_export_settings_table, &settings, key, value, &error) < 0)
            fail_msg("%s", error.message);
    }
    return settings;
}

struct exported export_as(const char *format, const struct hwf_facts *facts, const char *assignments)
{
    HWF_CLEANUP(export_settings_clear) struct hwf_export_settings settings = export_settings(assignments);
    HWF_AUTO_STRINGS struct hwf_strings notes = {0};
    struct hwf_export_input input = {facts, &settings};
    struct exported out = {0};

    assert_int_equal(hwf_parse_time("2026-01-31T12:00:00.250Z", &input.now), 0);
    const struct hwf_export *row = hwf_find_row(hwf_exports, sizeof *row, format, "format", NULL);
    out.result = row->write(&input, &out.text, &notes, &out.error);
    hwf_buffer_add(&out.text, "");
    hwf_buffer_add(&out.notes, "");
    HWF_EACH(note, notes)
        hwf_buffer_printf(&out.notes, "%s\n", *note);
    return out;
}

static hwloc_bitmap_t cpus_of_cores(int first, int count, int all_cores, int threads)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    for (int thread = 0; thread < threads; thread++)
        hwloc_bitmap_set_range(cpus, thread * all_cores + first, thread * all_cores + first + count - 1);
    return cpus;
}

struct hwf_facts machine_with(int packages, int domains, int cores_per_package, int threads, const char *literal)
{
    struct hwf_facts facts = facts_literal("%s", literal);
    struct hwf_topology *topology = &facts.topology;
    int cores = packages * cores_per_package, per_domain = cores_per_package / domains;

    for (int i = 0; i < packages; i++)
        *HWF_LIST_ADD(topology->packages) =
            (struct hwf_cpu_group){i, cpus_of_cores(i * cores_per_package, cores_per_package, cores, threads)};
    for (int i = 0; i < packages * domains; i++) {
        hwloc_bitmap_t cpus = cpus_of_cores(i * per_domain, per_domain, cores, threads);

        *HWF_LIST_ADD(topology->numa_nodes) = (struct hwf_numa_node){.id = i, .cpus = cpus};
        *HWF_LIST_ADD(topology->caches) = (struct hwf_cache){.level = 3, .cpus = hwloc_bitmap_dup(cpus)};
    }
    for (int i = 0; i < cores; i++)
        *HWF_LIST_ADD(topology->cores) = (struct hwf_core){.id = i,
                                                           .package = hwf_integer(i / cores_per_package),
                                                           .numa_node = hwf_integer(i / per_domain),
                                                           .cpus = cpus_of_cores(i, 1, cores, threads)};
    return facts;
}
