"""A guest with hwfacts, and what an operator does to it."""

import json

from .guest import Guest
from .programs import wait_for

UNITS = ["hwfactsd.service", "hwfactsd.socket", "hwfactsd-control.socket"]


class Node(Guest):
    def install(self, deb):
        self.write("/root/hwfacts.deb", deb.read_bytes())
        self.run("dpkg --install /root/hwfacts.deb")

    def open_to_the_network(self):
        """The two lines of docs/install.md."""
        self.run(
            "install -Dt /etc/systemd/system/hwfactsd.socket.d /usr/share/hwfacts/systemd/listen-everywhere.conf\n"
            "systemctl daemon-reload && systemctl restart hwfactsd.socket"
        )

    def configure(self, text):
        self.write("/etc/hwfacts/hwfactsd.conf.d/test.conf", text)
        self.run("systemctl reload hwfactsd")

    def override(self, settings):
        """Restarts the service with further lines in [Service]."""
        self.write("/etc/systemd/system/hwfactsd.service.d/test.conf", f"[Service]\n{settings}\n")
        self.run("systemctl daemon-reload; systemctl restart hwfactsd")

    def service(self, name):
        """One of systemd's properties of the service."""
        return self.run(f"systemctl show hwfactsd --value --property {name}")

    def has_kernel_log(self):
        return "/dev/kmsg" in self.run(f"ls -l /proc/{self.service('MainPID')}/fd")

    def journal(self, options=""):
        return self.run(f"journalctl --sync; journalctl --quiet --unit hwfactsd --output cat {options}")

    def wait_for(self, path, condition, what):
        """Returns the first document of a route that meets the condition."""
        documents = []

        def met():
            documents[:] = [self.json(path)]
            return condition(documents[0])

        try:
            wait_for(met, what, timeout=180, interval=0.5)
        except TimeoutError as error:
            raise TimeoutError(f"{error}: {json.dumps(documents)[:2000]}") from None
        return documents[0]

    def wait_for_baseline(self):
        wait_for(lambda: self.request("/baseline").status == 200, "the first baseline", timeout=180, interval=0.5)

    def wait_for_calibration(self, state, reason=""):
        def reached(progress):
            return progress["state"] == state and reason in (progress["reason"] or "")

        self.wait_for("/calibration/progress", reached, f"calibration to be {state} {reason}")

    def wait_for_finding(self, code):
        def findings(health):
            return [finding for finding in health["findings"] if finding["code"] == code]

        return findings(self.wait_for("/health", findings, f"the finding {code}"))[0]

    def calibrate(self, options):
        """Has the daemon measure. A busy host makes figures count as disturbed, so it insists."""

        def good():
            self.attempt(f"hwfacts calibrate {options}")
            results = self.json("/calibration")["results"]
            return results if results and all(result["quality"] != "disturbed" for result in results) else None

        return wait_for(good, f"undisturbed results of {options}", timeout=300)

    def set_cpu_online(self, cpu, online):
        self.run(f"echo {int(online)} >/sys/devices/system/cpu/cpu{cpu}/online")
