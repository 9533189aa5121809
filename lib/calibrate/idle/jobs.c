#include "calibrate/idle/jobs.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"
#include "calibrate/cgroup.h"

#define CGROUPS "sys/fs/cgroup/"
/* Beyond this many new processes, listing those that still live is cheaper than trying each number. */
#define MAX_PIDS_TRIED 512
/* A job's steps and tasks have groups below its own. */
#define MAX_JOB_DEPTH 4
#define FIRST_PID_NAMESPACE "pid:[4026531836]"

struct layout {
    const char *system;
    const char *path;      /* below a hierarchy, with patterns; what matches the last one is a job */
    const char *except[2]; /* names that are no jobs */
};

/* Slurm's scope is in the slice that CgroupSlice= names. It holds slurmd too, unless systemd started that. */
static const struct layout layouts[] = {
    {"Slurm", "*.slice/*slurmstepd.scope/*", {"system", "slurmd"}},
    {"Slurm", "slurm*/uid_*/job_*"},
    {"PBS", "pbs*/jobid/*"},
    {"PBS", "pbs*/jobs/*"},
    {"PBS", "pbs*.slice/pbs*-*.slice"},
    {"PBS", "pbspro/[0-9]*"},
    {"HTCondor", "htcondor/*"},
    {"HTCondor", "system.slice/htcondor/*"},
    {"HTCondor", "system.slice/condor.service/*slot*"},
    {"HTCondor", "system.slice/condor.service/htcondor/*"},
    {"Slurm", "*.slice/*-*.slice/*slurmstepd.scope/*", {"system", "slurmd"}},
};

/* The unified hierarchy, and the controllers of version 1 that the batch systems use. */
static const char *const hierarchies[] = {"", "freezer/", "cpuset/", "memory/", "cpuacct/", "unified/"};

static const char *const pbs_homes[] = {"var/spool/pbs", "var/spool/PBS", "var/spool/torque"};

struct search {
    const struct hwf_root *root;
    const char *own_job;
    struct hwf_error *reason;
};

/* PBS adds the server's name to a job's number, and further suffixes to the job's files. */
static bool report(const struct search *search, const char *system, const char *job)
{
    const char *number = hwf_text_after(job, "job_");
    size_t length = strcspn(search->own_job, ".");
    HWF_AUTO_FREE char *name = hwf_text_printable(number ? number : job);

    if (name && length > 0 && strcspn(name, ".") == length && strncmp(name, search->own_job, length) == 0)
        return false;
    hwf_error_set(search->reason, "a job of %s is on the node (%.80s)", system, name ? name : "?");
    return true;
}

static bool lists_process(const struct hwf_root *root, const char *directory, unsigned depth)
{
    HWF_AUTO_BUFFER struct hwf_buffer pids = {0};

    if (hwf_root_read(root, &pids, "%scgroup.procs", directory) < 0)
        return depth == 0;
    if (strpbrk(hwf_buffer_text(&pids), "0123456789") || depth > MAX_JOB_DEPTH)
        return true;

    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, "%s", directory);
    HWF_EACH(name, names) {
        HWF_AUTO_FREE char *below = hwf_text_format("%s%s/", directory, *name);
        if (!below || lists_process(root, below, depth + 1))
            return true;
    }
    return false;
}

/* Batch systems leave groups behind when they fail to clean up. Where that cannot be told, the group is a job. */
static bool is_populated(const struct hwf_root *root, const char *directory)
{
    HWF_AUTO_FREE char *events = hwf_root_text(root, "%scgroup.events", directory);
    struct hwf_integer populated = hwf_keyed_integer(events, "populated");

    if (populated.known)
        return populated.value != 0;

    /* Version 1 has no such file, and leaves the processes of other namespaces out of its lists. */
    HWF_AUTO_FREE char *namespace = hwf_root_link(root, "proc/self/ns/pid");
    return (namespace && !hwf_text_equal(namespace, FIRST_PID_NAMESPACE)) || lists_process(root, directory, 0);
}

/* Whether a directory below DIRECTORY matches REST. Only the levels that have a pattern are listed. */
static bool find_below(const struct search *search, const struct layout *layout, const char *directory,
                       const char *rest)
{
    size_t length = strcspn(rest, "/");
    HWF_AUTO_FREE char *pattern = strndup(rest, length);
    HWF_AUTO_STRINGS struct hwf_strings names = {0};

    if (!pattern)
        return false;
    if (strpbrk(pattern, "*["))
        names = hwf_root_list(search->root, "%s", directory);
    else
        hwf_strings_add(&names, pattern);

    HWF_EACH(name, names) {
        if (fnmatch(pattern, *name, 0) != 0 || hwf_text_equal(*name, layout->except[0]) ||
            hwf_text_equal(*name, layout->except[1]))
            continue;
        HWF_AUTO_FREE char *below = hwf_text_format("%s%s/", directory, *name);
        if (!below || !hwf_root_exists(search->root, "%s", below))
            continue;
        if (rest[length] ? find_below(search, layout, below, rest + length + 1)
                         : is_populated(search->root, below) && report(search, layout->system, *name))
            return true;
    }
    return false;
}

/* Each hierarchy is listed once, and on most nodes no name in it leads any further. */
static bool job_in_hierarchy(const struct search *search, const char *hierarchy)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(search->root, CGROUPS "%s", hierarchy);

    for (const struct layout *layout = layouts; layout < layouts + HWF_COUNT(layouts); layout++) {
        const char *rest = strchr(layout->path, '/') + 1;
        char first[32];

        snprintf(first, sizeof first, "%.*s", (int)(rest - 1 - layout->path), layout->path);
        HWF_EACH(name, names) {
            if ((**name != *first && *first != '*') || fnmatch(first, *name, 0) != 0)
                continue;
            HWF_AUTO_FREE char *directory = hwf_text_format(CGROUPS "%s%s/", hierarchy, *name);
            if (directory && find_below(search, layout, directory, rest))
                return true;
        }
    }
    return false;
}

static bool job_in_pbs_home(const struct search *search, const char *home)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(search->root, "%s/mom_priv/jobs", home);

    HWF_EACH(name, names) {
        char *suffix = strstr(*name, ".JB");
        if (suffix)
            *suffix = '\0';
        if (report(search, "PBS", *name))
            return true;
    }
    return false;
}

static bool job_in_pbs_spool(const struct search *search)
{
    HWF_AUTO_FREE char *configuration = hwf_root_text(search->root, "etc/pbs.conf");

    for (char *rest = configuration, *line; (line = strsep(&rest, "\n"));) {
        const char *key = hwf_text_trim(strsep(&line, "="));
        if (!line || (!hwf_text_equal(key, "PBS_HOME") && !hwf_text_equal(key, "PBS_MOM_HOME")))
            continue;
        char *home = line + strspn(line, " \"'/");
        home[strcspn(home, "\"'")] = '\0';
        if (job_in_pbs_home(search, hwf_text_trim(home)))
            return true;
    }
    for (size_t i = 0; i < HWF_COUNT(pbs_homes); i++)
        if (job_in_pbs_home(search, pbs_homes[i]))
            return true;
    return false;
}

bool hwf_job_in_files(const struct hwf_job_finder *finder, const struct hwf_root *root, struct hwf_error *reason)
{
    const struct search search = {.root = root, .own_job = finder->own_job, .reason = reason};
    size_t count = hwf_root_exists(root, CGROUPS "cgroup.controllers") ? 1 : HWF_COUNT(hierarchies);

    for (size_t i = 0; i < count; i++)
        if (job_in_hierarchy(&search, hierarchies[i]))
            return true;
    return job_in_pbs_spool(&search);
}

static bool is_job_process(const struct search *search, int64_t pid)
{
    HWF_AUTO_FREE char *name = hwf_root_text(search->root, "proc/%lld/comm", (long long)pid);

    if (hwf_text_equal(name, "condor_starter"))
        return report(search, "HTCondor", name);
    /* Reading a title waits for that process's memory lock, so no other title is read. */
    if (!hwf_text_equal(name, "slurmstepd"))
        return false;
    HWF_AUTO_FREE char *title = hwf_root_text(search->root, "proc/%lld/cmdline", (long long)pid);
    char *job = title ? strstr(title, ": [") : NULL;
    if (!job)
        return false;
    job += strlen(": [");
    job[strcspn(job, ".] ")] = '\0';
    return report(search, "Slurm", job);
}

static int64_t search_all(const struct search *search)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(search->root, "proc");
    int64_t pid;

    HWF_EACH(name, names)
        if (isdigit((unsigned char)**name) && hwf_text_to_integer(*name, 10, &pid) == 0 && is_job_process(search, pid))
            return pid;
    return 0;
}

static int64_t search_range(const struct search *search, int64_t after, int64_t last)
{
    for (int64_t pid = after + 1; pid <= last; pid++)
        if (is_job_process(search, pid))
            return pid;
    return 0;
}

/* 0 where it is unknown. */
static int64_t newest_pid(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *load = hwf_root_text(root, "proc/loadavg");
    const char *last_word = load ? strrchr(load, ' ') : NULL;
    int64_t pid;

    return last_word && hwf_text_to_integer(last_word, 10, &pid) == 0 ? pid : 0;
}

bool hwf_job_in_processes(struct hwf_job_finder *finder, const struct hwf_root *root, struct hwf_error *reason)
{
    const struct search search = {.root = root, .own_job = finder->own_job, .reason = reason};

    if (finder->job_pid && is_job_process(&search, finder->job_pid))
        return true;

    /* A process gets its title a moment after its number, so each is looked at twice. */
    int64_t after = finder->searched_to[1], newest = newest_pid(root);
    bool few = !finder->job_pid && after > 0 && newest >= after && newest - after <= MAX_PIDS_TRIED;

    finder->job_pid = few ? search_range(&search, after, newest) : search_all(&search);
    finder->searched_to[1] = few ? finder->searched_to[0] : HWF_MAX(newest - MAX_PIDS_TRIED / 8, 1);
    finder->searched_to[0] = newest;
    return finder->job_pid != 0;
}
