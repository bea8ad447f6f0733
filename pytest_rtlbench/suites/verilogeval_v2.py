"""VerilogEval v2's layout: NAME_prompt.txt, NAME_ref.sv, NAME_test.sv and maybe NAME_ifc.txt."""

import re
from collections.abc import Iterator
from pathlib import Path

from pytest_rtlbench.judging.harnesses.verilogeval.harness import VerilogEvalTestbench
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer, Prompt
from pytest_rtlbench.suites.base import FindFile, Style
from pytest_rtlbench.suites.upstream_prompts import SCRIPT, Wording, read_wording
from pytest_rtlbench.suites.verilogeval import VerilogEval
from pytest_rtlbench.support.files import read_text

_PART = re.compile(r"([^.].*)_(?:prompt\.txt|ref\.sv|test\.sv)")


class VerilogEvalV2(VerilogEval):
    """A suite in VerilogEval v2's layout, with the modules TopModule and RefModule."""

    # The source whose script has upstream's wording, and that script's SHA-256.
    script = "verilog-eval-v2", "08a1c40599fa401eb7d70e6e89ff3510c6577e40978f5b80e087d01471b83c86"

    def read(self) -> Iterator[DesignProblem]:
        for name in names_in(self.path):
            question, reference, test = parts_of(self.path, name)
            interface = self.path / f"{name}_ifc.txt"
            header = read_text(interface) if interface.exists() else ""
            if header and "module TopModule" in question:
                question = question.rpartition("module TopModule")[0]
            solution = Answer.of(re.sub(r"\bRefModule\b", "TopModule", reference))
            testbench = testbench_of(f"{test}\n{reference}", solution)
            yield DesignProblem(name, question, testbench, module="TopModule", header=header)

    def use_upstream_wording(self, find: FindFile) -> None:
        source, sha256 = self.script
        if self.entry.source == source:
            has_header = any(problem.header for problem in self.problems.values())
            wording = read_wording(find(source, SCRIPT, sha256), has_header=has_header)
            self.upstream_wording, self.system = wording, wording.system

    def prompt(self, problem: DesignProblem, style: Style) -> Prompt:
        if not isinstance(wording := self.upstream_wording, Wording):
            return super().prompt(problem, style)
        if problem.header:
            asked = read_text(self.path / f"{problem.task_id}_prompt.txt")
            text = wording.code_completion(self.examples(style), asked)
        else:
            text = wording.spec_to_rtl(self.examples(style), problem.question)
        return Prompt(text, self.system_message(style))


def testbench_of(source: str, solution: Answer) -> VerilogEvalTestbench:
    return VerilogEvalTestbench(
        version=2, source=source, top="tb", design_top="TopModule", reference=solution
    )


def names_in(folder: Path) -> list[str]:
    """Any one part names a problem, so that a missing part is an error and not a smaller suite."""
    return sorted({part[1] for path in folder.glob("*") if (part := _PART.fullmatch(path.name))})


def parts_of(folder: Path, name: str) -> list[str]:
    """The prompt, the reference and the testbench."""
    return [read_text(folder / f"{name}_{part}") for part in ("prompt.txt", "ref.sv", "test.sv")]


SUITE = VerilogEvalV2
