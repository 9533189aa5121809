"""hwfacts check, hwfacts baseline and /health, on machines that are damaged between two runs."""

import json
import re
import shutil

import pytest

from support.calibration import figure, write_calibration
from support.machines import GIB, Machine, gpu_server
from support.programs import SHARED, find_program
from support.prometheus import check_metrics
from support.watched import WatchedNode

EXIT_STATUS = {"ok": 0, "warning": 1, "critical": 2, "unknown": 3}


@pytest.fixture
def node(tmp_path):
    return WatchedNode(tmp_path)


@pytest.fixture
def check(hwfacts):
    """Gives the findings as 'SEVERITY CODE:SUBJECT', and leaves the document in check.health."""

    def run(*options):
        result = hwfacts("check", "--json", *options, status=None)
        run.health = json.loads(result.stdout)
        assert result.returncode == EXIT_STATUS[run.health["status"]]
        return [f"{each['severity']} {each['code']}:{each['subject']}" for each in run.health["findings"]]

    return run


def test_the_first_run_takes_the_baseline_and_a_later_one_finds_the_damage(node, check):
    assert check(*node.options) == []
    healthy_class = check.health["class"]
    assert healthy_class == "epyc-9354-2s8c16t-64g-2xnvidia-2330"

    node.machine.set_offline([15])
    node.machine.set_memory(48 * GIB)
    node.lose_gpu()
    node.machine.set_link(node.first_gpu, width=8)
    node.machine.set_link(node.switch, width=8)
    node.machine.set_link(node.nic, width=1)
    node.machine.set_port("mlx5_0", rate="100 Gb/sec (1X NDR)")
    node.machine.set_ecc(uncorrected=1)

    assert check(*node.options) == [
        "critical cpus_missing:cpus",
        "critical memory_shrunk:memory",
        f"critical gpu_missing:gpu:{node.GPU}",
        f"critical pcie_link_degraded:gpu:{node.first_gpu}",
        f"critical pcie_link_degraded:pci:{node.switch}",
        "critical infiniband_port_degraded:port:mlx5_0/1",
        "critical ecc_uncorrected:memory:mc0",
        f"warning pcie_link_degraded:pci:{node.nic}",
    ]
    assert check.health["class"] == healthy_class
    assert all(None not in (each["expected"], each["actual"], each["action"]) for each in check.health["findings"])


def test_a_recording_without_a_state_directory_is_ok_and_leaves_nothing(node, hwfacts):
    result = hwfacts("check", "--sysroot", node.machine)
    assert result.stdout.startswith("HWFACTS OK - no findings; class epyc-9354-")
    assert result.stderr == ""
    assert not (hwfacts.folder / "state").exists()


def test_this_machine_is_ok_before_it_was_calibrated(check):
    check("--local")
    if any(each["code"] == "probe_failed" for each in check.health["findings"]):
        pytest.skip("a vendor library of this machine fails")
    assert check.health["status"] == "ok", check.health


def test_every_recorded_machine_is_ok_twice_and_has_a_class_of_its_own(recorded, check, tmp_path):
    recorded("qemu-cxl")
    classes = {}
    for name in sorted(re.sub(r"\.(tar\.xz|xml)$", "", each.name) for each in (SHARED / "machines").glob("*.x*")):
        for _ in range(2):
            assert check("--sysroot", recorded(name), "--state-dir", tmp_path / name) == [], name
        assert re.fullmatch(r"[a-z0-9][a-z0-9-]{0,61}[a-z0-9]", check.health["class"])
        classes[name] = check.health["class"]
    assert len(set(classes.values())) == len(classes) > 30, classes


def test_an_idle_link_and_a_sleeping_gpu_are_quiet_and_neither_mends_lost_lanes(node, check):
    assert check(*node.options) == []
    node.machine.set_link(node.GPU, generation=1, width=8)
    assert check(*node.options) == []

    node.machine.set_link(node.GPU, generation=5)
    degraded = [f"critical pcie_link_degraded:gpu:{node.GPU}"]
    assert check(*node.options) == degraded
    node.machine.set_link(node.GPU, generation=1)
    assert check(*node.options) == degraded
    node.machine.set_asleep(node.GPU)
    assert check(*node.options) == degraded

    node.machine.set_asleep(node.GPU, False)
    node.machine.set_link(node.GPU, generation=5, width=16)
    assert check(*node.options) == []


def test_a_card_that_was_added_after_an_acceptance_is_held_to_its_ends(node, hwfacts, check):
    node.machine.set_link(node.card, width=8)
    hwfacts("baseline", "accept", *node.options)
    added = node.machine.add_infiniband("mlx5_1")
    node.machine.set_link(added, width=4)
    assert check(*node.options) == [f"warning pcie_link_degraded:pci:{added}"]


@pytest.mark.parametrize("samples, findings", [([24, 19, 24], []), ([24, 19, 19, 19], ["warning slow:node"])])
def test_slowness_is_judged_from_the_stored_history(node, check, samples, findings):
    *earlier, latest = (1e9 * sample for sample in samples)
    write_calibration(node.state, [figure("memory_triad", latest, earlier=earlier)], node.machine)
    assert check(*node.options) == findings


def test_check_speaks_as_a_monitoring_plugin(hwfacts, tmp_path):
    machine = Machine(tmp_path / "tree")
    gpu = machine.add_gpu(model="H100 | x=1 \x1b[31m")
    options = ["--sysroot", machine, "--state-dir", tmp_path / "state"]
    hwfacts("check", *options)
    machine.remove_device(gpu)
    machine.set_offline([3])

    output = hwfacts("check", *options, status=2).stdout
    assert output.startswith("HWFACTS CRITICAL - cpus_missing:cpus: 15 CPUs are online, and the baseline has 16")
    assert output.splitlines()[0].endswith(
        " (and 1 more) | critical=2;;0;0 warning=0;0;;0 unknown=0;;;0 silenced=0;;;0"
    )
    assert f"critical gpu_missing:gpu:{gpu}: GPU {gpu} (H100 / x=1" in output
    assert output.splitlines()[2].startswith("  Look for machine checks")
    assert output.count("|") == 1 and "\x1b" not in output


def test_check_says_unknown_on_standard_output_where_no_daemon_answers(hwfacts, tmp_path):
    output = hwfacts("check", "--url", f"unix:{tmp_path}/none", status=3).stdout
    assert output.startswith("HWFACTS UNKNOWN - ") and f"{tmp_path}/none" in output


def test_baseline_shows_compares_and_accepts(node, hwfacts, check):
    assert re.search(rf"gpu:{node.GPU} +part +NVIDIA H100", hwfacts("baseline", *node.options).stdout)
    assert hwfacts.json("baseline", "compare", *node.options)["same"]

    node.lose_gpu()
    node.machine.set_dmi(bios_version="2.0")
    node.machine.set_link(node.first_gpu, generation=1, width=8)
    assert hwfacts.json("baseline", "compare", *node.options, status=1)["differences"] == [
        {"subject": "system", "property": "BIOS", "expected": "1.0", "actual": "2.0"},
        {"subject": f"gpu:{node.GPU}", "property": "part", "expected": "NVIDIA H100 80GB HBM3", "actual": None},
    ]
    assert re.search(r"BIOS +1\.0 +2\.0", hwfacts("baseline", "compare", *node.options, status=1).stdout)

    assert hwfacts.json("baseline", "accept", *node.options)["accepted"]
    assert check(*node.options) == []
    assert hwfacts.json("baseline", "compare", *node.options)["same"]

    shutil.copy(node.state / "baseline.json.previous", node.state / "baseline.json")
    assert check(*node.options) == [f"critical gpu_missing:gpu:{node.GPU}"]


@pytest.mark.parametrize("arguments", [["acept"], ["export", "file.json"]])
def test_baseline_refuses_what_it_does_not_know(node, hwfacts, arguments):
    assert arguments[0] in hwfacts("baseline", *arguments, *node.options, status=64).stderr


def test_an_exported_baseline_finds_a_node_that_was_delivered_broken(node, hwfacts, check, tmp_path):
    reference = tmp_path / "good node.json"
    reference.write_text(hwfacts("baseline", "export", *node.options).stdout)
    config = tmp_path / "hwfactsd.conf"
    config.write_text(f"[health]\nreference = {reference}\n")

    diskless = WatchedNode(tmp_path / "second", hostname="node02")
    options = ["--sysroot", diskless.machine, "--config", config]
    assert check(*options) == []
    diskless.lose_gpu()
    assert check(*options) == [f"critical gpu_missing:gpu:{node.GPU}"]
    assert check.health["class"].endswith("2xnvidia-2330")
    assert node.GPU in hwfacts("baseline", "compare", reference, *options, status=1).stdout


def test_a_cloned_state_directory_is_unknown_until_accepted(node, hwfacts, check):
    assert check(*node.options) == []
    node.machine.set_identity("node02")
    node.machine.write("sys/class/net/eth0/address", "02:00:5e:00:00:02")
    node.machine.write("sys/class/infiniband/mlx5_0/node_guid", "0200:5eff:fe00:0002")
    assert check(*node.options) == ["unknown baseline_foreign:baseline"]
    hwfacts("baseline", "accept", *node.options)
    assert check(*node.options) == []


def test_a_newer_baseline_is_unknown_and_is_set_aside_by_accept_alone(node, hwfacts, check):
    assert check(*node.options) == []
    path = node.state / "baseline.json"
    newer = json.dumps({**json.loads(path.read_text()), "format_version": 2})
    path.write_text(newer)

    assert check(*node.options) == ["unknown baseline_unreadable:baseline"]
    assert "a newer hwfacts wrote it" in hwfacts("baseline", *node.options, status=3).stderr
    assert path.read_text() == newer
    hwfacts("baseline", "accept", *node.options)
    assert check(*node.options) == []
    assert (node.state / "baseline.json.unreadable-1").read_text() == newer


def test_the_daemon_serves_findings_silences_them_and_accepts_on_its_control_socket(node, daemon, hwfacts):
    served = node.serve(daemon, config="").daemon
    node.lose_gpu()
    labels = {"code": "gpu_missing", "severity": "critical", "subject": f"gpu:{node.GPU}"}
    assert served.samples("hwfacts_health_finding") == [(labels, 1)]
    assert ({"status": "critical"}, 1) in served.samples("hwfacts_health_status")
    assert hwfacts.json("check", "--url", served.url, status=2) == served.json("/health")
    assert "reseat or replace it" in " ".join(hwfacts("show", "health", "--url", served.url).stdout.split())

    served.config.write_text(f"[health]\nsilence = gpu_missing:gpu:{node.GPU}\nclass = pinned\n")
    served.reload()
    assert f"silenced gpu_missing:gpu:{node.GPU}" in hwfacts("check", "--url", served.url).stdout
    assert served.samples("hwfacts_health_finding") == []
    assert served.samples("hwfacts_node_info") == [({"class": "pinned"}, 1)]

    hwfacts("baseline", "accept", "--url", served.url, status=3)
    assert not served.json("/baseline")["accepted"]
    hwfacts("baseline", "accept", "--url", served.control_url)
    assert served.json("/health")["silenced"] == []


@pytest.mark.skipif(not find_program("promtool"), reason="promtool is not installed")
def test_a_node_full_of_faults_has_a_bounded_number_of_series(daemon, tmp_path):
    machine = gpu_server(tmp_path / "tree")
    slow = [figure("fp64_simd", 7e10, f"core:{core}", earlier=[1e11, 7e10, 7e10]) for core in range(128)]
    write_calibration(tmp_path / "state", slow, machine)
    served = daemon("--sysroot", machine, "--state-dir", tmp_path / "state")

    assert len(served.json("/health")["findings"]) == 128
    assert len(check_metrics(served.request("/health?format=prometheus").text)) <= 30
    assert ({"severity": "warning"}, 128) in served.samples("hwfacts_health_findings")
