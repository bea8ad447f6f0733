"""A repository's modules, and for each of them the files that it needs."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.sources import Sources, source_text
from pytest_rtlbench.suites.file_roles import HEADERS
from pytest_rtlbench.verilog.comments import only_licence
from pytest_rtlbench.verilog.files import defined_macros, used_words
from pytest_rtlbench.verilog.includes import includes_in
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.modules import module_names
from pytest_rtlbench.verilog.outline import Member, Outline, outline_of

_GLOBAL_KINDS = ("Module", "Interface", "Program", "Package", "Udp")


class Part(NamedTuple):
    """A module, package or other member, and the file that it is in."""

    path: Path
    member: Member

    @property
    def name(self) -> str:
        return min(self.member.names, default="")


class Repository:
    """A repository's files, each read once by slang with the includes and macros that it needs."""

    def __init__(self, sources: Sources) -> None:
        self.sources, listing = sources, sources.listing
        self._named = set(listing.files)
        # The files that could not be read, with the reasons.
        self.unreadable: dict[Path, str] = {}
        self._by_file_name: dict[str, list[Path]] = {}
        for path in sources.everything:
            self._by_file_name.setdefault(path.name, []).append(path)
        self.texts = dict(self._read([*listing.files, *listing.library]))
        self._macros = {path: defined_macros(text) for path, text in self.texts.items()}
        self._outlines: dict[Path, Outline] = {}
        self._preludes: dict[Path, list[Path]] = {}
        for path in [path for path in self.texts if path.suffix.lower() not in HEADERS]:
            try:
                self._outlines[path] = self._outline(path)
            except FatalError:
                raise
            except RtlbenchError as error:
                self.unreadable[path] = f"{path}: {error}"
        self._parts = self._index()

    def modules(self) -> list[Part]:
        """Those of the files that were named, the ones nearest to the top of the tree first."""
        parts = (part for parts in self._parts.values() for part in parts)
        modules = [p for p in parts if p.member.kind == "Module" and p.path in self._named]
        return sorted(modules, key=lambda part: (part.name, len(part.path.parts)))

    def syntax_error(self, path: Path) -> str:
        return str(next(iter(self._outlines[path].errors), ""))

    def errors_outside_modules(self) -> list[str]:
        """Of the named files in which a syntax error leaves no module to be found."""
        paths = [path for path in self.sources.listing.files if path in self._outlines]
        errors = (self.syntax_error(path) for path in paths if not self._has_modules(path))
        return list(filter(None, errors))

    def needed_by(self, start: Part, stop_at: Iterable[Part] = ()) -> list[Part]:
        """All that a module uses, itself or through others."""
        found, pending = dict.fromkeys([start, *stop_at]), [start]
        while pending:
            for part in self.used_by(pending.pop()):
                if part not in found:
                    found[part] = None
                    pending.append(part)
        return [part for part in found if part != start and part not in stop_at]

    def used_by(self, user: Part) -> Iterator[Part]:
        own = [Part(user.path, member) for member in self._outlines[user.path].members]
        # An import outside any module counts for the whole file.
        yield from (part for part in own if not part.member.names and part.member.span)
        declared = {name for part in own if not part.member.span for name in part.member.names}
        for name in sorted(user.member.words & self._parts.keys() - declared - user.member.names):
            part = self._meant(name, user.path)
            if part.member.kind in ("Module", "Program", "Udp", "Package"):
                if name in user.member.needs:
                    yield part
            elif (
                part.path == user.path
                or not self._has_modules(part.path)
                or part.member.kind == "Interface"
            ):
                yield part

    def _meant(self, name: str, user: Path) -> Part:
        """The nearest among the named files, or else the first in the libraries."""
        parts = self._parts[name]
        named = [part for part in parts if part.path in self._named or part.path == user]
        return max(named, key=lambda each: _nearness(each.path, user), default=parts[0])

    def text_of(self, path: Path, kept: Iterable[Part]) -> str:
        """The file without its other members and their comments. Its directives stay."""
        text, members = self.texts[path], self._outlines[path].members
        wanted = {part.member for part in kept if part.path == path}
        spans = [(member.span, member in wanted) for member in members if member.span]
        code, pieces, position = blanked(text), [], 0
        for number, ((start, end), is_kept) in enumerate(spans):
            if not is_kept:
                above = code.find("\n", len(code[:start].rstrip()), start)
                if not number:
                    pieces.append(only_licence(text[:start]))
                else:
                    pieces.append(text[position : max(position, start if above < 0 else above)])
                rest_of_line = re.compile(r"[ \t]*(?=\n|\Z)").match(code, end)
                position = rest_of_line.end() if rest_of_line else end
        return "".join(pieces) + text[position:]

    def includes_of(self, paths: Iterable[Path]) -> dict[str, Path]:
        """By the name under which each is included."""
        outlines = (self._outlines[path] for path in paths)
        return {name: Path(found) for each in outlines for name, found in each.includes.items()}

    def preludes_of(self, paths: Iterable[Path]) -> list[Path]:
        """The files with macros that these use without including them."""
        return list(dict.fromkeys(each for path in paths for each in self._preludes[path]))

    def may_copy(self, path: Path) -> bool:
        """A clone's files may include only each other, and what the user has named."""
        folders = [*self.sources.clones, *self.sources.listing.include]
        if not self.sources.clones or path in self.texts:
            return True
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)

    def _read(self, paths: list[Path]) -> Iterator[tuple[Path, str]]:
        for path in paths:
            try:
                yield path, source_text(path)
            except RtlbenchError as error:
                self.unreadable[path] = str(error)

    def _outline(self, path: Path) -> Outline:
        folders, headers = self._include_folders(path)
        preludes = self._preludes[path] = self._lacking_macros(path, headers)
        folders += [each for prelude in preludes for each in self._include_folders(prelude)[0]]
        before, include = list(map(str, preludes)), list(map(str, dict.fromkeys(folders)))
        defines = self.sources.listing.defines
        return outline_of(self.texts[path], str(path), before, include, defines)

    def _include_folders(self, path: Path) -> tuple[list[Path], list[str]]:
        """Those that were named, and then those in which its includes turn out to be.

        Also the texts of all files that it may include.
        """
        folders, pending = list(self.sources.listing.include), [path]
        texts = {path: self.texts[path]}
        while pending:
            includer = pending.pop()
            for spelt in (found[1] for found in includes_in(texts[includer])):
                places = [folder / spelt for folder in (includer.parent, *folders)]
                header = next((place for place in places if os.path.isfile(place)), None)
                if not header and (header := self._nearest_file(spelt, path)):
                    folders.append(header.parents[len(PurePosixPath(spelt).parts) - 1])
                if header and (header := Path(os.path.normpath(header))) not in texts:
                    texts[header] = source_text(header)
                    pending.append(header)
        return folders, list(texts.values())

    def _nearest_file(self, spelt: str, user: Path) -> Path | None:
        wanted = PurePosixPath(spelt).parts
        alike = self._by_file_name.get(PurePosixPath(spelt).name, [])
        fitting = [path for path in alike if path.parts[-len(wanted) :] == wanted]
        return max(fitting, key=lambda path: _nearness(path, user), default=None)

    def _lacking_macros(self, path: Path, texts: list[str]) -> list[Path]:
        """Simulators compile all files as one, so many projects define macros in a first file."""
        known = {f"`{name}" for name in self.sources.listing.defines}.union(
            *map(defined_macros, texts)
        )
        used = {word for word in used_words(texts) if word.startswith("`")} - known
        tested = re.findall(r"`(?:ifn?def|elsif)\s+(\w+)", blanked("\n".join(texts)))
        found: list[Path] = []
        for macro in sorted(used | {f"`{name}" for name in tested} - known):
            homes = [other for other, macros in self._macros.items() if macro in macros]
            # A header that nothing includes does not decide an `ifdef.
            homes = [h for h in homes if macro in used or h.suffix.lower() not in HEADERS]
            homes = [home for home in homes if not module_names(self.texts[home])]
            if homes and not set(homes) & set(found):
                found.append(max(homes, key=lambda home: _nearness(home, path)))
        return found

    def _index(self) -> dict[str, list[Part]]:
        included = {Path(x) for each in self._outlines.values() for x in each.includes.values()}
        parts: dict[str, list[Part]] = {}
        for path, outline in self._outlines.items():
            for member in outline.members:
                # What an included file defines comes along with the file that includes it.
                if member.span and (path not in included or member.kind == "Module"):
                    for name in member.names:
                        parts.setdefault(name, []).append(Part(path, member))
        return parts

    def _has_modules(self, path: Path) -> bool:
        return any(member.kind in _GLOBAL_KINDS for member in self._outlines[path].members)


def _nearness(one: Path, other: Path) -> tuple[int, int]:
    return len(Path(os.path.commonpath([one, other])).parts), -len(one.parts)
