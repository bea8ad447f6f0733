"""Problem folders made from the real repositories in SHARED/rtl, for measurements and tests."""

import json
import os
import re

import yaml

from pytest_rtlbench.verilog.modules import modules

AXIS = "verilog-axis/rtl"


def axis_modules(shared):
    """Each module of verilog-axis, with its file."""
    return {
        path.stem: f"{AXIS}/{path.name}" for path in sorted((shared / "rtl" / AXIS).glob("*.v"))
    }


def variants(shared):
    """The rows of variants.jsonl, each with the changed `code` of its file."""
    rows = [json.loads(line) for line in (shared / "rtl/variants.jsonl").open()]
    for row in rows:
        text = (shared / "rtl" / row["file"]).read_text()
        if row["regex"]:
            row["code"] = re.sub(row["old"], row["new"], text)
        else:
            row["code"] = text.replace(row["old"], row["new"])
        assert row["code"] != text, row
    return rows


def write_problem(shared, folder, module, file, **settings):
    """The model writes `file`. The files of the modules that it uses are given."""
    source = shared / "rtl" / file
    beside = {
        each.name: (path, each.instantiates)
        for path in sorted(source.parent.glob("*.v"))
        for each in modules(path.read_text())
    }
    needed, pending = set(), [module]
    while pending:
        path, instantiates = beside[pending.pop()]
        needed.add(path)
        pending += instantiates & beside.keys()
    folder.mkdir(parents=True)
    for path in needed:
        (folder / path.name).write_text(path.read_text())
    (folder / "description.md").write_text(f"Write {module}.\n")
    settings = {"top": module, "answer": [source.name]} | settings
    (folder / "problem.yaml").write_text(yaml.safe_dump(settings))


def write_config(folder):
    """The suite `real`, of the problems in `folder`/problems."""
    path = folder / "benchmarks.yaml"
    path.write_text("suites: {real: {kind: folders, path: problems}}\n")
    return os.fspath(path)
