"""RTLLM: a folder for each design, with a testbench that prints whether it passed."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.harnesses.rtllm import RtllmTestbench
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer, Stimulus
from pytest_rtlbench.suites import errata as repairs
from pytest_rtlbench.suites.designs import DesignSuite
from pytest_rtlbench.suites.topics import stimulus_of
from pytest_rtlbench.support.files import read_text
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.modules import module_names, top_module


class Rtllm(DesignSuite):
    """The RTLLM suites. A problem's task id is the name of its folder."""

    metrics = ("pass", "syntax_pass")

    def read(self) -> Iterator[DesignProblem]:
        for described in sorted(
            self.path.rglob("design_description.txt"), key=lambda p: p.parent.name
        ):
            folder = described.parent
            question, test = read_text(described), read_text(folder / "testbench.v")
            solution = "\n".join(read_text(path) for path in sorted(folder.glob("verified_*.v")))
            if not module_names(solution) or not module_names(test):
                raise RtlbenchError(
                    f"{folder}: testbench.v and verified_*.v must each hold a module"
                )
            named = re.search(r"Module name:\s*(\w+)", question)
            # One description names a module that its testbench does not instantiate.
            module = named[1] if named and named[1] in blanked(test) else folder.name
            reference = re.sub(rf"\b{top_module(solution)}\b", module, solution)
            data = [path for path in sorted(folder.iterdir()) if f'"{path.name}"' in test]
            files = {path.name: read_text(path).encode() for path in data}
            testbench = RtllmTestbench(
                source=test,
                top=top_module(test),
                design_top=module,
                reference=Answer.of(reference),
                files=files,
            )
            yield DesignProblem(folder.name, question, testbench, module=module)

    def adapt(self, problem: DesignProblem, errata: bool) -> DesignProblem:
        stated, erratum = stimulus_of(problem, "rtllm"), repairs.erratum_of(problem)
        defaults = {"once_a_cycle": True, "exact": stated is not None}
        stimulus = msgspec.convert(defaults | (stated or {}), Stimulus)
        testbench = replace(problem.testbench, stimulus=stimulus)
        problem = replace(problem, testbench=testbench)
        self.errata = repairs.VERSION if errata else None
        return repairs.with_errata(problem, erratum, repair=errata)


SUITE = Rtllm
