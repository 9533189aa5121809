#include "model/brief.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "model/part.h"
#include "model/record_parse.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_left_out(const struct hwf_record *record, const void *value)
{
    if (record != &hwf_result_record && record != &hwf_series_record)
        return false;

    bool is_result = record == &hwf_result_record;
    const char *device =
        is_result ? ((const struct hwf_result *)value)->device : ((const struct hwf_series *)value)->device;
    enum hwf_part_type type = hwf_part_of(device).type;
    return device && (is_result ? type == HWF_PART_CORE : type != HWF_PART_NODE);
}

static void thin_out(const struct hwf_record *record, struct hwf_list *list)
{
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        char *item = list->items + i * record->size;

        if (is_left_out(record, item))
            hwf_record_clear(record, item);
        else
            memmove(list->items + kept++ * record->size, item, record->size);
    }
    list->count = kept;
}

void hwf_facts_make_brief(struct hwf_facts *facts)
{
    thin_out(&hwf_result_record, (struct hwf_list *)&facts->calibration.results);
    thin_out(&hwf_series_record, (struct hwf_list *)&facts->calibration.history);
}

/* The fields that cost most to read. */
static bool is_needless(const struct hwf_record *record, const void *value, const struct hwf_field *field)
{
    return (field->type == HWF_FIELD_RECORDS || field->type == HWF_FIELD_TIME) && is_left_out(record, value);
}

/* The facts come first, so that their fields have the same offsets here. */
struct document {
    struct hwf_facts facts;
    struct hwf_integer schema_version;
};

static int parse_document(const char *text, size_t length, struct document *ret, struct hwf_error *error)
{
    size_t count = 0;

    while (hwf_facts_record.fields[count].key)
        count++;
    HWF_AUTO_FREE struct hwf_field *fields = calloc(count + 2, sizeof *fields);
    if (!fields)
        return HWF_NO_MEMORY(error);
    fields[0] = (struct hwf_field)HWF_FIELD(document, schema_version, NULL);
    memcpy(fields + 1, hwf_facts_record.fields, count * sizeof *fields);
    return hwf_record_parse(&(struct hwf_record){.size = sizeof *ret, .fields = fields}, text, length, is_needless, ret,
                            error);
}

int hwf_facts_parse_brief(const char *text, size_t length, struct hwf_facts *ret, struct hwf_error *error)
{
    size_t start = hwf_text_after(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    struct document document = {0};
    const struct hwf_topology *topology = &document.facts.topology;

    if (strspn(text, " \t\r\n") == length)
        return HWF_FAIL(error, -EBADMSG, "it is empty");
    int r = parse_document(text + start, length - start, &document, error);
    if (r >= 0 && document.schema_version.known && document.schema_version.value != HWF_SCHEMA_VERSION)
        r = HWF_FAIL(error, -EBADMSG, "it has schema_version %lld, and this hwfacts reads %d",
                     (long long)document.schema_version.value, HWF_SCHEMA_VERSION);
    if (r >= 0 && !topology->hostname && !topology->architecture && !topology->counts.threads.known)
        r = HWF_FAIL(error, -EBADMSG, "it has no topology, so it is not what 'hwfacts show --json' prints");
    if (r < 0) {
        hwf_facts_clear(&document.facts);
        return r;
    }
    hwf_facts_make_brief(&document.facts);
    *ret = document.facts;
    return 0;
}
