"""`hwfacts reduce` on every kind of device. The node and PoCL are real; CUDA and UPMEM are stand-ins."""

import json
import os
import signal
import subprocess
from statistics import median

import pytest

from support.accelerators import (
    DISGUISED_GPU,
    DPU_PROGRAM,
    POCL,
    disguised_pocl,
    dpu_ranks,
    pocl_environment,
    small_gpu,
    small_gpus,
)
from support.programs import BIN, private_environment, wait_for
from support.standins import MIB, h100

GPU = f"gpu:{h100()['address']}"
PHASES = ["alloc", "load", "host", "write", "kernel", "read", "free"]
SPANS = {
    "host": ["host"],
    "kernel": ["kernel"],
    "write_kernel_read": ["write", "kernel", "read"],
    "with_load": ["load", "write", "kernel", "read"],
    "with_alloc": ["alloc", "load", "write", "kernel", "read"],
    "total": ["alloc", "load", "write", "kernel", "read", "free"],
}
ONCE = ["--warm-up", 0, "--repetitions", 1]


@pytest.fixture(params=["node", "pocl", "pocl as a gpu", "cuda", "upmem"])
def reduce(request, hwfacts, tmp_path):
    """Runs the command on each kind of device, and returns its document."""
    if "pocl" in request.param and not POCL.exists():
        pytest.skip("PoCL is not installed")
    device, env = {
        "node": lambda: (["node"], {}),
        "pocl": lambda: (["opencl:0.0"], pocl_environment()),
        "pocl as a gpu": lambda: (["opencl:0.0"], disguised_pocl(tmp_path)),
        "cuda": lambda: ([GPU], small_gpus(tmp_path).env),
        "upmem": lambda: (["pim", "--program", DPU_PROGRAM], dpu_ranks(tmp_path).env),
    }[request.param]()
    return lambda *arguments: hwfacts.json("reduce", "--device", *device, *arguments, env=env)


def test_every_repetition_has_seven_phases_and_the_rates_that_follow_from_them(reduce):
    document = reduce("--elements", 50_001, "--repetitions", 3)

    assert document["schema_version"] == 1 and document["verified"] is True
    assert (document["element_type"], document["elements"], len(document["repetitions"])) == ("int64", 50_001, 3)
    for repetition in [*document["repetitions"], document["median"]]:
        assert list(repetition["seconds"]) == PHASES and min(repetition["seconds"].values()) >= 0
        for name, phases in SPANS.items():
            rate = 50_001 / sum(repetition["seconds"][phase] for phase in phases)
            assert repetition["elements_per_second"][name] == pytest.approx(rate)
            assert repetition["bytes_per_second"][name] == pytest.approx(8 * rate)
    seconds = document["median"]["seconds"]
    assert seconds == {phase: median(each["seconds"][phase] for each in document["repetitions"]) for phase in PHASES}
    pays = seconds["write"] + seconds["kernel"] + seconds["read"] < seconds["host"]
    assert document["offload"]["pays"] == (None if document["device"] == "node" else pays)


def expected_sum(element_type, elements):
    """The array, made and added up a second time, with Python's exact integers."""
    mask, golden_ratio, total = 2**64 - 1, 0x9E3779B97F4A7C15, 0
    for index in range(elements):
        bits = (index + 1) * golden_ratio & mask
        bits = (bits ^ bits >> 32) * golden_ratio & mask
        bits = (bits ^ bits >> 29) * golden_ratio & mask
        values = {"int32": bits >> 32 | 1, "int64": bits, "float32": (bits >> 59) * 2 - 31, "float64": (bits >> 52) + 1}
        total += values[element_type]
    width = 32 if element_type == "int32" else 64
    return (total + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


@pytest.mark.parametrize("element_type", ["int32", "int64", "float32", "float64"])
def test_sizes_that_divide_by_nothing_are_right(reduce, element_type):
    for elements, units in [(1, 7), (1027, 1), (20_011, 3)]:
        document = reduce("--type", element_type, "--elements", elements, "--units", units, *ONCE)

        assert (document["elements"], document["units"], document["verified"]) == (elements, units, True)
        assert document["sum"] == document["expected_sum"] == str(expected_sum(element_type, elements))


def test_weak_scaling_gives_each_unit_the_elements(reduce):
    document = reduce("--scaling", "weak", "--elements", 333, "--type", "int32", *ONCE)

    assert document["elements"] == 333 * document["units"] and document["verified"]


@pytest.mark.parametrize(
    "inside, repeated",
    [([], []), (["load"], ["load"]), (["alloc"], ["alloc", "load", "free"]), (["free"], ["alloc", "load", "free"])],
)
def test_alloc_load_and_free_run_once_unless_they_are_inside(hwfacts, tmp_path, inside, repeated):
    machine = small_gpus(tmp_path)
    options = ["--elements", 100, "--warm-up", 2, "--repetitions", 3, *(["--inside", *inside] if inside else [])]
    document = hwfacts.json("reduce", "--device", GPU, *options, env=machine.env)
    calls = {"alloc": "cuDevicePrimaryCtxRetain", "load": "cuModuleLoadDataEx", "free": "cuDevicePrimaryCtxRelease_v2"}

    assert document["inside"] == repeated and len(machine.callers("cuMemcpyHtoD_v2")) == 5
    for phase, function in calls.items():
        assert len(machine.callers(function)) == (5 if phase in repeated else 1)
        assert (len({each["seconds"][phase] for each in document["repetitions"]}) > 1) == (phase in repeated)
    assert not machine.callers("leaked")


def test_without_options_the_node_sums_an_array_beyond_its_caches(hwfacts):
    document = hwfacts.json("reduce", *ONCE)
    caches = hwfacts.json("show", "topology")["caches"]

    assert (document["device"], document["verified"], document["units"]) == ("node", True, document["host_threads"])
    assert 8 * document["elements"] >= 4 * max((cache["size_bytes"] or 0 for cache in caches), default=0)


def test_the_array_shrinks_to_fit_a_small_gpu_unless_its_size_was_given(hwfacts, tmp_path):
    env = small_gpus(tmp_path, cuda=[small_gpu(h100(), memory=MIB)]).env

    assert 8 * hwfacts.json("reduce", "--device", GPU, *ONCE, env=env)["elements"] == MIB // 2
    refused = hwfacts("reduce", "--device", GPU, "--elements", MIB, env=env, status=64)
    assert f"{GPU} has room for {MIB // 8} of them" in refused.stderr


def test_it_stays_on_the_cpus_that_it_was_given(hwfacts):
    last = max(os.sched_getaffinity(0))
    document = hwfacts.json("reduce", "--elements", 1000, preexec_fn=lambda: os.sched_setaffinity(0, {last}))

    assert (document["units"], document["host_threads"]) == (1, 1)


def test_the_table_shows_times_rates_and_a_verdict(hwfacts, tmp_path):
    options = ["--device", GPU, "--elements", 100_000, "--type", "float32", "--repetitions", 2]
    text = hwfacts("reduce", *options, env=small_gpus(tmp_path).env).stdout

    assert "100000 x float32" in text and f"verified: {expected_sum('float32', 100_000)}" in text
    assert all(word in text for word in [*PHASES, "median", "write + kernel + read", "with alloc", "Offloading"])
    assert "DPU" not in text


def test_a_sum_that_is_wrong_only_in_one_repetition_is_critical_and_gets_no_verdict(hwfacts, tmp_path):
    machine = small_gpus(tmp_path, sabotage={"what": "cuMemcpyHtoD_v2", "how": "flip", "after": 2})
    done = hwfacts("reduce", "--json", "--device", GPU, "--elements", 1000, env=machine.env, status=2)
    document = json.loads(done.stdout)

    assert document["verified"] is False and document["offload"]["pays"] is None
    assert f"a sum was {document['sum']} instead of {expected_sum('int64', 1000)}" in done.stderr


def test_a_gpu_may_be_named_as_nvidia_smi_writes_it(hwfacts, tmp_path):
    name = "gpu:0000" + h100()["address"].upper()

    assert hwfacts.json("reduce", "--device", name, "--elements", 9, env=small_gpus(tmp_path).env)["device"] == GPU


@pytest.mark.skipif(not POCL.exists(), reason="PoCL is not installed")
def test_fp64_on_a_device_without_it_is_refused(hwfacts, tmp_path):
    env = disguised_pocl(tmp_path, fp64=False)
    done = hwfacts("reduce", "--device", DISGUISED_GPU, "--type", "float64", "--elements", 9, env=env, status=None)

    if "is not here" in done.stderr:
        pytest.skip("this OpenCL loader does not load layers")
    assert done.returncode == 3 and "the device has no FP64" in done.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--device", "cpu"], "write node, gpu:ADDRESS, opencl:P.D or pim"),
        (["--device", "gpu:0000:99:00.0"], "is not here"),
        (["--device", "opencl:0.0"], "no GPU or OpenCL device answers"),
        (["--elements", "0"], "the minimum is 1"),
        (["--elements", "many"], "not a whole number"),
        (["--elements", "1000000000000"], "the host's free memory has room for"),
        (["--elements", "1099511627776", "--scaling", "weak", "--units", "16"], "has room for"),
        (["--type", "int128"], "int32, int64, float32 or float64"),
        (["--repetitions", "0"], "the minimum is 1"),
        (["--units", "65536"], "too many units"),
        (["--inside", "kernel"], "write alloc, load or free"),
        (["--tasklets", "4"], "--tasklets is for --device pim alone"),
        (["--device", "pim", "--block-size", "100"], "multiples of 8 bytes"),
        (["--device", "pim", "--tasklets", "25"], "the maximum is 16"),
    ],
)
def test_wrong_usage_is_told_what_would_be_right(hwfacts, arguments, message):
    refused = hwfacts("reduce", *arguments, status=64)

    assert message in refused.stderr and refused.stdout == ""


def test_an_inhibit_file_stops_it(hwfacts):
    (hwfacts.folder / "state").mkdir()
    (hwfacts.folder / "state" / "inhibit").touch()

    assert "inhibit" in hwfacts("reduce", "--elements", 9, status=3).stderr


def test_an_interrupt_ends_it(tmp_path):
    machine = small_gpus(tmp_path)
    command = [BIN / "hwfacts", "reduce", "--device", GPU, "--elements", "100000", "--repetitions", "500"]
    with subprocess.Popen(command, env=private_environment(tmp_path, machine.env), stderr=subprocess.PIPE) as process:
        wait_for(lambda: machine.callers("cuMemcpyHtoD_v2"), "the first repetition")
        process.send_signal(signal.SIGINT)
        assert b"interrupted" in process.stderr.read()

    assert process.returncode == 3 and len(machine.callers("cuMemcpyHtoD_v2")) < 500
