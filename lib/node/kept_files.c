#include "node/kept_files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/timer.h"
#include "node/routes.h"

/* A calibration changes the facts many times a second, and each write waits for the disk. */
#define MIN_INTERVAL_USEC HWF_SECOND
/* Readers take a file's age, or the expiry within it, for a sign of life. */
#define MAX_INTERVAL_USEC (5 * HWF_MINUTE)

static const struct kept_file {
    size_t offset; /* of its path in the settings */
    const char *route;
    bool awaits_probes;
} kept[] = {
    {offsetof(struct hwf_file_settings, textfile), "/metrics"},
    /* A label that is gone for a moment after a restart makes Kubernetes end the pods of a DaemonSet that select it. */
    {offsetof(struct hwf_file_settings, nfd), "/export/nfd", .awaits_probes = true},
};

struct hwf_kept_files {
    struct hwf_node *node;
    const struct hwf_log *log;
    sd_event_source *timer;
    int64_t written_usec;
    bool probed; /* since the start */
    bool failing[HWF_COUNT(kept)];
};

static const char *path_of(const struct hwf_kept_files *files, const struct kept_file *file)
{
    return *(char *const *)((const char *)&hwf_node_config(files->node)->files + file->offset);
}

static const char *advice_for(int failure)
{
    switch (failure) {
    case -EROFS:
        return "; under systemd, add its directory to ReadWritePaths=";
    case -EACCES:
        return "; the file is replaced by rename, so the daemon's user must be able to write in its directory";
    case -ENOENT:
        return "; make its directory";
    default:
        return "";
    }
}

static int write_file(struct hwf_node *node, const char *route, const char *path, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_answer_clear) struct hwf_answer answer = {0};
    struct hwf_target target;

    if (hwf_route_resolve(&(struct hwf_request){.method = "GET", .path = route}, &target, &answer))
        hwf_route_answer(node, &target, NULL, &answer);
    if (answer.status != 200)
        return HWF_FAIL(error, -ENODATA, "cannot fill %s, since %s answers %u", path, route, answer.status);

    int r = hwf_file_replace(AT_FDCWD, path, answer.body.data, answer.body.length);
    if (r < 0)
        return HWF_FAIL(error, r, "cannot write %s: %s%s", path, strerror(-r), advice_for(r));
    return 0;
}

static int on_due(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_kept_files *files = userdata;

    files->probed = files->probed || hwf_node_probes_done(files->node);
    for (size_t i = 0; i < HWF_COUNT(kept); i++) {
        const char *path = path_of(files, &kept[i]);
        bool due = path && (files->probed || !kept[i].awaits_probes);
        struct hwf_error error;

        bool failing = due && write_file(files->node, kept[i].route, path, &error) < 0;
        if (failing && !files->failing[i])
            hwf_log(files->log, LOG_WARNING, "%s", error.message);
        files->failing[i] = failing;
        if (path)
            hwf_timer_start(files->timer, files->probed ? MAX_INTERVAL_USEC : MIN_INTERVAL_USEC);
    }
    files->written_usec = hwf_monotonic_usec();
    return 0;
}

int hwf_kept_files_new(sd_event *event, struct hwf_node *node, const struct hwf_log *log, struct hwf_kept_files **ret)
{
    HWF_AUTO_FREE struct hwf_kept_files *files = malloc(sizeof *files);

    if (!files)
        return -ENOMEM;
    *files = (struct hwf_kept_files){.node = node, .log = log};
    int r = hwf_timer_new(event, on_due, files, &files->timer);
    if (r < 0)
        return r;
    *ret = HWF_TAKE(files);
    return 0;
}

void hwf_kept_files_free(struct hwf_kept_files *files)
{
    if (files)
        sd_event_source_disable_unref(files->timer);
    free(files);
}

void hwf_kept_files_touch(struct hwf_kept_files *files)
{
    for (size_t i = 0; i < HWF_COUNT(kept); i++)
        if (path_of(files, &kept[i]))
            hwf_timer_hasten(files->timer, files->written_usec + MIN_INTERVAL_USEC - hwf_monotonic_usec());
}
