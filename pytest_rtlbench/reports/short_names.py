"""Short names for runs and models, whose own names are often long paths."""

from collections.abc import Iterable
from pathlib import PurePosixPath


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """The fewest last parts that tell the paths apart, without an end that they all share."""
    parts = {path: PurePosixPath(path).parts or (path,) for path in paths}
    while len(parts) > 1 and _have_one_end(parts.values()):
        parts = {path: own[:-1] for path, own in parts.items()}
    longest = max(map(len, parts.values()), default=0)
    for count in range(1, longest + 1):
        names = {path: str(PurePosixPath(*own[-count:])) for path, own in parts.items()}
        # A bare number would be taken for a step or a rank.
        is_numbers = count < longest and all(name.isdigit() for name in names.values())
        if len(set(names.values())) == len(names) and not is_numbers:
            return names
    return {path: path for path in parts}


def _have_one_end(paths: Iterable[tuple[str, ...]]) -> bool:
    ends = {own[-1] if len(own) > 1 else None for own in paths}
    return len(ends) == 1 and None not in ends
