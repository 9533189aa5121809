"""The vendors' errors and advice as facts. The stand-ins prove our logic, and nothing about a driver."""

import json
import subprocess

import pytest

from support.accelerators import small_gpu, small_gpus
from support.programs import BIN, private_environment, wait_for
from support.standins import StandIns, h100, mi210, nvidia_machine

FIRST, SECOND = h100(0)["address"], h100(1)["address"]
EAGER = "[probe]\ninterval = 200ms\ncpu-share = 0%\nskip = hip opencl\n"


def probe(machine, backend, operation="describe", prefix=(), **arguments):
    """The last answer, or None, and the last line."""
    command = [*prefix, BIN / "hwfacts-probe", backend, operation, json.dumps(arguments)]
    done = subprocess.run(command, env=private_environment(machine.folder, machine.env), capture_output=True)
    *answers, end = map(json.loads, done.stdout.splitlines())
    return answers[-1]["answer"] if answers else None, end


def in_short(errors):
    return [(each["pci_address"], each["code"], each["name"], each["cause"]) for each in errors]


def made_up(document):
    return [gpu for gpu in document["gpus"] if gpu["pci_address"].startswith("00e1:")]


def test_nvidias_advice_is_read(tmp_path):
    cases = [
        ({}, {"recovery_action": "none", "fabric_state": "ready", "persistence_mode": True, "worn_out": False}),
        ({"recovery": 4, "virtualization": 2}, {"recovery_action": "drain_and_reset", "virtualization": "vgpu"}),
        ({"recovery": 77, "fabric": [0, 0, 0]}, {"recovery_action": None, "fabric_state": None}),
        ({"recovery": None, "fabric": [2, 0]}, {"recovery_action": None, "fabric_state": "in_progress"}),
        ({"fabric": [3, 27]}, {"fabric_state": "failed"}),
        ({"fabric": [3, 0, 2]}, {"fabric_state": "failed"}),
        ({"fabric": [3, 0, 3]}, {"fabric_state": "limited"}),
        ({"lifetime_ecc": [9, 1], "replays": 4}, {"uncorrected": 0, "lifetime_uncorrected": 1, "pcie_replays": 4}),
        ({"rows": [600, 511, 0, 0]}, {"worn_out": False}),
        ({"rows": [0, 512, 0, 0]}, {"worn_out": True}),
        ({"sram_worn": 1}, {"worn_out": True}),
        ({"rows": None, "pages": [60, 2], "pages_pending": 1}, {"remap_pending": True, "worn_out": False}),
        ({"rows": None, "pages": [60, 3]}, {"retired_pages": 63, "worn_out": True}),
        ({"slices": []}, {"partition_mode": "mig", "partitions": []}),
        ({"load": 30, "pstate": 8}, {"busy": False}),
        ({"load": 30, "pstate": 2}, {"busy": True}),
        ({"reasons": [0xC, 0x4]}, {"throttle_reasons": ["power_cap"]}),
        ({"reasons": 0x8}, {"throttle_reasons": ["hardware_slowdown"]}),
    ]
    for changes, expected in cases:
        (gpu,) = probe(StandIns(tmp_path, nvml=[h100(**changes)]), "nvml")[0]["gpus"]
        assert {key: (gpu | gpu["ecc"])[key] for key in expected} == expected, changes


def test_an_old_driver_gives_the_fabrics_state_by_the_old_call(tmp_path):
    machine = StandIns(tmp_path, nvml=[h100(fabric=[1, 0])])
    machine.install("nvml", without=["nvmlDeviceGetGpuFabricInfoV"])
    assert probe(machine, "nvml")[0]["gpus"][0]["fabric_state"] == "not_started"


@pytest.mark.parametrize(
    "backend, function, code, name, cause",
    [
        ("nvml", "nvmlInit_v2", 18, "NVML_ERROR_LIB_RM_VERSION_MISMATCH", "node"),
        ("nvml", "nvmlInit_v2", 4, "NVML_ERROR_NO_PERMISSION", "own"),
        ("nvml", "nvmlInit_v2", 999, "NVML_ERROR_UNKNOWN", "unclear"),
        ("cuda", "cuInit", 803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "node"),
        ("cuda", "cuInit", 2, "CUDA_ERROR_OUT_OF_MEMORY", "own"),
        ("cuda", "cuInit", 4321, None, "unclear"),
        ("hip", "hipGetDeviceCount", 35, "hipErrorInsufficientDriver", "node"),
    ],
)
def test_a_code_says_whose_failure_it_is(tmp_path, backend, function, code, name, cause):
    machine = StandIns(tmp_path, hip=[mi210()], faults={function: code}, **nvidia_machine(h100()))
    assert in_short(probe(machine, backend)[1]["errors"]) == [(None, code, name, cause)]


@pytest.mark.parametrize(
    "changes, benchmark, expected",
    [
        ({"own": {"context_error": 214}}, "memory_read", (None, 214, "CUDA_ERROR_ECC_UNCORRECTABLE", "node")),
        ({"own": {"context_error": 46}}, "memory_read", (None, 46, "CUDA_ERROR_DEVICE_UNAVAILABLE", "own")),
        ({"own": {"newest_ptx": 50}}, "memory_read", (None, 222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "own")),
        (
            {"sabotage": {"what": "sum", "how": "fault"}},
            "memory_read",
            (None, 700, "CUDA_ERROR_ILLEGAL_ADDRESS", "node"),
        ),
        ({"peer": {"context_error": 214}}, "peer_copy", (SECOND, 214, "CUDA_ERROR_ECC_UNCORRECTABLE", "node")),
        ({"faults": {"cuMemcpyAsync": 700}}, "peer_copy", (None, 700, "CUDA_ERROR_ILLEGAL_ADDRESS", "own")),
        ({"faults": {"cuMemcpyAsync": 220}}, "peer_copy", (None, 220, "CUDA_ERROR_NVLINK_UNCORRECTABLE", "node")),
    ],
)
def test_a_failed_measurement_keeps_its_code_and_its_gpu(tmp_path, changes, benchmark, expected):
    cuda = [small_gpu(h100(0), **changes.get("own", {})), small_gpu(h100(1), **changes.get("peer", {}))]
    machine = small_gpus(tmp_path, h100(0), h100(1), cuda=cuda, **changes)
    accelerator = {"device": f"gpu:{FIRST}", "backend": "cuda", "pci_address": FIRST, "peers": [SECOND]}

    _, end = probe(machine, "cuda", "measure", accelerator=accelerator | {"benchmarks": [benchmark]})
    assert in_short(end["errors"]) == [expected]


def test_a_gpu_without_a_handle_is_found_by_its_address(tmp_path):
    machine = StandIns(tmp_path, nvml=[h100(0), h100(1, error=999)])
    answer, end = probe(machine, "nvml", addresses={"nvidia": [FIRST, SECOND, "00e1:77:00.0"]})

    assert [gpu["pci_address"] for gpu in answer["gpus"]] == [FIRST]
    assert in_short(end["errors"]) == [(SECOND, 999, "NVML_ERROR_UNKNOWN", "node")]


def test_a_loaded_driver_is_never_called_absent(tmp_path):
    machine = StandIns(tmp_path, nvml=[])
    assert probe(machine, "nvml", bound_to_nvidia=1)[0]["gpus"] == []

    machine.change(faults={"nvmlInit_v2": 9})
    _, end = probe(machine, "nvml", bound_to_nvidia=1)
    assert "/dev/nvidia0" in end["detail"] and end["errors"][0]["cause"] == "own"


@pytest.mark.parametrize("files, hidden", [("nvidiactl nvidia0", True), ("nvidiactl nvidia0 nvidia5", False)])
def test_a_container_with_fewer_device_files_than_gpus_may_hide_some(tmp_path, files, hidden):
    script = f'mount -t tmpfs none /dev && (cd /dev && touch {files}) && exec "$@"'
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*inside, "true"], capture_output=True).returncode != 0:
        pytest.skip("user namespaces are not available")

    answer, _ = probe(StandIns(tmp_path, nvml=[h100()]), "nvml", prefix=inside, bound_to_nvidia=2)
    assert answer["may_hide_gpus"] == hidden


def test_one_command_sees_an_error_of_the_node_repeat(hwfacts, tmp_path):
    machine = StandIns(tmp_path, faults={"cuInit": 802}, **nvidia_machine(h100(fabric=[2, 0, 0], recovery=1)))
    shown = hwfacts("show", "gpus", env=machine.env).stdout

    assert "2 times in a row (CUDA_ERROR_SYSTEM_NOT_READY)" in shown
    assert "fabric in_progress" in shown and "the driver asks for reset" in shown


def test_a_fabric_manager_that_stops_and_returns_is_noticed_unasked_and_cheaply(daemon, tmp_path):
    machine = StandIns(tmp_path, **nvidia_machine(h100(0), h100(1)))
    node = daemon(env=machine.env, config=EAGER)
    node.wait_for_probes()
    before = made_up(node.json("/gpus"))
    wait_for(lambda: len(machine.callers("nvmlShutdown")) > 2 and len(machine.callers("cuInit")) > 1, "more looks")

    assert made_up(node.json("/gpus")) == before and before[0]["listed"]
    assert len(machine.callers("nvmlDeviceGetName")) == len(machine.callers("cuDeviceGetName")) == 2
    assert len(machine.callers("nvmlDeviceGetNvLinkRemotePciInfo_v2")) == 2 * 18
    assert machine.callers(h100(1)["uuid"]) and not machine.callers("cuDevicePrimaryCtxRetain")

    machine.change(faults={"cuInit": 802})
    errors = wait_for(lambda: [each for each in node.json("/gpus")["errors"] if each["count"] >= 2], "802 to repeat")
    assert in_short(errors) == [(None, 802, "CUDA_ERROR_SYSTEM_NOT_READY", "node")]
    assert 'error="CUDA_ERROR_SYSTEM_NOT_READY"' in node.request("/metrics").text

    machine.change(faults={}, nvml=[h100(0, links=[None] * 18), h100(1)])
    wait_for(lambda: node.json("/gpus")["errors"] == [], "the error to end")
    wait_for(lambda: made_up(node.json("/gpus"))[0]["peers"] == [], "the lost links")


def test_a_gpus_error_stays_until_that_gpu_is_described(daemon, tmp_path):
    machine = StandIns(tmp_path, **nvidia_machine(h100(0), h100(1)))
    node = daemon(env=machine.env, config=EAGER)
    node.wait_for_probes()

    def wait_for_errors(*expected):
        wait_for(lambda: in_short(node.json("/gpus")["errors"]) == list(expected), f"the errors {expected}")

    lost = (SECOND, 15, "NVML_ERROR_GPU_IS_LOST", "node")
    machine.change(nvml=[h100(0), h100(1, error=15)])
    wait_for_errors(lost)
    machine.change(faults={"nvmlInit_v2": "crash"})
    wait_for_errors(lost, (None, None, "crash", "unclear"))
    machine.change(faults={}, nvml=[h100(0)])
    wait_for_errors(lost)
    assert [gpu["listed"] for gpu in made_up(node.json("/gpus"))] == [True, False]
    machine.change(nvml=[h100(0), h100(1)])
    wait_for_errors()


def test_a_measurements_error_stays_until_that_gpu_is_measured(daemon, hwfacts, tmp_path):
    machine = small_gpus(tmp_path, cuda=[small_gpu(h100(), context_error=214)])
    node = daemon(env=machine.env)
    node.wait_for_probes()

    def measure(status):
        hwfacts(
            "calibrate",
            "--url",
            node.control_url,
            "--device",
            f"gpu:{FIRST}",
            "--only",
            "launch_latency",
            status=status,
        )

    measure(3)
    (error,) = wait_for(lambda: [each for each in node.json("/gpus")["errors"] if each["count"] == 2], "the error")
    assert (error["operation"], error["pci_address"], error["cause"]) == ("measure", FIRST, "node")

    machine.change(cuda=[small_gpu(h100())])
    measure(0)
    wait_for(lambda: node.json("/gpus")["errors"] == [], "the error to end")
