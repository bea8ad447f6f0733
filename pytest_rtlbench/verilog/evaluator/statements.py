"""Turning slang's statements into Python functions that execute them.

slang executes a statement by itself where it can. It knows no nonblocking assignment, no static
variable, no task, and no function that uses the module's signals, so those are handled here.
"""

from collections.abc import Callable, Iterator
from itertools import count, product
from typing import Any

from pytest_rtlbench.verilog.evaluator.division import (
    is_from_another_scope,
    is_walked_call,
    slang_can_execute,
)
from pytest_rtlbench.verilog.evaluator.signals import (
    EndlessError,
    NoValueError,
    Signals,
    UnsupportedError,
    Update,
    code_of,
    converted,
    unconverted,
)
from pytest_rtlbench.verilog.parser import span_of
from pytest_rtlbench.verilog.uses import uses_of

# It gives None, or where execution goes on: "Break", "Continue", "Return" or a block's end.
Action = Callable[[], Any]
_MOST_TURNS, _CHARACTERS_IN_A_UNIT_OF_WORK = 1 << 16, 400


class Statements:
    """A maker of actions on one evaluation's signals."""

    def __init__(self, signals: Signals) -> None:
        self._signals, self._context = signals, signals.context
        # The subroutines whose bodies are being made, and the blocks with the jumps to their ends.
        self._calls: list[Any] = []
        self._blocks: list[tuple[Any, object]] = []

    def action(self, statement: Any) -> Action:
        if slang_can_execute(statement):
            return self._by_slang(statement)
        make = getattr(self, f"_{statement.kind.name.lower()}", None)
        if not make:
            raise UnsupportedError(f"it has the statement {code_of(statement)}")
        made: Action = make(statement)
        return made

    def expression(self, expression: Any) -> Action:
        """Make the action of an expression that stands as a statement."""
        signals, kind = self._signals, expression.kind.name
        if is_walked_call(expression):
            call = self._call(unconverted(expression))
            return lambda: call() and None
        if kind == "Call" and expression.isSystemCall and expression.subroutineName[0] == "$":
            raise UnsupportedError(f"it calls {expression.subroutineName}")
        if kind == "Assignment" and (
            expression.isNonBlocking
            or is_walked_call(expression.right)
            or is_from_another_scope(expression.right)
        ):
            return self._assignment(expression)
        if kind == "Assignment" and expression.timingControl:
            raise UnsupportedError("it has a delay")
        return lambda: signals.value_of(expression) and None

    def value(self, expression: Any) -> Callable[[], Any]:
        if is_walked_call(expression):
            call = self._call(unconverted(expression))
            return lambda: converted(call(), expression)
        if is_from_another_scope(expression):
            values, signal = self._signals.values, unconverted(expression).symbol
            return lambda: converted(values[signal], expression)
        value_of = self._signals.value_of
        return lambda: value_of(expression)

    def _by_slang(self, statement: Any) -> Action:
        from pyslang.ast import EvalResult

        execute, context, success = statement.eval, self._context, EvalResult.Success
        signals, (start, end) = self._signals, span_of(statement)
        work = (end - start) // _CHARACTERS_IN_A_UNIT_OF_WORK

        def run() -> Any:
            signals.work += work
            result = execute(context)
            if result is success:
                return None
            if result.name == "Fail":
                raise NoValueError(f"slang cannot execute {code_of(statement)}")
            return result.name

        return run

    def _assignment(self, assignment: Any) -> Action:
        value, left, timing = (
            self.value(assignment.right),
            assignment.left,
            assignment.timingControl,
        )
        place_of, targets = self._signals.place_of, tuple(uses_of(assignment).writes)
        if timing and not assignment.isNonBlocking:
            raise UnsupportedError("it has a delay")
        if not assignment.isNonBlocking:
            return lambda: place_of(left).store(value())
        signals, delay = self._signals, self._signals.delay_of(timing)
        return lambda: signals.pending[signals.now + delay].append(
            Update(place_of(left), value(), targets)
        )

    def _call(self, call: Any) -> Callable[[], Any]:
        """The body runs among the caller's variables, so that it sees the module's signals."""
        signals, subroutine = self._signals, call.subroutine
        if subroutine in self._calls:
            raise UnsupportedError(f"{subroutine.name} calls itself")
        self._calls.append(subroutine)
        body = self.action(subroutine.body)
        self._calls.pop()
        pairs = list(zip(subroutine.arguments, call.arguments, strict=True))
        if any(formal.direction.name == "Ref" for formal, _ in pairs):
            raise UnsupportedError(f"{subroutine.name} has a ref argument")
        inputs = {
            formal: self.value(actual if formal.direction.name == "In" else actual.left)
            for formal, actual in pairs
            if formal.direction.name != "Out"
        }
        outputs = [(formal, actual) for formal, actual in pairs if formal.direction.name != "In"]
        result = subroutine.returnValVar
        own = [*subroutine.arguments, *([result] if result else [])]
        for variable in own:
            signals.declare(variable)
        fresh = own if subroutine.defaultLifetime.name == "Automatic" else []

        def run() -> Any:
            given = [(formal, value()) for formal, value in inputs.items()]
            for variable in fresh:
                signals.declare(variable)
            for formal, value in given:
                signals.set(formal, value)
            body()
            for formal, actual in outputs:
                signals.place_of(actual.left).store(converted(signals.values[formal], actual.right))
            # A nonblocking assignment must keep this call's value, so it gets a copy.
            return result and _copy(signals.values[result])

        return run

    def _expressionstatement(self, statement: Any) -> Action:
        return self.expression(statement.expr)

    def _list(self, statement: Any) -> Action:
        actions = [self.action(each) for each in statement.list]

        def run() -> Any:
            for action in actions:
                if jump := action():
                    return jump
            return None

        return run

    def _block(self, statement: Any) -> Action:
        if statement.blockKind.name != "Sequential":
            raise UnsupportedError("it forks")
        own = object()
        self._blocks.append((statement.blockSymbol, own))
        body = self.action(statement.body)
        self._blocks.pop()
        if statement.blockSymbol is None:
            return body
        return lambda: None if (jump := body()) is own else jump

    def _disable(self, statement: Any) -> Action:
        jump = dict(self._blocks).get(statement.target.symbol)
        if not jump:
            raise UnsupportedError("it disables a block from outside")
        return lambda: jump

    def _return(self, statement: Any) -> Action:
        if not statement.expr:
            return lambda: "Return"
        value, result = self.value(statement.expr), self._calls[-1].returnValVar

        def run() -> str:
            self._signals.set(result, value())
            return "Return"

        return run

    def _variabledeclaration(self, statement: Any) -> Action:
        """A static variable gets its first value once, before the process ever runs."""
        variable = statement.symbol
        value = self.value(variable.initializer) if variable.initializer else None

        def start() -> None:
            if value:
                self._signals.set(variable, value())
            else:
                self._signals.declare(variable)

        if variable.lifetime.name == "Automatic":
            return start
        start()
        return lambda: None

    def _conditional(self, statement: Any) -> Action:
        if len(statement.conditions) > 1 or statement.conditions[0].pattern:
            raise UnsupportedError("it matches a pattern")
        condition, then = self.value(statement.conditions[0].expr), self.action(statement.ifTrue)
        otherwise = self.action(statement.ifFalse) if statement.ifFalse else lambda: None
        return lambda: then() if condition().isTrue() else otherwise()

    def _case(self, statement: Any) -> Action:
        chosen, kind = self.value(statement.expr), statement.condition.name
        if not statement.expr.type.isIntegral:
            raise UnsupportedError(f"it has a case over {statement.expr.type}")
        arms = [(item.expressions, self.action(item.stmt)) for item in statement.items]
        labels = [(self._label(each, kind), arm) for several, arm in arms for each in several]
        otherwise = self.action(statement.defaultCase) if statement.defaultCase else lambda: None

        def run() -> Any:
            value = chosen()
            for matches, arm in labels:
                if matches(value):
                    return arm()
            return otherwise()

        return run

    def _label(self, label: Any, kind: str) -> Callable[[Any], bool]:
        if label.kind.name == "ValueRange":
            low, high = self.value(label.left), self.value(label.right)
            return lambda value: (
                bool(low().value <= value.value) and bool(value.value <= high().value)
            )
        if not label.type.isIntegral:
            raise UnsupportedError(f"it has the case label {code_of(label)}")
        own = self.value(label)
        if kind == "Normal":
            return lambda value: bool(value == own())
        # The bits that match anything: in the label, and in the value.
        free = {"WildcardJustZ": ("z", "z"), "WildcardXOrZ": ("xz", "xz"), "Inside": ("xz", "")}[
            kind
        ]

        def matches(value: Any) -> bool:
            pairs = zip(bits_of(own()), bits_of(value), strict=True)
            return all(a == b or a in free[0] or b in free[1] for a, b in pairs)

        return matches

    def _forloop(self, loop: Any) -> Action:
        starts = [self.expression(each) for each in loop.initializers]
        steps = [self.expression(each) for each in loop.steps]
        goes_on = self.value(loop.stopExpr) if loop.stopExpr else None

        def turns() -> Iterator[None]:
            for start in starts:
                start()
            while not goes_on or goes_on().isTrue():
                yield
                for step in steps:
                    step()

        return self._loop(loop, turns)

    def _whileloop(self, loop: Any) -> Action:
        goes_on = self.value(loop.cond)
        return self._loop(loop, lambda: iter(lambda: goes_on().isTrue(), False))

    def _repeatloop(self, loop: Any) -> Action:
        times = self.value(loop.count)
        return self._loop(
            loop, lambda: iter(range(0 if (n := times()).hasUnknown() else int(n.value)))
        )

    def _foreachloop(self, loop: Any) -> Action:
        from pyslang import ConstantValue, SVInt

        dimensions = [each for each in loop.loopDims if each.loopVar]
        if not all(each.range for each in dimensions):
            raise UnsupportedError("it goes through an array of no fixed size")
        ranges = [_indices(each.range.left, each.range.right) for each in dimensions]

        def turns() -> Iterator[None]:
            for indices in product(*ranges):
                for dimension, index in zip(dimensions, indices, strict=True):
                    value = ConstantValue(SVInt(32, index % 2**32, True))
                    self._signals.set(dimension.loopVar, value)
                yield

        return self._loop(loop, turns)

    def _loop(self, loop: Any, turns: Callable[[], Iterator[object]]) -> Action:
        body = self.action(loop.body)

        def run() -> Any:
            for number, _ in zip(count(), turns()):
                self._signals.work += 1
                if number > _MOST_TURNS:
                    raise EndlessError("one of its loops does not end")
                if (jump := body()) and jump != "Continue":
                    return None if jump == "Break" else jump
            return None

        return run


def bits_of(value: Any) -> str:
    """Return an integer's bits as 0, 1, x and z, the highest first."""
    from pyslang import LiteralBase

    bits = value.value
    if bits.isSigned:
        bits.setSigned(False)
    return str(bits.toString(LiteralBase.Binary, False)).zfill(bits.bitWidth)


def _copy(value: Any) -> Any:
    from pyslang import ConstantValue, SVInt

    if not isinstance(value.value, SVInt):
        raise UnsupportedError("a function that uses the module's signals returns no integer")
    return ConstantValue(value.value)


def _indices(left: int, right: int) -> range:
    return range(left, right + 1) if left <= right else range(left, right - 1, -1)
