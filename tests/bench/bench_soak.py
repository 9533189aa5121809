"""Half an hour of `hwfacts test` without a fault: a burn-in, then short runs beside other load."""

import json
import subprocess
import time

from pairs import Row
from support.programs import BIN, find_program, private_environment

HALF_SECONDS = 15 * 60
LOAD = ["--cpu", "1", "--cpu-load", "25", "--quiet"]


def test(folder, *options):
    command = [BIN / "hwfacts", "test", "--local", "--json", "--max-memory", "2GiB", *options]
    return json.loads(subprocess.run(command, env=private_environment(folder), capture_output=True).stdout)


def row(what, runs):
    rows = [each for run in runs for each in run["tests"]]
    problems = {each["message"] for each in rows if each["verdict"] != "pass"}
    passed = sum(run["verdict"] == "pass" for run in runs)
    checks, checked = (sum(each[key] or 0 for each in rows) for key in ("checks", "checked_bytes"))
    result = f"{checks:,} answers, {checked / 1e9:,.0f} GB; " + ("; ".join(problems) or "no failure")
    return Row(what, f"{passed} of {len(runs)} passed", "", result, "no false failure", passed == len(runs))


def run(pairs, folder):
    if not (program := find_program("stress-ng")):
        yield Row("tests without a fault", "skipped: stress-ng is not installed")
        return
    yield row("a burn-in of 15 minutes", [test(folder, "--duration", f"{HALF_SECONDS}s")])

    runs, end = [], time.monotonic() + HALF_SECONDS
    with subprocess.Popen([program, *LOAD], cwd=folder) as load:
        try:
            while time.monotonic() < end:
                runs.append(test(folder))
        finally:
            load.terminate()
    yield row("15 minutes of 10 s tests beside other load", runs)
