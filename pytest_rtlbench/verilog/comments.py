"""A file's comments, and the licence among them."""

import re
import textwrap

_COMMENT_OR_STRING = re.compile(
    r'"(?:\\.|[^"\\\n])*"|(?P<comment>/\*[\s\S]*?\*/|//.*(?:\n[ \t]*//.*)*)'
)
# Nothing but its wording tells a licence from a description.
_LICENCE = re.compile(
    r"copyright|\(c\) *\d{4}|©|SPDX|all rights reserved|warrant(y|ies)|redistribut"
    r"|\blicen[cs](ed|or|ee|e(?! [a-z])|e (is|at|for|and|as|version|agreement|terms|file)\b)"
    r"|permission (is hereby granted|to use)|public domain|free software|proprietary|confidential",
    re.IGNORECASE,
)
_NOTICE = re.compile(r"\W*(copyright|\(c\)|©|SPDX|all rights reserved)", re.IGNORECASE)
_CREDIT = re.compile(
    r"\W*((\w+ )?(authors?|date|versions?|name)|engineers?|designers?|company|maintainers?|contact"
    r"|e-?mail|created|language|revision|file|project)(\(s\))?\s*:|.*\w@\w[\w-]*\.\w+"
    # An entry of a history has a date.
    r"|.*\b((19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](19|20)\d\d)\b|\W*revision \d",
    re.IGNORECASE,
)
# A pragma, or a directive that is commented out.
_FOR_TOOLS = re.compile(
    r"\s*(`(define|include|timescale|default_nettype)\b"
    r"|(verilator|synopsys|synthesis|pragma|verilog_lint:?|slang) \w+_\w+)"
)


def comments_in(code: str) -> list[str]:
    """Return each comment. Lines with // that follow each other are one."""
    return [found[0] for found in _COMMENT_OR_STRING.finditer(code) if found["comment"]]


def paragraphs_of(comment: str) -> list[str]:
    """Return a comment's paragraphs, without licence, credits or a tool's pragmas."""
    return _without_licence(_paragraphs(comment))


def without_licence(code: str) -> str:
    """Return the code without the licence above it, keeping what else that comment says."""

    def kept(found: re.Match[str]) -> str:
        if not found["comment"] or code[found.start() - 1 : found.start()].strip():
            return found[0]
        if not _LICENCE.search(found[0]) or found.start() > start_of_code:
            return found[0]
        rest = "\n\n".join(_without_licence(_paragraphs(found[0])))
        return textwrap.indent(rest, "// ", lambda _: True)

    first = re.search(r"^\s*(module|package|interface|`define)\b", code, re.MULTILINE)
    start_of_code = first.start() if first else len(code)
    return re.sub(r"\n{3,}", "\n\n", _COMMENT_OR_STRING.sub(kept, code)).lstrip("\n")


def only_licence(code: str) -> str:
    """Return the code with no comments but those that hold a licence."""

    def kept(found: re.Match[str]) -> str:
        return "" if found["comment"] and not _LICENCE.search(found[0]) else found[0]

    return re.sub(r"\n{3,}", "\n\n", _COMMENT_OR_STRING.sub(kept, code)).rstrip() + "\n"


def without_comments(code: str) -> str:
    """Return the code without its comments and blank lines."""
    bare = _COMMENT_OR_STRING.sub(lambda found: " " if found["comment"] else found[0], code)
    return "\n".join(line.rstrip() for line in bare.split("\n") if line.strip())


def _paragraphs(comment: str) -> list[str]:
    if comment.startswith("/*"):
        lines = [re.sub(r"^\s*\*+", "", line) for line in comment[2:-2].split("\n")]
    else:
        lines = [re.sub(r"^\s*//+[!<]?", "", line) for line in comment.split("\n")]
    # A line of dashes or stars only decorates.
    lines = [line.rstrip(" \t*") if re.search(r"\w|\|", line) else "" for line in lines]
    text = textwrap.dedent("\n".join(line for line in lines if not _FOR_TOOLS.match(line)))
    return [paragraph for paragraph in re.split(r"\n{2,}", text.strip("\n")) if paragraph]


def _without_licence(paragraphs: list[str]) -> list[str]:
    """What stands between two paragraphs of a licence is a part of it."""
    said = [line for each in paragraphs for line in each.split("\n") if _LICENCE.search(line)]
    # With no text of a licence after it, a notice is only its own line.
    if said and all(map(_NOTICE.match, said)) and len(paragraphs) == 1:
        paragraphs = ["\n".join(line for line in paragraphs[0].split("\n") if line not in said)]
    legal = [n for n, paragraph in enumerate(paragraphs) if _LICENCE.search(paragraph)]
    if legal:
        # A banner may give the purpose and the copyright in one paragraph.
        lines = paragraphs[legal[0]].split("\n")
        opening = lines[: next(n for n, line in enumerate(lines) if _LICENCE.search(line))]
        rest = [
            each for each in paragraphs[legal[-1] + 1 :] if "://" not in each or " " in each.strip()
        ]
        paragraphs = [*paragraphs[: legal[0]], "\n".join(opening), *rest]
    kept = (
        "\n".join(line for line in paragraph.split("\n") if not _CREDIT.match(line))
        for paragraph in paragraphs
    )
    return [paragraph for paragraph in kept if paragraph.strip()]
