"""The baseline outlives SIGKILL, a disk that takes no writes, other processes, and later releases."""

import fcntl
import json
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.calibration import figure, fingerprint_of, write_calibration
from support.programs import BIN, SOURCE, Daemon, private_environment, wait_for
from support.watched import WatchedNode

FORMAT_1 = SOURCE / "tests/fixtures/state-format-1"


def assert_holds(served, stored, place=""):
    """A later release may add keys, and must keep every value."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(served.get(key), value, f"{place}.{key}")
    elif isinstance(stored, list):
        assert len(served) == len(stored), place
        for index, value in enumerate(stored):
            assert_holds(served[index], value, f"{place}[{index}]")
    else:
        assert stored is None or served == stored, place


def read_state(node, name):
    return json.loads((node.state / f"{name}.json").read_text())["data"]


def kill_while_writing(command, env, state, delay):
    """Kills the program delay seconds after it has begun to change the state directory."""
    before = {path: path.stat().st_mtime_ns for path in [state, *state.iterdir()]}

    def has_begun():
        try:
            return any(path.stat().st_mtime_ns != mtime for path, mtime in before.items())
        except FileNotFoundError:
            return True

    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(has_begun, "a write", interval=0)
            time.sleep(delay)
        finally:
            process.kill()


def test_200_sigkills_around_writes_neither_lose_nor_replace_the_baseline(hwfacts, tmp_path_factory):
    chance = random.Random(8)
    node = WatchedNode(tmp_path_factory.mktemp("n"))
    daemon = Daemon(tmp_path_factory.mktemp("d"), *node.options)
    hwfacts("check", *node.options)
    first = read_state(node, "baseline")
    node.lose_gpu()
    fingerprint = fingerprint_of(node.machine)

    figures = []
    for number in range(200):
        # A new figure has the baseline written again, and a new count of errors the findings.
        news = figure("memory_read", 1e11, method=f"method {number}")
        write_calibration(node.state, [news], fingerprint=fingerprint)
        node.machine.set_ecc(uncorrected=number + 1)
        kill_while_writing(daemon.command, daemon.env, node.state, chance.choice([0, chance.expovariate(1000)]))

        baseline = read_state(node, "baseline")
        assert {**baseline, "figures": []} == first
        assert baseline["figures"][: len(figures)] == figures
        figures = baseline["figures"]

    findings = hwfacts.json("check", *node.options, status=2)["findings"]
    assert [finding["code"] for finding in findings] == ["gpu_missing", "ecc_uncorrected"]
    assert not list(node.state.glob("*.unreadable-*"))


def test_a_killed_acceptance_leaves_the_old_baseline_or_the_new(hwfacts, tmp_path):
    chance = random.Random(9)
    node = WatchedNode(tmp_path)
    hwfacts("check", *node.options)
    command = [BIN / "hwfacts", "baseline", "accept", *node.options]

    for _ in range(30):
        old = read_state(node, "baseline")
        kill_while_writing(command, private_environment(hwfacts.folder), node.state, chance.expovariate(1000))
        new = read_state(node, "baseline")
        assert new == old or json.loads((node.state / "baseline.json.previous").read_text())["data"] == old
        hwfacts("check", *node.options)


def test_processes_that_start_together_agree_on_one_baseline(daemon, hwfacts, tmp_path):
    node = WatchedNode(tmp_path)
    with ThreadPoolExecutor(6) as pool:
        runs = [pool.submit(hwfacts, "check", *node.options) for _ in range(6)]
        served = node.serve(daemon).daemon
    assert all(run.result().stdout.startswith("HWFACTS OK") for run in runs)
    served.reload()
    assert served.json("/baseline")["taken_at"] == read_state(node, "baseline")["taken_at"]

    node.lose_gpu()
    assert served.json("/health")["status"] == "critical"
    accepted = hwfacts.json("baseline", "accept", *node.options)
    served.reload()
    assert (served.json("/baseline"), served.json("/health")["status"]) == (accepted, "ok")
    assert not list(node.state.glob("*.unreadable-*"))


@pytest.mark.parametrize(
    "damage, repair, cause",
    [
        ("! cat /dev/zero >filler", "rm filler", "No space left"),
        ("mount -o remount,bind,ro .", "mount -o remount,bind,rw .", "Read-only"),
    ],
    ids=["full", "read-only"],
)
def test_a_disk_that_takes_no_writes_loses_nothing_and_is_written_later(
    daemon, hwfacts, tmp_path, damage, repair, cause
):
    node = WatchedNode(tmp_path)
    node.state.mkdir()
    mount = 'mount -t tmpfs -o size=256k none "$0" && exec "$@"'
    on_a_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, str(node.state)]
    if subprocess.run([*on_a_small_disk, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a file system in a namespace of their own")
    served = node.serve(daemon, prefix=on_a_small_disk).daemon
    disk = Path(f"/proc/{served.process.pid}/root{node.state}")

    def on_the_disk(script):
        enter = ["nsenter", f"--target={served.process.pid}", "--user", "--mount", "--preserve-credentials"]
        subprocess.run([*enter, "sh", "-c", f'cd "$0" && {script}', node.state], check=True)

    baseline = (disk / "baseline.json").read_text()
    on_the_disk(damage)
    node.lose_gpu()
    assert cause in hwfacts("baseline", "accept", "--url", served.control_url, status=3).stderr
    served.reload()
    assert served.json("/health")["status"] == "critical"
    assert served.log.count("findings.json stays in memory") == 1
    assert (disk / "baseline.json").read_text() == baseline

    on_the_disk(repair)
    served.reload()
    assert "gpu_missing" in (disk / "findings.json").read_text()


def test_the_state_of_format_1_opens_whole(hwfacts, tmp_path):
    shutil.copytree(FORMAT_1, tmp_path / "state", ignore=shutil.ignore_patterns("README.md"))
    node = WatchedNode(tmp_path)
    stored = {name: read_state(node, name) for name in ("baseline", "findings", "calibration")}
    # Only the stored finding can tell that this link has lost lanes.
    node.machine.set_link(node.GPU, generation=1, width=8)

    facts = hwfacts.json("show", *node.options)
    assert facts["health"]["class"] == stored["baseline"]["class"]
    assert_holds(facts["health"]["findings"][0], stored["findings"]["findings"][0])
    assert [finding["code"] for finding in facts["health"]["findings"]] == ["pcie_link_degraded", "slow"]
    assert_holds(hwfacts.json("baseline", *node.options), stored["baseline"])

    entries = stored["calibration"]["machines"][0]["entries"]
    served = {(series["name"], series["device"]): series["samples"] for series in facts["calibration"]["history"]}
    assert served == {
        (each["result"]["name"], each["result"]["device"]): [{"uncertainty": None} | old for old in each["history"]]
        for each in entries
    }
    assert None not in facts["calibration"]["summary"].values()
    assert not list(node.state.glob("*.unreadable-*"))


def test_the_daemon_answers_while_it_waits_for_a_foreign_lock(daemon, tmp_path):
    node = WatchedNode(tmp_path)
    served = node.serve(daemon).daemon

    with (node.state / ".lock").open() as lock, ThreadPoolExecutor() as pool:
        fcntl.flock(lock, fcntl.LOCK_EX)
        accepted = pool.submit(served.post, "/baseline")
        threads = Path(f"/proc/{served.process.pid}/task")
        wait_for(lambda: len(list(threads.iterdir())) > 1 and served.request("/metrics").status == 200, "a writer")
        assert "locked" in accepted.result().json()["error"]
    assert served.post("/baseline").status == 200
