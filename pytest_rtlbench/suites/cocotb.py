"""Your own problems: a folder each, with a description, a reference and cocotb tests."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import Answer, Problem, Prompt, Testbench
from pytest_rtlbench.suites.base import Style
from pytest_rtlbench.suites.designs import DesignSuite
from pytest_rtlbench.support.files import read_text, reading
from pytest_rtlbench.verilog.modules import find_module, module_names, top_module
from pytest_rtlbench.verilog.text import blanked


class CocotbSuite(DesignSuite):
    def read(self) -> Iterator[Problem]:
        for folder in sorted(self.path.glob("[!._]*")):
            if folder.is_dir():
                yield self._problem(folder)

    def _problem(self, folder: Path) -> Problem:
        files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
        described = [path for path in files if path.name in ("description.md", "description.txt")]
        verilog = [path for path in files if path.suffix in (".v", ".sv")]
        tests = [path.stem for path in files if path.match("test*.py")]
        solution = "\n".join(map(read_text, verilog))
        for found, what in (
            (described, "description.md or description.txt"),
            (module_names(solution), "reference: a .v or .sv file with a module"),
            (tests, "cocotb test module named test*.py"),
        ):
            if not found:
                raise RtlbenchError(f"{folder} has no {what}")
        with reading(folder):
            data = {
                path.name: read_text(path).encode() if path.suffix == ".py" else path.read_bytes()
                for path in files
                if path not in described + verilog
            }
        top = top_module(solution)
        testbench = Testbench("cocotb", "", top, Answer.of(solution), data, tuple(tests))
        return Problem(folder.name, read_text(described[0]), testbench, module=top)

    def prompt(self, problem: Problem, style: Style) -> Prompt:
        """The tests need the reference's names, whether or not the description gives them."""
        top = find_module(problem.reference.code, problem.module)
        assert top
        lines = blanked(problem.reference.code)[top.start : top.header_end].split("\n")
        interface = "\n".join(line.rstrip(" ") for line in lines)
        question = f"{problem.question.strip()}\n\nThe module has this interface:\n\n{interface}"
        return super().prompt(replace(problem, question=question), style)


SUITE = CocotbSuite
