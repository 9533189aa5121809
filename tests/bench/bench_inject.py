"""Injected faults that `hwfacts test`, stress-ng and stressapptest find in 10 s. Five pairs make one round."""

import os
import re
import subprocess
import tempfile

from pairs import Row
from support.inject import INJECTOR, MEMORY_FAULTS, Fault, instruction_classes, run_test_with
from support.programs import find_program

SECONDS = 10
DATA_BITS = 5

# Those of its stressors for CPUs and memory that can verify, as of 0.15.
STRESSORS = "cpu regs hash crypt zlib memcpy cacheline vm".split()
STRESS_NG = ["--verify", "--timeout", SECONDS, *(word for name in STRESSORS for word in (f"--{name}", 1))]
STRESSAPPTEST = ["-s", SECONDS, "-M", 2048, "-W", "--cc_test"]
PEERS = {
    "stress-ng": (STRESS_NG, r"fail:|error:|unsuccessful run|terminated on signal|SIGSEGV"),
    "stressapptest": (STRESSAPPTEST, r"Hardware Error|Report Error|Process Error|Status: FAIL"),
}


def faults(rounds):
    cpus = sorted(os.sched_getaffinity(0))
    kinds = [(name, bits) for name in instruction_classes() for bits in (0, DATA_BITS)]
    kinds += [(name, 0) for name in ["register", *MEMORY_FAULTS] for _ in range(2)]
    for seed, (name, bits) in enumerate(kinds * rounds, start=1):
        yield Fault(name, cpus[(seed + seed // 2) % len(cpus)], seed, bits)


def peer_finds(name, fault, folder):
    """A crash counts too, which it does not for hwfacts."""
    arguments, complaint = PEERS[name]
    command = fault.command(find_program(name), *arguments)
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        found = any(re.search(complaint, line.decode(errors="replace")) for line in iter(process.stdout.readline, b""))
        if found:
            process.terminate()
        process.communicate()
    return found or process.returncode > 128


def share(found, total):
    return f"{found} of {total} ({found / total:.0%})"


def run(pairs, folder):
    if not INJECTOR.exists() or not all(map(find_program, PEERS)):
        yield Row("injected faults", "skipped: it needs x86-64, Zydis, stress-ng and stressapptest")
        return
    planted = list(faults(max(1, pairs // 5)))
    outcomes = [run_test_with(fault, tempfile.mkdtemp(dir=folder)) for fault in planted]
    trials = list(zip(planted, outcomes))
    found = sum(outcome.found for outcome in outcomes)
    missed = [
        f"{fault} ({outcome.flips} flips, exit {outcome.status})" for fault, outcome in trials if not outcome.found
    ]
    of_cores = [(fault, outcome) for fault, outcome in trials if fault.kind not in MEMORY_FAULTS and outcome.found]
    unnamed = [f"{fault}: {outcome.blamed}" for fault, outcome in of_cores if fault.cpu not in outcome.cpus]
    wrong = [f"{fault} on {fault.cpu}: {outcome}" for fault, outcome in trials if outcome.blames_wrong_core(fault)]

    yield Row(
        "faults found in 10 s", share(found, len(trials)), "", ", ".join(missed), "95%", found >= 0.95 * len(trials)
    )
    yield Row(
        "the right core is named",
        share(len(of_cores) - len(unnamed), len(of_cores)),
        "",
        ", ".join(unnamed),
        "all",
        not unnamed,
    )
    yield Row("a wrong core is named", str(len(wrong)), "", ", ".join(wrong), "never", not wrong)
    for name, (arguments, _) in PEERS.items():
        # A peer that fails by itself would seem to find everything.
        subprocess.run([find_program(name), *map(str, arguments)], cwd=folder, capture_output=True, check=True)
        theirs = sum(peer_finds(name, fault, folder) for fault in planted)
        peer = f"{name}: {share(theirs, len(trials))}"
        yield Row("faults found in 10 s", str(found), peer, f"{found - theirs:+}", "ahead", found > theirs)
