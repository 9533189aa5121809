"""The plans of the largest servers: how long they would take, and how soon a job gets their largest buffer back."""

import os
import re
import subprocess
import time
from pathlib import Path
from statistics import median

from pairs import Row
from support.programs import BUILD

GIB = 1 << 30
PLAN = r"^plan of (.+): steps=(\d+) first_look=(\S+) seconds=(\S+) longest=(\S+) buffer_bytes=(\d+)"
# As many as free a buffer at most, in lib/base/pages.c.
FREEING_THREADS = 48


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def fitting(size):
    """A buffer takes at most half of what is free."""
    available = int(re.search(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024
    return min(size, int(0.48 * available) >> 26 << 26)


def seconds_until_back(holder, size):
    """This process is the job: it sleeps until the buffer is whole, and then spins until it is gone."""
    deadline = time.monotonic() + 300
    while resident_bytes(holder.pid) < 0.99 * size:
        if holder.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError("the buffer was never filled; is the machine idle?")
        time.sleep(0.1)
    start = time.monotonic()
    while resident_bytes(holder.pid) > 32 << 20 and time.monotonic() < start + 10:
        pass
    return time.monotonic() - start


def release_row(what, size, pages, trials, is_judged):
    with subprocess.Popen([BUILD / "tests/bench/hold_buffer", str(size), pages], start_new_session=True) as holder:
        try:
            milliseconds = [1000 * seconds_until_back(holder, size) for _ in range(trials)]
        finally:
            holder.kill()
    what = f"memory is back after a job starts: {size / GIB:.2f} GiB in {pages} pages, {what}"
    row = Row(what, f"{median(milliseconds):.0f} ms", result=f"{max(milliseconds):.0f} ms at worst")
    if is_judged:
        row.target, row.met = "100 ms or less", max(milliseconds) <= 100
    return row


def run(pairs, folder):
    program = BUILD / "tests/unit/calibrate_plan"
    if not program.exists():
        yield Row("plans of large servers", "skipped: build with -DHWFACTS_TESTS=ON")
        return
    plans = re.findall(PLAN, subprocess.run([program], capture_output=True, text=True).stdout, re.M)
    for name, steps, first_look, seconds, longest, _ in plans:
        parts = f"{steps} steps of up to {longest} s; {first_look} s without further windows"
        yield Row(f"the plan for {name}, estimated", f"{seconds} s", "", parts, "60 s or less", float(seconds) <= 60)

    largest, cpus = max(int(plan[-1]) for plan in plans), len(os.sched_getaffinity(0))
    share = fitting(largest * min(cpus, FREEING_THREADS) // FREEING_THREADS)
    # A hypervisor may take half a minute to back so much fresh memory.
    yield release_row(f"for the plans' {largest / GIB:.0f} GiB", fitting(largest), "huge", min(pairs, 3), True)
    yield release_row("as much for each freeing thread as on those servers", share, "small", pairs, True)
    yield release_row(f"on {cpus} CPUs alone", fitting(largest), "small", 1, False)
