"""The routes as an HTTP client meets them."""

import gzip
import http.client
import socket

import pytest

from support.programs import Daemon, exchange, free_port

SECTIONS = ["topology", "gpus", "opencl", "pim", "devices", "calibration", "health", "test", "capabilities"]
TEXT = "text/plain; version=0.0.4; charset=utf-8"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("d")) as started:
        started.wait_for_probes()
        yield started


@pytest.mark.parametrize("route", [*SECTIONS, "facts", "-/ready"])
def test_a_route_is_json_unless_prometheus_text_is_asked_for(node, route):
    plain = node.request(f"/{route}", headers={"Accept": "*/*"})
    assert plain.headers["Content-Type"] == "application/json"
    assert plain.json()["schema_version"] == 1

    by_header = node.request(f"/{route}", headers={"Accept": "text/plain;version=0.0.4;q=0.5,*/*;q=0.1"})
    by_query = node.request(f"/{route}?format=prometheus", headers={"Accept": "application/json"})
    assert by_header.headers["Content-Type"] == by_query.headers["Content-Type"] == TEXT
    assert by_header.body == by_query.body
    assert "Accept" in by_header.headers["Vary"]


def test_facts_holds_every_section_as_its_route_gives_it(node):
    facts = node.json("/facts")
    assert facts == {"schema_version": 1, **{name: node.json(f"/{name}") for name in SECTIONS}}


def test_metrics_are_text_and_the_same_as_json(node):
    text = node.request("/metrics")
    families = node.request("/metrics?format=json").json()["metrics"]
    assert text.headers["Content-Type"] == TEXT
    samples = [line for line in text.text.splitlines() if not line.startswith("#")]
    assert len(samples) == sum(len(family["samples"]) for family in families)
    assert node.samples("hwfacts_cpu_threads") == [({}, node.json("/topology")["counts"]["threads"])]


def test_head_tells_what_get_would_send(node):
    got, head = node.request("/topology"), node.request("/topology", "HEAD")
    assert (head.status, head.body) == (200, b"")
    assert int(head.headers["Content-Length"]) == len(got.body)
    assert head.headers["ETag"] == got.headers["ETag"]


def test_an_etag_saves_the_body_and_belongs_to_one_representation(node):
    etag = node.request("/topology").headers["ETag"]
    unchanged = node.request("/topology", headers={"If-None-Match": f'"other", {etag}'})
    assert (unchanged.status, unchanged.body, unchanged.headers["ETag"]) == (304, b"", etag)
    assert node.request("/topology?format=prometheus", headers={"If-None-Match": etag}).status == 200
    assert node.request("/topology", headers={"If-None-Match": etag, "Accept-Encoding": "gzip"}).status == 200


def test_gzip_holds_the_same_bytes(node):
    packed = node.request("/metrics", headers={"Accept-Encoding": "gzip"})
    assert packed.headers["Content-Encoding"] == "gzip"
    assert gzip.decompress(packed.body) == node.request("/metrics").body
    assert "Content-Encoding" not in node.request("/metrics", headers={"Accept-Encoding": "gzip;q=0"}).headers


def test_a_connection_serves_many_requests_even_after_304_and_404(node):
    connection = http.client.HTTPConnection("127.0.0.1", node.port)
    statuses, ports = [], set()
    for path, headers in [("/metrics", {}), ("/metrics", {"If-None-Match": "*"}), ("/none", {}), ("/facts", {})]:
        connection.request("GET", path, headers=headers)
        ports.add(connection.sock.getsockname())
        response = connection.getresponse()
        response.read()
        statuses.append(response.status)
    connection.close()
    assert statuses == [200, 304, 404, 200]
    assert len(ports) == 1


@pytest.mark.parametrize(
    "method, path, headers, status, advice",
    [
        ("GET", "/topolgy", {}, 404, "/topology"),
        ("GET", "/export/pbs", {}, 404, "/export/slurm"),
        ("GET", "/metrics%00x", {}, 404, "the routes are"),
        ("GET", "/%ff%22%3cb%3e", {}, 404, '"<b>'),
        ("GET", "/topology?format=xml", {}, 400, "format=json or format=prometheus"),
        ("GET", "/topology", {"Accept": "image/png"}, 406, "application/json"),
        ("GET", "/match", {}, 400, "/match?q="),
        ("GET", "/export/slurm?nmae=a", {}, 400, "did you mean 'name'"),
        ("DELETE", "/topology", {}, 405, "GET, HEAD"),
        ("POST", "/calibration", {}, 403, "control socket"),
        ("POST", "/baseline", {}, 403, "control socket"),
        ("GET", "/match?q=" + "x" * 9000, {}, 414, "8192 bytes"),
        ("POST", "/calibration", {"Content-Length": "1000000"}, 413, "4096 bytes"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_refusal_says_what_would_be_right(node, method, path, headers, status, advice):
    response = node.request(path, method, headers)
    assert response.status == status
    assert advice in response.json()["error"]


def test_405_names_the_methods(node):
    assert node.request("/calibration", "PUT").headers["Allow"] == "GET, HEAD, POST"


def test_wishes_in_a_body_are_refused_rather_than_ignored(node):
    response = node.request("/calibration", "POST", control=True, body=b"quick=yes")
    assert response.status == 400
    assert "in the query" in response.json()["error"]


def test_headers_beyond_the_limit_are_refused(node):
    with socket.create_connection(("127.0.0.1", node.port), timeout=30) as client:
        client.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\nX-Filler: " + b"x" * 20000 + b"\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 431")


def test_ipv6_works(daemon):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    port = free_port()
    started = daemon("--listen", f"[::1]:{port}")
    assert exchange(http.client.HTTPConnection("::1", port), "/-/ready").status == 200
    assert f"http://[::1]:{port}" in started.log
