"""Compiling a design together with a testbench, under the guard."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from pytest_rtlbench.judging.harnesses.base import Once, Testbench
from pytest_rtlbench.judging.ports import require_ports
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.simulators.base import DesignError, Program, RejectedError, Simulator, Source
from pytest_rtlbench.simulators.icarus.vvp.calls import files_read
from pytest_rtlbench.simulators.icarus.vvp.guard import Guard
from pytest_rtlbench.verilog.modules import parameters_in_the_body


class Builder:
    """One testbench, ready for designs. The two are compiled together, as upstream does it."""

    def __init__(
        self,
        testbench: Testbench,
        simulator: Simulator,
        source: str,
        tops: Sequence[str],
        *,
        comes_first: bool = False,
        gives_files: bool = False,
    ) -> None:
        """`source` is the testbench's Verilog. It is empty where cocotb drives the design.

        Unless it `gives_files`, a design that uses any file is rejected.
        """
        self._gives_files = gives_files
        self.testbench, self.simulator = testbench, simulator
        self._source, self._tops, self._comes_first = source, tops, comes_first
        self._own = self._testbench_source()
        # The reference's program. It is trusted, and shows the guard what an honest one is like.
        self.reference = Once(self._compile_reference)
        self.guard = Once(lambda: Guard(self.reference(), self._own.text))

    def build(self, design: Answer) -> Program:
        """Compile a design. Raises DesignError if that fails, or if it reaches outside itself."""
        source = self._design_source(design)
        program = self._compile(source, checks_calls=True)
        reference = None
        with suppress(DesignError):
            reference = self.reference()
        guard = self.guard() if reference else Guard(program, self._own.text, trusted=False)
        runnable = guard.admitted(
            program,
            source.text,
            self.simulator.secret,
            partial(self._compile, source, checks_calls=True),
        )
        if self.testbench.fixes_ports and reference:
            wanted, found = reference.design_ports, program.design_ports
            for path in wanted.keys() & found.keys():
                require_ports(wanted[path], found[path])
            self._require_parameters(guard, program)
        return runnable

    def build_trusted(self, design: Answer) -> Program:
        """Compile the reference, or something that we have made of it, with no guard."""
        return self._compile(self._design_source(design))

    def _require_parameters(self, guard: Guard, program: Program) -> None:
        """A test that reads a parameter back would let a design choose how hard it is."""
        test = self.testbench
        python = b"\n".join(text for name, text in test.files.items() if name.endswith(".py"))
        changed = guard.changed_parameters(program, python.decode(errors="replace"))
        for name, value in changed.items():
            assert test.reference
            # The prompt shows one in the module's body only if the test sets it.
            in_the_body = parameters_in_the_body(
                self.simulator.expand(test.reference), test.design_top
            )
            is_set = name in test.parameters or re.search(rf"\.{name}\s*\(", self._own.text)
            if is_set or name not in in_the_body:
                raise RejectedError(
                    f"its parameter {name} must be {value}, since the test reads it"
                )

    def _given_files(self) -> Mapping[str, bytes] | None:
        if not self._gives_files:
            return None
        files, read = self.testbench.files, set[str]()
        # A testbench may hand the design a file's name, as a parameter.
        with suppress(DesignError):
            read = {name for name in files_read(self.reference()) if not name.endswith(".py")}
        return self.testbench.design_files | {name: files[name] for name in read & files.keys()}

    def _compile_reference(self) -> Program:
        if not self.testbench.reference:
            raise DesignError(Verdict("no_code", "the problem has no reference"))
        return self.build_trusted(self.testbench.reference)

    def _testbench_source(self) -> Source:
        return self.simulator.preprocess_testbench(self._source)

    def _design_source(self, design: Answer) -> Source:
        first = bool(self._source) and not self._comes_first
        return self.simulator.preprocess_beside(design, self._source, self._own, first=first)

    def _compile(
        self, design: Source, change: Callable[[str], str] = str, *, checks_calls: bool = False
    ) -> Program:
        own = change(self._own.text)
        return self.simulator.compile(
            design._replace(text=own + design.text if self._comes_first else design.text + own),
            list(map(change, self._tops)),
            self.testbench.rules,
            self.testbench.overrides,
            checks_calls=checks_calls,
            files_are_open="$fopen" in own,
            given_files=self._given_files() if checks_calls else None,
        )
