"""What calibration costs a job that starts in the middle of a memory benchmark, and one that runs for long."""

import itertools
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from pairs import Row, interleave
from support.programs import Daemon

JOB = Path(__file__).with_name("yield_job.py")
WATCHED_SECONDS = 20


class Trials:
    """Each trial has a daemon of its own with an empty cache, so that the same steps are due."""

    def __init__(self, folder: Path, mode: str = "idle", config: str | None = None) -> None:
        self.arguments, self.config = ("--calibrate", mode, "--idle-after", "500ms"), config
        self.folders = (folder / str(number) for number in itertools.count())
        self.delays = random.Random(1)

    def job(self, mode: str, cpus: list[int], with_daemon: bool = True) -> dict[str, float]:
        command = [sys.executable, str(JOB), mode, ",".join(map(str, cpus)), str(self.delays.uniform(0, 0.3))]
        if not with_daemon:
            return self._run(command)
        with Daemon(next(self.folders), *self.arguments, config=self.config) as daemon:
            return self._run([*command, str(daemon.process.pid)])

    @staticmethod
    def _run(command: list[str]) -> dict[str, float]:
        # A new session is a new autogroup, against which the workers' low priority counts for nothing.
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True, start_new_session=True).stdout
        return dict(json.loads(output))


def time_row(what: str, seconds: list[float], most_milliseconds: int) -> Row:
    middle, worst = 1000 * median(seconds), 1000 * max(seconds)
    target = f"{most_milliseconds} ms or less"
    return Row(what, f"{middle:.0f} ms", "", f"{worst:.0f} ms at worst", target, worst <= most_milliseconds)


def loss_row(what: str, trials: Trials, pairs: int, cpus: list[int]) -> Row:
    ours, alone = interleave(
        pairs,
        lambda: trials.job("work", cpus)["overrun"],
        lambda: trials.job("work", cpus, with_daemon=False)["overrun"],
    )
    losses = [a - b for a, b in zip(ours, alone)]
    result = f"{median(losses):.2%} ({min(losses):.2%} to {max(losses):.2%})"
    peer = f"no daemon: {1 + median(alone):.3f} s"
    return Row(what, f"{1 + median(ours):.3f} s", peer, result, "under 2%", median(losses) < 0.02)


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def share_rows(folder: Path) -> Iterator[Row]:
    """All benchmarks are due, so each daemon keeps looking for a gap. The second looks as often as any ever does."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True) as job:
        try:
            with (
                Daemon(folder / "usual", "--calibrate", "idle") as usual,
                Daemon(folder / "eager", "--calibrate", "idle", "--idle-after", "1s") as eager,
            ):
                time.sleep(3)
                pids = {"": usual.process.pid, ", with idle-after = 1s": eager.process.pid}
                before = {name: cpu_seconds(pid) for name, pid in pids.items()}
                time.sleep(WATCHED_SECONDS)
                shares = {name: (cpu_seconds(pid) - before[name]) / WATCHED_SECONDS for name, pid in pids.items()}
        finally:
            job.kill()
    for name, share in shares.items():
        yield Row(f"the daemon while a job runs{name}", f"{share:.4%} of a core", "", "", "under 0.05%", share < 0.0005)


def run(pairs: int, folder: Path) -> Iterator[Row]:
    cpus = sorted(os.sched_getaffinity(0))
    trials = Trials(folder)
    seen = [trials.job("watch", [cpu]) for _ in range(pairs) for cpu in (cpus[0], cpus[-1])]
    yield time_row("work stops after a job starts", [trial["stop"] for trial in seen], 50)
    yield time_row("memory is back after a job starts", [trial["memory"] for trial in seen], 100)
    yield loss_row("a 1 s job on one CPU", trials, pairs, cpus[:1])
    yield loss_row("a 1 s job on every CPU", trials, pairs, cpus)
    yield from share_rows(folder)
