#include "base/buffer.h"

#include "base/cleanup.h"

void hwf_buffer_write(struct hwf_buffer *buffer, const void *data, size_t length)
{
    if (buffer->failed)
        return;
    if (!buffer->data || buffer->length + length >= buffer->capacity) {
        size_t capacity = HWF_MAX(buffer->capacity * 2, buffer->length + length + 64);
        char *grown = realloc(buffer->data, capacity);
        if (!grown) {
            buffer->failed = true;
            return;
        }
        buffer->data = grown;
        buffer->capacity = capacity;
    }
    memcpy(buffer->data + buffer->length, data, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void hwf_buffer_add(struct hwf_buffer *buffer, const char *text)
{
    hwf_buffer_write(buffer, text, strlen(text));
}

void hwf_buffer_vprintf(struct hwf_buffer *buffer, const char *format, va_list arguments)
{
    char *text;

    int length = vasprintf(&text, format, arguments);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    hwf_buffer_write(buffer, text, length);
    free(text);
}

void hwf_buffer_printf(struct hwf_buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    hwf_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void hwf_buffer_separate(struct hwf_buffer *buffer, const char *separator)
{
    if (buffer->length > 0)
        hwf_buffer_add(buffer, separator);
}

void hwf_buffer_join(struct hwf_buffer *buffer, const char *separator, const char *text)
{
    if (text)
        hwf_buffer_joinf(buffer, separator, "%s", text);
}

void hwf_buffer_joinf(struct hwf_buffer *buffer, const char *separator, const char *format, ...)
{
    va_list arguments;

    hwf_buffer_separate(buffer, separator);
    va_start(arguments, format);
    hwf_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *hwf_buffer_text(const struct hwf_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *hwf_buffer_take(struct hwf_buffer *buffer)
{
    hwf_buffer_add(buffer, "");
    char *text = buffer->failed ? NULL : HWF_TAKE(buffer->data);
    hwf_buffer_clear(buffer);
    return text;
}

void hwf_buffer_clear(struct hwf_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct hwf_buffer){0};
}
