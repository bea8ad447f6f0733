"""rtlbench build: an RTL-Repo suite from your own repositories."""

import sys
import tempfile
from argparse import Namespace
from collections import Counter
from pathlib import Path

import msgspec

from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.datasets.dataset import DatasetWriter
from pytest_rtlbench.datasets.github import search
from pytest_rtlbench.datasets.recipe import (
    Recipe,
    SkippedError,
    families,
    file_prints,
    sample_rows,
    split,
)
from pytest_rtlbench.datasets.repositories import Source, name_sources, read_repository
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.models.tokenizer import STAND_IN, Tiktoken
from pytest_rtlbench.scoring.metrics import level_order
from pytest_rtlbench.support.text import plural, visible


def run(arguments: Namespace) -> int:
    try:
        recipe = msgspec.convert(
            {k: v for k, v in vars(arguments).items() if v is not None}, Recipe
        )
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        raise RtlbenchError(f"--{key.rstrip('`').replace('_', '-')}: {problem}") from None
    writer = DatasetWriter(arguments.output)
    tokenizer = Tiktoken(STAND_IN, parse_settings({"data": arguments.data}, "--").data)
    sources = name_sources(arguments.sources)
    if arguments.github is not None or arguments.created_after:
        sources += search(
            arguments.github or "", arguments.created_after, arguments.licenses, arguments.max_repos
        )
    if not sources:
        raise RtlbenchError(
            "there is no repository to build from: give folders, git URLs or --github"
        )
    with tempfile.TemporaryDirectory(prefix="rtlbench-") as scratch:
        built = {}
        prints: dict[str, set[str]] = {}
        for number, source in enumerate(dict.fromkeys(sources)):
            if rows := _rows(source, recipe, tokenizer, prints):
                built[source.name] = (
                    writer.spool(rows, Path(scratch, str(number))),
                    Counter(str(row["level"]) for row in rows),
                )
        if not built:
            raise RtlbenchError("no repository fits the recipe: see --min-files and --max-files")
        parts = split(families({name: prints[name] for name in built}), recipe)
        spooled = {part: [built[name][0] for name in names] for part, names in parts.items()}
        entries = writer.write(spooled, Path(scratch))
    for part, names in parts.items():
        levels = sum((built[name][1] for name in names), Counter())
        by_level = ", ".join(
            f"{level} {levels[level]}" for level in sorted(levels, key=level_order)
        )
        repositories = f"{len(names):,} repositor{'y' if len(names) == 1 else 'ies'}"
        print(f"{part}: {plural(levels.total(), 'sample')} from {repositories} ({by_level})")
    print(f"\nAdd this to benchmarks.yaml:\n\n{entries}")
    return 0


def _rows(
    source: Source, recipe: Recipe, tokenizer: Tiktoken, prints: dict[str, set[str]]
) -> list[dict[str, object]]:
    """A repository's samples. The digests of its files are added to `prints`."""

    def warn(message: str) -> None:
        print(visible(f"rtlbench: {source.name}: {message}"), file=sys.stderr)

    try:
        repository = read_repository(source, recipe.extensions, warn)
        prints[source.name] = file_prints(repository)
        return sample_rows(repository, recipe, tokenizer)
    except SkippedError as reason:
        advice = f". {reason.way_in}" if reason.way_in and not source.optional else ""
        warn(f"skipped: {reason}{advice}")
        return []
