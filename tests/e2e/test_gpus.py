"""/gpus from stand-in libraries, from the real libraries that need no GPU, and from recorded driver files."""

import ctypes.util
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.machines import Machine
from support.programs import SHARED
from support.prometheus import check_metrics
from support.standins import GIB, MIB, StandIns, as_cuda, h100, mi210, nvidia_machine, opencl_device, opencl_platform


@pytest.fixture
def describe(hwfacts, tmp_path):
    """Gives the made-up GPUs, which are in a PCI domain of their own, and the back ends by name."""

    def run(without=None, **machine):
        standins = StandIns(tmp_path, **machine)
        for library, symbols in (without or {}).items():
            standins.install(library, symbols)
        document = hwfacts.json("show", "gpus", env=standins.env)
        gpus = [gpu for gpu in document["gpus"] or [] if gpu["pci_address"].startswith("00e1:")]
        return gpus, {backend["name"]: backend for backend in document["backends"]}

    return run


def pick(record, expected):
    return {key: record[key] for key in expected}


def test_nvml_and_cuda_are_joined_on_the_address_not_on_their_order(describe):
    links = ["e1:3b:00.0", None, "e1:3b:00.0"]
    second = h100(1, load=99, width=8, ecc=[12, 1], rows=[2, 1, 1, 0], reasons=0x4 | 0x40, links=links)
    machine = nvidia_machine(second, h100(0))
    machine["cuda"] = [as_cuda(h100(0)), as_cuda(second, units=114)]
    (first, second), backends = describe(**machine)

    expected = {
        "pci_address": "00e1:3b:00.0",
        "pci_id": "10de:2330",
        "vendor": "nvidia",
        "model": "NVIDIA H100 80GB HBM3",
        "uuid": h100(0)["uuid"],
        "device_file": "/dev/nvidia7",
        "driver_version": "580.65.06",
        "memory_bytes": 81559 * MIB,
        "max_clock_hz": 1_980_000_000,
        "compute_capability": "9.0",
        "architecture": "hopper",
        "compute_units": 132,
        "warp_size": 32,
        "max_threads_per_block": 1024,
        "max_grid_size_x": 2**31 - 1,
        "shared_memory_per_block_bytes": 49152,
        "power_limit_watts": 700,
        "default_power_limit_watts": 700,
        "shares_host_memory": False,
        "memory_bytes_per_second": 3_352_320_000_000,
        "busy": False,
        "throttle_reasons": ["idle"],
        "active_links": 18,
        "peers": [{"pci_address": None, "type": "nvlink", "links": 18}],
        "partitions": [],
        "numa_node": None,
    }
    assert pick(first, expected) == expected
    assert (second["compute_units"], second["busy"], second["pcie"]["width"]) == (114, True, 8)
    assert second["throttle_reasons"] == ["power_cap", "thermal"]
    assert second["peers"] == [{"pci_address": "00e1:3b:00.0", "type": "nvlink", "links": 2}]
    keys = "enabled", "corrected", "uncorrected", "remapped_rows", "remap_pending", "remap_failed"
    assert [second["ecc"][key] for key in keys] == [True, 12, 1, 3, True, False]
    assert [each["status"] for each in backends.values()] == ["ok", "ok", "absent", "absent"]


def test_mig_slices_are_partitions_and_cudas_slice_does_not_speak_for_the_gpu(describe):
    piece = {"name": "NVIDIA A100-SXM4-80GB MIG 1g.20gb", "uuid": "MIG-1", "memory": 19968 * MIB, "units": 14}
    a100 = h100(name="NVIDIA A100-SXM4-80GB", memory=81920 * MIB, load=None, slices=[piece, None, piece])
    as_slice = as_cuda(a100, units=14, name=piece["name"], memory=piece["memory"])

    (gpu,), _ = describe(nvml=[a100], cuda=[as_slice])
    assert [(each["name"], each["memory_bytes"], each["compute_units"]) for each in gpu["partitions"]] == [
        ("1g.20gb", 19968 * MIB, 14)
    ] * 2
    assert (gpu["memory_bytes"], gpu["compute_units"], gpu["busy"]) == (81920 * MIB, None, None)

    (gpu,), _ = describe(cuda=[as_slice])
    assert (gpu["model"], gpu["memory_bytes"], gpu["partition_mode"]) == (a100["name"], None, "mig")


def test_what_a_gpu_does_not_support_is_null_and_no_failure(describe):
    (gpu,), backends = describe(nvml=[{"address": "e1:01:00.0", "name": "NVIDIA GB10"}])
    assert backends["nvml"]["status"] == "ok"
    assert {gpu[key] for key in ("memory_bytes", "power_limit_watts", "throttle_reasons", "busy", "uuid")} == {None}
    assert set(gpu["ecc"].values()) == {None}
    assert gpu["peers"] == gpu["partitions"] == []


@pytest.mark.parametrize(
    "without, lost",
    [
        ({"nvml": ["nvmlDeviceGetEnforcedPowerLimit", "nvmlShutdown", "nvmlErrorString"]}, {"power_limit_watts"}),
        ({"nvml": ["nvmlDeviceGetMemoryInfo"]}, set()),
        ({"nvml": ["nvmlDeviceGetMemoryInfo_v2"]}, set()),
        ({"nvml": ["nvmlDeviceGetCurrentClocksEventReasons"]}, set()),
        ({"nvml": ["nvmlDeviceGetMigMode", "nvmlDeviceGetNvLinkState"]}, {"partitions", "peers", "active_links"}),
        ({"nvml": ["nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetName"]}, {"pci_id"}),
        ({"cuda": ["cuDeviceGetPCIBusId", "cuDeviceGet", "cuDeviceTotalMem_v2"]}, set()),
    ],
)
def test_a_missing_symbol_costs_only_its_fact(describe, without, lost):
    (whole,), _ = describe(**nvidia_machine(h100()))
    (gpu,), backends = describe(without, **nvidia_machine(h100()))
    assert gpu == {key: None if key in lost else value for key, value in whole.items()}
    assert backends["nvml"]["status"] == backends["cuda"]["status"] == "ok"


def test_a_library_without_its_first_function_fails_by_that_name(describe):
    (gpu,), backends = describe({"nvml": ["nvmlInit_v2"]}, **nvidia_machine(h100()))
    assert pick(backends["nvml"], ["status", "detail"]) == {
        "status": "failed",
        "detail": "the library lacks the function nvmlInit_v2",
    }
    assert (gpu["uuid"], gpu["compute_capability"]) == (h100()["uuid"], "9.0")


def test_broken_text_stays_text_and_absurd_numbers_are_unknown(describe):
    numbers = {"memory": -1, "mhz": 2**32 - 1, "capability": [-9, 0], "width": 999}
    odd = h100(name="hex:48ff31220a1b5b324a", uuid="unterminated", **numbers)
    (gpu,), _ = describe(nvml=[odd])
    assert gpu["model"] == 'H\ufffd1"\n [2J'
    assert gpu["uuid"] == "A" * 256
    assert {gpu["memory_bytes"], gpu["max_clock_hz"], gpu["compute_capability"], gpu["pcie"]["width"]} == {None}


@pytest.mark.parametrize(
    "machine, backend, status, words",
    [
        ({"counts": {"nvml": 2**32 - 1}}, "nvml", "failed", "claims 4294967295 devices"),
        ({"counts": {"cuda": -3}}, "cuda", "failed", "claims -3 devices"),
        ({"counts": {"opencl": 100000}}, "opencl", "failed", "claims 100000 platforms"),
        ({"nvml": [h100(address="0:300:00.0")]}, "nvml", "failed", "impossible PCI address"),
        ({"hip": [mi210("unterminated")]}, "hip", "failed", "no valid PCI address"),
        ({"hip": [mi210(), mi210("../../etc")]}, "hip", "ok", "no valid PCI address for 1 of 2"),
        ({"faults": {"nvmlInit_v2": 18}}, "nvml", "failed", "differ in version"),
        ({"faults": {"nvmlInit_v2": 9}}, "nvml", "absent", "driver is not loaded"),
        ({"faults": {"cuInit": 802}}, "cuda", "failed", "cuInit failed with error 802"),
        ({"nvml": [h100(0), h100(1, error=4)]}, "nvml", "ok", "Insufficient Permissions"),
    ],
)
def test_a_back_end_says_what_is_wrong(describe, machine, backend, status, words):
    _, backends = describe(**machine)
    assert backends[backend]["status"] == status
    assert words in backends[backend]["detail"]
    assert {each["status"] for name, each in backends.items() if name != backend} == {"absent"}


def test_hip_describes_a_gpu_and_folds_its_partitions(describe):
    parts = [mi210(f"00e1:0a:00.{function}", 20, 48 * GIB, "AMD Instinct MI308X") for function in range(4)]
    (divided, whole), _ = describe(hip=[mi210(), *parts])
    expected = {
        "vendor": "amd",
        "model": "AMD Instinct MI210",
        "memory_bytes": 64 * GIB,
        "max_clock_hz": 1_700_000_000,
        "compute_units": 104,
        "warp_size": 64,
        "max_threads_per_block": 1024,
        "max_grid_size_x": 2**31 - 1,
        "shared_memory_per_block_bytes": 65536,
        "compute_capability": None,
    }
    assert pick(whole, expected) == expected
    assert (divided["compute_units"], divided["memory_bytes"], len(divided["partitions"])) == (80, 192 * GIB, 4)


def test_opencl_alone_describes_an_intel_gpu(describe):
    device = opencl_device("Intel(R) Data Center GPU Max 1100", khr=(0xE1, 0x29, 0, 0))
    (gpu,), _ = describe(opencl=[opencl_platform("Intel", device, opencl_device("A CPU", "cpu"))])
    assert (gpu["vendor"], gpu["model"], gpu["memory_bytes"]) == ("intel", device["0x102B"], 48 * GIB)


def test_eight_gpus_keep_to_their_share_of_the_metrics(daemon, tmp_path):
    devices = [h100(n, name='H100 "\\\n', reasons=0x4) for n in range(8)]
    in_opencl = [opencl_device("H100", "gpu", 0x10DE, (0xE1, 0x3B + n, 0, 0)) for n in range(8)]
    platform = opencl_platform("CUDA", *in_opencl)
    node = daemon(env=StandIns(tmp_path, opencl=[platform], **nvidia_machine(*devices)).env)
    node.wait_for_probes()

    text = "".join(node.request(f"/{section}?format=prometheus").text for section in ("gpus", "opencl", "pim"))
    ours = [series for series in check_metrics(text) if "00e1:" in series or "pci_address" not in series]
    assert len(ours) <= 170
    labels = {"pci_address": "00e1:3b:00.0", "vendor": "nvidia", "model": 'H100 "\\', "uuid": h100()["uuid"]}
    assert (labels, 1) in node.samples("hwfacts_gpu_info")


def test_show_gpus_tells_people_the_same(hwfacts, tmp_path):
    env = StandIns(tmp_path, **nvidia_machine(h100(0, reasons=0x80), h100(1))).env
    page = " ".join(hwfacts("show", "gpus", env=env).stdout.split())
    for words in ("GPU 00e1:3c:00.0: NVIDIA H100 80GB HBM3", "132 units", "throttled by power_brake", "hip absent"):
        assert words in page
    assert "2 x NVIDIA H100 80GB HBM3, 79.6 GiB, driver 580.65.06" in hwfacts("show", env=env).stdout


def backend_of(document, name):
    return next(backend for backend in document["backends"] if backend["name"] == name)


def test_debians_hip_library_answers_no_device(hwfacts):
    if not ctypes.util.find_library("amdhip64") or Path("/dev/kfd").exists():
        pytest.skip("this needs a HIP library and no AMD GPU")
    hip = backend_of(hwfacts.json("show", "gpus"), "hip")
    assert (hip["status"], hip["detail"]) == ("absent", "no device")


@pytest.mark.parametrize(
    "backend, library, words", [("cuda", "libcuda", "stub"), ("nvml", "libnvidia-ml", "not loaded")]
)
def test_the_toolkits_stub_is_absent_not_failed(hwfacts, tmp_path, backend, library, words):
    folders = [*filter(None, os.environ.get("LIBRARY_PATH", "").split(":")), "/usr/local/cuda/lib64"]
    stubs = [path for folder in folders if (path := Path(folder, "stubs", f"{library}.so")).exists()]
    if not stubs:
        pytest.skip(f"the CUDA toolkit's stub of {library} is not installed")
    (tmp_path / f"{library}.so.1").symlink_to(stubs[0])
    found = backend_of(hwfacts.json("show", "gpus", env={"LD_LIBRARY_PATH": tmp_path}), backend)
    assert found["status"] == "absent" and words in found["detail"]


@pytest.mark.parametrize("release", ["", ".5", ".6", ".7"])
def test_any_release_of_hip_on_the_library_path_goes_before_the_systems(hwfacts, tmp_path, release):
    standins = StandIns(tmp_path, hip=[mi210()])
    (tmp_path / "libamdhip64.so").rename(tmp_path / f"libamdhip64.so{release}")
    assert backend_of(hwfacts.json("show", "gpus", env=standins.env), "hip")["status"] == "ok"


@pytest.mark.skipif(Path("/dev/nvidia-uvm").exists(), reason="this machine has NVIDIA's driver")
def test_cuda_without_its_device_file_is_told_how_to_get_it(hwfacts, tmp_path):
    standins = StandIns(tmp_path, faults={"cuInit": 999}, **nvidia_machine(h100()))
    cuda = backend_of(hwfacts.json("show", "gpus", env=standins.env), "cuda")
    assert cuda["status"] == "failed" and "nvidia-modprobe -u" in cuda["detail"]


def test_a_library_that_does_not_load_is_failed_not_absent(hwfacts, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("torn")
    cuda = backend_of(hwfacts.json("show", "gpus", env={"LD_LIBRARY_PATH": tmp_path}), "cuda")
    assert cuda["status"] == "failed" and "libcuda.so.1 does not load" in cuda["detail"]


def recaptured(hwfacts, root, section):
    """A section of the machine that a capture of root gives."""
    archive, copy = root.with_name("capture.tar.gz"), root.with_name("copy")
    hwfacts("capture", archive, "--sysroot", root)
    shutil.unpack_archive(archive, copy)
    return hwfacts.json("show", section, "--sysroot", copy)


def test_upmem_ranks_of_a_synthetic_tree_are_shown_counted_and_captured(hwfacts, daemon, tmp_path):
    root = Path(Machine(tmp_path / "root"))
    files = {"nb_ci": 8, "nb_dpus_per_ci": 8, "mram_size": 64 * MIB, "fck_frequency": 700, "clock_division": 2}
    for rank in range(3):
        for name, value in {**files, "rank_id": rank, "device/dpu_dax/dax1.0/numa_node": 0}.items():
            path = root / f"sys/class/dpu_rank/dpu_rank{rank}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{value}\n")

    node = daemon("--sysroot", root)
    assert node.json("/pim")["counts"] == {"ranks": 3, "dpu_slots": 192, "working_dpus": None}
    assert node.samples("hwfacts_pim_memory_bytes") == [({}, 12 * GIB)]
    assert node.samples("hwfacts_pim_working_dpus") == []
    assert "3 UPMEM ranks, 192 DPU slots, 12 GiB" in hwfacts("show", "pim", "--sysroot", root).stdout
    assert recaptured(hwfacts, root, "pim") == node.json("/pim")


@pytest.fixture
def with_kfd(hwfacts, tmp_path):
    """The GPUs of a small machine that is given a recorded KFD tree. The libraries have GPUs too."""

    def run(name):
        if not SHARED.is_dir():
            pytest.skip("the recorded KFD trees in ../shared are absent")
        root = Path(Machine(tmp_path / "root"))
        shutil.copytree(SHARED / "facts" / "recorded" / name, root / "sys/class/kfd/kfd/topology")
        standins = StandIns(tmp_path / "libraries", **nvidia_machine(h100()))
        gpus = hwfacts.json("show", "gpus", "--sysroot", root, env=standins.env)["gpus"]
        assert standins.log.read_text() == ""
        # A capture leaves out the unique ids, which may be serial numbers.
        anonymous = json.loads(re.sub(r'"GPU-[0-9a-f]{16}"', "null", json.dumps(gpus)))
        assert recaptured(hwfacts, root, "gpus")["gpus"] == anonymous != gpus
        return gpus

    return run


def test_the_recorded_mi210_machine(with_kfd):
    gpus = with_kfd("kfd-mi210")
    gpu = next(gpu for gpu in gpus if gpu["pci_address"] == "0000:63:00.0")
    assert len(gpus) == 8 and len({each["xgmi_hive"] for each in gpus}) == 2
    assert (gpu["architecture"], gpu["compute_units"], gpu["max_clock_hz"]) == ("gfx90a", 104, 1_700_000_000)
    assert (gpu["device_file"], gpu["partitions"], gpu["memory_bytes"]) == ("/dev/dri/renderD128", [], None)
    in_hive = [each["pci_address"] for each in gpus if each["xgmi_hive"] == gpu["xgmi_hive"] and each is not gpu]
    assert [peer["pci_address"] for peer in gpu["peers"]] == in_hive


def test_the_recorded_partitioned_mi308x(with_kfd):
    (gpu,) = with_kfd("kfd-mi308x-partitioned")
    assert (gpu["pci_address"], gpu["architecture"], gpu["model"]) == ("0000:0a:00.0", "gfx942", None)
    assert (gpu["compute_units"], gpu["memory_bytes"]) == (80, 192 * GIB - 16 * MIB)
    assert [each["compute_units"] for each in gpu["partitions"]] == [20] * 4
