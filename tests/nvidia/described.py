"""/gpus, and each source of it alone, against nvidia-smi."""

import os
from pathlib import Path

from . import smi


def value_of(gpu, key):
    if key == "memory_mib":
        return gpu["memory_bytes"] and gpu["memory_bytes"] >> 20
    if key == "partition_units":
        return [partition["compute_units"] for partition in gpu["partitions"] or []]
    if key == "power_limit_watts":
        return gpu[key] and round(gpu[key])
    for part in key.split("."):
        gpu = gpu[part]
    return gpu


def compare(session, source, gpus, expected, keys=None):
    by_address = {gpu["pci_address"]: gpu for gpu in gpus}
    for address, facts in expected.items():
        if not session.check(f"{source} has {address}", address in by_address):
            continue
        for key in keys & facts.keys() if keys else facts:
            session.equal(f"{source} {address} {key}", value_of(by_address[address], key), facts[key])


def check_each_source(session, expected):
    """The join would hide a source that is wrong behind one that is right."""
    whole = {address: facts for address, facts in expected.items() if not facts["partition_units"]}
    answers, _ = session.probe("cuda")
    compare(session, "CUDA", answers[0]["gpus"] if answers else [], whole, {"model", "uuid", "compute_capability"})

    answers, _ = session.probe("opencl")
    if answers and any(gpu["vendor"] == "nvidia" for gpu in answers[0]["gpus"]):
        compare(session, "OpenCL", answers[0]["gpus"], whole, {"model"})
    else:
        print("       NVIDIA's OpenCL is not installed")

    if Path("/proc/driver/nvidia/gpus").is_dir():
        config = session.folder / "no-libraries.conf"
        config.write_text("[probe]\nskip = nvml cuda hip opencl\n")
        gpus = (session.hwfacts("show", "gpus", "--config", str(config)) or {}).get("gpus") or []
        compare(session, "/proc", gpus, expected, {"model", "uuid", "device_file", "driver_version"})
    else:
        print("       /proc/driver/nvidia/gpus is not there")


def check_repeated_looks(session, gpus):
    """They run beside jobs every few minutes, so their cost is shown."""
    known = {gpu["pci_address"]: {"uuid": gpu["uuid"], "active_links": gpu["active_links"]} for gpu in gpus}
    for backend, operation in ("nvml", "describe"), ("cuda", "check"):
        before = sum(os.times()[2:4])
        _, end = session.probe(backend, operation, {"known": known})
        cost = f"{1000 * (sum(os.times()[2:4]) - before):.0f} ms of CPU time"
        session.check(f"a repeated look through {backend}", end["code"] == 0, end["detail"] or cost)


def check(session, expected):
    """Returns the GPUs that both know."""
    document = session.hwfacts("show", "gpus") or {"gpus": [], "backends": [], "errors": []}
    session.check("no library has an error", not document["errors"], str(document["errors"] or ""))
    session.check("nvidia-smi lists a GPU", bool(expected))
    for backend in document["backends"]:
        if backend["name"] in ("nvml", "cuda"):
            session.check(f"back end {backend['name']}", backend["status"] == "ok", backend["detail"] or "")

    gpus = [gpu for gpu in document["gpus"] or [] if gpu["pci_address"] in expected]
    compare(session, "/gpus", gpus, expected)
    for gpu in gpus:
        limits = [gpu[key] for key in ("warp_size", "max_threads_per_block", "max_grid_size_x")]
        if gpu["partition_mode"] is None:
            session.check(f"/gpus {gpu['pci_address']} launch limits", limits == [32, 1024, 2**31 - 1], str(limits))
        session.check(f"/gpus {gpu['pci_address']} throttle reasons", gpu["throttle_reasons"] is not None)
    check_each_source(session, expected)
    check_repeated_looks(session, gpus)
    session.check("no probe stays on a GPU", not any("hwfacts" in name for name in smi.processes()))
    return gpus
