#include "node/output_files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/timer.h"
#include "node/paths.h"
#include "node/routes.h"

/* A calibration changes the facts many times a second, and each write waits for the disk. */
#define MIN_INTERVAL_USEC HWF_SECOND
/* Readers take a file's age, or the expiry within it, for a sign of life. */
#define MAX_INTERVAL_USEC (5 * HWF_MINUTE)
/* Each write of the status starts a program, which a finding that flaps must not keep running. */
#define MIN_STATUS_INTERVAL_USEC (250 * HWF_MSEC)
#define STATUS_RETRY_USEC (10 * HWF_SECOND)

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

    struct output status; /* has no kind: it is written only when it changes */
    sd_event_source *status_timer;
    int64_t status_written_usec;
    char *default_status_path; /* may be NULL */
    char *status_path;         /* with the text, what the last write was given */
    char *status_text;
};

struct job {
    char *path;
    bool may_lack_directory;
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

/* Whoever waits for a change removes PATH.changed and then reads, and so cannot miss one that comes meanwhile. */
static void write_status(void *data)
{
    struct job *job = data;
    HWF_AUTO_FREE char *mark = job->path ? hwf_text_format("%s.changed", job->path) : NULL;

    if (!mark)
        return;
    int r = hwf_source_enter(job->path);
    if (r >= 0)
        r = hwf_file_replace(AT_FDCWD, job->path, job->answer.body.data, job->answer.body.length);
    if (r >= 0)
        r = hwf_file_replace(AT_FDCWD, mark, "", 0);
    if (r < 0 && !(r == -ENOENT && job->may_lack_directory))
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

static const char *status_path(const struct hwf_output_files *files)
{
    const char *configured = hwf_node_config(files->node)->files.status;

    return configured ? configured : files->default_status_path;
}

/* Messages are left out, since they hold counts that change all the time. The end of the boot may allow a resume. */
static void render_status(const struct hwf_output_files *files, struct hwf_buffer *out)
{
    const struct hwf_health *health = &hwf_node_facts(files->node)->health;

    hwf_buffer_printf(out, "%s\n%s", hwf_status_names[health->status], health->booting ? "booting\n" : "");
    HWF_EACH(finding, health->findings)
        if (finding->severity == HWF_STATUS_CRITICAL)
            hwf_buffer_printf(out, "critical %s:%s\n", finding->code, finding->subject);
}

static void prepare_status(void *userdata, void *data)
{
    struct hwf_output_files *files = ((struct output *)userdata)->files;
    const char *path = status_path(files);
    struct job *job = data;

    render_status(files, &job->answer.body);
    job->path = path && !job->answer.body.failed ? strdup(path) : NULL;
    job->may_lack_directory = path == files->default_status_path;
    hwf_text_set(&files->status_path, job->path);
    free(files->status_text);
    files->status_text = strdup(hwf_buffer_text(&job->answer.body));
}

static void status_done(void *userdata, void *data)
{
    struct output *output = userdata;

    done(output, data);
    if (output->failing)
        hwf_timer_hasten(output->files->status_timer, STATUS_RETRY_USEC);
}

static int on_status_due(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_output_files *files = userdata;

    files->status_written_usec = hwf_monotonic_usec();
    hwf_source_run(&files->status.source);
    return 0;
}

static void touch_status(struct hwf_output_files *files)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    if (!status_path(files))
        return;
    render_status(files, &text);
    if (!hwf_text_equal(hwf_buffer_text(&text), files->status_text) ||
        !hwf_text_equal(status_path(files), files->status_path))
        hwf_timer_hasten(files->status_timer,
                         files->status_written_usec + MIN_STATUS_INTERVAL_USEC - hwf_monotonic_usec());
}

/* A daemon that serves a recording must not pass its status off for that of the host. */
static char *default_status_path(const struct hwf_node *node)
{
    bool is_recording = !hwf_node_prober(node);
    bool has_own_directories = getenv("RUNTIME_DIRECTORY") && hwf_node_config(node)->node.state_directory;
    HWF_AUTO_FREE char *directory = is_recording && !has_own_directories ? NULL : hwf_default_runtime_directory(NULL);

    return directory ? hwf_text_format("%s/" HWF_STATUS_FILE, directory) : NULL;
}

static int open_status(struct hwf_output_files *files, sd_event *event)
{
    static const struct hwf_source_type type = {.job_bytes = sizeof(struct job),
                                                .prepare = prepare_status,
                                                .work = write_status,
                                                .done = status_done,
                                                .clear = clear};

    files->default_status_path = default_status_path(files->node);
    files->status = (struct output){
        .files = files,
        .source = {
            .sources = hwf_node_sources(files->node), .type = &type, .name = "status", .userdata = &files->status}};
    return hwf_timer_new(event, on_status_due, files, &files->status_timer);
}

int hwf_output_files_new(sd_event *event, struct hwf_node *node, const struct hwf_log *log,
                         struct hwf_output_files **ret)
{
    static const struct hwf_source_type type = {
        .job_bytes = sizeof(struct job), .prepare = prepare, .work = work, .done = done, .clear = clear};
    struct hwf_output_files *files = malloc(sizeof *files);
    if (!files)
        return -ENOMEM;

    *files = (struct hwf_output_files){.node = node, .log = log};
    for (size_t i = 0; i < HWF_COUNT(kinds); i++)
        files->outputs[i] = (struct output){
            files,
            &kinds[i],
            {.sources = hwf_node_sources(node), .type = &type, .name = kinds[i].name, .userdata = &files->outputs[i]}};
    int r = open_status(files, event);
    if (r >= 0)
        r = hwf_timer_new(event, on_due, files, &files->timer);
    if (r >= 0)
        *ret = files;
    else
        hwf_output_files_free(files);
    return r;
}

void hwf_output_files_free(struct hwf_output_files *files)
{
    if (!files)
        return;
    for (size_t i = 0; i < HWF_COUNT(kinds); i++)
        hwf_source_stop(&files->outputs[i].source);
    hwf_source_stop(&files->status.source);
    sd_event_source_disable_unref(files->timer);
    sd_event_source_disable_unref(files->status_timer);
    free(files->default_status_path);
    free(files->status_path);
    free(files->status_text);
    free(files);
}

void hwf_output_files_touch(struct hwf_output_files *files)
{
    touch_status(files);
    for (size_t i = 0; i < HWF_COUNT(kinds); i++)
        if (path_of(&files->outputs[i]))
            hwf_timer_hasten(files->timer, files->written_usec + MIN_INTERVAL_USEC - hwf_monotonic_usec());
}
