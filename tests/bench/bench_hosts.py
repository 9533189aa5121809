"""`hwfacts fleet --hosts` on 1,000 ports of loopback, each with the facts of a node with 256 threads and 8 GPUs."""

import json
import subprocess
import time
from statistics import median

from pairs import Row
from support.calibration import figure, write_calibration
from support.fleet import measured_figures
from support.machines import gpu_server
from support.many_nodes import Servers, answers, answers_packed, hangs, trickles
from support.measure import megabytes
from support.programs import BIN, Daemon, private_environment

NODES = 1000
TIMEOUT = 2
HISTORY = 8


def all_figures(facts):
    """Those that are compared, those of each core and of each pair, and a history for each."""
    cores = [f"core:{core['id']}" for core in facts["topology"]["cores"]]
    numa_nodes = [f"numa:{node['id']}" for node in facts["topology"]["numa_nodes"]]
    gpus = [f"gpu:{gpu['pci_address']}" for gpu in facts["gpus"]["gpus"]]
    keys = [
        (entry["result"]["name"], entry["result"]["value"], entry["result"]["device"], None)
        for entry in measured_figures(facts)
    ]
    for name in ("fp64_scalar", "fp64_simd", "fp32_simd", "clock", "clock_simd"):
        keys += [(name, 3.1234567e9, core, None) for core in cores]
    for name, value, parts in [
        ("numa_bandwidth", 3e10, numa_nodes),
        ("numa_latency", 1e-7, numa_nodes),
        ("peer_copy", 3e11, gpus),
    ]:
        keys += [(name, value, part, peer) for part in parts for peer in parts]
    return [figure(name, value, device, [value] * (HISTORY - 1), peer=peer) for name, value, device, peer in keys]


def real_documents(folder):
    """/facts in brief and whole."""
    machine = gpu_server(folder / "tree")
    with Daemon(folder, "--sysroot", machine) as node:
        facts = node.json("/facts")
    write_calibration(folder / "state", all_figures(facts), fingerprint=facts["calibration"]["fingerprint"])
    with Daemon(folder, "--sysroot", machine, "--state-dir", folder / "state") as node:
        return node.request("/facts", headers={"Prefer": "return=minimal"}).body, node.request("/facts").body


def one_run(folder, hosts, *options):
    """Returns seconds, the most resident bytes, and how many nodes answered. It has 1,024 descriptors."""
    command = [
        "prlimit",
        "--nofile=1024:1024",
        "time",
        "-f%M",
        "-o",
        folder / "peak",
        BIN / "hwfacts",
        "fleet",
        "--json",
    ]
    start = time.perf_counter()
    done = subprocess.run([*command, "--hosts", hosts, *options], env=private_environment(folder), capture_output=True)
    seconds = time.perf_counter() - start
    answered = NODES - len(json.loads(done.stdout)["unreachable"])
    return seconds, int((folder / "peak").read_text().split()[-1]) * 1024, answered


def measure(pairs, folder, behaviours, expected, *options):
    with Servers(behaviours) as servers:
        runs = [one_run(folder, servers.hosts, *options) for _ in range(pairs)]
    assert all(answered == expected for _, _, answered in runs), runs
    return median(seconds for seconds, _, _ in runs), max(peak for _, peak, _ in runs)


def run(pairs, folder):
    brief, whole = real_documents(folder)
    nodes = [answers_packed(brief.replace(b'"node01"', b'"n%04d"' % number)) for number in range(NODES)]
    yield Row("one node's facts", f"{len(brief) / 1e3:.0f} kB in brief, {len(whole) / 1e3:.0f} kB whole")

    seconds, peak = measure(pairs, folder, nodes, NODES)
    yield Row("1,000 nodes", f"{seconds:.2f} s", target="2 s or less", met=seconds <= 2)
    yield Row("its resident memory", megabytes(peak), target="200 MB or less", met=peak <= 200e6)

    seconds, _ = measure(1, folder, [hangs, trickles] * (NODES // 2), 0, "--timeout", f"{TIMEOUT}s")
    yield Row(
        f"1,000 that hang or trickle, with a timeout of {TIMEOUT} s",
        f"{seconds:.2f} s",
        target="one timeout",
        met=seconds < 1.5 * TIMEOUT,
    )

    for what, behaviour in [
        ("of the first release", answers_packed(whole)),
        ("as files of a web server", answers(whole)),
    ]:
        seconds, peak = measure(1, folder, [behaviour] * NODES, NODES, "--timeout", "1min")
        yield Row(
            f"1,000 whole documents, {what}",
            f"{seconds:.2f} s, {megabytes(peak)}",
            target="200 MB or less",
            met=peak <= 200e6,
        )
