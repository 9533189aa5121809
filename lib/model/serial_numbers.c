#include "model/serial_numbers.h"

#include "base/cleanup.h"
#include "base/text.h"

void hwf_drop_serial_numbers(const struct hwf_record *record, void *value)
{
    for (const struct hwf_field *field = record->fields; field->key; field++) {
        void *member = (char *)value + field->offset;
        struct hwf_list *list = member;

        if (field->type == HWF_FIELD_TEXT && hwf_text_equal(strstr(field->key, "serial_number"), "serial_number"))
            free(HWF_TAKE(*(char **)member));
        if (field->type == HWF_FIELD_RECORD)
            hwf_drop_serial_numbers(field->record, member);
        for (size_t i = 0; field->type == HWF_FIELD_RECORDS && i < list->count; i++)
            hwf_drop_serial_numbers(field->record, list->items + i * field->record->size);
    }
}
