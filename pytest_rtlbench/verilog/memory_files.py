"""The files that a design loads with $readmemh and $readmemb, found by elaborating it."""

from collections.abc import Callable, Mapping
from typing import Any

from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.legality import preprocessor_options
from pytest_rtlbench.verilog.parser import compilation_options


@elaborates
def memory_files(source: str, top: str, defines: Mapping[str, str]) -> dict[str, bool]:
    """Return each path, and whether the design is sure to load it with its default parameters.

    `source` must have its includes written out. A path that is no constant is not found.
    """
    from pyslang import Bag, SourceManager
    from pyslang.ast import Compilation, EvalContext
    from pyslang.syntax import SyntaxTree

    sources = SourceManager()
    buffer = sources.assignText(source.replace("\0", "?"))
    tree = SyntaxTree.fromBuffers([buffer], sources, Bag([preprocessor_options(defines)]))
    compilation = Compilation(Bag([compilation_options({}, top, lenient=True)]))
    compilation.addSyntaxTree(tree)
    root, found = compilation.getRoot(), dict[str, bool]()
    _search(root, lambda expression: expression.eval(EvalContext(root)), found, is_sure=True)
    return found


def _search(
    node: Any, value_of: Callable[[Any], Any], found: dict[str, bool], *, is_sure: bool
) -> None:
    from pyslang.ast import ExpressionKind, StatementKind, VisitAction

    def visit(part: Any) -> Any:
        if part.kind == StatementKind.Conditional:
            value = value_of(part.conditions[0].expr)
            _search(part.ifTrue, value_of, found, is_sure=is_sure and value.isTrue())
            if part.ifFalse:
                _search(part.ifFalse, value_of, found, is_sure=is_sure and value.isFalse())
            return VisitAction.Skip
        if is_sure and _may_not_run(part):
            _search(part, value_of, found, is_sure=False)
            return VisitAction.Skip
        if part.kind == ExpressionKind.Call and part.subroutineName in ("$readmemh", "$readmemb"):
            value = value_of(part.arguments[0])
            if value and (path := value.convertToStr().value):
                found[path] = is_sure or found.get(path, False)
        return VisitAction.Advance

    node.visit(visit)


def _may_not_run(node: Any) -> bool:
    from pyslang.ast import StatementKind, SymbolKind

    if node.kind == SymbolKind.GenerateBlock:
        return bool(node.isUninstantiated)
    return node.kind in (StatementKind.Case, SymbolKind.Subroutine)
