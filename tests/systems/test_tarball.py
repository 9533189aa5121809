"""What the tarball promises beyond running on a bare glibc 2.28, which test_systems.py shows."""

import json
import os
import re
import subprocess

import pytest

from roots import run
from support.programs import private_environment

pytestmark = pytest.mark.on("tarball")


def libraries(system):
    return list((system.programs / "lib/hwfacts").glob("*.so*"))


def show(system, folder, section, **env):
    command = [system.programs / "bin/hwfacts", "show", section, "--local", "--json"]
    return json.loads(run(*command, env=private_environment(folder, env)))


def test_no_file_needs_a_glibc_after_2_28(system):
    symbols = run("objdump", "-T", *(system.programs / "bin").iterdir(), *libraries(system))
    versions = {tuple(map(int, version.split("."))) for version in re.findall(r"GLIBC_([\d.]+)", symbols)}
    assert (2, 17) <= max(versions) <= (2, 28)


@pytest.mark.parametrize("error", ["ENOSYS", "EPERM"], ids=["old kernel", "old sandbox"])
def test_it_needs_no_system_call_of_linux_5(system, tmp_path, error):
    calls = "pidfd_open,pidfd_send_signal,pidfd_getfd,close_range,openat2,faccessat2,epoll_pwait2"
    command = ["strace", "-f", "-o", tmp_path / "calls", "-e", f"inject={calls}:error={error}"]
    command += [system.programs / "bin/hwfacts", "show", "gpus", "--local", "--json"]
    backends = json.loads(run(*command, env=private_environment(tmp_path)))["backends"]
    assert backends and {each["status"] for each in backends} <= {"ok", "absent"}
    assert "(INJECTED)" in (tmp_path / "calls").read_text()


def test_every_library_has_its_licence(system):
    folder = system.programs / "share/doc/hwfacts/licenses"
    rows = [line.split("\t") for line in (folder / "index.tsv").read_text().splitlines()]
    assert {name for row in rows for name in row[3].split()} == {library.name for library in libraries(system)}
    for name in ["hwfacts", *(row[0] for row in rows)]:
        texts = [path for path in (folder / name).rglob("*") if path.is_file() and path.name != "recipe.tar.gz"]
        assert any(path.stat().st_size > 100 for path in texts), name


def test_the_hosts_opencl_loads(system, tmp_path):
    platforms = show(system, tmp_path, "opencl", OCL_ICD_VENDORS="/etc/OpenCL/vendors")["platforms"]
    assert any(each["name"] == "Portable Computing Language" and each["devices"] for each in platforms)


def test_the_library_path_finds_a_vendors_library_but_replaces_none_of_ours(system, tmp_path):
    folder = tmp_path / "module"
    folder.mkdir()
    for name in ["libnvidia-ml.so.1", "libcuda.so.1", "libamdhip64.so", *(each.name for each in libraries(system))]:
        (folder / name).write_text("no library")
    backends = {each["name"]: each for each in show(system, tmp_path, "gpus", LD_LIBRARY_PATH=folder)["backends"]}
    for name in ("nvml", "cuda", "hip"):
        assert backends[name]["status"] == "failed" and str(folder) in backends[name]["detail"]


def test_the_acceptance_script_runs_and_fails_where_hwfacts_misses_a_gpu(system, tmp_path):
    report = '<nvidia_smi_log><gpu id="0"><pci><pci_bus_id>00000000:FE:00.0</pci_bus_id></pci></gpu></nvidia_smi_log>'
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{report}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    command = [system.programs / "check-nvidia", "--describe-only"]
    result = subprocess.run(command, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "")
    assert re.search(r"^FAILED .*0000:fe:00.0", result.stdout, re.M)


def unpack(system, folder):
    folder.mkdir(parents=True)
    run("tar", "-xf", system.archive, "--strip-components=1", "-C", folder)
    return folder


def test_the_service_is_set_up_for_the_place_where_it_was_unpacked(system, tmp_path):
    script = unpack(system, tmp_path / "srv/tools") / "install-service"
    run(script, tmp_path)
    units = tmp_path / "etc/systemd/system"
    assert "ExecStart=/srv/tools/bin/hwfactsd\n" in (units / "hwfactsd.service").read_text()
    assert "/opt/" not in (units / "hwfactsd.service").read_text()
    assert (units / "multi-user.target.wants/hwfactsd.service").is_symlink()
    assert (units / "sockets.target.wants/hwfactsd.socket").is_symlink()
    assert "hwfacts:" in (tmp_path / "etc/passwd").read_text()
    assert os.readlink(tmp_path / "usr/local/bin/hwfacts") == "/srv/tools/bin/hwfacts"

    config = tmp_path / "etc/hwfacts/hwfactsd.conf"
    config.write_text("# mine\n")
    run(script, tmp_path)
    assert config.read_text() == "# mine\n"


@pytest.mark.parametrize("place, cause", [("home/me", "sandbox hides /home/me"), ("a b", "cannot name /a b")])
def test_a_place_that_the_service_cannot_run_from_is_refused(system, tmp_path, place, cause):
    command = [unpack(system, tmp_path / place) / "install-service", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 64 and cause in result.stderr
    assert not (tmp_path / "etc").exists()
