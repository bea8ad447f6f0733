"""What a problem's test depends on, and neither its description nor the module's header shows."""

from collections.abc import Iterator
from contextlib import suppress

from pytest_rtlbench.judging.harnesses.base import Testbench, VerilogTestbench
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.verilog.files import words_of
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.modules import imports_outside_modules, parameters_in_the_body
from pytest_rtlbench.verilog.ports import parameters_given, ports_of
from pytest_rtlbench.verilog.preprocessor import expanded
from pytest_rtlbench.verilog.signals import WrapperError
from pytest_rtlbench.verilog.wrapper import interface_ports, literal_parameters


def notes_on_the_test(problem: DesignProblem) -> list[str]:
    """Give a paragraph for each such thing."""
    notes: list[str] = []
    # The judge says what is wrong with a reference that cannot be read.
    with suppress(ParserError, WrapperError):
        notes += _imports(problem)
        notes += _hidden_parameters(problem)
        notes += _types(problem.testbench)
        notes += _driven_signals(problem)
    if unnamed := [n for n in problem.testbench.design_files if n not in problem.question]:
        notes.append(f"The module can read these data files, by these paths: {', '.join(unnamed)}")
        loads = words_of(problem.required_reference().code) & {"$readmemh", "$readmemb"}
        if loads and not problem.gap:
            notes[-1] += f"\nThey are in the format of {' or '.join(sorted(loads))}."
    # One that the test does vary must not be hard-coded, since the ports may follow it.
    sets = problem.testbench.parameter_sets
    fixed = [name for name in problem.untested if len({each.get(name) for each in sets}) < 2]
    if fixed and not problem.gap:
        notes.append(f"The test sets no second value for these parameters: {', '.join(fixed)}.")
    return notes


def _imports(problem: DesignProblem) -> Iterator[str]:
    """The header may need a package that its file imports further up."""
    lines = imports_outside_modules(problem.required_reference().code)
    if lines and not problem.gap and not any(line in problem.question for line in lines):
        yield "\n".join(["Its header needs these lines above it:", *lines])


def _hidden_parameters(problem: DesignProblem) -> Iterator[str]:
    reference = problem.required_reference()
    hidden = parameters_in_the_body(reference.code, problem.module)
    if not hidden or problem.gap:
        return
    names: set[str] = set()
    for test in problem.testbench.variants():
        sets = [test.parameters]
        if isinstance(test, VerilogTestbench):
            both = f"{expanded(reference).text}\n{test.source}"
            sets = parameters_given(both, test.top, test.parameters, problem.module)
        names.update(*sets)
    # Their order counts for a testbench that sets them by position.
    if lines := dict.fromkeys(text for name, text in hidden.items() if name in names):
        yield "\n".join(
            ["The test sets these parameters too, so declare them in its body:", *lines]
        )


def _types(testbench: Testbench) -> Iterator[str]:
    """A design can do without the test's numbers, but not without the members of its structs."""
    values: dict[str, dict[str, None]] = {}
    for parameters in testbench.parameter_sets:
        for name, value in parameters.items():
            if not literal_parameters({name.rpartition(".")[2]: value}):
                values.setdefault(name, {})[value] = None
    if values:
        lines = [f"- {name}: {value}" for name, own in values.items() for value in own]
        yield "\n".join(["These are among the values that the test gives to parameters:", *lines])


def _driven_signals(problem: DesignProblem) -> Iterator[str]:
    """An interface port with no modport does not say which way its signals go."""
    reference, first = problem.required_reference(), problem.testbench.variants()[0]
    if "endinterface" not in reference.source + "".join(f.text for f in reference.includes):
        return
    source = expanded(reference).text
    parameters = {} if isinstance(first, VerilogTestbench) else first.parameters
    for interface in interface_ports(source, problem.module, parameters):
        if not interface.modport:
            own = (
                port.name
                for port in ports_of(source, problem.module, parameters)
                if not port.is_input
                and port.name.startswith((f"{interface.name}.", f"{interface.name}["))
            )
            yield f"Of {interface.name}, the module drives just these: {', '.join(own) or 'none'}."
