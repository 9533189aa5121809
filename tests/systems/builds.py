"""The slow part: each function builds hwfacts in one way, and returns what the tests of that way need."""

import os
import socket
from pathlib import Path
from types import SimpleNamespace

from roots import SCRATCH, TIMEOUT, Root, conda, debian, export_programs, run
from support.programs import SOURCE, wait_for

CORES = str(os.cpu_count())


def start_daemon(root, *command):
    """Leaves it running, and without measuring until it is asked to."""
    log = root / "/hwfactsd.log"
    # The port stays bound through the build, so that nothing else is given it. Both sides allow the reuse.
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        process = root.start(
            log, *command, "--listen", f"127.0.0.1:{port}", "--listen", "unix:/control", "--calibrate", "off"
        )

        def listens():
            output = log.read_text(errors="replace")
            assert process.poll() is None, output[-8000:]
            return "is listening on" in output

        wait_for(listens, f"the daemon in {root.path.name}", TIMEOUT, 0.5)
    return SimpleNamespace(root=root, port=port, log=log, process=process)


def quickstart(suite):
    system = start_daemon(debian(suite), "packaging/quickstart")
    system.hwfacts = "build/bin/hwfacts"
    return system


def build_tests(system, folder, *options):
    system.root.run("apt-get", "install", "-y", "--no-install-recommends", "libcmocka-dev")
    system.root.run("cmake", "-B", folder, "-DHWFACTS_TESTS=ON", *options)
    system.root.run("cmake", "--build", folder, "--parallel", CORES)
    system.build = folder
    system.programs = export_programs(system.root, folder)


def debian11():
    """After the README's way, the oldest of everything: Debian 11's libraries under RHEL 8's compiler and glibc."""
    system = quickstart("bullseye")
    root = system.root
    conda(root / "/gcc", "--relocate-prefix", "/gcc", "gcc_impl_linux-64=8.5", "sysroot_linux-64=2.28")
    conda(root / "/binutils", "--no-deps", "binutils_impl_linux-64=2.31")
    (root / "/assembler").mkdir()
    (root / "/assembler/as").symlink_to("/binutils/bin/x86_64-conda-linux-gnu-as")
    # systemd 239 cannot be had, but the header that it lacks can be taken away.
    (root / "/usr/include/systemd/sd-device.h").unlink()
    build_tests(
        system,
        "old",
        "-DHWFACTS_WERROR=ON",
        "-DCMAKE_C_COMPILER=/gcc/bin/x86_64-conda-linux-gnu-gcc",
        "-DCMAKE_C_FLAGS=-B/assembler -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu",
        "-DCMAKE_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu",
        "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined",
        "-DHAVE_DISABLE_UNREF=OFF",
    )
    return system


def debian12():
    return quickstart("bookworm")


def debian13():
    system = quickstart("trixie")
    build_tests(system, "build")
    system.package = system.root.run("packaging/build-deb").strip()
    return system


def tarball():
    """Unpacked in a root that has nothing else but the glibc 2.28 of conda-forge's sysroot."""
    root = Root("glibc-2.28")
    archive = run(SOURCE / "packaging/build-tarball", SCRATCH).strip()
    conda(SCRATCH / "sysroot", "--no-deps", "sysroot_linux-64=2.28")
    for name in ("proc", "sys", "dev", "run", "var/lib", "any where"):
        (root / name).mkdir(parents=True)
    run("cp", "-a", SCRATCH / "sysroot/x86_64-conda-linux-gnu/sysroot/lib64", root.path)
    run("tar", "-xf", archive, "--strip-components=1", "-C", root / "/any where")

    system = start_daemon(root, "/any where/bin/hwfactsd")
    system.hwfacts, system.programs, system.archive = "/any where/bin/hwfacts", root / "/any where", Path(archive)
    return system
