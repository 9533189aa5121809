#include "render/export/node_groups.h"

#include "base/cleanup.h"
#include "base/hostlist.h"
#include "base/json.h"
#include "base/text.h"

char *hwf_export_short_name(const char *hostname)
{
    size_t length = strcspn(hostname, ".");

    return strndup(hostname, strspn(hostname, HWF_DIGITS) == length ? SIZE_MAX : length);
}

json_t *hwf_export_host_list(const json_t *names)
{
    HWF_AUTO_STRINGS struct hwf_strings strings = {0};

    for (size_t i = 0; i < json_array_size(names); i++)
        if (hwf_strings_add(&strings, json_string_value(json_array_get(names, i))) < 0)
            return NULL;

    HWF_AUTO_FREE char *list = hwf_hostlist_fold(&strings);
    return list ? hwf_json_text(list) : NULL;
}

int hwf_export_add_node(json_t *groups, const char *text, const char *name)
{
    if (!json_object_get(groups, text) && json_object_set_new_nocheck(groups, text, json_array()) < 0)
        return -ENOMEM;
    return json_array_append_new(json_object_get(groups, text), hwf_json_text(name)) < 0 ? -ENOMEM : 0;
}

int hwf_export_list_nodes(json_t *groups, struct hwf_strings *lines)
{
    const char *text;
    json_t *names;

    json_object_foreach(groups, text, names) {
        HWF_AUTO_JSON json_t *list = hwf_export_host_list(names);
        HWF_AUTO_FREE char *line = list ? hwf_text_format("%s: %s", json_string_value(list), text) : NULL;

        if (!line || hwf_strings_add(lines, line) < 0)
            return -ENOMEM;
    }
    hwf_strings_sort(lines);
    return 0;
}
