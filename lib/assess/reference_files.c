#include "assess/reference_files.h"

#include <dirent.h>

#include "assess/reference_choice.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "model/part.h"

#define SUFFIX ".json"
#define MAX_ENTRIES 65536

bool hwf_is_same_host(const char *a, const char *b)
{
    size_t length = strcspn(a, ".");

    if (strchr(a, '.') && strchr(b, '.'))
        return strcasecmp(a, b) == 0;
    return length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

bool hwf_reference_name_is_list(const char *name)
{
    return strpbrk(name, "[,") != NULL;
}

struct search {
    const char *hostname;
    int count;
    bool found;
};

static int look_at_host(const char *name, void *userdata)
{
    struct search *search = userdata;

    search->count++;
    search->found |= search->hostname && hwf_is_same_host(name, search->hostname);
    return 0;
}

int hwf_reference_name_match(const char *name, const char *hostname, struct hwf_error *error)
{
    struct search search = {.hostname = hostname};
    char hosts[NAME_MAX + 1];

    snprintf(hosts, sizeof hosts, "%.*s", (int)(strlen(name) - strlen(SUFFIX)), name);
    int r = hwf_reference_name_is_list(name) ? hwf_hostlist_walk(hosts, look_at_host, &search, error)
                                             : look_at_host(hosts, &search);
    return r < 0 ? r : search.found ? search.count : 0;
}

static void clear_file(struct hwf_reference_file *file)
{
    if (file->value)
        hwf_baseline_clear(file->value);
    free(file->value);
    free(file->name);
    free(file->problem);
}

static void clear_list(struct hwf_reference_file_list *list)
{
    HWF_EACH(file, *list)
        clear_file(file);
    free(list->items);
    *list = (struct hwf_reference_file_list){0};
}

static struct hwf_reference_file *find_file(const struct hwf_reference_file_list *list, const char *name)
{
    HWF_EACH(file, *list)
        if (hwf_text_equal(file->name, name))
            return file;
    return NULL;
}

struct job {
    char *path;
    char *hostname;
    struct hwf_reference_file_list known; /* names and times alone */

    int code;
    struct hwf_error error;
    bool is_folder;
    bool is_partial;
    struct hwf_reference_file_list list; /* a file with neither a value nor a problem has not changed */
};

static void prepare(void *userdata, void *data)
{
    const struct hwf_reference_files *files = userdata;
    struct job *job = data;

    job->path = strdup(files->wanted_path);
    job->hostname = files->hostname ? strdup(files->hostname) : NULL;
    HWF_EACH(file, files->list) {
        bool is_known = !file->may_pass && hwf_text_equal(files->path, files->wanted_path);
        struct hwf_reference_file *known = is_known ? HWF_LIST_ADD(job->known) : NULL;

        if (known)
            *known = (struct hwf_reference_file){.name = strdup(file->name), .seen = file->seen};
    }
}

/* What editors, rsync and package managers leave behind is hidden, or has another ending. */
static bool is_reference_name(const char *name)
{
    size_t length = strlen(name);

    return *name != '.' && length > strlen(SUFFIX) && strcasecmp(name + length - strlen(SUFFIX), SUFFIX) == 0;
}

static int list_folder(struct job *job, struct hwf_strings *names)
{
    DIR *folder = opendir(job->path);
    const struct dirent *entry;
    int r = folder ? 0 : -errno;

    for (size_t count = 0; folder && r >= 0 && (errno = 0, entry = readdir(folder)); count++)
        if (count >= MAX_ENTRIES + 2)
            r = -E2BIG;
        else if (is_reference_name(entry->d_name))
            r = hwf_strings_add(names, entry->d_name);
    if (r >= 0)
        r = -errno;
    if (folder)
        closedir(folder);

    if (r == -E2BIG)
        return HWF_FAIL(&job->error, r, "%s has more than %d entries", job->path, MAX_ENTRIES);
    if (r < 0)
        return HWF_FAIL(&job->error, r, "cannot list %s: %s", job->path, strerror(-r));
    /* So does a share that is not mounted. */
    if (names->count == 0)
        return HWF_FAIL(&job->error, -ENOENT, "%s holds no file whose name ends in " SUFFIX, job->path);
    hwf_strings_sort(names);
    return 0;
}

/* Each replacement makes a new inode, and each edit a new ctime. */
static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* They are most of a reference, and say nothing of another chip's cores. */
static void forget_figures_of_cores(struct hwf_figures *figures)
{
    size_t kept = 0;

    HWF_EACH(figure, *figures)
        if (hwf_part_of(figure->device).type == HWF_PART_CORE)
            hwf_figure_clear(figure);
        else
            figures->items[kept++] = *figure;
    figures->count = kept;
}

static int read_content(const char *path, struct hwf_reference_file *file)
{
    HWF_AUTO_FREE struct hwf_baseline *value = calloc(1, sizeof *value);
    struct hwf_error error;

    if (!value)
        return -ENOMEM;
    int r = hwf_state_read_path(&hwf_baseline_format, path, value, &error);
    if (r >= 0) {
        forget_figures_of_cores(&value->figures);
        file->value = HWF_TAKE(value);
        return 0;
    }
    file->may_pass = r != -EBADMSG && r != -EPROTONOSUPPORT;
    return (file->problem = strdup(error.message)) ? 0 : -ENOMEM;
}

static int read_file(struct job *job, const char *name, int64_t *total_bytes)
{
    HWF_AUTO_FREE char *path = job->is_folder ? hwf_text_format("%s/%s", job->path, name) : strdup(name);
    const struct hwf_reference_file *known = find_file(&job->known, name);
    struct hwf_reference_file *file = HWF_LIST_ADD(job->list);

    if (!path || !file || !(file->name = strdup(name)))
        return HWF_NO_MEMORY(&job->error);
    int r = hwf_source_enter(path);
    if (r < 0)
        return r;

    bool is_there = stat(path, &file->seen) == 0;
    /* One that is too large by itself is refused alone, and unread. */
    *total_bytes += is_there && file->seen.st_size <= HWF_STATE_FILE_LIMIT ? file->seen.st_size : 0;
    if (*total_bytes > HWF_STATE_FILE_LIMIT)
        return HWF_FAIL(&job->error, -EFBIG, "the files in %s are together larger than the limit of %s", job->path,
                        hwf_format_bytes(HWF_STATE_FILE_LIMIT).text);
    if (is_there && known && is_same_file(&known->seen, &file->seen))
        return 0;
    return read_content(path, file) < 0 ? HWF_NO_MEMORY(&job->error) : 0;
}

static int read_folder(struct job *job)
{
    HWF_AUTO_STRINGS struct hwf_strings names = {0};
    int64_t total_bytes = 0;

    int r = list_folder(job, &names);
    job->is_partial = names.count > HWF_MAX_REFERENCES;
    for (size_t i = 0; r >= 0 && i < names.count; i++) {
        const char *name = names.items[i];

        if (job->is_partial && !hwf_reference_name_is_list(name) &&
            hwf_reference_name_match(name, job->hostname, NULL) <= 0)
            continue;
        if (job->list.count == HWF_MAX_REFERENCES)
            return HWF_FAIL(&job->error, -E2BIG, "%s has more than %d files that are named like a host list", job->path,
                            HWF_MAX_REFERENCES);
        r = read_file(job, name, &total_bytes);
    }
    return r;
}

static void work(void *data)
{
    struct job *job = data;
    struct stat status;

    job->code = job->path ? hwf_source_enter(job->path) : HWF_NO_MEMORY(&job->error);
    if (job->code < 0)
        return;
    if (stat(job->path, &status) < 0) {
        job->code = HWF_FAIL(&job->error, -errno, "cannot read %s: %s", job->path, strerror(errno));
        return;
    }
    job->is_folder = S_ISDIR(status.st_mode);
    job->code = job->is_folder ? read_folder(job) : read_file(job, job->path, &(int64_t){0});
}

static bool was_read(const struct hwf_reference_file *file)
{
    return file->value || file->problem;
}

static bool has_news(const struct hwf_reference_files *files, const struct job *job)
{
    HWF_EACH(file, job->list)
        if (was_read(file))
            return true;
    return files->list.count != job->list.count || files->is_partial != job->is_partial;
}

/* A file that is being written, or whose share stumbles, keeps its content. */
static void take_list(struct hwf_reference_files *files, struct job *job)
{
    HWF_EACH(file, job->list) {
        struct hwf_reference_file *old = find_file(&files->list, file->name);

        if (old && !was_read(file))
            file->problem = HWF_TAKE(old->problem);
        if (old && !file->value)
            file->value = HWF_TAKE(old->value);
    }
    HWF_SWAP(files->list, job->list);
    files->is_folder = job->is_folder;
    files->is_partial = job->is_partial;
}

static void done(void *userdata, void *data)
{
    struct hwf_reference_files *files = userdata;
    struct job *job = data;

    /* A file that hangs is reported as such, by the sources. */
    if (job->code == -ETIMEDOUT && !*job->error.message)
        return;
    bool changed = strcmp(files->problem.message, job->error.message) != 0;
    if (job->path && !hwf_text_equal(files->path, job->path)) {
        clear_list(&files->list);
        files->is_folder = files->is_partial = false;
        HWF_SWAP(files->path, job->path);
        changed = true;
    }
    files->problem = job->error;
    if (job->code >= 0 && has_news(files, job)) {
        take_list(files, job);
        changed = true;
    }
    if (changed)
        files->changed(files->userdata);
}

static void clear_job(void *data)
{
    struct job *job = data;

    free(job->path);
    free(job->hostname);
    clear_list(&job->known);
    clear_list(&job->list);
}

void hwf_reference_files_refresh(struct hwf_reference_files *files, struct hwf_sources *sources, const char *path)
{
    static const struct hwf_source_type type = {
        .job_bytes = sizeof(struct job), .prepare = prepare, .work = work, .done = done, .clear = clear_job};

    if (!path) {
        hwf_reference_files_clear(files);
        return;
    }
    /* The old references stand until the new ones are read. */
    if (!hwf_text_equal(path, files->wanted_path)) {
        hwf_source_stop(&files->source);
        files->source = (struct hwf_source){.sources = sources, .type = &type, .name = "reference", .userdata = files};
        free(files->wanted_path);
        files->wanted_path = strdup(path);
    }
    if (files->wanted_path)
        hwf_source_run(&files->source);
}

bool hwf_reference_files_set_host(struct hwf_reference_files *files, const char *hostname)
{
    if (hwf_text_equal(files->hostname, hostname))
        return false;
    free(files->hostname);
    files->hostname = hostname ? strdup(hostname) : NULL;
    if (files->wanted_path && (files->is_partial || files->source.job))
        hwf_source_run(&files->source);
    return true;
}

void hwf_reference_files_clear(struct hwf_reference_files *files)
{
    hwf_source_stop(&files->source);
    free(files->wanted_path);
    free(files->hostname);
    free(files->path);
    clear_list(&files->list);
    *files = (struct hwf_reference_files){.changed = files->changed, .userdata = files->userdata};
}
