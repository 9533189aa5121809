"""The log of events, on a recording of a server with 8 GPUs: from a record to /health, a storm, and the cost at rest."""

import ctypes
import subprocess
import sys
import time
from statistics import median

from pairs import Row
from support.kernel_log import KernelLog, aer, edac, xid
from support.machines import gpu_server
from support.measure import megabytes, status_bytes
from support.programs import Daemon, wait_for

STORM_RECORDS = 1_000_000
REST_SECONDS = 30
# One refresh is timed by itself, and counts as often as it comes by default.
REFRESH_SECONDS = 300


def cpu_seconds(pid):
    """Of all threads, ended ones too, and finer than /proc has it."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def is_critical(node):
    return node.json("/health")["status"] == "critical"


def latency_row(pairs, node, kernel, gpu):
    seconds = []
    for _ in range(pairs * 4):
        time.sleep(0.2)
        start = time.perf_counter()
        kernel.write(xid(gpu, 79))
        wait_for(lambda: is_critical(node), "the finding", interval=0.001)
        seconds.append(time.perf_counter() - start)
        node.post("/clear?finding=hardware_error")
    ours = f"{median(seconds) * 1000:.1f} ms, at worst {max(seconds) * 1000:.1f} ms"
    return Row("a kernel record to /health", ours, target="100 ms or less", met=max(seconds) <= 0.1)


def storm_text(number, gpus):
    gpu = gpus[number // 4 % len(gpus)]
    texts = (
        xid(gpu, 13),
        aer(gpu, "Corrected", "nvidia"),
        edac(f"DIMM_A{number // 4 % 24 + 1}", "CE"),
        f"audit: type=1400 audit({number}.0:1): apparmor=DENIED operation=open",
    )
    return texts[number % 4]


def storm_rows(node, kernel, gpus):
    pid, slowest = node.process.pid, 0
    resident, cpu = status_bytes(pid), cpu_seconds(pid)
    with open(f"/proc/{pid}/clear_refs", "w") as file:
        file.write("5")
    for first in range(0, STORM_RECORDS, 20_000):
        texts = [storm_text(number, gpus) for number in range(first, first + 20_000)]
        if first == STORM_RECORDS // 2:
            texts[1234] = xid(gpus[5], 79)
        kernel.write(*texts)
        start = time.perf_counter()
        assert node.request("/metrics").status == 200
        slowest = max(slowest, time.perf_counter() - start)
    kernel.write(xid(gpus[0], 43))
    wait_for(lambda: any(event["code"] == "43" for event in node.json("/events")["events"]), "the end", interval=0.1)

    cpu, grown = cpu_seconds(pid) - cpu, status_bytes(pid, "VmHWM") - resident
    found = [finding["subject"] for finding in node.json("/health")["findings"] if finding["severity"] == "critical"]
    yield Row("a storm of a million records: CPU", f"{cpu:.2f} s", target="under 3 s", met=cpu < 3)
    yield Row("the same: more memory at the peak", megabytes(grown), target="5 MB or less", met=grown <= 5e6)
    yield Row(
        "the same: critical findings", ", ".join(found), target="the one real fault", met=found == [f"gpu:{gpus[5]}"]
    )
    yield Row("the same: the slowest /metrics", f"{slowest * 1000:.0f} ms")


def share_of_a_core(node):
    pid = node.process.pid
    start = cpu_seconds(pid)
    time.sleep(REST_SECONDS)
    rested = cpu_seconds(pid)
    node.reload()
    return (rested - start) / REST_SECONDS + (cpu_seconds(pid) - rested) / REFRESH_SECONDS


def rest_rows(what, node):
    time.sleep(2)
    share = share_of_a_core(node)
    resident = status_bytes(node.process.pid)
    yield Row(f"{what}: CPU", f"{share:.4%} of a core", target="under 0.05%", met=share < 0.0005)
    yield Row(f"{what}: resident memory", megabytes(resident), target="10 MB or less", met=resident <= 10e6)


def run(pairs, folder):
    machine = gpu_server(folder / "tree")
    kernel = KernelLog(machine)
    with Daemon(folder / "recorded", "--sysroot", machine) as node:
        gpus = [gpu["pci_address"] for gpu in node.json("/gpus")["gpus"]]
        yield from rest_rows("at rest, with 8 GPUs", node)
        yield from storm_rows(node, kernel, gpus)
        node.post("/clear?finding=hardware_error")
        yield latency_row(pairs, node, kernel, gpus[0])

    # With a file of its own, it reads this machine's kernel log where that is allowed.
    (folder / "site.conf").write_text("")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as job:
        try:
            with Daemon(folder / "live", "--config", folder / "site.conf", "--calibrate", "idle") as node:
                node.wait_for_probes()
                yield from rest_rows("beside a job, on this machine", node)
        finally:
            job.kill()
