#include "representation.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "render/page/page.h"

#define GZIP_WINDOW_BITS (15 + 16) /* the 16 asks zlib for a gzip header */

static struct MHD_Response *compressed_response(const struct hwf_buffer *body)
{
    z_stream stream = {.next_in = (const Bytef *)hwf_buffer_text(body), .avail_in = body->length};

    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return NULL;
    stream.avail_out = deflateBound(&stream, body->length);
    HWF_AUTO_FREE Bytef *bytes = malloc(stream.avail_out);
    stream.next_out = bytes;
    bool done = bytes && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    deflateEnd(&stream);
    return done ? MHD_create_response_from_buffer(stream.total_out, bytes, MHD_RESPMEM_MUST_COPY) : NULL;
}

static void add_headers(struct MHD_Response *response, const struct representation *representation)
{
    const struct hwf_answer *answer = &representation->answer;

    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer->content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_SERVER, "hwfactsd");
    MHD_add_response_header(response, MHD_HTTP_HEADER_VARY,
                            representation->target.brief ? "Accept, Accept-Encoding, Prefer"
                                                         : "Accept, Accept-Encoding");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (hwf_text_equal(answer->content_type, HWF_TYPE_HTML))
        MHD_add_response_header(response, "Content-Security-Policy", hwf_page_policy);
    if (answer->allow)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, answer->allow);
    if (representation->last_on_connection)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    HWF_EACH(note, answer->notes) {
        HWF_AUTO_FREE char *line = hwf_text_printable(*note);
        MHD_add_response_header(response, HWF_NOTE_HEADER, line);
    }
}

static void encode(struct representation *representation, bool gzip)
{
    struct encoding *encoding = gzip ? &representation->gzip : &representation->plain;
    const struct hwf_buffer *body = &representation->answer.body;
    const Bytef *bytes = (const Bytef *)hwf_buffer_text(body);

    encoding->response = gzip ? compressed_response(body)
                              : MHD_create_response_from_buffer(body->length, (void *)bytes, MHD_RESPMEM_MUST_COPY);
    if (!encoding->response)
        return;
    add_headers(encoding->response, representation);
    if (gzip)
        MHD_add_response_header(encoding->response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");

    /* Made of the content, so that it outlasts a restart, and a refresh that finds nothing new. */
    snprintf(encoding->etag, sizeof encoding->etag, "\"%08lx%08lx%s\"", crc32_z(0, bytes, body->length),
             adler32_z(1, bytes, body->length), gzip ? "-gzip" : "");
    if (representation->answer.status == MHD_HTTP_OK)
        MHD_add_response_header(encoding->response, MHD_HTTP_HEADER_ETAG, encoding->etag);
}

http_result representation_queue(struct representation *representation, struct MHD_Connection *connection)
{
    const char *accepted = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    const char *known = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_IF_NONE_MATCH);
    unsigned status = representation->answer.status;
    bool gzip = status == MHD_HTTP_OK && hwf_negotiate_gzip(accepted);
    const struct encoding *encoding = gzip ? &representation->gzip : &representation->plain;

    if (!encoding->response)
        encode(representation, gzip);
    if (!encoding->response)
        return MHD_NO;
    /* libmicrohttpd leaves the body out of a 304, and out of the answer to HEAD. */
    if (status == MHD_HTTP_OK && strcmp(representation->target.route->method, "GET") == 0 &&
        hwf_negotiate_unchanged(known, encoding->etag))
        status = MHD_HTTP_NOT_MODIFIED;
    return MHD_queue_response(connection, status, encoding->response);
}

void representation_clear(struct representation *representation)
{
    if (representation->plain.response)
        MHD_destroy_response(representation->plain.response);
    if (representation->gzip.response)
        MHD_destroy_response(representation->gzip.response);
    hwf_answer_clear(&representation->answer);
}

struct representation *representations_get(struct representations *all, struct hwf_node *node,
                                           const struct hwf_target *target)
{
    HWF_EACH(known, *all)
        if (known->target.route == target->route && known->target.section == target->section &&
            known->target.export == target->export && known->target.format == target->format &&
            known->target.brief == target->brief)
            return known;

    struct representation *representation = HWF_LIST_ADD(*all);
    if (!representation)
        return NULL;
    representation->target = *target;
    hwf_route_answer(node, target, NULL, &representation->answer);
    return representation;
}

void representations_clear(struct representations *all)
{
    HWF_EACH(representation, *all)
        representation_clear(representation);
    free(all->items);
    *all = (struct representations){0};
}
