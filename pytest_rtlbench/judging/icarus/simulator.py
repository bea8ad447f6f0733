"""One contained server process and its scratch folder, as the judge sees them."""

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
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.icarus.sandbox import libc
from pytest_rtlbench.judging.icarus.toolchain import Icarus
from pytest_rtlbench.records import File

IMAGE = "sim.vvp"
_IN_MEMORY = "/dev/shm"
_PACKAGE = Path(__file__).parents[2]
_SYSTEM_LIBRARIES = [
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/localtime", "/dev/urandom", "/bin/sh"),
]
_COCOTB_ENTRIES = [
    "cocotb.logging:_configure",
    "cocotb._init:init_package_from_simulation",
    "cocotb.regression:_run_regression",
]


class SimulatorKilledError(RtlbenchError):
    """Something outside ended the server or its child. That says nothing about the design."""


class Ran(NamedTuple):
    """A finished command. `report` is what the monitor sent from inside a simulation."""

    status: int
    stdout: str
    stderr: str
    report: dict[str, Any]


class Simulator:
    """One thread at a time may use it."""

    def __init__(
        self,
        icarus: Icarus,
        modules: list[str],
        *,
        warm: bool,
        whole_cocotb: bool,
        tools: tuple[str, ...] = (),
    ):
        """`modules` are Icarus's own VPI modules. Loaded before the fork, they cost nothing.

        `tools` are the folders of other programs that may be run in the sandbox.
        """
        environment, vpi_library = _cocotb_environment()
        entries = ["pytest_rtlbench.judging.icarus.monitor:load_entry"]
        if whole_cocotb:
            entries += _COCOTB_ENTRIES
        loads = [f"-m{module}" for module in [*modules, vpi_library]]
        self._vvp = [f"{icarus.bin}/vvp", "-n", *loads, IMAGE, "-none"]
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="rtlbench-", dir=_scratch()))
        self._socket, theirs = socket.socketpair()
        self._answers = self._socket.makefile("rb")
        with theirs, open(f"{self.folder}/server.log", "wb") as log:
            self._process = subprocess.Popen(
                self._vvp if warm else [sys.executable, "-c", ""],
                cwd=self.folder,
                env=environment
                | {"PYGPI_USERS": ",".join(entries), "RTLBENCH_SOCKET": str(theirs.fileno())}
                # Symbols are then looked up once, and not again in every fork.
                | ({"LD_BIND_NOW": "1"} if warm else {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        icarus_files = [
            *(f"{icarus.bin}/{program}" for program in ("iverilog", "vvp")),
            *{os.path.dirname(module) for module in modules},
            str(Path(icarus.bin, "vvp").resolve().parent.parent / "lib"),
        ]
        readable = [*_SYSTEM_LIBRARIES, *_python_files(), *icarus_files, *tools]
        self._preprocessor = f"{os.path.dirname(modules[0])}/ivlpp" if modules else ""
        try:
            setup = {"warm": warm, "whole_cocotb": whole_cocotb, "icarus": icarus.major}
            self._ask(setup | {"readable": readable})
        except SimulatorKilledError:
            said = self.read("server.log").strip()[-600:]
            self.close()
            raise SimulatorKilledError(
                f"the simulator did not start: {said or 'no message'}. "
                "If forking is the cause, use --rtlbench-cold."
            ) from None

    def write(self, name: str, content: str | bytes) -> None:
        # A new file each time: ext4 flushes one that is truncated and written again.
        self.remove(name)
        if "/" in name:
            os.makedirs(os.path.dirname(f"{self.folder}/{name}"), exist_ok=True)
        with open(f"{self.folder}/{name}", "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def read(self, name: str) -> str:
        try:
            with open(f"{self.folder}/{name}", "rb") as file:
                return file.read().decode(errors="replace")
        except FileNotFoundError:
            return ""

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(f"{self.folder}/{name}")

    def clear(self) -> None:
        """Remove what one problem's testbench brought or left, before the next can see it."""
        for entry in os.scandir(self.folder):
            (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)

    def run(self, command: list[str], cpu_seconds: float, job: object = None) -> Ran:
        logging.getLogger(__name__).debug("running %s", " ".join(command))
        self.remove("out.log")
        self.remove("err.log")
        core = libc.sched_getcpu() if sys.platform == "linux" else 0
        status, report = self._ask((command, job, math.ceil(cpu_seconds), core))
        if -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            raise SimulatorKilledError(f"{command[0]} was killed by signal {-status}")
        facts = marshal.loads(report) if report else {}
        return Ran(status, self.read("out.log"), self.read("err.log"), facts)

    def preprocess(
        self, files: Iterable[File], cpu_seconds: float, *, marks_lines: bool = True
    ) -> Ran:
        """Icarus's preprocessor, on these files in their order."""
        names = []
        for file in files:
            self.write(file.name, file.text + "\n")
            names.append(file.name)
        self.write("ivlpp.conf", "D:__ICARUS__=1\n")
        options = ["-L", "-Wredef-chg"] if marks_lines else []
        return self.run([self._preprocessor, *options, "-Fivlpp.conf", *names], cpu_seconds)

    def preprocessed(self, files: tuple[File, ...]) -> str:
        """The files as one text with no macro in it, for another reader than Icarus."""
        text = "\n".join(file.text for file in files)
        return self.preprocess(files, 10, marks_lines=False).stdout if "`" in text else text

    def simulate(self, image: str, job: dict[str, Any], cpu_seconds: float) -> Ran:
        self.write(IMAGE, image)
        return self.run(self._vvp, cpu_seconds, job)

    def _ask(self, request: Any) -> Any:
        try:
            self._socket.sendall(marshal.dumps(request))
            return marshal.load(self._answers)
        except (EOFError, OSError, ValueError):
            raise SimulatorKilledError("the simulator process was killed") from None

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


@cache
def _cocotb_environment() -> tuple[dict[str, str], str]:
    """All that the compiler and simulator get: none of the user's variables, so no secrets."""
    import find_libpython

    libpython = os.environ.get("LIBPYTHON_LOC") or find_libpython.find_libpython()
    if not libpython:
        raise FatalError(
            f"cocotb needs a shared libpython, and {sys.executable} has none. Install it (Debian: "
            f"apt install libpython3.{sys.version_info.minor}) or set LIBPYTHON_LOC to its path."
        )
    # cocotb_tools.config knows these paths too, but takes a quarter of a second to import.
    cocotb = _package_folder("cocotb")
    extension = cocotb / f"simulator{sysconfig.get_config_var('EXT_SUFFIX')}"
    environment = {
        "GPI_USERS": f"{libpython};{extension},initialize",
        "GPI_LOG_LEVEL": "ERROR",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": str(Path(__file__).with_name("boot")),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "RTLBENCH_SITE": str(cocotb.parent),
        "OPENBLAS_NUM_THREADS": "1",
    }
    if "LD_LIBRARY_PATH" in os.environ:
        environment["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
    return environment, str(next((cocotb / "libs").glob("libcocotbvpi_icarus.*")))


def _scratch() -> str | None:
    """Memory, where there is room: creating files on a disk is a tenth of a design's cost."""
    usable = "TMPDIR" not in os.environ and os.access(_IN_MEMORY, os.W_OK)
    return _IN_MEMORY if usable and shutil.disk_usage(_IN_MEMORY).free > 4 << 30 else None


def _package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent


def _python_files() -> list[str]:
    return [
        *(sys.executable, f"{sys.prefix}/pyvenv.cfg", f"{sys.base_prefix}/lib"),
        *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
        *(str(_PACKAGE), str(_package_folder("cocotb").parent)),
        _cocotb_environment()[0]["GPI_USERS"].partition(";")[0],
    ]
