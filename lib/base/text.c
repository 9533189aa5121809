#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <unictype.h>
#include <unistr.h>

#include "base/buffer.h"
#include "base/cleanup.h"

bool hwf_text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *hwf_text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return text && strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *hwf_text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

char *hwf_text_format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int r = vasprintf(&text, format, arguments);
    va_end(arguments);
    return r < 0 ? NULL : text;
}

static char *recode(const char *text, bool keep_lines)
{
    struct hwf_buffer out = {0};
    size_t length = strlen(text);

    for (size_t at = 0; at < length;) {
        uint8_t bytes[4];
        ucs4_t character;

        at += u8_mbtouc(&character, (const uint8_t *)text + at, length - at);
        if (uc_is_cntrl(character) && !(keep_lines && (character == '\n' || character == '\t')))
            character = ' ';
        hwf_buffer_write(&out, bytes, u8_uctomb(bytes, character, sizeof bytes));
    }
    return hwf_buffer_take(&out);
}

char *hwf_text_valid(const char *text)
{
    return recode(text, true);
}

char *hwf_text_printable(const char *text)
{
    return recode(text, false);
}

char *hwf_text_vprintable(const char *format, va_list arguments)
{
    HWF_AUTO_BUFFER struct hwf_buffer raw = {0};

    hwf_buffer_vprintf(&raw, format, arguments);
    return hwf_text_printable(hwf_buffer_text(&raw));
}

char *hwf_text_fact(const char *text)
{
    HWF_AUTO_FREE char *valid = text ? hwf_text_valid(text) : NULL;
    const char *trimmed = valid ? hwf_text_trim(valid) : "";

    return *trimmed ? strdup(trimmed) : NULL;
}

void hwf_text_set(char **field, const char *text)
{
    char *fact = hwf_text_fact(text);

    free(*field);
    *field = fact;
}

int hwf_text_to_integer(const char *text, int base, int64_t *ret)
{
    char *end;

    if (!text)
        return -EINVAL;
    errno = 0;
    long long value = strtoll(text, &end, base);
    if (end == text || end[strspn(end, " \t\r\n")] != '\0')
        return -EINVAL;
    if (errno != 0)
        return -ERANGE;
    *ret = value;
    return 0;
}

#define MAX_WORD_LENGTH 63

/* Edits between two words of at most MAX_WORD_LENGTH letters, ignoring case. A swap of neighbours counts once. */
static unsigned edit_distance(const char *a, const char *b)
{
    unsigned char cost[MAX_WORD_LENGTH + 1][MAX_WORD_LENGTH + 1] = {0};
    size_t rows = strlen(a), columns = strlen(b);

    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
            best = HWF_MIN(best, cost[i - 1][j] + 1);
            best = HWF_MIN(best, cost[i][j - 1] + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = HWF_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[rows][columns];
}

void hwf_suggestion_offer(struct hwf_suggestion *suggestion, const char *name)
{
    size_t length = strlen(suggestion->word);

    if (length > MAX_WORD_LENGTH || strlen(name) > MAX_WORD_LENGTH)
        return;
    unsigned distance = edit_distance(suggestion->word, name);
    bool near = distance <= 1 + length / 4 || (length >= 3 && strcasestr(name, suggestion->word));
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
