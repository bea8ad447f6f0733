"""The values of a design's signals, which slang's evaluator holds as its local variables."""

from collections import defaultdict
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.uses import uses_of


class UnsupportedError(Exception):
    """The design does something that the evaluator does not model. The message says what."""


class NoValueError(UnsupportedError):
    """slang gives no value. It may do so later, as for a part select whose index is still x."""


class EndlessError(UnsupportedError):
    """Simulated time stands still, as in a zero-delay loop."""


class Signals:
    """One evaluation's state. slang's symbols are the keys, and its constants are the values."""

    def __init__(self, top: Any) -> None:
        from pyslang.ast import EvalContext, EvalFlags

        self.context = EvalContext(top.body, EvalFlags.IsScript)
        self.context.pushEmptyFrame()
        # A count of processes, updates, turns of loops and lines of code. It stands for CPU time.
        self.work = 0
        # Each value is changed in place, so these stay current.
        self.values: dict[Any, Any] = {}
        # The time since the inputs last changed, and the nonblocking assignments for each time.
        self.now = 0
        self.pending: defaultdict[int, list[Update]] = defaultdict(list)

    def declare(self, symbol: Any) -> None:
        """Give a signal the value that it has until something sets it."""
        from pyslang import ConstantValue, SVInt

        kind, value = symbol.type, symbol.type.defaultValue
        if symbol.kind.name == "Net" and kind.isIntegral:
            value = ConstantValue(SVInt.createFillZ(kind.bitWidth, kind.isSigned))
        self.set(symbol, value)

    def set(self, symbol: Any, value: Any) -> None:
        self.values[symbol] = self.context.createLocal(symbol, value)

    def value_of(self, expression: Any) -> Any:
        value = expression.eval(self.context)
        if not value:
            raise NoValueError(f"slang cannot evaluate {code_of(expression)}")
        return value

    def delay_of(self, timing: Any) -> int:
        """Give the time units that a timing control waits. It must be one whole constant."""
        if not timing:
            return 0
        units = timing.expr if timing.kind.name == "Delay" else None
        if timing.kind.name == "Delay3" and not timing.expr2:
            units = timing.expr1
        if not units or not units.type.isIntegral or uses_of(units).reads:
            raise UnsupportedError("it has a delay that is no whole constant")
        return int(self.value_of(units).value)

    def place_of(self, expression: Any) -> Any:
        """Give the bits that an assignment's left side stands for at this moment."""
        place = expression.evalLValue(self.context)
        if place.bad():
            raise NoValueError(f"slang cannot assign to {code_of(expression)}")
        return place


class Update(NamedTuple):
    """A nonblocking assignment whose two sides have been evaluated."""

    place: Any
    value: Any
    targets: tuple[Any, ...]


def converted(value: Any, expression: Any) -> Any:
    """Put a value through the conversions that `expression` makes of its innermost operand."""
    from pyslang import ConstantValue

    if expression.kind.name != "Conversion":
        return value
    value, before, after = (
        converted(value, expression.operand),
        expression.operand.type,
        expression.type,
    )
    if before.isEquivalent(after):
        return value
    if not before.isIntegral or not after.isIntegral:
        raise UnsupportedError(f"it converts {before} to {after} at a port or a call")
    bits = value.value.resize(before.bitWidth)
    if expression.conversionKind.name == "Propagated":
        bits.setSigned(after.isSigned)
    bits = bits.resize(after.bitWidth)
    bits.setSigned(after.isSigned)
    if not after.isFourState:
        bits.flattenUnknowns()
    return ConstantValue(bits)


def unconverted(expression: Any) -> Any:
    while expression.kind.name == "Conversion":
        expression = expression.operand
    return expression


def code_of(node: Any) -> str:
    node = unconverted(node)
    return " ".join(str(node.syntax or node.kind.name).split())[:80]
