"""Faults that the real kernel reports to the daemon in its sandbox. The tests share one guest, and run in order."""

import pytest

from support.faults import CARDS, DRIVE, FaultyNode
from support.programs import wait_for

STATUS_PROGRAM = """[Service]
ExecStart=
ExecStart=/bin/sh -c 'cat /run/hwfactsd/status >>/run/seen'
"""
# With the kernel's default, rasdaemon 0.6.8 wakes only when its buffer is half full.
START_RASDAEMON = """
rasdaemon --enable
echo 0 >/sys/kernel/debug/tracing/instances/rasdaemon/buffer_percent
systemctl start rasdaemon
"""


@pytest.fixture(scope="module")
def faulty_node(image, deb, tmp_path_factory):
    with FaultyNode(image, tmp_path_factory.mktemp("f")) as node:
        node.run(START_RASDAEMON)
        node.write(
            "/etc/hwfacts/hwfactsd.conf.d/00-test.conf",
            "[calibration]\nmode = off\n[health]\nboot-time = 1s\nfabric = rxe0\n[node]\nrefresh = 1h\n",
        )
        node.write("/etc/systemd/system/hwfacts-status.service.d/test.conf", STATUS_PROGRAM)
        node.install(deb)
        node.open_to_the_network()
        node.run("systemctl enable --now hwfacts-status.path")
        node.wait_for_baseline()
        wait_for(lambda: "Recording mce_record" in node.run("journalctl --unit rasdaemon"), "rasdaemon", 120, 1)
        yield node


@pytest.fixture
def node(faulty_node):
    yield faulty_node
    # pytest shows these only where the test failed.
    print(faulty_node.run("dmesg | tail -n 30"), faulty_node.journal("--lines 30"), sep="\n")
    print(faulty_node.request("/events").text, faulty_node.request("/health").text)


def findings(node):
    return {(f["code"], f["subject"], f["severity"]) for f in node.json("/health")["findings"]}


def critical_parts(node):
    return [subject for _, subject, severity in findings(node) if severity == "critical"]


def counts(node):
    return {(e["source"], e["code"]): node.count(e["source"], e["code"]) for e in node.errors()}


def test_a_healthy_boot_has_no_errors(node):
    assert node.run("sysctl --values kernel.dmesg_restrict") == "1"
    assert [event["kind"] for event in node.json("/events")["events"] if event["kind"] != "change"] == ["boot"]
    assert node.json("/health")["status"] == "ok"


def test_corrected_errors_are_counted_and_text_from_user_space_is_not(node):
    forged = [
        f"<3>virtio-pci {CARDS['first']}: AER: PCIe Bus Error: severity=Uncorrected (Fatal), type=Inaccessible, (x)",
        "<0>mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 1: b200000000000090",
        "<4>NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.",
    ]
    node.run("\n".join(f"echo '{line}' >/dev/kmsg" for line in forged))
    assert "Xid" in node.run("dmesg")

    for count in (1, 2, 3):
        node.inject_corrected_pcie_error("first")
        event = node.wait_for_count(count, "aer", "corrected")
    assert (event["subject"], event["severity"]) == (f"pci:{CARDS['first']}", "info")
    node.inject_corrected_machine_check()
    assert node.wait_for_count(1, "mce", "corrected")["severity"] == "info"

    assert counts(node) == {("aer", "corrected"): 3, ("mce", "corrected"): 1}
    assert node.json("/health")["status"] == "ok"


def test_a_drive_that_cannot_read_and_runs_hot(node):
    node.read_bad_sector()
    assert node.wait_for_count(1, "nvme", "medium_error")["subject"] == f"pci:{DRIVE}"

    node.set_drive_hot(True)
    node.run("systemctl reload hwfactsd")
    assert node.wait_for_count(1, "nvme", "temperature")["subject"] == f"pci:{DRIVE}"
    node.set_drive_hot(False)
    assert critical_parts(node) == []


def test_a_soft_roce_port_that_flaps_is_found_without_a_refresh(node):
    node.run("modprobe rdma_rxe; ip link add flap0 up type dummy; rdma link add rxe0 type rxe netdev flap0")
    wait_for(lambda: "rxe0" in node.run("cat /var/lib/hwfactsd/counters.json"), "the first look", 120, 1)

    node.run("ip link set flap0 down; ip link set flap0 up")
    assert node.wait_for_count(1, "infiniband", "link_downed")["severity"] == "info"
    assert critical_parts(node) == []

    node.run("for drop in 2 3 4 5 6; do ip link set flap0 down; ip link set flap0 up; done")
    node.wait_for_count(6, "infiniband", "link_downed")
    assert ("link_flapping", "port:rxe0/1", "critical") in findings(node)
    wait_for(lambda: "critical link_flapping:port:rxe0/1" in node.run("cat /run/seen"), "the program", 120, 1)

    node.run("hwfacts clear link_flapping:port:rxe0/1")
    assert critical_parts(node) == []


def test_interfaces_of_containers_do_not_reach_the_daemon(node):
    """While the daemon is stopped, what the kernel sends it stays in its socket."""

    def waiting_bytes():
        sockets = [line.split() for line in node.run("cat /proc/net/netlink").splitlines()[1:]]
        return [int(row[4]) for row in sockets if (row[1], row[2], row[3]) == ("0", pid, "00000001")]

    pid = node.service("MainPID")
    node.run(f"kill -STOP {pid}")
    try:
        node.run(
            """
            ip link add cni0 up type bridge; ip link add pod0 up type veth peer name pod1
            ip link set pod0 master cni0; ip link set pod1 up; ip link delete pod0; ip link delete cni0
        """
        )
        assert waiting_bytes() == [0]
        node.run("ip link set eth0 mtu 1400")
        assert waiting_bytes() != [0]
    finally:
        node.run(f"kill -CONT {pid}")


def test_only_a_fatal_pcie_error_drains_and_it_starts_the_program(node):
    subject = f"pci:{CARDS['second']}"
    node.inject_uncorrected_pcie_error("second", fatal=False)
    assert node.wait_for_count(1, "aer", "nonfatal")["subject"] == subject
    node.wait_for_recoveries(1)
    assert critical_parts(node) == []

    node.inject_uncorrected_pcie_error("second", fatal=True)
    event = node.wait_for_count(1, "aer", "fatal")
    assert (event["subject"], event["severity"]) == (subject, "critical")
    node.wait_for_recoveries(2)
    assert critical_parts(node) == [subject]
    wait_for(lambda: f"critical hardware_error:{subject}" in node.run("cat /run/seen"), "the program", 120, 1)
    assert node.attempt("hwfacts check").status == 2


def test_rasdaemon_counts_the_same(node):
    names = {"Corrected": "corrected", "Uncorrected (Non-Fatal)": "nonfatal", "Uncorrected (Fatal)": "fatal"}
    wait_for(lambda: len(node.rasdaemon_has("select id from aer_event")) >= 5, "rasdaemon", 120, 1)
    theirs = [row.split("|") for row in node.rasdaemon_has("select dev_name, err_type from aer_event")]
    ours = [
        (e["subject"], e["code"]) for e in node.errors("aer") if e["code"] in names.values() for _ in range(e["count"])
    ]
    assert sorted(ours) == sorted((f"pci:{address}", names[kind]) for address, kind in theirs)
    assert node.count("mce") == len(node.rasdaemon_has("select id from mce_record")) == 1


def test_nothing_is_counted_twice_or_lost_across_a_stop_and_a_kill(node):
    before = counts(node)
    node.run("systemctl stop hwfactsd")
    node.inject_corrected_pcie_error("first")
    assert node.run("sleep 1; systemctl is-active hwfactsd hwfactsd-kmsg.socket || true").split() == ["inactive"] * 2
    node.wait_for_count(4, "aer", "corrected")

    pid = node.service("MainPID")
    node.run(f"kill -KILL {pid}")
    wait_for(lambda: node.service("MainPID") not in (pid, "0"), "the restart", 120, 1)
    node.inject_corrected_machine_check()
    node.wait_for_count(2, "mce", "corrected")
    assert counts(node) == {**before, ("aer", "corrected"): 4, ("mce", "corrected"): 2}
    assert critical_parts(node) == [f"pci:{CARDS['second']}"]


def test_a_reboot_lets_the_node_back_and_a_repeat_keeps_it_out(node):
    subject = f"pci:{CARDS['second']}"
    node.reboot()
    node.wait_for("/health", lambda health: health["status"] in ("ok", "warning"), "the node to come back")

    node.inject_uncorrected_pcie_error("second", fatal=True)
    node.wait_for_count(2, "aer", "fatal")
    node.reboot()
    assert critical_parts(node) == [subject]
    assert [event["kind"] for event in node.json("/events")["events"]].count("boot") == 3

    node.run(f"hwfacts clear hardware_error:{subject}")
    assert critical_parts(node) == []


def test_a_page_that_a_machine_check_poisons_is_a_warning_and_counts_once(node):
    """The kernel prints no details of a machine check that it has dealt with by retiring the page."""
    node.inject_poisoned_memory()
    node.wait_for_count(1, "memory_failure", "poisoned_page")
    assert ("hardware_error", "memory", "warning") in findings(node)
    node.run("grep 'HardwareCorrupted: *4 kB' /proc/meminfo; systemctl restart hwfactsd")
    assert node.count("memory_failure") == 1
