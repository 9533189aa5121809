#include "store/store.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define LOCK_TIMEOUT_USEC (500 * HWF_MSEC)

struct hwf_store {
    char *directory;
    int lock_fd;
    unsigned lock_depth;
};

struct hwf_store *hwf_store_new(const char *directory)
{
    HWF_AUTO_FREE char *copy = strdup(directory);
    struct hwf_store *store = copy ? malloc(sizeof *store) : NULL;

    if (store)
        *store = (struct hwf_store){.directory = HWF_TAKE(copy), .lock_fd = -1};
    return store;
}

void hwf_store_free(struct hwf_store *store)
{
    if (!store)
        return;
    hwf_closep(&store->lock_fd);
    free(store->directory);
    free(store);
}

const char *hwf_store_directory(const struct hwf_store *store)
{
    return store->directory;
}

int hwf_store_check_writable(struct hwf_store *store, struct hwf_error *error)
{
    int r = hwf_file_make_directory(store->directory, 0755);
    if (r >= 0) {
        HWF_AUTO_CLOSE int fd = open(store->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
        r = fd < 0 || faccessat(fd, ".", W_OK, 0) < 0 ? -errno : 0;
    }
    return r < 0 ? HWF_FAIL(error, r, "cannot write to the state directory %s: %s", store->directory, strerror(-r)) : 0;
}

/* A lock file that root's command made must serve the daemon's user too, and flock() needs no more than reading. */
static int open_lock_file(const struct hwf_store *store)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/.lock", store->directory);
    struct stat directory;

    if (!path)
        return -ENOMEM;
    /* Whoever can open it can hold it, so it belongs to the directory's owner alone. */
    int fd = open(path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0660);
    if (fd >= 0 && geteuid() == 0 && stat(store->directory, &directory) == 0 &&
        fchown(fd, directory.st_uid, directory.st_gid) < 0)
        fchmod(fd, 0644);
    if (fd < 0 && errno == EEXIST)
        fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int hwf_store_lock(struct hwf_store *store, struct hwf_error *error)
{
    if (store->lock_depth > 0) {
        store->lock_depth++;
        return 0;
    }
    int r = hwf_store_check_writable(store, error);
    if (r < 0)
        return r;
    HWF_AUTO_CLOSE int fd = open_lock_file(store);
    if (fd < 0)
        return HWF_FAIL(error, fd, "cannot open %s/.lock: %s", store->directory, strerror(-fd));

    /* A file system without locks still renames atomically, so only contention is a reason to stop. */
    int64_t deadline = hwf_monotonic_usec() + LOCK_TIMEOUT_USEC;
    while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (hwf_monotonic_usec() > deadline)
            return HWF_FAIL(error, -EBUSY, "another process keeps the state directory %s locked", store->directory);
        usleep(2 * HWF_MSEC);
    }
    store->lock_fd = hwf_take_fd(&fd);
    store->lock_depth = 1;
    return 0;
}

void hwf_store_unlock(struct hwf_store *store)
{
    if (store->lock_depth > 0 && --store->lock_depth == 0)
        hwf_closep(&store->lock_fd);
}

static char *path_of(const struct hwf_store *store, const struct hwf_state_file *file)
{
    return hwf_text_format("%s/%s.json", store->directory, file->name);
}

int hwf_store_read(struct hwf_store *store, const struct hwf_state_file *file, void *ret, struct hwf_error *error)
{
    HWF_AUTO_FREE char *path = path_of(store, file);

    int r = path ? hwf_state_read_path(file, path, ret, error) : HWF_NO_MEMORY(error);
    return r == -ENOTDIR ? -ENOENT : r;
}

static int set_aside_if_unreadable(const struct hwf_state_file *file, const char *path, struct hwf_error *error)
{
    HWF_AUTO_FREE void *old = calloc(1, file->record->size);
    struct stat status;

    int r = old ? hwf_state_read_path(file, path, old, error) : HWF_NO_MEMORY(error);
    if (r >= 0)
        hwf_record_clear(file->record, old);
    if (r >= 0 || r == -ENOENT)
        return 0;
    if (r == -ENOMEM || r == -EMFILE || r == -ENFILE) /* our trouble, not the file's */
        return r;

    for (unsigned number = 1;; number++) {
        HWF_AUTO_FREE char *aside = hwf_text_format("%s.unreadable-%u", path, number);
        if (!aside)
            return HWF_NO_MEMORY(error);
        if (lstat(aside, &status) == 0)
            continue;
        if (rename(path, aside) < 0)
            return HWF_FAIL(error, -errno, "cannot set the unreadable %s aside: %s", path, strerror(errno));
        hwf_error_set(error, "%s could not be read, and is kept as %s", path, aside);
        return 1;
    }
}

static int write_locked(const struct hwf_state_file *file, const char *path, const struct hwf_buffer *content,
                        struct hwf_error *error)
{
    int set_aside = set_aside_if_unreadable(file, path, error);
    if (set_aside < 0)
        return set_aside;

    int r = hwf_file_replace(AT_FDCWD, path, content->data, content->length);
    return r < 0 ? HWF_FAIL(error, r, "cannot write %s: %s", path, strerror(-r)) : set_aside;
}

int hwf_store_write(struct hwf_store *store, const struct hwf_state_file *file, const void *value,
                    struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    HWF_AUTO_FREE char *path = path_of(store, file);

    if (!path || hwf_state_encode(file, value, &content) < 0)
        return HWF_NO_MEMORY(error);
    int r = hwf_store_lock(store, error);
    if (r < 0)
        return r;
    r = write_locked(file, path, &content, error);
    hwf_store_unlock(store);
    return r;
}
