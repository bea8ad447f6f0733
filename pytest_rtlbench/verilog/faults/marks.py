"""What a fault could leave in the layout and the comments of a text, to be seen without reading."""

import re
from itertools import pairwise, takewhile

from pytest_rtlbench.verilog.faults.live_code import Fault
from pytest_rtlbench.verilog.layout import blanked

# The lines above and below a change in which its columns are followed.
_AROUND = 12
_WORD = re.compile(r"\w+")
_SELECT = r"[\w.]+(?:\[[^\]]*\])+"
_TWICE = re.compile(r"(?<![\w.!~])([\w.]+)[-+&|^<>=!:]+\1[;)]")
_SPACE = re.compile(r"(?<=\S) +(?=\S)")


def unmarked(code: str, fault: Fault) -> str | None:
    """Return the text with the fault in it and its columns kept. None if a mark would be left."""
    if _is_told_by_a_comment(code, fault) or _repeats_a_term(code, fault):
        return None
    start, end = fault.start, fault.end
    for _ in range(_AROUND):
        start, end = max(code.rfind("\n", 0, start), 0), code.find("\n", end + 1) % (len(code) + 1)
    before = code[start : fault.start] + fault.text
    rest, newline, after = code[fault.end : end].partition("\n")
    old = _columns(code[start:end])
    padded = set[int]()
    # Lines that move or go take their columns with them.
    if fault.text and fault.kind != "swapped priority":
        first, last = (code.count("\n", start, place) for place in fault[:2])
        for number in (first, last):
            padded |= {each for each in old[number] if max(_run(old, number, each)) > 1}
    for line in _respaced(rest, len(fault.text) - (fault.end - fault.start)):
        text = before + line + newline + after
        new = _columns(text)
        if _stray(new) <= _stray(old) and _aligned(new, padded) >= _aligned(old, padded):
            return code[:start] + text + code[end:]
    return None


def _repeats_a_term(code: str, fault: Fault) -> bool:
    """Whether it gives `a == a`, `x[n] <= x[n]` or `a[1] ^ b ^ a[1]`."""
    before = code[code.rfind(";", 0, fault.start) + 1 : fault.start]
    after = code[fault.end :].partition(";")[0] + ";"

    def repeats(middle: str) -> int:
        text = blanked(before + middle + after).replace(" ", "")
        selects = re.findall(_SELECT, text)
        return len(selects) - len(set(selects)) + len(_TWICE.findall(text))

    return repeats(fault.text) > repeats(code[fault.start : fault.end])


def _respaced(rest: str, growth: int) -> list[str]:
    """The rest of a line as it is, and with each of its spaces making up for the growth."""
    spaces = [each for each in re.finditer(r" +(?=\S)", rest) if len(each[0]) > growth]
    padded = [rest[: s.start()] + " " * (len(s[0]) - growth) + rest[s.end() :] for s in spaces]
    return [rest, *padded]


def _columns(text: str) -> list[dict[int, int]]:
    """For each line, the columns that have spaces before them, with the number of those."""
    lines = text.expandtabs().split("\n")
    return [{each.end(): len(each[0]) for each in _SPACE.finditer(line)} for line in lines]


def _aligned(lines: list[dict[int, int]], columns: set[int]) -> int:
    return sum(len(columns & one.keys() & other.keys()) for one, other in pairwise(lines))


def _stray(lines: list[dict[int, int]]) -> int:
    """Count the wide spaces that line up with nothing, and those that no neighbour needs."""
    count = 0
    for number, own in enumerate(lines):
        for column in (column for column, spaces in own.items() if spaces > 1):
            run = _run(lines, number, column)
            # One that is left alone must outweigh the pair that it was in.
            count += 2 * (len(run) == 1) + (1 not in run)
    return count


def _run(lines: list[dict[int, int]], number: int, column: int) -> list[int]:
    """The spaces before a column, in this line and in those that line up with it."""
    ways = lines[number:], lines[:number][::-1]
    return [line[column] for way in ways for line in takewhile(lambda each: column in each, way)]


def _is_told_by_a_comment(code: str, fault: Fault) -> bool:
    """Whether one is on a changed line, or stands above it and names what the fault takes away."""
    old = code[fault.start : fault.end]
    # Whole lines move or go with their comments.
    if old.endswith("\n"):
        return False
    first, last = (code.count("\n", 0, place) for place in fault[:2])
    lines, bare = code.split("\n"), blanked(code).split("\n")
    # The lines inside two swapped branches keep their own comments.
    changed = (first, last) if fault.kind == "swapped priority" else range(first, last + 1)
    if any(lines[number] != bare[number] for number in changed):
        return True
    above = []
    for number in reversed(range(first)):
        if bare[number].strip() or not lines[number].strip():
            break
        above += _WORD.findall(lines[number])
    # Prose cannot be searched for the sense of an operator or of a branch.
    if above and fault.kind in ("wrong operator", "swapped priority"):
        return True
    lost = set(_WORD.findall(old)) - set(_WORD.findall(fault.text))
    return not lost.isdisjoint(above)
