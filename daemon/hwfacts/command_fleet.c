/* Prometheus does the comparing, by the recording rules. This only reads what they recorded. */
#include "base/build.h"
#include "base/text.h"
#include "cli.h"
#include "remote.h"
#include "render/show/show.h"

#define WITH_KIND(kind, series) "label_replace(" series ", 'kind', '" kind "', '', '')"

/* The labels of each series are the keys of one item of a list, and its value is one more. */
static const struct query {
    const char *list;
    const char *value_key; /* NULL where the value says nothing */
    const char *expression;
} queries[] = {
    {"classes", "nodes", "sort_desc(class:hwfacts_nodes:count)"},
    {"uncompared", NULL, "node:hwfacts_class:tiny"},
    {"mixed_firmware", "nodes",
     "sort_desc(class_firmware:hwfacts_nodes:count and on (class, firmware) "
     "count by (class, firmware) (class_firmware:hwfacts_nodes:count) > 1)"},
    {"outliers", "ratio",
     "sort(" WITH_KIND("speed", "min without (benchmark) (part:hwfacts_speed_ratio:outlier)") " or " WITH_KIND(
         "amount", "part:hwfacts_amount_ratio:outlier") ")"},
    {"findings", NULL, "hwfacts_health_finding * on (job, instance) group_left (class) node:hwfacts_class:info"},
};

static int ask(struct remote *prometheus, const char *expression, json_t **ret_series)
{
    HWF_CLEANUP(hwf_answer_clear) struct hwf_answer answer = {0};
    HWF_AUTO_JSON json_t *parameters = json_pack("{s:s}", "query", expression);
    struct hwf_error error;

    int r = remote_ask(prometheus, &(struct hwf_request){"GET", "/api/v1/query", parameters}, &answer, &error);
    if (r < 0)
        return CLI_FAIL(r == -EINVAL ? EXIT_USAGE : EXIT_UNKNOWN, "%s", error.message);

    HWF_AUTO_JSON json_t *document = json_loads(hwf_buffer_text(&answer.body), 0, NULL);
    const char *complaint = json_string_value(json_object_get(document, "error"));
    json_t *series = json_object_get(json_object_get(document, "data"), "result");
    if (complaint && json_object_get(document, "errorType"))
        return CLI_FAIL(EXIT_UNKNOWN, "Prometheus could not answer: %s", complaint);
    if (!json_is_array(series))
        return CLI_FAIL(EXIT_UNKNOWN,
                        "/api/v1/query was answered with status %u and no result; --prometheus takes the "
                        "address of Prometheus itself, like http://localhost:9090",
                        answer.status);
    *ret_series = json_incref(series);
    return EXIT_OK;
}

static json_t *items_of(const struct query *query, const json_t *all_series)
{
    json_t *items = json_array(), *series;
    size_t index;

    json_array_foreach(all_series, index, series) {
        json_t *item = json_object_get(series, "metric");
        const char *value = json_string_value(json_array_get(json_object_get(series, "value"), 1));

        /* A value is a string, which holds a JSON number unless it is NaN or infinite. */
        if (query->value_key && value)
            json_object_set_new(item, query->value_key, json_loads(value, JSON_DECODE_ANY, NULL));
        json_array_append(items, item);
    }
    return items;
}

static int compare_findings(const void *a, const void *b)
{
    const struct hwf_fleet_finding *first = a, *second = b;

    return strverscmp(first->instance ? first->instance : "", second->instance ? second->instance : "");
}

static int read_fleet(struct remote *prometheus, struct hwf_fleet *ret)
{
    HWF_AUTO_JSON json_t *lists = json_object();
    struct hwf_error error;

    for (size_t i = 0; i < HWF_COUNT(queries); i++) {
        HWF_AUTO_JSON json_t *series = NULL;
        int status = ask(prometheus, queries[i].expression, &series);
        if (status != EXIT_OK)
            return status;
        json_object_set_new(lists, queries[i].list, items_of(&queries[i], series));
    }
    if (hwf_record_from_json(&hwf_fleet_record, lists, ret, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot read Prometheus's answer: %s", error.message);
    HWF_LIST_SORT(ret->findings, compare_findings);
    return EXIT_OK;
}

/* An empty answer must not pass for a healthy fleet. */
static int explain_emptiness(struct remote *prometheus)
{
    HWF_AUTO_JSON json_t *series = NULL;

    int status = ask(prometheus, "count(hwfacts_node_info)", &series);
    if (status != EXIT_OK)
        return status;
    if (json_array_size(series) == 0)
        return CLI_FAIL(EXIT_UNKNOWN, "this Prometheus has no hwfacts_node_info; let it scrape the nodes' port 10842");
    return CLI_FAIL(EXIT_UNKNOWN, "this Prometheus scrapes nodes but has not compared them; add " HWF_DATA_DIRECTORY
                                  "/prometheus/*.rules.yml to its rule_files, and wait for one evaluation");
}

static int verdict(const struct hwf_fleet *fleet)
{
    int status = fleet->outliers.count > 0 ? EXIT_WARNING : EXIT_OK;

    HWF_EACH(finding, fleet->findings)
        if (hwf_text_equal(finding->severity, "critical"))
            return EXIT_CRITICAL;
        else if (hwf_text_equal(finding->severity, "warning"))
            status = EXIT_WARNING;
    return status;
}

static int print(const struct cli *cli, const struct hwf_fleet *fleet)
{
    if (cli->json) {
        HWF_AUTO_JSON json_t *document = hwf_document(hwf_record_to_json(&hwf_fleet_record, fleet));
        return cli_print_json(document);
    }
    struct hwf_screen screen = cli_screen();
    hwf_show_fleet(&screen, fleet);
    return cli_print_screen(&screen);
}

static int run(struct cli *cli)
{
    HWF_CLEANUP(hwf_fleet_clear) struct hwf_fleet fleet = {0};
    const char *url = cli_option(cli, "prometheus");

    if (!url)
        return CLI_FAIL(EXIT_USAGE,
                        "name the Prometheus that scrapes the nodes, like --prometheus http://localhost:9090");
    HWF_CLEANUP(remote_freep) struct remote *prometheus = remote_new(url, "Prometheus");
    if (!prometheus)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");

    int status = read_fleet(prometheus, &fleet);
    if (status == EXIT_OK)
        status = fleet.classes.count > 0 ? print(cli, &fleet) : explain_emptiness(prometheus);
    return status == EXIT_OK ? verdict(&fleet) : status;
}

const struct command fleet_command = {
    .name = "fleet",
    .usage = "--prometheus URL",
    .summary = "List the classes of nodes, and name each outlier and its part.",
    .options =
        (const struct cli_option[]){{"prometheus", "URL", "The Prometheus that has the nodes' metrics and the rules."},
                                    {0}},
    .run = run,
};
