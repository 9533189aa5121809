"""`hwfacts fleet --prometheus`, on a real Prometheus, and that --hosts agrees with the rules."""

import contextlib
import json
import random
import re
import shutil

import pytest

from support.calibration import summary_figures, write_calibration
from support.fleet import NOISE, RULES, Fleet, is_compared, measured_figures
from support.fleet_model import Comparison
from support.machines import GIB, Machine
from support.many_nodes import Servers, answers, host_list
from support.programs import Daemon, free_port, run_hwfacts, wait_for
from support.prometheus import Prometheus, scrape_config

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")


def make_node(folder, name):
    """n3 is slow, n4 loses memory after it took its baseline, n5 has another BIOS, and big is of another class."""
    machine = Machine(folder / "tree", hostname=name, memory_bytes=256 * GIB, cores=16 if name == "big" else 4)
    machine.set_dmi(bios_version="2.1" if name == "n5" else "2.0")
    if name != "new":
        write_calibration(
            folder / "state", summary_figures(**({"memory_triad": 1.6e11} if name == "n3" else {})), machine
        )
    where = ["--sysroot", machine, "--state-dir", folder / "state"]
    run_hwfacts(folder, "check", *where)
    if name == "n4":
        machine.set_memory(192 * GIB)
    return Daemon(folder, *where)


@pytest.fixture(scope="module")
def small_fleet(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        names = ["n1", "n2", "n3", "n4", "n5", "big", "new"]
        nodes = {name: stack.enter_context(make_node(tmp_path_factory.mktemp("f"), name)) for name in names}
        config = scrape_config([]) | {"rule_files": RULES}
        config["scrape_configs"][0]["static_configs"] = [
            {"targets": [f"127.0.0.1:{node.port}"], "labels": {"instance": name}} for name, node in nodes.items()
        ] + [{"targets": [f"127.0.0.1:{free_port()}"], "labels": {"instance": "dead"}}]
        prometheus = stack.enter_context(Prometheus(tmp_path_factory.mktemp("p"), config))
        wait_for(lambda: is_compared(prometheus, len(nodes)), "the rules", interval=0.3)
        yield prometheus


def test_fleet_names_the_odd_ones_among_real_daemons(small_fleet, hwfacts):
    fleet = hwfacts.json("fleet", "--prometheus", small_fleet.url, status=2)
    assert [entry["nodes"] for entry in fleet["classes"]] == [6, 1]
    assert [(entry["firmware"], entry["version"], entry["nodes"]) for entry in fleet["mixed_firmware"]] == [
        ("bios", "2.0", 5),
        ("bios", "2.1", 1),
    ]
    assert [(entry["instance"], entry["aspect"], round(entry["ratio"], 2)) for entry in fleet["outliers"]] == [
        ("n4", "memory_bytes", 0.75),
        ("n3", "memory", 0.8),
    ]
    assert {(entry["instance"], entry["code"]) for entry in fleet["findings"]} == {("n4", "memory_shrunk")}

    assert (fleet["unreachable"], fleet["unmeasured"]) == (["dead"], ["new"])
    statuses = {node["name"]: node["status"] for node in fleet["nodes"] if node["status"] != "ok"}
    assert len(fleet["nodes"]) == 8 and statuses == {"dead": "unreachable", "n4": "critical"}

    text = hwfacts("fleet", "--prometheus", small_fleet.url, status=2).stdout
    assert re.search(r"n3 +node +slow memory +80%", text)
    assert "too few to compare: big" in text and "bios 2.1 on 1 (n5)" in text
    assert re.search(r"unreachable +1 +dead\n +never measured +1 +new", text)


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


def gpu_node(path, damage=None):
    machine = Machine(path, cores=2)
    for _ in range(2):
        machine.add_gpu()
    card = machine.add_infiniband("mlx5_0")
    if damage == "lanes":
        machine.set_link(card, generation=4, width=8)
    if damage == "port":
        machine.set_port("mlx5_0", state="1: DOWN")
        machine.set_memory(60 * GIB)
    return machine


@pytest.mark.long
def test_the_command_and_the_rules_find_the_same_outliers_close_to_the_limits(tmp_path, daemon, hwfacts):
    machines = [gpu_node(tmp_path / str(damage), damage) for damage in ("lanes", "port", None)]
    chance, nodes = random.Random(7), []
    facts = [hwfacts.json("show", "--sysroot", machine) for machine in machines]
    for number in range(30):
        figures, state = measured_figures(facts[-1]), tmp_path / f"state{number}"
        # Some figures of one part fall together, by about as much as the limits allow.
        device, letters = chance.choice(figures)["result"]["device"], chance.choice(["fp", "memory", "_to_", "triad"])
        fall = chance.uniform(0.78, 0.92)
        for result in (entry["result"] for entry in figures):
            falls = (result["device"] == device and letters in result["name"]) or (
                number == 5 and "latency" in result["name"]
            )
            result["value"] *= chance.gauss(1, NOISE) * (
                fall ** (-2 if "latency" in result["name"] else 1) if falls else 1
            )
            result["method"] = "newer" if number < 4 else result["method"]
        write_calibration(state, figures, fingerprint=facts[min(number, 2)]["calibration"]["fingerprint"])
        nodes.append(daemon("--sysroot", machines[min(number, 2)], "--state-dir", state))

    ports = [node.port for node in nodes]
    with Prometheus(tmp_path / "prometheus", scrape_config(ports) | {"rule_files": RULES}) as prometheus:
        wait_for(lambda: is_compared(prometheus, len(nodes)), "the rules", interval=0.3)
        recorded = hwfacts.json("fleet", "--prometheus", prometheus.url, status=1)
    asked = hwfacts.json("fleet", "--hosts", host_list(ports), "--timeout", "1min", status=1)

    def outliers(fleet):
        return {
            (each["instance"], each["part"], each["aspect"], each["kind"]): each["ratio"] for each in fleet["outliers"]
        }

    assert outliers(asked) == pytest.approx(outliers(recorded))
    aspects = {aspect for _, _, aspect, _ in outliers(asked)}
    assert aspects >= {
        "compute",
        "memory",
        "latency",
        "memory_bytes",
        "pcie_lanes",
        "pcie_generation",
        "infiniband_rate",
    }
    assert asked["classes"] == recorded["classes"] and asked["summary"] == recorded["summary"]


def recorded_answer(status="ok", measured=True, **more):
    """Answers the command's queries for a class of three nodes, of which the last has that STATUS."""

    def series(labels, value=1):
        return {"metric": labels, "value": [0, str(value)]}

    def answer(request):
        rows = []
        if "sort_desc%28class%3A" in request:
            rows = [series({"class": "c"}, 3)]
        if "hwfacts_health_status" in request:
            rows = [series({"instance": f"n{n}", "class": "c", "status": status if n == 2 else "ok"}) for n in range(3)]
        if "hwfacts_measured" in request:
            rows = [series({"instance": f"n{n}"}) for n in range(3 if measured else 2)]
        return json.dumps({"status": "success", "data": {"resultType": "vector", "result": rows}, **more}).encode()

    return answer


@pytest.mark.parametrize(
    "answer, status, words",
    [
        (recorded_answer(isPartial=False), 0, r"ok +3 +n\[0-2\]"),
        (recorded_answer(measured=False), 1, "never measured +1 +n2"),
        (recorded_answer("unknown"), 3, "unknown +1 +n2"),
        (recorded_answer("unreachable"), 3, "unreachable +1 +n2"),
        (recorded_answer(warnings=["store 7 is down"]), 3, "only a part of the fleet: store 7 is down"),
        (recorded_answer(isPartial=True), 3, "only a part of the fleet"),
    ],
)
def test_what_prometheus_does_not_know_decides_the_exit_status(hwfacts, answer, status, words):
    with Servers([answers(answer)]) as server:
        assert re.search(words, hwfacts("fleet", "--prometheus", f"127.0.0.1:{server.ports[0]}", status=status).stdout)


def test_a_token_is_sent_and_no_secret_is_printed(hwfacts, tmp_path):
    async def guarded(request, writer):
        allowed = "Authorization: Bearer s3cret\r\n" in request
        await (answers(recorded_answer()) if allowed else answers(b"", "401 Unauthorized"))(request, writer)

    (tmp_path / "token").write_text("s3cret\n")
    with Servers([guarded]) as server:
        url = f"http://127.0.0.1:{server.ports[0]}"
        hwfacts("fleet", "--prometheus", url, "--token-file", tmp_path / "token")
        hwfacts("fleet", "--prometheus", url, env={"HWFACTS_PROMETHEUS_TOKEN": "s3cret"})
        assert "wants authentication" in hwfacts("fleet", "--prometheus", url, status=3).stderr
        refused = hwfacts("fleet", "--prometheus", url, env={"HWFACTS_PROMETHEUS_TOKEN": "old"}, status=3).stderr
        assert "refuses the token" in refused and "old" not in refused
        assert (
            "one word"
            in hwfacts("fleet", "--prometheus", url, env={"HWFACTS_PROMETHEUS_TOKEN": "a\r\nb"}, status=64).stderr
        )

    dead = f"127.0.0.1:{free_port()}"
    for arguments in (
        ["--prometheus", f"http://me:s3cret@{dead}"],
        ["--prometheus", f"me:s3cret@{dead}"],
        [f"--promethus=http://me:s3cret@{dead}"],
        [f"http://me:s3cret@{dead}"],
    ):
        result = hwfacts("fleet", *arguments, status=None)
        assert result.returncode in (3, 64) and result.stderr and "s3cret" not in result.stderr
