#include <archive.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "cli.h"
#include "events/kernel/saved_log.h"
#include "render/sections.h"
#include "render/show/events.h"
#include "source.h"

#define BLOCK_BYTES (64 * HWF_KIB)
#define KMSG_DEVICE makedev(1, 11)

HWF_DEFINE_CLEANUP(struct archive *, archive_read_free)

static int archive_failure(struct archive *archive, struct hwf_error *error)
{
    const char *cause = archive_error_string(archive);

    return HWF_FAIL(error, -EIO, "%s", cause ? cause : "its compressed data is cut short or damaged");
}

/* Through libarchive, since rotated logs are compressed. */
static int copy_to_log(int fd, struct hwf_saved_log *log, struct hwf_error *error)
{
    HWF_CLEANUP(archive_read_freep) struct archive *archive = archive_read_new();
    struct archive_entry *entry;
    char block[BLOCK_BYTES];

    if (!archive)
        return HWF_NO_MEMORY(error);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    int r = archive_read_open_fd(archive, fd, BLOCK_BYTES);
    if (r == ARCHIVE_OK)
        r = archive_read_next_header(archive, &entry);
    if (r != ARCHIVE_OK)
        return r == ARCHIVE_EOF ? 0 : archive_failure(archive, error);

    for (ssize_t size; r == 0 && (size = archive_read_data(archive, block, sizeof block)) != 0;)
        r = size < 0 ? archive_failure(archive, error) : hwf_saved_log_write(log, block, size, error);
    return r;
}

static int read_file(const char *path, struct hwf_saved_log *log, struct hwf_error *error)
{
    struct stat status;

    HWF_AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 || fstat(fd, &status) < 0)
        return HWF_FAIL(error, -errno, "%s", strerror(errno));
    if (S_ISDIR(status.st_mode))
        return HWF_FAIL(error, -EISDIR, "it is a folder; name a file in it");
    if (S_ISCHR(status.st_mode) && status.st_rdev == KMSG_DEVICE)
        return HWF_FAIL(error, -EINVAL, "it never ends; run 'dmesg -r | hwfacts events --from -'");
    return copy_to_log(fd, log, error);
}

static int explain_file(struct cli *cli, const char *path, struct hwf_time_range range,
                        struct hwf_saved_log_result *ret)
{
    HWF_CLEANUP(hwf_config_clear) struct hwf_config config = {0};
    struct hwf_error error;

    if (cli->source->url)
        return CLI_FAIL(EXIT_USAGE, "--from reads a file, and asks no daemon; leave out --url");
    if (hwf_config_load(&cli->source->config, &config, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);

    HWF_CLEANUP(hwf_saved_log_freep)
    struct hwf_saved_log *log = hwf_saved_log_new(&config.events.kernel, range, hwf_time_now());
    int r = log ? read_file(path, log, &error) : HWF_NO_MEMORY(&error);
    if (r == 0)
        r = hwf_saved_log_finish(log, ret, &error);
    if (r < 0)
        return CLI_FAIL(r == -ENOMEM ? EXIT_UNKNOWN : EXIT_USAGE, "cannot read %s: %s",
                        strcmp(path, "-") == 0 ? "standard input" : path, error.message);
    HWF_EACH(note, ret->notes)
        cli_note("%s", *note);
    return EXIT_OK;
}

/* The times go as RFC 3339, since "yesterday" means the user's and not the daemon's. */
static int ask_node(struct cli *cli, struct hwf_time_range range, json_t **ret)
{
    HWF_AUTO_JSON json_t *parameters =
        json_pack("{s:s*, s:s*}", "since", range.since.known ? hwf_format_time(range.since).text : NULL, "until",
                  range.until.known ? hwf_format_time(range.until).text : NULL);

    return parameters ? cli_request_json(cli, "GET", "/events", parameters, ret)
                      : CLI_FAIL(EXIT_UNKNOWN, "out of memory");
}

static int run(struct cli *cli)
{
    HWF_CLEANUP(hwf_saved_log_result_clear) struct hwf_saved_log_result result = {0};
    HWF_AUTO_JSON json_t *document = NULL;
    const char *path = cli_option(cli, "from");
    struct hwf_time_range range;
    struct hwf_error error;

    if (hwf_time_range_parse(cli_option(cli, "since"), cli_option(cli, "until"), hwf_time_now(), &range, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "--%s", error.message);
    int status = path ? explain_file(cli, path, range, &result) : ask_node(cli, range, &document);
    if (status != EXIT_OK)
        return status;

    if (cli->json) {
        if (path)
            document = hwf_document(hwf_record_to_json(&hwf_events_record, &result.events));
        return document ? cli_print_json(document) : CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    }
    if (!path && hwf_record_from_json(&hwf_events_record, document, &result.events, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot read the daemon's events: %s", error.message);
    struct hwf_screen screen = cli_screen();
    hwf_show_events(&screen, &result.events, &result.stamps, range);
    return cli_print_screen(&screen);
}

static void more_help(void)
{
    puts(
        "\nA TIME is 2026-12-22, '2026-12-22 14:00', 2026-12-22T14:00:00Z, 14:00, 2h, '2h ago', today, yesterday or a\n"
        "weekday. Without a zone it is local. After --until, a day alone includes that day:\n"
        "  hwfacts events --since tuesday --until tuesday\n"
        "  dmesg | hwfacts events --from -");
}

static const struct cli_option options[] = {
    {.name = "since", .argument = "TIME", .help = "Leave out what happened before TIME."},
    {.name = "until", .argument = "TIME", .help = "Leave out what happened after TIME."},
    {.name = "from",
     .argument = "FILE",
     .help = "Explain a saved kernel log instead: dmesg, journalctl -k, syslog or raw records. - is standard input."},
    {0},
};

const struct command events_command = {
    .name = "events",
    .summary = "List hardware errors, findings, changes and boots, oldest first.",
    .options = options,
    .more_help = more_help,
    .run = run,
};
