"""`hwfacts export` and `hwfacts match` on many nodes, and the check of gres.conf."""

import copy
import json
import re

import pytest

from support.machines import GIB, Machine
from support.programs import SHARED, free_port, run_hwfacts
from support.slurm import Slurm

MIB = 1 << 20


def gpu_machine(path, gpus=4):
    machine = Machine(path, cores=4, memory_bytes=64 * GIB)
    for index in range(gpus):
        machine.add_gpu(numa_node=index // 2)
    return machine


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    """The facts of each kind of node."""
    folder = tmp_path_factory.mktemp("kinds")
    machines = {
        "cpu": Machine(folder / "cpu", cores=8, memory_bytes=256 * MIB, model="AMD EPYC 9554 64-Core Processor"),
        "gpu": gpu_machine(folder / "gpu"),
        "three-gpus": gpu_machine(folder / "three", gpus=3),
        "two-gpus": gpu_machine(folder / "two", gpus=2),
    }
    return {
        name: json.loads(run_hwfacts(folder, "show", "--json", "--sysroot", m).stdout) for name, m in machines.items()
    }


class Nodes:
    def __init__(self, path, kinds):
        self.path, self.kinds = path, kinds
        path.mkdir()

    def add(self, name, kind, change=lambda facts: None):
        facts = copy.deepcopy(self.kinds[kind])
        facts["topology"]["hostname"] = f"{name}.example.org"
        change(facts)
        (self.path / f"{len(list(self.path.iterdir()))}.json").write_text(json.dumps(facts))


def less_memory(mib):
    return lambda facts: facts["topology"].update(memory_bytes=facts["topology"]["memory_bytes"] - mib * MIB)


def critical(facts):
    finding = {"code": "wrong_result", "severity": "critical", "subject": "core:1", "message": "core:1 is wrong"}
    facts["health"].update(status="critical", findings=[finding])


@pytest.fixture
def nodes(kinds, tmp_path):
    made = Nodes(tmp_path / "nodes", kinds)
    for number in 3, 1, 2:
        made.add(f"n{number}", "cpu")
    for number in range(1, 9):
        made.add(f"gpu{number:02}", "gpu", less_memory(number))
    return made


def test_like_nodes_share_a_line_with_the_least_memory(hwfacts, nodes):
    lines = hwfacts("export", "slurm", "--memory-margin", "0", "--from", nodes.path).stdout.splitlines()

    assert [line.split()[0] for line in lines] == ["NodeName=gpu[01-08]", "NodeName=n[1-3]"]
    assert f"RealMemory={64 * 1024 - 8} Gres=gpu:h100:4" in lines[0]


@pytest.mark.parametrize("format", ["slurm", "gres", "clustercockpit"])
def test_degraded_nodes_are_left_out_and_named(format, hwfacts, nodes):
    whole = hwfacts("export", format, "--from", nodes.path).stdout
    nodes.add("gpu09", "gpu", critical)
    nodes.add("gpu10", "three-gpus")
    nodes.add("gpu11", "gpu", less_memory(8 * 1024))
    nodes.add("x\nPartitionName=evil", "cpu")
    result = hwfacts("export", format, "--from", nodes.path, status=1)

    assert result.stdout == whole
    assert re.findall(r"left out (\w+)", result.stderr) == ["gpu09", "gpu10", "gpu11", "x"]
    assert "gpu09: core:1 is wrong" in result.stderr


@pytest.mark.parametrize("kind, count", [("two-gpus", 1), ("three-gpus", 3)])
def test_what_may_be_a_smaller_kind_of_node_stays_in_with_a_note(kind, count, hwfacts, nodes):
    for number in range(9, 13):
        nodes.add(f"gpu{number:02}", "gpu")
    for number in range(count):
        nodes.add(f"small{number}", kind)
    result = hwfacts("export", "slurm", "--from", nodes.path)

    assert "NodeName=small" in result.stdout
    assert re.search(r"small\S+: taken for a smaller kind of node: it has . GPUs", result.stderr)


def test_a_name_that_two_nodes_have_is_left_out(hwfacts, nodes):
    nodes.add("n2", "gpu")
    result = hwfacts("export", "slurm", "--from", nodes.path, status=1)

    assert "NodeName=n[1,3] " in result.stdout and "n2: several nodes have this name" in result.stderr


def test_the_real_controller_accepts_a_whole_cluster(hwfacts, nodes, tmp_path_factory):
    def export(name):
        return hwfacts("export", name, "--from", nodes.path).stdout

    folder = tmp_path_factory.mktemp("s")
    gpu_line, cpu_line = export("slurm").splitlines()
    lines = f"{gpu_line} NodeAddr=127.0.0.1 State=DOWN\n{cpu_line.replace('n[1-3]', 'n1')}"

    with Slurm(folder, lines, "GresTypes=gpu\nSlurmdParameters=config_overrides", export("gres")) as slurm:
        shown = slurm.run("scontrol", "--oneliner", "show", "node", "gpu[01-08]").stdout.splitlines()
        assert len(shown) == 8 and all("CPUTot=16" in line and "Gres=gpu:h100:4" in line for line in shown)
        assert not re.search(r"error: .*(gres|conf)", slurm.log, re.I)
        assert (
            "no NodeName line"
            in hwfacts("export", "slurm", "--diff", slurm.conf, "--from", nodes.path, status=1).stdout
        )


def test_cluster_json_has_a_subcluster_for_each_kind_with_its_median_rates(hwfacts, nodes):
    for number, rate in (4, 1e12), (5, 2e12), (6, 2.1e12):
        nodes.add(f"n{number}", "cpu", lambda f: f["calibration"]["summary"].update(fp64_simd_flops_per_second=rate))
    cluster = json.loads(hwfacts("export", "clustercockpit", "--name", "alex", "--from", nodes.path).stdout)

    assert cluster["name"] == "alex"
    assert [(each["nodes"], each["flopRateSimd"].get("value")) for each in cluster["subClusters"]] == [
        ("gpu[01-08]", None),
        ("n[1-6]", 2000),
    ]
    folder = SHARED / "facts" / "clustercockpit"
    if not folder.is_dir():
        pytest.skip("ClusterCockpit's schema in ../shared/facts/clustercockpit is absent")
    schema = (folder / "cluster.schema.json").read_text().replace("embedfs://unit.schema.json", "#/$defs/unit")
    unit = {key: value for key, value in json.loads((folder / "unit.schema.json").read_text()).items() if key != "$id"}
    pytest.importorskip("jsonschema").Draft202012Validator({**json.loads(schema), "$defs": {"unit": unit}}).validate(
        cluster
    )


@pytest.mark.parametrize("format", ["slurm", "gres"])
def test_what_was_exported_agrees(format, hwfacts, nodes, tmp_path):
    (tmp_path / "conf").write_text(hwfacts("export", format, "--from", nodes.path).stdout)

    assert (
        "agrees with the 11 nodes"
        in hwfacts("export", format, "--diff", tmp_path / "conf", "--from", nodes.path).stdout
    )


@pytest.mark.parametrize("gres, status", [("gpu:h100:4(S:0-1)", 0), ("gpu:4(S:0,1),shard:8", 0), ("gpu:3(S:0)", 1)])
def test_the_sockets_that_scontrol_shows_in_gres_are_passed_over(gres, status, hwfacts, nodes, tmp_path):
    conf = tmp_path / "slurm.conf"
    conf.write_text(hwfacts("export", "slurm", "--from", nodes.path).stdout.replace("gpu:h100:4", gres))
    hwfacts("export", "slurm", "--diff", conf, "--from", nodes.path, status=status)


def test_a_name_that_reads_as_an_option_stays_out_of_a_host_list(hwfacts, nodes):
    nodes.add("-x", "cpu")
    assert hwfacts("match", "gpus=0", "--from", nodes.path).stdout == "n[1-3]\n"


def test_a_difference_stands_once_with_its_nodes(hwfacts, nodes, tmp_path):
    conf = tmp_path / "slurm.conf"
    conf.write_text(
        "NodeName=DEFAULT Sockets=2 ThreadsPerCore=2\n"
        "NodeName=gpu[01-08] CoresPerSocket=4 RealMemory=65532 Gres=gpu:4 Features=rack1,gpu_amd,gpu_nvidia,zen3,zen4\n"
        "NodeName=n[1-2,7-9] CoresPerSocket=8 RealMemory=250\n"
    )
    result = hwfacts("export", "slurm", "--diff", conf, "--from", nodes.path, status=1)

    assert sorted(result.stdout.replace(str(conf), "F").splitlines()) == [
        "F: n3: no NodeName line lists the node",
        "F:2: gpu[01-08]: Features has gpu_amd, but the node has nvidia",
        "F:2: gpu[01-08]: Features has zen3, but the node has Zen 4",
        "F:2: gpu[05-08]: RealMemory is 65532, but the node has 65528 MiB, so Slurm will not accept it",
    ]
    assert "also lists n[7-9]" in result.stderr


@pytest.fixture(scope="module")
def four_gpus(tmp_path_factory):
    return gpu_machine(tmp_path_factory.mktemp("gpus"))


@pytest.mark.parametrize(
    "text, message",
    [
        ("Name=gpu File=/dev/nvidia[0-3]", "agrees"),
        ("AutoDetect=nvml\r\nName=mps Count=400", "agrees"),
        (
            "name=gpu file=/dev/nvidia0,/dev/nvidia1 cores=[0-3]\nNodeName=node[01-09] Name=gpu File=/dev/nvidia[2,3]",
            "agrees",
        ),
        ("NodeName=other Name=gpu File=/dev/nvidia[0-3]", "the number of GPUs is 0, but the node has 4"),
        ("AutoDetect=nvml\nNodeName=node01 AutoDetect=off", "AutoDetect finds none"),
        ("Name=gpu File=/dev/nvidia[1-4]", ":1: File has /dev/nvidia4, but that is no GPU of the node"),
        ("Name=gpu File=/dev/nvidia[0-2]\nName=gpu File=/dev/nvidia2", ":2: /dev/nvidia2 is listed again"),
        ("Name=gpu Count=2 File=/dev/nvidia[0-3]", "Count is 2, but File has 4"),
        ("Name=gpu Type=a100 File=/dev/nvidia[0-3]", "Type is a100, but the node has nvidia_h100"),
        ("Name=gpu File=/dev/nvidia[0-3] Cores=0-3", "Cores is 0-3, but /dev/nvidia2 is near cores 4-7"),
        ("Name=gpu File=/dev/nvidia[0-3] Cores=0-3,8-11", "one whole socket or of the node, which has 2 x 4"),
        ("Name=gpu File=/dev/nvidia[0-60000]", "no list of devices"),
    ],
)
def test_gres_conf_is_checked(text, message, hwfacts, four_gpus, tmp_path):
    (tmp_path / "gres.conf").write_text(text)
    result = hwfacts("export", "gres", "--diff", tmp_path / "gres.conf", "--sysroot", four_gpus, status=None)

    assert message in result.stdout and result.returncode == (message != "agrees")


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("export nfd", "use slurm, gres or clustercockpit"),
        ("export slurm --nodes n1", "leave out --nodes"),
        ("match coress>=1", "cores"),
    ],
)
def test_a_mistake_is_named(arguments, message, hwfacts, nodes):
    assert message in hwfacts(*arguments.split(), "--from", nodes.path, status=64).stderr


def test_the_line_of_a_degraded_node_comes_with_a_warning(hwfacts, tmp_path):
    machine = Machine(tmp_path / "machine")
    export = ["export", "slurm", "--nodes", "n[1-9]", "--sysroot", machine, "--state-dir", tmp_path / "state"]

    assert "degraded" not in hwfacts(*export).stderr
    machine.set_offline([3, 11])
    assert "this node is degraded" in hwfacts(*export).stderr


def test_the_fabric_is_known_from_the_document_of_an_earlier_daemon(hwfacts, nodes):
    card = {"kind": "infiniband", "infiniband_ports": [{"device": "mlx5_0", "port": 1, "link_layer": "InfiniBand"}]}
    nodes.add("old", "cpu", lambda facts: facts["devices"].update(devices=[card]))
    assert hwfacts("match", "fabric=infiniband", "--from", nodes.path).stdout == "old\n"


def test_match_prints_a_host_list(hwfacts, nodes):
    assert hwfacts("match", "gpus>=4", "--from", nodes.path).stdout == "gpu[01-08]\n"
    assert hwfacts("match", "gpus>=5", "--from", nodes.path, status=1).stdout == ""
    assert hwfacts.json("match", "gpus=0", "--from", nodes.path)["matching"] == [f"n{i}.example.org" for i in (1, 2, 3)]


def test_a_node_that_does_not_answer_is_named_and_fails_the_command(daemon, hwfacts, tmp_path):
    ports = [daemon("--sysroot", Machine(tmp_path / name, cores=1, hostname=name)).port for name in ("n1", "n2")]
    dead = f"127.0.0.1:{free_port()}"
    hosts = ["--hosts", ",".join([dead, *(f"127.0.0.1:{port}" for port in ports)])]

    for command, start in (["match", "cores>=2"], "n[1-2]\n"), (["export", "slurm"], "NodeName=n[1-2] "):
        result = hwfacts(*command, *hosts, status=3)
        assert result.stdout.startswith(start) and dead in result.stderr
    answer = hwfacts.json("match", "cores>=3", *hosts, status=3)
    assert (answer["matching"], answer["not_matching"], answer["unreachable"]) == ([], ["n1", "n2"], [dead])
