"""The judge's seams: a new way of testing, an answer of several files, and no reference."""

import pickle

from msgspec.structs import replace

from pytest_rtlbench.judging.frontend.builder import Builder
from pytest_rtlbench.judging.harnesses.base import Harness, VerilogTestbench
from pytest_rtlbench.judging.tasks import Task, judge_task
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer, File, Verdict
from pytest_rtlbench.runs.process_judges import process_judge

TOP = File("top.sv", "module TopModule(input a, b, c, output y); vote v(a, b, c, y); endmodule")


def test_several_written_files_are_judged_with_no_reference(starter):
    problem = starter._problem("majority3")
    problem = replace(problem, testbench=replace(problem.testbench, reference=None))
    vote = "module vote(input a, b, c, output y); assign y = {}; endmodule"
    bodies = "a & b | c & (a | b)", "a", "q", "0; initial $finish"
    answers = [Answer((TOP, File("vote.sv", vote.format(body)))) for body in bodies]
    result = judge_task(
        process_judge(None), Task(problem, answers, reference="must pass", assesses=True)
    )
    assert [each.verdict for each in result.verdicts] == [
        "pass",
        "mismatch",
        "compile_error",
        "rejected",
    ]
    assert result.verdicts[2].message.startswith("vote.sv:1:") and result.reference is None


class PrintsOk(VerilogTestbench, frozen=True, kw_only=True):
    """A way of testing that the package does not know, as architecture.md describes one."""

    def harness(self, tools):
        return PrintsOkHarness(self, tools.simulator)


class PrintsOkHarness(Harness):
    def __init__(self, testbench, simulator):
        self._simulator = simulator
        self._builder = Builder(testbench, simulator, testbench.source, [testbench.top])

    def verdict(self, design):
        run = self._simulator.run(self._builder.build(design).silenced()).finished()
        return Verdict("pass" if run.stdout.startswith("ok") else "mismatch")


def test_a_new_harness_gets_the_guard_translation_and_assessment_for_nothing():
    module = "module m(output [7:0] y);\n{}\nendmodule".format
    source = (
        'module tb; wire [7:0] y; m dut(y); initial #1 if (y != 7) ; else $display("ok"); endmodule'
    )
    reference = Answer.of(module("assign y = 7;"))
    testbench = PrintsOk(
        source=source, top="tb", design_top="m", reference=reference, translates=True
    )
    bodies = {
        "assign y = 3 + 4;": "pass",
        "localparam logic [7:0] T [2] = '{7, 8}; assign y = T[0];": "pass",
        'assign y = 6; initial $display("ok");': "mismatch",
        "assign y = ;": "syntax_error",
        "assign y = 6; initial force tb.y = 7;": "rejected",
    }
    answers = [Answer.of(module(body)) for body in bodies]
    task = Task(
        DesignProblem("seven", "", testbench), answers, reference="must pass", assesses=True
    )
    result = judge_task(process_judge(None), pickle.loads(pickle.dumps(task)))
    assert [each.verdict for each in result.verdicts] == list(bodies.values())
    assert result.verdicts[1].translated and result.assessment.empty_passes
