#include "probe/process.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>

#include "base/buffer.h"
#include "base/build.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "probe/protocol.h"

static const char *const withheld_variables[] = {
    /* These hide devices, or choose a simulator. */
    "*_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
    "UPMEM_PROFILE*",
    /* These are the service manager's words to the daemon. */
    "NOTIFY_SOCKET",
    "LISTEN_*",
    "WATCHDOG_*",
    "JOURNAL_STREAM",
    "CREDENTIALS_DIRECTORY",
};

char *hwf_probe_find_program(void)
{
    char own_path[PATH_MAX] = "";

    if (readlink("/proc/self/exe", own_path, sizeof own_path - 1) <= 0)
        return strdup(HWF_BIN_DIRECTORY "/" HWF_PROBE_PROGRAM);
    return hwf_text_format("%s/" HWF_PROBE_PROGRAM, dirname(own_path));
}

static bool is_withheld(const char *assignment)
{
    char name[256];

    snprintf(name, sizeof name, "%.*s", (int)strcspn(assignment, "="), assignment);
    for (size_t i = 0; i < HWF_COUNT(withheld_variables); i++)
        if (fnmatch(withheld_variables[i], name, 0) == 0)
            return true;
    return false;
}

/* A new array of borrowed strings. */
static char **clean_environment(void)
{
    size_t count = 0, kept = 0;

    while (environ && environ[count])
        count++;

    char **variables = calloc(count + 1, sizeof *variables);
    for (size_t i = 0; variables && i < count; i++)
        if (!is_withheld(environ[i]))
            variables[kept++] = environ[i];
    return variables;
}

/* Like posix_spawn(), these return 0 or a positive errno. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, int answer_fd, int output_fd)
{
    int r = posix_spawn_file_actions_adddup2(actions, answer_fd, HWF_PROBE_ANSWER_FD);
    if (r == 0)
        r = posix_spawn_file_actions_adddup2(actions, output_fd, STDOUT_FILENO);
    if (r == 0)
        r = posix_spawn_file_actions_adddup2(actions, output_fd, STDERR_FILENO);
    if (r == 0)
        r = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    return r;
}

static int arrange_signals(posix_spawnattr_t *attributes)
{
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    return posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
}

/* The child leads a process group of its own. Both descriptors must be above HWF_PROBE_ANSWER_FD. */
static int start_child(const char *const *arguments, int answer_fd, int output_fd, pid_t *ret_pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    HWF_AUTO_FREE char **variables = clean_environment();
    if (!variables)
        return -ENOMEM;

    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int r = arrange_descriptors(&actions, answer_fd, output_fd);
    if (r == 0)
        r = arrange_signals(&attributes);
    if (r == 0)
        r = posix_spawn(ret_pid, arguments[0], &actions, &attributes, (char *const *)arguments, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -r;
}

/* Beyond this the pipe is closed, so that a library that never stops printing does not keep the loop busy. */
#define OUTPUT_LIMIT (16 * HWF_MIB)
#define BLOCK_BYTES 16384
/* The most that a pipe holds, unless root has raised the limit. */
#define PIPE_LIMIT HWF_MIB

struct stream {
    sd_event_source *source; /* owns the descriptor; NULL once closed */
    size_t total_bytes;
};

struct hwf_process {
    pid_t pid;
    const struct hwf_process_events *events;
    void *userdata;
    sd_event_source *child;
    sd_event_source *kill_timer;
    struct stream answers;
    struct stream output;
    struct hwf_buffer unfinished_line;
    char output_tail[256];
    bool deaf; /* to further lines */
    bool stopping;
};

static void close_stream(struct stream *stream)
{
    stream->source = sd_event_source_disable_unref(stream->source);
}

/* Returns 0 where nothing can be read now. */
static size_t read_stream(struct stream *stream, char block[static BLOCK_BYTES])
{
    if (!stream->source)
        return 0;

    ssize_t length = TEMP_FAILURE_RETRY(read(sd_event_source_get_io_fd(stream->source), block, BLOCK_BYTES));
    if (length == 0 || (length < 0 && errno != EAGAIN))
        close_stream(stream);
    if (length <= 0)
        return 0;
    stream->total_bytes += length;
    return length;
}

static void take_answer_bytes(struct hwf_process *process, const char *bytes, size_t length)
{
    struct hwf_buffer *line = &process->unfinished_line;

    while (length > 0 && !process->deaf) {
        const char *end = memchr(bytes, '\n', length);
        size_t taken = end ? (size_t)(end - bytes) + 1 : length;

        hwf_buffer_write(line, bytes, taken);
        bytes += taken;
        length -= taken;
        if (line->failed || line->length > HWF_PROBE_LINE_LIMIT) {
            process->deaf = true;
            process->events->line(process->userdata, NULL, 0);
        } else if (end) {
            process->events->line(process->userdata, line->data, line->length - 1);
            hwf_buffer_clear(line);
        }
    }
}

static size_t read_answers(struct hwf_process *process)
{
    char block[BLOCK_BYTES];
    size_t length = read_stream(&process->answers, block);

    if (process->answers.total_bytes > HWF_PROBE_TOTAL_LIMIT && !process->deaf) {
        process->deaf = true;
        process->events->line(process->userdata, NULL, 0);
    }
    take_answer_bytes(process, block, length);
    if (process->deaf)
        close_stream(&process->answers);
    return length;
}

static size_t read_output(struct hwf_process *process)
{
    char block[BLOCK_BYTES];
    size_t length = read_stream(&process->output, block);
    size_t room = sizeof process->output_tail - 1;
    size_t added = HWF_MIN(length, room);
    size_t before = strlen(process->output_tail);
    size_t kept = HWF_MIN(before, room - added);

    memmove(process->output_tail, process->output_tail + before - kept, kept);
    memcpy(process->output_tail + kept, block + length - added, added);
    process->output_tail[kept + added] = '\0';
    if (process->output.total_bytes > OUTPUT_LIMIT)
        close_stream(&process->output);
    return length;
}

static int on_readable(sd_event_source *source, HWF_UNUSED int fd, HWF_UNUSED uint32_t events, void *userdata)
{
    struct hwf_process *process = userdata;

    if (source == process->answers.source)
        read_answers(process);
    else
        read_output(process);
    return 0;
}

/* What a library forked may hold the pipes open and go on writing, so this waits for no end of file. */
static void drain(struct hwf_process *process, size_t (*read_some)(struct hwf_process *))
{
    for (size_t total = 0, length = 1; length > 0 && total < PIPE_LIMIT; total += length)
        length = read_some(process);
}

static const char *last_words(struct hwf_process *process)
{
    char *text = hwf_text_trim(process->output_tail);
    char *line_feed = strrchr(text, '\n');

    return line_feed ? line_feed + 1 : text;
}

int64_t hwf_process_cpu_usec(const struct hwf_process *process)
{
    clockid_t clock;

    return clock_getcpuclockid(process->pid, &clock) == 0 ? hwf_clock_usec(clock) : 0;
}

bool hwf_process_has_unread_answer(const struct hwf_process *process)
{
    int bytes = 0;

    return process->answers.source &&
           ioctl(sd_event_source_get_io_fd(process->answers.source), FIONREAD, &bytes) == 0 && bytes > 0;
}

/* The probe is not reaped yet, so its id still names it and its group alone. It may have left that group. */
static void kill_all(const struct hwf_process *process)
{
    kill(-process->pid, SIGKILL);
    kill(process->pid, SIGKILL);
}

static void release(struct hwf_process *process)
{
    close_stream(&process->answers);
    close_stream(&process->output);
    sd_event_source_disable_unref(process->kill_timer);
    sd_event_source_unref(process->child);
    hwf_buffer_clear(&process->unfinished_line);
    free(process);
}

/* The loop reaps the child when this returns. */
static int on_gone(HWF_UNUSED sd_event_source *source, const siginfo_t *info, void *userdata)
{
    struct hwf_process *process = userdata;
    struct hwf_process_end end = {.cpu_usec = hwf_process_cpu_usec(process)};

    if (info->si_code == CLD_EXITED)
        end.exit_status = info->si_status;
    else
        end.signal = info->si_status;
    kill_all(process);
    drain(process, read_answers);
    drain(process, read_output);
    end.last_words = last_words(process);
    process->events->gone(process->userdata, &end);
    release(process);
    return 0;
}

/* Returns the end for the child, at a number that none of the child's own descriptors will overwrite. */
static int open_stream(sd_event *event, struct hwf_process *process, struct stream *stream)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;

    HWF_AUTO_CLOSE int ours = ends[0];
    HWF_AUTO_CLOSE int theirs = ends[1];
    if (fcntl(ours, F_SETFL, O_NONBLOCK) < 0)
        return -errno;

    int r = sd_event_add_io(event, &stream->source, ours, EPOLLIN, on_readable, process);
    if (r < 0)
        return r;
    sd_event_source_set_io_fd_own(stream->source, true);
    hwf_take_fd(&ours);
    r = fcntl(theirs, F_DUPFD_CLOEXEC, HWF_PROBE_ANSWER_FD + 1);
    return r < 0 ? -errno : r;
}

static int spawn(sd_event *event, const char *const *arguments, struct hwf_process *process)
{
    HWF_AUTO_CLOSE int answer_fd = open_stream(event, process, &process->answers);
    if (answer_fd < 0)
        return answer_fd;

    HWF_AUTO_CLOSE int output_fd = open_stream(event, process, &process->output);
    if (output_fd < 0)
        return output_fd;

    int r = start_child(arguments, answer_fd, output_fd, &process->pid);
    if (r < 0)
        return r;
    r = sd_event_add_child(event, &process->child, process->pid, WEXITED, on_gone, process);
    if (r < 0) {
        /* It has not yet reached any library, so this wait is short. */
        kill_all(process);
        waitpid(process->pid, NULL, 0);
    }
    return r;
}

int hwf_process_start(sd_event *event, const char *const *arguments, const struct hwf_process_events *events,
                      void *userdata, struct hwf_process **ret)
{
    struct hwf_process *process = calloc(1, sizeof *process);
    if (!process)
        return -ENOMEM;
    process->events = events;
    process->userdata = userdata;

    int r = spawn(event, arguments, process);
    if (r < 0) {
        release(process);
        return r;
    }
    *ret = process;
    return 0;
}

pid_t hwf_process_id(const struct hwf_process *process)
{
    return process->pid;
}

static int on_grace_over(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    kill_all(userdata);
    return 0;
}

void hwf_process_stop(struct hwf_process *process)
{
    if (process->stopping)
        return;
    process->stopping = true;
    process->deaf = true;
    kill(process->pid, SIGTERM);
    if (sd_event_add_time(sd_event_source_get_event(process->child), &process->kill_timer, CLOCK_MONOTONIC,
                          hwf_monotonic_usec() + HWF_PROBE_GRACE_USEC, HWF_MSEC, on_grace_over, process) < 0)
        kill_all(process);
}

static void await_exit(pid_t pid, int64_t deadline_usec)
{
    siginfo_t info = {0};

    while (waitid(P_PID, pid, &info, WEXITED | WNOWAIT | WNOHANG) == 0 && info.si_pid == 0 &&
           hwf_monotonic_usec() < deadline_usec)
        usleep(2 * HWF_MSEC);
}

void hwf_process_free(struct hwf_process *process, int64_t deadline_usec)
{
    if (!process)
        return;
    close_stream(&process->answers);
    close_stream(&process->output);
    await_exit(process->pid, deadline_usec);
    kill_all(process);
    /* One that is stuck in a driver outlives even this, and is left to the service manager. */
    await_exit(process->pid, hwf_monotonic_usec() + 100 * HWF_MSEC);
    waitpid(process->pid, NULL, WNOHANG);
    release(process);
}
