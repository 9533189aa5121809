"""What NVIDIA's libraries tell, from their stand-ins through the real probe to the verdict."""

import json
import shutil
import signal
import time

import pytest

from support.accelerators import small_gpu
from support.programs import run_hwfacts, wait_for
from support.standins import StandIns, h100, nvidia_machine

long = pytest.mark.long
GPUS = [f"gpu:{h100(number)['address']}" for number in range(3)]
NO_LINKS = [None] * 18
SLICE = {"name": "NVIDIA H100 80GB HBM3 MIG 3g.40gb", "uuid": "MIG-1", "units": 60, "memory": 40 << 30}
# This machine's own uptime is what it is, so the time for a boot is set to either side of it.
BOOTED = "[health]\nboot-time = 0\n"
BOOTING = f"[health]\nboot-time = {time.clock_gettime(time.CLOCK_BOOTTIME) + 86400:.0f}s\n"


class Node:
    """This machine with three made-up GPUs, whose first baseline is taken."""

    def __init__(self, folder):
        self.folder, self.config = folder, BOOTED
        self.libraries = StandIns(folder / "lib")
        self.set_gpus()
        assert self.check() == []

    def set_gpus(self, *changes, **machine):
        gpus = [h100(number, **each) for number, each in enumerate([*changes, {}, {}, {}][:3])]
        cuda = [small_gpu(gpu) for gpu in gpus]
        self.libraries.change(**nvidia_machine(*gpus) | {"cuda": cuda, "faults": {}, "sabotage": None} | machine)

    def run(self, *arguments):
        (self.folder / "health.conf").write_text(self.config)
        options = ["--local", "--json", "--config", self.folder / "health.conf"]
        result = run_hwfacts(self.folder, *arguments, *options, env=self.libraries.env, status=None)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def measure(self, gpu, benchmark):
        self.run("calibrate", "--device", gpu, "--only", benchmark)

    def check(self):
        self.health = self.run("check")
        return [f"{each['severity']} {each['code']}:{each['subject']}" for each in self.health["findings"]]

    def critical(self):
        return [each.removeprefix("critical ") for each in self.check() if each.startswith("critical")]


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def test_mig_may_have_no_instance_yet_or_move_but_hides_no_other_gpus_loss(node):
    node.set_gpus({"slices": [], "links": NO_LINKS})
    assert node.check() == []
    node.set_gpus({}, {"slices": [SLICE], "links": NO_LINKS})
    assert node.check() == []
    node.set_gpus({}, {"slices": [SLICE], "links": NO_LINKS}, {"links": NO_LINKS})
    assert node.critical() == [f"gpu_link_degraded:{GPUS[2]}"]


def test_nvlinks_that_the_fabric_manager_has_not_trained_drain_only_after_the_boot(tmp_path):
    node = Node(tmp_path)
    reference = tmp_path / "reference.json"
    reference.write_text(run_hwfacts(tmp_path, "baseline", "export", "--local", env=node.libraries.env).stdout)

    # Without its state the node has not seen them work in this boot, and the reference says that they should.
    shutil.rmtree(tmp_path / "state")
    node.set_gpus(*[{"links": NO_LINKS}] * 3, faults={"cuInit": 802})
    node.config = f"{BOOTING}reference = {reference}"
    assert node.critical() == []
    node.config = f"{BOOTED}reference = {reference}"
    assert node.critical() != []
    node.set_gpus()
    assert node.check() == []


def test_a_gpu_may_show_load_in_its_lowest_state_on_a_sleeping_link(node):
    node.set_gpus({"load": 100})
    assert node.check() == []
    node.set_gpus({"load": 30, "pstate": 8, "generation": 1, "width": 8})
    assert node.check() == []


def test_an_error_whose_volatile_count_was_reset_is_found_and_outlasts_all_but_a_verified_run(node):
    node.set_gpus({}, {"lifetime_ecc": [0, 1], "persistence": 0})
    assert node.critical() == [f"ecc_uncorrected:{GPUS[1]}"]
    node.measure(GPUS[0], "memory_read")
    assert node.critical() == [f"ecc_uncorrected:{GPUS[1]}"]
    node.measure(GPUS[1], "memory_read")
    assert node.critical() == []


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param({"nvmlInit_v2": 18, "cuInit": 803}, id="versions differ"),
        pytest.param({"cuInit": 802}, id="system not ready", marks=long),
        pytest.param({"nvmlInit_v2": "crash"}, id="crash", marks=long),
    ],
)
def test_a_library_that_used_to_work_and_keeps_failing_drains_until_it_works(node, daemon, faults):
    running = daemon(folder=node.folder, env=node.libraries.env, config=BOOTED)
    running.wait_for_probes()

    def becomes(status):
        running.reload()
        return running.json("/health")["status"] == status

    node.set_gpus(faults=faults)
    wait_for(lambda: becomes("critical"), "the drain", interval=0.1)
    assert "library_failed" in [each["code"] for each in running.json("/health")["findings"]]
    node.set_gpus()
    wait_for(lambda: becomes("ok"), "the recovery", interval=0.1)


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param({"cuDevicePrimaryCtxRetain": 214}, id="uncorrectable"),
        pytest.param({"cuCtxSynchronize": 700}, id="our kernel faults", marks=long),
    ],
)
def test_a_gpu_on_which_no_benchmark_runs_any_more_drains_until_one_does(node, daemon, faults):
    running = daemon(
        "--calibrate", "idle", "--idle-after", "100d", folder=node.folder, env=node.libraries.env, config=BOOTED
    )
    running.wait_for_probes()

    def critical_after_measuring(gpu):
        run_hwfacts(node.folder, "calibrate", "--device", gpu, "--only", "launch_latency", status=None)
        findings = running.json("/health")["findings"]
        return [each["subject"] for each in findings if each["severity"] == "critical"]

    assert critical_after_measuring(GPUS[1]) == []
    node.set_gpus(faults=faults)
    assert [critical_after_measuring(GPUS[1]) for _ in range(3)][-1] == [GPUS[1]]
    node.set_gpus()
    assert critical_after_measuring(GPUS[0]) == [GPUS[1]]
    assert critical_after_measuring(GPUS[1]) == []


def test_a_peer_copy_that_loses_data_is_a_warning_that_names_the_usual_causes(node):
    node.set_gpus(*[{"links": None}] * 3, sabotage={"what": "cuMemcpyAsync", "how": "flip"})
    run_hwfacts(node.folder, "baseline", "accept", "--local", env=node.libraries.env)
    node.measure(GPUS[0], "peer_copy")
    assert {each.partition(":")[0] for each in node.check()} == {"warning peer_copy_failed"}
    told = json.dumps(node.health["findings"])
    assert "IOMMU" in told and "ACS" in told


@long
def test_the_same_wrong_answer_from_every_gpu_is_not_held_against_them(node):
    node.set_gpus(sabotage={"what": "triad", "how": "flip"})
    node.run("calibrate", "--only", "memory_triad", *(word for gpu in GPUS for word in ("--device", gpu)))
    node.check()
    assert node.health["status"] == "unknown"


def test_a_lower_power_limit_is_a_changed_setting(node):
    node.set_gpus({}, {"milliwatts": 300_000})
    assert node.check() == [f"warning setting_changed:{GPUS[1]}:power_limit_watts"]


@long
def test_a_check_that_finds_the_systems_daemon_dead_takes_no_fresh_baseline_for_an_answer(daemon, tmp_path):
    running = daemon(folder=tmp_path)
    running.wait_for_probes()
    running.stop(signal.SIGKILL)
    result = run_hwfacts(tmp_path, "check", env={"STATE_DIRECTORY": tmp_path / "a-users-own"}, status=3)
    assert "UNKNOWN" in result.stdout
