#include "render/show/screen.h"

#include <unistr.h>
#include <uniwidth.h>

#include "base/cleanup.h"
#include "base/text.h"

#define INDENT 2
#define LABEL_WIDTH 14
#define MAX_COLUMNS 24
#define UNKNOWN "-"

static int width_of(const char *text, size_t length)
{
    return u8_width((const uint8_t *)text, length, "UTF-8");
}

static void write_toned(struct hwf_screen *screen, enum hwf_tone tone, const char *text, int length)
{
    static const char *const codes[] = {"0", "1", "2", "32", "33", "1;31"};

    if (screen->color && tone != HWF_TONE_PLAIN && length != 0)
        hwf_buffer_printf(&screen->text, "\033[%sm%.*s\033[0m", codes[tone], length, text);
    else
        hwf_buffer_printf(&screen->text, "%.*s", length, text);
}

/* Writes TEXT from the column MARGIN on, and breaks it between words to start there again. */
static void write_wrapped(struct hwf_screen *screen, enum hwf_tone tone, const char *text, int margin)
{
    int room = screen->columns > (unsigned)margin + 20 ? (int)screen->columns - margin : INT32_MAX;

    do {
        size_t length = strcspn(text, " ");
        for (int width = width_of(text, length); text[length];) {
            size_t more = 1 + strcspn(text + length + 1, " ");
            width += width_of(text + length, more);
            if (width > room)
                break;
            length += more;
        }
        write_toned(screen, tone, text, length);
        text += length + strspn(text + length, " ");
        hwf_buffer_printf(&screen->text, "\n%*s", *text ? margin : 0, "");
    } while (*text);
}

static void write_field(struct hwf_screen *screen, enum hwf_tone tone, const char *label, const char *text)
{
    HWF_AUTO_FREE char *safe_label = hwf_text_printable(label);

    if (!safe_label || !text || !*text)
        return;
    int label_width = width_of(safe_label, strlen(safe_label));
    hwf_buffer_printf(&screen->text, "%*s", INDENT, "");
    write_toned(screen, HWF_TONE_FAINT, safe_label, strlen(safe_label));
    hwf_buffer_printf(&screen->text, "%*s", HWF_MAX(LABEL_WIDTH - label_width, 1), "");
    write_wrapped(screen, tone, text, INDENT + LABEL_WIDTH);
}

void hwf_screen_heading(struct hwf_screen *screen, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(text, format);
    if (!text)
        return;
    hwf_buffer_separate(&screen->text, "\n");
    write_wrapped(screen, HWF_TONE_STRONG, text, 0);
}

void hwf_screen_field(struct hwf_screen *screen, const char *label, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(text, format);
    write_field(screen, HWF_TONE_PLAIN, label, text);
}

void hwf_screen_toned_field(struct hwf_screen *screen, enum hwf_tone tone, const char *label, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(text, format);
    write_field(screen, tone, label, text);
}

void hwf_screen_text(struct hwf_screen *screen, const char *label, const char *text)
{
    hwf_screen_field(screen, label, "%s", text ? text : "");
}

void hwf_screen_flush(struct hwf_screen *screen, enum hwf_tone tone, const char *label, struct hwf_buffer *line)
{
    hwf_screen_toned_field(screen, tone, label, "%s", hwf_buffer_text(line));
    hwf_buffer_clear(line);
}

void hwf_screen_line(struct hwf_screen *screen, enum hwf_tone tone, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(text, format);
    if (!text)
        return;
    hwf_buffer_printf(&screen->text, "%*s", *text ? INDENT : 0, "");
    write_wrapped(screen, tone, text, INDENT);
}

void hwf_table_add(struct hwf_table *table, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        HWF_AUTO_FREE char *text = hwf_text_printable(texts[i] && *texts[i] ? texts[i] : UNKNOWN);
        table->failed |= !text || hwf_strings_add(&table->cells, text) < 0;
    }
}

/* A column of width 0 is left out. */
static void write_row(struct hwf_screen *screen, const struct hwf_table *table, const char *const *cells,
                      const int *widths, size_t columns)
{
    bool is_heading = cells == table->headings;
    int gap = INDENT;

    for (size_t i = 0; i < columns; i++) {
        bool right = table->headings[i][0] == '>';
        const char *text = cells[i] + (is_heading && right);
        int padding = widths[i] - width_of(text, strlen(text));

        if (widths[i] == 0)
            continue;
        hwf_buffer_printf(&screen->text, "%*s", gap + (right ? padding : 0), "");
        write_toned(screen, is_heading ? HWF_TONE_FAINT : HWF_TONE_PLAIN, text, strlen(text));
        gap = 2 + (right ? 0 : padding);
    }
    hwf_buffer_add(&screen->text, "\n");
}

void hwf_screen_table(struct hwf_screen *screen, const char *title, struct hwf_table *table)
{
    int widths[MAX_COLUMNS] = {0};
    size_t columns = 1;

    while (columns < MAX_COLUMNS && table->headings[columns])
        columns++;
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i], *heading = table->headings[i % columns];
        int heading_width = width_of(heading, strlen(heading)) - (*heading == '>');
        int width = HWF_MAX(width_of(cell, strlen(cell)), heading_width);

        if (strcmp(cell, UNKNOWN) != 0 && width > widths[i % columns])
            widths[i % columns] = width;
    }

    if (table->cells.count > 0 && title)
        hwf_screen_heading(screen, "%s", title);
    if (table->cells.count > 0)
        write_row(screen, table, table->headings, widths, columns);
    for (size_t i = 0; i + columns <= table->cells.count; i += columns)
        write_row(screen, table, (const char *const *)table->cells.items + i, widths, columns);
    screen->text.failed |= table->failed;
    hwf_strings_clear(&table->cells);
}

struct hwf_short_text hwf_integer_text(struct hwf_integer value)
{
    return value.known ? hwf_format_short("%lld", (long long)value.value) : (struct hwf_short_text){0};
}

struct hwf_short_text hwf_bytes_text(struct hwf_integer bytes)
{
    return bytes.known ? hwf_format_bytes(bytes.value) : (struct hwf_short_text){0};
}

struct hwf_short_text hwf_si_text(struct hwf_number value, const char *unit)
{
    return value.known ? hwf_format_si(value.value, unit) : (struct hwf_short_text){0};
}

struct hwf_short_text hwf_hertz_text(struct hwf_integer hertz)
{
    return hwf_si_text((struct hwf_number){.known = hertz.known, .value = hertz.value}, "Hz");
}
