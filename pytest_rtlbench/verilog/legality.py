"""Whether code is legal SystemVerilog, by slang's own strict rules."""

import re
import shlex
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import compilation_options, nodes_of, span_of
from pytest_rtlbench.verilog.signals import WrapperError
from pytest_rtlbench.verilog.tokens import one_byte_each
from pytest_rtlbench.verilog.wrapper import standalone

_MOST_ERRORS = 200
_OTHER_DIRECTIVE = re.compile(r"`(?!(line|default_nettype|timescale|resetall|(end)?celldefine)\b)")


class Violation(NamedTuple):
    """An error that slang has found."""

    file: str
    line: int
    message: str
    # The line's own text.
    code: str
    is_syntax: bool

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}: " if self.file else ""
        return f"{place}error: {self.message}"


@elaborates
def violations(source: str, top: str, parameters: Mapping[str, str]) -> list[Violation]:
    """Return the errors of the first step that has any: parsing, elaboration or analysis.

    `source` must be free of macros. Its other directives count, such as `line.
    """
    from pyslang import Bag, SourceManager
    from pyslang.analysis import AnalysisManager
    from pyslang.ast import Compilation
    from pyslang.syntax import SyntaxTree

    unwrappable = []
    try:
        source, top, parameters = standalone(source, top, parameters)
    except WrapperError as error:
        unwrappable = [Violation("", 0, str(error), "", False)]
    sources, text = SourceManager(), _OTHER_DIRECTIVE.sub("_", one_byte_each(source))
    tree = SyntaxTree.fromFileInMemory(text, sources)
    compilation = Compilation(Bag([compilation_options(parameters, top)]))
    compilation.addSyntaxTree(tree)
    if found := described_errors(tree.diagnostics, sources, is_syntax=True) or unwrappable:
        return found
    if found := described_errors(compilation.getAllDiagnostics(), sources, is_syntax=False):
        return found
    # Only this step finds a variable with several drivers.
    compilation.freeze()
    analysis = AnalysisManager()
    analysis.analyze(compilation)
    # Every tool lets several processes call one static function, though each sets its variables.
    functions = nodes_of(tree.root, "FunctionDeclaration")
    said = [
        each
        for each in analysis.getDiagnostics()
        if not _is_about_its_own_variable(each, functions)
    ]
    return described_errors(said, sources, is_syntax=False)


def _is_about_its_own_variable(diagnostic: Any, functions: list[Any]) -> bool:
    if "MultipleAlwaysAssigns" not in str(diagnostic.code) or diagnostic.symbol is None:
        return False
    return any(diagnostic.symbol.location.offset in range(*span_of(each)) for each in functions)


def preprocessor_options(defines: Mapping[str, str]) -> Any:
    """Return options with these macros, under which slang reads the code that Icarus would see."""
    from pyslang.parsing import PreprocessorOptions

    options = PreprocessorOptions()
    options.predefines = ["__ICARUS__=1", *(f"{name}={value}" for name, value in defines.items())]
    options.undefines = ["__slang__"]
    return options


def described_errors(diagnostics: Any, sources: Any, *, is_syntax: bool) -> list[Violation]:
    """Return the errors among slang's diagnostics, each with its file, line and code."""
    from pyslang import DiagnosticEngine

    engine = DiagnosticEngine(sources)

    def violation(diagnostic: Any) -> Violation:
        place = sources.getFullyExpandedLoc(diagnostic.location)
        message = engine.formatMessage(diagnostic)
        if not place or not sources.isFileLoc(place):
            return Violation("", 0, message, "", is_syntax)
        text = sources.getSourceText(place.buffer)
        start = text.rfind("\n", 0, place.offset) + 1
        code = text[start : start + 1000].partition("\n")[0].strip(" \t\r\0")
        name, line = sources.getFileName(place), sources.getLineNumber(place)
        return Violation(name, line, message, code, is_syntax)

    return list(map(violation, _errors(diagnostics)[:_MOST_ERRORS]))


def _errors(diagnostics: Any) -> list[Any]:
    from pyslang import SourceLocation

    severity = _driver().diagEngine.getSeverity
    return [
        each
        for each in diagnostics
        if severity(each.code, SourceLocation.NoLocation).name in ("Error", "Fatal")
        # Simulators only warn of a log line whose format does not fit its values.
        and "Format" not in str(each.code)
    ]


@cache
def _driver() -> Any:
    """slang's command makes errors of those of the library's warnings that the standard does."""
    from pyslang.driver import CommandLineOptions, Driver

    driver = Driver()
    driver.addStandardArgs()
    # It wants the name of a file, which it does not read yet.
    driver.parseCommandLine(f"slang {shlex.quote(__file__)}", CommandLineOptions())
    if not driver.processOptions():
        raise FatalError("slang does not give its rules of what is legal")
    return driver
