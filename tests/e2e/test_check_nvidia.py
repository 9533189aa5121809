"""tests/check-nvidia itself, so that it works on the day that a GPU is at hand."""

import os
import subprocess
from pathlib import Path

import pytest

from nvidia import smi
from support.programs import SHARED, SOURCE, private_environment
from support.standins import StandIns, as_cuda, h100, nvidia_machine, opencl_device, opencl_platform

without_a_driver = pytest.mark.skipif(Path("/proc/driver/nvidia").exists(), reason="run tests/check-nvidia instead")


def check(folder, *options, **machine):
    """Returns the exit status, the lines that say FAILED, and all that was printed."""
    env = private_environment(folder, StandIns(folder / "libraries", **machine).env)
    env["PATH"] = f"{SOURCE}/tests/standins:{os.environ['PATH']}"
    result = subprocess.run([SOURCE / "tests" / "check-nvidia", *options], env=env, capture_output=True, text=True)
    assert result.stderr == ""
    return result.returncode, [line for line in result.stdout.splitlines() if line.startswith("FAILED")], result.stdout


@without_a_driver
def test_agreement_passes_and_each_difference_is_named(tmp_path):
    devices = [opencl_device(h100()["name"], "gpu", 0x10DE, (0xE1, 0x3B + n, 0, 0)) for n in range(2)]
    machine = {**nvidia_machine(h100(0), h100(1)), "opencl": [opencl_platform("NVIDIA CUDA", *devices)]}
    status, failures, output = check(tmp_path, "--describe-only", **machine, smi=machine["nvml"])
    assert (status, failures) == (0, [])
    assert "fabric_state: 'ready'" in output and "a repeated look through cuda" in output
    assert "/gpus 00e1:3c:00.0 active_links: 18" in output and "OpenCL 00e1:3c:00.0 model" in output

    status, failures, _ = check(tmp_path, "--describe-only", **machine, smi=[h100(0, mhz=1755), h100(1)])
    assert status == 1
    assert failures == ["FAILED /gpus 00e1:3b:00.0 max_clock_hz: 1980000000, but nvidia-smi has 1755000000"]


@without_a_driver
def test_an_interpreter_passes_all_but_the_speeds_of_an_h100(tmp_path):
    device = h100(processes="contexts")
    machine = {**nvidia_machine(device), "cuda": [as_cuda(device, units=2, free=9_000_000)], "smi": [device]}
    status, failures, output = check(tmp_path, "--test-duration", "1s", **machine)

    assert status == 1
    assert all(
        any(words in line for words in ("of the peak", "TB/s", "under 5 s", "the clock", "covers 85%"))
        for line in failures
    )
    assert "FAILED memory gives 2.9" in output
    for passed in (
        "gpu:00e1:3b:00.0 fp16_tensor",
        "reduce of float64",
        "a measurement yields to it",
        "the test gpu_matrix passes",
        "the test gpu_memory passes",
        "the bus gives",
    ):
        assert f"ok     {passed}" in output


def test_real_reports_of_two_drivers_are_understood():
    folder = SHARED / "facts" / "recorded" / "nvidia-smi"
    if not folder.is_dir():
        pytest.skip("the recorded reports of nvidia-smi in ../shared are absent")
    a100 = smi.parse((folder / "a100-sxm4-v12.xml").read_text())["0000:01:00.0"]
    a10g = smi.parse((folder / "a10g.xml").read_text())["0000:00:1e.0"]

    assert (a100["pci_id"], a100["memory_mib"], a100["partition_units"]) == ("10de:20b2", 81920, [14] * 4)
    assert (a100["device_file"], a100["architecture"], a100["ecc.uncorrected"]) == ("/dev/nvidia1", "ampere", 0)
    assert (a100["max_clock_hz"], a100["power_limit_watts"]) == (1_410_000_000, 500)
    assert (a100["persistence_mode"], a100["virtualization"], a10g["virtualization"]) == (False, "none", "passthrough")
    assert (a100["ecc.lifetime_uncorrected"], a100["pcie_replays"], "fabric_state" in a100) == (0, 0, False)
    assert (a10g["memory_mib"], a10g["power_limit_watts"], a10g["ecc.remapped_rows"]) == (23028, 300, 0)
