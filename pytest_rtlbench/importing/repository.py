"""A repository's modules, and for each of them the files that it needs."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.decoding import exact_text, rough_text
from pytest_rtlbench.importing.left_out import SYNTAX_ERROR, UNREADABLE, LeftOut, LeftOutError
from pytest_rtlbench.importing.sources import Sources
from pytest_rtlbench.suites.file_roles import HEADERS
from pytest_rtlbench.verilog.comments import only_licence
from pytest_rtlbench.verilog.files import defined_macros, used_words
from pytest_rtlbench.verilog.includes import includes_in
from pytest_rtlbench.verilog.keywords import free_name, renamed
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.modules import module_names
from pytest_rtlbench.verilog.outline import Member, Outline, outline_of

_GLOBAL_KINDS = ("Module", "Interface", "Program", "Package", "Udp")
# These stand before :: in code that needs no file for them.
_BUILT_IN_SCOPES = {"", "std", "process", "local", "$unit"}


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
        self._named, self._tests = set(listing.files), set(listing.tests)
        self._unreadable: list[LeftOut] = []
        # Every file that was read. One that could not be decoded still shows what it defines.
        self._all_texts: dict[Path, str] = {}
        self._garbled: dict[Path, LeftOutError] = {}
        self._by_file_name: dict[str, list[Path]] = {}
        for path in sources.everything:
            self._by_file_name.setdefault(path.name, []).append(path)
        self.texts = dict(self._read([*listing.files, *listing.library]))
        self._macros = {path: defined_macros(text) for path, text in self.texts.items()}
        self._outlines: dict[Path, Outline] = {}
        self._preludes: dict[Path, list[Path]] = {}
        self._add_outlines([path for path in self.texts if path.suffix.lower() not in HEADERS])
        self._rename_keywords()
        self._parts = self._index()

    def modules(self) -> list[Part]:
        """Those of the files that were named, the ones nearest to the top of the tree first."""
        parts = (part for parts in self._parts.values() for part in parts)
        modules = [p for p in parts if p.member.kind == "Module" and p.path in self._named]
        return sorted(modules, key=lambda part: (part.name, len(part.path.parts)))

    def syntax_error(self, path: Path) -> str:
        return str(next(iter(self._outlines[path].errors), ""))

    def files_left_out(self) -> list[LeftOut]:
        """Those that cannot be read, and named ones in which an error leaves no module to find."""
        found = list(self._unreadable)
        for path in self.sources.listing.files:
            if path in self._outlines and self.syntax_error(path) and not self._has_modules(path):
                error = LeftOutError(SYNTAX_ERROR, self.syntax_error(path))
                found.append(LeftOut.of(path.name, self._garbled.get(path, error)))
        return found

    def require_decoded(self, paths: list[Path]) -> None:
        """These files, with their includes and macros, are about to be copied."""
        used = [*paths, *self.preludes_of(paths), *self.includes_of(paths).values()]
        for path in used:
            self.text(path)
        if errors := [self._garbled[x] for x in dict.fromkeys(used) if x in self._garbled]:
            raise LeftOutError(errors[0].reason, ", ".join(each.detail for each in errors))

    def text(self, path: Path) -> str:
        """Of any file, decoded and with its keywords renamed. See `require_decoded`."""
        if path not in self._all_texts:
            try:
                self._all_texts[path] = exact_text(path, self.sources.listing.encoding)
            except LeftOutError as error:
                self._all_texts[path], self._garbled[path] = rough_text(path), error
        return self._all_texts[path]

    def missing_for(self, parts: list[Part]) -> tuple[str, ...]:
        """The modules, interfaces and packages that these name, and that no file defines."""
        needs = {name for part in parts for name in part.member.needs if name not in self._parts}
        members = (member for part in parts for member in self._outlines[part.path].members)
        return tuple(sorted(needs.difference(_BUILT_IN_SCOPES, *(x.names for x in members))))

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
            part = self.meant(name, user.path)
            if part.member.kind in ("Module", "Program", "Udp", "Package"):
                if name in user.member.needs:
                    yield part
            elif (
                part.path == user.path
                or not self._has_modules(part.path)
                or part.member.kind == "Interface"
            ):
                yield part

    def meant(self, name: str, user: Path) -> Part:
        """The nearest among the named files, or else the first in the libraries."""
        parts = self._parts[name]
        if user not in self._tests:
            # A test may have its own stand-in for a module.
            parts = [part for part in parts if part.path not in self._tests] or parts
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
        includes = (pair for each in outlines for pair in each.includes.items())
        return {name: Path(os.path.normpath(found)) for name, found in includes}

    def preludes_of(self, paths: Iterable[Path]) -> list[Path]:
        """The files with macros that these use without including them."""
        return list(dict.fromkeys(each for path in paths for each in self._preludes[path]))

    def may_copy(self, path: Path) -> bool:
        """A clone's files may include only each other, and what the user has named."""
        folders = [*self.sources.clones, *self.sources.listing.include]
        if not self.sources.clones or path in self.texts or path in self.sources.everything:
            return True
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)

    def _read(self, paths: list[Path]) -> Iterator[tuple[Path, str]]:
        for path in paths:
            try:
                yield path, self.text(path)
            except RtlbenchError as error:
                self._unreadable.append(LeftOut.of(path.name, error))

    def _add_outlines(self, paths: list[Path]) -> None:
        for path in paths:
            try:
                self._outlines[path] = self._outline(path)
            except FatalError:
                raise
            except RtlbenchError as error:
                self._unreadable.append(LeftOut(path.name, UNREADABLE, f"{path}: {error}"))

    def _outline(self, path: Path) -> Outline:
        folders, texts = self._include_folders(path)
        preludes = self._preludes[path] = self._lacking_macros(path, list(texts.values()))
        for more_folders, more_texts in map(self._include_folders, preludes):
            folders += more_folders
            texts |= more_texts
        before, include = list(map(str, preludes)), list(map(str, dict.fromkeys(folders)))
        defines, text = self.sources.listing.defines, texts.pop(str(path))
        outline = outline_of(text, str(path), before, include, defines, texts)
        if outline.errors and path.suffix.lower() == ".v":
            old = outline_of(text, str(path), before, include, defines, texts, verilog=True)
            if not old.errors:
                return old
        return outline

    def _rename_keywords(self) -> None:
        """The judge reads SystemVerilog, so each such name gets one new name in all files."""
        old_names: dict[Path, set[str]] = {}
        for path, outline in self._outlines.items():
            if outline.keywords:
                for each in (path, *self.preludes_of([path]), *self.includes_of([path]).values()):
                    old_names.setdefault(each, set()).update(outline.keywords)
        if not old_names:
            return
        texts = {path: self.text(path) for path in [*self._all_texts, *old_names]}
        taken = set(re.findall(r"\w+", blanked("\n".join(texts.values()))))
        new_names = {name: free_name(name, taken) for each in old_names.values() for name in each}
        # This is how SystemVerilog must spell such a port.
        escaped = {f"\\{name}": new for name, new in new_names.items()}
        for path, text in texts.items():
            own = {name: new_names[name] for name in old_names.get(path, ())}
            self._all_texts[path] = renamed(text, own | escaped)
        self.texts = {path: self._all_texts[path] for path in self.texts}
        changed = {path for path, text in texts.items() if text != self._all_texts[path]}
        self._add_outlines(
            [path for path in self._outlines if path in changed or path in old_names]
        )

    def _include_folders(self, path: Path) -> tuple[list[Path], dict[str, str]]:
        """Those that were named, and then those in which its includes turn out to be.

        Also its text and those of all files that it may include, by their paths as slang has them.
        """
        folders, pending = list(self.sources.listing.include), [str(path)]
        texts, seen = {str(path): self.texts[path]}, {path}
        while pending:
            includer = pending.pop()
            for spelt in (found[1] for found in includes_in(texts[includer])):
                # Unlike a Path, slang keeps each ./ of what is spelt.
                places = [os.path.join(x, spelt) for x in (Path(includer).parent, *folders)]
                header = next(filter(os.path.isfile, places), None)
                if not header and (nearest := self.nearest_file(spelt, path)):
                    folders.append(nearest.parents[len(PurePosixPath(spelt).parts) - 1])
                    header = os.path.join(folders[-1], spelt)
                if header:
                    normal = Path(os.path.normpath(header))
                    texts[header] = self.text(normal)
                    if normal not in seen:
                        seen.add(normal)
                        pending.append(header)
        return folders, texts

    def nearest_file(self, spelt: str, user: Path) -> Path | None:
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
