#include "store/journal.h"

#include "base/file.h"
#include "base/source.h"

static struct stat look_at(const char *path)
{
    struct stat status;

    return stat(path, &status) < 0 ? (struct stat){0} : status;
}

static int take_lines(struct hwf_journal *journal, FILE *file, int (*take)(void *userdata, void *record),
                      void *userdata)
{
    const struct hwf_state_format *format = journal->format;
    HWF_AUTO_FREE void *record = calloc(1, format->record->size);
    HWF_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    int r = record ? 0 : -ENOMEM;

    for (ssize_t length; r >= 0 && (length = getline(&line, &capacity, file)) > 0;) {
        journal->is_torn = line[length - 1] != '\n';
        int code = hwf_state_decode(format, line, length, record, NULL);
        journal->is_damaged |= code < 0 && !journal->is_torn;
        r = code >= 0 ? take(userdata, record) : code == -ENOMEM ? code : 0;
        hwf_record_clear(format->record, record);
    }
    return r < 0 || feof(file) ? r : -EIO;
}

static int read_file(struct hwf_journal *journal, int (*take)(void *userdata, void *record), void *userdata)
{
    int r = hwf_source_enter(journal->path);
    if (r < 0)
        return r;
    HWF_AUTO_CLOSE int fd = open(journal->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, &journal->seen) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : -errno;

    journal->is_damaged = !S_ISREG(journal->seen.st_mode) || journal->seen.st_size > HWF_STATE_FILE_LIMIT;
    if (journal->is_damaged)
        return 0;
    HWF_AUTO_FILE FILE *file = fdopen(fd, "r");
    if (!file)
        return -ENOMEM;
    hwf_take_fd(&fd);
    return take_lines(journal, file, take, userdata);
}

int hwf_journal_read(struct hwf_journal *journal, int (*take)(void *userdata, void *record), void *userdata,
                     struct hwf_error *error)
{
    *journal = (struct hwf_journal){.format = journal->format, .path = journal->path};

    int r = read_file(journal, take, userdata);
    return r < 0 ? HWF_FAIL(error, r, "cannot read %s: %s", journal->path, strerror(-r)) : 0;
}

bool hwf_journal_has_changed(const struct hwf_journal *journal)
{
    struct stat old = journal->seen, now = look_at(journal->path);

    return old.st_ino != now.st_ino || old.st_size != now.st_size || old.st_ctim.tv_sec != now.st_ctim.tv_sec ||
           old.st_ctim.tv_nsec != now.st_ctim.tv_nsec;
}

int hwf_journal_append(struct hwf_journal *journal, const struct hwf_buffer *lines, struct hwf_error *error)
{
    if (journal->is_torn || journal->is_damaged || hwf_journal_has_changed(journal))
        return -ESTALE;

    /* A file that root's command made cannot be opened by the daemon's user, but it can be replaced. */
    HWF_AUTO_CLOSE int fd = open(journal->path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return -ESTALE;

    int r = 0;
    if (dprintf(fd, "%s", hwf_buffer_text(lines)) != (int)lines->length || fdatasync(fd) < 0) {
        r = HWF_FAIL(error, -errno, "cannot write %s: %s", journal->path, strerror(errno));
        journal->is_torn = ftruncate(fd, journal->seen.st_size) < 0;
    }
    fstat(fd, &journal->seen);
    return r;
}

int hwf_journal_replace(struct hwf_journal *journal, const struct hwf_buffer *lines, struct hwf_error *error)
{
    int kept = journal->is_damaged ? hwf_store_keep_unreadable(journal->path, error) : 0;
    if (kept < 0)
        return kept;
    journal->is_damaged = false;

    int r = hwf_file_replace(AT_FDCWD, journal->path, hwf_buffer_text(lines), lines->length);
    if (r < 0)
        return HWF_FAIL(error, r, "cannot write %s: %s", journal->path, strerror(-r));
    journal->seen = look_at(journal->path);
    journal->is_torn = false;
    return kept;
}
