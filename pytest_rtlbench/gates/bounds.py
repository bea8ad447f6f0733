"""Floors under a score, and ceilings over a share of the replies."""

import math
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.pairing import counted_in_words, uncounted
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.scoring.metrics import LINE_MEASURES, VERDICTS, ScoredRun, Tally
from pytest_rtlbench.scoring.summary import Gate, Summary

_BOUND = re.compile(r"([\w-]+):(?:(\w+):)?([a-z_]+)(?:@(\d+))?=(\d+\.?\d*|\.\d+)(%?)")
_SHARES = ("truncated", "empty", *(verdict for verdict in VERDICTS if verdict != "pass"))
_EXAMPLES = {
    "floor": "rtl_repo:em=17, rtl_repo:ctx_64k:es=40 or verilogeval_human:pass@1=25",
    "ceiling": "rtllm:truncated=5 or rtllm:no_code=2",
}


class Bound(NamedTuple):
    """A floor or a ceiling, as the user wrote it and in its parts."""

    # "floor" or "ceiling".
    kind: str
    text: str
    suite: str
    # A level or a tag, for a bound on a part of the suite.
    part: str | None
    measure: str
    k: int | None
    percent: float

    @property
    def metric(self) -> str:
        return self.measure if self.k is None else f"{self.measure}@{self.k}"

    def refusal(self, reason: str) -> RtlbenchError:
        return RtlbenchError(f"{self.kind} {self.text}: {reason}")

    def validate(self, measures: Collection[str], parts: Collection[str], samples: int) -> None:
        """Refuse a bound that a suite with these measures, levels and tags could never decide."""
        known = [name if name in LINE_MEASURES else f"{name}@K" for name in measures]
        if self.kind == "ceiling":
            known = list(_SHARES)
        if (f"{self.measure}@K" if self.k else self.metric) not in known:
            hints = [
                f" For {self.measure}@K, add --rtlbench-{check.name}."
                for check in CHECKS.values()
                if self.measure in check.measures
            ]
            raise self.refusal(
                f"unknown metric {self.metric!r}. {self.suite} has {', '.join(known)}."
                + "".join(hints)
            )
        if self.part and self.part not in parts:
            listed = ", ".join(parts) or "none"
            raise self.refusal(f"{self.suite} has no {self.part}. Levels and tags: {listed}.")
        if self.k and self.k > samples:
            raise self.refusal(
                f"{self.metric} needs {self.k} samples for each problem, and the run has "
                f"{samples}. Raise --rtlbench-samples."
            )

    def gate(self, run: ScoredRun, baseline: Summary | None) -> Gate:
        subject = " ".join(filter(None, [self.suite, self.part, self.metric]))
        scored = {k: p for k, p in run.tallies.get(self.suite, {}).items() if p.is_in(self.part)}
        if not scored:
            return Gate.decided(self.text, False, f"{subject}: the run scored none of its items")
        suites = [run.summary.suites[self.suite]]
        if baseline and self.suite in baseline.suites:
            suites.append(baseline.suites[self.suite])
        ignored, counted = uncounted(*suites), counted_in_words(scored, *suites)
        problems = [problem for key, problem in scored.items() if key not in ignored]
        undecided = run.summary.gate_settings.undecided
        if not problems:
            return undecided(self.text, f"{subject}{counted}. No problem is left to count")
        if self.measure == "truncated" and not any(p.counts["with_ending"] for p in problems):
            return undecided(
                self.text,
                f"{subject} is not known, since no reply says how it ended. Give each reply its "
                "finish_reason",
            )
        # A mean of percentages can be one rounding error off its exact value.
        if self.kind == "floor":
            value = math.fsum(problem.value(self.metric) for problem in problems) / len(problems)
            passed = value >= self.percent - 1e-9
            relation = "meets" if passed else "is below"
        else:
            value = math.fsum(_share(each, self.measure) for each in problems) / len(problems)
            passed = value <= self.percent + 1e-9
            relation = "is within" if passed else "is above"
        digits = 6 if not passed and round(value, 2) == round(self.percent, 2) else 2
        message = f"{subject} = {value:.{digits}f} {relation} the {self.kind} of {self.percent:g}"
        return Gate.decided(self.text, passed, message + counted)


def _share(problem: Tally, measure: str) -> float:
    count = sum(count for (verdict, _), count in problem.outcomes.items() if verdict == measure)
    return 100 * (count + problem.counts[measure]) / problem.samples


def parse_bounds(floors: Iterable[str], ceilings: Iterable[str]) -> list[Bound]:
    """Bounds add up. A later one replaces an earlier one only on the same suite and metric."""
    bounds = [_parse("floor", text) for text in floors]
    bounds += [_parse("ceiling", text) for text in ceilings]
    return list({(b.kind, b.suite, b.part, b.metric): b for b in bounds}.values())


def _parse(kind: str, text: str) -> Bound:
    text = "".join(text.split())
    if not (found := _BOUND.fullmatch(text)):
        raise RtlbenchError(
            f"{kind} {text}: expected SUITE:METRIC=PERCENT, such as {_EXAMPLES[kind]}"
        )
    suite, part, measure, k, number, sign = found.groups()
    bound = Bound(kind, text, suite, part, measure, None if k is None else int(k), float(number))
    if bound.percent > 100:
        raise bound.refusal("a percentage cannot be above 100")
    # Read as a percentage, a fraction would make a floor far too low. A ceiling gets stricter.
    if kind == "floor" and 0 < bound.percent <= 1 and "." in number and not sign:
        raise bound.refusal(
            f"floors are percentages, and {number} may mean {bound.percent * 100:g}%. "
            f"Write {bound.percent * 100:g}, or {number}% if that is what you mean."
        )
    return bound
