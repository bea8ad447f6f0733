"""Compiling a user's testbench so that it shares only the module under test with a design."""

from collections.abc import Collection

from msgspec.structs import replace

from pytest_rtlbench.judging.frontend.builder import Builder
from pytest_rtlbench.judging.harnesses.base import VerilogTestbench
from pytest_rtlbench.judging.harnesses.testbench.internals import looks_inside, without_looks
from pytest_rtlbench.records import HEADER, Answer
from pytest_rtlbench.simulators.base import RejectedError, Simulator, Source
from pytest_rtlbench.verilog.definitions import (
    definitions,
    instance_names,
    names_outside_modules,
    reached,
)
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.layout import with_suffix
from pytest_rtlbench.verilog.modules import find_module, modules
from pytest_rtlbench.verilog.tokens import tokens

_STAND_IN = "rtlbench_stand_in"


class SeparateBuilder(Builder):
    """A builder that gives a testbench's definitions secret names, out of any design's reach.

    Units of their own would be simpler, but Icarus 12 cannot find a port's type in another unit.
    """

    def __init__(
        self,
        testbench: VerilogTestbench,
        simulator: Simulator,
        written_names: Collection[str],
        blind_to: Collection[str],
        reads: str,
    ) -> None:
        """In place of the design's inner names in `blind_to`, the testbench `reads` this value."""
        solution, secret = testbench.reference or Answer(()), simulator.secret
        own = simulator.preprocess_testbench(testbench.source, solution)
        reference, written = simulator.expand(solution), {testbench.design_top, *written_names}
        timescale = testbench.rules.timescale
        start = f"`resetall\n`timescale {timescale}\nreg [255:0] {_STAND_IN} = {reads};\n"
        text = simulator.as_testbench(start + _borrowed(reference, own.text, written)) + own.text
        # The names of the ports and parameters must stay, for the connections to them.
        top = find_module(reference, testbench.design_top)
        ports = _words(top.interface if top else "") - names_outside_modules(reference)
        instances = instance_names(text, written)
        looks = looks_inside(text, instances, ports)
        # The names inside the design that the testbench does more with than print.
        self.inner_names = sorted({look.name for look in looks if not look.printed_by})
        text = without_looks(text, looks, set(self.inner_names) - set(blind_to), _STAND_IN)
        private = ({each.name for each in definitions(text)} | names_outside_modules(text)) - ports
        text = with_suffix(text, private, secret, owners=instances)
        self._hidden = own._replace(text=text)
        tops = _top_modules(own.text, testbench.design_top, reference) or [testbench.top]
        tops = [with_suffix(name, private, secret) for name in tops]
        super().__init__(testbench, simulator, "", tops, gives_files=True)
        # The testbench does share the packages that the model is to write.
        shared = names_outside_modules(simulator.expand(replace(solution, given=())))
        self._used = _words(text) - ports - shared

    def _testbench_source(self) -> Source:
        return self._hidden

    def _design_source(self, design: Answer) -> Source:
        source = self.simulator.preprocess(design)
        given, mark, written = source.text.partition(f'`line 1 "{HEADER}"')
        try:
            # A name outside the design's modules could take the place of one that is imported.
            clashing = names_outside_modules(written) & self._used
        except ParserError as error:
            raise RejectedError(str(error)) from None
        written = with_suffix(written, clashing, 2 * self.simulator.secret)
        return Source(given + mark + written, source.warnings + self._hidden.warnings)


def _top_modules(testbench: str, design_top: str, reference: str) -> list[str]:
    """The one above the design, and then the others with no ports, such as a monitor."""
    own = modules(testbench)
    used = {name for module in own for name in module.instantiates}
    texts = {m.name: " ".join(m.instantiates) for m in (*modules(reference), *own)}
    unused = [module for module in own if module.name not in used]
    above = [module.name for module in unused if design_top in reached(module.name, texts)]
    portless = [m.name for m in unused if not _words(m.interface) & {"input", "output", "inout"}]
    return above[:1] and [above[0], *(name for name in portless if name not in above)]


def _words(source: str) -> set[str]:
    return {token.text for token in tokens(source)}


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
