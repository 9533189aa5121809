"""The export formats other than Slurm's, read by their real consumers."""

import http.client
import json
import re
import subprocess
from datetime import datetime, timedelta, timezone

import pytest

from support.calibration import figure, summary_figures, write_calibration
from support.programs import MACHINES, SHARED, exchange, find_program, free_port, wait_for
from support.standins import StandIns, h100, nvidia_machine

FORMATS = ["clustercockpit", "slurm", "gres", "slurm-extra", "nfd", "htcondor", "hwloc"]
LABEL_WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


def require(program):
    return find_program(program) or pytest.skip(f"{program} is not installed")


def without_comments(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


@pytest.fixture(scope="module")
def subcluster_schema():
    jsonschema = pytest.importorskip("jsonschema")
    folder = SHARED / "facts" / "clustercockpit"
    if not folder.is_dir():
        pytest.skip("ClusterCockpit's schema in ../shared/facts/clustercockpit is absent")
    subcluster = json.loads((folder / "cluster.schema.json").read_text())["properties"]["subClusters"]["items"]
    for rate in ("flopRateScalar", "flopRateSimd", "memoryBandwidth"):
        subcluster["properties"][rate]["properties"]["unit"] = json.loads((folder / "unit.schema.json").read_text())
    return jsonschema.Draft202012Validator(subcluster)


def test_route_and_command_give_the_same_document(daemon, hwfacts):
    node = daemon()
    node.wait_for_probes()

    for name in FORMATS:
        response = node.request(f"/export/{name}?name=thin&nodes=n[01-16]")
        printed = hwfacts("export", name, "--name", "thin", "--nodes", "n[01-16]", "--url", node.url).stdout
        assert response.status == 200
        assert without_comments(printed) == without_comments(response.text)


def test_flags_override_the_sites_settings_for_one_request(daemon, hwfacts):
    node = daemon(config="[export]\nnodes = n[01-16]\nsite-features = rack7\n")
    line = hwfacts("export", "slurm", "--nodes", "other", "--url", node.url).stdout

    assert line.startswith("NodeName=other ") and line.endswith(",rack7\n")
    assert node.request("/export/slurm").text.startswith("NodeName=n[01-16] ")


def test_mistakes_are_named(daemon, hwfacts):
    response = daemon().request("/export/slurm?nodes=n1%0AState=DOWN")

    assert response.status == 400 and "not a host list" in response.json()["error"]
    assert "did you mean 'slurm'" in hwfacts("export", "slrum", status=64).stderr
    refused = hwfacts("export", "clustercockpit", "--nodes", "n_1", "--local", status=64)
    assert "ClusterCockpit cannot read" in refused.stderr
    assert "slurm or gres" in hwfacts("export", "nfd", "--diff", "gres.conf", status=64).stderr


@pytest.mark.parametrize("name", MACHINES)
def test_clustercockpit_accepts_every_recorded_machine(name, hwfacts, recorded, subcluster_schema):
    result = hwfacts("export", "clustercockpit", "--nodes", "n1", "--sysroot", recorded(name))
    subcluster = json.loads(result.stdout)
    expected = json.loads((SHARED / "machines" / "expected.json").read_text())[name]
    topology = subcluster["topology"]

    subcluster_schema.validate(subcluster)
    if "counts" in expected:
        assert len(topology["node"]) == expected["counts"]["threads"]
    for groups in (topology["socket"], topology["memoryDomain"], topology["core"]):
        assert all(groups) and sorted(sum(groups, [])) == topology["node"]
    if "gpus" in expected:
        ids = ["0000" + address.upper() for address in expected["gpus"]]
        assert [gpu["id"] for gpu in topology.get("accelerators", [])] == ids
    assert "value" not in subcluster["flopRateSimd"] and "hwfacts calibrate" in result.stderr


def test_clustercockpit_gets_scalar_simd_and_read_rates(hwfacts, subcluster_schema):
    write_calibration(hwfacts.folder / "state", summary_figures(fp64_scalar=9.4e9))
    result = hwfacts("export", "clustercockpit", "--nodes", "n1", "--local")
    subcluster = json.loads(result.stdout)

    subcluster_schema.validate(subcluster)
    assert [subcluster[key]["value"] for key in ("flopRateScalar", "flopRateSimd", "memoryBandwidth")] == [
        9.4,
        1600,
        240,
    ]
    assert "not measured" not in result.stderr


@pytest.mark.parametrize("fault", [{"quality": "disturbed"}, {"quality": "limited"}, {"partial": True}])
def test_clustercockpit_gets_no_rate_from_a_busy_node_or_a_part_of_one(fault, hwfacts):
    write_calibration(hwfacts.folder / "state", [figure("fp64_scalar", 1e11), figure("fp64_simd", 1e12, **fault)])
    subcluster = json.loads(hwfacts("export", "clustercockpit", "--nodes", "n1", "--local").stdout)

    assert subcluster["flopRateScalar"]["value"] == 100
    assert "value" not in subcluster["flopRateSimd"]


@pytest.mark.parametrize("name", [None, *MACHINES])
def test_lstopo_loads_the_xml(name, hwfacts, recorded, tmp_path):
    machine = ["--sysroot", recorded(name)] if name else ["--local"]
    (tmp_path / "node.xml").write_text(hwfacts("export", "hwloc", *machine).stdout)
    command = [require("lstopo-no-graphics"), "--input", tmp_path / "node.xml", "--disallowed", "--only", "pu"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)

    assert result.stderr == ""
    assert len(result.stdout.splitlines()) == hwfacts.json("show", "topology", *machine)["counts"]["threads"]


@pytest.fixture
def condor_status(tmp_path):
    """Gives the ads in a text that meet a constraint, as HTCondor reads them."""
    program = require("condor_status")

    def read(ad, constraint):
        (tmp_path / "ad").write_text(ad)
        command = [program, "-ads", tmp_path / "ad", "-constraint", constraint, "-json"]
        result = subprocess.run(command, env={"CONDOR_CONFIG": "ONLY_ENV"}, capture_output=True, text=True, check=True)
        return json.loads(result.stdout or "[]")

    return read


def test_htcondor_reads_the_ad_and_chooses_by_it(hwfacts, condor_status):
    write_calibration(hwfacts.folder / "state", summary_figures(memory_triad=381e9))
    ad = hwfacts("export", "htcondor", "--local").stdout
    capabilities = hwfacts.json("show", "capabilities", "--local")
    wanted = f'hwfacts_triad_gbs >= 350 && member("{capabilities["feature"][0]}", hwfacts_feature)'

    [parsed] = condor_status(ad, wanted)
    assert set(parsed) == {line.split()[0] for line in ad.splitlines()}
    assert parsed["hwfacts_cores"] == capabilities["cores"]
    assert condor_status(ad, "hwfacts_triad_gbs >= 400") == []


@pytest.mark.parametrize("name", MACHINES)
def test_htcondor_reads_the_ad_of_every_recorded_machine(name, hwfacts, recorded, condor_status):
    ad = hwfacts("export", "htcondor", "--sysroot", recorded(name)).stdout

    [parsed] = condor_status(ad, "hwfacts_cores >= 1")
    assert set(parsed) == {line.split()[0] for line in ad.splitlines()}


def test_htcondor_takes_any_cpu_name_for_text(hwfacts, condor_status, tmp_path):
    name = 'Odd \\" || true "CPU" \\'
    xml = tmp_path / "odd.xml"
    subprocess.run([require("lstopo-no-graphics"), "--input", "package:1 core:1 pu:1", xml], check=True)
    subprocess.run([require("hwloc-annotate"), xml, xml, "package:0", "info", "CPUModel", name], check=True)

    [parsed] = condor_status(hwfacts("export", "htcondor", "--sysroot", xml).stdout, "true")
    assert parsed["hwfacts_cpu_model"] == name.replace("\\", "/")


@pytest.mark.parametrize("name", MACHINES)
def test_the_labels_of_every_recorded_machine_are_legal(name, hwfacts, recorded):
    labels = without_comments(hwfacts("export", "nfd", "--sysroot", recorded(name)).stdout)

    assert any("/cores=" in label for label in labels)
    for label in labels:
        assert re.fullmatch(f"hwfacts.feature.node.kubernetes.io/{LABEL_WORD}={LABEL_WORD}", label)


def test_the_kept_nfd_file_keeps_its_gpu_labels_until_a_new_daemon_knows_the_gpus(daemon, tmp_path):
    standins = StandIns(tmp_path / "libraries", faults={"nvmlInit_v2": "hang"}, **nvidia_machine(h100()))
    labels, metrics = tmp_path / "hwfacts", tmp_path / "hwfacts.prom"
    labels.write_text("from before")
    config = f"[files]\nnfd = {labels}\ntextfile = {metrics}\n"
    node = daemon("--probe-timeout", "10min", config=config, env=standins.env)

    for _ in range(2):
        wait_for(metrics.exists, "the other file")
        metrics.unlink()
    assert labels.read_text() == "from before"

    node.stop()
    standins.change(faults={})
    daemon(config=config, env=standins.env)
    text = wait_for(lambda: (text := labels.read_text()) != "from before" and text, "the labels")
    assert "/gpu_model=" in text


def test_a_kept_file_that_cannot_be_written_is_logged_and_tried_again(daemon, tmp_path):
    path = tmp_path / "absent" / "hwfacts"
    node = daemon(config=f"[files]\nnfd = {path}\n")
    wait_for(lambda: f"cannot write {path}: No such file or directory; make its directory" in node.log, "the warning")

    path.parent.mkdir()
    node.reload()
    wait_for(path.exists, "the file")


def test_the_kept_nfd_file_is_replaced_whole_and_its_health_expires(daemon, tmp_path):
    path = tmp_path / "hwfacts"
    node = daemon(config=f"[files]\nnfd = {path}\n")
    wait_for(path.exists, "the file")

    with path.open() as reader:
        node.config.write_text(f"[files]\nnfd = {path}\n[export]\nname = thin\n")
        node.reload()
        wait_for(lambda: "/name=thin\n" in path.read_text(), "the new label")
        *labels, expiry, health = reader.read().splitlines()
    assert f"hwfacts.feature.node.kubernetes.io/cores={node.json('/capabilities')['cores']}" in labels
    assert not any("name=thin" in label for label in labels)
    assert "/health=" in health
    moment = datetime.strptime(expiry, "# +expiry-time=%Y-%m-%dT%H:%M:%S%z")
    assert timedelta(minutes=10) < moment - datetime.now(timezone.utc) <= timedelta(minutes=15)
    assert [each.name for each in tmp_path.iterdir() if not each.name.startswith(".")] == ["hwfacts"]


@pytest.fixture
def node_exporter(tmp_path):
    """Gives a function that scrapes a node_exporter, which reads the text files in tmp_path."""
    port = free_port()
    command = [require("prometheus-node-exporter"), f"--web.listen-address=127.0.0.1:{port}"]
    command += ["--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={tmp_path}"]

    def scrape():
        try:
            return exchange(http.client.HTTPConnection("127.0.0.1", port, timeout=60), "/metrics").text
        except ConnectionRefusedError:
            return ""

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        yield scrape
        process.kill()


def test_node_exporter_serves_every_series_of_the_kept_text_file(daemon, node_exporter, tmp_path, tmp_path_factory):
    def names(text):
        return sorted(line.split("{")[0].split()[0] for line in text.splitlines() if line.startswith("hwfacts_"))

    def scrape_if_complete():
        text = node_exporter()
        return names(text) == names(node.request("/metrics").text) and text

    folder = tmp_path_factory.mktemp("d")
    write_calibration(folder / "state", summary_figures())
    node = daemon(folder=folder, config=f"[files]\ntextfile = {tmp_path}/hwfacts.prom\n")
    node.wait_for_probes()

    text = wait_for(scrape_if_complete, "node_exporter to serve what the daemon does", interval=0.2)
    assert "node_textfile_scrape_error 0\n" in text
    assert "hwfacts_measured_memory_triad_bytes_per_second 2e+11\n" in text
