"""--sysroot: what is refused, and that a recording is all that is described."""

import json
import os
import subprocess
import tarfile

import pytest

from support.machines import CPU, NODE, Machine, Tree, phone
from support.programs import BIN, private_environment, wait_for
from support.recordings import hardware_of


@pytest.fixture
def xml(hwfacts, tmp_path):
    machine = Machine(tmp_path / "tree", cores=3)
    machine.add_nic("eth0")
    (tmp_path / "node.xml").write_text(hwfacts("export", "hwloc", "--sysroot", machine).stdout)
    return tmp_path / "node.xml"


def make_nothing(path, xml):
    pass


@pytest.mark.parametrize(
    "name, make, cause",
    [
        ("missing", make_nothing, "No such file"),
        ("empty-folder", lambda path, xml: path.mkdir(), "is no recording"),
        ("pipe", lambda path, xml: os.mkfifo(path), "is no recording"),
        ("empty.xml", lambda path, xml: path.touch(), "is no recording"),
        ("notes.txt", lambda path, xml: path.write_text("some notes\n"), "is no recording"),
        ("node.tar.gz", lambda path, xml: path.write_bytes(b"\x1f\x8b\x08\0"), "unpack"),
        ("comments.xml", lambda path, xml: path.write_text(xml[:500] + "<!-- -" * 5_000_000), "cut short"),
        ("half.xml", lambda path, xml: path.write_text(xml[: len(xml) // 2]), "cut short"),
        ("odd.xml", lambda path, xml: path.write_text(xml.replace(" complete_cpuset=", " other=", 1)), "damaged"),
        ("new.xml", lambda path, xml: path.write_text(xml.replace('version="2.0"', 'version="4.0"')), "format 2"),
    ],
)
def test_both_programs_say_why_a_path_is_no_recording(name, make, cause, xml, hwfacts, tmp_path):
    path = tmp_path / name
    make(path, xml.read_text())
    command = hwfacts("show", "--sysroot", path, status=64)
    daemon = subprocess.run(
        [BIN / "hwfactsd", "--listen", f"unix:{hwfacts.folder}/control", "--sysroot", path],
        env=private_environment(hwfacts.folder),
        capture_output=True,
        text=True,
        timeout=60,
    )

    assert daemon.returncode == 64 and not command.stdout
    for message in command.stderr, daemon.stderr:
        assert cause in message and str(path) in message and len(message.splitlines()) == 1


def test_xml_survives_an_editor(xml, hwfacts, tmp_path):
    text = xml.read_text().replace("<object", "<!-- rack 7 -->\n<object", 1)
    (tmp_path / "edited.xml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())

    assert hardware_of(hwfacts, "--sysroot", tmp_path / "edited.xml") == hardware_of(hwfacts, "--sysroot", xml)


def known(document):
    """The document without its nulls."""
    if not isinstance(document, dict):
        return document
    return {key: value for key, value in ((key, known(value)) for key, value in document.items()) if value}


def test_a_recording_that_says_little_gets_nothing_from_the_host(daemon, tmp_path):
    (tmp_path / CPU).mkdir(parents=True)
    (tmp_path / CPU / "online").write_text("0-4\n")
    node = daemon("--sysroot", tmp_path)
    facts = node.json("/facts")

    assert known(facts["topology"]).keys() == {"schema_version", "counts", "numa_nodes", "cores", "core_kinds"}
    assert known(facts["topology"]["counts"]) == {"cores": 5, "threads": 5, "numa_nodes": 1}
    assert known(facts["devices"]).keys() == {"schema_version"}
    assert not facts["gpus"]["gpus"] and not facts["opencl"]["platforms"] and not facts["calibration"]["results"]


def test_links_do_not_lead_out_of_a_recording(hwfacts, tmp_path):
    phone(tmp_path, "", [(2, 0xD03, 1_000_000)])
    before = hardware_of(hwfacts, "--sysroot", tmp_path)
    (tmp_path / "proc/meminfo").symlink_to("/proc/meminfo")
    (tmp_path / "proc/sys").symlink_to("../" * 20 + "proc/sys")
    (tmp_path / "sys/class").symlink_to("/sys/class")

    assert hardware_of(hwfacts, "--sysroot", tmp_path) == before


def test_the_variables_of_hwloc_change_nothing(xml, hwfacts):
    misleading = {"HWLOC_XMLFILE": xml, "HWLOC_SYNTHETIC": "pack:7 pu:3", "HWLOC_THISSYSTEM": 1, "HWLOC_FSROOT": "/no"}

    for source in ["--local"], ["--sysroot", xml]:
        plain, misled = (hwfacts.json("show", "topology", *source, env=env) for env in (None, misleading))
        assert (misled["counts"], misled["caches"]) == (plain["counts"], plain["caches"])


def test_a_recording_leaves_no_state_behind(xml, hwfacts):
    facts = json.loads(hwfacts("show", "--json", "--sysroot", xml).stdout)

    assert facts["calibration"]["state"] == "off"
    assert not (hwfacts.folder / "state").exists()


def many_cpus(tree):
    tree.write(f"{CPU}/online", "0-65535")


def many_nodes(tree):
    for node in range(1025):
        tree.write(f"{NODE}/node{node}/cpulist", "")


def many_cards(tree):
    for card in range(4097):
        tree.link(f"sys/class/net/eth{card}", f"sys/devices/platform/net/eth{card}")


@pytest.mark.parametrize(
    "grow, limit", [(many_cpus, "8192 CPUs"), (many_nodes, "1024 NUMA nodes"), (many_cards, "4096 cards")]
)
def test_a_machine_beyond_a_limit_is_refused(grow, limit, hwfacts, tmp_path):
    tree = Tree(tmp_path)
    tree.write(f"{CPU}/online", "0")
    grow(tree)

    assert f"limit of {limit}" in hwfacts("export", "hwloc", "--sysroot", tree, status=64).stderr


def test_long_lists_within_one_file_are_read_whole(hwfacts, tmp_path):
    machine = Machine(tmp_path, sockets=1, cores=2, threads=1)
    flags = [f"f{number}" for number in range(300_000)]
    lines = [f"processor: {cpu}\nvendor_id: X\nflags: {' '.join(flags[cpu:])}" for cpu in (0, 1)]
    machine.write("proc/cpuinfo", "\n".join(lines))
    lines = [f"E:MEMORY_DEVICE_{n}_LOCATOR=D{n}\nE:MEMORY_DEVICE_{n}_BANK_LOCATOR=B" for n in range(50_000)]
    machine.write("run/udev/data/+dmi:id", "\n".join(lines))

    assert hwfacts.json("show", "topology", "--sysroot", machine)["cpu"]["features"] == flags[1:]


def member(name, kind=tarfile.REGTYPE, **attributes):
    info = tarfile.TarInfo(name)
    info.type = kind
    for key, value in attributes.items():
        setattr(info, key, value)
    return info


@pytest.fixture
def scratch(tmp_path):
    """The $TMPDIR of the command."""
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.mark.parametrize(
    "members, cause",
    [
        (lambda outside: [member("../../outside/file")], "../../outside/file"),
        (lambda outside: [member(f"{outside}/file")], "absolute"),
        (lambda outside: [member("sys", tarfile.SYMTYPE, linkname=str(outside)), member("sys/file")], "symlink"),
        (lambda outside: [member("sys", tarfile.LNKTYPE, linkname=f"{outside}/kept")], "absolute"),
        (lambda outside: [member("proc", tarfile.FIFOTYPE)], "no file, folder or link"),
        (lambda outside: [member("sys", size=300 << 20)], "limit of"),
        (lambda outside: [member("a/" * 600, tarfile.DIRTYPE)], "limit of"),
        (lambda outside: [member("notes.txt")], "no recording"),
    ],
)
def test_a_bad_archive_is_refused_and_leaves_nothing(members, cause, hwfacts, scratch, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").write_text("kept")
    (tmp_path / "bad.tar").write_bytes(b"".join(each.tobuf() for each in members(outside)) + bytes(1024))
    message = hwfacts("show", "--sysroot", tmp_path / "bad.tar", status=64, env={"TMPDIR": scratch}).stderr

    assert cause in message and "bad.tar" in message
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("kept", "kept")]
    assert not list(scratch.iterdir())


def test_an_archive_is_cleared_away_even_when_the_command_is_killed(hwfacts, scratch, tmp_path):
    hwfacts("capture", tmp_path / "node.tgz", "--sysroot", Machine(tmp_path / "tree", cores=1))
    os.mkfifo(tmp_path / "never-written")
    command = [BIN / "hwfacts", "export", "slurm", "--diff", "never-written", "--sysroot", "node.tgz"]
    environment = private_environment(hwfacts.folder, {"TMPDIR": scratch})

    with subprocess.Popen(command, env=environment, cwd=tmp_path) as waiting, open(tmp_path / "never-written", "w"):
        assert list(scratch.glob("*/proc/cpuinfo"))
        waiting.kill()
    wait_for(lambda: not list(scratch.iterdir()), "the folder to go")
