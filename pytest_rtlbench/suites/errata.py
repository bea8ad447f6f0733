"""Applying our repairs for --rtlbench-errata, or naming a problem's fault without that option."""

import re

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import VerilogTestbench
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.suites.known_faults import ERRATA, Edits, Erratum
from pytest_rtlbench.suites.official import official_suites, plain_name

# Stored with repaired scores. Raise it with any change, and give the changed errata that version.
VERSION = 4

_DUMP = re.compile(r"\binitial\s+begin\s+\$dumpfile\b")
_MATCH_WIRES = re.compile(r"wire\s+tb_match\s*;[^\n]*\s+wire\s+tb_mismatch\s*=\s*~tb_match\s*;")


def erratum_of(problem: DesignProblem) -> Erratum | None:
    """`problem` must be as it was read."""
    named = [erratum for erratum in ERRATA if erratum.problem == plain_name(problem)]
    suites = official_suites(problem) if named else set()
    return next((erratum for erratum in named if suites & set(erratum.suites)), None)


def with_errata(problem: DesignProblem, erratum: Erratum | None, *, repair: bool) -> DesignProblem:
    """The problem repaired, or else with its known fault noted."""
    testbench = problem.testbench
    if not repair:
        return replace(problem, known_fault=erratum.fault) if erratum else problem
    if isinstance(testbench, VerilogTestbench):
        # The first edit changes no verdict, so any testbench in VerilogEval's form gets it.
        source = _edited(
            _declared_before_use(testbench.source), erratum.testbench if erratum else {}
        )
        testbench = replace(testbench, source=source)
    if not erratum:
        return replace(problem, testbench=testbench)
    if erratum.reference:
        reference = problem.required_reference()
        code = _edited(reference.code, erratum.reference)
        testbench = replace(testbench, reference=reference.with_code(code))
    if erratum.module:
        problem = replace(problem, module=erratum.module)
        testbench = replace(testbench, design_top=erratum.module)
    question = _edited(problem.question, erratum.description)
    if erratum.addition:
        question = f"{question.rstrip()}\n\n{erratum.addition}\n"
    # Runs with the first version did not record which problems it changed.
    repaired_in = erratum.version if erratum.version > 1 else None
    return replace(problem, question=question, testbench=testbench, repaired_in=repaired_in)


def _edited(text: str, edits: Edits) -> str:
    for pattern, replacement in edits.items():
        text = re.sub(pattern, replacement, text)
    return text


def _declared_before_use(source: str) -> str:
    """Icarus 13 refuses the dump of tb_mismatch above its declaration."""
    dump, wires = _DUMP.search(source), _MATCH_WIRES.search(source)
    if not dump or not wires or wires.start() < dump.start():
        return source
    between = source[dump.start() : wires.start()]
    return f"{source[: dump.start()]}{wires[0]}\n{between}{source[wires.end() :]}"
