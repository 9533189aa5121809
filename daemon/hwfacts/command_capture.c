#include <archive.h>
#include <archive_entry.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "capture_extras.h"
#include "discover/discover.h"
#include "source.h"

HWF_DEFINE_CLEANUP(struct archive *, archive_write_free)
HWF_DEFINE_CLEANUP(struct archive_entry *, archive_entry_free)

struct packer {
    struct archive *archive;
    struct hwf_buffer bytes;
    time_t now;
    size_t files;
};

static void packer_clear(struct packer *packer)
{
    archive_write_freep(&packer->archive);
    hwf_buffer_clear(&packer->bytes);
}

static la_ssize_t append_bytes(HWF_UNUSED struct archive *archive, void *userdata, const void *data, size_t length)
{
    struct hwf_buffer *bytes = userdata;

    hwf_buffer_write(bytes, data, length);
    return bytes->failed ? -1 : (la_ssize_t)length;
}

static int pack_entry(void *userdata, const struct hwf_entry *entry)
{
    static const mode_t modes[] = {
        [HWF_ENTRY_FOLDER] = AE_IFDIR | 0755,
        [HWF_ENTRY_FILE] = AE_IFREG | 0644,
        [HWF_ENTRY_LINK] = AE_IFLNK | 0777,
    };
    HWF_CLEANUP(archive_entry_freep) struct archive_entry *header = archive_entry_new();
    struct packer *packer = userdata;
    size_t length = entry->type == HWF_ENTRY_FILE ? entry->length : 0;

    if (!header)
        return -ENOMEM;
    archive_entry_copy_pathname(header, entry->path);
    archive_entry_set_mode(header, modes[entry->type]);
    archive_entry_set_mtime(header, packer->now, 0);
    archive_entry_set_size(header, (la_int64_t)length);
    if (entry->type == HWF_ENTRY_LINK)
        archive_entry_copy_symlink(header, entry->data);
    packer->files += entry->type == HWF_ENTRY_FILE;

    if (archive_write_header(packer->archive, header) < ARCHIVE_WARN)
        return -EIO;
    return length == 0 || archive_write_data(packer->archive, entry->data, length) == (la_ssize_t)length ? 0 : -EIO;
}

static int pack(const struct hwf_root *root, const struct hwf_capture_options *options, const char *path,
                struct packer *packer)
{
    const char *suffix = strrchr(path, '.');
    int filter = hwf_text_equal(suffix, ".xz") ? ARCHIVE_FILTER_XZ : ARCHIVE_FILTER_GZIP;
    struct archive *archive = packer->archive = archive_write_new();

    if (!archive || archive_write_set_format_gnutar(archive) != ARCHIVE_OK ||
        archive_write_add_filter(archive, hwf_text_equal(suffix, ".tar") ? ARCHIVE_FILTER_NONE : filter) !=
            ARCHIVE_OK ||
        archive_write_set_bytes_in_last_block(archive, 1) != ARCHIVE_OK ||
        archive_write_open(archive, &packer->bytes, NULL, append_bytes, NULL) != ARCHIVE_OK)
        return -EIO;

    int r = hwf_capture(root, options, pack_entry, packer);
    return r >= 0 && archive_write_close(archive) != ARCHIVE_OK ? -EIO : r;
}

static int write_out(const struct cli *cli, const char *path, const struct packer *packer)
{
    const struct hwf_buffer *bytes = &packer->bytes;

    if (strcmp(path, "-") == 0) {
        bool written = fwrite(bytes->data, 1, bytes->length, stdout) == bytes->length && fflush(stdout) == 0;
        return written ? EXIT_OK : CLI_FAIL(EXIT_UNKNOWN, "cannot write the recording: %s", strerror(errno));
    }
    int r = hwf_file_replace(AT_FDCWD, path, bytes->data, bytes->length);
    if (r < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot write %s: %s", path, strerror(-r));

    if (cli->json) {
        HWF_AUTO_JSON json_t *document = json_pack("{s:i, s:I, s:I}", "schema_version", HWF_SCHEMA_VERSION, "files",
                                                   (json_int_t)packer->files, "size_bytes", (json_int_t)bytes->length);
        return cli_print_json(document);
    }
    cli_note("wrote %zu files to %s (%s); read it with --sysroot", packer->files, path,
             hwf_format_bytes((int64_t)bytes->length).text);
    return EXIT_OK;
}

/* A mistake in the configuration must not keep an operator from a recording. */
static bool wants_serial_numbers(const struct cli *cli)
{
    HWF_CLEANUP(hwf_config_clear) struct hwf_config config = {0};
    struct hwf_error error;

    if (hwf_config_load(&cli->source->config, &config, &error) >= 0)
        return config.node.serial_numbers;
    cli_note("%s; serial numbers are left out", error.message);
    return false;
}

static int run(struct cli *cli)
{
    HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = NULL;
    HWF_CLEANUP(packer_clear) struct packer packer = {.now = time(NULL)};
    HWF_CLEANUP(hwf_capture_options_clear) struct hwf_capture_options options = {0};
    const char *path = cli->arguments.items[0];
    bool to_output = strcmp(path, "-") == 0;
    struct hwf_error error;

    /* The suffix is required so that a typo cannot replace another kind of file. */
    if (!to_output && !has_archive_name(path))
        return CLI_FAIL(EXIT_USAGE, "%s: a recording's name ends in .tar.gz, .tgz, .tar.xz or .tar, or is -", path);
    if (to_output && isatty(STDOUT_FILENO))
        return CLI_FAIL(EXIT_USAGE, "a terminal cannot show an archive: name a file, or redirect the output");
    if (hwf_hwloc_prepare() < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    if (hwf_machine_open(cli_sysroot(cli), &machine, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    if (!hwf_machine_root(machine))
        return CLI_FAIL(EXIT_USAGE, "hwloc XML has no files to capture; it is a recording as it is");

    options.serial_numbers = wants_serial_numbers(cli);
    if (capture_documents(cli, &options) < 0 || capture_kernel_log(hwf_machine_root(machine), &options) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");

    int r = pack(hwf_machine_root(machine), &options, path, &packer);
    if (r < 0) {
        const char *reason = packer.archive ? archive_error_string(packer.archive) : NULL;
        return CLI_FAIL(EXIT_UNKNOWN, "cannot pack the recording: %s", reason ? reason : strerror(-r));
    }
    return write_out(cli, path, &packer);
}

const struct command capture_command = {
    .name = "capture",
    .usage = "FILE.tar.gz",
    .summary = "Record this machine, its findings and its errors, for --sysroot or for a vendor.",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
