"""The limit on a large node's series, as a whole. Other tests hold single sections to their shares."""

import pytest
from test_calibrate import serve_large_node

from support.machines import gpu_server
from support.stored_test import write_test

# A recorded machine has no vendor library. test_gpus.py holds eight GPUs that have one to this.
ACCELERATORS_SHARE = 170


@pytest.mark.long
def test_256_threads_and_8_gpus_have_at_most_600_series_when_all_is_measured_and_tested(daemon, hwfacts, tmp_path):
    machine = gpu_server(tmp_path / "tree")
    machine.set_settings()
    write_test(tmp_path / "state")
    node = serve_large_node(daemon, hwfacts, machine, tmp_path / "state")

    def series(route):
        return [line for line in node.request(f"/{route}?format=prometheus").text.splitlines() if line[0] != "#"]

    everything = series("metrics")
    for name in ("hwfacts_test_verdict", "hwfacts_peak_ratio", "hwfacts_measured_gpu_spmv", "hwfacts_health_advice"):
        assert any(line.startswith(name) for line in everything), name
    assert len(everything) - sum(len(series(route)) for route in ("gpus", "opencl", "pim")) + ACCELERATORS_SHARE <= 600
