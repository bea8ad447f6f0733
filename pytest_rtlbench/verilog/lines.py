"""Finding the user's own file and line in a preprocessed text, by its `line marks."""

import re
from collections.abc import Iterator

LINE_MARK = re.compile(r'^`line (\d+) "(.*)" \d$', re.MULTILINE)


def numbered_lines(source: str) -> Iterator[tuple[str, int, str]]:
    """Yield the file, the number there and the code of each line. A mark has no code."""
    name, number = "", 1
    for line in source.split("\n"):
        if mark := LINE_MARK.match(line):
            name, number = mark[2], int(mark[1])
            yield name, number, ""
        else:
            yield name, number, line
            number += 1


def place_of(source: str, line: int) -> tuple[str, int]:
    """Return the file and line from which a line of the text comes."""
    lines = list(numbered_lines(source))
    return lines[min(line, len(lines)) - 1][:2]


def line_at(source: str, name: str, number: int) -> str:
    """Return the code that the text has from one line of a file, or else an empty string."""
    lines = (code.strip() for *place, code in numbered_lines(source) if place == [name, number])
    return next(filter(None, lines), "")
