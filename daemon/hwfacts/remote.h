/* A daemon or a Prometheus, asked by HTTP. */
#pragma once

#include <curl/curl.h>

#include "node/routes.h"

#define REMOTE_TIMEOUT_USEC (10 * HWF_SECOND)

struct remote;

/* URL is http://..., https://..., HOST:PORT or unix:PATH. WHO is borrowed, for messages. NULL without memory. */
struct remote *remote_new(const char *url, const char *who);
void remote_free(struct remote *remote);
HWF_DEFINE_CLEANUP(struct remote *, remote_free)

/* For all later requests. */
void remote_set_timeout(struct remote *remote, int64_t usec);
int remote_set_token(struct remote *remote, const char *token);

/* A new copy of TEXT for a message, without the user and the password that it has if it is a URL. */
char *remote_hide_password(const char *text);

/*
 * Fills zeroed RET, whatever its status. Returns -ECONNREFUSED where nobody can be reached there, -ETIMEDOUT where no
 * answer came, -EINVAL for a wrong URL, and -EIO otherwise.
 */
int remote_ask(struct remote *remote, const struct hwf_request *request, struct hwf_answer *ret,
               struct hwf_error *error);

/* Gives CURL what every request has: no proxy, and the certificates that the environment names. */
void remote_configure(CURL *curl);
