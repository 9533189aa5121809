"""The page at /, in headless Chromium. With HWFACTS_SCREENSHOTS naming a folder, pictures of it are left there."""

import os
import random
import signal

import pytest

from support.browser import chromium
from support.calibration import figure, summary_figures, write_calibration
from support.fleet import GPU_FIGURES
from support.kernel_log import KernelLog, aer, edac, xid
from support.machines import Machine, gpu_server
from support.programs import Daemon, run_hwfacts, wait_for
from support.stored_test import write_test
from support.watched import WatchedNode

MARKUP = "<img src=x onerror=alert(1)>'\"&amp;</div><script>document.title='run'</script>"

# The lowest ratio of text to its background, as WCAG defines it, with translucent backgrounds laid over each other.
CONTRAST = """
const parse = color => color.match(/[\\d.]+/g).map(Number);
const background = element => {
    const [r, g, b, alpha = 1] = parse(getComputedStyle(element).backgroundColor);
    const blend = (under, i) => [r, g, b][i] * alpha + under * (1 - alpha);
    return alpha == 1 ? [r, g, b] : background(element.parentElement).map(blend);
};
const linear = value => value <= 10 ? value / 3294 : (value / 269 + 0.0513) ** 2.4;
const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
const hasText = element => [...element.childNodes].some(node => node.nodeType == Node.TEXT_NODE && node.data.trim());
return Math.min(...[...document.body.querySelectorAll('*')].filter(hasText).map(element => {
    const ratio = light(parse(getComputedStyle(element).color)) / light(background(element));
    return Math.max(ratio, 1 / ratio);
}));
"""
SMALLEST_TEXT = """
const size = text => parseFloat(getComputedStyle(text).fontSize) * (text.getScreenCTM?.().a ?? 1);
return Math.min(...[...document.querySelectorAll('svg text, small')].map(size));
"""
IS_AS_IF_LOADED = """
const main = document.querySelector('main').cloneNode(true);
main.querySelectorAll('time, details').forEach(each => ['open', 'data-age'].forEach(name => each.removeAttribute(name)));
return main.isEqualNode(new DOMParser().parseFromString(arguments[0], 'text/html').querySelector('main'));
"""
STRANGE = ["phone-four-kinds", "power9-gpu-memory", "xeon-e5-offline-cpu0", "opteron-sparse-nodes", "epyc-7a53-mi250x"]
REQUESTS = "return performance.getEntriesByType('resource').map(entry => entry.name)"


@pytest.fixture(scope="module")
def browser():
    return chromium()


def made_up_figures(gpus):
    chance = random.Random(1)
    figures = summary_figures(
        fp64_scalar=2.6e12, fp64_simd=10.3e12, fp32_simd=20.6e12, memory_read=7.2e11, memory_triad=6.4e11
    )
    for entry in figures:
        result = entry["result"]
        result |= {"windows": 5, "uncertainty": chance.uniform(0.002, 0.009), "sure": True}
        earlier = [result["value"] * chance.gauss(1, 0.01) for _ in range(11)]
        entry["history"] = figure(result["name"], result["value"], earlier=earlier)["history"]
    for level, (read, latency) in enumerate([(2.2e11, 1.1e-9), (1.1e11, 3.8e-9), (8.5e10, 13e-9)], 1):
        figures += [figure(f"l{level}_read", read, "core:0"), figure(f"l{level}_latency", latency, "core:0")]
    for near in range(8):
        for far in range(8):
            hops = (near != far) + (near // 4 != far // 4)
            pair = {"device": f"numa:{near}", "peer": f"numa:{far}"}
            figures.append(figure("numa_bandwidth", [1.02e11, 9.4e10, 4.8e10][hops] * chance.gauss(1, 0.01), **pair))
            figures.append(figure("numa_latency", [100e-9, 118e-9, 205e-9][hops] * chance.gauss(1, 0.01), **pair))
    return figures + [figure(name, value, f"gpu:{gpu}") for gpu in gpus for name, value in GPU_FIGURES.items()]


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    """384 threads and 8 GPUs, of which one is lost, and an InfiniBand card that has lost half its lanes."""
    folder = tmp_path_factory.mktemp("big")
    machine = gpu_server(folder / "tree", cores=96, hostname="gpu017", model="AMD EPYC 9654 96-Core Processor")
    slots = {f"CPU{cpu}_DIMM_{channel}1": 64 << 30 for cpu in (0, 1) for channel in "ABCDEFGHIJKL"}
    machine.set_slots(slots, speed=4400)
    log = KernelLog(machine)
    with Daemon(folder, "--sysroot", machine) as node:
        facts = node.json("/facts")
    write_calibration(folder / "state", made_up_figures([gpu["pci_address"] for gpu in facts["gpus"]["gpus"]]), machine)
    tested = [f"core:{number}" for number in range(192)] + [f"numa:{number}" for number in range(8)]
    write_test(folder / "state", parts=[{"subject": subject, "verdict": "pass"} for subject in tested])
    where = ["--sysroot", machine, "--state-dir", folder / "state"]
    run_hwfacts(folder, "check", *where)
    machine.set_link(
        [card for card in facts["devices"]["devices"] if card["infiniband_ports"]][5]["pci_address"], width=8
    )
    gpus = [gpu["pci_address"] for gpu in facts["gpus"]["gpus"]]
    log.write(edac("CPU0_DIMM_C1", "CE", 3), ago=3000)
    log.write(aer(gpus[2], "Corrected", "nvidia"), ago=900)
    log.write(xid(gpus[2], 79, "GPU has fallen off the bus."), ago=300)
    machine.remove_device(gpus[2])
    (folder / "etc/hwfactsd.conf.d/kernel-log.conf").write_text("[events]\nkernel-log = yes\n")
    with Daemon(folder, *where) as node:
        wait_for(lambda: "79" in [event["code"] for event in node.json("/events")["events"]], "the kernel's log")
        yield node


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    machine = Machine(folder / "tree", sockets=1, cores=2, threads=1, numa_nodes=1, hostname="a<b>c")
    machine.add_gpu(model=MARKUP)
    with Daemon(folder, "--sysroot", machine) as node:
        yield node


def visit(browser, node, scheme="light", width=1280, height=None):
    """The window is as high as the page, unless height says otherwise."""
    metrics = {"width": width, "height": 600, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    )
    browser.get_log("browser")
    browser.get(node.url)
    height = height or browser.execute_script("return document.documentElement.scrollHeight")
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics | {"height": height})


def find(browser, selector):
    return browser.find_elements("css selector", selector)


@pytest.mark.parametrize("scheme, width", [("light", 1280), ("dark", 390)])
@pytest.mark.parametrize("machine", ["small", "big"])
def test_it_is_readable_and_fetches_nothing(browser, request, machine, scheme, width):
    visit(browser, request.getfixturevalue(machine), scheme, width)
    if folder := os.environ.get("HWFACTS_SCREENSHOTS"):
        browser.save_screenshot(f"{folder}/{machine}-{scheme}-{width}.png")

    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.execute_script(CONTRAST) >= 4.5
    assert browser.execute_script(SMALLEST_TEXT) >= 10
    assert set(browser.execute_script(REQUESTS)) <= {request.getfixturevalue(machine).url + "/"}
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
    red = browser.execute_script("return getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")


def test_a_big_node_shows_all_its_parts_and_marks_the_faulty_ones(browser, big):
    visit(browser, big)
    counts = [len(find(browser, f"#map .{part}")) for part in ("package", "numa", "core", "gpu", "device")]
    assert counts == [2, 8, 192, 8, 18]
    assert len(find(browser, "#roofline .line")) == 5
    assert len(find(browser, "#numa td[class]")) == 64
    assert len(find(browser, "#history circle")) == 6 * 12
    assert "220 GB/s" in find(browser, "#caches")[0].text
    assert "10.3 Tflop/s" in find(browser, "#calibration")[0].text
    assert "pcie_link_degraded" in find(browser, "#findings")[0].text
    lost, narrow = find(browser, "#map .warning, #map .critical")
    assert "slot GPU2" in lost.text and "mlx5_5" in narrow.text
    assert "nearest CPUs 24-47,216-239\nnearest card mlx5_1" in find(browser, "#map .gpu")[1].text
    assert find(browser, "#map .core")[1].text == "1\n193"
    assert "2 critical" in find(browser, "#findings h2")[0].text
    assert "1.5 TiB of memory" in find(browser, "header")[0].text


def test_figures_stand_beside_their_peaks_and_the_newest_event_first(browser, big):
    visit(browser, big)
    result = next(each for each in big.json("/calibration")["results"] if each["name"] == "fp64_simd")
    shown = find(browser, "#calibration dd")[1].text
    assert f"{result['value'] / result['peak']:.0%} of" in shown and "5 windows agree" in shown
    assert len(find(browser, "#accelerators tbody tr")) >= 7
    assert "memory_below_rated_speed" in find(browser, "#advice")[0].text

    times = [time.get_dom_attribute("datetime") for time in find(browser, "#events li time:first-child")]
    assert len(times) == len(big.json("/events")["events"]) and times == sorted(times, reverse=True)
    assert "xid 79" in find(browser, "#events")[0].text


def test_markup_in_a_name_stays_text(browser, small):
    visit(browser, small)
    assert MARKUP in find(browser, "#map .gpu")[0].text
    assert browser.title == "a<b>c · hwfacts"
    assert find(browser, "img, h1 b") == [] and len(find(browser, "script")) == 1


def test_the_policy_stops_markup_that_slips_in(browser, small):
    policy = small.request("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    visit(browser, small)
    browser.execute_script(
        """
        document.body.append(Object.assign(document.createElement('script'), {text: 'document.title = "run"'}));
        document.body.append(Object.assign(document.createElement('style'), {textContent: 'h1 {display: none}'}));
    """
    )
    assert browser.title != "run" and find(browser, "h1")[0].is_displayed()


def test_a_node_that_was_never_measured_says_so(browser, small):
    visit(browser, small)
    assert "not measured" in find(browser, "#calibration")[0].text
    assert find(browser, "#roofline, #history, #findings") == []
    assert "never been tested" in find(browser, "#test")[0].text
    assert all(small.request("/" + link.get_dom_attribute("href")).status == 200 for link in find(browser, "a"))


def test_a_figure_that_does_not_count_says_why(browser, daemon, tmp_path):
    machine = Machine(tmp_path / "tree", sockets=1, cores=2)
    figures = [figure("fp64_scalar", 1e10, quality="disturbed"), figure("fp64_simd", None, "core:1")]
    figures += [figure("fp32_simd", 1e10, quality="limited"), figure("memory_read", 1e10, partial=True)]
    write_calibration(tmp_path / "state", [*figures, figure("memory_triad", 1e10, windows=1)], machine)
    visit(browser, daemon("--sysroot", machine, "--state-dir", tmp_path / "state"))
    words = ["other work", "wrong answer", "a quota", "some of the cores", "one look", "not measured"]
    assert [word in each.text for word, each in zip(words, find(browser, "#calibration dd"))] == [True] * 6


def test_the_last_test_is_shown_with_what_failed(browser, daemon, tmp_path):
    failed = {"name": "vector", "subject": "core:1", "verdict": "fail", "message": "it differed from two others"}
    parts = [{"subject": "core:0", "verdict": "pass"}, {"subject": "core:1", "verdict": "fail"}]
    write_test(tmp_path / "state", verdict="fail", tests=[failed], parts=parts, burn_in=True, elapsed_seconds=14400)
    visit(
        browser, daemon("--sysroot", Machine(tmp_path / "tree", sockets=1, cores=2), "--state-dir", tmp_path / "state")
    )
    text = find(browser, "#test")[0].text
    assert all(words in text for words in ["fail", "burn-in of 4h", "1 of 2 cores passed", failed["message"]])


def status(browser):
    return browser.execute_script("return document.querySelector('h1 .badge').textContent")


def status_on_return(browser):
    """A tab that comes into view asks at once."""
    browser.execute_script("document.dispatchEvent(new Event('visibilitychange'))")
    return status(browser)


def test_an_open_tab_turns_critical_and_keeps_its_place(browser, daemon, tmp_path):
    node = WatchedNode(tmp_path)
    node.serve(daemon, config="[health]\nsilence = network_port_degraded\n")
    node.machine.write("sys/class/net/eth0/operstate", "down")
    node.daemon.reload()
    wait_for(lambda: node.daemon.json("/health")["silenced"], "the silenced finding")
    visit(browser, node.daemon, height=300)
    find(browser, "#findings summary")[0].click()
    top = browser.execute_script(
        """
        document.querySelector('footer a').focus();
        document.querySelector('#map').scrollIntoView();
        return document.querySelector('#map').getBoundingClientRect().top;
    """
    )
    assert status(browser) == "ok" and "Updated" in find(browser, "#age")[0].text

    node.lose_gpu()
    wait_for(lambda: status(browser) == "critical", "the tab to turn critical", interval=0.2)
    assert browser.title == "critical · node01 · hwfacts"
    assert node.GPU in find(browser, "#map .gpu.lost.critical")[0].text
    assert browser.switch_to.active_element.text == "metrics"
    assert find(browser, "#findings details")[0].get_property("open")
    assert browser.execute_script("return document.querySelector('#map').getBoundingClientRect().top") == pytest.approx(
        top, abs=2
    )
    wait_for(lambda: browser.execute_script(IS_AS_IF_LOADED, node.daemon.request("/").text), "all of it", interval=0.3)


@pytest.mark.long
def test_an_open_tab_asks_cheaply_and_says_when_the_daemon_hangs_or_is_gone(browser, daemon, tmp_path):
    node = WatchedNode(tmp_path).serve(daemon).daemon
    visit(browser, node)
    sizes = "return performance.getEntriesByType('resource').map(entry => entry.transferSize)"
    wait_for(
        lambda: status_on_return(browser) and any(size < 1000 for size in browser.execute_script(sizes)),
        "a 304",
        interval=0.3,
    )

    for stop, go_on in [
        (lambda: node.process.send_signal(signal.SIGSTOP), lambda: node.process.send_signal(signal.SIGCONT)),
        (node.stop, node.start),
    ]:
        stop()
        try:
            wait_for(lambda: status_on_return(browser) == "no answer", "the tab to notice", interval=0.3)
            assert "does not answer" in find(browser, "#live")[0].text and browser.title.startswith("no answer")
            assert browser.execute_script(CONTRAST) >= 4.5
            if folder := os.environ.get("HWFACTS_SCREENSHOTS"):
                browser.save_screenshot(f"{folder}/outage.png")
        finally:
            go_on()
        wait_for(lambda: status_on_return(browser) == "ok", "the tab to recover", interval=0.3)
        assert find(browser, "#outage")[0].text == "" and browser.title == "node01 · hwfacts"


@pytest.mark.long
@pytest.mark.parametrize("name", STRANGE)
def test_a_recorded_machine_shows_each_cpu_once_and_is_named_as_in_the_terminal(browser, daemon, recorded, name):
    node = daemon("--sysroot", recorded(name))
    topology = node.json("/topology")
    visit(browser, node, width=390)
    tiles = browser.execute_script("return [...document.querySelectorAll('#map .core')].map(core => core.innerText)")
    assert sorted(list(map(int, tile.split())) for tile in tiles) == sorted(core["cpus"] for core in topology["cores"])
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
    assert find(browser, "header li")[0].text in run_hwfacts(node.folder, "show", status=None).stdout
    if len(topology["core_kinds"]) > 1:
        assert len(find(browser, "#map .kind")) >= len(topology["core_kinds"])
    if folder := os.environ.get("HWFACTS_SCREENSHOTS"):
        visit(browser, node)
        browser.save_screenshot(f"{folder}/{name}.png")
