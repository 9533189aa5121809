"""The dev/kmsg, boot id and uptime of a made-up machine."""

import uuid

from .machines import Tree


def xid(address, number, text="pid=4242, name=train, details"):
    return f"NVRM: Xid (PCI:{address[:-2]}): {number}, {text}"


def aer(address, severity="Uncorrected (Fatal)", driver="pcieport"):
    return f"{driver} {address}: PCIe Bus Error: severity={severity}, type=Transaction Layer, (Receiver ID)"


def edac(label, kind="UE", count=1):
    return f"EDAC MC0: {count} {kind} memory read error on {label} (channel:0 slot:0 page:0x12345 offset:0x0 grain:32)"


class KernelLog:
    def __init__(self, machine: Tree, uptime=3600):
        self.machine = machine
        self.path = machine.path / "dev/kmsg"
        self.path.parent.mkdir(exist_ok=True)
        self.boots = 0
        self.reboot(uptime)

    def reboot(self, uptime=3600):
        self.boots += 1
        self.sequence = 0
        self.path.write_text("")
        self.machine.write("proc/sys/kernel/random/boot_id", uuid.UUID(int=self.boots))
        self.uptime = 0
        self.wait(uptime)

    def wait(self, seconds):
        self.uptime += seconds
        self.machine.write("proc/uptime", f"{self.uptime}.00 0.00")

    def record(self, text, priority=3, ago=0):
        self.sequence += 1
        return f"{priority},{self.sequence},{(self.uptime - ago) * 1_000_000},-;{text}\n"

    def append(self, text):
        with self.path.open("a") as file:
            file.write(text)

    def write(self, *texts, **options):
        self.append("".join(self.record(text, **options) for text in texts))
