"""The life of the packages: install, upgrade, remove, purge."""

import json
import re
import subprocess

import pytest

from support.node import UNITS
from support.programs import wait_for

CONFIG = "/etc/hwfacts/hwfactsd.conf"
LEFTOVERS = "find /etc /run /usr /var -xdev -name '*hwfacts*' -not -path '/run/systemd/*' -prune"


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def next_release(deb, tmp_path):
    """The same package under a higher version."""
    output_of("dpkg-deb", "--raw-extract", deb, tmp_path / "tree")
    control = tmp_path / "tree/DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>.1", control.read_text()))
    output_of("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tmp_path / "tree", tmp_path / "next.deb")
    return tmp_path / "next.deb"


def test_lintian_has_no_error_and_no_warning(deb):
    result = subprocess.run(["lintian", "--fail-on", "error,warning", deb], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_both_packages_hold_the_same_files(deb, rpm):
    def comparable(paths):
        # Distributions differ in where these go, in what they compress, and in what they add about the package itself.
        names = {re.sub(r"^/lib/", "/usr/lib/", path).replace("vendor-completions", "site-functions") for path in paths}
        return {
            name.removesuffix(".gz") for name in names if not re.search("changelog|copyright|LICENSE|build-id", name)
        }

    in_deb = re.findall(r"(?m)^-.* \.(/\S+)$", output_of("dpkg-deb", "--contents", deb))
    in_rpm = re.findall(r"(?m)^-.* (/\S+)$", output_of("rpm", "--query", "--list", "--verbose", "--package", rpm))
    assert comparable(in_deb) == comparable(in_rpm)
    assert "/usr/bin/hwfacts-probe" in in_deb
    assert list(filter(re.compile(r"\.rules\.yml$").search, in_deb))
    assert list(filter(re.compile(r"grafana/.*\.json$").search, in_deb))


def test_installing_is_all_it_takes(bare, deb):
    # Calibration gives way to a host that cannot run all of the guest's CPUs at once.
    for cpu in (1, 2, 3):
        bare.set_cpu_online(cpu, False)
    bare.install(deb)
    assert bare.run(f"systemctl is-enabled {' '.join(UNITS)}").split() == ["enabled"] * 3
    assert bare.attempt("systemctl is-enabled hwfacts-status.path").output == "disabled"
    assert bare.run("ss --no-header --listening --tcp --numeric").split()[3::5] == ["127.0.0.1:10842"]

    def results():
        return json.loads(bare.run("hwfacts show calibration --json"))["results"]

    # Asking is work too, so it asks seldom.
    wait_for(results, "the idle node to be measured", timeout=300, interval=10)
    assert "HWFACTS OK" in bare.run("hwfacts check")


def test_an_upgrade_restarts_it_and_keeps_state_and_configuration(node, next_release):
    results = node.calibrate("--only fp64_simd --device node")
    baseline = node.json("/baseline")
    node.write(CONFIG, "[health]\nclass = rack-7\n")

    # As in the first release, which had no socket for the kernel's log.
    node.run(
        """
        systemctl stop hwfactsd; cd /lib/systemd/system; rm hwfactsd-kmsg.socket
        sed -i 's/ hwfactsd-kmsg.socket//' hwfactsd.service; systemctl daemon-reload; systemctl start hwfactsd
    """
    )
    assert not node.has_kernel_log()
    pid = node.service("MainPID")

    node.install(next_release)
    assert node.has_kernel_log()
    assert node.attempt("systemctl is-enabled hwfacts-status.path").output == "disabled"
    assert node.service("MainPID") not in (pid, "0")
    assert node.json("/calibration")["results"] == results
    assert node.json("/baseline") == baseline
    assert node.json("/health")["class"] == "rack-7"
    assert "node1" in node.run("hwfacts show --url unix:/run/hwfactsd/control")


def test_removing_keeps_the_state_and_purging_leaves_nothing(bare, deb):
    bare.install(deb)
    wait_for(lambda: bare.attempt("test -s /var/lib/hwfactsd/baseline.json").status == 0, "the baseline", 180)

    bare.run("systemctl enable --now hwfacts-status.path; dpkg --remove hwfacts")
    assert bare.attempt("systemctl is-active hwfacts-status.path hwfactsd-kmsg.socket").status != 0
    assert bare.attempt("pgrep hwfacts").status == 1
    assert bare.run("ss --no-header --listening --tcp") == ""
    bare.run(f"test -s /var/lib/hwfactsd/baseline.json; test -s {CONFIG}")

    bare.run("dpkg --purge hwfacts")
    assert bare.run(LEFTOVERS) == ""


def test_the_rpm_installs_runs_upgrades_and_goes(bare, rpm):
    # The guest's libraries are the ones that it was built with, though RPM's database does not know of them.
    bare.write("/root/hwfacts.rpm", rpm.read_bytes())
    bare.run("rpm --install --nodeps /root/hwfacts.rpm; systemctl enable --now hwfactsd")
    assert "node1" in bare.run("hwfacts show --url unix:/run/hwfactsd/control")

    pid = bare.service("MainPID")
    bare.write(CONFIG, "[health]\nclass = rack-7\n")
    bare.run("rpm --reinstall --nodeps /root/hwfacts.rpm")
    assert bare.service("MainPID") not in (pid, "0")
    assert bare.has_kernel_log()
    assert json.loads(bare.run("hwfacts show health --json"))["class"] == "rack-7"

    bare.run("rpm --erase --nodeps hwfacts")
    assert bare.attempt("pgrep hwfacts").status == 1
    assert bare.run("find /etc/systemd /usr -name '*hwfacts*'") == ""
