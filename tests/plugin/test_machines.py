"""xdist's remote workers."""

import getpass
import os
import shutil
import socket
import sys
from contextlib import suppress

import pytest
from harness import EXAMPLE, SAVED, wait_until
from loopback import free_port


@pytest.fixture
def remote(project, require, icarus):
    """An xdist spec for a worker behind a real sshd, with a home and a cache of its own."""
    sshd = require(shutil.which("sshd", path="/usr/sbin:/usr/local/sbin"), "sshd")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    port = free_port()
    key, home = project / "key", project.path.parent / "remote"
    home.mkdir()
    project.run("ssh-keygen", "-N", "", "-t", "ed25519", "-f", key)
    server = project.write(
        "sshd_config",
        f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\n"
        "StrictModes no\nPidFile none\nUsePAM yes\nKbdInteractiveAuthentication no\n"
        "PasswordAuthentication no\n",
    )
    client = project.write(
        "ssh_config",
        f"Host worker\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\n"
        f"IdentityFile {key}\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n",
    )
    project.start(sshd, "-D", "-e", "-f", server)

    def is_up():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    wait_until(is_up)
    python = f"cd {home} && env -i HOME={home} PATH={icarus.bin} {sys.executable}"
    return f"ssh=worker//ssh_config={client}//python={python}", home


@pytest.mark.slow
def test_a_remote_worker_needs_none_of_the_controllers_files(project, remote):
    spec, home = remote
    shutil.copy(EXAMPLE, project / "here.jsonl")
    floor = "--rtlbench-min=starter:pass@1=42"
    ran = project.pytest("replay:here.jsonl", "-d", "--tx", spec, floor, "--rtlbench-out=run")
    assert ran.status == 0, ran.text
    assert (home / ".cache/rtlbench/verdicts.sqlite").exists() and not project.cached()
    project.pytest(SAVED, "--rtlbench-out=local")
    assert project.samples() == project.samples("local")
