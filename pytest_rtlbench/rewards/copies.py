"""Copies: of the reference, and of the designs in a prompt, for which a reply earns nothing."""

from msgspec.structs import replace

from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer, File, Reply
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.verilog.modules import with_constant_values


def designs_in_the_prompt(suite: Suite, problem: DesignProblem) -> tuple[Answer, ...]:
    """The faulty module of a repair, or the module around a gap with nothing useful in it."""
    if gap := problem.gap:
        whole, span = gap.filled(gap.code), (len(gap.before), len(gap.before + gap.code))
        codes = [gap.filled(""), *(with_constant_values(whole, span, v) for v in ("'0", "'1"))]
        reference = problem.required_reference()
        return tuple(reference.with_code(code) for code in codes if code != whole)
    own_files = [file.text for file in problem.shown_files if file.name in problem.files_to_write]
    shown = "\n".join(own_files) or problem.question
    return (suite.answer(problem, Reply(shown)),) if "endmodule" in shown else ()


def copy_of(reference: Answer) -> Answer:
    """Give the reference as a model's answer. The reference itself passes without being run."""
    return replace(reference, written=tuple(File(f.name, f"{f.text}\n") for f in reference.written))
