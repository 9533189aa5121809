"""How long measuring takes, and whether a client that polls the daemon spoils it."""

import time
from statistics import median

from measuring import NO_LIKWID, PEAKFLOPS_VARIANTS, Likwid
from pairs import Row, interleave, ratio_row
from support.programs import Daemon, run_hwfacts, wait_for

# likwid-bench needs some twenty seconds for each.
MOST_LIKWID_PAIRS = 3
POLL_SECONDS = 0.02


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def quick_beside_likwid(pairs, folder, likwid):
    vector = "peakflops" + likwid.widest(*PEAKFLOPS_VARIANTS)
    runs = [("clload", 1_000_000), ("peakflops", 16 * likwid.cores), (vector, 16 * likwid.cores)]
    ours, theirs = interleave(
        min(pairs, MOST_LIKWID_PAIRS),
        lambda: timed(lambda: run_hwfacts(folder, "calibrate", "--local", "--quick")),
        lambda: timed(lambda: [likwid.run(test, kilobytes) for test, kilobytes in runs]),
    )
    row = ratio_row("calibrate --quick, times sooner", theirs, "", ours, str, least=15)
    row.ours = f"{median(ours):.2f} s"
    row.peer = f"{', '.join(test for test, _ in runs)}: {median(theirs):.1f} s"
    return row


def results_while_polled(folder):
    with Daemon(folder, "--calibrate", "now", config="[calibration]\nrepeat = no\n") as daemon:

        def finished():
            daemon.request("/metrics")
            document = daemon.json("/calibration")
            return document["state"] == "done" and document

        return wait_for(finished, "calibration", interval=POLL_SECONDS)["results"]


def run(pairs, folder):
    likwid = Likwid(folder)
    yield quick_beside_likwid(pairs, folder, likwid) if likwid.program else NO_LIKWID

    seconds = median(timed(lambda: run_hwfacts(folder, "calibrate", "--local")) for _ in range(pairs))
    yield Row("all CPU and memory benchmarks", f"{seconds:.1f} s", target="under 10 s on two cores", met=seconds < 10)

    results = [result for turn in range(pairs) for result in results_while_polled(folder / f"polled-{turn}")]
    spoilt = sum(result["quality"] != "good" for result in results)
    yield Row("disturbed by polls every 20 ms", f"{spoilt} of {len(results)} results", target="none", met=spoilt == 0)
