"""What VerilogEval's two layouts share."""

from pytest_rtlbench.records import Problem
from pytest_rtlbench.suites import errata as repairs
from pytest_rtlbench.suites.designs import FINISH_SYSTEM, FINISH_TEMPLATE, DesignSuite


class VerilogEval(DesignSuite):
    def adapt(self, problem: Problem, errata: bool) -> Problem:
        if problem.header:
            self.system, self.template = FINISH_SYSTEM, FINISH_TEMPLATE
        self.errata = repairs.VERSION if errata else None
        return repairs.with_errata(problem, repair=errata)
