"""Each finding code marks the right part of the map, in headless Chromium.

A case damages a made-up node under a real daemon. Where only a vendor's library or a benchmark could tell of the fault,
it changes the daemon's facts instead, and tests/page/judge_and_render runs the checks on them.
"""

import copy
import json
import subprocess

import pytest

from support.browser import chromium
from support.calibration import figure
from support.kernel_log import KernelLog, aer, edac, xid
from support.machines import GIB, Machine
from support.programs import BUILD, Daemon, wait_for

RENDER = BUILD / "tests/page/judge_and_render"
FIRST, SECOND, THIRD = "0000:40:00.0", "0000:41:00.0", "0000:42:00.0"  # GPUs
CARD, OTHER_CARD, NIC, DRIVE = "0000:50:00.0", "0000:51:00.0", "0000:52:00.0", "0000:53:00.0"
SWITCH = "0000:02:00.0"
AT_FIRST, AT_SECOND, AT_THIRD = f"numa:0 gpu:{FIRST}", f"numa:1 gpu:{SECOND}", f"numa:1 gpu:{THIRD}"

# For each code, the parts that show it, like "numa:1 lost gpu:ADDRESS", with the box that each stands in.
MARKS = """
const marks = {};
for (const link of document.querySelectorAll('#map .code')) {
    const part = link.closest('[data-part]'), box = part.parentElement.closest('[data-part], .rest');
    const finding = document.getElementById(link.getAttribute('href').slice(1));
    const back = document.getElementById(finding.querySelector('a').getAttribute('href').slice(1));
    if (!back || getComputedStyle(part).outlineStyle == 'none' || !part.offsetWidth) throw new Error(part.outerHTML);
    const words = [box && (box.dataset.part || box.id), part.matches('.lost') && 'lost', part.dataset.part];
    (marks[link.textContent] ??= []).push(words.filter(Boolean).join(' '));
}
const bare = [...document.querySelectorAll('#map .marked')].filter(part => !part.querySelector('.code'));
if (bare.length || Object.keys(marks).length != new Set([...document.querySelectorAll('#findings code')].map(
    code => code.textContent)).size) throw new Error('findings and marks differ');
return marks;
"""


class Node(Machine):
    """Cores 0 and 1 are on NUMA node 0, and 2 and 3 on node 1. Core N has the CPUs N and N + 4."""

    def __init__(self, folder):
        super().__init__(folder / "tree", cores=2, memory_bytes=126 * GIB)
        assert self.add_switch() == SWITCH
        self.add_gpu(address=FIRST, behind=SWITCH, slot="G1")
        self.add_infiniband("mlx5_0", address=CARD, behind=SWITCH, slot="1")
        self.add_gpu(address=SECOND, numa_node=1, slot="G2")
        self.add_gpu(address=THIRD, numa_node=1, slot="G3")
        self.add_infiniband("mlx5_1", address=OTHER_CARD, numa_node=1, slot="2")
        self.add_nic("eth0", address=NIC)
        self.add_nvme("nvme0", address=DRIVE, numa_node=1)
        self.add_dimms(4)
        self.set_ecc(module="DIMM_A2")
        self.set_settings()
        self.write("sys/class/infiniband/mlx5_1/ports/1/counters/link_downed", 0)
        self.log = KernelLog(self)
        self.daemon = Daemon(folder, "--sysroot", self, "--state-dir", folder / "state")
        (folder / "etc/hwfactsd.conf.d/kernel-log.conf").write_text("[events]\nkernel-log = yes\n")

    def lose_module(self):
        del self._dimms[2]
        self.add_dimms(0)
        self.set_memory(94 * GIB)

    def lose_gpu_and_shift(self):
        """The third takes the address of the second."""
        information = (self.path / f"proc/driver/nvidia/gpus/{THIRD}/information").read_text()
        self.remove_device(SECOND)
        self.remove_device(THIRD)
        (self.path / "sys/bus/pci/slots/G2/address").unlink()
        self.add_gpu(address=SECOND, numa_node=1, slot="G3")
        self.write(f"proc/driver/nvidia/gpus/{SECOND}/information", information.replace(THIRD, SECOND))

    def lose_card_and_shift(self):
        """The other takes its address and its name."""
        guid = (self.path / "sys/class/infiniband/mlx5_1/node_guid").read_text().strip()
        self.remove_device(CARD)
        self.remove_device(OTHER_CARD)
        (self.path / "sys/bus/pci/slots/1/address").unlink()
        self.add_infiniband("mlx5_0", address=CARD, numa_node=1, slot="2")
        self.write("sys/class/infiniband/mlx5_0/node_guid", guid)

    def lose_gpu_with_an_error_and_shift(self):
        self.log.write(xid(SECOND, 64))
        wait_for(lambda: self.daemon.json("/health")["findings"], "the error")
        self.lose_gpu_and_shift()

    def lose_port(self):
        (self.path / "sys/class/infiniband/mlx5_1/ports/1").rename(self.path / "gone")

    def become_another(self):
        self.set_identity("node02")
        self.write("sys/class/net/eth0/address", "02:00:5e:00:00:02")
        for number in (0, 1):
            self.write(f"sys/class/infiniband/mlx5_{number}/node_guid", f"0200:5eff:fe00:000{number + 1}")
        self.restart()

    def restart(self, baseline=None):
        self.daemon.stop()
        if baseline:
            (self.daemon.state / "baseline.json").write_text(baseline)
        self.daemon.start()

    def refer_to(self, change):
        """Sets a reference that is this node's baseline, after change() has edited its text."""
        path = self.daemon.folder / "reference.json"
        path.write_text(change(wait_for(self.stored_baseline, "the baseline")))
        self.daemon.config.write_text(f"[health]\nreference = {path}\n")

    def stored_baseline(self):
        path = self.daemon.state / "baseline.json"
        return path.exists() and path.read_text()

    def lose_gpu_without_state(self):
        self.refer_to(str)
        self.daemon.stop()
        for path in self.daemon.state.glob("*.json*"):
            path.unlink()
        self.lose_gpu_and_shift()
        self.daemon.start()


def modules(part):
    return f"other-memory {part}"


DAMAGE = [
    ("cpus_missing", ["numa:1 lost cpus"], lambda node: node.set_offline([2, 6])),
    ("cpus_missing", ["numa:0 core:1"], lambda node: node.set_offline([5])),
    ("cpus_missing", ["numa:1 lost cpus"] * 2, lambda node: node.set_offline([2, 3, 6, 7])),
    ("memory_shrunk", [modules("lost dimm:DIMM_A3")], Node.lose_module),
    ("gpu_missing", [f"numa:1 lost gpu:{SECOND}"], Node.lose_gpu_and_shift),
    ("gpu_missing", [f"numa:0 lost gpu:{FIRST}"], lambda node: node.remove_device(FIRST)),
    ("gpu_missing", [AT_THIRD], lambda node: node.set_off_bus(THIRD)),
    ("gpu_missing", [f"numa:1 lost gpu:{SECOND}"], Node.lose_gpu_without_state),
    ("gpu_unusable", [AT_SECOND], lambda node: node.set_driver(SECOND, "nouveau")),
    ("device_missing", [f"numa:0 lost pci:{CARD}"], Node.lose_card_and_shift),
    ("device_unusable", [f"numa:1 pci:{DRIVE}"], lambda node: node.set_off_bus(DRIVE)),
    ("hardware_error", [AT_THIRD], lambda node: node.log.write(xid(THIRD, 64))),
    ("hardware_error", [f"numa:1 lost gpu:{SECOND}"], Node.lose_gpu_with_an_error_and_shift),
    ("hardware_error", [modules("dimm:DIMM_A4")], lambda node: node.log.write(edac("P1_DIMM_A4"))),
    ("hardware_error", [f"gpu:{FIRST} pci:{SWITCH}", f"pci:{CARD} pci:{SWITCH}"], lambda n: n.log.write(aer(SWITCH))),
    ("pcie_link_degraded", [AT_SECOND], lambda node: node.set_link(SECOND, width=8)),
    (
        "pcie_link_degraded",
        [f"gpu:{FIRST} pci:{SWITCH}", f"pci:{CARD} pci:{SWITCH}"],
        lambda node: node.set_link(SWITCH, width=4),
    ),
    ("infiniband_port_degraded", [f"pci:{OTHER_CARD} port:mlx5_1/1"], lambda n: n.set_port("mlx5_1", "1: DOWN")),
    ("infiniband_port_degraded", [f"pci:{OTHER_CARD} lost port:mlx5_1/1"], Node.lose_port),
    ("network_port_degraded", [f"pci:{NIC} port:eth0"], lambda n: n.write("sys/class/net/eth0/operstate", "down")),
    ("ecc_uncorrected", [modules("dimm:DIMM_A2")], lambda node: node.set_ecc(uncorrected=1, module="DIMM_A2")),
    ("ecc_uncorrected", [modules("memory:mc1")], lambda node: node.set_ecc(uncorrected=1, controller=1)),
    (
        "link_flapping",
        [f"pci:{OTHER_CARD} port:mlx5_1/1"],
        lambda node: node.write("sys/class/infiniband/mlx5_1/ports/1/counters/link_downed", 12),
    ),
    ("error_rate", [modules("dimm:DIMM_A1")], lambda node: node.log.write(edac("DIMM_A1", "CE", 500))),
    ("setting_changed", ["whole-node host:governor"], lambda node: node.set_settings(governor="powersave")),
    ("reference_mismatch", ["whole-node reference"], lambda node: node.refer_to(lambda t: t.replace('"B1"', '"B2"'))),
    ("reference_unreadable", ["whole-node reference"], lambda node: node.refer_to(lambda text: text[:100])),
    ("baseline_unreadable", ["whole-node baseline"], lambda node: node.restart(baseline="{")),
    ("baseline_foreign", ["whole-node baseline"], Node.become_another),
]


def gpu(now, was=None, **ecc):
    """Sets facts of the second GPU, and of its entry in the baseline."""

    def change(facts, baseline):
        facts["gpus"]["gpus"][1] |= now | {"ecc": ecc}
        baseline["gpus"]["gpus"][1] |= was or {}

    return change


def section(name, **keys):
    return lambda facts, baseline: facts[name].update(keys)


def measured(*figures, **keys):
    results = [entry["result"] for entry in figures]
    return section("calibration", results=results, history=list(map(series_of, figures)), **keys)


def series_of(entry):
    return {key: entry["result"][key] for key in ("name", "device", "unit")} | {"samples": entry["history"]}


def one_is_slow(name, devices):
    values = [5e10] + [1e11] * (len(devices) - 1)
    return measured(*(figure(name, value, device, earlier=[value] * 3) for value, device in zip(values, devices)))


def hide_core(facts, baseline):
    """The firmware has switched off a core of package 0, and the kernel numbers the rest anew."""
    topology = facts["topology"]
    del topology["cores"][0]
    topology["counts"] |= {"cores": 3, "threads": 6}
    for number, core in enumerate(topology["cores"]):
        core |= {"id": number, "cpus": [number, number + 3]}


def switch_smt_off(facts, baseline):
    facts["topology"]["counts"]["threads"] = 4
    facts["topology"]["offline_cpus"] = [4, 5, 6, 7]
    for core in facts["topology"]["cores"]:
        del core["cpus"][1]


def shrink_node(facts, baseline):
    facts["topology"]["memory_bytes"] -= 32 * GIB
    facts["topology"]["numa_nodes"][1]["memory_bytes"] -= 32 * GIB


def lose_rank(facts, baseline):
    facts["pim"] |= {"counts": {"ranks": 1}, "ranks": [{"id": 0}]}
    baseline["pim"]["counts"] = {"ranks": 2}


def found(code, subject):
    return section("health", findings=[{"code": code, "subject": subject, "severity": "warning", "message": "it is"}])


LONG_AGO = "2020-01-01T00:00:00Z"
LIBRARY_ERROR = {"backend": "cuda", "pci_address": SECOND, "operation": "run", "cause": "node", "count": 3}
OLD_FIGURE = figure("fp64_simd", 1e12, measured_at=LONG_AGO)
FAILURE = {"name": "vector", "subject": "core:3", "cpus": [3], "message": "wrong", "failed_at": LONG_AGO, "count": 1}
CHANGES = [
    ("cpus_missing", ["numa:0 lost cpus"], hide_core),
    ("cpus_missing", ["whole-node cpus"], switch_smt_off),
    ("memory_shrunk", ["package:1 numa:1"], shrink_node),
    ("device_missing", [modules("pim")], lose_rank),
    ("library_failed", [AT_SECOND], section("gpus", errors=[LIBRARY_ERROR])),
    ("gpu_link_degraded", [AT_SECOND], gpu({"active_links": 16}, {"active_links": 18})),
    ("ecc_uncorrected", [AT_SECOND], gpu({}, uncorrected=1)),
    ("ecc_disabled", [AT_SECOND], gpu({}, {"ecc": {"enabled": True}}, enabled=False)),
    ("row_remap_failed", [AT_SECOND], gpu({}, remap_failed=True)),
    ("gpu_worn_out", [AT_SECOND], gpu({}, worn_out=True)),
    ("gpu_reset_needed", [AT_SECOND], gpu({}, remap_pending=True)),
    ("throttled", [AT_SECOND], gpu({"throttle_reasons": ["thermal"]})),
    ("throttled", ["package:1"], found("throttled", "package:1")),
    ("hardware_error", ["numa:1 core:2"], found("hardware_error", "cpu:6")),
    ("hardware_error", [f"numa:1 pci:{DRIVE}"], found("hardware_error", "nvme:nvme0")),
    ("wrong_result", ["numa:1 core:2"], measured(figure("fp64_simd", None, "core:2"))),
    ("peer_copy_failed", [AT_FIRST], measured(figure("peer_copy", None, f"gpu:{FIRST}", peer=f"gpu:{THIRD}"))),
    ("slow", ["numa:1 core:3"], one_is_slow("fp64_simd", [f"core:{number}" for number in (3, 2, 1, 0)])),
    ("slow", [AT_THIRD], one_is_slow("fp32_simd", [f"gpu:{address}" for address in (THIRD, SECOND, FIRST)])),
    ("setting_changed", [AT_SECOND], gpu({"power_limit_watts": 300}, {"power_limit_watts": 700})),
    ("measurements_stale", ["whole-node calibration"], measured(OLD_FIGURE, state="waiting")),
    ("probe_failed", ["whole-node probe:nvml"], section("gpus", backends=[{"name": "nvml", "status": "failed"}])),
    ("probe_pending", ["whole-node probe"], section("gpus", backends=[{"name": "nvml", "status": "pending"}])),
    ("source_timeout", ["whole-node source:discovery"], found("source_timeout", "source:discovery")),
    ("test_failed", ["numa:1 core:3"], section("test", failures=[FAILURE])),
]


def cases(table, quick=()):
    """Those that start a daemon are long, but for the first of some codes."""
    firsts = [next(row for row in table if row[0] == code) for code in quick]
    marks = [[] if not quick or row in firsts else [pytest.mark.long] for row in table]
    return [pytest.param(*row, id=f"{row[0]}-{i}", marks=marks[i]) for i, row in enumerate(table)]


def test_every_code_has_a_case():
    codes = subprocess.run([RENDER, "--codes"], capture_output=True, text=True, check=True).stdout.split()
    assert set(codes) == {code for code, _, _ in DAMAGE + CHANGES}


@pytest.mark.parametrize("code, parts, damage", cases(DAMAGE, quick=["cpus_missing", "memory_shrunk", "gpu_missing"]))
def test_damage_is_marked(tmp_path_factory, code, parts, damage):
    browser, node = chromium(), Node(tmp_path_factory.mktemp("n"))

    def is_found():
        node.daemon.reload()
        return code in [finding["code"] for finding in node.daemon.json("/health")["findings"]]

    with node.daemon:
        wait_for(node.stored_baseline, "the baseline")
        damage(node)
        wait_for(is_found, code)
        wait_for(lambda: browser.get(node.daemon.url) or parts == browser.execute_script(MARKS).get(code), parts, 30)
        marks = browser.execute_script(MARKS)
    assert {part for each in marks.values() for part in each} == set(parts), marks


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("n"))
    with node.daemon:
        wait_for(node.stored_baseline, "the baseline")
        return {"facts": node.daemon.json("/facts"), "baseline": node.daemon.json("/baseline")}


@pytest.mark.parametrize("code, parts, change", cases(CHANGES))
def test_what_libraries_and_benchmarks_tell_is_marked(healthy, tmp_path, code, parts, change):
    node = copy.deepcopy(healthy)
    change(**node)
    page = subprocess.run([RENDER], input=json.dumps(node).encode(), stdout=subprocess.PIPE, check=True).stdout
    (tmp_path / "page.html").write_bytes(page)
    chromium().get((tmp_path / "page.html").as_uri())
    assert chromium().execute_script(MARKS) == {code: parts}
