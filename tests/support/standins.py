"""Machines for the stand-in libraries of tests/standins, whose machine.h describes the format."""

import json
import os
import struct
from pathlib import Path

from .programs import BUILD

MIB = 1 << 20
GIB = 1 << 30
LIBRARIES = {
    "nvml": "nvml/libnvidia-ml.so.1",
    "cuda": "cuda/libcuda.so.1",
    "hip": "hip/libamdhip64.so",
    "opencl": "opencl/libOpenCL.so.1",
}
H100_UUID = "GPU-5c0f1a7e-03b4-9d62-e8a1-7b2c4d9f60{:02x}"


def library_path(name):
    return BUILD / "tests" / "standins" / LIBRARIES[name]


class StandIns:
    """Puts all four stand-ins in a folder of their own. Give env to the programs."""

    def __init__(self, folder, **machine):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "calls"
        self.log.touch()
        self.env = {"LD_LIBRARY_PATH": self.folder, "STANDIN_MACHINE": self.folder / "machine.json"}
        self.machine = {"log": str(self.log)}
        self.change(**machine)
        for name in LIBRARIES:
            self.install(name)

    def change(self, **parts):
        self.machine.update(parts)
        self._replace("machine.json", json.dumps(self.machine).encode())

    def install(self, name, without=()):
        """A symbol is taken away by spoiling its name in the library's table of strings."""
        content = library_path(name).read_bytes()
        for symbol in map(str.encode, without):
            assert symbol + b"\0" in content, symbol
            content = content.replace(symbol + b"\0", symbol[:-1] + b"?\0")
        self._replace(library_path(name).name, content)

    def _replace(self, name, content):
        (self.folder / "new").write_bytes(content)
        os.replace(self.folder / "new", self.folder / name)

    def callers(self, function):
        """The id of the calling process for each call so far."""
        calls = [line.rpartition(" ") for line in self.log.read_text().splitlines()]
        return [int(pid) for name, _, pid in calls if name == function]


def h100(number=0, **changes):
    """An H100 SXM as NVML sees it. The figures are NVIDIA's published ones; the ids are made up."""
    device = {
        "address": f"00e1:{0x3B + number:02x}:00.0",
        "ids": 0x233010DE,
        "name": "NVIDIA H100 80GB HBM3",
        "uuid": H100_UUID.format(number),
        "serial": f"165000000000{number}",
        "vbios": "96.00.74.00.01",
        "minor": 7 - number,
        "capability": [9, 0],
        "memory": 81559 * MIB,
        "mhz": 1980,
        "memory_mhz": 2619,
        "memory_bits": 5120,
        "milliwatts": 700_000,
        "default_milliwatts": 700_000,
        "load": 0,
        "processes": 0,
        "generation": 5,
        "width": 16,
        "max_generation": 5,
        "slot_generation": 5,
        "max_width": 16,
        "ecc": [0, 0],
        "lifetime_ecc": [0, 0],
        "rows": [0, 0, 0, 0],
        "sram_worn": 0,
        "recovery": 0,
        "fabric": [3, 0, 0],
        "persistence": 1,
        "virtualization": 0,
        "pstate": 0,
        "replays": 0,
        "reasons": 0x1,
        "links": ["ffffffff:ff:ff.0"] * 18,
        "slices": False,
        **changes,
    }
    return {key: value for key, value in device.items() if value is not None}


def as_cuda(device, units=132, **changes):
    """The same GPU as CUDA sees it, which is with a little less memory."""
    major, minor = device["capability"]
    attributes = {1: 1024, 5: 2**31 - 1, 8: 49152, 10: 32, 13: device["mhz"] * 1000, 16: units, 75: major, 76: minor}
    attributes |= {18: 0, 36: device.get("memory_mhz", 0) * 1000, 37: device.get("memory_bits", 0)}
    return {
        "address": device["address"].upper(),
        "name": device["name"],
        "uuid": "hex:" + device["uuid"].removeprefix("GPU-").replace("-", ""),
        "memory": device["memory"] - 470 * MIB,
        "attributes": attributes,
        **changes,
    }


def nvidia_machine(*devices):
    """CUDA lists the devices in another order than NVML."""
    return {"driver_version": "580.65.06", "nvml": list(devices), "cuda": [as_cuda(each) for each in devices[::-1]]}


def mi210(address="00e1:63:00.0", units=104, memory=64 * GIB, name="AMD Instinct MI210"):
    attributes = {5: 1_700_000, 29: 2**31 - 1, 56: 1024, 63: units, 74: 65536, 87: 64}
    return {"address": address, "name": name, "memory": memory, "attributes": attributes}


def opencl_platform(name, *devices, **more):
    return {"0x0902": name, "0x0901": "OpenCL 3.0", "0x0903": f"{name} Inc.", "devices": list(devices), **more}


def opencl_device(name, kind="gpu", vendor_id=0x8086, khr=None, amd=None, nvidia=None, board=None):
    """khr, amd and nvidia are the numbers of its PCI address, as each of the three extensions gives them."""
    device = {
        "0x102B": name,
        "0x1000": list(struct.pack("=Q", {"cpu": 2, "gpu": 4, "accelerator": 8}[kind])),
        "0x1001": vendor_id,
        "0x1002": 448,
        "0x1004": list(struct.pack("=Q", 1024)),
        "0x100C": 1550,
        "0x101F": list(struct.pack("=Q", 48 * GIB)),
        "0x1023": list(struct.pack("=Q", 131072)),
        "0x102C": "A vendor",
        "0x102D": "24.35",
        "0x102F": "OpenCL 3.0 NEO",
    }
    if khr:
        device["0x410F"] = list(struct.pack("=4I", *khr))
    if amd:
        device["0x4037"] = list(struct.pack("=I17x3B", 1, *amd))
    if nvidia:
        device.update(zip(("0x400A", "0x4008", "0x4009"), nvidia))
    if board:
        device["0x4038"] = board
    return device
