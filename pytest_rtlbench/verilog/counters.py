"""Finding a design's counters: the signals that come back to themselves with a small step added."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct

from pytest_rtlbench.verilog.dataflow import Dataflow, Write, reached, tested_by
from pytest_rtlbench.verilog.fields import WHOLE, Field, joined_parts, part_for, selected_field
from pytest_rtlbench.verilog.values import NamedSignal, is_signal, path_of

COMPARISONS = ("Equality", "Inequality", "GreaterThan", "LessThan")
_SELECTS = ("ElementSelect", "RangeSelect", "MemberAccess")
_HAND_ON_FIELDS = ("ConditionalOp", "Conversion", "ElementSelect", "Call")
# A sum that its largest step fills sooner than this is left to random stimulus.
_LEAST_STEPS = 256


class Counter(Struct, frozen=True):
    """What the parser can tell of one counter."""

    # The largest value that it is compared with or given. It may yet count beyond that.
    limit: int
    # Whether it can be given a value other than a constant.
    is_loaded: bool
    # If only some of its bits are ever read, the number of bits up to the highest of those.
    bits_read: int | None = None
    # The most that is added at once, where that is a signal such as a length.
    step: int = 1
    # Where it lies in its signal, if it is only a part of that. Its path then ends with that.
    field: Field = WHOLE


class _Origin(NamedTuple):
    """Something whose value an expression hands on: a signal, a constant or other logic."""

    # Empty unless it is a signal.
    path: str
    largest: int
    is_constant: bool = False
    # The size of the step that is added to it, or taken from it, on the way. 0 if none is.
    step: int = 0
    field: Field = WHOLE


_NOTHING = _Origin("", 0)


class _Handover(NamedTuple):
    """An origin, and the signal or the field of one that it is written to."""

    signal: str
    field: Field
    origin: _Origin


def counters_of(flow: Dataflow, writes: list[Write]) -> dict[str, Counter]:
    """Return the counters by path. The wires that hold one's next value are among them."""

    def handovers(fields: set[Field]) -> list[_Handover]:
        return [
            each
            for write in writes
            for signal in write.targets - flow.loop_counters
            for each in _handovers(flow, write, signal, fields)
        ]

    plain = handovers(set())
    found = _counters(flow, writes, plain, by_field=False)
    stepped = {each.origin.field for each in plain if each.origin.step}
    if fields := {each for each in stepped if 2**each.width >= _LEAST_STEPS}:
        # The rest of such a signal may be data, which must not be taken for the top of a count.
        by_field = _counters(flow, writes, handovers(fields), by_field=True)
        split = {path.removesuffix(c.field.name) for path, c in by_field.items() if c.field.name}
        found = by_field | {path: each for path, each in found.items() if path not in split}
    return found


def _counters(
    flow: Dataflow, writes: list[Write], handovers: list[_Handover], *, by_field: bool
) -> dict[str, Counter]:
    """Each field is a signal of its own `by_field`, and otherwise stands for all of its signal."""

    def named(origin: _Origin) -> str:
        return origin.path + origin.field.name if by_field else origin.path

    origins: dict[str, list[_Origin]] = defaultdict(list)
    feeds: dict[str, set[str]] = defaultdict(set)
    fields: dict[str, Field] = {}
    for signal, field, origin in handovers:
        target = signal + field.name if by_field else signal
        fields[target] = field if by_field else WHOLE
        origins[target].append(origin._replace(path=named(origin)))
        feeds[named(origin)].add(target)
    needs = {target: {each.path for each in found} - {""} for target, found in origins.items()}
    counters: dict[str, Counter] = {}
    comparisons = cache(lambda: list(_comparisons(flow, writes)))
    for target, found in origins.items():
        stepped = {origin.path for origin in found if origin.step}
        if target in counters or not stepped or not stepped & (copies := reached({target}, feeds)):
            continue
        loop = copies & reached({target}, needs)
        given = [each for path in loop for each in origins[path] if each.path not in loop]
        compared = [largest for sides, largest in comparisons() if copies & set(map(named, sides))]
        limit = max([0, *compared, *(each.largest for each in given)])
        is_loaded = any(not each.is_constant and each.largest > 1 for each in given)
        is_read_whole = compared or loop & flow.outputs
        bits_read = None if is_read_whole else _bits_read(flow, writes, loop)
        steps = [each.step for path in loop for each in origins[path] if each.path in loop]
        for path in loop:
            counters[path] = Counter(limit, is_loaded, bits_read, max([1, *steps]), fields[path])
    return counters


def _handovers(
    flow: Dataflow, write: Write, signal: str, fields: set[Field]
) -> Iterator[_Handover]:
    """Give what a write hands to the bits that it sets, and to each of `fields` among them."""
    # What a loop adds up within one cycle, such as a number of ones, is no count of cycles.
    is_summed = flow.values[signal] != "x" and any(
        control.kind.name.endswith("Loop") for control in write.controls
    )
    written = selected_field(flow, write.left)[1] if write.left else WHOLE
    target = _Origin(signal, 0, field=written)
    if write.is_step:
        yield _Handover(signal, written, target._replace(step=0 if is_summed else 1))
        return
    for source in write.sources[:1]:
        width = (source.symbol if isinstance(source, NamedSignal) else source).type.bitWidth
        inner = {each.inside(written.low, width) for each in fields}
        for field in sorted(each for each in inner | {WHOLE} if each is not None):
            for origin in _origins(flow, source, target, field):
                step = 0 if is_summed else origin.step
                yield _Handover(signal, field.within(written), origin._replace(step=step))


def _origins(flow: Dataflow, node: Any, target: _Origin, field: Field = WHOLE) -> Iterator[_Origin]:
    """Follow one field of an expression. `target` is the left side of a compound assignment."""
    if isinstance(node, NamedSignal):
        largest = field.of(2**node.symbol.type.bitWidth - 1)
        yield _Origin(node.symbol.hierarchicalPath, largest, field=field)
        return
    node, selected = selected_field(flow, node)
    field = field.within(selected)
    kind, parts = node.kind.name, []
    operator = node.op.name if kind == "BinaryOp" else ""
    if kind == "LValueReference":
        yield target
    elif flow.is_constant(node):
        yield _Origin("", field.of(_largest(flow, node)), is_constant=True)
    elif is_signal(node):
        yield _Origin(path_of(node), field.of(_largest(flow, node)), field=field)
    elif field.name and (found := part_for(node, field)):
        yield from _origins(flow, found[0], target, found[1])
    elif field.name and kind not in _HAND_ON_FIELDS:
        yield _Origin("", field.of(_largest(flow, node)))
    elif operator in ("Add", "Subtract"):
        for one, other in ((node.left, node.right), (node.right, node.left)):
            if step := _step(flow, one, other):
                for each in _origins(flow, one, target):
                    yield each._replace(step=max(each.step, step))
                return
        parts = [node.left, node.right]
    elif operator in ("Mod", "BinaryAnd") or kind == "ConditionalOp":
        parts = [node.left, node.right]
    elif kind == "Conversion":
        parts = [node.operand]
    elif kind in _SELECTS:
        parts = [node.value]
    elif joined := joined_parts(node):
        parts = joined
    elif kind == "Call" and not node.isSystemCall:
        inside = node.subroutine.hierarchicalPath
        for result in ("return", node.subroutine.name):
            yield _Origin(f"{inside}.{result}", 0, field=field)
    elif kind == "Call" and node.subroutineName in ("$signed", "$unsigned"):
        parts = list(node.arguments)
    else:
        yield _Origin("", field.of(_largest(flow, node)))
    for part in parts:
        yield from _origins(flow, part, target, field)


def _step(flow: Dataflow, total: Any, added: Any) -> int:
    """Give the size of what is `added` to a `total`, or 0 if it is too large to be a step."""
    if _is_step(flow, added):
        return 1
    size = _bound(flow, added)
    return size if size * _LEAST_STEPS <= _bound(flow, total) else 0


def _bound(flow: Dataflow, node: Any) -> int:
    """The largest value of a sum or product, which the width of its type would overstate."""
    kind = node.kind.name
    operator = node.op.name if kind == "BinaryOp" else ""
    if kind == "LValueReference":
        return int(2**node.type.bitWidth - 1)
    bound = largest = _largest(flow, node)
    if kind == "Conversion":
        bound = _bound(flow, node.operand)
    elif kind == "ConditionalOp":
        bound = max(_bound(flow, node.left), _bound(flow, node.right))
    elif operator in ("Add", "Subtract"):
        bound = _bound(flow, node.left) + _bound(flow, node.right)
    elif operator == "Multiply":
        bound = _bound(flow, node.left) * _bound(flow, node.right)
    elif operator.endswith("ShiftLeft"):
        bound = _bound(flow, node.left) << min(_bound(flow, node.right), node.type.bitWidth)
    elif kind == "Call" and node.subroutineName == "$countones":
        bound = node.arguments[0].type.bitWidth
    return min(bound, largest)


def _is_step(flow: Dataflow, node: Any) -> bool:
    """Whether it is a constant, a single bit, or a choice among those."""
    if node.kind.name == "Conversion":
        return _is_step(flow, node.operand)
    if node.kind.name == "ConditionalOp":
        return _is_step(flow, node.left) and _is_step(flow, node.right)
    if node.kind.name == "LValueReference":
        return False
    return flow.is_constant(node) or _largest(flow, node) == 1


def _largest(flow: Dataflow, node: Any) -> int:
    """The largest value that an expression may have."""
    return int((flow.value(node) or "x" * node.type.bitWidth).replace("x", "1") or "0", 2)


def _reads(writes: list[Write]) -> list[Any]:
    """The expressions that these writes read, in their values and in their conditions."""
    controls = {id(each): each for write in writes for each in write.controls}.values()
    sources = [each for write in writes for each in write.sources]
    return sources + [each for control in controls for each in tested_by(control)]


def _comparisons(flow: Dataflow, writes: list[Write]) -> Iterator[tuple[list[_Origin], int]]:
    """For each side of each comparison, its signals and the largest value of the other side."""
    cases = {id(each): each for w in writes for each in w.controls if each.kind.name == "Case"}
    pairs = [(case.expr, label) for case in cases.values() for label in tested_by(case)[1:]]
    for node in (part for each in _reads(writes) for part in flow.live_parts(each)):
        if node.kind.name == "BinaryOp" and any(name in node.op.name for name in COMPARISONS):
            pairs += [(node.left, node.right), (node.right, node.left)]
    for one, other in pairs:
        if signals := [each for each in _origins(flow, one, _NOTHING) if each.path]:
            # Of `period - 1`, the parser would only know that it has 32 bits.
            yield (
                signals,
                max((each.largest for each in _origins(flow, other, _NOTHING)), default=0),
            )


def _bits_read(flow: Dataflow, writes: list[Write], loop: set[str]) -> int | None:
    """A divider may have more bits than the one that is taken from it."""
    others = [write for write in writes if not write.targets & loop]
    own = [write._replace(sources=[]) for write in writes if write.targets & loop]
    reads = _reads(others + own)
    if any(
        isinstance(each, NamedSignal) and each.symbol.hierarchicalPath in loop for each in reads
    ):
        return None

    def is_counter(node: Any) -> bool:
        return is_signal(node) and path_of(node) in loop

    parts = [part for each in reads for part in flow.live_parts(each)]
    highest = []
    for part in parts:
        is_slice = part.kind.name == "RangeSelect" and part.selectionKind.name == "Simple"
        if (is_slice or part.kind.name == "ElementSelect") and is_counter(part.value):
            index, whole = part.left if is_slice else part.selector, part.value.type
            if flow.is_constant(index) and whole.isSimpleBitVector and not whole.fixedRange.right:
                highest.append(_largest(flow, index))
    is_only_selected = len(highest) == sum(map(is_counter, parts))
    return max(highest) + 1 if highest and is_only_selected else None
