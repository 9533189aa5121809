/* This reads only what is plainly right. At the first doubt jansson takes over, and words the error if there is one. */
#include "model/record_parse.h"

#include <ctype.h>
#include <unistr.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/cpus.h"
#include "base/text.h"

#define MAX_DEPTH 64
#define MAX_INTEGER_DIGITS 18

struct parser {
    const char *at;
    unsigned depth;
    hwf_field_filter *filter;
    bool failed;
};

/* A string with its quotes, or a number. */
struct token {
    const char *start;
    size_t length;
    bool is_plain; /* a string without escapes, or a whole number */
};

static bool fail(struct parser *parser)
{
    parser->failed = true;
    parser->at = "";
    return false;
}

static inline char peek(struct parser *parser)
{
    const char *at = parser->at;

    while ((unsigned char)*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
        at += *at == '\n' ? 1 + strspn(at + 1, " ") : 1;
    parser->at = at;
    return *at;
}

static inline bool take(struct parser *parser, char character)
{
    bool is_there = peek(parser) == character;

    parser->at += is_there;
    return is_there;
}

static inline bool take_word(struct parser *parser, const char *word)
{
    bool is_there = peek(parser) == *word && strncmp(parser->at, word, strlen(word)) == 0;

    parser->at += is_there ? strlen(word) : 0;
    return is_there;
}

/* These two make a loop over an array or an object. Each says whether an item follows. */
static inline bool first_item(struct parser *parser, char open, char close)
{
    return take(parser, open) ? !take(parser, close) : fail(parser);
}

static inline bool next_item(struct parser *parser, char close)
{
    return take(parser, ',') || (!take(parser, close) && fail(parser));
}

static inline struct token take_string(struct parser *parser)
{
    if (!take(parser, '"'))
        fail(parser);

    struct token token = {.start = parser->at - !parser->failed, .is_plain = true};
    const char *at = parser->at;
    for (; *at != '"'; at++) {
        if (*at == '\\') {
            token.is_plain = false;
            at++;
        }
        if ((unsigned char)*at < ' ') {
            fail(parser);
            return (struct token){.start = "\"\"", .length = 2, .is_plain = true};
        }
    }
    parser->at = at + 1;
    token.length = parser->at - token.start;
    return token;
}

/* NULL where there is none. */
static inline const char *after_digits(const char *text)
{
    const char *end = text;

    while (*end >= '0' && *end <= '9')
        end++;
    return end > text ? end : NULL;
}

static struct token take_number(struct parser *parser)
{
    const char *digits = peek(parser) == '-' ? parser->at + 1 : parser->at;
    const char *whole = *digits == '0' ? digits + 1 : after_digits(digits), *end = whole;
    struct token token = {.start = parser->at};

    if (end && *end == '.')
        end = after_digits(end + 1);
    if (end && (*end == 'e' || *end == 'E'))
        end = after_digits(end + 1 + (end[1] == '+' || end[1] == '-'));
    if (!end || (end == whole && whole - digits > MAX_INTEGER_DIGITS)) {
        fail(parser);
        return (struct token){.start = ""};
    }
    token.is_plain = end == whole;
    token.length = end - token.start;
    parser->at = end;
    return token;
}

static int64_t take_integer(struct parser *parser)
{
    struct token token = take_number(parser);
    int64_t value = 0;

    if (!token.is_plain)
        return fail(parser);
    for (size_t i = *token.start == '-'; i < token.length; i++)
        value = 10 * value + (token.start[i] - '0');
    return *token.start == '-' ? -value : value;
}

static bool take_flag(struct parser *parser)
{
    return take_word(parser, "true") || (!take_word(parser, "false") && fail(parser));
}

/* A new string, or NULL after a failure. */
static char *take_text(struct parser *parser)
{
    struct token token = take_string(parser);
    HWF_AUTO_JSON json_t *decoded =
        token.is_plain ? NULL : json_loadb(token.start, token.length, JSON_DECODE_ANY, NULL);
    char *text = token.is_plain ? strndup(token.start + 1, token.length - 2)
                 : decoded      ? strdup(json_string_value(decoded))
                                : NULL;

    if (!text || u8_check((const uint8_t *)token.start, token.length))
        fail(parser);
    return text;
}

static inline struct token take_key(struct parser *parser)
{
    struct token key = take_string(parser);

    if (!key.is_plain || !take(parser, ':'))
        fail(parser);
    return key;
}

static void skip_value(struct parser *parser)
{
    char open = peek(parser), close = open == '{' ? '}' : ']';

    if (open == '"') {
        take_string(parser);
    } else if (open == '{' || open == '[') {
        if (++parser->depth > MAX_DEPTH)
            fail(parser);
        for (bool more = first_item(parser, open, close); more; more = next_item(parser, close)) {
            if (open == '{')
                take_key(parser);
            skip_value(parser);
        }
        parser->depth--;
    } else if (!islower((unsigned char)open)) {
        take_number(parser);
    } else if (!take_word(parser, "null")) {
        take_flag(parser);
    }
}

static bool read_cpus(struct parser *parser, hwloc_bitmap_t *member)
{
    *member = hwloc_bitmap_alloc();
    for (bool more = *member && first_item(parser, '[', ']'); more; more = next_item(parser, ']')) {
        int64_t cpu = take_integer(parser);

        if (cpu < 0 || cpu >= HWF_CPU_LIMIT || hwloc_bitmap_set(*member, cpu) < 0)
            return false;
    }
    return *member != NULL;
}

static bool read_enum(struct parser *parser, const char *const *names, void *member)
{
    HWF_AUTO_FREE char *name = take_text(parser);

    for (int i = 0; names[i]; i++)
        if (hwf_text_equal(names[i], name)) {
            memcpy(member, &i, sizeof i);
            return true;
        }
    return false;
}

static bool read_time(struct parser *parser, struct hwf_time *member)
{
    HWF_AUTO_FREE char *text = take_text(parser);

    return text && hwf_parse_time(text, member) == 0;
}

static bool read_json(struct parser *parser, json_t **member)
{
    const char *start = parser->at;

    skip_value(parser);
    *member = parser->failed ? NULL : json_loadb(start, parser->at - start, JSON_DECODE_ANY, NULL);
    return *member != NULL;
}

static void read_record(struct parser *parser, const struct hwf_record *record, void *value);

static bool read_list(struct parser *parser, const struct hwf_field *field, struct hwf_list *list)
{
    bool of_texts = field->type == HWF_FIELD_TEXTS;

    list->known = true;
    for (bool more = first_item(parser, '[', ']'); more; more = next_item(parser, ']')) {
        void *item = hwf_list_add(list, field->record ? field->record->size
                                        : of_texts    ? sizeof(char *)
                                                      : sizeof(int64_t));

        if (!item)
            return false;
        if (field->record)
            read_record(parser, field->record, item);
        else if (of_texts)
            *(char **)item = take_text(parser);
        else
            *(int64_t *)item = take_integer(parser);
    }
    return true;
}

static bool read_field(struct parser *parser, const struct hwf_field *field, void *member)
{
    switch (field->type) {
    case HWF_FIELD_TEXT:
        *(char **)member = take_text(parser);
        return true;
    case HWF_FIELD_INTEGER:
        *(struct hwf_integer *)member = hwf_integer(take_integer(parser));
        return true;
    case HWF_FIELD_NUMBER:
        *(struct hwf_number *)member = hwf_number(strtod(take_number(parser).start, NULL));
        return ((struct hwf_number *)member)->known;
    case HWF_FIELD_FLAG:
        *(struct hwf_flag *)member = hwf_flag(take_flag(parser));
        return true;
    case HWF_FIELD_TIME:
        return read_time(parser, member);
    case HWF_FIELD_CPUS:
        return read_cpus(parser, member);
    case HWF_FIELD_JSON:
        return read_json(parser, member);
    case HWF_FIELD_PLAIN_INTEGER:
        *(int64_t *)member = take_integer(parser);
        return true;
    case HWF_FIELD_PLAIN_FLAG:
        *(bool *)member = take_flag(parser);
        return true;
    case HWF_FIELD_ENUM:
        return read_enum(parser, field->names, member);
    case HWF_FIELD_RECORD:
        read_record(parser, field->record, member);
        return true;
    default:
        return read_list(parser, field, member);
    }
}

/* Keys mostly come in the order of the table, so the search starts at FROM and wraps around. */
static const struct hwf_field *find_field(const struct hwf_record *record, const struct hwf_field *from,
                                          struct token key)
{
    const struct hwf_field *field = from;
    size_t length = key.length - 2;

    do {
        if (field->key && strncmp(field->key, key.start + 1, length) == 0 && !field->key[length])
            return field;
        field = field->key ? field + 1 : record->fields;
    } while (field != from);
    return NULL;
}

static void read_record(struct parser *parser, const struct hwf_record *record, void *value)
{
    const struct hwf_field *next = record->fields;
    enum hwf_field_use use = HWF_READ_FIELD;
    uint64_t seen = 0;

    for (bool more = first_item(parser, '{', '}'); more; more = next_item(parser, '}')) {
        struct token key = take_key(parser);
        const struct hwf_field *field = use == HWF_SKIP_REST ? NULL : find_field(record, next, key);
        uint64_t bit = field ? UINT64_C(1) << (field - record->fields) % 64 : 0;

        if (field && parser->filter)
            use = parser->filter(record, value, field);
        /* Of a key that comes twice, jansson takes the last. */
        if (!field || use != HWF_READ_FIELD)
            skip_value(parser);
        else if ((seen & bit) ||
                 (!take_word(parser, "null") && !read_field(parser, field, (char *)value + field->offset)))
            fail(parser);
        seen |= bit;
        next = field ? field + 1 : next;
    }
}

int hwf_record_parse(const struct hwf_record *record, const char *text, size_t length, hwf_field_filter *filter,
                     void *ret, struct hwf_error *error)
{
    struct parser parser = {.at = text, .filter = filter};
    json_error_t mistake;

    read_record(&parser, record, ret);
    if (!peek(&parser) && !parser.failed && parser.at == text + length)
        return 0;

    hwf_record_clear(record, ret);
    HWF_AUTO_JSON json_t *json = json_loadb(text, length, JSON_DECODE_ANY, &mistake);
    if (!json)
        return HWF_FAIL(error, -EBADMSG, "it is not JSON: line %d: %s", mistake.line, mistake.text);
    return hwf_record_from_json(record, json, ret, error);
}
