#include "node/output_files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/timer.h"
#include "node/routes.h"

/* A calibration changes the facts many times a second, and each write waits for the disk. */
#define MIN_INTERVAL_USEC HWF_SECOND
/* Readers take a file's age, or the expiry within it, for a sign of life. */
#define MAX_INTERVAL_USEC (5 * HWF_MINUTE)

static const struct output_kind {
    const char *name;
    size_t offset; /* of its path in the settings */
    const char *route;
    bool awaits_probes;
} kinds[] = {
    {"textfile", offsetof(struct hwf_file_settings, textfile), "/metrics"},
    /* A label that is gone for a moment after a restart makes Kubernetes end the pods of a DaemonSet that select it. */
    {"nfd", offsetof(struct hwf_file_settings, nfd), "/export/nfd", .awaits_probes = true},
};

struct output {
    struct hwf_output_files *files;
    const struct output_kind *kind;
    struct hwf_source source;
    bool failing;
};

struct hwf_output_files {
    struct hwf_node *node;
    const struct hwf_log *log;
    sd_event_source *timer;
    int64_t written_usec;
    bool probed; /* since the start */
    struct output outputs[HWF_COUNT(kinds)];
};

struct job {
    char *path;
    struct hwf_answer answer;
    struct hwf_error problem;
};

static const char *path_of(const struct output *output)
{
    return *(char *const *)((const char *)&hwf_node_config(output->files->node)->files + output->kind->offset);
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

static void prepare(void *userdata, void *data)
{
    const struct output *output = userdata;
    struct job *job = data;
    struct hwf_target target;

    job->path = path_of(output) ? strdup(path_of(output)) : NULL;
    if (hwf_route_resolve(&(struct hwf_request){.method = "GET", .path = output->kind->route}, &target, &job->answer))
        hwf_route_answer(output->files->node, &target, NULL, &job->answer);
    if (job->answer.status != 200)
        hwf_error_set(&job->problem, "cannot fill the %s file, since %s answers %u", output->kind->name,
                      output->kind->route, job->answer.status);
}

static void work(void *data)
{
    struct job *job = data;

    if (!job->path || *job->problem.message)
        return;
    int r = hwf_source_enter(job->path);
    if (r >= 0)
        r = hwf_file_replace(AT_FDCWD, job->path, job->answer.body.data, job->answer.body.length);
    if (r < 0)
        hwf_error_set(&job->problem, "cannot write %s: %s%s", job->path, strerror(-r), advice_for(r));
}

static void done(void *userdata, void *data)
{
    struct output *output = userdata;
    const struct job *job = data;

    if (*job->problem.message && !output->failing)
        hwf_log(output->files->log, LOG_WARNING, "%s", job->problem.message);
    output->failing = *job->problem.message;
}

static void clear(void *data)
{
    struct job *job = data;

    free(job->path);
    hwf_answer_clear(&job->answer);
}

static int on_due(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_output_files *files = userdata;

    files->probed = files->probed || hwf_node_probes_done(files->node);
    for (struct output *output = files->outputs; output < files->outputs + HWF_COUNT(kinds); output++) {
        if (!path_of(output))
            continue;
        if (files->probed || !output->kind->awaits_probes)
            hwf_source_run(&output->source);
        hwf_timer_start(files->timer, files->probed ? MAX_INTERVAL_USEC : MIN_INTERVAL_USEC);
    }
    files->written_usec = hwf_monotonic_usec();
    return 0;
}

int hwf_output_files_new(sd_event *event, struct hwf_node *node, const struct hwf_log *log,
                         struct hwf_output_files **ret)
{
    static const struct hwf_source_type type = {
        .job_bytes = sizeof(struct job), .prepare = prepare, .work = work, .done = done, .clear = clear};
    HWF_AUTO_FREE struct hwf_output_files *files = malloc(sizeof *files);
    if (!files)
        return -ENOMEM;

    *files = (struct hwf_output_files){.node = node, .log = log};
    for (size_t i = 0; i < HWF_COUNT(kinds); i++)
        files->outputs[i] = (struct output){
            files,
            &kinds[i],
            {.sources = hwf_node_sources(node), .type = &type, .name = kinds[i].name, .userdata = &files->outputs[i]}};
    int r = hwf_timer_new(event, on_due, files, &files->timer);
    if (r >= 0)
        *ret = HWF_TAKE(files);
    return r;
}

void hwf_output_files_free(struct hwf_output_files *files)
{
    if (!files)
        return;
    for (size_t i = 0; i < HWF_COUNT(kinds); i++)
        hwf_source_stop(&files->outputs[i].source);
    sd_event_source_disable_unref(files->timer);
    free(files);
}

void hwf_output_files_touch(struct hwf_output_files *files)
{
    for (size_t i = 0; i < HWF_COUNT(kinds); i++)
        if (path_of(&files->outputs[i]))
            hwf_timer_hasten(files->timer, files->written_usec + MIN_INTERVAL_USEC - hwf_monotonic_usec());
}
