"""What a user sees on each system, and the project's own tests on the oldest and the newest libraries."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from roots import run
from support.programs import SOURCE, wait_for
from support.prometheus import Prometheus, scrape_config

SERVER_TESTS = [SOURCE / f"tests/e2e/test_{name}.py" for name in ("http", "limits", "tls", "service")]
FLAGS = set(re.search(r"^flags\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.M)[1].split())


def methods(system, names, hwfacts=None, where=("--url", "unix:/control")):
    """Measures the whole node, and returns the method of each checked result. Speed is not judged."""
    command = [hwfacts or system.hwfacts, "calibrate", "--only", names, "--device", "node", "--json", *where]
    document = json.loads(system.root.run(*command))
    results = document["results"] + document["run"]["discarded"]
    return {each["name"]: each["method"].split("/")[0] for each in results if each["verified"] and each["value"] > 0}


@pytest.mark.on("debian11", "debian12", "debian13")
def test_the_quickstart_builds_without_a_warning(system):
    assert re.findall(r".*\.[ch]:\d+:\d+: warning:.*|CMake.* Warning.*", system.log.read_text()) == []


@pytest.mark.on("debian11", "debian12", "debian13", "tarball")
def test_it_calibrates_on_its_vector_kernels_and_prometheus_scrapes_it(system, tmp_path):
    widest = next(
        pair
        for flag, pair in [
            ("avx512f", ("avx512-fma", "avx512-nt")),
            ("avx2", ("avx2-fma", "avx-nt")),
            ("avx", ("avx", "avx-nt")),
            ("sse2", ("sse2", "sse2-nt")),
        ]
        if flag in FLAGS
    )
    measured = methods(system, "fp64_simd,memory_triad")
    assert (measured["fp64_simd"], measured["memory_triad"]) == widest

    with Prometheus(tmp_path, scrape_config([system.port])) as prometheus:
        assert wait_for(lambda: prometheus.query("up == 1"), "a scrape", interval=0.2)
        assert [value for _, value in prometheus.query("hwfacts_cpu_threads")] == [os.cpu_count()]
    assert system.process.poll() is None


@pytest.mark.on("debian11", "debian13")
def test_the_unit_tests_pass(system):
    output = system.root.run("env", "-C", system.build, "ctest", "--output-on-failure", "--no-tests=error")
    assert "100% tests passed" in output


@pytest.mark.on("debian11", "debian13", "tarball")
def test_the_http_tls_and_service_tests_pass(system):
    # That one copies bin/ alone, which leaves the tarball's libraries behind.
    chosen = ["-k", "not an_ordinary_user"] if hasattr(system, "archive") else []
    env = {**os.environ, "HWFACTS_BUILD": str(system.programs)}
    print(run(sys.executable, "-m", "pytest", "-q", "--durations=3", *SERVER_TESTS, *chosen, env=env))


@pytest.mark.on("debian11")
def test_an_old_assembler_loses_only_the_kernels_that_it_cannot_assemble(system):
    def kernels(build):
        program = (system.root / f"/checkout/{build}/bin/hwfactsd").read_bytes()
        return {name for name in ("avx512-fma", "avx512-vnni", "avx512-bf16", "avx-vnni") if name.encode() in program}

    assert kernels("build") == {"avx512-fma", "avx512-vnni", "avx512-bf16"}
    assert kernels("old") == {"avx512-fma", "avx512-vnni"}
    assert {"fp64_simd"} <= methods(system, "fp64_simd,bf16_dot,int8_dot", "old/bin/hwfacts", ["--local"]).keys()


@pytest.mark.on("debian11", "debian13")
def test_cmake_installs_programs_that_run(system):
    system.root.run("cmake", "--install", "build", "--prefix", "/installed")
    assert (
        "ExecStart=/installed/bin/hwfactsd\n"
        in (system.root / "/installed/lib/systemd/system/hwfactsd.service").read_text()
    )
    shown = json.loads(system.root.run("/installed/bin/hwfacts", "show", "gpus", "--local", "--json"))
    assert {backend["status"] for backend in shown["backends"]} == {"absent"}


@pytest.mark.on("debian13")
def test_the_package_installs_and_purges(system):
    root = system.root
    root.run("apt-get", "install", "-y", "--no-install-recommends", system.package)
    assert root.run("/usr/bin/hwfactsd", "--check-config") == "/etc/hwfacts/hwfactsd.conf: ok\n"
    shown = json.loads(root.run("/usr/bin/hwfacts", "show", "topology", "--local", "--json"))
    assert shown["counts"]["threads"] == os.cpu_count()
    assert root.run("id", "-un", "hwfacts") == "hwfacts\n"
    assert (root / "/etc/systemd/system/multi-user.target.wants/hwfactsd.service").is_symlink()
    assert (root / "/usr/lib/systemd/system/hwfactsd.service").exists()

    root.run("apt-get", "purge", "-y", "hwfacts")
    assert not (root / "/usr/bin/hwfactsd").exists() and not (root / "/etc/hwfacts").exists()
