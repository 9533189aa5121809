"""A real Prometheus scrapes the daemon, and runs the rules and the dashboard's queries. So does vmalert."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.calibration import SUMMARY, figure, write_calibration
from support.fleet import RULES
from support.machines import GIB, Machine
from support.programs import SOURCE, Daemon, find_program, free_port, run_hwfacts, wait_for
from support.prometheus import Prometheus, VictoriaMetrics, check_metrics, scrape_config
from support.stored_test import write_test

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")
DASHBOARD = json.loads((SOURCE / "packaging/grafana/hwfacts.json").read_text())


def test_prometheus_scrapes_metrics_and_a_section_and_answers_a_query(daemon, hwfacts, tmp_path):
    node = daemon()
    hwfacts("calibrate", "--quick", "--url", node.control_url, status=None)
    config = scrape_config([node.port])
    config["scrape_configs"] += scrape_config([node.port], job_name="section", metrics_path="/topology")[
        "scrape_configs"
    ]

    with Prometheus(tmp_path, config) as prometheus:
        wait_for(lambda: len(prometheus.query("hwfacts_cpu_threads")) == 2, "both scrapes", interval=0.2)
        threads = node.json("/topology")["counts"]["threads"]
        assert prometheus.query("sum(hwfacts_cpu_threads)") == [({}, 2 * threads)]
        assert [labels["class"] for labels, _ in prometheus.query("hwfacts_node_info")] == [
            node.json("/health")["class"]
        ]
    check_metrics(node.request("/metrics").text)


@pytest.mark.parametrize("name", ["epyc-9555-h200", "xeon-e5-2680-pci", "phone-mt6799", "s390-lpar"])
def test_promtool_accepts_the_metrics_of_other_machines(daemon, recorded, name):
    assert 0 < len(check_metrics(daemon("--sysroot", recorded(name)).request("/metrics").text)) <= 600


@pytest.mark.parametrize(
    "action, files",
    [("check", RULES), pytest.param("test", sorted(SOURCE.glob("tests/prometheus/*.yml")), marks=pytest.mark.long)],
)
def test_promtool_passes_the_rules(action, files):
    result = subprocess.run(["promtool", action, "rules", *files], capture_output=True, text=True)
    assert result.returncode == 0 and "FAILED" not in result.stderr, result.stdout + result.stderr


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


GPU, CARD = "0000:40:00.0", "0000:50:00.0"
FIGURES = SUMMARY | {"fp64_scalar": 5.5e10, "fp64_simd": 2.2e11, "fp32_simd": 4.4e11}


class Node(Machine):
    def __init__(self, folder, name):
        super().__init__(folder / "tree", cores=2, hostname=name, memory_bytes=250 * GIB)
        self.add_gpu(address=GPU)
        self.add_infiniband("mlx5_0", address=CARD)
        self.set_settings()
        self.folder, self.state = folder, folder / "state"
        self.options = ["--sysroot", self, "--state-dir", self.state]

    def measure(self, speed=1, far_memory=1):
        """far_memory is the speed of NUMA node 1 alone."""
        figures = [figure("host_to_device", 5e10, f"gpu:{GPU}")]
        for name, value in FIGURES.items():
            values = {"node": value / speed if name == "memory_latency" else value * speed}
            if name in ("memory_read", "memory_triad"):
                values = {"numa:0": value * speed / 2, "numa:1": value * speed * far_memory / 2}
                values["node"] = sum(values.values())
            figures += [figure(name, each, device, earlier=[each] * 3) for device, each in values.items()]
        write_calibration(self.state, figures, self)

    def lose_memory(self):
        self.set_memory(188 * GIB)
        self.measure(far_memory=0.5)

    def power_down(self):
        self.set_settings(governor="powersave")
        self.measure(0.7)


# The one alert for a fault that the node had when it took its baseline, and for one that came later.
DELIVERED = {
    "slow": (lambda node: node.measure(0.8), "HwfactsSlowerThanClass", r"of node is at 80%.* is \d.*class has \d"),
    "slow-numa": (lambda node: node.measure(far_memory=0.6), "HwfactsFinding", "slow for numa:1.*60GB/s.*100GB/s"),
    "down": (lambda node: node.set_port("mlx5_0", "1: DOWN"), "HwfactsLessThanClass", "It has 0, and the class 50G"),
    "1x": (lambda node: node.set_port("mlx5_0", rate="100 Gb/sec (1X NDR)"), "HwfactsLessThanClass", "at 25%"),
    "no-card": (lambda node: node.remove_device(CARD), "HwfactsLessThanClass", "infiniband_cards"),
    "gen3": (lambda node: node.set_link(CARD, generation=3), "HwfactsFinding", "pcie_link_degraded"),
    "new": (lambda node: (node.state / "calibration.json").unlink(), "HwfactsNeverMeasured", "no figures"),
    "sags": (lambda node: write_test(node.state, verdict="fail"), "HwfactsTestFailed", "failed"),
}
LATER = {
    "slowed": (lambda node: node.measure(0.7), "HwfactsFinding", "slow for node.*154Gflop/s.*Also slow:numa:0"),
    "shrunk": (Node.lose_memory, "HwfactsFinding", "memory_shrunk"),
    "governor": (Node.power_down, "HwfactsFinding", "setting_changed.*Remedy: configure"),
    "no-gpu": (lambda node: node.remove_device(GPU), "HwfactsFinding", "gpu_missing"),
    "cable": (lambda node: node.set_port("mlx5_0", "1: DOWN"), "HwfactsFinding", "infiniband_port_degraded"),
}
HEALTHY = ["n1", "n2", "n3", "old-bios", "old-card"]
# An alert of a class goes by its firmware.
EXPECTED = {name: fault[1:] for name, fault in (DELIVERED | LATER).items()} | {
    "dead": ("HwfactsDaemonDown", "does not answer"),
    "bios": ("HwfactsMixedFirmware", "old-bios has 0.9"),
    "card": ("HwfactsMixedFirmware", "old-card has 28.0"),
}


def make_node(folder, name):
    node = Node(folder, name)
    node.measure()
    if name == "old-bios":
        node.set_dmi(bios_version="0.9")
        node.set_offline([], microcode="0x1")
    elif name == "old-card":
        node.write("sys/class/infiniband/mlx5_0/fw_ver", "28.0")
    elif name in DELIVERED:
        DELIVERED[name][0](node)
    elif name in LATER:
        run_hwfacts(folder, "check", *node.options)
        LATER[name][0](node)
    return Daemon(folder, *node.options)


@pytest.fixture(scope="module")
def delivery(tmp_path_factory):
    """The configuration that scrapes real daemons with one fault each. Its alerts wait for nothing."""
    with contextlib.ExitStack() as stack:
        names = [*HEALTHY, *DELIVERED, *LATER]
        ports = {name: stack.enter_context(make_node(tmp_path_factory.mktemp("f"), name)).port for name in names}
        config = scrape_config([]) | {"rule_files": []}
        config["scrape_configs"][0]["static_configs"] = [
            {"targets": [f"127.0.0.1:{port}"], "labels": {"instance": name}}
            for name, port in (ports | {"dead": free_port()}).items()
        ]
        for path in map(Path, RULES):
            hasty = tmp_path_factory.mktemp("r") / path.name
            hasty.write_text(re.sub(r"(?m)^ +for: .*\n", "", path.read_text()))
            config["rule_files"].append(str(hasty))
        yield config


def differences(server):
    """Between the alerts and EXPECTED. vmalert may write the text of a finding before its figures are recorded."""
    rules, wrong, seen = server.rules(), [], []
    for rule in rules:
        for alert in [alert for alert in rule.get("alerts") or [] if alert["state"] == "firing"]:
            labels, text = alert["labels"], "{summary} {description}".format(**alert["annotations"])
            seen.append(labels.get("instance") or labels.get("firmware", "").split(":")[0])
            name, pattern = EXPECTED.get(seen[-1], (None, ""))
            if name == "HwfactsFinding" and isinstance(server, VictoriaMetrics):
                pattern = pattern.split(".*")[0]
            if name != rule["name"] or not re.search(pattern, text) or seen.count(seen[-1]) > 1:
                wrong.append((rule["name"], labels, text))
    return wrong + [rule["lastError"] for rule in rules if rule.get("lastError")] + sorted(set(EXPECTED) - set(seen))


def wait_for_one_alert_each(server):
    with contextlib.suppress(TimeoutError):
        return wait_for(lambda: not differences(server), "the alerts", timeout=180, interval=0.5)
    wrong = differences(server)
    assert not wrong, "\n".join(map(str, wrong))


@pytest.fixture(scope="module")
def prometheus(delivery, tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("p"), delivery) as server:
        yield server


@pytest.mark.long
def test_each_fault_gives_one_alert_and_a_healthy_node_none(prometheus):
    wait_for_one_alert_each(prometheus)


@pytest.mark.long
def test_every_query_of_the_dashboard_has_an_answer(prometheus):
    def ask(expression):
        return prometheus.query(expression.replace("$class", ".*").replace("$node", "slow"))

    # These nodes have neither screening, nor logged errors, nor known memory channels.
    absent = ["hwfacts_screening_", "hwfacts_errors_total", "hwfacts_memory_peak_"]
    wait_for_one_alert_each(prometheus)
    for target in [target for panel in DASHBOARD["panels"] for target in panel["targets"]]:
        if not ask(target["expr"]) and not any(name in target["expr"] for name in absent):
            wait_for(lambda: ask(target["expr"]), target["expr"], timeout=20, interval=0.5)
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert all(label in labels for labels, _ in ask(series))


@pytest.mark.long
def test_vmalert_comes_to_the_same_alerts(delivery, tmp_path):
    if not find_program("vmalert"):
        pytest.skip("VictoriaMetrics is not installed")
    with VictoriaMetrics(tmp_path, delivery) as server:
        wait_for(lambda: server.query("hwfacts_node_info"), "a scrape", interval=0.5)
        wait_for_one_alert_each(server)
