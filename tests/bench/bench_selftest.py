"""How much memory `hwfacts test` checks in a second, beside stressapptest."""

import json
import re
import subprocess

from measuring import giga
from pairs import Row, interleave, ratio_row
from support.programs import find_program, run_hwfacts

SECONDS = 5
MIB = 1024


def ours(folder):
    """Over the whole run, with the time that it takes to get the pages."""
    options = ["--only", "memory", "--duration", f"{SECONDS}s", "--max-memory", f"{MIB}MiB"]
    test = json.loads(run_hwfacts(folder, "test", "--local", "--json", *options).stdout)
    return sum(row["checked_bytes"] or 0 for row in test["tests"]) / test["elapsed_seconds"]


def theirs(program):
    """Its own figure, which leaves out its start, and counts each byte that it copies and checks twice."""
    output = subprocess.run([program, "-s", str(SECONDS), "-M", str(MIB)], capture_output=True, text=True, check=True)
    return float(re.search(r"Completed: .* ([\d.]+)MB/s", output.stdout)[1]) * (1 << 20)


def run(pairs, folder):
    if not (program := find_program("stressapptest")):
        yield Row("beside stressapptest", "skipped: it is not installed")
        return
    checked, printed = interleave(pairs, lambda: ours(folder), lambda: theirs(program))
    halved = [rate / 2 for rate in printed]
    yield ratio_row("memory checked", checked, "stressapptest", halved, giga("B"), least=1.0)
    yield ratio_row("the same, beside its reads and writes", checked, "stressapptest", printed, giga("B"))
