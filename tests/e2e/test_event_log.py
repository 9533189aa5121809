"""The log of events and the findings that come of it, on recordings whose kernel log grows."""

import json
import os
import random
import re
import resource
import shutil
import signal
import socket
import sys
import time
from datetime import datetime, timedelta, timezone

import pytest

from support.hangs import hanging
from support.kernel_log import KernelLog, aer, edac, xid
from support.machines import Machine
from support.programs import SHARED, wait_for
from support.prometheus import check_metrics
from support.watched import WatchedNode

GPU = WatchedNode.GPU
DAY = 86400


@pytest.fixture
def node(tmp_path, hwfacts):
    """check() gives the findings as 'SEVERITY CODE:SUBJECT REMEDY'."""
    node = WatchedNode(tmp_path)
    node.kernel = KernelLog(node.machine)
    node.check = lambda: brief(hwfacts.json("check", *node.options, status=None))
    node.events = lambda *options: hwfacts.json("events", *node.options, *options)["events"]
    return node


def brief(health):
    return [f"{f['severity']} {f['code']}:{f['subject']} {f['remedy']}" for f in health["findings"]]


def errors(events):
    """How often each 'SOURCE CODE SUBJECT' happened."""
    counts = {}
    for event in events:
        if event["kind"] == "error":
            key = f"{event['source']} {event['code']} {event['subject']}"
            counts[key] = counts.get(key, 0) + event["count"]
    return counts


def served_errors(daemon):
    return errors(daemon.json("/events")["events"])


def total(daemon, severity):
    samples = daemon.samples("hwfacts_events_total")
    return next(value for labels, value in samples if labels == {"kind": "error", "severity": severity})


def test_a_record_reaches_health_events_and_metrics_and_can_be_cleared(node, daemon):
    served = node.serve(daemon).daemon
    assert served.json("/events")["kernel_log_readable"] and total(served, "critical") == 0

    node.kernel.write(xid(GPU, 79), priority=12)
    node.kernel.write(xid(node.first_gpu, 13), xid(GPU, 48), xid(GPU, 63), xid(GPU, 94), xid(GPU, 45))
    assert wait_for(lambda: brief(served.json("/health")), "the finding") == [
        f"critical hardware_error:gpu:{GPU} reset"
    ]
    assert f"xid 79 gpu:{GPU}" not in served_errors(served)
    assert total(served, "critical") == 1
    assert served.samples("hwfacts_health_finding_remedy") == [
        ({"code": "hardware_error", "subject": f"gpu:{GPU}", "remedy": "reset"}, 1)
    ]
    check_metrics(served.request("/metrics").text)

    assert served.request("/clear?finding=hardware_error", "POST").status == 403
    assert served.request("/clear", control=True).headers["Allow"] == "POST"
    assert served.post("/clear").status == served.post("/clear?finding=hardware_eror").status == 400
    assert "no finding matches" in served.post("/clear?finding=slow").headers["Hwfacts-Note"]
    assert served.post(f"/clear?finding=hardware_error:gpu:{GPU}").json()["status"] == "ok"
    served.stop(signal.SIGKILL)
    assert served.start().json("/health")["status"] == "ok"

    node.kernel.write(xid(GPU, 48))
    wait_for(lambda: served.json("/health")["status"] == "critical", "the fault to happen anew")
    findings = [event["severity"] for event in served.json("/events")["events"] if event["kind"] == "finding"]
    assert findings == ["critical", "info", "critical"]


def test_a_reboot_cures_a_fault_once_and_then_only_a_replacement_does(node):
    node.kernel.write(xid(GPU, 79))
    assert node.check() == [f"critical hardware_error:gpu:{GPU} reboot"]
    node.kernel.reboot()
    assert node.check() == []
    node.kernel.write(xid(GPU, 79))
    assert node.check() == [f"critical hardware_error:gpu:{GPU} replace"]
    node.kernel.reboot()
    assert node.check() == [f"critical hardware_error:gpu:{GPU} replace"]
    (node.state / "events.jsonl").unlink()
    assert node.check() == [f"critical hardware_error:gpu:{GPU} replace"]

    node.lose_gpu()
    node.mend()
    node.kernel.reboot()
    assert node.check() == []
    changes = [event for event in node.events() if event["kind"] == "change"]
    assert (f"gpu:{GPU}", "uuid") in [(event["subject"], event["code"]) for event in changes]


@pytest.mark.parametrize("command", [["clear", "hardware_error"], ["baseline", "accept"]])
def test_an_operator_ends_a_lasting_fault_and_its_history(node, hwfacts, command):
    node.kernel.write(edac("DIMM_A1"), xid(GPU, 79))
    node.check()
    hwfacts(*command, *node.options)
    assert node.check() == []
    node.kernel.reboot()
    assert node.check() == []
    node.kernel.write(xid(GPU, 79))
    assert node.check() == [f"critical hardware_error:gpu:{GPU} reboot"]


def test_errors_are_put_on_the_parts_that_suffer(node, hwfacts):
    drive = node.machine.add_nvme("nvme0")
    unused = node.machine.add_device("1022:14ab", 0x0604)
    gpus = {gpu["pci_address"]: gpu for gpu in hwfacts.json("show", "gpus", *node.options)["gpus"]}
    node.kernel.write(aer(gpus[GPU]["pcie"]["port"]), aer(node.switch), aer(unused))
    node.kernel.write("nvme nvme0: Disabling device after reset failure: -19")

    assert sorted(node.check()) == [
        f"critical hardware_error:gpu:{GPU} reboot",
        f"critical hardware_error:pci:{node.switch} reboot",
        f"critical hardware_error:pci:{drive} reboot",
        f"warning hardware_error:pci:{unused} inspect",
    ]
    node.kernel.wait(DAY)
    assert len(node.check()) == 3


def test_a_fatal_error_above_a_switch_is_not_blamed_on_the_gpus_behind_it(node, hwfacts):
    gpus = hwfacts.json("show", "gpus", *node.options)["gpus"]
    behind = [g["pci_address"] for g in gpus if node.switch in [h["downstream"] for h in g["pcie"]["upstream_hops"]]]
    node.kernel.write(aer(node.switch), *(xid(address, 79) for address in behind))

    assert behind
    assert node.check() == [f"critical hardware_error:pci:{node.switch} reboot"]


def test_a_gpu_that_is_gone_is_one_finding_and_its_error_keeps_its_uuid(node):
    uuid = "GPU-00000000-0000-0000-0000-000000000001"
    node.check()
    node.kernel.write(xid(GPU, 79))
    node.lose_gpu()
    assert [finding.split()[1] for finding in node.check()] == [f"gpu_missing:gpu:{GPU}"]
    assert [event["part_id"] for event in node.events() if event["kind"] == "error"] == [uuid]


def test_corrected_errors_are_judged_by_the_log_where_no_counter_has_them(node):
    node.kernel.write(edac("DIMM_A1", "CE", 150), edac("DIMM_A2", "CE", 150), *[aer(node.card, "Corrected")] * 300)
    assert node.check() == []
    node.kernel.write(edac("DIMM_A1", "CE", 150), *[aer(node.card, "Corrected")] * 10_000)
    assert [finding.rsplit(" ", 1)[0] for finding in node.check()] == [
        "warning error_rate:dimm:DIMM_A1",
        f"warning error_rate:pci:{node.card}",
    ]


def test_the_driver_can_take_its_call_for_a_reset_back(node):
    def action(old, new):
        node.kernel.write(xid(GPU, 154, f"GPU recovery action changed from {old} to {new}"))
        return node.check()

    assert action("0x0 (None)", "0x3 (Drain P2P)") == [f"critical hardware_error:gpu:{GPU} reset"]
    assert action("0x3 (Drain P2P)", "0x0 (None)") == []
    assert action("0x0 (None)", "0x3 (Drain P2P)") == [f"critical hardware_error:gpu:{GPU} reset"]


def test_a_record_is_never_older_than_the_last_look_or_boot(node):
    node.kernel.wait(9 * DAY)
    node.check()
    node.kernel.write(aer(node.card, "Uncorrected (Non-Fatal)"), ago=8 * DAY)
    assert node.check() == [f"warning hardware_error:pci:{node.card} inspect"]
    node.kernel.reboot()
    node.kernel.write(xid(GPU, 13), ago=60)
    assert [event["kind"] for event in node.events()] == ["boot", "error", "finding", "boot", "error"]


def test_a_log_that_starts_anew_is_read_where_no_boot_id_tells(node):
    (node.machine.path / "proc/sys/kernel/random/boot_id").unlink()
    for numbers in ([13, 13], [31], [43]):
        node.kernel.path.write_text("")
        node.kernel.sequence = 0
        node.kernel.write(*(xid(GPU, number) for number in numbers))
        node.check()
    assert errors(node.events()) == {f"xid 13 gpu:{GPU}": 2, f"xid 31 gpu:{GPU}": 1, f"xid 43 gpu:{GPU}": 1}


def test_a_warning_expires_while_nothing_else_happens(node, daemon):
    node.kernel.wait(2 * DAY)
    node.kernel.write(aer(node.card, "Uncorrected (Non-Fatal)"), ago=DAY - 1)
    served = node.serve(daemon, config="[node]\nrefresh = 1d\n").daemon
    wait_for(lambda: served.json("/health")["status"] == "ok", "the warning to expire")
    assert served_errors(served) == {f"aer nonfatal pci:{node.card}": 1}


def test_events_are_chosen_by_time_and_changes_are_seen_across_a_stop(node, daemon):
    node.kernel.wait(10 * DAY)
    node.kernel.write(xid(GPU, 31), ago=7 * DAY)
    node.kernel.write(xid(GPU, 13), ago=DAY)
    node.check()
    node.machine.set_dmi(bios_version="2.0")
    served = node.serve(daemon).daemon

    def codes(since, until):
        times = [f"{datetime.now(timezone.utc) - timedelta(days=days):%FT%TZ}" for days in (since, until)]
        return [event["code"] for event in served.json("/events?since={}&until={}".format(*times))["events"]]

    assert codes(11, -1) == ["boot", "31", "13", "bios"]
    assert codes(8, 6) == ["31"]
    assert codes(6, 2) == []
    assert "since" in served.request("/events?since=soon").json()["error"]
    assert served.request("/events?snice=2h").status == 400


def test_lost_records_half_lines_and_a_log_that_appears_late(node, daemon):
    shutil.rmtree(node.kernel.path.parent)
    served = node.serve(daemon).daemon
    assert served.json("/events")["kernel_log_readable"] is False and served.json("/health")["status"] == "ok"

    node.kernel.path.parent.mkdir()
    node.kernel.write(xid(GPU, 13))
    node.kernel.sequence += 40
    record = node.kernel.record(xid(GPU, 31))
    node.kernel.append("x" * 100_000 + "\n\0\xff\n" + record[:-32])
    wait_for(lambda: served_errors(served), "the first record")
    node.kernel.append(record[-32:])
    expected = {f"xid 13 gpu:{GPU}": 1, "kmsg lost node": 40, f"xid 31 gpu:{GPU}": 1}
    wait_for(lambda: served_errors(served) == expected, "the second record")
    assert served.json("/health")["status"] == "ok"


def test_a_storm_keeps_the_one_real_fault_and_every_count(node, daemon):
    served = node.serve(daemon).daemon
    records = [xid(f"0000:{number % 199:02x}:{number % 31:02x}.0", 43) for number in range(150_000)]
    records[70_000] = xid(GPU, 79)
    for first in range(0, len(records), 10_000):
        node.kernel.write(*records[first : first + 10_000])
    wait_for(lambda: total(served, "info") == len(records) - 1, "the end of the storm")

    served.stop()
    assert brief(served.start().json("/health")) == [f"critical hardware_error:gpu:{GPU} reboot"]
    assert total(served, "info") == len(records) - 1
    assert len(served.json("/events")["events"]) <= 1000
    assert len(served.samples("hwfacts_errors_total")) <= 24


@pytest.mark.parametrize("rounds", [8, pytest.param(150, marks=pytest.mark.long)])
def test_nothing_counts_twice_or_is_lost_across_kills_torn_lines_and_the_command(node, daemon, hwfacts, rounds):
    chance = random.Random(14)
    served = node.serve(daemon).daemon
    file = node.state / "events.jsonl"
    written = 0
    for _ in range(rounds):
        for _ in range(chance.randrange(1, 4)):
            node.kernel.write(xid(GPU, chance.choice([13, 43, 119])))
            written += 1
            time.sleep(chance.random() * 0.03)
        if chance.random() < 0.3:
            assert sum(errors(node.events()).values()) == written
        served.stop(signal.SIGKILL)
        if chance.random() < 0.4 and file.exists():
            os.truncate(file, file.stat().st_size - chance.randrange(1, 100))
        if chance.random() < 0.3:
            assert sum(errors(node.events()).values()) == written
        served.start()
        assert sum(served_errors(served).values()) == written
    assert total(served, "info") + total(served, "critical") == written


def test_events_wait_in_memory_while_the_disk_is_full(node, daemon):
    served = node.serve(daemon).daemon
    file = node.state / "events.jsonl"
    wait_for(file.exists, "the first write")
    _, hard = resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (file.stat().st_size + 100, hard))
    node.kernel.write(xid(GPU, 79))
    wait_for(lambda: "events stay in memory" in served.log, "the failed write")
    assert served.json("/health")["status"] == "critical"
    assert all(json.loads(line) for line in file.read_text().splitlines())

    resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    served.reload()
    wait_for(lambda: "events.jsonl is written again" in served.log, "the repeated write")
    served.stop(signal.SIGKILL)
    node.kernel.reboot()
    assert errors(node.events()) == {f"xid 79 gpu:{GPU}": 1}


def test_a_fault_is_found_while_the_file_hangs_and_is_written_afterwards(node, daemon):
    served = node.serve(daemon, config="[node]\nfile-timeout = 300ms\n").daemon
    file = node.state / "events.jsonl"
    wait_for(file.exists, "the first write")
    try:
        with hanging(served.process.pid, file, "fdatasync"):
            node.kernel.write(xid(GPU, 13))
            wait_for(lambda: "unknown source_timeout:source:events" in str(brief(served.json("/health"))), "the hang")
            node.kernel.write(xid(GPU, 79))
            wait_for(lambda: served.json("/health")["status"] == "critical", "the finding")
    except PermissionError as error:
        pytest.skip(f"this user may not trace the daemon: {error}")
    wait_for(lambda: "Xid 79" in file.read_text(), "the write")
    served.stop(signal.SIGKILL)
    assert errors(node.events()) == {f"xid 13 gpu:{GPU}": 1, f"xid 79 gpu:{GPU}": 1}


def test_real_logs_drain_a_node_only_where_their_labels_say_so(tmp_path, hwfacts):
    if not (SHARED / "logs").is_dir():
        pytest.skip("the kernel logs in ../shared/logs are absent")
    machine = Machine(tmp_path, sockets=1, cores=1)
    kernel = KernelLog(machine)
    for name, label in json.loads((SHARED / "logs/expected.json").read_text()).items():
        kernel.reboot()
        for line in re.sub(r"\n +NVRM", r"\\x0aNVRM", (SHARED / "logs" / name).read_text()).splitlines():
            record = re.match(r"(\d+),\d+,\d+,[^;]*;(.*)", line)
            text = re.sub(r"^(.*? kernel: )?(\[[^]]*\d\] )?", "", line)
            kernel.write(record[2] if record else text, priority=int(record[1]) if record else 3)

        health = hwfacts.json("check", "--sysroot", machine, status=None)
        allowed = label["worst"] if isinstance(label["worst"], list) else [label["worst"]]
        assert health["status"] in [worst if worst in ("warning", "critical") else "ok" for worst in allowed], name
        assert sum(finding["severity"] == "critical" for finding in health["findings"]) <= 1, name


def test_a_damaged_line_costs_only_itself_and_the_file_is_kept(node):
    node.kernel.write(xid(GPU, 13), xid(GPU, 31))
    node.check()
    file = node.state / "events.jsonl"
    damaged = "".join("garbage\n" if "Xid 13" in line else line for line in file.read_text().splitlines(True))
    file.write_text(damaged)
    node.kernel.write(xid(GPU, 43))

    assert errors(node.events()) == {f"xid 31 gpu:{GPU}": 1, f"xid 43 gpu:{GPU}": 1}
    assert (node.state / "events.jsonl.unreadable-1").read_text() == damaged


def test_the_descriptor_that_systemd_passes_is_followed_and_is_no_listener(daemon, tmp_path):
    """A socket of datagrams stands in for /dev/kmsg: each read gives one record."""
    path = tmp_path / "kmsg"
    passer = (
        "import os, socket, sys\n"
        "log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)\n"
        f"log.bind('{path}')\n"
        "os.dup2(log.fileno(), 3)\n"
        "os.set_inheritable(3, True)\n"
        "os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS='1', LISTEN_FDNAMES='kmsg')\n"
        "os.execv(sys.argv[1], sys.argv[1:])\n"
    )
    (tmp_path / "site.conf").write_text("")
    served = daemon("--config", tmp_path / "site.conf", prefix=[sys.executable, "-c", passer])

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as kernel:
        for sequence, number in enumerate([13, 79]):
            kernel.sendto(f"3,{sequence},5000000,-;{xid(GPU, number)}\n SUBSYSTEM=pci\n".encode(), str(path))
            wait_for(lambda: f"xid {number} gpu:{GPU}" in served_errors(served), "the record")
    assert f"critical hardware_error:gpu:{GPU} reboot" in brief(served.json("/health"))


def test_without_the_kernels_log_the_daemon_says_so_and_raises_nothing(daemon):
    served = daemon()
    document = served.json("/events")
    assert document["kernel_log_readable"] is False and document["kernel_log_detail"] in served.log
    assert served.samples("hwfacts_kernel_log_readable") == [({}, 0)]
    assert not [finding for finding in served.json("/health")["findings"] if "kernel" in finding["subject"]]
