"""A sandbox that holds Icarus: its preprocessor, and vvp with cocotb, warm or cold."""

import os
import re
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.judging.icarus.toolchain import Icarus
from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.sandbox.process import ProcessResult, Sandbox
from pytest_rtlbench.verilog.includes import with_new_names

IMAGE = "sim.vvp"
_PLAIN_NAME = re.compile(r"(design|header|testbench\w*)\.sv")
_STORED_NAME = re.compile(r'(\./)?(?P<name>rtlbench-(file|include)\d+)(?P<entered>" 1)?')
_COCOTB_ENTRIES = [
    "cocotb.logging:_configure",
    "cocotb._init:init_package_from_simulation",
    "cocotb.regression:_run_regression",
]


class Simulator(Sandbox):
    """A sandbox for Icarus. Warm, its server lives inside vvp and forks for each design."""

    def __init__(self, icarus: Icarus, modules: list[str], *, warm: bool, whole_cocotb: bool):
        """`modules` are Icarus's own VPI modules. Loaded before the fork, they cost nothing."""
        environment, vpi_library = _cocotb_environment()
        entries = ["pytest_rtlbench.judging.icarus.monitor:load_entry"]
        if whole_cocotb:
            entries += _COCOTB_ENTRIES
        environment = environment | {"PYGPI_USERS": ",".join(entries)}
        if warm:
            # Symbols are then looked up once, and not again in every fork.
            environment["LD_BIND_NOW"] = "1"
        loads = [f"-m{module}" for module in [*modules, vpi_library]]
        self._vvp = [f"{icarus.bin}/vvp", "-n", *loads, IMAGE, "-none"]
        self._preprocessor = f"{os.path.dirname(modules[0])}/ivlpp" if modules else ""
        readable = [
            *(f"{icarus.bin}/{program}" for program in ("iverilog", "vvp")),
            *{os.path.dirname(module) for module in modules},
            str(Path(icarus.bin, "vvp").resolve().parent.parent / "lib"),
            environment["RTLBENCH_SITE"],
            environment["GPI_USERS"].partition(";")[0],
        ]
        super().__init__(
            readable,
            host=self._vvp if warm else [sys.executable, "-c", ""],
            environment=environment,
            setup={"whole_cocotb": whole_cocotb, "icarus": icarus.major} if warm else None,
        )

    def preprocess(
        self,
        files: Sequence[File],
        includes: Sequence[File],
        cpu_seconds: float,
        *,
        marks_lines: bool = True,
    ) -> ProcessResult:
        """Icarus's preprocessor, on `files` in their order.

        A user's path may lead out of the folder, so it has a plain name while it is in there.
        """
        self.write("ivlpp.conf", "D:__ICARUS__=1\n")
        included = {file.name: f"rtlbench-include{n}" for n, file in enumerate(includes)}
        names = [
            file.name if _PLAIN_NAME.fullmatch(file.name) else f"rtlbench-file{n}"
            for n, file in enumerate(files)
        ]
        stored = dict(zip([*names, *included.values()], [*files, *includes], strict=True))
        for name, file in stored.items():
            self.write(name, (with_new_names(file, included) if included else file.text) + "\n")
        options = ["-L", "-Wredef-chg"] if marks_lines else []
        ran = self.run([self._preprocessor, *options, "-Fivlpp.conf", *names], cpu_seconds)

        def own_name(found: re.Match[str]) -> str:
            if found["name"] not in stored:
                return found[0]
            # The mark of an include is left only on a file that was not offered.
            return stored[found["name"]].name + ('" 0' if found["entered"] else "")

        out, said = (_STORED_NAME.sub(own_name, text) for text in (ran.stdout, ran.stderr))
        return ran._replace(stdout=out, stderr=said)

    def preprocessed(self, answer: Answer) -> str:
        """The answer as one text with no macro in it, for another reader than Icarus."""
        text = "\n".join(file.text for file in answer.files)
        if "`" not in text:
            return text
        return self.preprocess(answer.files, answer.includes, 10, marks_lines=False).stdout

    def simulate(self, image: str, job: dict[str, Any], cpu_seconds: float) -> ProcessResult:
        self.write(IMAGE, image)
        return self.run(self._vvp, cpu_seconds, job)


@cache
def _cocotb_environment() -> tuple[dict[str, str], str]:
    """The variables that cocotb needs inside vvp, and its VPI library."""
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
    return environment, str(next((cocotb / "libs").glob("libcocotbvpi_icarus.*")))


def _package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent
