"""Scrapes while one file hangs for ever. strace holds the file, and slows every other call of the daemon too."""

import http.client
import os
import time
from pathlib import Path
from statistics import quantiles

from pairs import Row
from support.hangs import ALL, READS, hanging
from support.programs import Daemon, exchange, run_hwfacts
from support.watched import WatchedNode

# Longer than the default file-timeout, so that the time before the daemon gives the file up is in it too.
SECONDS = 8


def p99_seconds(port):
    taken = []
    end = time.monotonic() + SECONDS
    while (start := time.monotonic()) < end:
        assert exchange(http.client.HTTPConnection("127.0.0.1", port, timeout=SECONDS), "/metrics").status == 200
        taken.append(time.monotonic() - start)
        time.sleep(0.005)
    return quantiles(taken, n=100)[98]


def run(pairs, folder):
    node = WatchedNode(folder)
    reference, textfile = folder / "reference.json", folder / "hwfacts.prom"
    reference.write_text(run_hwfacts(folder, "baseline", "export", *node.options).stdout)
    config = f"[node]\nrefresh = 1s\n[health]\nreference = {reference}\n[files]\ntextfile = {textfile}\n"

    def measure(path, calls):
        with Daemon(folder / "served", *node.options, config=config) as served:
            with hanging(served.process.pid, path, calls):
                return p99_seconds(served.port), len(os.listdir(f"/proc/{served.process.pid}/task"))

    unhindered, _ = measure(folder / "a file that nothing reads", ALL)
    for what, path, calls in (
        ("the reference", reference, ALL),
        ("a card's attribute", (Path(str(node.machine)) / "sys/class/net/eth0/speed").resolve(), READS),
        ("the textfile's fsync", None, "fsync"),
    ):
        seconds, threads = measure(path, calls)
        yield Row(
            f"/metrics at the 99th percentile while {what} hangs",
            f"{seconds * 1000:.1f} ms, {threads} threads",
            f"nothing hangs: {unhindered * 1000:.1f} ms",
            f"{seconds / unhindered:.2f}x",
            "10 ms or less",
            seconds <= 0.01,
        )
