"""Finding the files of a design in a reply that may hold several, as JSON, fences or plain code."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

from pytest_rtlbench.records import File, Reply
from pytest_rtlbench.replies.code_items import find_items
from pytest_rtlbench.replies.markers import ReplyText, final_text
from pytest_rtlbench.replies.outlines import is_filled_in_by, is_outline_of
from pytest_rtlbench.replies.prose import corrects, offers_a_variant
from pytest_rtlbench.verilog.definitions import definitions
from pytest_rtlbench.verilog.layout import blanked

_FENCED = re.compile(r"^[ \t]*`{3,}(?P<info>[^`\n]*)\n(?P<code>.*?)(?:`{3,}|\Z)", re.M | re.S)
_FIRST_FENCE = re.compile(r"```(?:\w+\n)?(.*?)```", re.DOTALL)
_STARTS_JSON = re.compile(r'\{\s*"\w+"\s*:')
# A file's name, perhaps in a comment and after a word such as "File:".
_A_LINE_BY_ITSELF = re.compile(r"^(?:(?://|/\*)\W*(?:[\w ]+: *)?)?[\w./-]+\.\w+\W*?$", re.MULTILINE)
_ENDS_A_FILE = re.compile(r"(?s:.*`endif)?[^\S\n]*\n")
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


def files_in_text(reply: Reply, paths: Sequence[str], shown: Sequence[File]) -> dict[str, str]:
    """Return the files in a reply's fences, or else in the text itself.

    A file's first whole version counts, unless the reply goes on to correct it. A definition
    belongs to the file of its name, or to the one of the `shown` files that has it.
    """
    homes = {posixpath.splitext(posixpath.basename(path))[0]: path for path in paths}
    homes |= {x.name: f.name for f in shown if f.name in paths for x in definitions(f.text)}
    found = list(fences(reply.text))
    if not any(definitions(fence.code) for fence in found):
        found.append(Fence("", "", _unfenced_code(reply, paths)))
    files: dict[str, str] = {}
    for fence in found:
        for path, code in _files_in(fence, paths, homes).items():
            if path not in files or _replaces(code, files[path], fence.before):
                files[path] = code
    files = files or _all_in_the_first(found, paths)
    # Modules with other names than their files' have stayed with their neighbours.
    lacking = set(paths) - set(files) - {file.name for file in shown}
    homeless = [x for code in files.values() for x in definitions(code) if x.name not in homes]
    if len(homeless) >= len(lacking):
        files |= dict.fromkeys(lacking, "")
    return files


def _unfenced_code(reply: Reply, paths: Collection[str]) -> str:
    """Saved code stands as it is. Of a raw reply, the code and the lines that name files stay."""
    if not reply.raw:
        return "" if "```" in reply.text else reply.text
    text, parts, position = final_text(reply.text), [], 0
    for item in find_items(text):
        above = text.raw[position : item.start].strip().rpartition("\n")[2]
        if path := _named_in(above, paths):
            parts.append(f"// {path}")
        parts.append(item.text)
        position = item.end
    return "".join(f"{part}\n" for part in parts)


def _all_in_the_first(found: list[Fence], paths: Sequence[str]) -> dict[str, str]:
    """Code that names no file is still an answer, so it is judged and not counted as empty."""
    code = next((fence.code for fence in found if definitions(fence.code)), None)
    return {paths[0]: code} if code else {}


def _replaces(code: str, earlier: str, prose: str) -> bool:
    if "endmodule" not in code:
        return False
    new, old = ReplyText.of(code), ReplyText.of(earlier)
    if "endmodule" not in earlier or is_outline_of(old, new):
        return True
    if is_filled_in_by(old, new) and not offers_a_variant(prose):
        return True
    return corrects(prose) and not is_outline_of(new, old)


def _files_in(fence: Fence, paths: Collection[str], homes: Mapping[str, str]) -> dict[str, str]:
    """A name may stand in a comment, be that of a module, or stand on the fence or above it."""
    code, starts = fence.code, dict[str, int]()
    for line in _A_LINE_BY_ITSELF.finditer(code):
        if path := _named_in(line[0], paths):
            starts.setdefault(path, line.start())
    if len(starts) < 2:
        declared, previous_end = dict[str, int](), 0
        for each in definitions(code):
            if each.name in homes:
                declared.setdefault(
                    homes[each.name], _start_of_file(code, previous_end, each.start)
                )
            previous_end = each.end
        starts = declared if len(declared) > 1 or not starts else starts
    if len(starts) < 2:
        above = fence.before.strip().rpartition("\n")[2]
        path = _named_in(fence.info, paths) or next(iter(starts), None) or _named_in(above, paths)
        return {path: without_path(code, paths)} if path else {}
    edges = [0, *list(starts.values())[1:], len(code)]
    parts = (code[start:end] for start, end in pairwise(edges))
    return {path: without_path(part, paths) for path, part in zip(starts, parts, strict=True)}


def _start_of_file(code: str, start: int, end: int) -> int:
    """Where to cut between two definitions. Imports and directives go with the second."""
    ending = _ENDS_A_FILE.match(blanked(code[start:end]))
    return start + (ending.end() if ending else 0)


def _named_in(text: str, paths: Collection[str]) -> str | None:
    named = {_known(word.rstrip("."), paths) for word in re.findall(r"[\w./-]+", text)} - {None}
    return named.pop() if len(named) == 1 else None


def _known(name: str, paths: Collection[str]) -> str | None:
    """A reply may give a path from the root, or only its end. It can name no other file."""
    name = f"/{name.strip().removeprefix('./')}"
    fitting = [path for path in paths if f"/{path}".endswith(name) or name.endswith(f"/{path}")]
    return fitting[0] if len(fitting) == 1 else None
