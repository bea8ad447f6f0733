"""rtlbench score: the two upstream harnesses' commands, with their arguments and output."""

import re
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import cast

from msgspec.structs import replace

from pytest_rtlbench.api import score_lines
from pytest_rtlbench.config.catalog import SuiteEntry
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.harnesses.base import VerilogTestbench
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.judging.tasks import Task, judge_task
from pytest_rtlbench.models.layouts import saved_rows
from pytest_rtlbench.records import Answer, Reply, Verdict
from pytest_rtlbench.reports import terminal
from pytest_rtlbench.runs.local import run_here
from pytest_rtlbench.runs.run import Run
from pytest_rtlbench.scoring.metrics import pass_at_k
from pytest_rtlbench.simulators.limits import Limits
from pytest_rtlbench.suites.answers import answer_in_reply
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.suites.verilogeval_v1 import VerilogEvalV1
from pytest_rtlbench.support.files import read_jsonl, text_field, write_jsonl
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import some, suggestion

_RESULTS = {
    "pass": "passed",
    "syntax_error": "failed: syntax error.",
    "no_code": "failed: syntax error.",
    "compile_error": "failed: compile error.",
    "timeout": "timed out",
}


def run(arguments: Namespace) -> int:
    files = list(arguments.files)
    samples = arguments.sample_file or (files and files.pop(0))
    problems = arguments.problem_file or (files and files.pop(0))
    if arguments.prediction_path and not samples:
        _score_lines(arguments.prediction_path)
    elif samples and problems and not files and not arguments.prediction_path:
        _score_designs(samples, problems, arguments)
    elif samples and not problems and not arguments.prediction_path:
        _score_on_a_suite(samples, arguments)
    else:
        raise RtlbenchError(
            "give SAMPLES, with --problem_file=FILE or --suite, or --prediction_path=FILE"
        )
    return 0


def _score_on_a_suite(samples: Path, arguments: Namespace) -> None:
    """Any layout that replay: takes. Standard output has only the scores, as upstream's has."""
    given = vars(arguments) | {"model": f"replay:{samples}", "k": arguments.k.strip("[]()")}
    with closing(Run(parse_settings(given, "--"), Path.cwd())) as scoring:
        summary = run_here(scoring)
    print("\n".join(terminal.score_lines(summary)), file=sys.stderr)
    for suite in summary.suites.values():
        print({metric: value / 100 for metric, value in suite.metrics.items()})


def _score_lines(path: Path) -> None:
    rows = [
        [text_field(row, key, place) for key in ("generated", "label")]
        for place, row in saved_rows(path)
    ]
    if not rows:
        raise RtlbenchError(f"{path} holds no samples")
    scores = score_lines([row[0] for row in rows], [row[1] for row in rows])
    print("Statistics for the predictions are as follows:")
    print(f"Total count: {len(rows)}")
    print(f"Edit similarity: {round(scores['es'], 5)}")
    print(f"Exact match: {round(scores['em'], 3)}")


def _score_designs(sample_file: Path, problem_file: Path, arguments: Namespace) -> None:
    settings = parse_settings(vars(arguments) | {"k": arguments.k.strip("[]()")}, "--")
    suite = VerilogEvalV1(
        "problems", SuiteEntry(kind="verilogeval_v1", path=str(problem_file)), Path()
    )
    results = Path(f"{sample_file}_results.jsonl")
    _require_replaceable(results)
    rows = list(saved_rows(sample_file))
    completions: dict[str, list[Reply]] = {task_id: [] for task_id in suite.problems}
    for place, row in rows:
        if (task_id := text_field(row, "task_id", place)) not in completions:
            raise RtlbenchError(
                f"{place}: unknown task id {task_id!r}; it is not in {problem_file}."
                + suggestion(task_id, completions)
            )
        is_raw = "completion" not in row and "response" in row
        completions[task_id].append(
            Reply(text_field(row, "response" if is_raw else "completion", place), is_raw)
        )
    if missing := [task_id for task_id, found in completions.items() if not found]:
        raise RtlbenchError(
            f"Some problems are not attempted: {sample_file} is missing {some(missing)}"
        )

    def text(source: str) -> str:
        return re.sub(r"repeat\([0-9]*\)", "repeat(100)", source) if arguments.unit_test else source

    def check(task_id: str) -> list[Verdict]:
        problem = suite.problems[task_id]
        reference = Answer.of(text(problem.required_reference().code), problem.header)
        assert isinstance(problem.testbench, VerilogTestbench)
        testbench = replace(
            problem.testbench, source=text(problem.testbench.source), reference=reference
        )
        answers = [
            answer_in_reply(cast(Suite, suite), problem, replace(reply, text=text(reply.text)))
            for reply in completions[task_id]
        ]
        return judge_task(judge, Task(replace(problem, testbench=testbench), answers)).verdicts

    workers = min(max(arguments.n_workers, 1), cores())
    limits = Limits(settings.timeout, to_the_end=True)
    judge = Judge(
        JudgeSettings(settings.iverilog, limits, no_cache=settings.no_cache, threads=workers)
    )
    with ThreadPoolExecutor(workers) as threads, closing(judge):
        verdicts = dict(zip(completions, threads.map(check, completions), strict=True))
    counts = [(len(found), sum(verdict.passed for verdict in found)) for found in verdicts.values()]
    for _, row in rows:
        verdict = verdicts[row["task_id"]].pop(0)
        row.update(result=_result(verdict), passed=verdict.passed)
    write_jsonl(results, (row for _, row in rows))
    usable = [k for k in settings.k if all(n >= k for n, _ in counts)]
    print({f"pass@{k}": fmean(pass_at_k(n, c, k) for n, c in counts) for k in usable})


def _require_replaceable(results: Path) -> None:
    """Upstream's command writes over its earlier results, and so does this one."""
    try:
        is_ours = not results.exists() or all("passed" in row for _, row in read_jsonl(results))
    except RtlbenchError:
        is_ours = False
    if not is_ours:
        raise RtlbenchError(f"{results} already exists, and holds no earlier results. Move it.")


def _result(verdict: Verdict) -> str:
    if verdict.verdict == "mismatch" and verdict.counts:
        return "failed: {} out of {} samples.".format(*verdict.counts)
    return _RESULTS.get(verdict.verdict, f"failed: rejected, {verdict.message}.")
