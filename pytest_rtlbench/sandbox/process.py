"""One confined server process and its scratch folder, as their owner sees them."""

import logging
import marshal
import math
import os
import re
import shutil
import signal
import site
import socket
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from pytest_rtlbench.errors import ToolError
from pytest_rtlbench.sandbox.confinement import FILE_BYTES, MEMORY_BYTES, libc
from pytest_rtlbench.sandbox.evidence import require_usual_limits
from pytest_rtlbench.sandbox.scratch import new_folder, require_room
from pytest_rtlbench.sandbox.server import FIRST_OUTPUT

_PACKAGE = Path(__file__).parents[1]
_SYSTEM_LIBRARIES = [
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/localtime", "/dev/urandom", "/bin/sh"),
]
_SERVE = (
    f"import sys; sys.path.append({str(_PACKAGE.parent)!r}); "
    "from pytest_rtlbench.sandbox.server import serve; serve()"
)
# The server may not touch the folder above its own. So this shell, which is not confined, removes
# the folder if the owner has gone. It also ends a job's own children, which are in its group.
_CLEAN_UP_AFTER = ["/bin/sh", "-c", '"$@" && command -p rm -rf "$0"; kill -9 0']
_OUT_OF_MEMORY = re.compile(r"std::bad_alloc|out of memory|^MemoryError", re.MULTILINE)
_KILLS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class ProcessResult(NamedTuple):
    """A finished command. `report` is what a job sent from inside it."""

    status: int
    stdout: str
    stderr: str
    report: dict[str, Any]
    files: dict[str, bytes]
    # In words, the sandbox's limit on output or memory that it went past, if it did.
    past_limit: str

    @property
    def met_a_limit(self) -> bool:
        """Whether one of our own limits ended it, on time too."""
        return bool(self.past_limit) or -self.status in (signal.SIGXCPU, signal.SIGPROF)


class Sandbox:
    """A scratch folder in which commands run confined. One thread at a time may use it."""

    # A short job starts on its owner's core. A job's own children would never leave that core.
    has_short_jobs = True
    # Ends its processes and removes its folder.
    close: Callable[[], None]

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
        self.folder = new_folder()
        with ExitStack() as resources, ExitStack() as for_the_start:
            resources.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self._socket, theirs = socket.socketpair()
            resources.enter_context(self._socket)
            self._answers = resources.enter_context(self._socket.makefile("rb"))
            with theirs:
                log = for_the_start.enter_context(tempfile.TemporaryFile(dir=self.folder))
                server = host or [sys.executable, "-I", "-S", "-c", _SERVE]
                self._process = subprocess.Popen(
                    [*_CLEAN_UP_AFTER, self.folder, *server],
                    cwd=self.folder,
                    env=kept | (environment or {}) | {"RTLBENCH_SOCKET": str(theirs.fileno())},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            resources.callback(self._process.wait)
            resources.callback(self.kill)
            try:
                self._ask(([*_SYSTEM_LIBRARIES, *_python_files(), *readable], setup))
            except ToolError:
                log.seek(0)
                said = log.read().decode(errors="replace").strip()[-600:] or "no message"
                advice = " If forking is the cause, use --rtlbench-cold." if setup else ""
                raise ToolError(f"the sandbox did not start: {said}.{advice}") from None
            self.close = resources.pop_all().close

    def write(self, name: str, content: str | bytes) -> None:
        # A new file each time: ext4 flushes one that is truncated and written again.
        self.remove(name)
        if "/" in name:
            os.makedirs(os.path.dirname(f"{self.folder}/{name}"), exist_ok=True)
        try:
            with open(f"{self.folder}/{name}", "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        except OSError:
            # This has the better message, if the disk is the cause.
            require_room(self.folder)
            raise

    def read(self, name: str) -> str:
        """Give the text of a file that a command has written. It is empty if there is none."""
        with suppress(FileNotFoundError):
            return Path(self.folder, name).read_text(errors="replace")
        return ""

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(f"{self.folder}/{name}")

    def clear(self) -> None:
        """Remove what one problem's testbench brought or left, before the next can see it."""
        for entry in os.scandir(self.folder):
            (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)

    def start_with(self, files: Mapping[str, bytes]) -> None:
        """Leave these files in the folder, and no others."""
        self.clear()
        for name, content in files.items():
            self.write(name, content)

    def run(
        self,
        command: list[str],
        cpu_seconds: float,
        job: object = None,
        outputs: Sequence[str] = (),
    ) -> ProcessResult:
        """Run a command, which writes the files `outputs`. Raises ToolError if it was hindered."""
        logging.getLogger(__name__).debug("running %s", " ".join(command))
        for number, name in enumerate(outputs):
            self.remove(name)
            os.symlink(f"/dev/fd/{FIRST_OUTPUT + number}", f"{self.folder}/{name}")
        core = libc.sched_getcpu() if self.has_short_jobs and sys.platform == "linux" else None
        request = command, job, math.ceil(cpu_seconds), len(outputs), core
        if isinstance(answer := self._ask(request), str):
            raise ToolError(answer)
        status, (report, out, err, *written) = answer
        require_room(self.folder)
        stdout, stderr = out.decode(errors="replace"), err.decode(errors="replace")
        facts, files = (
            marshal.loads(report) if report else {},
            dict(zip(outputs, written, strict=True)),
        )
        return ProcessResult(
            status, stdout, stderr, facts, files, past_limit(command[0], status, stderr)
        )

    def _ask(self, request: Any) -> Any:
        try:
            self._socket.sendall(marshal.dumps(request))
            return marshal.load(self._answers)
        except (EOFError, OSError, ValueError):
            raise ToolError("the sandbox's process was killed") from None

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)


def past_limit(program: str, status: int, stderr: str) -> str:
    """Say which of the sandbox's limits a command went past, if any.

    Raises ToolError if it was killed from outside, or met a lower limit that is not ours.
    """
    if -status in _KILLS:
        raise ToolError(f"{program} was killed by signal {-status}")
    if status == -signal.SIGXFSZ:
        require_usual_limits()
        return f"its output is larger than the limit of {FILE_BYTES >> 20} MiB"
    if status and _OUT_OF_MEMORY.search(stderr):
        require_usual_limits()
        return f"it needs more memory than the limit of {MEMORY_BYTES >> 30} GiB"
    return ""


def _python_files() -> list[str]:
    return [
        *(sys.executable, f"{sys.prefix}/pyvenv.cfg", f"{sys.base_prefix}/lib", str(_PACKAGE)),
        *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
    ]
