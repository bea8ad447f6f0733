"""Finding the problems whose own reference does not work."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from pytest_rtlbench.errors import FatalError, explain
from pytest_rtlbench.judging.judge import Judge, Task
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.support.machine import cores

_FAILURES = {
    "mismatch": "does not pass its own test",
    "timeout": "does not run to its end",
    "rejected": "is rejected",
}


def broken_problems(suite: Suite, task_ids: Iterable[str], judge: Judge) -> dict[str, str]:
    """For each of these problems that no design can pass, the reason."""

    def fault(task_id: str) -> str:
        try:
            reference = judge.judge(Task(suite.prepared(task_id), [], reference="try")).reference
        except (FatalError, OSError):
            raise
        except Exception as error:
            return explain(error)
        if reference is None or reference.passed:
            return ""
        failure = _FAILURES.get(reference.verdict, "does not compile")
        return f"its reference {failure}: {reference.message}"

    task_ids = list(task_ids)
    left_out = {
        task_id: suite.left_out[task_id] for task_id in task_ids if task_id in suite.left_out
    }
    doubtful = [task_id for task_id in task_ids if suite.reference_check(task_id) != "trust"]
    with ThreadPoolExecutor(cores()) as threads:
        faults = dict(zip(doubtful, threads.map(fault, doubtful), strict=True))
    return left_out | {task_id: reason for task_id, reason in faults.items() if reason}
