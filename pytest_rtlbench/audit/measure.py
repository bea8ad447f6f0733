"""The audit of one problem: which mutants its test kills, and what the survivors are."""

from itertools import islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.audit.mutants import Mutant, ignoring_mutants, mutants_of, tested_parameters
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import comparison_for
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer
from pytest_rtlbench.verilog.parameters.search import ParameterSearch

MUTANTS = 40
# A test that kills a smaller share of the mutants that are not proven equivalent is weak.
_LEAST_SHARE = 0.8
_RAN = ("pass", "mismatch", "timeout")

# "differs": a proof found inputs that tell it from the reference. "unknown": no proof was found.
Outcome = Literal["killed", "equivalent", "differs", "unknown"]


class Audit(Struct, frozen=True):
    """The audit of one problem: which of its mutants the test kills."""

    outcomes: list[tuple[Mutant, Outcome]] = []
    # Why the test is weak. Empty if it is not.
    reason: str = ""

    def count(self, outcome: Outcome) -> int:
        return sum(own == outcome for _, own in self.outcomes)

    @property
    def survivors(self) -> list[tuple[Mutant, Outcome]]:
        return [
            (mutant, outcome)
            for mutant, outcome in self.outcomes
            if outcome in ("differs", "unknown")
        ]


def audit(judge: Judge, problem: DesignProblem, count: int = MUTANTS, seed: int = 0) -> Audit:
    """The result is saved, so an audit that was stopped goes on where it was."""
    return judge.tools(problem.testbench).cache.remember(
        [problem.testbench, count, seed], Audit, lambda: _audit(judge, problem, count, seed)
    )


def _audit(judge: Judge, problem: DesignProblem, count: int, seed: int) -> Audit:
    testbench, reference = judge.pinned(problem.testbench), problem.required_reference()
    (own,) = judge.verdicts(testbench, [reference])
    if not own.passed:
        said = own.message.partition("\n")[0]
        return Audit(reason=f"its own reference fails ({own.verdict}: {said}): repair the problem")
    pending, killed = mutants_of(judge, testbench, seed), dict[Mutant, bool]()
    # A mutant that does not compile is no mutant, so another takes its place.
    # Those that ignore a parameter come on top of the count.
    ignoring = list(ignoring_mutants(judge, problem))
    while batch := ignoring + list(islice(pending, count - sum(not m.ignores for m in killed))):
        ignoring = []
        verdicts = judge.verdicts(testbench, [mutant.answer for mutant in batch])
        pairs = zip(batch, verdicts, strict=True)
        killed |= {
            mutant: not verdict.passed for mutant, verdict in pairs if verdict.verdict in _RAN
        }
    survivors = [mutant for mutant, is_killed in killed.items() if not is_killed]
    proofs = _proofs(judge, problem, [each.answer for each in survivors if not each.ignores])
    proofs |= {m.answer: _with_other_values(judge, testbench, m) for m in survivors if m.ignores}
    found = Audit([(mutant, proofs.get(mutant.answer, "killed")) for mutant in killed])
    return replace(found, reason=judge.assessment(testbench).weak or _too_few_killed(found))


def _proofs(judge: Judge, problem: DesignProblem, survivors: list[Answer]) -> dict[Answer, Outcome]:
    # A mutant is equivalent or not, whatever the description allows.
    stimulus = replace(problem.testbench.stimulus, exact=True, stored="")
    exact = replace(judge.pinned(problem.testbench), stimulus=stimulus)
    outcomes: dict[Answer, Outcome] = dict.fromkeys(survivors, "unknown")
    formal = CHECKS["formal"]
    # A design that is too large to be proven equal to itself would only cost time for each mutant.
    if (
        survivors
        and formal.run(judge, exact, [problem.required_reference()])[0].facts["formal"]
        != "undecided"
    ):
        for answer, finding in zip(survivors, formal.run(judge, exact, survivors), strict=True):
            if finding.facts["formal"] in ("proven", "counterexample"):
                outcomes[answer] = "equivalent" if finding.passed else "differs"
    return outcomes


def _with_other_values(judge: Judge, testbench: Testbench, mutant: Mutant) -> Outcome:
    """A proof holds for one set of parameters, so only a mismatch with another set can tell."""
    assert testbench.reference
    source = judge.front_end(testbench).preprocessed(testbench.reference)
    search = ParameterSearch(source, testbench.design_top)
    stimulus = replace(testbench.stimulus, exact=True, stored="", searches=False)
    for start in tested_parameters(judge, testbench):
        for values in islice(search.second_values(mutant.ignores, dict(start)), 1):
            other = {name: str(value) for name, value in values.items()}
            test = replace(comparison_for(testbench), parameter_sets=(other,), stimulus=stimulus)
            try:
                own, changed = judge.verdicts(test, [testbench.reference, mutant.answer])
            except FatalError:
                raise
            except RtlbenchError:
                # No comparison can be generated with these values.
                continue
            if own.passed and changed.verdict == "mismatch":
                return "differs"
    return "unknown"


def _too_few_killed(found: Audit) -> str:
    killed, survivors = found.count("killed"), len(found.survivors)
    if not found.outcomes:
        return "no mutant could be made of its reference, so its test was not measured"
    if killed >= _LEAST_SHARE * (killed + survivors):
        return ""
    return (
        f"its test kills only {killed} of the {killed + survivors} mutants that are not proven "
        "equivalent: add what the survivors show it lacks"
    )
