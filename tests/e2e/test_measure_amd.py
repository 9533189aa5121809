"""AMD's paths, on PoCL in disguise and made-up files of the drivers. They prove our logic, and nothing about a GPU."""

import errno
import json
import subprocess

import pytest

from support.accelerators import POCL, run_probe
from support.amd import Drivers, amd_gpus, gpu_metrics
from support.programs import BIN, private_environment

pytestmark = [pytest.mark.long, pytest.mark.skipif(not POCL.exists(), reason="PoCL is not installed")]


def accelerator(address, *benchmarks, **more):
    return {"device": f"gpu:{address}", "vendor": "amd", "pci_address": address, "benchmarks": benchmarks, **more}


def test_each_gpu_of_an_mi300a_node_is_found_and_gets_matrix_rate_clock_and_peer_copy(tmp_path):
    gpus, drivers = amd_gpus(tmp_path, "gfx942:sramecc+:xnack-", count=2, linked=True), Drivers(tmp_path, [3, 1])

    def hwfacts(*arguments):
        command = [*drivers.prefix, BIN / "hwfacts", *arguments, "--local", "--json"]
        return json.loads(subprocess.check_output(command, env=private_environment(tmp_path, gpus.env)))

    (platform,) = hwfacts("show", "opencl")["platforms"]
    assert [device["pci_address"] for device in platform["devices"]] == ["0003:02:00.0", "0001:02:00.0"]

    document = hwfacts("calibrate", "--device", "gpu:0001:02:00.0", "--only", "fp16_tensor,clock,peer_copy")
    results = {each["name"]: each for each in document["results"] if each["verified"]}
    assert results["fp16_tensor"]["method"] == "opencl-mfma/2"
    assert (results["clock"]["value"], results["clock"]["method"]) == (2099e6, "opencl-sensor/1")
    assert results["peer_copy"]["peer"] == "gpu:0003:02:00.0"


@pytest.mark.parametrize("sabotage, right", [(None, True), ({"what": "arithmetic", "argument": 0, "offset": 4}, False)])
def test_matrix_cores_that_round_whole_numbers_are_right_where_they_agree(tmp_path, sabotage, right):
    gpus = amd_gpus(tmp_path, "gfx1100", sabotage=sabotage)
    (result,), _ = run_probe(gpus, "opencl", "measure", accelerator("0000:02:00.0", "fp16_tensor"))

    assert (result["method"], result["verified"]) == ("opencl-wmma/2", right)


def test_a_compiler_without_the_matrix_instruction_costs_that_figure_alone(tmp_path):
    order = accelerator("0000:02:00.0", "fp16_tensor", "launch_latency")
    results, end = run_probe(amd_gpus(tmp_path, "gfx90a", prelude=None), "opencl", "measure", order)

    assert ([each["name"] for each in results], end["code"]) == (["launch_latency"], 0)


@pytest.mark.parametrize("machine, verified", [({}, []), ({"linked": True, "loses_copies": True}, [False])])
def test_a_peer_copy_needs_a_direct_way_and_is_checked(tmp_path, machine, verified):
    order = accelerator("0000:02:00.0", "peer_copy", peers=["0001:02:00.0"], opencl_peers=[1])
    results, end = run_probe(amd_gpus(tmp_path, "gfx942", count=2, **machine), "opencl", "measure", order)

    assert ([each["verified"] for each in results], end["code"]) == (verified, 0)


def test_a_job_keeps_us_from_its_own_gpu_alone(tmp_path):
    gpus, drivers = amd_gpus(tmp_path, "gfx942"), Drivers(tmp_path, [0, 1])
    drivers.write("class/kfd/kfd/proc/1/vram_4700", "0\n")
    drivers.write("class/kfd/kfd/proc/1/vram_4701", "4096\n")
    orders = [accelerator(address, "launch_latency") for address in drivers.addresses]

    ends = [run_probe(gpus, "opencl", "measure", order, drivers.prefix, yielding=True)[1] for order in orders]
    assert [end["code"] for end in ends] == [0, -errno.EBUSY]


def test_a_hot_gpu_is_found_under_test(tmp_path):
    gpus, drivers = amd_gpus(tmp_path, "gfx942"), Drivers(tmp_path, [0])
    drivers.write("devices/0000:02:00.0/gpu_metrics", gpu_metrics(1 << 36, hotspot_celsius=100))
    order = accelerator("0000:02:00.0")

    answers, _ = run_probe(gpus, "opencl", "test", order, drivers.prefix, duration_usec=1_500_000)
    verdicts = {each["name"]: each["verdict"] for each in answers[-1]}
    assert verdicts == {"gpu_matrix": "pass", "gpu_memory": "pass", "throttling": "fail"}
