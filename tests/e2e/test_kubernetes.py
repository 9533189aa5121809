"""The DaemonSet and the labels, judged by a real API server on loopback. tests/guest runs the pod."""

import contextlib
import copy
import http.client
import json
import ssl
import subprocess
from urllib.parse import quote

import pytest
import yaml

from support.programs import MACHINES, SOURCE, exchange, find_program, free_port, wait_for

CONFIG_MAP, DAEMON_SET = yaml.safe_load_all((SOURCE / "packaging/container/daemonset.yaml").read_text())
DAEMON_SETS = "/apis/apps/v1/namespaces/default/daemonsets"
PREFIX = "hwfacts.feature.node.kubernetes.io"
NFD_FILE = "/etc/kubernetes/node-feature-discovery/features.d/hwfacts"


class ApiServer:
    def __init__(self, certificate):
        self.certificate = certificate
        self.port = free_port()

    def request(self, path, method="GET", body=None):
        context = ssl.create_default_context(cafile=self.certificate)
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=context)
        return exchange(connection, path, method, {"Authorization": "Bearer test"}, body)

    def create(self, path, document):
        return self.request(f"{path}?fieldValidation=Strict", "POST", json.dumps(document).encode())


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    if not (find_program("kube-apiserver") and find_program("etcd")):
        pytest.skip("kube-apiserver and etcd are not installed")
    folder = tmp_path_factory.mktemp("kubernetes")
    api = ApiServer(folder / "certificate")
    (folder / "tokens").write_text("test,test,1,system:masters\n")
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key"
        " -out certificate".split(),
        cwd=folder,
        check=True,
    )
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    commands = [
        f"etcd --listen-client-urls {clients} --advertise-client-urls {clients} --listen-peer-urls {peers}",
        f"kube-apiserver --etcd-servers {clients} --secure-port {api.port} --bind-address 127.0.0.1"
        " --advertise-address 127.0.0.1 --endpoint-reconciler-type none --token-auth-file tokens"
        " --tls-cert-file certificate --tls-private-key-file key --service-account-issuer test"
        " --service-account-key-file key --service-account-signing-key-file key",
    ]
    processes = []

    def ready():
        assert all(process.poll() is None for process in processes), (folder / "log").read_text()
        with contextlib.suppress(OSError):
            return api.request("/api/v1/namespaces/default").status == 200

    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for name, *arguments in map(str.split, commands):
            process = subprocess.Popen([find_program(name), *arguments], cwd=folder, stdout=log, stderr=log)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        wait_for(ready, "the API server", timeout=180, interval=0.2)
        yield api


def test_the_manifest_is_valid_and_a_misspelt_one_is_not(api):
    misspelt = copy.deepcopy(DAEMON_SET)
    misspelt["spec"]["template"]["spec"]["hostPid"] = True
    assert "unknown field" in api.create(DAEMON_SETS, misspelt).text

    for path, document in (("/api/v1/namespaces/default/configmaps", CONFIG_MAP), (DAEMON_SETS, DAEMON_SET)):
        response = api.create(path, document)
        assert (response.status, response.headers["Warning"]) == (201, None), response.text
    assert response.json()["spec"]["template"]["spec"]["hostPID"] is True


@pytest.mark.parametrize("machine", [None, *MACHINES])
def test_a_node_takes_the_labels_and_is_selected_by_them(api, hwfacts, recorded, machine):
    name = f"node{MACHINES.index(machine)}" if machine else "local"
    text = hwfacts("export", "nfd", *(["--sysroot", recorded(machine)] if machine else ["--local"])).stdout
    labels = dict(line.split("=", 1) for line in text.splitlines() if not line.startswith("#"))
    response = api.create("/api/v1/nodes", {"metadata": {"name": name, "labels": labels}})
    assert response.status == 201, response.text

    def selected(selector):
        nodes = api.request(f"/api/v1/nodes?labelSelector={quote(selector)}").json()["items"]
        return name in [node["metadata"]["name"] for node in nodes]

    cores = int(labels[f"{PREFIX}/cores"])
    assert selected(f"{PREFIX}/cores>{cores - 1}") and not selected(f"{PREFIX}/cores>{cores}")


def test_the_config_map_is_read_through_the_links_that_a_kubelet_makes(daemon, tmp_path):
    drop_ins = tmp_path / "etc/hwfactsd.conf.d"
    (drop_ins / "..version").mkdir(parents=True)
    (drop_ins / "..data").symlink_to("..version")
    labels = tmp_path / "labels"
    for name, text in CONFIG_MAP["data"].items():
        (drop_ins / "..version" / name).write_text(text.replace(NFD_FILE, str(labels)))
        (drop_ins / name).symlink_to(f"..data/{name}")

    daemon(folder=tmp_path)
    wait_for(labels.exists, "the labels")
