"""What nvidia-smi says, under the keys of /gpus. A fact that it does not have is left out."""

import re
import subprocess
from xml.etree import ElementTree


def run(*arguments):
    return subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, timeout=120).stdout


def text(element, *paths):
    """The names of the elements differ from one driver to the next."""
    values = [(element.findtext(path) or "").strip() for path in paths]
    return next((value for value in values if value not in ("", "N/A", "Insufficient Permissions")), None)


def number(element, *paths, unit=1):
    digits = re.match(r"[\d.]+", text(element, *paths) or "")
    return digits and round(float(digits[0]) * unit)


def address(bus_id):
    domain, rest = bus_id.lower().split(":", 1)
    return f"{int(domain, 16):04x}:{rest}"


def count_uncorrected(gpu, counter):
    counts = gpu.findall(f"ecc_errors/{counter}/*")
    parts = [number(each, ".") for each in counts if "uncorrectable" in each.tag and len(each) == 0]
    return sum(parts) if parts and None not in parts else None


def read_advice(gpu):
    """The modes, and what the driver says of the GPU's health."""
    persistence = text(gpu, "persistence_mode")
    virtualization = text(gpu, "gpu_virtualization_mode/virtualization_mode")
    action = text(gpu, "gpu_recovery_action")
    fabric = text(gpu, "fabric/state"), text(gpu, "fabric/status")
    states = {"Not Started": "not_started", "In Progress": "in_progress"}
    return {
        "persistence_mode": persistence and persistence == "Enabled",
        "virtualization": virtualization and virtualization.lower().replace("-", "").replace(" ", "_"),
        "recovery_action": action and action.lower().replace(" ", "_"),
        "fabric_state": "ready" if fabric == ("Completed", "Success") else states.get(fabric[0]),
        "listed": True,
    }


def read_state(gpu):
    """ECC, remapped rows and the link's limits."""
    mode = text(gpu, "ecc_mode/current_ecc")
    rows = [number(gpu, f"remapped_rows/remapped_row_{kind}") for kind in ("corr", "unc")]
    pages = [
        number(gpu, f"retired_pages/{kind}_bit_retirement/retired_count") for kind in ("multiple_single", "double")
    ]
    return {
        "ecc.enabled": mode and mode == "Enabled",
        "ecc.uncorrected": count_uncorrected(gpu, "volatile"),
        "ecc.lifetime_uncorrected": count_uncorrected(gpu, "aggregate"),
        "ecc.retired_pages": None if None in pages else sum(pages),
        "pcie_replays": number(gpu, "pci/replay_counter"),
        "ecc.remapped_rows": None if None in rows else sum(rows),
        "pcie.max_generation": number(gpu, ".//max_device_link_gen"),
    }


def read_gpu(gpu, driver_version):
    minor = number(gpu, "minor_number")
    ids = text(gpu, "pci/pci_device_id")
    facts = {
        "pci_id": ids and f"{ids[4:]}:{ids[:4]}".lower(),
        "model": text(gpu, "product_name"),
        "uuid": text(gpu, "uuid"),
        "serial_number": text(gpu, "serial"),
        "firmware_version": text(gpu, "vbios_version"),
        "driver_version": driver_version,
        "device_file": None if minor is None else f"/dev/nvidia{minor}",
        "architecture": (text(gpu, "product_architecture") or "").lower().split(" ")[0] or None,
        "memory_mib": number(gpu, "fb_memory_usage/total"),
        "max_clock_hz": number(gpu, "max_clocks/sm_clock", unit=10**6),
        "power_limit_watts": number(gpu, "gpu_power_readings/current_power_limit", ".//enforced_power_limit"),
        "partition_units": [number(each, ".//multiprocessor_count") for each in gpu.findall("mig_devices/mig_device")],
        **read_state(gpu),
        **read_advice(gpu),
    }
    return {key: value for key, value in facts.items() if value is not None}


def parse(report):
    """From the text of nvidia-smi -q -x, by PCI address."""
    root = ElementTree.fromstring(report)
    version = text(root, "driver_version")
    return {address(text(gpu, "pci/pci_bus_id")): read_gpu(gpu, version) for gpu in root.findall("gpu")}


def gpus():
    found = parse(run("-q", "-x"))
    for line in run("--query-gpu=pci.bus_id,compute_cap", "--format=csv,noheader").splitlines():
        if match := re.fullmatch(r"([0-9A-Fa-f:.]+), (\d+\.\d+)", line.strip()):
            found[address(match[1])]["compute_capability"] = match[2]
    for gpu in found.values():
        if links := re.findall(r"Link \d+: [\d.]+ GB/s", run("nvlink", "--status", "-i", gpu.get("uuid", ""))):
            gpu["active_links"] = len(links)
    return found


def processes():
    return [line for line in run("--query-compute-apps=process_name", "--format=csv,noheader").splitlines() if line]
