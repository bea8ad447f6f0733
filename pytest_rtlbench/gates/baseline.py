"""The gates against a baseline: one for each suite's main metrics, on problems paired by name."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from pytest_rtlbench.gates.change import FALSE_ALARM, Change
from pytest_rtlbench.gates.noise import MOST_SAMPLES, Noise
from pytest_rtlbench.scoring.summary import Gate, GateSettings, Status
from pytest_rtlbench.support.text import plural

# The sample counts that a message may ask for.
_TOP_UPS = (10, MOST_SAMPLES)
# Beyond this share, a baseline measures the token limit more than its model.
_MOST_TRUNCATED = 0.5


@dataclass
class BaselineGate:
    """A test of one change. It passes only on evidence that the model is not much worse."""

    change: Change
    settings: GateSettings
    # How many baseline gates the run has. They share one rate of false alarms (Bonferroni).
    gates: int = 1
    # Whether every sample of a problem is the same, as at temperature 0.
    is_greedy: bool = False

    @property
    def _false_alarm(self) -> float:
        return FALSE_ALARM / self.gates

    @property
    def _margin(self) -> float:
        """The drop that a pass rules out. For a low baseline, that is the loss of all it has."""
        return min(max(self.settings.detect, self.settings.max_drop), self.change.baseline)

    @property
    def _is_beyond_allowed(self) -> bool:
        return self.change.baseline - self.change.candidate > self.settings.max_drop + 1e-9

    @cached_property
    def _noise(self) -> Noise:
        return Noise(self.change, is_greedy=self.is_greedy)

    @cached_property
    def _flaw(self) -> str:
        """Why no score of the new run could show anything. Empty if one could."""
        before = [problem for problem, _ in self.change.pairs]
        if not before:
            return "No problem is left to compare"
        truncated = fmean(problem.counts["truncated"] / problem.samples for problem in before)
        if truncated > _MOST_TRUNCATED:
            return (
                f"{truncated:.0%} of the baseline's replies were truncated, so a worse model could "
                "match it. Make it again with a higher --rtlbench-max-tokens"
            )
        return ""

    @cached_property
    def status(self) -> Status:
        change = self.change
        if not change.pairs:
            return "inconclusive"
        if self._is_beyond_allowed and (change.is_collapse or change.is_drop(0, self._false_alarm)):
            return "failed"
        if not self._flaw and change.rules_out_drop(self._margin):
            return "passed"
        return "inconclusive"

    def needs_more(self) -> bool:
        """Whether a run in rounds should go on for this gate."""
        allowed = self.settings.max_drop
        if self._flaw or self.status == "passed":
            return False
        # A few samples may be all zero, or beyond the allowed drop, by chance. So a failure ends
        # the run only if that much of it is beyond noise.
        if self.change.is_drop(allowed, self._false_alarm):
            return False
        if self.change.undrawn:
            return True
        return self._noise.could_decide(self._margin, allowed, self._false_alarm)

    def gate(self, counted: str = "", *, can_resume: bool = False) -> Gate:
        """`counted` says which problems count, and `can_resume` that the run can be topped up."""
        change = self.change
        name = f"{change.suite}:{change.metric}:baseline"
        subject = f"{change.suite} {change.metric}"
        if not change.pairs:
            return self.settings.undecided(name, f"{subject}{counted}. {self._flaw}")
        message = (
            f"{subject} = {change.candidate:.2f} against the baseline's {change.baseline:.2f}"
            f"{counted}: {change.difference.in_words()}"
        )
        if self.status == "passed":
            return Gate.decided(name, True, f"{message}, which rules out {self._drop_in_words()}")
        if self.status == "inconclusive":
            return self.settings.undecided(name, f"{message}. {self._why_undecided(can_resume)}")
        if change.is_drop(chance=self._false_alarm):
            reason = f"a real drop beyond the allowed {self.settings.max_drop:g}"
        else:
            reason = "a collapse to zero"
        return Gate.decided(name, False, f"{message}, {reason}")

    def why_never_passed(self) -> str:
        """For a baseline that is paired with itself: why not even its equal could pass."""
        if self.status == "passed":
            return ""
        return self._flaw or f"It cannot rule out {self._drop_in_words()}. {self._support()}"

    def _drop_in_words(self) -> str:
        if self._margin < self.change.baseline:
            return f"a drop of {self._margin:g} points"
        return "a fall to zero" if self._margin else "a drop, as the baseline has nothing to lose"

    def _why_undecided(self, can_resume: bool) -> str:
        if self._flaw:
            return self._flaw
        reason = f"It cannot rule out {self._drop_in_words()}"
        if self._is_beyond_allowed and self.change.is_drop():
            reason = (
                f"This drop would fail a run with no other gate, but the {self.gates} gates share "
                "one rate of false alarms"
            )
        return f"{reason}. {self._top_up(can_resume) or self._support()}"

    def _top_up(self, can_resume: bool) -> str:
        """The command that would decide the gate, if more samples would."""
        noise, again = self._noise, "--rtlbench-resume " if can_resume else ""
        command = f"repeat this run's command with {again}--rtlbench-samples="
        if self.change.undrawn:
            return f"To decide it, {command}{_TOP_UPS[0]}, which asks for every line"
        limits = self._margin, self.settings.max_drop, self._false_alarm

        def decides(*size: int) -> bool:
            return noise.detectable(*size) <= self._margin and noise.could_decide(*limits, *size)

        for samples in _TOP_UPS:
            if decides(samples, 1):
                return f"To decide it, {command}{samples}"
        both = [samples for samples in _TOP_UPS if decides(samples, samples)]
        if not both and noise.is_the_baselines(_TOP_UPS[0], self._margin):
            # So few samples cannot tell how much was traded, so the suite is not blamed yet.
            both = [_TOP_UPS[0]]
        if not both:
            return ""
        return (
            "To decide it, repeat the baseline's command with --rtlbench-resume "
            f"--rtlbench-samples={both[0]}. Then {command}{both[0]}"
        )

    def _support(self) -> str:
        """The --rtlbench-detect that the suite can support, where more samples would not do."""
        change, problems = self.change, plural(len(self.change.pairs), "problem")
        if not change.baseline:
            return "Use a suite on which the baseline passes something"
        detect = max(math.ceil(self._noise.detectable()), math.floor(self._margin) + 1)
        # A model that looks worse is not shown the setting at which it would pass.
        if change.baseline - change.candidate < self._margin:
            while detect < change.baseline and not change.rules_out_drop(detect):
                detect += 1
        if detect >= change.baseline:
            return f"A score of {change.baseline:.2f} on {problems} supports no gate: add problems"
        return f"With {problems}, this suite supports --rtlbench-detect={detect}"
