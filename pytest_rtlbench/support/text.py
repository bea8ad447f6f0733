"""Small helpers for text that models and users wrote."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterable

# C0 and C1 controls but tab and newline, bidirectional overrides, and what XML cannot hold.
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str) -> str:
    """Spell out the characters that would act on a terminal, a page or an XML parser."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no file or pipe accepts."""
    return text.encode(errors="replace").decode()


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, 1)
    return f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""


def digest(*parts: object) -> str:
    """Run folders store these, so the recipe must never change."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
