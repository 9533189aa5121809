"""Runs the built programs as a user would, on loopback and in scratch folders."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HWFACTS_BUILD", SOURCE / "build")).resolve()
BIN = BUILD / "bin"
SHARED = SOURCE.parent / "shared"
MACHINES = sorted(path.name.split(".")[0] for path in SHARED.glob("machines/*") if path.suffix in (".xml", ".xz"))
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
FROM_CONDA = Path(os.environ.get("HWFACTS_TEST_CACHE", USER_CACHE / "hwfacts-tests")) / "conda" / "bin"


def find_program(name):
    """The path of a program of the system or of tests/install-conda, or None."""
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin:{FROM_CONDA}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, timeout=60, interval=0.02):
    """Returns the first true value of condition(). The timeout only ends a test that hangs; it judges no speed."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(interval)
    return value


def private_environment(folder, extra=None):
    """An environment in which the programs see nothing of an installed hwfacts, and no OpenCL unless extra says so."""
    folder = Path(folder)
    for name in ("run", "no-opencl", "etc/hwfactsd.conf.d"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    # What this host's kernel has logged must not decide a test.
    if not (drop_in := folder / "etc/hwfactsd.conf.d/00-no-kernel-log.conf").exists():
        drop_in.write_text("[events]\nkernel-log = no\n")
    return {
        **os.environ,
        "STATE_DIRECTORY": str(folder / "state"),
        "RUNTIME_DIRECTORY": str(folder / "run"),
        "CONFIGURATION_DIRECTORY": str(folder / "etc"),
        "HWFACTS_DAEMON": f"unix:{folder}/run/control",
        "OCL_ICD_VENDORS": str(folder / "no-opencl"),
        **{name: str(value) for name, value in (extra or {}).items()},
    }


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path, timeout):
        super().__init__("localhost", timeout=timeout)
        self.socket_path = str(path)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self.socket_path)


def exchange(connection, path, method="GET", headers=None, body=None):
    try:
        connection.request(method, path, body=body, headers=headers or {})
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
    finally:
        connection.close()


class Daemon:
    """hwfactsd on a free loopback port and a control socket, with its files in folder. It measures only if told to."""

    def __init__(self, folder, *arguments, config=None, env=None, prefix=()):
        self.folder = Path(folder)
        self.env = private_environment(self.folder, env)
        self.state = self.folder / "state"
        self.control = self.folder / "run" / "control"
        self.config = self.folder / "etc" / "hwfactsd.conf"
        self.log_path = self.folder / "hwfactsd.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.control_url = f"unix:{self.control}"
        if config is not None:
            self.config.parent.mkdir(exist_ok=True)
            self.config.write_text(config)
        self.command = [*prefix, BIN / "hwfactsd", "--listen", f"127.0.0.1:{self.port}", "--listen", self.control_url]
        self.command += arguments if "--calibrate" in arguments else ["--calibrate", "off", *arguments]
        self.process = None

    def start(self):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(list(map(str, self.command)), env=self.env, stdout=log, stderr=log)
        wait_for(self._ready, "the daemon to be ready")
        return self

    def _ready(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"hwfactsd ended with {self.process.returncode}:\n{self.log}")
        try:
            return self.request("/-/ready", control=True).status == 200
        except OSError:
            return False

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            try:
                self.process.wait(30)
            finally:
                self.process.kill()
        return self.process and self.process.returncode

    def reload(self):
        """Sends SIGHUP, and waits for the log to say how it went."""

        def reloads():
            return len(re.findall("reloaded the configuration|kept the old configuration", self.log))

        before = reloads()
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: reloads() > before, "the reload")

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def request(self, path, method="GET", headers=None, control=False, body=None):
        tcp = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        return exchange(UnixConnection(self.control, 60) if control else tcp, path, method, headers, body)

    def post(self, path):
        return self.request(path, "POST", control=True)

    def json(self, path):
        response = self.request(path, headers={"Accept": "application/json"})
        assert response.status == 200, response.text
        return response.json()

    def samples(self, name):
        """The (labels, value) pairs of one metric."""
        families = [family for family in self.json("/metrics")["metrics"] if family["name"] == name]
        return [(sample["labels"], sample["value"]) for family in families for sample in family["samples"]]

    def wait_for_probes(self):
        wait_for(lambda: all(b["status"] != "pending" for b in self.json("/gpus")["backends"]), "the probes")


def run_hwfacts(folder, *arguments, status=0, env=None, **options):
    """Runs the command, and checks its exit status unless status is None. It finds a Daemon of the same folder."""
    result = subprocess.run(
        [BIN / "hwfacts", *map(str, arguments)],
        env=private_environment(folder, env),
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert status is None or result.returncode == status, f"exit {result.returncode}\n{result.stdout}{result.stderr}"
    return result
