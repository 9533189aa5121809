"""The FP64 figure that the daemon publishes, from one fresh start to the next, beside likwid-bench's."""

import time
from statistics import mean, median, stdev

from bench_cpu import KILOBYTES_PER_CORE
from measuring import NO_LIKWID, PEAKFLOPS_VARIANTS, Likwid, calibrate, giga
from pairs import Row, ratio_row
from support.programs import Daemon, wait_for

STARTS = 10


def variation(values):
    return stdev(values) / mean(values)


def published(folder):
    """The result of a daemon without any state once it is done, and how long that took."""
    start = time.monotonic()
    with Daemon(folder, "--calibrate", "idle", "--idle-after", "500ms") as daemon:
        wait_for(lambda: daemon.json("/calibration/progress")["state"] == "done", "calibration", 120, interval=0.5)
        results = daemon.json("/calibration")["results"]
    own = (result for result in results if result["device"] == "node" and result["kind"] is None)
    return next(result for result in own if result["name"] == "fp64_simd"), time.monotonic() - start


def run(pairs, folder):
    likwid = Likwid(folder)
    test = "peakflops" + likwid.widest(*PEAKFLOPS_VARIANTS)
    peer = likwid.program and likwid.rate(test, KILOBYTES_PER_CORE * likwid.cores, "MFlops/s", 100_000)
    starts, looks, theirs = [], [], []
    for start in range(STARTS):
        starts.append(published(folder / str(start)))
        looks.append(calibrate(folder, "fp64_simd")["fp64_simd"])
        theirs += [peer()] if peer else []

    ours = [result["value"] for result, _ in starts]
    spread, extremes = variation(ours), f"{min(ours) / 1e9:.1f} to {giga('flop')(max(ours))}"
    what = f"published fp64_simd, standard deviation over {STARTS} fresh starts"
    yield Row(what, f"{spread:.1%}", f"one look: {variation(looks):.1%}", extremes, "2% or less", spread <= 0.02)
    sure = f"{sum(result['sure'] for result, _ in starts)} of {STARTS} were sure"
    yield Row("from a fresh start until done", f"{median(seconds for _, seconds in starts):.0f} s", result=sure)
    if not peer:
        yield NO_LIKWID
        return
    share, beside = spread / variation(theirs), f"{test}: {variation(theirs):.1%}"
    yield Row("that deviation", f"{spread:.1%}", beside, f"{share:.2f}x", "0.25x or less", share <= 0.25)
    yield ratio_row("published fp64_simd", ours, test, theirs, giga("flop"), least=1.0)
