"""Error counters of a recording, judged between two runs of the command and under the daemon."""

import json

import pytest

from support.machines import Machine
from support.programs import wait_for

DROPS = "sys/class/infiniband/mlx5_0/ports/1/counters/link_downed"
DAY = 86400


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / "root", cores=1, threads=1)
    machine.gpu = machine.add_gpu()
    machine.add_infiniband("mlx5_0")
    machine.add_nic("eth0")
    machine.set_ecc(module="DIMM_A1")
    machine.write(DROPS, 1)
    machine.write("sys/class/net/eth0/carrier_changes", 2)
    machine.write("proc/sys/kernel/random/boot_id", "first")
    machine.write("proc/uptime", f"{DAY} 0")
    machine.options = ["--sysroot", machine, "--state-dir", tmp_path / "state"]
    return machine


def listed(health):
    return sorted(f"{each['severity']} {each['code']}:{each['subject']}" for each in health["findings"])


@pytest.fixture
def check(hwfacts, machine):
    return lambda *options: listed(
        json.loads(hwfacts("check", "--json", *machine.options, *options, status=None).stdout)
    )


@pytest.fixture
def errors(hwfacts, machine):
    def count(source):
        events = json.loads(hwfacts("events", "--json", *machine.options, status=None).stdout)["events"]
        return sum(event["count"] for event in events if (event["kind"], event["source"]) == ("error", source))

    return count


def set_fatal_errors(machine, count):
    machine.write(f"sys/bus/pci/devices/{machine.gpu}/aer_dev_fatal", f"MalfTLP {count}\nTOTAL_ERR_FATAL {count}")


def test_a_node_with_many_errors_is_not_ok_at_the_first_look(machine, check):
    machine.write(DROPS, 200)
    set_fatal_errors(machine, 9)
    machine.set_ecc(corrected=5_000_000, module="DIMM_A1")
    assert check() == [
        f"critical hardware_error:gpu:{machine.gpu}",
        "warning error_rate:dimm:DIMM_A1",
        "warning link_flapping:port:mlx5_0/1",
    ]


def test_a_flap_between_two_runs_drains_outlasts_a_reboot_and_expires(machine, check, errors):
    assert check() == []
    machine.write(DROPS, 2)
    assert check() == []
    machine.write(DROPS, 12)
    assert check() == check() == ["critical link_flapping:port:mlx5_0/1"]

    machine.write(DROPS, 0)
    machine.write("proc/sys/kernel/random/boot_id", "second")
    machine.write("proc/uptime", "600 0")
    assert check() == ["critical link_flapping:port:mlx5_0/1"]
    machine.write("proc/uptime", f"{2 * DAY} 0")
    assert check() == []
    assert errors("infiniband") == 11


def test_the_drops_of_a_cleared_finding_count_no_more(machine, check, hwfacts):
    assert check() == []
    machine.write(DROPS, 10)
    assert check() == ["critical link_flapping:port:mlx5_0/1"]
    hwfacts("clear", "link_flapping:port:mlx5_0/1", *machine.options)
    machine.write(DROPS, 11)
    assert check() == []
    machine.write(DROPS, 15)
    assert check() == ["critical link_flapping:port:mlx5_0/1"]


def test_an_ethernet_port_drains_only_where_it_is_fabric(machine, check, tmp_path):
    assert check() == []
    machine.write("sys/class/net/eth0/carrier_changes", 42)
    assert check() == ["warning link_flapping:port:eth0"]
    (tmp_path / "conf").write_text("[health]\nfabric = eth0\n")
    assert check("--config", tmp_path / "conf") == ["critical link_flapping:port:eth0"]


def test_an_error_in_the_kernels_log_and_in_a_counter_counts_once(machine, check, errors):
    assert check() == []
    text = f"nvidia {machine.gpu}: AER: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Receiver ID)"
    machine.write("dev/kmsg", f"3,700,{DAY * 10**6 - 5},-;{text}")
    set_fatal_errors(machine, 1)
    assert check() == [f"critical hardware_error:gpu:{machine.gpu}"]
    assert errors("aer") == 1
    set_fatal_errors(machine, 3)
    assert errors("aer") == errors("aer") == 3


def test_the_daemon_looks_at_every_refresh(machine, daemon):
    node = daemon(*machine.options, config="[node]\nrefresh = 1s\n")
    assert listed(node.json("/health")) == []
    machine.write(DROPS, 30)
    assert wait_for(lambda: listed(node.json("/health")), "the finding") == ["critical link_flapping:port:mlx5_0/1"]
