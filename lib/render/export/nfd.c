/* A feature file for Kubernetes' Node Feature Discovery, which drops an illegal label with no more than a log line. */
#include <ctype.h>

#include "base/clock.h"
#include "render/export/formats.h"

#define LABEL_LIMIT 63

/* A new string that is a legal name or value, unless it is empty. */
static char *make_legal(const char *text)
{
    char *legal = hwf_label_text(text, '-', "_.");
    if (!legal)
        return NULL;

    size_t length = strnlen(legal, LABEL_LIMIT);
    while (length > 0 && !isalnum((unsigned char)legal[length - 1]))
        length--;
    legal[length] = '\0';
    return legal;
}

static void write_text(struct hwf_buffer *out, const char *prefix, const char *name, const char *text)
{
    HWF_AUTO_FREE char *legal_name = make_legal(name);
    HWF_AUTO_FREE char *value = make_legal(text);

    if (!legal_name || !value)
        out->failed = true;
    else if (*value)
        hwf_buffer_printf(out, "%s/%s=%s\n", prefix, legal_name, value);
}

static void write_label(struct hwf_buffer *out, const struct hwf_export_settings *settings, const char *name,
                        const json_t *value)
{
    if (json_is_integer(value))
        hwf_buffer_printf(out, "%s/%s=%lld\n", settings->nfd_prefix, name, (long long)json_integer_value(value));
    if (json_is_string(value))
        write_text(out, settings->nfd_prefix, name, json_string_value(value));
    HWF_EACH(feature, settings->cpu_features) {
        char member[2 * LABEL_LIMIT + 2];

        snprintf(member, sizeof member, "%s.%s", name, *feature);
        if (hwf_labels_contain(value, *feature))
            write_text(out, settings->nfd_prefix, member, "true");
    }
}

int hwf_export_nfd(const struct hwf_export_input *input, struct hwf_buffer *out, HWF_UNUSED struct hwf_strings *notes,
                   struct hwf_error *error)
{
    HWF_AUTO_JSON json_t *labels = hwf_labels(input);
    const char *name;
    json_t *value;

    if (!labels)
        return HWF_NO_MEMORY(error);
    json_object_foreach(labels, name, value) {
        if (strcmp(name, "health") != 0)
            write_label(out, input->settings, name, value);
    }

    /* Only the health label expires: the hardware labels stay true when the daemon stops. */
    struct hwf_time expiry = {.known = true,
                              .usec = (input->now.usec + input->settings->nfd_expiry_usec) / HWF_SECOND * HWF_SECOND};
    hwf_buffer_printf(out, "# +expiry-time=%s\n", hwf_format_time(expiry).text);
    write_label(out, input->settings, "health", json_object_get(labels, "health"));
    return out->failed ? HWF_NO_MEMORY(error) : 0;
}
