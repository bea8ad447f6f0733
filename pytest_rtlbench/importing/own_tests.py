"""Finding a module's own testbench or cocotb test in its repository."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.data_files import content_of
from pytest_rtlbench.importing.decoding import exact_text, rough_text
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.gathering import add_files, add_includes, defines_for
from pytest_rtlbench.importing.repository import Part, Repository
from pytest_rtlbench.verilog.tokens import tokens

_SETTING = re.compile(r"^(export\s+)?(\w+)\s*[:?]*=[ \t]*([^#\n]*)", re.MULTILINE)


class OwnTests:
    """The tests of a repository, by the modules that they test."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        modules = repository.modules()
        self._benches: dict[Part, list[Part]] = {}
        used = {part for module in modules for part in repository.used_by(module)}
        for bench in (each for each in modules if not each.member.has_ports and each not in used):
            if tested := self._tested_by(bench):
                self._benches.setdefault(tested, []).append(bench)
        self._cocotb: dict[Part, list[Path]] = {}
        names = {module.name for module in modules}
        for path in repository.sources.everything:
            is_test = path.suffix == ".py" and "cocotb" in _imports(path)
            if is_test and (top := _top_level(path)) in names:
                self._cocotb.setdefault(repository.meant(top, path), []).append(path)

    def is_testbench(self, module: Part) -> bool:
        return any(module in benches for benches in self._benches.values())

    def scripts_of(self, module: Part) -> list[Path]:
        """Its cocotb tests and their Makefiles, or for a testbench the Makefile beside it."""
        tests = self._cocotb.get(module, [])
        homes = tests if module.member.has_ports else [*tests, module.path]
        makefiles = (path.with_name("Makefile") for path in homes)
        return [*tests, *dict.fromkeys(path for path in makefiles if path in self._files)]

    def drafts(self, module: Part, draft: Draft) -> Iterator[tuple[Path, Draft]]:
        """Each test's file, and the draft with that test in it."""
        for bench in self._benches.get(module, ()):
            # The top of a cocotb test checks nothing by itself.
            if bench not in self._cocotb:
                yield bench.path, self._with_testbench(module, draft, bench)
        for path in self._cocotb.get(module, ()):
            yield path, _with_cocotb_test(draft, path, self._repository.sources.listing.encoding)

    def _tested_by(self, bench: Part) -> Part | None:
        """The one module that it instantiates, or among several the one that it is named after."""
        used = self._repository.used_by(bench)
        modules = [part for part in used if part.member.kind == "Module" and part.member.has_ports]
        if len(modules) > 1:
            name = re.sub(r"^(tb|test)_|_(tb|test|testbench)$", "", bench.name)
            modules = [part for part in modules if part.name == name]
        return modules[0] if modules else None

    def _with_testbench(self, module: Part, draft: Draft, bench: Part) -> Draft:
        repository, verilog = self._repository, dict(draft.verilog)
        parts = [bench, *repository.needed_by(bench, [module, *repository.needed_by(module)])]
        paths = list(dict.fromkeys(part.path for part in parts))
        repository.require_decoded(paths)
        texts = {path: repository.texts[path] for path in repository.preludes_of(paths)}
        texts |= {path: repository.text_of(path, parts) for path in paths}
        names = add_files(verilog, "test", texts)
        has_includes = add_includes(verilog, repository, paths) or bool(draft.settings.include)
        strings = {t.text[1:-1] for x in texts.values() for t in tokens(x) if t.text[0] == '"'}
        data = {
            name: content_of(bench.path.parent / name)
            for name in sorted(strings)
            if re.fullmatch(r"\w[\w.-]*", name) and bench.path.parent / name in self._files
        }
        changed = draft.with_settings(
            testbench=tuple(names),
            include=("include",) * has_includes,
            defines=defines_for(repository, verilog) or (),
        )
        return changed._replace(verilog=verilog, data=data | draft.data)

    @property
    def _files(self) -> list[Path]:
        return self._repository.sources.everything


def _with_cocotb_test(draft: Draft, test: Path, encoding: str | None) -> Draft:
    """With the helpers beside it that it imports, and the variables that its Makefile exports."""
    name = test.name if test.name.startswith("test") else f"test_{test.name}"
    data, pending = {name: exact_text(test, encoding).encode()}, [test]
    while pending:
        for helper in sorted(test.with_name(f"{each}.py") for each in _imports(pending.pop())):
            if helper.name not in data and helper.is_file() and not helper.is_symlink():
                data[helper.name] = exact_text(helper, encoding).encode()
                pending.append(helper)
    exported = {name: value for name, (is_it, value) in _makefile(test).items() if is_it}
    env = {name: value for name, value in exported.items() if "$" not in value}
    return draft.with_settings(env={k: v for k, v in env.items() if "PATH" not in k})._replace(
        data=data | draft.data
    )


def _imports(path: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(rough_text(path))))
    except (RtlbenchError, SyntaxError, ValueError):
        return set()
    names = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names if name}


def _top_level(test: Path) -> str:
    """What the Makefile beside it says, if that runs this test. Otherwise its name must tell."""
    settings = {name: value for name, (_, value) in _makefile(test).items()}
    modules = settings.get("COCOTB_TEST_MODULES") or settings.get("MODULE", "")
    top = settings.get("COCOTB_TOPLEVEL") or settings.get("TOPLEVEL")
    if top and test.stem in re.split(r"[,\s]+", modules):
        return top
    named = re.fullmatch(r"(?:test|tb)_(\w+)|(\w+)_(?:test|tb)", test.stem)
    return named[1] or named[2] if named else ""


def _makefile(test: Path) -> dict[str, tuple[bool, str]]:
    """Its plain variables, each with whether it is exported. Nothing in it is run."""
    path, found = test.with_name("Makefile"), dict[str, tuple[bool, str]]()
    text = rough_text(path) if path.is_file() and not path.is_symlink() else ""
    for export, name, value in _SETTING.findall(text):
        for known, (_, own) in found.items():
            value = value.replace(f"$({known})", own).replace(f"${{{known}}}", own)
        found[name] = bool(export), value.strip()
    return found
