"""The way of one module to its problems, or to the reason why it has none."""

from random import Random
from typing import NamedTuple

from pytest_rtlbench.errors import FatalError, RtlbenchError, explain
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.inference import with_inferences
from pytest_rtlbench.importing.left_out import LeftOutError
from pytest_rtlbench.importing.quick_trial import fault_of, weakness_of, without_search
from pytest_rtlbench.importing.tasks import TASKS
from pytest_rtlbench.importing.tasks.base import ProblemFolder
from pytest_rtlbench.importing.trace import trace_of
from pytest_rtlbench.importing.usages import User, search_for, with_named_files
from pytest_rtlbench.judging.harnesses.recorded.harness import comparison_for
from pytest_rtlbench.judging.judge import Judge

_NONE_MADE = {
    "complete": "its test would notice no gap that can be filled from the rest: try another --task",
    "repair": "its test catches no fault that could be put into it: try another --task",
}
_UNFORESEEN = "it cannot be tested, for the reason that is given"
# What is inferred for a comparison, which an own test may stand beside.
_INFERRED = ("parameters", "untested", "clocks", "resets", "valid_when")


class Job(NamedTuple):
    """All that a worker needs to know of one module."""

    draft: Draft
    # By the name of its file, the draft with each of the module's own tests.
    own_tests: dict[str, Draft]
    task: str
    seed: int
    # What the repository says of its parameters.
    numbers: dict[str, int] = {}
    users: tuple[User, ...] = ()


class Outcome(NamedTuple):
    """The problems that were made of one module, or the reason why there are none."""

    problems: list[ProblemFolder]
    # Why there are none.
    reason: LeftOutError | None = None
    # The file of the own test that is used, and why each of the others is not.
    own_test: str = ""
    unused_tests: tuple[str, ...] = ()
    # The parameters that have one value in its test.
    untested: tuple[str, ...] = ()
    # Whether the module works, so that its earlier problems may go even if it has no new ones.
    works: bool = False


def import_module(judge: Judge, job: Job) -> Outcome:
    """A fault that is this module's alone is its reason, and stops no other."""
    unused, name, own = [], "", None
    try:
        for path, draft in job.own_tests.items():
            if not (fault := _fault_of_own_test(judge, draft)):
                name, own = path, draft
                break
            unused.append(f"{path} is not used: {fault}")
        draft = _with_tests(judge, job, own).with_settings(tags=(job.task,))
        if job.task != "repair" and draft.testbench().compares_outputs:
            sets = comparison_for(without_search(draft.testbench())).variants()
            # Around a gap, the module itself shows what its parameters do.
            draft = draft._replace(trace=trace_of(judge, sets if job.task == "write" else sets[:1]))
        chance = Random(f"{job.seed}:{draft.name}")
        problems = list(TASKS[job.task](judge, draft, chance))
    except FatalError:
        raise
    except LeftOutError as error:
        return Outcome([], error, "", tuple(unused))
    except Exception as error:
        return Outcome([], LeftOutError(_UNFORESEEN, explain(error)), "", tuple(unused))
    reason = None if problems else LeftOutError(_NONE_MADE[job.task])
    return Outcome(problems, reason, name, tuple(unused), draft.settings.untested, works=True)


def _with_tests(judge: Judge, job: Job, own: Draft | None) -> Draft:
    """An own test stands alone only where nothing can be compared, as with an inout port."""
    try:
        search = search_for(User(job.draft, job.numbers, job.users))
        compared = with_inferences(judge, with_named_files(job.draft, job.users, search), search)
    except FatalError:
        raise
    except RtlbenchError:
        if own:
            return own
        raise
    if not own:
        return compared
    inferred = {key: getattr(compared.settings, key) for key in _INFERRED}
    return own.with_settings(compare=True, **inferred)


def _fault_of_own_test(judge: Judge, draft: Draft) -> str:
    try:
        testbench = draft.testbench()
    except RtlbenchError as error:
        return str(error)
    fault = fault_of(judge, testbench, as_an_answer=True)
    return (fault.detail or fault.reason) if fault else weakness_of(judge, testbench)
