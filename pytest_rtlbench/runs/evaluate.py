"""evaluate(): a whole run from Python."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ModelEntry
from pytest_rtlbench.config.options import OPTIONS
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.models.base import Model
from pytest_rtlbench.models.function import FunctionModel
from pytest_rtlbench.runs.local import run_here
from pytest_rtlbench.runs.run import Run
from pytest_rtlbench.storage.format import summary_to_json
from pytest_rtlbench.support.text import suggestion


def evaluate_suites(
    model: Any,
    suites: list[str],
    tokenizer: Any,
    out: str | os.PathLike[str] | None,
    task_ids: Sequence[object] | None,
    options: dict[str, Any],
) -> dict[str, Any]:
    given = _options(options) | {"suite": suites, "out": out}
    if isinstance(tokenizer, str | os.PathLike):
        given["tokenizer"], tokenizer = os.fspath(tokenizer), None
    settings = parse_settings(given, prefix="")
    make: Callable[[ModelEntry], Model] | None = None
    with ExitStack() as stack:
        if isinstance(model, str | os.PathLike):
            name = os.fspath(model)
        elif hasattr(model, "generate") and hasattr(model, "modules"):
            from pytest_rtlbench.models.local import LocalModel, in_evaluation_mode

            stack.enter_context(in_evaluation_mode(model))
            name = getattr(model, "name_or_path", "") or type(model).__name__
            make = partial(LocalModel, data=settings.data, model=model, tokenizer=tokenizer)
        elif callable(model):
            name = (
                f"python:{model.__module__}:{getattr(model, '__qualname__', type(model).__name__)}"
            )
            make = partial(FunctionModel, model, data=settings.data, tokenizer=tokenizer)
        else:
            raise RtlbenchError(
                f"model must be a spec, a function or a transformers model, not {model!r}"
            )
        run = Run(replace(settings, model=name), Path.cwd(), make_model=make)
        return summary_to_json(run_here(stack.enter_context(closing(run)), task_ids))


def _options(options: dict[str, Any]) -> dict[str, Any]:
    known = {
        option.key: option for option in OPTIONS.values() if option.key not in ("model", "suite")
    }
    given = {}
    for key, value in options.items():
        if key not in known:
            raise RtlbenchError(f"evaluate() has no option {key!r}.{suggestion(key, known)}")
        if isinstance(value, str) and not value:
            raise RtlbenchError(f"{key} is empty: give it a value, or leave it out")
        is_single = known[key].repeats and isinstance(value, str | os.PathLike)
        given[key] = [value] if is_single else value
    return given
