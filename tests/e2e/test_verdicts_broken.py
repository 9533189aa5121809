"""Broken nodes, from their files to the verdict: each is critical, names its part, and stays so until it is repaired."""

import re
import shutil

import pytest

from support.calibration import figure, write_calibration
from support.programs import SOURCE
from support.servers import Server
from support.watched import WatchedNode

long = pytest.mark.long
ALL_ONES = {"current_link_width": 63, "current_link_speed": "Unknown"}


def case(name, *values, quick=False):
    return pytest.param(*values, id=name, marks=() if quick else long)


def gpu_name(server, index):
    return f"gpu:{server.address(server.gpus[index])}"


GPU_FAULTS = [
    case("no driver", "nvidia", {"driver": None}, {"gpu_unusable"}, quick=True),
    case("nouveau", "nvidia", {"driver": "nouveau"}, {"gpu_unusable"}),
    case("63 lanes", "amd", {"files": ALL_ONES}, {"gpu_missing", "gpu_unusable"}, quick=True),
    case("63 lanes on NVIDIA", "nvidia", {"files": ALL_ONES}, {"gpu_missing", "gpu_unusable"}),
    case("no driver in a hive", "amd", {"driver": None}, {"gpu_unusable"}),
    case("half its lanes", "amd", {"lanes": 8}, {"pcie_link_degraded"}),
]


@pytest.mark.parametrize("gpus, damage, codes", GPU_FAULTS)
def test_a_broken_gpu_is_named_across_a_boot_with_new_addresses_until_it_works(tmp_path, gpus, damage, codes):
    server = Server.started(tmp_path, gpus=gpus, gpu_count=4)
    gpu = server.gpus[1]
    healthy = dict(vars(gpu))
    vars(gpu).update(damage)
    (finding,) = server.critical()
    code = finding.partition(":")[0]
    assert code in codes and finding == f"{code}:{gpu_name(server, 1)}"

    server.bus_shift = 1
    server.reboot(uptime=20)
    assert server.critical() == [f"{code}:{gpu_name(server, 1)}"]
    vars(gpu).update(healthy)
    server.reboot()
    assert server.check() == []


def test_gpus_whose_module_was_not_built_drain_once_the_boot_has_had_its_time(tmp_path):
    server = Server.started(tmp_path)
    for gpu in server.gpus:
        gpu.driver = None
    server.reboot(uptime=30)
    assert server.critical() == []
    server.uptime = 301
    assert server.critical() == [f"gpu_unusable:{gpu_name(server, index)}" for index in (0, 1)]


@pytest.mark.parametrize("options", [case("ids", {}, quick=True), case("slots alone", {"has_ids": False})])
def test_a_lost_gpu_is_named_and_not_its_peers_or_the_one_at_its_address(tmp_path, options):
    server = Server.started(tmp_path, gpus="amd", gpu_count=4, **options)
    lost = gpu_name(server, 1)
    server.gpus[1].present = False
    server.bus_shift = 1
    server.reboot()
    assert server.critical() == [f"gpu_missing:{lost}"]
    assert "slot 2" in server.health["findings"][0]["message"]


@long
def test_a_gpu_that_loses_its_xgmi_links_drains(tmp_path):
    server = Server.started(tmp_path, gpus="amd", gpu_count=4)
    server.gpus[2].linked = False
    assert f"gpu_link_degraded:{gpu_name(server, 2)}" in server.critical()


@pytest.mark.parametrize(
    "name, counts, severity",
    [
        case("aca", "aca_umc", "ue: 1\nce: 0\nde: 0", "critical", quick=True),
        case("deferred", "aca_umc", "ue: 0\nce: 0\nde: 2", "warning", quick=True),
        case("deferred, old file", "umc_err_count", "ue: 0\nce: 0\nde: 2", "warning"),
        case("gfx", "gfx_err_count", "ue: 3\nce: 0", "critical"),
        case("xgmi", "aca_xgmi_wafl", "ue: 1\nce: 0\nde: 0", "critical"),
        case("corrected", "aca_umc", "ue: 0\nce: 2\nde: 0", "ok"),
    ],
)
def test_the_errors_of_an_mi300_count_in_any_block(tmp_path, name, counts, severity):
    server = Server.started(tmp_path, gpus="amd")
    server.gpus[1].files = {f"ras/{name}": counts}
    server.check()
    assert server.health["status"] == severity
    assert {each["subject"] for each in server.health["findings"]} <= {gpu_name(server, 1)}


@long
def test_a_gpus_uncorrected_error_outlasts_the_boot_that_resets_its_count_and_moves_with_it(tmp_path):
    server = Server.started(tmp_path, gpus="amd")
    first, second = server.gpus
    second.files = {"ras/umc_err_count": "ue: 1\nce: 0"}
    assert server.critical() == [f"ecc_uncorrected:{gpu_name(server, 1)}"]
    second.files = None
    first.serial, second.serial = second.serial, first.serial
    server.reboot()
    assert server.critical() == [f"ecc_uncorrected:{gpu_name(server, 0)}"]
    first.serial = server.new_serial()
    server.reboot()
    assert server.check() == []


@pytest.mark.parametrize("fabric", [case(name, name) for name in ("infiniband", "omnipath", "slingshot", "efa")])
def test_a_fabric_card_that_is_gone_down_slow_or_without_driver_drains(tmp_path, fabric):
    server = Server.started(tmp_path, gpus=None, fabric=fabric)
    card = server.fabric[0]
    healthy = dict(vars(card))
    names = f"pci:{server.address(card)}", f"port:{card.rdma}/1", f"port:{card.interface}"
    for damage in {"present": False}, {"driver": None}, {"up": False}, {"gigabits": 100}, {"files": ALL_ONES}:
        vars(card).update(damage)
        found = server.critical()
        assert found and all(each.partition(":")[2] in names for each in found), damage
        vars(card).update(healthy)
        assert server.check() == []


@pytest.mark.parametrize("late", ["gpu", "card", pytest.param("port", marks=long)])
def test_what_comes_a_minute_after_the_first_start_is_missed_when_it_goes(tmp_path, late):
    server = Server(tmp_path, uptime=20)
    card, state = server.gpus[1] if late == "gpu" else server.fabric[1], "up" if late == "port" else "present"
    setattr(card, state, False)
    assert server.critical() == []

    # The clock has stepped by an hour since the baseline was taken.
    for path in server.state.glob("*.json"):
        path.write_text(re.sub(r'(taken_at": ")[^"]+', r"\g<1>2020-01-01T00:00:00Z", path.read_text()))
    setattr(card, state, True)
    server.uptime = 80
    assert server.check() == []

    setattr(card, state, False)
    server.reboot()
    assert len(server.critical()) == 1


@pytest.mark.parametrize("offline", [case("a thread", [5], quick=True), case("a core", [1, 5]), case("two", [1, 6])])
def test_cpus_that_are_lost_one_by_one_drain(tmp_path, offline):
    server = Server.started(tmp_path)
    server.offline = offline
    assert server.critical() == ["cpus_missing:cpus"]


@long
def test_a_core_that_is_lost_while_smt_is_off_drains(tmp_path):
    server = Server.started(tmp_path)
    server.offline, server.smt = [1, 4, 5, 6, 7], "off"
    assert server.critical() == ["cpus_missing:cpus"]


@pytest.mark.parametrize("lists_modules", [True, pytest.param(False, marks=long)])
def test_one_module_of_24_is_missed(tmp_path, lists_modules):
    server = Server.started(tmp_path, lists_modules=lists_modules)
    del server.modules["DIMM_K1"]
    server.reboot(uptime=20)
    assert server.critical() == ["memory_shrunk:memory"]
    assert not lists_modules or "DIMM_K1" in server.health["findings"][0]["message"]


def test_a_modules_uncorrected_error_lasts_until_that_module_is_replaced(tmp_path):
    server = Server.started(tmp_path)
    server.uncorrected = {"DIMM_B1": 1}
    (finding,) = server.critical()
    assert finding.startswith("ecc_uncorrected:")

    server.modules["DIMM_A1"] = server.new_serial()
    server.reboot()
    assert server.critical() == [finding]
    assert "DIMM_B1" in server.health["findings"][0]["message"]
    assert "GPU" not in server.health["findings"][0]["action"]
    server.modules["DIMM_B1"] = 0
    assert server.critical() == [finding]
    server.modules["DIMM_B1"] = server.new_serial()
    server.reboot()
    assert server.check() == []


def test_a_narrow_link_of_an_idle_gpu_outlasts_a_look_without_the_reference(tmp_path):
    reference = tmp_path / "reference.json"
    reference.write_text(Server.started(tmp_path / "good", gpus="amd").run("baseline", "export", status=0).stdout)
    server = Server(tmp_path / "delivered", gpus="amd", number=2, config=f"reference = {reference}")
    gpu = server.gpus[0]
    gpu.lanes, gpu.busy = 8, True
    narrow = [f"pcie_link_degraded:{gpu_name(server, 0)}"]
    assert server.critical() == narrow

    gpu.generation, gpu.busy = 1, False
    reference.rename(tmp_path / "away")
    assert server.critical() == narrow
    (tmp_path / "away").rename(reference)
    assert server.critical() == narrow


def test_a_wrong_answer_outlasts_the_loss_of_the_results(tmp_path):
    server = Server.started(tmp_path)
    wrong = [f"wrong_result:{gpu_name(server, 1)}"]
    results = [figure("fp32_simd", 60e12, gpu_name(server, 0)), figure("fp32_simd", None, gpu_name(server, 1))]
    write_calibration(server.state, results, server.tree)
    assert server.critical() == wrong
    (server.state / "calibration.json").unlink()
    server.reboot()
    assert server.critical() == wrong


def test_a_check_that_cannot_keep_its_baseline_is_unknown(tmp_path):
    server = Server(tmp_path)
    (tmp_path / "a-file").touch()
    server.state = tmp_path / "a-file" / "state"
    assert server.run("check").returncode == 3


def test_a_baseline_of_the_first_release_learns_the_new_facts_without_a_finding(tmp_path, hwfacts):
    node = WatchedNode(tmp_path)
    node.state.mkdir()
    shutil.copy(SOURCE / "tests/fixtures/state-format-1/baseline.json", node.state)
    huge_pages = "sys/kernel/mm/transparent_hugepage/enabled"
    node.machine.write(huge_pages, "[always] madvise never")
    node.machine.add_dimms(2)
    assert hwfacts.json("check", *node.options)["findings"] == []

    node.machine.write(huge_pages, "always madvise [never]")
    for address in (node.GPU, node.card):
        (node.machine.path / f"sys/bus/pci/devices/{address}/driver").unlink()
    shutil.rmtree(node.machine.path / f"proc/driver/nvidia/gpus/{node.GPU}")
    (node.machine.path / "sys/class/infiniband/mlx5_0").unlink()
    findings = hwfacts.json("check", *node.options, status=2)["findings"]
    assert {each["code"] for each in findings} == {"gpu_unusable", "device_unusable", "setting_changed"}
