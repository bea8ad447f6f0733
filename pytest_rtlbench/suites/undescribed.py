"""The mark of a description that is still to be written. No model is asked such a problem."""

import re

from pytest_rtlbench.support.text import digest

UNDESCRIBED = "it has no description yet: write its description.md, or import with --model"
_WORDS = "<!-- No model is asked this problem until you describe the module in this file"
_MARK = re.compile(rf"{re.escape(_WORDS)} \((\w+)\)\. -->")
_AUTHOR = re.compile(r"<!-- Model-written by .*? -->")


def as_undescribed(text: str) -> str:
    """The mark has a digest of the text, so that any edit lifts it."""
    return f"{_WORDS} ({_digest(text)}). -->\n\n{text}"


def is_undescribed(text: str) -> bool:
    found = _MARK.search(text)
    return bool(found and found[1] == _digest(_MARK.sub("", text)))


def as_model_written(text: str, model: str) -> str:
    name = " ".join(model.replace("--", "-").split())
    return f"<!-- Model-written by {name}, from the reference. -->\n\n{text}"


def is_model_written(text: str) -> bool:
    return bool(_AUTHOR.search(text))


def without_marks(text: str) -> str:
    """Give the text as a model is to see it."""
    return _AUTHOR.sub("", _MARK.sub("", text))


def _digest(text: str) -> str:
    return digest(text.split())[:8]
