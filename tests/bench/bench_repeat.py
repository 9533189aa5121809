"""The FP64 figure that the daemon publishes, from one fresh start to the next, beside likwid-bench's."""

import time
from collections import namedtuple
from statistics import mean, median, stdev

from bench_cpu import KILOBYTES_PER_CORE
from measuring import NO_LIKWID, PEAKFLOPS_VARIANTS, Likwid, calibrate, giga
from pairs import Row, ratio_row
from support.programs import Daemon, wait_for

STARTS = 10
SECOND_TRY_SECONDS = 50
Start = namedtuple("Start", "value_when_done seconds_until_done value sure seconds")


def variation(values):
    return stdev(values) / mean(values)


def fp64_of(daemon):
    results = daemon.json("/calibration")["results"]
    return next(r for r in results if (r["name"], r["device"], r["kind"]) == ("fp64_simd", "node", None))


def published(folder):
    """The result of a daemon without any state: when it is first done, and once it is sure or has tried twice."""
    start = time.monotonic()
    with Daemon(folder, "--calibrate", "idle", "--idle-after", "500ms") as daemon:
        wait_for(lambda: daemon.json("/calibration/progress")["state"] == "done", "calibration", 120, interval=0.5)
        done_at, early = time.monotonic(), fp64_of(daemon)
        while not (result := fp64_of(daemon))["sure"] and time.monotonic() < done_at + SECOND_TRY_SECONDS:
            time.sleep(1)
    return Start(early["value"], done_at - start, result["value"], result["sure"], time.monotonic() - start)


def run(pairs, folder):
    likwid = Likwid(folder)
    test = "peakflops" + likwid.widest(*PEAKFLOPS_VARIANTS)
    peer = likwid.program and likwid.rate(test, KILOBYTES_PER_CORE * likwid.cores, "MFlops/s", 100_000)
    starts, looks, theirs = [], [], []
    for start in range(STARTS):
        starts.append(published(folder / str(start)))
        looks.append(calibrate(folder, "fp64_simd")["fp64_simd"])
        theirs += [peer()] if peer else []

    ours = [start.value for start in starts]
    spread, extremes = variation(ours), f"{min(ours) / 1e9:.1f} to {giga('flop')(max(ours))}"
    what = f"published fp64_simd, standard deviation over {STARTS} fresh starts"
    yield Row(what, f"{spread:.1%}", f"one look: {variation(looks):.1%}", extremes, "2% or less", spread <= 0.02)
    sure = f"{sum(start.sure for start in starts)} of {STARTS} were sure"
    yield Row("from a fresh start until then", f"{median(start.seconds for start in starts):.0f} s", result=sure)
    early = f"deviation then: {variation([start.value_when_done for start in starts]):.1%}"
    yield Row("until first done", f"{median(start.seconds_until_done for start in starts):.0f} s", result=early)
    if not peer:
        yield NO_LIKWID
        return
    share, beside = spread / variation(theirs), f"{test}: {variation(theirs):.1%}"
    yield Row("that deviation", f"{spread:.1%}", beside, f"{share:.2f}x", "0.25x or less", share <= 0.25)
    yield ratio_row("published fp64_simd", ours, test, theirs, giga("flop"), least=1.0)
