"""Which signals of a design can change, and which of its code can reach an output.

Every signal starts as a constant. The code is run over and over with x for "may be either", so a
branch that the parameters switch off stays dead, and what only it sets stays constant.
"""

from typing import Any, NamedTuple

from pytest_rtlbench.verilog.values import NamedSignal, Values, is_signal, path_of

_STEPS = ("Preincrement", "Predecrement", "Postincrement", "Postdecrement")
_FIRST_ROUNDS, _MOST_ROUNDS = 3, 200


class Write(NamedTuple):
    """An assignment that can be executed."""

    targets: set[str]
    # slang's node for the whole assignment, where it has one, and the expressions that it reads.
    node: Any
    sources: list[Any]
    # The `if`s, cases, loops and events around it that can go either way.
    controls: tuple[Any, ...]
    # Whether it is a ++ or a --.
    is_step: bool = False
    # The expression that is set, where there is one.
    left: Any = None


class Dataflow(Values):
    """One elaborated top module, with the assignments that can be executed in it."""

    def __init__(self, top: Any) -> None:
        super().__init__(top)
        self.writes: list[Write] = []
        # The variables that only count the turns of loops.
        self.loop_counters: set[str] = set()
        self._tested: dict[int, tuple[Any, set[str]]] = {}
        self._calls: list[str] = []
        ports = [port for port in top.body.portList if port.kind.name == "Port"]
        for number in range(_MOST_ROUNDS):
            if number < _FIRST_ROUNDS:
                # A signal that is read before it is set is taken for 0, which must not stick.
                self.start_over()
            elif number == _FIRST_ROUNDS:
                self.forget_guesses()
            for port in ports:
                if port.direction.name != "Out":
                    self.join(port.internalSymbol, None)
            before, self.writes = self.snapshot(), []
            self._scope(top.body)
            if number >= _FIRST_ROUNDS and before == self.snapshot():
                break
        outputs = [port.internalSymbol for port in ports if port.direction.name != "In"]
        self.outputs: set[str] = {symbol.hierarchicalPath for symbol in outputs}
        self.observable = self._upstream(self.outputs)

    def reads(self, write: Write) -> set[str]:
        """Return the signals that decide what a write assigns, and whether it is executed."""
        for control in write.controls:
            if id(control) not in self._tested:
                self._tested[id(control)] = (
                    control,
                    set().union(*map(self._reads, tested_by(control))),
                )
        tested = (self._tested[id(control)][1] for control in write.controls)
        return set().union(*map(self._reads, write.sources), *tested)

    def downstream(self, signals: set[str], writes: list[Write]) -> set[str]:
        """Return the signals that these reach through one or more of `writes`."""
        feeds: dict[str, set[str]] = {}
        for write in writes:
            for source in self.reads(write):
                feeds.setdefault(source, set()).update(write.targets)
        return reached(signals, feeds)

    def never_changes(self, write: Write) -> bool:
        """Return whether all that a write sets is constant in any case."""
        return not any("x" in self.values.get(target, "x") for target in write.targets)

    def undriven(self) -> set[str]:
        """Return the signals that an output depends on, and that nothing sets."""
        return self.observable & self.unset()

    def _upstream(self, outputs: set[str]) -> set[str]:
        needs: dict[str, set[str]] = {}
        for write in self.writes:
            reads = self.reads(write)
            for target in write.targets:
                needs.setdefault(target, set()).update(reads)
        return outputs | reached(outputs, needs)

    def _reads(self, expression: Any) -> set[str]:
        if isinstance(expression, NamedSignal):
            return {expression.symbol.hierarchicalPath}
        found = set()
        for part in self.live_parts(expression):
            if is_signal(part):
                found.add(path_of(part))
            elif part.kind.name == "Call" and not part.isSystemCall:
                inside = f"{part.subroutine.hierarchicalPath}."
                found |= {path for path in self.values if path.startswith(inside)}
        return found

    def _scope(self, scope: Any) -> None:
        for member in scope:
            kind = member.kind.name
            if kind in ("GenerateBlock", "GenerateBlockArray", "InstanceArray", "StatementBlock"):
                if not getattr(member, "isUninstantiated", False):
                    self._scope(member)
            elif kind in ("Variable", "Net") and member.initializer:
                self._connect(member, member.initializer)
            elif kind == "Port" and member.direction.name == "Out" and member.initializer:
                # slang keeps a first value that the header gives with the port.
                self._connect(member.internalSymbol, member.initializer)
            elif kind == "ContinuousAssign":
                self._expression(member.assignment, ())
            elif kind == "ProceduralBlock":
                self._statement(member.body, ())
            elif kind == "UninstantiatedDef":
                self.is_whole = False
            elif kind == "Instance":
                self._instance(member)
            elif kind == "PrimitiveInstance":
                pins = list(member.portConnections)
                for pin in (pin for pin in pins if pin.kind.name == "Assignment"):
                    inputs = [each for each in pins if each.kind.name != "Assignment"]
                    self.writes.append(Write(self.assign(pin.left, None)[0], None, inputs, ()))

    def _connect(self, symbol: Any, expression: Any) -> None:
        self._calls_in(expression, ())
        self.join(symbol, self.value(expression))
        self.writes.append(Write({symbol.hierarchicalPath}, symbol, [expression], ()))

    def _instance(self, instance: Any) -> None:
        outputs = []
        for connection in instance.portConnections:
            inner, outer = getattr(connection.port, "internalSymbol", None), connection.expression
            if not inner or not outer:
                continue
            if outer.kind.name == "Assignment":
                outputs.append((inner, outer.left))
            else:
                self._connect(inner, outer)
        self._scope(instance.body)
        for inner, outer in outputs:
            if inner.hierarchicalPath in self.values:
                targets, _ = self.assign(outer, self.values[inner.hierarchicalPath])
                self.writes.append(Write(targets, None, [NamedSignal(inner)], (), left=outer))

    def _statement(self, statement: Any, controls: tuple[Any, ...]) -> None:
        kind = statement.kind.name
        if kind == "Invalid":
            self.is_whole = False
        elif kind == "List":
            for each in statement.list:
                self._statement(each, controls)
        elif kind == "Block":
            self._statement(statement.body, controls)
        elif kind == "Timed":
            self._statement(statement.stmt, (*controls, statement.timing))
        elif kind == "ExpressionStatement":
            self._expression(statement.expr, controls)
        elif kind == "Return" and statement.expr and self._calls:
            self.values[f"{self._calls[-1]}.return"] = "x"
            self.writes.append(
                Write({f"{self._calls[-1]}.return"}, None, [statement.expr], controls)
            )
        elif kind == "Conditional":
            self._calls_in(statement.conditions[0].expr, controls)
            truth = self.truth(statement.conditions[0].expr)
            inside = (*controls, statement) if truth is None else controls
            if truth is not False:
                self._statement(statement.ifTrue, inside)
            if truth is not True and statement.ifFalse:
                self._statement(statement.ifFalse, inside)
        elif kind == "Case":
            self._case(statement, controls)
        elif kind.endswith("Loop"):
            for variable in getattr(statement, "loopVars", ()):
                self.join(variable, None)
            for step in (*getattr(statement, "initializers", ()), *getattr(statement, "steps", ())):
                self._expression(step, controls)
                self.loop_counters |= self.writes[-1].targets if self.writes else set()
            self._statement(statement.body, (*controls, statement))

    def _case(self, statement: Any, controls: tuple[Any, ...]) -> None:
        chosen = self.value(statement.expr)
        for item in statement.items:
            for label in map(self.value, item.expressions):
                pairs = zip(chosen or "", label or "", strict=False)
                if not any({a, b} == {"0", "1"} for a, b in pairs):
                    self._statement(item.stmt, (*controls, statement))
                    break
        if statement.defaultCase:
            self._statement(statement.defaultCase, (*controls, statement))

    def _expression(self, expression: Any, controls: tuple[Any, ...]) -> None:
        if expression.bad:
            self.is_whole = False
        elif expression.kind.name == "Assignment":
            self._calls_in(expression.right, controls)
            bits = None if expression.isCompound else self.value(expression.right)
            if bits and set(bits) == {"x"} and self.is_literal(expression.right):
                # It says that any value will do, and not that the signal moves.
                return
            targets, indices = self.assign(expression.left, bits)
            sources = [expression.right, *indices]
            self.writes.append(Write(targets, expression, sources, controls, left=expression.left))
        elif expression.kind.name == "UnaryOp" and expression.op.name in _STEPS:
            targets, indices = self.assign(expression.operand, None)
            step = Write(targets, None, indices, controls, is_step=True, left=expression.operand)
            self.writes.append(step)
        else:
            self._calls_in(expression, controls)

    def _calls_in(self, expression: Any, controls: tuple[Any, ...]) -> None:
        from pyslang.ast import ExpressionKind

        calls: list[Any] = []
        expression.visit(lookup_table={ExpressionKind.Call: calls.append})
        for call in calls:
            if call.isSystemCall or call.subroutine.hierarchicalPath in self._calls:
                continue
            for formal, actual in zip(call.subroutine.arguments, call.arguments, strict=False):
                self.join(formal, None)
                if actual.kind.name == "Assignment":
                    targets, _ = self.assign(actual.left, None)
                    self.writes.append(Write(targets, None, [NamedSignal(formal)], controls))
                else:
                    self.writes.append(Write({formal.hierarchicalPath}, None, [actual], controls))
            self._calls.append(call.subroutine.hierarchicalPath)
            self._statement(call.subroutine.body, controls)
            self._calls.pop()


def tested_by(control: Any) -> list[Any]:
    """Return the expressions that an `if`, a case, a loop or an event control looks at."""
    kind = control.kind.name
    if kind == "Conditional":
        return [control.conditions[0].expr]
    if kind == "Case":
        return [control.expr, *(label for item in control.items for label in item.expressions)]
    if kind == "EventList":
        return [each for event in control.events for each in tested_by(event)]
    if kind == "SignalEvent":
        return [control.expr] if control.edge.name != "None_" else []
    found = (getattr(control, name, None) for name in ("stopExpr", "cond", "count"))
    return [each for each in found if each]


def reached(start: set[str], edges: dict[str, set[str]]) -> set[str]:
    """Return what one or more edges lead to from `start`."""
    found: set[str] = set()
    pending = list(start)
    while pending:
        new = edges.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
