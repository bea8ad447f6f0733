"""Where the time of judging goes, for speed.py. No pytest is involved."""

import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.judging.tasks import Task, judge_task
from pytest_rtlbench.records import Reply
from pytest_rtlbench.sandbox.process import Sandbox
from pytest_rtlbench.simulators.base import DesignError
from pytest_rtlbench.verilog.layout import without_layout


def answers_by_problem(suite, rows):
    answers = defaultdict(list)
    for row in rows:
        problem = suite.problems[row["task_id"]]
        answers[problem.task_id].append(suite.answer(problem, Reply(row["completion"], raw=False)))
    return answers


def compile_floor(suite, rows):
    """The number of distinct samples, and the seconds that two cores take to compile each once."""
    with closing(Judge(JudgeSettings(no_cache=True))) as judge, ThreadPoolExecutor(2) as threads:
        work = []
        for task_id, answers in answers_by_problem(suite, rows).items():
            testbench = suite.problems[task_id].testbench
            builder = judge.front_end(testbench).harness(testbench).builder
            distinct = {without_layout(answer.code): answer for answer in answers}
            work += [(builder, answer) for answer in distinct.values()]

        def compile_one(pair):
            builder, answer = pair
            with suppress(DesignError):
                builder.build_trusted(answer)

        start = time.perf_counter()
        list(threads.map(compile_one, work))
        return len(work), time.perf_counter() - start


def profile(suite, rows, checks=()):
    """The shares of the compiler, the simulator and our own Python."""
    runs, run = [], Sandbox.run

    def timed(simulator, command, *arguments):
        start, own = time.perf_counter(), time.thread_time()
        ran = run(simulator, command, *arguments)
        waited = time.perf_counter() - start - (time.thread_time() - own)
        runs.append(("simulator" if Path(command[0]).name == "vvp" else "compiler", waited))
        return ran

    problems = answers_by_problem(suite, rows).items()
    tasks = [Task(suite.problems[task_id], answers, checks) for task_id, answers in problems]
    with closing(Judge(JudgeSettings(no_cache=True, threads=1))) as judge:
        start = time.process_time()
        with patch.object(Sandbox, "run", timed):
            for task in tasks:
                judge_task(judge, task)
        seconds = Counter(Python=time.process_time() - start)
    for name, waited in runs:
        seconds[name] += waited
    return ", ".join(f"{name} {each / seconds.total():.0%}" for name, each in seconds.items())
