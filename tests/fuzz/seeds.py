"""The scratch folder of the fuzz targets, and the inputs that each starts from."""

import json
import subprocess

from support.calibration import figure, summary_figures, write_calibration
from support.machines import Machine
from support.programs import BIN, run_hwfacts

ARM_CPUINFO = (
    "".join(
        f"processor\t: {cpu}\nFeatures\t: fp asimd\nCPU implementer\t: 0x51\nCPU architecture: 8\nCPU part\t: 0x80{2 + cpu // 2}\n\n"
        for cpu in range(4)
    )
    + "Hardware\t: Qualcomm Technologies, Inc SDM845\n"
)
KFD_NODE = (
    "simd_count 416\nsimd_per_cu 4\ngfx_target_version 90010\nvendor_id 4098\ndomain 0\nlocation_id 25344\nhive_id 7"
)

SLURM_CONF = """ClusterName=c  # a comment
SlurmdParameters=l3cache_as_socket,allow_ecores
GresTypes=gpu
Include extra.conf
NodeName=DEFAULT Sockets=2 CoresPerSocket=1 ThreadsPerCore=2 \\
    RealMemory=60000
NodeName=node[01-04,7],r[1-2]n[1-3] NodeHostname=node[01-11] Procs=4 Gres=gpu:h100:1 Features="avx2,zen4"
"""

KERNEL_LOGS = [
    "[Tue Dec 22 14:00:00 2026] NVRM: Xid (PCI:0000:3b:00): 74, pid=1, name=a, link 1(0x1, 0x0)\n"
    "<3>[ 1.5] [ T7] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 3\n"
    "kern  :err   : NVRM: The NVIDIA GPU 0000:3b:00.0\n   NVRM: fallen off the bus\n",
    "3,1,2,-;pcieport 0000:00:03.0: AER: Uncorrected (Fatal) error received: id=0200\n SUBSYSTEM=pci\n"
    "3,2,3,-;ice 0000:02:00.0: PCIe Bus Error: severity=Corrected, type=a\n"
    "3,3,4,-;pcieport 0000:00:03.0: DPC: containment event, status:0x1f05 source:0x0200\n",
    "Dec 22 14:00:00 n kernel: mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 1: bd000000000000c0\n"
    "2026-12-22T14:00:00,5+01:00 EDAC MC0: 1 UE error on A1 (slot:0 page:0x1 offset:0x0 grain:32)\n"
    "[Hardware Error]: CPU:2 (19:1:1) MC17_STATUS[-|UE]: 0xbea0000000000108\n"
    "Memory failure: 0x1: recovery action for a page: Recovered\n",
    "{1}[Hardware Error]: event severity: fatal\n{1}[Hardware Error]: Error 0, type: fatal\n"
    "{1}[Hardware Error]: section_type: PCIe error\n{1}[Hardware Error]: device_id: 0000:02:00.0\n",
    "\x1b[32m[ 1.0] \x1b[0mnvme nvme0: I/O 1 QID 1 timeout, reset controller\r\nI/O error, dev nvme0c1n1, sector 1\n"
    "mlx5_core 0000:5c:00.0: f:1:(pid 0): Fatal error 1 detected\n"
    '{"_TRANSPORT":"kernel","__REALTIME_TIMESTAMP":"1","MESSAGE":"amdgpu 0000:e3:00.0: amdgpu: GPU reset(1) failed"}\n',
]


def make_tree(folder):
    machine = Machine(folder / "tree", sockets=2, cores=1)
    switch = machine.add_switch()
    machine.add_gpu(behind=switch)
    machine.add_infiniband("mlx5_0", interface="ib0")
    machine.add_nvme("nvme0")
    machine.add_dimms(2)
    machine.set_ecc(corrected=1, module="DIMM_A1")
    machine.write("sys/class/kfd/kfd/topology/nodes/1/properties", KFD_NODE)
    machine.write_all(
        "sys/class/dpu_rank/dpu_rank0", rank_id=0, nb_ci=8, nb_dpus_per_ci=8, fck_frequency=800, clock_division=2
    )
    return machine


def state_files(folder, machine):
    figures = summary_figures(earlier=2) + [figure("numa_bandwidth", 5e10, "numa:0", peer="numa:1")]
    figures += [figure("fp64_simd", 1e10, f"core:{core}", earlier=[2e10]) for core in range(2)]
    write_calibration(folder / "state", figures, machine)
    where = ["--sysroot", machine, "--state-dir", folder / "state"]
    run_hwfacts(folder, "check", *where, status=None)
    machine.set_port("mlx5_0", state="1: DOWN")
    run_hwfacts(folder, "check", *where, status=None)
    return [json.dumps(json.loads(path.read_text())) for path in (folder / "state").glob("*.json")]


def probe_answers(folder, machine):
    gpu = json.loads(run_hwfacts(folder, "show", "gpus", "--json", "--sysroot", machine).stdout)["gpus"][0]
    gpu |= {"memory_bytes": 1 << 36, "compute_units": 132, "compute_capability": "9.0", "active_links": 2}
    gpu |= {"peers": [{"pci_address": "0000:99:00.0", "type": "nvlink", "links": 2}], "throttle_reasons": ["thermal"]}
    gpu |= {"partitions": [{"name": "1g.10gb", "memory_bytes": 1 << 33}]}
    platforms = [{"name": "P", "devices": [{"name": "D", "type": "gpu", "pci_address": gpu["pci_address"]}]}]
    return [json.dumps({"gpus": [gpu, gpu | {"pci_address": "0000:99:00.1"}], "opencl": {"platforms": platforms}})]


def prepare(folder):
    """Fills folder, and returns the seeds by target."""
    machine = make_tree(folder)
    (folder / "extra.conf").write_text("NodeName=other CPUs=1\n")
    files = [path for path in machine.path.rglob("*") if path.is_file() and not path.is_symlink()]
    config = subprocess.run([BIN / "hwfactsd", "--print-config"], capture_output=True, text=True, check=True).stdout
    settings = "\n".join(line.lstrip("#") for line in config.splitlines() if not line.startswith("# "))
    return {
        "query": [
            "/match\nq=cores>=64,gpus<4,memory>=256GiB,feature=avx512f,gpu_model!=H100,fp64_simd_flops_per_second>1T",
            "/export/slurm\nnodes=n[01-16]\nname=a",
            "/export/clustercockpit\nnodes=r[1-2]n[8-11],x",
            "/topology\nformat=prometheus",
        ],
        "accept": ['text/plain;version="0.0.4";q=0.5, application/json, */*;q=.1', "gzip;q=1, identity"],
        "units": [
            "1h 30.5min",
            "1.5 GiB",
            "2026-01-31T12:00:00.250Z",
            "0-3,8",
            "[::1]:10842",
            "unix:/a",
            "last tue 9:00",
        ],
        "config": [settings, "[Health]\r\nClass = 'a' # b\r\nsilence = slow:core:1, throttled\r\n"],
        "sysfs": [f"{path.relative_to(machine.path)}\n{path.read_text()}" for path in files]
        + [f"proc/cpuinfo\n{ARM_CPUINFO}"],
        "probe": probe_answers(folder, machine),
        "state": state_files(folder, machine),
        "slurm_conf": [SLURM_CONF],
        "kernel_log": KERNEL_LOGS,
    }
