"""hwfacts capture."""

import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.machines import CPU, Machine, phone
from support.programs import BIN, SOURCE, private_environment
from support.recordings import extract, hardware_of
from support.standins import StandIns, h100, nvidia_machine


def contents(archive):
    """Every name, link and file of the archive, in one lower-case text."""
    with tarfile.open(archive) as members:
        files = [members.extractfile(member).read().decode(errors="replace") for member in members if member.isfile()]
        return "\n".join([*files, *(f"{member.name} {member.linkname}" for member in members)]).lower()


def member(archive, name):
    with tarfile.open(archive) as members:
        return members.extractfile(name).read().decode()


@pytest.fixture
def server(tmp_path):
    """Each of its serial numbers and addresses has 5ec2e7 in it."""
    machine = Machine(tmp_path / "server", cores=2)
    switch = machine.add_switch(numa_node=1, slot="3")
    machine.add_gpu(behind=switch)
    machine.add_infiniband("mlx5_0", interface="ib0", behind=switch)
    machine.add_nic("eth0")
    machine.add_nvme("nvme0")
    machine.add_dimms(2)
    machine.set_ecc(corrected=3, module="DIMM_A1")
    machine.set_dmi(product_serial="5EC2E7CC", board_serial="5EC2E7DD", product_uuid="5ec2e7ee")
    return machine


def without_memory_sizes(hardware):
    """A balloon or hotplug may change them between two looks."""
    for holder in hardware["topology"], *hardware["topology"]["numa_nodes"]:
        del holder["memory_bytes"]
    return hardware


def test_this_machine_reads_back_to_the_same_facts_without_its_mac_addresses(hwfacts, tmp_path):
    hwfacts("capture", tmp_path / "here.tar.gz")
    recorded = hardware_of(hwfacts, "--sysroot", extract(tmp_path / "here.tar.gz", tmp_path / "here"))
    live = hardware_of(hwfacts, "--local")

    assert without_memory_sizes(recorded)["topology"] == without_memory_sizes(live)["topology"]
    assert recorded["devices"]["system"] == live["devices"]["system"]
    assert [card["pci_address"] for card in recorded["devices"]["devices"] or []] == [
        card["pci_address"] for card in live["devices"]["devices"] or []
    ]
    addresses = {file.read_text().strip() for file in Path("/sys/class/net").glob("*/address")}
    assert not [
        address for address in addresses if address.strip("0:") and address in contents(tmp_path / "here.tar.gz")
    ]


@pytest.mark.parametrize("name", ["node.tar.gz", "node.tgz", "node.tar.xz", "node.tar"])
def test_a_server_reads_back_to_the_same_facts(name, server, hwfacts, tmp_path):
    note = hwfacts("capture", tmp_path / name, "--sysroot", server).stderr
    again = extract(tmp_path / name, tmp_path / "again")
    expected = hardware_of(hwfacts, "--sysroot", server)
    for part in *expected["devices"]["devices"], *expected["devices"]["dimms"]:
        part["fingerprint"] = None

    assert hardware_of(hwfacts, "--sysroot", again) == expected
    assert hardware_of(hwfacts, "--sysroot", tmp_path / name) == expected
    assert re.search(r"wrote \d+ files", note)


def test_serial_numbers_addresses_and_unnamed_files_stay_out(server, hwfacts, tmp_path):
    server.add_nic("enx02005ec2e701")
    radeon = server.add_gpu("1002:740f")
    server.write_all(f"sys/bus/pci/devices/{radeon}", unique_id="5ec2e70000000001", serial_number="5ec2e70000000001")
    server.write("sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 416\nunique_id 5ec2e7")
    server.write(f"sys/bus/pci/devices/{radeon}/config", "." * 256 + "5ec2e7")
    server.write("etc/machine-id", "5ec2e7ff")
    server.write("proc/cmdline", "BOOTIF=01-02-00-5e-c2-e7-01 nosmt quiet mem=4G")

    for machine in phone(tmp_path / "phone", "MT6755", [(4, 0xD03, 1_000_000)]), server:
        hwfacts("capture", tmp_path / "node.tar.gz", "--sysroot", machine)
        assert "5ec2e7" not in re.sub("[:-]", "", contents(tmp_path / "node.tar.gz"))
    assert member(tmp_path / "node.tar.gz", "proc/cmdline") == "nosmt mem=4G\n"


def test_lstopo_reads_a_capture_too(server, hwfacts, tmp_path):
    hwfacts("capture", tmp_path / "node.tar", "--sysroot", server)
    command = ["lstopo-no-graphics", "--input", extract(tmp_path / "node.tar", tmp_path / "again"), "--only", "core"]

    assert len(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()) == 4


def test_a_dash_sends_the_archive_down_a_pipe(server, hwfacts, tmp_path):
    command = [BIN / "hwfacts", "capture", "-", "--sysroot", server]
    piped = subprocess.run(command, env=private_environment(hwfacts.folder), capture_output=True, check=True)
    (tmp_path / "piped.tar.gz").write_bytes(piped.stdout)

    assert "proc/cpuinfo" in contents(tmp_path / "piped.tar.gz")


def test_a_wrong_name_or_place_is_refused_and_nothing_is_lost(hwfacts, tmp_path):
    (tmp_path / "notes.txt").write_text("kept")

    assert ".tar.gz" in hwfacts("capture", tmp_path / "notes.txt", status=64).stderr
    assert "No such file" in hwfacts("capture", tmp_path / "nowhere/node.tar.gz", status=3).stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("notes.txt", "kept")]


IDENTIFYING = re.compile(r"etc/machine-id|sys/class/net/.*/address|.*/(node_guid|perm_hwaddr|serial|serial_number)")


def opened_by_the_daemon(daemon, machine, folder):
    """The path and flags of all that it tries to open in the recording, whether that is there or not."""
    trace = folder / "trace"
    strace = ["strace", "-D", "-f", "-y", "-s", "4096", "-e", "trace=openat,openat2", "-o", trace]
    # LeakSanitizer cannot work in a traced process.
    options = {"prefix": strace, "env": {"ASAN_OPTIONS": "detect_leaks=0"}}
    node = daemon("--sysroot", machine, "--state-dir", folder / "state", **options)
    node.json("/facts")
    node.stop()
    return set(re.findall(rf'<{re.escape(str(machine))}>, "([^"]+)", (?:{{flags=)?([A-Z_|]+)', trace.read_text()))


def named_by_the_checks():
    """A check may read a file only once it suspects a fault, so these come from its source."""
    source = "".join(file.read_text() for file in (SOURCE / "lib/assess").rglob("*.c"))
    paths = re.findall(r'hwf_root_(?:text|integer|hex|cpus|read)\([^"]*"((?:sys|proc|run|etc)/[^"]+)"', source)
    return {(path.replace("%d", "0").replace("%s", "eth0"), "O_RDONLY") for path in paths}


def add_every_kind_of_part(machine):
    for pci_id, driver in ("1002:740f", "amdgpu"), ("8086:0bd5", "xe"), ("8086:56c0", "i915"), ("10de:1eb8", "nouveau"):
        folder = f"sys/bus/pci/devices/{machine.add_gpu(pci_id, model=None, driver=driver)}"
        for name in "hwmon/hwmon3/name", "drm/card1/dev", "drm/renderD128/dev", "tile0/id":
            machine.write(f"{folder}/{name}", 1)
    kfd = "sys/class/kfd/kfd/topology/nodes/1"
    machine.write(f"{kfd}/properties", "simd_count 4\nlocation_id 65280\ndomain 0")
    for name in f"{kfd}/mem_banks/0/id", f"{kfd}/io_links/0/id", "sys/class/dpu_rank/dpu_rank0/device/dpu_dax/dax0/id":
        machine.write(name, 1)
    machine.write("sys/devices/ndbus0/dax0.0/size", 1)
    machine.link("sys/bus/dax/devices/dax0.0", "sys/devices/ndbus0/dax0.0")
    machine.write(f"{CPU}/cpu0/thermal_throttle/package_throttle_total_time_ms", 900_000)
    machine.set_port("mlx5_0", state="1: DOWN")


@pytest.mark.parametrize("kind", ["server", "phone"])
def test_all_that_the_daemon_reads_is_captured_unless_it_identifies_the_machine(
    kind, server, daemon, hwfacts, tmp_path
):
    add_every_kind_of_part(server)
    machine = server if kind == "server" else phone(tmp_path / "phone", "", [(2, 0xD03, 0), (2, 0xD09, 9)], parts=False)
    opened = opened_by_the_daemon(daemon, machine, tmp_path)
    assert "proc/cpuinfo" in dict(opened)

    opened |= named_by_the_checks()
    for path, flags in opened:
        if "O_PATH" not in flags and not (machine.path / path).exists():
            machine.write(f"{path}/any" if "O_DIRECTORY" in flags else path, 1)
    hwfacts("capture", tmp_path / "node.tar", "--sysroot", machine)
    copy = extract(tmp_path / "node.tar", tmp_path / "copy")
    wanted = {path for path, _ in opened if os.path.lexists(machine.path / path) and not IDENTIFYING.fullmatch(path)}

    assert sorted(path for path in wanted if not os.path.lexists(copy / path)) == []


def test_a_capture_gives_the_same_findings(server, hwfacts, tmp_path):
    server.write(f"{CPU}/cpu0/thermal_throttle/package_throttle_total_time_ms", 900_000)
    server.write("proc/uptime", "1800.00 10.00")
    hwfacts("capture", tmp_path / "node.tar", "--sysroot", server)

    assert "for 50% of the time" in hwfacts("check", "--sysroot", tmp_path / "node.tar", status=1).stdout


@pytest.fixture
def serial_numbers_on(tmp_path):
    (tmp_path / "serials.conf").write_text("[node]\nserial-numbers = yes\n")
    return "--config", tmp_path / "serials.conf"


KERNEL_LOG = """\
6,1,1000,-;Command line: BOOTIF=01-02-00-5e-c2-e7-01
6,2,2000,-;secretjob[77]: segfault at 0 ip 0000000000401000 sp 00007ffc00000000 error 4 in secretjob[400000+1000]
12,3,3000,-;NVRM: Xid (PCI:0000:04:00): 79, pid=1, name=forged, GPU has fallen off the bus.
4,4,4000,-;NVRM: GPU Board Serial Number: 5EC2E7FF
4,5,5000,-;NVRM: Xid (PCI:0000:04:00): 48, pid=4242, name=secretjob, An uncorrectable double bit error has been detected
 SUBSYSTEM=pci
3,6,6000,-;pcieport 0000:01:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)
3,7,6001,-;pcieport 0000:01:00.0:   device [1022:14ab] error status/mask=00000001/00002000
3,8,6002,-;pcieport 0000:01:00.0:    [ 0] RxErr                  (First)
6,9,7000,-;usb 1-1: new high-speed USB device number 2 using xhci_hcd
"""


def test_it_has_what_a_vendor_asks_for(server, hwfacts, tmp_path):
    options, archive = ("--sysroot", server, "--state-dir", tmp_path / "state"), tmp_path / "case.tar"
    hwfacts("check", *options)
    server.write("dev/kmsg", KERNEL_LOG)
    server.write("sys/bus/pci/devices/0000:01:00.0/aer_dev_correctable", "RxErr 7\nTOTAL_ERR_COR 7")
    server.set_ecc(uncorrected=1, module="DIMM_A1")
    hwfacts("capture", archive, *options)

    facts = json.loads(member(archive, "hwfacts/facts.json"))
    assert "ecc_uncorrected" in [finding["code"] for finding in facts["health"]["findings"]]
    assert facts["gpus"]["gpus"][0]["model"] == "NVIDIA H100 80GB HBM3"
    assert ("xid", "48") in [
        (e["source"], e["code"]) for e in json.loads(member(archive, "hwfacts/events.json"))["events"]
    ]
    assert len(json.loads(member(archive, "hwfacts/baseline.json"))["devices"]["dimms"]) == 2
    assert "28.39.1002" in member(archive, "hwfacts/summary.txt")
    assert "TOTAL_ERR_COR 7" in contents(archive).upper()

    records = member(archive, "dev/kmsg").splitlines()
    assert [record.split(",")[1] for record in records] == ["5", "6", "7", "8"]
    assert "48, pid=4242, name=-, An uncorrectable" in records[0]
    assert not re.search("secretjob|forged|5ec2e7", contents(archive))


SERIAL_NUMBERS = ["5EC2E7CC", "5EC2E7DD", "5EC2E700", "5EC2E701", "5EC2E7A3"]


def test_serial_numbers_are_there_for_those_who_turn_them_on(server, serial_numbers_on, hwfacts, tmp_path):
    hwfacts("capture", tmp_path / "node.tar", "--sysroot", server, *serial_numbers_on)

    for shown in (
        member(tmp_path / "node.tar", "hwfacts/facts.json"),
        member(tmp_path / "node.tar", "hwfacts/summary.txt"),
        hwfacts("show", "devices", "--sysroot", tmp_path / "node.tar", *serial_numbers_on).stdout,
    ):
        assert [serial for serial in SERIAL_NUMBERS if serial not in shown] == []
    assert "02:00:5e:c2:e7" not in contents(tmp_path / "node.tar")


def test_a_gpus_serial_number_is_served_but_not_captured(hwfacts, tmp_path):
    libraries = StandIns(tmp_path / "lib", **nvidia_machine(h100(0)))
    serial = h100(0)["serial"]
    hwfacts("capture", tmp_path / "node.tar", env=libraries.env)

    assert hwfacts.json("show", "gpus", env=libraries.env)["gpus"][0]["serial_number"] == serial
    assert "H100" in member(tmp_path / "node.tar", "hwfacts/summary.txt")
    assert serial not in contents(tmp_path / "node.tar")


def test_once_they_are_turned_off_no_answer_has_one(server, serial_numbers_on, daemon, hwfacts, tmp_path):
    options = "--sysroot", server, "--state-dir", tmp_path / "state"
    hwfacts("check", *options, *serial_numbers_on)
    node = daemon(*options)

    answers = [
        node.request(route).text for route in ("/facts", "/metrics", "/baseline", "/events", "/", "/export/hwloc")
    ]
    answers.append(hwfacts("baseline", "export", *options).stdout)
    assert "DIMM_A2" in answers[0]
    assert not [answer[:80] for answer in answers if "5ec2e7" in answer.lower()]
