"""Compiling a user's testbench so that it shares only the module under test with a design."""

from pytest_rtlbench.judging.builder import Builder
from pytest_rtlbench.judging.harnesses.base import Method
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.workbench import Workbench
from pytest_rtlbench.records import Answer
from pytest_rtlbench.verilog.definitions import (
    definitions,
    instance_names,
    names_outside_modules,
    reached,
)
from pytest_rtlbench.verilog.modules import find_module
from pytest_rtlbench.verilog.text import with_suffix
from pytest_rtlbench.verilog.tokens import tokens


class SeparateBuilder(Builder):
    """The testbench is a unit of its own, and all that it defines has a secret name."""

    def __init__(self, method: Method, workbench: Workbench, simulator: Simulator) -> None:
        testbench, compiler = method.testbench, workbench.compiler
        files = testbench.reference.files if testbench.reference else ()
        own = compiler.preprocess_testbench(simulator, testbench.source, files)
        reference = simulator.preprocessed(files)
        written = {testbench.design_top, *testbench.written_names}
        text = compiler.as_testbench(_borrowed(reference, own.stdout, written)) + own.stdout
        # A name that is also a port's must stay, for the connection to it.
        top = find_module(reference, testbench.design_top)
        public = {token.text for token in tokens(top.interface)} if top else set()
        # Icarus looks for a design's unknown names in the units of the modules above it too.
        private = ({each.name for each in definitions(text)} | names_outside_modules(text)) - public
        text = with_suffix(text, private, compiler.secret, owners=instance_names(text, written))
        super().__init__(method, workbench, testbench.source, own._replace(stdout=text))
        self._top = with_suffix(testbench.top, private, compiler.secret)

    def _design_text(self, simulator: Simulator, answer: Answer) -> tuple[str, str]:
        design, said = self._compiler.design_text(simulator, answer)
        return design, said + self._preprocessed.stderr

    def _units(self, design: str, testbench: str) -> list[str]:
        return [design, testbench]


def _borrowed(reference: str, testbench: str, written: set[str]) -> str:
    """The testbench's own copy of what it uses from the reference and the given files.

    So a design can neither change a checker, nor be blamed for lacking one of the reference's
    helpers. `written` names what the model must write. A package that those use is not copied,
    since their ports may have its types.
    """
    found = definitions(reference)
    texts = {each.name: reference[each.start : each.end] for each in found}
    of_the_design = reached(" ".join(written), texts)
    shared = written | {each.name for each in found if each.is_package} & of_the_design
    copied = reached(testbench, texts, stop_at=shared)
    for each in reversed(found):
        if each.name not in copied:
            reference = reference[: each.start] + reference[each.end :]
    return reference
