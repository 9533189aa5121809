"""hwfacts bind."""

import os
import sys

import pytest

from support.machines import Machine, phone

PRINT_AFFINITY = [sys.executable, "-c", "import os; print(sorted(os.sched_getaffinity(0)))"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("server"), cores=2)
    machine.add_gpu(address="0000:3b:00.0", numa_node=0)
    machine.add_gpu(address="0000:af:00.0", numa_node=1)
    machine.add_infiniband("mlx5_0", interface="ib0", numa_node=1)
    machine.add_nic("eth0", numa_node=0)
    machine.add_nvme("nvme0", numa_node=1)
    return machine


@pytest.mark.parametrize(
    "selectors, cpus",
    [
        ("numa:0 package:0 gpu:0 gpu:0000:3b:00.0 gpu:00000000:3B:00.0 nic:eth0 eth0", "0-1,4-5"),
        ("numa:1 gpu:1 gpu:af:00.0 nic:ib0 nic:mlx5_0 device:nvme0", "2-3,6-7"),
        ("numa:0-1 gpu:0,1 big little", "0-7"),
        ("core:1", "1,5"),
    ],
)
def test_print_gives_the_cpus_of_a_selector(selectors, cpus, server, hwfacts):
    for selector in selectors.split():
        assert hwfacts("bind", selector, "--print", "--sysroot", server).stdout == cpus + "\n", selector


def test_big_and_little_are_the_ends_of_three_kinds(hwfacts, tmp_path):
    phone(tmp_path, "", [(4, 0xD05, 1_800_000), (3, 0xD41, 2_400_000), (1, 0xD44, 2_800_000)])
    found = [hwfacts.json("bind", name, "--print", "--sysroot", tmp_path) for name in ("big", "kind:1", "little")]

    assert [each["cpus"] for each in found] == [[7], [4, 5, 6], [0, 1, 2, 3]]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("numa:2 --print", "there is no numa:2; this machine has 0-1"),
        ("nic:eth9 --print", "this machine has ib0, mlx5_0, eth0"),
        ("fastest --print", "the selectors are big, little"),
        ("numa: --print", "the selectors are big, little"),
        ("big", "name a command"),
        ("big --print -- true", "--print runs no command"),
        ("big -- true", "no command can run on a recording"),
    ],
)
def test_a_mistake_is_told_what_would_be_right(arguments, message, server, hwfacts):
    result = hwfacts("bind", "--sysroot", server, *arguments.split(), status=64)

    assert message in result.stderr and not result.stdout


def test_the_command_runs_on_the_chosen_cpus_within_those_it_was_given(hwfacts):
    allowed = os.sched_getaffinity(0)
    cores = hwfacts.json("show", "topology", "--local")["cores"]
    core = next(core for core in cores if max(allowed) in core["cpus"])
    selector = f"core:{core['id']}"

    assert hwfacts("bind", selector, "--", *PRINT_AFFINITY).stdout == f"{sorted(allowed & set(core['cpus']))}\n"
    if elsewhere := allowed - set(core["cpus"]):
        refused = hwfacts(
            "bind", selector, "--", "true", status=3, preexec_fn=lambda: os.sched_setaffinity(0, elsewhere)
        )
        assert "may use none of them" in refused.stderr


def test_the_command_keeps_its_arguments_environment_and_exit_status(hwfacts):
    every_core = f"core:0-{hwfacts.json('show', 'topology', '--local')['counts']['cores'] - 1}"
    script = 'echo "$@" "$HWLOC_XMLFILE" "${HWLOC_COMPONENTS-unset}"; exit 7'
    result = hwfacts(
        "bind", every_core, "--", "sh", "-c", script, "sh", "--json", "--print", status=7, env={"HWLOC_XMLFILE": "mine"}
    )

    assert result.stdout == "--json --print mine unset\n"
    assert "No such file" in hwfacts("bind", every_core, "--", "/no/such/program", status=127).stderr
    hwfacts("bind", every_core, "--", "/dev/null", status=126)


@pytest.mark.parametrize("visible, selector, cpus", [("1", "gpu:0", "2-3,6-7"), ("1,0", "gpu:1", "0-1,4-5")])
def test_gpus_are_numbered_as_the_job_sees_them(visible, selector, cpus, server, hwfacts):
    def bind(name):
        return hwfacts("bind", name, "--print", "--sysroot", server, env={"CUDA_VISIBLE_DEVICES": visible}).stdout

    assert bind(selector) == cpus + "\n"
    assert bind("gpu:0000:3b:00.0") == "0-1,4-5\n"


@pytest.mark.parametrize("visible, has", [("1", "0"), ("", "none"), ("1,7,0", "0"), ("NoDevFiles", "none")])
def test_a_gpu_that_the_job_does_not_see_is_refused(visible, has, server, hwfacts):
    result = hwfacts("bind", "gpu:1", "--print", "--sysroot", server, env={"CUDA_VISIBLE_DEVICES": visible}, status=64)

    assert f"this job has {has}" in result.stderr
