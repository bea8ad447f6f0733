"""Finding the files of a design in a reply that may hold several, as JSON or as named fences."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

from pytest_rtlbench.replies.design import corrects
from pytest_rtlbench.replies.markers import final_text
from pytest_rtlbench.verilog.modules import modules

_FENCED = re.compile(r"^[ \t]*`{3,}(?P<info>[^`\n]*)\n(?P<code>.*?)(?:`{3,}|\Z)", re.M | re.S)
_FIRST_FENCE = re.compile(r"```(?:\w+\n)?(.*?)```", re.DOTALL)
_STARTS_JSON = re.compile(r'\{\s*"\w+"\s*:')
# A file's name, perhaps in a comment and after a word such as "File:".
_A_LINE_BY_ITSELF = re.compile(r"^(?:(?://|/\*)\W*(?:[\w ]+: *)?)?[\w./-]+\.\w+\W*?$", re.MULTILINE)
_MOST_TRIES = 8


class Fence(NamedTuple):
    """A fenced block, and the text between the last one and it."""

    before: str
    info: str
    code: str


def as_json(files: Mapping[str, str]) -> str:
    """As CVDP asks for several files."""
    return json.dumps({"code": [{path: text} for path, text in files.items()]})


def first_fence(text: str) -> str:
    """CVDP's own rule for one file: its first fenced block, or else all of it."""
    found = _FIRST_FENCE.search(text)
    return found[1] if found else text


def fences(reply: str) -> Iterator[Fence]:
    text, position = final_text(reply).raw, 0
    for found in _FENCED.finditer(text):
        yield Fence(text[position : found.start()], found["info"], found["code"])
        position = found.end()


def files_in_json(
    text: str, paths: Collection[str], asked: Sequence[str] = ()
) -> dict[str, str] | None:
    """Those of `paths` that it has, or None if it has no such JSON.

    Where one file is `asked` for, a reply's only file is that one, whatever it calls it.
    """
    # Models put line breaks into their strings.
    decoder = json.JSONDecoder(strict=False)
    for found in islice(_STARTS_JSON.finditer(text), _MOST_TRIES):
        with suppress(ValueError, RecursionError, AttributeError, TypeError, KeyError):
            code = decoder.raw_decode(text, found.start())[0]["code"]
            entries = [{"": code}] if isinstance(code, str) else code
            entries = [entries] if isinstance(entries, dict) else entries
            pairs = [(_known(name, paths), own) for each in entries for name, own in each.items()]
            if len(pairs) == len(asked) == 1:
                pairs = [(pairs[0][0] or asked[0], pairs[0][1])]
            return {path: _unfenced(own) for path, own in pairs if path}
    return None


def _unfenced(text: str) -> str:
    return first_fence(text) if text.lstrip().startswith("```") else text


def without_path(code: str, paths: Collection[str]) -> str:
    """A reply may put the file's bare name on the first line of its fence."""
    first, _, rest = code.lstrip().partition("\n")
    return rest if _known(first.rstrip(": \r"), paths) else code


def files_in_fences(reply: str, paths: Collection[str]) -> dict[str, str]:
    """A file's first whole version counts, unless the reply goes on to correct it."""
    files: dict[str, str] = {}
    for fence in fences(reply):
        for path, code in _files_in(fence, paths).items():
            is_whole, was_whole = "endmodule" in code, "endmodule" in files.get(path, "")
            if path not in files or (is_whole and (not was_whole or corrects(fence.before))):
                files[path] = code
    return files


def _files_in(fence: Fence, paths: Collection[str]) -> dict[str, str]:
    """A name may stand in a comment, be that of a module, or stand on the fence or above it."""
    code, starts = fence.code, dict[str, int]()
    for line in _A_LINE_BY_ITSELF.finditer(code):
        if path := _named_in(line[0], paths):
            starts.setdefault(path, line.start())
    if len(starts) < 2:
        stems = {posixpath.splitext(posixpath.basename(path))[0]: path for path in paths}
        declared = {stems[m.name]: m.start for m in modules(code) if m.name in stems}
        starts = declared if len(declared) > 1 or not starts else starts
    if len(starts) < 2:
        above = fence.before.strip().rpartition("\n")[2]
        path = _named_in(fence.info, paths) or next(iter(starts), None) or _named_in(above, paths)
        return {path: without_path(code, paths)} if path else {}
    edges = [0, *list(starts.values())[1:], len(code)]
    parts = (code[start:end] for start, end in pairwise(edges))
    return {path: without_path(part, paths) for path, part in zip(starts, parts, strict=True)}


def _named_in(text: str, paths: Collection[str]) -> str | None:
    named = {_known(word.rstrip("."), paths) for word in re.findall(r"[\w./-]+", text)} - {None}
    return named.pop() if len(named) == 1 else None


def _known(name: str, paths: Collection[str]) -> str | None:
    """A reply may give a path from the root, or only its end. It can name no other file."""
    name = f"/{name.strip().removeprefix('./')}"
    fitting = [path for path in paths if f"/{path}".endswith(name) or name.endswith(f"/{path}")]
    return fitting[0] if len(fitting) == 1 else None
