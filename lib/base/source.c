#include "base/source.h"

#include <limits.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/thread.h"
#include "base/timer.h"
#include "base/units.h"

/* The timeout is counted in turns of the loop, so a process that was stopped or starved as a whole has not hung. */
#define TICKS_PER_TIMEOUT 5

/* When a bus or a share is dead, every file on it hangs. A source with so many threads waits for its last one. */
#define MAX_HANGS_PER_SOURCE 4

struct hwf_source_job {
    struct hwf_sources *sources;
    struct hwf_source *source; /* NULL once it is abandoned */
    const struct hwf_source_type *type;
    const char *name;
    void *data;
    struct hwf_source_job *next;

    /* Under the lock. */
    bool started;
    bool finished;
    clockid_t clock;
    unsigned ticks; /* since it entered PATH */
    bool hangs;
    char path[PATH_MAX];
};

struct hwf_sources {
    const int64_t *timeout_usec;
    void (*changed)(void *userdata);
    void *userdata;
    int fd;
    sd_event_source *finished;
    sd_event_source *timer;
    clockid_t loop_clock;

    pthread_mutex_t lock;
    struct hwf_source_job *jobs; /* only the loop changes the list */
    int64_t finished_cpu_usec;
};

static _Thread_local struct hwf_source_job *own_job;

#define EACH_JOB(job, sources) for (struct hwf_source_job * (job) = (sources)->jobs; job; (job) = (job)->next)

int hwf_source_enter(const char *path)
{
    int r = 0;

    if (!own_job)
        return 0;
    pthread_mutex_lock(&own_job->sources->lock);
    EACH_JOB(job, own_job->sources)
        if (job != own_job && job->hangs && strcmp(job->path, path) == 0)
            r = -ETIMEDOUT;
    if (!own_job->hangs) {
        snprintf(own_job->path, sizeof own_job->path, "%s", path);
        own_job->ticks = 0;
    }
    pthread_mutex_unlock(&own_job->sources->lock);
    return r;
}

static void *work(void *userdata)
{
    struct hwf_source_job *job = own_job = userdata;
    struct hwf_sources *sources = job->sources;

    prctl(PR_SET_NAME, "hwfacts-source");
    job->type->work(job->data);

    pthread_mutex_lock(&sources->lock);
    job->finished = true;
    sources->finished_cpu_usec += hwf_clock_usec(CLOCK_THREAD_CPUTIME_ID);
    eventfd_write(sources->fd, 1);
    pthread_mutex_unlock(&sources->lock);
    return NULL;
}

/* Under the lock. After a failure, the timer tries again. */
static void start_thread(struct hwf_source_job *job)
{
    pthread_t thread;

    job->started = hwf_thread_start(&thread, -1, work, job) >= 0;
    if (job->started) {
        pthread_getcpuclockid(thread, &job->clock);
        pthread_detach(thread);
    }
}

void hwf_source_run(struct hwf_source *source)
{
    struct hwf_sources *sources = source->sources;
    struct hwf_source_job **last = &sources->jobs;

    source->again = source->job;
    if (source->job)
        return;

    HWF_AUTO_FREE struct hwf_source_job *job = calloc(1, sizeof *job);
    if (!job || !(job->data = calloc(1, source->type->job_bytes)))
        return;
    job->sources = sources;
    job->source = source;
    job->type = source->type;
    job->name = source->name;
    source->type->prepare(source->userdata, job->data);

    pthread_mutex_lock(&sources->lock);
    while (*last)
        last = &(*last)->next;
    *last = source->job = HWF_TAKE(job);
    start_thread(source->job);
    pthread_mutex_unlock(&sources->lock);
    hwf_timer_hasten(sources->timer, *sources->timeout_usec / TICKS_PER_TIMEOUT);
}

void hwf_source_stop(struct hwf_source *source)
{
    if (source->job)
        HWF_TAKE(source->job)->source = NULL;
}

static struct hwf_source_job *take_finished(struct hwf_sources *sources)
{
    struct hwf_source_job **link = &sources->jobs, *job;

    pthread_mutex_lock(&sources->lock);
    while ((job = *link) && !job->finished)
        link = &job->next;
    if (job)
        *link = job->next;
    pthread_mutex_unlock(&sources->lock);
    return job;
}

static int on_finished(HWF_UNUSED sd_event_source *event_source, int fd, HWF_UNUSED uint32_t events, void *userdata)
{
    struct hwf_sources *sources = userdata;
    eventfd_t count;

    /* One job for each turn of the loop, so that a chain of quick jobs does not keep requests waiting. */
    struct hwf_source_job *job = eventfd_read(fd, &count) < 0 ? NULL : take_finished(sources);
    if (!job)
        return 0;

    /* While DONE runs the job still counts as running, so what it asks for is started once, with all its changes. */
    if (job->source)
        job->type->done(job->source->userdata, job->data);
    if (job->source) {
        job->source->job = NULL;
        if (job->source->again)
            hwf_source_run(job->source);
    }
    if (job->type->clear)
        job->type->clear(job->data);
    free(job->data);
    free(job);

    if (!hwf_sources_busy(sources))
        sd_event_source_set_enabled(sources->timer, SD_EVENT_OFF);
    if (sources->changed)
        sources->changed(sources->userdata);
    return 0;
}

static void run_without(struct hwf_source_job *hanging)
{
    struct hwf_source *source = hanging->source;
    unsigned hangs = 0;

    EACH_JOB(job, hanging->sources)
        hangs += job->hangs && job->name == hanging->name;
    if (source && hangs < MAX_HANGS_PER_SOURCE) {
        hwf_source_stop(source);
        hwf_source_run(source);
    }
}

static int on_tick(sd_event_source *timer, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_sources *sources = userdata;
    bool changed = false;

    EACH_JOB(job, sources) {
        pthread_mutex_lock(&sources->lock);
        if (!job->started)
            start_thread(job);
        bool begins = !job->hangs && !job->finished && ++job->ticks > TICKS_PER_TIMEOUT;
        if (begins)
            job->hangs = changed = true;
        pthread_mutex_unlock(&sources->lock);
        if (begins)
            run_without(job);
    }
    if (hwf_sources_busy(sources))
        hwf_timer_start(timer, *sources->timeout_usec / TICKS_PER_TIMEOUT);
    if (changed && sources->changed)
        sources->changed(sources->userdata);
    return 0;
}

int hwf_sources_new(sd_event *event, const int64_t *timeout_usec, void (*changed)(void *userdata), void *userdata,
                    struct hwf_sources **ret)
{
    struct hwf_sources *sources = malloc(sizeof *sources);

    if (!sources)
        return -ENOMEM;
    *sources = (struct hwf_sources){.timeout_usec = timeout_usec,
                                    .changed = changed,
                                    .userdata = userdata,
                                    .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE),
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    int r = sources->fd < 0 ? -errno
                            : sd_event_add_io(event, &sources->finished, sources->fd, EPOLLIN, on_finished, sources);
    if (r >= 0)
        r = hwf_timer_new(event, on_tick, sources, &sources->timer);
    if (r >= 0)
        r = -pthread_getcpuclockid(pthread_self(), &sources->loop_clock);
    if (r >= 0)
        *ret = sources;
    else
        hwf_sources_free(sources);
    return r;
}

bool hwf_sources_free(struct hwf_sources *sources)
{
    if (!sources || sources->jobs)
        return !sources;
    sd_event_source_disable_unref(sources->finished);
    sd_event_source_disable_unref(sources->timer);
    hwf_closep(&sources->fd);
    free(sources);
    return true;
}

bool hwf_sources_busy(const struct hwf_sources *sources)
{
    EACH_JOB(job, sources)
        if (!job->hangs)
            return true;
    return false;
}

void hwf_sources_wait(struct hwf_sources *sources, int64_t deadline_usec)
{
    for (int64_t left; hwf_sources_busy(sources) && (left = deadline_usec - hwf_monotonic_usec()) > 0;)
        if (sd_event_run(sd_event_source_get_event(sources->timer), HWF_MIN(left, HWF_HOUR)) < 0)
            return;
}

int64_t hwf_sources_cpu_usec(struct hwf_sources *sources)
{
    if (!sources)
        return 0;

    pthread_mutex_lock(&sources->lock);
    int64_t usec = hwf_clock_usec(sources->loop_clock) + sources->finished_cpu_usec;
    EACH_JOB(job, sources)
        usec += job->started && !job->finished ? hwf_clock_usec(job->clock) : 0;
    pthread_mutex_unlock(&sources->lock);
    return usec;
}

bool hwf_sources_hang(const struct hwf_sources *sources, size_t index, struct hwf_hang *ret)
{
    EACH_JOB(job, sources)
        if (job->hangs && index-- == 0) {
            ret->source = job->name;
            hwf_error_set(&ret->reason, "%.600s has not answered within %s", *job->path ? job->path : job->name,
                          hwf_format_duration(*sources->timeout_usec).text);
            return true;
        }
    return false;
}
