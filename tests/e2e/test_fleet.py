"""The rules, the dashboard and `hwfacts fleet`, on a real Prometheus."""

import contextlib
import json
import re
import shutil
import subprocess

import pytest

from support.calibration import summary_figures, write_calibration
from support.fleet import RULES, Fleet, is_compared
from support.fleet_model import Comparison
from support.machines import GIB, Machine
from support.programs import SOURCE, Daemon, free_port, run_hwfacts, wait_for
from support.prometheus import Prometheus, scrape_config

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")
DASHBOARD = json.loads((SOURCE / "packaging/grafana/hwfacts.json").read_text())


@pytest.mark.parametrize("action, files", [("check", RULES), ("test", [SOURCE / "tests/prometheus/rules.yml"])])
def test_promtool_passes_the_rules(action, files):
    result = subprocess.run(["promtool", action, "rules", *files], capture_output=True, text=True)
    assert result.returncode == 0 and "FAILED" not in result.stderr, result.stdout + result.stderr


def make_node(folder, name):
    """n3 is slow, n4 loses memory after it took its baseline, n5 has another BIOS, and big is of another class."""
    machine = Machine(folder / "tree", hostname=name, memory_bytes=256 * GIB, cores=16 if name == "big" else 4)
    machine.set_dmi(bios_version="2.1" if name == "n5" else "2.0")
    write_calibration(folder / "state", summary_figures(**({"memory_triad": 1.6e11} if name == "n3" else {})), machine)
    where = ["--sysroot", machine, "--state-dir", folder / "state"]
    run_hwfacts(folder, "check", *where)
    if name == "n4":
        machine.set_memory(192 * GIB)
    return Daemon(folder, *where)


@pytest.fixture(scope="module")
def small_fleet(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        names = ["n1", "n2", "n3", "n4", "n5", "big"]
        nodes = {name: stack.enter_context(make_node(tmp_path_factory.mktemp("f"), name)) for name in names}
        config = scrape_config([]) | {"rule_files": RULES}
        config["scrape_configs"][0]["static_configs"] = [
            {"targets": [f"127.0.0.1:{node.port}"], "labels": {"instance": name}} for name, node in nodes.items()
        ]
        prometheus = stack.enter_context(Prometheus(tmp_path_factory.mktemp("p"), config))
        wait_for(lambda: is_compared(prometheus, len(nodes)), "the rules", interval=0.3)
        yield prometheus


def test_fleet_names_the_odd_ones_among_real_daemons(small_fleet, hwfacts):
    fleet = hwfacts.json("fleet", "--prometheus", small_fleet.url, status=2)
    assert [entry["nodes"] for entry in fleet["classes"]] == [5, 1]
    assert [(entry["firmware"], entry["version"], entry["nodes"]) for entry in fleet["mixed_firmware"]] == [
        ("bios", "2.0", 4),
        ("bios", "2.1", 1),
    ]
    assert [(entry["instance"], entry["aspect"], round(entry["ratio"], 2)) for entry in fleet["outliers"]] == [
        ("n4", "memory_bytes", 0.75),
        ("n3", "memory", 0.8),
    ]
    assert {(entry["instance"], entry["code"]) for entry in fleet["findings"]} == {("n4", "memory_shrunk")}

    text = hwfacts("fleet", "--prometheus", small_fleet.url, status=2).stdout
    assert re.search(r"n3 +node +slow memory +80%", text)
    assert "too few to compare: big" in text and "bios 2.1 on 1" in text


def test_every_query_of_the_dashboard_has_an_answer(small_fleet):
    def filled(expression):
        return expression.replace("$class", ".*").replace("$node", "n3")

    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            assert small_fleet.query(filled(target["expr"])), panel["title"]
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert all(label in labels for labels, _ in small_fleet.query(filled(series)))


def test_the_dashboard_can_be_provisioned():
    source = DASHBOARD["templating"]["list"][0]
    assert (source["type"], source["query"], DASHBOARD["id"]) == ("datasource", "prometheus", None)
    assert len({panel["id"] for panel in DASHBOARD["panels"]}) == len(DASHBOARD["panels"])
    taken = []
    for panel in DASHBOARD["panels"]:
        assert panel["datasource"]["uid"] == "${%s}" % source["name"]
        x, y, width, height = (panel["gridPos"][key] for key in "xywh")
        taken += [(column, row) for column in range(x, x + width) for row in range(y, y + height)]
    assert len(taken) == len(set(taken)) and max(column for column, _ in taken) == 23


@pytest.mark.long
def test_all_twenty_faults_among_a_thousand_nodes_are_found_and_nothing_else(tmp_path_factory, hwfacts):
    folder = tmp_path_factory.mktemp("s")
    with Fleet(folder, seed=1) as fleet, Prometheus(folder / "prometheus", fleet.prometheus_config()) as prometheus:
        wait_for(lambda: is_compared(prometheus, 1000), "the rules", timeout=240, interval=1)
        report = hwfacts.json("fleet", "--prometheus", prometheus.url, status=1)
        limits = prometheus.query("class_level:hwfacts_speed_ratio:limit")
    modelled = sorted(Comparison(fleet).limits().values())
    assert sorted(limit for _, limit in limits) == pytest.approx(modelled, abs=0.002)
    assert len(fleet.planted) == 20
    assert {(entry["instance"], entry["part"]) for entry in report["outliers"]} == set(fleet.planted.items())


def test_no_answer_does_not_pass_for_a_healthy_fleet(daemon, hwfacts, tmp_path):
    node = daemon()
    assert "--prometheus" in hwfacts("fleet", status=64).stderr
    assert "cannot reach Prometheus" in hwfacts("fleet", "--prometheus", f"127.0.0.1:{free_port()}", status=3).stderr
    assert "Prometheus itself" in hwfacts("fleet", "--prometheus", node.url, status=3).stderr
    with Prometheus(tmp_path, scrape_config([node.port])) as prometheus:
        wait_for(lambda: prometheus.query("hwfacts_node_info"), "a scrape", interval=0.2)
        assert "rule_files" in hwfacts("fleet", "--prometheus", prometheus.url, status=3).stderr
