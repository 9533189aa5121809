"""A real Prometheus on loopback, and VictoriaMetrics with vmalert in its place."""

import http.client
import json
import subprocess
from pathlib import Path
from urllib.parse import urlencode

from .programs import exchange, find_program, free_port, wait_for


class Prometheus:
    """config is Prometheus's configuration, as a dict. Use it in a with statement."""

    def __init__(self, folder, config):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "prometheus.yml").write_text(json.dumps(config))
        self.port = self.rules_port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def commands(self):
        files = [f"--config.file={self.folder}/prometheus.yml", f"--storage.tsdb.path={self.folder}/data"]
        return [["prometheus", *files, f"--web.listen-address=127.0.0.1:{self.port}"]]

    def __enter__(self):
        with (self.folder / "prometheus.log").open("w") as log:
            self.processes = [subprocess.Popen(command, stdout=log, stderr=log) for command in self.commands()]
        self.process = self.processes[0]
        try:
            wait_for(self._ready, "Prometheus to be ready", interval=0.1)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
            process.wait()

    def _ready(self):
        assert all(process.poll() is None for process in self.processes), (self.folder / "prometheus.log").read_text()
        try:
            return self.get("/-/ready").status == 200
        except OSError:
            return False

    def rules(self):
        """Each with its alerts and its last error."""
        answer = exchange(http.client.HTTPConnection("127.0.0.1", self.rules_port, timeout=60), "/api/v1/rules")
        return [rule for group in answer.json()["data"]["groups"] for rule in group["rules"]]

    def get(self, path):
        return exchange(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60), path)

    def query(self, expression):
        """The (labels, value) pairs of an instant query."""
        answer = self.get("/api/v1/query?" + urlencode({"query": expression})).json()
        assert answer["status"] == "success", answer
        return [(row["metric"], float(row["value"][1])) for row in answer["data"]["result"]]


class VictoriaMetrics(Prometheus):
    """It scrapes and stores, and vmalert evaluates the rules. Their delays are shortened, and their order is as ever."""

    def __init__(self, folder, config):
        every = {"scrape_interval": config["global"]["scrape_interval"]}
        super().__init__(folder, {"global": every, "scrape_configs": config["scrape_configs"]})
        self.config, self.rules_port = config, free_port()

    def commands(self):
        store = [f"-promscrape.config={self.folder}/prometheus.yml", f"-storageDataPath={self.folder}/data"]
        store += [f"-httpListenAddr=127.0.0.1:{self.port}", "-search.latencyOffset=1s", "-search.disableCache"]
        rules = [f"-rule={path}" for path in self.config["rule_files"]]
        rules += [f"-{flag}.url={self.url}" for flag in ("datasource", "remoteWrite", "notifier")]
        rules += [f"-httpListenAddr=127.0.0.1:{self.rules_port}", "-remoteWrite.flushInterval=200ms"]
        rules += [f"-evaluationInterval={self.config['global']['evaluation_interval']}"]
        return [[find_program("victoria-metrics"), *store], [find_program("vmalert"), *rules]]

    def rules(self):
        """A new series is found only after a flush, which would take ten seconds for each link of the chain."""
        self.get("/internal/force_flush")
        return super().rules()


def scrape_config(ports, **job):
    """A configuration that scrapes loopback ports every second."""
    targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
    return {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "scrape_configs": [{"job_name": "hwfacts", "static_configs": targets, **job}],
    }


def check_metrics(text):
    """Fails where promtool objects to text, or where a series stands twice, which promtool lets pass."""
    result = subprocess.run(["promtool", "check", "metrics"], input=text.encode(), capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    series = [line.rsplit(" ", 1)[0] for line in text.split("\n") if line and not line.startswith("#")]
    assert len(series) == len(set(series))
    return series
