"""Compiling a design together with a testbench, under the guard."""

import threading
from typing import NamedTuple

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging.harnesses.base import Method
from pytest_rtlbench.judging.icarus.guard import Guard, unknown_call
from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.messages import wrong_ports
from pytest_rtlbench.judging.workbench import Workbench, is_plain
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.sandbox.process import ProcessResult


class CompiledDesign(NamedTuple):
    """A design that compiled and that the guard let through."""

    # As it was compiled, and as it is to be run.
    image: Image
    text: str
    # The testbench's names that carry the secret suffix in this image.
    hidden_names: frozenset[str] = frozenset()


class Builder:
    """One testbench, ready for designs. The two are compiled together, as upstream does it."""

    def __init__(
        self,
        method: Method,
        workbench: Workbench,
        source: str,
        preprocessed: ProcessResult,
        *,
        comes_first: bool = False,
    ) -> None:
        """`preprocessed` is the testbench's `source`, preprocessed with no design."""
        self._method, self._workbench, self._compiler = method, workbench, workbench.compiler
        self._source, self._preprocessed, self._comes_first = source, preprocessed, comes_first
        self._top = method.testbench.top
        self._other_tops: tuple[str, ...] = ()
        self._plain = is_plain(preprocessed.stdout)
        self._lock = threading.Lock()
        self._guard: Guard | None = None
        self._reference: CompiledDesign | Verdict | None = None

    def build(self, simulator: Simulator, answer: Answer) -> CompiledDesign | Verdict:
        """Raises RejectedError for a design that reaches outside itself."""
        compiled = self.compile(simulator, answer)
        if isinstance(compiled, Verdict):
            return compiled
        (image, design), testbench = compiled, self._preprocessed.stdout
        if unknown := unknown_call(image, files_are_open="$fopen" in testbench):
            return Verdict("compile_error", unknown, "other error")
        reference = self.reference(simulator)
        guard = self._guard or Guard(image, testbench, trusted=False)
        runnable, hidden_names = image, frozenset[str]()
        if guard.could_name_testbench(design):
            runnable = self._with_hidden_names(simulator, guard, image, design)
            hidden_names = frozenset(guard.private_names)
        runnable = guard.admitted(image, runnable)
        if self._method.testbench.fixes_ports and isinstance(reference, CompiledDesign):
            wanted, found = reference.image.design_ports, image.design_ports
            for path in wanted.keys() & found.keys():
                if verdict := wrong_ports(wanted[path], found[path]):
                    return verdict
        return CompiledDesign(runnable, guard.with_own_generator(runnable), hidden_names)

    def reference(self, simulator: Simulator) -> CompiledDesign | Verdict:
        """The reference is trusted, and teaches the guard what an honest image looks like."""
        if not (reference := self._method.testbench.reference):
            return Verdict("no_code", "the problem has no reference")
        with self._lock:
            if self._reference is None:
                try:
                    compiled = self.compile(simulator, reference)
                except RejectedError as reason:
                    compiled = Verdict("rejected", str(reason))
                if isinstance(compiled, Verdict):
                    self._reference = compiled
                else:
                    self._guard = Guard(compiled[0], self._preprocessed.stdout)
                    self._reference = CompiledDesign(compiled[0], compiled[0].text)
            return self._reference

    def unsteered(self, image: Image) -> Image:
        """A trusted image, with random draws of its own as every design has."""
        assert self._guard
        return image.with_text(self._guard.with_own_generator(image))

    def compile(self, simulator: Simulator, answer: Answer) -> tuple[Image, str] | Verdict:
        """The image and the design's preprocessed text, with no guard."""
        design, said = self._design_text(simulator, answer)
        ran = self._elaborate(
            simulator, design, self._preprocessed.stdout, self._top, *self._other_tops
        )
        image = self._workbench.image(self._method, ran, said)
        return image if isinstance(image, Verdict) else (image, design)

    def _design_text(self, simulator: Simulator, answer: Answer) -> tuple[str, str]:
        design_first = bool(self._source) and not self._comes_first
        return self._compiler.join(
            simulator, self._source, self._preprocessed, answer, design_first=design_first
        )

    def _elaborate(
        self, simulator: Simulator, design: str, testbench: str, top: str, *other_tops: str
    ) -> ProcessResult:
        return self._compiler.compile(
            simulator,
            testbench + design if self._comes_first else design + testbench,
            top,
            plain=self._plain and "$" not in design,
            timescale=self._method.timescale,
            parameters=self._method.testbench.parameters,
            other_tops=other_tops,
        )

    def _with_hidden_names(
        self, simulator: Simulator, guard: Guard, image: Image, design: str
    ) -> Image:
        """The same design, compiled with a testbench whose names it cannot know."""
        secret = self._compiler.secret
        tops = [guard.hide_names(name, secret) for name in (self._top, *self._other_tops)]
        hidden = guard.hide_names(self._preprocessed.stdout, secret)
        ran = self._elaborate(simulator, design, hidden, *tops)
        # Icarus takes $bits of an unknown name for 0, so compiling is not enough.
        if ran.status or ran.stdout.count("\n") != image.text.count("\n"):
            said = f": {ran.stderr.splitlines()[0]}" if ran.status and ran.stderr else ""
            raise RejectedError(
                f"it uses the reference or the testbench, and does not elaborate alone{said}"
            )
        return Image(ran.stdout, self._compiler.testbench_file)
