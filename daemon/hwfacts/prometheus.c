#include "prometheus.h"

#include <ctype.h>

#include "base/build.h"
#include "base/file.h"
#include "base/hostlist.h"
#include "base/json.h"
#include "base/text.h"
#include "fleet/summary.h"
#include "nodes.h"
#include "remote.h"

#define TOKEN_VARIABLE "HWFACTS_PROMETHEUS_TOKEN"
#define MAX_TOKEN_BYTES (64 * HWF_KIB)

#define LABELLED(label, value, series) "label_replace(" series ", '" label "', '" value "', '', '')"
#define WITH_CLASS " * on (job, instance) group_left (class) topk by (job, instance) (1, hwfacts_node_info)"
/* The part after "or" serves rules of the first release. */
#define DOWN \
    "node:hwfacts_daemon:down or up == 0 and on (job) (up{job=~'.*hwfacts.*'} or count by (job) (hwfacts_node_info))"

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
     "sort(" LABELLED("kind", "speed", "min without (benchmark) (part:hwfacts_speed_ratio:outlier)") " or " LABELLED(
         "kind", "amount", "part:hwfacts_amount_ratio:outlier") ")"},
    {"findings", NULL, "hwfacts_health_finding * on (job, instance) group_left (class) node:hwfacts_class:info"},
    {"nodes", NULL,
     "max by (instance, class, status) (" LABELLED("status", "unreachable",
                                                   DOWN) " or on (job, instance) "
                                                         "(hwfacts_health_status == 1)" WITH_CLASS ")"},
    {"measured", NULL,
     "count by (instance) ({__name__=~'hwfacts_measured_(fp(64|32)_(scalar|simd)_flops_per_second|"
     "memory_((read|triad)_bytes_per_second|latency_seconds))'})"},
    {"minority_firmware", NULL, "node_firmware:hwfacts_version:minority"},
};

struct reader {
    struct remote *remote;
    bool has_credentials;
    struct hwf_strings warnings;
};

static void reader_clear(struct reader *reader)
{
    remote_free(reader->remote);
    hwf_strings_clear(&reader->warnings);
}

/* From a file or the environment, since anyone on the machine can read a command line. */
static int set_token(struct reader *reader, const char *path)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    HWF_AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    int r = !path ? 0 : fd < 0 ? -errno : hwf_file_read_fd(fd, MAX_TOKEN_BYTES, &text);
    if (r < 0)
        return CLI_FAIL(EXIT_USAGE, "--token-file: cannot read %s: %s", path, strerror(-r));
    hwf_buffer_add(&text, !path && getenv(TOKEN_VARIABLE) ? getenv(TOKEN_VARIABLE) : "");
    const char *token = text.data ? hwf_text_trim(text.data) : "", *end = token;
    while (isgraph((unsigned char)*end))
        end++;
    if (*end || (path && !*token))
        return CLI_FAIL(EXIT_USAGE, "%s must hold the token alone, as one word", path ? path : TOKEN_VARIABLE);
    reader->has_credentials |= *token != '\0';
    return *token && remote_set_token(reader->remote, token) < 0 ? CLI_FAIL(EXIT_UNKNOWN, "out of memory") : EXIT_OK;
}

static int refuse_answer(const struct reader *reader, unsigned status, const json_t *document)
{
    const char *complaint = json_string_value(json_object_get(document, "error"));

    if ((status == 401 || status == 403) && reader->has_credentials)
        return CLI_FAIL(EXIT_UNKNOWN, "Prometheus refuses the token or the password (status %u)", status);
    if (status == 401 || status == 403)
        return CLI_FAIL(
            EXIT_UNKNOWN,
            "Prometheus wants authentication (status %u); give a bearer token by --token-file or " TOKEN_VARIABLE
            ", or USER:PASSWORD@ in the URL",
            status);
    if (complaint && json_object_get(document, "errorType"))
        return CLI_FAIL(EXIT_UNKNOWN, "Prometheus could not answer: %s", complaint);
    if (status >= 500 || status == 429)
        return CLI_FAIL(EXIT_UNKNOWN, "Prometheus could not answer: status %u", status);
    return CLI_FAIL(EXIT_UNKNOWN,
                    "/api/v1/query was answered with status %u and no result; --prometheus takes the "
                    "address of Prometheus itself, like http://localhost:9090",
                    status);
}

/* Thanos and VictoriaMetrics answer with status 200 where some of their stores did not. */
static void note_warnings(struct reader *reader, const json_t *document)
{
    const json_t *warnings = json_object_get(document, "warnings");

    for (size_t i = 0; i < json_array_size(warnings) && reader->warnings.count < 10; i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));
        hwf_strings_add_unique(&reader->warnings, warning ? warning : "the answer has a warning");
    }
    if (json_is_true(json_object_get(document, "isPartial")))
        hwf_strings_add_unique(&reader->warnings, "the answer is partial, since a store did not answer");
}

static int ask(struct reader *reader, const char *expression, json_t **ret_series)
{
    HWF_CLEANUP(hwf_answer_clear) struct hwf_answer answer = {0};
    HWF_AUTO_JSON json_t *parameters = json_pack("{s:s}", "query", expression);
    const struct hwf_request request = {.method = "GET", .path = "/api/v1/query", .parameters = parameters};
    struct hwf_error error;

    int r = remote_ask(reader->remote, &request, &answer, &error);
    if (r < 0)
        return CLI_FAIL(r == -EINVAL ? EXIT_USAGE : EXIT_UNKNOWN, "%s", error.message);

    HWF_AUTO_JSON json_t *document = json_loads(hwf_buffer_text(&answer.body), 0, NULL);
    json_t *series = json_object_get(json_object_get(document, "data"), "result");
    if (answer.status != 200 || !json_is_array(series) || json_object_get(document, "errorType"))
        return refuse_answer(reader, answer.status, document);
    note_warnings(reader, document);
    *ret_series = json_incref(series);
    return EXIT_OK;
}

/* A site's own labels may be called like any key of ours. */
static json_t *item_of(const struct query *query, const json_t *series)
{
    static const char *const labels[] = {"instance", "class", "firmware", "version", "part",  "aspect",
                                         "kind",     "code",  "severity", "subject", "status"};
    const char *value = json_string_value(json_array_get(json_object_get(series, "value"), 1));
    json_t *item = json_object();

    for (size_t i = 0; i < HWF_COUNT(labels); i++)
        json_object_set(item, labels[i], json_object_get(json_object_get(series, "metric"), labels[i]));
    /* A value is a string, which holds a JSON number unless it is NaN or infinite. */
    if (query->value_key && value)
        json_object_set_new(item, query->value_key, json_loads(value, JSON_DECODE_ANY, NULL));
    return item;
}

static int read_lists(struct reader *reader, json_t *lists)
{
    for (const struct query *query = queries; query < queries + HWF_COUNT(queries); query++) {
        HWF_AUTO_JSON json_t *series = NULL;

        int status = ask(reader, query->expression, &series);
        if (status != EXIT_OK)
            return status;
        json_object_set_new(lists, query->list, json_array());
        for (size_t i = 0; i < json_array_size(series); i++)
            json_array_append_new(json_object_get(lists, query->list), item_of(query, json_array_get(series, i)));
    }
    return EXIT_OK;
}

static const char *label_of(const json_t *list, size_t index, const char *label)
{
    return json_string_value(json_object_get(json_array_get(list, index), label));
}

static int compare_instances(const char *a, const char *b)
{
    return strverscmp(a ? a : "", b ? b : "");
}

static int compare_findings(const void *a, const void *b)
{
    return compare_instances(((const struct hwf_fleet_finding *)a)->instance,
                             ((const struct hwf_fleet_finding *)b)->instance);
}

static int compare_nodes(const void *a, const void *b)
{
    return compare_instances(((const struct hwf_fleet_member *)a)->instance,
                             ((const struct hwf_fleet_member *)b)->instance);
}

static struct hwf_fleet_member *find_node(const struct hwf_fleet *fleet, const char *instance)
{
    const struct hwf_fleet_member key = {.instance = (char *)instance};

    return fleet->nodes.count > 0 ? bsearch(&key, fleet->nodes.items, fleet->nodes.count, sizeof key, compare_nodes)
                                  : NULL;
}

static bool add_problem(struct hwf_fleet_member *node, struct hwf_fleet_problem problem)
{
    struct hwf_fleet_problem *copy = node ? HWF_LIST_ADD(node->problems) : NULL;

    return !node || (copy && hwf_record_fill(&hwf_fleet_problem_record, copy, &problem) >= 0);
}

static bool complete_nodes(struct hwf_fleet *fleet, const json_t *measured)
{
    bool done = true;

    HWF_LIST_SORT(fleet->nodes, compare_nodes);
    for (size_t i = 0; i < json_array_size(measured); i++) {
        struct hwf_fleet_member *node = find_node(fleet, label_of(measured, i, "instance"));
        if (node)
            node->measured = hwf_flag(true);
    }
    HWF_EACH(node, fleet->nodes) {
        node->instance = node->instance ? node->instance : strdup("");
        node->name = node->instance ? strdup(node->instance) : NULL;
        node->problems.known = true;
        node->measured.known = node->status != HWF_NODE_UNREACHABLE;
        done &= node->name != NULL;
        if (node->status == HWF_NODE_UNREACHABLE)
            done &= add_problem(
                node, (struct hwf_fleet_problem){.code = "unreachable", .message = "Prometheus cannot scrape it"});
        else if (!node->measured.value)
            done &= add_problem(node, (struct hwf_fleet_problem){.code = "never_measured",
                                                                 .severity = HWF_STATUS_WARNING,
                                                                 .message = "never measured"});
    }
    return done;
}

static bool add_problems(struct hwf_fleet *fleet)
{
    bool done = true;

    HWF_LIST_SORT(fleet->findings, compare_findings);
    HWF_EACH(finding, fleet->findings) {
        int severity = finding->severity ? hwf_find_choice(hwf_status_names, finding->severity, NULL) : 0;

        done &= add_problem(find_node(fleet, finding->instance),
                            (struct hwf_fleet_problem){.code = finding->code,
                                                       .severity = HWF_MAX(severity, 0),
                                                       .subject = finding->subject,
                                                       .message = finding->code});
    }
    HWF_EACH(outlier, fleet->outliers) {
        bool is_slow = hwf_text_equal(outlier->kind, "speed");
        HWF_AUTO_FREE char *message =
            hwf_text_format("%s %s: %.0f%% of its class", is_slow ? "slow" : "short of",
                            outlier->aspect ? outlier->aspect : "", 100 * outlier->ratio.value);

        done &= add_problem(find_node(fleet, outlier->instance),
                            (struct hwf_fleet_problem){.code = is_slow ? "slower_than_class" : "unlike_class",
                                                       .severity = HWF_STATUS_WARNING,
                                                       .subject = outlier->part,
                                                       .message = message});
    }
    return done;
}

/* The host list of those items of LIST whose LABELS have the VALUES; NULL where none has. */
static char *hosts_with(const json_t *list, const char *const *labels, const char *const *values)
{
    HWF_AUTO_STRINGS struct hwf_strings names = {0};

    for (size_t i = 0; i < json_array_size(list); i++) {
        size_t equal = 0;

        while (labels[equal] && hwf_text_equal(label_of(list, i, labels[equal]), values[equal]))
            equal++;
        if (!labels[equal] && label_of(list, i, "instance"))
            hwf_strings_add(&names, label_of(list, i, "instance"));
    }
    return names.count > 0 ? hwf_hostlist_fold_short(&names) : NULL;
}

static void add_hosts(struct hwf_fleet *fleet, const json_t *lists)
{
    HWF_EACH(class, fleet->classes) {
        class->hosts = hosts_with(json_object_get(lists, "nodes"), (const char *[]){"class", NULL},
                                  (const char *[]){class->class});
        class->uncompared = class->nodes.value < HWF_MIN_CLASS_NODES;
    }
    HWF_EACH(mixed, fleet->mixed_firmware)
        mixed->hosts = hosts_with(json_object_get(lists, "minority_firmware"),
                                  (const char *[]){"class", "firmware", "version", NULL},
                                  (const char *[]){mixed->class, mixed->firmware, mixed->version});
}

/* An empty answer must not pass for a healthy fleet. */
static int check_emptiness(const struct hwf_fleet *fleet)
{
    if (fleet->classes.count > 0 || (fleet->nodes.count > 0 && fleet->nodes.count == fleet->unreachable.count))
        return EXIT_OK;
    if (fleet->warnings.count > 0)
        return CLI_FAIL(EXIT_UNKNOWN, "Prometheus gave only a partial answer: %s", fleet->warnings.items[0]);
    if (fleet->nodes.count == 0)
        return CLI_FAIL(EXIT_UNKNOWN, "this Prometheus has no hwfacts_node_info; let it scrape the nodes' port 10842");
    return CLI_FAIL(EXIT_UNKNOWN, "this Prometheus scrapes nodes but has not compared them; add " HWF_DATA_DIRECTORY
                                  "/prometheus/*.rules.yml to its rule_files, and wait for one evaluation");
}

int prometheus_read_fleet(const struct cli *cli, struct hwf_fleet *ret)
{
    const char *url = cli_option(cli, "prometheus");
    HWF_CLEANUP(reader_clear)
    struct reader reader = {.remote = remote_new(url, "Prometheus"), .has_credentials = strchr(url, '@')};
    HWF_AUTO_JSON json_t *lists = json_object();
    struct hwf_error error;
    int64_t timeout_usec;

    if (!reader.remote || !lists)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    int status = cli_timeout(cli, &timeout_usec);
    remote_set_timeout(reader.remote, timeout_usec);
    if (status == EXIT_OK)
        status = set_token(&reader, cli_option(cli, "token-file"));
    if (status == EXIT_OK)
        status = read_lists(&reader, lists);
    if (status != EXIT_OK)
        return status;
    if (hwf_record_from_json(&hwf_fleet_record, lists, ret, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot read Prometheus's answer: %s", error.message);

    HWF_SWAP(ret->warnings, reader.warnings);
    add_hosts(ret, lists);
    if (!complete_nodes(ret, json_object_get(lists, "measured")) || !add_problems(ret) || hwf_fleet_summarize(ret) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    return check_emptiness(ret);
}
