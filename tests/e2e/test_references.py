"""A folder of references, from which the nodes of one diskless image each take theirs."""

import json
import shutil

import pytest

from support.machines import GIB, Machine
from support.programs import wait_for


class Cluster:
    def __init__(self, tmp_path, hwfacts):
        self.tmp_path, self.hwfacts = tmp_path, hwfacts
        self.folder = tmp_path / "references"
        self.folder.mkdir()
        self.config = tmp_path / "hwfactsd.conf"
        self.config.write_text(f"[health]\nreference = {self.folder}\n")
        self.count = 0

    def node(self, hostname, gpus=0, **options):
        self.count += 1
        machine = Machine(self.tmp_path / f"node{self.count}", sockets=1, cores=2, hostname=hostname, **options)
        machine.gpus = [machine.add_gpu() for _ in range(gpus)]
        return machine

    def export(self, name, hostname="good", **options):
        text = self.hwfacts("baseline", "export", "--sysroot", self.node(hostname, **options)).stdout
        (self.folder / name).write_text(text)

    def check(self, machine, *options):
        """Gives 'SEVERITY CODE' of each finding, and leaves their messages in self.said."""
        health = self.hwfacts.json("check", "--sysroot", machine, "--config", self.config, *options, status=None)
        self.said = json.dumps([each["message"] for each in health["findings"]])
        return summary(health)


def summary(health):
    return [f"{each['severity']} {each['code']}" for each in health["findings"]]


@pytest.fixture
def cluster(tmp_path, hwfacts):
    return Cluster(tmp_path, hwfacts)


MISSING = "critical gpu_missing"
DOUBT = "warning reference_mismatch"
UNREADABLE = "unknown reference_unreadable"
XEON = "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz"


def test_each_model_takes_its_own_file_and_leftovers_are_passed_over(cluster):
    cluster.export("cpu.json", model=XEON)
    cluster.export("gpu nodes.json", gpus=2)
    for name in ["README", "cpu.json~", ".cpu.json.swp", ".#cpu.json", "#cpu.json#", "cpu.json.rpmnew"]:
        (cluster.folder / name).write_text("{")

    assert cluster.check(cluster.node("n1", model=XEON)) == []
    assert cluster.check(cluster.node("n2", gpus=2)) == []
    assert cluster.check(cluster.node("n3", gpus=1)) == [MISSING]
    assert cluster.check(cluster.node("n4", model="Another CPU")) == [DOUBT]
    assert str(cluster.folder) in cluster.said


def test_a_broken_node_cannot_choose_the_smaller_model(cluster):
    cluster.export("four.json", gpus=4)
    cluster.export("one.json", gpus=1, memory_bytes=32 * GIB)
    cluster.export("small.json", memory_bytes=16 * GIB)

    assert cluster.check(cluster.node("n1", gpus=2)) == [MISSING, MISSING]
    assert cluster.check(cluster.node("n2", gpus=1, memory_bytes=32 * GIB)) == []
    assert cluster.check(cluster.node("n3", gpus=1, memory_bytes=24 * GIB)) == ["critical memory_shrunk"]
    assert cluster.check(cluster.node("n4", memory_bytes=16 * GIB)) == []
    assert cluster.check(cluster.node("n5")) == [DOUBT]


def test_a_gpu_node_without_its_gpus_does_not_pass_for_a_cpu_node(cluster, tmp_path):
    cluster.export("cpu.json", "cpu01")
    cluster.export("gpu.json", "gpu01", gpus=1)

    assert cluster.check(cluster.node("cpu17.example.org")) == []
    assert cluster.check(cluster.node("gpu02")) == [DOUBT]
    assert "cpu.json" in cluster.said and "gpu.json" in cluster.said

    other, state = cluster.node("login1"), ["--state-dir", tmp_path / "state"]
    assert cluster.check(other, *state) == [DOUBT]
    cluster.hwfacts("baseline", "accept", "--sysroot", other, *state)
    assert cluster.check(other, *state) == []


def test_a_host_list_decides_and_the_shorter_one_wins(cluster):
    cluster.export("n[01-16],big.json", gpus=1)
    cluster.export("n05.json")
    cluster.export("n[16-31],huge.json", gpus=1)

    assert cluster.check(cluster.node("N07.example.org")) == [MISSING]
    assert cluster.check(cluster.node("n05")) == []
    assert cluster.check(cluster.node("n40")) == []
    assert cluster.check(cluster.node("n16", gpus=1)) == [DOUBT]

    (cluster.folder / "n[1-.json").touch()
    assert cluster.check(cluster.node("n40")) == [UNREADABLE]
    assert "not a host list" in cluster.said


def test_a_torn_file_is_unknown_and_drains_no_node_for_being_of_another_model(cluster):
    cluster.export("gpu.json", gpus=2)
    (cluster.folder / "cpu.json").write_text('{"format": "hwfacts-base')

    assert cluster.check(cluster.node("n1")) == [UNREADABLE]
    assert "cpu.json" in cluster.said
    assert cluster.check(cluster.node("n2", gpus=1)) == [MISSING, UNREADABLE]


def test_a_folder_with_a_file_for_each_of_many_nodes_is_used_by_name_alone(cluster):
    cluster.export("n0.json", gpus=1)
    for number in range(1, 100):
        shutil.copy(cluster.folder / "n0.json", cluster.folder / f"n{number}.json")

    assert cluster.check(cluster.node("n77")) == [MISSING]
    assert cluster.check(cluster.node("n100")) == [UNREADABLE]
    assert "more than 64" in cluster.said


def test_the_daemon_follows_the_folder_and_a_share_that_is_away_changes_no_choice(cluster, daemon, tmp_path):
    cluster.export("cpu.json", model=XEON)
    node = daemon("--sysroot", cluster.node("n1", gpus=1), config=cluster.config.read_text())

    def becomes(findings):
        node.reload()
        wait_for(lambda: summary(node.json("/health")) == findings, findings)

    becomes([DOUBT])
    cluster.export("gpu.json", gpus=2)
    becomes([MISSING])

    away = cluster.folder.rename(tmp_path / "away")
    cluster.folder.mkdir()
    becomes([MISSING, UNREADABLE])
    away.replace(cluster.folder)
    becomes([MISSING])

    (cluster.folder / "gpu.json").write_text("")
    becomes([MISSING, UNREADABLE])
    cluster.export("gpu.json", gpus=1)
    becomes([])
