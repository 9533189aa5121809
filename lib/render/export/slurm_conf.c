#include "render/export/slurm_conf.h"

#include <ctype.h>
#include <libgen.h>
#include <limits.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/units.h"
#include "render/export/formats.h"

/* Of all files together, with defaults and host lists written out: a short line can stand for 65,536 nodes. */
#define MAX_BYTES (64 * HWF_MIB)
#define MAX_GLOBAL_VALUE_BYTES 4096
#define MAX_LINES_FOR_ALL_NODES 256
#define MAX_DEPTH 16
#define MAX_FILES 10000
#define BLANKS " \t\f\v"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"
#define NOT_COMPARED HWF_SLURM_KEY_COUNT

struct node_key {
    const char *name;
    enum hwf_slurm_key key;
};

static const struct node_key node_keys[] = {
    {"NodeName", HWF_SLURM_NODE_NAME},
    {"NodeHostname", HWF_SLURM_NODE_HOSTNAME},
    {"CPUs", HWF_SLURM_CPUS},
    {"Procs", HWF_SLURM_CPUS},
    {"Boards", HWF_SLURM_BOARDS},
    {"Sockets", HWF_SLURM_SOCKETS},
    {"SocketsPerBoard", HWF_SLURM_SOCKETS_PER_BOARD},
    {"CoresPerSocket", HWF_SLURM_CORES_PER_SOCKET},
    {"ThreadsPerCore", HWF_SLURM_THREADS_PER_CORE},
    {"RealMemory", HWF_SLURM_REAL_MEMORY},
    {"Gres", HWF_SLURM_GRES},
    {"Features", HWF_SLURM_FEATURES},
    {"Feature", HWF_SLURM_FEATURES},
    {"Parameters", HWF_SLURM_PARAMETERS},
    {"BcastAddr", NOT_COMPARED},
    {"CoreSpecCount", NOT_COMPARED},
    {"CpuBind", NOT_COMPARED},
    {"CpuSpecList", NOT_COMPARED},
    {"MemSpecLimit", NOT_COMPARED},
    {"NodeAddr", NOT_COMPARED},
    {"Port", NOT_COMPARED},
    {"Reason", NOT_COMPARED},
    {"RestrictedCoresPerGPU", NOT_COMPARED},
    {"State", NOT_COMPARED},
    {"TmpDisk", NOT_COMPARED},
    {"Topology", NOT_COMPARED},
    {"TRESWeights", NOT_COMPARED},
    {"Weight", NOT_COMPARED},
    {0},
};

static const struct node_key gres_keys[] = {
    {"NodeName", HWF_SLURM_NODE_NAME},
    {"Name", HWF_SLURM_NAME},
    {"Type", HWF_SLURM_TYPE},
    {"File", HWF_SLURM_FILE},
    {"Files", HWF_SLURM_FILE},
    {"Count", HWF_SLURM_COUNT},
    {"Cores", HWF_SLURM_CORES},
    {"CPUs", HWF_SLURM_CORES},
    {"Links", HWF_SLURM_LINKS},
    {"Link", HWF_SLURM_LINKS},
    {"AutoDetect", HWF_SLURM_AUTODETECT},
    {"Flags", NOT_COMPARED},
    {"MultipleFiles", NOT_COMPARED},
    {0},
};

struct reader {
    struct hwf_slurm_conf *conf;
    const struct node_key *keys;
    struct hwf_slurm_line defaults;
    const char *directory; /* of the first file, where Slurm looks for every relative Include */
    const char *place;
    unsigned depth;
    unsigned files;
    unsigned lines_for_all_nodes;
    int64_t bytes; /* counted towards MAX_BYTES */
    struct hwf_strings *notes;
    struct hwf_error *error;
};

struct pair {
    char *key;
    char *value;
};

#define REFUSE(reader, format, ...) HWF_FAIL((reader)->error, -EINVAL, "%s: " format, (reader)->place, ##__VA_ARGS__)

static int read_file(struct reader *reader, const char *path);

/* A copy that lives as long as the configuration. */
static char *keep(struct hwf_slurm_conf *conf, const char *text)
{
    return text && hwf_strings_add(&conf->texts, text) == 0 ? conf->texts.items[conf->texts.count - 1] : NULL;
}

/* Cuts the next Key=Value or Key="two words" out of *TEXT. Where there is none, *TEXT is left at the rest. */
static bool next_pair(char **text, struct pair *ret)
{
    char *key = *text += strspn(*text, BLANKS);
    char *key_end = key + strspn(key, HWF_ALPHANUMERIC "_.");
    char *value = key_end + strspn(key_end, BLANKS);

    if (key_end == key || *value != '=')
        return false;
    value += 1 + strspn(value + 1, BLANKS);
    char *end = *value == '"' ? strchr(++value, '"') : value + strcspn(value, BLANKS);
    if (!end)
        return false;
    *text = end + (*end != '\0');
    *key_end = *end = '\0';
    *ret = (struct pair){.key = key, .value = value};
    return true;
}

static const struct node_key *find_node_key(const struct reader *reader, const char *name)
{
    for (const struct node_key *row = reader->keys; row->name; row++)
        if (strcasecmp(row->name, name) == 0)
            return row;
    return NULL;
}

/* A newer Slurm may know it, so only a near miss is an error. */
static int skip_unknown_key(struct reader *reader, const char *name)
{
    struct hwf_suggestion suggestion = {.word = name};

    for (const struct node_key *row = reader->keys; row->name; row++)
        hwf_suggestion_offer(&suggestion, row->name);
    if (suggestion.best)
        return REFUSE(reader, "a node has no '%.40s'; did you mean %s?", name, suggestion.best);
    hwf_export_note(reader->notes, "%s: ignored the unknown key '%.40s'", reader->place, name);
    return 0;
}

/* Slurm takes "k" for 1024, and no other unit. */
static int parse_number(struct reader *reader, const struct pair *pair, int64_t *ret)
{
    size_t digits = strspn(pair->value, HWF_DIGITS);
    bool kilo = strcasecmp(pair->value + digits, "k") == 0;

    if (digits == 0 || digits > 12 || (pair->value[digits] && !kilo))
        return REFUSE(reader, "%s is '%.40s', but Slurm wants digits alone%s", pair->key, pair->value,
                      strcasecmp(pair->key, "RealMemory") == 0 ? ", in MiB" : "");
    *ret = strtoll(pair->value, NULL, 10) * (kilo ? 1024 : 1);
    return 0;
}

static int count_bytes(struct reader *reader, int64_t bytes)
{
    reader->bytes += bytes;
    if (reader->bytes > MAX_BYTES)
        return REFUSE(
            reader,
            "with includes, defaults and host lists written out, the configuration exceeds the limit of 64 MiB");
    return 0;
}

static int count_host(const char *name, void *bytes)
{
    *(int64_t *)bytes += (int64_t)(strlen("NodeName=\n") + strlen(name));
    return 0;
}

/* Within quotes, a space divides names as a comma does. */
static int read_hosts(struct reader *reader, char *list, int64_t *ret_bytes)
{
    struct hwf_error cause;

    for (char *blank = list; (blank = strpbrk(blank, BLANKS));)
        *blank = ',';
    if (hwf_hostlist_walk(list, count_host, ret_bytes, &cause) < 0)
        return REFUSE(reader, "%s", cause.message);
    return count_bytes(reader, *ret_bytes);
}

static int set_node_value(struct reader *reader, struct hwf_slurm_line *line, const struct pair *pair)
{
    const struct node_key *row = find_node_key(reader, pair->key);

    if (!row)
        return skip_unknown_key(reader, pair->key);
    if (row->key == NOT_COMPARED)
        return 0;

    struct hwf_slurm_value *value = &line->values[row->key];
    *value = (struct hwf_slurm_value){.text = pair->value, .place = reader->place};
    if (row->key >= HWF_SLURM_NODE_NAME)
        return read_hosts(reader, pair->value, &value->number);
    return row->key <= HWF_SLURM_REAL_MEMORY ? parse_number(reader, pair, &value->number) : 0;
}

static int read_pairs(struct reader *reader, struct pair pair, char *rest, struct hwf_slurm_line *line)
{
    line->place = reader->place;
    do {
        int r = set_node_value(reader, line, &pair);
        if (r < 0)
            return r;
    } while (next_pair(&rest, &pair));
    if (*rest)
        return REFUSE(reader, "cannot read '%.40s'; write Key=Value, with quotes round a value that has spaces", rest);
    return 0;
}

static int read_gres(struct reader *reader, struct pair pair, char *rest)
{
    struct hwf_slurm_line line = {0};

    int r = read_pairs(reader, pair, rest, &line);
    if (r < 0)
        return r;

    const char *name = line.values[HWF_SLURM_NAME].text;
    if (!name && !line.values[HWF_SLURM_AUTODETECT].text)
        return REFUSE(reader, "a line of gres.conf needs Name or AutoDetect; is this another file, or does the line "
                              "above lack a final backslash?");
    if (name && strcasecmp(name, "gpu") != 0)
        return 0;
    /* Each of these is compared with every node. */
    for (int key = 0; key < HWF_SLURM_NODE_NAME; key++)
        if (line.values[key].text && strlen(line.values[key].text) > MAX_GLOBAL_VALUE_BYTES)
            return REFUSE(reader, "a value is longer than the limit of %d bytes", MAX_GLOBAL_VALUE_BYTES);
    if (!line.values[HWF_SLURM_NODE_NAME].text && ++reader->lines_for_all_nodes > MAX_LINES_FOR_ALL_NODES)
        return REFUSE(reader, "more than the limit of %d lines lack NodeName", MAX_LINES_FOR_ALL_NODES);
    return HWF_LIST_APPEND(reader->conf->nodes, line) < 0 ? HWF_NO_MEMORY(reader->error) : 0;
}

static int read_node(struct reader *reader, struct pair pair, char *rest)
{
    struct hwf_slurm_line line = reader->defaults;
    bool is_default = strcasecmp(pair.value, "DEFAULT") == 0;

    int r = read_pairs(reader, pair, rest, &line);
    if (r < 0)
        return r;
    if (is_default) {
        reader->defaults = line;
        return 0;
    }
    for (int key = 0; key < HWF_SLURM_KEY_COUNT; key++) {
        const struct hwf_slurm_value *value = &line.values[key];
        bool inherited = value->text && value->place != reader->place;

        if (inherited &&
            count_bytes(reader, (int64_t)strlen(value->text) + (key >= HWF_SLURM_NODE_NAME ? value->number : 0)) < 0)
            return -EINVAL;
    }
    return HWF_LIST_APPEND(reader->conf->nodes, line) < 0 ? HWF_NO_MEMORY(reader->error) : 0;
}

static int read_include(struct reader *reader, const char *name)
{
    const char *cluster = reader->conf->cluster_name.text, *place = reader->place;
    HWF_AUTO_BUFFER struct hwf_buffer path = {0};

    if (*name != '/')
        hwf_buffer_printf(&path, "%s/", reader->directory);
    for (; *name && path.length < PATH_MAX; name++) {
        if (!hwf_text_after(name, "%c")) {
            hwf_buffer_write(&path, name, 1);
            continue;
        }
        if (!cluster)
            return REFUSE(reader, "%%c stands for ClusterName, which must be set above this line");
        for (const char *letter = cluster; *letter; letter++)
            hwf_buffer_printf(&path, "%c", tolower((unsigned char)*letter));
        name++;
    }
    if (path.failed || !path.data)
        return HWF_NO_MEMORY(reader->error);
    if (strchr(path.data, '*')) {
        hwf_export_note(reader->notes, "%s: ignored, since Slurm's Include takes no wildcards", place);
        return 0;
    }
    if (reader->depth >= MAX_DEPTH || ++reader->files > MAX_FILES)
        return REFUSE(reader, "too many Includes; does %s include itself?", path.data);

    reader->depth++;
    int r = read_file(reader, path.data);
    reader->depth--;
    return r;
}

static int read_line(struct reader *reader, char *text)
{
    struct hwf_slurm_conf *conf = reader->conf;
    size_t word = strcspn(text, BLANKS);
    struct pair pair;

    if (strstr(text, NO_BREAK_SPACE) && !strchr(text, '"'))
        return REFUSE(reader, "the line has a no-break space, as text from a web page may; type an ordinary one");
    if (word == strlen("Include") && strncasecmp(text, "Include", word) == 0 && text[word])
        return read_include(reader, hwf_text_trim(text + word));
    if (!next_pair(&text, &pair))
        return REFUSE(reader, "cannot read '%.40s'; write Key=Value, or start a comment with #", text);
    if (conf->file == HWF_GRES_CONF)
        return read_gres(reader, pair, text);
    if (strcasecmp(pair.key, "NodeName") == 0)
        return read_node(reader, pair, text);
    if (find_node_key(reader, pair.key))
        return REFUSE(reader, "%s belongs to a NodeName line; does the line above lack a final backslash?", pair.key);

    do {
        struct hwf_slurm_value *value = strcasecmp(pair.key, "ClusterName") == 0        ? &conf->cluster_name
                                        : strcasecmp(pair.key, "SlurmdParameters") == 0 ? &conf->slurmd_parameters
                                        : strcasecmp(pair.key, "GresTypes") == 0        ? &conf->gres_types
                                                                                        : NULL;

        /* These are searched again for each node. */
        if (value && strlen(pair.value) > MAX_GLOBAL_VALUE_BYTES)
            return REFUSE(reader, "%s is longer than the limit of %d bytes", pair.key, MAX_GLOBAL_VALUE_BYTES);
        if (value)
            *value = (struct hwf_slurm_value){.text = pair.value, .place = reader->place};
    } while (next_pair(&text, &pair));
    return 0;
}

/* Appends the line at *TEXT without comment and escapes, and moves past it. Returns whether the next continues it. */
static bool take_line(const char **text, struct hwf_buffer *line)
{
    const char *letter = *text, *end = letter + strcspn(letter, "\r\n");

    *text = end + (hwf_text_after(end, "\r\n") ? 2 : *end != '\0');
    for (; letter < end && *letter != '#'; letter++) {
        if (*letter == '\\') {
            const char *next = letter + 1 + strspn(letter + 1, BLANKS);

            if (next == end || (*next == '#' && next > letter + 1))
                return **text != '\0';
            letter++;
        }
        hwf_buffer_write(line, letter, 1);
    }
    return false;
}

static int read_lines(struct reader *reader, const char *path, const char *text)
{
    for (unsigned number = 1; *text; number++) {
        HWF_AUTO_FREE char *place = hwf_text_format("%s:%u", path, number);
        HWF_AUTO_BUFFER struct hwf_buffer line = {0};

        while (take_line(&text, &line))
            number++;
        if (line.failed)
            return HWF_NO_MEMORY(reader->error);
        if (!line.data || !*hwf_text_trim(line.data))
            continue;

        char *kept = keep(reader->conf, hwf_text_trim(line.data));
        reader->place = keep(reader->conf, place);
        int r = kept && reader->place ? read_line(reader, kept) : HWF_NO_MEMORY(reader->error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* PATH may be a pipe, as in --diff <(ssh head cat /etc/slurm/slurm.conf). */
static int read_file(struct reader *reader, const char *path)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    HWF_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    int r = fd < 0 ? -errno : hwf_file_read_fd(fd, MAX_BYTES, &content);
    if (r < 0 && reader->depth > 0)
        return HWF_FAIL(reader->error, r, "%s: cannot include %s: %s", reader->place, path, strerror(-r));
    if (r < 0)
        return HWF_FAIL(reader->error, r, "cannot read %s: %s", path, strerror(-r));

    if (count_bytes(reader, (int64_t)content.length) < 0)
        return -EINVAL;

    const char *text = hwf_buffer_text(&content);
    if (strlen(text) != content.length)
        return HWF_FAIL(reader->error, -EINVAL, "%s is not plain text; if it is UTF-16, save it as UTF-8", path);
    if (hwf_text_after(text, BYTE_ORDER_MARK)) {
        hwf_export_note(reader->notes, "%s starts with a byte order mark, which Slurm cannot read; remove it", path);
        text += strlen(BYTE_ORDER_MARK);
    }
    return read_lines(reader, path, text);
}

int hwf_slurm_conf_read(const char *path, enum hwf_slurm_file file, struct hwf_slurm_conf *ret,
                        struct hwf_strings *notes, struct hwf_error *error)
{
    HWF_AUTO_FREE char *copy = strdup(path);

    if (!copy)
        return HWF_NO_MEMORY(error);
    ret->file = file;
    struct reader reader = {.conf = ret,
                            .keys = file == HWF_GRES_CONF ? gres_keys : node_keys,
                            .directory = dirname(copy),
                            .place = path,
                            .notes = notes,
                            .error = error};
    return read_file(&reader, path);
}

void hwf_slurm_conf_clear(struct hwf_slurm_conf *conf)
{
    free(conf->nodes.items);
    hwf_strings_clear(&conf->texts);
    *conf = (struct hwf_slurm_conf){0};
}
