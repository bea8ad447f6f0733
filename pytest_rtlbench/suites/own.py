"""A user's own design problem, from its files and its problem.yaml."""

import posixpath
import re
from fnmatch import fnmatch
from pathlib import PurePosixPath

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ProblemSettings, as_text
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import DESIGN, HEADER, Answer, File, Problem, Stimulus, Testbench
from pytest_rtlbench.suites.gaps import gap_in
from pytest_rtlbench.support.text import suggestion
from pytest_rtlbench.verilog.definitions import reached
from pytest_rtlbench.verilog.files import (
    defined_macros,
    defined_names,
    in_compile_order,
    used_words,
    words_of,
)
from pytest_rtlbench.verilog.includes import Finder, meant_file, written_out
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
    for_digest: bool = False,
) -> Problem:
    """`verilog` and `data` hold the problem's files, by their paths from its folder.

    A suite's digest is of its problems as the first releases read them, so that old baselines
    match: with includes written out, no checkers set apart, and every macro taken as used.
    """
    _require_readable(verilog)
    gaps = {name: gap for name, text in verilog.items() if (gap := gap_in(text))}
    if not for_digest:
        # Neither is a part of the test, so the problems of one module share one recording.
        verilog = verilog | {name: gap.filled(gap.code) for name, gap in gaps.items()}
        data = {name: content for name, content in data.items() if name != "problem.yaml"}
    for name in (*settings.answer, *settings.given, *settings.testbenches):
        if name not in verilog:
            raise RtlbenchError(f"it has no Verilog file {name}.{suggestion(name, verilog)}")
    names = [name for name in verilog if name.endswith(SOURCES) or name in settings.given]
    # What a file defines and uses is read with its includes written out.
    expanded, included = _expanded(names, verilog, settings)
    sources = {f.name: f for f in expanded if f.name not in included or f.name in settings.given}
    tests = [name[:-3] for name in data if fnmatch(name, "test*.py") and "/" not in name]
    benches = _testbenches(list(sources), settings, has_tests=bool(tests))
    bench_files = in_compile_order([sources.pop(name) for name in benches if name in sources])
    written, given = _written_and_given(sources, settings, _joined(bench_files), for_digest)
    top = settings.top
    if bench_files and not for_digest:
        top = top or _module_under_test(_joined(written), f"{task_id} {description}")
        checkers = _checkers(written + given, _joined(bench_files), top, settings)
        written, given = ([f for f in files if f not in checkers] for files in (written, given))
        bench_files = in_compile_order(bench_files + checkers)
    bench, origins = written_out(_as_saved(bench_files, verilog), _finder(verilog, settings, {}))
    # Only now is it known which includes the model needs to see: none that only the testbench has.
    _, included = _expanded([each.name for each in (*written, *given)], verilog, settings)
    code = _joined(written)
    if not (names := module_names(code)):
        raise RtlbenchError("it has no reference: a .v or .sv file with a module")
    top = top or top_module(code)
    if not (module := find_module(code, top)):
        raise RtlbenchError(f"its reference has no module {top}.{suggestion(top, names)}")
    if gaps and [file.name for file in written] != list(gaps):
        raise RtlbenchError("a gap must be in the one file that the model writes")
    reference = Answer.of(code) if for_digest else _reference(written, given, included, verilog)
    if settings.macros:
        lines = "".join(f"`define {name} {value}\n" for name, value in settings.macros.items())
        reference = replace(reference, given=(File("problem.yaml", lines), *reference.given))
    shown = {each.name: verilog[each.name] for each in given} | included
    writes_several = len(settings.answer) > 1
    names_to_write = tuple(sorted(defined_names(code))) if writes_several else ()
    testbench = _testbench(reference, top, bench, tests, data, settings)
    return Problem(
        task_id,
        description,
        replace(testbench, written_names=names_to_write, origins=origins),
        module=top,
        interface=module.interface,
        given=reference.given,
        tags=settings.tags,
        shown_files=tuple(File(*each) for each in shown.items()),
        files_to_write=settings.answer if writes_several else (),
        names_to_write=names_to_write,
        gap=next(iter(gaps.values()), None),
    )


def _reference(
    written: list[File], given: list[File], included: dict[str, str], verilog: dict[str, str]
) -> Answer:
    """Its files keep their own names and lines, for the compiler's messages."""
    compiled = [file for file in given if file.name not in included]
    # A given file is compiled before the answer in any case, so including it adds nothing.
    includes = [File(*each) for each in included.items()] + [File(f.name, "") for f in compiled]

    def named(files: list[File], taken: tuple[str, ...]) -> tuple[File, ...]:
        return tuple(
            File(_quotable(f"./{f.name}" if f.name in taken else f.name), verilog[f.name])
            for f in files
        )

    own, before = named(written, (HEADER,)), named(compiled, (HEADER, DESIGN))
    return Answer(own, before, includes=tuple(File(_quotable(f.name), f.text) for f in includes))


def _quotable(name: str) -> str:
    """A file's name stands in the compiler's own directives."""
    return re.sub(r"[^\w./+-]", "_", name, flags=re.ASCII)


def _as_saved(files: list[File], verilog: dict[str, str]) -> list[File]:
    return [File(file.name, verilog[file.name]) for file in files]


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
    find = _finder(verilog, settings, included)
    files = [File(name, written_out([File(name, verilog[name])], find)[0]) for name in names]
    return files, included


def _finder(verilog: dict[str, str], settings: ProblemSettings, found: dict[str, str]) -> Finder:
    def find(includer: str, spelt: str) -> File | None:
        places = (path for path in include_places(includer, spelt, settings) if path in verilog)
        # A header that was copied here may still be included by its old path.
        headers = [name for name in verilog if name.endswith(HEADERS)]
        if not (path := next(places, None) or meant_file(includer, spelt, headers)):
            return None
        found[path] = verilog[path]
        return File(path, verilog[path])

    return find


def include_places(includer: str, spelt: str, settings: ProblemSettings) -> list[str]:
    """Where an included file is looked for, in order."""
    folders = (PurePosixPath(includer).parent, ".", *settings.include)
    return [posixpath.normpath(f"{folder}/{spelt}") for folder in folders]


def _testbenches(names: list[str], settings: ProblemSettings, *, has_tests: bool) -> list[str]:
    if settings.testbenches:
        return list(settings.testbenches)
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
    sources: dict[str, File], settings: ProblemSettings, bench: str, for_digest: bool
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
        words = set().union(*map(words_of, texts)) if for_digest else used_words(texts)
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
        environment={name: as_text(value) for name, value in settings.env.items()},
    )
