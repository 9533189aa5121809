"""Runs that are asked for, and what is served from the cache. Nothing here needs an idle machine."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from support.calibration import SUMMARY, figure, summary_figures, write_calibration
from support.programs import BIN, private_environment, run_hwfacts, wait_for
from support.prometheus import check_metrics


def names(document, device="node"):
    return {result["name"] for result in document["results"] if result["device"] == device}


def outcome(node):
    return node.json("/calibration/progress")["run"]["outcome"]


def test_quick_measures_the_summary_and_says_on_what(hwfacts):
    document = hwfacts.json("calibrate", "--quick")
    assert (document["state"], document["run"]["outcome"]) == ("done", "complete")
    assert names(document) - {"ridge_point"} == set(SUMMARY)
    for result in document["results"]:
        assert result["verified"]
        assert (result["windows"], result["uncertainty"], result["sure"]) == (1, None, False)
        if result["device"] == "node" and result["name"] in SUMMARY:
            usable = result["quality"] == "good" and not result["partial"]
            assert document["summary"][f"{result['name']}_{result['unit']}"] == (result["value"] if usable else None)
    assert document["devices"][0]["description"]["cpu"] == hwfacts.json("show", "topology")["cpu"]

    cached = hwfacts.json("show", "calibration")
    assert cached["results"] == document["results"]
    assert cached["state"] == "off" and "the cache has fresh results of" in cached["reason"]


def test_the_command_has_the_daemon_measure(daemon):
    node = daemon()
    printed = run_hwfacts(node.folder, "calibrate", "--only", "clock", "--only", "l1_latency", "--device", "core:0")
    assert "clock" in printed.stdout or "disturbed" in printed.stderr
    assert "L1" in printed.stdout and "\033" not in printed.stdout + printed.stderr
    assert names(node.json("/calibration"), "core:0") == {"clock", "l1_latency"}


def test_now_measures_everything_and_a_restart_serves_it(daemon):
    node = daemon("--calibrate", "now", config="[calibration]\nrepeat = no\n")
    assert node.json("/calibration")["state"] == "running"
    wait_for(lambda: node.json("/calibration/progress")["state"] == "done", "the suite", timeout=240, interval=0.2)
    document = node.json("/calibration")
    assert names(document) >= {*SUMMARY, "clock", "clock_simd", "memory_write", "memory_copy", "spmv"}
    assert {"fp64_simd", "l1_read", "l1_latency"} <= names(document, "core:0")
    check_metrics(node.request("/metrics").text)
    node.stop()
    assert daemon(folder=node.folder).json("/calibration")["results"] == document["results"]


@pytest.mark.long
def test_repeat_builds_one_measurement_from_several_windows(daemon):
    node = daemon()

    def third_window():
        document = node.json("/calibration")
        is_over = document["run"]["outcome"] != "running"
        return (is_over or any(result["uncertainty"] is not None for result in document["results"])) and document

    node.post("/calibration?repeat=yes&only=fp64_simd&device=node")
    document = wait_for(third_window, "three windows", timeout=240, interval=0.5)
    result = document["results"][0]
    if result["uncertainty"] is None:
        pytest.skip("other work disturbed the windows")
    assert result["first_window_at"] < result["measured_at"] and result["windows"] >= 3
    assert [sample["value"] for sample in document["history"][0]["samples"]] == [result["value"]]


def test_quick_says_that_it_is_one_look(hwfacts):
    assert "This is one look" in hwfacts("calibrate", "--quick", "--device", "node").stdout


def test_a_latency_without_huge_pages_says_so(daemon):
    # 41 is PR_SET_THP_DISABLE, which the daemon inherits.
    script = "import ctypes, os, sys; ctypes.CDLL(None).prctl(41, 1, 0, 0, 0); os.execv(sys.argv[1], sys.argv[1:])"
    node = daemon(prefix=[sys.executable, "-c", script])
    run_hwfacts(node.folder, "calibrate", "--only", "memory_latency", "--device", "node")
    assert {result["method"] for result in node.json("/calibration")["results"]} == {"pointer-chase-small-pages/1"}


def test_one_run_at_a_time_and_it_can_be_cancelled(daemon):
    node = daemon()
    answer = node.post("/calibration?sustained=10min")
    assert (answer.status, answer.json()["state"]) == (202, "running")
    assert node.post("/calibration?quick=yes").status == 409
    assert "still going" in run_hwfacts(node.folder, "calibrate", status=3).stderr
    run_hwfacts(node.folder, "calibrate", "--cancel")
    assert outcome(node) == "stopped"


def test_an_interrupt_ends_the_run_in_the_daemon(daemon):
    node = daemon()
    command = [BIN / "hwfacts", "calibrate", "--sustained", "10min"]
    with subprocess.Popen(command, env=node.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: node.json("/calibration/progress")["run"]["trace"], "a first figure")
        process.send_signal(signal.SIGINT)
        printed, notes = process.communicate(timeout=60)
    assert (process.returncode, outcome(node)) == (3, "stopped")
    assert "Under sustained load" in printed and "cancelled" in notes


def test_a_request_overrules_the_inhibit_file_unless_that_comes_later(daemon):
    node = daemon()
    inhibit = node.folder / "run" / "inhibit"
    node.post("/calibration?sustained=10min")
    inhibit.touch()
    wait_for(lambda: outcome(node) == "stopped", "the run to stop")
    run_hwfacts(node.folder, "calibrate", "--only", "clock")
    assert outcome(node) == "complete"


def test_sustained_traces_the_rate_and_the_clock(hwfacts):
    document = hwfacts.json("calibrate", "--sustained", "2s")
    trace = document["run"]["trace"]
    assert {point["name"] for point in trace} == {"fp64_simd", "clock_simd"}
    assert max(point["elapsed_seconds"] for point in trace) >= 1.9
    assert all(len(series["samples"]) == 1 for series in document["history"])


def test_within_skips_what_is_fresh_and_never_fails_a_prolog(hwfacts):
    write_calibration(hwfacts.folder / "state", summary_figures())
    assert hwfacts("calibrate", "--within", "5s", "--quick").stdout == "All results are fresh.\n"
    document = hwfacts.json("calibrate", "--within", "500ms")
    assert document["run"]["outcome"] == "out_of_time"
    assert document["summary"]["fp64_simd_flops_per_second"] == SUMMARY["fp64_simd"]


def test_a_terminal_sees_progress_that_is_wiped_at_the_end(tmp_path):
    ours, theirs = pty.openpty()
    environment = private_environment(tmp_path, {"TERM": "xterm"})
    command = [BIN / "hwfacts", "calibrate", "--only", "clock,fp64_simd", "--json"]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=theirs, check=True).stdout
    drawn = os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert "fp64_simd on node" in drawn and "% " in drawn
    assert json.loads(printed)["state"] == "done"


def test_what_cannot_be_measured_is_said(hwfacts, tmp_path):
    config = tmp_path / "small.conf"
    config.write_text("[calibration]\nmax-memory = 1MiB\n")
    assert "max-memory" in hwfacts("calibrate", "--config", config, "--only", "memory_read", status=3).stderr
    assert "clock" in hwfacts("calibrate", "--config", config, "--only", "memory_read,clock", status=1).stdout
    config.write_text("[calibration]\ncpus = 60000\n")
    assert "no usable CPU" in hwfacts("calibrate", "--config", config, "--only", "clock", status=3).stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--only", "fp64_smid"], "did you mean 'fp64_simd'"),
        (["--device", "core:99999"], "the cores are core:0 to"),
        (["--device", "gpu:0000:ff:1f.7"], "gpu:0000:ff:1f.7"),
        (["--within", "5"], "--within"),
        (["--within", "5s", "--sustained", "5s"], "give one of them"),
        (["--within", "5s", "--repeat"], "give one of them"),
    ],
)
def test_wrong_usage(hwfacts, arguments, words):
    assert words in hwfacts("calibrate", *arguments, status=64).stderr


def test_list(hwfacts):
    rows = hwfacts.json("calibrate", "--list")["benchmarks"]
    assert {row["name"] for row in rows if row["quick"]} == set(SUMMARY)
    assert all(row["name"] in hwfacts("calibrate", "--list").stdout for row in rows[:2])


def test_a_damaged_cache_and_an_unwritable_directory_stop_nothing(hwfacts, tmp_path):
    (tmp_path / "calibration.json").write_text("{")
    damaged = hwfacts("calibrate", "--only", "clock", "--state-dir", tmp_path)
    assert damaged.stderr.count("it is damaged") == 1
    assert "clock" in names(hwfacts.json("show", "calibration", "--state-dir", tmp_path))

    unwritable = hwfacts("calibrate", "--only", "clock", "--state-dir", tmp_path / "calibration.json" / "below")
    assert unwritable.stderr.count("calibration.json stays in memory") == 1 and "clock" in unwritable.stdout


def test_a_recording_is_served_its_own_results_and_is_never_measured(hwfacts, recorded, tmp_path):
    machine, other = recorded("epyc-7451-2s"), recorded("xeon-6230-snc")
    write_calibration(tmp_path, summary_figures(), sysroot=machine)
    served = hwfacts.json("show", "calibration", "--sysroot", machine, "--state-dir", tmp_path)
    assert served["summary"]["fp64_simd_flops_per_second"] == SUMMARY["fp64_simd"]
    assert hwfacts.json("show", "calibration", "--sysroot", other, "--state-dir", tmp_path)["results"] == []
    assert "cannot be measured" in hwfacts("calibrate", "--sysroot", machine, status=64).stderr


def large_node_figures(topology, gpus):
    """All that the suite gives."""
    nodes = [node["id"] for node in topology["numa_nodes"]]
    of_cores = ["fp64_scalar", "fp64_simd", "fp32_simd", "clock", "clock_simd"]
    of_memory = ["memory_read", "memory_write", "memory_copy", "memory_triad", "memory_latency"]
    of_gpus = ["fp32_simd", "fp64_simd", "fp16_tensor", "spmv", "memory_read", "memory_triad", "clock"]
    of_gpus += ["host_to_device", "device_to_host", "launch_latency"]
    caches = [f"l{level}_{what}" for level in (1, 2, 3) for what in ("read", "latency")]
    devices = [f"gpu:{gpu['pci_address']}" for gpu in gpus]

    def one(name, device="node", scale=1.0, **fields):
        value = 1e-7 / scale if name.endswith("latency") else 3e10 * scale
        return figure(name, value, device, earlier=[value] * 7, method="made-up/1", **fields)

    figures = [one(name) for name in [*of_cores, *of_memory, "bf16_dot", "int8_dot", "spmv"]]
    for core in (core["id"] for core in topology["cores"]):
        figures += [one(name, f"core:{core}", 0.5 if core == 5 else 1) for name in of_cores]
    figures += [one(name, "core:0") for name in caches]
    figures += [one("core_latency", "core:0", peer=f"core:{core}") for core in range(1, 17)]
    figures += [one(name, f"numa:{node}") for node in nodes for name in of_memory]
    for name in ("numa_bandwidth", "numa_latency"):
        figures += [one(name, f"numa:{a}", 1 if a == b else 0.5, peer=f"numa:{b}") for a in nodes for b in nodes]
    figures += [one(name, device) for device in devices for name in of_gpus]
    return figures + [one("peer_copy", a, peer=b) for a in devices for b in devices if a != b]


def serve_large_node(daemon, hwfacts, machine, folder):
    facts = hwfacts.json("show", "--sysroot", machine)
    write_calibration(folder, large_node_figures(facts["topology"], facts["gpus"]["gpus"] or []), sysroot=machine)
    return daemon("--sysroot", machine, "--state-dir", folder)


def test_a_large_node_is_folded_for_people_and_for_prometheus(daemon, hwfacts, recorded, tmp_path):
    node = serve_large_node(daemon, hwfacts, recorded("epyc-7451-2s"), tmp_path)
    assert node.samples("hwfacts_measured_slowest_core_ratio") == [({"kind": "0"}, 0.5)]
    assert node.samples("hwfacts_measured_slowest_core_id") == [({"kind": "0"}, 5)]
    assert ({"numa_node": "7"}, 1.5e10) in node.samples("hwfacts_measured_numa_bandwidth_worst_bytes_per_second")
    assert ({"numa_node": "7"}, 2e-7) in node.samples("hwfacts_measured_numa_latency_worst_seconds")
    on_cpus = check_metrics(node.request("/calibration?format=prometheus").text)

    with_gpus = serve_large_node(daemon, hwfacts, recorded("dgx2-v100"), tmp_path / "dgx")
    on_gpus = [s for s in check_metrics(with_gpus.request("/calibration?format=prometheus").text) if "_gpu_" in s]
    of_each_gpu = [series for series in on_gpus if "pci_address" in series]
    assert len(of_each_gpu) == 16 * 13
    assert len(on_cpus) + len(on_gpus) - len(of_each_gpu) // 2 <= 250

    lines = hwfacts("show", "calibration", "--url", node.url).stdout.splitlines()
    assert len(lines) < 90 and max(map(len, lines)) <= 80
    assert ["numa:1", "15.0", "30.0", *["15.0"] * 6] in [line.split() for line in lines]


def test_lesser_results_reach_no_metric_and_a_drop_is_dated(daemon, hwfacts, tmp_path):
    figures = [
        figure("fp64_simd", 1e9, quality="disturbed"),
        figure("fp32_simd", 1e9, quality="limited"),
        figure("fp64_scalar", None),
        figure("memory_read", 5e10, earlier=[9e10, 9.1e10, 5.1e10]),
        figure('evil"} 1\n\033[2J', 1),
    ]
    write_calibration(tmp_path, figures)
    node = daemon("--state-dir", tmp_path)
    series = check_metrics(node.request("/calibration?format=prometheus").text)
    assert [name for name in series if "measured" in name] == ["hwfacts_measured_memory_read_bytes_per_second"]

    shown = hwfacts("show", "calibration", "--url", node.url).stdout
    assert all(word in shown for word in ("disturbed", "limited", "WRONG ANSWER")) and "\033" not in shown
    until, since = (sample["measured_at"][:10] for sample in figures[3]["history"][1:3])
    assert f"91.0 GB/s {until} 50.0 GB/s {since}" in " ".join(shown.split())


def test_the_figures_of_dpus_are_metrics(daemon, tmp_path):
    write_calibration(tmp_path, [figure("memory_read", 3e11, "pim")])

    assert daemon("--state-dir", tmp_path).samples("hwfacts_measured_pim_memory_read_bytes_per_second") == [({}, 3e11)]
