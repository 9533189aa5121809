"""What happens to healthy nodes, from their files to the verdict. None of it may drain one."""

import json
import shutil

import pytest

from support.calibration import figure, write_calibration
from support.machines import CPU, GIB
from support.servers import Server

long = pytest.mark.long
BARE = {"has_ids": False, "has_slots": False}


def status_of(server):
    server.check()
    return server.health["status"]


def codes_of(server):
    return {each.partition(":")[0] for each in server.check()}


@pytest.mark.parametrize("lists_modules", [True, pytest.param(False, marks=long)])
def test_a_new_kernel_may_reserve_more_memory(tmp_path, lists_modules):
    server = Server.started(tmp_path, lists_modules=lists_modules)
    for gibibytes in (3, 9):
        server.reserved_bytes = gibibytes * GIB
        server.reboot()
        assert status_of(server) in ("ok", "warning")


@pytest.mark.parametrize(
    "changes",
    [
        {"threads": 1, "smt": "notsupported"},
        {"offline": [4, 5, 6, 7]},
        pytest.param({"offline": [4, 5, 6, 7], "smt": "off"}, marks=long),
        pytest.param({"offline": [2, 3, 4, 5, 6, 7], "files": {"proc/cmdline": "ro maxcpus=2 quiet"}}, marks=long),
        pytest.param({"threads": 1, "model": "AMD EPYC 9124 16-Core Processor"}, marks=long),
    ],
    ids=["in the BIOS", "by a prolog", "in the kernel", "by maxcpus", "with other CPUs"],
)
def test_threads_that_are_turned_off_on_purpose_are_a_warning(tmp_path, changes):
    server = Server.started(tmp_path)
    vars(server).update(changes)
    server.reboot()
    assert status_of(server) == "warning"


def test_ethernet_may_lose_its_rdma_devices_or_bond_them(tmp_path):
    server = Server.started(tmp_path)
    server.ethernet[0].rdma, server.ethernet[1].rdma = "mlx5_bond_0", None
    assert status_of(server) in ("ok", "warning")
    server.ethernet[0].rdma = None
    assert status_of(server) in ("ok", "warning")


def test_an_ethernet_port_with_rdma_drains_only_where_the_configuration_calls_it_fabric(tmp_path):
    server = Server.started(tmp_path)
    server.ethernet[1].up = False
    assert status_of(server) == "warning"
    server.config = "fabric = eth0"
    assert status_of(server) == "warning"
    server.config = "fabric = eth*"
    assert status_of(server) == "critical"


@pytest.mark.parametrize("known_by", [{}, BARE, pytest.param({"has_ids": False}, marks=long)], ids=str)
def test_a_cabled_card_may_take_the_address_of_its_uncabled_twin(tmp_path, known_by):
    server = Server(tmp_path, **known_by)
    server.fabric[1].up = False
    assert server.check() == []
    server.bus_shift = 1
    server.reboot()
    assert server.check() == []


@long
def test_ports_may_get_new_names_or_exchange_them(tmp_path):
    server = Server.started(tmp_path)
    first, second = server.fabric
    first.rdma, second.rdma = second.rdma, first.rdma
    server.ethernet[0].interface = "enp96s0f0np0"
    server.reboot()
    assert server.check() == []


@long
def test_parts_may_be_replaced_moved_and_added(tmp_path):
    server = Server.started(tmp_path)
    for card in (server.gpus[0], server.fabric[1], server.ethernet[0]):
        card.serial = server.new_serial()
    server.modules["DIMM_C1"] = server.new_serial()
    server.modules["DIMM_Y1"] = server.new_serial()
    server.fabric[0].place = 8
    server.add("infiniband").up = False
    server.reboot()
    assert server.check() == []


@pytest.mark.parametrize("gpus", ["amd", pytest.param("nvidia", marks=long)])
def test_a_gpu_and_its_card_may_be_given_to_a_guest_and_come_back(tmp_path, gpus):
    server = Server.started(tmp_path, gpus=gpus, gpu_count=4)
    given = [(card, card.driver) for card in (server.gpus[1], server.fabric[0])]
    for card, _ in given:
        card.driver = "vfio-pci"
    assert status_of(server) in ("ok", "warning")
    for card, driver in given:
        card.driver = driver
    assert server.check() == []


@pytest.mark.parametrize("fabric", ["infiniband", pytest.param("slingshot", marks=long)])
def test_drivers_and_ports_may_come_late_in_a_boot(tmp_path, fabric):
    server = Server.started(tmp_path, gpus="amd", fabric=fabric)
    drivers = [card.driver for card in server.cards]
    for card in server.cards:
        card.driver, card.up, card.linked = None, False, False
    server.reboot(uptime=10)
    assert server.critical() == []
    for card, driver in zip(server.cards, drivers):
        card.driver = driver
    server.uptime = 200
    assert server.critical() == []
    for card in server.cards:
        card.up = card.linked = True
    server.uptime = 290
    assert server.check() == []


@pytest.mark.parametrize(
    "name",
    [
        "sys/class/infiniband",
        *(
            pytest.param(name, marks=long)
            for name in (
                "sys/class/infiniband/mlx5_0/ports",
                "sys/class/infiniband/mlx5_0/ports/1/state",
                "sys/class/net",
                "sys/class/kfd/kfd/topology/nodes",
                "sys/bus/pci/devices",
                "sys/bus/pci/slots",
                "run/udev/data",
            )
        ),
    ],
)
def test_what_cannot_be_read_neither_drains_nor_is_learnt(tmp_path, name):
    server = Server.started(tmp_path, gpus="amd")
    server.files = {name: "?"}
    assert server.critical() == []
    server.files = {}
    assert server.check() == []

    server.fabric[0].up = False
    assert server.critical() == ["infiniband_port_degraded:port:mlx5_0/1"]
    server.files = {name: "?"}
    assert server.critical() == ["infiniband_port_degraded:port:mlx5_0/1"]


def test_a_clone_that_boots_without_name_and_network_is_foreign_once_it_has_them(tmp_path):
    image = Server(tmp_path / "image")
    assert image.check() == []
    clone = Server(tmp_path / "clone", number=2, gpus=None, hostname="localhost", uptime=8, boots=7)
    shutil.copytree(image.state, clone.state)
    drivers = [card.driver for card in clone.cards]
    for card in clone.cards:
        card.driver = None
    assert clone.critical() == []

    for card, driver in zip(clone.cards, drivers):
        card.driver = driver
    clone.hostname, clone.uptime = "n2", 400
    assert clone.check() == ["unknown baseline_foreign:baseline"]
    assert image.check() == []


def test_a_gpu_that_is_slow_by_its_power_limit_is_a_changed_setting(tmp_path):
    server = Server(tmp_path, gpus="amd")
    names = [f"gpu:{server.address(gpu)}" for gpu in server.gpus]
    write_calibration(server.state, [figure("fp32_simd", 60e12, name) for name in names], server.write())
    assert server.check() == []

    server.gpus[1].watts = 200
    assert server.check() == [f"warning setting_changed:{names[1]}:power_limit_watts"]
    slow = figure("fp32_simd", 20e12, names[1], earlier=[60e12, 20e12, 20e12])
    write_calibration(server.state, [figure("fp32_simd", 60e12, names[0]), slow], server.tree)
    assert status_of(server) == "warning"
    assert all("power" in each["message"] for each in server.health["findings"])

    # The low results are of the old limit, and say nothing of the GPU under the new one.
    server.gpus[1].watts = 750
    assert server.critical() == []


def test_the_reference_of_gpu_nodes_is_only_a_warning_on_another_board(tmp_path):
    reference = tmp_path / "reference.json"
    good = Server(tmp_path / "good")
    good.check()
    reference.write_text(good.run("baseline", "export", status=0).stdout)

    server = Server(tmp_path / "cpu", number=2, gpus=None, fabric=None, board="B2", config=f"reference = {reference}")
    assert codes_of(server) == {"warning reference_mismatch"}


SETTINGS = {
    "governor": ({"files": {f"{CPU}/cpu[0-9]/cpufreq/scaling_governor": "powersave"}}, "powersave"),
    "memory speed": ({"megatransfers": 4000}, "memory speed"),
    "NPS": ({"numa_nodes": 4}, "numa"),
    "huge pages": ({"files": {"sys/kernel/mm/transparent_hugepage/enabled": "always madvise [never]"}}, "never"),
    "IOMMU": ({"iommu": "DMA-FQ"}, "translating"),
    "turbo": ({"files": {f"{CPU}/cpufreq/boost": 0}}, "turbo"),
}


@pytest.mark.parametrize("name", [name if name == "governor" else pytest.param(name, marks=long) for name in SETTINGS])
def test_a_changed_setting_is_a_warning_and_a_row_of_the_comparison(tmp_path, name):
    files = {"sys/kernel/mm/transparent_hugepage/enabled": "[always] madvise never", f"{CPU}/cpufreq/boost": 1}
    server = Server.started(tmp_path, files=files)
    changes, word = SETTINGS[name]
    vars(server).update({**changes, "files": files | changes.get("files", {})})
    server.reboot()
    assert codes_of(server) == {"warning setting_changed"}
    assert word in json.dumps(json.loads(server.run("baseline", "compare", "--json", status=1).stdout)).lower()

    server.run("baseline", "accept", status=0)
    assert server.check() == []
