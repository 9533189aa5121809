"""A QEMU guest with two sockets and two NUMA nodes under real systemd, driven through its guest agent."""

import base64
import http.client
import json
import random
import shlex
import socket
import subprocess
import warnings
from dataclasses import dataclass
from pathlib import Path

from .programs import exchange, free_port, wait_for

KERNEL_ARGUMENTS = [
    "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 memhp_default_state=online",
    # These only cost time under emulation, or mistake a busy host for a broken timer.
    "mitigations=off no_timer_check tsc=reliable nowatchdog cryptomgr.notests init_on_alloc=0",
    # QEMU translates a program anew for each address that it is loaded at.
    "norandmaps",
]


@dataclass
class Result:
    status: int
    output: str


class Channel:
    """One conversation in QEMU's JSON protocol, which the monitor and the guest agent both speak."""

    def __init__(self, path, timeout):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(timeout)
        self.socket.connect(str(path))
        self.lines = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.lines.close()
        self.socket.close()

    def send(self, command, arguments):
        self.socket.sendall(json.dumps({"execute": command, "arguments": arguments}).encode() + b"\n")

    def call(self, command, arguments=None):
        self.send(command, arguments or {})
        for line in self.lines:
            message = json.loads(line)
            if "error" in message:
                raise RuntimeError(f"{command}: {message['error']['desc']}")
            if "return" in message:
                return message["return"]
        raise ConnectionError("the guest is gone")

    def synchronize(self):
        """Skips what the agent still owes to earlier conversations."""
        token = random.getrandbits(31)
        self.send("guest-sync", {"id": token})
        if not any(str(token).encode() in line for line in self.lines):
            raise ConnectionError("the guest is gone")


class Guest:
    """Starts from image, which it leaves unchanged: a folder from tests/guest/build-image, or one from save()."""

    machine = ["-machine", "pc", "-cpu", "Nehalem"]

    def __init__(self, image, folder):
        self.image = Path(image)
        self.folder = Path(folder)
        self.port = free_port()
        self.process = None

    def _command(self):
        numa = []
        for node in (0, 1):
            numa += ["-object", f"memory-backend-ram,id=node{node},size=1G"]
            numa += ["-numa", f"node,nodeid={node},memdev=node{node},cpus={2 * node}-{2 * node + 1}"]
        return [
            *["qemu-system-x86_64", "-nodefaults", "-display", "none", "-accel", "tcg"],
            *["-smp", "sockets=2,cores=2,threads=1", "-m", "2G,slots=2,maxmem=4G", *numa],
            *["-kernel", self.image / "kernel", "-initrd", self.image / "initrd"],
            *["-append", " ".join(KERNEL_ARGUMENTS)],
            *["-drive", f"file={self.folder / 'disk.qcow2'},format=qcow2,if=virtio,cache=unsafe"],
            # restrict=on: nothing leaves the guest but its answers on the forwarded port.
            *["-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:10842"],
            *["-device", "virtio-rng-pci", "-device", "virtio-serial-pci"],
            *["-chardev", f"socket,id=agent,path={self.folder / 'agent'},server=on,wait=off"],
            *["-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"],
            *["-qmp", f"unix:{self.folder / 'monitor'},server=on,wait=off"],
            *["-serial", f"file:{self.folder / 'console.log'}"],
            *self.machine,
        ]

    def start(self):
        overlay = ["-f", "qcow2", "-F", "qcow2", "-b", self.image / "disk.qcow2", self.folder / "disk.qcow2"]
        subprocess.run(["qemu-img", "create", "-q", *overlay], check=True)
        memory = self.image / "memory"
        resume = ["-incoming", f"exec:cat {shlex.quote(str(memory))}"] if memory.exists() else []
        self.process = subprocess.Popen(self._command() + resume, stdin=subprocess.DEVNULL)
        try:
            if resume:
                wait_for(self._boot_id, "the guest to resume", timeout=600)
            else:
                self._wait_for_boot(after=None)
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    def save(self):
        """Ends the guest. Returns an image from which others go on at this very moment, in a second or two."""

        def saved():
            progress = self.monitor("query-migrate")
            assert progress["status"] != "failed", progress
            return progress["status"] == "completed"

        self.monitor("migrate-set-parameters", max_bandwidth=1 << 34)
        self.monitor("migrate", uri=f"exec:cat >{shlex.quote(str(self.folder / 'memory'))}")
        wait_for(saved, "the guest to be saved", timeout=600, interval=0.2)
        self.monitor("quit")
        self.process.wait()
        for name in ("kernel", "initrd"):
            (self.folder / name).symlink_to(self.image / name)
        return self.folder

    def reboot(self):
        boot = self._boot_id()
        self.run("systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1ms systemctl reboot")
        self._wait_for_boot(after=boot)

    def _boot_id(self):
        """None while the agent does not answer."""
        if self.process and self.process.poll() is not None:
            raise RuntimeError(f"QEMU ended with {self.process.returncode}")
        try:
            return self.attempt("cat /proc/sys/kernel/random/boot_id", silence=5).output
        except (OSError, RuntimeError, ValueError):
            return None

    def _wait_for_boot(self, after):
        def has_booted():
            return self._boot_id() not in (None, after)

        what = f"the guest to boot; see {self.folder / 'console.log'}"
        try:
            wait_for(has_booted, what, timeout=180, interval=1)
        except TimeoutError:
            # Now and then the emulated kernel spins on all CPUs before it has mounted the disk.
            warnings.warn("the guest did not boot within 3 minutes, and is reset once")
            self.monitor("system_reset")
            wait_for(has_booted, what, timeout=600, interval=1)
        self.attempt("systemctl is-system-running --wait")
        # The boot does not wait for udev to load the drivers of cards and drives.
        self.run("udevadm settle --timeout 500")
        self.run("ip address add 10.0.2.15/24 dev eth0; ip link set eth0 up")

    def attempt(self, script, stdin=b"", silence=120):
        """Runs a shell script as root. The result holds standard output and error together."""
        request = {"path": "/bin/sh", "arg": ["-ec", f"exec 2>&1\n{script}"], "capture-output": True}
        if stdin:
            request["input-data"] = base64.b64encode(stdin).decode()
        with Channel(self.folder / "agent", silence) as agent:
            agent.synchronize()
            process = agent.call("guest-exec", request)

            def ended():
                status = agent.call("guest-exec-status", process)
                return status["exited"] and status

            status = wait_for(ended, script, timeout=600, interval=0.15)
        output = base64.b64decode(status.get("out-data", "")).decode(errors="replace")
        return Result(status.get("exitcode", -1), output.strip())

    def run(self, script, stdin=b""):
        """Returns the output of a script that must succeed."""
        result = self.attempt(script, stdin)
        assert result.status == 0, f"exit {result.status} from: {script}\n{result.output}"
        return result.output

    def write(self, path, content):
        data = content.encode() if isinstance(content, str) else content
        self.run(f"install -D -m 644 /dev/stdin {shlex.quote(str(path))}", data)

    def monitor(self, command, **arguments):
        """Tells QEMU itself, for instance to plug a device in."""
        with Channel(self.folder / "monitor", 120) as monitor:
            monitor.call("qmp_capabilities")
            return monitor.call(command, {name.replace("_", "-"): value for name, value in arguments.items()})

    def request(self, path, method="GET"):
        """Asks the guest's port 10842 from outside, which disturbs it far less than a command does."""
        return exchange(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120), path, method)

    def json(self, path):
        response = self.request(path)
        assert response.status == 200, response.text
        return response.json()
