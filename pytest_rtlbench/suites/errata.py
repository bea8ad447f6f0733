"""Known faults in the benchmarks, and our repairs to them for --rtlbench-errata."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.stimulus import without_timeout
from pytest_rtlbench.records import Answer, Problem

# Stored with repaired scores. Raise it with any change, and list the problems that changed.
VERSION = 2

_TIME_OUT_TOO_EARLY = ("Prob082_lfsr32", "Prob141_count_clock", "Prob156_review2015_fancytimer")
_DUMP = re.compile(r"\binitial\s+begin\s+\$dumpfile\b")
_MATCH_WIRES = re.compile(r"wire\s+tb_match\s*;[^\n]*\s+wire\s+tb_mismatch\s*=\s*~tb_match\s*;")
# The reference passes these, but a design that follows the description does not.
_UNFAIR = {
    "Prob131_mt2015_q4": "its specification never asks for the name TopModule",
    "sequence_detector": "its description has the port reset_n, and its testbench rst_n",
    "adder_pipe_64bit": "its testbench sets two parameters that its description does not have",
}


def with_errata(problem: Problem, *, repair: bool) -> Problem:
    """The problem repaired, or else with its known fault noted."""
    assert problem.testbench
    # Only the specification lacks the name. The problem to complete has it in its header.
    fault = _UNFAIR.get(problem.task_id) if not problem.header else None
    if not repair:
        return replace(problem, known_fault=fault) if fault else problem
    problem = _first_version(problem)
    mend = _SECOND_VERSION.get(problem.task_id) if not problem.header else None
    return replace(mend(problem), repaired_in=2) if mend else problem


def _with_source(problem: Problem, *edits: tuple[str, str]) -> Problem:
    assert problem.testbench
    source = problem.testbench.source
    for pattern, replacement in edits:
        source = re.sub(pattern, replacement, source)
    return replace(problem, testbench=replace(problem.testbench, source=source))


def _first_version(problem: Problem) -> Problem:
    assert problem.testbench
    source, question = _declared_before_use(problem.testbench.source), problem.question
    if problem.task_id in _TIME_OUT_TOO_EARLY:
        source = without_timeout(source)
    if problem.task_id == "Prob099_m2014_q6c" and "Y1" in problem.required_reference().code:
        source, question = (
            text.replace("Y2", "Y1").replace("Y4", "Y3") for text in (source, question)
        )
    return replace(problem, question=question, testbench=replace(problem.testbench, source=source))


def _declared_before_use(source: str) -> str:
    """Icarus 13 refuses the dump of tb_mismatch above its declaration."""
    dump, wires = _DUMP.search(source), _MATCH_WIRES.search(source)
    if not dump or not wires or wires.start() < dump.start():
        return source
    between = source[dump.start() : wires.start()]
    return f"{source[: dump.start()]}{wires[0]}\n{between}{source[wires.end() :]}"


def _name_the_top_module(problem: Problem) -> Problem:
    return replace(
        problem, question=f"{problem.question.rstrip()}\n\nName the top-level module TopModule.\n"
    )


def _use_the_described_reset(problem: Problem) -> Problem:
    problem = _with_source(problem, (r"\brst_n\b", "reset_n"))
    assert problem.testbench
    reference = Answer.of(re.sub(r"\brst_n\b", "reset_n", problem.required_reference().code))
    return replace(problem, testbench=replace(problem.testbench, reference=reference))


def _set_no_parameters(problem: Problem) -> Problem:
    return _with_source(problem, (r"(adder_pipe_64bit)\s*#\s*\((?:[^()]|\([^()]*\))*\)", r"\1"))


def _leave_the_loop_without_break(problem: Problem) -> Problem:
    loop = (r"initial begin(?=\s*repeat \(17\))", "initial begin : filling")
    return _with_source(problem, loop, (r"\bbreak;", "disable filling;"))


def _sample_between_the_edges(problem: Problem) -> Problem:
    """The testbench reads the clock at the very moments at which it changes."""
    return _with_source(problem, (r"(?m)^(\s*)#5;", r"\1#2;"), (r"res = res \+ 1;", r"\g<0> #3;"))


def _fill_the_table_and_count_errors(problem: Problem) -> Problem:
    """Icarus refuses the table's initializer, and the testbench passes whatever it finds."""
    table = "reg [7:0] data [0:9]; integer errors = 0;\n"
    table += "initial for (int n = 0; n < 10; n++) data[n] = n ? 1 << (n - 1) % 8 : 1;"
    return _with_source(
        problem,
        (r"reg \[7:0\] data \[0:9\] = \{.*\};", table),
        (r'\$display\("Failed at', r"errors++; \g<0>"),
        (r"if \(i == 9\)", "#1 if (i == 10 && errors == 0)"),
    )


_SECOND_VERSION: dict[str, Callable[[Problem], Problem]] = {
    "Prob131_mt2015_q4": _name_the_top_module,
    "sequence_detector": _use_the_described_reset,
    "adder_pipe_64bit": _set_no_parameters,
    "asyn_fifo": _leave_the_loop_without_break,
    "clkgenerator": _sample_between_the_edges,
    "ring_counter": _fill_the_table_and_count_errors,
}
