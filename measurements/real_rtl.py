"""Problem folders made from the real repositories in SHARED/rtl, for measurements and tests."""

import json
import os
import re

import yaml

from pytest_rtlbench.verilog.modules import find_module, modules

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


def valid_when(text, module):
    """What a team would write: data counts only while its valid signal is high."""
    interface = find_module(text, module).interface
    outputs = re.findall(r"\boutput\b[^,;]*?(\w+)\s*(?=[,)])", re.sub(r"\[.*?\]", "", interface))
    rules = {"result": "result_valid", "output_unencoded": "output_valid"}
    for name in outputs:
        if stream := re.fullmatch(r"(\w+)_t(?:data|keep|last|id|dest|user)", name):
            rules[name] = f"{stream[1]}_tvalid"
    return {name: valid for name, valid in rules.items() if {name, valid} <= set(outputs)}


def write_problems(shared, folder, only=None):
    """A problem for each module of verilog-axis, and for each that has a variant."""
    rows = variants(shared)
    for module, file in (axis_modules(shared) | {r["module"]: r["file"] for r in rows}).items():
        settings = {}
        if rules := valid_when((shared / "rtl" / file).read_text(), module):
            settings["valid_when"] = rules
        if sets := [r["parameters"] for r in rows if r["module"] == module and "parameters" in r]:
            settings["parameters"] = [{}, *sets]
        if only is None or module in only:
            write_problem(shared, folder / "problems" / module, module, file, **settings)


def write_config(folder):
    """The suite `real`, of the problems in `folder`/problems."""
    path = folder / "benchmarks.yaml"
    path.write_text("suites: {real: {kind: folders, path: problems}}\n")
    return os.fspath(path)
