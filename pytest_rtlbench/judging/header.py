"""Whether a design has the ports of the header that its prompt shows."""

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.icarus.image import Ports
from pytest_rtlbench.judging.messages import wrong_ports
from pytest_rtlbench.judging.simulations import Simulations
from pytest_rtlbench.records import Answer, Problem, Verdict
from pytest_rtlbench.verilog.modules import emptied
from pytest_rtlbench.verilog.ports import ports_of


def with_ports_checked(
    verdict: Verdict, simulations: Simulations, problem: Problem, answer: Answer
) -> Verdict:
    """Where the prompt shows no header, the ports are the reference's secret."""
    if not verdict.passed or not (problem.header or problem.interface):
        return verdict
    assert problem.testbench
    parameters = problem.testbench.variants()[0].parameters

    def ports(design: Answer) -> Ports:
        found = ports_of(simulations.preprocessed(design), problem.module, parameters)
        return {port.name: ("input" if port.is_input else "output", port.width) for port in found}

    reference = problem.required_reference()
    # The header may need the packages and macros that stand beside the reference.
    header = emptied(f"{reference.header}\n{reference.code}", problem.module)
    if problem.header:
        header = f"{problem.header}\nendmodule"
    try:
        return wrong_ports(ports(reference.with_code(header)), ports(answer)) or verdict
    except FatalError:
        raise
    except RtlbenchError:
        # As for a port that goes both ways. The problem's own test will tell.
        return verdict
