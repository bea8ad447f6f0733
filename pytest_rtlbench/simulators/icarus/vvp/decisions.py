"""Reading from a testbench's image which decisions lead to the values that each call prints.

A call or a decision is known by its line's number in the image. A decision is the jump of an `if`
or of a loop's condition.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pytest_rtlbench.simulators.icarus.vvp.image import LABEL

_LINE = re.compile(r"(?P<label>[Tt]\S*?(?=[\s;]))?\s*(?P<operation>%[^\s;]+)?\s*(?P<rest>.*)")
_WAITS, _STORES = ("%wait", "%delay"), ("%store", "%assign")
_ENDS_A_STATEMENT = (*_WAITS, *_STORES, "%vpi_call", "%jmp/0xz", "%fork", "%end")
# A decision whose sides a run does not record: a `case`, or a comparison that is used as a value.
UNMARKED = -1


class _Instruction(NamedTuple):
    operation: str
    # The labels of the signals that it names, and the line that it jumps to or starts a task at.
    signals: list[str]
    target: int | None


class Decisions:
    """The loops and branches of one image."""

    def __init__(self, text: str) -> None:
        lines = [found for line in text.split("\n") if (found := _LINE.match(line))]
        labels = {line["label"]: number for number, line in enumerate(lines) if line["label"]}
        self._code = [
            _Instruction(
                line["operation"] or "",
                LABEL.findall(line["rest"]) if line["operation"] else [],
                labels.get(re.split("[,;]", line["rest"])[0]) if line["operation"] else None,
            )
            for line in lines
        ]
        # For each loop, the line of its jump back, by the line that this jumps to.
        self._loops = {
            each.target: number
            for number, each in enumerate(self._code)
            if each.operation == "%jmp" and each.target is not None and each.target < number
        }

    def counted(self) -> dict[int, set[int]]:
        """Give for each call the decisions that its values count, as in `if (late) n++`."""
        sources: dict[str, set[str]] = defaultdict(set)
        counts: dict[str, set[int]] = defaultdict(set)
        calls: dict[int, set[str]] = {}
        around = self._branches()
        for number, read, compares in self._statements(0, len(self._code)):
            last = self._code[number]
            if last.operation.startswith("%vpi_call"):
                calls[number] = read | set(last.signals)
            elif last.operation.startswith(_STORES) and last.signals:
                sources[last.signals[0]] |= read
                counts[last.signals[0]] |= {UNMARKED} if compares else set()
            for counter in self._counters(number, read) if around[number] else ():
                counts[counter] |= around[number]
        return {
            call: {decision for each in _upstream(read, sources) for decision in counts[each]}
            for call, read in calls.items()
        }

    def _end_of(self, task: int) -> int:
        """The first `%end` that no jump within the task leads past."""
        number = furthest = task
        while number < furthest or self._code[number].operation != "%end":
            if self._code[number].operation.startswith("%jmp"):
                furthest = max(furthest, self._code[number].target or 0)
            number += 1
        return number

    def _branches(self) -> list[frozenset[int]]:
        """For each line, the `if`s and cases that it stands in, within its innermost loop."""
        around = [frozenset[int]()] * len(self._code)
        for number, (operation, _, target) in enumerate(self._code):
            if number in self._loops:
                end = self._loops[number]
                around[number:end] = [frozenset()] * (end - number)
            if not target or (operation != "%jmp/0xz" and not self._is_case(number)):
                continue
            before = self._code[target - 1]
            # The arm before the target ends with a jump: past the other arms, or back in a loop.
            end = before.target if before.operation == "%jmp" and before.target else target
            decision = number if operation == "%jmp/0xz" else UNMARKED
            around[number:end] = [each | {decision} for each in around[number:end]]
        return around

    def _is_case(self, number: int) -> bool:
        """Whether this line is the jump to one arm of a `case`."""
        follows_a_match = self._code[number - 1].operation in ("%cmp/u", "%cmp/x", "%cmp/z")
        return follows_a_match and self._code[number].operation == "%jmp/1"

    def _statements(self, start: int, end: int) -> Iterator[tuple[int, set[str], bool]]:
        """Each one's last line, what it reads, and whether its value comes of a comparison."""
        read, operations = set[str](), set[str]()
        for number in range(start, end):
            operation, signals, _ = self._code[number]
            if operation.startswith(_ENDS_A_STATEMENT) or self._is_case(number):
                # A `?:` compares too, but then chooses among other values.
                yield number, read, "%flag_get/vec4" in operations and "%blend" not in operations
                read, operations = set(), set()
            else:
                read.update(signals)
                operations.add(operation)

    def _counters(self, number: int, read: set[str], *, in_task: bool = False) -> Iterator[str]:
        """What a statement, or the task that it calls, sets to a constant or steps by one."""
        operation, signals, target = self._code[number]
        if operation.startswith(_STORES) and signals and read <= {signals[0]}:
            yield signals[0]
        elif operation == "%fork" and target and target < number and not in_task:
            for inner, reads, _ in self._statements(target, self._end_of(target)):
                yield from self._counters(inner, reads, in_task=True)


def _upstream(signals: set[str], sources: dict[str, set[str]]) -> set[str]:
    reached, pending = set(signals), list(signals)
    while pending:
        new = sources[pending.pop()] - reached
        reached |= new
        pending += new
    return reached
