"""--rtlbench-shard: which of the selected items one machine takes."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T", str, tuple[str, str])


def in_shard(items: Iterable[T], shard: tuple[int, int]) -> list[T]:
    """Every machine sorts the same items, so the shards never overlap."""
    number, count = shard
    return sorted(items)[number - 1 :: count]
