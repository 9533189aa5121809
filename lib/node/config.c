#include "node/config.h"

#include <fnmatch.h>
#include <ini.h>

#include "base/file.h"
#include "base/text.h"
#include "node/paths.h"

struct parser {
    struct hwf_config *config;
    const char *rest;
    int line;
    int failed_line; /* 0 while all is well */
    struct hwf_error cause;
};

/* Feeds inih one line, without its indentation, which inih would take for the continuation of a value. */
static char *next_line(char *line, int size, void *userdata)
{
    struct parser *parser = userdata;

    if (!*parser->rest || parser->failed_line > 0)
        return NULL;
    const char *start = parser->rest + strspn(parser->rest, " \t");
    size_t length = strcspn(start, "\r\n");
    parser->rest = start + length + (start[length] == '\r');
    parser->rest += *parser->rest == '\n';
    parser->line++;

    if (*start == '#' || *start == ';')
        length = 0;
    if (length + 3 > (size_t)size) {
        parser->failed_line = parser->line;
        hwf_error_set(&parser->cause, "the line is longer than %d bytes; a list can be spread by repeating its key",
                      size - 3);
        return NULL;
    }
    snprintf(line, size, "%.*s\n", (int)length, start);
    return line;
}

/* Works in place: *RET points into VALUE. */
static int strip_comment_and_quotes(char *value, char **ret, struct hwf_error *error)
{
    char quote = *value == '"' || *value == '\'' ? *value : '\0';
    char *closing = quote ? strchr(value + 1, quote) : NULL;

    if (hwf_text_after(value, "“") || hwf_text_after(value, "„") || hwf_text_after(value, "‘"))
        return HWF_FAIL(error, -EINVAL, "the value has typographic quotes; write straight ones, or none");
    if (quote && !closing)
        return HWF_FAIL(error, -EINVAL, "the quote is not closed; note that ' ;' starts a comment, even within quotes");

    for (char *at = closing ? closing + 1 : value; *at; at++)
        if ((*at == '#' || *at == ';') && (at == value || at - 1 == closing || at[-1] == ' ' || at[-1] == '\t')) {
            *at = '\0';
            break;
        }
    *ret = hwf_text_trim(value);
    if (closing && closing[1] == '\0') {
        *closing = '\0';
        *ret = value + 1;
    }
    return 0;
}

static const struct hwf_config_section *section_of(const char *key)
{
    for (const struct hwf_config_section *section = hwf_config_sections; section->name; section++)
        if (hwf_settings_find(section->table, key, NULL))
            return section;
    return NULL;
}

static const struct hwf_config_section *find_section(const char *name, const char *key, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer names = {0};
    const struct hwf_config_section *owner = section_of(key);

    for (const struct hwf_config_section *section = hwf_config_sections; section->name; section++) {
        if (hwf_setting_names_match(section->name, name) && (!owner || hwf_settings_find(section->table, key, NULL)))
            return section;
        hwf_buffer_separate(&names, ", ");
        hwf_buffer_printf(&names, "[%s]", section->name);
    }
    if (owner && *name)
        hwf_error_set(error, "'%s' belongs under [%s], not under [%s]", key, owner->name, name);
    else if (owner)
        hwf_error_set(error, "'%s' comes before any section; write [%s] above it", key, owner->name);
    else if (*name)
        hwf_error_set(error, "'%s' is under the unknown section [%s]; the sections are %s", key, name,
                      hwf_buffer_text(&names));
    else
        hwf_error_set(error, "unknown setting '%s' before any section; write KEY = VALUE under one of %s", key,
                      hwf_buffer_text(&names));
    return NULL;
}

static int apply(struct hwf_config *config, const char *section_name, const char *key, const char *raw_value,
                 struct hwf_error *error)
{
    HWF_AUTO_FREE char *copy = strdup(raw_value ? raw_value : "");
    char *value;

    const struct hwf_config_section *section = find_section(section_name, key, error);
    if (!section)
        return -EINVAL;
    int r = copy ? strip_comment_and_quotes(copy, &value, error) : HWF_NO_MEMORY(error);
    if (r < 0)
        return r;
    return hwf_settings_set(section->table, (char *)config + section->offset, key, value, error);
}

static int on_setting(void *userdata, const char *section, const char *key, const char *value)
{
    struct parser *parser = userdata;

    if (apply(parser->config, section, key, value, &parser->cause) < 0)
        parser->failed_line = parser->line;
    return 1;
}

int hwf_config_parse(struct hwf_config *config, const char *name, const char *text, size_t length,
                     struct hwf_error *error)
{
    const char *after_mark = hwf_text_after(text, "\xef\xbb\xbf");
    struct parser parser = {.config = config, .rest = after_mark ? after_mark : text};

    if (memchr(text, '\0', length))
        return HWF_FAIL(error, -EINVAL, "%s:1: the file holds NUL bytes, as UTF-16 does; save it as UTF-8", name);

    int line = ini_parse_stream(next_line, &parser, on_setting, &parser);
    if (line < 0)
        return HWF_NO_MEMORY(error);
    if (line > 0)
        return HWF_FAIL(error, -EINVAL, "%s:%d: cannot read the line; write [SECTION], KEY = VALUE or a # comment",
                        name, line);
    if (parser.failed_line > 0)
        return HWF_FAIL(error, -EINVAL, "%s:%d: %s", name, parser.failed_line, parser.cause.message);
    return 0;
}

int hwf_config_source_add(struct hwf_config_source *source, struct hwf_config_flag flag)
{
    return HWF_LIST_APPEND(source->flags, flag);
}

void hwf_config_source_clear(struct hwf_config_source *source)
{
    free(source->flags.items);
    *source = (struct hwf_config_source){0};
}

void hwf_config_clear(struct hwf_config *config)
{
    for (const struct hwf_config_section *section = hwf_config_sections; section->name; section++)
        hwf_settings_clear(section->table, (char *)config + section->offset);
    hwf_strings_clear(&config->read_from);
}

static int read_file(struct hwf_config *config, const char *path, bool required, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};

    /* Any kind of file will do: /dev/null masks a drop-in, and a shell's <(...) is a pipe. */
    HWF_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    int r = fd < 0 || fcntl(fd, F_SETFL, 0) < 0 ? -errno : hwf_file_read_fd(fd, HWF_CONFIG_FILE_LIMIT, &content);
    if (r == -ENOENT && !required)
        return 0;
    if (r == -EFBIG)
        return HWF_FAIL(error, r, "%s is larger than the limit of %s for a configuration", path,
                        hwf_format_bytes(HWF_CONFIG_FILE_LIMIT).text);
    if (r < 0)
        return HWF_FAIL(error, r, "cannot read the configuration %s: %s", path, strerror(-r));
    if (hwf_strings_add(&config->read_from, path) < 0)
        return HWF_NO_MEMORY(error);
    return hwf_config_parse(config, path, hwf_buffer_text(&content), content.length, error);
}

static int is_drop_in(const struct dirent *entry)
{
    return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0;
}

static int read_drop_ins(struct hwf_config *config, const char *file, struct hwf_error *error)
{
    HWF_AUTO_FREE char *directory = hwf_text_format("%s.d", file);
    HWF_AUTO_FREE struct dirent **entries = NULL;
    int r = 0;

    if (!directory)
        return HWF_NO_MEMORY(error);
    int count = scandir(directory, &entries, is_drop_in, alphasort);
    if (count < 0 && errno != ENOENT)
        return HWF_FAIL(error, -errno, "cannot list the drop-ins in %s: %s", directory, strerror(errno));

    for (int i = 0; i < count; i++) {
        HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", directory, entries[i]->d_name);
        if (r >= 0)
            r = path ? read_file(config, path, true, error) : HWF_NO_MEMORY(error);
        free(entries[i]);
    }
    return r;
}

static int read_files(const struct hwf_config_source *source, struct hwf_config *config, struct hwf_error *error)
{
    HWF_AUTO_FREE char *default_file = source->file ? NULL : hwf_default_config_file(source->sysroot != NULL);
    const char *file = source->file ? source->file : default_file;

    if (!file)
        return 0;
    int r = read_file(config, file, source->file != NULL, error);
    return r < 0 ? r : read_drop_ins(config, file, error);
}

static int apply_flag(struct hwf_config *config, const struct hwf_config_flag *flag, const char *value,
                      struct hwf_error *error)
{
    const struct hwf_config_section *section =
        hwf_find_row(hwf_config_sections, sizeof *section, flag->section, "section", NULL);
    const struct hwf_setting *setting = section ? hwf_settings_find(section->table, flag->key, NULL) : NULL;
    struct hwf_error cause;

    if (!setting)
        return HWF_FAIL(error, -EINVAL, "--%s matches no setting", flag->name);

    int r = hwf_setting_parse(setting, (char *)config + section->offset, value, &cause);
    return r < 0 ? HWF_FAIL(error, r, "--%s: %s", flag->name, cause.message) : 0;
}

static int apply_flags(const struct hwf_config_source *source, struct hwf_config *config, struct hwf_error *error)
{
    /* Flags replace a list of the file's, though they add to each other. */
    HWF_EACH(flag, source->flags)
        apply_flag(config, flag, "", NULL);
    HWF_EACH(flag, source->flags) {
        if (!*flag->value)
            return HWF_FAIL(error, -EINVAL, "--%s: the value is empty", flag->name);
        int r = apply_flag(config, flag, flag->value, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int check_tls(const struct hwf_server_settings *server, struct hwf_error *error)
{
    if (!server->tls_certificate != !server->tls_key)
        return HWF_FAIL(error, -EINVAL, "[server] needs both tls-certificate and tls-key, or neither");
    if (server->tls_client_ca && !server->tls_certificate)
        return HWF_FAIL(error, -EINVAL, "[server] tls-client-ca needs tls-certificate and tls-key as well");
    return 0;
}

int hwf_config_load(const struct hwf_config_source *source, struct hwf_config *ret, struct hwf_error *error)
{
    for (const struct hwf_config_section *section = hwf_config_sections; section->name; section++)
        if (hwf_settings_init(section->table, (char *)ret + section->offset) < 0)
            return HWF_NO_MEMORY(error);

    int r = read_files(source, ret, error);
    if (r < 0)
        return r;
    /* A recording gets state from the flag alone, so that it cannot become the baseline of the host. */
    if (source->sysroot)
        free(HWF_TAKE(ret->node.state_directory));
    r = apply_flags(source, ret, error);
    if (r < 0)
        return r;

    if (!source->sysroot && !ret->node.state_directory && !(ret->node.state_directory = hwf_default_state_directory()))
        return HWF_NO_MEMORY(error);
    return check_tls(&ret->server, error);
}
