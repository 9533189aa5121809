"""Real machines against their right answers, as they were recorded and as they might be on another day."""

import json
import random
import re
import shutil

import pytest

from support.machines import CPU
from support.recordings import EXPECTED, each_recording, extract, hardware_of, is_tree, take_offline, unpack

pytestmark = pytest.mark.skipif(not EXPECTED, reason="the recorded machines in ../shared/machines are absent")


def topology_of(hwfacts, sysroot):
    return hwfacts.json("show", "topology", "--sysroot", sysroot)


def online_cpus(topology):
    return sorted(cpu for core in topology["cores"] for cpu in core["cpus"])


def assert_kinds(topology, expected_kinds):
    found = {tuple(kind["cpus"]): kind for kind in topology["core_kinds"]}
    assert sorted(found) == sorted(tuple(kind["cpus"]) for kind in expected_kinds)
    for kind in expected_kinds:
        assert {key: found[tuple(kind["cpus"])][key] for key in kind} == kind


def assert_consistent(topology):
    online = online_cpus(topology)
    assert len(online) == len(set(online)) == topology["counts"]["threads"]
    assert [core["id"] for core in topology["cores"]] == list(range(topology["counts"]["cores"]))
    assert sorted(cpu for kind in topology["core_kinds"] for cpu in kind["cpus"]) == online
    assert not set(topology["offline_cpus"] or []) & set(online)
    for core in topology["cores"]:
        assert set(core["cpus"]) <= set(topology["core_kinds"][core["kind"]]["cpus"])
    for level in ("packages", "dies", "clusters", "numa_nodes", "caches"):
        assert all(set(part["cpus"] or []) <= set(online) for part in topology[level] or []), level
    for node in topology["numa_nodes"]:
        assert node["distances"] is None or len(node["distances"]) == len(topology["numa_nodes"])


@each_recording()
def test_the_daemon_gives_the_right_answers_and_the_command_the_same(name, recorded, daemon, hwfacts):
    expected, node = EXPECTED[name], daemon("--sysroot", recorded(name))
    topology = node.json("/topology")
    found = {
        "architecture": topology["architecture"],
        "counts": {key: topology["counts"][key] for key in expected.get("counts", {})},
        "offline_cpus": topology["offline_cpus"],
        "numa_node_ids": [each["id"] for each in topology["numa_nodes"]],
        "gpus": [gpu["pci_address"] for gpu in node.json("/gpus")["gpus"]] if "gpus" in expected else None,
    }

    for key in found.keys() & expected.keys():
        assert found[key] == expected[key], key
    if "soc" in expected:
        assert expected["soc"].upper() in topology["cpu"]["soc"].upper()
    if "core_kinds" in expected:
        assert_kinds(topology, expected["core_kinds"])
    assert_consistent(topology)
    assert topology_of(hwfacts, recorded(name)) == topology


@each_recording()
def test_the_summary_fits_one_screen(name, recorded, hwfacts):
    result = hwfacts("show", "--sysroot", recorded(name))

    assert re.search(r"\d+ cores?, \d+ threads?\n", result.stdout)
    assert len(result.stdout.splitlines()) <= 24 and "null" not in result.stdout and not result.stderr


@each_recording(is_tree)
def test_a_capture_reads_back_to_the_same_facts(name, recorded, hwfacts, tmp_path):
    hwfacts("capture", tmp_path / "again.tar", "--sysroot", recorded(name))
    again = extract(tmp_path / "again.tar", tmp_path / "again")
    expected = hardware_of(hwfacts, "--sysroot", recorded(name))
    for card in expected["devices"]["devices"] or []:
        card["fingerprint"] = None

    assert hardware_of(hwfacts, "--sysroot", again) == expected


@pytest.mark.parametrize(
    "name, first_cpus",
    [
        ("core-i7-1370p-hybrid", [0, 12]),
        ("dgx-spark-gb10", [5, 0]),
        ("phone-four-kinds", [7, 3, 5, 0]),
        ("phone-msm8939", [0, 4]),
        ("phone-msm8996", [2, 0]),
        ("phone-mt6771", [4, 0]),
        ("phone-mt6799", [8, 4, 0]),
    ],
)
def test_kinds_run_from_the_fastest_to_the_slowest(name, first_cpus, recorded, hwfacts):
    assert [kind["cpus"][0] for kind in topology_of(hwfacts, recorded(name))["core_kinds"]] == first_cpus


@pytest.mark.parametrize(
    "name, kind, count, nearest",
    [("xeon-phi-7250-hbm", "hbm", 4, "0-17,68-85,136-153,204-221"), ("power9-gpu-memory", "gpu", 6, "0-15,88-103")],
)
def test_nodes_of_memory_alone_have_a_kind_and_cpus_near_them(name, kind, count, nearest, recorded, hwfacts):
    nodes = [node for node in topology_of(hwfacts, recorded(name))["numa_nodes"] if not node["cpus"]]

    assert [node["memory_kind"] for node in nodes] == [kind] * count
    assert hwfacts("bind", f"numa:{nodes[0]['id']}", "--print", "--sysroot", recorded(name)).stdout == nearest + "\n"


def narrowed(parts, online):
    return [{**part, "cpus": cpus} for part in parts if (cpus := sorted(set(part["cpus"]) & online))]


def as_far_as_told(tree, kind):
    """Without its frequency, where none of its CPUs has a file left that gives one."""
    names = "cpuinfo_max_freq", "stats/time_in_state"
    files = [tree / CPU / f"cpu{cpu}/cpufreq" / name for cpu in kind["cpus"] for name in names]
    told = any(file.exists() and file.read_text().strip() for file in files)
    return {key: value for key, value in kind.items() if told or key != "max_frequency_hz"}


@each_recording(lambda expected: is_tree(expected) and expected.get("counts", {}).get("threads", 0) <= 32)
def test_cpus_that_go_offline_change_nothing_about_the_others(name, hwfacts, tmp_path):
    tree, chance = unpack(name, tmp_path), random.Random(name)
    whole = topology_of(hwfacts, tree)
    online = set(online_cpus(whole))
    kinds = EXPECTED[name].get("core_kinds") or [{"cpus": kind["cpus"]} for kind in whole["core_kinds"]]

    while len(online) > 1:
        leaving = chance.sample(sorted(online), max(1, len(online) // 3))
        take_offline(tree, online, leaving)
        online -= set(leaving)
        topology = topology_of(hwfacts, tree)

        assert_consistent(topology)
        assert_kinds(topology, [as_far_as_told(tree, kind) for kind in narrowed(kinds, online)])
        assert topology["cpu"]["soc"] == whole["cpu"]["soc"]
        assert topology["architecture"] == whole["architecture"]
        assert set(leaving) <= set(topology["offline_cpus"] or leaving)
        for level in ("cores", "packages"):
            remaining = sorted(part["cpus"] for part in narrowed(whole[level] or [], online))
            assert sorted(part["cpus"] for part in topology[level] or []) == remaining, level


def changes(before, after, path=""):
    """The paths at which AFTER has neither what BEFORE has nor null."""
    if isinstance(before, dict) and isinstance(after, dict):
        return [change for key in before for change in changes(before[key], after[key], f"{path}/{key}")]
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return [change for pair in zip(before, after) for change in changes(*pair, path)]
    return [] if after in (before, None) else [f"{path}: {json.dumps(before)[:200]} became {json.dumps(after)[:200]}"]


@pytest.mark.parametrize("name", ["core-i7-1370p-hybrid", "dgx-spark-gb10", "power9-gpu-memory", "phone-four-kinds"])
def test_a_damaged_file_of_a_real_machine_can_only_make_facts_null(name, recorded, hwfacts, tmp_path):
    # A capture has just the files that are read.
    hwfacts("capture", tmp_path / "read.tar", "--sysroot", recorded(name))
    tree = extract(tmp_path / "read.tar", tmp_path / "read")
    intact, chance = topology_of(hwfacts, tree), random.Random(name)
    by_name = {}
    for file in sorted((tree / "sys/devices/system").rglob("*")):
        if file.is_file():
            by_name.setdefault(file.name, []).append(file)

    for files in by_name.values():
        file = chance.choice(files)
        content = file.read_bytes()
        file.write_bytes(chance.choice([b"", b"\xff\xfe garbled\n", b"-7 x\n"]))
        damaged = topology_of(hwfacts, tree)
        # A cache whose level is lost cannot be listed.
        if file.name == "level" and len(damaged["caches"]) == len(intact["caches"]) - 1:
            assert all(cache in intact["caches"] for cache in damaged["caches"])
            damaged["caches"] = None
        # One whose type is lost takes another place in the list.
        if file.name == "type" and damaged["caches"] != intact["caches"]:
            (lost,) = [cache for cache in intact["caches"] if cache not in damaged["caches"]]
            assert [cache for cache in damaged["caches"] if cache not in intact["caches"]] == [lost | {"type": None}]
            damaged["caches"] = None
        assert not changes(intact, damaged), file
        file.write_bytes(content)


@each_recording(lambda expected: "soc" in expected and "core_kinds" in expected)
@pytest.mark.parametrize("lost", ["topology", "cache", "cpuinfo_max_freq", "CPU part"])
def test_a_phone_that_lacks_one_source_is_known_by_the_others(name, lost, hwfacts, tmp_path):
    tree = unpack(name, tmp_path)
    cpuinfo = tree / "proc/cpuinfo"
    cpuinfo.write_text(re.sub(rf"^{lost}.*\n", "", cpuinfo.read_text(), flags=re.M))
    for path in [*(tree / CPU).rglob(lost)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    topology = topology_of(hwfacts, tree)

    assert topology["counts"]["packages"] == 1 and topology["counts"]["cores"] == EXPECTED[name]["counts"]["cores"]
    assert_kinds(topology, [as_far_as_told(tree, kind) for kind in EXPECTED[name]["core_kinds"]])
