"""--hosts and --from: whatever the nodes answer, or fail to."""

import asyncio
import gzip
import json
import os
import resource
import socket

import pytest

from support.calibration import figure, summary_figures, write_calibration
from support.machines import Machine
from support.many_nodes import Servers, answers, answers_packed, document, encoded, hangs, never_ends, save, trickles
from support.programs import free_port
from test_tls import keys, settings  # noqa: F401

PATIENT = ["--timeout", "2min"]


def reasons(fleet):
    return {node["name"]: node["problems"][0]["message"] for node in fleet["nodes"] if node["status"] == "unreachable"}


def few_descriptors(count):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))}


def test_a_node_is_named_by_its_hostname_or_as_it_was_asked_for(hwfacts):
    dead = f"127.0.0.1:{free_port()}"
    with Servers([answers(encoded(document("n1"))), answers_packed(encoded(document("n2")))]) as servers:
        again = f"http://127.0.0.1:{servers.ports[0]}"
        fleet = hwfacts.json("fleet", "--hosts", f"{servers.hosts}, {dead}\n{again}", *PATIENT, status=3)
        assert hwfacts.json("fleet", "--hosts", servers.hosts, *PATIENT)["unreachable"] == []
    assert [(node["name"], node["status"]) for node in fleet["nodes"]] == [
        (dead, "unreachable"),
        ("n1", "ok"),
        ("n2", "ok"),
    ]
    assert fleet["unreachable"] == [dead] and "Connection refused" in reasons(fleet)[dead]


def test_each_wrong_answer_has_its_reason(hwfacts):
    good = encoded(document("n1"))
    wrong = {
        "status 503: all slots are in use": answers(b'{"error": "all slots are in use"}', "503 Service Unavailable"),
        "status 404": answers(b"<html>", "404 Not Found"),
        "it is not JSON": answers(good[:-9]),
        "it is empty": answers(b""),
        "it has no topology": answers(b'{"status": "success"}'),
        "schema_version 2": answers(good.replace(b'"schema_version": 1', b'"schema_version": 2')),
        "topology.counts.cores is not a whole number": answers(good.replace(b'"cores": 64', b'"cores": "64"')),
        "cannot be unpacked": answers(gzip.compress(good)[:-20], packed=True),
        "its answer has more than 32 MiB": never_ends,
        "more than 32 MiB": answers_packed(b" " * (33 << 20)),
    }
    with Servers([*wrong.values(), answers(good)]) as servers:
        found = reasons(hwfacts.json("fleet", "--hosts", servers.hosts, *PATIENT, status=3))
    assert len(found) == len(wrong)
    for port, words in zip(servers.ports, wrong):
        assert words in found[f"127.0.0.1:{port}"]


def test_nodes_that_hang_or_trickle_are_given_up(hwfacts):
    with Servers([hangs, trickles]) as servers:
        found = reasons(hwfacts.json("fleet", "--hosts", servers.hosts, "--timeout", "300ms", status=3))
    assert len(found) == 2 and all(reason.endswith("within 300ms") for reason in found.values())


def test_a_thousand_nodes_are_all_asked_at_once_with_1024_descriptors(hwfacts):
    """No node answers until all have been asked."""
    asked, all_asked = set(), asyncio.Event()

    def waits_for_all(number):
        async def serve(request, writer):
            asked.add(number)
            if len(asked) == 1000:
                all_asked.set()
            await all_asked.wait()
            await answers(encoded(document(f"n{number:03}")))(request, writer)

        return serve

    with Servers(map(waits_for_all, range(1000))) as servers:
        fleet = hwfacts.json("fleet", "--hosts", servers.hosts, *PATIENT, **few_descriptors(1024))
    assert [(group["code"], group["hosts"]) for group in fleet["summary"]] == [("ok", "n[000-999]")]


def test_large_answers_and_more_nodes_than_descriptors_take_turns(hwfacts):
    padded = encoded(document("n1")) + b" " * (3 << 20)
    with Servers([answers(padded)] * 60) as servers:
        result = hwfacts("fleet", "--json", "--hosts", servers.hosts, *PATIENT, **few_descriptors(64))
    nodes = json.loads(result.stdout)["nodes"]
    assert [node["name"] for node in nodes] == ["n1"] * 60 and len({node["instance"] for node in nodes}) == 60
    assert "60 nodes have the hostname n1: 127.0.0.1:[" in result.stderr


def test_ipv6_addresses_and_ranges_of_ports(daemon, hwfacts):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("there is no IPv6 on loopback")
    port = free_port()
    daemon("--listen", f"[::1]:{port}")
    nodes = hwfacts.json("fleet", "--hosts", f"[::1]:[{port}-{port}]", *PATIENT, status=None)["nodes"]
    assert [(node["name"], node["address"]) for node in nodes] == [(socket.gethostname(), f"[::1]:{port}")]


def test_tls_is_as_with_one_node(daemon, hwfacts, keys):  # noqa: F811
    address = f"127.0.0.1:{daemon(config=settings(keys, 'old', client_ca='old')).port}"
    env = {
        "CURL_CA_BUNDLE": keys / "old.pem",
        "HWFACTS_TLS_CERTIFICATE": keys / "old-client.pem",
        "HWFACTS_TLS_KEY": keys / "old-client.key",
    }
    assert hwfacts.json("fleet", "--hosts", f"https://{address}", *PATIENT, env=env, status=None)["unreachable"] == []
    assert "certificate" in reasons(hwfacts.json("fleet", "--hosts", f"https://{address}", *PATIENT, status=3))[address]
    assert "https://" in reasons(hwfacts.json("fleet", "--hosts", address, *PATIENT, status=3))[address]


def test_the_facts_in_brief_tell_the_same_as_the_whole(daemon, hwfacts, tmp_path):
    machine = Machine(tmp_path / "tree")
    write_calibration(tmp_path / "state", [*summary_figures(), figure("fp64_simd", 1e11, "core:0")], machine)
    node = daemon("--sysroot", machine, "--state-dir", tmp_path / "state")
    whole, brief = node.request("/facts"), node.request("/facts", headers={"Prefer": "return=minimal"})
    assert "core:0" in whole.text and "core:0" not in brief.text and len(brief.body) < len(whole.body) / 2
    with Servers([answers(whole.body)]) as old:
        seen = [hwfacts.json("fleet", "--hosts", hosts, *PATIENT)["nodes"][0] for hosts in (old.hosts, node.url)]
    assert seen[0] | {"address": None} == seen[1] | {"address": None} and len(seen[0]["figures"]) == 6


def test_no_file_of_a_folder_is_passed_over(hwfacts, tmp_path):
    folder = save(tmp_path / "nodes", [document("n1")])
    good = encoded(document("n2"))
    (folder / "from-windows.json").write_bytes(
        b"\xef\xbb\xbf" + json.dumps(document("n2"), indent=1).replace("\n", "\r\n").encode()
    )
    (folder / "cut.json").write_bytes(good[:100])
    (folder / "empty.json").touch()
    (folder / "health.json").write_bytes(encoded({"schema_version": 1, "status": "ok"}))
    (folder / "twice.json").write_bytes(good + good)
    (folder / "deep.json").write_bytes(b'{"a":' + b"[" * 100_000)
    (folder / "folder.json").mkdir()
    (folder / "link.json").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.json")
    (folder / "n3.txt").write_bytes(good)

    result = hwfacts("fleet", "--from", folder, "--json", status=3)
    found = reasons(json.loads(result.stdout))
    assert set(found) == {"cut", "empty", "health", "twice", "deep", "folder", "link", "pipe"}
    assert all(reason.startswith(f"{name}.json ") for name, reason in found.items())
    assert "n3.txt" in result.stderr and json.loads(result.stdout)["summary"][-1]["hosts"] == "n[1-2]"
    assert "has no NAME.json" in hwfacts("fleet", "--from", folder / "folder.json", status=3).stderr
