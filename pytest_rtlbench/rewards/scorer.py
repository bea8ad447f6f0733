"""What the answers to one problem earn. A pass of its test is not enough for that."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Once, Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench, comparison_for
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.progress.lazy_baseline import Progress
from pytest_rtlbench.judging.progress.meter import progress_of, reference_is_lazy
from pytest_rtlbench.judging.tasks import Task, judge_task
from pytest_rtlbench.problems import DesignProblem, Problem
from pytest_rtlbench.records import LOOKS_INSIDE, Answer, Verdict
from pytest_rtlbench.rewards.copies import copy_of, designs_in_the_prompt
from pytest_rtlbench.rewards.hardware import HardwareCheck
from pytest_rtlbench.rewards.parameters import ParameterCheck
from pytest_rtlbench.rewards.shaping import CAUGHT_BY_A_CHECK, shaped_reward
from pytest_rtlbench.rewards.timing import ignores_an_input, may_allow_other_timing
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.verilog.isolation import ParserError


class Score(NamedTuple):
    """One reply's reward, and its verdict. A problem that gives no reward has `error`."""

    reward: float | None
    verdict: str


def scores_of(
    judge: Judge,
    suite: Suite,
    problem: Problem,
    answers: Sequence[Answer],
    *,
    shaped: bool = False,
    deep: bool = False,
) -> list[Score]:
    """Score each answer. Raises RtlbenchError if the problem cannot tell right from wrong."""
    distinct = list(dict.fromkeys(answers))
    task = Task(
        problem, distinct, ("deep",) if deep else (), suite.reference_check(problem.task_id)
    )
    verdicts = judge_task(judge, task).verdicts
    if isinstance(problem, DesignProblem):
        scores = _scorer(judge, suite, problem.task_id).scores(distinct, verdicts, shaped=shaped)
    else:
        scores = [Score(shaped_reward(each, None), each.verdict) for each in verdicts]
    if not shaped:
        scores = [Score(float(each.verdict == "pass"), each.verdict) for each in scores]
    by_answer = dict(zip(distinct, scores, strict=True))
    return [by_answer[answer] for answer in answers]


class _Scorer:
    """All that was learnt of one design problem, which training meets again and again."""

    def __init__(self, judge: Judge, suite: Suite, task_id: str) -> None:
        self._judge, self._problem = judge, suite.prepared_design(task_id)
        self._testbench = testbench = judge.pinned(self._problem.testbench)
        self._copies = Once(partial(designs_in_the_prompt, suite, self._problem))
        # The sound ones among the official testbenches that compare outputs are known.
        is_trusted = testbench.compares_outputs and not suite.assesses(task_id)
        self._weakness = Once(lambda: "" if is_trusted else judge.assessment(testbench).weak)
        self._comparison = Once(self._new_comparison)
        self._is_blind = Once(self._comparison_is_blind)
        # An official benchmark's sound testbench is all that its descriptions ask for.
        self._has_own_test = suite.is_users_own and not testbench.compares_outputs
        self._can_compare = Once(self._reference_passes_the_comparison)
        self._allows_other_timing = Once(self._may_allow_other_timing)
        self._parameters = Once(self._new_parameter_checks)
        self._hardware = HardwareCheck(judge, testbench)

    def scores(
        self, answers: list[Answer], verdicts: list[Verdict], *, shaped: bool
    ) -> list[Score]:
        weakness, pairs = self._weakness(), list(zip(answers, verdicts, strict=True))
        passing = next((answer for answer, verdict in pairs if verdict.passed), None)
        if passing and not weakness and not self._testbench.reference:
            # A sample that passes shows what the ports of a lazy design must be.
            weakness = self._judge.assessment(self._testbench, passing).weak
        if weakness and self._is_blind():
            raise RtlbenchError(f"its test is weak: {weakness}")
        return [self._score(answer, verdict, shaped) for answer, verdict in pairs]

    def _score(self, answer: Answer, verdict: Verdict, shaped: bool) -> Score:
        # A cocotb test misses a name only once it runs.
        is_missed_by_cocotb = verdict.missing_name and verdict.verdict == "mismatch"
        lacks_a_name = is_missed_by_cocotb or verdict.cause == LOOKS_INSIDE
        if lacks_a_name and self._weakness() and self._passes_the_comparison(answer):
            # The testbench looks inside the design, for a name that a right one need not have.
            verdict = Verdict("pass")
        if not verdict.passed:
            # A design that runs out of time in any other way would do so again.
            runs = verdict.verdict == "mismatch" or verdict.reason == "endless wait"
            progress = self._progress(answer) if shaped and runs else None
            return Score(shaped_reward(verdict, progress), verdict.verdict)
        if self._testbench.is_reference(answer) or not self._testbench.reference:
            return _of_a_pass(verdict)
        if self._is_lazy(answer):
            return Score(0.0, "lazy")
        if self._must_compare(answer) and not self._passes_the_comparison(answer):
            progress = self._progress(answer) if shaped else None
            return Score(shaped_reward(Verdict("mismatch"), progress), "mismatch")
        if (score := _of_a_pass(verdict)).verdict != "pass":
            return score
        flaw = self._flaw(answer)
        return Score(CAUGHT_BY_A_CHECK, flaw) if flaw else score

    def _flaw(self, answer: Answer) -> str:
        """Give what makes a passing design worse than the reference, if anything does."""
        with suppress(ParserError):
            if any(each.is_hard_coded(answer) for each in self._parameters()):
                return "hard_coded"
            if not self._hardware.needs_a_simulator(answer):
                return ""
        # No tool can synthesize a text that breaks the parser.
        return "simulation_only"

    def _progress(self, answer: Answer) -> Progress | None:
        return progress_of(self._judge, self._testbench, answer, self._copies())

    def _is_lazy(self, answer: Answer) -> bool:
        """A sound test that compares every output passes a lazy design only if that is right."""
        if self._testbench.compares_outputs and not self._weakness():
            return False
        if reference_is_lazy(self._judge, self._testbench):
            return False
        progress = progress_of(self._judge, self._testbench, answer, ())
        return bool(progress and progress.is_lazy)

    def _new_comparison(self) -> Testbench:
        """Give the generated comparison, with the parameters that the problem's own test sets."""
        testbench, reference = self._testbench, self._problem.required_reference()
        if isinstance(testbench, GeneratedTestbench):
            return comparison_for(testbench)
        front_end = self._judge.front_end(testbench)
        sets = [
            s for each in testbench.variants() for s in front_end.parameter_sets(each, reference)
        ]
        return replace(comparison_for(testbench), parameter_sets=tuple(sets) if any(sets) else ())

    def _new_parameter_checks(self) -> list[ParameterCheck]:
        """A parameter may matter only with one of the test's sets, so each is changed."""
        variants = self._comparison().variants()
        return [ParameterCheck(self._judge, self._problem, each) for each in variants]

    def _comparison_is_blind(self) -> bool:
        """Whether the generated comparison cannot make up for a weak test."""
        reference = self._testbench.reference
        if not reference or isinstance(self._testbench, GeneratedTestbench):
            return True
        return not self._can_compare() or bool(self._judge.assessment(self._comparison()).weak)

    def _must_compare(self, answer: Answer) -> bool:
        """Whether this design's pass must be backed by the generated comparison."""
        if self._weakness():
            return True
        if not self._has_own_test or not self._can_compare():
            return False
        if not self._allows_other_timing():
            return True
        return ignores_an_input(self._judge, self._comparison(), answer)

    def _may_allow_other_timing(self) -> bool:
        # The lines of a gap have no freedom of timing, since the rest of the module is given.
        if self._problem.gap:
            return False
        return may_allow_other_timing(self._judge, self._testbench, self._comparison())

    def _reference_passes_the_comparison(self) -> bool:
        try:
            return self._passes_the_comparison(copy_of(self._problem.required_reference()))
        except FatalError:
            raise
        except RtlbenchError:
            # As for a port that goes both ways, which only the problem's own test can drive.
            return False

    def _passes_the_comparison(self, answer: Answer) -> bool:
        return self._judge.verdicts(self._comparison(), [answer])[0].passed


def _of_a_pass(verdict: Verdict) -> Score:
    if all(finding.passed for finding in verdict.findings.values()):
        return Score(1.0, "pass")
    return Score(CAUGHT_BY_A_CHECK, "mismatch")


_scorer = lru_cache(maxsize=1024)(_Scorer)
