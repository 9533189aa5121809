"""The Slurm health check program: with the real Slurm and daemon, and with stand-ins for what they do not do on cue."""

import os
import shlex
import shutil
import signal
import subprocess
import uuid

import pytest

from support.accelerators import small_gpus
from support.programs import BIN, SOURCE, find_program, run_hwfacts, wait_for
from support.slurm import NODE, Slurm
from support.standins import h100
from support.watched import WatchedNode

PROGRAM = SOURCE / "packaging/slurm/hwfacts-slurm-health"
NHC_CHECK = PROGRAM.with_name("hwfacts.nhc")
ON_CHANGE = PROGRAM.with_name("hwfacts-on-change")
OURS = "hwfacts: cpus_missing:cpus: 7 CPUs are online (automatic)"


def run_program(*arguments, env, status=0):
    result = subprocess.run([PROGRAM, *arguments], env=env, capture_output=True, text=True, timeout=120)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture
def node(daemon, tmp_path_factory):
    return WatchedNode(tmp_path_factory.mktemp("n")).serve(daemon)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Slurm(tmp_path_factory.mktemp("s")) as running:
        yield running


@pytest.fixture
def slurm(cluster):
    yield cluster
    cluster.run("scontrol", "update", f"NodeName={NODE}", "State=RESUME", check=False)
    cluster.wait_for(lambda: cluster.node()["State"] == "IDLE", "the node to be in service again")


@pytest.fixture
def env(node, slurm):
    return {**node.daemon.env, "SLURM_CONF": str(slurm.conf), "PATH": f"{BIN}:{os.environ['PATH']}"}


def reboot(node, keep_state, meanwhile=lambda: None, uptime=3600):
    node.daemon.stop()
    if not keep_state:
        shutil.rmtree(node.state)
    node.machine.write("proc/sys/kernel/random/boot_id", str(uuid.uuid4()))
    node.machine.write("proc/uptime", f"{uptime}.00 0.00")
    meanwhile()
    node.daemon.start()


def configure(node, text):
    node.daemon.config.parent.mkdir(exist_ok=True)
    node.daemon.config.write_text(text)
    node.daemon.reload()


@pytest.fixture
def health_check(node, slurm, env):
    def run(*arguments, status=0):
        run.output = run_program("--url", node.daemon.control_url, "--node", NODE, *arguments, env=env, status=status)
        return slurm.node()["State"], slurm.node().get("Reason")

    return run


def test_slurmd_runs_it_and_it_drains_and_resumes(node, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    wrapper = folder / "health"
    wrapper.write_text(
        f"#!/bin/sh\nexport PATH={shlex.quote(str(BIN))}:$PATH SLURM_CONF={folder}/slurm.conf\n"
        f"export CONFIGURATION_DIRECTORY={node.daemon.config.parent}\n"
        f"exec {shlex.quote(str(PROGRAM))} --url {node.daemon.control_url}\n"
    )
    wrapper.chmod(0o755)

    with Slurm(folder, extra=f"HealthCheckProgram={wrapper}\nHealthCheckInterval=1") as slurm:
        node.lose_gpu()
        slurm.wait_for(lambda: "DRAIN" in slurm.node()["State"], "the drain")
        assert slurm.node()["Reason"].startswith(f"hwfacts: gpu_missing:gpu:{node.GPU}: GPU {node.GPU}")
        node.mend()
        slurm.wait_for(lambda: "DRAIN" not in slurm.node()["State"], "the resume")
        assert "Reason" not in slurm.node()


def test_it_drains_once_and_a_dry_run_changes_nothing(node, health_check):
    node.lose_gpu()
    assert health_check("--dry-run") == ("IDLE", None)
    assert "would run: scontrol update NodeName=n1 State=DRAIN" in health_check.output

    drained = health_check()
    assert drained[0] == "IDLE+DRAIN"
    assert health_check() == drained
    assert "stays drained" in health_check.output

    node.mend()
    assert health_check("--dry-run") == drained
    assert health_check()[1] is None, health_check.output


@pytest.mark.parametrize("state", ["DRAIN", "DOWN"])
def test_it_never_touches_anothers_reason(node, slurm, health_check, state):
    slurm.run("scontrol", "update", f"NodeName={NODE}", f"State={state}", "Reason=new fans on Monday")
    before = slurm.node()["State"], "new fans on Monday"
    assert health_check() == before
    node.lose_gpu()
    assert health_check() == before


def test_whoever_adds_to_our_reason_has_taken_the_node_over(node, slurm, health_check):
    node.lose_gpu()
    reason = health_check()[1] + " ticket 12"
    slurm.run("scontrol", "update", f"NodeName={NODE}", "State=DRAIN", f"Reason={reason}")
    node.mend()
    assert health_check() == ("IDLE+DRAIN", reason)


def test_it_neither_drains_nor_resumes_on_unknown(node, health_check):
    baseline = node.state / "baseline.json"
    good = baseline.read_text()

    baseline.write_text("torn")
    node.lose_gpu()
    assert health_check(status=3) == ("IDLE", None)

    baseline.write_text(good)
    node.daemon.reload()
    drained = health_check()
    node.mend()
    baseline.write_text("torn")
    node.daemon.reload()
    assert health_check(status=3) == drained


def test_it_neither_drains_nor_resumes_on_a_dead_or_frozen_daemon(node, health_check):
    node.lose_gpu()
    node.daemon.stop(signal.SIGKILL)
    assert health_check(status=3) == ("IDLE", None)

    node.daemon.start()
    drained = health_check()
    assert drained[0] == "IDLE+DRAIN"
    node.mend()
    node.daemon.process.send_signal(signal.SIGSTOP)
    assert health_check("--timeout", "1", status=3) == drained
    node.daemon.stop(signal.SIGKILL)
    assert health_check(status=3) == drained


@pytest.mark.parametrize("keep_state", [True, False])
def test_a_reboot_resumes_no_broken_node_and_a_repair_does(node, health_check, keep_state):
    node.lose_gpu()
    drained = health_check()

    reboot(node, keep_state)
    assert health_check() == drained
    assert ("stays drained: gpu_missing" if keep_state else "waits for as many GPUs") in health_check.output

    reboot(node, keep_state, lambda: node.machine.add_gpu(address=node.GPU, numa_node=1, slot="4"), uptime=20)
    assert health_check() == drained
    assert "after a boot" in health_check.output

    node.machine.write("proc/uptime", "3600.00 0.00")
    node.daemon.reload()
    assert health_check()[1] is None, health_check.output


def test_an_error_that_was_forgotten_outlives_a_later_fault_until_it_is_cleared(node, health_check):
    node.machine.set_ecc(uncorrected=1)
    node.daemon.reload()
    finding = health_check()[1].split()[1].rstrip(":")
    assert finding.startswith("ecc_uncorrected:")

    reboot(node, False, node.machine.set_ecc)
    assert node.daemon.json("/health")["status"] == "ok"
    node.lose_gpu()
    assert f"; also {finding}" in health_check()[1]
    node.mend()
    assert "DRAIN" in health_check()[0]
    assert f"by 'hwfacts test', or 'hwfacts clear {finding}'" in health_check.output

    run_hwfacts(node.daemon.folder, "clear", finding)
    assert health_check()[1] is None, health_check.output


def test_a_forgotten_wrong_result_ends_with_a_right_one_of_that_benchmark(hwfacts, tmp_path):
    (tmp_path / "conf").write_text("[health]\nboot-time = 0\n")
    broken = small_gpus(tmp_path / "broken", sabotage={"what": "triad", "how": "flip"})
    sound = small_gpus(tmp_path / "sound")

    def run(machine, *arguments, status):
        options = ["--config", tmp_path / "conf", "--state-dir", machine.folder / "state"]
        return hwfacts(*arguments, *options, env=machine.env, status=status).stdout

    def calibrate(machine, name, status=0):
        run(machine, "calibrate", "--device", f"gpu:{h100()['address']}", "--only", name, status=status)

    calibrate(broken, "memory_triad", status=2)
    reason = run(broken, "check", "--drained-for", "", status=2)

    calibrate(sound, "launch_latency")
    assert "waits for a right answer" in run(sound, "check", "--drained-for", reason, status=3)
    calibrate(sound, "memory_triad")
    assert run(sound, "check", "--drained-for", reason, status=None).startswith(("HWFACTS OK", "HWFACTS WARNING"))


@pytest.mark.parametrize("keep_state", [True, False])
def test_a_fault_that_a_reboot_cures_resumes_only_a_node_that_would_know_it_again(node, health_check, keep_state):
    def start_log(*records):
        node.machine.write("dev/kmsg", "\n".join(["6,1,0,-;Linux version 6.1.0", *records]))

    xid = f"4,2,900000000,-;NVRM: Xid (PCI:{node.GPU[:-2]}): 79, GPU has fallen off the bus."
    reboot(node, True, lambda: start_log(xid))
    wait_for(lambda: node.daemon.json("/health")["status"] == "critical", "the finding")
    assert health_check()[1].startswith(f"hwfacts: hardware_error:gpu:{node.GPU}: ")

    reboot(node, keep_state, start_log)
    wait_for(lambda: node.daemon.json("/health")["status"] == "ok", "the end of the finding")
    assert (health_check()[1] is None) == keep_state, health_check.output


def test_resuming_can_be_switched_off(node, health_check):
    configure(node, "[health]\nresume = no\n")
    node.lose_gpu()
    drained = health_check()
    node.mend()
    assert health_check() == drained
    assert "resume = no" in health_check.output

    configure(node, "")
    assert health_check()[1] is None, health_check.output


def test_a_change_of_status_drains_and_resumes_without_a_health_check(node, slurm, env):
    status = node.daemon.control.with_name("status")
    command = [ON_CHANGE, "--file", status, PROGRAM, "--url", node.daemon.control_url, "--node", NODE]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as waiting:
        try:
            assert "no critical finding" in waiting.stdout.readline()
            node.lose_gpu()
            slurm.wait_for(lambda: "DRAIN" in slurm.node()["State"], "the drain")
            assert status.read_text() == f"critical\ncritical gpu_missing:gpu:{node.GPU}\n"
            node.mend()
            slurm.wait_for(lambda: "DRAIN" not in slurm.node()["State"], "the resume")
        finally:
            waiting.terminate()


def test_a_change_during_a_run_gives_another_run(node, tmp_path):
    status = tmp_path / "elsewhere"
    os.mkfifo(tmp_path / "go")
    configure(node, f"[files]\nstatus = {status}\n")
    wait_for(status.with_suffix(".changed").exists, "the first status")

    command = [ON_CHANGE, "--file", status, "sh", "-c", "head -n 1 elsewhere; [ -e go ] && cat go; rm -f go"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as waiting:
        try:
            assert waiting.stdout.readline() == "ok\n"
            node.lose_gpu()
            wait_for(status.with_suffix(".changed").exists, "the change")
            (tmp_path / "go").write_text("")
            assert waiting.stdout.readline() == "critical\n"
        finally:
            waiting.terminate()


def test_the_status_file_is_written_only_when_it_changes(node):
    mark = node.daemon.control.with_name("status.changed")
    wait_for(mark.exists, "the first status")
    mark.unlink()
    textfile = node.daemon.folder / "later.prom"
    configure(node, f"[files]\ntextfile = {textfile}\n")
    for _ in range(2):
        wait_for(textfile.exists, "a file that is written at every refresh")
        textfile.unlink()
        node.daemon.reload()
    assert not mark.exists()


# What NHC does for its checks: the first that fails drains, under a reason that is not another's; else it resumes.
OWN_NHC = r"""
reason() { sinfo --noheader --nodes=n1 --format=%E; }
online() { [[ $(reason) != NHC:* ]] || scontrol update NodeName=n1 State=RESUME; }
die() {
    [[ $(reason) != none && $(reason) != NHC:* ]] || scontrol update NodeName=n1 State=DRAIN "Reason=NHC: $2"
    echo "$2"
    exit "$1"
}
NHC_RM=slurm MARK_OFFLINE=1 ONLINE_NODE=online
. "$1"
while read -r _ _ check; do eval "$check" || die 1 "Check $check returned $?"; done <"$2"
$ONLINE_NODE
"""


@pytest.fixture(params=["our own caller", "the real NHC"])
def nhc(request, node, slurm, env, tmp_path):
    """Runs the check, after one that fails unless others_pass. The real NHC needs node-mark-offline in its helpers."""
    command = ["bash", "-c", OWN_NHC, "nhc", NHC_CHECK, tmp_path / "nhc.conf"]
    if request.param == "the real NHC":
        command = real_nhc(tmp_path, env)

    def run(status, others_pass=True):
        check = f"check_hwfacts --url {node.daemon.control_url} --node {NODE}"
        (tmp_path / "nhc.conf").write_text(f"* || {'true' if others_pass else 'false'}\n* || {check}\n")
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        run.output = result.stdout + result.stderr
        assert result.returncode == status, run.output
        return slurm.node().get("Reason")

    return run


def real_nhc(folder, env):
    """The installed NHC, or the one whose sources $NHC_SOURCE names."""
    if source := os.environ.get("NHC_SOURCE"):
        program, scripts, helpers = (f"{source}/{name}" for name in ("nhc", "scripts", "helpers"))
        options = [f"HELPERDIR={helpers}"]
    else:
        program, scripts, options = find_program("nhc") or pytest.skip("NHC is not installed"), "/etc/nhc/scripts", []
    (folder / "scripts").mkdir()
    (folder / "scripts/common.nhc").symlink_to(f"{scripts}/common.nhc")
    (folder / "scripts/hwfacts.nhc").symlink_to(NHC_CHECK)
    # NHC would write each failure to the system's log.
    (folder / "logger").symlink_to(shutil.which("true"))
    return [program, "-D", folder, "-l", "-", "-t", "0", f"HOSTNAME={NODE}", f"PATH={folder}:{env['PATH']}", *options]


def test_nhc_fails_on_critical_keeps_the_reason_and_resumes_on_evidence(node, nhc):
    assert nhc(1, others_pass=False).startswith("NHC: ")
    node.lose_gpu()
    reason = nhc(1)
    assert f"gpu_missing:gpu:{node.GPU}: GPU" in reason and f"check_hwfacts: gpu_missing:gpu:{node.GPU}" in nhc.output

    reboot(node, keep_state=False)
    assert nhc(1, others_pass=False) == reason
    assert nhc(0) == reason
    assert "waits for as many GPUs" in nhc.output

    node.mend()
    assert nhc(0) is None


def test_nhc_neither_fails_nor_resumes_on_unknown_and_passes_a_warning(node, nhc):
    reason = nhc(1, others_pass=False)
    node.daemon.stop()
    assert nhc(0) == reason

    node.machine.remove_device(node.nic)
    node.daemon.start()
    assert node.daemon.json("/health")["status"] == "warning"
    assert nhc(0) is None


def test_check_is_unknown_where_no_baseline_can_be_kept(hwfacts, tmp_path):
    machine = WatchedNode(tmp_path).machine
    (tmp_path / "file").touch()
    options = ["check", "--sysroot", machine, "--state-dir", tmp_path / "file/state"]
    assert hwfacts(*options, status=3).stdout.startswith("HWFACTS UNKNOWN - ")
    # Nothing can be made in /proc, even by root.
    assert "no baseline can be kept" in hwfacts(*options[:-1], "/proc/state", status=3).stdout
    hwfacts("check", "--sysroot", machine)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_check_takes_no_fresh_baseline_in_place_of_a_dead_daemon(node, how):
    wait_for(node.daemon.control.with_name("status").exists, "the first status")
    node.daemon.stop(how)
    for _ in range(2):
        assert "hwfactsd does not answer" in run_hwfacts(node.daemon.folder, "check", status=3).stdout
    assert not (node.daemon.state / "baseline.json").exists()


def test_a_reason_beyond_the_limit_is_refused(hwfacts, node):
    result = hwfacts("check", "--url", node.daemon.url, "--drained-for", "x" * 2001, status=64)
    assert "limit of 2000 bytes" in result.stderr


class StandIns:
    """hwfacts and scontrol as shell scripts."""

    def __init__(self, folder):
        self.folder = folder
        self.updates = folder / "updates"
        self.updates.touch()

    def run(self, verdict, exit_status, state="IDLE", reason=None, show=None, update="", status=0, timeout=30):
        description = f"NodeName=n1\n   State={state} ThreadsPerCore=1\n"
        description += f"   Reason={reason} [root@2026-01-01T00:00:00]\n" if reason else ""
        show = show or f"printf %s {shlex.quote(description)}"
        scripts = {
            "hwfacts": f"printf '%s\\n' {shlex.quote(verdict)}; exit {exit_status}",
            "scontrol": f'if [ "$1" = show ]; then {show}; else echo "$*" >>{self.updates}; {update or ":"}; fi',
        }
        for name, text in scripts.items():
            (self.folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (self.folder / name).chmod(0o755)
        env = {"PATH": f"{self.folder}:/usr/bin:/bin", "SLURMD_NODENAME": "n1"}
        self.output = run_program(f"--url=unix:{self.folder}/control", f"--timeout={timeout}", env=env, status=status)
        return self.updates.read_text()


@pytest.fixture
def stand_ins(tmp_path):
    return StandIns(tmp_path)


def test_it_survives_an_scontrol_that_hangs_and_ignores_sigterm(stand_ins):
    hang = "trap '' TERM; sleep 1000"
    assert stand_ins.run("HWFACTS CRITICAL - x", 2, show=hang, status=3, timeout=2) == ""
    assert "leaving n1 as it is" in stand_ins.output
    assert "State=DRAIN" in stand_ins.run("HWFACTS CRITICAL - x", 2, update="sleep 1000", status=3, timeout=2)
    assert "did not answer within 2 s" in stand_ins.output


@pytest.mark.parametrize("verdict, exit_status", [("sh: syntax error", 2), ("", 0), ("HWFACTS CRITICAL - x", 139)])
def test_an_exit_status_alone_is_no_verdict(stand_ins, verdict, exit_status):
    assert stand_ins.run(verdict, exit_status, status=3) == ""
    assert stand_ins.run(verdict, exit_status, "IDLE+DRAIN", OURS, status=3) == ""


def test_a_warning_does_not_drain_and_does_not_keep_a_node_drained(stand_ins):
    assert stand_ins.run("HWFACTS WARNING - x", 1) == ""
    assert stand_ins.run("HWFACTS WARNING - x", 1, "MIXED+DRAIN", OURS) == "update NodeName=n1 State=RESUME\n"


def test_a_reason_that_is_written_meanwhile_is_kept(stand_ins):
    seen = stand_ins.folder / "seen"
    show = f"echo State=IDLE; [ -e {seen} ] && echo 'Reason=new fans [root@2026]'; touch {seen}"
    assert stand_ins.run("HWFACTS CRITICAL - x", 2, show=show, status=3) == ""


def test_a_node_that_went_down_since_is_only_undrained(stand_ins):
    assert stand_ins.run("HWFACTS OK - x", 0, "DOWN+DRAIN", OURS) == "update NodeName=n1 State=UNDRAIN\n"


def test_text_from_hardware_stays_text_in_the_reason(stand_ins):
    updates = stand_ins.run('HWFACTS CRITICAL - GPU "$(reboot)" * é | critical=1', 2)
    assert updates == "update NodeName=n1 State=DRAIN Reason=hwfacts: GPU $(reboot) * ?? (automatic)\n"


@pytest.mark.parametrize("arguments", [["--node", "ALL"], ["--node", "n[1-9]"], ["--timeout", "5s"], ["--url"], ["-x"]])
def test_wrong_usage_is_refused(arguments, tmp_path):
    assert run_program(*arguments, env={"PATH": str(tmp_path)}, status=64).startswith("hwfacts-slurm-health: ")
