#include "assess/drain_reason.h"

#include <ctype.h>
#include <inttypes.h>

#include "assess/checks/check.h"
#include "base/clock.h"
#include "base/text.h"

#define SEPARATOR "; also "
#define INCOMPLETE "others that were forgotten"
/* Leaves room for the count at the end, and for the words that a caller puts round the text. */
#define TEXT_LIMIT (HWF_DRAIN_REASON_LIMIT - 150)
#define MESSAGE_LIMIT 1000
/* The first release cut its text here, and with it the count of further findings. */
#define FIRST_RELEASE_LIMIT 240

void hwf_drain_reason_clear(struct hwf_drain_reason *reason)
{
    hwf_findings_clear(&reason->findings);
    *reason = (struct hwf_drain_reason){0};
}

static char *last_occurrence(char *text, const char *wanted)
{
    char *last = NULL;

    for (char *at = text; (at = strstr(at, wanted)); at++)
        last = at;
    return last;
}

/* Unknown unless TEXT starts with a whole number, which END follows. */
static struct hwf_integer number_before(const char *text, const char *end)
{
    size_t digits = text ? strspn(text, "0123456789") : 0;

    return digits > 0 && digits < 19 && hwf_text_after(text + digits, end) ? hwf_integer(strtoll(text, NULL, 10))
                                                                           : (struct hwf_integer){0};
}

/* Reads the braces at the end of TEXT, and cuts them off. Brackets would be a pattern of file names to NHC. */
static void take_details(char *text, struct hwf_finding *finding)
{
    char *start = last_occurrence(text, " {"), *rest;
    const char *value;

    if (!start || !strchr(start, '='))
        return;
    *start++ = '\0';
    for (char *word = strtok_r(start + 1, " }", &rest); word; word = strtok_r(NULL, " }", &rest)) {
        struct hwf_integer expected = number_before(hwf_text_after(word, "expected="), "");
        struct hwf_integer among = number_before(hwf_text_after(word, "among="), "");

        if (among.known && !finding->actual)
            finding->actual = json_integer(among.value);
        if (expected.known && !finding->expected)
            finding->expected = json_integer(expected.value);
        if ((value = hwf_text_after(word, "benchmark=")))
            hwf_text_set(&finding->benchmark, value);
        if ((value = hwf_text_after(word, "id=")))
            hwf_text_set(&finding->part_id, value);
        if ((value = hwf_text_after(word, "since=")))
            hwf_parse_time(value, &finding->since);
    }
}

/* The first release wrote no braces, but said "fp64_simd on core:3 ..." and "..., and the baseline has 16". */
static void take_details_from_message(struct hwf_finding *finding)
{
    static const char *const phrases[] = {"baseline has x", "reference has x", "baseline has ", "reference has "};
    HWF_AUTO_FREE char *first_word = strndup(finding->message, strcspn(finding->message, " "));

    if (first_word && !finding->benchmark && hwf_benchmark_find(first_word))
        finding->benchmark = HWF_TAKE(first_word);
    for (size_t i = 0; i < HWF_COUNT(phrases) && !finding->expected; i++) {
        const char *number = hwf_text_after(last_occurrence(finding->message, phrases[i]), phrases[i]);
        struct hwf_integer expected = number_before(number, "");
        const char *after = expected.known ? number + strspn(number, "0123456789") : NULL;

        /* Not a rounded size, like "768 GiB". */
        if (after && (!*after || *after == ';'))
            finding->expected = json_integer(expected.value);
    }
}

/* The first word of the form CODE:SUBJECT, or NULL. */
static char *find_name(char *text)
{
    for (char *word = text; *word; word += strcspn(word, " "), word += strspn(word, " ")) {
        size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz_");

        if (length > 0 && word[length] == ':' && isalpha((unsigned char)word[length + 1]))
            return word;
    }
    return NULL;
}

static int parse_finding(char *name, struct hwf_finding *finding)
{
    take_details(name, finding);

    size_t code_length = strcspn(name, ":"), length = strcspn(name, " ");
    finding->code = strndup(name, code_length);
    finding->subject = strndup(name + code_length + 1, length - code_length - 1 - (name[length - 1] == ':'));
    finding->message = hwf_text_fact(name + length);
    if (finding->message)
        take_details_from_message(finding);
    return finding->code && finding->subject ? 0 : -ENOMEM;
}

static int parse_item(char *text, struct hwf_drain_reason *reason)
{
    struct hwf_integer unnamed = number_before(text, " more");
    char *name = find_name(text);

    if (unnamed.known && reason->findings.count > 0) {
        reason->unnamed = unnamed.value;
    } else if (name) {
        struct hwf_finding *finding = HWF_LIST_ADD(reason->findings);
        return finding ? parse_finding(name, finding) : -ENOMEM;
    } else {
        reason->incomplete = true;
    }
    return 0;
}

/* Reads how the first release told of further findings, and cuts that off. */
static void take_first_release_count(char *text, struct hwf_drain_reason *reason)
{
    char *count = last_occurrence(text, " (and "), *name = find_name(text);
    struct hwf_integer unnamed = number_before(hwf_text_after(count, " (and "), " more)");

    if (unnamed.known && !strchr(count, ')')[1])
        *count = '\0';
    else if (!name || strlen(name) != FIRST_RELEASE_LIMIT)
        return;
    reason->unnamed = HWF_MAX(unnamed.value, 1);
    reason->counts_warnings = true;
}

int hwf_drain_reason_parse(const char *text, struct hwf_drain_reason *ret)
{
    HWF_AUTO_FREE char *copy = hwf_text_printable(text);
    int r = 0;

    if (!copy)
        return -ENOMEM;
    char *item = hwf_text_trim(copy), *end = last_occurrence(item, " (automatic)");
    if (end && !strchr(end, ')')[1])
        *end = '\0';
    take_first_release_count(item, ret);

    while (r >= 0 && item && *item) {
        char *next = strstr(item, SEPARATOR);

        if (next)
            *next = '\0';
        r = parse_item(item, ret);
        item = next ? next + strlen(SEPARATOR) : NULL;
    }
    return r;
}

/* A message holds text from hardware. It must not pass for our own marks, nor for quotes in a scheduler's command. */
static void write_message(const char *message, struct hwf_buffer *out)
{
    static const char from[] = "{}|", to[] = "()/";
    char text[MESSAGE_LIMIT + 1];
    size_t length = 0;

    for (const char *c = message; *c && length < MESSAGE_LIMIT; c++)
        if (strchr(from, *c))
            text[length++] = to[strchr(from, *c) - from];
        else if (!strchr("\"'\\", *c))
            text[length++] = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
    text[length] = '\0';
    for (char *c = text; *c; c++)
        if (hwf_text_after(c, "; also") || hwf_text_after(c, "(and"))
            *c = ',';
    hwf_buffer_printf(out, ": %s", hwf_text_trim(text));
}

static void write_finding(const struct hwf_finding *finding, bool with_message, struct hwf_buffer *out)
{
    HWF_AUTO_BUFFER struct hwf_buffer details = {0};

    hwf_buffer_printf(out, "%s:%s", finding->code, finding->subject);
    if (with_message && finding->message)
        write_message(finding->message, out);

    if (json_is_integer(finding->expected))
        hwf_buffer_joinf(&details, " ", "expected=%" PRId64, (int64_t)json_integer_value(finding->expected));
    if (json_is_integer(finding->actual))
        hwf_buffer_joinf(&details, " ", "among=%" PRId64, (int64_t)json_integer_value(finding->actual));
    if (finding->benchmark)
        hwf_buffer_joinf(&details, " ", "benchmark=%s", finding->benchmark);
    if ((finding->benchmark || hwf_code_of(finding->code) == HWF_ECC_UNCORRECTED) && finding->since.known)
        hwf_buffer_joinf(&details, " ", "since=%s", hwf_format_time(finding->since).text);
    if (finding->part_id)
        hwf_buffer_joinf(&details, " ", "id=%s", finding->part_id);
    if (details.length > 0)
        hwf_buffer_printf(out, " {%s}", details.data);
    out->failed |= details.failed;
}

static size_t written_length(const struct hwf_finding *finding, bool with_message)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    write_finding(finding, with_message, &text);
    return text.length + strlen(SEPARATOR);
}

void hwf_drain_reason_write(const struct hwf_drain_reason *reason, size_t first_forgotten, struct hwf_buffer *out)
{
    const struct hwf_findings *findings = &reason->findings;
    size_t named = 0, length = 0;

    /* The first message goes before all other names, and those before their messages. */
    for (; named < findings->count; named++) {
        size_t more = written_length(&findings->items[named], named == 0);
        if (named > 0 && length + more > TEXT_LIMIT)
            break;
        length += more;
    }
    for (size_t i = 0; i < named; i++) {
        size_t more =
            i == 0 ? 0 : written_length(&findings->items[i], true) - written_length(&findings->items[i], false);
        bool fits = i == 0 || length + more <= TEXT_LIMIT;

        length += fits ? more : 0;
        hwf_buffer_separate(out, SEPARATOR);
        write_finding(&findings->items[i], fits, out);
    }
    if (named < first_forgotten)
        hwf_buffer_joinf(out, SEPARATOR, "%zu more", first_forgotten - named);
    if (reason->incomplete || HWF_MAX(named, first_forgotten) < findings->count)
        hwf_buffer_join(out, SEPARATOR, INCOMPLETE);
    /* So that it is not taken for a text that the first release cut. */
    if (out->length == FIRST_RELEASE_LIMIT)
        hwf_buffer_add(out, ".");
}
