/* Fills openapi_frame.json with the routes and with the schemas of the records. */
#include "base/build.h"
#include "base/text.h"
#include "node/routes.h"
#include "node/schema.h"

extern const char hwf_openapi_frame[];

static const char *const shape_names[] = {
    [HWF_SHAPE_FACTS] = "facts",       [HWF_SHAPE_METRICS] = "Metrics",
    [HWF_SHAPE_MATCH] = "Match",       [HWF_SHAPE_CALIBRATION] = "calibration",
    [HWF_SHAPE_BASELINE] = "baseline", [HWF_SHAPE_READY] = "Ready",
    [HWF_SHAPE_OPENAPI] = "OpenApi",
};

static const struct hwf_setting format_parameter = {"format", HWF_SETTING_CHOICE,
                                                    .help = "Wins over the Accept header.",
                                                    .choices = (const char *const[]){"json", "prometheus", NULL}};

/* Takes PROPERTIES. */
static int add_document(json_t *schemas, const char *name, json_t *properties)
{
    json_t *all = json_pack("{s:{s:i}}", "schema_version", "const", HWF_SCHEMA_VERSION);

    int r = json_object_update_new(all, properties);
    return json_object_set_new(schemas, name, hwf_schema_object(all)) < 0 ? -1 : r;
}

static int add_documents(json_t *schemas)
{
    json_t *sections = json_object();
    int r = 0;

    for (const struct hwf_section *section = hwf_sections; section->name; section++) {
        r |= add_document(schemas, section->name,
                          section->schema ? section->schema() : hwf_schema_properties(section->record, schemas));
        r |= json_object_set_new(sections, section->name, hwf_schema_reference(section->name));
    }
    r |= add_document(schemas, "facts", sections);
    return r | add_document(schemas, "baseline", hwf_schema_properties(hwf_baseline_format.record, schemas));
}

static json_t *content_of(const struct hwf_target *target)
{
    const char *shape = target->section ? target->section->name : shape_names[target->route->shape];

    if (target->export)
        return json_pack("{s:{}}", target->export->content_type);
    if (!shape)
        return json_pack("{s:{}}", HWF_TYPE_HTML);

    json_t *content = json_pack("{s:{s:o}}", HWF_TYPE_JSON, "schema", hwf_schema_reference(shape));
    if (target->route->usual_format != HWF_FORMAT_OWN)
        json_object_set_new(content, HWF_TYPE_PROMETHEUS, json_object());
    return content;
}

static json_t *parameters_of(const struct hwf_route *route)
{
    json_t *parameters = json_array();

    if (route->usual_format != HWF_FORMAT_OWN)
        json_array_append_new(parameters, hwf_schema_parameter(&format_parameter));
    for (const struct hwf_setting *setting = route->parameters; setting && setting->key; setting++)
        json_array_append_new(parameters, hwf_schema_parameter(setting));
    return parameters;
}

static int add_operation(json_t *paths, struct hwf_target target, const char *name, const char *summary)
{
    const struct hwf_route *route = target.route;
    HWF_AUTO_FREE char *path = hwf_text_format("%s%s", route->path, name);
    HWF_AUTO_FREE char *status = hwf_text_format("%u", route->status ? route->status : 200);
    bool post = strcmp(route->method, "POST") == 0;

    json_t *responses = json_pack("{s:{s:s, s:o}, s:{s:s, s:{s:{s:o}}}}", status, "description", summary, "content",
                                  content_of(&target), "default", "description", "A refusal or a failure", "content",
                                  HWF_TYPE_JSON, "schema", hwf_schema_reference("Error"));
    json_t *operation = json_pack("{s:s, s:s*, s:o, s:o}", "summary", summary, "description",
                                  post ? "On a unix socket only; 403 over TCP." : NULL, "parameters",
                                  parameters_of(route), "responses", responses);
    if (!json_object_get(paths, path))
        json_object_set_new(paths, path, json_object());
    return json_object_set_new(json_object_get(paths, path), post ? "post" : "get", operation);
}

static int add_route(json_t *paths, const struct hwf_route *route)
{
    int r = 0;

    if (route->family == HWF_ROUTE_EACH_SECTION)
        for (const struct hwf_section *section = hwf_sections; section->name; section++)
            r |= add_operation(paths, (struct hwf_target){route, .section = section}, section->name, section->summary);
    else if (route->family == HWF_ROUTE_EACH_EXPORT)
        for (const struct hwf_export *format = hwf_exports; format->name; format++)
            r |= add_operation(paths, (struct hwf_target){route, .export = format}, format->name, format->summary);
    else
        r = add_operation(paths, (struct hwf_target){route}, "", route->summary);
    return r;
}

json_t *hwf_openapi(void)
{
    HWF_AUTO_JSON json_t *api = json_loads(hwf_openapi_frame, 0, NULL);

    int r = json_object_set_new(json_object_get(api, "info"), "version", json_string(HWF_VERSION));
    r |= add_documents(json_object_get(json_object_get(api, "components"), "schemas"));
    for (const struct hwf_route *route = hwf_routes; route->path; route++)
        r |= add_route(json_object_get(api, "paths"), route);
    return r < 0 ? NULL : HWF_TAKE(api);
}
