"""VerilogEval v1's layout: JSON Lines of task_id, prompt, canonical_solution and test."""

from collections.abc import Iterator

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.harnesses.verilogeval.harness import VerilogEvalTestbench
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer, Prompt, Reply
from pytest_rtlbench.suites.base import Style
from pytest_rtlbench.suites.verilogeval import VerilogEval
from pytest_rtlbench.support.files import read_jsonl, text_field
from pytest_rtlbench.verilog.modules import module_names


class VerilogEvalV1(VerilogEval):
    """A suite in VerilogEval v1's layout, in which every problem gives the module's header."""

    def read(self) -> Iterator[DesignProblem]:
        described = (
            read_jsonl(self.root / self.entry.descriptions) if self.entry.descriptions else ()
        )
        descriptions = {
            text_field(row, "task_id", place): text_field(row, "detail_description", place)
            for place, row in described
        }
        for place, row in read_jsonl(self.path):
            task_id, header, solution, test = (
                text_field(row, key, place)
                for key in ("task_id", "prompt", "canonical_solution", "test")
            )
            module = (module_names(f"{header}\nendmodule") or ["top_module"])[-1]
            question = descriptions.get(task_id) or str(row.get("detail_description", ""))
            testbench = VerilogEvalTestbench(
                version=1,
                source=test,
                top="tb",
                design_top=module,
                reference=Answer.of(solution, header),
            )
            yield DesignProblem(task_id, question, testbench, module=module, header=header)

    def prompt(self, problem: DesignProblem, style: Style) -> Prompt:
        if not problem.question:
            raise RtlbenchError(
                f"suites.{self.name}.descriptions: {problem.task_id} has no description to ask from"
            )
        return super().prompt(problem, style)

    def answer(self, problem: DesignProblem, reply: Reply) -> Answer:
        # Upstream puts the header before every saved completion, even a whole module.
        return (
            super().answer(problem, reply) if reply.raw else Answer.of(reply.text, problem.header)
        )


SUITE = VerilogEvalV1
