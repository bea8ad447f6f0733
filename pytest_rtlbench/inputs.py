"""Choosing and opening a run's suites, and fitting saved output to them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_rtlbench.config import Config
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.files import Row, read_jsonl
from pytest_rtlbench.models.replay import SavedReplies
from pytest_rtlbench.results.folder import SAMPLES, read_samples, read_summary
from pytest_rtlbench.results.summary import Summary
from pytest_rtlbench.settings import DEFAULT_SUITES, Settings
from pytest_rtlbench.suites import open_suite, suite_class
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.suites.labelled_lines import LabelledLines, match_labels
from pytest_rtlbench.suites.lines import LineSuite
from pytest_rtlbench.suites.sources import file_digest, find
from pytest_rtlbench.text import digest


class Inputs(NamedTuple):
    suites: dict[str, Suite]
    # The problems that become items, by suite.
    task_ids: dict[str, list[str]]
    saved: SavedReplies | None = None
    # The run whose folder is replayed, and a digest of what is replayed.
    origin: Summary | None = None
    fingerprint: str | None = None


def open_inputs(settings: Settings, config: Config) -> Inputs:
    names = list(settings.suite)
    for name in names:
        suite_class(name, config)
    if not settings.model.startswith("replay:"):
        suites = {name: _open(name, settings, config) for name in names or DEFAULT_SUITES}
        return Inputs(suites, {name: list(suite.problems) for name, suite in suites.items()})
    if settings.model == "replay:":
        raise RtlbenchError("replay: needs a file or a run folder, as in replay:samples.jsonl")
    path = Path(settings.model.removeprefix("replay:")).expanduser()
    origin = read_summary(path) if path.is_dir() else None
    saved = SavedReplies(path, _folder_rows(path, origin) if origin else None)
    names = names or (list(origin.suites) if origin else _guess_suites(saved, settings, config))
    suites, task_ids = {}, {}
    lines = [name for name in names if issubclass(suite_class(name, config), LineSuite)]
    if saved.labels and (len(lines) != 1 or saved.task_ids) and not origin:
        raise RtlbenchError(
            f"{path} holds {{generated, label}} rows, which need a file of their own and one suite "
            "of next lines, such as --rtlbench-suite=rtl_repo"
        )
    for name in names:
        if saved.labels and name in lines:
            suites[name], task_ids[name] = _labelled(name, saved, settings, config)
        else:
            suites[name] = _open(name, settings, config)
            task_ids[name] = list(suites[name].problems)
            before = origin and origin.suites.get(name)
            if before and before.setup.data != suites[name].digest:
                raise RtlbenchError(f"{path} was run on other data than this {name}")
    saved.bind(suites, {*config.suites, *(origin.suites if origin else ())})
    return Inputs(suites, task_ids, saved, origin, file_digest(path / SAMPLES if origin else path))


def _open(name: str, settings: Settings, config: Config) -> Suite:
    return open_suite(name, config, settings.data, errata=settings.errata, prompts=settings.prompts)


def _labelled(
    name: str, saved: SavedReplies, settings: Settings, config: Config
) -> tuple[Suite, list[str]]:
    """The real suite, for its levels and repositories, if it is here and the labels are its own."""
    entry = config.suites[name]
    suite = _open(name, settings, config) if find(entry, config, settings.data) else None
    if not suite or not (task_ids := match_labels(saved.labels, suite)):
        suite = LabelledLines(name, entry, saved.labels)
        task_ids = list(suite.problems)
    saved.bind_predictions(name, task_ids)
    return suite, sorted(task_ids)


def _folder_rows(folder: Path, origin: Summary) -> Iterator[tuple[str, Row]]:
    """A run that scored predictions without their data set replays the same way."""
    labels = [row.label for row in read_samples(folder) if row.label is not None]
    from_labels = {
        name for name, suite in origin.suites.items() if suite.setup.data == digest(labels)
    }
    for place, row in read_jsonl(folder / SAMPLES):
        is_prediction = row["suite"] in from_labels
        yield (
            place,
            {"generated": row["completion"], "label": row["label"]} if is_prediction else row,
        )


def _guess_suites(saved: SavedReplies, settings: Settings, config: Config) -> list[str]:
    """No file answers all three default suites without naming them, so go by what it holds."""
    if saved.labels:
        return ["rtl_repo"]
    if named := [name for name in saved.suite_names if name in config.suites]:
        return named
    here = [name for name, entry in config.suites.items() if find(entry, config, settings.data)]
    holds: dict[str, set[str]] = {}
    for candidates in (here, [name for name in DEFAULT_SUITES[1:] if name not in here]):
        for name in candidates:
            if saved.task_ids <= (ids := set(_open(name, settings, config).problems)):
                holds[name] = ids
        fitting = [name for name, ids in holds.items() if ids == saved.task_ids] or list(holds)
        if len(fitting) == 1:
            return fitting
        if fitting:
            raise RtlbenchError(
                f"{saved.path} could answer {' or '.join(fitting)}: say which with --rtlbench-suite"
            )
    raise RtlbenchError(
        f"the task ids in {saved.path} fit no suite that is here: name one with --rtlbench-suite"
    )
