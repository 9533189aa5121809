#include "unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "cli.h"

/* A recording has about 60 entries for each CPU. */
#define MAX_ENTRIES 250000
#define MAX_BYTES (256 * HWF_MIB)
#define MAX_PATH_BYTES 1024
/* Nothing may land outside the folder, and each folder must be an entry of its own, so that it counts. */
#define EXTRACT_FLAGS \
    (ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS | \
     ARCHIVE_EXTRACT_NO_AUTODIR | ARCHIVE_EXTRACT_NO_OVERWRITE)

HWF_DEFINE_CLEANUP(struct archive *, archive_read_free)

bool has_archive_name(const char *path)
{
    return fnmatch("*.@(tar.gz|tgz|tar.xz|tar)", path, FNM_EXTMATCH) == 0;
}

static int remove_entry(const char *path, HWF_UNUSED const struct stat *status, HWF_UNUSED int type,
                        HWF_UNUSED struct FTW *walk)
{
    (void)remove(path);
    return 0;
}

/* The kernel closes the pipe even when a signal ends this process, so nothing is left behind. */
static int start_remover(struct unpacked *unpacked)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    unpacked->pipe_fd = ends[1];
    unpacked->remover = fork();
    if (unpacked->remover == 0) {
        setsid();
        close(ends[1]);
        (void)TEMP_FAILURE_RETRY(read(ends[0], &(char){0}, 1));
        _exit(nftw(unpacked->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS));
    }
    close(ends[0]);
    return unpacked->remover;
}

/* Into the working directory, since libarchive's guards work on relative paths alone. */
static int extract(int fd, struct hwf_error *error)
{
    HWF_CLEANUP(archive_read_freep) struct archive *archive = archive_read_new();
    struct archive_entry *entry;
    int64_t entries = 0, bytes = 0;

    if (!archive)
        return HWF_NO_MEMORY(error);
    archive_read_support_format_tar(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    int r = archive_read_open_fd(archive, fd, 64 * HWF_KIB);
    while (r == ARCHIVE_OK && (r = archive_read_next_header(archive, &entry)) == ARCHIVE_OK) {
        const char *name = archive_entry_pathname(entry);
        mode_t type = archive_entry_filetype(entry);

        if (++entries > MAX_ENTRIES || archive_entry_size(entry) > MAX_BYTES - bytes || !name ||
            strlen(name) > MAX_PATH_BYTES)
            return HWF_FAIL(error, -EINVAL, "it exceeds the limit of %d entries, %s, or %d bytes for a path",
                            MAX_ENTRIES, hwf_format_bytes(MAX_BYTES).text, MAX_PATH_BYTES);
        if (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK && !archive_entry_hardlink(entry))
            return HWF_FAIL(error, -EINVAL, "%.200s is no file, folder or link", name);
        bytes += archive_entry_size(entry);
        archive_entry_set_perm(entry, 0700);
        if (archive_read_extract(archive, entry, EXTRACT_FLAGS) != ARCHIVE_OK)
            return HWF_FAIL(error, -EINVAL, "%.200s: %s", name, archive_error_string(archive));
    }
    if (r != ARCHIVE_EOF)
        return HWF_FAIL(error, -EINVAL, "it is damaged or cut short: %s", archive_error_string(archive));
    if (access("proc", F_OK) < 0 && access("sys", F_OK) < 0)
        return HWF_FAIL(error, -EINVAL, "it is no recording: it has neither proc/ nor sys/ at its top");
    return 0;
}

int unpack_sysroot(const char **sysroot, struct unpacked *ret)
{
    const char *path = *sysroot, *named = getenv("TMPDIR"), *parent = named && *named ? named : P_tmpdir;
    struct hwf_error error;
    struct stat status;

    if (!path || !has_archive_name(path) || stat(path, &status) < 0 || S_ISDIR(status.st_mode))
        return EXIT_OK;
    HWF_AUTO_CLOSE int here = open(".", O_PATH | O_CLOEXEC), fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return CLI_FAIL(EXIT_USAGE, "cannot open the recording %s: %s", path, strerror(errno));
    *sysroot = ret->folder = hwf_text_format("%s/hwfacts.XXXXXX", parent);
    if (!ret->folder || !mkdtemp(ret->folder) || start_remover(ret) < 0 || chdir(ret->folder) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot make a folder in %s to unpack %s: %s", parent, path, strerror(errno));

    int r = extract(fd, &error);
    if (here >= 0 && fchdir(here) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot return to the working directory: %s", strerror(errno));
    return r < 0 ? CLI_FAIL(EXIT_USAGE, "cannot unpack %s: %s", path, error.message) : EXIT_OK;
}

void unpacked_clear(struct unpacked *unpacked)
{
    if (unpacked->remover > 0) {
        close(unpacked->pipe_fd);
        TEMP_FAILURE_RETRY(waitpid(unpacked->remover, NULL, 0));
    }
    free(unpacked->folder);
}
