"""The names that a CVDP harness needs and its prompt never gives."""

import ast
import re
from contextlib import suppress
from posixpath import basename

from pytest_rtlbench.judging.harnesses.cvdp.names import named_by_the_tests
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.suites.known_faults import Erratum


def unnamed_in_the_prompt(problem: DesignProblem, test: str) -> Erratum | None:
    """`test` is the text of its cocotb tests. A name counts as given if it is a file's name."""
    shown = [problem.question, *problem.files_to_write, *(f.text for f in problem.shown_files)]
    words = set(re.findall(r"\w+", " ".join(shown)))
    faults, additions = [], []
    if problem.module not in words:
        faults.append(f"the top module's name {problem.module}")
        additions.append(f"Name the top module {problem.module}.")
    if names := ", ".join(_lacking(test, words)):
        faults.append(f"{names}, which its test reads")
        additions.append(f"The test reads these names in the top module: {names}.")
    if not faults:
        return None
    fault = f"its prompt never gives {' or '.join(faults)}"
    return Erratum(problem.task_id, (), 3, fault, addition=" ".join(additions))


def unnamed_for_an_agent(problem: DesignProblem, test: str) -> Erratum | None:
    """An agent is not told which files to write either, unless the request says so."""
    known = unnamed_in_the_prompt(problem, test)
    given = {file.name for file in problem.shown_files}
    told = " ".join([problem.question, *(file.text for file in problem.shown_files)])
    unnamed = (p for p in problem.files_to_write if p not in given and basename(p) not in told)
    if not (paths := ", ".join(unnamed)):
        return known
    fault, addition = f"its prompt never names {paths}", f"The test compiles {paths}."
    if known:
        fault, addition = f"{fault}, and {known.fault}", f"{addition} {known.addition}"
    return Erratum(problem.task_id, (), 4, fault, addition=addition)


def _lacking(test: str, words: set[str]) -> list[str]:
    # Most tests use no other name, and need not be parsed.
    if set(re.findall(r"\bdut\.([A-Za-z]\w*)", test)) <= words:
        return []
    with suppress(SyntaxError, ValueError):
        nodes = list(ast.walk(ast.parse(test)))
        # A name that also stands in quotes may be one that the test only asks after.
        quoted = {node.value for node in nodes if isinstance(node, ast.Constant)}
        return sorted(named_by_the_tests(nodes) - words - quoted)
    return []
