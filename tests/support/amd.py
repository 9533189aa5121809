"""Made-up AMD GPUs: an OpenCL device in their disguise, and the files of their drivers."""

import struct
import subprocess

import pytest

from .accelerators import layered_pocl
from .standins import MIB

# Each thread multiplies the factors that it holds itself. That is not the instructions' layout, but the kernel claims
# to give one answer whatever the layout is. ERROR stands for RDNA's rounding.
MATRIX_CORES = """
float from_half(uint bits) { return bits & 0x7FFF ? as_float(bits >> 15 << 31 | (bits & 0x7FFF) + 0x1C000 << 13) : 0; }
float dot_1(uint a, uint b) { return from_half(a & 0xFFFF) * from_half(b & 0xFFFF) + from_half(a >> 16) * from_half(b >> 16); }
float dot_2(uint2 a, uint2 b) { return dot_1(a.lo, b.lo) + dot_1(a.hi, b.hi); }
float dot_4(uint4 a, uint4 b) { return dot_2(a.lo, b.lo) + dot_2(a.hi, b.hi); }
#undef as_half4
#undef as_half8
#undef as_half16
#define as_half4
#define as_half8
#define as_half16
#define ERROR 0.25f
#define __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sum, x, y, z) (sum + 4 * dot_2(a, b))
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, sum) (sum + dot_4(a.lo, b.lo) + dot_4(a.hi, b.hi) - ERROR)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, sum) (sum + 2 * dot_4(a, b) - ERROR)
"""


def amd_gpus(folder, target, count=1, units=2, **machine):
    """As AMD's runtime shows them: all at bus 2, since it leaves the PCI domain out."""
    answers = {
        "0x1001": struct.pack("=I", 0x1002),
        "0x1002": struct.pack("=I", units),
        "0x101F": struct.pack("=Q", 8 * MIB),
        "0x102B": target.encode() + b"\0",
        "0x4037": struct.pack("=I17x3B", 1, 2, 0, 0),
        "0x4043": struct.pack("=I", 64 if target.startswith("gfx9") else 32),
        "0x410F": None,
    }
    gpus = layered_pocl(folder, more=answers, **{"prelude": MATRIX_CORES, **machine})
    gpus.env["POCL_DEVICES"] = " ".join(["pthread"] * count)
    return gpus


def gpu_metrics(bits=0, hotspot_celsius=60):
    """Version 1.3 of amdgpu's table."""
    return struct.pack("<HBB2xH104xQ", 120, 1, 3, hotspot_celsius, bits)


class Drivers:
    """The files of KFD and amdgpu for MI300As in these PCI domains. A command after prefix sees them in /sys."""

    def __init__(self, folder, domains):
        self.folder = folder
        self.addresses = [f"{domain:04x}:02:00.0" for domain in domains]
        (folder / "class/kfd/kfd/proc").mkdir(parents=True)
        for node, (domain, address) in enumerate(zip(domains, self.addresses), 1):
            properties = f"simd_count 912\nsimd_per_cu 4\nlocation_id 512\ndomain {domain}\ngfx_target_version 90402\n"
            self.write(f"class/kfd/kfd/topology/nodes/{node}/properties", properties + "device_id 29856\n")
            self.write(f"class/kfd/kfd/topology/nodes/{node}/gpu_id", f"{4700 + domain}\n")
            for name, value in (("vendor", "0x1002"), ("device", "0x74a0"), ("class", "0x120000")):
                self.write(f"devices/{address}/{name}", value + "\n")
            self.write(f"devices/{address}/hwmon/hwmon3/freq1_input", f"{2100 - domain}000000\n")
            self.write(f"devices/{address}/gpu_metrics", gpu_metrics())
        script = 'mount --bind "$0/class" /sys/class && mount --bind "$0/devices" /sys/bus/pci/devices && exec "$@"'
        self.prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
        if subprocess.run([*self.prefix, "true"], capture_output=True).returncode != 0:
            pytest.skip("user namespaces are not available")

    def write(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
