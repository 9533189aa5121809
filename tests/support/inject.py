"""Runs a program under the fault injector of tests/inject."""

import json
import re
import subprocess
import time
from dataclasses import dataclass

from .programs import BIN, BUILD, private_environment

INJECTOR = BUILD / "tests/inject/inject"

# Each class of instruction, and the CPU flag without which no program has one.
INSTRUCTIONS = {
    "fma": "fma",
    "vector-add": "sse2",
    "vector-multiply": "sse2",
    "divide": "sse2",
    "scalar": "sse2",
    "vector-integer": "sse2",
    "shuffle": "sse2",
    "integer-multiply": "sse2",
    "integer-divide": "sse2",
    "crc": "sse4_2",
    "aes": "aes",
    "sha": "sha_ni",
    "carryless": "pclmulqdq",
    "copy": "sse2",
    "atomic": "sse2",
}
MEMORY_FAULTS = ["memory", "stuck-bit"]


def instruction_classes():
    with open("/proc/cpuinfo") as file:
        flags = set(file.read().split())
    return [name for name, flag in INSTRUCTIONS.items() if flag in flags]


@dataclass
class Fault:
    kind: str
    cpu: int
    seed: int = 1
    data_bits: int = 0

    def __str__(self):
        return self.kind + " for some data" * bool(self.data_bits)

    def command(self, *program):
        return list(map(str, [INJECTOR, self.kind, self.cpu, self.seed, self.data_bits, *program]))


@dataclass
class Outcome:
    """Of `hwfacts test`. blamed has the subjects that failed, and cpus those of the cores among them."""

    status: int
    seconds: float
    flips: int
    blamed: set
    cpus: set

    @property
    def found(self):
        return self.status == 2

    def blames_wrong_core(self, fault):
        cores = [subject for subject in self.blamed if subject.startswith("core:")]
        return len(cores) > (fault.kind not in MEMORY_FAULTS and fault.cpu in self.cpus)


def run_test_with(fault, folder, *arguments):
    start = time.monotonic()
    command = fault.command(BIN / "hwfacts", "test", "--local", "--json", *arguments)
    result = subprocess.run(command, env=private_environment(folder), capture_output=True, text=True, timeout=300)
    tests = json.loads(result.stdout)["tests"] if result.returncode in (0, 2, 3) else []
    failed = [test for test in tests if test["verdict"] == "fail"]
    return Outcome(
        status=result.returncode,
        seconds=time.monotonic() - start,
        flips=int(re.search(r"inject: (\d+) flips", result.stderr)[1]),
        blamed={test["subject"] for test in failed},
        cpus={cpu for test in failed if test["subject"].startswith("core:") for cpu in test["cpus"]},
    )
