/* The functions of cli.h that print. */
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "cli.h"

static struct hwf_error last_note;

void cli_note(const char *format, ...)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    hwf_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    HWF_AUTO_FREE char *line = hwf_text_printable(hwf_buffer_text(&text));
    hwf_error_set(&last_note, "%s", line ? line : "out of memory");
    fprintf(stderr, "hwfacts: %s\n", line ? line : last_note.message);
}

const char *cli_last_note(void)
{
    return last_note.message;
}

struct hwf_screen cli_screen(void)
{
    const char *no_color = getenv("NO_COLOR");
    struct winsize size = {0};

    bool terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
    return (struct hwf_screen){
        .color = terminal && !(no_color && *no_color) && !hwf_text_equal(getenv("TERM"), "dumb"),
        .columns = size.ws_col,
        .now = hwf_time_now(),
    };
}

int cli_print_screen(struct hwf_screen *screen)
{
    HWF_AUTO_FREE char *text = hwf_buffer_take(&screen->text);

    if (!text)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    if (fputs(text, stdout) < 0 || fflush(stdout) != 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot write the output: %s", strerror(errno));
    return EXIT_OK;
}

int cli_print_json(const json_t *document)
{
    struct hwf_screen screen = {0};

    hwf_json_write(&screen.text, document);
    return cli_print_screen(&screen);
}

static int write_through(const char *path, const struct hwf_buffer *content)
{
    HWF_AUTO_FILE FILE *file = fopen(path, "we");

    return file && fputs(hwf_buffer_text(content), file) >= 0 && fflush(file) == 0 ? 0 : -errno;
}

int cli_write_file(const char *path, const struct hwf_buffer *content)
{
    struct stat status;

    if (content->failed)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    /* A link, a pipe or /dev/stdout must stay what it is. */
    int r = lstat(path, &status) == 0 && !S_ISREG(status.st_mode)
                ? write_through(path, content)
                : hwf_file_replace(AT_FDCWD, path, hwf_buffer_text(content), content->length);
    return r < 0 ? CLI_FAIL(EXIT_UNKNOWN, "cannot write %s: %s", path, strerror(-r)) : EXIT_OK;
}
