"""Figures beside their peaks, and advice, as an operator meets them."""

import json

import pytest

from support.calibration import figure, write_calibration
from support.machines import CPU, GIB, Machine
from support.programs import SHARED
from support.recordings import each_recording, extract

ANSWERS = SHARED / "dimms" / "expected.json"


def codes_of(health, key="advice"):
    return [f"{advice['code']}:{advice['subject']}" for advice in health[key]]


def test_the_real_servers_have_the_expected_channels_and_advice(hwfacts, tmp_path):
    if not ANSWERS.exists():
        pytest.skip("the memory layouts in ../shared/dimms are absent")
    trees = extract(SHARED / "dimms" / "machines.tar.xz", tmp_path)

    for name, expected in json.loads(ANSWERS.read_text()).items():
        facts = hwfacts.json("show", "--sysroot", trees / name)
        given = {advice["code"] for advice in facts["health"]["advice"]}

        assert facts["health"]["status"] == "ok", name
        for key in ("channels", "filled_channels", "peak_bytes_per_second"):
            assert facts["topology"]["memory"][key] == expected[key][0], (name, key)
        for code, rule in expected["advice"].items():
            assert rule == "may" or (code in given) == (rule == "must"), (name, code)


@pytest.mark.long
@each_recording()
def test_a_recording_gets_only_the_advice_that_is_true(name, recorded, hwfacts):
    wanted = {"xeon-e5-offline-cpu0": ["cores_switched_off:cpus"]}.get(name, [])

    assert codes_of(hwfacts.json("show", "--sysroot", recorded(name))["health"]) == wanted


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """One socket with half its channels filled, whose memory is slower still. Gives the options that describe it."""
    folder = tmp_path_factory.mktemp("peaks")
    machine = Machine(folder / "node", sockets=1, cores=32, threads=1, memory_bytes=90 * GIB)
    machine.set_slots({f"P1-DIMM{letter}1": 16 * GIB * (letter in "ABCGHI") for letter in "ABCDEFGHIJKL"})
    machine.write_all(f"{CPU}/cpu0/cpufreq", scaling_driver="acpi-cpufreq", cpuinfo_min_freq=1_520_000)
    machine.write(f"{CPU}/cpu1/cpufreq/scaling_governor", "powersave")
    figures = [
        figure("clock_simd", 3e9),
        figure("fp64_simd", 1.5e12, method="avx512-fma/1"),
        figure("memory_triad", 20e9),
    ]
    write_calibration(folder / "state", figures, machine)
    return "--sysroot", machine, "--state-dir", folder / "state"


def test_stored_figures_stand_beside_their_peaks(node, daemon, hwfacts):
    served = daemon(*node)
    peaks = {result["name"]: result["peak"] for result in served.json("/calibration")["results"]}
    metrics = dict(line.rsplit(" ", 1) for line in served.request("/metrics").text.splitlines() if line[0] != "#")
    served.stop()
    shown = " ".join(hwfacts("show", *node).stdout.split())

    assert peaks == {"clock_simd": 3.8e9, "fp64_simd": 1.536e12, "memory_triad": 230.4e9, "ridge_point": None}
    assert float(metrics['hwfacts_peak_ratio{benchmark="fp64_simd"}']) == pytest.approx(1.5 / 1.536)
    assert float(metrics["hwfacts_peak_fp64_simd_flops_per_second"]) == 1.536e12
    assert float(metrics["hwfacts_memory_peak_bytes_per_second"]) == 230.4e9
    assert 'hwfacts_health_advice{code="memory_channels_empty",subject="memory"}' in metrics
    assert "6 of 12 channels filled, peak 230 GB/s" in shown and "1.50 Tflop/s FP64 (98% of peak)" in shown
    table = " ".join(hwfacts("show", "calibration", *node).stdout.split())
    assert "1.54 Tflop/s 98%" in table and "avx512-fma/1 for fp64_simd" in table


def test_advice_names_cause_and_gain_and_leaves_the_status(node, hwfacts):
    health = hwfacts.json("check", *node)
    empty, governor, low = health["advice"]

    assert health["status"] == "ok"
    assert codes_of(health) == ["memory_channels_empty:memory", "slow_governor:cpus", "below_peak:node"]
    assert "P1-DIMMD1" in empty["message"] and (empty["gain_ratio"], governor["gain_ratio"]) == (2, 2.5)
    assert "9% of its peak" in low["message"] and "the likely cause is the governor" in low["message"]
    assert "\nadvice slow_governor:cpus: " in hwfacts("check", *node).stdout
    assert "memory_channels_empty:memory" in hwfacts("show", "health", *node).stdout


def test_advice_can_be_silenced_but_not_made_a_finding(node, hwfacts, tmp_path):
    config = tmp_path / "hwfactsd.conf"

    config.write_text("[health]\nsilence = memory-channels-empty below_peak:n*\n")
    health = hwfacts.json("check", "--config", config, *node)
    assert codes_of(health) == ["slow_governor:cpus"] and len(health["silenced_advice"]) == 2

    for line, words in [("critical = below_peak", "is advice"), ("silence = turbo_of", "did you mean 'turbo_off'")]:
        config.write_text(f"[health]\n{line}\n")
        assert words in hwfacts("check", "--config", config, *node, status=64).stderr
