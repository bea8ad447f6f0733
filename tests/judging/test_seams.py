"""An answer may have several files, and a problem no reference."""

from msgspec.structs import replace

from pytest_rtlbench.judging.tasks import Task, judge_task
from pytest_rtlbench.records import Answer, File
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
