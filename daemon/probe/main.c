/* hwfacts-probe: the only process that loads a vendor's library. It runs one operation, answers, and exits. */
#include <fcntl.h>
#include <getopt.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sysexits.h>

#include "backends/reduce/reduce.h"
#include "backends/vendor_errors.h"
#include "base/build.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "cache.h"
#include "probe/backends.h"
#include "probe/protocol.h"

#define EXIT_NO_ANSWER 3

static const char usage[] =
    "Usage: hwfacts-probe [OPTION]... BACKEND [OPERATION [JSON]]\n"
    "\n"
    "Asks one vendor library, and prints lines of JSON. hwfactsd and hwfacts run it; run it by hand to see why a\n"
    "back end fails. BACKEND is nvml, cuda, hip, opencl, upmem or host. OPERATION is describe by default.\n"
    "\n"
    "Options:\n"
    "  --cache-dir DIR   Let the libraries keep compiled kernels here.\n"
    "  --child           Answer on descriptor 3, and die with the parent process.\n"
    "  -h, --help        Show this help.\n"
    "  --version         Show the version.\n";

struct options {
    bool is_child;
    const char *cache_directory;
    hwf_operation_function *operation;
    json_t *arguments;
};

/* Signal and fork handlers have no other way to these. */
static struct hwf_operation call;
static int answer_fd = -1;

HWF_PRINTF(1, 2) __attribute__((noreturn)) static void refuse(const char *format, ...)
{
    va_list arguments;

    fputs("hwfacts-probe: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs("; see hwfacts-probe --help\n", stderr);
    exit(EX_USAGE);
}

static void parse_words(int count, char **words, struct options *options)
{
    if (count < 1 || count > 3)
        refuse("name one back end");

    const char *name = count > 1 ? words[1] : HWF_PROBE_DESCRIBE;
    const struct hwf_backend_kind *kind = hwf_backend_find(words[0]);
    if (kind && hwf_text_equal(name, HWF_PROBE_DESCRIBE))
        options->operation = kind->describe;
    else if (kind && hwf_text_equal(name, HWF_PROBE_CHECK))
        options->operation = kind->check;
    else if (kind && hwf_text_equal(name, HWF_PROBE_MEASURE))
        options->operation = kind->measure;
    else if (kind && hwf_text_equal(name, HWF_PROBE_TEST))
        options->operation = kind->test;
    else if (kind && kind->reduce && hwf_text_equal(name, "reduce"))
        options->operation = hwf_accel_reduce;
    if (!options->operation)
        refuse("there is no back end \"%s\" with an operation \"%s\"", words[0], name);
    options->arguments = json_loads(count > 2 ? words[2] : "{}", 0, NULL);
    if (!json_is_object(options->arguments))
        refuse("the operation's arguments must be a JSON object");
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"cache-dir", required_argument, NULL, 'c'},
        {"child", no_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    struct options options = {0};

    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) >= 0;) {
        if (letter == 'h' || letter == 'v') {
            fputs(letter == 'h' ? usage : "hwfacts-probe " HWF_VERSION "\n", stdout);
            exit(EXIT_SUCCESS);
        }
        if (letter == '?')
            exit(EX_USAGE);
        if (letter == 'c')
            options.cache_directory = optarg;
        if (letter == 'p')
            options.is_child = true;
    }
    parse_words(argc - optind, argv + optind, &options);
    return options;
}

static void on_stop(HWF_UNUSED int signal)
{
    call.stopping = true;
}

/* A copy of this process that a library makes must not answer too. */
static void on_fork(void)
{
    hwf_closep(&answer_fd);
}

static void serve_parent(void)
{
    struct pollfd broken = {.fd = answer_fd};

    /* A parent that died before the request was made has closed its end of the pipe. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || poll(&broken, 1, 0) > 0)
        exit(EXIT_NO_ANSWER);
    /* A library that crashes is asked again and again, and must not fill the disk with cores. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});

    /* Where memory runs out, the kernel takes the probe before any job. */
    HWF_AUTO_FILE FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score)
        fputs("1000", score);
}

/* What the parent inherited and never knew of, such as a lock, must not live on in a probe that is stuck. */
static void close_inherited(void)
{
    HWF_AUTO_DIR DIR *open_files = opendir("/proc/self/fd");

    for (struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > STDERR_FILENO && fd != answer_fd && fd != dirfd(open_files))
            close(fd);
    }
}

/* Libraries print, so standard output becomes standard error. The answers move to a number that none will guess. */
static void take_answer_fd(int fd)
{
    answer_fd = fcntl(fd, F_DUPFD_CLOEXEC, 100);
    if (answer_fd < 0)
        answer_fd = fcntl(fd, F_DUPFD_CLOEXEC, HWF_PROBE_ANSWER_FD);
    if (answer_fd < 0)
        refuse("descriptor %d is not open for the answer", fd);
    close(fd);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    pthread_atfork(NULL, NULL, on_fork);
}

/* Takes LINE over. */
static int send_line(json_t *line)
{
    HWF_AUTO_FREE char *text = line ? json_dumps(line, JSON_COMPACT) : NULL;

    json_decref(line);
    if (!text)
        return -ENOMEM;

    size_t length = strlen(text);
    text[length++] = '\n';
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(answer_fd, text + done, length - done));
        if (written < 0)
            return -errno;
        done += written;
    }
    return 0;
}

static int send_answer(HWF_UNUSED struct hwf_operation *from, const json_t *answer)
{
    return send_line(json_pack("{s:O}", "answer", answer));
}

static int send_end(int code, const struct hwf_error *error)
{
    const char *detail = code == 0 ? NULL : *error->message ? error->message : strerror(-code);
    json_t *line = json_pack("{s:i, s:o, s:[]}", "code", code, "detail", hwf_json_text(detail), "errors");

    if (code < 0 && code != -ENODEV && call.errors.count == 0 && *error->message)
        hwf_vendor_report(&call, NULL, error);
    HWF_EACH(each, call.errors)
        json_array_append_new(json_object_get(line, "errors"), hwf_record_to_json(&hwf_library_error_record, each));
    if (code == 0 || call.errors.count == 0)
        json_object_del(line, "errors");
    return send_line(line);
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);
    struct hwf_error error = {0};

    take_answer_fd(options.is_child ? HWF_PROBE_ANSWER_FD : STDOUT_FILENO);
    if (options.is_child) {
        close_inherited();
        serve_parent();
    }
    signal(SIGPIPE, SIG_IGN);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop}, NULL);
    cache_choose(options.cache_directory);

    call.arguments = options.arguments;
    call.send = send_answer;
    int r = options.operation(&call, &error);
    int sent = send_end(HWF_MIN(r, 0), &error);

    cache_remove_scratch();
    fflush(stdout);
    /* The libraries' exit handlers are a known place to hang, and the kernel closes every handle anyway. */
    _exit(r < 0 || sent < 0 ? EXIT_NO_ANSWER : EXIT_SUCCESS);
}
