"""Which signals of a design can change, and which of its code can reach an output.

Every signal starts as a constant. The code is run over and over with x for "may be either", so a
branch that the parameters switch off stays dead, and what only it sets stays constant.
"""

from typing import Any, NamedTuple

_SIGNALS = ("Variable", "Net", "FormalArgument")
_STEPS = ("Preincrement", "Predecrement", "Postincrement", "Postdecrement")
# With an x among their operands, these give a definite answer that means nothing.
_BLIND_TO_X = ("CaseEquality", "CaseInequality", "WildcardEquality", "WildcardInequality")
_WIDEST_TRACKED = 1024
_FIRST_ROUNDS, _MOST_ROUNDS = 3, 200


class Write(NamedTuple):
    """An assignment that can be executed."""

    targets: set[str]
    # slang's node for the whole assignment, where it has one, and the expressions that it reads.
    node: Any
    sources: list[Any]
    # The `if`s, cases, loops and events around it that can go either way.
    controls: tuple[Any, ...]


class Dataflow:
    """One elaborated top module. Signals are named by their hierarchical paths."""

    def __init__(self, top: Any) -> None:
        from pyslang.ast import EvalContext, EvalFlags

        self._context = EvalContext(top.body, EvalFlags.IsScript)
        self._context.pushEmptyFrame()
        # For each signal that is ever set, its bits: 0, 1, or x where it can be either.
        self.values: dict[str, str] = {}
        self._facts: dict[int, tuple[Any, bool]] = {}
        self._tested: dict[int, tuple[Any, set[str]]] = {}
        # The variables that only count the turns of loops.
        self.loop_counters: set[str] = set()
        self._known: dict[str, Any] = {}
        # The words of arrays that are only set at constant indices, and the other arrays.
        self._words: dict[tuple[str, str], str] = {}
        self._mixed: set[str] = set()
        self._calls: list[str] = []
        self.writes: list[Write] = []
        # False if slang could not make sense of some code, so that nothing here can be relied on.
        self.is_whole = True
        ports = [port for port in top.body.portList if port.kind.name == "Port"]
        for number in range(_MOST_ROUNDS):
            if number < _FIRST_ROUNDS:
                # A signal that is read before it is set is taken for 0, which must not stick.
                self.values, self._set_words = {}, set[tuple[str, str]]()
            elif number == _FIRST_ROUNDS:
                for path in self._known.keys() - self.values.keys():
                    self._store(self._known[path], "x" * self._known[path].type.bitWidth)
            for port in ports:
                if port.direction.name != "Out":
                    self._join(port.internalSymbol, None)
            before, self.writes = (dict(self.values), dict(self._words), len(self._mixed)), []
            self._scope(top.body)
            if number >= _FIRST_ROUNDS and before == (self.values, self._words, len(self._mixed)):
                break
        outputs = [port.internalSymbol for port in ports if port.direction.name != "In"]
        self.observable = self._upstream({symbol.hierarchicalPath for symbol in outputs})

    def value(self, expression: Any) -> str | None:
        """Its bits, or None if nothing is known of them."""
        from pyslang import LiteralBase, SVInt

        self.is_whole &= not expression.bad
        if (word := self._word(expression)) and word[0] not in self._mixed:
            return self._words.get(word) or "0" * expression.type.bitWidth
        if expression.bad or not expression.type.isIntegral or self._is_opaque(expression):
            return None
        found = expression.eval(self._context).value
        if not isinstance(found, SVInt):
            return None
        found.setSigned(False)
        bits: str = found.toString(LiteralBase.Binary, False)
        return bits.replace("z", "x").zfill(expression.type.bitWidth)

    def truth(self, expression: Any) -> bool | None:
        bits = self.value(expression)
        if bits is None or ("x" in bits and "1" not in bits):
            return None
        return "1" in bits

    def is_constant(self, expression: Any) -> bool:
        return "x" not in (self.value(expression) or "x")

    def live_parts(self, expression: Any) -> list[Any]:
        """The expression and its parts, down to those that are constant, without dead arms."""
        from pyslang.ast import VisitAction

        parts: list[Any] = []
        if isinstance(expression, _Named):
            return parts

        def visit(node: Any) -> Any:
            if not str(node.kind).startswith("ExpressionKind"):
                return VisitAction.Advance
            if node.kind.name == "ConditionalOp":
                chosen = self.truth(node.conditions[0].expr)
                if chosen is not None:
                    (node.left if chosen else node.right).visit(visit)
                    return VisitAction.Skip
            parts.append(node)
            return VisitAction.Skip if self.is_constant(node) else VisitAction.Advance

        expression.visit(visit)
        return parts

    def reads(self, write: Write) -> set[str]:
        """The signals that decide what it assigns, and whether it is executed."""
        for control in write.controls:
            if id(control) not in self._tested:
                self._tested[id(control)] = (
                    control,
                    set().union(*map(self._reads, tested_by(control))),
                )
        tested = (self._tested[id(control)][1] for control in write.controls)
        return set().union(*map(self._reads, write.sources), *tested)

    def downstream(self, signals: set[str], writes: list[Write]) -> set[str]:
        """The signals that these reach through one or more of `writes`."""
        feeds: dict[str, set[str]] = {}
        for write in writes:
            for source in self.reads(write):
                feeds.setdefault(source, set()).update(write.targets)
        return _reached(signals, feeds)

    def never_changes(self, write: Write) -> bool:
        """Whether all that it sets is constant in any case."""
        return not any("x" in self.values.get(target, "x") for target in write.targets)

    def undriven(self) -> set[str]:
        """The signals that an output depends on, and that nothing sets."""
        return (self.observable & self._known.keys()) - self.values.keys()

    def _upstream(self, outputs: set[str]) -> set[str]:
        needs: dict[str, set[str]] = {}
        for write in self.writes:
            reads = self.reads(write)
            for target in write.targets:
                needs.setdefault(target, set()).update(reads)
        return outputs | _reached(outputs, needs)

    def _reads(self, expression: Any) -> set[str]:
        if isinstance(expression, _Named):
            return {expression.symbol.hierarchicalPath}
        found = set()
        for part in self.live_parts(expression):
            if _is_signal(part):
                found.add(part.symbol.hierarchicalPath)
            elif part.kind.name == "Call" and not part.isSystemCall:
                inside = f"{part.subroutine.hierarchicalPath}."
                found |= {path for path in self.values if path.startswith(inside)}
        return found

    def _is_opaque(self, expression: Any) -> bool:
        """Whether evaluating it with x would not be sound. Its signals are given first values."""
        if id(expression) not in self._facts:
            nodes: list[Any] = []
            expression.visit(nodes.append)
            signals = [node.symbol for node in nodes if _is_signal(node)]
            for symbol in signals:
                if symbol.hierarchicalPath not in self._known and _is_tracked(symbol):
                    self._store(symbol, "0" * symbol.type.bitWidth)
            is_opaque = bool(signals) and any(map(_is_blind_to_x, nodes))
            # The node is kept, so that no other takes its id.
            self._facts[id(expression)] = expression, is_opaque
        return self._facts[id(expression)][1]

    def _store(self, symbol: Any, bits: str) -> None:
        from pyslang import ConstantValue, SVInt

        self._known[symbol.hierarchicalPath] = symbol
        base = "sb" if symbol.type.isSigned else "b"
        self._context.createLocal(symbol, ConstantValue(SVInt(f"{len(bits)}'{base}{bits}")))

    def _join(self, symbol: Any, bits: str | None) -> None:
        """Take note that the signal can have these bits."""
        path = symbol.hierarchicalPath
        if not _is_tracked(symbol):
            self.values[path] = "x"
            self._mixed.add(path)
            return
        width = symbol.type.bitWidth
        new = bits if bits and len(bits) == width else "x" * width
        if (old := self.values.get(path)) != new:
            self.values[path] = _either(old or new, new)
            self._store(symbol, self.values[path])

    def _is_literal(self, expression: Any) -> bool:
        return not any(map(_is_signal, self.live_parts(expression)))

    def _word(self, expression: Any) -> tuple[str, str] | None:
        """The array and the index, if it is one word of an array at a constant index."""
        if expression.kind.name != "ElementSelect" or not _is_signal(expression.value):
            return None
        if not expression.value.type.isUnpackedArray or not expression.type.isIntegral:
            return None
        index = self.value(expression.selector) or "x"
        return (
            None if "x" in index else (expression.value.symbol.hierarchicalPath, index.lstrip("0"))
        )

    def _assign(self, target: Any, bits: str | None) -> tuple[set[str], list[Any]]:
        """Returns the signals that were set, and the indices that chose their parts."""
        signals: set[str] = set()
        indices: list[Any] = []
        if word := self._word(target):
            width = target.type.bitWidth
            new = bits if bits and len(bits) == width else "x" * width
            self._words[word] = _either(self._words[word], new) if word in self._set_words else new
            self._set_words.add(word)
            self.values[word[0]] = "x"
            return {word[0]}, []
        is_concatenation = target.kind.name == "Concatenation"
        for part in target.operands if is_concatenation else [target]:
            is_whole = not is_concatenation
            while part.kind.name in ("ElementSelect", "RangeSelect", "MemberAccess"):
                indices += [
                    getattr(part, name) for name in ("selector", "left") if hasattr(part, name)
                ]
                part, is_whole = part.value, False
            if _is_signal(part):
                own = bits
                if not is_whole:
                    # Where the part lies does not matter if all its bits are alike.
                    own = bits[0] * part.type.bitWidth if bits and len(set(bits)) == 1 else None
                self._join(part.symbol, own)
                signals.add(part.symbol.hierarchicalPath)
        return signals, indices

    def _scope(self, scope: Any) -> None:
        for member in scope:
            kind = member.kind.name
            if kind in ("GenerateBlock", "GenerateBlockArray", "InstanceArray", "StatementBlock"):
                if not getattr(member, "isUninstantiated", False):
                    self._scope(member)
            elif kind in ("Variable", "Net") and member.initializer:
                self._connect(member, member.initializer)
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
                    self.writes.append(Write(self._assign(pin.left, None)[0], None, inputs, ()))

    def _connect(self, symbol: Any, expression: Any) -> None:
        self._calls_in(expression, ())
        self._join(symbol, self.value(expression))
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
                targets, _ = self._assign(outer, self.values[inner.hierarchicalPath])
                self.writes.append(Write(targets, None, [_Named(inner)], ()))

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
                self._join(variable, None)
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
            if bits and set(bits) == {"x"} and self._is_literal(expression.right):
                # It says that any value will do, and not that the signal moves.
                return
            targets, indices = self._assign(expression.left, bits)
            self.writes.append(Write(targets, expression, [expression.right, *indices], controls))
        elif expression.kind.name == "UnaryOp" and expression.op.name in _STEPS:
            targets, indices = self._assign(expression.operand, None)
            self.writes.append(Write(targets, None, indices, controls))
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
                self._join(formal, None)
                if actual.kind.name == "Assignment":
                    targets, _ = self._assign(actual.left, None)
                    self.writes.append(Write(targets, None, [_Named(formal)], controls))
                else:
                    self.writes.append(Write({formal.hierarchicalPath}, None, [actual], controls))
            self._calls.append(call.subroutine.hierarchicalPath)
            self._statement(call.subroutine.body, controls)
            self._calls.pop()


class _Named(NamedTuple):
    """A signal as a source, where slang has no expression for it."""

    symbol: Any


def tested_by(control: Any) -> list[Any]:
    """The expressions that an `if`, a case, a loop or an event control looks at."""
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


def _reached(start: set[str], edges: dict[str, set[str]]) -> set[str]:
    reached: set[str] = set()
    pending = list(start)
    while pending:
        new = edges.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    return reached


def _either(one: str, other: str) -> str:
    return "".join(a if a == b else "x" for a, b in zip(one, other, strict=True))


def _is_signal(node: Any) -> bool:
    return (
        node.kind.name in ("NamedValue", "HierarchicalValue") and node.symbol.kind.name in _SIGNALS
    )


def _is_tracked(symbol: Any) -> bool:
    return bool(symbol.type.isIntegral and symbol.type.bitWidth <= _WIDEST_TRACKED)


def _is_blind_to_x(node: Any) -> bool:
    kind = node.kind.name
    if kind == "BinaryOp":
        return node.op.name in _BLIND_TO_X
    if kind == "Conversion":
        return bool(not node.type.isFourState and node.operand.type.isFourState)
    if kind == "Call":
        return node.subroutineName not in ("$signed", "$unsigned", "$clog2", "$bits")
    return kind in ("Assignment", "Inside", "HierarchicalValue")
