#include "model/brief.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "model/part.h"
#include "model/record_parse.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_left_out(const struct hwf_record *record, const void *value)
{
    const struct hwf_result *result = value;
    const struct hwf_series *series = value;

    if (record == &hwf_measured_device_record)
        return true;
    if (record == &hwf_cache_record)
        return ((const struct hwf_cache *)value)->level < 3;
    if (record == &hwf_result_record)
        return result->peer || hwf_part_of(result->device).type == HWF_PART_CORE;
    return series->device && hwf_part_of(series->device).type != HWF_PART_NODE;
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
    thin_out(&hwf_cache_record, (struct hwf_list *)&facts->topology.caches);
    thin_out(&hwf_measured_device_record, (struct hwf_list *)&facts->calibration.devices);
    thin_out(&hwf_result_record, (struct hwf_list *)&facts->calibration.results);
    thin_out(&hwf_series_record, (struct hwf_list *)&facts->calibration.history);
}

/* What a result or a series is about stands before these fields. */
static enum hwf_field_use use_in_brief(const struct hwf_record *record, const void *value,
                                       const struct hwf_field *field)
{
    bool is_time_to_ask = (record == &hwf_result_record && field->offset == offsetof(struct hwf_result, kind)) ||
                          (record == &hwf_series_record && field->offset == offsetof(struct hwf_series, peer));

    if (field->record == &hwf_measured_device_record)
        return HWF_SKIP_FIELD;
    return is_time_to_ask && is_left_out(record, value) ? HWF_SKIP_REST : HWF_READ_FIELD;
}

static enum hwf_field_use use_without_cores(const struct hwf_record *record, const void *value,
                                            const struct hwf_field *field)
{
    const struct hwf_record *of = field->record;

    if (of == &hwf_core_record || of == &hwf_cache_record || of == &hwf_cpu_group_record || of == &hwf_series_record ||
        (field->type == HWF_FIELD_CPUS && record != &hwf_numa_node_record) ||
        (field->type == HWF_FIELD_TIME && record == &hwf_result_record))
        return HWF_SKIP_FIELD;
    return use_in_brief(record, value, field);
}

/* The facts come first, so that their fields have the same offsets here. */
struct document {
    struct hwf_facts facts;
    struct hwf_integer schema_version;
};

static int parse_document(const char *text, size_t length, hwf_field_filter *filter, struct document *ret,
                          struct hwf_error *error)
{
    size_t count = 0;

    while (hwf_facts_record.fields[count].key)
        count++;
    HWF_AUTO_FREE struct hwf_field *fields = calloc(count + 2, sizeof *fields);
    if (!fields)
        return HWF_NO_MEMORY(error);
    fields[0] = (struct hwf_field)HWF_FIELD(document, schema_version, NULL);
    memcpy(fields + 1, hwf_facts_record.fields, count * sizeof *fields);
    return hwf_record_parse(&(struct hwf_record){.size = sizeof *ret, .fields = fields}, text, length, filter, ret,
                            error);
}

int hwf_facts_parse_brief(const char *text, size_t length, enum hwf_detail detail, struct hwf_facts *ret,
                          struct hwf_error *error)
{
    size_t start = hwf_text_after(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    struct document document = {0};
    const struct hwf_topology *topology = &document.facts.topology;

    if (strspn(text, " \t\r\n") == length)
        return HWF_FAIL(error, -EBADMSG, "it is empty");
    int r = parse_document(text + start, length - start, detail == HWF_WITH_CORES ? use_in_brief : use_without_cores,
                           &document, error);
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
