"""What a set of parameters makes of a module: which code is live, and whether it makes sense."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import elaborate, nodes_of

_COMPLAINTS = ("$error", "$fatal", "$finish", "$stop")
# slang only warns of these, but no one means a design to have them.
_NONSENSE = ("IndexOOB", "RangeOOB", "RangeWidthOOB", "RangeSelectReversed")


class Survey(NamedTuple):
    """One elaboration of a module."""

    # The branches and generate blocks that can be executed, and the ports wider than one bit.
    features: frozenset[object]
    # Errors, ranges such as [-1:0], and complaints of the design's own about its parameters.
    errors: int
    # The words of its largest memory.
    depth: int
    # For each counter, the largest constant that it is compared with or set to.
    counts: tuple[int, ...] = ()


class Parameter(NamedTuple):
    """One that can be set, and whose default does not follow from another."""

    name: str
    value: int | str
    is_one_bit: bool
    # The literals that the code compares it with.
    compared_with: tuple[int | str, ...]


@elaborates
def free_parameters(source: str, top: str) -> list[Parameter]:
    """Return the top module's parameters that can be set, and follow from no other.

    `source` must be free of macros.
    """
    compilation, found = elaborate(source, {}, top, lenient=True), []
    for instance in compilation.getRoot().topInstances:
        names = ("Equality", "Inequality", "LessThan", "GreaterThan")
        kinds = [f"{name}Expression" for name in (*names, "LessThanEqual", "GreaterThanEqual")]
        nodes = nodes_of(instance.definition.syntax, *kinds)
        pairs = [(node.left.getFirstToken().rawText, _plain_value(node.right)) for node in nodes]
        own = [each for each in instance.body.parameters if each.kind.name == "Parameter"]
        for each in own:
            if not each.isLocalParam and not _follows(each, {other.name for other in own}):
                literals = [value for name, value in pairs if name == each.name]
                found += _parameter(each, [value for value in literals if value is not None])
    return found


def _plain_value(syntax: Any) -> int | str | None:
    if syntax.kind.name == "StringLiteralExpression":
        return str(syntax.literal.rawText)
    return int(syntax.literal.value) if syntax.kind.name == "IntegerLiteralExpression" else None


def _follows(parameter: Any, others: set[str]) -> bool:
    from pyslang.ast import ExpressionKind

    named: list[Any] = []
    if parameter.initializer:
        parameter.initializer.visit(lookup_table={ExpressionKind.NamedValue: named.append})
    return any(each.symbol.name in others for each in named)


def _parameter(symbol: Any, literals: list[int | str]) -> list[Parameter]:
    from pyslang import SVInt

    written = getattr(getattr(symbol.syntax, "initializer", None), "expr", None)
    value = _plain_value(written) if written else None
    if not isinstance(value, str):
        number = symbol.value.value
        if isinstance(number, float) and number.is_integer():
            # A frequency is often written as 50e6.
            return [Parameter(symbol.name, int(number), False, ())]
        if not isinstance(number, SVInt) or number.hasUnknown or symbol.type.isEnum:
            return []
        value = int(number)
    alike = tuple(dict.fromkeys(each for each in literals if type(each) is type(value)))
    return [Parameter(symbol.name, value, symbol.type.bitWidth == 1, alike)]


@elaborates
def survey(source: str, top: str, parameters: Mapping[str, str]) -> Survey:
    """Return what these parameters make of the top module. `source` must be free of macros."""
    compilation = elaborate(source, parameters, top, lenient=True)
    errors = sum(
        each.isError() or any(name in str(each.code) for name in _NONSENSE)
        for each in compilation.getAllDiagnostics()
    )
    instances = compilation.getRoot().topInstances
    if not instances:
        return Survey(frozenset(), errors + 1, 0)
    walker = _Walker(instances[0])
    for port in (port for port in instances[0].body.portList if port.kind.name == "Port"):
        kind = port.type.canonicalType
        if kind.bitWidth > 1:
            walker.features.add(port.name)
        while kind.isPackedArray or kind.isUnpackedArray:
            errors += kind.hasFixedRange and not 0 <= kind.fixedRange.lower <= kind.fixedRange.upper
            kind = kind.elementType.canonicalType
    counts = tuple(walker.largest.get(path, 0) for path in sorted(walker.counters))
    return Survey(frozenset(walker.features), errors + walker.complaints, walker.depth, counts)


def _path(expression: Any) -> str:
    """Empty unless it is a whole signal."""
    while expression.kind.name == "Conversion":
        expression = expression.operand
    if expression.kind.name != "NamedValue" or expression.symbol.kind.name == "Parameter":
        return ""
    return str(expression.symbol.hierarchicalPath)


class _Walker:
    """A visitor of the code that the parameters leave live."""

    def __init__(self, top: Any) -> None:
        from pyslang.ast import EvalContext, ExpressionKind, StatementKind, SymbolKind

        self.features: set[object] = set()
        self.complaints = self.depth = 0
        # By their paths, the signals that 1 is added to or taken from, and each signal's constant.
        self.counters: set[str] = set()
        self.largest: dict[str, int] = {}
        self._context = EvalContext(top.body)
        # Whether the code at hand runs as the simulation starts, and does so in any case.
        self._is_initial = self._is_certain = False
        self._table = {
            SymbolKind.GenerateBlock: self._block,
            SymbolKind.ProceduralBlock: self._process,
            SymbolKind.Variable: self._variable,
            StatementKind.Conditional: lambda n: self._choice(n, n.ifTrue, n.ifFalse),
            StatementKind.ImmediateAssertion: self._assertion,
            StatementKind.Case: lambda n: self._uncertain([each.stmt for each in n.items]),
            ExpressionKind.ConditionalOp: lambda n: self._choice(n, n.left, n.right),
            ExpressionKind.Call: self._call,
            ExpressionKind.BinaryOp: self._operands,
            ExpressionKind.Assignment: self._operands,
            ExpressionKind.UnaryOp: self._step,
        }
        top.visit(lookup_table=self._table)

    def _block(self, block: Any) -> Any:
        from pyslang.ast import VisitAction

        if block.isUninstantiated:
            return VisitAction.Skip
        self.features.add(block.location.offset)
        return VisitAction.Advance

    def _process(self, process: Any) -> Any:
        from pyslang.ast import VisitAction

        self._is_initial = self._is_certain = process.procedureKind.name == "Initial"
        process.body.visit(lookup_table=self._table)
        self._is_initial = self._is_certain = False
        return VisitAction.Skip

    def _variable(self, variable: Any) -> None:
        kind = variable.type.canonicalType
        if kind.isUnpackedArray and kind.hasFixedRange:
            self.depth = max(self.depth, kind.fixedRange.width)

    def _call(self, call: Any) -> None:
        self.complaints += self._is_certain and call.subroutineName in _COMPLAINTS

    def _step(self, node: Any) -> None:
        if "crement" in node.op.name:
            self.counters.add(_path(node.operand))

    def _operands(self, node: Any) -> None:
        from pyslang import SVInt

        operator = node.op.name if node.op else "Assignment"
        for signal, other in ((node.left, node.right), (node.right, node.left)):
            value = other.eval(self._context).value if (path := _path(signal)) else None
            if not isinstance(value, SVInt) or value.hasUnknown:
                continue
            if operator in ("Add", "Subtract") and int(value) == 1:
                self.counters.add(path)
            elif operator == "Assignment" or operator.endswith(("quality", "Than", "ThanEqual")):
                # A count of -1 is the longest of all.
                number = int(value) % 2**other.type.bitWidth
                self.largest[path] = max(self.largest.get(path, 0), number)

    def _assertion(self, assertion: Any) -> Any:
        self.complaints += self._is_certain and self._truth(assertion.cond) is False
        return self._uncertain([])

    def _choice(self, node: Any, if_true: Any, if_false: Any) -> Any:
        from pyslang.ast import VisitAction

        truth = self._truth(node.conditions[0].expr)
        if truth is None:
            node.conditions[0].expr.visit(lookup_table=self._table)
        arms = {True: if_true, False: if_false}
        live = {way: arm for way, arm in arms.items() if arm and truth in (way, None)}
        if not self._is_initial:
            self.features.update((node.sourceRange.start.offset, way) for way in live)
        if truth is None:
            return self._uncertain(list(live.values()))
        for arm in live.values():
            arm.visit(lookup_table=self._table)
        return VisitAction.Skip

    def _uncertain(self, parts: list[Any]) -> Any:
        from pyslang.ast import VisitAction

        before, self._is_certain = self._is_certain, False
        for part in parts:
            part.visit(lookup_table=self._table)
        self._is_certain = before
        return VisitAction.Skip

    def _truth(self, condition: Any) -> bool | None:
        """None unless the parameters alone decide it."""
        operator = condition.op.name if condition.kind.name in ("BinaryOp", "UnaryOp") else ""
        if operator in ("LogicalAnd", "LogicalOr"):
            sides = {self._truth(condition.left), self._truth(condition.right)}
            deciding = operator == "LogicalOr"
            if deciding in sides:
                return deciding
            return None if None in sides else not deciding
        if operator == "LogicalNot":
            inner = self._truth(condition.operand)
            return None if inner is None else not inner
        value = condition.eval(self._context)
        return bool(value.isTrue()) if value.isTrue() or value.isFalse() else None
