"""What "cmake --install" installs does its job outside the checkout."""

import json
import os
import re
import subprocess

import pytest

from support.programs import BUILD, SOURCE, Daemon, find_program, private_environment, wait_for


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def need(program):
    return find_program(program) or pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_installed_programs_describe_measure_and_serve(prefix, tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("d"), "--config", prefix / "etc/hwfacts/hwfactsd.conf")
    daemon.command[0] = prefix / "bin/hwfactsd"
    with daemon:
        daemon.wait_for_probes()
        assert {backend["status"] for backend in daemon.json("/gpus")["backends"]} <= {"ok", "absent"}
        shown = run(prefix / "bin/hwfacts", "show", "topology", "--json", env=daemon.env, cwd="/")
        assert json.loads(shown)["counts"]["threads"] == os.cpu_count()

        assert daemon.post("/calibration?only=fp64_simd").status < 300

        def measured():
            calibration = daemon.json("/calibration")
            return calibration["results"] or calibration["run"]["discarded"]

        assert wait_for(measured, "a result")[0]["name"] == "fp64_simd"


def test_no_installed_text_names_the_checkout(prefix):
    texts = [path for path in prefix.rglob("*") if path.is_file() and path.parent.name != "bin"]
    assert len(texts) > 20
    assert [path for path in texts if f"{SOURCE}/".encode() in path.read_bytes()] == []


def test_rules_dashboards_and_the_slurm_program_are_installed(prefix):
    for pattern in ("prometheus/*.rules.yml", "grafana/*.json"):
        installed = {path.name for path in (prefix / "share/hwfacts").glob(pattern)}
        assert installed == {path.name for path in (SOURCE / "packaging").glob(pattern)}
    assert (prefix / "share/doc/hwfacts/docs/page.png").exists()
    for name in ("hwfacts-slurm-health", "hwfacts-on-change"):
        assert os.access(prefix / "libexec/hwfacts" / name, os.X_OK)


def test_the_check_for_nhc_finds_the_installed_programs_through_a_link(prefix, tmp_path):
    (tmp_path / "hwfacts.nhc").symlink_to(prefix / "libexec/hwfacts/hwfacts.nhc")
    script = f". {tmp_path}/hwfacts.nhc; check_hwfacts --url unix:{tmp_path}/none; echo $? $ONLINE_NODE"
    output = run("bash", "-c", script, env={"PATH": "/usr/bin:/bin"})
    assert "HWFACTS UNKNOWN" in output and output.endswith("\n0 :\n")


@pytest.mark.parametrize("system_prefix", ["/usr", "/usr/local"])
def test_a_system_install_configures_in_etc_and_keeps_what_is_there(tmp_path, system_prefix):
    def install():
        run("cmake", "--install", BUILD, "--prefix", system_prefix, env={**os.environ, "DESTDIR": str(tmp_path)})

    config = tmp_path / "etc/hwfacts/hwfactsd.conf"
    install()
    assert "#idle-after =" in config.read_text()
    assert config.with_suffix(".conf.d").is_dir()
    unit = tmp_path / system_prefix[1:] / "lib/systemd/system/hwfactsd.service"
    assert f"\nExecStart={system_prefix}/bin/hwfactsd\n" in unit.read_text()

    config.write_text("[calibration]\nmode = off\n")
    install()
    assert config.read_text() == "[calibration]\nmode = off\n"


def test_the_commented_configuration_is_valid_with_every_default_switched_on(prefix, tmp_path):
    text = re.sub(r"(?m)^#(?=\w)", "", (prefix / "etc/hwfacts/hwfactsd.conf").read_text())
    assert "\nidle-after = " in text
    (tmp_path / "all.conf").write_text(text)
    run(prefix / "bin/hwfactsd", "--check-config", "--config", tmp_path / "all.conf", env=private_environment(tmp_path))


def test_systemd_accepts_the_units(prefix):
    units = sorted((prefix / "lib/systemd/system").iterdir())
    result = subprocess.run([need("systemd-analyze"), "verify", "--man=no", *units], capture_output=True, text=True)
    shipped = {path.name.removesuffix(".in") for path in SOURCE.glob("systemd/*.*")} - {"hwfacts.sysusers"}
    assert [unit.name for unit in units] == sorted(shipped)
    assert (result.returncode, [line for line in result.stderr.splitlines() if "hwfacts" in line]) == (0, [])


@pytest.mark.parametrize(
    "drop_in, most", [(None, 1.2), ("no-accelerators", 1.0), ("own-sockets", 1.5), ("see-processes", 1.3)]
)
def test_exposure_of_the_service(prefix, tmp_path, drop_in, most):
    text = (prefix / "lib/systemd/system/hwfactsd.service").read_text()
    if drop_in:
        text += (prefix / f"share/hwfacts/systemd/{drop_in}.conf").read_text()
    (tmp_path / "hwfactsd.service").write_text(text)
    report = run(need("systemd-analyze"), "security", "--offline=true", tmp_path / "hwfactsd.service")
    assert float(re.search(r"Overall exposure level for hwfactsd.service: (\S+)", report)[1]) <= most


@pytest.mark.parametrize("program", ["hwfactsd", "hwfacts", "hwfacts-probe"])
def test_programs_are_hardened(prefix, program):
    elf = run(need("readelf"), "--wide", "--program-headers", "--dynamic", "--dyn-syms", prefix / "bin" / program)
    assert re.search(r"FLAGS_1.*\bNOW\b.*\bPIE\b", elf)
    assert "GNU_RELRO" in elf
    assert re.search(r"GNU_STACK.* RW ", elf)
    assert not re.search(r"LOAD.* RWE ", elf)
    assert "__stack_chk_fail" in elf
    assert re.search(r"__\w*printf_chk", elf)
    assert not re.search("RPATH|RUNPATH|TEXTREL", elf)


def words_of_help(prefix, *command):
    """The first word of each indented line: commands, options and the values of arguments."""
    return re.findall(r"(?m)^  (\S+)", run(prefix / "bin" / command[0], *command[1:], "--help"))


def commands(prefix):
    names = [word for word in words_of_help(prefix, "hwfacts") if not word.startswith("-")]
    assert {"show", "calibrate", "check", "export"} <= set(names)
    return names


def man_page(prefix, name):
    return (prefix / f"share/man/man{name[-1]}/{name}").read_text().replace("\\-", "-")


def test_man_pages_are_well_formed(prefix):
    pages = sorted(prefix.glob("share/man/*/*"))
    assert len(pages) == 4
    assert run(need("mandoc"), "-T", "lint", "-W", "warning", *pages) == ""


def test_man_pages_have_every_command_option_and_setting(prefix):
    for option in words_of_help(prefix, "hwfactsd"):
        assert f"\\fB{option}\\fR" in man_page(prefix, "hwfactsd.8")

    common, *sections = man_page(prefix, "hwfacts.1").split(".SS hwfacts ")
    by_command = {section.split()[0]: section for section in sections}
    for command in commands(prefix):
        for word in words_of_help(prefix, "hwfacts", command):
            assert word in common + by_command[command]

    settings = re.findall(r"(?m)^#(\S+) =", run(prefix / "bin/hwfactsd", "--print-config"))
    assert "idle-after" in settings
    assert re.findall(r"(?m)^\\fB(\S+) =", man_page(prefix, "hwfactsd.conf.5")) == settings


@pytest.fixture
def complete(prefix, tmp_path):
    """What bash offers at the end of a line."""
    library = "/usr/share/bash-completion/bash_completion"
    if not os.path.exists(library):
        pytest.skip("bash-completion is not installed")
    script = f"""
        . {library}; . {prefix}/share/bash-completion/completions/hwfacts
        COMP_LINE=$1 COMP_POINT=${{#1}}; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _hwfacts; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    environment = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    return lambda line: run("bash", "-c", script, "-", line, *line.split(" "), env=environment, cwd=tmp_path).split()


def test_bash_completes_every_command_and_option(prefix, complete):
    assert complete("hwfacts ") == commands(prefix)
    for command in [["hwfactsd"], *(["hwfacts", name] for name in commands(prefix))]:
        options = [word for word in words_of_help(prefix, *command) if word.startswith("--")]
        assert complete(" ".join(command) + " --") == options


def test_bash_completes_values(complete, tmp_path):
    (tmp_path / "site.conf").touch()
    assert complete("hwfactsd --calibrate ") == ["idle", "now", "off"]
    assert complete("hwfactsd --config si") == ["site.conf"]
    assert complete("hwfactsd --idle-after ") == []
    assert complete("hwfacts --json show top") == ["topology"]
    assert complete("hwfacts baseline acc") == ["accept"]
    assert complete("hwfacts export slu") == ["slurm", "slurm-extra"]
    assert complete("hwfacts bind n") == ["numa:", "nic:"]


@pytest.mark.parametrize(
    "typed, completed",
    [("expo", "export"), ("show --sysr", "--sysroot"), ("show top", "topology"), ("bind nu", "numa:")],
)
def test_zsh_completes(prefix, tmp_path, typed, completed):
    # Completion works only in an interactive shell on a terminal. Ctrl-A puts "echo" before the completed line.
    script = f"""
        zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'path=({prefix}/bin $path) fpath=({prefix}/share/zsh/site-functions $fpath); bindkey -e'
        zpty -w shell 'autoload compinit; compinit -u -D'
        zpty -w shell $'hwfacts {typed}\\t\\x01echo >{tmp_path}/line \\x05; exit'
        zpty -r shell >/dev/null
    """
    run(need("zsh"), "-f", "-c", script, env={**os.environ, "TERM": "vt100"}, timeout=120)
    assert (tmp_path / "line").read_text().split()[-1] == completed
