/* Text for a terminal: headings, labelled lines and tables. Whatever is passed in is made safe to print. */
#pragma once

#include <hwloc.h>

#include "base/buffer.h"
#include "base/list.h"
#include "base/optional.h"
#include "base/units.h"

enum hwf_tone {
    HWF_TONE_PLAIN,
    HWF_TONE_STRONG,
    HWF_TONE_FAINT,
    HWF_TONE_GOOD,
    HWF_TONE_WARNING,
    HWF_TONE_BAD,
};

struct hwf_screen {
    struct hwf_buffer text;
    bool color;
    unsigned columns;    /* where labelled lines wrap; 0 for never */
    struct hwf_time now; /* for ages */
};

/* After an empty line, unless it is the first. */
HWF_PRINTF(2, 3) void hwf_screen_heading(struct hwf_screen *screen, const char *format, ...);
/* "  LABEL        text", wrapped under the text. An empty LABEL continues the line above; empty text prints nothing. */
HWF_PRINTF(3, 4) void hwf_screen_field(struct hwf_screen *screen, const char *label, const char *format, ...);
HWF_PRINTF(4, 5)
void hwf_screen_toned_field(struct hwf_screen *screen, enum hwf_tone tone, const char *label, const char *format, ...);
/* A field of plain TEXT, which may be NULL. */
void hwf_screen_text(struct hwf_screen *screen, const char *label, const char *text);
/* A field of LINE, which it empties for the next. */
void hwf_screen_flush(struct hwf_screen *screen, enum hwf_tone tone, const char *label, struct hwf_buffer *line);
/* An indented line of its own. */
HWF_PRINTF(3, 4) void hwf_screen_line(struct hwf_screen *screen, enum hwf_tone tone, const char *format, ...);

/* Cells fill the rows from left to right. A column in which no cell is known is left out. */
struct hwf_table {
    const char *const *headings; /* ended by NULL; one that starts with ">" is aligned to the right */
    struct hwf_strings cells;
    bool failed;
};

#define HWF_TABLE(...) ((struct hwf_table){.headings = (const char *const[]){__VA_ARGS__, NULL}})

/* Adds a cell for each text. One that is NULL or empty is unknown, and shows as "-". */
#define HWF_CELLS(table, ...) \
    hwf_table_add(table, (const char *[]){__VA_ARGS__}, HWF_COUNT(((const char *[]){__VA_ARGS__})))
void hwf_table_add(struct hwf_table *table, const char *const *texts, size_t count);

/* Writes the table and releases it. Without rows it writes nothing, not even TITLE, which may be NULL. */
void hwf_screen_table(struct hwf_screen *screen, const char *title, struct hwf_table *table);

/* For cells and items: these are empty where the value is unknown. */
struct hwf_short_text hwf_integer_text(struct hwf_integer value);
struct hwf_short_text hwf_bytes_text(struct hwf_integer bytes);
struct hwf_short_text hwf_si_text(struct hwf_number value, const char *unit);
struct hwf_short_text hwf_hertz_text(struct hwf_integer hertz);
