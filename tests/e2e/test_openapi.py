"""/openapi.json is true of real answers, and holds the names that outside programs are written against."""

import jsonschema
import pytest

from support.programs import wait_for

PROMISED = {
    "topology": "hostname architecture cpu.vendor cpu.model cpu.soc cpu.features counts.packages counts.cores "
    "counts.threads counts.numa_nodes memory_bytes installed_memory_bytes offline_cpus packages.id packages.cpus "
    "numa_nodes.id numa_nodes.cpus numa_nodes.memory_bytes numa_nodes.distances cores.id cores.package cores.numa_node "
    "cores.kind cores.cpus caches.level caches.type caches.size_bytes caches.cpus caches.source "
    "core_kinds.microarchitecture core_kinds.max_frequency_hz core_kinds.cpus memory.channels "
    "memory.filled_channels memory.peak_bytes_per_second",
    "gpus": "gpus.pci_address gpus.vendor gpus.model gpus.uuid gpus.device_file gpus.numa_node gpus.cpus "
    "gpus.driver_version gpus.memory_bytes gpus.max_clock_hz gpus.compute_capability gpus.architecture "
    "gpus.compute_units gpus.warp_size gpus.max_threads_per_block gpus.max_grid_size_x "
    "gpus.shared_memory_per_block_bytes gpus.partitions backends.name backends.status backends.detail "
    "backends.observed_at",
    "opencl": "platforms.name platforms.version platforms.devices.name platforms.devices.type platforms.devices.vendor "
    "platforms.devices.device_version platforms.devices.driver_version platforms.devices.board_name "
    "platforms.devices.pci_address",
    "pim": "counts.ranks counts.dpu_slots counts.working_dpus ranks.id ranks.numa_node ranks.dpu_slots "
    "ranks.mram_bytes_per_dpu ranks.clock_hz",
    "calibration": "state reason summary.fp64_scalar_flops_per_second summary.fp64_simd_flops_per_second "
    "summary.fp32_simd_flops_per_second summary.memory_read_bytes_per_second summary.memory_triad_bytes_per_second "
    "summary.memory_latency_seconds results.name results.device results.cpus results.value results.unit results.spread "
    "results.samples results.quality results.measured_at results.peak",
    "health": "status class findings.code findings.severity findings.subject findings.message findings.expected "
    "findings.actual findings.remedy advice.code advice.subject advice.message",
    "test": "verdict tests.name tests.subject tests.verdict tests.message",
    "events": "events.time events.kind events.source events.code events.subject events.severity events.remedy "
    "events.count events.message",
}
QUERIES = {"/match": "?q=cores>=1,feature=avx2,gpus>=9", "/calibration": "?only=clock", "/clear": "?finding=slow"}


def closed(schema):
    """Clients should allow further keys, but the daemon must send none that it does not describe."""
    if isinstance(schema, dict):
        is_record = "required" in schema and "properties" in schema
        return {
            **{key: closed(value) for key, value in schema.items()},
            **({"additionalProperties": False} if is_record else {}),
        }
    return schema


def validate(api, operation, response):
    described = operation["responses"].get(str(response.status), operation["responses"]["default"])
    schema = described["content"][response.headers["Content-Type"]].get("schema")
    if schema:
        jsonschema.Draft202012Validator({**schema, "components": closed(api["components"])}).validate(response.json())


def validate_every_get(node):
    api = node.json("/openapi.json")
    for path, operations in api["paths"].items():
        if "get" not in operations:
            continue
        response = node.request(path + QUERIES.get(path, ""), headers={"Accept": "application/json"})
        assert response.status == 200 or path.startswith("/export/") or path == "/baseline", response.text
        validate(api, operations["get"], response)
    return api


def test_every_answer_of_this_machine_fits_its_description(daemon):
    node = daemon()
    node.wait_for_probes()
    api = node.json("/openapi.json")
    for path, status in (("/baseline", 200), ("/clear", 200), ("/calibration", 202)):
        response = node.post(path + QUERIES.get(path, ""))
        assert response.status == status
        validate(api, api["paths"][path]["post"], response)
        validate(api, api["paths"][path]["post"], node.request(path, "POST"))
    wait_for(lambda: node.json("/calibration")["results"], "a result")
    wait_for(lambda: node.json("/calibration")["run"]["outcome"] != "running", "the end of the run")
    response = node.post("/test?duration=200ms&max-memory=16MiB")
    assert response.status == 202
    validate(api, api["paths"]["/test"]["post"], response)
    wait_for(lambda: node.json("/test")["finished_at"], "the test")
    validate_every_get(node)


@pytest.mark.parametrize("name", ["epyc-9555-h200", "xeon-e5-2680-pci", "phone-mt6797"])
def test_every_answer_of_a_recorded_machine_fits_its_description(daemon, recorded, name):
    validate_every_get(daemon("--sysroot", recorded(name)))


def test_the_promised_routes_and_keys_are_described(daemon):
    api = daemon().json("/openapi.json")
    schemas = api["components"]["schemas"]
    for schema in schemas.values():
        jsonschema.Draft202012Validator.check_schema(schema)

    routes = "topology gpus opencl pim devices calibration health capabilities metrics facts match -/ready openapi.json"
    exports = "clustercockpit slurm gres slurm-extra nfd htcondor hwloc"
    promised = {
        "/",
        "/events",
        *(f"/{name}" for name in routes.split()),
        *(f"/export/{name}" for name in exports.split()),
    }
    assert promised <= set(api["paths"])

    for section, keys in PROMISED.items():
        for key in keys.split():
            schema = schemas[section]
            for part in key.split("."):
                assert part in schema["required"], f"/{section} lacks {key}"
                schema = schema["properties"][part]
                schema = schema.get("items", schema)
                schema = schemas[schema["$ref"].rsplit("/", 1)[1]] if "$ref" in schema else schema
