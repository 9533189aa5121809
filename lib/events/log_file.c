#include "events/log_file.h"

#include <fcntl.h>

#include "base/text.h"

/* A full log takes about half of this. Beyond it, the file is written anew without the lines that are outdated. */
#define MAX_FILE_BYTES (1536 * HWF_KIB)
#define CLAIM_NAME ".events.lock"

static const struct hwf_state_format format = {"events", 1, &hwf_log_content_record, .one_line = true};

struct job {
    const struct hwf_store *store;
    struct hwf_journal journal;
    int claim_fd;
    bool wants_claim;
    bool was_read;
    struct hwf_log_changes changes; /* that OUT holds */
    struct hwf_log_content out;

    struct hwf_event_log in;
    bool has_read;
    bool has_written;
    int code;
    struct hwf_error error;
};

static void prepare(void *userdata, void *data)
{
    struct hwf_log_file *file = userdata;
    struct hwf_log_changes *unsaved = &file->log->unsaved;
    struct job *job = data;

    job->store = file->store;
    job->journal = file->journal;
    job->claim_fd = file->claim_fd < 0 ? -1 : fcntl(file->claim_fd, F_DUPFD_CLOEXEC, 3);
    job->was_read = file->was_read;
    if (file->is_writing)
        unsaved->any = unsaved->whole = true;
    file->is_writing = unsaved->any && file->was_read;
    job->wants_claim = file->is_writing || file->claims_at_once;
    if (!file->is_writing)
        return;

    unsaved->whole |= file->journal.seen.st_size == 0 || file->journal.seen.st_size > MAX_FILE_BYTES;
    job->changes = *unsaved;
    if (hwf_event_log_take_unsaved(file->log, &job->out) < 0)
        job->code = HWF_NO_MEMORY(&job->error);
}

static int take_line(void *log, void *line)
{
    return hwf_event_log_apply(log, line);
}

/* The position comes both first and last, since the loss of that one line would have every error counted again. */
static int encode_whole(const struct hwf_log_content *content, struct hwf_buffer *lines)
{
    struct hwf_log_content line = *content;

    line.history = (struct hwf_events){0};
    int r = hwf_state_encode(&format, &line, lines);
    for (size_t i = 0; r >= 0 && i < content->history.events.count; i++) {
        line = (struct hwf_log_content){
            .history.events = {.items = &content->history.events.items[i], .count = 1, .known = true}};
        r = hwf_state_encode(&format, &line, lines);
    }
    return r < 0 ? r : hwf_state_encode(&format, &(struct hwf_log_content){.position = content->position}, lines);
}

static int write_out(struct job *job)
{
    HWF_AUTO_BUFFER struct hwf_buffer lines = {0};
    bool whole = job->changes.whole;

    if ((whole ? encode_whole(&job->out, &lines) : hwf_state_encode(&format, &job->out, &lines)) < 0)
        return HWF_NO_MEMORY(&job->error);
    int r = (whole ? hwf_journal_replace : hwf_journal_append)(&job->journal, &lines, &job->error);
    job->has_written = r >= 0;
    return r;
}

/* A claim on a file that was deleted, with the whole directory perhaps, keeps nobody out. */
static int claim(struct job *job)
{
    struct stat status;

    if (job->claim_fd >= 0 && fstat(job->claim_fd, &status) == 0 && status.st_nlink > 0)
        return 0;
    hwf_closep(&job->claim_fd);
    int r = hwf_store_claim(job->store, CLAIM_NAME, &job->error);
    job->claim_fd = HWF_MAX(r, -1);
    return HWF_MIN(r, 0);
}

static int read_or_write(struct job *job)
{
    bool was_writer = job->claim_fd >= 0;
    int claimed = job->wants_claim ? claim(job) : 0;

    if (hwf_source_enter(job->journal.path) < 0)
        return HWF_FAIL(&job->error, -ETIMEDOUT, "%s does not answer", job->journal.path);
    if (claimed < 0 && job->was_read)
        return claimed;
    /* What another wrote before this process became the writer counts. Afterwards, memory does. */
    if (job->was_read && (was_writer || !job->wants_claim || !hwf_journal_has_changed(&job->journal)))
        return job->changes.any ? write_out(job) : 0;

    int r = hwf_journal_read(&job->journal, take_line, &job->in, &job->error);
    job->has_read = r >= 0;
    return r;
}

static void work(void *data)
{
    struct job *job = data;

    if (job->code >= 0)
        job->code = read_or_write(job);
}

/* What a job did not write stays unsaved. */
static void give_back(struct hwf_log_file *file, const struct job *job)
{
    struct hwf_log_changes *unsaved = &file->log->unsaved;

    unsaved->any = true;
    unsaved->seen |= job->changes.seen;
    unsaved->whole |= job->changes.whole || job->code == -ESTALE;
    HWF_EACH(event, job->out.history.events)
        hwf_event_log_touch(file->log, event);
}

static void tell(struct hwf_log_file *file, const struct job *job)
{
    bool fails = job->code < 0 && job->code != -ESTALE && job->code != -EBUSY;

    if (job->code > 0)
        hwf_log(file->program_log, LOG_WARNING, "some lines of %s", job->error.message);
    if (fails && !file->failing)
        hwf_log(file->program_log, LOG_WARNING, "%s; events stay in memory meanwhile", job->error.message);
    else if (job->has_written && file->failing)
        hwf_log(file->program_log, LOG_NOTICE, "%s is written again", file->path);
    file->failing = fails || (file->failing && !job->has_written);
}

static void done(void *userdata, void *data)
{
    struct hwf_log_file *file = userdata;
    struct job *job = data;
    bool is_first = !file->was_tried;

    file->was_tried = true;
    file->is_writing = false;
    file->was_read |= job->has_read;
    if (job->has_read || job->was_read)
        file->journal = job->journal;
    if (job->claim_fd >= 0)
        HWF_SWAP(file->claim_fd, job->claim_fd);
    tell(file, job);

    if (job->has_read)
        HWF_SWAP(*file->log, job->in);
    else if (job->changes.any && !job->has_written)
        give_back(file, job);
    if (job->has_read || is_first)
        file->loaded(file->userdata);
    if (job->code == -ESTALE)
        hwf_log_file_sync(file);
}

static void clear(void *data)
{
    struct job *job = data;

    hwf_closep(&job->claim_fd);
    hwf_log_content_clear(&job->out);
    hwf_log_content_clear(&job->in.content);
}

int hwf_log_file_open(struct hwf_log_file *file, struct hwf_sources *sources)
{
    static const struct hwf_source_type type = {
        .job_bytes = sizeof(struct job), .prepare = prepare, .work = work, .done = done, .clear = clear};

    file->source = (struct hwf_source){.sources = sources, .type = &type, .name = "events", .userdata = file};
    file->claim_fd = -1;
    file->was_tried = !file->store;
    if (file->store && !(file->path = hwf_text_format("%s/events.jsonl", hwf_store_directory(file->store))))
        return -ENOMEM;
    file->journal = (struct hwf_journal){.format = &format, .path = file->path};
    return 0;
}

void hwf_log_file_close(struct hwf_log_file *file)
{
    hwf_closep(&file->claim_fd);
    free(HWF_TAKE(file->path));
}

void hwf_log_file_sync(struct hwf_log_file *file)
{
    if (file->path && (!file->was_read || file->log->unsaved.any || (file->claims_at_once && file->claim_fd < 0)))
        hwf_source_run(&file->source);
}
