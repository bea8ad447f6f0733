"""The names that a harness's Python uses in the design."""

import ast
from collections.abc import Mapping
from contextlib import suppress


def python_nodes(files: Mapping[str, bytes]) -> list[ast.AST]:
    nodes: list[ast.AST] = []
    for name, text in files.items():
        with suppress(SyntaxError, ValueError):
            nodes += ast.walk(ast.parse(text)) if name.endswith(".py") else []
    return nodes


def name_in_the_design(node: ast.AST) -> str:
    if not isinstance(node, ast.Attribute) or node.attr.startswith("_"):
        return ""
    owner = getattr(node.value, "id", None) or getattr(node.value, "attr", None)
    return node.attr if owner == "dut" else ""


def named_by_the_tests(nodes: list[ast.AST]) -> set[str]:
    return set(map(name_in_the_design, nodes)) - {""}


def given_computed_values(files: Mapping[str, bytes]) -> set[str]:
    """Give the names that a test sets to anything but a literal, which makes them stimulus."""
    names = set()
    for node in (node for node in python_nodes(files) if isinstance(node, ast.Assign)):
        pairs = [(target, node.value) for target in node.targets]
        if isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple):
            pairs = list(zip(node.targets[0].elts, node.value.elts, strict=False))
        for target, value in pairs:
            if isinstance(target, ast.Attribute) and not isinstance(value, ast.Constant):
                names.add(name_in_the_design(target.value))
    return names - {""}
