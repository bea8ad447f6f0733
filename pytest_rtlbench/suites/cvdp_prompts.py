"""The wording of CVDP's prompts: our own, or upstream's, read as data from its source."""

import ast
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import File
from pytest_rtlbench.support.files import read_text

SOURCE = "cvdp-harness"
# The two files that hold upstream's wording, with their SHA-256.
SCRIPTS = {
    "src/model_helpers.py": "9f8066a56db8a1c9722dca2cfccac6f7d42dd45a202ea5c3eac934827567719c",
    "src/dataset_processor.py": "eff47402eb26a61aee201070efd4e811c4e0ab91bcba96e54a06d582d281d6ed",
}
# What upstream's f-strings put in, by our names for it.
_FIELDS = {
    "file": "{path}",
    "cxt": "{text}",
    "context['input']['prompt']": "{request}",
    "files[0]": "{path}",
    "files": "{paths}",
}


class CvdpWording(NamedTuple):
    """The parts of a prompt, in their order. The first three are the system message."""

    folders: str
    # By the number of a problem's category.
    tasks: dict[int, str]
    json_format: str
    given_file: str
    request: str
    one_file: str
    several_files: str

    def system(self, category: int, paths: tuple[str, ...]) -> str:
        task = f"\n{self.tasks[category]}\n" if category in self.tasks else ""
        return self.folders + task + (self.json_format if len(paths) > 1 else "")

    def question(self, given: Iterable[File], request: str, paths: tuple[str, ...]) -> str:
        parts = [_filled(self.given_file, path=file.name, text=file.text) for file in given]
        parts.append(_filled(self.request, request=request))
        ending = self.several_files if len(paths) > 1 else self.one_file
        return "".join(parts) + _filled(ending, path=paths[0], paths=str(list(paths)))


OUR_WORDING = CvdpWording(
    "You are a hardware engineer. Your project keeps its designs in rtl/, its testbenches in "
    "verif/ and its documents in docs/.\n",
    {
        2: "You are given a design that is not finished. Answer with all of its finished code.",
        3: "You are given a specification. Answer with the code of a design that meets it.",
        4: "You are given a design and a change to make. Answer with all of the changed code.",
        7: "You are given a design to make cleaner or smaller. Answer with all of the new code.",
        16: "You are given a design that has a fault. Answer with all of the corrected code.",
    },
    '\nAnswer in JSON of the form {"code": [{"PATH": "TEXT"}]}, with an entry for each file.',
    "The project has the file {path}:\n```\n{text}\n```\n\n",
    "{request}\n\n",
    "Reply with the whole text of the file {path}, in one fenced block of code.\n",
    "Reply with the whole text of each of these files: {paths}.\n",
)


def read_wording(helpers: Path, processor: Path) -> CvdpWording:
    """Neither file is run."""
    try:
        nodes = _nodes(helpers)
        values = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
        folders, schemas, tasks = (
            ast.literal_eval(getattr(node, "values")[-1] if isinstance(node, ast.BoolOp) else node)  # noqa: B009
            for node in map(
                values.__getitem__, ("self.folders", "self.schema", "self.category_guidance")
            )
        )
        _, opening, joining, _, closing = _added_to("system_prompt", nodes)
        joint = next(n.value for n in ast.walk(joining) if isinstance(n, ast.Constant))
        json_format = _template(opening) + str(joint).join(schemas) + _template(closing)
        parts = _added_to("prompt", _nodes(processor))[:4]
        return CvdpWording(folders, tasks, json_format, *map(_template, parts))
    except (SyntaxError, ValueError, KeyError, TypeError, StopIteration):
        raise RtlbenchError(
            f"{helpers.parent} does not hold CVDP's prompts. Use the files of the pinned commit."
        ) from None


def _nodes(script: Path) -> list[ast.AST]:
    return list(ast.walk(ast.parse(read_text(script))))


def _added_to(variable: str, nodes: list[ast.AST]) -> list[ast.expr]:
    steps = [n for n in nodes if isinstance(n, ast.AugAssign) and ast.unparse(n.target) == variable]
    return [step.value for step in sorted(steps, key=lambda step: step.lineno)]


def _template(node: ast.expr) -> str:
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(
        _FIELDS[ast.unparse(part.value)]
        if isinstance(part, ast.FormattedValue)
        else ast.literal_eval(part)
        for part in parts
    )


def _filled(template: str, **values: str) -> str:
    return re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], name[0]), template)
