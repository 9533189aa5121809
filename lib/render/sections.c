#include "render/sections.h"

#include "base/build.h"
#include "base/cleanup.h"
#include "match/capabilities.h"
#include "render/show/show.h"

#define OF_THE_FACTS(section) \
    .name = #section, .record = &hwf_##section##_record, .offset = offsetof(struct hwf_facts, section), \
    .metrics = hwf_metrics_##section, .show = hwf_show_##section, .brief = hwf_brief_##section

const struct hwf_section hwf_sections[] = {
    {OF_THE_FACTS(topology), .summary = "CPUs, caches and memory"},
    {OF_THE_FACTS(gpus), .summary = "GPUs, and the vendor libraries that describe them", .needs_probes = true},
    {OF_THE_FACTS(opencl), .summary = "OpenCL platforms and devices", .needs_probes = true},
    {OF_THE_FACTS(pim), .summary = "UPMEM processing-in-memory ranks"},
    {OF_THE_FACTS(devices), .summary = "Cards, memory modules and firmware"},
    {OF_THE_FACTS(calibration), .summary = "What was measured, and what calibration is doing", .needs_probes = true},
    {OF_THE_FACTS(health), .summary = "Whether the machine is still what it was", .needs_probes = true},
    {OF_THE_FACTS(test), .summary = "The last test, and what screening has covered"},
    {
        .name = "capabilities",
        .summary = "What jobs ask for, in one flat document",
        .needs_probes = true,
        .derive = hwf_capabilities_to_json,
        .schema = hwf_capabilities_schema,
        .metrics = hwf_metrics_capabilities,
        .show = hwf_show_capabilities,
    },
    {0},
};

const struct hwf_section *hwf_section_find(const char *name)
{
    for (const struct hwf_section *section = hwf_sections; section->name; section++)
        if (strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

json_t *hwf_document(json_t *content)
{
    HWF_AUTO_JSON json_t *document = json_pack("{s:i}", "schema_version", HWF_SCHEMA_VERSION);

    return json_object_update_new(document, content) < 0 ? NULL : HWF_TAKE(document);
}

json_t *hwf_section_document(const struct hwf_section *section, const struct hwf_facts *facts)
{
    if (section && section->derive)
        return hwf_document(section->derive(facts));
    if (section)
        return hwf_document(hwf_record_to_json(section->record, (const char *)facts + section->offset));

    HWF_AUTO_JSON json_t *all = json_object();
    for (section = hwf_sections; section->name; section++)
        if (json_object_set_new(all, section->name, hwf_section_document(section, facts)) < 0)
            return NULL;
    return hwf_document(HWF_TAKE(all));
}

void hwf_section_metrics(const struct hwf_section *section, const struct hwf_facts *facts, struct hwf_metrics *metrics)
{
    if (section) {
        section->metrics(metrics, facts);
        return;
    }
    hwf_metrics_info(metrics, "build_info", "The version of hwfacts.", HWF_LABELS("version", HWF_VERSION));
    for (section = hwf_sections; section->name; section++)
        section->metrics(metrics, facts);
    hwf_metrics_remedies(metrics, facts);
    hwf_metrics_events(metrics, facts);
}

void hwf_section_show(const struct hwf_section *section, const struct hwf_facts *facts, struct hwf_screen *screen)
{
    if (section) {
        section->show(screen, facts);
        return;
    }
    hwf_screen_heading(screen, "%s", facts->topology.hostname ? facts->topology.hostname : "A machine without a name");
    for (section = hwf_sections; section->name; section++)
        if (section->brief)
            section->brief(screen, facts);
}
