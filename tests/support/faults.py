"""A guest with PCI Express, an NVMe drive and machine checks, and the means to make its kernel report real faults."""

import json
import struct

from .node import Node
from .programs import wait_for

# Each card has a root port of its own, since an uncorrected error resets all that is below one.
CARDS = {"first": "0000:01:00.0", "second": "0000:02:00.0"}
DRIVE = "0000:03:00.0"
# Away from all that udev and the kernel read to recognise a disk.
BAD_SECTOR = 70001


class FaultyNode(Node):
    """QEMU cannot save a guest with an NVMe drive, so this one is booted."""

    @property
    def machine(self):
        arguments = ["-machine", "q35", "-cpu", "Skylake-Server,check=off"]
        for number in (1, 2, 3):
            arguments += ["-device", f"pcie-root-port,id=port{number},chassis={number},addr={0x10 + number:x}"]
        for number, name in enumerate(CARDS, 1):
            arguments += ["-device", f"virtio-net-pci,id={name},bus=port{number},aer=on,romfile=,netdev=n{number}"]
            arguments += ["-netdev", f"hubport,id=n{number},hubid=0"]
        medium = {
            "driver": "blkdebug",
            "image": {"driver": "null-co", "size": 64 << 20, "read-zeroes": True},
            "inject-error": [{"event": "none", "iotype": "read", "sector": BAD_SECTOR}],
        }
        arguments += ["-blockdev", json.dumps({"driver": "raw", "node-name": "medium", "file": medium})]
        return [*arguments, "-device", "nvme,id=ssd,bus=port3,serial=5EC2E7AA,drive=medium"]

    def _tell_qemu(self, command):
        return self.monitor("human-monitor-command", command_line=command).strip()

    def inject_corrected_pcie_error(self, card):
        """QEMU's own do not arrive, so the kernel's aer_inject raises a bad TLP. It hides QEMU's from that port."""
        bus = int(CARDS[card].split(":")[1], 16)
        error = struct.pack("<BBBx7I", bus, 0, 0, 0, 0x40, 0, 0, 0, 0, 0)
        self.run("modprobe aer_inject; dd status=none of=/dev/aer_inject", error)

    def inject_uncorrected_pcie_error(self, card, fatal):
        answer = self._tell_qemu(f"pcie_aer_inject_error {card} {'MALF_TLP' if fatal else 'POISON_TLP'}")
        assert answer.startswith("OK"), answer

    def inject_corrected_machine_check(self):
        """The kernel finds it at its next poll of the banks."""
        self.run("echo 1 >/sys/devices/system/machinecheck/machinecheck0/check_interval")
        assert self._tell_qemu("mce 0 1 0x9c00000000000090 0 0x12345000 0x8c") == ""

    def inject_poisoned_memory(self):
        """As if the memory's scrubber had found an uncorrected error, in a page that nothing needs."""
        assert self._tell_qemu("mce -b 0 9 0xbd000000000000c0 0x5 0x10000000 0x8c") == ""

    def wait_for_recoveries(self, count):
        """The kernel ends each uncorrected error of these cards so, since their driver has no handlers."""
        wait_for(lambda: self.run("dmesg").count("device recovery failed") >= count, "the recovery", 120, interval=1)

    def read_bad_sector(self):
        assert self.attempt(f"dd if=/dev/nvme0n1 of=/dev/null iflag=direct skip={BAD_SECTOR} count=1").status != 0

    def set_drive_hot(self, hot):
        self.monitor(
            "qom-set", path="/machine/peripheral/ssd", property="smart_critical_warning", value=2 if hot else 0
        )

    def errors(self, source=None, code=None):
        errors = [event for event in self.json("/events")["events"] if event["kind"] == "error"]
        return [event for event in errors if source in (None, event["source"]) and code in (None, event["code"])]

    def count(self, source, code=None):
        return sum(event["count"] for event in self.errors(source, code))

    def wait_for_count(self, count, source, code=None):
        wait_for(lambda: self.count(source, code) >= count, f"{count} errors of {source} {code}", 120, interval=0.3)
        assert self.count(source, code) == count
        return self.errors(source, code)[-1]

    def rasdaemon_has(self, query):
        return self.run(f"sqlite3 -cmd '.timeout 60000' /var/lib/rasdaemon/ras-mc_event.db '{query}'").splitlines()
