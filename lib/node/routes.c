/* What each route answers. */
#include "node/routes.h"

#include "assess/checks/check.h"
#include "base/json.h"
#include "base/text.h"
#include "match/capabilities.h"
#include "model/brief.h"
#include "render/events.h"
#include "render/page/page.h"
#include "render/page/test_report.h"

void hwf_answer_clear(struct hwf_answer *answer)
{
    hwf_buffer_clear(&answer->body);
    hwf_strings_clear(&answer->notes);
    *answer = (struct hwf_answer){0};
}

/* Takes DOCUMENT. */
static void answer_json(struct hwf_answer *answer, json_t *document)
{
    answer->content_type = HWF_TYPE_JSON;
    hwf_json_write(&answer->body, document);
    json_decref(document);
}

void hwf_answer_error(struct hwf_answer *answer, unsigned status, const char *format, ...)
{
    HWF_AUTO_BUFFER struct hwf_buffer message = {0};
    va_list arguments;

    va_start(arguments, format);
    hwf_buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    hwf_answer_clear(answer);
    answer->status = status;
    answer_json(answer, hwf_document(json_pack("{s:o}", "error", hwf_json_text(hwf_buffer_text(&message)))));
}

static void answer_failure(struct hwf_answer *answer, int code, const struct hwf_error *error)
{
    unsigned status = code == -EINVAL || code == -ERANGE ? 400 : code == -EBUSY || code == -ENODATA ? 409 : 500;

    hwf_answer_error(answer, status, "%s", error->message);
}

static int apply_parameters(const struct hwf_setting *table, void *settings, const json_t *parameters,
                            struct hwf_error *error)
{
    const char *key;
    json_t *value;

    json_object_foreach((json_t *)parameters, key, value) {
        /* A parameter replaces a list of the configuration's. */
        int r = hwf_settings_set(table, settings, key, "", error);
        if (r >= 0)
            r = hwf_settings_set(table, settings, key, json_string_value(value), error);
        if (r < 0)
            return r;
    }
    return 0;
}

static void answer_metrics(struct hwf_node *node, const struct hwf_target *target, HWF_UNUSED const json_t *parameters,
                           struct hwf_answer *answer)
{
    HWF_CLEANUP(hwf_metrics_clear) struct hwf_metrics metrics = {0};

    hwf_section_metrics(target->section, hwf_node_facts(node), &metrics);
    if (target->format == HWF_FORMAT_JSON) {
        answer_json(answer, hwf_document(json_pack("{s:o}", "metrics", hwf_metrics_to_json(&metrics))));
        return;
    }
    answer->content_type = HWF_TYPE_PROMETHEUS;
    hwf_metrics_write_text(&metrics, &answer->body);
}

/* Without indentation too, since a command reads a thousand of them. */
static void answer_brief(struct hwf_node *node, struct hwf_answer *answer)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};

    int r = hwf_record_fill(&hwf_facts_record, &facts, hwf_node_facts(node));
    hwf_facts_make_brief(&facts);
    HWF_AUTO_JSON json_t *document = r < 0 ? NULL : hwf_section_document(NULL, &facts);
    HWF_AUTO_FREE char *text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(15));
    answer->content_type = HWF_TYPE_JSON;
    answer->body.failed = !text;
    hwf_buffer_add(&answer->body, text ? text : "");
}

static void answer_section(struct hwf_node *node, const struct hwf_target *target, const json_t *parameters,
                           struct hwf_answer *answer)
{
    if (target->format == HWF_FORMAT_PROMETHEUS)
        answer_metrics(node, target, parameters, answer);
    else if (target->brief)
        answer_brief(node, answer);
    else
        answer_json(answer, hwf_section_document(target->section, hwf_node_facts(node)));
}

static const struct hwf_setting match_parameters[] = {
    {"q", HWF_SETTING_TEXT, 0, .help = "Terms that must all hold, such as cores>=64,memory>=256GiB,feature=avx512f."},
    {0},
};

static void answer_match(struct hwf_node *node, HWF_UNUSED const struct hwf_target *target, const json_t *parameters,
                         struct hwf_answer *answer)
{
    const char *query = json_string_value(json_object_get(parameters, "q"));
    struct hwf_error error;
    json_t *result;

    if (!query || json_object_size(parameters) > 1) {
        hwf_answer_error(answer, 400,
                         "/match takes one parameter, q, with commas between its terms: "
                         "/match?q=cores>=64,memory>=256GiB");
        return;
    }
    int r = hwf_match(hwf_node_facts(node), query, &result, &error);
    if (r < 0)
        answer_failure(answer, r, &error);
    else
        answer_json(answer, hwf_document(result));
}

static void answer_export(struct hwf_node *node, const struct hwf_target *target, const json_t *parameters,
                          struct hwf_answer *answer)
{
    struct hwf_export_input input = hwf_node_export_input(node);
    struct hwf_export_settings settings = {0};
    struct hwf_error error = {"out of memory"};

    int r = hwf_settings_copy(hwf_export_settings_table, &settings, input.settings);
    if (r >= 0)
        r = apply_parameters(hwf_export_settings_table, &settings, parameters, &error);
    input.settings = &settings;
    answer->content_type = target->export->content_type;
    if (r >= 0)
        r = target->export->write(&input, &answer->body, &answer->notes, &error);
    if (r < 0)
        answer_failure(answer, r, &error);
    hwf_settings_clear(hwf_export_settings_table, &settings);
}

static bool prepare_calibrate(struct hwf_node *node, HWF_UNUSED const json_t *parameters,
                              HWF_UNUSED struct hwf_answer *answer)
{
    hwf_node_prepare_calibration(node);
    return true;
}

static void answer_calibrate(struct hwf_node *node, HWF_UNUSED const struct hwf_target *target,
                             const json_t *parameters, struct hwf_answer *answer)
{
    struct hwf_calibration_request request = {0};
    struct hwf_error error = {"out of memory"};

    int r = hwf_settings_init(hwf_calibration_request_table, &request);
    if (r >= 0)
        r = apply_parameters(hwf_calibration_request_table, &request, parameters, &error);
    if (r >= 0)
        r = hwf_node_calibrate(node, &request, &error);
    if (r < 0)
        answer_failure(answer, r, &error);
    else
        answer_json(answer, hwf_section_document(hwf_section_find("calibration"), hwf_node_facts(node)));
    hwf_settings_clear(hwf_calibration_request_table, &request);
}

static void answer_progress(struct hwf_node *node, HWF_UNUSED const struct hwf_target *target,
                            HWF_UNUSED const json_t *parameters, struct hwf_answer *answer)
{
    HWF_CLEANUP(hwf_calibration_clear) struct hwf_calibration progress = {0};

    int r = hwf_node_progress(node, &progress);
    answer_json(answer, r < 0 ? NULL : hwf_document(hwf_record_to_json(&hwf_calibration_record, &progress)));
}

static void answer_test_progress(struct hwf_node *node, HWF_UNUSED const struct hwf_target *target,
                                 HWF_UNUSED const json_t *parameters, struct hwf_answer *answer)
{
    HWF_CLEANUP(hwf_test_clear) struct hwf_test progress = {0};

    int r = hwf_node_test_progress(node, &progress);
    answer_json(answer, r < 0 ? NULL : hwf_document(hwf_record_to_json(&hwf_test_record, &progress)));
}

static bool prepare_test(struct hwf_node *node, HWF_UNUSED const json_t *parameters,
                         HWF_UNUSED struct hwf_answer *answer)
{
    hwf_node_prepare_test(node);
    return true;
}

static void answer_test(struct hwf_node *node, const struct hwf_target *target, const json_t *parameters,
                        struct hwf_answer *answer)
{
    struct hwf_test_request request = {0};
    struct hwf_error error = {"out of memory"};

    int r = hwf_settings_init(hwf_test_request_table, &request);
    if (r >= 0)
        r = apply_parameters(hwf_test_request_table, &request, parameters, &error);
    if (r >= 0)
        r = hwf_node_test(node, &request, &error);
    if (r < 0)
        answer_failure(answer, r, &error);
    else
        answer_test_progress(node, target, parameters, answer);
    hwf_settings_clear(hwf_test_request_table, &request);
}

static void answer_test_report(struct hwf_node *node, HWF_UNUSED const struct hwf_target *target,
                               HWF_UNUSED const json_t *parameters, struct hwf_answer *answer)
{
    answer->content_type = HWF_TYPE_HTML;
    hwf_write_test_report(hwf_node_facts(node), hwf_node_events(node), &answer->body);
}

static bool prepare_accept(struct hwf_node *node, HWF_UNUSED const json_t *parameters,
                           HWF_UNUSED struct hwf_answer *answer)
{
    hwf_node_accept_baseline(node);
    return true;
}

static void answer_baseline(struct hwf_node *node, const struct hwf_target *target, HWF_UNUSED const json_t *parameters,
                            struct hwf_answer *answer)
{
    struct hwf_error error;

    int r = strcmp(target->route->method, "POST") == 0 ? hwf_node_accepted_baseline(node, &error) : 0;
    const struct hwf_baseline *baseline = hwf_node_baseline(node);
    if (r < 0)
        answer_failure(answer, r, &error);
    else if (baseline)
        answer_json(answer, hwf_document(hwf_record_to_json(hwf_baseline_format.record, baseline)));
    else
        hwf_answer_error(answer, 404,
                         "there is no baseline: one is taken when the probes have answered, and /health "
                         "says so if a stored one cannot be read");
}

static const struct hwf_setting resume_parameters[] = {
    {"drained-for", HWF_SETTING_TEXT, 0, .help = "The scheduler's reason, where hwfacts has drained the node."},
    {0},
};

static void answer_resume(struct hwf_node *node, const struct hwf_target *target, const json_t *parameters,
                          struct hwf_answer *answer)
{
    const char *reason = json_string_value(json_object_get(parameters, "drained-for"));
    const struct hwf_resume_input input = hwf_node_resume_input(node);
    HWF_CLEANUP(hwf_resume_clear) struct hwf_resume resume = {0};
    struct hwf_error error;

    int r = json_object_size(parameters) > (reason ? 1 : 0)
                ? HWF_FAIL(&error, -EINVAL, "/resume takes one parameter, drained-for")
                : hwf_resume_judge(&input, reason, &resume, &error);
    /* A node without state learns only here what it was drained for. Nobody on the network may put load on it. */
    if (r >= 0 && reason && target->trusted)
        hwf_node_test_for_drain(node, reason);
    if (r < 0)
        answer_failure(answer, r, &error);
    else
        answer_json(answer, hwf_document(hwf_record_to_json(&hwf_resume_record, &resume)));
}

static const struct hwf_setting clear_parameters[] = {
    {"finding", HWF_SETTING_TEXT, 0, .help = "CODE or CODE:SUBJECT, where the subject may hold * and ?."},
    {0},
};

static bool prepare_clear(struct hwf_node *node, const json_t *parameters, struct hwf_answer *answer)
{
    const char *pattern = json_string_value(json_object_get(parameters, "finding"));
    struct hwf_error error;

    int r = !pattern || !*pattern || json_object_size(parameters) > 1
                ? HWF_FAIL(&error, -EINVAL, "/clear takes one parameter, finding: /clear?finding=slow:core:3")
                : hwf_node_clear(node, pattern, &error);
    if (r < 0)
        answer_failure(answer, r, &error);
    return r >= 0;
}

/* Clearing nothing succeeds, since it also ends a drain that was forgotten. The note shows a mistyped subject. */
static void answer_clear(struct hwf_node *node, HWF_UNUSED const struct hwf_target *target, const json_t *parameters,
                         struct hwf_answer *answer)
{
    const char *pattern = json_string_value(json_object_get(parameters, "finding"));
    HWF_AUTO_FREE char *note = hwf_text_format("no finding matches '%.200s' now", pattern);
    bool matches = false;

    HWF_EACH(finding, hwf_node_facts(node)->health.silenced)
        matches |= hwf_pattern_matches(pattern, finding);
    if (!matches && note)
        hwf_strings_add(&answer->notes, note);
    answer_json(answer, hwf_section_document(hwf_section_find("health"), hwf_node_facts(node)));
}

static const struct hwf_setting events_parameters[] = {
    {"since", HWF_SETTING_TEXT, 0, .help = "The earliest time: RFC 3339, a day, or a duration before now such as 2h."},
    {"until", HWF_SETTING_TEXT, 0, .help = "The latest time, written in the same way."},
    {0},
};

static void answer_events(struct hwf_node *node, HWF_UNUSED const struct hwf_target *target, const json_t *parameters,
                          struct hwf_answer *answer)
{
    const char *since = json_string_value(json_object_get(parameters, "since"));
    const char *until = json_string_value(json_object_get(parameters, "until"));
    bool wants_json = hwf_text_equal(json_string_value(json_object_get(parameters, "format")), "json");
    struct hwf_time_range range;
    struct hwf_error error;

    int r = json_object_size(parameters) > (size_t)(since != NULL) + (until != NULL) + wants_json
                ? HWF_FAIL(&error, -EINVAL, "/events gives JSON, and takes the parameters since and until")
                : hwf_time_range_parse(since, until, hwf_time_now(), &range, &error);
    answer->content_type = HWF_TYPE_JSON;
    if (r < 0)
        answer_failure(answer, r, &error);
    else
        hwf_write_events(hwf_node_events(node), &range, &answer->body);
}

static void answer_page(struct hwf_node *node, HWF_UNUSED const struct hwf_target *target,
                        HWF_UNUSED const json_t *parameters, struct hwf_answer *answer)
{
    const struct hwf_page_input input = {.facts = hwf_node_facts(node),
                                         .baseline = hwf_node_baseline(node),
                                         .reference = hwf_node_resume_input(node).reference,
                                         .events = hwf_node_events(node)};

    answer->content_type = HWF_TYPE_HTML;
    hwf_render_page(&input, &answer->body);
}

/* No request is read before the topology is known. */
static void answer_ready(HWF_UNUSED struct hwf_node *node, const struct hwf_target *target,
                         HWF_UNUSED const json_t *parameters, struct hwf_answer *answer)
{
    HWF_CLEANUP(hwf_metrics_clear) struct hwf_metrics metrics = {0};

    if (target->format == HWF_FORMAT_JSON) {
        answer_json(answer, hwf_document(json_pack("{s:b}", "ready", true)));
        return;
    }
    hwf_metrics_flag(&metrics, "ready", "Whether the topology is known.", hwf_flag(true), NULL);
    answer->content_type = HWF_TYPE_PROMETHEUS;
    hwf_metrics_write_text(&metrics, &answer->body);
}

static void answer_openapi(HWF_UNUSED struct hwf_node *node, HWF_UNUSED const struct hwf_target *target,
                           HWF_UNUSED const json_t *parameters, struct hwf_answer *answer)
{
    answer_json(answer, hwf_openapi());
}

const struct hwf_route hwf_routes[] = {
    {"GET", "/metrics", "The metrics of every section", answer_metrics, .shape = HWF_SHAPE_METRICS,
     .usual_format = HWF_FORMAT_PROMETHEUS},
    {"GET", "/", NULL, answer_section, HWF_ROUTE_EACH_SECTION, .usual_format = HWF_FORMAT_JSON},
    {"GET", "/facts", "Every section", answer_section, .shape = HWF_SHAPE_FACTS, .usual_format = HWF_FORMAT_JSON},
    {"GET", "/match", "Whether the machine has what a job asks for", answer_match, .shape = HWF_SHAPE_MATCH,
     .parameters = match_parameters},
    {"GET", "/export/", NULL, answer_export, HWF_ROUTE_EACH_EXPORT, .parameters = hwf_export_settings_table},
    {"GET", "/events", "What has happened to the machine", answer_events, .shape = HWF_SHAPE_EVENTS,
     .parameters = events_parameters, .is_live = true},
    {"GET", "/resume", "Whether a drained node may go back to work", answer_resume, .shape = HWF_SHAPE_RESUME,
     .parameters = resume_parameters},
    {"GET", "/baseline", "What the machine is compared with", answer_baseline, .shape = HWF_SHAPE_BASELINE},
    {"POST", "/baseline", "Accept the machine as it is now", answer_baseline, .shape = HWF_SHAPE_BASELINE,
     .prepare = prepare_accept},
    {"POST", "/clear", "Clear findings until their fault happens anew", answer_clear, .shape = HWF_SHAPE_HEALTH,
     .parameters = clear_parameters, .prepare = prepare_clear},
    {"POST", "/calibration", "Measure at once", answer_calibrate, .shape = HWF_SHAPE_CALIBRATION,
     .parameters = hwf_calibration_request_table, .status = 202, .prepare = prepare_calibrate},
    {"GET", "/calibration/progress", "How far calibration is, without the results", answer_progress,
     .shape = HWF_SHAPE_CALIBRATION, .is_live = true},
    {"POST", "/test", "Test the machine at once", answer_test, .shape = HWF_SHAPE_TEST,
     .parameters = hwf_test_request_table, .status = 202, .prepare = prepare_test, .is_live = true},
    {"GET", "/test/progress", "How far the test that was last started is, with its failures alone",
     answer_test_progress, .shape = HWF_SHAPE_TEST, .is_live = true},
    {"GET", "/test/report", "The last test as a page to send to a vendor", answer_test_report, .is_live = true},
    {"GET", "/", "A page for people", answer_page},
    {"GET", "/-/ready", "Answers once the topology is known", answer_ready, .shape = HWF_SHAPE_READY,
     .usual_format = HWF_FORMAT_JSON},
    {"GET", "/openapi.json", "This description of the API", answer_openapi, .shape = HWF_SHAPE_OPENAPI},
    {0},
};

void hwf_route_answer(struct hwf_node *node, const struct hwf_target *target, const json_t *parameters,
                      struct hwf_answer *answer)
{
    if (answer->status != 0)
        return;
    answer->status = target->route->status ? target->route->status : 200;
    target->route->answer(node, target, parameters, answer);
    if (answer->body.failed)
        hwf_answer_error(answer, 500, "out of memory");
}
