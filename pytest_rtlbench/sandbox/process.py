"""One confined server process and its scratch folder, as their owner sees them."""

import logging
import marshal
import math
import os
import shutil
import signal
import site
import socket
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pytest_rtlbench.errors import RejectedError, RtlbenchError
from pytest_rtlbench.sandbox.confinement import FILE_BYTES, MEMORY_BYTES, libc

_IN_MEMORY = "/dev/shm"
_PACKAGE = Path(__file__).parents[1]
_SYSTEM_LIBRARIES = [
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/localtime", "/dev/urandom", "/bin/sh"),
]
_SERVE = (
    f"import sys; sys.path.append({str(_PACKAGE.parent)!r}); "
    "from pytest_rtlbench.sandbox.server import serve; serve()"
)
_OUT_OF_MEMORY = ("bad_alloc", "out of memory", "MemoryError", "Cannot allocate")


class SandboxKilledError(RtlbenchError):
    """The fault of a sandbox that was killed from outside, which says nothing about the design."""


class ProcessResult(NamedTuple):
    """A finished command. `report` is what a job sent from inside it."""

    status: int
    stdout: str
    stderr: str
    report: dict[str, Any]

    def refuse_past_limits(self) -> None:
        if self.status == -signal.SIGXFSZ or len(self.stdout) >= FILE_BYTES:
            raise RejectedError(f"its output is larger than the limit of {FILE_BYTES >> 20} MiB")
        if self.status and any(words in self.stderr for words in _OUT_OF_MEMORY):
            raise RejectedError(f"it needs more memory than the limit of {MEMORY_BYTES >> 30} GiB")


class Sandbox:
    """A scratch folder in which commands run confined. One thread at a time may use it."""

    # A short job starts on its owner's core. A job's own children would never leave that core.
    has_short_jobs = True

    def __init__(
        self,
        readable: Iterable[str],
        *,
        host: list[str] | None = None,
        environment: dict[str, str] | None = None,
        setup: dict[str, Any] | None = None,
    ) -> None:
        """Commands can read and run what is in `readable`, Python and the system's libraries.

        `host` is a program that calls `serve` itself, and `setup` is for its warm-up. They get
        `environment` and none of the user's variables, so no secrets.
        """
        kept = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="rtlbench-", dir=_scratch()))
        self._socket, theirs = socket.socketpair()
        self._answers = self._socket.makefile("rb")
        with theirs, open(f"{self.folder}/server.log", "wb") as log:
            self._process = subprocess.Popen(
                host or [sys.executable, "-I", "-S", "-c", _SERVE],
                cwd=self.folder,
                env=kept | (environment or {}) | {"RTLBENCH_SOCKET": str(theirs.fileno())},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        try:
            self._ask(([*_SYSTEM_LIBRARIES, *_python_files(), *readable], setup))
        except SandboxKilledError:
            said = self.read("server.log").strip()[-600:]
            self.close()
            advice = " If forking is the cause, use --rtlbench-cold." if setup else ""
            raise SandboxKilledError(
                f"the sandbox did not start: {said or 'no message'}.{advice}"
            ) from None

    def write(self, name: str, content: str | bytes) -> None:
        # A new file each time: ext4 flushes one that is truncated and written again.
        self.remove(name)
        if "/" in name:
            os.makedirs(os.path.dirname(f"{self.folder}/{name}"), exist_ok=True)
        with open(f"{self.folder}/{name}", "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def read(self, name: str) -> str:
        return self.read_bytes(name).decode(errors="replace")

    def read_bytes(self, name: str) -> bytes:
        try:
            with open(f"{self.folder}/{name}", "rb") as file:
                return file.read()
        except FileNotFoundError:
            return b""

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(f"{self.folder}/{name}")

    def clear(self) -> None:
        """Remove what one problem's testbench brought or left, before the next can see it."""
        for entry in os.scandir(self.folder):
            (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)

    def start_with(self, files: dict[str, bytes]) -> None:
        """Leave these files in the folder, and no others."""
        self.clear()
        for name, content in files.items():
            self.write(name, content)

    def run(self, command: list[str], cpu_seconds: float, job: object = None) -> ProcessResult:
        logging.getLogger(__name__).debug("running %s", " ".join(command))
        self.remove("out.log")
        self.remove("err.log")
        core = libc.sched_getcpu() if self.has_short_jobs and sys.platform == "linux" else None
        status, report = self._ask((command, job, math.ceil(cpu_seconds), core))
        if -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            raise SandboxKilledError(f"{command[0]} was killed by signal {-status}")
        facts = marshal.loads(report) if report else {}
        return ProcessResult(status, self.read("out.log"), self.read("err.log"), facts)

    def _ask(self, request: Any) -> Any:
        try:
            self._socket.sendall(marshal.dumps(request))
            return marshal.load(self._answers)
        except (EOFError, OSError, ValueError):
            raise SandboxKilledError("the sandbox's process was killed") from None

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._answers.close()
        self._socket.close()
        shutil.rmtree(self.folder, ignore_errors=True)


def _scratch() -> str | None:
    """Memory, where there is room: creating files on a disk is a tenth of a design's cost."""
    usable = "TMPDIR" not in os.environ and os.access(_IN_MEMORY, os.W_OK)
    return _IN_MEMORY if usable and shutil.disk_usage(_IN_MEMORY).free > 4 << 30 else None


def _python_files() -> list[str]:
    return [
        *(sys.executable, f"{sys.prefix}/pyvenv.cfg", f"{sys.base_prefix}/lib", str(_PACKAGE)),
        *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
    ]
