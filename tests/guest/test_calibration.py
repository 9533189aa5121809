"""Measuring from inside the sandbox. The figures of an emulated machine mean nothing, so none is judged."""

import json

from support.programs import wait_for

# One CPU, since a host that has fewer than the guest keeps taking them away, and calibration gives way to that too.
IDLE = "[calibration]\nmode = idle\nidle-after = 2s\ncpus = 1\n"

# Runs in the service's own sandbox, beside the daemon, at each "systemctl reload".
IN_SANDBOX = "ExecReload=\nExecReload=/bin/sh -ec '{}'"


def figures(results):
    return {(result["name"], result["device"]): (result["value"], result["measured_at"]) for result in results}


def test_it_waits_for_a_busy_node_and_an_inhibit_file_and_then_measures(node):
    node.run("systemd-run --unit job sh -c 'while :; do :; done'")
    node.configure(IDLE)
    node.wait_for_calibration("waiting", "busy")

    node.run("touch /run/hwfactsd/inhibit; systemctl stop job")
    node.wait_for_calibration("waiting", "inhibit")
    assert node.json("/calibration")["results"] == []

    node.run("rm /run/hwfactsd/inhibit")
    node.wait_for("/calibration", lambda calibration: calibration["results"], "a result")


def test_with_a_drop_in_a_job_that_has_no_cgroup_is_found_by_its_process(node):
    node.run(
        """
        cp /bin/sleep /root/condor_starter; systemd-run /root/condor_starter 1000
        install -Dt /etc/systemd/system/hwfactsd.service.d /usr/share/hwfacts/systemd/see-processes.conf
        systemctl daemon-reload; systemctl restart hwfactsd
    """
    )
    node.configure(IDLE)
    node.wait_for_calibration("waiting", "a job of HTCondor")


def test_results_and_the_baseline_are_served_after_a_reboot(node):
    wait_for(
        lambda: node.calibrate("--quick") and all(node.json("/calibration")["summary"].values()), "the summary", 300
    )
    before, baseline = node.json("/calibration"), node.json("/baseline")

    node.reboot()
    assert node.service("ActiveState") == "active"
    after = node.json("/calibration")
    assert after["summary"] == before["summary"]
    assert figures(after["results"]) == figures(before["results"])
    assert {result["quality"] for result in after["results"]} == {"good"}
    assert node.json("/baseline") == baseline
    # The daemon was up before the network.
    node.wait_for("/devices", lambda devices: '"state": "up"' in json.dumps(devices), "the port to be seen up")
    node.wait_for("/health", lambda health: health["status"] == "ok", "good health")


# Once /run/stop is there, prints the MiB that the daemon's whole buffer had on each node when most was on the first.
WATCH_BUFFER = r"""
my ($pid, @best) = ($ARGV[0], 0, 0);
until (-e "/run/stop") {
    open my $maps, "<", "/proc/$pid/numa_maps" or die;
    for (grep { / (local|prefer\S*) / } <$maps>) {
        my @now = (/ N0=(\d+)/ ? $1 / 256 : 0, / N1=(\d+)/ ? $1 / 256 : 0);
        @best = @now if $now[0] + $now[1] >= $best[0] + $best[1] && $now[0] > $best[0];
    }
    select undef, undef, undef, 0.02;
}
print "@best";
"""


def mebibytes(node, numa_node, key):
    return int(node.run(f"grep -F ' {key}:' /sys/devices/system/node/node{numa_node}/meminfo").split()[3]) // 1024


def test_memory_is_measured_on_its_own_node_when_that_is_full_of_page_cache(node):
    node.write("/root/watch.pl", WATCH_BUFFER)
    # A sparse file fills the cache without the disk. What does not fit on node 0 goes to node 1, as the buffer would.
    size = mebibytes(node, 0, "MemFree") + 32
    node.run(f"truncate --size {size}M /root/input; taskset --cpu-list 0 dd if=/root/input of=/dev/null bs=1M")
    cached = mebibytes(node, 0, "FilePages")
    assert mebibytes(node, 0, "MemFree") < 96 and mebibytes(node, 1, "MemFree") > 400

    node.run(f"systemd-run --unit watch -p StandardOutput=file:/run/seen perl /root/watch.pl {node.service('MainPID')}")
    assert "memory_read" in node.run("hwfacts calibrate --only memory_read --device node")
    node.run("touch /run/stop; while systemctl --quiet is-active watch; do sleep 0.2; done")
    on_first, on_second = map(float, node.run("cat /run/seen").split())
    print(f"{on_first} and {on_second} MiB; the cache went from {cached} to {mebibytes(node, 0, 'FilePages')} MiB")
    print(node.run("grep -E 'numa_miss|pgmigrate|thp_migration' /proc/vmstat"))
    assert on_first >= 64 and abs(on_first - on_second) <= on_first / 16
    assert mebibytes(node, 0, "FilePages") < cached - 32
    assert "oom_kill 0" in node.run("cat /proc/vmstat")

    # A job's memory cannot be dropped, so the step does not run.
    node.run("sync; echo 1 >/proc/sys/vm/drop_caches")
    size = mebibytes(node, 0, "MemFree") - 32
    node.run(f"taskset --cpu-list 0 fallocate --length {size}M /dev/shm/job")
    assert "too little" in node.attempt("hwfacts calibrate --only memory_triad --device node").output
    assert node.json("/calibration")["summary"]["memory_triad_bytes_per_second"] is None
    assert "oom_kill 0" in node.run("cat /proc/vmstat")


def test_each_memory_node_is_measured_from_its_own_cpus(node):
    results = node.calibrate("--only memory_read --device numa:1")
    assert [result["cpus"] for result in results if result["device"] == "numa:1"] == [[2, 3]]

    # A test in the unit's sandbox takes most of each node's memory, and kills nothing.
    test = json.loads(node.run("hwfacts test --duration 8s --json"))
    assert {part["subject"]: part["verdict"] for part in test["parts"]} == dict.fromkeys(
        ["numa:0", "numa:1", "core:0", "core:1", "core:2", "core:3"], "pass"
    )
    assert "oom_kill 0" in node.run("cat /proc/vmstat")


def test_figures_under_a_cpu_quota_are_not_published(node):
    node.override("CPUQuota=100%")
    node.attempt("hwfacts calibrate --only fp64_simd --device node")
    calibration = node.json("/calibration")
    assert {result["quality"] for result in calibration["results"] + calibration["run"]["discarded"]} == {"limited"}
    assert calibration["summary"]["fp64_simd_flops_per_second"] is None
    assert "hwfacts_measured_fp64_simd" not in node.request("/metrics").text


def test_a_cpuset_bounds_the_benchmarks_and_not_the_facts(node):
    node.override("AllowedCPUs=2-3\nAllowedMemoryNodes=1")
    results = node.calibrate("--only fp64_simd")
    assert {cpu for result in results for cpu in result["cpus"]} == {2, 3}
    assert node.json("/calibration")["summary"]["fp64_simd_flops_per_second"] is None
    assert node.json("/topology")["counts"] == {"packages": 2, "cores": 4, "threads": 4, "numa_nodes": 2}
    node.wait_for("/health", lambda health: health["status"] == "ok", "good health")


def test_a_memory_limit_is_named_and_never_hit(node):
    node.override("MemoryMax=64M")
    pid = node.service("MainPID")
    assert "memory limit" in node.attempt("hwfacts calibrate --only memory_triad --device node").output
    assert node.service("MainPID") == pid
    assert "oom_kill 0" in node.run("cat /sys/fs/cgroup/system.slice/hwfactsd.service/memory.events")


def test_the_probe_finds_a_real_opencl_runtime(node):
    assert {backend["status"] for backend in node.json("/gpus")["backends"]} == {"absent"}
    node.run("mv /etc/OpenCL/vendors.off /etc/OpenCL/vendors; systemctl restart hwfactsd")
    # PoCL lists no device unless it can write its cache.
    opencl = node.wait_for("/opencl", lambda opencl: opencl["platforms"], "a platform")
    assert [device["type"] for device in opencl["platforms"][0]["devices"]] == ["cpu"]


def test_a_gpu_whose_driver_loads_later_can_be_opened_and_a_disk_cannot(node):
    node.override(IN_SANDBOX.format("exec 3<>/dev/dri/renderD128; ! head -c1 /dev/vda"))
    assert "drm" not in node.run("cat /proc/devices")
    node.run("modprobe vgem; udevadm settle; chmod a+r /dev/vda")
    assert node.run("stat --format '%a %G' /dev/dri/renderD128") == "660 render"
    node.run("systemctl reload hwfactsd")


SLURM_CONF = """\
ClusterName=test
SlurmctldHost=node1
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/cgroup
SelectType=select/cons_tres
PartitionName=all Nodes=ALL Default=YES
"""


def test_a_sleeping_slurm_job_keeps_the_gate_shut_by_its_cgroup(node):
    # With the job's processes out of sight, only its cgroup can tell.
    assert node.service("ProtectProc") == "invisible"
    node.write("/etc/slurm/slurm.conf", SLURM_CONF + node.request("/export/slurm").text)
    node.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v2\n")
    node.run("systemctl start munge; systemctl start slurmctld slurmd")
    wait_for(lambda: node.attempt("sinfo --noheader --format %T").output == "idle", "Slurm", 180, interval=1)
    job = node.run("cd /tmp; sbatch --parsable --wrap 'sleep 1000'")
    wait_for(lambda: node.run("squeue --noheader --format %T") == "RUNNING", "the job", 180, interval=1)

    node.configure(IDLE)
    node.wait_for_calibration("waiting", f"a job of Slurm is on the node ({job})")
    node.run(f"scancel {job}")
    node.wait_for("/calibration", lambda calibration: calibration["results"], "a result")

    node.set_cpu_online(3, False)
    node.wait_for_finding("cpus_missing")
    node.run("env -i /usr/libexec/hwfacts/hwfacts-slurm-health")
    assert node.run("sinfo --noheader --format '%T %E'").startswith("drained hwfacts: ")
