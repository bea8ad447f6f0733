"""What is known of each signal's bits, and of expressions over them. x means "may be either"."""

from typing import Any, NamedTuple

_SIGNALS = ("Variable", "Net", "FormalArgument")
# With an x among their operands, these give a definite answer that means nothing.
_BLIND_TO_X = ("CaseEquality", "CaseInequality", "WildcardEquality", "WildcardInequality")
_WIDEST_TRACKED = 1024
# The standard's functions that ask about the type of their first argument.
_TYPE_QUERIES = (
    *("$bits", "$typename", "$dimensions", "$unpacked_dimensions"),
    *("$size", "$left", "$right", "$low", "$high", "$increment"),
)


class NamedSignal(NamedTuple):
    """A signal as a source, where slang has no expression for it."""

    symbol: Any


class Values:
    """The bits that the signals of one elaborated top module can have, by hierarchical path."""

    def __init__(self, top: Any) -> None:
        from pyslang.ast import EvalContext, EvalFlags

        self._context = EvalContext(top.body, EvalFlags.IsScript)
        self._context.pushEmptyFrame()
        # For each signal that is ever set, its bits: 0, 1, or x where it can be either.
        self.values: dict[str, str] = {}
        # False if slang could not make sense of some code, so that nothing here can be relied on.
        self.is_whole = True
        self._facts: dict[int, tuple[Any, bool]] = {}
        # The signals that have been read or set.
        self._known: dict[str, Any] = {}
        # The bits that expressions are evaluated with, which at first are only guesses.
        self._stored: dict[str, str] = {}
        # The words of arrays that are only set at constant indices, and the other arrays.
        self._words: dict[tuple[str, str], str] = {}
        self._set_words: set[tuple[str, str]] = set()
        self._mixed: set[str] = set()

    def snapshot(self) -> object:
        """Return a copy of what is known, to tell whether a later round has changed it."""
        return dict(self.values), dict(self._words), len(self._mixed)

    def start_over(self) -> None:
        """Mark all signals as not set. Their values serve as guesses until they are set again."""
        self.values, self._set_words = {}, set()

    def unset(self) -> set[str]:
        """Return the signals that are read and never set."""
        return self._known.keys() - self.values.keys()

    def forget_guesses(self) -> None:
        """Make each signal unknown that is read and never set."""
        for path in self.unset():
            self._store(self._known[path], "x" * self._known[path].type.bitWidth)

    def value(self, expression: Any) -> str | None:
        """Return an expression's bits, or None if nothing is known of them."""
        from pyslang import LiteralBase, SVInt

        self.is_whole &= not expression.bad
        if (word := self._word(expression)) and word[0] not in self._mixed:
            return self._words.get(word) or "0" * expression.type.bitWidth
        if expression.bad or not expression.type.isIntegral:
            return None
        if self._is_opaque(expression):
            return self._value_by_parts(expression)
        found = expression.eval(self._context).value
        if not isinstance(found, SVInt):
            return None
        found.setSigned(False)
        bits: str = found.toString(LiteralBase.Binary, False)
        return bits.replace("z", "x").zfill(expression.type.bitWidth)

    def _value_by_parts(self, expression: Any) -> str | None:
        """Give what a constant operand decides, where the whole cannot be evaluated."""
        kind, width = expression.kind.name, expression.type.bitWidth
        operator = expression.op.name if kind in ("BinaryOp", "UnaryOp") else ""
        if is_signal(expression):
            bits = self._stored.get(path_of(expression), "")
            return bits if len(bits) == width else None
        if kind == "Conversion" and expression.operand.type.bitWidth == width:
            return self.value(expression.operand)
        if kind == "ConditionalOp":
            if (truth := self.truth(expression.conditions[0].expr)) is not None:
                return self.value(expression.left if truth else expression.right)
        elif operator in ("LogicalAnd", "LogicalOr"):
            sides, deciding = (
                {self.truth(expression.left), self.truth(expression.right)},
                operator == "LogicalOr",
            )
            if deciding in sides or None not in sides:
                return str(int((deciding in sides) == deciding))
        elif operator == "LogicalNot" and (truth := self.truth(expression.operand)) is not None:
            return str(int(not truth))
        return None

    def truth(self, expression: Any) -> bool | None:
        """Return whether an expression is true, or None if it can go either way."""
        bits = self.value(expression)
        if bits is None or ("x" in bits and "1" not in bits):
            return None
        return "1" in bits

    def is_constant(self, expression: Any) -> bool:
        """Return whether all bits of an expression are known."""
        return "x" not in (self.value(expression) or "x")

    def live_parts(self, expression: Any) -> list[Any]:
        """Return an expression and its parts, down to the constant ones, without dead arms."""
        from pyslang.ast import VisitAction

        parts: list[Any] = []
        if isinstance(expression, NamedSignal):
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

    def _is_opaque(self, expression: Any) -> bool:
        """Whether evaluating it with x would not be sound. Its signals are given first values."""
        if id(expression) not in self._facts:
            nodes = _evaluated_nodes(expression)
            signals = [symbol_of(node) for node in nodes if is_signal(node)]
            for symbol in signals:
                if symbol.hierarchicalPath not in self._known and _is_tracked(symbol):
                    self._store(symbol, "0" * symbol.type.bitWidth)
            is_opaque = bool(signals) and any(map(_is_blind_to_x, nodes))
            # The node is kept, so that no other takes its id.
            self._facts[id(expression)] = expression, is_opaque
        return self._facts[id(expression)][1]

    def _store(self, symbol: Any, bits: str) -> None:
        from pyslang import ConstantValue, SVInt

        self._known[symbol.hierarchicalPath], self._stored[symbol.hierarchicalPath] = symbol, bits
        base = "sb" if symbol.type.isSigned else "b"
        self._context.createLocal(symbol, ConstantValue(SVInt(f"{len(bits)}'{base}{bits}")))

    def join(self, symbol: Any, bits: str | None) -> None:
        """Record that the signal can also have these bits. None stands for any bits."""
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

    def is_literal(self, expression: Any) -> bool:
        """Return whether no signal stands in the live parts of an expression."""
        return not any(map(is_signal, self.live_parts(expression)))

    def _word(self, expression: Any) -> tuple[str, str] | None:
        """The array and the index, if it is one word of an array at a constant index."""
        if expression.kind.name != "ElementSelect" or not is_signal(expression.value):
            return None
        if not expression.value.type.isUnpackedArray or not expression.type.isIntegral:
            return None
        index = self.value(expression.selector) or "x"
        return None if "x" in index else (path_of(expression.value), index.lstrip("0"))

    def assign(self, target: Any, bits: str | None) -> tuple[set[str], list[Any]]:
        """Record an assignment. Return the signals set, and the indices that chose their parts."""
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
            if is_signal(part):
                own = bits
                if not is_whole:
                    # Where the part lies does not matter if all its bits are alike.
                    own = bits[0] * part.type.bitWidth if bits and len(set(bits)) == 1 else None
                self.join(symbol_of(part), own)
                signals.add(path_of(part))
        return signals, indices


def _either(one: str, other: str) -> str:
    return "".join(a if a == b else "x" for a, b in zip(one, other, strict=True))


def is_signal(node: Any) -> bool:
    """Return whether an expression names a whole variable, net or argument."""
    return (symbol := symbol_of(node)) is not None and symbol.kind.name in _SIGNALS


def symbol_of(node: Any) -> Any:
    """Return what an expression names, or None. For a modport's port that is the signal behind."""
    if node.kind.name not in ("NamedValue", "HierarchicalValue"):
        return None
    symbol = node.symbol
    return symbol.internalSymbol if symbol.kind.name == "ModportPort" else symbol


def path_of(node: Any) -> str:
    """Return the hierarchical path of the signal that an expression names."""
    return str(symbol_of(node).hierarchicalPath)


def is_type_query(node: Any) -> bool:
    """Return whether a node is a call such as `$bits(y)`, which names a signal and reads none."""
    if node.kind.name != "Call" or node.subroutineName not in _TYPE_QUERIES:
        return False
    subject, *dimension = node.arguments
    is_chosen = any(is_signal(part) for each in dimension for part in _evaluated_nodes(each))
    return bool(subject.type.isFixedSize) and not is_chosen


def _evaluated_nodes(expression: Any) -> list[Any]:
    from pyslang.ast import VisitAction

    nodes = []

    def visit(node: Any) -> Any:
        if is_type_query(node):
            return VisitAction.Skip
        nodes.append(node)
        return VisitAction.Advance

    expression.visit(visit)
    return nodes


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
