#include "fetch.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "remote.h"

/* Beyond so many bytes of unfinished answers, reading pauses, and answers are finished one by one. */
#define BUFFER_BUDGET_BYTES (32 << 20)
#define MAX_DESCRIPTORS 4096
#define SPARE_DESCRIPTORS 4
/* libcurl's thread takes a pair of sockets to look up a name, and the C library a file and a socket. */
#define LOOKUP_DESCRIPTORS 4
#define STARTS_PER_TURN 64
#define EVENTS_PER_TURN 64
#define GZIP_WINDOW_BITS (15 + 16) /* the 16 asks zlib for a gzip header */

struct transfer {
    struct fetch *fetch;
    CURL *curl; /* NULL before its start and after its end */
    struct hwf_buffer body;
    char *detail;
    int64_t deadline_usec;
    unsigned descriptors;
    bool paused;
    bool favored; /* it may go on beyond the budget */
    bool too_large;
};

struct fetch {
    const struct hwf_strings *urls;
    int64_t timeout_usec;
    fetch_visitor *visit;
    void *userdata;

    CURLM *multi;
    struct curl_slist *headers;
    int epoll_fd;
    int64_t curl_due_usec;
    int64_t visiting_usec;

    struct transfer *transfers;
    size_t oldest; /* all before it have ended */
    size_t started;
    size_t paused;
    size_t buffered_bytes;
    bool favored_moved;
    long free_descriptors;
};

/* A clock that stands still while answers are worked on, since no node is to blame for that time. */
static int64_t waiting_clock(const struct fetch *fetch)
{
    return hwf_monotonic_usec() - fetch->visiting_usec;
}

static long usable_descriptors(void)
{
    struct rlimit limit = {0};
    long open = 0;

    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {.rlim_cur = HWF_MIN(limit.rlim_max, MAX_DESCRIPTORS), .rlim_max = limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    HWF_AUTO_DIR DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        open += entry->d_name[0] != '.';
    return HWF_MAX((long)HWF_MIN(limit.rlim_cur, MAX_DESCRIPTORS) - open - SPARE_DESCRIPTORS, LOOKUP_DESCRIPTORS);
}

static int on_socket(HWF_UNUSED CURL *curl, curl_socket_t fd, int what, void *userdata, HWF_UNUSED void *own)
{
    const struct fetch *fetch = userdata;
    struct epoll_event event = {.events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                                .data.fd = fd};

    if (what == CURL_POLL_REMOVE || what == CURL_POLL_NONE)
        epoll_ctl(fetch->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
    else if (epoll_ctl(fetch->epoll_fd, EPOLL_CTL_MOD, fd, &event) < 0)
        epoll_ctl(fetch->epoll_fd, EPOLL_CTL_ADD, fd, &event);
    return 0;
}

static int on_timer(HWF_UNUSED CURLM *multi, long milliseconds, void *userdata)
{
    struct fetch *fetch = userdata;

    fetch->curl_due_usec = milliseconds < 0 ? HWF_NEVER : hwf_monotonic_usec() + milliseconds * HWF_MSEC;
    return 0;
}

static void hold_descriptors(struct transfer *transfer, unsigned count)
{
    transfer->fetch->free_descriptors += (long)transfer->descriptors - count;
    transfer->descriptors = count;
}

static int on_name_known(void *userdata, HWF_UNUSED curl_socket_t fd, HWF_UNUSED curlsocktype purpose)
{
    hold_descriptors(userdata, 1);
    return CURL_SOCKOPT_OK;
}

static void set_paused(struct transfer *transfer, bool paused)
{
    transfer->fetch->paused += paused - transfer->paused;
    transfer->paused = paused;
}

static size_t on_body(char *data, size_t size, size_t count, void *userdata)
{
    struct transfer *transfer = userdata;
    struct fetch *fetch = transfer->fetch;
    size_t capacity = transfer->body.capacity;

    if (fetch->buffered_bytes > BUFFER_BUDGET_BYTES && !transfer->favored) {
        set_paused(transfer, true);
        return CURL_WRITEFUNC_PAUSE;
    }
    transfer->too_large = transfer->body.length + size * count > FETCH_LIMIT_BYTES;
    if (!transfer->too_large)
        hwf_buffer_write(&transfer->body, data, size * count);
    fetch->buffered_bytes += transfer->body.capacity - capacity;
    fetch->favored_moved |= transfer->favored;
    return transfer->too_large || transfer->body.failed ? 0 : size * count;
}

static int start(struct fetch *fetch)
{
    struct transfer *transfer = &fetch->transfers[fetch->started];
    const char *url = fetch->urls->items[fetch->started++];

    *transfer = (struct transfer){.fetch = fetch,
                                  .curl = curl_easy_init(),
                                  .detail = calloc(1, CURL_ERROR_SIZE),
                                  .deadline_usec = waiting_clock(fetch) + fetch->timeout_usec};
    CURL *curl = transfer->curl;
    if (!curl || !transfer->detail)
        return -ENOMEM;
    hold_descriptors(transfer, LOOKUP_DESCRIPTORS);
    remote_configure(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, fetch->headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, on_name_known);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Else giving up on a node would wait for the lookup of its name. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
    /* libcurl parses the bundle of certificates once for all nodes, but only where it has no folder of them too. */
    if (curl_version_info(CURLVERSION_NOW)->cainfo)
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
#endif
    return curl_multi_add_handle(fetch->multi, curl) == CURLM_OK ? 0 : -ENOMEM;
}

static void release(struct transfer *transfer)
{
    struct fetch *fetch = transfer->fetch;

    if (transfer->curl)
        curl_multi_remove_handle(fetch->multi, transfer->curl);
    curl_easy_cleanup(HWF_TAKE(transfer->curl));
    free(HWF_TAKE(transfer->detail));
    hold_descriptors(transfer, 0);
    set_paused(transfer, false);
    fetch->buffered_bytes -= transfer->body.capacity;
    hwf_buffer_clear(&transfer->body);
}

static int refuse_size(struct hwf_error *reason)
{
    return HWF_FAIL(reason, -EFBIG, "its answer has more than %s", hwf_format_bytes(FETCH_LIMIT_BYTES).text);
}

/* Answers wait in their packed form, which libcurl's own decoding would not allow. */
static int unpack(const struct hwf_buffer *packed, struct hwf_buffer *out, struct hwf_error *reason)
{
    z_stream stream = {.next_in = (Bytef *)packed->data, .avail_in = packed->length};
    Bytef block[65536];

    int code = inflateInit2(&stream, GZIP_WINDOW_BITS);
    while (code == Z_OK && out->length <= FETCH_LIMIT_BYTES && !out->failed) {
        stream.next_out = block;
        stream.avail_out = sizeof block;
        code = inflate(&stream, Z_NO_FLUSH);
        hwf_buffer_write(out, block, sizeof block - stream.avail_out);
    }
    inflateEnd(&stream);
    if (out->length > FETCH_LIMIT_BYTES)
        return refuse_size(reason);
    return code == Z_STREAM_END && !out->failed ? 0 : HWF_FAIL(reason, -EBADMSG, "its answer cannot be unpacked");
}

static int refuse_status(const struct transfer *transfer, long status, struct hwf_error *reason)
{
    HWF_AUTO_JSON json_t *document = json_loads(hwf_buffer_text(&transfer->body), 0, NULL);
    const char *message = json_string_value(json_object_get(document, "error"));

    return HWF_FAIL(reason, -EPROTO, "it answers with status %ld: %.200s", status, message ? message : "not hwfactsd");
}

/* The reason does not name the node, so that nodes with the same one can be listed together. */
static int check(const struct transfer *transfer, CURLcode code, struct hwf_error *reason)
{
    long status = 0, system_error = 0;

    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(transfer->curl, CURLINFO_OS_ERRNO, &system_error);
    if (transfer->too_large)
        return refuse_size(reason);
    switch (code) {
    case CURLE_OK:
        return status == 200 ? 0 : refuse_status(transfer, status, reason);
    case CURLE_OPERATION_TIMEDOUT:
        return HWF_FAIL(reason, -ETIMEDOUT, "%s within %s", status ? "its answer did not end" : "no answer",
                        hwf_format_duration(transfer->fetch->timeout_usec).text);
    case CURLE_COULDNT_RESOLVE_HOST:
        return HWF_FAIL(reason, -ENOENT, "its name cannot be resolved");
    case CURLE_COULDNT_CONNECT:
        return HWF_FAIL(reason, -ECONNREFUSED, "cannot connect: %s",
                        system_error ? strerror(system_error) : curl_easy_strerror(code));
    case CURLE_GOT_NOTHING:
        return HWF_FAIL(reason, -ECONNRESET,
                        "it hung up without an answer; if it has TLS, put https:// before the list");
    default:
        return HWF_FAIL(reason, -EIO, "%s", *transfer->detail ? transfer->detail : curl_easy_strerror(code));
    }
}

static int finish(struct transfer *transfer, CURLcode code)
{
    struct fetch *fetch = transfer->fetch;
    HWF_AUTO_BUFFER struct hwf_buffer unpacked = {0};
    bool is_packed = hwf_text_after(transfer->body.data, "\x1f\x8b");
    const struct hwf_buffer *body = is_packed ? &unpacked : &transfer->body;
    int64_t began = hwf_monotonic_usec();
    struct hwf_error reason;

    int r = check(transfer, code, &reason);
    if (r >= 0 && is_packed)
        r = unpack(&transfer->body, &unpacked, &reason);
    r = fetch->visit(transfer - fetch->transfers, r < 0 ? NULL : body, r < 0 ? reason.message : NULL, fetch->userdata);
    release(transfer);
    fetch->visiting_usec += hwf_monotonic_usec() - began;
    return r;
}

static int act(struct fetch *fetch, curl_socket_t fd)
{
    int left, r = 0;

    if (curl_multi_socket_action(fetch->multi, fd, 0, &left) == CURLM_OUT_OF_MEMORY)
        return -ENOMEM;
    for (const CURLMsg *message; r >= 0 && (message = curl_multi_info_read(fetch->multi, &left));) {
        char *transfer = NULL;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        if (message->msg == CURLMSG_DONE)
            r = finish((struct transfer *)transfer, message->data.result);
    }
    return r;
}

static int resume(struct transfer *transfer)
{
    set_paused(transfer, false);
    CURLcode code = curl_easy_pause(transfer->curl, CURLPAUSE_CONT);
    return code == CURLE_OK ? 0 : finish(transfer, code);
}

/* Over the budget, the longest answer goes on. Where that one stalls, the next does, so that it holds up nobody. */
static int resume_paused(struct fetch *fetch)
{
    struct transfer *longest = NULL;
    int r = 0;

    for (size_t i = fetch->oldest; r >= 0 && fetch->paused > 0 && i < fetch->started; i++) {
        struct transfer *transfer = &fetch->transfers[i];

        if (transfer->paused && fetch->buffered_bytes <= BUFFER_BUDGET_BYTES)
            r = resume(transfer);
        else if (transfer->paused && (!longest || transfer->body.length > longest->body.length))
            longest = transfer;
    }
    if (r < 0 || !longest || fetch->favored_moved)
        return r;
    longest->favored = true;
    return resume(longest);
}

static int end_overdue(struct fetch *fetch)
{
    int r = 0;

    for (; r >= 0 && fetch->oldest < fetch->started; fetch->oldest++) {
        struct transfer *transfer = &fetch->transfers[fetch->oldest];

        if (transfer->curl && transfer->deadline_usec > waiting_clock(fetch))
            break;
        if (transfer->curl)
            r = finish(transfer, CURLE_OPERATION_TIMEDOUT);
    }
    return r;
}

static bool may_start(const struct fetch *fetch)
{
    return fetch->started < fetch->urls->count && fetch->free_descriptors >= LOOKUP_DESCRIPTORS && fetch->paused == 0;
}

static int wait_milliseconds(const struct fetch *fetch)
{
    int64_t usec = may_start(fetch) || fetch->paused > 0 ? HWF_MSEC : HWF_SECOND;

    usec = HWF_MIN(usec, fetch->curl_due_usec - hwf_monotonic_usec());
    usec = HWF_MIN(usec, fetch->transfers[fetch->oldest].deadline_usec - waiting_clock(fetch));
    return (int)((HWF_MAX(usec, 0) + HWF_MSEC - 1) / HWF_MSEC);
}

static int take_turn(struct fetch *fetch)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int r = 0;

    for (int i = 0; r >= 0 && i < STARTS_PER_TURN && may_start(fetch); i++)
        r = start(fetch);
    fetch->favored_moved = false;
    int count = r < 0 ? 0 : epoll_wait(fetch->epoll_fd, events, EVENTS_PER_TURN, wait_milliseconds(fetch));
    for (int i = 0; r >= 0 && i < count; i++)
        r = act(fetch, events[i].data.fd);
    if (r >= 0 && fetch->curl_due_usec <= hwf_monotonic_usec()) {
        /* libcurl does not set its timer again where it finds the old one a moment short of due. */
        fetch->curl_due_usec = hwf_monotonic_usec() + 10 * HWF_MSEC;
        r = act(fetch, CURL_SOCKET_TIMEOUT);
    }
    if (r >= 0)
        r = resume_paused(fetch);
    return r < 0 ? r : end_overdue(fetch);
}

static void fetch_clear(struct fetch *fetch)
{
    for (size_t i = 0; i < fetch->started; i++)
        release(&fetch->transfers[i]);
    curl_multi_cleanup(fetch->multi);
    curl_slist_free_all(fetch->headers);
    hwf_closep(&fetch->epoll_fd);
    free(fetch->transfers);
}

int fetch_all(const struct hwf_strings *urls, int64_t timeout_usec, fetch_visitor *visit, void *userdata,
              struct hwf_error *error)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    HWF_CLEANUP(fetch_clear)
    struct fetch fetch = {.urls = urls,
                          .timeout_usec = timeout_usec,
                          .visit = visit,
                          .userdata = userdata,
                          .multi = curl_multi_init(),
                          .headers = curl_slist_append(NULL, "Accept-Encoding: gzip"),
                          .curl_due_usec = HWF_NEVER,
                          .transfers = calloc(urls->count, sizeof *fetch.transfers),
                          .epoll_fd = epoll_create1(EPOLL_CLOEXEC)};

    int r = fetch.epoll_fd < 0 ? -errno : 0;
    /* RFC 7240. A daemon that does not know it sends the whole. */
    if (!fetch.multi || !fetch.transfers || !fetch.headers ||
        !curl_slist_append(fetch.headers, "Prefer: return=minimal"))
        return HWF_NO_MEMORY(error);
    curl_multi_setopt(fetch.multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(fetch.multi, CURLMOPT_SOCKETDATA, &fetch);
    curl_multi_setopt(fetch.multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(fetch.multi, CURLMOPT_TIMERDATA, &fetch);
    fetch.free_descriptors = usable_descriptors();

    while (r >= 0 && fetch.oldest < urls->count)
        r = take_turn(&fetch);
    return r < 0 ? HWF_FAIL(error, r, "cannot ask the nodes: %s", strerror(-r)) : 0;
}
