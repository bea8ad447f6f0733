"""Comments, strings and layout, as Icarus reads them.

The guard and the saved verdicts use these for every sample, and must agree with Icarus's own
lexer, so they do not go through slang.
"""

import re
from collections.abc import Set

# A backslash at the end of a line continues a string.
STRING = r'"(?:\\\r\n|\\[\s\S]|[^"\\\n])*+"'
_COMMENT = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_OPAQUE = re.compile(rf"{_COMMENT}|{STRING}?|\\\S+")
_OPAQUE_OR_ATTRIBUTE = re.compile(
    rf"{_OPAQUE.pattern}|\(\*(?!\s*\))(?>{_OPAQUE.pattern}|[\s\S])*?(?:\*\)|\Z)"
)
_HINTED_CHARACTERS, _HINTED_WORDS = 2000, 3
_NOT_NEWLINE = re.compile(r"[^\n]")
# Around these, white space can never decide where a token ends. The space comes first for speed.
_LOOSE_SPACE = re.compile(
    r" (?:(?<=[,;\]}] )|(?=[,;\]}])"
    r"|(?<=[\w)] )(?=[=&|^~<>!:(\[])"
    r"|(?<=[=&|^~<>!:(\[{] )(?=\w)"
    r"|(?<=\w )(?=\))|(?<=\) )(?=\w))"
)
# Macros, strings and escaped names make layout matter; so do the comments that Icarus reads.
_LAYOUT_MATTERS = re.compile(r'[`"\\\r]|synthesis|synopsys|\(\*(?!\))|\bprimitive\b')


def blanked(source: str) -> str:
    """Return the text with comments and strings turned into spaces. No position moves."""
    return _OPAQUE.sub(
        lambda found: found[0] if found[0][0] == "\\" else _NOT_NEWLINE.sub(" ", found[0]), source
    )


def ends_in_comment(source: str) -> bool:
    """Return whether the text leaves a block comment open, which would swallow what follows."""
    return blanked(source + "\n;").endswith(" ")


def with_suffix(source: str, names: Set[str], suffix: str, owners: Set[str] = frozenset()) -> str:
    """Return the text with `suffix` after each of these names, but not on members of `owners`."""

    def renamed(found: re.Match[str]) -> str:
        if found["path"] is None:
            return found[0]
        parts = re.split(r"([\w$]+)", found["path"])
        for place in range(1, len(parts), 2):
            name = parts[place]
            parts[place] += suffix if name in names else ""
            if name in owners:
                break
        return "".join(parts)

    path = r"(?P<path>\w[\w$]*(?:\.\w[\w$]*)*)"
    return re.sub(rf"{STRING}|`timescale.*|'\w+|[`$]\w[\w$]*|{path}", renamed, source)


def without_layout(source: str) -> str:
    """Return the text without comments and most white space, so that equal code looks equal."""
    if _LAYOUT_MATTERS.search(source) or ("/*" in source and ends_in_comment(source)):
        return source
    spaced = re.sub(r"[ \t\n]+", " ", re.sub(_COMMENT, " ", source))
    return _LOOSE_SPACE.sub("", spaced).strip(" ")


def without_hints(source: str, given: str) -> str:
    """Return the text with spaces for its comments and attributes, which can steer a tool.

    Those stay that the `given` text has in the same words, before the same code.
    """

    def with_next_code(found: re.Match[str]) -> tuple[str, list[str]]:
        following = blanked(found.string[found.end() : found.end() + _HINTED_CHARACTERS])
        return found[0].strip(), following.split()[:_HINTED_WORDS]

    def kept(found: re.Match[str]) -> str:
        is_a_hint = found[0][0] in "/("
        if is_a_hint and with_next_code(found) not in known:
            return _NOT_NEWLINE.sub(" ", found[0])
        return found[0]

    known = list(map(with_next_code, _OPAQUE_OR_ATTRIBUTE.finditer(given)))
    return _OPAQUE_OR_ATTRIBUTE.sub(kept, source)
