#include "probe/call.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "probe/process.h"

struct hwf_probe_call {
    struct hwf_call_queue *queue;
    struct hwf_probe_call *next;
    struct hwf_probe_request request; /* for its callbacks and timeout: its strings were only lent */
    char *backend;
    char *operation;
    char *arguments;
    const char *interruption;
    json_t *last_answer;
    json_t *last_line; /* with which the probe said how it ended */
    int64_t cpu_usec;
    int64_t deadline_usec; /* 0 until it is first in the queue */
    bool started;
    bool crashed;
};

struct hwf_call_queue {
    const struct hwf_prober_setup *setup;
    const char *program;
    struct hwf_probe_call *first;
    struct hwf_process *process; /* of the first call where that has started; else one that was told to stop */
    sd_event_source *timer;
};

static void wake_at(struct hwf_call_queue *queue, int64_t usec)
{
    sd_event_source_set_time(queue->timer, usec);
    sd_event_source_set_enabled(queue->timer, SD_EVENT_ONESHOT);
}

static void wake_soon(struct hwf_call_queue *queue)
{
    wake_at(queue, 0);
}

static void renew_deadline(struct hwf_probe_call *call)
{
    call->deadline_usec = hwf_monotonic_usec() + call->request.timeout_usec;
    wake_at(call->queue, call->deadline_usec);
}

static void call_free(struct hwf_probe_call *call)
{
    free(call->backend);
    free(call->operation);
    free(call->arguments);
    json_decref(call->last_answer);
    json_decref(call->last_line);
    free(call);
}

static void leave_queue(struct hwf_probe_call *call)
{
    struct hwf_call_queue *queue = call->queue;
    struct hwf_probe_call **link = &queue->first;

    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    if (call->started && queue->process)
        hwf_process_stop(queue->process);
    wake_soon(queue);
}

void hwf_probe_call_cancel(struct hwf_probe_call *call)
{
    if (!call)
        return;
    leave_queue(call);
    call_free(call);
}

static void finish(struct hwf_probe_call *call, enum hwf_backend_status status, int code, const char *detail)
{
    HWF_AUTO_FREE char *printable = detail && *detail ? hwf_text_printable(detail) : NULL;
    bool completed = call->last_line && !call->interruption;
    struct hwf_probe_outcome outcome = {.status = status,
                                        .code = code,
                                        .detail = printable,
                                        .last_answer = call->last_answer,
                                        .completed = completed,
                                        .cpu_usec = call->cpu_usec,
                                        .errors = json_object_get(call->last_line, "errors"),
                                        .crashed = call->crashed};

    leave_queue(call);
    call->request.done(call->request.userdata, &outcome);
    call_free(call);
}

HWF_PRINTF(3, 4) static void fail(struct hwf_probe_call *call, int code, const char *format, ...)
{
    HWF_AUTO_BUFFER struct hwf_buffer detail = {0};
    va_list arguments;

    va_start(arguments, format);
    hwf_buffer_vprintf(&detail, format, arguments);
    va_end(arguments);
    finish(call, code == -ETIMEDOUT ? HWF_BACKEND_TIMEOUT : HWF_BACKEND_FAILED, code, hwf_buffer_text(&detail));
}

static void finish_as_told(struct hwf_probe_call *call)
{
    json_int_t told = json_integer_value(json_object_get(call->last_line, "code"));
    int code = told > 0 || told < -4095 ? -EIO : (int)told;
    const char *detail = json_string_value(json_object_get(call->last_line, "detail"));
    struct hwf_error shortened;

    hwf_error_set(&shortened, "%s", detail ? detail : code < 0 ? strerror(-code) : "");
    finish(call,
           code == 0         ? HWF_BACKEND_OK
           : code == -ENODEV ? HWF_BACKEND_ABSENT
                             : HWF_BACKEND_FAILED,
           code, shortened.message);
}

static struct hwf_probe_call *running_call(const struct hwf_call_queue *queue)
{
    return queue->first && queue->first->started && !queue->first->interruption ? queue->first : NULL;
}

static void on_line(void *userdata, const char *text, size_t length)
{
    struct hwf_probe_call *call = running_call(userdata);
    if (!call || call->last_line)
        return;

    HWF_AUTO_JSON json_t *line = text ? json_loadb(text, length, 0, NULL) : NULL;
    json_t *answer = json_object_get(line, "answer");
    if (!text) {
        fail(call, -EIO, "the probe's answer is too large");
    } else if (json_is_integer(json_object_get(line, "code"))) {
        call->last_line = HWF_TAKE(line);
    } else if (answer) {
        json_decref(call->last_answer);
        call->last_answer = json_incref(answer);
        renew_deadline(call);
        if (call->request.answer)
            call->request.answer(call->request.userdata, answer);
    } else {
        fail(call, -EIO, "the probe's answer is garbled");
    }
}

/* A call ends with its process, not with its last line, so that no handle is open once it is done. */
static void on_gone(void *userdata, const struct hwf_process_end *end)
{
    struct hwf_call_queue *queue = userdata;
    struct hwf_probe_call *call = running_call(queue);
    const char *colon = *end->last_words ? ": " : "";

    queue->process = NULL;
    wake_soon(queue);
    if (!call)
        return;
    call->cpu_usec = end->cpu_usec;
    /* SIGKILL comes from outside, as when memory runs out. */
    call->crashed = end->signal != 0 && end->signal != SIGKILL;
    if (call->last_line)
        finish_as_told(call);
    else if (end->signal)
        fail(call, -EIO, "the probe crashed with signal %d (%s)%s%s", end->signal, strsignal(end->signal), colon,
             end->last_words);
    else
        fail(call, -EIO, "the probe exited with status %d before it had answered%s%s", end->exit_status, colon,
             end->last_words);
}

static void start(struct hwf_probe_call *call)
{
    static const struct hwf_process_events events = {on_line, on_gone};
    struct hwf_call_queue *queue = call->queue;
    const struct hwf_prober_setup *setup = queue->setup;
    const char *program = setup->settings->program ? setup->settings->program : queue->program;
    const char *cache = setup->cache_directory ? setup->cache_directory : "";
    const char *const arguments[] = {
        program, "--child", "--cache-dir", cache, call->backend, call->operation, call->arguments, NULL,
    };

    int r = hwf_process_start(setup->event, arguments, &events, queue, &queue->process);
    if (r < 0) {
        fail(call, -EIO, "cannot run %s: %s", program, strerror(-r));
        return;
    }
    call->started = true;
    renew_deadline(call);
}

static void time_out(struct hwf_probe_call *call)
{
    struct hwf_process *process = call->queue->process;

    if (call->started)
        call->cpu_usec = hwf_process_cpu_usec(process);
    if (call->last_line)
        finish_as_told(call);
    else if (call->started)
        fail(call, -ETIMEDOUT, "no answer within %s", hwf_format_duration(call->request.timeout_usec).text);
    else
        fail(call, -ETIMEDOUT, "the probe before this one, process %d, has not ended: the driver may be stuck",
             (int)hwf_process_id(process));
}

static int on_timer(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_call_queue *queue = userdata;
    struct hwf_probe_call *call = queue->first;

    if (!call)
        return 0;
    /* The probe before it may take all of its grace, which is no fault of this one. */
    if (call->deadline_usec == 0)
        call->deadline_usec = hwf_monotonic_usec() + HWF_PROBE_GRACE_USEC + call->request.timeout_usec;

    if (call->interruption)
        fail(call, -ECANCELED, "%s", call->interruption);
    else if (!queue->process)
        start(call);
    else if (hwf_monotonic_usec() < call->deadline_usec)
        wake_at(queue, call->deadline_usec);
    else if (call->started && hwf_process_has_unread_answer(queue->process))
        wake_at(queue, hwf_monotonic_usec() + 10 * HWF_MSEC); /* It was the loop that stalled, not the probe. */
    else
        time_out(call);
    return 0;
}

int hwf_call_queue_add(struct hwf_call_queue *queue, const struct hwf_probe_request *request,
                       struct hwf_probe_call **ret_call)
{
    struct hwf_probe_call *call = calloc(1, sizeof *call);
    if (!call)
        return -ENOMEM;

    call->queue = queue;
    call->request = *request;
    if (request->timeout_usec <= 0)
        call->request.timeout_usec = queue->setup->settings->timeout_usec;
    call->backend = strdup(request->backend);
    call->operation = strdup(request->operation);
    call->arguments = request->arguments ? json_dumps(request->arguments, JSON_COMPACT) : strdup("{}");
    if (!call->backend || !call->operation || !call->arguments) {
        call_free(call);
        return -ENOMEM;
    }

    struct hwf_probe_call **link = &queue->first;
    while (*link)
        link = &(*link)->next;
    *link = call;
    wake_soon(queue);
    if (ret_call)
        *ret_call = call;
    return 0;
}

void hwf_call_queue_interrupt(struct hwf_call_queue *queue, const char *reason)
{
    for (struct hwf_probe_call *call = queue->first; call; call = call->next)
        call->interruption = reason;
    if (queue->process)
        hwf_process_stop(queue->process);
    wake_soon(queue);
}

struct hwf_call_queue *hwf_call_queue_new(const struct hwf_prober_setup *setup, const char *program)
{
    HWF_AUTO_FREE struct hwf_call_queue *queue = calloc(1, sizeof *queue);

    if (!queue || sd_event_add_time(setup->event, &queue->timer, CLOCK_MONOTONIC, UINT64_MAX, 1, on_timer, queue) < 0)
        return NULL;
    queue->setup = setup;
    queue->program = program;
    return HWF_TAKE(queue);
}

void hwf_call_queue_abandon(struct hwf_call_queue *queue)
{
    while (queue && queue->first)
        hwf_probe_call_cancel(queue->first);
}

void hwf_call_queue_free(struct hwf_call_queue *queue, int64_t deadline_usec)
{
    if (!queue)
        return;
    hwf_call_queue_abandon(queue);
    hwf_process_free(queue->process, deadline_usec);
    sd_event_source_disable_unref(queue->timer);
    free(queue);
}
