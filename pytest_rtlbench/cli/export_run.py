"""rtlbench export --run: a run's samples as rows for fine-tuning, or as preferences."""

import sys
from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from pytest_rtlbench.config.catalog import built_in_suites, load_config
from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.datasets.run_data import ReplyFormat, run_rows
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.judge import Judge, judge_settings
from pytest_rtlbench.models.base import messages_of
from pytest_rtlbench.problems import DesignProblem, Problem
from pytest_rtlbench.records import Key, Prompt
from pytest_rtlbench.replies.files import as_json
from pytest_rtlbench.scoring.summary import Sample
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.suites.base import Style, Suite
from pytest_rtlbench.support.files import Row
from pytest_rtlbench.support.text import plural, some


def rows_of_a_run(path: Path, form: str, settings: Settings) -> Iterator[Row]:
    folder, weak, count = RunFolder(path), list[str](), 0
    suites, config = folder.summary.suites, load_config(settings.config, Path.cwd())
    if unknown := [name for name in settings.suite if name not in suites]:
        raise RtlbenchError(f"{path} has no {unknown[0]}. It has {some(suites)}.")
    sent = {(r["suite"], r["task_id"]): r for r in folder.prompts() if "prompt" in r}

    @cache
    def opened(name: str) -> Suite:
        suite = open_suite(name, config, settings.data, errata=bool(suites[name].setup.errata))
        if suite.digest != suites[name].setup.data:
            raise RtlbenchError(f"{path} was run on other data than this {name}")
        if not suite.has_rows and not name.endswith("_train"):
            kind = "a test suite" if name in built_in_suites() else "a suite of your own"
            _tell(f"these rows come from {name}, {kind}. It cannot test a model trained on them.")
        return suite

    def asked(judge: Judge, key: Key) -> ReplyFormat | None:
        name, task_id = key
        if settings.suite and name not in settings.suite:
            return None
        suite = opened(name)
        problem = suite.prepared(task_id)
        # A run does not try the tests of most built-in suites.
        testbench = (
            problem.testbench
            if isinstance(problem, DesignProblem) and not suite.assesses(task_id)
            else None
        )
        if task_id in suites[name].weak or (testbench and judge.assessment(testbench).weak):
            weak.append(task_id)
            return None
        mode = (suites[name].setup.prompts or {}).get("mode") or settings.mode
        style = Style(chat=mode == "chat" or (not mode and suite.has_designs))
        if key in sent:
            prompt = Prompt(sent[key]["prompt"], sent[key].get("system", ""))
        else:
            prompt = suite.prompt(problem, style)
        messages = messages_of(prompt)
        text = "\n\n".join(message["content"] for message in messages)
        return ReplyFormat(messages if style.chat else text, partial(_as_reply, suite, problem))

    with closing(Judge(judge_settings(settings))) as judge:
        for count, row in enumerate(run_rows(folder, form, partial(asked, judge)), 1):  # noqa: B007
            yield row
    if weak:
        _tell(f"{plural(len(weak), 'problem')} with a weak test left out: {some(weak)}")
    if not count:
        needs = "a sample that passes" + (" and one that fails" if form == "preferences" else "")
        raise RtlbenchError(f"no problem of {path} with a sound test has {needs}")
    _tell(f"{plural(count, 'row')} from {path}")


def _as_reply(suite: Suite, problem: Problem, sample: Sample) -> str:
    """A chat model's own words, or else the code in the form that the prompt asks for."""
    if not isinstance(problem, DesignProblem):
        return sample.completion
    if sample.response is not None and (not problem.header or "```" in sample.response):
        return sample.response
    if sample.files:
        return as_json(sample.files)
    code = sample.completion
    return f"[BEGIN]\n{code.strip()}\n[DONE]" if suite.asks_for_markers else code


def _tell(message: str) -> None:
    print(f"rtlbench: {message}", file=sys.stderr)
