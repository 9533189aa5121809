/* The API without its transport: the daemon serves it over HTTP, and the command calls it where no daemon runs. */
#pragma once

#include "node/negotiate.h"
#include "node/node.h"
#include "render/sections.h"

struct hwf_request {
    const char *method;
    const char *path;
    const json_t *parameters; /* an object of strings, or NULL */
    const char *accept;       /* or NULL */
    const char *prefer;       /* or NULL */
    bool trusted;             /* it came by a unix socket, or from this process */
};

struct hwf_answer {
    unsigned status;
    const char *content_type;
    const char *allow; /* with 405 */
    struct hwf_buffer body;
    struct hwf_strings notes; /* for the reader, beside the body */
};

/* What a request resolves to. Where it is reusable, equal targets have equal answers until the facts change. */
struct hwf_target {
    const struct hwf_route *route;
    const struct hwf_section *section;
    const struct hwf_export *export;
    enum hwf_format format;
    bool brief; /* the facts as model/brief.h has them */
    bool reusable;
    bool trusted; /* as its request */
};

enum hwf_route_family {
    HWF_ROUTE_SINGLE,
    HWF_ROUTE_EACH_SECTION, /* the path is followed by a section's name */
    HWF_ROUTE_EACH_EXPORT,
};

/* The schema of a route's JSON, where its family does not tell. */
enum hwf_route_shape {
    HWF_SHAPE_NONE,
    HWF_SHAPE_FACTS,
    HWF_SHAPE_METRICS,
    HWF_SHAPE_MATCH,
    HWF_SHAPE_CALIBRATION,
    HWF_SHAPE_BASELINE,
    HWF_SHAPE_RESUME,
    HWF_SHAPE_EVENTS,
    HWF_SHAPE_HEALTH,
    HWF_SHAPE_TEST,
    HWF_SHAPE_READY,
    HWF_SHAPE_OPENAPI,
};

struct hwf_route {
    const char *method;
    const char *path;
    const char *summary;
    void (*answer)(struct hwf_node *node, const struct hwf_target *target, const json_t *parameters,
                   struct hwf_answer *answer);
    enum hwf_route_family family;
    enum hwf_route_shape shape;
    enum hwf_format usual_format;         /* HWF_FORMAT_OWN where it does not negotiate */
    const struct hwf_setting *parameters; /* NULL where it takes none */
    unsigned status;                      /* of success, where that is not 200 */
    bool is_live;                         /* its answer moves on while the facts stay */
    /* Where set, the caller calls it, and answers once no source is busy. With false it has put a refusal in ANSWER. */
    bool (*prepare)(struct hwf_node *node, const json_t *parameters, struct hwf_answer *answer);
};

/* Ended by a zeroed row. */
extern const struct hwf_route hwf_routes[];

#define HWF_TYPE_JSON "application/json"
#define HWF_TYPE_PROMETHEUS "text/plain; version=0.0.4; charset=utf-8"
#define HWF_TYPE_HTML "text/html; charset=utf-8"
/* Over HTTP, each note is a header of this name. */
#define HWF_NOTE_HEADER "Hwfacts-Note"

/* Cheap. Returns false, and fills zeroed REFUSAL, where the request fits no route. */
bool hwf_route_resolve(const struct hwf_request *request, struct hwf_target *ret, struct hwf_answer *refusal);
/* Fills ANSWER, which is zeroed, or as the route's PREPARE has left it. */
void hwf_route_answer(struct hwf_node *node, const struct hwf_target *target, const json_t *parameters,
                      struct hwf_answer *answer);

/* Makes ANSWER {"error": message}. */
HWF_PRINTF(3, 4) void hwf_answer_error(struct hwf_answer *answer, unsigned status, const char *format, ...);
void hwf_answer_clear(struct hwf_answer *answer);

/* A new OpenAPI document of every route, made from the tables. NULL without memory. */
json_t *hwf_openapi(void);
