"""Choosing a sample's context by what its file uses, so that a large repository has all levels."""

import posixpath
from collections import Counter
from contextlib import suppress

from pytest_rtlbench.suites.base import Tokenizer
from pytest_rtlbench.verilog.files import defined_macros, defined_names, words_of
from pytest_rtlbench.verilog.includes import includes_in, meant_file
from pytest_rtlbench.verilog.isolation import ParserError

# RepoBench's upper bounds for 2k and so on, in prompt tokens. Any longer prompt is at 128k too.
_LEVELS = {2: 1600, 4: 3600, 8: 7200, 12: 10800, 16: 14400, 24: 21600, 32: 28800, 64: 57600}
_BOUNDS = [*_LEVELS.values(), 115_200]
# A file's path and the blank lines around it.
_TOKENS_AROUND_A_FILE = 32


def level_of(tokens: int) -> str:
    return next((f"{size}k" for size, most in _LEVELS.items() if tokens <= most), "128k")


class ContextChooser:
    """A chooser of the files in each sample's context.

    The files that the target uses are always there. Others fill up the level with fewest samples.
    """

    def __init__(self, files: dict[str, str], tokenizer: Tokenizer) -> None:
        self._files = files
        self._sizes = {p: tokenizer.count(t) + _TOKENS_AROUND_A_FILE for p, t in files.items()}
        self._homes: dict[str, list[str]] = {}
        for path, text in sorted(files.items()):
            with suppress(ParserError):
                for name in defined_names(text) | defined_macros(text):
                    self._homes.setdefault(name, []).append(path)
        self._tries: Counter[int] = Counter()

    def paths(self, path: str, own_tokens: int) -> list[str]:
        """The most needed come first, since a prompt that is too long loses the last ones."""
        chosen = self._uses(path)
        size = own_tokens + _TOKENS_AROUND_A_FILE + sum(map(self._sizes.__getitem__, chosen))
        most = min((b for b in _BOUNDS if b >= size), key=self._tries.__getitem__, default=size)
        self._tries[most] += 1
        for other in self._by_nearness(path):
            if other not in chosen and size + self._sizes[other] <= most:
                chosen.append(other)
                size += self._sizes[other]
        return chosen

    def _uses(self, path: str) -> list[str]:
        """The files with its includes, and with the modules, packages and macros that it names."""
        text = self._files[path]
        found = [meant_file(path, each[1], self._files) for each in includes_in(text)]
        for name in sorted(words_of(text) & self._homes.keys()):
            if not {path, *found} & set(self._homes[name]):
                found.append(max(self._homes[name], key=lambda home: _shared_folders(home, path)))
        return [each for each in dict.fromkeys(found) if each and each != path]

    def _by_nearness(self, path: str) -> list[str]:
        """What it uses through other files, and then the rest, those in its own folder first."""
        order = [path]
        for each in order:
            order += [used for used in self._uses(each) if used not in order]
        rest = sorted(self._files.keys() - set(order))
        return order[1:] + sorted(rest, key=lambda other: -_shared_folders(other, path))


def _shared_folders(one: str, other: str) -> int:
    return len(posixpath.commonpath([one, other]))
