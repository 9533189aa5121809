"""What installing the tests' packages does to a machine that runs systemd."""

import subprocess

from support.programs import SOURCE

# One is started by debhelper's snippet for units, the other by a call of invoke-rc.d.
SERVICES = ["prometheus-node-exporter", "nginx"]


def test_no_service_is_started_or_enabled(bare, tmp_path):
    subprocess.run(["apt-get", "download", "-qq", *SERVICES, "nginx-common"], cwd=tmp_path, check=True)
    for package in tmp_path.glob("*.deb"):
        bare.write(f"/root/{package.name}", package.read_bytes())
    bare.write("/root/install-packages", (SOURCE / "packaging/install-packages").read_bytes())
    enabled = "find /etc/systemd/system /etc/rc?.d -type l -not -name 'K*' | sort"
    before = bare.run(enabled)

    bare.run("rm -rf /etc/apt/sources.list*; ls /root/*.deb >/root/list; sh /root/install-packages /root/list")
    assert bare.run(enabled) == before
    for service in SERVICES:
        assert bare.run(f"journalctl --sync; journalctl --quiet --unit {service}") == ""
    assert bare.run("ss --no-header --listening --tcp") == ""
    bare.run("test ! -e /usr/sbin/policy-rc.d; systemctl start nginx")
