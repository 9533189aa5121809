#include "nodes.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/hostlist.h"
#include "base/json.h"
#include "base/text.h"
#include "fetch.h"
#include "hosts.h"
#include "model/brief.h"
#include "remote.h"

#define SUFFIX ".json"
#define MAX_TIMEOUT_USEC HWF_HOUR

struct walk {
    enum hwf_detail detail;
    cli_node_visitor *visit;
    void *userdata;
    struct hwf_strings addresses;
    json_t *indexes_by_hostname;
};

static void walk_clear(struct walk *walk)
{
    hwf_strings_clear(&walk->addresses);
    json_decref(walk->indexes_by_hostname);
}

static int note_hostname(struct walk *walk, const char *hostname, size_t index)
{
    if (!json_object_get(walk->indexes_by_hostname, hostname))
        json_object_set_new_nocheck(walk->indexes_by_hostname, hostname, json_array());
    return json_array_append_new(json_object_get(walk->indexes_by_hostname, hostname), json_integer(index)) < 0
               ? -ENOMEM
               : 0;
}

static void tell_shared_hostnames(const struct walk *walk)
{
    const char *hostname;
    json_t *indexes;

    json_object_foreach(walk->indexes_by_hostname, hostname, indexes) {
        HWF_AUTO_STRINGS struct hwf_strings addresses = {0};

        if (json_array_size(indexes) < 2)
            continue;
        for (size_t i = 0; i < json_array_size(indexes); i++)
            hwf_strings_add(&addresses, walk->addresses.items[json_integer_value(json_array_get(indexes, i))]);
        HWF_AUTO_FREE char *list = hwf_hostlist_fold_short(&addresses);
        cli_note("%zu nodes have the hostname %s: %s", addresses.count, hostname, list ? list : "");
    }
}

/* WHAT is the word for TEXT, for a message. */
static int hand_over(struct walk *walk, size_t index, const struct hwf_buffer *text, const char *what,
                     const char *reason)
{
    const char *address = walk->addresses.items[index];
    struct hwf_node_report node = {.index = index, .name = address, .address = address, .reason = reason};
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    struct hwf_error error;

    int r = text ? hwf_facts_parse_brief(hwf_buffer_text(text), text->length, walk->detail, &facts, &error) : 0;
    if (r == -ENOMEM)
        return r;
    if (r < 0) {
        hwf_error_set(&error, "%s cannot be used: %s", what, error.message);
        node.reason = error.message;
    }
    node.facts = node.reason ? NULL : &facts;

    HWF_AUTO_FREE char *hostname = hwf_text_fact(facts.topology.hostname);
    if (hostname && note_hostname(walk, hostname, index) < 0)
        return -ENOMEM;
    node.name = hostname ? hostname : address;
    return walk->visit(&node, walk->userdata);
}

static int on_answer(size_t index, const struct hwf_buffer *body, const char *reason, void *userdata)
{
    return hand_over(userdata, index, body, "its answer", reason);
}

static int ask_hosts(const struct cli *cli, const char *list, struct walk *walk)
{
    HWF_AUTO_STRINGS struct hwf_strings urls = {0};
    struct hwf_error error;
    int64_t timeout_usec;

    int status = cli_timeout(cli, &timeout_usec);
    if (status != EXIT_OK)
        return status;
    int r = hosts_expand(list, "/facts", &walk->addresses, &urls, &error);
    if (r < 0)
        return CLI_FAIL(r == -EINVAL ? EXIT_USAGE : EXIT_UNKNOWN, "--hosts: %s", error.message);
    if (fetch_all(&urls, timeout_usec, on_answer, walk, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "%s", error.message);
    return EXIT_OK;
}

static int list_files(DIR *folder, const char *path, struct hwf_strings *ret_names)
{
    HWF_AUTO_STRINGS struct hwf_strings others = {0};
    int r = 0;

    for (const struct dirent *entry; r >= 0 && (errno = 0, entry = readdir(folder));) {
        const char *suffix = strrchr(entry->d_name, '.');
        HWF_AUTO_FREE char *name = suffix ? strndup(entry->d_name, suffix - entry->d_name) : NULL;

        if (name && *name && strcmp(suffix, SUFFIX) == 0)
            r = hwf_strings_add(ret_names, name);
        else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            r = hwf_strings_add(&others, entry->d_name);
    }
    if (r < 0 || errno != 0)
        return r < 0 ? r : -errno;
    hwf_strings_sort(ret_names);

    HWF_AUTO_FREE char *list = others.count > 0 ? hwf_hostlist_fold_short(&others) : NULL;
    if (list)
        cli_note("not read, since a node's file in %s is called NAME" SUFFIX ": %s", path, list);
    return 0;
}

static int read_file(struct walk *walk, DIR *folder, size_t index)
{
    HWF_AUTO_FREE char *file = hwf_text_format("%s" SUFFIX, walk->addresses.items[index]);
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    struct hwf_error reason;

    int r = file ? hwf_file_read(dirfd(folder), file, FETCH_LIMIT_BYTES, &text) : -ENOMEM;
    if (r >= 0)
        return hand_over(walk, index, &text, file, NULL);
    if (r == -EFBIG)
        hwf_error_set(&reason, "%s has more than %s", file, hwf_format_bytes(FETCH_LIMIT_BYTES).text);
    else if (file)
        hwf_error_set(&reason, "%s cannot be read: %s", file, r == -EINVAL ? "it is no plain file" : strerror(-r));
    return r == -ENOMEM ? r : hand_over(walk, index, NULL, NULL, reason.message);
}

static int read_folder(const char *path, struct walk *walk)
{
    HWF_AUTO_DIR DIR *folder = opendir(path);

    if (!folder)
        return CLI_FAIL(EXIT_USAGE, "--from takes a folder of NAME" SUFFIX " files; cannot open %s: %s", path,
                        strerror(errno));
    int r = list_files(folder, path, &walk->addresses);
    if (r >= 0 && walk->addresses.count == 0)
        return CLI_FAIL(EXIT_UNKNOWN, "%s has no NAME" SUFFIX "; save 'hwfacts show --json' of each node there", path);
    for (size_t i = 0; r >= 0 && i < walk->addresses.count; i++)
        r = read_file(walk, folder, i);
    return r < 0 ? CLI_FAIL(EXIT_UNKNOWN, "cannot read the nodes in %s: %s", path, strerror(-r)) : EXIT_OK;
}

bool cli_has_many_nodes(const struct cli *cli)
{
    return cli->command->many_nodes && (cli_option(cli, "hosts") || cli_option(cli, "from"));
}

static int each_node(struct cli *cli, enum hwf_detail detail, cli_node_visitor *visit, void *userdata)
{
    HWF_CLEANUP(walk_clear)
    struct walk walk = {.detail = detail, .visit = visit, .userdata = userdata, .indexes_by_hostname = json_object()};
    const char *hosts = cli_option(cli, "hosts"), *folder = cli_option(cli, "from");

    if (!hosts && !folder)
        return CLI_FAIL(EXIT_USAGE, "name the nodes, like --hosts 'n[01-16]' or --from DIR");
    int status = hosts ? ask_hosts(cli, hosts, &walk) : read_folder(folder, &walk);
    if (status == EXIT_OK)
        tell_shared_hostnames(&walk);
    return status;
}

int cli_each_node(struct cli *cli, cli_node_visitor *visit, void *userdata)
{
    return each_node(cli, HWF_WITH_CORES, visit, userdata);
}

static int compare_node(const struct hwf_node_report *node, void *userdata)
{
    return hwf_comparison_add(userdata, node);
}

int cli_compare_nodes(struct cli *cli, struct hwf_comparison **ret)
{
    HWF_CLEANUP(hwf_comparison_freep) struct hwf_comparison *comparison = hwf_comparison_new();

    int status = comparison ? each_node(cli, HWF_WITHOUT_CORES, compare_node, comparison) : EXIT_OK;
    if (status != EXIT_OK)
        return status;
    if (!comparison || hwf_comparison_finish(comparison) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    *ret = HWF_TAKE(comparison);
    return EXIT_OK;
}

int cli_timeout(const struct cli *cli, int64_t *ret_usec)
{
    const char *text = cli_option(cli, "timeout");
    struct hwf_error error;

    *ret_usec = REMOTE_TIMEOUT_USEC;
    if (text && hwf_parse_duration(text, ret_usec, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "--timeout: %s", error.message);
    if (*ret_usec < HWF_MSEC || *ret_usec > MAX_TIMEOUT_USEC)
        return CLI_FAIL(EXIT_USAGE, "--timeout: give from 1ms to 1h");
    return EXIT_OK;
}
