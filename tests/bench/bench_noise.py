"""Whether calibration gets done beside background work: on a simulated large node, and on this machine."""

import os
import re
import subprocess
import sys
import time

from pairs import Row
from support import noise
from support.programs import BUILD, Daemon

DAYS = 1
NOISE_CORES = 0.15
TIMEOUT_SECONDS = 120


def simulated_rows():
    program = BUILD / "tests/unit/calibrate_noisy_days"
    if not program.exists():
        yield Row("a simulated node with noise", "skipped: build with -DHWFACTS_TESTS=ON")
        return
    env = {**os.environ, "HWFACTS_DAYS": str(DAYS)}
    for line in subprocess.run([program], env=env, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines():
        name, _, numbers = line.partition(": ")
        worst = {key: float(value) for key, value in re.findall(r"(\w+)=([\d.]+)", numbers)}
        yield Row(
            f"384 simulated threads with {worst['noise']:.2f} cores of noise: {name}",
            f"summary after {worst['summary']:.0f} s, all after {worst['all']:.0f} s; a job stops it after "
            f"{1000 * worst['stop']:.0f} ms, and the memory is let go after {1000 * worst['memory']:.0f} ms",
            result=f"the worst of {worst['boots']:.0f} boots and {worst['jobs']:.0f} jobs in {worst['days']:.1f} days",
            target="summary within 2 minutes of idleness, all within 10; a job stops it within 50 ms",
            met=worst["summary"] <= 120 and worst["all"] <= 600 and worst["stop"] <= 0.05,
        )


def calibrate(folder):
    """The seconds until a fresh daemon is done, or has been given up on, and what it then says."""
    with Daemon(folder, "--calibrate", "idle", "--idle-after", "1s", config="[calibration]\nrepeat = no\n") as daemon:
        start = time.monotonic()
        while daemon.json("/calibration/progress")["state"] != "done" and time.monotonic() < start + TIMEOUT_SECONDS:
            time.sleep(0.5)
        return time.monotonic() - start, daemon.json("/calibration")


def real_row(folder, burst_seconds, quiet_seconds, quiet):
    command = [sys.executable, noise.__file__, str(NOISE_CORES), str(burst_seconds)]
    # A new session is a new autogroup, against which the workers' low priority counts for nothing.
    with subprocess.Popen(command, start_new_session=True) as agents:
        try:
            seconds, noisy = calibrate(folder)
        finally:
            agents.kill()
    ratios = [
        value / quiet["summary"][key] for key, value in noisy["summary"].items() if value and quiet["summary"][key]
    ]
    return Row(
        f"this machine, beside {NOISE_CORES} cores in bursts of {1000 * burst_seconds:.0f} ms",
        f"{noisy['progress']['steps_done']} of {noisy['progress']['steps']} steps in {seconds:.0f} s",
        f"without them: {quiet_seconds:.0f} s",
        f"the summary is {min(ratios):.2f}x to {max(ratios):.2f}x that without them" if ratios else "no summary",
        f"done within {TIMEOUT_SECONDS} s",
        noisy["state"] == "done",
    )


def run(pairs, folder):
    yield from simulated_rows()
    quiet = calibrate(folder / "quiet")
    for burst_seconds in (0.01, 0.1):
        yield real_row(folder / str(burst_seconds), burst_seconds, *quiet)
