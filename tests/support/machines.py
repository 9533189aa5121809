"""Builds the proc/ and sys/ of a made-up server or phone, for --sysroot. Every call writes its files at once.

machine = Machine(folder, sockets=2, cores=8, threads=2, numa_nodes=4, memory_bytes=256 * GIB)
switch = machine.add_switch(numa_node=1)
gpu = machine.add_gpu(behind=switch)
machine.add_infiniband("mlx5_0", behind=switch)
machine.set_link(gpu, width=8)
"""

import os
import shutil
from pathlib import Path

GIB = 1 << 30
CPU = "sys/devices/system/cpu"
NODE = "sys/devices/system/node"
EDAC = "sys/devices/system/edac/mc"
SPEEDS = {1: "2.5", 2: "5.0", 3: "8.0", 4: "16.0", 5: "32.0", 6: "64.0"}
FLAGS = (
    "fpu cx8 cmov mmx fxsr sse sse2 lm pni ssse3 fma cx16 sse4_1 sse4_2 movbe popcnt aes xsave avx f16c lahf_lm abm "
    "bmi1 avx2 bmi2 avx512f avx512dq avx512cd avx512bw avx512vl"
)


def cpu_list(cpus):
    """Such as 0-3,8."""
    runs = []
    for cpu in sorted(cpus):
        if runs and runs[-1][1] == cpu - 1:
            runs[-1][1] = cpu
        else:
            runs.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def cpu_mask(cpus, limit):
    """Such as 00000001,0000000f."""
    bits = sum(1 << cpu for cpu in cpus)
    return ",".join(f"{bits >> shift & 0xFFFFFFFF:08x}" for shift in reversed(range(0, limit, 32)))


class Tree:
    """A folder of files, which stands for its path wherever one is wanted."""

    def __init__(self, path):
        self.path = Path(path)

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def write(self, name, value):
        """Writes a line, as sysfs has it."""
        file = f"{self.path}/{name}"
        try:
            stream = open(file, "w")
        except FileNotFoundError:
            os.makedirs(os.path.dirname(file))
            stream = open(file, "w")
        with stream:
            stream.write(f"{value}\n")

    def write_all(self, folder, **files):
        for name, value in files.items():
            self.write(f"{folder}/{name}", value)

    def link(self, name, target):
        """Both are paths within the tree; the link is relative."""
        link = self.path / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(self.path / target, link.parent))


class Machine(Tree):
    """cores is for each socket, and threads for each core. As on real servers, all first threads are numbered first."""

    def __init__(
        self,
        path,
        sockets=2,
        cores=4,
        threads=2,
        numa_nodes=None,
        memory_bytes=64 * GIB,
        hostname="node01",
        model="AMD EPYC 9354 32-Core Processor",
        flags=FLAGS,
        max_khz=3_800_000,
    ):
        super().__init__(path)
        self.sockets, self.cores, self.threads = sockets, cores, threads
        self.numa_nodes = numa_nodes or sockets
        self.core_count = sockets * cores
        self.cpu_count = self.core_count * threads
        self.model, self.flags = model, flags
        self._folders = {}
        self._nodes = {}
        self._buses = 0
        self._gpus = 0
        self._units = 0
        self._dimms = []

        self.write(f"{CPU}/present", cpu_list(range(self.cpu_count)))
        self.write(f"{CPU}/possible", cpu_list(range(self.cpu_count)))
        self.write(f"{CPU}/isolated", "")
        (self.path / "sys/bus/pci/devices").mkdir(parents=True, exist_ok=True)
        self._write_cpus(max_khz)
        self._write_nodes()
        self.set_offline([])
        self.set_memory(memory_bytes)
        self.set_identity(hostname)
        self.set_dmi(sys_vendor="Example", product_name="Server 2U", board_name="B1", bios_version="1.0")

    def cpus_of_cores(self, first, count):
        return [
            core + thread * self.core_count for thread in range(self.threads) for core in range(first, first + count)
        ]

    def cpus_of_node(self, node):
        count = self.core_count // self.numa_nodes
        return self.cpus_of_cores(node * count, count)

    def _both_forms(self, cpus):
        return cpu_list(cpus), cpu_mask(cpus, self.cpu_count)

    def _write_cpus(self, max_khz):
        for socket in range(self.sockets):
            package = self._both_forms(self.cpus_of_cores(socket * self.cores, self.cores))
            for core in range(self.cores):
                cpus = self.cpus_of_cores(socket * self.cores + core, 1)
                own = self._both_forms(cpus)
                for cpu in cpus:
                    folder = f"{CPU}/cpu{cpu}"
                    self.write_all(f"{folder}/topology", physical_package_id=socket, core_id=core)
                    self.write_all(f"{folder}/topology", thread_siblings_list=own[0], thread_siblings=own[1])
                    self.write_all(f"{folder}/topology", core_siblings_list=package[0], core_siblings=package[1])
                    self.write_all(f"{folder}/cpufreq", cpuinfo_max_freq=max_khz, scaling_governor="performance")
                    self._write_caches(folder, own, package)

    def _write_caches(self, folder, own, package):
        caches = [(1, "Data", 32, own), (1, "Instruction", 32, own), (2, "Unified", 1024, own)]
        for index, (level, kind, kib, sharers) in enumerate([*caches, (3, "Unified", 32768, package)]):
            cache = f"{folder}/cache/index{index}"
            self.write_all(cache, level=level, type=kind, size=f"{kib}K", coherency_line_size=64)
            self.write_all(cache, shared_cpu_list=sharers[0], shared_cpu_map=sharers[1])

    def _write_nodes(self):
        nodes = range(self.numa_nodes)
        socket_of = [node * self.sockets // self.numa_nodes for node in nodes]
        self.write(f"{NODE}/online", cpu_list(nodes))
        for node in nodes:
            row = [10 if other == node else 12 if socket_of[other] == socket_of[node] else 32 for other in nodes]
            listed, mask = self._both_forms(self.cpus_of_node(node))
            self.write_all(f"{NODE}/node{node}", cpulist=listed, cpumap=mask, distance=" ".join(map(str, row)))
            self.write(f"{NODE}/node{node}/hugepages/hugepages-2048kB/nr_hugepages", 0)

    def set_offline(self, cpus, microcode="0xa101148"):
        """All others are online."""
        online = sorted(set(range(self.cpu_count)) - set(cpus))
        self.write(f"{CPU}/online", cpu_list(online))
        blocks = [
            f"processor\t: {cpu}\nvendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17\n"
            f"model name\t: {self.model}\nstepping\t: 1\nmicrocode\t: {microcode}\n"
            f"physical id\t: {cpu % self.core_count // self.cores}\ncore id\t\t: {cpu % self.cores}\n"
            f"flags\t\t: {self.flags}\n"
            for cpu in online
        ]
        self.write("proc/cpuinfo", "\n".join(blocks))

    def set_memory(self, memory_bytes):
        """Usable memory, spread evenly over the nodes."""
        self.write("proc/meminfo", f"MemTotal:       {memory_bytes // 1024} kB")
        for node in range(self.numa_nodes):
            kib = memory_bytes // 1024 // self.numa_nodes
            self.write(f"{NODE}/node{node}/meminfo", f"Node {node} MemTotal:       {kib} kB")

    def set_identity(self, hostname, kernel="6.1.0-18-amd64"):
        lines = ["OSName: Linux", f"OSRelease: {kernel}", f"HostName: {hostname}", "Architecture: x86_64"]
        self.write("proc/hwloc-nofile-info", "\n".join(lines))

    def set_dmi(self, **files):
        """Such as bios_version="2.1"."""
        self.write_all("sys/class/dmi/id", **files)

    def add_dimms(self, count, size_bytes=32 * GIB):
        """Modules, as udev's database has them."""
        for number in range(len(self._dimms), len(self._dimms) + count):
            fields = {"SIZE": size_bytes, "LOCATOR": f"DIMM_A{number + 1}", "TYPE": "DDR5", "MANUFACTURER": "Example"}
            fields |= {"CONFIGURED_SPEED_MTS": 4800, "PART_NUMBER": "M321R4", "SERIAL_NUMBER": f"5EC2E7{number:02}"}
            self._dimms.append("\n".join(f"E:MEMORY_DEVICE_{number}_{key}={value}" for key, value in fields.items()))
        self.write("run/udev/data/+dmi:id", "\n".join(self._dimms))

    def set_slots(self, sizes, speed=4800, rated=4800):
        """All memory slots, by their names, each with the size of its module or 0. It replaces add_dimms()."""
        lines = []
        for number, (name, size) in enumerate(sizes.items()):
            module = {"SIZE": size, "TYPE": "DDR5", "CONFIGURED_SPEED_MTS": speed, "SPEED_MTS": rated}
            fields = {"LOCATOR": name} | (module if size else {"PRESENT": 0})
            lines += [f"E:MEMORY_DEVICE_{number}_{key}={value}" for key, value in fields.items()]
        self.write("run/udev/data/+dmi:id", "\n".join(lines))

    def set_ecc(self, corrected=0, uncorrected=0, controller=0, module=None):
        """The counters of a memory controller. With a label for module, all its errors are that one module's."""
        self.write_all(f"{EDAC}/mc{controller}", ce_count=corrected, ue_count=uncorrected)
        if module:
            counts = {"dimm_ce_count": corrected, "dimm_ue_count": uncorrected}
            self.write_all(f"{EDAC}/mc{controller}/dimm0", dimm_label=module, size=32768, **counts)

    def _add_function(self, parent, address, pci_id, pci_class, numa_node, generation, width):
        folder = self._folders[address] = f"{parent}/{address}"
        self._nodes[address] = numa_node
        vendor, device = pci_id.split(":")
        listed, mask = self._both_forms(self.cpus_of_node(numa_node))
        self.write_all(folder, vendor=f"0x{vendor}", device=f"0x{device}", **{"class": f"0x{pci_class:04x}00"})
        self.write_all(folder, numa_node=numa_node, local_cpulist=listed, local_cpus=mask)
        self.write_all(folder, max_link_speed=f"{SPEEDS[generation]} GT/s PCIe", max_link_width=width)
        self.write(f"{folder}/power/runtime_status", "active")
        self.link(f"sys/bus/pci/devices/{address}", folder)
        self.set_link(address, generation, width)
        return address

    def _next_address(self):
        self._buses += 1
        return f"{self._buses >> 8:04x}:{self._buses & 0xFF:02x}:00.0"

    def add_device(
        self,
        pci_id,
        pci_class,
        address=None,
        numa_node=0,
        behind=None,
        generation=5,
        width=16,
        slot=None,
        driver=None,
    ):
        """Adds a card and the port above it, at a switch that behind names or at the CPU. Returns its address."""
        port = self._next_address()
        numa_node = self._nodes[behind] if behind else numa_node
        parent = self._folders[behind] if behind else f"sys/devices/pci{port[:7]}"
        self._add_function(parent, port, "1022:14ab", 0x0604, numa_node, generation, width)
        address = address or self._next_address()
        self._add_function(self._folders[port], address, pci_id, pci_class, numa_node, generation, width)
        if slot:
            self.write(f"sys/bus/pci/slots/{slot}/address", address[:-2])
        if driver:
            self.link(f"{self._folders[address]}/driver", f"sys/bus/pci/drivers/{driver}")
        return address

    def add_switch(self, **options):
        """Returns the address of its upstream port, for behind= and for set_link()."""
        return self.add_device("1000:c030", 0x0604, **options)

    def add_gpu(self, pci_id="10de:2330", model="NVIDIA H100 80GB HBM3", **options):
        """An NVIDIA GPU also gets its driver's file, with a UUID and the next minor number, unless model is None."""
        nvidia = pci_id.startswith("10de")
        options.setdefault("driver", "nvidia" if nvidia else "amdgpu")
        address = self.add_device(pci_id, 0x0302 if nvidia else 0x0380, **options)
        if nvidia and model:
            lines = [f"Model: \t\t {model}", f"GPU UUID: \t GPU-00000000-0000-0000-0000-{self._gpus:012x}"]
            lines += [f"Bus Location: \t {address}", f"Device Minor: \t {self._gpus}"]
            self.write(f"proc/driver/nvidia/gpus/{address}/information", "\n".join(lines))
            self._gpus += 1
        return address

    def _unit(self):
        """Makes each card's id differ from the others'."""
        self._units += 1
        return self._units

    def add_member(self, address, device_class, name, /, **files):
        """What a driver makes of the card, such as the eth0 of class net."""
        folder = f"{self._folders[address]}/{device_class}/{name}"
        self.write_all(folder, **files)
        self.link(f"sys/class/{device_class}/{name}", folder)

    def add_nic(self, name, pci_id="8086:1521", megabits=1000, **options):
        address = self.add_device(pci_id, 0x0200, **{"driver": "igb", "generation": 2, "width": 4, **options})
        self.add_member(
            address, "net", name, operstate="up", speed=megabits, address=f"02:00:5e:c2:e7:{self._unit():02x}"
        )
        return address

    def add_infiniband(self, name, pci_id="15b3:1021", interface=None, **options):
        """A card with one active port of 400 Gb/s."""
        address = self.add_device(pci_id, 0x0207, **{"driver": "mlx5_core", **options})
        self.add_member(
            address, "infiniband", name, fw_ver="28.39.1002", node_guid=f"0200:5eff:fec2:e7{self._unit():02x}"
        )
        self.set_port(name)
        if interface:
            self.add_member(address, "net", interface, operstate="up", speed=400_000)
        return address

    def add_nvme(self, name, **options):
        address = self.add_device("144d:a826", 0x0108, **{"driver": "nvme", "width": 4, **options})
        self.add_member(
            address, "nvme", name, model="EXAMPLE SSD 3.84TB", firmware_rev="1.2", serial=f"5EC2E7A{self._unit():X}"
        )
        return address

    def set_port(self, name, state="4: ACTIVE", rate="400 Gb/sec (4X NDR)", port=1):
        """A port that is down says "1: DOWN"."""
        self.write_all(f"sys/class/infiniband/{name}/ports/{port}", state=state, rate=rate, link_layer="InfiniBand")

    def set_link(self, address, generation=None, width=None):
        """What the link above this card or switch has trained to."""
        if generation:
            self.write(f"{self._folders[address]}/current_link_speed", f"{SPEEDS[generation]} GT/s PCIe")
        if width:
            self.write(f"{self._folders[address]}/current_link_width", width)

    def set_asleep(self, address, asleep=True):
        self.write(f"{self._folders[address]}/power/runtime_status", "suspended" if asleep else "active")

    def set_driver(self, address, driver):
        """None unbinds it."""
        (self.path / self._folders[address] / "driver").unlink(missing_ok=True)
        if driver:
            self.link(f"{self._folders[address]}/driver", f"sys/bus/pci/drivers/{driver}")

    def set_off_bus(self, address):
        """Its folder stays, and its registers read as all ones."""
        self.write_all(self._folders[address], current_link_width=63, current_link_speed="Unknown")

    def add_bond(self, name, *members):
        """The interfaces all take the address of the first."""
        addresses = [(self.path / f"sys/class/net/{member}/address").read_text().strip() for member in members]
        self.write_all(f"sys/devices/virtual/net/{name}", operstate="up", address=addresses[0])
        self.link(f"sys/class/net/{name}", f"sys/devices/virtual/net/{name}")
        self.write("sys/class/net/bonding_masters", name)
        for member, own in zip(members, addresses):
            folder = (self.path / f"sys/class/net/{member}").resolve().relative_to(self.path.resolve())
            self.write_all(folder, address=addresses[0], addr_assign_type=3, **{"bonding_slave/perm_hwaddr": own})
            self.link(f"{folder}/master", f"sys/devices/virtual/net/{name}")

    def set_settings(self, governor="performance", boost=1, huge_pages="always", balancing=0, clock_source="tsc"):
        for cpu in range(self.cpu_count):
            self.write(f"{CPU}/cpu{cpu}/cpufreq/scaling_governor", governor)
        self.write(f"{CPU}/cpufreq/boost", boost)
        choices = "always madvise never".replace(huge_pages, f"[{huge_pages}]")
        self.write("sys/kernel/mm/transparent_hugepage/enabled", choices)
        self.write("proc/sys/kernel/numa_balancing", balancing)
        self.write("sys/devices/system/clocksource/clocksource0/current_clocksource", clock_source)

    def remove_device(self, address):
        """As if it had fallen off the bus."""
        shutil.rmtree(self.path / self._folders.pop(address))
        shutil.rmtree(self.path / f"proc/driver/nvidia/gpus/{address}", ignore_errors=True)
        for link in [*self.path.glob("sys/class/*/*"), *self.path.glob("sys/bus/pci/devices/*")]:
            if not link.exists():
                link.unlink()


def phone(path, hardware, clusters, parts=True):
    """An old ARM kernel's files. Each cluster is (cores, ARM's part number, kHz). Without parts, cpuinfo names none."""
    tree, paragraphs, first = Tree(path), [], 0
    for index, (cores, part, khz) in enumerate(clusters):
        cpus = range(first, first + cores)
        first += cores
        for cpu in cpus:
            folder = f"{CPU}/cpu{cpu}"
            tree.write_all(f"{folder}/topology", physical_package_id=index, core_siblings_list=cpu_list(cpus))
            tree.write_all(f"{folder}/topology", core_id=cpu - cpus[0], thread_siblings_list=cpu)
            tree.write_all(f"{folder}/cpufreq", cpuinfo_max_freq=khz, related_cpus=" ".join(map(str, cpus)))
            identity = f"CPU implementer\t: 0x41\nCPU part\t: {part:#x}\n" if parts else ""
            paragraphs.append(f"processor\t: {cpu}\nFeatures\t: fp asimd\nCPU architecture: 8\n{identity}")
    tree.write("proc/cpuinfo", "\n".join([*paragraphs, f"Hardware\t: {hardware}\nSerial\t\t: 5EC2E7BB"]))
    tree.write_all(CPU, online=cpu_list(range(first)), present=cpu_list(range(first)))
    return tree


def gpu_server(path, **options):
    """256 threads, 8 NUMA nodes, 8 GPUs that each share a switch with an InfiniBand card, and 2 Ethernet cards."""
    machine = Machine(path, **{"cores": 64, "numa_nodes": 8, "memory_bytes": 1500 * GIB, **options})
    for index in range(8):
        switch = machine.add_switch(numa_node=index * machine.numa_nodes // 8)
        machine.add_gpu(behind=switch, slot=f"GPU{index}")
        machine.add_infiniband(f"mlx5_{index}", interface=f"ib{index}", behind=switch, slot=f"{index + 1}")
    for index in range(2):
        machine.add_nic(f"eth{index}")
        machine.set_ecc(controller=index)
    machine.add_dimms(24, 64 * GIB)
    return machine
