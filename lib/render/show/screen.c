#include "render/show/screen.h"

#include <unistr.h>
#include <uniwidth.h>

#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/text.h"

#define INDENT 2
#define LABEL_WIDTH 14
#define MAX_COLUMNS 24
#define UNKNOWN "-"

/* Declares TEXT, the printable form of the variable arguments, or NULL without memory. */
#define FORMAT_TEXT(text, format) \
    va_list arguments; \
    va_start(arguments, format); \
    HWF_AUTO_FREE char *text = format_printable(format, arguments); /* NOLINT(bugprone-macro-parentheses) */ \
    va_end(arguments)

HWF_PRINTF(1, 0) static char *format_printable(const char *format, va_list arguments)
{
    HWF_AUTO_BUFFER struct hwf_buffer raw = {0};

    hwf_buffer_vprintf(&raw, format, arguments);
    return hwf_text_printable(hwf_buffer_text(&raw));
}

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
        while (text[length]) {
            size_t longer = length + 1 + strcspn(text + length + 1, " ");
            if (width_of(text, longer) > room)
                break;
            length = longer;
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
    FORMAT_TEXT(text, format);
    if (!text)
        return;
    hwf_buffer_separate(&screen->text, "\n");
    write_wrapped(screen, HWF_TONE_STRONG, text, 0);
}

void hwf_screen_field(struct hwf_screen *screen, const char *label, const char *format, ...)
{
    FORMAT_TEXT(text, format);
    write_field(screen, HWF_TONE_PLAIN, label, text);
}

void hwf_screen_toned_field(struct hwf_screen *screen, enum hwf_tone tone, const char *label, const char *format, ...)
{
    FORMAT_TEXT(text, format);
    write_field(screen, tone, label, text);
}

void hwf_screen_line(struct hwf_screen *screen, enum hwf_tone tone, const char *format, ...)
{
    FORMAT_TEXT(text, format);
    if (!text)
        return;
    hwf_buffer_printf(&screen->text, "%*s", *text ? INDENT : 0, "");
    write_wrapped(screen, tone, text, INDENT);
}

void hwf_table_cell(struct hwf_table *table, const char *format, ...)
{
    FORMAT_TEXT(text, format);
    if (!text || hwf_strings_add(&table->cells, *text ? text : UNKNOWN) < 0)
        table->failed = true;
}

void hwf_table_text(struct hwf_table *table, const char *text)
{
    hwf_table_cell(table, "%s", text ? text : "");
}

void hwf_table_integer(struct hwf_table *table, struct hwf_integer value)
{
    if (value.known)
        hwf_table_cell(table, "%lld", (long long)value.value);
    else
        hwf_table_text(table, NULL);
}

void hwf_table_bytes(struct hwf_table *table, struct hwf_integer bytes)
{
    hwf_table_text(table, bytes.known ? hwf_format_bytes(bytes.value).text : NULL);
}

void hwf_table_si(struct hwf_table *table, struct hwf_number value, const char *unit)
{
    hwf_table_text(table, value.known ? hwf_format_si(value.value, unit).text : NULL);
}

void hwf_table_cpus(struct hwf_table *table, hwloc_const_bitmap_t cpus)
{
    HWF_AUTO_FREE char *text = hwf_cpus_format(cpus);

    hwf_table_text(table, text && !*text ? "none" : text);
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

void hwf_screen_table(struct hwf_screen *screen, struct hwf_table *table)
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

    if (table->cells.count > 0)
        write_row(screen, table, table->headings, widths, columns);
    for (size_t i = 0; i + columns <= table->cells.count; i += columns)
        write_row(screen, table, (const char *const *)table->cells.items + i, widths, columns);
    screen->text.failed |= table->failed;
    hwf_strings_clear(&table->cells);
}
