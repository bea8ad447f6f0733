"""Looking for stimulus that kills the mutants which a generated comparison lets through."""

from collections.abc import Iterator

from msgspec.structs import replace

from pytest_rtlbench.audit.measure import Audit, Fate
from pytest_rtlbench.audit.mutants import Mutant
from pytest_rtlbench.judging.checks.formal import telling_trace
from pytest_rtlbench.judging.recording.stored_stimulus import stored_text
from pytest_rtlbench.judging.simulations import Simulations
from pytest_rtlbench.records import Testbench

_SEEDS = range(101, 105)
# Just enough to reset a design, for trying new stimulus by itself.
_FEWEST_STEPS = 80


def more_stimulus(simulations: Simulations, testbench: Testbench, found: Audit) -> str:
    """Text to add to the problem's stored stimulus. Each piece of it is known to kill a mutant."""
    text, survivors = "", dict(found.survivors)
    for variant in testbench.variants():
        interface = simulations.interface(variant)
        assert interface
        for mutant, fate in list(survivors.items()):
            for words in (
                _candidates(simulations, variant, mutant, fate) if mutant in survivors else ()
            ):
                why = "kills " + " ".join(mutant.diff.split("\n"))
                piece = stored_text(words, interface, variant.parameters, why)
                if killed := _killed_by(simulations, variant, piece, list(survivors)):
                    text += piece
                    survivors = {m: fate for m, fate in survivors.items() if m not in killed}
                if mutant not in survivors:
                    break
    return text


def _candidates(
    simulations: Simulations, testbench: Testbench, mutant: Mutant, fate: Fate
) -> Iterator[list[int]]:
    """A solver's trace is the shortest, so it goes first where one is known to exist."""
    plain = replace(testbench.stimulus, stored="")
    others = [replace(testbench, seed=seed, stimulus=plain) for seed in _SEEDS]
    if fate == "differs" and (trace := telling_trace(simulations, testbench, mutant.answer)):
        others.insert(0, replace(testbench, stimulus=replace(plain, trace=trace)))
    for other in others:
        if words := simulations.telling_words(other, mutant.answer):
            yield words


def _killed_by(
    simulations: Simulations, testbench: Testbench, text: str, mutants: list[Mutant]
) -> list[Mutant]:
    stimulus = replace(testbench.stimulus, steps=_FEWEST_STEPS, searches=False, stored=text)
    alone = replace(testbench, stimulus=stimulus)
    if not testbench.reference or not simulations.simulate(alone, testbench.reference).passed:
        return []
    return [mutant for mutant in mutants if not simulations.simulate(alone, mutant.answer).passed]
