"""What screening costs a job that starts in the middle of a step, by the method of bench_yield.py."""

import os
from collections.abc import Iterator
from pathlib import Path

from bench_yield import Trials, time_row
from pairs import Row


def run(pairs: int, folder: Path) -> Iterator[Row]:
    cpus = sorted(os.sched_getaffinity(0))
    trials = Trials(folder, mode="off", config="[test]\nscreening = 100%\n")
    seen = [trials.job("watch", [cpu]) for _ in range(pairs) for cpu in (cpus[0], cpus[-1])]
    yield time_row("screening stops after a job starts", [trial["stop"] for trial in seen], 50)
    yield time_row("screening's memory is back after a job starts", [trial["memory"] for trial in seen], 100)
