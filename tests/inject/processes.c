/* Finding, stopping and reaching into the program's threads. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "inject.h"

/* Smaller mappings are stacks and heaps, where a flip tells nothing about a memory test. */
#define MIN_BUFFER_BYTES (16 * HWF_MIB)
#define PAGE_BYTES 4096
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define STAT_USER_TIME_FIELD 14
#define STAT_PROCESSOR_FIELD 39
/* A fault in the loader, or in the thread that prints the verdict, tells nothing about a test. */
#define MIN_USER_TICKS 10

struct buffer {
    pid_t process;
    uint64_t start;
    uint64_t bytes;
};

struct buffers {
    HWF_LIST_MEMBERS(struct buffer);
};

static void list_ids(const char *path, struct ids *ids)
{
    HWF_AUTO_DIR DIR *folder = opendir(path);
    int64_t id;

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (hwf_text_to_integer(entry->d_name, 10, &id) == 0 && HWF_LIST_APPEND(*ids, id) < 0)
            abort();
}

void list_processes(pid_t session, struct ids *ret)
{
    size_t kept = 0;

    ret->count = 0;
    list_ids("/proc", ret);
    HWF_EACH(id, *ret)
        if (getsid(*id) == session)
            ret->items[kept++] = *id;
    ret->count = kept;
}

int cpu_of(pid_t thread)
{
    HWF_AUTO_FREE char *path = hwf_text_format("/proc/%d/task/%d/stat", thread, thread);
    HWF_AUTO_FILE FILE *file = fopen(path, "re");
    char line[1024];

    const char *field = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (!field || !strchr("Rt", field[2]))
        return -1;
    for (int number = 2; field && number < STAT_PROCESSOR_FIELD; number++) {
        if (number == STAT_USER_TIME_FIELD && strtol(field, NULL, 10) < MIN_USER_TICKS)
            return -1;
        field = strchr(field + 1, ' ');
    }
    return field ? (int)strtol(field, NULL, 10) : -1;
}

pid_t pick_thread(const struct ids *processes, int cpu)
{
    struct ids threads = {0};
    pid_t picked = 0;
    int seen = 0;

    HWF_EACH(process, *processes) {
        HWF_AUTO_FREE char *path = hwf_text_format("/proc/%d/task", *process);

        list_ids(path, &threads);
    }
    HWF_EACH(thread, threads)
        if (cpu_of(*thread) == cpu && lrand48() % ++seen == 0)
            picked = *thread;
    free(threads.items);
    return picked;
}

int wait_for_stop(pid_t thread)
{
    siginfo_t info = {0};

    /* The end of the program itself is left for main() to collect. */
    if (waitid(P_PID, thread, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) < 0)
        return -1;
    if (info.si_code == CLD_TRAPPED)
        return info.si_status >> 8 ? 0 : info.si_status;
    if (getsid(thread) != thread)
        waitpid(thread, NULL, __WALL);
    return -1;
}

void release_thread(pid_t thread, int signal)
{
    if (ptrace(PTRACE_DETACH, thread, NULL, (long)HWF_MAX(signal, 0)) < 0 && signal >= 0)
        wait_for_stop(thread);
}

bool stop_thread(pid_t thread)
{
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) < 0)
        return false;
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);

    int signal = wait_for_stop(thread);
    if (signal != 0)
        release_thread(thread, signal);
    return signal == 0;
}

bool read_memory(pid_t process, uint64_t address, void *data, size_t size)
{
    struct iovec here = {data, size}, there = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */

    return process_vm_readv(process, &here, 1, &there, 1, 0) == (ssize_t)size;
}

bool flip_memory(pid_t process, uint64_t address, unsigned bit)
{
    uint8_t byte;
    struct iovec here = {&byte, 1}, there = {(void *)(address + bit / 8), 1}; /* NOLINT(performance-no-int-to-ptr) */

    if (!read_memory(process, address + bit / 8, &byte, 1))
        return false;
    byte ^= 1U << bit % 8;
    return process_vm_writev(process, &here, 1, &there, 1, 0) == 1;
}

static void list_buffers(pid_t process, struct buffers *buffers)
{
    HWF_AUTO_FREE char *path = hwf_text_format("/proc/%d/maps", process);
    HWF_AUTO_FILE FILE *file = fopen(path, "re");
    char line[1024], *rest;

    while (file && fgets(line, sizeof line, file)) {
        uint64_t start = strtoull(line, &rest, 16), bytes = strtoull(rest + 1, &rest, 16) - start;

        if (hwf_text_after(rest, " rw") && bytes >= MIN_BUFFER_BYTES &&
            HWF_LIST_APPEND(*buffers, (struct buffer){.process = process, .start = start, .bytes = bytes}) < 0)
            abort();
    }
}

static bool is_present(const struct cell *cell)
{
    HWF_AUTO_FREE char *path = hwf_text_format("/proc/%d/pagemap", cell->process);
    HWF_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t entry = 0;

    return pread(fd, &entry, sizeof entry, cell->address / PAGE_BYTES * sizeof entry) > 0 && (entry & PAGE_IS_PRESENT);
}

bool pick_cell(const struct ids *processes, struct cell *ret)
{
    struct buffers buffers = {0};
    bool found = false;

    HWF_EACH(process, *processes)
        list_buffers(*process, &buffers);
    for (int attempt = 0; attempt < 100 && buffers.count > 0 && !found; attempt++) {
        uint64_t total = 0;

        HWF_EACH(buffer, buffers) {
            total += buffer->bytes;
            if (drand48() * total <= buffer->bytes)
                *ret = (struct cell){buffer->process, buffer->start + (uint64_t)(drand48() * buffer->bytes)};
        }
        found = is_present(ret);
    }
    free(buffers.items);
    return found;
}
