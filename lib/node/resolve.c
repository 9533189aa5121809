/* From a request to its route and format. */
#include "base/text.h"
#include "node/routes.h"

static bool matches_path(const struct hwf_route *route, const char *path, struct hwf_target *ret)
{
    const char *name = hwf_text_after(path, route->path);

    *ret = (struct hwf_target){.route = route};
    if (!name)
        return false;
    if (route->family == HWF_ROUTE_SINGLE)
        return !*name;
    if (route->family == HWF_ROUTE_EACH_SECTION)
        return (ret->section = hwf_section_find(name)) != NULL;
    for (const struct hwf_export *format = hwf_exports; format->name; format++)
        if (strcmp(format->name, name) == 0)
            ret->export = format;
    return ret->export != NULL;
}

static void refuse_path(const char *path, struct hwf_answer *refusal)
{
    HWF_AUTO_BUFFER struct hwf_buffer known = {0};

    if (hwf_text_after(path, "/export")) {
        for (const struct hwf_export *format = hwf_exports; format->name; format++) {
            hwf_buffer_separate(&known, ", ");
            hwf_buffer_printf(&known, "/export/%s", format->name);
        }
        hwf_answer_error(refusal, 404, "there is no %.80s; the exports are %s", path, hwf_buffer_text(&known));
        return;
    }
    for (const struct hwf_section *section = hwf_sections; section->name; section++)
        hwf_buffer_printf(&known, "/%s, ", section->name);
    for (const struct hwf_route *route = hwf_routes; route->path; route++)
        if (route->family == HWF_ROUTE_SINGLE && strcmp(route->method, "GET") == 0)
            hwf_buffer_printf(&known, "%s, ", route->path);
    hwf_answer_error(refusal, 404, "there is no %.80s; the routes are %sand /export/FORMAT", path,
                     hwf_buffer_text(&known));
}

static bool find_route(const struct hwf_request *request, struct hwf_target *ret, struct hwf_answer *refusal)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    bool takes_get = false, takes_post = false;

    for (const struct hwf_route *route = hwf_routes; route->path; route++) {
        if (!matches_path(route, request->path, ret))
            continue;
        if (strcmp(route->method, method) == 0)
            return true;
        takes_get |= strcmp(route->method, "GET") == 0;
        takes_post |= strcmp(route->method, "POST") == 0;
    }
    const char *allow = !takes_get ? "POST" : takes_post ? "GET, HEAD, POST" : "GET, HEAD";
    if (!takes_get && !takes_post) {
        refuse_path(request->path, refusal);
        return false;
    }
    hwf_answer_error(refusal, 405, "%s does not take %.16s; it takes %s", request->path, request->method, allow);
    refusal->allow = allow;
    return false;
}

static bool choose_format(const struct hwf_request *request, struct hwf_target *target, struct hwf_answer *refusal)
{
    const char *format = json_string_value(json_object_get(request->parameters, "format"));

    if (!format) {
        if (hwf_negotiate_format(request->accept, target->route->usual_format, &target->format))
            return true;
        hwf_answer_error(refusal, 406, "the Accept header rules out both application/json and text/plain; allow one");
        return false;
    }
    target->format = strcasecmp(format, "json") == 0 ? HWF_FORMAT_JSON : HWF_FORMAT_PROMETHEUS;
    if (target->format == HWF_FORMAT_JSON || strcasecmp(format, "prometheus") == 0)
        return true;
    hwf_answer_error(refusal, 400, "unknown format '%.80s'; write format=json or format=prometheus", format);
    return false;
}

bool hwf_route_resolve(const struct hwf_request *request, struct hwf_target *ret, struct hwf_answer *refusal)
{
    if (!find_route(request, ret, refusal))
        return false;

    bool changes = strcmp(ret->route->method, "POST") == 0;
    if (changes && !request->trusted) {
        hwf_answer_error(refusal, 403,
                         "POST %s is taken on the control socket alone; run hwfacts on the node, as root or as a "
                         "member of the socket's group",
                         request->path);
        return false;
    }
    ret->trusted = request->trusted;
    /* RFC 7240. A header, unlike a parameter, means nothing to an older daemon or to a copy on a web server. */
    ret->brief =
        ret->route->shape == HWF_SHAPE_FACTS && request->prefer && strcasestr(request->prefer, "return=minimal");
    ret->reusable =
        !changes && !ret->route->is_live && (!ret->route->parameters || json_object_size(request->parameters) == 0);
    return ret->route->usual_format == HWF_FORMAT_OWN || choose_format(request, ret, refusal);
}
