#include "noisy_node.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/cpus.h"
#include "base/text.h"

/* Lines and numbers have a fixed width, so that they can change in place. */
#define STAT_LINE "cpu%-3s 000000000000 0 0 0\n"
#define STAT_LINE_BYTES 26
#define STAT_BYTES ((size_t)(NODE_CPUS + 1) * STAT_LINE_BYTES)
#define STAT_NUMBER 7
#define LOADAVG "0.50 0.50 0.50 0000/4000 5000\n"
#define LOADAVG_NUMBER 15
#define MS HWF_MSEC

const struct agent cluster_agents[] = {
    {"slurmd", HWF_SECOND, false, 1 * MS, 5 * MS, 1},
    {"slurmd's health check", 5 * HWF_MINUTE, true, 400 * MS, 800 * MS, 1},
    {"the file system's callbacks", 5 * MS, false, 100, 1500, 1},
    {"the file system's locks and pings", 100 * MS, false, 5 * MS, 15 * MS, 1},
    {"kubelet's loops", 100 * MS, false, 2 * MS, 10 * MS, 1},
    {"kubelet's listing of pods", HWF_SECOND, true, 20 * MS, 60 * MS, 1},
    {"kubelet's statistics", 10 * HWF_SECOND, true, 100 * MS, 200 * MS, 2},
    {"the node exporter", 15 * HWF_SECOND, true, 150 * MS, 350 * MS, 4},
    {"the GPU exporter", 5 * HWF_SECOND, true, 50 * MS, 150 * MS, 1},
    {"the log shipper", 500 * MS, false, 5 * MS, 15 * MS, 1},
    {0},
};

const struct agent short_bursts[] = {{"agents", 20 * MS, false, 10 * MS, 10 * MS, 1}, {0}};

int64_t noisy_node_random(struct noisy_node *node, int64_t least, int64_t most)
{
    return least + (int64_t)(random_next(&node->seed) % (uint64_t)(most - least + 1));
}

static char *map_file(const char *folder, const char *name, const char *content)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", folder, name);

    scratch_write(folder, content, "%s", name);
    HWF_AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    char *text = mmap(NULL, strlen(content), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_true(text != MAP_FAILED);
    return text;
}

void noisy_node_open(struct noisy_node *node, const struct agent *agents, uint64_t seed, int64_t now_usec)
{
    HWF_AUTO_BUFFER struct hwf_buffer stat = {0};
    char text[32];

    *node = (struct noisy_node){.folder = scratch_new(),
                                .seed = seed,
                                .now_usec = now_usec,
                                .agents = agents,
                                .job_cpus = hwloc_bitmap_alloc(),
                                .polling_cpus = hwloc_bitmap_alloc()};
    hwf_buffer_printf(&stat, STAT_LINE, "");
    for (int cpu = 0; cpu < NODE_CPUS; cpu++) {
        snprintf(text, sizeof text, "%d", cpu);
        hwf_buffer_printf(&stat, STAT_LINE, text);
        snprintf(text, sizeof text, "%d,%d\n", cpu % (NODE_CPUS / 2), cpu % (NODE_CPUS / 2) + NODE_CPUS / 2);
        scratch_write(node->folder, text, "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    }
    scratch_write(node->folder, "0-383\n", "sys/devices/system/cpu/online");
    scratch_write(node->folder, "cpu memory\n", "sys/fs/cgroup/cgroup.controllers");
    node->stat = map_file(node->folder, "proc/stat", hwf_buffer_text(&stat));
    node->loadavg = map_file(node->folder, "proc/loadavg", LOADAVG);
    assert_int_equal(hwf_root_open(node->folder, &node->root), 0);
    for (size_t i = 0; agents[i].name; i++)
        node->next_usec[i] = now_usec + noisy_node_random(node, 0, agents[i].period_usec);
}

void noisy_node_close(struct noisy_node *node)
{
    munmap(node->stat, STAT_BYTES);
    munmap(node->loadavg, strlen(LOADAVG));
    hwloc_bitmap_free(node->job_cpus);
    hwloc_bitmap_free(node->polling_cpus);
    free(node->bursts.items);
    hwf_root_free(node->root);
    scratch_remove(&node->folder);
}

static void write_digits(char *text, int digits, int64_t value)
{
    for (; digits > 0; digits--, value /= 10)
        text[digits - 1] = (char)('0' + value % 10);
}

/* Counts what BURST does until TO_USEC, and says whether it goes on. */
static bool run_burst(struct noisy_node *node, const struct burst *burst, int64_t to_usec)
{
    int64_t usec = HWF_MIN(burst->to_usec, to_usec) - HWF_MAX(burst->from_usec, node->now_usec);

    node->taken_usec[burst->cpu] += usec;
    node->noise_usec += usec;
    return burst->to_usec > to_usec;
}

static int64_t gap_usec(struct noisy_node *node, const struct agent *agent)
{
    double uniform = (double)noisy_node_random(node, 1, 1 << 30) / (1 << 30);

    return agent->regular ? agent->period_usec : (int64_t)(-log(uniform) * (double)agent->period_usec);
}

static void run_agents(struct noisy_node *node, int64_t to_usec)
{
    size_t kept = 0;

    HWF_EACH(burst, node->bursts)
        if (run_burst(node, burst, to_usec))
            node->bursts.items[kept++] = *burst;
    node->bursts.count = kept;

    for (size_t i = 0; node->agents[i].name; i++) {
        const struct agent *agent = &node->agents[i];

        for (int64_t *next = &node->next_usec[i]; *next < to_usec; *next += gap_usec(node, agent))
            for (unsigned thread = 0; thread < agent->threads; thread++) {
                struct burst burst = {.from_usec = *next,
                                      .to_usec = *next + noisy_node_random(node, agent->min_usec, agent->max_usec),
                                      .cpu = (int)noisy_node_random(node, 0, NODE_CPUS - 1)};
                if (run_burst(node, &burst, to_usec))
                    *HWF_LIST_ADD(node->bursts) = burst;
            }
    }
}

/* The daemon subtracts its real CPU time from the total, which here is the test's. */
static int64_t own_usec(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_SELF, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * HWF_SECOND + usage.ru_utime.tv_usec +
           usage.ru_stime.tv_usec;
}

void noisy_node_advance(struct noisy_node *node, int64_t usec)
{
    const int64_t unit_usec = HWF_SECOND / sysconf(_SC_CLK_TCK);
    int tasks = 1 + hwloc_bitmap_weight(node->job_cpus) + hwloc_bitmap_weight(node->polling_cpus) +
                (node->workers ? hwloc_bitmap_weight(node->workers) : 0);

    memset(node->taken_usec, 0, sizeof node->taken_usec);
    run_agents(node, node->now_usec + usec);
    node->now_usec += usec;
    HWF_EACH_CPU(cpu, node->job_cpus)
        node->taken_usec[cpu] = usec;
    HWF_EACH_CPU(cpu, node->polling_cpus)
        node->taken_usec[cpu] = usec;

    for (int cpu = 0; cpu < NODE_CPUS; cpu++) {
        int64_t taken_usec = node->taken_usec[cpu] = HWF_MIN(node->taken_usec[cpu], usec);
        int64_t busy_usec = node->workers && hwloc_bitmap_isset(node->workers, cpu) ? usec : taken_usec;

        node->others_usec += taken_usec;
        node->busy_usec[cpu] += busy_usec;
        if (busy_usec > 0 && node->busy_usec[cpu] % unit_usec < busy_usec)
            write_digits(node->stat + (size_t)(cpu + 1) * STAT_LINE_BYTES + STAT_NUMBER, 12,
                         node->busy_usec[cpu] / unit_usec);
    }
    write_digits(node->stat + STAT_NUMBER, 12, (node->others_usec + own_usec()) / unit_usec);
    write_digits(node->loadavg + LOADAVG_NUMBER, 4, tasks + (int64_t)node->bursts.count);
}
