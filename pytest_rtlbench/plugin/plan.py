"""What the controller and those who run items say to each other."""

from typing import Protocol

from msgspec import Struct

from pytest_rtlbench.judging.judge import JudgeSettings
from pytest_rtlbench.judging.tasks import Task


class PlannedItem(Struct, frozen=True, array_like=True):
    """What a worker must know of an item to collect it."""

    suite: str
    task_id: str
    test_name: str
    level: str | None
    tags: tuple[str, ...]
    long: bool

    @property
    def name(self) -> str:
        label = f"{self.task_id}-{self.level}" if self.level else self.task_id
        # As pytest does for parameters: an id must be safe in a terminal and in the environment.
        return f"{self.test_name}[{label.encode('unicode_escape').decode()}]"

    @property
    def nodeid(self) -> str:
        return f"{self.suite}::{self.name}"


class Plan(Struct, frozen=True):
    """All that a worker is told at its start."""

    items: list[PlannedItem]
    judge: JudgeSettings
    gated: bool
    shard: tuple[int, int] | None
    # The user's own test paths, which are collected as well.
    paths: list[str]


class Fault(Struct, frozen=True):
    """Why an item has no verdicts."""

    message: str
    stops_run: bool = False
    # The same fault has been reported for another item.
    repeated: bool = False
    # The item is not scored, and that is no error.
    leaves_out: bool = False


class Delivery(Struct, frozen=True):
    """The controller's answer for one item: its task, or a fault, or neither if it is judged."""

    task: Task | None = None
    fault: Fault | None = None
    # Why no sample passes, for an item that the controller has judged in rounds.
    miss: str | None = None


class Link(Protocol):
    """The controller, from where items run."""

    def select(self, nodeids: list[str], selection: str) -> None:
        """The items that will run, and a digest of those selected before sharding."""

    def fetch(self, nodeid: str) -> Delivery:
        """Waits until the item's replies are there."""
