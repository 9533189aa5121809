#include "support/testing.h"

#include <ftw.h>
#include <libgen.h>

#include "base/file.h"
#include "base/text.h"

#define FORMAT(buffer, format) \
    HWF_AUTO_BUFFER struct hwf_buffer buffer = {0}; /* NOLINT(bugprone-macro-parentheses) */ \
    va_list arguments; \
    va_start(arguments, format); \
    hwf_buffer_vprintf(&(buffer), format, arguments); \
    va_end(arguments)

char *scratch_new(void)
{
    char *directory = hwf_text_format("%s/hwfacts-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");

    assert_non_null(mkdtemp(directory));
    return directory;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void scratch_remove(char **directory)
{
    if (*directory)
        nftw(*directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(*directory);
}

static char *prepare_path(const char *directory, const char *name)
{
    HWF_AUTO_FREE char *parent = hwf_text_format("%s/%s", directory, name);
    char *path = strdup(parent);

    assert_int_equal(hwf_file_make_directory(dirname(parent), 0755), 0);
    unlink(path);
    return path;
}

void scratch_write(const char *directory, const char *content, const char *format, ...)
{
    FORMAT(name, format);
    HWF_AUTO_FREE char *path = prepare_path(directory, name.data);
    HWF_AUTO_FILE FILE *file = fopen(path, "we");

    assert_non_null(file);
    assert_true(fputs(content, file) >= 0);
}

void scratch_link(const char *directory, const char *target, const char *format, ...)
{
    FORMAT(name, format);
    HWF_AUTO_FREE char *path = prepare_path(directory, name.data);

    assert_int_equal(symlink(target, path), 0);
}

static json_t *parse_literal(char *text)
{
    json_error_t error;

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *json = json_loads(text, JSON_DECODE_ANY, &error);
    if (!json)
        fail_msg("column %d: %s", error.position, error.text);
    return json;
}

json_t *json_literal(const char *format, ...)
{
    FORMAT(text, format);
    return parse_literal(text.data);
}

struct hwf_facts facts_literal(const char *format, ...)
{
    FORMAT(text, format);
    HWF_AUTO_JSON json_t *json = parse_literal(text.data);
    struct hwf_facts facts = {0};
    struct hwf_error error;

    if (hwf_record_from_json(&hwf_facts_record, json, &facts, &error) < 0)
        fail_msg("%s", error.message);
    return facts;
}

uint64_t random_next(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *seed ^ *seed >> 32;
}

void loop_open(struct loop *loop, void (*changed)(void *userdata), void *userdata)
{
    loop->timeout_usec = 5 * HWF_MINUTE;
    assert_true(sd_event_new(&loop->event) >= 0);
    assert_int_equal(hwf_sources_new(loop->event, &loop->timeout_usec, changed, userdata, &loop->sources), 0);
}

void loop_close(struct loop *loop)
{
    assert_true(hwf_sources_free(loop->sources));
    sd_event_unref(loop->event);
}

void loop_wait(struct loop *loop)
{
    hwf_sources_wait(loop->sources, HWF_NEVER);
}
