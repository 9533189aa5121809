"""`hwfacts events --from`: the forms in which people save a kernel log."""

import gzip
import json
import lzma
import re
from datetime import datetime, timedelta, timezone

import pytest

from support.machines import Machine
from support.programs import SHARED

LOST = "NVRM: Xid (PCI:0000:3b:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus."
PAGE_FAULT = "NVRM: Xid (PCI:0000:3b:00): 31, Ch 00000013"
LINK_DOWN = "nvidia-nvswitch{0}: SXid (PCI:0000:0{0}:00.0): 20034, Fatal, Link 48 LTSSM Fault Up"
TIME = "2024-12-22T13:00:05Z"
ONE_HOUR_EAST = {"TZ": "CET-1"}
SEVERITIES = ["none", "info", "warning", "critical"]


@pytest.fixture
def explain(hwfacts, tmp_path):
    def run(content, *arguments, **options):
        (tmp_path / "log").write_bytes(content if isinstance(content, bytes) else content.encode())
        return hwfacts("events", "--from", tmp_path / "log", *arguments, env=ONE_HOUR_EAST, **options)

    run.events = lambda *arguments: json.loads(run(*arguments, "--json").stdout)["events"]
    return run


def journal_entry(**fields):
    return json.dumps({"__REALTIME_TIMESTAMP": "1734872405000000", "_TRANSPORT": "kernel", "MESSAGE": LOST} | fields)


def test_real_logs_mean_what_they_are_labelled(hwfacts):
    if not (SHARED / "logs").is_dir():
        pytest.skip("the kernel logs in ../shared/logs are absent")

    for name, expected in json.loads((SHARED / "logs/expected.json").read_text()).items():
        events = hwfacts.json("events", "--from", SHARED / "logs" / name)["events"]
        worst = max(["none", *(event["severity"] for event in events)], key=SEVERITIES.index)
        assert worst in expected["worst"], name
        for wanted in expected["events"]:
            assert any(wanted.items() <= event.items() for event in events), name


def test_each_form_gives_the_same_event_and_only_the_time_that_it_has(explain):
    headers = {
        "": None,
        "    ": None,
        "[   12.500000] ": None,
        "[   12.500000] [ T1946] ": None,
        "[   12.500000 <    0.000100>] ": None,
        "<3>[   12.500000] ": None,
        "kern  :err   : [   12.500000] ": None,
        "\x1b[32m[   12.500000] \x1b[0m\x1b[33m": None,
        "[Dec22 14:00] ": None,
        "[  +0.000012] ": None,
        "[So Dez 22 14:00:05 2024] ": None,
        "3,415,12500000,-;": None,
        "kernel: ": None,
        "[   12.500000] node1 kernel: ": None,
        "déc. 22 14:00:05 node1 kernel: ": None,
        "[Sun Dec 22 14:00:05 2024] ": TIME,
        "kern  :warn  : 2024-12-22T15:00:05,000000+02:00 ": TIME,
        "2024-12-22T08:00:05-0500 node1 kernel: ": TIME,
        "2024-12-22T13:00:05.250000+00:00 node1.example.org kernel: [   12.500000] ": "2024-12-22T13:00:05.250Z",
        "Sun 2024-12-22 13:00:05 UTC node1 kernel: ": TIME,
        "Sun 2024-12-22 14:00:05 CET node1 kernel: ": TIME,
        "1734872405.000000 node1 kernel: ": TIME,
        "<3>1 2024-12-22T13:00:05Z node1 kernel - - - ": TIME,
    }
    logs = {header + LOST: time for header, time in headers.items()} | {journal_entry(): TIME}

    expected = {
        "kind": "error",
        "source": "xid",
        "code": "79",
        "subject": "gpu:0000:3b:00.0",
        "severity": "critical",
        "remedy": "reboot",
        "count": 1,
        "message": "Xid 79: the GPU has fallen off the bus",
    }

    for log, time in logs.items():
        [event] = explain.events(log)
        assert expected.items() <= event.items() and event["time"] == time, log


def test_repeats_span_from_the_first_to_the_last_in_either_order(explain):
    [event] = explain.events("".join(f"2024-12-22T13:00:0{second}Z node1 kernel: {LOST}\n" for second in (7, 5, 9)))

    assert (event["count"], event["time"], event["last_time"]) == (3, TIME, "2024-12-22T13:00:09Z")


def test_a_date_without_a_year_is_the_latest_such_day(explain):
    then = (datetime.now(timezone(timedelta(hours=1))) - timedelta(days=300)).replace(microsecond=0)
    result = explain(f"{then:%b %e %T} node1 kernel: {LOST}\n", "--json")

    assert datetime.fromisoformat(json.loads(result.stdout)["events"][0]["time"].replace("Z", "+00:00")) == then
    assert "gives no year" in result.stderr


def test_what_programs_wrote_is_no_event(explain):
    headers = [
        "12,415,12500000,-;",
        "<12>[   12.500000] ",
        "user  :warn  : [   12.500000] ",
        "Dec 22 14:00:05 node1 alice[77]: ",
        "Dec 22 14:00:05 node1 alice: kernel: ",
        "Dec 22 14:00:05 node1 kernel[77]: ",
        "Dec 22 14:00:05 ",
        "2024-12-22T13:00:05+00:00 node1 unknown: ",
        "[   12.500000] node1 alice[77]: kernel: ",
        "[   12.500000] app[77]: segfault at 0 ip 1 sp 2 error 4 in a\n               ",
    ]
    lines = [header + LOST for header in headers]
    lines += [journal_entry(_TRANSPORT="syslog"), journal_entry(SYSLOG_FACILITY="1")]

    assert explain.events("\n".join(lines)) == []


def test_files_as_windows_logrotate_and_crashes_leave_them(explain):
    text = f"[ 1.0] {PAGE_FAULT}\n[ 2.0] NVRM: The NVIDIA GPU 0000:3b:00.0\n       NVRM: fallen off the bus and\n"
    forms = [
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r\n").encode("utf-16"),
        b"\0" * 5000 + text.encode(),
        b"\xe9" * 100000 + b"\n" + text.encode(),
        text.replace(" ", "\N{NO-BREAK SPACE}"),
        gzip.compress(text.encode()),
        lzma.compress(text.encode()),
    ]

    for form in forms:
        assert [event["code"] for event in explain.events(form)] == ["31", "79"]


def test_standard_input_and_no_state(hwfacts):
    assert hwfacts.json("events", "--from", "-", input=LOST)["events"][0]["code"] == "79"
    assert not (hwfacts.folder / "state").exists()


def test_what_is_no_log_is_refused_with_the_reason(explain, hwfacts, tmp_path):
    assert "not text" in explain(bytes(range(256)) * 20, status=64).stderr
    assert "short-iso" in explain(f"_TRANSPORT=kernel\nMESSAGE={LOST}\n", status=64).stderr
    assert "cannot read" in explain(gzip.compress(LOST.encode() * 1000)[:-30], status=64).stderr
    assert "No such file" in hwfacts("events", "--from", tmp_path / "none", status=64).stderr
    assert "folder" in hwfacts("events", "--from", tmp_path, status=64).stderr
    assert "--since: 'soon' is not a time" in explain(LOST, "--since", "soon", status=64).stderr
    assert "empty" in explain("").stderr
    assert "no line of the log is the kernel's" in explain("Dec 22 14:00:05 node1 sshd[7]: hello\n").stderr


def test_events_are_oldest_first_and_chosen_by_time(explain):
    log = "".join(f"[Sun Dec {day} 23:30:00 2024] {PAGE_FAULT}\n" for day in (23, 21, 22))

    def days(*arguments):
        return [event["time"][8:10] for event in explain.events(log, *arguments)]

    assert days() == ["21", "22", "23"]
    assert days("--since", "2024-12-22", "--until", "2024-12-22") == ["22"]
    assert days("--since", "2024-12-22 23:31") == ["23"]
    assert "without a time are listed" in explain(LOST, "--since", "2h").stderr


def test_a_lost_gpu_is_blamed_whether_the_switches_speak_first_or_last(explain):
    switches = [LINK_DOWN.format(number) for number in range(4)]

    for lines in ([LOST, *switches], [*switches, LOST]):
        events = explain.events("".join(f"[ {second}.0] {line}\n" for second, line in enumerate(lines)))
        assert len(events) == 5
        assert [event["subject"] for event in events if event["severity"] != "info"] == ["gpu:0000:3b:00.0"]


def test_a_storm_is_counted_and_does_not_hide_the_fault_in_it(explain):
    repeats = "".join(f"[ {number}.0] {PAGE_FAULT}\n" for number in range(0, 3_000_000, 100))
    events = explain.events(repeats + LOST)
    assert len(events) < 3000 and sum(event["count"] for event in events) == 30001

    different = "".join(f"NVRM: Xid (PCI:{number:04x}:3b:00): 1, a\n" for number in range(5000))
    result = explain(different + LOST, "--json")
    assert json.loads(result.stdout)["events"][-1]["code"] == "79"
    assert "2000 are left out" in result.stderr


def test_the_sites_overrides_hold(explain, tmp_path):
    (tmp_path / "conf").write_text("[events]\nxid = 31:critical:inspect\n")
    event = explain.events(PAGE_FAULT, "--config", tmp_path / "conf")[0]

    assert (event["severity"], event["remedy"]) == ("critical", "inspect")


def test_people_get_the_list_and_what_to_do(explain):
    text = explain(f"[Sun Dec 22 14:00:05 2024] {PAGE_FAULT}\n[Sun Dec 22 14:00:06 2024] {LOST}\n").stdout

    assert re.search(r"2024-12-22 14:00:05 +info +xid +gpu:0000:3b:00.0 +1 +Xid 31", text)
    assert re.search(r"critical +gpu:0000:3b:00.0\n +Xid 79.*\n +Remedy +reboot the node\n$", text)
    assert "No fault of the hardware" in explain(PAGE_FAULT).stdout


def test_the_summary_joins_only_errors_that_are_close_in_time(explain):
    for seconds, parts in ((2, 1), (2000, 2)):
        log = f"[ 1.0] {LOST}\n[ {seconds}.0] NVRM: Xid (PCI:0000:4b:00): 74, NVLink: fatal error detected on link 1\n"
        assert explain(log).stdout.count("Remedy") == parts


def test_a_nodes_own_events_say_when_the_kernels_log_is_not_read(hwfacts, tmp_path):
    machine = Machine(tmp_path, sockets=1, cores=1)
    assert "kernel's log is not read" in hwfacts("events", "--sysroot", machine).stdout

    machine.write("proc/uptime", "100.0 100.0")
    machine.write("dev/kmsg", f"4,1,1000000,-;{LOST}\n")
    text = hwfacts("events", "--sysroot", machine, "--since", "2h").stdout
    assert "reboot the node" in text and "not read" not in text
    assert hwfacts("events", "--sysroot", machine, "--until", "2h").stdout.startswith("No events until")
