"""The daemon measures in the gaps between jobs, and only there."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest

from support import noise
from support.accelerators import small_gpus
from support.calibration import summary_figures, write_calibration
from support.programs import wait_for
from support.standins import h100

EAGER = ("--calibrate", "idle", "--idle-after", "200ms")
# Polling from Python must not count as a job.
TOLERANT = "[calibration]\nidle-load = 70%\nrepeat = no\n"
QUIET_CORES = 0.05


def progress(node):
    return node.json("/calibration/progress")


def wait_for_reason(node, words):
    return wait_for(lambda: words in (progress(node)["reason"] or ""), f"the reason '{words}'", interval=0.1)


def seconds_of_other_work(node, *helpers):
    """A counter of the CPU time, stolen time included, of everything but the daemon, this test and its helpers."""
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    stats = [Path(f"/proc/{process.pid}/stat").read_text() for process in (node.process, *helpers)]
    own_ticks = sum(int(ticks) for stat in stats for ticks in stat.rpartition(")")[2].split()[11:15])
    return (user + nice + system + stolen - own_ticks) / os.sysconf("SC_CLK_TCK") - time.process_time()


def wait_while_idle(node, condition, what, *helpers):
    """Skips where the kernel says that the machine had other work. What the daemon says of that is under test."""
    deadline = time.monotonic() + 30
    before = seconds_of_other_work(node, *helpers)
    while not condition(now := progress(node)):
        if limits := [limit for limit in now["limits"] if "only on request" not in limit and "cover" not in limit]:
            pytest.skip(f"it takes the whole machine, and here {limits[0]}")
        if time.monotonic() > deadline:
            cores = (seconds_of_other_work(node, *helpers) - before) / 30
            assert cores > QUIET_CORES, f"gave up waiting for {what} beside {cores:.3f} cores of other work: {now}"
            pytest.skip(f"this machine is too busy for {what}: {cores:.2f} cores of other work")
        time.sleep(0.05)


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def sleeping_slurm_job(folder):
    program = shutil.copy(shutil.which("sleep"), folder / "slurmstepd")
    return running("slurmstepd: [17.extern]", "600", executable=program)


def wakeups(node):
    tasks = Path(f"/proc/{node.process.pid}/task").iterdir()
    lines = [line for task in tasks for line in (task / "status").read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt_switches"))


def test_an_idle_node_is_measured_across_a_restart_and_then_left_alone(daemon):
    first = daemon(*EAGER, config=TOLERANT)
    wait_while_idle(first, lambda now: now["progress"]["steps_done"] > 0, "a first result")
    first.stop()

    second = daemon("--calibrate", "idle", "--idle-after", "1h", folder=first.folder)
    early = second.json("/calibration")["results"]
    assert early[0]["name"] == "fp64_scalar"
    second.stop()

    third = daemon(*EAGER, folder=first.folder)
    wait_while_idle(third, lambda now: now["state"] == "done", "the whole suite")
    document = third.json("/calibration")
    # A peak is known only once the clock is measured.
    kept = [{**result, "peak": None} for result in document["results"]]
    assert [result for result in early if {**result, "peak": None} not in kept] == []
    assert all(value > 0 for value in document["summary"].values())
    assert {result["quality"] for result in document["results"]} == {"good"}

    third.wait_for_probes()
    time.sleep(0.5)
    before = wakeups(third)
    time.sleep(1.5)
    assert wakeups(third) - before <= 1


def test_a_busy_core_keeps_it_waiting(daemon):
    with running(sys.executable, "-c", "while True: pass"):
        node = daemon(*EAGER)
        wait_for_reason(node, "busy")
        document = node.json("/calibration")
    assert (document["state"], document["results"]) == ("waiting", [])


@pytest.mark.long
def test_bursts_of_monitoring_agents_do_not_keep_it_from_finishing(daemon):
    with running(sys.executable, noise.__file__, "0.15", "0.01") as agents:
        node = daemon(*EAGER, config="[calibration]\nrepeat = no\n")
        wait_while_idle(node, lambda now: now["state"] == "done", "the whole suite", agents)
    assert {result["quality"] for result in node.json("/calibration")["results"]} == {"good"}


@pytest.mark.long
def test_a_core_that_polls_is_named_and_housekeeping_cpus_leaves_it_out(daemon):
    node = daemon()
    cores = node.json("/topology")["cores"]
    if len(cores) < 2 or len(os.sched_getaffinity(0)) < os.cpu_count():
        pytest.skip("it takes two cores to leave one out, and all of the machine")
    node.stop()
    cpu = cores[-1]["cpus"][-1]

    with running("taskset", "-c", str(cpu), sys.executable, "-c", "while True: pass") as poller:
        node = daemon(*EAGER, config="")
        wait_while_idle(node, lambda now: f"CPU {cpu} never rests" in (now["reason"] or ""), "the reason", poller)
        assert "housekeeping-cpus" in progress(node)["reason"]

        node.config.write_text(f"{TOLERANT}housekeeping-cpus = {cpu}\n")
        node.reload()
        wait_while_idle(node, lambda now: now["state"] == "done", "the whole suite", poller)
    document = node.json("/calibration")
    assert all(document["summary"].values())
    assert f"cover {len(cores) - 1} of {len(cores)} cores" in document["limits"][0]
    assert not {cpu for result in document["results"] for cpu in result["cpus"] or []} & set(cores[-1]["cpus"])
    assert node.json("/health")["findings"] == []


def test_a_job_that_uses_no_cpu_keeps_it_waiting(daemon, tmp_path):
    with sleeping_slurm_job(tmp_path):
        node = daemon(*EAGER, config=TOLERANT)
        wait_while_idle(node, lambda now: "Slurm" in (now["reason"] or ""), "the job to be seen")
        assert node.json("/calibration")["results"] == []


@pytest.mark.parametrize("place", ["state", "run"])
def test_the_inhibit_file_keeps_it_waiting_until_it_goes(daemon, tmp_path_factory, place):
    folder = tmp_path_factory.mktemp("d")
    inhibit = folder / place / "inhibit"
    inhibit.parent.mkdir()
    inhibit.touch()
    node = daemon(*EAGER, folder=folder)
    wait_for_reason(node, str(inhibit))
    assert node.json("/calibration")["results"] == []
    inhibit.unlink()
    wait_for(lambda: "inhibit" not in (progress(node)["reason"] or ""), "the file to be missed")


def test_an_inhibit_file_stops_idle_work(daemon):
    node = daemon(*EAGER, config=TOLERANT)
    wait_while_idle(node, lambda now: now["state"] == "running", "work to start")
    node.state.mkdir(exist_ok=True)
    (node.state / "inhibit").touch()
    wait_for_reason(node, "inhibit")
    assert progress(node)["state"] == "waiting"


def test_a_job_that_arrives_stops_even_a_run_that_was_asked_for(daemon, tmp_path):
    node = daemon()
    assert node.post("/calibration?sustained=5min").status == 202
    with sleeping_slurm_job(tmp_path):
        wait_for(lambda: progress(node)["run"]["outcome"] == "stopped", "the run to stop", timeout=20)
    assert "Slurm" in progress(node)["run"]["problems"][0]


def test_no_usable_cpu_is_blocked_until_a_reload(daemon):
    node = daemon("--calibrate", "idle", config="[calibration]\ncpus = 60000\n")
    assert progress(node)["state"] == "blocked"
    wait_for(lambda: "calibration is blocked: no usable CPU" in node.log, "the log")
    node.config.write_text("")
    node.reload()
    assert progress(node)["state"] == "waiting"


def test_too_small_a_cap_on_memory_is_blocked(daemon):
    node = daemon("--calibrate", "idle", config="[calibration]\nmax-memory = 8MiB\n")
    assert progress(node)["state"] == "blocked"
    assert "the setting max-memory allows 8 MiB" in progress(node)["reason"]
    assert node.samples("hwfacts_calibration_state").count(({"state": "blocked"}, 1)) == 1


def test_results_turn_stale_while_it_runs_and_stay_served(daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("d")
    figures = summary_figures()
    write_calibration(folder / "state", figures)
    age = timedelta(minutes=1, seconds=3)
    node = daemon(folder=folder, config=f"[calibration]\nmax-age = {age.seconds}s\n")
    wait_for(lambda: {r["quality"] for r in node.json("/calibration")["results"]} == {"stale"}, "staleness")
    assert node.json("/calibration")["state"] == "off"
    assert node.samples("hwfacts_measured_fp64_simd_flops_per_second") == [({}, 1.6e12)]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it takes two cores to leave one out")
def test_a_part_of_the_node_never_becomes_the_summary(daemon):
    cpu = min(os.sched_getaffinity(0))
    node = daemon(prefix=["taskset", "-c", str(cpu)])
    if node.json("/topology")["counts"]["cores"] < 2:
        pytest.skip("it takes two cores to leave one out")
    node.post("/calibration?only=fp64_simd")
    wait_for(lambda: progress(node)["state"] == "done", "the run")
    document = node.json("/calibration")
    assert (document["results"][0]["cpus"], document["results"][0]["partial"]) == ([cpu], True)
    assert set(document["summary"].values()) == {None}
    assert f"only CPUs {cpu} are usable" in document["limits"][0]
    assert node.samples("hwfacts_measured_fp64_simd_flops_per_second") == []


def test_a_gpu_is_measured_only_when_free_and_again_with_a_new_driver(daemon, tmp_path):
    machine = small_gpus(tmp_path, h100(0, processes=1))
    gpu = f"gpu:{h100(0)['address']}"

    def qualities():
        return {result["quality"] for result in node.json("/calibration")["results"] if result["device"] == gpu}

    # With no usable CPU, the GPU's is the only step.
    node = daemon(*EAGER, config=TOLERANT + "cpus = 60000\n", env=machine.env)
    node.wait_for_probes()
    time.sleep(1)
    assert (progress(node)["progress"]["steps"], qualities()) == (1, set())

    machine.change(nvml=[h100(0)])
    node.reload()
    wait_while_idle(node, lambda now: now["progress"]["steps_done"] == 1, "the GPU to be measured")
    wait_for(lambda: qualities() == {"good"}, "its results")
    assert [device["description"]["uuid"] for device in node.json("/calibration")["devices"]] == [h100(0)["uuid"]]
    assert node.samples("hwfacts_measured_gpu_fp32_simd_flops_per_second")[0][0] == {"pci_address": gpu[4:]}

    machine.change(driver_version="590.1")
    node.reload()
    wait_for(lambda: qualities() == {"stale"}, "the new driver to be noticed")


def test_within_measures_beside_no_job_but_that_of_its_epilog(hwfacts, tmp_path):
    within = ("calibrate", "--within", "2s", "--only", "clock")
    with sleeping_slurm_job(tmp_path):
        beside_another = hwfacts.json(*within, env={"SLURM_JOB_ID": "16"})
        in_its_epilog = hwfacts.json(*within, env={"SLURM_JOB_ID": "17"})

    assert (beside_another["results"], beside_another["run"]["outcome"]) == ([], "stopped")
    assert "Slurm" in beside_another["run"]["problems"][0] and "Slurm" not in str(in_its_epilog["run"]["problems"])
