"""slang's parser, made safe for text that a model wrote."""

import re
from collections.abc import Mapping
from typing import Any

from pytest_rtlbench.verilog.isolation import ParserError, elaborates, parses
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.tokens import one_byte_each

# A longer text from a model is not worth the time that walking or elaborating it takes.
MOST_CHARACTERS = 20_000
_DIRECTIVE = re.compile(
    r"`(?:define\b(?:\\\r?\n|.)*|(?:ifdef|ifndef|elsif|undef|default_nettype)[ \t]+\w+"
    r"|(?:include|timescale|line|pragma|begin_keywords)\b.*"
    r"|(?:else|endif|resetall|celldefine|endcelldefine|end_keywords)\b)"
)


def parse(source: str) -> Any:
    """Return a syntax tree whose offsets are positions in `source`.

    Directives are blanked and macros read as names. So no file is included, no macro expands
    without end, and both arms of an `ifdef are seen. Keep the tree in a variable while you use its
    nodes: they point into its memory, and do not keep it alive. Call this only from a function that
    is marked with `parses` or `elaborates`.
    """
    import pyslang

    text = one_byte_each(source)
    if "`" in text:
        characters = bytearray(text, "ascii")
        for found in _DIRECTIVE.finditer(blanked(text)):
            characters[found.start() : found.end()] = b" " * len(found[0])
        text = characters.decode().replace("`", "_")
    return pyslang.syntax.SyntaxTree.fromFileInMemory(text, pyslang.SourceManager())


def nodes_of(root: Any, *kinds: str) -> list[Any]:
    """Return the syntax nodes of these kinds at or below `root`, in the order of the text."""
    import pyslang

    found, known = list[Any](), pyslang.syntax.SyntaxKind
    root.visit(lookup_table={known[kind]: found.append for kind in kinds})
    return found


def assignments_in(root: Any) -> list[Any]:
    """Return the assignments with = or <= below a syntax node, except those that steer a `for`."""
    found = nodes_of(root, "AssignmentExpression", "NonblockingAssignmentExpression")
    return [each for each in found if each.parent.kind.name != "ForLoopStatement"]


def span_of(node: Any) -> tuple[int, int]:
    """Return the positions in the text at which a node or a token starts and ends."""
    span = node.sourceRange if hasattr(node, "sourceRange") else node.range
    return span.start.offset, span.end.offset


def syntax_errors(source: str) -> list[str]:
    """Return slang's name for each syntax error, with its words, as in "ExpectedToken ;"."""
    try:
        return _syntax_errors(source)
    except ParserError as error:
        return [str(error)]


@parses
def _syntax_errors(source: str) -> list[str]:
    tree, errors = parse(source), []
    for diagnostic in tree.diagnostics:
        if diagnostic.isError():
            name = str(diagnostic.code).removeprefix("DiagCode(").removesuffix(")")
            errors.append(" ".join([name, *(a for a in diagnostic.args if isinstance(a, str))]))
    return errors


def elaborate(
    source: str,
    parameters: Mapping[str, str] | None = None,
    top: str | None = None,
    *,
    lenient: bool = False,
    steps: int | None = None,
) -> Any:
    """Return slang's compilation of a text. `parameters` override the top module's.

    `steps` is how many statements one evaluation may execute.
    """
    from pyslang import Bag
    from pyslang.ast import Compilation

    options = compilation_options(parameters or {}, top, lenient=lenient)
    options.maxConstexprSteps = steps or options.maxConstexprSteps
    compilation = Compilation(Bag([options]))
    compilation.addSyntaxTree(parse(source))
    return compilation


def compilation_options(
    parameters: Mapping[str, str], top: str | None, *, lenient: bool = False
) -> Any:
    """Return slang's options for this top and its parameters, with limits for hostile text."""
    from pyslang import TimeScale
    from pyslang.ast import CompilationFlags, CompilationOptions

    options = CompilationOptions()
    options.maxInstanceDepth, options.maxGenerateSteps = 32, 16384
    options.maxConstexprSteps = 1_000_000
    options.defaultTimeScale = TimeScale.fromString("1ns/1ps")
    # Icarus allows these, and Yosys is told to.
    if lenient:
        options.flags = (
            CompilationFlags.AllowUseBeforeDeclare | CompilationFlags.RelaxEnumConversions
        )
        # A top may have a parameter with no default, which is still to be found out.
        options.flags |= CompilationFlags.AllowInvalidTop
    options.paramOverrides = [f"{name}={value}" for name, value in parameters.items()]
    if top:
        options.topModules = {top}
    return options


def is_legal(source: str) -> bool:
    """Return whether slang finds no error. A text too long to elaborate safely gives False."""
    if len(source) > MOST_CHARACTERS or "module" not in source or "```" in source:
        return False
    try:
        return _has_no_errors(source)
    except ParserError:
        return False


@elaborates
def _has_no_errors(source: str) -> bool:
    compilation = elaborate(source)
    return not any(each.isError() for each in compilation.getAllDiagnostics())
