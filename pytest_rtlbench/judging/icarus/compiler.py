"""Compiling a design with its testbench, as upstream's `iverilog` command would.

The `iverilog` driver starts a shell, the preprocessor and the compiler. It is asked once for the
settings it would pass them; after that they are started directly, and the preprocessor only for
text that needs it.
"""

import os
import re
import secrets
import subprocess
import tempfile
from pathlib import Path

from pytest_rtlbench.errors import FatalError, RejectedError
from pytest_rtlbench.judging.icarus.simulator import IMAGE, Simulator
from pytest_rtlbench.judging.icarus.toolchain import Icarus
from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.sandbox.process import ProcessResult
from pytest_rtlbench.verilog.layout import blanked, ends_in_comment

FLAGS = ["-Wall", "-Winfloop", "-Wno-timescale", "-g2012"]

_NEEDS_PREPROCESSOR = re.compile(r"[`\x00-\x08\x0b-\x1f]")
_INCLUDED = re.compile(r'^`line \d+ ".*" 1$', re.MULTILINE)


class Compiler:
    """Icarus's preprocessor and compiler, run inside a simulator's sandbox."""

    def __init__(self, icarus: Icarus, cpu_seconds: float) -> None:
        self.cpu_seconds = cpu_seconds
        # The testbench's file has a name that no design can guess, so that whatever the compiler
        # attributes to it is the testbench's own, even if a design uses `line.
        self.secret = "_" + secrets.token_hex(8)
        self.testbench_file = f"testbench{self.secret}.sv"
        settings = _driver_settings(icarus)
        self._base = next(value for key, value in settings if key == "basedir")
        self.modules = [value for key, value in settings if key == "module"]
        lines = [f"module:{path}\n" for path in self.modules]
        self._all_modules = "".join(lines)
        self._basic_modules = "".join(line for line in lines if Path(line).stem == "system")
        ours = ("root", "out", "ivlpp", "module")
        self._settings = "".join(f"{key}:{value}\n" for key, value in settings if key not in ours)

    def preprocess_testbench(
        self, simulator: Simulator, source: str, context: Answer | None
    ) -> ProcessResult:
        """The testbench's own text, with the macros that the files of `context` define."""
        files, includes = (context.files, context.includes) if context else ((), ())
        own = File(self.testbench_file, source)
        ran = simulator.preprocess([*files, own], includes, self.cpu_seconds)
        start = ran.stdout.find(f'`line 1 "{self.testbench_file}"') if context else 0
        return ran._replace(stdout=ran.stdout[max(start, 0) :])

    def join(
        self,
        simulator: Simulator,
        testbench: str | None,
        alone: ProcessResult,
        answer: Answer,
        *,
        design_first: bool,
    ) -> tuple[str, str]:
        """The design's preprocessed text and the preprocessor's messages, in upstream's order.

        `alone` is the testbench preprocessed by itself. The design must leave that as it is.
        With no `testbench`, the design is preprocessed by itself, and so cannot touch it.
        """
        if design_first and any(ends_in_comment(file.text) for file in answer.written):
            raise RejectedError("it ends inside a comment, which would swallow the testbench")
        if not _NEEDS_PREPROCESSOR.search(answer.source):
            text = "".join(f'`line 1 "{file.name}" 0\n{file.text}\n' for file in answer.files)
            return text, alone.stderr
        bench = [] if testbench is None else [File(self.testbench_file, testbench)]
        files = [*answer.files, *bench] if design_first else [*bench, *answer.files]
        ran = simulator.preprocess(files, answer.includes, self.cpu_seconds)
        if "Include file" in ran.stderr or _INCLUDED.search(ran.stdout):
            raise RejectedError("it reads a file with `include")
        if ran.status < 0:
            raise RejectedError("its macros expand without end")
        before, found, after = ran.stdout.partition(alone.stdout) if bench else (ran.stdout, "", "")
        if (bench and not found) or self.secret in before + after:
            raise RejectedError("a macro or directive in it changes the testbench's text")
        if design_first:
            net_types = re.findall(r"`default_nettype\s+(\w+)", blanked(before))
            if net_types and net_types[-1] not in ("none", "wire", "tri"):
                raise RejectedError(f"its `default_nettype {net_types[-1]} reaches the testbench")
        return before + after, ran.stderr

    def design_text(self, simulator: Simulator, answer: Answer) -> tuple[str, str]:
        """The design, preprocessed with no testbench, and the preprocessor's messages."""
        return self.join(simulator, None, ProcessResult(0, "", "", {}), answer, design_first=False)

    def as_testbench(self, text: str) -> str:
        """Text of our own that needs no preprocessor, under the testbench's secret file name."""
        return f'`line 1 "{self.testbench_file}" 0\n{text}\n'

    def compile(
        self,
        simulator: Simulator,
        source: str,
        top: str,
        *,
        plain: bool,
        timescale: str,
        parameters: dict[str, str],
        other_tops: tuple[str, ...] = (),
    ) -> ProcessResult:
        """`stdout` is the image. A `plain` source calls nothing beyond the basic system tasks."""
        modules = self._basic_modules if plain else self._all_modules
        timescale = f"timescale:{timescale}\n" if timescale else ""
        settings = f"root:{top}\nout:{IMAGE}\n{timescale}{self._settings}{modules}"
        settings += "".join(f"defparam:{top}.{key}={value}\n" for key, value in parameters.items())
        settings += "".join(f"root:{name}\n" for name in other_tops)
        simulator.write("ivl.conf", settings)
        simulator.write("all.sv", source)
        simulator.remove(IMAGE)
        command = [f"{self._base}/ivl", "-Civl.conf", f"-C{self._base}/vvp.conf", "--", "all.sv"]
        ran = simulator.run(command, self.cpu_seconds)
        image = "" if ran.status else simulator.read(IMAGE)
        return ProcessResult(ran.status, image, ran.stderr, {})

    def readable(self, message: str) -> str:
        return message.replace(self.secret, "")


def _driver_settings(icarus: Icarus) -> list[tuple[str, str]]:
    with tempfile.TemporaryDirectory(prefix="rtlbench-") as folder:
        Path(folder, "empty.sv").write_text("module empty; endmodule\n")
        ran = subprocess.run(
            [f"{icarus.bin}/iverilog", *FLAGS, "empty.sv"],
            cwd=folder,
            env={name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
            | {"IVERILOG_ICONFIG": "settings", "TMPDIR": "."},
            capture_output=True,
            text=True,
            check=False,
        )
        if ran.returncode:
            raise FatalError(f"{icarus.bin}/iverilog does not work: {ran.stderr.strip()}")
        lines = Path(folder, "settings").read_text().splitlines()
    return [(key, value) for key, _, value in (line.partition(":") for line in lines)]
