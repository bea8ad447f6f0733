"""Finding a function that remembers. Synthesis and slang's evaluator both start each call anew."""

from typing import Any

from pytest_rtlbench.verilog.uses import uses_of


def remembering_function(root: Any) -> str:
    """Return in words how a function that is called below `root` remembers, if one does."""
    pending, seen = list(uses_of(root).calls), set()
    while pending:
        function = pending.pop()
        if function not in seen:
            seen.add(function)
            pending += uses_of(function.body).calls
            if function.subroutineKind.name == "Function" and (name := _remembered(function)):
                return f"has a function, {function.name}, whose static variable {name} remembers"
    return ""


def _remembered(function: Any) -> str:
    from pyslang.ast import StatementKind

    declarations: list[Any] = []
    function.body.visit(lookup_table={StatementKind.VariableDeclaration: declarations.append})
    statics = [each.symbol for each in declarations if each.symbol.lifetime.name == "Static"]
    if function.returnValVar and function.defaultLifetime.name == "Static":
        statics.append(function.returnValVar)
    written = uses_of(function.body).writes
    for variable in (each for each in statics if each in written):
        search = _FirstUse(variable, is_result=variable is function.returnValVar)
        if not search.is_set_by(function.body) and search.is_result:
            search.note_a_use()
        if search.uses_old_value:
            return str(variable.name)
    return ""


class _FirstUse:
    """A search for a way through a function on which a variable is used before it is set."""

    def __init__(self, variable: Any, *, is_result: bool) -> None:
        self._variable, self.is_result = variable, is_result
        self.uses_old_value = self._may_be_set = False

    def note_a_use(self) -> None:
        """A case may be full with no default. Where it is not, a four-state variable shows an x."""
        variable = self._variable
        shows_as_x = variable.type.isFourState and not variable.initializer
        self.uses_old_value |= not self._may_be_set or not shows_as_x

    def is_set_by(self, statement: Any) -> bool:
        """Whether every way through the statement sets it, or returns. Loops are taken to run."""
        kind = statement.kind.name if statement else ""
        if kind == "List":
            return any(map(self.is_set_by, statement.list))
        if kind == "Block" or kind.endswith("Loop"):
            starts = getattr(statement, "initializers", ())
            return any(map(self._is_set_in, starts)) or self.is_set_by(statement.body)
        if kind == "Conditional":
            self._is_set_in(statement.conditions[0].expr)
            return all([self.is_set_by(statement.ifTrue), self.is_set_by(statement.ifFalse)])
        if kind == "Case":
            self._is_set_in(statement.expr)
            arms = [*(item.stmt for item in statement.items), statement.defaultCase]
            return all(list(map(self.is_set_by, arms)))
        if kind == "Return":
            return self._is_set_in(statement) or True
        return bool(kind) and self._is_set_in(statement)

    def _is_set_in(self, node: Any) -> bool:
        used = uses_of(node)
        if self._variable in used.reads:
            self.note_a_use()
        self._may_be_set |= self._variable in used.writes
        return self._variable in used.writes
