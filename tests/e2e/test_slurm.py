"""The exports for Slurm, against slurmd's own view and a real controller and node."""

import json
import os
import re
import subprocess
import time

import pytest

from support.calibration import summary_figures, write_calibration
from support.machines import Machine
from support.programs import MACHINES, find_program, wait_for
from support.slurm import NODE, Slurm, slurm_version

COUNTS = ["CPUs", "Boards", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore"]
# The manual says why slurmd counts these and the phones otherwise.
COUNTED_OTHERWISE = ["core-i7-1370p-hybrid", "power7-64cpu", "s390-lpar", "xeon-e5-offline-cpu0"]
COUNTED_ALIKE = [name for name in MACHINES if name not in COUNTED_OTHERWISE and not name.startswith("phone-")]


def fields_of(line):
    return dict(pair.split("=") for pair in line.split())


def counts_of(line):
    return {key: fields_of(line)[key] for key in COUNTS}


def hwloc_environment(machine):
    """Has slurmd take a recorded machine for its own, except for the memory."""
    if machine.is_dir():
        return {"HWLOC_FSROOT": str(machine), "HWLOC_COMPONENTS": "-x86"}
    return {"HWLOC_XMLFILE": str(machine)}


def slurmd_line(machine=None):
    slurmd = find_program("slurmd") or pytest.skip("slurmd is not installed")
    env = {**os.environ, **(hwloc_environment(machine) if machine else {})}
    return subprocess.run([slurmd, "-C"], env=env, capture_output=True, text=True, check=True).stdout.splitlines()[0]


def node_line(hwfacts, *machine):
    """The exported line, set up as the manual says for the installed Slurm."""
    ecores = ["--slurm-ecores"] if slurm_version() < (23, 2) else []
    return hwfacts("export", "slurm", "--name", NODE, *ecores, *machine).stdout


@pytest.fixture
def synthetic(tmp_path):
    """Gives hwloc XML of a machine that is described in lstopo's words."""

    def describe(description):
        lstopo = find_program("lstopo-no-graphics") or pytest.skip("lstopo is not installed")
        subprocess.run([lstopo, "--input", description, tmp_path / "machine.xml"], check=True)
        return tmp_path / "machine.xml"

    return describe


@pytest.mark.parametrize("name", COUNTED_ALIKE)
def test_counts_agree_with_slurmd_on_recorded_machines(name, hwfacts, recorded):
    line = hwfacts("export", "slurm", "--sysroot", recorded(name)).stdout

    assert counts_of(line) == counts_of(slurmd_line(recorded(name)))


@pytest.mark.parametrize("name", [*COUNTED_OTHERWISE, "phone-sdm845"])
def test_a_node_that_slurmd_counts_otherwise_still_registers(name, hwfacts, recorded, tmp_path_factory):
    line = re.sub(r"RealMemory=\d+", "", node_line(hwfacts, "--sysroot", recorded(name)))

    with Slurm(tmp_path_factory.mktemp("s"), line, env=hwloc_environment(recorded(name))) as slurm:
        assert (slurm.node()["State"], slurm.node()["CPUTot"]) == ("IDLE", fields_of(line)["CPUs"])


def test_real_memory_without_a_margin_is_slurmds(hwfacts):
    ours = int(fields_of(hwfacts("export", "slurm", "--memory-margin", "0", "--local").stdout)["RealMemory"])

    assert int(fields_of(slurmd_line())["RealMemory"]) - ours in (0, 1)


@pytest.mark.parametrize(
    "socket, parameter, sockets",
    [("package", "", 2), ("numa", "numa_node_as_socket", 4), ("l3", "l3cache_as_socket", 8)],
)
def test_a_node_registers_with_the_sites_kind_of_socket(
    socket, parameter, sockets, hwfacts, synthetic, tmp_path_factory
):
    xml = synthetic("package:2 numa:2(memory=64MB) l3:2 core:3 pu:2")
    line = hwfacts("export", "slurm", "--name", NODE, "--slurm-socket", socket, "--sysroot", xml).stdout
    extra = f"SlurmdParameters={parameter}" if parameter else ""

    with Slurm(tmp_path_factory.mktemp("s"), line, extra, env={"HWLOC_XMLFILE": xml}) as slurm:
        assert (slurm.node()["State"], slurm.node()["Sockets"]) == ("IDLE", str(sockets))
        assert "differs from hardware" not in slurm.log
        hwfacts("export", "slurm", "--diff", slurm.conf, "--name", NODE, "--sysroot", xml)


def test_a_job_is_chosen_by_constraint(hwfacts, tmp_path_factory):
    line = node_line(hwfacts, "--local")
    features = fields_of(line)["Features"].split(",")

    with Slurm(tmp_path_factory.mktemp("s"), line) as slurm:
        assert slurm.node()["State"] == "IDLE"
        refused = slurm.run("sbatch", "--constraint=no_such_cpu", "--wrap", "true", check=False)
        assert "Invalid feature" in refused.stderr
        slurm.wait_for_job(slurm.submit("true", "--constraint=" + "&".join(features)))


def test_calibration_waits_while_a_sleeping_job_holds_the_node(daemon, hwfacts, tmp_path_factory):
    def reason():
        calibration = node.json("/calibration")
        assert calibration["state"] in ("waiting", "blocked") and calibration["results"] == []
        return calibration["reason"] or ""

    with Slurm(tmp_path_factory.mktemp("s"), node_line(hwfacts, "--local")) as slurm:
        job = slurm.submit("touch started; sleep 300")
        slurm.wait_for((slurm.folder / "started").exists, "the job to start")
        node = daemon("--calibrate", "idle", "--idle-after", "100ms", config="[calibration]\nidle-load = 100%\n")

        # The daemon looks through the processes only when the CPUs are idle.
        try:
            wait_for(lambda: "a job of Slurm" in reason(), "calibration to see the job", timeout=15, interval=0.1)
        except TimeoutError:
            if "busy" not in reason():
                raise
            pytest.skip("other work keeps this machine so busy that calibration waits for that")
        for _ in range(15):
            time.sleep(0.1)
            assert "a job of Slurm" in reason()

        slurm.run("scancel", job)
        wait_for(lambda: "Slurm" not in (node.json("/calibration")["reason"] or ""), "calibration to see the job end")
        node.stop()


@pytest.fixture
def gpu_node(tmp_path):
    """2 x 64 cores in 8 NUMA nodes, with one GPU at the last node of each socket, and minors against PCI order."""
    machine = Machine(tmp_path / "machine", cores=64, numa_nodes=8, memory_bytes=256 << 20)
    for numa_node, minor in [(3, 1), (7, 0)]:
        address = machine.add_gpu(numa_node=numa_node)
        machine.write(f"proc/driver/nvidia/gpus/{address}/information", f"Model: NVIDIA H100\nDevice Minor: {minor}")
    return machine


def test_gres_has_whole_sockets_and_minor_numbers(hwfacts, gpu_node):
    first = hwfacts.json("show", "gpus", "--sysroot", gpu_node)["gpus"][0]

    assert first["cpus"] == [*range(48, 64), *range(176, 192)]
    assert hwfacts("export", "gres", "--sysroot", gpu_node).stdout.splitlines() == [
        "NodeName=node01 Name=gpu Type=h100 File=/dev/nvidia1 Cores=0-63",
        "NodeName=node01 Name=gpu Type=h100 File=/dev/nvidia0 Cores=64-127",
    ]


def test_a_gpu_job_gets_the_cores_of_its_gpus_socket(hwfacts, gpu_node, tmp_path_factory):
    def export(name):
        return hwfacts("export", name, "--name", NODE, "--sysroot", gpu_node).stdout

    folder = tmp_path_factory.mktemp("s")
    (folder / "node.xml").write_text(export("hwloc"))
    for minor in range(2):
        (folder / f"nvidia{minor}").symlink_to("/dev/null")
    gres = export("gres").replace("/dev/", f"{folder}/")

    with Slurm(folder, export("slurm"), "GresTypes=gpu", gres, env={"HWLOC_XMLFILE": folder / "node.xml"}) as slurm:
        assert (slurm.node()["State"], slurm.node()["Gres"]) == ("IDLE", "gpu:h100:2(S:0-1)")
        job = slurm.submit("scontrol -d show job $SLURM_JOB_ID", "--gres=gpu:h100:1", "--gres-flags=enforce-binding")
        slurm.wait_for_job(job)
        thread, place_in_pci_order = map(int, re.search(r"CPU_IDs=(\d+).*IDX:(\d+)", slurm.output(job)).groups())
    assert thread // 128 == place_in_pci_order


def test_extra_is_one_word_of_rounded_figures(hwfacts):
    write_calibration(hwfacts.folder / "state", summary_figures(memory_triad=381e9))
    [word] = hwfacts("export", "slurm-extra", "--local").stdout.split()

    assert json.loads(word)["triad_gbs"] == 360


def test_a_job_is_chosen_by_extra(hwfacts, tmp_path_factory):
    if slurm_version() < (23, 11):
        pytest.skip("Slurm compares the extra field from 23.11 on")
    write_calibration(hwfacts.folder / "state", summary_figures(memory_triad=381e9))
    extra = hwfacts("export", "slurm-extra", "--local").stdout.strip()
    parameters = "SchedulerParameters=extra_constraints,batch_sched_delay=0"

    with Slurm(tmp_path_factory.mktemp("s"), node_line(hwfacts, "--local"), parameters) as slurm:
        slurm.run("scontrol", "update", f"nodename={NODE}", f"extra={extra}")
        too_demanding = slurm.submit("true", "--extra=triad_gbs>=400")
        slurm.wait_for_job(slurm.submit("true", "--extra=triad_gbs>=350"))
        assert slurm.jobs() == [too_demanding]


def test_diff_follows_the_sites_settings_as_the_export_does(hwfacts, synthetic, tmp_path):
    (tmp_path / "hwfactsd.conf").write_text("[export]\nnodes = n[01-16]\nslurm-socket = numa\n")
    site = ["--config", tmp_path / "hwfactsd.conf", "--sysroot", synthetic("package:1 numa:2 core:2 pu:1")]
    conf = tmp_path / "slurm.conf"
    conf.write_text(hwfacts("export", "slurm", *site).stdout)

    assert "agrees" in hwfacts("export", "slurm", "--diff", conf, *site).stdout
    overridden = hwfacts("export", "slurm", "--diff", conf, "--slurm-socket", "package", *site, status=1)
    assert "Sockets is 2, but the node has 1" in overridden.stdout


def test_diff_names_the_line_that_disagrees(hwfacts, synthetic, tmp_path):
    machine = ["--name", "n07", "--sysroot", synthetic("package:2 numa:1(memory=1GiB) core:8 pu:2")]
    conf = tmp_path / "slurm.conf"
    conf.write_text("NodeName=DEFAULT Sockets=2 CoresPerSocket=8 RealMemory=2000\nInclude nodes.conf\n")
    (tmp_path / "nodes.conf").write_text("# thin nodes\nNodeName=n[01-16] ThreadsPerCore=1\n")

    printed = hwfacts("export", "slurm", "--diff", conf, *machine, status=1).stdout
    assert printed == f"{tmp_path}/nodes.conf:2: ThreadsPerCore is 1, but the node has 2\n"
    [difference] = hwfacts.json("export", "slurm", "--diff", conf, *machine, status=1)["differences"]
    assert (difference["key"], difference["configured"], difference["actual"]) == ("ThreadsPerCore", 1, 2)
    assert "No such file" in hwfacts("export", "slurm", "--diff", tmp_path / "absent", *machine, status=64).stderr
