"""A user's own design problem, from its files and its problem.yaml."""

import posixpath
import re
from fnmatch import fnmatch
from functools import partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ProblemSettings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import Answer, File, Problem, Stimulus, Testbench
from pytest_rtlbench.support.text import suggestion
from pytest_rtlbench.verilog.definitions import reached
from pytest_rtlbench.verilog.files import (
    defined_macros,
    defined_names,
    in_compile_order,
    with_includes,
)
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.modules import Module, find_module, module_names, modules, top_module
from pytest_rtlbench.verilog.tokens import tokens

SOURCES, HEADERS = (".v", ".sv"), (".vh", ".svh")
_TESTBENCHES = ("tb", "testbench", "*_tb", "tb_*")


def own_problem(
    task_id: str,
    description: str,
    verilog: dict[str, str],
    data: dict[str, bytes],
    settings: ProblemSettings,
    *,
    finds_checkers: bool = True,
) -> Problem:
    """`verilog` and `data` hold the problem's files, by their paths from its folder.

    A suite's digest is of its problems without `finds_checkers`, so that old baselines match.
    """
    _require_readable(verilog)
    for name in filter(None, [*settings.answer, *settings.given, settings.testbench]):
        if name not in verilog:
            raise RtlbenchError(f"it has no Verilog file {name}.{suggestion(name, verilog)}")
    names = [name for name in verilog if name.endswith(SOURCES) or name in settings.given]
    expanded, included = _expanded(names, verilog, settings)
    sources = {f.name: f for f in expanded if f.name not in included or f.name in settings.given}
    tests = [name[:-3] for name in data if fnmatch(name, "test*.py") and "/" not in name]
    benches = _testbenches(list(sources), settings, has_tests=bool(tests))
    bench_files = in_compile_order([sources.pop(name) for name in benches])
    written, given = _written_and_given(sources, settings, _joined(bench_files))
    top = settings.top
    if bench_files and finds_checkers:
        top = top or _module_under_test(_joined(written), f"{task_id} {description}")
        checkers = _checkers(written + given, _joined(bench_files), top, settings)
        written, given = ([f for f in files if f not in checkers] for files in (written, given))
        bench_files = in_compile_order(bench_files + checkers)
    bench = _joined(bench_files)
    # Only now is it known which includes the model needs to see: none that only the testbench has.
    _, included = _expanded([each.name for each in (*written, *given)], verilog, settings)
    reference = Answer.of(
        _joined(written),
        given=tuple(File(given_name(f.name), f.text) for f in given if f.name not in included),
    )
    names = module_names(reference.code)
    if not names:
        raise RtlbenchError("it has no reference: a .v or .sv file with a module")
    top = top or top_module(reference.code)
    if not (module := find_module(reference.code, top)):
        raise RtlbenchError(f"its reference has no module {top}.{suggestion(top, names)}")
    shown = {each.name: verilog[each.name] for each in given} | included
    writes_several = len(settings.answer) > 1
    names_to_write = tuple(sorted(defined_names(reference.code))) if writes_several else ()
    return Problem(
        task_id,
        description,
        replace(
            _testbench(reference, top, bench, tests, data, settings), written_names=names_to_write
        ),
        module=top,
        interface=module.interface,
        given=reference.given,
        tags=settings.tags,
        shown_files=tuple(File(*each) for each in shown.items()),
        files_to_write=settings.answer if writes_several else (),
        names_to_write=names_to_write,
    )


def _require_readable(verilog: dict[str, str]) -> None:
    for name, text in verilog.items():
        try:
            modules(text)
        except ParserError as error:
            raise ParserError(f"{name}: {error}") from None


def _joined(files: list[File]) -> str:
    return "\n".join(file.text for file in files)


def _module_under_test(source: str, told: str) -> str | None:
    """Of the modules that no other instantiates, a checker is one with no output.

    Beside a golden model, the one to write is that which the folder or the description names.
    """
    found = modules(source)
    used = {name for module in found for name in module.instantiates - {module.name}}
    named = set(re.findall(r"\w+", told))

    def rank(module: Module) -> tuple[bool, bool, bool]:
        words = {token.text for token in tokens(module.interface)}
        return module.name not in used, bool(words & {"output", "inout"}), module.name in named

    return max(found, key=rank).name if found else None


def _checkers(
    files: list[File], bench: str, top: str | None, settings: ProblemSettings
) -> list[File]:
    """The files that the testbench uses and the design does not, unless problem.yaml names them."""
    texts = {name: file.text for file in files for name in _offered(file.text)}
    named = [file for file in files if file.name in (*settings.answer, *settings.given)]
    of_the_design = reached(f"{top} {_joined(named)}", texts)
    of_the_bench = reached(bench, texts, stop_at=of_the_design)
    return [
        file
        for file in files
        if _offered(file.text) & of_the_bench and not _offered(file.text) & of_the_design
    ]


def _offered(source: str) -> frozenset[str]:
    return defined_names(source) | defined_macros(source)


def _expanded(
    names: list[str], verilog: dict[str, str], settings: ProblemSettings
) -> tuple[list[File], dict[str, str]]:
    """The files with their includes written out, and the files that they included."""
    included: dict[str, str] = {}

    def find(name: str, wanted: str) -> str | None:
        for folder in (PurePosixPath(name).parent, ".", *settings.include):
            path = posixpath.normpath(f"{folder}/{wanted}")
            if path in verilog:
                included[path] = verilog[path]
                return verilog[path]
        return None

    files = [File(name, with_includes(verilog[name], partial(find, name))) for name in names]
    return files, included


def given_name(name: str) -> str:
    """A given file's name in the sandbox, where it must not take the place of another."""
    return "given_" + re.sub(r"[^\w.]", "_", name)


def _testbenches(names: list[str], settings: ProblemSettings, *, has_tests: bool) -> list[str]:
    if settings.testbench:
        return [settings.testbench]
    if has_tests:
        return []
    named = (*settings.answer, *settings.given)
    return [
        name
        for name in names
        if name not in named
        and not name.startswith("../")
        and any(fnmatch(PurePosixPath(name).stem, pattern) for pattern in _TESTBENCHES)
    ]


def _written_and_given(
    sources: dict[str, File], settings: ProblemSettings, bench: str
) -> tuple[list[File], list[File]]:
    """A file in a subfolder counts only if it is named or used, since it may be a leftover."""
    named = [*settings.answer, *settings.given]
    own = [name for name in sources if not name.startswith("../")]
    used = [name for name in own if "/" not in name and name not in named]
    if not settings.answer and not used:
        used = [name for name in own if name not in named]
    used += named
    while spare := [name for name in sources if name not in used]:
        texts = [bench, *(sources[name].text for name in used)]
        words = {token.text for text in texts for token in tokens(text)}
        lacking = words.difference(*map(defined_names, texts))
        if not (needed := [name for name in spare if defined_names(sources[name].text) & lacking]):
            break
        used.append(needed[0])
    ordered = in_compile_order([sources[name] for name in sorted(set(used))])

    def is_written(name: str) -> bool:
        if settings.answer:
            return name in settings.answer
        return name not in settings.given and name in own

    written = [file for file in ordered if is_written(file.name)]
    return written, [file for file in ordered if file not in written]


def _testbench(
    reference: Answer,
    top: str,
    bench: str,
    tests: list[str],
    data: dict[str, bytes],
    settings: ProblemSettings,
) -> Testbench:
    if bench and not module_names(bench):
        raise RtlbenchError("its testbench has no module")
    if bench:
        harness, root = "self_checking", top_module(bench)
    else:
        harness, root = ("cocotb", top) if tests else ("generated", "")
    return Testbench(
        harness,
        bench,
        root,
        reference,
        data,
        tuple(tests),
        design_top=top,
        parameter_sets=tuple(
            {key: str(value) for key, value in each.items()} for each in settings.parameters
        ),
        pass_text=settings.pass_text or "",
        stimulus=Stimulus(
            settings.clocks, settings.resets, settings.legal or "", settings.valid_when
        ),
        fixes_ports=True,
    )
