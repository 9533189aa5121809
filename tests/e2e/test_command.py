"""What all subcommands of hwfacts share, and `hwfacts show`."""

import os
import socket
import subprocess

import pytest

from support.programs import BIN, free_port, private_environment, run_hwfacts


def test_show_sums_up_this_machine_without_a_daemon(hwfacts):
    text = hwfacts("show", "--local").stdout
    topology = hwfacts.json("show", "topology", "--local")
    assert text.startswith(socket.gethostname() + "\n")
    assert topology["counts"]["threads"] == os.sysconf("SC_NPROCESSORS_ONLN")
    assert "\033" not in text


def test_json_is_the_very_document_of_the_route_from_a_daemon_or_without(daemon, hwfacts):
    node = daemon()
    document = node.request("/topology").text
    for source in (["--url", node.url + "/"], ["--url", node.control_url], ["--local"]):
        assert hwfacts("--json", "show", "topology", *source).stdout == document


def test_the_command_finds_the_daemon_by_its_control_socket_or_by_the_environment(daemon):
    node = daemon(config="[health]\nclass = served\n")
    node.config.write_text("[health]\nclass = local\n")

    def health(*arguments, named=""):
        return run_hwfacts(node.folder, "show", "health", *arguments, env={"HWFACTS_DAEMON": named}).stdout

    assert "served" in health()
    assert "local" in health("--local")
    assert "served" in health(named=node.url)
    assert "local" in health(named=f"unix:{node.folder}/nobody")


def test_a_named_daemon_that_is_gone_is_not_made_up_for(hwfacts):
    result = hwfacts("show", "--url", f"http://127.0.0.1:{free_port()}", status=3)
    assert "cannot reach a daemon" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "section", ["topology", "gpus", "opencl", "pim", "devices", "calibration", "health", "test", "capabilities"]
)
def test_every_section_has_something_to_say(hwfacts, section):
    assert len(hwfacts("show", section, "--local").stdout.splitlines()) >= 2


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "name a command"),
        (["shwo"], "did you mean 'show'?"),
        (["show", "gpu"], "did you mean 'gpus'?"),
        (["show", "--jsno"], "did you mean --json?"),
        (["show", "topology", "gpus"], "unexpected argument 'gpus'"),
        (["show", "--url"], "--url needs a value"),
        (["show", "--url", "http://127.0.0.1:1", "--local"], "cannot go with --local"),
        (["show", "topology", "--type", "gpu"], "goes with hwfacts show opencl"),
        (["show", "--sysroot", "/nonexistent"], "/nonexistent"),
        (["show", "--url", "unix:/nonexistent", "--url=unix:/absent"], "--url takes one value"),
        (["--sysroot", "a", "show", "--sysr", "b"], "--sysroot takes one value"),
        (["export", "slurm", "--diff", "a", "--diff", "b"], "--diff takes one value"),
        (["export", "slurm", "--name", "a", "--name", "b"], "--name takes one value"),
        (["match"], "an argument is missing"),
        (["diff"], "name the nodes"),
        (["diff", "--hosts", "127.0.0.1", "--from", "."], "give one of them"),
        (["diff", "--hosts", "127.0.0.1", "--local"], "cannot go with"),
        (["diff", "--hosts", "127.0.0.[2-1]"], "rising ranges"),
        (["diff", "--hosts", "127.0.0.[1-2"], "not closed"),
        (["diff", "--hosts", "127.0.0.1:[65535-65536]"], "port from 1 to 65535"),
        (["diff", "--hosts", "127.0.0.1:1/metrics"], "is not HOST, HOST:PORT"),
        (["diff", "--hosts", "[::1::]:1"], "is not HOST, HOST:PORT"),
        (["diff", "--hosts", "127.0.[0-255].[1-254]:[1-9]"], "more than 65536"),
        (["diff", "--hosts", "127.0.0.1:1", "--timeout", "5"], "--timeout"),
        (["diff", "--from", "/nonexistent"], "cannot open /nonexistent"),
        (["fleet", "--from", ".", "--csv", "--json"], "give one of them"),
    ],
)
def test_wrong_usage_exits_64(hwfacts, arguments, message):
    assert message in hwfacts(*arguments, status=64).stderr


def test_a_list_may_be_given_in_parts(hwfacts):
    line = hwfacts("export", "slurm", "--local", "--local", "--site-features", "a1", "--site-features", "b2").stdout
    assert line.endswith("a1,b2\n")


@pytest.mark.parametrize("option, value", [("--sysroot", "/"), ("--config", "/dev/null"), ("--calibrate", "off")])
def test_the_daemon_refuses_a_second_value_too(option, value, tmp_path):
    command = [BIN / "hwfactsd", "--check-config", option, value, option, value]
    result = subprocess.run(command, env=private_environment(tmp_path), capture_output=True, text=True)
    assert result.returncode == 64 and f"{option} takes one value" in result.stderr


def test_every_command_has_help(hwfacts):
    listing = hwfacts("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    assert {"show", "calibrate", "reduce", "export", "match", "check", "baseline", "fleet", "capture"} <= set(commands)
    for command in commands:
        assert hwfacts(command, "--help").stdout.startswith(f"Usage: hwfacts {command} ")
