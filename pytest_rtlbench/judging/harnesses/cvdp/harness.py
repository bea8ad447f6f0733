"""The harness for a CVDP problem, which compiles and simulates with upstream's own tools."""

import math
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import ClassVar

from msgspec.structs import replace

from pytest_rtlbench.errors import ToolError
from pytest_rtlbench.judging.harnesses.base import Harness, LazyDesign, Testbench, unfit_to_compile
from pytest_rtlbench.judging.harnesses.cvdp.as_simulated import as_simulated
from pytest_rtlbench.judging.harnesses.cvdp.container import Container, Event
from pytest_rtlbench.judging.harnesses.cvdp.lazy_designs import lazy_designs
from pytest_rtlbench.judging.harnesses.cvdp.names import (
    given_computed_values,
    named_by_the_tests,
    python_nodes,
)
from pytest_rtlbench.judging.harnesses.cvdp.services import Service, other_tools_of, services_of
from pytest_rtlbench.judging.harnesses.cvdp.tools import ICARUS
from pytest_rtlbench.judging.harnesses.cvdp.verdicts import compiler_failure, verdict_of
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.records import Answer, File, Verdict
from pytest_rtlbench.sandbox.evidence import confirmed
from pytest_rtlbench.sandbox.scratch import is_tight
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.modules import has_delays

# In units of the limit on CPU time, which is 30 s by default. Filling a large memory also keeps
# time still, and passes upstream. A test that gets on has the 600 s that upstream allows.
_STANDSTILL, _STALL, _WAIT, _SIMULATION = 1 / 15, 1 / 6, 2, 20
# Lazy designs often keep a test waiting for ever, and no verdict depends on them.
_SHORT_WAITS = {"RTLBENCH_WAIT_SECONDS": "2", "RTLBENCH_STANDSTILL_SECONDS": "0.2"}
# With these too, the harness that draws its design's size takes seconds and not minutes.
_DEEP_SEEDS = (31, 39, 42)
_YOSYS_ERROR_PASSES = (
    "its test passes a design on which Yosys stops with an error, so leave the problem out"
)
_CLOCK_IN_C = re.compile(rb"""["']gpi["']|TRUST_INERTIAL""")


class CvdpTestbench(Testbench, frozen=True, kw_only=True):
    """A CVDP problem's `files`, by their paths in its container. Its tools are pinned."""

    # The files that the model must write, from /code.
    paths_to_write: tuple[str, ...]
    # Variables for our own code in the container, which `inside/` reads.
    settings: dict[str, str] = {}
    # Whether the problem speaks of ports that go both ways, which its test may then drive.
    has_inouts: bool = False
    only_compiles: bool = False
    # If set, only the services that call this program are run.
    only_tool: str = ""
    uses_paths: ClassVar[bool] = True
    own_simulator: ClassVar[str] = ICARUS.partition(".")[0]

    def harness(self, tools: Tools) -> Harness:
        return CvdpHarness(self, tools)

    def harder(self) -> list[Testbench]:
        return [replace(self, settings={"RTLBENCH_DEEP": "1"}, seed=seed) for seed in _DEEP_SEEDS]

    def compile_only(self) -> Testbench:
        return replace(self, only_compiles=True)

    def lazy_designs(self, passing: Answer | None) -> Iterator[LazyDesign]:
        if not passing and "yosys" in self.other_tools():
            unreadable = Answer(tuple(File(path, "module (") for path in self.paths_to_write))
            yield LazyDesign(replace(self, only_tool="yosys"), unreadable, _YOSYS_ERROR_PASSES)
        yield from lazy_designs(replace(self, settings=_SHORT_WAITS), self.paths_to_write, passing)

    def services(self) -> list[tuple[Service, tuple[str, ...]]]:
        """Give each service, with the tools that it calls beside the simulator."""
        texts = {name.removeprefix("code/"): text.decode() for name, text in self.files.items()}
        return [(service, other_tools_of(service, texts)) for service in services_of(texts)]

    def other_tools(self) -> tuple[str, ...]:
        return tuple(sorted({tool for _, tools in self.services() for tool in tools}))

    def refusal(self, answer: Answer) -> Verdict | None:
        """A file that the problem gives stays as it is, if the reply has no new version of it."""
        written = {file.name for file in answer.written}
        # One problem gives a table to change that is itself larger than an answer may be.
        given = sum(len(self.files.get(f"code/{path}", b"")) for path in written)
        if written and (verdict := unfit_to_compile(answer, more_bytes=given)):
            return verdict
        for path in self.paths_to_write:
            if not written or (path not in written and f"code/{path}" not in self.files):
                return Verdict("no_code", f"the reply lacks the file {path}")
        return None


class CvdpHarness(Harness):
    """A design passes if every service of the harness ends with the status 0."""

    def __init__(self, testbench: CvdpTestbench, tools: Tools) -> None:
        self._testbench, self._seconds = testbench, tools.limits.cpu_seconds
        self._services, others = testbench.services(), testbench.other_tools()
        if testbench.only_tool:
            self._services = [each for each in self._services if testbench.only_tool in each[1]]
        start = partial(Container, warm=tools.warm, other_tools=others)
        self._containers = tools.pool(" ".join(["cvdp", *others]), start)

    def verdict(self, design: Answer) -> Verdict:
        work: Callable[[Answer, Container], Verdict] = self._test
        if self._testbench.only_compiles:
            work = self._compile

        def doubt(verdict: Verdict) -> str:
            # A harness works through files of its own, in which a lost write would not show.
            is_doubtful = verdict.reason == "unexplained" or (not verdict.passed and is_tight())
            return verdict.message if is_doubtful else ""

        run = self._containers.run
        return confirmed(partial(run, partial(work, design)), doubt, partial(run, self._control))

    def _test(self, design: Answer, container: Container) -> Verdict:
        files = self._testbench.files
        container.lay_out(files, design)
        settings, seconds = self._settings(design), self._seconds * _SIMULATION
        # Until a simulation shows them, these are the files that it is meant to compile.
        listed = self._services[0][0].environment.get("VERILOG_SOURCES", "").split()
        built: Event = {"sources": [name.removeprefix("/code/") for name in listed], "options": []}
        simulations = [service for service, other_tools in self._services if not other_tools]
        others = [service for service, other_tools in self._services if other_tools]
        for service in simulations:
            ran, events = container.run_service(service, settings, seconds)
            built = next((each for each in reversed(events) if each["kind"] == "built"), built)
            if not (verdict := verdict_of(ran, events, seconds)).passed:
                return verdict
        if not others:
            return Verdict("pass")
        container.lay_out(files, design)
        shown = as_simulated(design, files, built, container, self._seconds)
        # The text that the other tools pass is simulated too, so that it cannot be another design.
        for service in others + simulations:
            container.lay_out(files, design)
            for file in shown:
                container.write(f"code/{file.name}", file.text)
            ran, events = container.run_service(service, settings, seconds)
            if not (verdict := verdict_of(ran, events, seconds)).passed:
                return verdict
        return Verdict("pass")

    def _compile(self, design: Answer, container: Container) -> Verdict:
        """What the harness's compiler says of the design, with none of the harness's parameters."""
        # The model may be shown the message, so the harness's own files are left out.
        files = self._testbench.files
        container.lay_out({name: files[name] for name in files if name.startswith("code/")}, design)
        names = [f"/code/{file.name}" for file in (*design.given, *design.written)]
        listed = self._services[0][0].environment.get("VERILOG_SOURCES", "").split()
        sources = [f".{name}" for name in listed if name in names] or [f".{name}" for name in names]
        command = [f"{container.folder}/bin/iverilog", "-g2012", "-o", "alone.vvp", *sources]
        ran = container.run(command, self._seconds)
        if not ran.status:
            return Verdict("pass")
        return compiler_failure(ran.status, ran.stderr.replace("./code/", ""), self._seconds)

    def _control(self, container: Container) -> None:
        container.lay_out(
            {"code/rundir/m.v": b"module m; initial #1 $finish; endmodule"}, Answer(())
        )
        service = Service("control", "iverilog m.v && vvp a.out", {})
        ran, _ = container.run_service(service, {"RTLBENCH_SEED": "1"}, self._seconds)
        if ran.status:
            raise ToolError(f"CVDP's tools fail a design that is known to be right: {ran.stderr}")

    @cached_property
    def _names(self) -> dict[str, str]:
        """The settings that say how the tests use a design's names."""
        files = self._testbench.files
        return {
            "RTLBENCH_COMPUTED": " ".join(sorted(given_computed_values(files))),
            "RTLBENCH_NAMED": " ".join(sorted(named_by_the_tests(python_nodes(files)))),
        }

    def _settings(self, design: Answer) -> dict[str, str]:
        testbench, seconds = self._testbench, self._seconds
        settings = {
            "RTLBENCH_SEED": str(testbench.seed),
            "RTLBENCH_STANDSTILL_SECONDS": str(max(seconds * _STANDSTILL, 1)),
            "RTLBENCH_STALL_SECONDS": str(max(seconds * _STALL, 1)),
            "RTLBENCH_WAIT_SECONDS": str(seconds * _WAIT),
            "RTLBENCH_COMPILE_SECONDS": str(math.ceil(seconds)),
            **self._names,
        } | testbench.settings
        if testbench.has_inouts:
            settings["RTLBENCH_HAS_INOUTS"] = "1"
        if _may_have_delays(testbench, design):
            settings["RTLBENCH_HAS_DELAYS"] = "1"
        if "RTLBENCH_HAS_DELAYS" in settings or any(
            map(_CLOCK_IN_C.search, testbench.files.values())
        ):
            # With a clock that Python does not drive, time can rightly pass while the test sleeps.
            settings["RTLBENCH_STALL_SECONDS"] = settings["RTLBENCH_WAIT_SECONDS"]
        return settings


def _may_have_delays(testbench: Testbench, answer: Answer) -> bool:
    own = [text.decode() for name, text in testbench.files.items() if name.endswith((".v", ".sv"))]
    source = "\n".join([*own, answer.code])
    # A macro can hide a delay from the parser.
    if "#" not in source or re.search("`(define|if|include)", source):
        return "#" in source
    try:
        return has_delays(source)
    except ParserError:
        return True
