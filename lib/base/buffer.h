/* Text that grows. A zeroed buffer is empty. After a failed allocation writes do nothing, so check once at the end. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct hwf_buffer {
    char *data; /* ended by a NUL; NULL until the first write */
    size_t length;
    size_t capacity;
    bool failed;
};

void hwf_buffer_write(struct hwf_buffer *buffer, const void *data, size_t length);
void hwf_buffer_add(struct hwf_buffer *buffer, const char *text);
HWF_PRINTF(2, 3) void hwf_buffer_printf(struct hwf_buffer *buffer, const char *format, ...);
HWF_PRINTF(2, 0) void hwf_buffer_vprintf(struct hwf_buffer *buffer, const char *format, va_list arguments);
/* Adds SEPARATOR unless the buffer is empty. */
void hwf_buffer_separate(struct hwf_buffer *buffer, const char *separator);
/* Adds one item of a list: SEPARATOR unless the buffer is empty, then TEXT. Adds nothing where TEXT is NULL. */
void hwf_buffer_join(struct hwf_buffer *buffer, const char *separator, const char *text);
HWF_PRINTF(3, 4) void hwf_buffer_joinf(struct hwf_buffer *buffer, const char *separator, const char *format, ...);

/* Never NULL. */
const char *hwf_buffer_text(const struct hwf_buffer *buffer);
/* Hands the text to the caller, who frees it, and empties the buffer. NULL where an allocation failed. */
char *hwf_buffer_take(struct hwf_buffer *buffer);
void hwf_buffer_clear(struct hwf_buffer *buffer);

#define HWF_AUTO_BUFFER __attribute__((cleanup(hwf_buffer_clear)))
