"""`hwfacts test` under the fault injector. tests/bench/run inject tries every class of instruction."""

import os

import pytest

from support.inject import INJECTOR, Fault, run_test_with

pytestmark = pytest.mark.skipif(not INJECTOR.exists(), reason="the injector needs x86-64 and Zydis")


def disturbed(fault, folder, only):
    """Runs again, and longer, until the injector has struck often enough, which takes longer on a loaded machine."""
    for seconds in 1, 2, 4, 8, 16:
        outcome = run_test_with(fault, folder, "--only", only, "--duration", f"{seconds}s", "--max-memory", "64MiB")
        if outcome.found or outcome.flips >= 20:
            break
    return outcome


@pytest.mark.parametrize(
    "kind, only, data_bits",
    [
        ("register", "registers", 0),
        pytest.param("divide", "divide", 3, marks=pytest.mark.long),
        pytest.param("vector-add", "vector", 0, marks=pytest.mark.long),
    ],
)
def test_the_faulty_core_is_named_and_no_other(kind, only, data_bits, tmp_path):
    fault = Fault(kind, max(os.sched_getaffinity(0)), data_bits=data_bits)
    outcome = disturbed(fault, tmp_path, only)

    assert outcome.found and fault.cpu in outcome.cpus and not outcome.blames_wrong_core(fault), outcome


@pytest.mark.long
def test_a_stuck_bit_fails_the_test_and_no_core(tmp_path):
    fault = Fault("stuck-bit", 0)
    outcome = disturbed(fault, tmp_path, "memory")

    assert outcome.found and not outcome.blames_wrong_core(fault), outcome
