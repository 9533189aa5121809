"""Our declarations in lib/backends/*/*api.h against the vendors' own headers, where those are installed.

A generated C++ file compares each constant's value, each struct's layout, and the width of each function's result
and parameters, and of what these point to. $CPATH names further folders of headers.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.programs import SOURCE, find_program

FOLDERS = [*filter(None, os.environ.get("CPATH", "").split(":")), "/usr/local/cuda/include", "/opt/rocm/include"]
FOLDERS += ["/usr/include"]
HEADERS = {"cuda": "cuda.h", "nvml": "nvml.h", "hip": "hip/hip_runtime_api.h", "opencl": "CL/opencl.h"}
# Our struct, theirs, and the members that we read.
STRUCTS = {
    "cuda": [("hwf_cuda_uuid", "CUuuid", {"bytes": "bytes"})],
    "nvml": [
        (
            "hwf_nvml_pci_info",
            "nvmlPciInfo_t",
            {"domain": "domain", "bus": "bus", "device": "device", "ids": "pciDeviceId", "address": "busId"},
        ),
        ("hwf_nvml_memory", "nvmlMemory_t", {"total": "total"}),
        ("hwf_nvml_memory_v2", "nvmlMemory_v2_t", {"version": "version", "total": "total"}),
        ("hwf_nvml_utilization", "nvmlUtilization_t", {"gpu_percent": "gpu"}),
        ("hwf_nvml_field", "nvmlFieldValue_t", {"id": "fieldId", "code": "nvmlReturn", "value": "value"}),
        ("hwf_nvml_fabric", "nvmlGpuFabricInfo_t", {"status": "status", "state": "state"}),
        (
            "hwf_nvml_fabric_v3",
            "nvmlGpuFabricInfo_v3_t",
            {"version": "version", "status": "status", "state": "state", "health_summary": "healthSummary"},
        ),
        ("hwf_nvml_sram_errors", "nvmlEccSramErrorStatus_t", {"threshold_exceeded": "bThresholdExceeded"}),
        (
            "hwf_nvml_attributes",
            "nvmlDeviceAttributes_t",
            {"multiprocessors": "multiprocessorCount", "memory_mib": "memorySizeMB"},
        ),
    ],
    "opencl": [
        (
            "hwf_cl_pci_bus_info",
            "cl_device_pci_bus_info_khr",
            {"domain": "pci_domain", "bus": "pci_bus", "device": "pci_device", "function": "pci_function"},
        )
    ],
}
PRELUDE = """
#define CL_TARGET_OPENCL_VERSION 300
#define __HIP_PLATFORM_AMD__
#include <type_traits>

template <class T, class = void> constexpr unsigned long width = 0;
template <class T> constexpr unsigned long width<T, std::enable_if_t<std::is_object_v<T> && sizeof(T)>> = sizeof(T);

// A pointer to void, or to a type that the header keeps to itself, fits any pointer.
template <class A, class B> constexpr bool fits()
{
    if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>) {
        using P = std::remove_pointer_t<A>;
        using Q = std::remove_pointer_t<B>;
        return width<P> == 0 || width<Q> == 0 || fits<P, Q>();
    }
    return std::is_pointer_v<A> == std::is_pointer_v<B> && width<A> == width<B> &&
           std::is_floating_point_v<A> == std::is_floating_point_v<B>;
}

template <class A, class B> constexpr bool same_call = false;
template <class R, class... A, class S, class... B> requires(sizeof...(A) == sizeof...(B))
constexpr bool same_call<R (*)(A...), S (*)(B...)> = fits<R, S>() && (fits<A, B>() && ...);
"""


def assertions(text):
    for name in sorted(set(re.findall(r"\bHWF_((?:CL|CU|CUDA|NVML)_\w+|hip\w+)", text))):
        yield f"(long long)HWF_{name} == (long long){name}"
    for tag, body in re.findall(r"^struct (\w+) \{(.*?)^\};", text, re.S | re.M):
        for name in re.findall(r"\(\*((?:cl|cu|nvml|hip)[A-Z]\w+)\)", body):
            yield f"same_call<decltype(ours::{tag}::{name}), decltype(&{name})>"


def code_assertions(vendor):
    table = (SOURCE / "lib" / "backends" / "vendor_errors.c").read_text()
    return [f"{name} == {code}" for code, name in re.findall(rf'HWF_{vendor.upper()}, (-?\d+), "(\w+)"', table)]


def layout_assertions(vendor):
    for ours, theirs, members in STRUCTS.get(vendor, []):
        yield f"sizeof(ours::{ours}) == sizeof({theirs})"
        for our_member, their_member in members.items():
            yield f"offsetof(ours::{ours}, {our_member}) == offsetof({theirs}, {their_member})"


def compile_against(vendor, declarations):
    """Returns the number of assertions, and the compiler's complaints."""
    folder = next((each for each in FOLDERS if Path(each, HEADERS[vendor]).exists()), None)
    if not folder or not find_program("g++"):
        pytest.skip(f"g++ or the vendor's {HEADERS[vendor]} is not installed")
    checks = [*assertions(declarations), *layout_assertions(vendor), *code_assertions(vendor)]
    # The vendor's header stands first, so that its macros rename our members as they rename its functions.
    source = f"{PRELUDE}#include <{HEADERS[vendor]}>\n#include <stddef.h>\n#include <stdint.h>\n"
    source += f"namespace ours {{\n{declarations}\n}}\nusing namespace ours;\n"
    source += "".join(f'static_assert({check}, "{check}");\n' for check in checks)
    command = ["g++", "-std=c++20", "-fsyntax-only", "-w", "-idirafter", folder, "-xc++", "-"]
    return len(checks), subprocess.run(command, input=source, capture_output=True, text=True).stderr


def our_declarations(vendor):
    text = "".join(path.read_text() for path in sorted((SOURCE / "lib" / "backends").glob(f"{vendor}/*api.h")))
    return re.sub(r'^#(pragma once|include ").*', "", text, flags=re.M)


@pytest.mark.parametrize("vendor", HEADERS)
def test_our_declarations_agree_with_the_vendors(vendor):
    count, complaints = compile_against(vendor, our_declarations(vendor))
    assert complaints == ""
    assert count > 10


def test_a_wrong_number_or_width_is_noticed():
    wrong = our_declarations("opencl").replace("0x102B", "0x102A").replace("uint64_t type", "uint32_t type")
    _, complaints = compile_against("opencl", wrong)
    assert "HWF_CL_DEVICE_NAME" in complaints and "clGetDeviceIDs" in complaints
