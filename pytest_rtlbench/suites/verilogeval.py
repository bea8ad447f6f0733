"""What VerilogEval's two layouts share."""

from msgspec.structs import replace

from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Stimulus
from pytest_rtlbench.suites import errata as repairs
from pytest_rtlbench.suites.designs import FINISH_SYSTEM, FINISH_TEMPLATE, DesignSuite
from pytest_rtlbench.suites.topics import stimulus_of


class VerilogEval(DesignSuite):
    """A VerilogEval suite. A problem with a header is to be finished, and any other written."""

    def adapt(self, problem: DesignProblem, errata: bool) -> DesignProblem:
        if problem.header:
            self.system, self.template = FINISH_SYSTEM, FINISH_TEMPLATE
        stated, erratum = stimulus_of(problem, "verilogeval"), repairs.erratum_of(problem)
        is_official = self.official and self.entry.kind != "chipbench"
        testbench = replace(
            problem.testbench, stimulus=Stimulus(**stated or {}), is_official=is_official
        )
        problem = replace(problem, testbench=testbench)
        self.errata = repairs.VERSION if errata else None
        return repairs.with_errata(problem, erratum, repair=errata)
