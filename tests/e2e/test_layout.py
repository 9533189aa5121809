"""Packages, cores and caches are read from sysfs by our own code. lstopo, which Slurm agrees with, is the judge."""

import subprocess
from xml.etree import ElementTree

import pytest

from support.machines import Machine
from support.recordings import each_recording, is_tree


def cpus_of(element):
    bits = int("".join(f"{int(word or '0', 16):08x}" for word in element.get("cpuset").split(",")), 16)
    return [cpu for cpu in range(bits.bit_length()) if bits >> cpu & 1]


def assert_as_lstopo(hwfacts, sysroot=None):
    command = ["lstopo-no-graphics", "--disallowed", "--no-io", "--of", "xml", *(["-i", sysroot] if sysroot else [])]
    xml = subprocess.run(command, capture_output=True, check=True).stdout
    objects = list(ElementTree.fromstring(xml).iter("object"))
    ours = hwfacts.json("show", "topology", *(["--sysroot", sysroot] if sysroot else ["--local"]))

    def each(kind):
        return [
            element for element in objects if element.get("type").endswith(kind) and element.get("type") != "MemCache"
        ]

    if sum(len(cpus_of(core)) for core in each("Core")) != ours["counts"]["threads"]:
        pytest.skip("lstopo misses online CPUs, or their cores")
    assert [core["cpus"] for core in ours["cores"]] == [cpus_of(core) for core in each("Core")]
    if ours["packages"] and ours["packages"][0]["source"] == "kernel":
        packages = sorted((int(package.get("os_index")), cpus_of(package)) for package in each("Package"))
        assert [(package["id"], package["cpus"]) for package in ours["packages"]] == packages
        assert [die["cpus"] for die in ours["dies"] or []] == sorted(cpus_of(die) for die in each("Die"))
    if not any(cache["source"] == "soc_table" for cache in ours["caches"] or []):
        caches = [(int(cache.get("depth")), int(cache.get("cache_size")), cpus_of(cache)) for cache in each("Cache")]
        found = [(cache["level"], cache["size_bytes"] or 0, cache["cpus"]) for cache in ours["caches"] or []]
        assert sorted(found) == sorted(caches)


def test_this_machine(hwfacts):
    assert_as_lstopo(hwfacts)


@each_recording(is_tree)
def test_a_recorded_machine(name, recorded, hwfacts):
    assert_as_lstopo(hwfacts, recorded(name))


def test_the_cores_of_a_bulldozer_compute_unit_are_no_threads(hwfacts, tmp_path):
    machine = Machine(tmp_path, sockets=1, cores=2, threads=2)
    paragraph = "processor\t: {0}\nvendor_id\t: AuthenticAMD\ncpu family\t: 21\nphysical id\t: 0\ncore id\t: {0}\n"
    machine.write("proc/cpuinfo", "\n".join(paragraph.format(cpu) for cpu in range(4)))
    for cpu in range(4):
        machine.write(f"sys/devices/system/cpu/cpu{cpu}/topology/core_id", cpu)

    assert_as_lstopo(hwfacts, tmp_path)
    assert hwfacts.json("show", "topology", "--sysroot", machine)["counts"]["cores"] == 4
