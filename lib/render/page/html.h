/*
 * What the page and the reports share: escaping, the frame of a document that needs nothing from elsewhere, and a
 * style. frame.css lists the classes.
 */
#pragma once

#include "base/buffer.h"
#include "base/optional.h"

/*
 * Appends FORMAT, which is markup, with every %s escaped: the only way in which text gets into a document. Quote the
 * attributes. A NULL string is empty. It knows %s, %%, and printf's conversions of numbers without a '*'.
 */
HWF_PRINTF(2, 3) void hwf_html(struct hwf_buffer *out, const char *format, ...);

/* Appends markup that hwf_html() has made. */
void hwf_html_append(struct hwf_buffer *out, const struct hwf_buffer *markup);

struct hwf_html_head {
    const char *title;
    const char *style;  /* more CSS; may be NULL */
    const char *policy; /* for content security; NULL allows style alone */
};

/* Writes all up to <body>. By custom there follow <header>, <main> with a <section> for each topic, and <footer>. */
void hwf_html_open(struct hwf_buffer *out, const struct hwf_html_head *head);
void hwf_html_close(struct hwf_buffer *out);

/* WORD on its colour: ok and pass are green, warning is amber, critical, fail and unreachable are red, others grey. */
void hwf_html_badge(struct hwf_buffer *out, const char *word);
/* A <time> that reads "2026-01-31 12:00 UTC"; nothing where TIME is unknown. */
void hwf_html_time(struct hwf_buffer *out, struct hwf_time time);
/* A bar that is filled to SHARE, from 0 to 1. */
void hwf_html_bar(struct hwf_buffer *out, double share);
