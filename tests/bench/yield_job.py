"""A job for bench_yield.py, which starts while the daemon measures and reports what it saw, as JSON.

usage: yield_job.py watch|work CPUS DELAY [PID]

It waits until the daemon with that PID holds a buffer, and then for DELAY seconds. With "watch" it spins on the first
CPU and times the daemon's retreat. With "work" it computes for one second on each CPU and reports the worst overrun.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

BUFFER_BYTES = 48 << 20
PATIENCE_SECONDS = 20


def holds_buffer(pid: int) -> bool:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") > BUFFER_BYTES


def has_workers(pid: int) -> bool:
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            if re.search(r"\(hwfacts-(worker|test)\) R", (task / "stat").read_text()):
                return True
        except OSError:
            continue
    return False


def await_benchmark(pid: int, delay: float) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.01)
        if holds_buffer(pid):
            time.sleep(delay)
            if holds_buffer(pid) and has_workers(pid):
                return
    sys.exit("the daemon was never caught measuring memory; is the machine idle?")


def watch(pid: int) -> dict[str, float]:
    """The last moments, within half a second, at which a worker could run and at which the buffer was there."""
    start = time.monotonic()
    seen = {"stop": 0.0, "memory": 0.0}
    while time.monotonic() < start + 0.5:
        for name, lingers in (("stop", has_workers), ("memory", holds_buffer)):
            if lingers(pid):
                seen[name] = time.monotonic() - start
    return seen


def overrun(start: float) -> float:
    """By how much one second of computing outlasts a second from start."""
    begun = time.thread_time()
    while time.thread_time() < begun + 1:
        pass
    return time.monotonic() - start - 1


def start_rank(cpu: int) -> tuple[int, int]:
    """A process that waits for the start time on one pipe, and writes its overrun to another."""
    (start_in, start_out), (result_in, result_out) = os.pipe(), os.pipe()
    if os.fork() == 0:
        os.close(start_out)
        os.sched_setaffinity(0, {cpu})
        if start := os.read(start_in, 64):
            os.write(result_out, str(overrun(float(start))).encode())
        os._exit(0)
    return start_out, result_in


def main() -> None:
    mode, cpus, delay = sys.argv[1], [int(cpu) for cpu in sys.argv[2].split(",")], float(sys.argv[3])
    pid = int(sys.argv[4]) if len(sys.argv) > 4 else 0
    ranks = [start_rank(cpu) for cpu in cpus[1:]] if mode == "work" else []
    os.sched_setaffinity(0, {cpus[0]})
    if pid:
        await_benchmark(pid, delay)
    if mode == "watch":
        print(json.dumps(watch(pid)))
        return
    start = time.monotonic()
    for start_out, _ in ranks:
        os.write(start_out, str(start).encode())
    overruns = [overrun(start)] + [float(os.read(result_in, 64)) for _, result_in in ranks]
    print(json.dumps({"overrun": max(overruns)}))


if __name__ == "__main__":
    main()
