"""The way of one module to its problems, or to the reason why it has none."""

from random import Random
from typing import NamedTuple

from pytest_rtlbench.errors import FatalError, RtlbenchError, explain
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.inference import with_inferences
from pytest_rtlbench.importing.quick_trial import fault_of, weakness_of
from pytest_rtlbench.importing.tasks import TASKS, ProblemFolder
from pytest_rtlbench.judging.judge import Judge

_NONE_MADE = {
    "complete": "it has no process or assignments whose absence its test would notice",
    "repair": "no fault could be put into it that its test catches",
}


class Job(NamedTuple):
    """All that a worker needs to know of one module."""

    draft: Draft
    # By the name of its file, the draft with each of the module's own tests.
    own_tests: dict[str, Draft]
    task: str
    seed: int


class Outcome(NamedTuple):
    """The problems that were made of one module, or the reason why there are none."""

    problems: list[ProblemFolder]
    # Why there are none.
    reason: str = ""
    # The file of the own test that is used, and why each of the others is not.
    own_test: str = ""
    unused_tests: tuple[str, ...] = ()


def import_module(judge: Judge, job: Job) -> Outcome:
    """A fault that is this module's alone is its reason, and stops no other."""
    unused = []
    try:
        for name, draft in job.own_tests.items():
            fault = _fault_of_own_test(judge, draft)
            if not fault:
                break
            unused.append(f"{name} is not used: {fault}")
        else:
            name, draft = "", with_inferences(judge, job.draft)
        draft = draft.with_settings(tags=(job.task,))
        chance = Random(f"{job.seed}:{draft.settings.top}")
        problems = list(TASKS[job.task](judge, draft, chance))
    except FatalError:
        raise
    except Exception as error:
        return Outcome([], explain(error), "", tuple(unused))
    return Outcome(problems, "" if problems else _NONE_MADE[job.task], name, tuple(unused))


def _fault_of_own_test(judge: Judge, draft: Draft) -> str:
    try:
        testbench = draft.testbench()
    except RtlbenchError as error:
        return str(error)
    return fault_of(judge, testbench) or weakness_of(judge, testbench)
