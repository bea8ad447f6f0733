"""Shards, and xdist's remote workers."""

import getpass
import os
import re
import shutil
import socket
import sys
from contextlib import suppress

import pytest
from harness import EXAMPLE, ONLY_MAJORITY, SAVED, wait_until
from loopback import free_port

FLOOR = "--rtlbench-min=starter:pass@1=42"


def test_merged_shards_equal_an_unsharded_run(project):
    project.pytest(SAVED, FLOOR, "--rtlbench-out=whole")
    for number in (1, 2):
        ran = project.pytest(
            SAVED, FLOOR, f"--rtlbench-shard={number}/2", f"--rtlbench-out={number}"
        )
        assert ran.status == 0 and "gate DEFERRED" in ran.out
    merged = project.rtlbench("merge", "2", "1", "--out=run")
    assert merged.status == 0 and "gate PASSED: starter pass@1 = 42.31" in merged.out
    for path in (project / "whole").iterdir():
        whole, merged = (
            re.sub('"started": .*', "", file.read_text())
            for file in (path, project / "run" / path.name)
        )
        assert whole == merged, path.name

    assert project.rtlbench("merge", "1", "2", "-o", "x", "--min=starter:pass@1=43").status == 1
    assert project.rtlbench("merge", "1", "-o", "y").refused("missing shard 2/2")
    assert project.rtlbench("merge", "1", "2", "1", "-o", "y").refused("1/2 is given twice")
    assert project.rtlbench("merge", "1", "whole", "-o", "y").refused("is not a shard")
    project.pytest(
        "reference", "--rtlbench-suite=starter_repo", "--rtlbench-shard=2/2", "--rtlbench-out=3"
    )
    assert project.rtlbench("merge", "1", "3", "-o", "y").refused("a shard of another run")
    assert not (project / "y").exists()


def test_more_shards_than_items(project):
    for number in (1, 2):
        options = [f"--rtlbench-shard={number}/2", f"--rtlbench-out={number}", "-n", "1"]
        assert project.pytest("reference", *ONLY_MAJORITY, *options).status == 0
    assert project.rtlbench("merge", "1", "2", "-o", "run").status == 0
    assert project.metrics("starter") == {"pass@1": 100}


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
    ran = project.pytest("replay:here.jsonl", "-d", "--tx", spec, FLOOR, "--rtlbench-out=run")
    assert ran.status == 0, ran.text
    assert (home / ".cache/rtlbench/verdicts.sqlite").exists() and not project.cache.exists()
    project.pytest(SAVED, "--rtlbench-out=local")
    assert project.samples() == project.samples("local")
