"""A user's own design problem, from its files and its problem.yaml."""

import re

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ProblemSettings, as_text
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.cocotb import CocotbTestbench
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench, shared_fields
from pytest_rtlbench.judging.harnesses.testbench.harness import SelfCheckingTestbench
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import DESIGN, HEADER, TRACE, Answer, File, Stimulus
from pytest_rtlbench.suites.file_roles import (
    Roles,
    joined,
    roles_of,
    shown_files,
    testbench_text,
    unincluded_headers,
    with_only_verilog_given,
)
from pytest_rtlbench.suites.gaps import gap_in
from pytest_rtlbench.suites.given_data import (
    as_literal,
    described_data,
    given_data,
    with_shared_paths,
)
from pytest_rtlbench.support.text import suggestion
from pytest_rtlbench.verilog.definitions import reached
from pytest_rtlbench.verilog.files import (
    defined_macros,
    defined_names,
    in_compile_order,
)
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.modules import Module, find_module, module_names, modules, top_module
from pytest_rtlbench.verilog.tokens import tokens


def own_problem(
    task_id: str,
    description: str,
    verilog: dict[str, str],
    data: dict[str, bytes],
    settings: ProblemSettings,
) -> DesignProblem:
    """`verilog` and `data` hold the problem's files, by their paths from its folder."""
    _require_readable(verilog)
    gaps = {name: gap for name, text in verilog.items() if (gap := gap_in(text))}
    # Neither is a part of the test, so the problems of one module share one recording.
    verilog = verilog | {name: gap.filled(gap.code) for name, gap in gaps.items()}
    trace = data.get(TRACE, b"").decode(errors="replace")
    data = {name: content for name, content in data.items() if name not in ("problem.yaml", TRACE)}
    given_names, settings = settings.given, with_only_verilog_given(settings, verilog, data)
    for name in (*settings.answer, *settings.given, *settings.testbenches):
        if name not in verilog:
            raise RtlbenchError(f"it has no Verilog file {name}.{suggestion(name, verilog)}")
    roles, top = roles_of(verilog, data, settings), settings.top
    if roles.testbench:
        top = top or _module_under_test(joined(roles.written), f"{task_id} {description}")
        checkers = _checkers(roles.written + roles.given, joined(roles.testbench), top, settings)
        roles = roles._replace(
            written=[file for file in roles.written if file not in checkers],
            given=[file for file in roles.given if file not in checkers],
            testbench=in_compile_order(roles.testbench + checkers),
        )
    written, code = roles.written, joined(roles.written)
    shown, included = shown_files(roles, verilog, settings)
    if not (names := module_names(code)):
        raise RtlbenchError("it has no reference: a .v or .sv file with a module")
    top = top or top_module(code)
    if not (module := find_module(code, top)):
        raise RtlbenchError(f"its reference has no module {top}.{suggestion(top, names)}")
    if gaps and [file.name for file in written] != list(gaps):
        raise RtlbenchError("a gap must be in the one file that the model writes")
    reference = _reference(written, roles.given, included, verilog)
    if settings.macros:
        lines = "".join(f"`define {name} {value}\n" for name, value in settings.macros.items())
        reference = replace(reference, given=(File("problem.yaml", lines), *reference.given))
    writes_several = len(settings.answer) > 1
    names_to_write = tuple(sorted(defined_names(code))) if writes_several else ()
    # A header of the testbench is among the data too, and is never named there once it is included.
    code_files = verilog.keys() - unincluded_headers(verilog)
    plain = {name: content for name, content in data.items() if name not in code_files}
    design, bench = joined(roles.given + written), joined(roles.testbench)
    comparison = replace(
        _comparison(reference, top, data, settings),
        design_files=given_data(plain, given_names, description, design, bench, settings),
    )
    described = described_data(plain, description)
    testbench = _testbench(comparison, roles, verilog, settings, names_to_write, described)
    if settings.compare and testbench is not comparison:
        # The sets are the comparison's. The own test's files are of no use to that.
        own = replace(testbench, parameter_sets=())
        testbench = replace(comparison, files=comparison.design_files, own_test=own)
    return DesignProblem(
        task_id,
        description,
        testbench,
        module=top,
        interface=module.interface,
        given=reference.given,
        tags=settings.tags,
        shown_files=tuple(File(*each) for each in shown.items()),
        files_to_write=settings.answer if writes_several else (),
        names_to_write=names_to_write,
        gap=next(iter(gaps.values()), None),
        trace=trace,
        untested=settings.untested,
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


def _require_readable(verilog: dict[str, str]) -> None:
    for name, text in verilog.items():
        try:
            modules(text)
        except ParserError as error:
            raise ParserError(f"{name}: {error}") from None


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
    of_the_design = reached(f"{top} {joined(named)}", texts)
    of_the_bench = reached(bench, texts, stop_at=of_the_design)
    return [
        file
        for file in files
        if _offered(file.text) & of_the_bench and not _offered(file.text) & of_the_design
    ]


def _offered(source: str) -> frozenset[str]:
    return defined_names(source) | defined_macros(source)


def _comparison(
    reference: Answer, top: str, data: dict[str, bytes], settings: ProblemSettings
) -> GeneratedTestbench:
    sets = (
        {key: as_literal(value, data) for key, value in each.items()}
        for each in settings.parameters
    )
    return GeneratedTestbench(
        design_top=top,
        reference=reference,
        files=data,
        parameter_sets=tuple(sets),
        stimulus=Stimulus(
            settings.clocks, settings.resets, settings.legal or "", settings.valid_when
        ),
        fixes_ports=True,
    )


def _testbench(
    comparison: GeneratedTestbench,
    roles: Roles,
    verilog: dict[str, str],
    settings: ProblemSettings,
    written_names: tuple[str, ...],
    described_files: tuple[str, ...],
) -> Testbench:
    """Choose the way of testing: the problem's own test if it has one, or else the comparison."""
    source, origins = testbench_text(roles, verilog, settings)
    if source:
        if not module_names(source):
            raise RtlbenchError("its testbench has no module")
        return SelfCheckingTestbench(
            **shared_fields(comparison),
            source=with_shared_paths(source, comparison.files),
            top=top_module(source),
            origins=origins,
            pass_text=settings.pass_text or "",
            written_names=written_names,
            described_files=described_files,
        )
    if roles.tests:
        environment = {name: as_text(value) for name, value in settings.env.items()}
        return CocotbTestbench(
            **shared_fields(comparison), test_modules=tuple(roles.tests), environment=environment
        )
    return comparison
