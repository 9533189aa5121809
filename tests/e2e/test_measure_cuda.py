"""Measuring through CUDA. The stand-in interprets our real PTX; it proves the logic, and nothing about a GPU."""

import json
import os
import signal
import subprocess

import pytest

from support.accelerators import OF_EVERY_DEVICE, small_gpu, small_gpus
from support.programs import BIN, BUILD, find_program, private_environment, wait_for
from support.standins import MIB, h100

FIRST, SECOND = h100(0)["address"], h100(1)["address"]
OF_CUDA = OF_EVERY_DEVICE | {"clock": "hertz", "fp16_tensor": "flops_per_second", "peer_copy": "bytes_per_second"}
EBUSY, ECANCELED = -16, -125
ON_THE_HOST = os.readlink("/proc/self/ns/pid") == "pid:[4026531836]"
on_the_host = pytest.mark.skipif(not ON_THE_HOST, reason="in a container, no NVIDIA GPU is measured unasked")


def calibrate(hwfacts, machine, *only, status=0):
    arguments = [argument for name in only for argument in ("--only", name)]
    done = hwfacts("calibrate", "--json", "--device", f"gpu:{FIRST}", *arguments, env=machine.env, status=status)
    results = json.loads(done.stdout)["results"]
    return {each["name"]: each for each in results if each["verified"] is not None}, done.stderr


class Probe:
    """The measuring probe as the daemon starts it on an idle node, which a test cannot count on having."""

    def __init__(self, machine, benchmarks, vendor="nvidia", prefix=()):
        accelerator = {"device": f"gpu:{FIRST}", "backend": "cuda", "pci_address": FIRST, "vendor": vendor}
        order = {"accelerator": accelerator | {"benchmarks": list(benchmarks), "peers": [SECOND]}}
        # In a container, a probe that yields would measure nothing.
        order["yielding"] = ON_THE_HOST or bool(prefix)
        command = [*prefix, BIN / "hwfacts-probe", "cuda", "measure", json.dumps(order)]
        env = private_environment(machine.folder, machine.env)
        self.process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)

    def next_result(self):
        return json.loads(self.process.stdout.readline())["answer"]

    def finish(self):
        """The names of the remaining results, the code and the detail."""
        with self.process:
            *answers, end = map(json.loads, self.process.stdout)
        return [each["answer"]["name"] for each in answers], end["code"], end["detail"]


def test_the_whole_suite_gives_its_known_answers_and_leaves_nothing_behind(hwfacts, tmp_path):
    machine = small_gpus(tmp_path, h100(0), h100(1))
    results, _ = calibrate(hwfacts, machine)

    assert results.pop("ridge_point")["value"] > 0
    assert {name: result["unit"] for name, result in results.items()} == OF_CUDA
    assert all(result["verified"] and result["value"] > 0 for result in results.values())
    assert results["clock"]["value"] == 1.5e9
    assert results["peer_copy"]["peer"] == f"gpu:{SECOND}"
    assert results["fp16_tensor"]["method"] == "cuda-wgmma/2"
    assert len(machine.callers("cuDevicePrimaryCtxRelease_v2")) == 2 and not machine.callers("leaked")


def test_cuda_is_shown_only_the_gpu_and_its_peer(hwfacts, tmp_path):
    machine = small_gpus(tmp_path, h100(0), h100(1), h100(2))
    calibrate(hwfacts, machine, "launch_latency")

    assert len(machine.callers(f"{h100(0)['uuid']},{h100(1)['uuid']}")) == 1


@pytest.mark.parametrize(
    "capability, changes, methods",
    [([8, 0], {}, ["cuda-wmma/2"]), ([9, 0], {"newest_ptx": 78}, ["cuda-wmma/2"]), ([6, 1], {}, [])],
    ids=["ampere", "hopper with an old driver", "pascal"],
)
def test_tensor_cores_get_the_instruction_that_gpu_and_driver_have(hwfacts, tmp_path, capability, changes, methods):
    gpu = h100(capability=capability)
    machine = small_gpus(tmp_path, gpu, cuda=[small_gpu(gpu, **changes)])
    results, _ = calibrate(hwfacts, machine, "fp16_tensor", "launch_latency")

    assert results.pop("launch_latency")["verified"]
    assert [result["method"] for result in results.values() if result["verified"]] == methods


@pytest.mark.parametrize("how", ["flip", "skip"])
@pytest.mark.parametrize(
    "name, what",
    [
        ("fp32_simd", "arithmetic"),
        ("fp64_simd", "arithmetic"),
        ("fp16_tensor", "arithmetic"),
        ("clock", "arithmetic"),
        ("memory_read", "sum"),
        ("memory_triad", "triad"),
        ("spmv", "spmv"),
        ("host_to_device", "cuMemcpyHtoD_v2"),
        ("device_to_host", "cuMemcpyDtoH_v2"),
        ("peer_copy", "cuMemcpyAsync"),
        ("launch_latency", "count_launch"),
    ],
)
def test_one_flipped_bit_or_work_that_stops_being_done_is_a_wrong_result(tmp_path, name, what, how):
    # In the count of launches, a second flip would undo the first.
    sabotage = {"what": what, "how": how, "after": 2, "times": int(what == "count_launch")}
    probe = Probe(small_gpus(tmp_path, h100(0), h100(1), sabotage=sabotage), [name])
    result = probe.next_result()

    assert (result["name"], result["verified"], result["value"]) == (name, False, None)
    assert probe.finish() == ([], 0, None)


def test_a_wrong_result_is_a_critical_finding_about_that_gpu(hwfacts, tmp_path):
    machine = small_gpus(tmp_path, sabotage={"what": "triad", "how": "flip"})
    results, _ = calibrate(hwfacts, machine, "memory_triad", "launch_latency", status=2)
    findings = hwfacts.json("check", env=machine.env, status=2)["findings"]

    assert {name: result["verified"] for name, result in results.items()} == {
        "memory_triad": False,
        "launch_latency": True,
    }
    assert [FIRST in each["subject"] for each in findings if each["code"] == "wrong_result"] == [True]


@pytest.mark.parametrize(
    "function, fault, told",
    [
        ("cuMemAlloc_v2", 2, "launch_latency: cuMemAlloc_v2 failed"),
        ("cuCtxSynchronize", 214, "cuCtxSynchronize failed"),
        ("cuDevicePrimaryCtxRetain", 46, "cuDevicePrimaryCtxRetain failed"),
        ("cuLaunchKernel", "crash", "signal"),
    ],
)
def test_a_failing_library_is_our_failure_and_no_wrong_result(hwfacts, tmp_path, function, fault, told):
    results, errors = calibrate(hwfacts, small_gpus(tmp_path, faults={function: fault}), "launch_latency", status=3)

    assert results == {} and told in errors


def test_the_compilers_complaint_is_passed_on(tmp_path):
    machine = small_gpus(tmp_path, cuda=[small_gpu(h100(), newest_ptx=50)])
    names, code, detail = Probe(machine, ["fp32_simd"]).finish()

    assert names == [] and code < 0
    assert "222" in detail and "unsupported version" in detail


def test_a_gpu_with_too_little_memory_free_to_leave_its_cache_gives_a_limited_figure(tmp_path):
    gpu = small_gpu(h100(), {38: MIB}, memory=80_000 * MIB, free=9 * MIB)
    probe = Probe(small_gpus(tmp_path, cuda=[gpu]), ["spmv"])

    assert probe.next_result()["quality"] == "limited"
    assert probe.finish() == ([], 0, None)


def test_gpus_that_cannot_reach_each_other_have_no_figure_between_them(tmp_path):
    machine = small_gpus(tmp_path, h100(0), h100(1), cuda=[small_gpu(h100(0)), small_gpu(h100(1), isolated=True)])

    assert Probe(machine, ["peer_copy"]).finish() == ([], 0, None)


@pytest.mark.parametrize(
    "gpu, vendor, reason",
    [
        (h100(processes=1), "nvidia", "another process uses"),
        (h100(graphics_processes=[4 * MIB], load=30), "nvidia", "another process uses"),
        (h100(graphics_processes=[4 * MIB, 3000 * MIB]), "nvidia", "another process uses"),
        (h100(processes=None), "nvidia", "cannot see who uses"),
        (h100(), "intel", "cannot see who uses"),
    ],
    ids=["computing", "drawing", "a paused scene", "NVML does not say", "no way to ask"],
)
@on_the_host
def test_a_gpu_that_is_not_seen_to_be_idle_is_not_touched(tmp_path, gpu, vendor, reason):
    machine = small_gpus(tmp_path, gpu)

    assert Probe(machine, OF_CUDA, vendor).finish() == ([], EBUSY, f"{reason} gpu:{FIRST}")
    assert not machine.callers("cuInit")


@on_the_host
def test_an_idle_desktop_is_no_user_until_a_program_joins_it(tmp_path):
    machine = small_gpus(tmp_path, h100(graphics_processes=[4 * MIB]))
    probe = Probe(machine, OF_CUDA)
    assert probe.next_result()["verified"]

    probe.process.send_signal(signal.SIGSTOP)
    machine.change(nvml=[h100(graphics_processes=[4 * MIB, 4 * MIB])])
    probe.process.send_signal(signal.SIGCONT)
    assert probe.finish()[1] == EBUSY


@pytest.mark.parametrize("processes, reason", [(0, "cannot see who uses"), (1, "another process uses")])
def test_in_a_container_an_empty_list_of_processes_does_not_mean_idle(tmp_path, processes, reason):
    container = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*container, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make a PID namespace")
    machine = small_gpus(tmp_path, h100(processes=processes))

    assert Probe(machine, OF_CUDA, prefix=container).finish() == ([], EBUSY, f"{reason} gpu:{FIRST}")
    assert not machine.callers("cuInit")


@on_the_host
def test_a_gpu_in_exclusive_mode_is_measured_only_on_request(hwfacts, tmp_path):
    machine = small_gpus(tmp_path, cuda=[small_gpu(h100(), {20: 3})])
    names, code, detail = Probe(machine, OF_CUDA).finish()

    assert (names, code) == ([], EBUSY) and "one process at a time" in detail
    assert not machine.callers("cuDevicePrimaryCtxRetain")
    assert calibrate(hwfacts, machine, "launch_latency")[0]["launch_latency"]["verified"]


def test_a_request_is_met_whoever_uses_the_gpu(hwfacts, tmp_path):
    results, _ = calibrate(hwfacts, small_gpus(tmp_path, h100(processes=3)), "launch_latency")

    assert results["launch_latency"]["verified"]


@on_the_host
def test_a_busy_peer_is_left_alone(tmp_path):
    machine = small_gpus(tmp_path, h100(0), h100(1, processes=1))

    assert Probe(machine, ["launch_latency", "peer_copy"]).finish() == (
        ["launch_latency"],
        EBUSY,
        f"another process uses {SECOND}",
    )
    assert len(machine.callers("cuDevicePrimaryCtxRetain")) == 1


@on_the_host
def test_it_does_not_yield_to_itself_but_to_a_process_that_appears(tmp_path):
    machine = small_gpus(tmp_path)
    probe = Probe(machine, OF_CUDA)
    wait_for(lambda: machine.callers("cuLaunchKernel"), "the first launch")
    machine.change(nvml=[h100(processes=1)])
    assert probe.next_result()["verified"] and probe.next_result()["verified"]

    probe.process.send_signal(signal.SIGSTOP)
    launches = len(machine.callers("cuLaunchKernel"))
    machine.change(nvml=[h100(processes=2)])
    probe.process.send_signal(signal.SIGCONT)
    names, code, detail = probe.finish()

    assert (code, detail) == (EBUSY, f"another process uses gpu:{FIRST}") and "launch_latency" not in names
    assert len(machine.callers("cuLaunchKernel")) - launches < 20
    assert machine.callers("cuDevicePrimaryCtxRelease_v2") and not machine.callers("leaked")


def test_sigterm_ends_it_in_good_order(tmp_path):
    machine = small_gpus(tmp_path)
    probe = Probe(machine, OF_CUDA)
    assert probe.next_result()["verified"]
    probe.process.terminate()

    assert probe.finish()[1] == ECANCELED
    assert machine.callers("cuDevicePrimaryCtxRelease_v2") and not machine.callers("leaked")


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_89", "sm_90a", "sm_120"])
def test_nvidias_assembler_takes_the_ptx_without_a_word_or_a_spill(tmp_path, architecture):
    ptxas = find_program("ptxas") or find_program("/usr/local/cuda/bin/ptxas")
    if not ptxas or architecture not in subprocess.run([ptxas, "--help"], capture_output=True, text=True).stdout:
        pytest.skip(f"no ptxas that knows {architecture} is installed")
    files = [path for path in (BUILD / "ptx").glob("*.ptx") if path.stem != "wgmma" or architecture == "sm_90a"]

    assert len(files) >= 10
    for path in files:
        command = [ptxas, f"-arch={architecture}", "--warn-on-spills", "--warn-on-local-memory-usage"]
        done = subprocess.run([*command, path, "-o", tmp_path / "cubin"], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), path


def test_a_sustained_run_loads_both_gpus_at_once_with_one_process_each(hwfacts, tmp_path):
    machine = small_gpus(tmp_path, h100(0), h100(1))
    devices = f"gpu:{FIRST},gpu:{SECOND}"
    run = hwfacts.json(
        "calibrate", "--sustained", "3s", "--only", "launch_latency", "--device", devices, env=machine.env
    )["run"]
    order = [point["device"] for point in run["trace"]]

    assert (run["outcome"], run["problems"]) == ("complete", [])
    assert len(set(machine.callers("cuLaunchKernel"))) == 2
    assert sum(a != b for a, b in zip(order, order[1:])) >= 2
