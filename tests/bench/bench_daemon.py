"""The daemon as a server: requests a second, memory at rest, and the time to start."""

import contextlib
import http.client
import os
import socket
import subprocess
import time
from functools import partial

from pairs import Row, interleave, ratio_row
from support.measure import megabytes, status_bytes, wrk
from support.programs import Daemon, exchange, find_program, free_port, run_hwfacts, wait_for

# nginx at its best: one process, no log, the file held open, and no limit on a connection's requests. Whether sendfile
# helps depends on the size of the file, so it runs both ways.
NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; sendfile {sendfile}; tcp_nopush on; open_file_cache max=4; keepalive_requests 1000000000;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{ listen 127.0.0.1:{port}; root {folder}; }}
}}
"""


def fetch(port):
    with contextlib.suppress(OSError):
        return exchange(http.client.HTTPConnection("127.0.0.1", port), "/metrics").body


@contextlib.contextmanager
def serving(port, *command):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: fetch(port), command[0])
            yield process
        finally:
            process.terminate()


def nginx(folder, port, body, sendfile):
    folder.mkdir()
    (folder / "metrics").write_bytes(body)
    (folder / "nginx.conf").write_text(NGINX.format(folder=folder, port=port, sendfile=sendfile))
    return serving(port, find_program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf")


def rate(port):
    _, per_second, errors = wrk(port, 2)
    assert errors == 0
    return per_second


def serving_rows(pairs, folder):
    on_port, off_port, exporter_port = free_port(), free_port(), free_port()
    exporter_command = ["prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{exporter_port}"]
    with Daemon(folder / "served") as node, serving(exporter_port, *exporter_command) as exporter:
        run_hwfacts(node.folder, "calibrate", status=None)
        body = node.request("/metrics").body
        time.sleep(2)
        ours, theirs = status_bytes(node.process.pid), status_bytes(exporter.pid)
        yield Row(
            "resident memory at rest, after a whole calibration",
            megabytes(ours),
            f"node_exporter: {megabytes(theirs)}",
            f"{ours / theirs:.2f}x",
            "10 MB or less",
            ours <= 10e6,
        )

        with nginx(folder / "on", on_port, body, "on"), nginx(folder / "off", off_port, body, "off"):
            assert fetch(on_port) == fetch(off_port) == body
            rates = interleave(pairs, *(partial(rate, port) for port in (node.port, on_port, off_port, exporter_port)))
    what = f"/metrics requests a second, {len(body) / 1000:.1f} kB"
    yield ratio_row(what, rates[0], "nginx with sendfile", rates[1], "{:,.0f}".format, least=1.0)
    yield ratio_row(what, rates[0], "nginx without", rates[2], "{:,.0f}".format, least=1.0)
    yield ratio_row(what, rates[0], "node_exporter, its own metrics", rates[3], "{:,.0f}".format)


def seconds_to_ready(folder):
    """From starting the process until it tells systemd that it is ready, with the state of an earlier run."""
    node = Daemon(folder / "served", env={"NOTIFY_SOCKET": folder / "notify"})
    (folder / "notify").unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        manager.settimeout(30)
        start = time.perf_counter()
        with subprocess.Popen(node.command, env=node.env, stderr=subprocess.DEVNULL) as process:
            while b"READY=1" not in manager.recv(4096):
                pass
            seconds = time.perf_counter() - start
            process.terminate()
    time.sleep(0.1)
    return seconds


def seconds_of_lstopo(**variables):
    start = time.perf_counter()
    subprocess.run(
        ["lstopo-no-graphics", "--of", "xml"], check=True, stdout=subprocess.DEVNULL, env=os.environ | variables
    )
    seconds = time.perf_counter() - start
    time.sleep(0.1)
    return seconds


def run(pairs, folder):
    yield from serving_rows(pairs, folder)
    ours, usual, bare = interleave(
        pairs * 5, lambda: seconds_to_ready(folder), seconds_of_lstopo, lambda: seconds_of_lstopo(HWLOC_PLUGINS_PATH="")
    )
    for name, theirs in (("lstopo", usual), ("lstopo without its plugins", bare)):
        yield ratio_row("start to ready", ours, name, theirs, lambda seconds: f"{seconds * 1000:.1f} ms", most=1.0)
