"""Finding the files of a design in a reply that may hold several, as JSON or as named fences."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from pytest_rtlbench.replies.design import corrects
from pytest_rtlbench.replies.text import final_text
from pytest_rtlbench.verilog.tokens import declares_module

_FENCED = re.compile(r"^[ \t]*`{3,}(?P<info>[^`\n]*)\n(?P<code>.*?)(?:`{3,}|\Z)", re.M | re.S)
_FIRST_FENCE = re.compile(r"```(?:\w+\n)?(.*?)```", re.DOTALL)
_STARTS_JSON = re.compile(r'\{\s*"code"\s*:')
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


def files_in_json(text: str, paths: Collection[str]) -> dict[str, str] | None:
    """Those of `paths` that it has. None if it has no such JSON."""
    # Models put line breaks into their strings.
    decoder = json.JSONDecoder(strict=False)
    for found in list(_STARTS_JSON.finditer(text))[:_MOST_TRIES]:
        with suppress(ValueError, RecursionError, AttributeError, TypeError):
            code = decoder.raw_decode(text, found.start())[0]["code"]
            entries = [code] if isinstance(code, dict) else code
            pairs = [(_known(name, paths), own) for each in entries for name, own in each.items()]
            return {path: first_fence(own) for path, own in pairs if path}
    return None


def files_in_fences(reply: str, paths: Collection[str]) -> dict[str, str]:
    """A file's first version counts, unless the reply goes on to correct it."""
    files: dict[str, str] = {}
    for fence in fences(reply):
        path = _name_of(fence, paths)
        if path and (path not in files or corrects(fence.before)):
            files[path] = fence.code
    return files


def _name_of(fence: Fence, paths: Collection[str]) -> str | None:
    """It may stand on the fence, in a first comment or just above. Or a module has that name."""
    first_line = fence.code.lstrip().partition("\n")[0]
    comment = first_line if first_line.startswith(("//", "/*")) else ""
    for text in (fence.info, comment, fence.before.strip().rpartition("\n")[2]):
        named = {_known(word.rstrip("."), paths) for word in re.findall(r"[\w./-]+", text)} - {None}
        if len(named) == 1:
            return named.pop()
    stems = {path: posixpath.splitext(posixpath.basename(path))[0] for path in paths}
    return next((path for path, stem in stems.items() if declares_module(fence.code, stem)), None)


def _known(name: str, paths: Collection[str]) -> str | None:
    """A reply may give a path from the root, or only its end. It can name no other file."""
    name = f"/{name.strip().removeprefix('./')}"
    fitting = [path for path in paths if f"/{path}".endswith(name) or name.endswith(f"/{path}")]
    return fitting[0] if len(fitting) == 1 else None
