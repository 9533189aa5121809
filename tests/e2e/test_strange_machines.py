"""Machines whose files mislead, as they are described and exported."""

import pytest

from support.machines import CPU, GIB, NODE, Machine, Tree, cpu_list


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "node", sockets=1, cores=2, threads=1)


def slurm_line(hwfacts, machine, *more):
    return dict(word.split("=", 1) for word in hwfacts("export", "slurm", "--sysroot", machine, *more).stdout.split())


def agrees(hwfacts, machine, tmp_path, line):
    (tmp_path / "slurm.conf").write_text(f"NodeName=node01 CPUs=2 {line}\n")
    diff = ("export", "slurm", "--json", "--sysroot", machine, "--diff", tmp_path / "slurm.conf")
    return hwfacts(*diff, status=None).returncode == 0


def arm_server(path, implementer, part, groups, cores, nodes):
    """The kernel gives each of its groups of cores as a package."""
    tree, count = Tree(path), groups * cores
    for cpu in range(count):
        siblings = cpu_list(range(cpu // cores * cores, (cpu // cores + 1) * cores))
        tree.write_all(f"{CPU}/cpu{cpu}/topology", physical_package_id=cpu // cores, core_siblings_list=siblings)
        tree.write(f"{CPU}/cpu{cpu}/topology/thread_siblings_list", cpu)
    for node in range(nodes):
        tree.write(f"{NODE}/node{node}/cpulist", cpu_list(range(node * count // nodes, (node + 1) * count // nodes)))
    ids = f"CPU implementer\t: {implementer:#x}\nCPU architecture: 8\nCPU part\t: {part:#05x}\n"
    tree.write("proc/cpuinfo", "\n".join(f"processor\t: {cpu}\n{ids}" for cpu in range(count)))
    return tree


@pytest.mark.parametrize(
    "layout, packages",
    [
        ((0x46, 0x001, 4, 12, 4), 1),
        ((0x43, 0x0A1, 3, 16, 1), 1),
        ((0x43, 0x0A1, 6, 16, 2), None),
        ((0x41, 0xD0C, 2, 16, 2), 2),
        ((0x41, 0xD0C, 2, 16, 1), 2),
    ],
    ids=["a64fx", "thunderx", "two thunderx", "two altra", "two altra, interleaved"],
)
def test_groups_of_arm_cores_are_no_packages(layout, packages, hwfacts, tmp_path):
    topology = hwfacts.json("show", "topology", "--sysroot", arm_server(tmp_path / "node", *layout))

    assert topology["counts"]["packages"] == packages
    assert topology["offline_cpus"] == []


def test_slurm_keeps_the_four_sockets_that_slurmd_finds_in_an_a64fx(hwfacts, tmp_path):
    assert slurm_line(hwfacts, arm_server(tmp_path / "node", 0x46, 1, 4, 12, 4))["SocketsPerBoard"] == "4"


def test_without_a_list_of_present_cpus_their_folders_tell(machine, hwfacts):
    (machine.path / CPU / "present").unlink()
    machine.set_offline([1])

    assert hwfacts.json("show", "topology", "--sysroot", machine)["offline_cpus"] == [1]


def test_a_narrow_slot_shows_through_the_switch_on_a_card(machine, hwfacts):
    switch = machine.add_switch()
    machine.add_gpu("1002:7550", behind=switch)
    machine.add_nic("eth0", behind=switch, generation=5, width=16)
    machine.set_link(switch, generation=4, width=8)

    assert "gen 4 x8" in hwfacts("show", "gpus", "--sysroot", machine).stdout
    assert "Gen5 x16, Gen4 x8 further up" in hwfacts("show", "devices", "--sysroot", machine).stdout


@pytest.mark.parametrize(
    "features, right",
    [
        ("sse41,SSE4.2,sse42,avx1,avx-512,avx512_skx,x86-64-v4", True),
        ("sse4a", False),
        ("avx512_vnni", False),
        ("sve512", False),
    ],
)
def test_a_site_may_spell_an_instruction_set_its_own_way(features, right, machine, hwfacts, tmp_path):
    assert agrees(hwfacts, machine, tmp_path, f"RealMemory=64000 Features={features}") == right


def test_the_memory_of_a_gpu_is_not_the_hosts(machine, hwfacts, tmp_path):
    machine.write(f"proc/driver/nvidia/gpus/{machine.add_gpu()}/numa_status", "Node: 1\nStatus: online")
    machine.write_all(f"{NODE}/node1", cpulist="", meminfo=f"Node 1 MemTotal: {96 << 20} kB")
    machine.write("proc/meminfo", f"MemTotal: {160 << 20} kB")

    assert 60_000 < int(slurm_line(hwfacts, machine)["RealMemory"]) <= 65_536
    assert hwfacts.json("show", "capabilities", "--sysroot", machine)["memory"] == 64 * GIB
    sizes = 50_000, 64_000, 160_000, 170_000
    verdicts = [agrees(hwfacts, machine, tmp_path, f"RealMemory={size} Gres=gpu:1") for size in sizes]
    assert verdicts == [False, True, True, False]


@pytest.mark.parametrize("usable, installed", [(62, 64), (250, 256)], ids=["as storage", "as memory"])
def test_optane_is_never_added_to_dram(usable, installed, machine, hwfacts):
    modules = [
        {"SIZE": 64 * GIB, "TYPE_DETAIL": "Synchronous", "MANUFACTURER": "<BAD INDEX>"},
        {"SIZE": 256 * GIB, "TYPE_DETAIL": "Synchronous Non-Volatile", "MANUFACTURER": "Intel"},
    ]
    lines = [f"E:MEMORY_DEVICE_{n}_{key}={value}" for n, module in enumerate(modules) for key, value in module.items()]
    machine.write("run/udev/data/+dmi:id", "\n".join(lines))
    machine.set_memory(usable * GIB)
    facts = hwfacts.json("show", "--sysroot", machine)

    assert facts["topology"]["installed_memory_bytes"] == installed * GIB
    assert [(each["manufacturer"], each["persistent"]) for each in facts["devices"]["dimms"]] == [
        (None, False),
        ("Intel", True),
    ]


def test_modules_that_edac_labels_alike_can_be_told_apart(machine, hwfacts):
    for controller, label in enumerate(["DIMM 0", "DIMM 0", "Unknown"]):
        machine.set_ecc(controller=controller, module=label)
    controllers = hwfacts.json("show", "devices", "--sysroot", machine)["ecc"]

    assert [each["modules"][0]["name"] for each in controllers] == ["DIMM 0", "DIMM 0 (mc1/dimm0)", "mc2/dimm0"]


@pytest.mark.parametrize(
    "pci_id, gigabits, named, fabric",
    [
        ("8086:37d1", 2.5, None, None),
        ("14e4:16d7", 25, None, None),
        ("15b3:1015", 10, None, None),
        ("15b3:101d", 100, None, "roce"),
        ("15b3:101d", 100, "hsn*", None),
        ("8086:37d1", 2.5, "eth*", "roce"),
        ("8086:1592", None, "eth0", "ethernet"),
        ("17db:0501", None, None, "slingshot"),
    ],
)
def test_only_a_fabric_is_exported_as_one(pci_id, gigabits, named, fabric, machine, hwfacts, tmp_path):
    card = machine.add_nic("eth0", pci_id)
    if gigabits:
        port = {"state": "4: ACTIVE", "rate": f"{gigabits} Gb/sec", "link_layer": "Ethernet"}
        machine.add_member(card, "infiniband", "rdma0", **{f"ports/1/{name}": value for name, value in port.items()})
    (tmp_path / "conf").write_text(f"[health]\nfabric = {named}\n" if named else "")
    capabilities = hwfacts.json("show", "capabilities", "--sysroot", machine, "--config", tmp_path / "conf")

    assert capabilities["fabric"] == fabric
    assert (capabilities["fabric_bits_per_second"] is None) == (fabric is None)


def xml_with(path, cards, more=""):
    """Each card is its class, its ids, and the XML of what the operating system makes of it."""
    sets = 'cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"'
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<topology version="2.0">']
    lines += [f'<object type="Machine" os_index="0" {sets} allowed_cpuset="0x1" allowed_nodeset="0x1">']
    lines += [f'<object type="NUMANode" os_index="0" {sets} local_memory="{GIB}"/>']
    lines += [f'<object type="Core" os_index="0" {sets}>', f'<object type="PU" os_index="0" {sets}/>', "</object>"]
    for bus, (pci_class, ids, inside) in enumerate(cards, 1):
        lines += [f'<object type="PCIDev" pci_busid="0000:0{bus}:00.0" pci_type="{pci_class} [{ids}] [0000:0000] 00">']
        lines += [inside, "</object>"]
    path.write_text("\n".join([*lines, "</object>", more, "</topology>", ""]))
    return path


@pytest.mark.parametrize(
    "pci_class, ids, fabric",
    [("0208", "8086:24f1", "omnipath"), ("0280", "15b3:1003", "infiniband"), ("0200", "8086:37d1", None)],
)
def test_in_xml_an_address_from_a_subnet_manager_is_not_enough_for_infiniband(
    pci_class, ids, fabric, hwfacts, tmp_path
):
    port = '<info name="Port1State" value="4"/><info name="Port1LID" value="0x1"/>'
    card = pci_class, ids, f'<object type="OSDev" name="rdma0" osdev_type="3">{port}</object>'

    assert hwfacts.json("show", "capabilities", "--sysroot", xml_with(tmp_path / "n.xml", [card]))["fabric"] == fabric


def test_partitions_in_xml_are_counted_and_are_no_peers(hwfacts, tmp_path):
    def partition(number):
        size = f'<info name="RSMIVRAMSize" value="{1 << 20}"/>'
        return f'<object type="OSDev" gp_index="{90 + number}" name="rsmi{number}" osdev_type="1">{size}</object>'

    matrix = '<distances2 type="OSDev" nbobjs="4" kind="9" name="XGMIBandwidth" indexing="gp">'
    matrix += f'<indexes length="12">90 91 92 93 </indexes><u64values length="32">{"5 " * 16}</u64values></distances2>'
    gpus = [("1200", "1002:74a0", partition(first) + partition(first + 1)) for first in (0, 2)]
    node = xml_with(tmp_path / "n.xml", gpus, matrix)
    first = hwfacts.json("show", "gpus", "--sysroot", node)["gpus"][0]

    assert (len(first["partitions"]), first["memory_bytes"]) == (2, 2 * GIB)
    assert [peer["pci_address"] for peer in first["peers"]] == ["0000:02:00.0"]
    assert slurm_line(hwfacts, node)["Gres"].endswith(":4")


def test_serial_numbers_in_xml_are_passed_on_only_where_they_are_turned_on(hwfacts, tmp_path):
    gpu = '<object type="OSDev" name="rsmi0" osdev_type="1"><info name="AMDSerial" value="5EC2E7"/></object>'
    node = xml_with(tmp_path / "n.xml", [("0380", "1002:740f", gpu)])
    (tmp_path / "conf").write_text("[node]\nserial-numbers = yes\n")

    for command in ("export", "hwloc"), ("show", "gpus"):
        assert "5EC2E7" in hwfacts(*command, "--sysroot", node, "--config", tmp_path / "conf").stdout
        hidden = hwfacts(*command, "--sysroot", node).stdout
        assert "5EC2E7" not in hidden and "0000:01:00.0" in hidden
