#include "base/pages.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/thread.h"
#include "base/units.h"

/* While pages are freed, the process's other threads cannot map memory. So it is done in pieces of milliseconds. */
#define PIECE_BYTES ((size_t)(32 * HWF_MIB))
/* Less is freed in the time that a new thread may wait for its CPU. */
#define MIN_BYTES_PER_THREAD ((size_t)(128 * HWF_MIB))
/* More would only queue for the kernel's locks, of which each NUMA node has a few. */
#define MAX_THREADS 48
#define HUGE_BYTES_PER_USEC 100000
#define SMALL_BYTES_PER_USEC 8000
/* As many as Linux can have. */
#define MAX_CPUS 8192

#define MAX_MOVED_PAGES (HWF_PAGES_MOVE_BYTES / 4096)
/* Pages spill over in long runs. */
#define SAMPLE_BYTES ((size_t)(256 * HWF_KIB))

struct release {
    char *data;
    size_t bytes;
    atomic_size_t next; /* pieces are taken in turn, so a thread that a job pushes aside holds up only one */
    atomic_bool started;
};

static void *release_pieces(void *userdata)
{
    struct release *release = userdata;

    /* Freeing would hold up the mapping of the next threads' stacks. */
    while (!atomic_load(&release->started))
        sched_yield();
    for (size_t offset; (offset = atomic_fetch_add(&release->next, PIECE_BYTES)) < release->bytes;)
        madvise(release->data + offset, HWF_MIN(PIECE_BYTES, release->bytes - offset), MADV_DONTNEED);
    return NULL;
}

struct cpus {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

/* The caller included. Fills RET with the process's CPUs where that is more than one. */
static size_t count_threads(size_t bytes, struct cpus *ret)
{
    size_t wanted = HWF_MIN(bytes / MIN_BYTES_PER_THREAD, MAX_THREADS);

    if (wanted < 2 || sched_getaffinity(getpid(), sizeof *ret, ret->sets) < 0)
        return 1;
    return HWF_MIN(wanted, (size_t)CPU_COUNT_S(sizeof *ret, ret->sets));
}

/* The caller may be pinned, and its threads would inherit that. Returns how many have started. */
static size_t start_helpers(struct release *release, pthread_t *threads)
{
    struct cpus own, all;
    size_t wanted = count_threads(release->bytes, &all), count = 0;

    if (wanted < 2 || sched_getaffinity(0, sizeof own, own.sets) < 0 || sched_setaffinity(0, sizeof all, all.sets) < 0)
        return 0;
    while (count + 1 < wanted && hwf_thread_start(&threads[count], -1, release_pieces, release) >= 0)
        count++;
    sched_setaffinity(0, sizeof own, own.sets);
    return count;
}

int64_t hwf_pages_release_usec(size_t bytes, bool small_pages)
{
    struct cpus all;

    return (int64_t)(bytes / count_threads(bytes, &all) / (small_pages ? SMALL_BYTES_PER_USEC : HUGE_BYTES_PER_USEC));
}

void hwf_pages_release(void *data, size_t bytes)
{
    struct release release = {.data = data, .bytes = bytes};
    pthread_t helpers[MAX_THREADS];

    size_t count = start_helpers(&release, helpers);
    atomic_store(&release.started, true);
    release_pieces(&release);
    while (count > 0)
        pthread_join(helpers[--count], NULL);
}

/* Returns how many samples lie on other nodes than NODE. */
static int count_elsewhere(char *data, size_t bytes, int node)
{
    void *pages[HWF_PAGES_MOVE_BYTES / SAMPLE_BYTES];
    int places[HWF_COUNT(pages)], elsewhere = 0;
    size_t count = 0;

    for (size_t offset = 0; offset < bytes; offset += SAMPLE_BYTES)
        pages[count++] = data + offset;
    if (syscall(SYS_move_pages, 0, count, pages, NULL, places, 0) < 0)
        return -errno;
    for (size_t i = 0; i < count; i++)
        elsewhere += places[i] >= 0 && places[i] != node;
    return elsewhere;
}

int hwf_pages_move(void *data, size_t bytes, int node)
{
    void *pages[MAX_MOVED_PAGES];
    int nodes[MAX_MOVED_PAGES], places[MAX_MOVED_PAGES];
    size_t page_bytes = sysconf(_SC_PAGESIZE), count = 0;

    int r = bytes <= HWF_PAGES_MOVE_BYTES ? count_elsewhere(data, bytes, node) : -EINVAL;
    if (r <= 0)
        return r;
    for (size_t offset = 0; offset < bytes; offset += page_bytes) {
        nodes[count] = node;
        pages[count++] = (char *)data + offset;
    }
    if (syscall(SYS_move_pages, 0, count, pages, nodes, places, MPOL_MF_MOVE) < 0)
        return -errno;
    /* What the call says of single pages differs from kernel to kernel. */
    r = count_elsewhere(data, bytes, node);
    return r < 0 ? r : r > 0 ? -ENOMEM : 1;
}
