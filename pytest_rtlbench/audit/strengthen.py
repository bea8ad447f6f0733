"""Looking for stimulus that kills the mutants which a generated comparison lets through."""

from collections.abc import Iterator

from msgspec.structs import replace

from pytest_rtlbench.audit.measure import Audit, Outcome
from pytest_rtlbench.audit.mutants import Mutant
from pytest_rtlbench.judging.checks.proof import counterexample_for
from pytest_rtlbench.judging.comparisons import failing_stimulus, interface_of
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import comparison_for
from pytest_rtlbench.judging.harnesses.recorded.stored_stimulus import stored_text
from pytest_rtlbench.judging.judge import Judge

_SEEDS = range(101, 105)
# Just enough to reset a design, for trying new stimulus by itself.
_FEWEST_STEPS = 80


def more_stimulus(judge: Judge, testbench: Testbench, found: Audit) -> str:
    """Text to add to the problem's stored stimulus. Each piece of it is known to kill a mutant."""
    text, survivors = "", dict(found.survivors)
    for variant in comparison_for(judge.pinned(testbench)).variants():
        interface = interface_of(judge, variant)
        assert interface
        for mutant, outcome in list(survivors.items()):
            for words in (
                _candidates(judge, variant, mutant, outcome) if mutant in survivors else ()
            ):
                why = "kills " + " ".join(mutant.diff.split("\n"))
                piece = stored_text(words, interface, variant.parameters, why)
                if killed := _killed_by(judge, variant, piece, list(survivors)):
                    text += piece
                    survivors = {m: outcome for m, outcome in survivors.items() if m not in killed}
                if mutant not in survivors:
                    break
    return text


def _candidates(
    judge: Judge, testbench: Testbench, mutant: Mutant, outcome: Outcome
) -> Iterator[list[int]]:
    """A solver's trace is the shortest, so it goes first where one is known to exist."""
    plain = replace(testbench.stimulus, stored="")
    others = [replace(testbench, seed=seed, stimulus=plain) for seed in _SEEDS]
    if outcome == "differs" and (trace := counterexample_for(judge, testbench, mutant.answer)):
        others.insert(0, replace(testbench, stimulus=replace(plain, trace=trace)))
    for other in others:
        if words := failing_stimulus(judge, other, mutant.answer):
            yield words


def _killed_by(
    judge: Judge, testbench: Testbench, text: str, mutants: list[Mutant]
) -> list[Mutant]:
    stimulus = replace(testbench.stimulus, steps=_FEWEST_STEPS, searches=False, stored=text)
    alone = replace(testbench, stimulus=stimulus)
    if not testbench.reference or not judge.verdict(alone, testbench.reference).passed:
        return []
    return [mutant for mutant in mutants if not judge.verdict(alone, mutant.answer).passed]
