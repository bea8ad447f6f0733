"""Several Verilog files as one design: their includes, their order, and the names they define."""

import re
from collections.abc import Callable
from functools import lru_cache

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import File
from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.modules import module_names
from pytest_rtlbench.verilog.parser import parse
from pytest_rtlbench.verilog.text import blanked
from pytest_rtlbench.verilog.tokens import tokens

_INCLUDE = re.compile(r'`include\s*"([^"\n]+)"')
_MOST_NESTED_INCLUDES = 16


def with_includes(text: str, find: Callable[[str], str | None], depth: int = 0) -> str:
    """The text with each include that `find` knows put in its place, as the sandbox has no
    files."""
    if "`include" not in text:
        return text
    if depth > _MOST_NESTED_INCLUDES:
        raise RtlbenchError("its include files include each other without end")
    code = blanked(text)

    def content(found: re.Match[str]) -> str:
        included = find(found[1]) if code[found.start()] == "`" else None
        return found[0] if included is None else f"\n{with_includes(included, find, depth + 1)}\n"

    return _INCLUDE.sub(content, text)


@lru_cache(maxsize=512)
@parses
def defined_names(source: str) -> frozenset[str]:
    """What the text defines outside any module: modules, packages, types, functions, constants."""
    names = set()
    tree = parse(source)
    for member in tree.root.members:
        kind = member.kind.name
        if kind in ("ModuleDeclaration", "PackageDeclaration", "InterfaceDeclaration"):
            names.add(member.header.name.valueText)
        elif kind in ("FunctionDeclaration", "TaskDeclaration"):
            names.add(str(member.prototype.name).strip())
        elif kind == "ParameterDeclarationStatement":
            declared = member.parameter.declarators
            names |= {each.name.valueText for each in declared if hasattr(each, "name")}
        elif kind in ("TypedefDeclaration", "ClassDeclaration", "UdpDeclaration"):
            names.add(member.name.valueText)
            if kind == "TypedefDeclaration" and member.type.kind.name == "EnumType":
                names |= {
                    each.name.valueText for each in member.type.members if hasattr(each, "name")
                }
    return frozenset(names - {""})


def in_compile_order(files: list[File]) -> list[File]:
    """The same order, except that a file comes after those whose packages, types or macros it
    uses."""
    if len(files) < 2:
        return files
    words = {file: {token.text for token in tokens(file.text)} for file in files}
    offers = {file: _declared_before_use(file.text) for file in files}
    ordered: list[File] = []

    def add(file: File, waiting: tuple[File, ...]) -> None:
        if file not in ordered and file not in waiting:
            for other in files:
                if (offers[other] - offers[file]) & words[file]:
                    add(other, (*waiting, file))
            ordered.append(file)

    for file in files:
        add(file, ())
    return ordered


def defined_macros(source: str) -> set[str]:
    """Each with its backtick."""
    return {f"`{name}" for name in re.findall(r"`define\s+(\w+)", blanked(source))}


def _declared_before_use(source: str) -> set[str]:
    return defined_macros(source) | (defined_names(source) - set(module_names(source)))
