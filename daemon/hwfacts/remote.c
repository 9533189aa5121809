#include "remote.h"

#include "base/text.h"

#define ANSWER_LIMIT (64 * HWF_MIB)

struct remote {
    CURL *curl;
    struct curl_slist *headers;
    char *name; /* as the user wrote it, less the password */
    char *base;
    const char *who;
};

void remote_configure(CURL *curl)
{
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* Clusters set http_proxy for the way out. A node is not out there. */
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    /* The variables that curl's own command reads, and two in their manner for a daemon that wants a certificate. */
    if (getenv("CURL_CA_BUNDLE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, getenv("CURL_CA_BUNDLE"));
    curl_easy_setopt(curl, CURLOPT_SSLCERT, getenv("HWFACTS_TLS_CERTIFICATE"));
    curl_easy_setopt(curl, CURLOPT_SSLKEY, getenv("HWFACTS_TLS_KEY"));
}

/* Up to the last "@", since people type passwords without escaping them. */
char *remote_hide_password(const char *text)
{
    const char *end = strrchr(text, '@'), *scheme_end = strstr(text, "://");
    int kept = scheme_end && scheme_end < end ? (int)(scheme_end + strlen("://") - text) : 0;

    return end ? hwf_text_format("%.*s***%s", kept, text, end) : strdup(text);
}

void remote_set_timeout(struct remote *remote, int64_t usec)
{
    curl_easy_setopt(remote->curl, CURLOPT_TIMEOUT_MS, (long)(usec / HWF_MSEC));
}

int remote_set_token(struct remote *remote, const char *token)
{
    HWF_AUTO_FREE char *header = hwf_text_format("Authorization: Bearer %s", token);

    remote->headers = header ? curl_slist_append(NULL, header) : NULL;
    curl_easy_setopt(remote->curl, CURLOPT_HTTPHEADER, remote->headers);
    return remote->headers ? 0 : -ENOMEM;
}

struct remote *remote_new(const char *url, const char *who)
{
    HWF_CLEANUP(remote_freep) struct remote *remote = calloc(1, sizeof *remote);
    const char *socket_path = hwf_text_after(url, "unix:");
    size_t length = strlen(url);

    if (!remote)
        return NULL;
    while (length > 0 && url[length - 1] == '/')
        length--;
    *remote = (struct remote){.curl = curl_easy_init(),
                              .name = socket_path ? strdup(url) : remote_hide_password(url),
                              .base = socket_path ? strdup("http://localhost") : strndup(url, length),
                              .who = who};
    if (!remote->curl || !remote->name || !remote->base)
        return NULL;

    curl_easy_setopt(remote->curl, CURLOPT_UNIX_SOCKET_PATH, socket_path);
    remote_set_timeout(remote, REMOTE_TIMEOUT_USEC);
    remote_configure(remote->curl);
    return HWF_TAKE(remote);
}

void remote_free(struct remote *remote)
{
    if (!remote)
        return;
    curl_easy_cleanup(remote->curl);
    curl_slist_free_all(remote->headers);
    free(remote->name);
    free(remote->base);
    free(remote);
}

static size_t on_body(char *data, size_t size, size_t count, void *userdata)
{
    struct hwf_buffer *body = userdata;

    hwf_buffer_write(body, data, size * count);
    return body->failed || body->length > ANSWER_LIMIT ? 0 : size * count;
}

static size_t on_header(char *data, size_t size, size_t count, void *userdata)
{
    static const char name[] = HWF_NOTE_HEADER ":";
    HWF_AUTO_FREE char *line = strndup(data, size * count);

    if (line && strncasecmp(line, name, strlen(name)) == 0)
        hwf_strings_add(userdata, hwf_text_trim(line + strlen(name)));
    return size * count;
}

static char *url_of(const struct remote *remote, const struct hwf_request *request)
{
    struct hwf_buffer url = {0};
    char separator = '?';
    const char *key;
    json_t *value;

    hwf_buffer_printf(&url, "%s%s", remote->base, request->path);
    json_object_foreach((json_t *)request->parameters, key, value) {
        char *escaped = curl_easy_escape(remote->curl, json_string_value(value), 0);
        url.failed |= !escaped;
        hwf_buffer_printf(&url, "%c%s=%s", separator, key, escaped ? escaped : "");
        curl_free(escaped);
        separator = '&';
    }
    return hwf_buffer_take(&url);
}

int remote_ask(struct remote *remote, const struct hwf_request *request, struct hwf_answer *ret,
               struct hwf_error *error)
{
    HWF_AUTO_FREE char *url = url_of(remote, request);
    char detail[CURL_ERROR_SIZE] = "";
    long status = 0, system_error = 0;

    if (!url)
        return HWF_NO_MEMORY(error);
    curl_easy_setopt(remote->curl, CURLOPT_URL, url);
    curl_easy_setopt(remote->curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(remote->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(remote->curl, CURLOPT_WRITEDATA, &ret->body);
    curl_easy_setopt(remote->curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(remote->curl, CURLOPT_HEADERDATA, &ret->notes);
    curl_easy_setopt(remote->curl, CURLOPT_ERRORBUFFER, detail);
    CURLcode code = curl_easy_perform(remote->curl);
    curl_easy_setopt(remote->curl, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_getinfo(remote->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(remote->curl, CURLINFO_OS_ERRNO, &system_error);
    ret->status = status;

    /* libcurl's words may quote what it took for the host, which is part of a password that has a "@" or a "/". */
    if (strchr(remote->base, '@'))
        *detail = '\0';
    if (code == CURLE_URL_MALFORMAT || (code == CURLE_UNSUPPORTED_PROTOCOL && status == 0) ||
        (code == CURLE_OK && status == 0))
        return HWF_FAIL(error, -EINVAL, "'%s' is not the URL of %s; write http://HOST:PORT or unix:PATH", remote->name,
                        remote->who);
    if (code == CURLE_COULDNT_CONNECT)
        return HWF_FAIL(error, -ECONNREFUSED, "cannot reach %s at %s: %s", remote->who, remote->name,
                        system_error ? strerror(system_error) : curl_easy_strerror(code));
    if (code != CURLE_OK)
        return HWF_FAIL(error, code == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -EIO, "no answer from %s at %s: %s",
                        remote->who, remote->name, *detail ? detail : curl_easy_strerror(code));
    return 0;
}
