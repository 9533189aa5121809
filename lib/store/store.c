/* The envelope of a state file: {"format": "hwfacts-NAME", "format_version": N, "written_by": ..., "data": {...}} */
#include "store/store.h"

#include "base/build.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/source.h"
#include "base/text.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>

static void drop_unknown(json_t *json)
{
    const char *key;
    json_t *value;
    void *next;

    for (size_t i = 0; i < json_array_size(json); i++)
        drop_unknown(json_array_get(json, i));
    json_object_foreach_safe(json, next, key, value) {
        drop_unknown(value);
        if (json_is_null(value) || (json_is_object(value) && json_object_size(value) == 0))
            json_object_del(json, key);
    }
}

int hwf_state_encode(const struct hwf_state_format *format, const void *value, struct hwf_buffer *out)
{
    HWF_AUTO_JSON json_t *envelope =
        json_pack("{s:s+, s:i, s:s, s:o}", "format", "hwfacts-", format->name, "format_version", format->version,
                  "written_by", HWF_VERSION, "data", hwf_record_to_json(format->record, value));
    if (!envelope)
        return -ENOMEM;
    if (format->one_line)
        drop_unknown(envelope);

    /* With all 17 digits, so that each number reads back as it was. */
    HWF_AUTO_FREE char *text = json_dumps(envelope, format->one_line ? JSON_COMPACT : JSON_INDENT(2));
    if (!text)
        return -ENOMEM;
    hwf_buffer_printf(out, "%s\n", text);
    return out->failed ? -ENOMEM : 0;
}

int hwf_state_decode(const struct hwf_state_format *format, const char *text, size_t length, void *ret,
                     struct hwf_error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct hwf_error cause;
    json_error_t syntax;

    /* An editor may have put one before a reference. */
    size_t skip = length >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    HWF_AUTO_JSON json_t *envelope = json_loadb(text + skip, length - skip, 0, &syntax);
    if (!envelope)
        return HWF_FAIL(error, -EBADMSG, "it is damaged: line %d: %s", syntax.line, syntax.text);

    const char *name = json_string_value(json_object_get(envelope, "format"));
    json_int_t version = json_integer_value(json_object_get(envelope, "format_version"));
    if (!hwf_text_equal(hwf_text_after(name, "hwfacts-"), format->name))
        return HWF_FAIL(error, -EBADMSG, "it is no %s file of hwfacts: it lacks \"format\": \"hwfacts-%s\"",
                        format->name, format->name);
    if (version < 1)
        return HWF_FAIL(error, -EBADMSG, "it is damaged: format_version is not a whole number like 1");
    if (version > format->version)
        return HWF_FAIL(error, -EPROTONOSUPPORT,
                        "a newer hwfacts wrote it in format %" JSON_INTEGER_FORMAT ", and this one reads up to %d",
                        version, format->version);

    const json_t *data = json_object_get(envelope, "data");
    const json_t *required = json_object_get(data, format->required_key);
    if (format->required_key && (!required || json_is_null(required)))
        return HWF_FAIL(error, -EBADMSG, "its data is damaged: %s is missing", format->required_key);

    int r = hwf_record_from_json(format->record, data, ret, &cause);
    return r < 0 ? HWF_FAIL(error, r, "its data is damaged: %s", cause.message) : 0;
}

int hwf_state_read_path(const struct hwf_state_format *format, const char *path, void *ret, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    struct hwf_error cause;

    int r = hwf_file_read(AT_FDCWD, path, HWF_STATE_FILE_LIMIT, &content);
    if (r == -EFBIG)
        return HWF_FAIL(error, -EBADMSG, "cannot use %s: it is larger than the limit of %s", path,
                        hwf_format_bytes(HWF_STATE_FILE_LIMIT).text);
    if (r < 0)
        return HWF_FAIL(error, r, "cannot read %s: %s", path, r == -EINVAL ? "it is no regular file" : strerror(-r));

    r = hwf_state_decode(format, hwf_buffer_text(&content), content.length, ret, &cause);
    return r < 0 ? HWF_FAIL(error, r, "cannot use %s: %s", path, cause.message) : 0;
}

#define LOCK_TIMEOUT_USEC (500 * HWF_MSEC)

struct hwf_store {
    pthread_mutex_t mutex;
    int lock_fd;
    char directory[];
};

struct hwf_store *hwf_store_new(const char *directory)
{
    struct hwf_store *store = malloc(sizeof *store + strlen(directory) + 1);

    if (store) {
        pthread_mutex_init(&store->mutex, NULL);
        memcpy(store->directory, directory, strlen(directory) + 1);
    }
    return store;
}

void hwf_store_free(struct hwf_store *store)
{
    free(store);
}

const char *hwf_store_directory(const struct hwf_store *store)
{
    return store->directory;
}

int hwf_store_check_writable(const struct hwf_store *store, struct hwf_error *error)
{
    int r = hwf_source_enter(store->directory);

    if (r >= 0)
        r = hwf_file_make_directory(store->directory, 0755);
    if (r >= 0) {
        HWF_AUTO_CLOSE int fd = open(store->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
        r = fd < 0 || faccessat(fd, ".", W_OK, 0) < 0 ? -errno : 0;
    }
    return r < 0 ? HWF_FAIL(error, r, "cannot write to the state directory %s: %s", store->directory, strerror(-r)) : 0;
}

/* A lock file that root's command made must serve the daemon's user too, and flock() needs no more than reading. */
static int open_lock_file(const struct hwf_store *store, const char *name, struct hwf_error *error)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", store->directory, name);
    struct stat directory;

    int r = path ? hwf_store_check_writable(store, error) : HWF_NO_MEMORY(error);
    if (r < 0)
        return r;
    /* Whoever can open it can hold it, so it belongs to the directory's owner alone. */
    int fd = open(path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0660);
    if (fd >= 0 && geteuid() == 0 && stat(store->directory, &directory) == 0 &&
        fchown(fd, directory.st_uid, directory.st_gid) < 0)
        fchmod(fd, 0644);
    if (fd < 0 && errno == EEXIST)
        fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? HWF_FAIL(error, -errno, "cannot open %s: %s", path, strerror(errno)) : fd;
}

int hwf_store_claim(const struct hwf_store *store, const char *name, struct hwf_error *error)
{
    HWF_AUTO_CLOSE int fd = open_lock_file(store, name, error);

    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return HWF_FAIL(error, -EBUSY, "another process holds %s/%s", store->directory, name);
    return hwf_take_fd(&fd);
}

int hwf_store_lock(struct hwf_store *store, struct hwf_error *error)
{
    HWF_AUTO_CLOSE int fd = open_lock_file(store, ".lock", error);
    if (fd < 0)
        return fd;

    pthread_mutex_lock(&store->mutex);

    /* A file system without locks still renames atomically, so only contention is a reason to stop. */
    int64_t deadline = hwf_monotonic_usec() + LOCK_TIMEOUT_USEC;
    while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (hwf_monotonic_usec() > deadline) {
            pthread_mutex_unlock(&store->mutex);
            return HWF_FAIL(error, -EBUSY, "another process keeps the state directory %s locked", store->directory);
        }
        usleep(2 * HWF_MSEC);
    }
    store->lock_fd = hwf_take_fd(&fd);
    return 0;
}

void hwf_store_unlock(struct hwf_store *store)
{
    hwf_closep(&store->lock_fd);
    pthread_mutex_unlock(&store->mutex);
}

static int set_aside(const char *path, bool stays, struct hwf_error *error)
{
    struct stat status;

    for (unsigned number = 1;; number++) {
        HWF_AUTO_FREE char *aside = hwf_text_format("%s.unreadable-%u", path, number);
        if (!aside)
            return HWF_NO_MEMORY(error);
        if (lstat(aside, &status) == 0)
            continue;
        /* With a link, what can be read of it stays in place should the replacement fail. */
        if ((!stays || link(path, aside) < 0) && rename(path, aside) < 0)
            return HWF_FAIL(error, -errno, "cannot set the unreadable %s aside: %s", path, strerror(errno));
        hwf_error_set(error, "%s could not be read, and is kept as %s", path, aside);
        return 1;
    }
}

int hwf_store_keep_unreadable(const char *path, struct hwf_error *error)
{
    return set_aside(path, true, error);
}

/* PREVIOUS may be NULL. An unreadable file gets a name of its own, so that it does not displace the last good one. */
static int save_old_file(const struct hwf_state_format *format, const char *path, const char *previous,
                         struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    HWF_AUTO_FREE void *old = calloc(1, format->record->size);

    int r = old ? hwf_state_read_path(format, path, old, error) : HWF_NO_MEMORY(error);
    if (r == -ENOMEM || r == -EMFILE || r == -ENFILE) /* our trouble, not the file's */
        return r;
    if (r < 0)
        return r == -ENOENT ? 0 : format->protected && !previous ? r : set_aside(path, false, error);

    hwf_record_clear(format->record, old);
    if (previous && (r = hwf_file_read(AT_FDCWD, path, HWF_STATE_FILE_LIMIT, &content)) >= 0)
        r = hwf_file_replace(AT_FDCWD, previous, hwf_buffer_text(&content), content.length);
    return r < 0 ? HWF_FAIL(error, r, "cannot keep the old %s as %s: %s", format->name, previous, strerror(-r)) : 0;
}

int hwf_store_write(const struct hwf_state_format *format, const char *path, const void *value, bool keep_previous,
                    struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    HWF_AUTO_FREE char *previous = hwf_text_format("%s.previous", path);

    if (!previous || hwf_state_encode(format, value, &content) < 0)
        return HWF_NO_MEMORY(error);
    int moved = save_old_file(format, path, keep_previous ? previous : NULL, error);
    if (moved < 0)
        return moved;

    int r = hwf_file_replace(AT_FDCWD, path, content.data, content.length);
    return r < 0 ? HWF_FAIL(error, r, "cannot write %s: %s", path, strerror(-r)) : moved;
}
