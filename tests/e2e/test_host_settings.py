"""The settings that cost speed, in show, in the metrics and in match."""

import pytest

from support.machines import Machine


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / "node", cores=2, numa_nodes=4)
    machine.set_settings(boost=0, huge_pages="madvise")
    machine.add_dimms(2)
    machine.write("sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw", 280_000_000)
    return machine


def test_a_job_can_ask_for_them(machine, hwfacts):
    holding = "governor=performance,turbo=off,turbo!=yes,smt=1,nps=2,memory_speed>=4800,memory_speed<5600MT/s"
    hwfacts("match", f"{holding},huge_pages=madvise|always,power_limit>=0.25kW", "--sysroot", machine)

    failing = hwfacts("match", "turbo=on,memory_speed>=5600,iommu!=off,persistence=off", "--sysroot", machine, status=1)
    assert failing.stdout.count("FAILS") == 4 and "4800 MT/s" in failing.stdout


@pytest.mark.parametrize(
    "query, words",
    [("smt=maybe", "on or off"), ("smt>1", "= or !="), ("iommu=pt", "passthrough"), ("zzzzzz=1", ", class")],
)
def test_a_wrong_query_is_told_what_would_be_right(query, words, machine, hwfacts):
    assert words in hwfacts("match", query, "--sysroot", machine, status=64).stderr


def test_they_are_shown_and_scraped(machine, daemon, hwfacts):
    shown = " ".join(hwfacts("show", "topology", "--sysroot", machine).stdout.split())
    metrics = daemon("--sysroot", machine).request("/metrics").text

    assert "turbo off, a package up to 280 W" in shown and "memory at 4800 MT/s" in shown
    assert 'turbo="off",smt="on",numa_nodes_per_package="2"' in metrics
    assert "hwfacts_cpu_power_limit_watts 280.0\n" in metrics
