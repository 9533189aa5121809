#include "render/page/html.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

#define STYLE_ONLY_POLICY "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"

extern const char hwf_frame_style[];

static void write_escaped(struct hwf_buffer *out, const char *text)
{
    HWF_AUTO_FREE char *printable = hwf_text_printable(text ? text : "");

    out->failed |= !printable;
    for (const char *at = printable; at && *at;) {
        size_t plain = strcspn(at, "&<>\"'");

        hwf_buffer_write(out, at, plain);
        at += plain;
        if (*at)
            hwf_buffer_printf(out, "&#%d;", *at++);
    }
}

/* CONVERSION is like "%.2f". Takes its argument from ARGUMENTS. */
static void write_number(struct hwf_buffer *out, const char *conversion, va_list *arguments)
{
    va_list copy;

    va_copy(copy, *arguments);
    /* The compiler has checked the format that this is a piece of. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    hwf_buffer_vprintf(out, conversion, copy);
#pragma GCC diagnostic pop
    va_end(copy);
    /* NOLINTBEGIN(bugprone-branch-clone): the types differ */
    if (strpbrk(conversion, "feg"))
        (void)va_arg(*arguments, double);
    else if (strstr(conversion, "ll") || strchr(conversion, 'j'))
        (void)va_arg(*arguments, long long);
    else if (strpbrk(conversion, "lzt"))
        (void)va_arg(*arguments, long);
    else
        (void)va_arg(*arguments, int);
    /* NOLINTEND(bugprone-branch-clone) */
}

void hwf_html(struct hwf_buffer *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    for (const char *mark; (mark = strchr(format, '%'));) {
        const char *last = mark + 1 + strspn(mark + 1, HWF_DIGITS "+-.#hlzjt");

        hwf_buffer_write(out, format, mark - format);
        format = last + 1;
        if (*last == 's')
            write_escaped(out, va_arg(arguments, const char *));
        else if (*last == '%')
            hwf_buffer_add(out, "%");
        else
            write_number(out, hwf_format_short("%.*s", (int)(format - mark), mark).text, &arguments);
    }
    va_end(arguments);
    hwf_buffer_add(out, format);
}

void hwf_html_append(struct hwf_buffer *out, const struct hwf_buffer *markup)
{
    hwf_buffer_add(out, hwf_buffer_text(markup));
    out->failed |= markup->failed;
}

void hwf_html_open(struct hwf_buffer *out, const struct hwf_html_head *head)
{
    hwf_html(out,
             "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\n"
             "<meta http-equiv='Content-Security-Policy' content='%s'>\n"
             "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
             "<title>%s</title><link rel='icon' href='data:,'>\n",
             head->policy ? head->policy : STYLE_ONLY_POLICY, head->title);
    hwf_buffer_printf(out, "<style>%s</style>\n", hwf_frame_style);
    if (head->style)
        hwf_buffer_printf(out, "<style>%s</style>\n", head->style);
    hwf_html(out, "</head><body>\n");
}

void hwf_html_close(struct hwf_buffer *out)
{
    hwf_html(out, "</body></html>\n");
}

void hwf_html_badge(struct hwf_buffer *out, const char *word)
{
    hwf_html(out, "<span class='badge %s'>%s</span>", word, word);
}

void hwf_html_time(struct hwf_buffer *out, struct hwf_time time)
{
    struct hwf_short_text exact = hwf_format_time(time);

    if (time.known)
        hwf_html(out, "<time datetime='%s'>%s</time>", exact.text,
                 hwf_format_short("%.10s %.5s UTC", exact.text, exact.text + strlen("2026-01-31T")).text);
}

/* A drawing, since a strict policy forbids the style attribute. */
void hwf_html_bar(struct hwf_buffer *out, double share)
{
    hwf_html(out, "<svg class='bar' aria-hidden='true'><rect width='%.1f%%' height='100%%'/></svg>",
             100 * fmin(fmax(share, 0), 1));
}
