"""`hwfacts test` as an operator uses it. The faults are those of a stand-in GPU; the host's tests run for real."""

import html
import json
import signal
import subprocess

import pytest

from support.accelerators import small_gpu, small_gpus
from support.programs import BIN, private_environment, run_hwfacts, wait_for
from support.standins import MIB, h100
from test_calibration_idle import TOLERANT, wait_while_idle

BRIEF = ("--duration", "200ms", "--max-memory", "32MiB")
GPU = f"gpu:{h100()['address']}"
ON_THE_GPU = ("--duration", "200ms", "--device", GPU, "--only", "gpu_memory")
STUCK_BIT = {"block_bytes": 2 * MIB, "offset": 80_002}


@pytest.fixture(autouse=True)
def outside_of_any_job(monkeypatch):
    for name in ("SLURM_JOB_ID", "PBS_JOBID"):
        monkeypatch.delenv(name, raising=False)


def one_gpu(folder, gpu=None, **machine):
    gpu = gpu or h100()
    return small_gpus(folder, gpu, cuda=[small_gpu(gpu, {16: 1}, memory=3 * MIB)], **machine)


def run_in(node, *arguments, status=0):
    return json.loads(run_hwfacts(node.folder, "test", "--json", *arguments, status=status).stdout)


def findings(health):
    return [f"{each['code']}:{each['subject']}" for each in health["findings"] if each["severity"] == "critical"]


def logged(events):
    return [(each["code"], each["subject"], each["severity"]) for each in events["events"] if each["kind"] == "test"]


def test_without_a_daemon_each_part_gets_a_verdict_that_is_kept(hwfacts):
    test = hwfacts.json("test", *BRIEF, "--seed", "7", "--device", "node")

    assert (test["verdict"], test["outcome"], test["seed"], test["burn_in"]) == ("pass", "complete", 7, False)
    assert {"vector", "divide", "integer", "copy", "atomic", "memory"} <= {each["name"] for each in test["tests"]}
    assert all(each["verdict"] == "pass" and each["subject"] and each["message"] for each in test["tests"])
    assert {part["subject"].split(":")[0] for part in test["parts"]} == {"core", "numa"}
    assert hwfacts.json("test", "--last") == test == hwfacts.json("show", "test")
    assert logged(hwfacts.json("events")) == [("passed", "node", "info")]


def test_the_daemon_runs_it_and_says_what_an_interrupted_run_covered(daemon):
    node = daemon(config="[test]\nmax-memory = 32MiB\n")
    assert node.request("/test", "POST").status == 403
    assert (node.json("/test")["outcome"], node.samples("hwfacts_test_verdict")) == ("none", [])

    command = [BIN / "hwfacts", "test", "--json", "--duration", "50s", "--only", "vector,memory"]
    with subprocess.Popen(command, env=node.env, stdout=subprocess.PIPE) as client:
        wait_for(lambda: (node.json("/test/progress")["elapsed_seconds"] or 0) > 0.5, "the test to run", interval=0.1)
        assert "still going" in run_hwfacts(node.folder, "calibrate", "--quick", status=3).stderr
        client.send_signal(signal.SIGINT)
        test = json.load(client.stdout)

    assert (client.returncode, test["verdict"], test["outcome"]) == (3, "unknown", "stopped")
    assert test["problems"][-1] == "it was cancelled" and 0.5 < test["elapsed_seconds"] < 50
    assert any(each["name"] == "vector" and each["checks"] > 0 for each in test["tests"])
    assert ({"verdict": "unknown"}, 1) in node.samples("hwfacts_test_verdict")


def test_a_failure_drains_the_node_across_a_restart_until_the_part_passes(daemon, tmp_path):
    machine = one_gpu(tmp_path, h100(name="<b>H100</b>"), stuck_bit=STUCK_BIT)
    node = daemon(env=machine.env, config="[node]\nserial-numbers = yes\n")
    test = run_in(node, *ON_THE_GPU, "--report", tmp_path / "report.html", status=2)

    assert (test["verdict"], test["tests"][0]["subject"]) == ("fail", GPU)
    report = (tmp_path / "report.html").read_text()
    for wanted in (h100()["serial"], f"--seed {test['seed']} --only gpu_memory", "<b>H100", "wrong word"):
        assert wanted in html.unescape(report)
    assert "<b>H100" not in report and "src=" not in report and "http" not in report.replace("http-equiv", "")

    node.stop()
    node.start().wait_for_probes()
    assert findings(node.json("/health")) == [f"test_failed:{GPU}"]
    reason = node.json("/resume")["reason"]
    del machine.machine["stuck_bit"]
    machine.change()
    run_in(node, *ON_THE_GPU, "--job", "17")
    run_hwfacts(node.folder, "check", "--drained-for", reason, status=2)
    run_in(node, *ON_THE_GPU)
    assert findings(node.json("/health")) == []
    assert logged(node.json("/events")) == [("failed", GPU, "critical"), *[("passed", GPU, "info")] * 2]


def test_an_operator_may_clear_a_failure_until_it_happens_anew(hwfacts, tmp_path):
    env = one_gpu(tmp_path, stuck_bit=STUCK_BIT).env
    for ending in (("clear", f"test_failed:{GPU}"), ("baseline", "accept")):
        assert f"gpu_memory on {GPU}" in hwfacts("test", *ON_THE_GPU, env=env, status=2).stdout
        assert findings(hwfacts.json("show", "health", env=env)) == [f"test_failed:{GPU}"]
        hwfacts(*ending, env=env)
        assert findings(hwfacts.json("show", "health", env=env)) == []


def test_an_inhibit_file_keeps_it_from_running_unless_it_is_forced(hwfacts):
    (hwfacts.folder / "state").mkdir()
    (hwfacts.folder / "state/inhibit").touch()
    refused = hwfacts("test", "--json", *BRIEF, status=3)

    assert "inhibit" in refused.stderr and "--force" in refused.stderr
    assert json.loads(refused.stdout)["verdict"] == "unknown"
    assert hwfacts.json("test", "--last", status=3)["outcome"] == "none"
    assert hwfacts.json("test", *BRIEF, "--only", "integer", "--force")["verdict"] == "pass"


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--only", "vectr"], "vector"),
        (["--duration", "10"], "unit"),
        (["--duration", "30d"], "7d"),
        (["--seed", "-1"], "whole number"),
        (["--device", "dimm:A1"], "numa:N"),
        (["--device", "core:99999"], "the cores are"),
        (["--only", "gpu_matrix", "--device", "core:0"], "cannot run on"),
        (["--report", "/no/such/folder.html"], "cannot write"),
        (["--last", "--seed", "1"], "runs no test"),
    ],
)
def test_wrong_usage_is_named_before_anything_runs(hwfacts, arguments, words):
    assert words in hwfacts("test", *arguments, status=64).stderr
    assert not (hwfacts.folder / "state/test.json").exists()


@pytest.mark.long
def test_a_burn_in_shows_progress_and_fails_a_gpu_that_throttles(hwfacts, tmp_path):
    env = one_gpu(tmp_path, h100(reasons=0x20)).env
    assert hwfacts.json("test", *ON_THE_GPU, env=env)["verdict"] == "pass"
    done = hwfacts("test", "--json", "--burn-in", "--duration", "10s", "--device", GPU, env=env, status=2)

    failures = {each["name"]: each["subject"] for each in json.loads(done.stdout)["tests"] if each["verdict"] == "fail"}
    assert failures["throttling"] == GPU
    assert "left" in done.stderr and "too hot" in done.stderr


@pytest.mark.long
def test_after_a_reboot_the_daemon_tests_the_part_by_itself(daemon, tmp_path):
    failure = {"name": "vector", "subject": "core:0", "failed_at": "2026-01-01T00:00:00Z", "boot_id": "old", "count": 1}
    (tmp_path / "state").mkdir()
    state = {"format": "hwfacts-test", "format_version": 1, "data": {"failures": [failure]}}
    (tmp_path / "state/test.json").write_text(json.dumps(state))
    (tmp_path / "state/inhibit").touch()
    node = daemon("--idle-after", "200ms", folder=tmp_path, config=TOLERANT + "[test]\nafter-boot=1s\nmax-memory=32M\n")
    assert findings(node.json("/health")) == ["test_failed:core:0"]

    (tmp_path / "state/inhibit").unlink()
    wait_while_idle(node, lambda _: not findings(node.json("/health")), "the automatic test")
    assert node.json("/test")["automatic"] and logged(node.json("/events")) == [("passed", "node", "info")]


@pytest.mark.long
def test_screening_counts_each_cores_time_and_goes_on_after_a_restart(daemon):
    def seconds():
        return [value for _, value in node.samples("hwfacts_screening_core_seconds_total")]

    node = daemon("--idle-after", "200ms", config=TOLERANT + "[test]\nscreening = 80%\nmax-memory = 32MiB\n")
    assert len(seconds()) == node.json("/topology")["counts"]["cores"]
    wait_while_idle(node, lambda _: min(seconds()) > 0, "a step of screening")
    node.stop()
    assert node.start() and min(seconds()) > 0
