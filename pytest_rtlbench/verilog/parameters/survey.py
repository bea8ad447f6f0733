"""What a set of parameters makes of a module: which code is live, and whether it makes sense."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.values import symbol_of
from pytest_rtlbench.verilog.wrapper import INSTANCE, design_in, elaborate_design

_COMPLAINTS = ("$error", "$fatal", "$finish", "$stop")
# slang only warns of these, but no one means a design to have them.
_NONSENSE = ("IndexOOB", "RangeOOB", "RangeWidthOOB", "RangeSelectReversed")
_TRUNCATIONS = ("(WidthTruncate)", "(PortWidthTruncate)")
_MISFITS = (*_TRUNCATIONS, "(WidthExpand)", "(PortWidthExpand)")


class Survey(NamedTuple):
    """One elaboration of a module."""

    # The branches and generate blocks that can be executed, and the ports wider than one bit.
    features: frozenset[object] = frozenset()
    # Errors, ports such as [-1:0], and complaints of the design's own about its parameters.
    errors: int = 0
    # The words of its largest memory.
    depth: int = 0
    # For each counter, the largest constant that it is compared with or set to.
    counts: tuple[int, ...] = ()
    # The inner signals with a range such as [-1:0], which does no harm where they are not used.
    empty_ranges: int = 0
    # In a module with interfaces, the assignments whose sides differ in width.
    misfits: int = 0
    # By their paths from the module, the value of each parameter and the type of each signal.
    values: Mapping[str, str] = {}
    # The places in the live code that have one of those, each with its path.
    uses: frozenset[tuple[int, str]] = frozenset()
    # The parameters that have no value.
    lacking: frozenset[str] = frozenset()
    # The conditions that the parameters alone decide, each with its outcome.
    decided: frozenset[tuple[int, bool]] = frozenset()
    # The module's own generate blocks, and how many instances of other modules it has in all.
    blocks: frozenset[int] = frozenset()
    instances: int = 0
    # The widths of all signals and the lengths of all generate loops, as one number.
    size: int = 0
    # The places where a value does not fit the signal that takes it, or is compared with it.
    overflows: frozenset[int] = frozenset()

    def reached(self, first: "Survey") -> frozenset[object]:
        """Its features and places, and again those with another value than in the first set."""
        changed = {path for path, own in self.values.items() if first.values.get(path, own) != own}
        places = {("changed", place) for place, path in self.uses if path in changed}
        return self.features | places | {("place", place) for place, _ in self.uses}

    def is_as_sound_as(self, other: "Survey") -> bool:
        return (self.errors, self.empty_ranges, self.misfits) <= (
            other.errors,
            other.empty_ranges,
            other.misfits,
        )

    def fits_as_well_as(self, other: "Survey") -> bool:
        """A module that hard-codes a size itself would be unfair with another, and so is spared."""
        return self.blocks != other.blocks or self.overflows <= other.overflows

    def keeps_all_of(self, other: "Survey") -> bool:
        return self.errors <= other.errors and self.features >= other.features


@elaborates
def survey(source: str, top: str, parameters: Mapping[str, str]) -> Survey:
    """Return what these parameters make of the top module. `source` must be free of macros."""
    compilation = elaborate_design(source, top, parameters)
    # A place counts once, however many instances it has.
    said = {(d.location.offset, d.isError(), str(d.code)) for d in compilation.getAllDiagnostics()}
    errors = sum(is_error or any(name in code for name in _NONSENSE) for _, is_error, code in said)
    if not (design := design_in(compilation)):
        return Survey(errors=errors + 1)
    walker, ports = _Walker(design), list(design.body.portList)
    for port in (port for port in ports if port.kind.name == "Port"):
        if port.type.bitWidth > 1:
            walker.features.add(port.name)
        errors += _has_an_empty_range(port.type)
    lacking = {p.name for p in design.body.parameters if not p.isLocalParam and not _value(p)}
    has_interfaces = any(port.kind.name == "InterfacePort" for port in ports)
    return Survey(
        frozenset(walker.features),
        errors + walker.complaints + len(lacking),
        walker.depth,
        tuple(walker.largest.get(path, 0) for path in sorted(walker.counters)),
        len(walker.empty_ranges),
        sum(code.endswith(_MISFITS) for *_, code in said) if has_interfaces else 0,
        walker.values,
        frozenset(walker.uses),
        frozenset(lacking),
        frozenset(walker.decided),
        frozenset(walker.blocks),
        walker.instances,
        walker.size,
        frozenset(walker.overflows | {at for at, _, code in said if code.endswith(_TRUNCATIONS)}),
    )


def _has_an_empty_range(kind: Any) -> bool:
    kind = kind.canonicalType
    if kind.isStruct:
        return any(_has_an_empty_range(each.type) for each in kind if each.kind.name == "Field")
    if not kind.isPackedArray and not kind.isUnpackedArray:
        return False
    return (kind.hasFixedRange and kind.fixedRange.lower < 0) or _has_an_empty_range(
        kind.elementType
    )


def _value(parameter: Any) -> str:
    """Empty if it has none."""
    if parameter.kind.name == "TypeParameter":
        kind = parameter.targetType.type
        return "" if kind.isError else str(kind.bitstreamWidth)
    return "" if parameter.value.value is None else str(parameter.value.value)


def _own_path(symbol: Any) -> str:
    """The same with a wrapper and without."""
    return str(symbol.hierarchicalPath).partition(".")[2].removeprefix(f"{INSTANCE}.")


def _own_width(expression: Any) -> int:
    while expression.kind.name == "Conversion":
        expression = expression.operand
    return int(expression.type.bitWidth)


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
        self.complaints = self.depth = self.instances = self.size = 0
        self.overflows: set[int] = set()
        self.blocks: set[int] = set()
        self._top, self._seen = top, set[object]()
        self.empty_ranges: set[int] = set()
        self.values: dict[str, str] = {}
        self.decided: set[tuple[int, bool]] = set()
        self.uses: set[tuple[int, str]] = set()
        # By their paths, the signals that 1 is added to or taken from, and each signal's constant.
        self.counters: set[str] = set()
        self.largest: dict[str, int] = {}
        self._context = EvalContext(top.body)
        # Whether the code at hand runs as the simulation starts, and does so in any case.
        self._is_initial = self._is_certain = False
        self._table = {
            SymbolKind.GenerateBlock: self._block,
            SymbolKind.GenerateBlockArray: self._loop,
            SymbolKind.Instance: self._instance,
            SymbolKind.ProceduralBlock: self._process,
            SymbolKind.Variable: self._variable,
            SymbolKind.Net: self._variable,
            SymbolKind.Parameter: self._parameter,
            SymbolKind.TypeParameter: self._parameter,
            ExpressionKind.NamedValue: self._name,
            ExpressionKind.HierarchicalValue: self._name,
            StatementKind.Conditional: lambda n: self._choice(n, n.ifTrue, n.ifFalse),
            StatementKind.ImmediateAssertion: self._assertion,
            StatementKind.Case: self._case,
            ExpressionKind.ConditionalOp: lambda n: self._choice(n, n.left, n.right),
            ExpressionKind.Call: self._call,
            ExpressionKind.BinaryOp: self._operands,
            ExpressionKind.Assignment: self._operands,
            ExpressionKind.UnaryOp: self._step,
        }
        # Its interfaces stand beside it in the wrapper.
        (top.parentScope.containingInstance if top.name == INSTANCE else top).visit(
            lookup_table=self._table
        )

    def _block(self, block: Any) -> Any:
        from pyslang.ast import VisitAction

        if block.isUninstantiated:
            return VisitAction.Skip
        self.features.add(block.location.offset)
        if block.declaringDefinition == self._top.definition:
            self.blocks.add(block.location.offset)
        return VisitAction.Advance

    def _loop(self, loop: Any) -> None:
        self._note(loop, len(loop.entries))

    def _instance(self, instance: Any) -> Any:
        """A second instance with the same parameters would only take time."""
        from pyslang.ast import VisitAction

        self.instances += instance.isModule
        ports = [each for each in instance.body.portList if each.kind.name == "InterfacePort"]
        key = instance.definition.name, *map(_value, instance.body.parameters)
        if key in self._seen and instance.isModule and not ports:
            return VisitAction.Skip
        self._seen.add(key)
        return VisitAction.Advance

    def _note(self, symbol: Any, size: int) -> None:
        self.values[_own_path(symbol)], self.size = str(size), self.size + size
        definition = symbol.declaringDefinition
        if not definition or definition.definitionKind.name != "Interface":
            self.uses.add((symbol.location.offset, _own_path(symbol)))

    def _process(self, process: Any) -> Any:
        from pyslang.ast import VisitAction

        self._is_initial = self._is_certain = process.procedureKind.name == "Initial"
        process.body.visit(lookup_table=self._table)
        self._is_initial = self._is_certain = False
        return VisitAction.Skip

    def _variable(self, variable: Any) -> None:
        kind = variable.type.canonicalType
        if _has_an_empty_range(kind):
            self.empty_ranges.add(variable.location.offset)
        self._note(variable, kind.bitstreamWidth)
        if kind.isUnpackedArray and kind.hasFixedRange:
            self.depth = max(self.depth, kind.fixedRange.width)

    def _parameter(self, parameter: Any) -> Any:
        from pyslang.ast import VisitAction

        self.values[_own_path(parameter)] = _value(parameter)
        # What it is made of counts only where it is used itself.
        return VisitAction.Skip

    def _name(self, name: Any) -> None:
        symbol = name.symbol
        if name.kind.name == "HierarchicalValue" or symbol.kind.name == "Parameter":
            self.uses.add((name.sourceRange.start.offset, _own_path(symbol_of(name) or symbol)))

    def _case(self, case: Any) -> Any:
        """Where the parameters decide it, only one arm is live."""
        arms = [*(item.stmt for item in case.items), *filter(None, [case.defaultCase])]
        chosen = case.expr.eval(self._context)
        labels = [[each.eval(self._context) for each in item.expressions] for item in case.items]
        is_decided = chosen.value is not None and case.condition.name == "Normal"
        if not is_decided or any(each.value is None for own in labels for each in own):
            return self._uncertain(
                [case.expr, *(e for item in case.items for e in item.expressions), *arms]
            )
        number = next((n for n, own in enumerate(labels) if chosen in own), len(labels))
        self.features.add((case.sourceRange.start.offset, number))
        return self._certain(arms[number : number + 1])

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
            if operator.endswith("quality") and int(value) >= 2 ** _own_width(signal):
                self.overflows.add(node.sourceRange.start.offset)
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
        truth = self._truth(node.conditions[0].expr)
        if truth is None:
            node.conditions[0].expr.visit(lookup_table=self._table)
        arms = {True: if_true, False: if_false}
        place = node.sourceRange.start.offset
        live = {way: arm for way, arm in arms.items() if arm and truth in (way, None)}
        if truth is not None:
            live = {way: arm for way, arm in live.items() if not self._is_a_filler(arm)}
        if not self._is_initial:
            self.features.update((place, way) for way in live)
            # A design that ignores a switch shows that only where the switch decides.
            self.decided.update([] if truth is None else [(place, truth)])
        return (self._uncertain if truth is None else self._certain)(list(live.values()))

    def _is_a_filler(self, arm: Any) -> bool:
        """The `{WIDTH{1'b0}}` of `ENABLE ? data : {WIDTH{1'b0}}` is no code to speak of."""
        while arm.kind.name == "Conversion":
            arm = arm.operand
        is_constant = hasattr(arm, "type") and arm.eval(self._context).value is not None
        return is_constant and arm.kind.name != "NamedValue"

    def _certain(self, parts: list[Any]) -> Any:
        from pyslang.ast import VisitAction

        for part in parts:
            part.visit(lookup_table=self._table)
        return VisitAction.Skip

    def _uncertain(self, parts: list[Any]) -> Any:
        before, self._is_certain = self._is_certain, False
        skip = self._certain(parts)
        self._is_certain = before
        return skip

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
