#include "events/stream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "events/kernel/reader.h"
#include "events/kernel/record.h"

/* The kernel's longest record has 8 KiB. */
#define BUFFER_BYTES (32 * HWF_KIB)
/* Some 20 ms of work, after which the loop hears what was found. */
#define MAX_LINES_PER_READ 32768
#define KMSG_DEVICE makedev(1, 11)

struct hwf_stream {
    int fd;
    struct stat status;
    off_t offset;         /* in a plain file, of the first line that is not yet read whole */
    bool in_long_line;    /* which is passed over */
    bool has_passed_over; /* records, and not yet met the last one that was read before */
    bool has_met_last;
    bool is_another_log;
    struct hwf_kernel_reader *reader;
    struct hwf_stream_read *read; /* the one in progress */
    size_t lines;
};

static void on_event(void *userdata, const struct hwf_event *event, struct hwf_integer uptime_usec)
{
    hwf_batch_add(&((struct hwf_stream *)userdata)->read->batch, event, (double)uptime_usec.value / HWF_SECOND);
}

HWF_DEFINE_CLEANUP(struct hwf_stream *, hwf_stream_free)

static int open_descriptor(const struct hwf_root *root, int passed_fd, struct hwf_stream *stream,
                           struct hwf_error *error)
{
    bool is_host = hwf_root_is_host(root);

    stream->fd = passed_fd >= 0 ? fcntl(passed_fd, F_DUPFD_CLOEXEC, 3)
                                : hwf_root_open_file(root, O_NONBLOCK | O_NOCTTY, "dev/kmsg");
    int r = passed_fd >= 0 && stream->fd < 0 ? -errno : stream->fd;
    if (r >= 0 && (fstat(stream->fd, &stream->status) < 0 || fcntl(stream->fd, F_SETFL, O_NONBLOCK) < 0))
        r = -errno;
    if (r < 0)
        return HWF_FAIL(error, r, "cannot open %s: %s%s", is_host ? "/dev/kmsg" : "dev/kmsg of the recording",
                        strerror(-r),
                        is_host ? "; hwfactsd-kmsg.socket passes it to the service, and root may open it" : "");

    /* Some containers link it to the console. */
    if (passed_fd < 0 && is_host && (!S_ISCHR(stream->status.st_mode) || stream->status.st_rdev != KMSG_DEVICE))
        return HWF_FAIL(error, -ENOENT, "/dev/kmsg is not the kernel's log");
    if (passed_fd < 0 && !is_host && !S_ISREG(stream->status.st_mode))
        return HWF_FAIL(error, -ENOENT, "dev/kmsg of the recording is no plain file");
    lseek(stream->fd, 0, SEEK_SET);
    return 0;
}

int hwf_stream_open(const struct hwf_root *root, int passed_fd, struct hwf_stream **ret, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_stream_freep) struct hwf_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return HWF_NO_MEMORY(error);

    int r = open_descriptor(root, passed_fd, stream, error);
    if (r < 0)
        return r;
    if (!(stream->reader = hwf_kernel_reader_new(on_event, stream)))
        return HWF_NO_MEMORY(error);
    *ret = HWF_TAKE(stream);
    return 0;
}

void hwf_stream_free(struct hwf_stream *stream)
{
    if (!stream)
        return;
    hwf_closep(&stream->fd);
    hwf_kernel_reader_freep(&stream->reader);
    free(stream);
}

int hwf_stream_fd(const struct hwf_stream *stream)
{
    return S_ISREG(stream->status.st_mode) ? -1 : stream->fd;
}

bool hwf_stream_is_stale(const struct hwf_stream *stream, const struct hwf_root *root)
{
    struct stat now;
    char last = '\n';

    if (hwf_root_is_host(root))
        return false;
    HWF_AUTO_CLOSE int fd = hwf_root_open_file(root, O_PATH, "dev/kmsg");
    if (fd < 0 || fstat(fd, &now) < 0 || now.st_ino != stream->status.st_ino || now.st_size < stream->offset)
        return true;
    return stream->offset > 0 && !stream->in_long_line &&
           (pread(stream->fd, &last, 1, stream->offset - 1) < 1 || last != '\n');
}

static void note_gap(struct hwf_stream_read *read, const struct hwf_kernel_record *record)
{
    const struct hwf_event lost = {
        .source = "kmsg",
        .code = "lost",
        .subject = "node",
        .count = record->sequence - read->sequence.value - 1,
        .message = "the kernel overwrote records of its log before they were read, so errors may have gone unseen",
    };

    if (read->sequence.known && lost.count > 0)
        hwf_batch_add(&read->batch, &lost, (double)record->uptime_usec / HWF_SECOND);
}

static uint32_t digest_of(const char *line)
{
    uint32_t digest = 0;

    for (; *line; line++)
        digest = digest * 31 + (unsigned char)*line;
    return digest;
}

/* Whether the record was read before, as far as its number tells. */
static bool pass_over(struct hwf_stream *stream, const struct hwf_kernel_record *record, const char *line)
{
    const struct hwf_stream_read *read = stream->read;

    if (read->may_start_anew && read->sequence.known && !stream->has_met_last) {
        stream->has_met_last = record->sequence >= read->sequence.value;
        stream->has_passed_over = !stream->has_met_last;
        stream->is_another_log = record->sequence == read->sequence.value && digest_of(line) != read->digest;
    }
    return stream->is_another_log || (read->sequence.known && record->sequence <= read->sequence.value);
}

static void take_line(struct hwf_stream *stream, const char *line)
{
    struct hwf_stream_read *read = stream->read;
    struct hwf_kernel_record record;

    stream->lines++;
    if (hwf_kernel_record_parse(line, &record) < 0 || pass_over(stream, &record, line))
        return;
    note_gap(read, &record);
    read->sequence = hwf_integer(record.sequence);
    read->digest = read->may_start_anew ? digest_of(line) : 0;
    stream->has_met_last = true;
    read->newest_uptime_seconds = fmax(read->newest_uptime_seconds, (double)record.uptime_usec / HWF_SECOND);
    if (record.from_kernel)
        hwf_kernel_reader_feed(
            stream->reader,
            &(struct hwf_kernel_message){.text = record.text, .uptime_usec = hwf_integer(record.uptime_usec)});
}

/* Returns how many bytes it has used: all but a last line that may still grow. */
static size_t take_lines(struct hwf_stream *stream, char *bytes, size_t length, bool is_whole)
{
    char *line = bytes, *end = bytes + length;

    *end = '\0';
    for (char *feed; (feed = memchr(line, '\n', end - line)); line = feed + 1) {
        *feed = '\0';
        if (!stream->in_long_line)
            take_line(stream, line);
        stream->in_long_line = false;
    }
    if (line == bytes && length == BUFFER_BYTES) {
        stream->in_long_line = true;
        stream->lines += BUFFER_BYTES / 64;
        return length;
    }
    if (is_whole && line < end && !stream->in_long_line)
        take_line(stream, line);
    return line - bytes;
}

/* Returns 0 at the end. */
static int read_once(struct hwf_stream *stream, char *bytes)
{
    bool is_plain = S_ISREG(stream->status.st_mode);
    ssize_t length =
        is_plain ? pread(stream->fd, bytes, BUFFER_BYTES, stream->offset) : read(stream->fd, bytes, BUFFER_BYTES);

    /* After EPIPE the next record is the oldest that is left, and its number tells how many were lost. */
    if (length < 0)
        return errno == EAGAIN ? 0 : errno == EPIPE || errno == EINTR ? 1 : -errno;
    if (length == 0)
        return is_plain ? 0 : -ENODATA;

    size_t used =
        take_lines(stream, bytes, length, !is_plain || (stream->read->takes_unended_line && length < BUFFER_BYTES));
    stream->offset += (off_t)used;
    return used > 0 || !is_plain;
}

int hwf_stream_read(struct hwf_stream *stream, struct hwf_stream_read *read, struct hwf_error *error)
{
    HWF_AUTO_FREE char *bytes = malloc(BUFFER_BYTES + 1);
    int r = bytes ? 1 : -ENOMEM;

    stream->read = read;
    hwf_kernel_reader_configure(stream->reader, read->settings);
    for (stream->lines = 0; r > 0 && stream->lines < MAX_LINES_PER_READ;) {
        r = read_once(stream, bytes);
        if (stream->is_another_log || (r == 0 && stream->has_passed_over)) {
            *stream =
                (struct hwf_stream){.fd = stream->fd, .status = stream->status, .reader = stream->reader, .read = read};
            read->sequence = (struct hwf_integer){0};
            r = 1;
        }
    }
    read->at_end = r <= 0;
    if (read->at_end)
        hwf_kernel_reader_flush(stream->reader);
    stream->read = NULL;
    if (read->batch.failed)
        r = -ENOMEM;
    return r < 0 ? HWF_FAIL(error, r, "cannot read the kernel's log: %s", strerror(-r)) : 0;
}
