"""A delivery of 40 made-up nodes, 15 of which have a defect from their first start on."""

import contextlib
import random

from .calibration import SUMMARY, figure, write_calibration
from .machines import GIB, Machine
from .programs import Daemon, free_port

NOISE = 0.015
MODULES = 16

# Each node's defect, and a pattern for the one cause that must be given.
DEFECTS = {
    "n02": ("slow memory", r"slow memory: memory_\w+ is 1\d\d GB/s, [67]\d% of the speed of its class"),
    "n05": ("a lost module", r"dimm:DIMM_A16: memory module is missing"),
    "n07": ("modules clocked down", r"memory speed is 4000 MT/s; on 38 others it is 4800 MT/s"),
    "n09": ("corrected errors", r"dimm:DIMM_A3: 412 corrected memory errors"),
    "n12": ("a port at 1X", r"port:mlx5_1/1: .*100 Gbit/s"),
    "n14": ("a port down", r"port:mlx5_0/1: InfiniBand port is down"),
    "n17": ("a missing card", r"InfiniBand card .*is missing"),
    "n19": ("a slower PCIe link", r"PCIe link.* is Gen3"),
    "n22": ("old card firmware", r"InfiniBand card's firmware is 28\.36\.1010; on \d+ others it is 28\.39\.1002"),
    "n25": ("an old BIOS", r"BIOS version is 1\.4; on 38 others it is 2\.1"),
    "n28": ("SMT off", r"SMT is off; on 38 others it is on"),
    "n31": ("NPS1", r"\(NPS or SNC\) is 1; on 38 others it is 2"),
    "n33": ("a changed governor", r"governor is powersave; on 38 others it is performance"),
    "n36": ("never measured", r"never measured"),
    "n39": ("dead", r"unreachable: (cannot connect|n39.json cannot be used)"),
}
NAMES = [f"n{number:02}" for number in range(1, 41)]


def add_memory(machine, defect, chance):
    modules = MODULES - (defect == "a lost module")
    machine.add_dimms(modules)
    machine.set_memory(int(modules * 32 * GIB * chance.uniform(0.980, 0.984)))
    if defect == "modules clocked down":
        database = machine.path / "run/udev/data/+dmi:id"
        database.write_text(database.read_text().replace("CONFIGURED_SPEED_MTS=4800", "CONFIGURED_SPEED_MTS=4000"))
    machine.set_ecc(corrected=412 if defect == "corrected errors" else chance.choice([0, 0, 0, 1]), module="DIMM_A3")


def add_cards(machine, defect):
    """The buses after a missing card move up, as on a real board."""
    cards = [machine.add_infiniband("mlx5_0", slot="1")]
    if defect != "a missing card":
        cards.append(machine.add_infiniband("mlx5_1", slot="2", numa_node=machine.numa_nodes - 1))
    machine.add_nic("eth0")
    machine.add_nvme("nvme0")
    if defect == "a port at 1X":
        machine.set_port("mlx5_1", rate="100 Gb/sec (1X NDR)")
    if defect == "a port down":
        machine.set_port("mlx5_0", state="1: DOWN", rate="10 Gb/sec (4X SDR)")
    if defect == "a slower PCIe link":
        machine.set_link(cards[1], generation=3)
    if defect == "old card firmware":
        machine.write("sys/class/infiniband/mlx5_0/fw_ver", "28.36.1010")


def figures_of(machine, defect, chance):
    def measured(name, value, device="node"):
        slow = 0.7 if defect == "slow memory" and name in ("memory_read", "memory_triad") else 1
        return figure(name, value * slow * chance.gauss(1, NOISE), device)

    figures = [measured(name, value) for name, value in SUMMARY.items()]
    for node in range(machine.numa_nodes):
        for name in ("memory_read", "memory_triad"):
            figures.append(measured(name, SUMMARY[name] / machine.numa_nodes, f"numa:{node}"))
    return figures


def make_node(folder, name, defect=None):
    """A daemon that has never run."""
    chance = random.Random(name)
    threads, numa_nodes = 1 if defect == "SMT off" else 2, 2 if defect == "NPS1" else 4
    machine = Machine(folder / "tree", hostname=name, cores=2, threads=threads, numa_nodes=numa_nodes)
    machine.set_dmi(bios_version="1.4" if defect == "an old BIOS" else "2.1")
    machine.set_settings(governor="powersave" if defect == "a changed governor" else "performance")
    add_memory(machine, defect, chance)
    add_cards(machine, defect)
    if defect != "never measured":
        write_calibration(folder / "state", figures_of(machine, defect, chance), machine)
    return Daemon(folder, "--sysroot", machine, "--state-dir", folder / "state")


@contextlib.contextmanager
def delivery(folder):
    """Yields the port of each node by name. Nothing listens on that of the dead one."""
    with contextlib.ExitStack() as stack:
        defects = {name: defect for name, (defect, _) in DEFECTS.items()}
        living = [name for name in NAMES if defects.get(name) != "dead"]
        ports = {name: stack.enter_context(make_node(folder / name, name, defects.get(name))).port for name in living}
        yield {name: ports.get(name) or free_port() for name in NAMES}
