"""Whichever file hangs, the daemon serves, feeds the watchdog, names the file, and ends at SIGTERM."""

import contextlib
import os
import socketserver
import threading
import time
from pathlib import Path

import pytest

from support.hangs import ALL, READS, hanging, strace
from support.programs import find_program, wait_for
from support.watched import WatchedNode

pytestmark = pytest.mark.skipif(not find_program("strace"), reason="strace is not installed")
CONFIG = "[node]\nfile-timeout = 500ms\nrefresh = 200ms\n"


@contextlib.contextmanager
def hang(served, path, calls):
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(hanging(served.process.pid, path, calls))
        except PermissionError as error:
            pytest.skip(f"this user may not trace the daemon: {error}")
        yield


def timeouts(served):
    return {each["subject"]: each for each in served.json("/health")["findings"] if each["code"] == "source_timeout"}


def wait_until_named(served, source):
    return wait_for(lambda: timeouts(served).get(f"source:{source}"), f"the source {source} to be named")


def codes(served):
    return [finding["code"] for finding in served.json("/health")["findings"]]


def speed_file(node):
    return (Path(str(node.machine)) / "sys/class/net/eth0/speed").resolve()


@pytest.fixture
def watched(daemon, hwfacts, tmp_path):
    node = WatchedNode(tmp_path)
    node.reference, node.textfile = tmp_path / "reference.json", tmp_path / "hwfacts.prom"
    node.reference.write_text(hwfacts("baseline", "export", *node.options).stdout)
    config = f"{CONFIG}[health]\nreference = {node.reference}\n[files]\ntextfile = {node.textfile}\n"
    node.start = lambda **more: node.serve(daemon, config=config, **more).daemon
    return node


@pytest.fixture
def manager():
    """Stands for systemd, and counts how often the watchdog is fed."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.server.feedings += self.request[0] == b"WATCHDOG=1"

    with socketserver.UnixDatagramServer(f"\0hwfacts-{os.getpid()}", Handler) as server:
        server.feedings = 0
        server.env = {"NOTIFY_SOCKET": f"@hwfacts-{os.getpid()}", "WATCHDOG_USEC": 400_000}
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "source, calls, path_of, words",
    [
        ("reference", ALL, lambda node: node.reference, "reference.json"),
        ("discovery", READS, speed_file, "speed"),
        ("textfile", "fsync", lambda node: node.textfile.with_name(".hwfacts.prom.new"), "hwfacts.prom"),
        ("findings", "fsync", lambda node: node.state / ".findings.json.new", "state"),
        ("baseline", ALL, lambda node: node.state / "baseline.json", "baseline.json"),
        ("inhibit", ALL, lambda node: node.state / "inhibit", "inhibit"),
    ],
)
def test_one_file_costs_one_thread_and_all_else_goes_on(watched, manager, source, calls, path_of, words):
    served = watched.start(env=manager.env)

    with hang(served, path_of(watched), calls):
        watched.machine.remove_device(watched.GPU)
        finding = wait_until_named(served, source)
        assert finding["severity"] == "unknown" and words in finding["message"]

        watched.machine.set_ecc(uncorrected=1)
        wait_for(lambda: {"gpu_missing", "ecc_uncorrected"} <= set(codes(served)), "faults")
        before = manager.feedings
        wait_for(lambda: manager.feedings >= before + 6, "the watchdog to be fed")
        assert served.request("/metrics").status == 200
        wait_for(lambda: len(os.listdir(f"/proc/{served.process.pid}/task")) == 2, "two threads")

        served.process.terminate()
        wait_for(lambda: has_exited(served.process.pid), "the daemon to end")
    assert served.process.wait() == 0


def has_exited(pid):
    """Its main thread has; the tracer may keep the others."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"


def test_the_finding_clears_when_the_file_answers(watched):
    served = watched.start()
    with hang(served, speed_file(watched), READS):
        wait_until_named(served, "discovery")
        assert codes(served) == ["source_timeout"]
    wait_for(lambda: served.json("/health")["status"] == "ok", "the finding to clear")


def test_it_starts_with_a_file_that_hangs_and_knows_all_else(watched):
    served = watched.start(prefix=[*strace(speed_file(watched), READS), "-D"])
    tracer = int(Path(f"/proc/{served.process.pid}/status").read_text().split("TracerPid:")[1].split()[0])
    try:
        assert codes(served) == ["source_timeout"]
        assert len(served.json("/gpus")["gpus"]) == 2
    finally:
        os.kill(tracer, 9)


def test_a_reload_that_hangs_keeps_the_old_configuration(watched):
    served = watched.start()
    with hang(served, served.config, ALL):
        served.reload()
        assert "kept the old configuration" in served.log and "source:configuration" in timeouts(served)


def test_an_acceptance_that_cannot_be_written_says_so(watched, hwfacts):
    served = watched.start()
    with hang(served, None, "fsync"):
        assert "has not ended" in hwfacts("baseline", "accept", "--url", served.control_url, status=3).stderr


def test_nothing_is_measured_while_a_sign_of_jobs_hangs(daemon):
    served = daemon("--calibrate", "idle", "--idle-after", "3s", config=CONFIG)
    with hang(served, "/proc/stat", READS):
        wait_until_named(served, "idle")
        wait_for(lambda: served.json("/calibration")["state"] == "blocked", "calibration to be blocked")
        time.sleep(3)
        assert served.json("/calibration")["results"] == []
