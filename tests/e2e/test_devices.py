"""/devices: from a name to the part to replace."""

import json
from pathlib import Path

import re

import pytest

from support.machines import GIB, Machine

needs_pci_ids = pytest.mark.skipif(not Path("/usr/share/misc/pci.ids").exists(), reason="pci.ids is not installed")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path, cores=1)


def card_named(document, name):
    (card,) = [card for card in document["devices"] if name in card["names"]]
    return card


def row_of(text, start):
    (row,) = [" ".join(line.split()) for line in text.splitlines() if line.strip().startswith(start)]
    return row


def test_one_row_leads_from_an_interface_to_its_card(machine, hwfacts):
    card = machine.add_nic("eth0", address="0000:41:00.0", slot="7", numa_node=1)
    machine.set_link(card, width=2)
    row = row_of(hwfacts("show", "devices", "--sysroot", machine).stdout, "eth0")

    assert row.startswith("eth0 up 1 Gb/s 7 0000:41:00.0 1 Gen2 x2 of Gen2 x4 igb")


def test_the_route_has_cards_ports_modules_and_versions(machine, daemon):
    switch = machine.add_switch(numa_node=1, slot="2")
    machine.add_infiniband("mlx5_0", interface="ib0", behind=switch)
    machine.set_port("mlx5_0", port=2, state="1: DOWN", rate="10 Gb/sec (4X SDR)")
    machine.add_gpu(behind=switch)
    machine.add_nvme("nvme0")
    machine.add_member(machine.add_device("1da3:1020", 0x1200), "accel", "accel0", dev="261:0")
    machine.add_dimms(2)
    machine.set_ecc(corrected=5, module="DIMM_A2")
    found = daemon("--sysroot", machine).json("/devices")
    card = card_named(found, "ib0")

    assert [each["kind"] for each in found["devices"]] == ["infiniband", "nvme", "accelerator"]
    assert (card["slot"], card["numa_node"], card["cpus"], card["firmware_version"]) == ("2", 1, [1, 3], "28.39.1002")
    assert (card["pcie"]["generation"], card["pcie"]["width"], len(card["pcie"]["upstream_hops"])) == (5, 16, 1)
    assert [(port["state"], port["rate_bits_per_second"]) for port in card["infiniband_ports"]] == [
        ("active", 400e9),
        ("down", None),
    ]
    assert card_named(found, "nvme0")["model"] == "EXAMPLE SSD 3.84TB"
    assert card_named(found, "accel0")["pci_id"] == "1da3:1020"
    assert [(dimm["locator"], dimm["size_bytes"]) for dimm in found["dimms"]] == [
        ("DIMM_A1", 32 * GIB),
        ("DIMM_A2", 32 * GIB),
    ]
    assert found["ecc"][0]["modules"] == [{"name": "DIMM_A2", "corrected": 5, "uncorrected": 0}]
    assert [found["system"][key] for key in ("board_name", "bios_version", "microcode", "kernel")] == [
        "B1",
        "1.0",
        "0xa101148",
        "6.1.0-18-amd64",
    ]
    assert "5ec2e7" not in json.dumps(found).lower()


def test_the_summary_names_a_module_with_errors(machine, hwfacts):
    machine.set_ecc(corrected=5, module="DIMM_A2")

    assert "DIMM_A2: 5 corrected and 0 uncorrected" in hwfacts("show", "--sysroot", machine).stdout


def test_a_sleeping_card_is_not_asked_for_its_link(machine, hwfacts):
    machine.set_asleep(machine.add_nic("eth0"))

    assert card_named(hwfacts.json("show", "devices", "--sysroot", machine), "eth0")["pcie"]["width"] is None


@needs_pci_ids
@pytest.mark.parametrize("pci_id, shown", [("1af4:1041", "Red Hat Virtio"), ("15b3:1017", "Mellanox MT27800")])
def test_a_vendors_name_loses_only_its_legal_form(pci_id, shown, machine, hwfacts):
    machine.add_nic("eth0", pci_id)

    assert shown in row_of(hwfacts("show", "devices", "--sysroot", machine).stdout, "eth0")


def test_text_from_firmware_stays_text(machine, daemon, hwfacts):
    machine.set_dmi(product_name='Rack "7"\\ \x1b[2J<b>', board_name="To Be Filled By O.E.M.")
    node = daemon("--sysroot", machine)
    system = node.json("/devices")["system"]

    assert (system["product"], system["board_name"]) == ('Rack "7"\\  [2J<b>', None)
    assert 'product="Rack \\"7\\"\\\\ ' in node.request("/devices?format=prometheus").text
    assert "\x1b" not in hwfacts("show", "devices", "--sysroot", machine).stdout


def test_no_control_character_from_hardware_reaches_any_route(daemon, tmp_path):
    text = "a\x1b[2J\x07\r\x9b\x7fz"
    machine = Machine(tmp_path / "odd", model=text, flags=f"fpu {text}", hostname=text)
    machine.set_dmi(product_name=text, bios_version=text)
    machine.add_gpu(model=text, slot=text)
    machine.add_nic(text, driver=text)
    machine.add_infiniband(text)
    machine.set_ecc(uncorrected=1, module=text)
    node = daemon("--sysroot", machine, "--state-dir", tmp_path / "state")
    routes = [path for path, methods in node.json("/openapi.json")["paths"].items() if "get" in methods]

    assert {"/metrics", "/facts", "/health", "/export/slurm"} <= set(routes)
    assert "a [2J    z" in node.request("/metrics").text
    for route in routes:
        for accept in "application/json", "text/plain":
            body = node.request(route, headers={"Accept": accept}).text
            assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]|\\u00(1b|07)|\\r", body, re.I), route


def test_a_real_servers_cards_are_found(recorded, hwfacts):
    found = hwfacts.json("show", "devices", "--sysroot", recorded("xeon-e5-2680-pci"))
    card = card_named(found, "ib0")

    assert (card["pci_address"], card["slot"], card["numa_node"]) == ("0000:82:00.0", "01", 1)
    assert card["infiniband_ports"][0]["rate_bits_per_second"] == 56e9
    assert [card_named(found, name)["kind"] for name in ("eth0", "nvme0n1", "mic0")] == [
        "network",
        "nvme",
        "accelerator",
    ]


def test_a_gpus_nearest_card_is_one_that_jobs_use(hwfacts, tmp_path):
    machine = Machine(tmp_path, cores=2)
    switch = machine.add_switch(numa_node=0)
    machine.add_gpu(behind=switch)
    machine.add_nic("eth0", behind=switch)
    machine.add_infiniband("mlx5_1", numa_node=1)
    near = machine.add_infiniband("mlx5_0", numa_node=0)

    assert hwfacts.json("show", "gpus", "--sysroot", machine)["gpus"][0]["nearest_network_card"] == near


def test_each_gpu_of_a_real_server_has_a_card_of_the_fabric(recorded, hwfacts):
    gpus = hwfacts.json("show", "gpus", "--sysroot", recorded("epyc-7a53-mi250x"))["gpus"]

    assert [gpu["nearest_network_card"][5:7] for gpu in gpus] == "c5 c5 cd cd d5 d5 dd dd".split()
