#include "discover/capture.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "discover/capture_list.h"

#define MAX_NESTED_LINKS 8

/* Paths here start with a slash, and the root's is empty. */
struct capture {
    const struct hwf_root *root;
    const struct hwf_capture_options *options;
    int (*write_entry)(void *userdata, const struct hwf_entry *entry);
    void *userdata;
    json_t *emitted;
    json_t *aliases; /* for addresses within names */
    int status;
};

/* udev names a card without a fixed slot after its MAC address or GUID: enx02005ec2e701, ibx02005efffec2e702. */
static void add_anonymous(struct capture *capture, struct hwf_buffer *out, const char *name)
{
    size_t prefix = strcspn(name, "x") + 1;
    size_t digits = prefix > 2 && prefix <= HWF_MIN(strlen(name), 6U) ? strspn(name + prefix, "0123456789abcdef") : 0;

    if (digits != 12 && digits != 16) {
        hwf_buffer_add(out, name);
        return;
    }
    if (!json_object_get(capture->aliases, name))
        json_object_set_new_nocheck(capture->aliases, name,
                                    json_integer((json_int_t)json_object_size(capture->aliases)));
    hwf_buffer_printf(out, "%.*s%0*llx%s", (int)prefix, name, (int)digits,
                      (unsigned long long)json_integer_value(json_object_get(capture->aliases, name)),
                      name + prefix + digits);
}

static char *anonymous_path(struct capture *capture, const char *path)
{
    HWF_AUTO_FREE char *copy = strdup(path);
    struct hwf_buffer out = {.failed = !copy};

    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        add_anonymous(capture, &out, name);
        hwf_buffer_add(&out, rest ? "/" : "");
    }
    return hwf_buffer_take(&out);
}

static void emit(struct capture *capture, enum hwf_entry_type type, const char *path, const char *data, size_t length)
{
    if (capture->status < 0 || json_object_get(capture->emitted, path))
        return;

    HWF_AUTO_FREE char *name = anonymous_path(capture, path + 1);
    if (!name || json_object_set_new_nocheck(capture->emitted, path, json_true()) < 0)
        capture->status = -ENOMEM;
    else
        capture->status = capture->write_entry(
            capture->userdata, &(struct hwf_entry){.type = type, .path = name, .data = data, .length = length});
}

/* A link that is absolute, or climbs too high, would lead out of the unpacked recording. */
static void emit_link(struct capture *capture, const char *path, const char *target)
{
    HWF_AUTO_BUFFER struct hwf_buffer inside = {0};
    size_t depth = 0, climbs = 0;

    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        depth++;
    for (; hwf_text_after(target, "../"); target += strlen("../"))
        climbs++;
    for (size_t i = 0; i < (*target == '/' ? depth : HWF_MIN(climbs, depth)); i++)
        hwf_buffer_add(&inside, "../");
    target += strspn(target, "/");
    if (!*target || strstr(target, "/.."))
        return;
    hwf_buffer_add(&inside, target);

    HWF_AUTO_FREE char *anonymous = anonymous_path(capture, hwf_buffer_text(&inside));
    if (anonymous)
        emit(capture, HWF_ENTRY_LINK, path, anonymous, strlen(anonymous));
}

/* Software makes these by the hundred, and they say nothing of the hardware. */
static bool is_virtual(const char *target)
{
    return strstr(target, "/virtual/net/") || strstr(target, "/virtual/block/");
}

/* Follows ROUTE from FOLDER, and emits the folders and links on it. Returns a new string, its real path, or NULL. */
static char *follow(struct capture *capture, const char *folder, const char *route, int links_left)
{
    HWF_AUTO_FREE char *copy = strdup(route);
    HWF_AUTO_FREE char *here = strdup(*route == '/' ? "" : folder);

    for (char *rest = copy, *name; here && (name = strsep(&rest, "/"));) {
        if (strcmp(name, "..") == 0 && *here)
            *strrchr(here, '/') = '\0';
        if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;

        HWF_AUTO_FREE char *parent = HWF_TAKE(here);
        HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", parent, name);
        HWF_AUTO_FREE char *target = path ? hwf_root_link(capture->root, "%s", path + 1) : NULL;
        if (*parent)
            emit(capture, HWF_ENTRY_FOLDER, parent, NULL, 0);
        if (!target) {
            here = path && hwf_root_exists(capture->root, "%s", path + 1) ? HWF_TAKE(path) : NULL;
        } else if (links_left > 0 && !is_virtual(target)) {
            emit_link(capture, path, target);
            here = follow(capture, parent, target, links_left - 1);
        }
    }
    return copy ? HWF_TAKE(here) : NULL;
}

/* Of a device's configuration space, the start tells whether it answers. The rest may hold its serial number. */
static int read_content(const struct hwf_root *root, const char *path, struct hwf_buffer *content)
{
    char start[8];

    if (strcmp(basename(path), "config") != 0)
        return hwf_root_read(root, content, "%s", path);

    HWF_AUTO_CLOSE int fd = hwf_root_open_file(root, O_NONBLOCK | O_NOCTTY, "%s", path);
    ssize_t length = fd < 0 ? -1 : pread(fd, start, sizeof start, 0);
    if (length < 0)
        return -EIO;
    hwf_buffer_write(content, start, (size_t)length);
    return 0;
}

static void copy_file(struct capture *capture, const char *path)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};

    if (!*path || json_object_get(capture->emitted, path) || hwf_capture_would_wake(capture->root, path) ||
        read_content(capture->root, path + 1, &content) < 0)
        return;
    hwf_capture_redact(path + 1, capture->options->serial_numbers, &content);
    emit(capture, HWF_ENTRY_FILE, path, hwf_buffer_text(&content), content.length);
}

static void copy_link(struct capture *capture, const char *folder, const char *name)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", folder, name);
    HWF_AUTO_FREE char *target = path ? hwf_root_link(capture->root, "%s", path + 1) : NULL;

    if (target && (!is_virtual(target) || strcmp(name, "master") == 0))
        emit_link(capture, path, target);
}

static void copy_matches(struct capture *capture, const char *folder, const char *pattern)
{
    size_t length = strcspn(pattern, "/");
    bool is_last = pattern[length] == '\0', link_only = is_last && length > 0 && pattern[length - 1] == '@';
    HWF_AUTO_FREE char *part = strndup(pattern, length - link_only);
    HWF_AUTO_STRINGS struct hwf_strings names = {0};

    if (*folder && hwf_root_exists(capture->root, "%s/.", folder + 1))
        emit(capture, HWF_ENTRY_FOLDER, folder, NULL, 0);
    if (!part || !*part)
        return;
    if (strpbrk(part, "*?[("))
        names = hwf_root_list(capture->root, "%s", *folder ? folder + 1 : ".");
    else
        hwf_strings_add(&names, part);

    HWF_EACH(name, names) {
        if (capture->status < 0 || fnmatch(part, *name, FNM_EXTMATCH) != 0)
            continue;
        HWF_AUTO_FREE char *path = link_only ? NULL : follow(capture, folder, *name, MAX_NESTED_LINKS);
        if (link_only)
            copy_link(capture, folder, *name);
        else if (path && is_last)
            copy_file(capture, path);
        else if (path)
            copy_matches(capture, path, pattern + length + 1);
    }
}

/* What uname() says, in the file where hwloc's own recordings have it. */
static void emit_identity(struct capture *capture)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    struct utsname live = {0};

    uname(&live);
    hwf_buffer_printf(&text, "OSName: %s\nOSRelease: %s\nHostName: %s\nArchitecture: %s\nPageSize: %ld\n", live.sysname,
                      live.release, live.nodename, live.machine, sysconf(_SC_PAGESIZE));
    emit(capture, HWF_ENTRY_FOLDER, "/proc", NULL, 0);
    emit(capture, HWF_ENTRY_FILE, "/proc/hwloc-nofile-info", hwf_buffer_text(&text), text.length);
}

/* An interface has the same alias here as in the paths. */
static void add_anonymous_word(struct capture *capture, struct hwf_buffer *out, const char *text, size_t length)
{
    HWF_AUTO_FREE char *word = strndup(text, length);

    if (!word)
        out->failed = true;
    else if (hwf_strings_contain(&capture->options->hidden_words, word))
        hwf_buffer_add(out, "hidden");
    else
        add_anonymous(capture, out, word);
}

static void emit_extra(struct capture *capture, const struct hwf_capture_extra *extra)
{
    HWF_AUTO_FREE char *path = hwf_text_format("/%s", extra->path);
    HWF_AUTO_FREE char *folder = hwf_text_format("/%.*s", (int)strcspn(extra->path, "/"), extra->path);
    HWF_AUTO_BUFFER struct hwf_buffer out = {0};

    for (const char *text = extra->text; *text;) {
        size_t length = 0;
        while (isalnum((unsigned char)text[length]))
            length++;
        if (length > 0)
            add_anonymous_word(capture, &out, text, length);
        else
            hwf_buffer_write(&out, text, ++length);
        text += length;
    }
    if (!path || !folder || out.failed) {
        capture->status = -ENOMEM;
        return;
    }
    emit(capture, HWF_ENTRY_FOLDER, folder, NULL, 0);
    emit(capture, HWF_ENTRY_FILE, path, hwf_buffer_text(&out), out.length);
}

int hwf_capture_add_extra(struct hwf_capture_options *options, const char *path, char *text)
{
    if (text && HWF_LIST_APPEND(options->extras, (struct hwf_capture_extra){.path = path, .text = text}) == 0)
        return 0;
    free(text);
    return -ENOMEM;
}

void hwf_capture_options_clear(struct hwf_capture_options *options)
{
    HWF_EACH(extra, options->extras)
        free(extra->text);
    free(options->extras.items);
    hwf_strings_clear(&options->hidden_words);
    *options = (struct hwf_capture_options){0};
}

int hwf_capture(const struct hwf_root *root, const struct hwf_capture_options *options,
                int (*write_entry)(void *userdata, const struct hwf_entry *entry), void *userdata)
{
    HWF_AUTO_JSON json_t *emitted = json_object(), *aliases = json_object();
    struct capture capture = {.root = root,
                              .options = options,
                              .write_entry = write_entry,
                              .userdata = userdata,
                              .emitted = emitted,
                              .aliases = aliases};

    if (!emitted || !aliases)
        return -ENOMEM;
    if (hwf_root_is_host(root))
        emit_identity(&capture);
    for (const char *const *pattern = hwf_capture_patterns; *pattern; pattern++)
        copy_matches(&capture, "", *pattern);
    for (const char *const *pattern = hwf_capture_serial_patterns; options->serial_numbers && *pattern; pattern++)
        copy_matches(&capture, "", *pattern);
    HWF_EACH(extra, options->extras)
        emit_extra(&capture, extra);
    return capture.status;
}
