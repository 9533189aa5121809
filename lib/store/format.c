/* The envelope of a state file: {"format": "hwfacts-NAME", "format_version": N, "written_by": ..., "data": {...}} */
#include "store/format.h"
#include "base/build.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

int hwf_state_encode(const struct hwf_state_format *format, const void *value, struct hwf_buffer *out)
{
    HWF_AUTO_JSON json_t *envelope =
        json_pack("{s:s+, s:i, s:s, s:o}", "format", "hwfacts-", format->name, "format_version", format->version,
                  "written_by", HWF_VERSION, "data", hwf_record_to_json(format->record, value));
    if (!envelope)
        return -ENOMEM;

    /* With all 17 digits, so that each number reads back as it was. */
    HWF_AUTO_FREE char *text = json_dumps(envelope, format->appended ? JSON_COMPACT : JSON_INDENT(2));
    if (!text)
        return -ENOMEM;
    hwf_buffer_printf(out, "%s\n", text);
    return out->failed ? -ENOMEM : 0;
}

int hwf_state_decode(const struct hwf_state_format *format, const char *text, size_t length, void *ret,
                     struct hwf_error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct hwf_error cause;
    json_error_t syntax;

    /* An editor may have put one before a reference. */
    size_t skip = length >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    HWF_AUTO_JSON json_t *envelope = json_loadb(text + skip, length - skip, 0, &syntax);
    if (!envelope)
        return HWF_FAIL(error, -EBADMSG, "it is damaged: line %d: %s", syntax.line, syntax.text);

    const char *name = json_string_value(json_object_get(envelope, "format"));
    json_int_t version = json_integer_value(json_object_get(envelope, "format_version"));
    if (!hwf_text_equal(hwf_text_after(name, "hwfacts-"), format->name))
        return HWF_FAIL(error, -EBADMSG, "it is no %s file of hwfacts: it lacks \"format\": \"hwfacts-%s\"",
                        format->name, format->name);
    if (version < 1)
        return HWF_FAIL(error, -EBADMSG, "it is damaged: format_version is not a whole number like 1");
    if (version > format->version)
        return HWF_FAIL(error, -EPROTONOSUPPORT,
                        "a newer hwfacts wrote it in format %" JSON_INTEGER_FORMAT ", and this one reads up to %d",
                        version, format->version);

    const json_t *data = json_object_get(envelope, "data");
    const json_t *required = json_object_get(data, format->required_key);
    if (format->required_key && (!required || json_is_null(required)))
        return HWF_FAIL(error, -EBADMSG, "its data is damaged: %s is missing", format->required_key);

    int r = hwf_record_from_json(format->record, data, ret, &cause);
    return r < 0 ? HWF_FAIL(error, r, "its data is damaged: %s", cause.message) : 0;
}

int hwf_state_read_path(const struct hwf_state_format *format, const char *path, void *ret, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    struct hwf_error cause;

    int r = hwf_file_read(AT_FDCWD, path, HWF_STATE_FILE_LIMIT, &content);
    if (r == -EFBIG)
        return HWF_FAIL(error, -EBADMSG, "cannot use %s: it is larger than the limit of %s", path,
                        hwf_format_bytes(HWF_STATE_FILE_LIMIT).text);
    if (r < 0)
        return HWF_FAIL(error, r, "cannot read %s: %s", path, r == -EINVAL ? "it is no regular file" : strerror(-r));

    r = hwf_state_decode(format, hwf_buffer_text(&content), content.length, ret, &cause);
    return r < 0 ? HWF_FAIL(error, r, "cannot use %s: %s", path, cause.message) : 0;
}
