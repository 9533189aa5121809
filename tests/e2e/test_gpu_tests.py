"""The tests of GPUs, with faults put into the interpreter of PTX and into PoCL. No faulty GPU has been tried."""

import errno
import json
import os
import signal
import subprocess

import pytest

from support.accelerators import DISGUISED_GPU, POCL, layered_pocl, run_probe, small_gpu, small_gpus
from support.programs import BIN, private_environment, wait_for
from support.standins import MIB, h100

FIRST, SECOND = (f"gpu:{h100(number)['address']}" for number in range(2))
NVIDIA = {"device": FIRST, "vendor": "nvidia", "pci_address": h100()["address"]}
ON_THE_HOST = os.readlink("/proc/self/ns/pid") == "pid:[4026531836]"
with_pocl = pytest.mark.skipif(not POCL.exists(), reason="PoCL is not installed")
# The last bit of one thread's multiply-adds, for a sixteenth of all operands.
BAD_LANE = """
#define BAD(a) (get_group_id(0) == 5 && get_local_id(0) == 77 && as_uint((float)a.s0) % 16 == 3)
float4 __attribute__((overloadable)) bad_fma(float4 a, float4 b, float4 c) { return fma(a, b, c); }
double4 __attribute__((overloadable)) bad_fma(double4 a, double4 b, double4 c)
{
    return as_double4(as_ulong4(fma(a, b, c)) ^ (ulong4)(BAD(a), 0, 0, 0));
}
#undef fma
#define fma bad_fma
"""


def run_tests(machine, *names, backend="cuda", **arguments):
    """The last answer by name. Without a duration, each test checks everything once."""
    accelerator = NVIDIA if backend == "cuda" else {"device": DISGUISED_GPU}
    arguments = {"seed": 4711, **({"tests": names} if names else {}), **arguments}
    answers, end = run_probe(machine, backend, "test", accelerator, **arguments)
    assert end["code"] == 0, end
    return {each["name"]: each for each in answers[-1]}


def one_unit(tmp_path, *gpus, **machine):
    gpus = gpus or [h100()]
    return small_gpus(tmp_path, *gpus, cuda=[small_gpu(gpu, {16: 1}, memory=3 * MIB) for gpu in gpus], **machine)


def test_a_sound_gpu_passes_and_nothing_is_left_behind(tmp_path):
    machine = one_unit(tmp_path)
    results = run_tests(machine)

    assert {name: each["verdict"] for name, each in results.items()} == dict.fromkeys(
        ["gpu_matrix", "gpu_memory", "throttling"], "pass"
    )
    assert all(each["checks"] > 0 and each["errors"] == 0 for each in results.values())
    assert (results["gpu_memory"]["covered_bytes"], results["gpu_memory"]["checked_bytes"]) == (2 * MIB, 4 * MIB)
    assert machine.callers("cuDevicePrimaryCtxRelease_v2") and not machine.callers("leaked")


@pytest.mark.parametrize(
    "name, sabotage, words",
    [
        ("gpu_matrix", {"what": "multiply", "how": "miscount"}, "1 of 8 work groups got a wrong product"),
        ("gpu_matrix", {"what": "multiply", "how": "miscount", "after": 3, "times": 1}, "FP64; 0 of 3 replays"),
        ("gpu_matrix", {"what": "multiply", "how": "skip", "after": 1}, "FP32; 3 of 3 replays"),
        ("gpu_matrix", {"what": "arithmetic", "how": "flip"}, "FP16; 3 of 3 replays"),
        ("gpu_memory", {"what": "write_pattern", "how": "flip", "times": 1}, "was wrong too, and 0 of 3 replays"),
        ("gpu_memory", {"what": "write_pattern", "how": "skip", "after": 1}, "262144 wrong words"),
        ("gpu_memory", {"what": "check_pattern", "how": "skip", "after": 1}, "a wrong count"),
    ],
)
def test_a_fault_fails_its_test_and_is_replayed(tmp_path, name, sabotage, words):
    result = run_tests(one_unit(tmp_path, sabotage=sabotage), name)[name]

    assert (result["verdict"], result["subject"], result["seed"]) == ("fail", FIRST, 4711)
    assert words in result["message"] and result["errors"] > 0


@pytest.mark.parametrize("seed", [1, 2])
def test_a_stuck_bit_is_found_and_placed_whatever_the_seed(tmp_path, seed):
    machine = one_unit(tmp_path, stuck_bit={"block_bytes": 2 * MIB, "offset": 80_002})
    message = run_tests(machine, "gpu_memory", seed=seed)["gpu_memory"]["message"]

    assert "1 wrong word, such as the bits 0x0000000000010000 at byte 80000" in message and "3 of 3 replays" in message


def test_one_wrong_answer_from_all_units_blames_none(tmp_path):
    # The first copy to the GPU has the factors, which all units then share.
    machine = one_unit(tmp_path, sabotage={"what": "cuMemcpyHtoD_v2", "how": "skip", "times": 1})
    result = run_tests(machine, "gpu_matrix")["gpu_matrix"]

    assert result["verdict"] == "unknown" and "not the GPU" in result["message"]


def test_a_gpu_without_free_memory_has_no_verdict_on_it(tmp_path):
    result = run_tests(small_gpus(tmp_path, cuda=[small_gpu(h100(), free=MIB // 2)]), "gpu_memory")["gpu_memory"]

    assert (result["verdict"], result["message"]) == ("unknown", "none of its memory is free")


def test_a_gpu_that_shares_the_hosts_memory_goes_by_what_the_host_has_free(tmp_path):
    (tmp_path / "meminfo").write_text("MemTotal: 536870912 kB\nMemAvailable: 16384 kB\n")
    script = 'mount --bind "$0" /proc/meminfo && exec "$@"'
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path / "meminfo"]
    if subprocess.run([*inside, "true"], capture_output=True).returncode != 0:
        pytest.skip("user namespaces are not available")
    machine = small_gpus(tmp_path, cuda=[small_gpu(h100(), {18: 1}, memory=128_000 * MIB)])

    assert run_tests(machine, "gpu_memory", prefix=inside)["gpu_memory"]["covered_bytes"] == 2 * MIB


def test_the_command_tests_all_gpus_at_once_and_names_the_bad_one_alone(hwfacts, tmp_path):
    machine = one_unit(tmp_path, h100(0), h100(1), sabotage={"what": "multiply", "how": "miscount", "device": 1})
    options = ["--only", "gpu_matrix,gpu_memory", "--duration", "1s"]
    document = hwfacts.json("test", *options, env=machine.env, status=2)
    launches = machine.callers("cuLaunchKernel")

    assert {part["subject"]: part["verdict"] for part in document["parts"]} == {FIRST: "pass", SECOND: "fail"}
    assert sum(a != b for a, b in zip(launches, launches[1:])) >= 2


class Running:
    """A test that would take an hour."""

    def __init__(self, machine, **arguments):
        order = {"accelerator": NVIDIA | {"backend": "cuda"}, "duration_usec": 3_600_000_000, **arguments}
        command = [BIN / "hwfacts-probe", "cuda", "test", json.dumps(order)]
        env = private_environment(machine.folder, machine.env)
        self.process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def until(self, name, condition):
        answers = (json.loads(line)["answer"] for line in self.process.stdout)
        return next(each for answer in answers for each in answer if each["name"] == name and condition(each))

    def finish(self):
        *answers, end = map(json.loads, self.process.stdout)
        return answers[-1]["answer"], end["code"]


def test_a_stopped_test_says_how_far_it_came_and_frees_the_gpu(tmp_path):
    machine = one_unit(tmp_path)
    with Running(machine) as running:
        wait_for(lambda: machine.callers("cuLaunchKernel"), "the first launch")
        running.process.send_signal(signal.SIGTERM)
        results, code = running.finish()

    assert code == -errno.ECANCELED and results[0]["checks"] > 0
    assert machine.callers("cuDevicePrimaryCtxRelease_v2") and not machine.callers("leaked")


@pytest.mark.long
@pytest.mark.skipif(not ON_THE_HOST, reason="in a container, no NVIDIA GPU is tested unasked")
@pytest.mark.parametrize("whole, mib", [(False, 4), (True, 8)], ids=["screening", "after a reboot"])
def test_it_yields_to_a_job_and_in_screening_leaves_it_half_of_the_memory(tmp_path, whole, mib):
    machine = small_gpus(tmp_path)
    with Running(machine, yielding=True, whole_memory=whole, tests=["gpu_memory"]) as running:
        assert running.until("gpu_memory", lambda each: each["verdict"] == "pass")["covered_bytes"] == mib * MIB
        machine.change(nvml=[h100(processes=2)])
        assert running.finish()[1] == -errno.EBUSY
    assert not machine.callers("leaked")


@pytest.mark.long
def test_memory_in_pieces_is_covered_by_smaller_blocks(tmp_path):
    with Running(
        small_gpus(tmp_path, cuda=[small_gpu(h100(), largest_block=3 * MIB)]), tests=["gpu_memory"]
    ) as running:
        assert running.until("gpu_memory", lambda each: each["verdict"] == "pass")["covered_bytes"] == 8 * MIB


@pytest.mark.long
@pytest.mark.parametrize("reasons, verdict", [(0x20, "fail"), (0x4, "pass"), ([0x40, 0], "pass")])
def test_heat_fails_a_gpu_but_not_its_power_limit_or_one_moment(tmp_path, reasons, verdict):
    with Running(one_unit(tmp_path, h100(reasons=reasons))) as running:
        result = running.until("throttling", lambda each: each["checks"] >= 2)

    assert result["verdict"] == verdict and ("too hot" in result["message"]) == (verdict == "fail")


@pytest.mark.long
@with_pocl
@pytest.mark.parametrize(
    "machine, failed, words",
    [
        ({}, None, ""),
        ({"prelude": BAD_LANE}, "gpu_matrix", "1 of 24 work groups got a wrong product of random matrices in FP64"),
        ({"sabotage": {"what": "write_pattern", "offset": 4097}}, "gpu_memory", "0x0000000000000100 at byte 4096"),
    ],
    ids=["sound", "a bad lane", "a flipped bit"],
)
def test_opencl_finds_each_fault_by_its_own_test(tmp_path, machine, failed, words):
    results = run_tests(layered_pocl(tmp_path, **machine), *([failed] if failed else []), backend="opencl")

    assert {each["verdict"] for each in results.values()} == {"fail" if failed else "pass"}
    assert not failed or words in results[failed]["message"]
