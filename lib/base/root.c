#include "base/root.h"

#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cpus.h"
#include "base/file.h"
#include "base/source.h"
#include "base/text.h"

/* Headers older than Linux 5.6 lack openat2(), though the kernel that runs the program may have it. */
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#define IN_ROOT 0x10 /* RESOLVE_IN_ROOT */

struct hwf_root {
    int fd;
    bool host;
};

static _Thread_local struct hwf_root_failures failures;

/* Passes R on. */
static int count_failure(int r)
{
    if (r < 0 && r != -ENOENT)
        failures.count++;
    if (r == -EMFILE || r == -ENFILE || r == -ENOMEM) {
        failures.shortages++;
        failures.last_shortage = r;
    }
    return r;
}

struct hwf_root_failures hwf_root_failures(void)
{
    return failures;
}

/* Declares PATH from the variable arguments. One that does not fit becomes empty, which names no file. */
#define FORMAT_PATH(path, format) \
    char path[PATH_MAX]; \
    va_list arguments; \
    va_start(arguments, format); \
    if (vsnprintf(path, sizeof(path), format, arguments) >= PATH_MAX) \
        (path)[0] = '\0'; \
    va_end(arguments)

int hwf_root_open(const char *directory, struct hwf_root **ret)
{
    HWF_AUTO_CLOSE int fd = open(directory ? directory : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    struct hwf_root *root = malloc(sizeof *root);
    if (!root)
        return -ENOMEM;
    *root = (struct hwf_root){.fd = hwf_take_fd(&fd), .host = !directory};
    *ret = root;
    return 0;
}

void hwf_root_free(struct hwf_root *root)
{
    if (root)
        close(root->fd);
    free(root);
}

bool hwf_root_is_host(const struct hwf_root *root)
{
    return root && root->host;
}

static int open_path(const struct hwf_root *root, const char *path, int flags)
{
    struct {
        uint64_t flags, mode, resolve;
    } how = {.flags = flags | O_RDONLY | O_CLOEXEC, .resolve = IN_ROOT};
    int fd = -1;

    if (!root)
        return -ENOENT;
    if (hwf_source_enter(path) < 0)
        return count_failure(-ETIMEDOUT);
    /* EAGAIN says that a rename somewhere on the machine raced with a ".." of this path. */
    errno = EAGAIN;
    for (int tries = 0; !root->host && fd < 0 && errno == EAGAIN && tries < 64; tries++)
        fd = syscall(SYS_openat2, root->fd, path, &how, sizeof how);
    /* Linux before 5.6, and systemd's RestrictSUIDSGID=, have no openat2(). */
    if (root->host || (fd < 0 && errno == ENOSYS))
        fd = openat(root->fd, path, (int)how.flags);
    return fd < 0 ? count_failure(-errno) : fd;
}

static int read_path(const struct hwf_root *root, const char *path, struct hwf_buffer *out)
{
    struct stat status;

    HWF_AUTO_CLOSE int fd = open_path(root, path, O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return fd;
    if (!root->host && (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)))
        return count_failure(-EINVAL);
    return count_failure(hwf_file_read_fd(fd, HWF_ROOT_FILE_LIMIT, out));
}

static struct hwf_integer read_integer(const struct hwf_root *root, const char *path, int base)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    int64_t value;

    if (read_path(root, path, &content) < 0 || hwf_text_to_integer(content.data, base, &value) < 0)
        return (struct hwf_integer){0};
    return hwf_integer(value);
}

int hwf_root_open_file(const struct hwf_root *root, int flags, const char *format, ...)
{
    FORMAT_PATH(path, format);
    return open_path(root, path, flags);
}

bool hwf_root_exists(const struct hwf_root *root, const char *format, ...)
{
    FORMAT_PATH(path, format);
    HWF_AUTO_CLOSE int fd = open_path(root, path, O_PATH);
    return fd >= 0;
}

int hwf_root_read(const struct hwf_root *root, struct hwf_buffer *out, const char *format, ...)
{
    FORMAT_PATH(path, format);
    return read_path(root, path, out);
}

char *hwf_root_text(const struct hwf_root *root, const char *format, ...)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};

    FORMAT_PATH(path, format);
    return read_path(root, path, &content) < 0 ? NULL : hwf_text_fact(content.data);
}

struct hwf_integer hwf_root_integer(const struct hwf_root *root, const char *format, ...)
{
    FORMAT_PATH(path, format);
    return read_integer(root, path, 10);
}

struct hwf_integer hwf_root_hex(const struct hwf_root *root, const char *format, ...)
{
    FORMAT_PATH(path, format);
    return read_integer(root, path, 16);
}

hwloc_bitmap_t hwf_root_cpus(const struct hwf_root *root, const char *format, ...)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    hwloc_bitmap_t cpus;

    FORMAT_PATH(path, format);
    if (read_path(root, path, &content) < 0 || !*hwf_buffer_text(&content))
        return NULL;
    return hwf_cpus_parse(content.data, &cpus) < 0 ? NULL : cpus;
}

char *hwf_root_link(const struct hwf_root *root, const char *format, ...)
{
    char target[PATH_MAX];

    FORMAT_PATH(path, format);
    HWF_AUTO_CLOSE int fd = open_path(root, path, O_PATH | O_NOFOLLOW);
    ssize_t length = fd < 0 ? -1 : readlinkat(fd, "", target, sizeof target);
    return length <= 0 ? NULL : strndup(target, length);
}

static int add_entries(DIR *directory, struct hwf_strings *names)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            return -errno;
        if (entry->d_name[0] != '.' && hwf_strings_add(names, entry->d_name) < 0)
            return -ENOMEM;
    }
}

struct hwf_strings hwf_root_list(const struct hwf_root *root, const char *format, ...)
{
    struct hwf_strings names = {0};

    FORMAT_PATH(path, format);
    HWF_AUTO_CLOSE int fd = open_path(root, path, O_DIRECTORY);
    if (fd < 0)
        return names;
    HWF_AUTO_DIR DIR *directory = fdopendir(fd);
    if (!directory) {
        count_failure(-errno);
        return names;
    }
    hwf_take_fd(&fd);

    names.known = true;
    if (count_failure(add_entries(directory, &names)) < 0)
        hwf_strings_clear(&names);
    hwf_strings_sort(&names);
    return names;
}
