#include "events/follower.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>

#include "base/text.h"
#include "base/timer.h"

/* After a job, records gather for so long. In a storm, that saves a thread for each of them. */
#define PAUSE_USEC (20 * HWF_MSEC)
/* Where nothing can wake the loop, as when the user's inotify instances are used up. */
#define POLL_USEC HWF_SECOND

struct job {
    const struct hwf_root *root;
    const char *sysroot;
    int passed_fd;
    int inotify_fd;
    struct hwf_event_settings settings;
    struct hwf_log_position position;
    struct hwf_stream *stream;
    bool has_caught_up;
    bool has_opened;
    struct hwf_followed followed;
};

static void prepare(void *userdata, void *data)
{
    struct hwf_follower *follower = userdata;
    struct job *job = data;

    follower->is_outdated = false;
    *job = (struct job){
        .root = follower->root,
        .sysroot = follower->sysroot,
        .passed_fd = follower->passed_fd,
        .inotify_fd = follower->sysroot && follower->wake ? sd_event_source_get_io_fd(follower->wake) : -1,
        .stream = HWF_TAKE(follower->stream),
        .has_caught_up = follower->has_caught_up,
        .followed.read = {.settings = &job->settings.kernel, .takes_unended_line = follower->takes_unended_line},
    };
    if (hwf_settings_copy(hwf_event_settings_table, &job->settings, follower->settings) < 0 ||
        hwf_record_fill(&hwf_log_position_record, &job->position, follower->position) < 0)
        job->followed.code = HWF_NO_MEMORY(&job->followed.error);
}

/* The kernel stamps its records with the monotonic clock, and a container may be shown another /proc/uptime. */
static void read_boot(const struct hwf_root *root, struct hwf_boot *ret)
{
    HWF_AUTO_FREE char *uptime = hwf_root_is_host(root) ? NULL : hwf_root_text(root, "proc/uptime");
    double seconds;

    ret->id = hwf_root_text(root, "proc/sys/kernel/random/boot_id");
    if (hwf_root_is_host(root))
        ret->uptime_seconds = hwf_number(hwf_monotonic_seconds());
    else if (uptime && hwf_parse_decimal(uptime, &seconds))
        ret->uptime_seconds = hwf_number(seconds);
}

/* The folders, since the file may be made or replaced later. */
static void watch_recording(const struct job *job)
{
    HWF_AUTO_FREE char *folder = hwf_text_format("%s/dev", job->sysroot);

    if (folder && hwf_source_enter(folder) >= 0 &&
        inotify_add_watch(job->inotify_fd, folder, IN_MODIFY | IN_CREATE | IN_MOVED_TO | IN_ONLYDIR) < 0) {
        inotify_add_watch(job->inotify_fd, job->sysroot, IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);
        inotify_add_watch(job->inotify_fd, folder, IN_MODIFY | IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);
    }
}

static int read_records(struct job *job, bool is_new_boot)
{
    struct hwf_followed *followed = &job->followed;

    if (!job->settings.read_kernel_log && !job->sysroot)
        return HWF_FAIL(&followed->error, -ENOENT, "kernel-log is off in [events] of the configuration");
    if (job->stream && (is_new_boot || hwf_stream_is_stale(job->stream, job->root)))
        hwf_stream_free(HWF_TAKE(job->stream));

    job->has_opened = !job->stream;
    int r = job->stream ? 0 : hwf_stream_open(job->root, job->passed_fd, &job->stream, &followed->error);
    return r < 0 ? r : hwf_stream_read(job->stream, &followed->read, &followed->error);
}

static void work(void *data)
{
    struct job *job = data;
    struct hwf_followed *followed = &job->followed;

    if (job->inotify_fd >= 0)
        watch_recording(job);
    read_boot(job->root, &followed->boot);

    bool is_new_boot = hwf_boot_is_new(&job->position, &followed->boot);
    if (!is_new_boot)
        followed->read.sequence = job->position.sequence;
    followed->read.digest = job->position.record_digest.value;
    followed->read.may_start_anew = job->sysroot && !followed->boot.id && !job->position.boot.id;
    if (followed->code >= 0)
        followed->code = read_records(job, is_new_boot);
    if (followed->code < 0) {
        hwf_stream_free(HWF_TAKE(job->stream));
        followed->read.at_end = true;
    }

    /* A record that has just come is of now. That holds even where the kernel's stamps have drifted for months. */
    job->has_caught_up &= !is_new_boot;
    followed->uptime_seconds =
        fmax(followed->read.newest_uptime_seconds, job->has_caught_up ? 0 : followed->boot.uptime_seconds.value);
}

static int on_readable(sd_event_source *source, int fd, HWF_UNUSED uint32_t events, void *userdata)
{
    _Alignas(struct inotify_event) char bytes[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
    struct hwf_follower *follower = userdata;

    sd_event_source_set_enabled(source, SD_EVENT_OFF);
    for (int i = 0; follower->sysroot && i < 64 && read(fd, bytes, sizeof bytes) > 0; i++)
        continue;
    hwf_source_run(&follower->source);
    return 0;
}

/* Takes FD, which may be -1. */
static void wake_by(struct hwf_follower *follower, int fd)
{
    sd_event *event = sd_event_source_get_event(follower->pause);

    follower->wake = sd_event_source_disable_unref(follower->wake);
    if (fd < 0)
        return;
    if (sd_event_add_io(event, &follower->wake, fd, EPOLLIN, on_readable, follower) < 0) {
        close(fd);
        return;
    }
    sd_event_source_set_io_fd_own(follower->wake, true);
    sd_event_source_set_enabled(follower->wake, SD_EVENT_OFF);
}

static int on_pause_over(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_follower *follower = userdata;

    if (follower->wake && !follower->has_more)
        sd_event_source_set_enabled(follower->wake, SD_EVENT_ON);
    else
        hwf_source_run(&follower->source);
    return 0;
}

static void wait_for_records(struct hwf_follower *follower, bool has_opened)
{
    int fd = follower->stream ? hwf_stream_fd(follower->stream) : -1;

    if (!follower->sysroot && (has_opened || fd < 0))
        wake_by(follower, fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 3));
    if (follower->wake || follower->stream)
        hwf_timer_start(follower->pause, follower->has_more ? 0 : follower->wake ? PAUSE_USEC : POLL_USEC);
}

static void done(void *userdata, void *data)
{
    struct hwf_follower *follower = userdata;
    struct job *job = data;

    if (follower->is_outdated) {
        hwf_source_run(&follower->source);
        return;
    }
    follower->stream = HWF_TAKE(job->stream);
    follower->has_more = !job->followed.read.at_end;
    follower->has_caught_up = job->has_caught_up || !follower->has_more;

    /* Whoever waits for the sources waits for the records of the past, but not for the end of a storm. */
    if (!follower->has_caught_up || (follower->has_more && !follower->pause))
        hwf_source_run(&follower->source);
    if (follower->pause)
        wait_for_records(follower, job->has_opened);
    follower->followed(follower->userdata, &job->followed);
}

static void clear(void *data)
{
    struct job *job = data;

    hwf_settings_clear(hwf_event_settings_table, &job->settings);
    hwf_log_position_clear(&job->position);
    hwf_stream_free(job->stream);
    hwf_boot_clear(&job->followed.boot);
    hwf_batch_clear(&job->followed.read.batch);
}

int hwf_follower_open(struct hwf_follower *follower, struct hwf_sources *sources, sd_event *event)
{
    static const struct hwf_source_type type = {
        .job_bytes = sizeof(struct job), .prepare = prepare, .work = work, .done = done, .clear = clear};

    follower->source =
        (struct hwf_source){.sources = sources, .type = &type, .name = "kernel-log", .userdata = follower};
    int r = event ? hwf_timer_new(event, on_pause_over, follower, &follower->pause) : 0;
    if (r >= 0 && event && follower->sysroot && follower->root)
        wake_by(follower, inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    return r;
}

void hwf_follower_rewind(struct hwf_follower *follower)
{
    /* A job that runs may share its place in the kernel's log with the next one, so it is left to end. */
    follower->is_outdated = follower->source.job;
    hwf_stream_free(HWF_TAKE(follower->stream));
    follower->has_caught_up = false;
}

void hwf_follower_stop(struct hwf_follower *follower)
{
    hwf_source_stop(&follower->source);
    follower->pause = sd_event_source_disable_unref(follower->pause);
    if (follower->wake)
        sd_event_source_set_enabled(follower->wake, SD_EVENT_OFF);
}

void hwf_follower_close(struct hwf_follower *follower)
{
    follower->wake = sd_event_source_disable_unref(follower->wake);
    hwf_stream_free(HWF_TAKE(follower->stream));
}
