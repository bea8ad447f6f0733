"""Finding the rows of training data that solve a problem, by simulating their modules."""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from pytest_rtlbench.datasets.renamed import Outcome, RenamedSearch, candidate_of
from pytest_rtlbench.datasets.row_modules import (
    MOST_CHARACTERS,
    NAME,
    RowDesign,
    designs_in,
    modules_in,
    with_name,
    without_comments,
)
from pytest_rtlbench.datasets.targets import MOST_PROBLEMS_OF_ROWS, Target, Targets
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench
from pytest_rtlbench.judging.harnesses.rtllm import RtllmTestbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.tasks import Task, judge_task
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer, Key
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import digest

TOO_MANY_PROBLEMS = f"only {MOST_PROBLEMS_OF_ROWS} of its problems with a module's ports were tried"
_NOTHING = Outcome({}, {})


class Solution(NamedTuple):
    """The code that solves a problem."""

    code: str
    # How its ports were connected, as in "a=x, y=z". Empty if by their names.
    wiring: str


class RowResult(NamedTuple):
    """What the simulations have shown of one row."""

    solved: dict[Key, Solution]
    # The problems that it may or may not solve, with the reasons. A whole suite has no task id.
    unknown: dict[Key, str]


class _Search(NamedTuple):
    """The work on one module, or on one body with no header."""

    identity: str
    code: str
    run: Callable[[], Outcome]


class Solutions:
    """A search for solutions. It simulates each design once, as training data repeats itself."""

    def __init__(self, suites: Iterable[Suite], judge: Judge) -> None:
        self._judge, self._renamed = judge, RenamedSearch(judge)
        self._targets = Targets(suites)
        self._outcomes: dict[str, Outcome] = {}

    def results(self, rows: list[tuple[list[str], Set[Key]]]) -> list[RowResult]:
        """Return a result for each row, given as its texts and the problems already found in it."""
        searches = [
            [each for text in texts for each in self._searches(text, known)]
            for texts, known in rows
        ]
        new = {s.identity: s for row in searches for s in row if s.identity not in self._outcomes}
        if new:
            with ThreadPoolExecutor(cores()) as threads:
                outcomes = threads.map(lambda search: search.run(), new.values())
                for identity, outcome in zip(new, outcomes, strict=True):
                    # Most modules solve nothing, and one record for them all saves memory.
                    self._outcomes[identity] = outcome if any(outcome) else _NOTHING
        return list(map(self._result, searches))

    def _result(self, searches: list[_Search]) -> RowResult:
        result = RowResult({}, {})
        for search in searches:
            solved, unknown = self._outcomes[search.identity]
            for key, wiring in solved.items():
                result.solved.setdefault(key, Solution(search.code, wiring))
            result.unknown.update(unknown)
        return result

    def _searches(self, text: str, known: Set[Key]) -> Iterator[_Search]:
        if not self._targets or "endmodule" not in text:
            return
        code = without_comments(text)
        for design in designs_in(code):
            if self._targets.may_match(design.top):
                identity = digest(design.identity(), sorted(known))
                yield _Search(identity, design.code, partial(self._try_module, design, known))
        # The rest of a module, as VerilogEval's own samples are saved.
        body = code[: code.find("endmodule")].rpartition("```")[2] + "endmodule\n"
        if "module" not in body.removesuffix("endmodule\n") and len(body) < MOST_CHARACTERS:
            names = set(NAME.findall(body))
            if targets := [each for each in self._targets.with_headers if each.used_ports <= names]:
                yield _Search(digest(body.split()), body, partial(self._try_body, body, targets))

    def _try_body(self, body: str, targets: list[Target]) -> Outcome:
        solved = self._solved(targets, lambda problem: Answer.of(body, problem.header))
        return Outcome(solved, {})

    def _try_module(self, design: RowDesign, known: Set[Key]) -> Outcome:
        """Try a module with its ports connected by their names, and then in other ways."""
        named = self._targets.by_names(design.top)
        untried = [t for t in named.targets if t.key not in known and not _is_only_compared(t)]
        solved = self._solved(untried, partial(_as_an_answer, design))
        module = candidate_of(design)
        alike = self._targets.by_signature(design.top, module.ports)
        untried = [t for t in alike.targets if t.key not in known and t.key not in solved]
        renamed = self._renamed.outcome(module, untried)
        crowded = {(name, ""): TOO_MANY_PROBLEMS for name in named.crowded_suites}
        crowded |= {(name, ""): TOO_MANY_PROBLEMS for name in alike.crowded_suites}
        return Outcome(solved | renamed.solved, crowded | renamed.unknown)

    def _solved(
        self, targets: list[Target], answer_to: Callable[[DesignProblem], Answer]
    ) -> dict[Key, str]:
        passes: dict[str, bool] = {}
        for target in targets:
            if target.test not in passes:
                problem = target.problem
                passes[target.test] = bool(problem and self._passes(problem, answer_to(problem)))
        return {target.key: "" for target in targets if passes[target.test]}

    def _passes(self, problem: DesignProblem, answer: Answer) -> bool:
        # Several of RTLLM's testbenches pass any module that has the ports.
        checks = ("deep",) if isinstance(problem.testbench, RtllmTestbench) else ()
        try:
            (verdict,) = judge_task(self._judge, Task(problem, [answer], checks)).verdicts
        except FatalError:
            raise
        except RtlbenchError:
            # No design can be scored on a broken problem, so none can leak.
            return False
        return verdict.passed and all(finding.passed for finding in verdict.findings.values())


def _is_only_compared(target: Target) -> bool:
    """Return whether a problem is a row whose only test is the comparison with its reference.

    The search over wirings finds its solutions too. That starts with a probe, and so spares the
    seconds that a whole recording can take for each of thousands of rows.
    """
    problem = target.problem if target.suite.has_rows else None
    return problem is not None and isinstance(problem.testbench, GeneratedTestbench)


def _as_an_answer(design: RowDesign, problem: DesignProblem) -> Answer:
    """Return the module under the problem's name, with the macros and the modules that it uses."""
    reference = problem.required_reference()
    given = [module.name for file in reference.given for module in modules_in(file.text)]
    texts = [module.text for module in design.used_modules(leaving_out=given)]
    # A helper may have the problem's name, so that moves out of the way.
    if design.top.name != problem.module:
        texts = [re.sub(rf"\b{re.escape(problem.module)}\b", r"\g<0>_part", t) for t in texts]
        texts[0] = with_name(texts[0], problem.module)
    return reference.with_code(design.with_macros(texts))
