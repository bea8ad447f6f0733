"""The names that task ids start with, where several modules are called the same."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from pytest_rtlbench.importing.repository import Part, Repository


def modules_by_name(repository: Repository) -> dict[str, list[Part]]:
    """Each distinct module with its copies. The one nearest to the top keeps its plain name."""
    alike: dict[str, list[Part]] = {}
    for module in repository.modules():
        if module.path not in repository.sources.listing.tests:
            # Some file systems take folders that differ only in case for the same.
            alike.setdefault(module.name.lower(), []).append(module)
    named: dict[str, list[Part]] = {}
    for modules in alike.values():
        copies: dict[str, list[Part]] = {}
        for module in sorted(modules, key=lambda each: not each.member.has_ports):
            text = repository.text_of(module.path, [module]) if len(modules) > 1 else ""
            copies.setdefault(text, []).append(module)
        first, *others = copies.values()
        named[first[0].name], taken = first, set[str]()
        for same in others:
            suffixes = _suffixes(_place(repository, same[0]), _place(repository, first[0]))
            suffix = next(each for each in suffixes if each.lower() not in taken)
            taken.add(suffix.lower())
            named[f"{same[0].name}-{suffix}"] = same
    return named


def _place(repository: Repository, module: Part) -> Path:
    """A clone lies in another folder each time, so its repository's name stands for that."""
    for folder, name in repository.sources.clones.items():
        if module.path.is_relative_to(folder):
            return Path("/", Path(name).name, module.path.relative_to(folder))
    return module.path


def _suffixes(path: Path, first: Path) -> Iterator[str]:
    """Ever more of the path, from where it parts from that of the first module."""
    shared = os.path.commonpath([path.parent, first.parent])
    parts = [
        re.sub(r"[^A-Za-z0-9]", "_", x) for x in path.with_suffix("").relative_to(shared).parts
    ]
    for length in range(1, len(parts) + 1):
        yield "-".join(parts[:length])
    for number in count(2):
        yield "-".join([*parts, str(number)])
