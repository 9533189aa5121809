"""Peak arithmetic: beside likwid-bench, and beside the core's limit."""

import os
from statistics import median

from measuring import NO_LIKWID, PEAKFLOPS_VARIANTS, Likwid, calibrate, giga, topology
from pairs import Row, interleave, ratio_row

KILOBYTES_PER_CORE = 16
# FP64 flops a cycle, scalar and vector, from the makers' guides. FLOPS_PER_CYCLE=4,32 names another core's.
LIMITS = {
    "Zen 2": (4, 16),
    "Zen 3": (4, 16),
    "Zen 4": (4, 16),
    "Zen 5": (4, 32),
    "Haswell": (4, 16),
    "Broadwell": (4, 16),
    "Neoverse N1": (4, 8),
    "Neoverse V2": (8, 16),
}


def beside_likwid(pairs, folder, likwid):
    for name, prefix in (("fp64_simd", "peakflops"), ("fp32_simd", "peakflops_sp")):
        test = prefix + likwid.widest(*PEAKFLOPS_VARIANTS)
        peer = likwid.rate(test, KILOBYTES_PER_CORE * likwid.cores, "MFlops/s", 100_000)
        ours, theirs = interleave(pairs, lambda name=name: calibrate(folder, name)[name], peer)
        yield ratio_row(name, ours, test, theirs, giga("flop"), least=1.0)


def limits_of(machine):
    if given := os.environ.get("FLOPS_PER_CYCLE"):
        return [int(number) for number in given.split(",")]
    kinds = machine["core_kinds"]
    return LIMITS.get(kinds[0]["microarchitecture"]) if len(kinds) == 1 else None


def beside_the_limit(pairs, folder):
    machine = topology(folder)
    scalar, vector = limits_of(machine) or (None, None)
    rows = [
        ("fp64_scalar", "clock", scalar),
        ("fp64_simd", "clock_simd", vector),
        ("fp32_simd", "clock_simd", vector and 2 * vector),
    ]
    for name, clock, limit in rows:
        runs = [calibrate(folder, name, clock) for _ in range(pairs)]
        per_cycle = median(run[name] / run[clock] / machine["counts"]["cores"] for run in runs)
        ours = f"{per_cycle:.2f} at {median(run[clock] for run in runs) / 1e9:.2f} GHz"
        if limit:
            share = per_cycle / limit
            yield Row(f"{name}, flops a cycle", ours, f"limit: {limit}", f"{share:.1%}", "95% or more", share >= 0.95)
        else:
            yield Row(f"{name}, flops a cycle", ours, "limit unknown: set FLOPS_PER_CYCLE=SCALAR,VECTOR")


def run(pairs, folder):
    likwid = Likwid(folder)
    yield from beside_likwid(pairs, folder, likwid) if likwid.program else [NO_LIKWID]
    yield from beside_the_limit(pairs, folder)
