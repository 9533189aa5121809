"""A library that misbehaves costs its own answer, and nothing else."""

import signal
import subprocess
from pathlib import Path

import pytest

from support.programs import BIN, wait_for
from support.standins import StandIns, h100, mi210, nvidia_machine


@pytest.fixture
def standins(tmp_path):
    return StandIns(tmp_path, hip=[mi210()], **nvidia_machine(h100(0), h100(1)))


def backends(node):
    return {backend["name"]: backend for backend in node.json("/gpus")["backends"]}


def wait_for_status(node, name, status):
    return wait_for(lambda: (each := backends(node)[name])["status"] == status and each, f"{name} to be {status}")


def made_up_gpus(node):
    return [gpu for gpu in node.json("/gpus")["gpus"] if gpu["pci_address"].startswith("00e1:")]


def lives(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_the_last_good_answer_stays_through_every_failure(daemon, standins):
    node = daemon(env=standins.env)
    node.wait_for_probes()
    gpus = made_up_gpus(node)
    observed_at = backends(node)["nvml"]["observed_at"]

    for function, fault, words in [
        ("nvmlDeviceGetName", "crash", "crashed with signal 11 (Segmentation fault): giving up"),
        ("nvmlInit_v2", "garble", "garbled"),
        ("load nvml", "exit", "exited with status 0"),
        ("nvmlDeviceGetUUID", "flood", "too large"),
        ("nvmlDeviceGetCount_v2", 999, "error 999"),
        ("nvmlShutdown", "crash", "crashed"),
        ("nvmlInit_v2", "close everything", "before it had answered"),
    ]:
        standins.change(faults={function: fault})
        node.reload()
        wait_for(lambda: words in (backends(node)["nvml"]["detail"] or ""), words)
        now = backends(node)
        assert (now["nvml"]["status"], now["nvml"]["observed_at"]) == ("failed", observed_at)
        assert now["cuda"]["status"] == now["hip"]["status"] == "ok"
        assert made_up_gpus(node) == [{**gpu, "listed": None} for gpu in gpus]

    standins.change(faults={})
    node.reload()
    assert wait_for_status(node, "nvml", "ok")["observed_at"] != observed_at
    assert "giving up" in node.log


@pytest.mark.parametrize("fault", ["print", "fork", "leave a helper", "hang at exit"])
def test_bad_manners_cost_nothing(hwfacts, standins, fault):
    expected = hwfacts.json("show", "gpus", env=standins.env)["gpus"]
    standins.change(faults={"nvmlInit_v2": fault})
    result = hwfacts.json("show", "gpus", env=standins.env)

    assert [gpu["firmware_version"] for gpu in result["gpus"]] == [gpu["firmware_version"] for gpu in expected]
    assert result["backends"][0]["status"] == "ok"
    wait_for(lambda: not any(map(lives, standins.callers("helper"))), "what the library forked to end")


@pytest.mark.parametrize("function, fault", [("load nvml", "hang"), ("nvmlDeviceGetName", "print for ever")])
def test_a_hang_times_out_and_the_probe_is_ended(daemon, standins, function, fault):
    standins.change(faults={function: fault})
    node = daemon("--probe-timeout", "1s", env=standins.env)
    assert wait_for_status(node, "nvml", "timeout")["detail"] == "no answer within 1s"
    wait_for(lambda: not any(Path(f"/proc/{pid}").exists() for pid in standins.callers(function)), "the reaping")
    assert "again" not in node.log


def test_the_daemon_serves_the_rest_while_a_probe_hangs_and_starts_no_second(daemon, standins):
    standins.change(faults={"nvmlInit_v2": "hang"})
    node = daemon("--probe-timeout", "10min", env=standins.env)
    for _ in range(2):
        answered_at = wait_for_status(node, "cuda", "ok")["observed_at"]
        node.reload()
        wait_for(lambda: backends(node)["cuda"]["observed_at"] != answered_at, "CUDA's next answer")

    assert backends(node)["nvml"]["status"] == "pending"
    assert made_up_gpus(node)[0]["compute_units"] == 132
    (pid,) = wait_for(lambda: standins.callers("nvmlInit_v2"), "the probe")
    assert node.stop() == 0
    wait_for(lambda: not lives(pid), "the probe to end")


def test_a_probe_has_nothing_of_the_daemon_and_dies_with_it(daemon, standins):
    standins.change(faults={"nvmlInit_v2": "hang"})
    hiding = dict.fromkeys(["CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "UPMEM_PROFILE_BASE", "WATCHDOG_PID"], "0")
    node = daemon("--probe-timeout", "10min", env={**standins.env, **hiding})
    (pid,) = wait_for(lambda: standins.callers("nvmlInit_v2"), "the probe")
    process = Path(f"/proc/{pid}")

    names = {assignment.split("=")[0] for assignment in (process / "environ").read_text().split("\0")}
    assert "LD_LIBRARY_PATH" in names and not names & set(hiding)
    assert "SigBlk:\t0000000000000000" in (process / "status").read_text()
    wait_for(lambda: len(list((process / "fd").iterdir())) == 4, "only the standard three and the answer's descriptor")
    node.stop(signal.SIGKILL)
    wait_for(lambda: not lives(pid), "the probe to die")


def test_no_library_is_in_the_daemon_and_no_handle_stays_open(daemon, standins):
    node = daemon(env=standins.env)
    node.wait_for_probes()
    assert str(standins.folder) not in Path(f"/proc/{node.process.pid}/maps").read_text()
    assert standins.callers("nvmlShutdown") == standins.callers("nvmlInit_v2")
    assert not any(map(lives, standins.callers("nvmlInit_v2") + standins.callers("cuInit")))


def test_an_inhibit_file_keeps_every_library_unloaded(daemon, standins, tmp_path_factory):
    folder = tmp_path_factory.mktemp("d")
    (folder / "state").mkdir()
    (folder / "state" / "inhibit").touch()
    node = daemon(folder=folder, env=standins.env)
    node.reload()
    assert {(each["status"], "inhibit" in each["detail"]) for each in backends(node).values()} == {("pending", True)}
    assert standins.log.read_text() == ""

    (folder / "state" / "inhibit").unlink()
    wait_for_status(node, "nvml", "ok")


def test_a_lost_gpu_is_named_and_the_others_are_still_described(daemon, standins):
    node = daemon(env=standins.env)
    node.wait_for_probes()
    standins.change(nvml=[h100(0, ecc=[5, 0]), h100(1, error=15)])
    node.reload()

    assert "GPU is lost" in wait_for_status(node, "nvml", "failed")["detail"]
    first, second, _ = made_up_gpus(node)
    assert (first["fault"], first["ecc"]["corrected"], second["fault"]) == (None, 5, "lost")


def test_a_probe_that_is_asked_to_stop_shuts_its_library_down(standins):
    standins.change(faults={"nvmlDeviceGetCount_v2": "hang until a signal"})
    probe = subprocess.Popen([BIN / "hwfacts-probe", "nvml"], env=standins.env, stdout=subprocess.PIPE)
    wait_for(lambda: standins.callers("nvmlDeviceGetCount_v2"), "the library to be reached")
    wait_for(lambda: probe.terminate() or probe.poll() is not None, "the probe to stop")
    assert b"told to stop" in probe.communicate()[0]
    assert standins.callers("nvmlShutdown") == [probe.pid]


@pytest.mark.parametrize("arguments", [[], ["glide"], ["hip", "measure"], ["nvml", "describe", "[]"], ["--what"]])
def test_wrong_usage_of_the_probe(arguments):
    result = subprocess.run([BIN / "hwfacts-probe", *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (64, "")
    assert "hwfacts-probe: " in result.stderr


def test_a_probe_gets_time_to_shut_down_when_the_daemon_stops(daemon, tmp_path):
    probe = tmp_path / "probe"
    probe.write_text(
        f"#!/bin/sh\ncd {tmp_path}\ntrap 'sleep 0.05; : >ended; exit' TERM\n: >started\nsleep 600 & wait\n"
    )
    probe.chmod(0o755)
    node = daemon(config=f"[probe]\nprogram = {probe}\nskip = cuda hip opencl\n")
    wait_for((tmp_path / "started").exists, "the probe")

    assert node.stop() == 0 and (tmp_path / "ended").exists()
