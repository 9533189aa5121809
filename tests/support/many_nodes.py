"""Many ports on loopback that answer like daemons, or fail to, and the documents for them."""

import asyncio
import copy
import gzip
import json
import resource
import socket
import threading


def host_list(ports):
    return f"127.0.0.1:[{','.join(map(str, ports))}]"


def head(length, status="200 OK", more=""):
    return f"HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n{more}\r\n".encode()


def answers(body, status="200 OK", packed=False):
    """BODY is bytes, or a function of the request that gives them."""

    async def serve(request, writer):
        content = body(request) if callable(body) else body
        writer.write(head(len(content), status, "Content-Encoding: gzip\r\n" if packed else ""))
        # In parts, so that a thousand large answers are all under way at once, and none is copied whole.
        for start in range(0, len(content), 1 << 17):
            writer.write(content[start : start + (1 << 17)])
            await writer.drain()

    return serve


def answers_packed(body):
    return answers(gzip.compress(body, 1), packed=True)


async def hangs(request, writer):
    await asyncio.sleep(3600)


async def trickles(request, writer):
    writer.write(head(1 << 20))
    while True:
        writer.write(b" ")
        await writer.drain()
        await asyncio.sleep(0.2)


async def never_ends(request, writer):
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        writer.write(b" " * (1 << 20))
        await writer.drain()


class Servers:
    """A port for each of BEHAVIOURS, which are the coroutines above. Use it in a with statement."""

    def __init__(self, behaviours):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.behaviours = list(behaviours)
        self.sockets = [socket.create_server(("127.0.0.1", 0)) for _ in self.behaviours]
        self.ports = [each.getsockname()[1] for each in self.sockets]
        self.hosts = host_list(self.ports)
        self.started = threading.Event()

    @staticmethod
    def _handler(behaviour):
        async def handle(reader, writer):
            try:
                await behaviour((await reader.readuntil(b"\r\n\r\n")).decode(), writer)
            except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
                pass
            writer.close()

        return handle

    async def _serve(self):
        self.loop, self.stop = asyncio.get_running_loop(), asyncio.Event()
        pairs = zip(self.behaviours, self.sockets)
        servers = [await asyncio.start_server(self._handler(behaviour), sock=sock) for behaviour, sock in pairs]
        self.started.set()
        await self.stop.wait()
        for server in servers:
            server.close()

    def __enter__(self):
        self.thread = threading.Thread(target=lambda: asyncio.run(self._serve()))
        self.thread.start()
        assert self.started.wait(60)
        return self

    def __exit__(self, *exception):
        self.loop.call_soon_threadsafe(self.stop.set)
        self.thread.join()


def document(name, cores=64, threads=128, gib=512, gpus=0, triad=4e11, **sections):
    """Facts with little more than the contract names. Each of SECTIONS updates that section."""
    facts = {
        "topology": {
            "hostname": name,
            "architecture": "x86_64",
            "cpu": {"model": "AMD EPYC 9354"},
            "counts": {"packages": 2, "cores": cores, "threads": threads, "numa_nodes": 2},
            "memory_bytes": gib << 30,
        },
        "gpus": {"gpus": [{"pci_address": f"0000:{16 + n:02x}:00.0", "model": "H100"} for n in range(gpus)]},
        "calibration": {"state": "done", "summary": {"memory_triad_bytes_per_second": triad}, "results": []},
        "health": {"status": "ok", "class": f"epyc-{cores}c{threads}t-{gib}g-{gpus}x", "findings": []},
    }
    for section, content in sections.items():
        facts[section] = facts.get(section, {}) | copy.deepcopy(content)
    return {"schema_version": 1, **facts}


def encoded(facts):
    return json.dumps(facts).encode()


def save(folder, documents):
    """Writes what --from reads, and returns the folder."""
    folder.mkdir(exist_ok=True)
    for facts in documents:
        (folder / f"{facts['topology']['hostname']}.json").write_bytes(encoded(facts))
    return folder
