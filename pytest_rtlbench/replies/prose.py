"""What the words between two versions of some code say of them."""

import re

# How a reply introduces the version that replaces its draft, or a version that does not.
_IS_THE_CORRECTION = re.compile(
    r"\b(?:correct(?:ed|ion)|fixed|repaired|(?:final|correct|right|proper) "
    r"(?:\w+ )?(?:version|answer|code|module|implementation|solution|design|one))\b",
    re.I,
)
_IS_A_NEW_VERSION = re.compile(r"\b(?:revised|updated)\b", re.I)
_IS_AN_ASIDE = re.compile(
    r"\b(?:alternativ\w+|equivalent\w*|prefer|original|buggy|previous|earlier|comparison|avoid"
    r"|common|would (?:be|not|fail)|do not|don't|also|if you|example)\b",
    re.I,
)
_ADMITS_A_FAULT = re.compile(
    r"\b(?:wrong|incorrect\w*|mistakes?|bugs?|errors?|fix\w*|wait|oops|apolog\w+|sorry"
    r"|not (?:quite )?(?:right|correct)|(?:forgot|miss)\w*|try again"
    r"|second thought|does(?: not|n't) work)\b",
    re.I,
)
# These bring in a variant as often as a correction.
_SUGGESTS_A_CHANGE = re.compile(r"\b(?:actually|instead|should (?:be|have)|let me)\b", re.I)
# A sentence that names another case, as in "For a slower clock, ..." or "... instead if ...".
_IS_FOR_ANOTHER_CASE = re.compile(
    r"(?:^\W*(?:(?:note|or|and|but)\W+(?:that )?)?|\binstead,? )"
    r"(?:if|when|in case|for|to|with an?|another)\b",
    re.I,
)
_MARKER = re.compile(r"`{3,}\w*|\[\w+\]")


def corrects(prose: str) -> bool:
    """Return whether the words withdraw the first version."""
    words, lead_in = _MARKER.sub(" ", prose), _lead_in(prose)
    admits_a_fault = _ADMITS_A_FAULT.search(words) or _IS_THE_CORRECTION.search(words)
    if _IS_FOR_ANOTHER_CASE.search(lead_in) and not admits_a_fault:
        return False
    if _IS_THE_CORRECTION.search(lead_in) or _IS_A_NEW_VERSION.search(lead_in):
        return True
    changes_it = _SUGGESTS_A_CHANGE.search(words) or _IS_A_NEW_VERSION.search(words)
    return bool(admits_a_fault or changes_it) and not is_an_aside(prose)


def is_an_aside(prose: str) -> bool:
    """Return whether the words bring in the code after them as an alternative or an example."""
    return bool(_IS_AN_ASIDE.search(_lead_in(prose)))


def offers_a_variant(prose: str) -> bool:
    """Return whether the words set the second version beside the first, and not in its place."""
    return is_an_aside(prose) or bool(_IS_FOR_ANOTHER_CASE.search(_lead_in(prose)))


def _lead_in(prose: str) -> str:
    return re.split(r"[.!?]\s+(?=\w)|\n\s*\n", _MARKER.sub(" ", prose).strip())[-1]
