"""Each test gets a guest of its own, resumed from a saved one, so it may do to it what it likes."""

import os
import subprocess
from pathlib import Path

import pytest

from support.guest import Guest
from support.node import Node
from support.programs import SOURCE


def path_printed_by(*command):
    return Path(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip())


@pytest.fixture(scope="session")
def deb():
    return Path(os.environ.get("HWFACTS_DEB") or path_printed_by(SOURCE / "packaging/build-deb"))


@pytest.fixture(scope="session")
def rpm():
    return Path(os.environ.get("HWFACTS_RPM") or path_printed_by(SOURCE / "packaging/build-rpm"))


@pytest.fixture(scope="session")
def image():
    if os.uname().machine != "x86_64":
        pytest.skip("the guest is an x86-64 machine, and the package is built for this one")
    return path_printed_by(SOURCE / "tests/guest/build-image")


@pytest.fixture(scope="session")
def booted_image(image, tmp_path_factory):
    with Guest(image, tmp_path_factory.mktemp("booted")) as guest:
        # As hardened sites do, so that every unit and drop-in is tested without user namespaces.
        guest.write("/etc/sysctl.d/hardened.conf", "user.max_user_namespaces = 0\n")
        guest.run("sysctl --system")
        return guest.save()


@pytest.fixture(scope="session")
def installed_image(booted_image, deb, tmp_path_factory):
    with Node(booted_image, tmp_path_factory.mktemp("installed")) as node:
        # Otherwise the baseline would learn its settings when the boot's time ends, in the middle of some test.
        node.write("/etc/hwfacts/hwfactsd.conf.d/00-booted.conf", "[health]\nboot-time = 1s\n")
        node.install(deb)
        node.write("/etc/hwfacts/hwfactsd.conf.d/00-off.conf", "[calibration]\nmode = off\n")
        node.open_to_the_network()
        node.wait_for_baseline()
        return node.save()


@pytest.fixture
def bare(booted_image, tmp_path_factory):
    """A guest that has never seen hwfacts."""
    with Node(booted_image, tmp_path_factory.mktemp("g")) as node:
        yield node


@pytest.fixture
def node(installed_image, tmp_path_factory):
    """A guest whose daemon has taken its baseline, and measures only when asked."""
    with Node(installed_image, tmp_path_factory.mktemp("g")) as node:
        yield node
        # pytest shows this only where the test failed.
        print(node.journal())
