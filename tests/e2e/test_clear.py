"""hwfacts clear."""

import os
import re
import subprocess

import pytest

from support.programs import BIN, SOURCE
from support.watched import WatchedNode

THP = "sys/kernel/mm/transparent_hugepage/enabled"
CLOCK_FILE = "sys/devices/system/clocksource/clocksource0/current_clocksource"
CLOCK = "setting_changed:host:clock_source"
HUGE_PAGES = "setting_changed:host:transparent_huge_pages"


def names(findings):
    return [f"{each['code']}:{each['subject']}" for each in findings]


@pytest.fixture
def node(tmp_path, hwfacts):
    node = WatchedNode(tmp_path)
    node.machine.write(THP, "[always] madvise never")
    node.machine.write(CLOCK_FILE, "tsc")
    node.findings = lambda: names(hwfacts.json("check", *node.options, status=None)["findings"])
    assert node.findings() == []
    return node


def test_clear_ends_one_finding_until_it_happens_anew(node, hwfacts):
    node.machine.write(CLOCK_FILE, "hpet")
    node.machine.write(THP, "always madvise [never]")
    assert re.search(rf"cleared +{CLOCK}\n", hwfacts("clear", f"{CLOCK}: ", *node.options).stdout)

    health = hwfacts.json("check", *node.options, status=1)
    assert names(health["findings"]) == [HUGE_PAGES]
    assert names(health["silenced"]) == [CLOCK] and health["silenced"][0]["cleared_at"]
    assert "hpet" in hwfacts("baseline", "compare", *node.options, status=1).stdout

    node.machine.write(CLOCK_FILE, "acpi_pm")
    assert node.findings() == [CLOCK, HUGE_PAGES]


def test_clear_says_what_is_wrong_with_its_argument(node, hwfacts):
    node.machine.write(CLOCK_FILE, "hpet")
    assert "an argument is missing" in hwfacts("clear", *node.options, status=64).stderr
    assert "did you mean 'setting_changed'" in hwfacts("clear", "seting_changed:x", *node.options, status=64).stderr
    assert "host:clock" in hwfacts("clear", "setting_changed:host:clock", *node.options).stderr
    assert node.findings() == [CLOCK]


def test_a_daemon_clears_on_its_control_socket_alone(node, daemon, hwfacts):
    node.lose_gpu()
    served, finding = daemon(*node.options), f"gpu_missing:gpu:{node.GPU}"
    assert "socket" in hwfacts("clear", finding, "--url", served.url, status=3).stderr
    assert served.json("/health")["status"] == "critical"
    assert hwfacts.json("clear", finding, "--url", served.control_url)["status"] == "ok"
    served.stop()
    assert node.findings() == []


def test_bash_completes_the_findings_of_the_daemon(node, daemon):
    library = "/usr/share/bash-completion/bash_completion"
    if not os.path.exists(library):
        pytest.skip("bash-completion is not installed")
    node.lose_gpu()
    script = f"""
        . {library}; . {SOURCE}/packaging/completion/hwfacts.bash
        COMP_WORDS=({BIN}/hwfacts clear gpu_missing : g) COMP_CWORD=4 COMP_LINE='{BIN}/hwfacts clear gpu_missing:g'
        COMP_POINT=${{#COMP_LINE}}; _hwfacts; echo "${{COMPREPLY[@]}}"
    """
    offered = subprocess.run(["bash", "-c", script], env=daemon(*node.options).env, capture_output=True, text=True)
    assert offered.stdout == f"gpu:{node.GPU}\n"
