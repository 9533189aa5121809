"""Root file systems of other systems, and commands in them."""

import os
import subprocess
from pathlib import Path

from support.programs import SOURCE

SCRATCH = Path(os.environ["HWFACTS_SCRATCH"])
TIMEOUT = 1500
PROXIES = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin", "HOME": "/root", **PROXIES}

# The mounts live in a namespace of their own, so that removing a root never reaches /sys or /dev.
ENTER = 'for name in proc sys dev; do mount --rbind /$name "$0/$name"; done; exec unshare --root "$0" --wd "$@"'


def run(*command, **options):
    """Returns what the command printed, and shows the end of it where the command fails."""
    result = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=TIMEOUT,
        **options,
    )
    if result.returncode != 0:
        raise AssertionError(f"exit {result.returncode}: {command}\n{result.stdout[-8000:]}\n{result.stderr[-8000:]}")
    return result.stdout


def conda(prefix, *packages):
    """Each call has a cache of its own, since the builds run side by side."""
    env = {**os.environ, "CONDA_PKGS_DIRS": f"{prefix}-cache"}
    run("micromamba", "create", "--yes", "--no-rc", "--channel", "conda-forge", "--prefix", prefix, *packages, env=env)


class Root:
    def __init__(self, name, folder="/"):
        self.path = SCRATCH / name
        self.folder = folder

    def __truediv__(self, inside):
        return self.path / str(inside).lstrip("/")

    def command(self, *command):
        return ["unshare", "--mount", "sh", "-ec", ENTER, self.path, self.folder, *command]

    def run(self, *command):
        return run(*self.command(*command), env=ENVIRONMENT)

    def start(self, log, *command):
        with log.open("w") as output:
            return subprocess.Popen(
                self.command(*command), env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )


def debian(suite):
    """A minimal Debian that has nothing but apt and a copy of the checkout."""
    root = Root(suite, "/checkout")
    options = ["--mode=root", '--aptopt=Acquire::Retries "5"']
    # Pages and translations are half of the files that dpkg would write.
    options += [f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("man", "locale", "doc", "info")]
    run(SOURCE / "tests/guest/bootstrap", root.path, *options, env={**os.environ, "SUITE": suite})

    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=SOURCE).split("\0")
    (root / root.folder).mkdir()
    names = [name for name in listed if name and (SOURCE / name).exists()]
    run("cp", "--parents", "-t", root / root.folder, *names, cwd=SOURCE)
    return root


def export_programs(root, build):
    """Copies the programs of a build so that they run outside of the root, yet on its loader and libraries alone.

    The tests of tests/e2e can then drive them with this machine's Python, OpenSSL and Prometheus.
    """
    folder = SCRATCH / f"{root.path.name}-programs"
    folders = [root / "/usr/lib/x86_64-linux-gnu", root / "/lib/x86_64-linux-gnu"]
    loader = root / "/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"
    folder.mkdir()
    run("cp", "-r", root / f"{root.folder}/{build}/bin", folder)
    for program in (folder / "bin").iterdir():
        run("patchelf", "--set-interpreter", loader, program)
        run("patchelf", "--force-rpath", "--set-rpath", ":".join(map(str, folders)), program)
        found = [line.split("=> ")[1] for line in run(loader, "--list", program).splitlines() if "=> " in line]
        assert found and all(path.startswith(str(root.path)) for path in found), found
    return folder
