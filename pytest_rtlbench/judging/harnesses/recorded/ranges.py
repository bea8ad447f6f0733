"""The range of a reference's counter, and how far samples of its value show it to have come."""

from itertools import pairwise
from typing import NamedTuple

from pytest_rtlbench.judging.harnesses.recorded.coverage import Levels
from pytest_rtlbench.verilog.counters import Counter

# Random stimulus and the search take a counter with fewer values through all of them.
LONG_COUNT = 256


class Range(NamedTuple):
    """One counter, with what some stimulus has shown of it."""

    # The bits that matter, all at 1.
    mask: int
    # The largest value that it is taken to reach.
    top: int
    is_loaded: bool
    # Whether the highest bit of `top` was seen at both levels.
    has_moved_its_top: bool
    step: int = 1

    @property
    def counts(self) -> int:
        """How many of its largest steps take it to its top."""
        return self.top // self.step


def with_fields(counters: dict[str, Counter], seen: dict[str, Levels]) -> dict[str, Levels]:
    """Add to the registers' levels those of the counters that are fields of them."""
    found = dict(seen)
    for name, counter in counters.items():
        field = counter.field
        if field.name and (whole := seen.get(name.removesuffix(field.name))):
            found[name] = Levels(field.width, field.of(whole.ones), field.of(whole.zeros))
    return found


def ranges_of(counters: dict[str, Counter], seen: dict[str, Levels]) -> dict[str, Range]:
    """A counter ends at its limit, unless it was seen beyond that."""
    ranges = {}
    for name, levels in seen.items():
        if counter := counters.get(name):
            mask = 2 ** min(counter.bits_read or levels.width, levels.width) - 1
            highest = (levels.ones & levels.zeros & mask).bit_length()
            is_limited = counter.limit and highest <= counter.limit.bit_length()
            top = min(counter.limit, mask) if is_limited else mask
            has_moved = highest >= top.bit_length()
            ranges[name] = Range(mask, top, counter.is_loaded, has_moved, counter.step)
    return ranges


class Course(NamedTuple):
    """What a counter did under steady inputs. Time is counted in samples."""

    # The distance between its lowest and its highest value.
    span: int = 0
    # When it came back to where it had been, or else when it stopped.
    returned_at: int = 0
    stopped_at: int = 0
    # If it did neither, when it will have come to its end.
    due_at: float = 0
    speed: float = 0
    # Whether `due_at` is exact: it goes at an even pace from one end of its range to the other.
    is_even: bool = False

    @property
    def ended_at(self) -> int:
        return self.returned_at or self.stopped_at


def course_of(values: list[int], counter: Range) -> Course:
    """`values` were taken at even intervals."""
    pairs = enumerate(pairwise(values), 1)
    moves = [(time, old, new) for time, (old, new) in pairs if old != new]
    if not moves:
        return Course()
    span = max(values) - min(values)
    # It counts in small steps, and wraps or is loaded in large ones.
    goes_up = min((new - old for _, old, new in moves), key=abs) > 0
    passed: list[range] = []
    for time, old, new in moves:
        if any(new in each for each in passed):
            return Course(span, returned_at=time)
        if (new > old) == goes_up:
            passed.append(range(min(old, new), max(old, new) + 1))
    times = [0, *(time for time, _, _ in moves)]
    longest_wait = max(later - earlier for earlier, later in pairwise(times))
    if len(values) - times[-1] > 2 * longest_wait + 1:
        return Course(span, stopped_at=times[-1])
    forward = [len(each) - 1 for each in passed]
    # A wrap takes a sample's time too.
    speed, end = sum(forward) / (times[-1] - len(moves) + len(forward)), 0
    if goes_up:
        end = counter.top if values[-1] <= counter.top else counter.mask
    left = abs(end - values[-1])
    # Only an experiment can tell whether a counter turns at its limit or goes past it.
    is_whole = end in (0, counter.mask) and sum(forward) + left + 2 * forward[0] >= counter.top
    is_even = is_whole and len(set(forward)) == longest_wait == 1
    return Course(span, due_at=times[-1] + (left + 1) / speed, speed=speed, is_even=is_even)
