#include "calibrate/cpu/buffer.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/pages.h"
#include "base/text.h"
#include "calibrate/cgroup.h"
#include "calibrate/cpu/kernels/task.h"
#include "calibrate/cpu/placement.h"

#define NODES "sys/devices/system/node"
#define MAX_NODES 1024
#define USUAL_HUGE_PAGE_BYTES (2 * HWF_MIB)

/* The node that has all of CPUS, or HWF_LOCAL_MEMORY. A kernel without NUMA has node 0 alone. */
static int home_node(const struct hwf_root *root, hwloc_const_bitmap_t cpus)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, NODES);
    int64_t id;

    HWF_EACH(name, names) {
        const char *number = hwf_text_after(*name, "node");
        if (!number || hwf_text_to_integer(number, 10, &id) < 0)
            continue;
        HWF_AUTO_BITMAP hwloc_bitmap_t members = hwf_root_cpus(root, NODES "/%s/cpulist", *name);
        if (members && hwloc_bitmap_isincluded(cpus, members))
            return (int)id;
    }
    return names.count == 0 ? 0 : HWF_LOCAL_MEMORY;
}

/* With 64 KiB pages, Arm's huge page is 512 MiB: more than a worker's share, and too slow to fault in one slice. */
static bool huge_pages_suit(const struct hwf_root *root)
{
    struct hwf_integer bytes = hwf_root_integer(root, "sys/kernel/mm/transparent_hugepage/hpage_pmd_size");

    return !bytes.known || bytes.value <= 16 * USUAL_HUGE_PAGE_BYTES;
}

/* The node is preferred, not demanded: were it full, a demand would have the kernel kill some job to make room. */
static int set_policy(const struct hwf_cpu_buffer *buffer, int node)
{
    const unsigned word_bits = sizeof(unsigned long) * CHAR_BIT;
    unsigned long mask[MAX_NODES / (sizeof(unsigned long) * CHAR_BIT)] = {0};

    /* An empty mask means local memory, whatever policy the process inherited. */
    if (node >= MAX_NODES)
        return -EINVAL;
    if (node >= 0)
        mask[node / word_bits] = 1UL << node % word_bits;
    return syscall(SYS_mbind, buffer->data, buffer->data_bytes, MPOL_PREFERRED, mask, MAX_NODES + 1UL, 0) < 0 ? -errno
                                                                                                              : 0;
}

static int map(struct hwf_cpu_buffer *buffer, const struct hwf_root *root, size_t bytes, struct hwf_error *error)
{
    size_t mapping_bytes = bytes + USUAL_HUGE_PAGE_BYTES;
    char *mapping = mmap(NULL, mapping_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return HWF_FAIL(error, -errno, "cannot map a buffer of %s: %s", hwf_format_bytes(bytes).text, strerror(errno));

    buffer->mapping = mapping;
    buffer->mapping_bytes = mapping_bytes;
    buffer->data = mapping + -(uintptr_t)mapping % USUAL_HUGE_PAGE_BYTES;
    buffer->data_bytes = bytes;

    /* All are mere advice. A fork would copy the page tables, and make the workers fault on every page. */
    madvise(buffer->data, bytes, huge_pages_suit(root) ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    madvise(mapping, mapping_bytes, MADV_DONTFORK);
    madvise(mapping, mapping_bytes, MADV_DONTDUMP);
    return 0;
}

static int replace(struct hwf_cpu_buffer *buffer, const struct hwf_root *root, const struct hwf_step *step,
                   size_t bytes, bool at_home, struct hwf_error *error)
{
    hwf_cpu_buffer_clear(buffer);
    buffer->cpus = hwloc_bitmap_dup(step->cpus);
    if (!buffer->cpus)
        return HWF_NO_MEMORY(error);

    int r = map(buffer, root, bytes, error);
    if (r < 0)
        return r;

    /* Containers often forbid the call. Local memory then comes by first touch. */
    r = set_policy(buffer, step->memory_node);
    if (r < 0 && !at_home)
        return HWF_FAIL(error, r, "cannot place memory on NUMA node %d: %s", step->memory_node, strerror(-r));
    return 0;
}

static long page_faults(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

int hwf_cpu_buffer_prepare(struct hwf_cpu_buffer *buffer, const struct hwf_root *root, const struct hwf_step *step,
                           struct hwf_error *error)
{
    /* Whole huge pages, so that no page is shared by workers on different nodes. */
    int workers = hwloc_bitmap_weight(step->cpus);
    int64_t share = step->buffer_bytes / workers;
    bool in_pages = step->benchmark->level == HWF_LEVEL_MEMORY && share >= USUAL_HUGE_PAGE_BYTES;
    share -= share % (in_pages ? USUAL_HUGE_PAGE_BYTES : (int64_t)HWF_TASK_ALIGNMENT);
    int64_t stride = (share + USUAL_HUGE_PAGE_BYTES - 1) / USUAL_HUGE_PAGE_BYTES * USUAL_HUGE_PAGE_BYTES;
    if ((uint64_t)stride > SIZE_MAX / 2 / workers)
        return HWF_FAIL(error, -ENOMEM, "a buffer of %s is beyond the address space",
                        hwf_format_bytes(step->buffer_bytes).text);

    int home = home_node(root, step->cpus);
    int node = step->memory_node == HWF_LOCAL_MEMORY ? home : step->memory_node;
    size_t bytes = stride * workers;
    bool suits = buffer->data && buffer->node == node && buffer->data_bytes >= bytes;
    if (suits && node == HWF_LOCAL_MEMORY)
        suits = buffer->stride_bytes == (size_t)stride && hwloc_bitmap_isequal(buffer->cpus, step->cpus);

    int r = suits ? 0 : replace(buffer, root, step, bytes, node == home, error);
    free(buffer->nodes);
    if (!(buffer->nodes = hwf_placement_nodes(root, step)))
        r = HWF_NO_MEMORY(error);
    if (r < 0) {
        hwf_cpu_buffer_clear(buffer);
        return r;
    }
    buffer->node = node;
    buffer->faults_before = page_faults();
    buffer->share_bytes = share;
    buffer->stride_bytes = stride;
    return 0;
}

/* A huge page is split where it has to move to a node that has none to spare. */
static bool pages_were_split(const struct hwf_root *root, size_t used_bytes)
{
    HWF_AUTO_FREE char *sums = hwf_root_text(root, "proc/self/smaps_rollup");
    struct hwf_integer huge_kib = hwf_keyed_integer(sums, "AnonHugePages:");

    return huge_kib.known && (size_t)huge_kib.value < used_bytes / HWF_KIB * 3 / 4;
}

int hwf_cpu_buffer_inspect(struct hwf_cpu_buffer *buffer, const struct hwf_root *root, const struct hwf_step *step,
                           struct hwf_error *error)
{
    struct hwf_shares shares = {.data = buffer->data,
                                .share_bytes = buffer->share_bytes,
                                .stride_bytes = buffer->stride_bytes,
                                .nodes = buffer->nodes,
                                .count = hwloc_bitmap_weight(step->cpus)};
    size_t used_bytes = shares.stride_bytes * shares.count;

    if (step->benchmark->level != HWF_LEVEL_MEMORY)
        return 0;
    /* The faults first: the kernel's sums take a walk of the page tables, with nobody watching for jobs meanwhile. */
    if ((size_t)(page_faults() - buffer->faults_before) > used_bytes / sysconf(_SC_PAGESIZE) / 4)
        buffer->small_pages = true;
    if (!buffer->small_pages && step->benchmark->work == HWF_WORK_CHASE && buffer->nodes[0] != HWF_ANY_NODE)
        buffer->small_pages = pages_were_split(root, used_bytes);

    int node = hwf_placement_check(root, shares);
    if (node != HWF_ANY_NODE)
        return HWF_FAIL(error, -ENOMEM,
                        "NUMA node %d has too little free memory for %s, whose buffer of %s landed on another", node,
                        hwf_step_label(step).text, hwf_format_bytes(used_bytes).text);
    return 0;
}

void hwf_cpu_buffer_drop(struct hwf_cpu_buffer *buffer)
{
    hwf_pages_release(buffer->data, buffer->data_bytes);
}

void hwf_cpu_buffer_clear(struct hwf_cpu_buffer *buffer)
{
    hwf_cpu_buffer_drop(buffer);
    if (buffer->mapping)
        munmap(buffer->mapping, buffer->mapping_bytes);
    hwloc_bitmap_free(buffer->cpus);
    free(buffer->nodes);
    *buffer = (struct hwf_cpu_buffer){0};
}
