#include "base/text.h"
#include "calibrate/idle/monitor.h"
#include "support/testing.h"

#define ROOT HWF_CLEANUP(hwf_root_freep)

static struct hwf_root *open_root(const char *folder)
{
    struct hwf_root *root = NULL;

    assert_int_equal(hwf_root_open(folder, &root), 0);
    return root;
}

static void add_group(const char *folder, const char *path)
{
    scratch_write(folder, "4711\n", "sys/fs/cgroup/%s/cgroup.procs", path);
}

/* What stays on a node of each system when no job is there. */
static void make_idle(const char *folder, bool unified)
{
    static const char *const groups[] = {
        "system.slice/slurmstepd.scope/system",
        "system.slice/n1_slurmstepd.scope/system",
        "system.slice/slurmstepd.scope/slurmd",
        "hpc.slice/slurmstepd.scope/system",
        "system.slice/slurmd.service",
        "system.slice/condor.service",
        "system.slice/htcondor",
        "freezer/slurm/uid_1000",
        "cpuset/slurm_n1/system",
        "cpuset/pbs_jobs.service/jobid",
        "pbs_jobs.service/jobs",
        "memory/htcondor",
        "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1.slice",
    };

    for (size_t i = 0; i < HWF_COUNT(groups); i++)
        add_group(folder, groups[i]);
    scratch_write(folder, "", "sys/fs/cgroup/system.slice/slurmstepd.scope/cgroup.procs");
    scratch_write(folder, "", "var/spool/pbs/mom_priv/jobs/.keep");
    if (unified)
        scratch_write(folder, "cpu memory", "sys/fs/cgroup/cgroup.controllers");
}

static void each_layout_gives_its_job_away(void **state)
{
    static const struct {
        bool unified;
        const char *group, *words;
    } cases[] = {
        {true, "system.slice/slurmstepd.scope/job_17", "Slurm is on the node (17)"},
        {true, "system.slice/n1_slurmstepd.scope/job_17", "Slurm"},
        {true, "system.slice/slurmstepd.scope/s5K1KKYAYG5D00", "(s5K1KKYAYG5D00)"},
        {true, "hpc.slice/slurmstepd.scope/job_17", "Slurm"},
        {true, "hpc.slice/hpc-batch.slice/n1_slurmstepd.scope/job_17", "Slurm"},
        {false, "unified/system.slice/slurmstepd.scope/job_17", "Slurm"},
        {false, "freezer/slurm/uid_1000/job_17", "Slurm"},
        {false, "cpuset/slurm_n1/uid_0/job_17", "Slurm"},
        {false, "cpuset/pbs_jobs.service/jobid/9.head", "PBS is on the node (9.head)"},
        {false, "memory/pbspro.service/jobid/9.head", "PBS"},
        {false, "cpuacct/pbspro/9.head", "PBS"},
        {true, "pbs_jobs.service/jobs/9", "PBS"},
        {false, "memory/htcondor/condor_var_lib_condor_execute_slot1_1@n1", "HTCondor"},
        {true, "system.slice/htcondor/condor_var_lib_condor_execute_slot1_1@n1", "HTCondor"},
        {true, "htcondor/job_5_0", "HTCondor"},
    };
    struct hwf_error reason;

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        SCRATCH char *folder = scratch_new();
        ROOT struct hwf_root *root = open_root(folder);

        make_idle(folder, cases[i].unified);
        assert_false(hwf_job_in_files(&(struct hwf_job_finder){0}, root, &reason));
        add_group(folder, cases[i].group);
        if (!hwf_job_in_files(&(struct hwf_job_finder){0}, root, &reason))
            fail_msg("%s was missed", cases[i].group);
        assert_contains(reason.message, cases[i].words);
    }
}

static void a_group_that_a_job_left_behind_is_no_job(void **state)
{
    SCRATCH char *folder = scratch_new();
    ROOT struct hwf_root *root = open_root(folder);
    const char *unified = "sys/fs/cgroup/system.slice/slurmstepd.scope/job_17";
    const char *legacy = "sys/fs/cgroup/freezer/slurm/uid_1000/job_17";
    const struct hwf_job_finder finder = {0};

    scratch_write(folder, "", "%s/cgroup.procs", unified);
    scratch_write(folder, "populated 1\nfrozen 0\n", "%s/cgroup.events", unified);
    assert_true(hwf_job_in_files(&finder, root, NULL));
    scratch_write(folder, "populated 0\nfrozen 0\n", "%s/cgroup.events", unified);
    assert_false(hwf_job_in_files(&finder, root, NULL));

    scratch_write(folder, "", "%s/cgroup.procs", legacy);
    scratch_write(folder, "", "%s/step_0/cgroup.procs", legacy);
    scratch_write(folder, "4711\n", "%s/step_0/task_0/cgroup.procs", legacy);
    assert_true(hwf_job_in_files(&finder, root, NULL));
    scratch_write(folder, "", "%s/step_0/task_0/cgroup.procs", legacy);
    assert_false(hwf_job_in_files(&finder, root, NULL));

    /* In a container, version 1 would not list the job's processes. */
    scratch_link(folder, "pid:[4026532999]", "proc/self/ns/pid");
    assert_true(hwf_job_in_files(&finder, root, NULL));
}

static void pbs_is_found_in_its_home_wherever_that_is(void **state)
{
    SCRATCH char *folder = scratch_new();
    ROOT struct hwf_root *root = open_root(folder);
    struct hwf_error reason;

    scratch_write(folder, "", "site/pbs/mom_priv/jobs/9.head.JB");
    assert_false(hwf_job_in_files(&(struct hwf_job_finder){0}, root, &reason));
    scratch_write(folder, "PBS_SERVER=head\r\nPBS_HOME=\"/site/pbs\"\r\n", "etc/pbs.conf");
    assert_true(hwf_job_in_files(&(struct hwf_job_finder){0}, root, &reason));
    assert_contains(reason.message, "PBS is on the node (9.head)");
}

static void add_process(const char *folder, int pid, const char *name, const char *title)
{
    HWF_AUTO_FREE char *load = hwf_text_format("0.00 0.00 0.00 1/80 %d\n", pid);

    scratch_write(folder, name, "proc/%d/comm", pid);
    scratch_write(folder, title, "proc/%d/cmdline", pid);
    scratch_write(folder, load, "proc/loadavg");
}

static void titles_give_jobs_away_where_there_are_no_groups(void **state)
{
    SCRATCH char *folder = scratch_new();
    ROOT struct hwf_root *root = open_root(folder);
    struct hwf_job_finder finder = {0};
    struct hwf_error reason;

    add_process(folder, 900, "slurmstepd\n", "/usr/sbin/slurmstepd infinity");
    add_process(folder, 901, "grep\n", "grep slurmstepd: [1.0]");
    assert_false(hwf_job_in_processes(&finder, root, &reason));

    add_process(folder, 905, "slurmd\n", "/usr/sbin/slurmd");
    assert_false(hwf_job_in_processes(&finder, root, &reason));
    add_process(folder, 905, "slurmstepd\n", "slurmstepd: [17.extern]");
    assert_true(hwf_job_in_processes(&finder, root, &reason));
    assert_contains(reason.message, "Slurm is on the node (17)");

    add_process(folder, 905, "sleep\n", "sleep");
    add_process(folder, 30, "condor_starter\n", "condor_starter -f");
    assert_true(hwf_job_in_processes(&finder, root, &reason));
    assert_contains(reason.message, "HTCondor");
    add_process(folder, 30, "sleep\n", "sleep");
    assert_false(hwf_job_in_processes(&finder, root, &reason));
}

static void either_directory_may_hold_the_inhibit_file(void **state)
{
    for (int place = 0; place < 2; place++) {
        SCRATCH char *state_directory = scratch_new();
        SCRATCH char *runtime_directory = scratch_new();
        const char *directories[] = {state_directory, runtime_directory};
        struct hwf_error reason;

        assert_false(hwf_is_inhibited(directories, &reason));
        scratch_write(directories[place], "", "inhibit");
        assert_true(hwf_is_inhibited(directories, &reason));
        assert_contains(reason.message, directories[place]);
    }
}

static struct hwf_idle_sample sample_of(const struct hwf_root *root)
{
    struct hwf_idle_sample sample = {HWF_SAMPLE_LOAD, root, (const char *[HWF_INHIBIT_PLACES]){0}};

    hwf_idle_sample_take(&sample);
    json_decref(HWF_TAKE(sample.busy_devices));
    hwf_cpu_times_clear(&sample.times);
    return sample;
}

static void the_job_that_asks_is_no_other_work(void **state)
{
    SCRATCH char *folder = scratch_new();
    ROOT struct hwf_root *root = open_root(folder);
    struct hwf_job_finder finder = {"17.server"};

    scratch_write(folder, "", "var/spool/pbs/mom_priv/jobs/17.server.JB");
    scratch_write(folder, "", "var/spool/pbs/mom_priv/jobs/17.server.SC");
    add_group(folder, "freezer/slurm/uid_1000/job_17");
    add_process(folder, 905, "slurmstepd\n", "slurmstepd: [17.extern]");
    assert_false(hwf_job_in_files(&finder, root, NULL) || hwf_job_in_processes(&finder, root, NULL));
    add_group(folder, "freezer/slurm/uid_1000/job_170");
    assert_true(hwf_job_in_files(&finder, root, NULL));
}

static void only_the_machines_own_battery_counts(void **state)
{
    SCRATCH char *folder = scratch_new();
    ROOT struct hwf_root *root = open_root(folder);

    scratch_write(folder, "Battery\n", "sys/class/power_supply/mouse/type");
    scratch_write(folder, "Device\n", "sys/class/power_supply/mouse/scope");
    scratch_write(folder, "Discharging\n", "sys/class/power_supply/mouse/status");
    assert_false(sample_of(root).blockers & 1 << HWF_BLOCKER_BATTERY);

    scratch_write(folder, "Battery\n", "sys/class/power_supply/BAT0/type");
    scratch_write(folder, "Discharging\n", "sys/class/power_supply/BAT0/status");
    scratch_write(folder, "Mains\n", "sys/class/power_supply/AC/type");
    scratch_write(folder, "0\n", "sys/class/power_supply/AC/online");
    assert_true(sample_of(root).blockers & 1 << HWF_BLOCKER_BATTERY);
    scratch_write(folder, "1\n", "sys/class/power_supply/AC/online");
    assert_false(sample_of(root).blockers & 1 << HWF_BLOCKER_BATTERY);
}

static void waiting_and_stolen_time_are_no_work(void **state)
{
    SCRATCH char *folder = scratch_new();
    ROOT struct hwf_root *root = open_root(folder);

    scratch_write(folder, "cpu  1000000 200000 30000 9999999 5000000 400000 400000 7000000 500000 0\ncpu0 1 2 3\n",
                  "proc/stat");
    /* Less the CPU time of this process. */
    int64_t work_usec = 1230000 * HWF_SECOND / sysconf(_SC_CLK_TCK);
    assert_in_range(sample_of(root).used_usec.value, work_usec - HWF_MINUTE, work_usec);
    scratch_write(folder, "cpu  100 x", "proc/stat");
    assert_false(sample_of(root).used_usec.known);
}

static void a_node_that_cannot_be_seen_is_not_idle(void **state)
{
    struct hwf_idle_monitor monitor = {0};
    struct hwf_idle_sample sample = sample_of(NULL);

    assert_false(hwf_idle_monitor_weigh(&monitor, &sample, 0));
    assert_true(monitor.blind);
    assert_contains(monitor.wait_reason.message, "/proc/stat cannot be read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layout_gives_its_job_away),
        cmocka_unit_test(a_group_that_a_job_left_behind_is_no_job),
        cmocka_unit_test(pbs_is_found_in_its_home_wherever_that_is),
        cmocka_unit_test(titles_give_jobs_away_where_there_are_no_groups),
        cmocka_unit_test(either_directory_may_hold_the_inhibit_file),
        cmocka_unit_test(the_job_that_asks_is_no_other_work),
        cmocka_unit_test(only_the_machines_own_battery_counts),
        cmocka_unit_test(waiting_and_stolen_time_are_no_work),
        cmocka_unit_test(a_node_that_cannot_be_seen_is_not_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
