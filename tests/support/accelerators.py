"""Devices to measure: PoCL as it is and in disguise, small GPUs of the CUDA stand-in, and ranks of DPUs."""

import json
import struct
import subprocess
from pathlib import Path

from .programs import BIN, BUILD, private_environment
from .standins import MIB, StandIns, as_cuda, h100, nvidia_machine

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
STAND_INS = BUILD / "tests" / "standins"
DPU_PROGRAM = STAND_INS / "dpu" / "hwfacts-reduce.dpu"
DISGUISED_GPU = "gpu:00e1:5e:00.0"
OF_EVERY_DEVICE = {
    "fp32_simd": "flops_per_second",
    "fp64_simd": "flops_per_second",
    "spmv": "flops_per_second",
    "memory_read": "bytes_per_second",
    "memory_triad": "bytes_per_second",
    "host_to_device": "bytes_per_second",
    "device_to_host": "bytes_per_second",
    "launch_latency": "seconds",
}


def pocl_environment():
    """Compiled kernels stay in the build folder, since compiling takes longer than all the measuring."""
    return {"OCL_ICD_VENDORS": POCL, "POCL_CACHE_DIR": BUILD / "tests" / "pocl-cache"}


def as_bytes(answers):
    return {query: list(answer) for query, answer in answers.items()}


def layered_pocl(folder, largest_group=256, fp64=True, more=None, **machine):
    """Stand-ins in whose env PoCL passes for a small Intel GPU, so that it gets the kernels of a GPU."""
    answers = {
        "0x1000": struct.pack("=Q", 4),  # type
        "0x1001": struct.pack("=I", 0x8086),  # vendor
        "0x1002": struct.pack("=I", 3),  # compute units
        "0x1004": struct.pack("=Q", largest_group),
        "0x101E": struct.pack("=Q", MIB // 4),  # cache
        "0x101F": struct.pack("=Q", 24 * MIB),  # memory
        "0x1032": struct.pack("=Q", 63 if fp64 else 0),
        "0x410F": struct.pack("=4I", 0xE1, 0x5E, 0, 0),  # PCI address
    }
    answers = {query: answer for query, answer in (answers | (more or {})).items() if answer is not None}
    layered = StandIns(folder, disguise=as_bytes(answers), **machine)
    layer = STAND_INS / "opencl_layer" / "libopencl-layer.so"
    layered.env = {**pocl_environment(), "OPENCL_LAYERS": layer, "STANDIN_MACHINE": layered.env["STANDIN_MACHINE"]}
    return layered


def disguised_pocl(folder, **features):
    return layered_pocl(folder, **features).env


def run_probe(machine, backend, operation, accelerator, prefix=(), **arguments):
    """The answers of one probe on the first device, and its last line."""
    accelerator = {"backend": backend, "opencl_platform": 0, "opencl_device": 0, **accelerator}
    command = [
        *prefix,
        BIN / "hwfacts-probe",
        backend,
        operation,
        json.dumps({"accelerator": accelerator, **arguments}),
    ]
    done = subprocess.run(command, env=private_environment(machine.folder, machine.env), capture_output=True, text=True)
    assert done.stdout, done.stderr
    *answers, end = map(json.loads, done.stdout.splitlines())
    return [each["answer"] for each in answers], end


def small_gpu(device, attributes=None, **changes):
    """As CUDA sees it: so small that the stand-in, which interprets PTX, is through it in a moment."""
    gpu = as_cuda(device, units=2, **{"memory": 9 * MIB, **changes})
    gpu["attributes"] |= attributes or {}
    return gpu


def small_gpus(folder, *devices, **machine):
    """Stand-ins with these devices of NVML, or with one H100."""
    devices = devices or [h100()]
    return StandIns(folder, **nvidia_machine(*devices) | {"cuda": [small_gpu(each) for each in devices]} | machine)


def dpu_ranks(folder, **machine):
    """Two ranks, of which one has lost a DPU, unless upmem says otherwise."""
    ranks = [{"id": 4, "numa_node": 1, "dpus": 4}, {"id": 9, "numa_node": -1, "dpus": 3}]
    stand_ins = StandIns(folder, **{"upmem": ranks, **machine})
    (stand_ins.folder / "libdpu.so").symlink_to(STAND_INS / "dpu" / "libdpu.so")
    return stand_ins
