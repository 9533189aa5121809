"""How often the verdict is wrong, over long random lives of simulated nodes."""

import os
import re
import subprocess
from collections import Counter

from pairs import Row
from support.programs import BUILD

LIVES = 10_000
WRONG = {
    "healthy nodes that were critical": ["a healthy node is critical"],
    "faults that were missed, or blamed on a healthy part": ["not found", "a healthy part is blamed"],
    "faults that cleared or were resumed without evidence": ["cleared without evidence", "resumed without evidence"],
    "faults that outlasted their repair": ["not ended by its repair", "not resumed after its repair"],
}


def run(pairs, folder):
    program = BUILD / "tests/unit/assess_lives"
    if not program.exists():
        yield Row("random lives", "skipped: build with -DHWFACTS_TESTS=ON")
        return
    result = subprocess.run([program], env={**os.environ, "HWFACTS_LIVES": str(LIVES)}, capture_output=True, text=True)
    summary = re.search(r"^lives=.*", result.stdout, re.M)
    if not summary:
        raise RuntimeError(f"{program} ended with {result.returncode}:\n{result.stderr}")
    totals = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", summary[0])}
    complaints = Counter(re.findall(r"^wrong: seed \d+: ([^:]+)", result.stdout, re.M))

    yield Row(
        f"{totals['lives']:,} random lives",
        f"{totals['verdicts']:,} verdicts; {totals['with_fault']:,} faults of {totals['kinds']} kinds, "
        f"{totals['forgotten']:,} of them across a loss of state",
        result=f"{totals['wrong']} lives went wrong",
        target="none",
        met=totals["wrong"] == 0,
    )
    for what, kinds in WRONG.items():
        count = sum(complaints[kind] for kind in kinds)
        yield Row(what, str(count), target="none", met=count == 0)
