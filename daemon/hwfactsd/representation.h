/* Answers as HTTP responses: made once, with their ETag and gzip form, and shared until the facts change. */
#pragma once

#include <microhttpd.h>

#include "node/routes.h"

/* An int up to libmicrohttpd 0.9.70, and an enum since. */
typedef __typeof__(MHD_run(NULL)) http_result;

struct encoding {
    struct MHD_Response *response; /* NULL until it is first asked for */
    char etag[32];
};

struct representation {
    struct hwf_target target;
    struct hwf_answer answer;
    bool last_on_connection;
    struct encoding plain;
    struct encoding gzip;
};

/* Sends it as the request's headers ask: compressed or not, or as 304. A response outlives its representation. */
http_result representation_queue(struct representation *representation, struct MHD_Connection *connection);
void representation_clear(struct representation *representation);

/* At most one for each route and format. A zeroed one is empty. */
struct representations {
    HWF_LIST_MEMBERS(struct representation);
};

/* The representation of a reusable TARGET, rendered now if need be. NULL without memory. Valid until the next call. */
struct representation *representations_get(struct representations *all, struct hwf_node *node,
                                           const struct hwf_target *target);
void representations_clear(struct representations *all);
