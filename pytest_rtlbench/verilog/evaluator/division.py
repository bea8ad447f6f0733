"""The division of labour: which code slang executes by itself, and which is walked in Python."""

from collections.abc import Callable
from typing import Any

from pytest_rtlbench.verilog.evaluator.signals import unconverted
from pytest_rtlbench.verilog.uses import uses_with_calls

# slang would pass over these in silence, or execute them in another way than a simulator.
_NOT_FOR_SLANG = ("Timed", "Disable", "Return", "ProceduralAssign", "ProceduralDeassign")
# It would not tell how many turns these took.
_LOOPS = ("ForLoop", "ForeachLoop", "WhileLoop", "RepeatLoop")


def is_walked_call(expression: Any) -> bool:
    """Return whether it is a call whose body we must walk.

    slang hides a module's signals from a function, and gives nothing back through arguments.
    """
    call = unconverted(expression)
    if call.kind.name != "Call" or call.isSystemCall:
        return False
    subroutine = call.subroutine
    if subroutine.subroutineKind.name == "Task" or subroutine.returnType.isVoid:
        return True
    if any(each.direction.name != "In" for each in subroutine.arguments):
        return True
    used = uses_with_calls(subroutine.body)
    owners = tuple(f"{each.hierarchicalPath}." for each in (subroutine, *used.calls))
    return not all(each.hierarchicalPath.startswith(owners) for each in used.reads | used.writes)


def is_from_another_scope(expression: Any) -> bool:
    """Return whether it is a signal's hierarchical name, which slang does not look up."""
    name = unconverted(expression)
    return name.kind.name == "HierarchicalValue" and name.symbol.kind.name in ("Variable", "Net")


def slang_can_execute(statement: Any) -> bool:
    """Return whether a statement can be left to slang as a whole."""
    from pyslang.ast import ExpressionKind, StatementKind, VisitAction

    obstacles = []

    def stop_if(is_obstacle: Callable[[Any], object]) -> Callable[[Any], Any]:
        def visit(node: Any) -> Any:
            if not is_obstacle(node):
                return VisitAction.Advance
            obstacles.append(node)
            return VisitAction.Interrupt

        return visit

    def is_system_task(each: Any) -> bool:
        return bool(each.expr.kind.name == "Call" and each.expr.isSystemCall)

    table: dict[Any, Any] = {StatementKind[name]: stop_if(bool) for name in _NOT_FOR_SLANG + _LOOPS}
    table |= {
        StatementKind.ExpressionStatement: stop_if(is_system_task),
        StatementKind.VariableDeclaration: stop_if(lambda n: n.symbol.lifetime.name == "Static"),
        ExpressionKind.Assignment: stop_if(lambda n: n.isNonBlocking or n.timingControl),
        ExpressionKind.Call: stop_if(is_walked_call),
    }
    statement.visit(lookup_table=table)
    return not obstacles
