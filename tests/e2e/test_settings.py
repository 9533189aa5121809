"""Changed settings and parts, as `hwfacts check` and `baseline compare` show them."""

import re
import shutil

import pytest

from support.machines import CPU
from support.programs import SOURCE
from support.watched import WatchedNode

THP = "sys/kernel/mm/transparent_hugepage/enabled"
GOVERNOR = "setting_changed:host:governor"
HUGE_PAGES = "setting_changed:host:transparent_huge_pages"


def edit(machine, name, old, new):
    file = machine.path / name
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def set_governor(machine, governor):
    for cpu in range(machine.cpu_count):
        machine.write(f"{CPU}/cpu{cpu}/cpufreq/scaling_governor", governor)


def names(findings):
    return [f"{each['code']}:{each['subject']}" for each in findings]


@pytest.fixture
def node(tmp_path, hwfacts):
    node = WatchedNode(tmp_path)
    node.machine.add_dimms(2)
    node.machine.write(THP, "[always] madvise never")
    node.findings = lambda: names(hwfacts.json("check", *node.options, status=None)["findings"])

    def differences(*file):
        rows = hwfacts.json("baseline", "compare", *file, *node.options, status=None)["differences"]
        return {(row["subject"], row["property"]): (row["expected"], row["actual"]) for row in rows}

    node.differences = differences
    assert node.findings() == []
    return node


def test_a_changed_setting_is_a_warning_and_a_row_until_it_is_set_back(node, hwfacts):
    set_governor(node.machine, "powersave")
    edit(node.machine, "run/udev/data/+dmi:id", "4800", "4400")
    assert node.findings() == [GOVERNOR, "setting_changed:host:memory_transfers_per_second"]
    assert "powersave, and the baseline has performance" in hwfacts("check", *node.options, status=1).stdout
    assert re.search(r"Remedy +configure", hwfacts("show", "health", *node.options).stdout)
    assert node.differences() == {
        ("dimm:DIMM_A1", "speed"): ("4800 MT/s", "4400 MT/s"),
        ("dimm:DIMM_A2", "speed"): ("4800 MT/s", "4400 MT/s"),
        ("host", "frequency governor"): ("performance", "powersave"),
        ("host", "memory speed"): ("4800 MT/s", "4400 MT/s"),
    }

    set_governor(node.machine, "performance")
    edit(node.machine, "run/udev/data/+dmi:id", "4400", "4800")
    assert node.findings() == [] and node.differences() == {}


def test_a_setting_that_cannot_be_read_neither_raises_a_finding_nor_ends_one(node):
    (node.machine.path / THP).unlink()
    assert node.findings() == []
    node.machine.write(THP, "always madvise [never]")
    assert node.findings() == [HUGE_PAGES]
    (node.machine.path / THP).unlink()
    assert node.findings() == [HUGE_PAGES]


def test_a_governor_that_is_set_late_in_each_boot_is_no_change(tmp_path, hwfacts):
    node = WatchedNode(tmp_path)
    for boot in ["first", "second"]:
        node.machine.write("proc/sys/kernel/random/boot_id", boot)
        for uptime, governor in [(20, "schedutil"), (400, "ondemand")]:
            node.machine.write("proc/uptime", f"{uptime}.00 0.00")
            set_governor(node.machine, governor)
            text = hwfacts("show", "health", *node.options).stdout
            assert re.search(r"Status +ok", text) and ("Booting" in text) == (uptime == 20)
    set_governor(node.machine, "schedutil")
    assert GOVERNOR in hwfacts("check", *node.options, status=1).stdout


def test_a_baseline_of_the_first_release_learns_the_settings_without_a_finding(tmp_path, hwfacts):
    node = WatchedNode(tmp_path)
    node.state.mkdir()
    shutil.copy(SOURCE / "tests/fixtures/state-format-1/baseline.json", node.state)
    node.machine.write(THP, "always [madvise] never")
    hwfacts("check", *node.options)
    assert hwfacts.json("baseline", "compare", *node.options)["differences"] == []

    node.machine.write(THP, "always madvise [never]")
    assert names(hwfacts.json("check", *node.options, status=1)["findings"]) == [HUGE_PAGES]


def test_swapped_parts_are_differences_but_not_from_another_machine(node, hwfacts, tmp_path):
    own, other = tmp_path / "own.json", tmp_path / "other.json"
    own.write_text(hwfacts("baseline", "export", *node.options).stdout)
    other.write_text(own.read_text().replace("node01", "node02"))
    edit(node.machine, f"proc/driver/nvidia/gpus/{node.GPU}/information", "GPU-0000", "GPU-1111")
    edit(node.machine, "run/udev/data/+dmi:id", "5EC2E701", "5EC2E799")
    node.machine.write("sys/class/infiniband/mlx5_0/node_guid", "0200:5eff:fe00:0009")

    swapped = {("dimm:DIMM_A2", "fingerprint"), (f"gpu:{node.GPU}", "UUID"), (f"pci:{node.card}", "fingerprint")}
    assert set(node.differences()) == set(node.differences(own)) == swapped
    assert node.differences(other) == {}
    assert node.findings() == []


def test_a_part_that_came_later_is_a_difference_until_it_is_accepted(node, hwfacts):
    gpu = node.machine.add_gpu()
    assert node.findings() == []
    assert node.differences() == {(f"gpu:{gpu}", "part"): (None, "NVIDIA H100 80GB HBM3")}
    hwfacts("baseline", "accept", *node.options)
    assert node.differences() == {}
