/* Fills openapi_frame.json with the routes and with the schemas of the records. */
#include "base/build.h"
#include "base/cleanup.h"
#include "base/setting.h"
#include "base/text.h"
#include "model/record.h"
#include "node/routes.h"

/* A reference to "#/components/schemas/NAME". */
static json_t *schema_reference(const char *name)
{
    return json_pack("{s:s+}", "$ref", "#/components/schemas/", name);
}

/* An object that has all of PROPERTIES, which it takes. Later versions may add more. */
static json_t *schema_object(json_t *properties)
{
    json_t *required = json_array(), *property;
    const char *key;

    json_object_foreach(properties, key, property)
        json_array_append_new(required, json_string(key));
    return json_pack("{s:s, s:o, s:o}", "type", "object", "required", required, "properties", properties);
}

static json_t *of_type(const char *type)
{
    return json_pack("{s:s}", "type", type);
}

static json_t *nullable(const char *type)
{
    return json_pack("{s:[s, s]}", "type", type, "null");
}

static json_t *list_of(json_t *items)
{
    return json_pack("{s:[s, s], s:o}", "type", "array", "null", "items", items);
}

static json_t *one_of(const char *const *names)
{
    json_t *values = json_array();

    for (; *names; names++)
        json_array_append_new(values, json_string(*names));
    return json_pack("{s:s, s:o}", "type", "string", "enum", values);
}

static json_t *schema_properties(const struct hwf_record *record, json_t *components);

static json_t *refer_to(const struct hwf_record *record, json_t *components)
{
    if (!json_object_get(components, record->name))
        json_object_set_new(components, record->name, schema_object(schema_properties(record, components)));
    return schema_reference(record->name);
}

static json_t *of_field(const struct hwf_field *field, json_t *components)
{
    switch (field->type) {
    case HWF_FIELD_TEXT:
        return nullable("string");
    case HWF_FIELD_INTEGER:
        return nullable("integer");
    case HWF_FIELD_NUMBER:
        return nullable("number");
    case HWF_FIELD_FLAG:
        return nullable("boolean");
    case HWF_FIELD_TIME:
        return json_pack("{s:[s, s], s:s}", "type", "string", "null", "format", "date-time");
    case HWF_FIELD_CPUS:
    case HWF_FIELD_INTEGERS:
        return list_of(of_type("integer"));
    case HWF_FIELD_PLAIN_INTEGER:
        return of_type("integer");
    case HWF_FIELD_PLAIN_FLAG:
        return of_type("boolean");
    case HWF_FIELD_ENUM:
        return one_of(field->names);
    case HWF_FIELD_TEXTS:
        return list_of(of_type("string"));
    case HWF_FIELD_RECORD:
        return refer_to(field->record, components);
    case HWF_FIELD_RECORDS:
        return list_of(refer_to(field->record, components));
    default:
        return json_object();
    }
}

/* The properties of RECORD. The records within it are added to COMPONENTS, and referred to. */
static json_t *schema_properties(const struct hwf_record *record, json_t *components)
{
    HWF_AUTO_JSON json_t *properties = json_object();

    for (const struct hwf_field *field = record->fields; field->key; field++) {
        json_t *schema = of_field(field, components);
        json_object_set_new(schema, "description", json_string(field->help));
        if (json_object_set_new(properties, field->key, schema) < 0)
            return NULL;
    }
    return HWF_TAKE(properties);
}

/* An OpenAPI query parameter. */
static json_t *schema_parameter(const struct hwf_setting *setting)
{
    json_t *schema = setting->type == HWF_SETTING_CHOICE    ? one_of(setting->choices)
                     : setting->type == HWF_SETTING_SWITCH  ? of_type("boolean")
                     : setting->type == HWF_SETTING_INTEGER ? of_type("integer")
                                                            : of_type("string");

    return json_pack("{s:s, s:s, s:s, s:o}", "name", setting->key, "in", "query", "description", setting->help,
                     "schema", schema);
}

extern const char hwf_openapi_frame[];

static const char *const shape_names[] = {
    [HWF_SHAPE_FACTS] = "facts",       [HWF_SHAPE_METRICS] = "Metrics",
    [HWF_SHAPE_MATCH] = "Match",       [HWF_SHAPE_CALIBRATION] = "calibration",
    [HWF_SHAPE_BASELINE] = "baseline", [HWF_SHAPE_READY] = "Ready",
    [HWF_SHAPE_OPENAPI] = "OpenApi",   [HWF_SHAPE_RESUME] = "resume",
    [HWF_SHAPE_EVENTS] = "events",     [HWF_SHAPE_HEALTH] = "health",
    [HWF_SHAPE_TEST] = "test",
};

static const struct hwf_setting format_parameter = {"format", HWF_SETTING_CHOICE,
                                                    .help = "Wins over the Accept header.",
                                                    .choices = (const char *const[]){"json", "prometheus", NULL}};

/* Takes PROPERTIES. */
static int add_document(json_t *schemas, const char *name, json_t *properties)
{
    json_t *all = json_pack("{s:{s:i}}", "schema_version", "const", HWF_SCHEMA_VERSION);

    int r = json_object_update_new(all, properties);
    return json_object_set_new(schemas, name, schema_object(all)) < 0 ? -1 : r;
}

static int add_documents(json_t *schemas)
{
    json_t *sections = json_object();
    int r = 0;

    for (const struct hwf_section *section = hwf_sections; section->name; section++) {
        r |= add_document(schemas, section->name,
                          section->schema ? section->schema() : schema_properties(section->record, schemas));
        r |= json_object_set_new(sections, section->name, schema_reference(section->name));
    }
    r |= add_document(schemas, "facts", sections);
    r |= add_document(schemas, "events", schema_properties(&hwf_events_record, schemas));
    r |= add_document(schemas, "resume", schema_properties(&hwf_resume_record, schemas));
    return r | add_document(schemas, "baseline", schema_properties(hwf_baseline_format.record, schemas));
}

static json_t *content_of(const struct hwf_target *target)
{
    const char *shape = target->section ? target->section->name : shape_names[target->route->shape];

    if (target->export)
        return json_pack("{s:{}}", target->export->content_type);
    if (!shape)
        return json_pack("{s:{}}", HWF_TYPE_HTML);

    json_t *content = json_pack("{s:{s:o}}", HWF_TYPE_JSON, "schema", schema_reference(shape));
    if (target->route->usual_format != HWF_FORMAT_OWN)
        json_object_set_new(content, HWF_TYPE_PROMETHEUS, json_object());
    return content;
}

static json_t *parameters_of(const struct hwf_route *route)
{
    json_t *parameters = json_array();

    if (route->usual_format != HWF_FORMAT_OWN)
        json_array_append_new(parameters, schema_parameter(&format_parameter));
    for (const struct hwf_setting *setting = route->parameters; setting && setting->key; setting++)
        json_array_append_new(parameters, schema_parameter(setting));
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
                                  HWF_TYPE_JSON, "schema", schema_reference("Error"));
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
