"""The DaemonSet's pod, run by Podman."""

import json
import re
import subprocess

import pytest
import yaml

from support.programs import SOURCE, wait_for

FILES = SOURCE / "packaging/container"
FEATURES = "/etc/kubernetes/node-feature-discovery/features.d"


@pytest.fixture(scope="session")
def image_archive(tmp_path_factory):
    """The Containerfile's image. A Debian from this machine's apt sources stands in for the registry's."""
    folder = tmp_path_factory.mktemp("image")
    buildah = ["buildah", "--root", folder / "storage", "--runroot", folder / "run", "--storage-driver", "vfs"]
    build = [*buildah, "build", "--isolation", "chroot", "--pull-never", "--file"]
    (folder / "Containerfile").write_text("FROM scratch\nADD root.tar /\nENV PATH=/usr/sbin:/usr/bin\n")
    for command in (
        [SOURCE / "tests/guest/bootstrap", folder / "root.tar"],
        [*build, folder / "Containerfile", "--tag", "base", folder],
        [*build, FILES / "Containerfile", "--tag", "hwfacts", "--build-arg", "BASE=localhost/base", SOURCE],
        [*buildah, "push", "hwfacts", f"docker-archive:{folder / 'image.tar'}:localhost/built"],
    ):
        subprocess.run(command, check=True)
    return folder / "image.tar"


def built_image(node, name, request):
    archive = request.getfixturevalue("image_archive")
    disk = {"driver": "file", "filename": str(archive)}
    node.monitor("blockdev-add", driver="raw", node_name="image", read_only=True, file=disk)
    node.monitor("device_add", driver="virtio-blk-pci", drive="image")
    wait_for(lambda: node.attempt("test -b /dev/vdb").status == 0, "the disk with the image")
    node.run(f"podman load --quiet </dev/vdb; podman tag localhost/built {name}")


def quick_image(node, name, request):
    """The installed programs with their libraries, and the settings of the Containerfile's last stage."""
    settings = re.findall(r"(?m)^(?:ENV|USER|ENTRYPOINT|CMD) .*", (FILES / "Containerfile").read_text())
    node.write("/root/image/Containerfile", "\n".join(["FROM scratch", "COPY root /", *settings]))
    node.run(
        f"""
        programs="/usr/bin/hwfacts* /usr/bin/sh /usr/bin/chown /usr/bin/chmod"
        mkdir /root/image/root
        cp --parents --dereference -t /root/image/root /usr/share/misc/pci.ids $programs \
            $(ldd $programs | grep -o '/[^ ]*\\.so[^ ]*' | sort -u)
        podman build --quiet --network none --tag {name} /root/image
    """
    )


@pytest.mark.parametrize("make_image", [quick_image, pytest.param(built_image, marks=pytest.mark.slow)])
def test_the_pod_describes_and_measures_the_host(node, make_image, request):
    config_map, daemon_set = yaml.safe_load_all((FILES / "daemonset.yaml").read_text())
    template = daemon_set["spec"]["template"]
    assert daemon_set["spec"]["selector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "hwfacts"}, "spec": template["spec"]}
    # Podman's probes would need curl in the image; the kubelet's come from outside.
    probes = [pod["spec"]["containers"][0].pop(name) for name in ("readinessProbe", "livenessProbe")]
    # On the host's network a port is only a name to Kubernetes, where Podman wants to forward it.
    del pod["spec"]["containers"][0]["ports"]
    # Otherwise Podman 4.3 removes the init container, and fails where it has not yet noticed its end.
    pod["metadata"]["annotations"] = {"io.podman.annotations.init.container.type": "always"}
    # Kubernetes gives a pod on the host's network the host's name.
    pod["spec"]["hostname"] = node.run("uname -n")
    # Podman 4.3 does not know hostPID, but has a setting for it.
    if pod["spec"].get("hostPID"):
        node.write("/etc/containers/containers.conf", '[containers]\npidns = "host"\n')

    make_image(node, pod["spec"]["containers"][0]["image"], request)
    node.run("systemctl restart hwfactsd")
    on_the_host = node.json("/facts")
    node.write("/root/pod.yaml", yaml.safe_dump_all([config_map, pod]))
    node.write(f"{FEATURES}/other", "of=another-program\n")
    node.run(
        """
        systemctl stop hwfactsd.socket hwfactsd-control.socket
        rm -r /var/lib/hwfactsd
        podman kube play /root/pod.yaml
    """
    )
    wait_for(lambda: node.attempt("curl --silent --fail 127.0.0.1:10842/-/ready").status == 0, "the pod", 180)

    assert [node.request(probe["httpGet"]["path"]).status for probe in probes] == [200, 200]
    for section in ("topology", "devices"):
        assert node.json(f"/{section}") == {"schema_version": 1, **on_the_host[section]}
    node.wait_for_baseline()
    assert node.json("/health")["class"] == on_the_host["health"]["class"]
    assert node.run("stat --format %u /var/lib/hwfactsd/baseline.json") == "10842"
    assert node.run("readlink /proc/$(pidof hwfactsd)/ns/pid") == node.run("readlink /proc/1/ns/pid")

    def labels():
        """As NFD's worker reads them, which is not root."""
        return node.attempt(f"setpriv --reuid nobody --regid nogroup --clear-groups cat {FEATURES}/hwfacts").output

    wait_for(lambda: "/health=ok" in labels(), "the labels", 180, interval=1)
    assert "hwfacts.feature.node.kubernetes.io/cores=4" in labels().splitlines()
    assert node.attempt(f"setpriv --reuid 10842 --regid 10842 --clear-groups rm -f {FEATURES}/other").status != 0
    assert node.run(f"stat --format %U {FEATURES}") == "root"

    node.attempt("podman exec hwfacts-hwfactsd hwfacts calibrate --only fp64_simd --device node")
    calibration = node.json("/calibration")
    assert (calibration["results"] + calibration["run"]["discarded"])[0]["cpus"] == [0, 1, 2, 3]

    node.set_cpu_online(3, False)
    node.wait_for_finding("cpus_missing")
    wait_for(lambda: "/health=critical" in labels(), "the label to follow", 180, interval=1)

    # With the lines of the manual, and only then, it has the kernel's log.
    descriptors = "ls -l /proc/$(pidof hwfactsd)/fd"
    assert "/dev/kmsg" not in node.run(descriptors)
    lines = re.search(r"```yaml\n(.*?)```", (SOURCE / "docs/containers.md").read_text(), re.DOTALL)[1]
    pod["spec"]["containers"][0].update(yaml.safe_load(lines))
    node.write("/root/pod.yaml", yaml.safe_dump_all([config_map, pod]))
    node.run("podman kube play --replace /root/pod.yaml")
    wait_for(lambda: "/dev/kmsg" in node.attempt(descriptors).output, "the kernel's log", 180, interval=1)
