#include "store/state_file.h"

#include <syslog.h>

#include "base/cleanup.h"
#include "base/text.h"

struct job {
    struct hwf_state_file file; /* a copy, with a path of its own; its value and pending record are not the job's */
    void *out;                  /* what to write; NULL for a read alone */
    bool replaces;

    void *in; /* what was read; NULL where the file has not changed */
    int read_code;
    struct hwf_error read_error;
    bool tried_write;
    int write_code;
    struct hwf_error write_error;
};

static void *free_record(const struct hwf_state_file *file, void *value)
{
    if (value)
        hwf_record_clear(file->format->record, value);
    free(value);
    return NULL;
}

static void *copy_record(const struct hwf_state_file *file, const void *value)
{
    void *copy = calloc(1, file->format->record->size);

    return copy && hwf_record_fill(file->format->record, copy, value) >= 0 ? copy : free_record(file, copy);
}

static void prepare(void *userdata, void *data)
{
    struct hwf_state_file *file = userdata;
    struct job *job = data;

    job->file = *file;
    job->file.path = strdup(file->path);
    job->replaces = file->pending;
    job->out = file->pending ? HWF_TAKE(file->pending) : file->unsaved ? copy_record(file, file->value) : NULL;
}

/* Whether the file is another than last time. Each replacement makes a new inode, and each edit a new ctime. */
static bool look_at(struct hwf_state_file *file)
{
    struct stat old = file->seen, *now = &file->seen;
    bool was_known = file->known;

    if (stat(file->path, now) < 0)
        *now = (struct stat){.st_size = errno == ENOTDIR ? ENOENT : errno};
    file->known = true;
    return !was_known || old.st_ino != now->st_ino || old.st_size != now->st_size ||
           old.st_ctim.tv_sec != now->st_ctim.tv_sec || old.st_ctim.tv_nsec != now->st_ctim.tv_nsec;
}

static void work(void *data)
{
    struct job *job = data;
    struct hwf_state_file *file = &job->file;
    int r = file->path ? hwf_source_enter(file->path) : -ENOMEM;

    if (r < 0) {
        job->tried_write = job->out;
        job->write_code = HWF_FAIL(&job->write_error, r, "cannot use %s: %s", file->path, strerror(-r));
        return;
    }
    if (job->out)
        job->write_code = hwf_store_lock(file->store, &job->write_error);

    bool changed = look_at(file) || (file->read_failed && !job->out);
    job->tried_write = job->out && (job->write_code < 0 || !changed || job->replaces);
    bool locked = job->out && job->write_code >= 0;
    if (locked && job->tried_write) {
        job->write_code = hwf_store_write(file->format, file->path, job->out, job->replaces, &job->write_error);
        look_at(file);
    }
    if (changed && (job->in = calloc(1, file->format->record->size)))
        job->read_code = hwf_state_read_path(file->format, file->path, job->in, &job->read_error);
    if (locked)
        hwf_store_unlock(file->store);
}

static void log_write(struct hwf_state_file *file, const struct job *job)
{
    if (job->write_code > 0)
        hwf_log(file->log, LOG_WARNING, "%s", job->write_error.message);
    if (job->replaces)
        return;
    if (job->write_code < 0 && !file->failing)
        hwf_log(file->log, LOG_WARNING, "%s; %s stays in memory until it can be written", job->write_error.message,
                basename(file->path));
    else if (job->write_code >= 0 && file->failing)
        hwf_log(file->log, LOG_NOTICE, "%s is written again", file->path);
    file->failing = job->write_code < 0;
}

static void done(void *userdata, void *data)
{
    struct hwf_state_file *file = userdata;
    struct job *job = data;
    bool written = job->tried_write && job->write_code >= 0;

    file->seen = job->file.seen;
    file->known = job->file.known;
    if (job->tried_write)
        log_write(file, job);
    if (written && file->saves == job->file.saves)
        file->unsaved = false;

    if (job->replaces) {
        file->replace_code = HWF_MIN(job->write_code, 0);
        file->replace_error = job->write_error;
    }

    if (job->in || (job->replaces && written)) {
        int code = !job->in ? 0 : job->read_code == -ENOTDIR ? -ENOENT : job->read_code;
        file->read_failed = code < 0 && code != -ENOENT && code != -EBADMSG && code != -EPROTONOSUPPORT;
        file->loaded(file->userdata, job->in ? job->in : job->out, code, &job->read_error);
        if (file->unsaved && !job->tried_write)
            hwf_state_sync(file);
    }
}

static void clear(void *data)
{
    struct job *job = data;

    free_record(&job->file, job->out);
    free_record(&job->file, job->in);
    free(job->file.path);
}

int hwf_state_open(struct hwf_state_file *file, struct hwf_sources *sources, const char *name, const char *path)
{
    static const struct hwf_source_type type = {
        .job_bytes = sizeof(struct job), .prepare = prepare, .work = work, .done = done, .clear = clear};

    hwf_state_close(file);
    file->source = (struct hwf_source){.sources = sources, .type = &type, .name = name, .userdata = file};
    if (!path && !file->store)
        return 0;
    file->path =
        path ? strdup(path) : hwf_text_format("%s/%s.json", hwf_store_directory(file->store), file->format->name);
    return file->path ? 0 : -ENOMEM;
}

void hwf_state_close(struct hwf_state_file *file)
{
    hwf_source_stop(&file->source);
    free(HWF_TAKE(file->path));
    file->pending = free_record(file, file->pending);
    file->known = false;
}

void hwf_state_sync(struct hwf_state_file *file)
{
    if (file->path)
        hwf_source_run(&file->source);
}

void hwf_state_save(struct hwf_state_file *file)
{
    file->unsaved = file->store;
    file->saves++;
    hwf_state_sync(file);
}

void hwf_state_replace(struct hwf_state_file *file, const void *record)
{
    free_record(file, file->pending);
    file->pending = copy_record(file, record);
    file->replace_code = !file->pending ? HWF_NO_MEMORY(&file->replace_error)
                         : file->store
                             ? HWF_FAIL(&file->replace_error, -ETIMEDOUT, "writing %s has not ended", file->path)
                             : 0;
    if (file->replace_code == 0) {
        file->loaded(file->userdata, file->pending, 0, NULL);
        file->pending = free_record(file, file->pending);
    }
    hwf_state_sync(file);
}
