"""Our repairs to VerilogEval, for --rtlbench-errata."""

import re

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.stimulus import without_timeout
from pytest_rtlbench.records import Problem

# Stored with repaired scores, which compare only with their own version. Raise it with any change.
VERSION = 1

_TIME_OUT_TOO_EARLY = ("Prob082_lfsr32", "Prob141_count_clock", "Prob156_review2015_fancytimer")
_DUMP = re.compile(r"\binitial\s+begin\s+\$dumpfile\b")
_MATCH_WIRES = re.compile(r"wire\s+tb_match\s*;[^\n]*\s+wire\s+tb_mismatch\s*=\s*~tb_match\s*;")


def repaired(problem: Problem) -> Problem:
    assert problem.testbench
    source, question = _declared_before_use(problem.testbench.source), problem.question
    if problem.task_id in _TIME_OUT_TOO_EARLY:
        source = without_timeout(source)
    if problem.task_id == "Prob099_m2014_q6c" and "Y1" in problem.reference.code:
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
