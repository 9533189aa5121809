#include "base/file.h"
#include "base/text.h"
#include "model/topology.h"
#include "store/state_file.h"
#include "support/testing.h"

static const struct hwf_state_format counts_format = {"counts", 1, &hwf_counts_record};
static const struct hwf_counts eight_cores = {.cores = {true, 8}};

/* One process with one state file. */
struct process {
    struct loop loop;
    struct hwf_state_file file;
    struct hwf_log log;
    struct hwf_error logged;
    int code; /* of the last read */
    struct hwf_error error;
    struct hwf_counts counts;
};

static void on_loaded(void *userdata, void *value, int code, const struct hwf_error *error)
{
    struct process *process = userdata;

    process->code = code;
    process->error = *error;
    process->counts = *(struct hwf_counts *)value;
}

static void write_log(void *process, int priority, const char *message)
{
    hwf_error_set(&((struct process *)process)->logged, "%s", message);
}

static void sync_file(struct process *process)
{
    hwf_state_sync(&process->file);
    loop_wait(&process->loop);
}

static void save(struct process *process)
{
    hwf_state_save(&process->file);
    loop_wait(&process->loop);
}

static struct process *start(const char *directory, const struct hwf_state_format *format)
{
    struct process *process = calloc(1, sizeof *process);

    loop_open(&process->loop, NULL, NULL);
    process->log = (struct hwf_log){write_log, process};
    process->file =
        (struct hwf_state_file){format, hwf_store_new(directory), &process->log, &eight_cores, on_loaded, process};
    assert_int_equal(hwf_state_open(&process->file, process->loop.sources, "test", NULL), 0);
    sync_file(process);
    return process;
}

static void end(struct process **process)
{
    hwf_state_close(&(*process)->file);
    hwf_store_free((*process)->file.store);
    loop_close(&(*process)->loop);
    free(*process);
}
#define PROCESS HWF_CLEANUP(end) struct process

static char *content_of(const char *directory, const char *name)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", directory, name);
    struct hwf_buffer content = {0};

    assert_int_equal(hwf_file_read(AT_FDCWD, path, HWF_MIB, &content), 0);
    return hwf_buffer_take(&content);
}

static void what_was_written_reads_back_from_a_new_directory(void **state)
{
    SCRATCH char *scratch = scratch_new();
    HWF_AUTO_FREE char *directory = hwf_text_format("%s/new/state", scratch);
    PROCESS *writer = start(directory, &counts_format);

    assert_int_equal(writer->code, -ENOENT);
    assert_int_equal(access(directory, F_OK), -1);
    save(writer);

    PROCESS *reader = start(directory, &counts_format);
    assert_int_equal(reader->counts.cores.value, 8);
}

static void an_unreadable_file_is_named_and_then_set_aside(void **state)
{
    static const struct {
        const char *content, *message;
        int code;
    } cases[] = {
        {"", "damaged", -EBADMSG},
        {"{\"format\": \"hwfacts-counts\", \"format_v", "damaged", -EBADMSG},
        {"{\"name\": \"of another program\"}", "no counts file", -EBADMSG},
        {"{\"format\": \"hwfacts-counts\", \"format_version\": 1, \"data\": {\"cores\": \"8\"}}", "cores is not",
         -EBADMSG},
        {"{\"format\": \"hwfacts-counts\", \"format_version\": 2, \"data\": {}}", "newer", -EPROTONOSUPPORT},
    };
    SCRATCH char *directory = scratch_new();
    PROCESS *process = start(directory, &counts_format);

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        HWF_AUTO_FREE char *aside = hwf_text_format("counts.json.unreadable-%zu", i + 1);

        scratch_write(directory, cases[i].content, "counts.json");
        save(process);
        assert_int_equal(process->code, cases[i].code);
        assert_contains(process->error.message, "counts.json");
        assert_contains(process->error.message, cases[i].message);
        assert_contains(process->logged.message, aside);

        HWF_AUTO_FREE char *kept = content_of(directory, aside);
        assert_string_equal(kept, cases[i].content);
    }
}

static void no_part_of_a_file_passes_for_the_whole(void **state)
{
    HWF_AUTO_BUFFER struct hwf_buffer whole = {0};

    assert_int_equal(hwf_state_encode(&counts_format, &eight_cores, &whole), 0);
    for (size_t length = 0; length + 1 < whole.length; length++) {
        struct hwf_counts counts = {0};
        assert_int_equal(hwf_state_decode(&counts_format, whole.data, length, &counts, NULL), -EBADMSG);
    }
}

static void a_write_that_finds_the_directory_locked_is_repeated(void **state)
{
    SCRATCH char *directory = scratch_new();
    PROCESS *first = start(directory, &counts_format), *second = start(directory, &counts_format);

    assert_int_equal(hwf_store_lock(first->file.store, NULL), 0);
    save(second);
    assert_contains(second->logged.message, "another process keeps the state directory");
    hwf_store_unlock(first->file.store);
    sync_file(second);
    sync_file(first);
    assert_int_equal(first->counts.cores.value, 8);
}

static void a_directory_that_cannot_be_made_is_named(void **state)
{
    PROCESS *process = start("/dev/null/state", &counts_format);

    save(process);
    assert_contains(process->logged.message, "cannot write to the state directory /dev/null/state");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_written_reads_back_from_a_new_directory),
        cmocka_unit_test(an_unreadable_file_is_named_and_then_set_aside),
        cmocka_unit_test(no_part_of_a_file_passes_for_the_whole),
        cmocka_unit_test(a_write_that_finds_the_directory_locked_is_repeated),
        cmocka_unit_test(a_directory_that_cannot_be_made_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
