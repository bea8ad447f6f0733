"""Finding which of a problem's data files it gives to a design, and which belong to its test."""

import ast
import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from pytest_rtlbench.config.catalog import ProblemSettings, as_text
from pytest_rtlbench.verilog.tokens import tokens


def given_data(
    data: dict[str, bytes],
    listed: Collection[str],
    description: str,
    reference: str,
    testbench: str,
    settings: ProblemSettings,
) -> dict[str, bytes]:
    """Give the files that a design may read.

    They are those that problem.yaml has `listed` as given, and those that the reference names. A
    file that only the description names, or whose name the reference may put together, is given
    unless the test may read it.
    """
    names = [name for name in data if not name.endswith(".py")]
    if not names:
        return {}
    values = [as_literal(value, data) for each in settings.parameters for value in each.values()]
    stated = _verilog_strings(" ".join(map(str, [*values, *settings.macros.values()])))
    of_the_design, of_the_test = _verilog_strings(reference), _verilog_strings(testbench)
    if testbench:
        # The parameters are then the testbench's own.
        of_the_test |= stated
    else:
        of_the_design |= stated
    for name in data.keys() - names:
        of_the_test |= _python_strings(data[name])
    of_the_test |= set(map(as_text, settings.env.values()))

    def is_given(name: str) -> bool:
        if name in listed or name in map(posixpath.normpath, of_the_design):
            return True
        is_meant = _is_mentioned(name, description) or _may_name(of_the_design, name, names)
        return is_meant and not _may_name(of_the_test, name, names)

    return {name: data[name] for name in names if is_given(name)}


def described_data(data: Collection[str], description: str) -> tuple[str, ...]:
    """Give the files that the description names, which a design may read unless the test does."""
    names = (name for name in data if not name.endswith(".py"))
    return tuple(name for name in names if _is_mentioned(name, description))


def as_literal(value: int | str, data: Collection[str]) -> str:
    """Give a parameter's value as Verilog. A path is a string, though YAML has taken its quotes."""
    text = str(value)
    is_a_path = ("/" in text or text in data) and not re.search(r'["\s]', text)
    return f'"{text}"' if is_a_path else text


def with_shared_paths(testbench: str, data: Collection[str]) -> str:
    """Turn "../shared/" into "shared/", since a simulation has all its files in its own folder."""
    folders = {name.partition("/")[0] for name in data if "/" in name}
    return re.sub(
        r'"\.\./([^"/\n]+)(?=["/])',
        lambda found: f'"{found[1]}' if found[1] in folders else found[0],
        testbench,
    )


def _is_mentioned(name: str, description: str) -> bool:
    whole = rf"(?<![\w.-]){re.escape(posixpath.basename(name))}(?![\w-]|\.\w)"
    return bool(re.search(whole, description))


def _may_name(strings: set[str], name: str, names: list[str]) -> bool:
    """Whether code with these strings may put this name together, from any part of it."""
    path = PurePosixPath(name)
    parts = {*path.parts, path.stem}
    for string in set(map(posixpath.normpath, filter(None, strings))):
        if string != name and string in names:
            continue
        if parts.intersection(string.split("/")) or (path.suffix or path.name) in string:
            return True
    return False


def _verilog_strings(source: str) -> set[str]:
    return {token.text[1:-1] for token in tokens(source) if token.kind == "StringLiteral"}


def _python_strings(source: bytes) -> set[str]:
    # A test that Python cannot read fails when it is run.
    with suppress(SyntaxError, ValueError, RecursionError):
        constants = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
        return {node.value for node in constants if isinstance(node.value, str)}
    return set()
