/* Ownership of records: release and copy. */
#include "model/record.h"

#include "base/cleanup.h"

static void clear_field(const struct hwf_field *field, void *member)
{
    struct hwf_list *list = member;

    switch (field->type) {
    case HWF_FIELD_TEXT:
        free(*(char **)member);
        break;
    case HWF_FIELD_CPUS:
        hwloc_bitmap_free(*(hwloc_bitmap_t *)member);
        break;
    case HWF_FIELD_JSON:
        json_decref(*(json_t **)member);
        break;
    case HWF_FIELD_TEXTS:
        hwf_strings_clear(member);
        break;
    case HWF_FIELD_RECORD:
        hwf_record_clear(field->record, member);
        break;
    case HWF_FIELD_RECORDS:
        for (size_t i = 0; i < list->count; i++)
            hwf_record_clear(field->record, list->items + i * field->record->size);
        free(list->items);
        break;
    case HWF_FIELD_INTEGERS:
        free(list->items);
        break;
    default:
        break;
    }
}

void hwf_record_clear(const struct hwf_record *record, void *value)
{
    for (const struct hwf_field *field = record->fields; field->key; field++)
        clear_field(field, (char *)value + field->offset);
    memset(value, 0, record->size);
}

static int extend_list(const struct hwf_field *field, struct hwf_list *to, const struct hwf_list *from)
{
    size_t size = field->record                    ? field->record->size
                  : field->type == HWF_FIELD_TEXTS ? sizeof(char *)
                                                   : sizeof(int64_t);

    to->known |= from->known;
    for (size_t i = 0; i < from->count; i++) {
        const void *source = from->items + i * size;
        void *item = NULL;
        int r = 0;

        if (field->type == HWF_FIELD_TEXTS)
            r = hwf_strings_add((struct hwf_strings *)to, *(char *const *)source);
        else if (!(item = hwf_list_add(to, size)))
            r = -ENOMEM;
        else if (field->record)
            r = hwf_record_fill(field->record, item, source);
        else
            memcpy(item, source, size);
        if (r < 0)
            return r;
    }
    return 0;
}

/* For values that own nothing, whose first TELLING bytes are zero while they are unknown. */
static int fill_plain(void *to, const void *from, size_t size, size_t telling)
{
    static const char zeros[sizeof(int64_t)];

    if (memcmp(to, zeros, telling) == 0)
        memcpy(to, from, size);
    return 0;
}

static int fill_field(const struct hwf_field *field, void *to, const void *from)
{
    switch (field->type) {
    case HWF_FIELD_TEXT:
        if (*(char **)to || !*(char *const *)from)
            return 0;
        return (*(char **)to = strdup(*(char *const *)from)) ? 0 : -ENOMEM;
    case HWF_FIELD_CPUS:
        if (*(hwloc_bitmap_t *)to || !*(const hwloc_bitmap_t *)from)
            return 0;
        return (*(hwloc_bitmap_t *)to = hwloc_bitmap_dup(*(const hwloc_bitmap_t *)from)) ? 0 : -ENOMEM;
    case HWF_FIELD_JSON:
        if (!*(json_t **)to)
            *(json_t **)to = json_deep_copy(*(json_t *const *)from); /* a copy may go to another thread */
        return 0;
    case HWF_FIELD_INTEGER:
        return fill_plain(to, from, sizeof(struct hwf_integer), sizeof(bool));
    case HWF_FIELD_NUMBER:
        return fill_plain(to, from, sizeof(struct hwf_number), sizeof(bool));
    case HWF_FIELD_FLAG:
        return fill_plain(to, from, sizeof(struct hwf_flag), sizeof(bool));
    case HWF_FIELD_TIME:
        return fill_plain(to, from, sizeof(struct hwf_time), sizeof(bool));
    case HWF_FIELD_PLAIN_INTEGER:
        return fill_plain(to, from, sizeof(int64_t), sizeof(int64_t));
    case HWF_FIELD_PLAIN_FLAG:
        return fill_plain(to, from, sizeof(bool), sizeof(bool));
    case HWF_FIELD_ENUM:
        return fill_plain(to, from, sizeof(int), sizeof(int));
    case HWF_FIELD_RECORD:
        return hwf_record_fill(field->record, to, from);
    default:
        return ((struct hwf_list *)to)->known ? 0 : extend_list(field, to, from);
    }
}

int hwf_record_fill(const struct hwf_record *record, void *to, const void *from)
{
    for (const struct hwf_field *field = record->fields; field->key; field++) {
        int r = fill_field(field, (char *)to + field->offset, (const char *)from + field->offset);
        if (r < 0)
            return r;
    }
    return 0;
}

int hwf_record_extend(const struct hwf_record *record, void *to, const void *from)
{
    return extend_list(record->fields, to, from);
}

bool hwf_record_equal(const struct hwf_record *record, const void *a, const void *b)
{
    HWF_AUTO_JSON json_t *first = hwf_record_to_json(record, a);
    HWF_AUTO_JSON json_t *second = hwf_record_to_json(record, b);

    return json_equal(first, second);
}
