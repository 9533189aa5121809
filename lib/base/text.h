/* Strings. Whatever returns "char *" hands over a new string, or NULL without memory, unless it says otherwise. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

#define HWF_DIGITS "0123456789"
#define HWF_LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define HWF_ALPHANUMERIC HWF_DIGITS HWF_LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* NULL equals NULL alone. */
bool hwf_text_equal(const char *a, const char *b);
/* What follows PREFIX in TEXT; NULL where TEXT is NULL or starts otherwise. */
const char *hwf_text_after(const char *text, const char *prefix);
/* Cuts white space off both ends, in place. Returns a pointer into TEXT. */
char *hwf_text_trim(char *text);

HWF_PRINTF(1, 2) char *hwf_text_format(const char *format, ...);
/*
 * TEXT as valid UTF-8, with U+FFFD for each broken sequence, and a space for each control character but line feed and
 * tab. Facts, JSON and metrics all pass through here, so no output carries an escape sequence to a terminal.
 */
char *hwf_text_valid(const char *text);
/* The same as one line: line feeds and tabs become spaces too. */
char *hwf_text_printable(const char *text);
/* Declares TEXT, the printable form of the variable arguments, or NULL without memory. It needs base/cleanup.h. */
#define HWF_PRINTABLE_ARGUMENTS(text, format) \
    va_list arguments; \
    va_start(arguments, format); \
    HWF_AUTO_FREE char *text = hwf_text_vprintable(format, arguments); /* NOLINT(bugprone-macro-parentheses) */ \
    va_end(arguments)
HWF_PRINTF(1, 0) char *hwf_text_vprintable(const char *format, va_list arguments);

/* Text from hardware as a fact: trimmed and valid, or NULL where it is NULL or blank. */
char *hwf_text_fact(const char *text);
/* Replaces *FIELD by hwf_text_fact(TEXT). */
void hwf_text_set(char **field, const char *text);

/* Reads a whole number, with white space around it at most. Returns -EINVAL or -ERANGE otherwise. */
int hwf_text_to_integer(const char *text, int base, int64_t *ret);

/* Finds the name that a mistyped word was meant to be: set WORD, offer every name, then read BEST. */
struct hwf_suggestion {
    const char *word;
    const char *best; /* NULL while no name is near enough */
    unsigned distance;
};

void hwf_suggestion_offer(struct hwf_suggestion *suggestion, const char *name);
