"""The service under real systemd."""

import json
import subprocess

from support.node import UNITS
from support.programs import wait_for


def test_it_runs_without_privilege_and_knows_the_machine(node):
    status = dict(line.split(":", 1) for line in node.run(f"cat /proc/{node.service('MainPID')}/status").splitlines())
    assert set(status["Uid"].split()) == {node.run("id -u hwfacts")}
    assert [int(status[name], 16) for name in ("CapEff", "CapBnd", "NoNewPrivs", "Seccomp")] == [0, 0, 1, 2]
    assert node.attempt("unshare --user true").status != 0
    assert node.has_kernel_log()
    # The threshold counts in tenths.
    node.run("systemd-analyze security --threshold=12 hwfactsd.service")

    topology = node.json("/topology")
    assert topology["counts"] == {"packages": 2, "cores": 4, "threads": 4, "numa_nodes": 2}
    assert [numa["cpus"] for numa in topology["numa_nodes"]] == [[0, 1], [2, 3]]
    assert node.json("/health")["status"] == "ok"
    assert node.journal("--priority warning") == ""


def test_the_sandbox_hides_nothing_that_root_sees(node):
    for section in ("topology", "devices", "gpus"):
        seen = [json.loads(node.run(f"hwfacts show {section} --json {where}")) for where in ("", "--local")]
        for document in seen:
            for backend in document.get("backends", []):
                del backend["observed_at"]
        assert seen[0] == seen[1]


def test_either_socket_starts_it_and_the_first_request_is_answered(node):
    node.run("systemctl stop hwfactsd.service")
    assert node.service("ActiveState") == "inactive"
    assert node.request("/-/ready").status == 200

    node.run("systemctl stop hwfactsd.service")
    assert "node1" in node.run("curl -sS --unix-socket /run/hwfactsd/control http://localhost/topology")


def test_it_runs_with_the_tcp_socket_and_the_kernel_log_masked(node):
    node.run("systemctl mask --now hwfactsd.socket hwfactsd-kmsg.socket; systemctl restart hwfactsd")
    assert not node.has_kernel_log()
    assert node.run("ss --no-header --listening --tcp") == ""
    assert "node1" in node.run("hwfacts show --url unix:/run/hwfactsd/control")


def test_the_service_takes_over_what_root_wrote_while_it_was_stopped(node):
    node.run(f"systemctl stop {' '.join(UNITS)}")
    node.set_cpu_online(3, False)
    node.run("umask 077; hwfacts baseline accept; systemctl start hwfactsd")
    node.wait_for("/health", lambda health: health["status"] == "ok", "good health")
    node.run("hwfacts baseline accept")


def test_systemd_hears_of_readiness_and_status(node):
    node.run("systemctl restart hwfactsd")
    assert (node.service("Type"), node.service("SubState")) == ("notify", "running")
    assert node.journal().count("is listening on") == node.journal().count("Started hwfactsd.service")
    wait_for(lambda: node.service("StatusText").startswith("Health ok"), "the status", timeout=180)


def test_the_control_socket_and_the_inhibit_file_outlive_a_restart(node):
    inode = node.run("touch /run/hwfactsd/inhibit; stat --format %i /run/hwfactsd/control")
    node.run("systemctl restart hwfactsd; test -e /run/hwfactsd/inhibit; rm /run/hwfactsd/inhibit")
    assert node.run("stat --format '%i %a %G' /run/hwfactsd/control") == f"{inode} 660 hwfacts"


def test_anyone_may_ask_and_only_the_group_may_command(node):
    stranger, member = (
        f"setpriv --reuid nobody --regid nogroup {how}" for how in ("--clear-groups", "--groups hwfacts")
    )
    assert "OK" in node.run(f"{stranger} hwfacts check")
    assert node.attempt(f"{stranger} hwfacts baseline accept").status != 0
    assert node.request("/baseline", "POST").status == 403
    assert "accepted a new baseline" not in node.journal()

    node.run(f"{member} hwfacts baseline accept")
    assert "accepted a new baseline" in node.journal()


def test_the_watchdog_replaces_a_daemon_that_hangs_and_no_other(node):
    assert node.service("WatchdogUSec") == "1min"
    # A stopped process takes no signal but SIGKILL, for which systemd would wait a while.
    node.override("WatchdogSec=5s\nWatchdogSignal=SIGKILL")
    pid = node.service("MainPID")
    node.run("sleep 8")
    assert node.service("MainPID") == pid

    node.run(f"kill -STOP {pid}")
    wait_for(lambda: node.service("NRestarts") == "1", "the restart", timeout=180, interval=1)
    assert "Watchdog timeout" in node.journal()
    assert node.request("/-/ready").status == 200


def test_reload_takes_a_change_and_refuses_a_mistake(node):
    pid = node.service("MainPID")
    node.configure("[health]\nclass = rack-7\n")
    node.wait_for("/health", lambda health: health["class"] == "rack-7", "the new class")

    node.write("/etc/hwfacts/hwfactsd.conf.d/test.conf", "[health]\nclas = rack-8\n")
    assert node.attempt("systemctl reload hwfactsd").status != 0
    assert "test.conf:2" in node.journal("--priority err")
    assert (node.json("/health")["class"], node.service("MainPID")) == ("rack-7", pid)


def test_a_bad_configuration_turns_clients_away_until_it_is_mended(node):
    node.write("/etc/hwfacts/hwfactsd.conf.d/test.conf", "[health]\nclas = rack-8\n")
    assert node.attempt("systemctl restart hwfactsd").status != 0
    assert (node.service("ActiveState"), node.service("ExecMainStatus")) == ("failed", "64")

    assert node.attempt("curl --silent 127.0.0.1:10842/-/ready").status in (52, 56)
    assert "test.conf:2" in node.journal("--priority err")
    # A client that stayed in the socket's queue would start it again and again.
    wait_for(lambda: node.service("ActiveState") == "failed", "the failure", interval=1)
    attempt = node.service("InvocationID")
    # So would an unread record in the kernel's log.
    node.run("echo unread >/dev/kmsg; sleep 3")
    assert node.service("InvocationID") == attempt

    node.run("rm /etc/hwfacts/hwfactsd.conf.d/test.conf")
    assert node.request("/-/ready").status == 200
    assert node.run(f"systemctl is-active {' '.join(UNITS)} hwfactsd-kmsg.socket").split() == ["active"] * 4


def test_tls_with_a_key_that_only_the_group_reads(node, tmp_path):
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=node1 -keyout node.key"
        " -out node.crt".split(),
        cwd=tmp_path,
        check=True,
    )
    for name in ("node.key", "node.crt"):
        node.write(f"/etc/hwfacts/{name}", (tmp_path / name).read_bytes())
    # The saved guest's clock is behind the certificate's.
    node.run("chgrp hwfacts /etc/hwfacts/node.key; chmod 640 /etc/hwfacts/node.key; date --set '+1 day'")
    node.configure("[server]\ntls-certificate = /etc/hwfacts/node.crt\ntls-key = /etc/hwfacts/node.key\n")
    assert "hwfacts_cpu_cores 4" in node.run("curl -sS --cacert /etc/hwfacts/node.crt https://node1:10842/metrics")


def test_the_drop_ins_open_what_they_say(node):
    folder = "/var/lib/prometheus/node-exporter"
    node.write(
        "/etc/hwfacts/hwfactsd.conf.d/test.conf",
        f"[server]\nlisten = [::1]:10843\n[files]\ntextfile = {folder}/hwfacts.prom\n",
    )
    node.run(
        f"""
        install -d -g hwfacts -m 775 {folder}
        cd /usr/share/hwfacts/systemd
        install -Dt /etc/systemd/system/hwfactsd.service.d own-sockets.conf write-files.conf no-accelerators.conf
        systemctl daemon-reload; systemctl restart hwfactsd
    """
    )
    assert "hwfacts_cpu_cores 4" in node.run("curl -sS 'http://[::1]:10843/metrics'")
    read = f"setpriv --reuid nobody --regid nogroup --clear-groups cat {folder}/hwfacts.prom"
    wait_for(lambda: "hwfacts_cpu_cores 4" in node.attempt(read).output, "the textfile", timeout=180)
    assert node.calibrate("--only fp64_simd --device node")
