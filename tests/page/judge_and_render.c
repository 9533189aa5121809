/*
 * Reads {facts, baseline}, runs the checks on them, and prints the page. So a test can show it faults that only a
 * vendor's library or a benchmark tells. Findings that the facts have already stay. With an argument, lists all codes.
 */
#include <stdio.h>

#include "assess/checks/check.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "render/page/page.h"

static int judge(struct hwf_facts *facts, const struct hwf_baseline *baseline)
{
    const struct hwf_readings readings = {.uptime_seconds = 1e6};
    const struct hwf_findings none = {0};
    struct hwf_health_settings settings = {0};
    struct hwf_assessment assessment = {.settings = &settings,
                                        .facts = facts,
                                        .readings = &readings,
                                        .baseline = baseline,
                                        .earlier = &none,
                                        .error_counts = json_object(),
                                        .now = hwf_time_now()};

    int r = hwf_settings_init(hwf_health_settings_table, &settings);
    if (r >= 0)
        r = hwf_assessment_run(&assessment);
    HWF_EACH(finding, assessment.found) {
        r = r < 0 ? r : hwf_findings_add(&facts->health.findings, finding);
        facts->health.status = hwf_status_worse(facts->health.status, finding->severity);
    }
    hwf_assessment_clear(&assessment);
    hwf_settings_clear(hwf_health_settings_table, &settings);
    return r;
}

int main(int argc, HWF_UNUSED char **argv)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    HWF_AUTO_BASELINE struct hwf_baseline baseline = {0};
    HWF_AUTO_BUFFER struct hwf_buffer page = {0};
    struct hwf_error error = {"out of memory"};

    if (argc > 1) {
        for (size_t i = 0; i < HWF_CODES; i++)
            puts(hwf_codes[i].name);
        return 0;
    }
    HWF_AUTO_JSON json_t *input = json_loadf(stdin, 0, NULL);
    if (hwf_record_from_json(&hwf_facts_record, json_object_get(input, "facts"), &facts, &error) < 0 ||
        hwf_record_from_json(&hwf_baseline_record, json_object_get(input, "baseline"), &baseline, &error) < 0 ||
        judge(&facts, &baseline) < 0) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    hwf_render_page(&(struct hwf_page_input){.facts = &facts, .baseline = &baseline}, &page);
    return page.failed || fputs(hwf_buffer_text(&page), stdout) < 0;
}
