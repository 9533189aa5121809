#include "node/inhibit.h"

#include <limits.h>
#include <sys/inotify.h>
#include <syslog.h>

#include "base/cleanup.h"

struct job {
    const char *const *directories;
    struct hwf_store *store_to_make;
    int watch_fd;
    bool present;
    struct hwf_error problem;
};

static void prepare(void *userdata, void *job)
{
    struct hwf_inhibit *inhibit = userdata;

    *(struct job *)job = (struct job){.directories = inhibit->directories,
                                      .store_to_make = HWF_TAKE(inhibit->store_to_make),
                                      .watch_fd = inhibit->watch ? sd_event_source_get_io_fd(inhibit->watch) : -1};
}

static void work(void *data)
{
    struct job *job = data;

    if (job->store_to_make)
        hwf_store_check_writable(job->store_to_make, &job->problem);
    for (size_t i = 0; i < HWF_INHIBIT_PLACES; i++)
        if (job->directories[i] && job->watch_fd >= 0 && hwf_source_enter(job->directories[i]) >= 0)
            inotify_add_watch(job->watch_fd, job->directories[i], IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR);
    job->present = hwf_is_inhibited(job->directories, NULL);
}

static void done(void *userdata, void *data)
{
    const struct hwf_inhibit *inhibit = userdata;
    const struct job *job = data;

    if (*job->problem.message)
        hwf_log(inhibit->log, LOG_WARNING,
                "%s; results and the baseline will not outlast a restart unless that is repaired, or --state-dir names "
                "another",
                job->problem.message);
    inhibit->changed(inhibit->userdata, job->present);
}

static int on_event(HWF_UNUSED sd_event_source *source, int fd, HWF_UNUSED uint32_t events, void *userdata)
{
    _Alignas(struct inotify_event) char bytes[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
    const struct inotify_event *event;
    struct hwf_inhibit *inhibit = userdata;

    for (ssize_t length = read(fd, bytes, sizeof bytes), at = 0; at < length;
         at += (ssize_t)sizeof *event + event->len) {
        event = (const struct inotify_event *)(bytes + at);
        if (event->len == 0 || strcmp(event->name, HWF_INHIBIT_NAME) == 0)
            hwf_source_run(&inhibit->source);
    }
    return 0;
}

void hwf_inhibit_open(struct hwf_inhibit *inhibit, struct hwf_sources *sources, sd_event *event)
{
    static const struct hwf_source_type type = {
        .job_bytes = sizeof(struct job), .prepare = prepare, .work = work, .done = done};

    /* Not sd_event_add_inotify(), which would look the directories up on the loop. */
    HWF_AUTO_CLOSE int fd = event ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    inhibit->source = (struct hwf_source){.sources = sources, .type = &type, .name = "inhibit", .userdata = inhibit};
    if (fd >= 0 && sd_event_add_io(event, &inhibit->watch, fd, EPOLLIN, on_event, inhibit) >= 0 &&
        sd_event_source_set_io_fd_own(inhibit->watch, true) >= 0)
        hwf_take_fd(&fd);
}

void hwf_inhibit_close(struct hwf_inhibit *inhibit)
{
    inhibit->watch = sd_event_source_disable_unref(inhibit->watch);
}
