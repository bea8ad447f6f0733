"""The RTL-Repo paper's recipe for turning a repository into samples."""

import random
import re
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from pytest_rtlbench.config.catalog import Positive
from pytest_rtlbench.datasets.context import ContextChooser, level_of
from pytest_rtlbench.datasets.fingerprints import code_tokens
from pytest_rtlbench.datasets.overlap import FEWEST_TOKENS
from pytest_rtlbench.suites.base import Tokenizer
from pytest_rtlbench.suites.lines import Place
from pytest_rtlbench.support.text import digest
from pytest_rtlbench.verilog.layout import blanked


class Recipe(Struct, frozen=True):
    """The options of `rtlbench build`. The defaults are the paper's."""

    min_files: Positive = 4
    max_files: Positive = 24
    files_per_repo: Positive = 4
    lines_per_file: Positive = 1
    context_files: Literal["all", "used"] = "all"
    extensions: tuple[str, ...] = (".v", ".sv")
    # The official split's share: 1,174 of 4,098.
    test_share: Annotated[float, Meta(ge=0, le=1)] = 0.29
    seed: int = 0


class Repository(NamedTuple):
    """A repository's Verilog files, by their paths."""

    name: str
    created_at: str
    files: dict[str, str]


class SkippedError(Exception):
    """A repository that gives no samples. The others still do."""

    def __init__(self, reason: str, way_in: str = "") -> None:
        super().__init__(reason)
        # The options with which it would give some.
        self.way_in = way_in


def sample_rows(
    repository: Repository, recipe: Recipe, tokenizer: Tokenizer
) -> list[dict[str, Any]]:
    files = repository.files
    if not recipe.min_files <= len(files) <= recipe.max_files:
        raise SkippedError(
            f"{len(files)} Verilog files, not {recipe.min_files} to {recipe.max_files}",
            _way_in(len(files), recipe),
        )
    # Its own generator, so that a repository's samples do not depend on the others.
    chance = random.Random(f"{recipe.seed}:{repository.name}")
    usable = {path: found for path in sorted(files) if (found := _code_lines(files[path]))}
    if not usable:
        raise SkippedError("its files hold no code")
    rows, chooser = [], ContextChooser(files, tokenizer) if recipe.context_files == "used" else None
    for path in chance.sample(list(usable), min(recipe.files_per_repo, len(usable))):
        lines, others = files[path].split("\n"), sorted(files.keys() - {path})
        for number in chance.sample(usable[path], min(recipe.lines_per_file, len(usable[path]))):
            above = "\n".join(lines[:number])
            paths = chooser.paths(path, tokenizer.count(above)) if chooser else others
            context = [{"path": other, "snippet": files[other]} for other in paths]
            place = Place(repository.name, path, context, above)
            level = level_of(tokenizer.count("".join(place.parts())))
            rest = {"next_line": lines[number], "all_code": files[path], "level": level}
            rows.append(place._asdict() | rest | {"created_at": repository.created_at})
    return rows


def _way_in(count: int, recipe: Recipe) -> str:
    if not count:
        return "--extensions says what counts as Verilog"
    if count < recipe.min_files:
        return f"--min-files={count} takes it in"
    return (
        f"--max-files={count} takes it in. Add --context-files=used for samples at all levels, and "
        "--files-per-repo=N for more of them"
    )


def file_prints(repository: Repository) -> set[str]:
    """A digest of each file that is long enough to be told from others, without its comments."""
    files = (code_tokens(text) for text in repository.files.values())
    return {digest(tokens) for tokens in files if len(tokens) > FEWEST_TOKENS}


def families(prints: dict[str, set[str]]) -> list[list[str]]:
    """Repositories that share a file, as forks and vendored copies do, make one family."""
    family_of = {name: [name] for name in prints}
    owners: dict[str, str] = {}
    for name, files in prints.items():
        for file in files:
            ours, theirs = family_of[name], family_of[owners.setdefault(file, name)]
            if ours is not theirs:
                theirs += ours
                family_of |= dict.fromkeys(ours, theirs)
    return [list(family) for family in sorted({tuple(sorted(each)) for each in family_of.values()})]


def split(related: list[list[str]], recipe: Recipe) -> dict[str, list[str]]:
    """By family of repositories, so that no file of a test sample is ever trained on."""
    names = sorted(name for family in related for name in family)
    count = max(round(len(related) * recipe.test_share), recipe.test_share > 0)
    test = {name for family in random.Random(recipe.seed).sample(related, count) for name in family}
    parts = {"test": sorted(test), "train": [name for name in names if name not in test]}
    return {part: members for part, members in parts.items() if members}


def _code_lines(text: str) -> list[int]:
    """A line that starts inside or with a comment is no target."""
    lines = zip(text.split("\n"), blanked(text).split("\n"), strict=True)
    return [
        number
        for number, (line, code) in enumerate(lines)
        if code.strip() and not re.match(r"\s*/[/*]", line) and "*/" not in line.partition("/*")[0]
    ]
