"""`hwfacts fleet` and `hwfacts diff` without Prometheus: what they name, and what they leave alone."""

import csv
import io
import random
import re

import pytest

from support.browser import chromium
from support.delivery import DEFECTS, NAMES, delivery
from support.many_nodes import document, host_list, save
from support.programs import run_hwfacts

MARKUP = "=1+1,\"<img src=x onerror=alert(1)>'\x1b[2J\n</td><script>document.title='run'</script>"


def alike(count, prefix="n", **options):
    return [document(f"{prefix}{number:02}", **options) for number in range(1, count + 1)]


def problems(fleet):
    return {node["name"]: [each["message"] for each in node["problems"]] for node in fleet["nodes"] if node["problems"]}


@pytest.fixture
def compare(hwfacts, tmp_path):
    return lambda documents, status, command="fleet": hwfacts.json(
        command, "--from", save(tmp_path / "nodes", documents), status=status
    )


def causes_in(text):
    lines = re.search(r"^Problems\n(.*?)(\n\n|\Z)", text, re.M | re.S)[1].splitlines()
    return sorted(line.split(None, 1) for line in lines)


@pytest.mark.long
def test_one_command_names_the_fifteen_defects_of_forty_nodes_and_no_healthy_node(hwfacts, tmp_path):
    (saved := tmp_path / "saved").mkdir()
    with delivery(tmp_path) as ports:
        asked = hwfacts("fleet", "--hosts", host_list(ports.values()), "--timeout", "1min", status=3).stdout
        for name, port in ports.items():
            shown = run_hwfacts(tmp_path, "show", "--json", "--url", f"127.0.0.1:{port}", status=None)
            (saved / f"{name}.json").write_text(shown.stdout)
    read = hwfacts("fleet", "--from", saved, status=3).stdout

    for text in (asked.replace(f"127.0.0.1:{ports['n39']}", "n39"), read):
        assert [name for name, _ in causes_in(text)] == list(DEFECTS)
        for name, cause in causes_in(text):
            assert re.search(DEFECTS[name][1], cause), (name, cause)
        assert re.search(rf"^  ok +{len(NAMES) - len(DEFECTS)} ", text, re.M)

    differences = hwfacts.json("diff", "--from", saved, status=3)["differences"]
    assert {each["values"][0]["hosts"] for each in differences} == set(DEFECTS) - {"n36", "n39"}


def test_a_mixed_cluster_with_noise_has_no_problem_and_no_difference(compare):
    chance = random.Random(1)
    nodes = alike(30, "cpu") + alike(6, "gpu", gpus=8, gib=1024) + alike(4, "half", gpus=4, gib=1024)
    nodes += alike(5, "thin", gib=384) + [document("fat", gib=2048), document("login", cores=16, threads=32, gib=256)]
    for node in nodes:
        node["calibration"]["summary"]["memory_triad_bytes_per_second"] *= chance.gauss(1, 0.02)
        node["topology"]["memory_bytes"] -= chance.randrange(1 << 30)
    fleet = compare(nodes, 0)
    assert [each["instance"] for each in fleet["uncompared"]] == ["login", "fat"]
    assert compare(nodes, 0, "diff")["differences"] == []


@pytest.mark.parametrize(
    "usual, odd, cause",
    [
        ({}, {"threads": 64}, "SMT is off; on 9 others it is on"),
        ({"threads": 64}, {}, "SMT is on; on 9 others it is off"),
        ({}, {"cores": 56, "threads": 112}, "number of cores is 56; on 9 others it is 64"),
        ({}, {"gib": 448}, "usable memory is 448 GiB; on 9 others it is 512 GiB"),
        ({}, {"gib": 384}, "usable memory is 384 GiB; on 9 others it is 512 GiB"),
        ({"gpus": 8}, {"gpus": 7}, "GPU is missing; on 9 others it is H100"),
        ({"gpus": 2}, {"gpus": 1}, "GPU is missing; on 9 others it is H100"),
    ],
)
def test_a_node_with_a_class_of_its_own_is_held_to_the_class_that_it_nearly_is(compare, usual, odd, cause):
    fleet = compare([*alike(9, **usual), document("odd", **odd), *alike(12, "other", cores=128, threads=256)], 1)
    assert problems(fleet) == {"odd": [cause]}
    assert fleet["classes"][-1]["compared_with"] == fleet["classes"][1]["class"] and fleet["uncompared"] == []


def with_modules(name, count, **sections):
    modules = [{"locator": f"A{number}", "size_bytes": 32 << 30} for number in range(count)]
    return document(name, gib=32 * count, devices={"dimms": modules}, **sections)


def test_a_smaller_build_of_the_same_machine_is_no_problem(compare):
    nodes = [with_modules(f"n{number}", 24) for number in range(9)] + [with_modules("small", 16)]
    nodes += alike(9, "gpu", gpus=4, gib=1024) + alike(2, "pair", gpus=2, gib=1024)
    assert problems(compare(nodes, 0)) == {}


def test_the_memory_of_one_socket_is_no_smaller_build(compare):
    odd = with_modules("odd", 12, health={"advice": [{"code": "memory_unbalanced", "message": "uneven"}]})
    assert list(problems(compare([odd, *(with_modules(f"n{number}", 24) for number in range(9))], 1))) == ["odd"]


def test_a_class_that_the_operator_names_stays_apart(compare):
    assert problems(compare([*alike(9), document("odd", threads=64, health={"class": "no-smt"})], 0)) == {}


@pytest.mark.parametrize(
    "odd, status",
    [
        ({"health": {"status": "warning"}}, 1),
        ({"calibration": {"summary": {}, "state": "blocked", "reason": "a job runs"}}, 1),
        ({"test": {"verdict": "fail"}}, 1),
        ({"test": {"verdict": "unknown", "burn_in": True, "outcome": "stopped"}}, 1),
        ({"health": {"status": "unknown"}}, 3),
        ({"health": {"status": "critical"}}, 2),
    ],
)
def test_the_worst_node_decides_the_exit_status(compare, odd, status):
    assert list(problems(compare([*alike(3), document("odd", **odd)], status))) == ["odd"]


def with_bios(version, names):
    return [document(name, devices={"system": {"bios_version": version}}) for name in names]


def test_diff_puts_the_minority_first_and_an_even_split_blames_nobody(compare, hwfacts, tmp_path):
    nodes = with_bios("2.0", ["n1", "n2", "n3"]) + with_bios("1.0", ["n9", "n10", "n11"]) + with_bios("0.9", ["n5"])
    assert list(problems(compare([*nodes, document("unknown")], 1))) == ["n5"]
    text = hwfacts("diff", "--from", tmp_path / "nodes", status=1).stdout
    assert re.search(r"firmware +BIOS version +0\.9 +1 +n5\n +1\.0 +3 +n\[9-11\]\n +2\.0 +3 +n\[1-3\]\n", text)


def with_cards(name, *cards):
    """Each is (model, lanes, firmware), and takes the next bus."""
    devices = [
        {"pci_address": f"0000:{bus:02x}:00.0", "kind": "nvme" if "SSD" in model else "network", "model": model}
        | {"pcie": {"generation": 4, "width": lanes}, "firmware_version": firmware}
        for bus, (model, lanes, firmware) in enumerate(cards)
    ]
    return document(name, devices={"devices": devices})


def test_cards_are_compared_with_their_like_wherever_they_have_moved(compare):
    fast, slow, drive = ("CX7", 16, "28"), ("I350", 4, "1.6"), ("SSD A", 4, "a1")
    nodes = [with_cards(f"n{number}", fast, slow, drive) for number in range(5)]
    nodes += [with_cards("lacks", slow, drive), with_cards("more", slow, fast, slow, drive)]
    nodes += [
        with_cards("other-drive", fast, slow, ("SSD B", 4, "b7")),
        with_cards("moved", slow, ("CX7", 8, "28"), drive),
    ]
    assert problems(compare(nodes, 1)) == {
        "lacks": ["network card is missing; on 8 others it is CX7"],
        "moved": ["PCIe link is Gen4 x8; on 7 others it is Gen4 x16"],
    }
    differing = {each["values"][0]["hosts"] for each in compare(nodes, 1, "diff")["differences"]}
    assert differing == {"lacks", "more", "other-drive", "moved"}


def test_an_idle_gpu_has_no_slower_link(compare):
    nodes = alike(5, gpus=1)
    for node, (generation, busy) in zip(nodes, [(5, True), (5, True), (5, None), (1, False), (2, True)]):
        node["gpus"]["gpus"][0] |= {"busy": busy, "pcie": {"generation": generation, "width": 16}}
    assert problems(compare(nodes, 1)) == {"n05": ["PCIe link is Gen2 x16; on 3 others it is Gen5 x16"]}


def test_an_idle_gpu_is_held_to_the_lanes_of_other_idle_ones(compare):
    nodes = alike(4, gpus=1)
    for node, width in zip(nodes, [16, 16, 8, 16]):
        node["gpus"]["gpus"][0]["pcie"] = {"generation": 1, "width": width}
    assert problems(compare(nodes, 1)) == {"n03": ["PCIe link is x8 at rest; on 3 others it is x16 at rest"]}


@pytest.fixture
def hostile(tmp_path):
    result = {"name": "memory_triad", "device": "node", "value": 4e11, "peak": 5e11, "quality": "good"}
    passes = [{"name": "fma", "subject": f"package:{number}", "verdict": "pass"} for number in range(2)]
    failure = {"name": "memory", "subject": "numa:1", "verdict": "fail", "message": MARKUP}
    finding = {"code": "test_failed", "severity": "critical", "subject": MARKUP, "message": MARKUP}
    advice = {"code": "memory_channels_empty", "subject": "memory", "message": "8 of 24 channels are empty"}
    nodes = alike(
        3, calibration={"results": [result]}, test={"verdict": "pass", "tests": passes}, health={"advice": [advice]}
    )
    nodes += [
        document(
            "n04", test={"verdict": "fail", "tests": [failure]}, health={"status": "critical", "findings": [finding]}
        )
    ]
    folder = save(tmp_path / "nodes", [*nodes, document("n05")])
    (folder / "n05.json").write_text((folder / "n05.json").read_text().replace("n05", "@SUM(A1)"))
    (folder / "dead.json").touch()
    return folder


def test_the_csv_has_a_row_for_each_node_and_no_formula(hwfacts, hostile):
    text = hwfacts("fleet", "--from", hostile, "--csv", status=2).stdout
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(text))}
    assert list(rows) == ["'@SUM(A1)", "dead", "n01", "n02", "n03", "n04"] and "\x1b" not in text
    assert not any(cell.lstrip()[:1] in set("=+-@") for row in rows.values() for cell in row.values())
    assert rows["n04"]["problems"].startswith("'=1+1,\"<img") and rows["dead"]["status"] == "unreachable"
    assert (float(rows["n01"]["memory_triad_peak"]), rows["n01"]["test"]) == (5e11, "pass")


def test_a_report_that_cannot_be_written_still_leaves_the_answer(hwfacts, hostile, tmp_path):
    result = hwfacts("fleet", "--from", hostile, "--report", tmp_path / "absent/report.html", status=3)
    assert "cannot write" in result.stderr and "n04" in result.stdout and "\x1b" not in result.stdout


@pytest.mark.long
def test_the_report_stands_alone_in_a_browser_and_text_stays_text(hwfacts, hostile, tmp_path):
    hwfacts("fleet", "--from", hostile, "--report", tmp_path / "report.html", status=2)
    browser = chromium()
    browser.get((tmp_path / "report.html").as_uri())

    def text(selector):
        return browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)

    assert browser.execute_script("return document.querySelectorAll('script, img, [src], a').length") == 0
    assert "passed: fma" in text("[data-node=n01]") and "never tested" in text("[data-node='@SUM(A1)']")
    assert 'memory on numa:1: fail, =1+1,"<img src=x' in text("[data-node=n04]")
    assert "80% of 500 GB/s" in text("#figures") and "8 of 24 channels" in text("#advice")
    assert "dead.json cannot be used" in text("#problems")
