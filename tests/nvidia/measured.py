"""The measurements of one GPU, against its arithmetic peaks and the targets for an H100."""

import errno
import subprocess
import sys

ALWAYS = "fp32_simd fp64_simd memory_read memory_triad spmv host_to_device device_to_host launch_latency clock".split()
# Lanes in one multiprocessor, for FP32 and FP64, by compute capability.
LANES = {"7.0": (64, 32), "7.5": (64, 2), "8.0": (64, 32), "8.6": (128, 2), "8.9": (128, 2), "9.0": (128, 64)}
H100_SXM = "10de:2330"
H100_MEMORY_PEAK = 3.35e12
HOLD_A_CONTEXT = """
import ctypes, sys
cuda, device, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_void_p()
code = cuda.cuInit(0) or cuda.cuDeviceGetByPCIBusId(ctypes.byref(device), sys.argv[1].encode())
print(code or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), device), flush=True)
sys.stdin.read()
"""


def check_peaks(session, gpu, values):
    is_h100 = "H100" in gpu["model"]
    clock = values["clock"]
    session.check("the clock is at most the highest", clock <= 1.02 * gpu["max_clock_hz"], f"{clock / 1e6:.0f} MHz")
    for name, lanes in zip(("fp32_simd", "fp64_simd"), LANES.get(gpu["compute_capability"], ())):
        share = values[name] / (gpu["compute_units"] * lanes * 2 * clock)
        least = 0.95 if is_h100 else 0.5
        session.check(f"{name} is {least:.0%} to 103% of the peak", least <= share <= 1.03, f"{share:.1%}")
    if gpu["pci_id"] == H100_SXM:
        peak = gpu["memory_bytes_per_second"] or 0
        session.check("the bus gives a peak of 3.35 TB/s", abs(peak / H100_MEMORY_PEAK - 1) < 0.01, f"{peak:.4g}")
        best = max(values["memory_read"], values["memory_triad"])
        session.check("memory gives 2.9 to 3.35 TB/s", 2.9e12 <= best <= H100_MEMORY_PEAK, f"{best / 1e12:.3g} TB/s")


def check_suite(session, gpu, has_peers):
    device = f"gpu:{gpu['pci_address']}"
    session.hwfacts("show", "gpus")
    describing = session.seconds
    results = (session.hwfacts("calibrate", "--device", device) or {}).get("results") or []
    seconds = session.seconds - describing

    values = {each["name"]: each["value"] for each in results if each["device"] == device and each["verified"]}
    has_tensor_cores = float(gpu["compute_capability"] or 0) >= 7
    for name in ALWAYS + ["fp16_tensor"] * has_tensor_cores + ["peer_copy"] * (has_peers and bool(gpu["active_links"])):
        session.check(f"{device} {name}", values.get(name), f"{values.get(name) or 0:.4g}")
    if all(values.get(name) for name in ALWAYS):
        check_peaks(session, gpu, values)
    if "H100" in gpu["model"]:
        session.check("the suite takes under 5 s beyond describing", seconds < 5, f"{seconds:.1f} s")


def check_reduction(session, gpu):
    for kind in ("int32", "int64", "float32", "float64"):
        options = ["--device", f"gpu:{gpu['pci_address']}", "--type", kind, "--elements", "1000003"]
        session.check(f"reduce of {kind}", (session.hwfacts("reduce", *options) or {}).get("verified"))


def check_tests(session, gpu, duration):
    device = f"gpu:{gpu['pci_address']}"
    document = session.hwfacts("test", "--device", device, "--duration", duration) or {}
    results = {each["name"]: each for each in document.get("tests", []) if each["subject"] == device}

    for name in ("gpu_matrix", "gpu_memory"):
        result = results.get(name, {})
        session.check(f"the test {name} passes", result.get("verdict") == "pass", result.get("message") or "")
    share = (results.get("gpu_memory", {}).get("covered_bytes") or 0) / gpu["memory_bytes"]
    session.check("the memory test covers 85% of the memory", share >= 0.85, f"{share:.1%}")


def check_yielding(session, gpu):
    address = gpu["pci_address"]
    accelerator = {"device": f"gpu:{address}", "backend": "cuda", "vendor": "nvidia", "pci_address": address}
    arguments = {"accelerator": {**accelerator, "benchmarks": ["launch_latency"]}, "yielding": True}

    _, end = session.probe("cuda", "measure", arguments)
    session.check("a measurement does not yield to itself", end["code"] == 0, end["detail"] or "")
    command = [sys.executable, "-c", HOLD_A_CONTEXT, address]
    with subprocess.Popen(command, env=session.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        if session.check("a job takes the GPU", job.stdout.readline() == "0\n"):
            _, end = session.probe("cuda", "measure", arguments)
            session.check("a measurement yields to it", end["code"] == -errno.EBUSY, end["detail"] or "")


def check(session, gpu, has_peers, test_duration):
    check_suite(session, gpu, has_peers)
    check_reduction(session, gpu)
    check_tests(session, gpu, test_duration)
    check_yielding(session, gpu)
