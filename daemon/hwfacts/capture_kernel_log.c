/* The rest of the kernel's log tells of users, their programs and the network, and stays on the machine. */
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/text.h"
#include "capture_extras.h"
#include "events/kernel/reader.h"
#include "events/kernel/record.h"

/* /dev/kmsg refuses a read that is too short for its record. */
#define MAX_RECORD_BYTES 8192
/* Of a storm, the latest records are kept. */
#define MAX_LOG_BYTES (8 * HWF_MIB)

/* Lines that are no event themselves, and have the details of one. */
static const char *const details[] = {
    "NVRM: Xid *",
    "NVRM: GPU at PCI:*",
    "NVRM: GPU Board Serial Number:*",
    "NVRM: GPU *fallen off*",
    "NVRM: The NVIDIA GPU *",
    "NVRM: fallen off *",
    "NVRM: *RmInitAdapter failed*",
    "NVRM: *GSP RPC*",
    "amdgpu *GPU reset*",
    "amdgpu *\\[Hardware Error]*",
    "mlx5_core *print_health_info*",
    "nvme*: I/O Cmd(*",
    "nvidia-nvswitch[0-9]*: SXid *",
    "mce: \\[Hardware Error]:*",
    "\\[Hardware Error]:*",
    "{[0-9]*}\\[Hardware Error]:*",
    "BERT: *",
    "EDAC *",
    "* ????:??:??.?*: AER: *",
    "* ????:??:??.?*: DPC: *",
    "* ????:??:??.?*:  *device \\[????:????] error status*",
    "* ????:??:??.?*:  *\\[[ 0-9][0-9]] *",
};

static bool is_detail(const char *text)
{
    /* Routine lines of a boot have the same prefixes. */
    if (strstr(text, "enabled with IRQ") || strstr(text, "error containment capabilities"))
        return false;
    for (size_t i = 0; i < HWF_COUNT(details); i++)
        if (fnmatch(details[i], text, 0) == 0)
            return true;
    return false;
}

static void note_event(void *is_event, HWF_UNUSED const struct hwf_event *event, HWF_UNUSED struct hwf_integer uptime)
{
    *(bool *)is_event = true;
}

/* A name runs from START to END, or to the end of the line. */
static void cut_process_names(char *text)
{
    static const struct {
        const char *start;
        const char *end;
    } names[] = {
        {", name=", ", "},   {"SIGBUS to ", " due to"}, {"Killing ", " due to"},
        {" process ", NULL}, {"Process ", NULL},        {" comm=", NULL},
    };

    for (size_t i = 0; i < HWF_COUNT(names); i++) {
        char *start = strstr(text, names[i].start);
        if (!start)
            continue;
        start += strlen(names[i].start);
        const char *end = names[i].end ? strstr(start, names[i].end) : NULL;
        end = end ? end : start + strlen(start);
        if (end > start)
            *start++ = '-';
        memmove(start, end, strlen(end) + 1);
    }
}

static void drop_older_half(struct hwf_buffer *log)
{
    const char *rest = strchr(log->data + log->length / 2, '\n') + 1;

    log->length = strlen(rest);
    memmove(log->data, rest, log->length + 1);
}

struct filter {
    struct hwf_kernel_reader *reader;
    bool is_event;
    bool serial_numbers;
    struct hwf_buffer log;
};

static void filter_clear(struct filter *filter)
{
    hwf_kernel_reader_freep(&filter->reader);
    hwf_buffer_clear(&filter->log);
}

static void filter_line(struct filter *filter, char *line)
{
    struct hwf_kernel_record record;

    line[strcspn(line, "\n")] = '\0';
    if (hwf_kernel_record_parse(line, &record) < 0 || !record.from_kernel)
        return;
    filter->is_event = false;
    hwf_kernel_reader_feed(filter->reader, &(struct hwf_kernel_message){
                                               .text = record.text, .uptime_usec = hwf_integer(record.uptime_usec)});
    hwf_kernel_reader_flush(filter->reader);
    if ((!filter->is_event && !is_detail(record.text)) ||
        (!filter->is_event && !filter->serial_numbers && strcasestr(record.text, "serial")))
        return;

    cut_process_names(line + (record.text - line));
    hwf_buffer_printf(&filter->log, "%s\n", line);
    if (!filter->log.failed && filter->log.length > MAX_LOG_BYTES)
        drop_older_half(&filter->log);
}

static void filter_file(struct filter *filter, FILE *file)
{
    char line[MAX_RECORD_BYTES];

    for (;;) {
        if (fgets(line, sizeof line, file))
            filter_line(filter, line);
        /* EPIPE says that the kernel has overwritten records meanwhile, and EAGAIN that there are no more. */
        else if (ferror(file) && errno == EPIPE)
            clearerr(file);
        else
            return;
    }
}

int capture_kernel_log(const struct hwf_root *root, struct hwf_capture_options *options)
{
    HWF_CLEANUP(filter_clear) struct filter filter = {.serial_numbers = options->serial_numbers};
    char block[MAX_RECORD_BYTES];
    struct stat status;

    HWF_AUTO_CLOSE int fd = hwf_root_open_file(root, O_NONBLOCK | O_NOCTTY, "dev/kmsg");
    if (fd == -EACCES || fd == -EPERM)
        cli_note(
            "the kernel's log is left out, since this user may not read it; the daemon's events tell of its errors");
    if (fd < 0 || fstat(fd, &status) < 0 || !(S_ISREG(status.st_mode) || hwf_root_is_host(root)))
        return 0;

    HWF_AUTO_FILE FILE *file = fdopen(fd, "r");
    if (file)
        hwf_take_fd(&fd);
    filter.reader = hwf_kernel_reader_new(note_event, &filter.is_event);
    if (!file || !filter.reader || setvbuf(file, block, _IOFBF, sizeof block) != 0)
        return -ENOMEM;
    filter_file(&filter, file);
    return hwf_capture_add_extra(options, "dev/kmsg", hwf_buffer_take(&filter.log));
}
