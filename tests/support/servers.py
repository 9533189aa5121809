"""A made-up server that lives through boots. Change its attributes, and each check() writes its tree anew.

server = Server(folder, gpus="amd")
server.check()
server.gpus[1].driver = None
server.reboot()
assert server.check() == ["critical gpu_unusable:gpu:0000:30:00.0"]
"""

import itertools
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from .machines import CPU, EDAC, GIB, NODE, Machine, cpu_list
from .programs import run_hwfacts

DAY = 86400
MODULE_BYTES = 32 * GIB
EXIT_STATUS = {"ok": 0, "warning": 1, "critical": 2, "unknown": 3}
KFD = "sys/class/kfd/kfd/topology/nodes"
WRITTEN_ANEW = ["sys/bus", "sys/class", "proc/driver", "run", EDAC]

# The PCI id, the class, the driver, and what the names of its interface and its RDMA device start with.
MODELS = {
    "nvidia": ("10de:2330", 0x0302, "nvidia", None, None),
    "amd": ("1002:74a1", 0x0380, "amdgpu", None, None),
    "infiniband": ("15b3:1021", 0x0207, "mlx5_core", "ib", "mlx5_"),
    "omnipath": ("8086:24f0", 0x0208, "hfi1", None, "hfi1_"),
    "slingshot": ("17db:0501", 0x0200, "cxi_ss1", "hsn", None),
    "efa": ("1d0f:efa1", 0x0200, "efa", None, "efa_"),
    "ethernet": ("8086:1592", 0x0200, "ice", "eth", "irdma"),
}


@dataclass
class Card:
    model: str
    place: int
    serial: int
    driver: str | None
    interface: str | None
    rdma: str | None
    present: bool = True
    lanes: int = 16
    generation: int = 5
    up: bool = True
    gigabits: int = 200
    busy: bool = False
    watts: int = 750
    linked: bool = True
    files: dict | None = None

    @property
    def works(self):
        return self.present and self.driver == MODELS[self.model][2]


class Layout(Machine):
    """A machine whose cards can be taken out all at once."""

    def take_cards_out(self):
        for folder in [*(self.path / name for name in WRITTEN_ANEW), *self.path.glob("sys/devices/pci*")]:
            shutil.rmtree(folder, ignore_errors=True)
        self._buses = 0

    def folder_of(self, address):
        return self._folders[address]


class Server:
    """768 GiB in 24 modules, two GPUs or as many as are asked for, two fabric cards and two Ethernet cards."""

    def __init__(self, folder, gpus="nvidia", fabric="infiniband", gpu_count=2, number=1, **attributes):
        self.folder = Path(folder)
        self.state = self.folder / "state"
        self.tree = self.folder / "tree"
        self.hostname, self.board, self.model = f"n{number}", "B1", "AMD EPYC 9354 32-Core Processor"
        self.has_ids = self.has_slots = self.lists_modules = True
        self.threads, self.numa_nodes, self.offline, self.smt = 2, 2, [], "on"
        self.reserved_bytes, self.megatransfers, self.bus_shift = GIB, 4800, 0
        self.iommu = "identity"
        self.boots, self.uptime = 1, DAY
        self.files = {}
        self.config = ""
        self._serials = itertools.count(1000 * number)
        self.modules = {f"DIMM_{letter}1": self.new_serial() for letter in "ABCDEFGHIJKLMNOPQRSTUVWX"}
        self.uncorrected = {}
        self.cards = []
        self.gpus = [self.add(gpus) for _ in range(gpu_count if gpus else 0)]
        self.fabric = [self.add(fabric) for _ in range(2 if fabric else 0)]
        self.ethernet = [self.add("ethernet") for _ in range(2)]
        self._machine = self._shape = None
        vars(self).update(attributes)

    @classmethod
    def started(cls, folder, **options):
        """One that has taken its first baseline."""
        server = cls(folder, **options)
        assert server.check() == []
        return server

    def new_serial(self):
        return next(self._serials)

    def add(self, model):
        _, _, driver, *prefixes = MODELS[model]
        number = sum(card.model == model for card in self.cards)
        names = [prefix and f"{prefix}{number}" for prefix in prefixes]
        self.cards.append(Card(model, len(self.cards), self.new_serial(), driver, *names))
        return self.cards[-1]

    def address(self, card):
        """A shift by one gives each card the address of the next."""
        return f"0000:{0x10 * (2 + card.place + self.bus_shift):02x}:00.0"

    def reboot(self, uptime=DAY):
        self.boots += 1
        self.uptime = uptime
        self.uncorrected = {}

    def lose_state(self):
        shutil.rmtree(self.state)

    def run(self, *arguments, status=None):
        self.write()
        config = self.folder / "health.conf"
        config.write_text(f"[health]\n{self.config}\n")
        options = ["--sysroot", self.tree, "--state-dir", self.state, "--config", config]
        return run_hwfacts(self.folder / "command", *arguments, *options, status=status)

    def check(self):
        """The findings as "SEVERITY CODE:SUBJECT". The document is left in health."""
        self.uptime += 1
        result = self.run("check", "--json")
        assert result.stdout, result.stderr
        self.health = json.loads(result.stdout)
        assert result.returncode == EXIT_STATUS[self.health["status"]]
        return [f"{each['severity']} {each['code']}:{each['subject']}" for each in self.health["findings"]]

    def critical(self):
        return [each.removeprefix("critical ") for each in self.check() if each.startswith("critical")]

    def write(self):
        shape = self.threads, self.numa_nodes, self.model
        if shape != self._shape:
            shutil.rmtree(self.tree, ignore_errors=True)
            self._machine = Layout(self.tree, cores=2, threads=self.threads, numa_nodes=shape[1], model=self.model)
            self._shape = shape
        machine = self._machine
        machine.take_cards_out()
        machine.set_identity(self.hostname)
        machine.set_dmi(sys_vendor="Example", product_name=f"Server {self.board}", board_name=self.board)
        machine.set_offline(self.offline)
        machine.write(f"{CPU}/offline", cpu_list(self.offline))
        machine.write(f"{CPU}/smt/control", self.smt)
        machine.write("proc/uptime", f"{self.uptime}.00 1.00")
        machine.write("proc/sys/kernel/random/boot_id", f"00000000-0000-4000-8000-{self.boots:012x}")
        self._write_memory()
        for card in self.cards:
            if card.present:
                self._write_card(card)
        self._write_xgmi([card for card in self.gpus if card.model == "amd" and card.works])
        for name, value in self.files.items():
            self._replace(name, value)
        return self.tree

    def _replace(self, name, value):
        """A file in the place of a folder cannot be listed, even by root."""
        for path in list(self.tree.glob(name)) or [self.tree / name]:
            if path.is_dir():
                shutil.rmtree(path)
            self._machine.write(path.relative_to(self.tree), value)

    def _write_memory(self):
        """Modules are dealt out to the NUMA nodes by their letter, and the kernel's share comes off the first."""
        sizes = [-self.reserved_bytes] + [0] * (self.numa_nodes - 1)
        lines = []
        for index, (locator, serial) in enumerate(self.modules.items()):
            sizes[ord(locator[5]) % self.numa_nodes] += MODULE_BYTES // 64 * 63
            fields = {
                "SIZE": MODULE_BYTES,
                "LOCATOR": locator,
                "TYPE": "DDR5",
                "CONFIGURED_SPEED_MTS": self.megatransfers,
            }
            fields["SERIAL_NUMBER"] = f"5EC2{serial:04X}" if self.has_ids and serial else "Unknown"
            lines += [f"E:MEMORY_DEVICE_{index}_{key}={value}" for key, value in fields.items()]
        if self.lists_modules:
            self._machine.write("run/udev/data/+dmi:id", "\n".join(lines))
        self._machine.write("proc/meminfo", f"MemTotal: {sum(sizes) // 1024} kB")
        for node, size in enumerate(sizes):
            self._machine.write(f"{NODE}/node{node}/meminfo", f"Node {node} MemTotal: {size // 1024} kB")
        self._machine.write_all(f"{EDAC}/mc0", ce_count=0, ue_count=sum(self.uncorrected.values()))
        for index, locator in enumerate(list(self.modules)[:2] if self.lists_modules else []):
            counts = {"dimm_ce_count": 0, "dimm_ue_count": self.uncorrected.get(locator, 0)}
            self._machine.write_all(f"{EDAC}/mc0/dimm{index}", dimm_label=locator, size=32768, **counts)

    def _write_card(self, card):
        machine, address = self._machine, self.address(card)
        slot = str(card.place + 1) if self.has_slots else None
        machine.add_device(*MODELS[card.model][:2], address=address, slot=slot, driver=card.driver)
        machine.set_link(address, card.generation, card.lanes)
        folder = machine.folder_of(address)
        machine.write(f"sys/kernel/iommu_groups/{card.place}/type", self.iommu)
        machine.link(f"{folder}/iommu_group", f"sys/kernel/iommu_groups/{card.place}")
        if card.works and card.model == "nvidia":
            lines = ["Model: \t NVIDIA H100 80GB HBM3", f"GPU UUID: \t GPU-5c0f1a7e-03b4-9d62-e8a1-{card.serial:012x}"]
            machine.write(f"proc/driver/nvidia/gpus/{address}/information", "\n".join(lines))
        elif card.works and card.model == "amd":
            machine.write_all(folder, unique_id=f"{card.serial * self.has_ids:016x}", gpu_busy_percent=100 * card.busy)
            machine.write(f"{folder}/hwmon/hwmon0/power1_cap", card.watts * 1_000_000)
            machine.write(f"{folder}/ras/umc_err_count", "ue: 0\nce: 0")
        elif card.works:
            self._write_ports(card, address)
        machine.write_all(folder, **card.files or {})

    def _write_ports(self, card, address):
        serial = card.serial * self.has_ids
        if card.interface:
            files = {"operstate": "up" if card.up else "down", "speed": card.gigabits * 1000 if card.up else -1}
            files |= {"address": f"0c:42:a1:00:{serial >> 8:02x}:{serial & 255:02x}", "addr_assign_type": 0}
            if not self.has_ids:
                del files["address"]
            self._machine.add_member(address, "net", card.interface, **files)
        if card.rdma:
            guid = f"0c42:a103:0000:{serial:04x}" if serial else "0000:0000:0000:0000"
            self._machine.add_member(address, "infiniband", card.rdma, node_guid=guid)
            self._machine.write_all(
                f"sys/class/infiniband/{card.rdma}/ports/1",
                state="4: ACTIVE" if card.up else "1: DOWN",
                rate=f"{card.gigabits} Gb/sec (4X HDR)",
                link_layer={"ethernet": "Ethernet", "efa": "Unknown"}.get(card.model, "InfiniBand"),
            )

    def _write_xgmi(self, gpus):
        for node, gpu in enumerate(gpus, 1):
            bus = int(self.address(gpu)[5:7], 16)
            properties = f"simd_count 1216\nsimd_per_cu 4\nlocation_id {bus << 8}\ndomain 0\nhive_id 77"
            self._machine.write(f"{KFD}/{node}/properties", properties)
            links = ["type 2\nnode_to 0\nweight 20"]
            peers = [other for other, peer in enumerate(gpus, 1) if other != node and gpu.linked and peer.linked]
            links += [f"type 11\nnode_to {other}\nweight 15" for other in peers]
            for index, link in enumerate(links):
                self._machine.write(f"{KFD}/{node}/io_links/{index}/properties", link)
