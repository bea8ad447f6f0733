"""rtlbench export: suites as prompt and completion rows, with the prompts that evaluation uses."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import Config, ModelEntry, load_config
from pytest_rtlbench.config.settings import Settings, parse_settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.models import model_entry
from pytest_rtlbench.models.asking import Asking
from pytest_rtlbench.models.hub import Checkpoint
from pytest_rtlbench.models.profile import profile_of
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.support.files import Row, write_jsonl


def run(arguments: Namespace) -> int:
    settings = parse_settings(
        vars(arguments) | {"suite": [*arguments.suites, *(arguments.suite or [])]}, "--"
    )
    if not settings.suite:
        raise RtlbenchError("name a suite, as in: rtlbench export rtl_repo_train --out=train.jsonl")
    if arguments.output and arguments.output.exists():
        # It may be an earlier export, with replies added.
        raise RtlbenchError(f"{arguments.output} already exists. Choose another file.")
    config = load_config(settings.config, Path.cwd())
    entry = _entry(settings, config)
    profile = profile_of(entry, Checkpoint(entry.id), settings.data, chat_if_unknown=False)
    suites = [
        open_suite(name, config, settings.data, errata=settings.errata, prompts=settings.prompts)
        for name in settings.suite
    ]
    askings = [Asking(suite, profile, entry, settings) for suite in suites]
    for note in {note for asking in askings for note in asking.notes}:
        print(f"rtlbench: {note.replace('--rtlbench-', '--')}", file=sys.stderr)
    rows = (row for pair in zip(suites, askings, strict=True) for row in _rows(*pair, profile.chat))
    if arguments.output:
        write_jsonl(arguments.output, rows)
    else:
        sys.stdout.writelines(json.dumps(row) + "\n" for row in rows)
    return 0


def _entry(settings: Settings, config: Config) -> ModelEntry:
    if settings.model:
        return model_entry(settings, config)
    entry = ModelEntry("", settings.context, settings.mode)
    return replace(entry, tokenizer=settings.tokenizer, sampling=settings.sampling)


def _rows(suite: Suite, asking: Asking, chat: bool) -> Iterator[Row]:
    for task_id, problem in suite.problems.items():
        (request,) = asking.requests(problem, asking.prompt(problem), 1)
        answer = suite.ideal_reply(problem)
        yield {
            "suite": suite.name,
            "task_id": task_id,
            # In chat mode, the conversational form that TRL and most trainers read.
            "prompt": request.messages if chat else request.text,
            "completion": [{"role": "assistant", "content": answer}] if chat else answer,
        }
