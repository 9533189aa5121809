"""GPU faults from a stand-in for NVML, through the real probe and daemon."""

import pytest

from support.programs import wait_for
from support.standins import StandIns, h100, nvidia_machine

SECOND = "gpu:" + h100(1)["address"]


class GpuNode:
    def __init__(self, start_daemon, folder):
        self.libraries = StandIns(folder / "lib", **nvidia_machine(h100(0), h100(1)))
        self.daemon = start_daemon(env=self.libraries.env)
        self.daemon.wait_for_probes()

    def findings_after(self, restart=False, **changes):
        """The findings once the probe has seen the second GPU so changed."""
        # The new name of its driver shows when the answer is in.
        self.version = getattr(self, "version", 0) + 1
        self.libraries.change(nvml=[h100(0), h100(1, **changes)], driver_version=f"580.{self.version}")
        if restart:
            self.daemon.stop()
            self.daemon.start()
        else:
            self.daemon.reload()
        wait_for(lambda: f"580.{self.version}" in [gpu["driver_version"] for gpu in self.gpus()], "the new answer")
        self.daemon.wait_for_probes()
        findings = self.daemon.json("/health")["findings"]
        return [f"{each['severity']} {each['code']}" for each in findings if each["subject"] == SECOND]

    def gpus(self):
        return self.daemon.json("/gpus")["gpus"] or []


@pytest.fixture
def node(daemon, tmp_path):
    return GpuNode(daemon, tmp_path)


def test_half_a_link_under_load_lasts_through_idleness_and_a_restart(node):
    assert node.findings_after(load=0, generation=1, width=8) == []
    assert node.findings_after(load=100, width=8) == ["critical pcie_link_degraded"]
    assert node.findings_after(restart=True, load=0, generation=1, width=8) == ["critical pcie_link_degraded"]
    assert node.findings_after(load=100) == []


def test_each_fault_that_nvml_tells_is_found_and_clears(node):
    faults = {
        "critical gpu_link_degraded": {"links": h100()["links"][:17]},
        "critical row_remap_failed": {"rows": [0, 0, 0, 1]},
        "warning throttled": {"reasons": 0x40},
    }
    for finding, changes in faults.items():
        assert node.findings_after(**changes) == [finding]
        assert node.findings_after() == []


def test_an_uncorrected_error_outlasts_the_reset_of_its_count_until_it_is_cleared(node, hwfacts):
    assert node.findings_after(ecc=[0, 1]) == ["critical ecc_uncorrected"]
    assert node.findings_after(restart=True) == ["critical ecc_uncorrected"]
    control = f"unix:{node.daemon.folder}/run/control"
    assert hwfacts("clear", f"ecc_uncorrected:{SECOND}", "--url", control).returncode == 0
    assert node.findings_after() == []
