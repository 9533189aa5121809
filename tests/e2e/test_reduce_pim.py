"""What is particular to UPMEM. The stand-in runs the real DPU program, built for the host; it proves no ABI."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.accelerators import DPU_PROGRAM, STAND_INS, dpu_ranks
from support.programs import BIN, SOURCE, find_program, private_environment

SDK_HEADERS = SOURCE / "tests" / "standins" / "dpu" / "include"


@pytest.fixture
def on_dpus(hwfacts):
    def run(machine, *arguments, program=DPU_PROGRAM, elements=10_000, status=0):
        options = ["--program", program, "--elements", elements, "--repetitions", 2, *arguments]
        return hwfacts("reduce", "--device", "pim", *options, env=machine.env, status=status)

    return run


def test_it_reports_working_dpus_their_ranks_cycles_energy_and_logs(on_dpus, tmp_path):
    machine = dpu_ranks(tmp_path, joules=0.25)
    document = json.loads(on_dpus(machine, "--json", "--logs", "--tasklets", 11, "--block-size", "2KiB").stdout)
    pim = document["pim"]

    assert (pim["working_dpus"], pim["tasklets"], pim["block_bytes"], document["units"]) == (7, 11, 2048, 7)
    assert [(rank["id"], rank["numa_node"], rank["working_dpus"]) for rank in pim["ranks"]] == [(4, 1, 4), (9, None, 3)]
    # The stand-in counts a cycle for each byte that is fetched.
    assert [(each["dpu_cycles"], each["energy_joules"]) for each in document["repetitions"]] == [(1429 * 8, 0.25)] * 2
    assert len(pim["logs"]) == 7
    assert "1429 elements, 11 tasklets, blocks of 2048 bytes" in pim["logs"][0] and "1426 elements" in pim["logs"][6]
    assert len(machine.callers("dpu_alloc")) == len(machine.callers("dpu_free"))


def test_the_table_has_them_too(on_dpus, tmp_path):
    text = on_dpus(dpu_ranks(tmp_path, joules=0.25), "--logs", "--units", 5).stdout

    assert all(words in text for words in ["5 DPUs", "16 on each DPU", "DPU cycles", "250 mJ", "NUMA node", "DPU#4"])


@pytest.mark.parametrize("tasklets, block_bytes", [(1, 8), (3, 24), (16, 8), (13, 2040), (16, 2048)])
def test_any_tasklets_and_block_size_cover_the_array_once(on_dpus, tmp_path, tasklets, block_bytes):
    options = ["--json", "--type", "int32", "--tasklets", tasklets, "--block-size", block_bytes, "--units", 2]

    assert json.loads(on_dpus(dpu_ranks(tmp_path), *options, elements=40_003).stdout)["verified"]


def test_without_a_meter_or_when_it_fails_energy_is_unknown(on_dpus, tmp_path):
    alone = shutil.copy(DPU_PROGRAM, tmp_path)
    without = on_dpus(dpu_ranks(tmp_path / "a", joules=1), "--json", program=alone)
    failing = on_dpus(dpu_ranks(tmp_path / "b", joules=1, faults={"dpu_probe_get": 1}), "--json")

    for document in map(json.loads, [without.stdout, failing.stdout]):
        assert document["verified"] and document["median"]["energy_joules"] is None and document["pim"]["logs"] is None


def test_one_bad_dpu_makes_the_sum_wrong(on_dpus, tmp_path):
    assert "WRONG" in on_dpus(dpu_ranks(tmp_path, wrong_dpu=6), status=2).stdout


@pytest.mark.parametrize(
    "machine, arguments, status, message",
    [
        ({"upmem": []}, [], 3, "there is no free rank of DPUs"),
        ({}, ["--units", 8], 3, "there are fewer than 8 free DPUs"),
        ({"simulated": True}, [], 3, "simulated DPUs"),
        ({"faults": {"dpu_launch": 21}}, [], 3, "dpu_launch failed with error 21: dpu is in fault"),
        ({"faults": {"dpu_load": 22}}, [], 3, "dpu_load failed"),
        ({"faults": {"dpu_push_xfer": 3}}, ["--inside", "alloc"], 3, "dpu_push_xfer failed"),
        ({}, ["--scaling", "weak", "--units", 1], 64, "pim has room for 8126464 of them"),
    ],
)
def test_a_failure_is_named_and_the_ranks_are_given_back(on_dpus, tmp_path, machine, arguments, status, message):
    ranks = dpu_ranks(tmp_path, **machine)
    done = on_dpus(ranks, *arguments, elements=8_126_465 if status == 64 else 100, status=status)

    assert message in done.stderr
    assert len(ranks.callers("dpu_free")) == len(ranks.callers("dpu_get_nr_dpus"))


def test_a_missing_program_is_told_how_to_get_it_before_any_rank_is_taken(on_dpus, tmp_path):
    machine = dpu_ranks(tmp_path)

    assert "where the UPMEM SDK is on the PATH" in on_dpus(machine, program=tmp_path / "none", status=3).stderr
    assert not machine.callers("dpu_alloc")


def test_calibrate_measures_them_by_name_with_the_program_beside_the_probe(tmp_path):
    for program in (BIN / "hwfacts", BIN / "hwfacts-probe", DPU_PROGRAM):
        shutil.copy(program, tmp_path)
    env = private_environment(tmp_path, dpu_ranks(tmp_path / "machine").env)
    command = [tmp_path / "hwfacts", "calibrate", "--json", "--device", "pim"]
    results = json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)["results"]

    assert {each["name"] for each in results} == {"memory_read", "host_to_device"}
    assert all(each["device"] == "pim" and each["verified"] and each["value"] > 0 for each in results)


def test_they_are_not_touched_unless_they_are_named(hwfacts, tmp_path):
    machine = dpu_ranks(tmp_path)
    hwfacts("show", env=machine.env)
    hwfacts("calibrate", "--only", "launch_latency", env=machine.env, status=None)

    assert "dpu_" not in machine.log.read_text()


@pytest.mark.skipif(not find_program("cmake"), reason="cmake is not installed")
def test_cmake_builds_and_installs_the_program_and_the_meter_where_it_finds_an_sdk(on_dpus, tmp_path):
    sdk, build = tmp_path / "sdk", tmp_path / "build"
    shutil.copytree(SDK_HEADERS, sdk / "include" / "dpu")
    (sdk / "lib").mkdir()
    shutil.copy(STAND_INS / "dpu" / "libdpu.so", sdk / "lib")
    compiler = sdk / "bin" / "dpu-upmem-dpurte-clang"
    compiler.parent.mkdir()
    compiler.write_text(f'#!/bin/sh\nexec cc -shared -fPIC -I"{sdk}/include/dpu" "$@"\n')
    compiler.chmod(0o755)

    for command in (
        ["-S", SOURCE, "-B", build, "-DCMAKE_INSTALL_LIBEXECDIR=libexec"],
        ["--build", build, "--target", "dpu_program", "hwfacts-dpu-energy"],
        ["--install", build / "daemon" / "dpu", "--prefix", tmp_path / "usr"],
    ):
        env = {**os.environ, "PATH": f"{compiler.parent}:{os.environ['PATH']}"}
        subprocess.run(["cmake", *command], env=env, check=True, stdout=subprocess.DEVNULL)
    installed = tmp_path / "usr" / "libexec" / "hwfacts" / "hwfacts-reduce.dpu"
    document = json.loads(on_dpus(dpu_ranks(tmp_path / "machine", joules=2), "--json", program=installed).stdout)

    assert document["verified"] and document["median"]["energy_joules"] == 2


DECLARATIONS = """
#include <dpu.h>
#include "backends/upmem/api.h"
#define SAME(a, b) _Static_assert((long long)(a) == (long long)(b), #a)
#define SAME_PLACE(of) SAME(offsetof(struct hwf_dpu_iterator, of), offsetof(struct dpu_set_dpu_iterator_t, of))
SAME(sizeof(struct hwf_dpu_set), sizeof(struct dpu_set_t));
SAME(sizeof(struct hwf_dpu_iterator), sizeof(struct dpu_set_dpu_iterator_t));
SAME_PLACE(count);
SAME_PLACE(has_next);
SAME_PLACE(next);
"""
CONSTANTS = ["ERR_ALLOCATION", "SYNCHRONOUS", "XFER_TO_DPU", "XFER_FROM_DPU", "XFER_DEFAULT", "ALLOCATE_ALL"]


def test_our_declarations_agree_with_the_sdks():
    compiler = find_program("dpu-upmem-dpurte-clang")
    if not compiler:
        pytest.skip("the UPMEM SDK is not installed")
    source = DECLARATIONS + "".join(f"SAME(HWF_DPU_{name}, DPU_{name});\n" for name in CONSTANTS)
    headers = Path(compiler).resolve().parents[1] / "include" / "dpu"
    command = ["cc", "-fsyntax-only", "-isystem", headers, "-I", SOURCE / "lib", "-xc", "-"]

    assert subprocess.run(command, input=source, capture_output=True, text=True).stderr == ""
