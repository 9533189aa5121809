"""TLS follows the system's crypto policy, with each GnuTLS."""

import socket
import ssl

import pytest

from roots import run
from support import programs
from support.programs import Daemon

pytestmark = [pytest.mark.on("debian11", "debian13", "tarball"), pytest.mark.filterwarnings("ignore:ssl.TLSVersion")]


def accepts(node, version):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    with socket.create_connection(("127.0.0.1", node.port), 60) as connection:
        try:
            context.wrap_socket(connection).close()
        except OSError:
            return False
    return True


@pytest.mark.parametrize(
    "default, versions",
    [("NORMAL", ["TLSv1_2", "TLSv1_3"]), ("NORMAL:-VERS-TLS1.2", ["TLSv1_3"])],
    ids=["lax", "strict"],
)
def test_the_policy_can_forbid_a_version_but_not_allow_an_old_one(
    system, tmp_path_factory, monkeypatch, default, versions
):
    folder = tmp_path_factory.mktemp("p")
    run(*"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=node -keyout key -out certificate".split(), cwd=folder)
    (folder / "policy").write_text(f"[overrides]\ndefault-priority-string = {default}\n")
    config = f"[server]\ntls-certificate = {folder}/certificate\ntls-key = {folder}/key\n"
    monkeypatch.setattr(programs, "BIN", system.programs / "bin")
    with Daemon(folder, config=config, env={"GNUTLS_SYSTEM_PRIORITY_FILE": folder / "policy"}) as node:
        assert [each for each in ("TLSv1", "TLSv1_1", "TLSv1_2", "TLSv1_3") if accepts(node, each)] == versions
