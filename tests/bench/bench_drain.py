"""From a record in the kernel's log to a drained node in the real Slurm, which runs no health check of its own."""

import os
import random
import subprocess
import time
from statistics import median

from pairs import Row
from support.programs import BIN, SOURCE, Daemon, find_program, wait_for
from support.slurm import NODE, PROGRAMS, Slurm
from support.watched import WatchedNode

WHAT = "a kernel record to a drained node in Slurm"
TARGET_SECONDS = 2


def seconds_to_drain(slurm, folder):
    node = WatchedNode(folder)
    node.machine.write("proc/sys/kernel/random/boot_id", "5ec2e700-0000-4000-8000-000000000001")
    node.machine.write("dev/kmsg", "6,1,0,-;Linux version 6.1.0")
    with Daemon(folder, *node.options) as daemon:
        env = {**daemon.env, "SLURM_CONF": str(slurm.conf), "PATH": f"{BIN}:{os.environ['PATH']}"}
        programs = SOURCE / "packaging/slurm"
        command = [programs / "hwfacts-on-change", "--file", daemon.control.with_name("status")]
        command += [programs / "hwfacts-slurm-health", "--url", daemon.control_url, "--node", NODE]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as waiting:
            try:
                waiting.stdout.readline()
                # hwfacts-on-change looks twice a second, and a fault comes at any point between.
                time.sleep(1 + random.random() / 2)
                start = time.monotonic()
                with (node.machine.path / "dev/kmsg").open("a") as log:
                    log.write(f"4,2,900000000,-;NVRM: Xid (PCI:{node.GPU[:-2]}): 79, GPU has fallen off the bus.\n")
                wait_for(lambda: "DRAIN" in slurm.node()["State"], "the drain", interval=0.02)
                return time.monotonic() - start
            finally:
                waiting.terminate()


def run(pairs, folder):
    if not all(map(find_program, PROGRAMS)):
        yield Row(WHAT, "skipped: Slurm is not installed")
        return
    taken = []
    with Slurm(folder / "s") as slurm:
        for index in range(pairs):
            taken.append(seconds_to_drain(slurm, folder / str(index)))
            slurm.run("scontrol", "update", f"NodeName={NODE}", "State=RESUME")
    yield Row(
        WHAT,
        f"{median(taken):.2f} s, at worst {max(taken):.2f} s",
        "a health check every 300 s: 150 s on average",
        "",
        f"{TARGET_SECONDS} s or less",
        max(taken) <= TARGET_SECONDS,
    )
